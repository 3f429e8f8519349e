//! The `show` command.

use std::slice;

use analysis::{Selection, ShownTask, TaskSelection};
use serde_json::json;

use crate::{
    Status,
    args::{ShowArgs, ShowFormat},
    paths::{self, WorkingFolder},
    render::refuse,
    terminal::{self, printable},
};

pub(crate) fn run(
    ShowArgs { path, job, group, task, configuration, output_format, evaluation }: ShowArgs,
) -> anyhow::Result<Status> {
    let (here, resolved) = (WorkingFolder::current()?, paths::resolve(&path)?);
    let (jobs, tasks) = (Selection { configuration, job: Some(job) }, TaskSelection { group, task });
    let mut workspace = here.workspace(slice::from_ref(&resolved), &evaluation)?;
    let shown = match workspace.show(&resolved, &jobs, &tasks) {
        Ok(shown) => shown,
        Err(error) => return refuse(error, &here, &path, &jobs, &tasks),
    };
    if shown.is_empty() {
        terminal::warning("the job has no task that can be seen");
    }
    terminal::print(&match output_format {
        ShowFormat::Text => as_text(&shown),
        ShowFormat::Json => terminal::printable_json(&json!({ "tasks": shown }))?,
    })?;
    Ok(Status::Success)
}

pub(crate) fn as_text(tasks: &[ShownTask]) -> String {
    Vec::from_iter(tasks.iter().map(task_as_text)).join("\n")
}

fn task_as_text(shown: &ShownTask) -> String {
    let ShownTask { job, group, task, driver, .. } = shown;
    let mut text = printable(&format!("Task {task} of group {group} of job {job}, on {driver}")) + "\n";
    let mut section = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            text += &format!("\n{}\n", printable(title));
            text.extend(lines.iter().map(|line| format!("  {}\n", printable(&line.replace('\t', "    ")))));
        }
    };
    section("Image", shown.image.iter().cloned().collect());
    section("Command", shown.command.clone());
    let ports = shown.ports.iter().map(|port| format!("{}: {} -> {}", port.label, port.host, port.task));
    section("Ports", ports.collect());
    let mounts = shown.mounts.iter().map(|mount| {
        format!("{} -> {}{}", mount.source, mount.target, if mount.read_only { " (read-only)" } else { "" })
    });
    section("Mounts", mounts.collect());
    section("Environment", shown.env.iter().map(|(name, value)| format!("{name}={value}")).collect());
    for file in &shown.files {
        let seen = match &file.seen_at[..] {
            [] => "which the task cannot see".to_owned(),
            paths => format!("seen at {}", paths.join(" and ")),
        };
        let lines = file.text.lines().chain(file.text.is_empty().then_some(""));
        section(&format!("File {}, {seen}", file.path), lines.map(|line| format!("| {line}")).collect());
    }
    section("More may come from", shown.unseen.clone());
    text
}

//! Finds the job that a place in a file belongs to, and gives its JSON or what its task will see.

use std::{collections::BTreeSet, ops::ControlFlow};

use nix::FileId;

use super::cursor::{Cursor, syntax};
use crate::{
    base::Finding,
    engine::{Engine, Focus},
    features::{
        render::render,
        selection::{RenderError, Selection},
        show::{ShownTask, TaskSelection, show},
    },
};

const MOST_REASONS: usize = 3;

#[derive(Debug)]
pub struct RenderedJob {
    pub name: String,
    /// All that have the job, as in [`JobAt`].
    pub configurations: Vec<String>,
    pub json: serde_json::Value,
}

#[derive(Debug)]
pub struct JobAt {
    pub name: String,
    /// The named configurations that have it, `default` first.
    pub configurations: Vec<String>,
}

struct Candidate {
    name: String,
    configuration: Option<String>,
    made_in: FileId,
    is_at_cursor: bool,
}

/// The job whose text holds `offset`.
pub(crate) fn job_at(engine: &Engine, path: &str, offset: usize) -> Option<JobAt> {
    let mut jobs = candidates(engine, &Cursor::new(engine.vfs(), path, offset)?);
    jobs.retain(|job| job.is_at_cursor);
    let name = jobs.first()?.name.clone();
    jobs.retain(|job| job.name == name);
    Some(JobAt { name, configurations: configurations(&jobs) })
}

fn configurations(jobs: &[Candidate]) -> Vec<String> {
    let mut names: Vec<_> = jobs.iter().filter_map(|job| job.configuration.clone()).collect();
    names.sort_by(|a, b| (a != "default", a).cmp(&(b != "default", b)));
    names.dedup();
    names
}

/// The job at `offset`, or the file's only one, as `configuration` has it, or else `default` or the first.
/// The error is a sentence for the user.
pub(crate) fn render_job(
    engine: &Engine,
    path: &str,
    offset: Option<usize>,
    configuration: Option<&str>,
) -> Result<RenderedJob, String> {
    let (JobAt { name, configurations }, json) =
        of_job_at(engine, path, offset, configuration, |path, selection| {
            render(engine, path, selection).map(|jobs| jobs.into_values().next())
        })?;
    Ok(RenderedJob { name, configurations, json })
}

/// The name of the task whose text holds `offset`, in a job.
pub(crate) fn task_at(engine: &Engine, path: &str, offset: usize) -> Option<String> {
    let task = tasks_around(engine, path, offset).task?;
    job_at(engine, path, offset).map(|_| task)
}

/// What the task at `offset` will see. Where its name is computed, so do the others of its group.
pub(crate) fn show_task(engine: &Engine, path: &str, offset: usize) -> Result<Vec<ShownTask>, String> {
    let is_written = |name: &String| !name.contains("${");
    let TaskSelection { group, task } = tasks_around(engine, path, offset);
    let tasks = TaskSelection { group: group.filter(is_written), task: task.filter(is_written) };
    let shown = of_job_at(engine, path, Some(offset), None, |path, selection| {
        show(engine, path, selection, &tasks).map(Some)
    });
    shown.map(|(_, tasks)| tasks)
}

fn tasks_around(engine: &Engine, path: &str, offset: usize) -> TaskSelection {
    let keys = Cursor::new(engine.vfs(), path, offset).map(|it| syntax::keys_around(&it.source, it.place()));
    let label = |block| Some(keys.as_ref()?.windows(2).find(|pair| pair[0] == block)?[1].clone());
    TaskSelection { group: label("group"), task: label("task") }
}

/// The job at `offset`, and what `command` gives for it.
fn of_job_at<T>(
    engine: &Engine,
    path: &str,
    offset: Option<usize>,
    configuration: Option<&str>,
    command: impl FnOnce(&str, &Selection) -> Result<Option<T>, RenderError>,
) -> Result<(JobAt, T), String> {
    let cursor = Cursor::new(engine.vfs(), path, offset.unwrap_or(0)).filter(Cursor::is_in_real_text);
    let cursor = cursor.ok_or("This file cannot be read as Nix. Fix its syntax first.")?;
    let mut jobs = candidates(engine, &cursor);
    if jobs.iter().any(|job| job.is_at_cursor) {
        jobs.retain(|job| job.is_at_cursor);
    }
    if jobs.iter().map(|job| &job.name).collect::<BTreeSet<_>>().len() > 1 {
        return Err("This file bears on several jobs. Put the cursor in the text of one.".to_owned());
    }
    let configurations = configurations(&jobs);
    if let Some(wanted) = configuration {
        jobs.retain(|job| job.configuration.as_deref() == Some(wanted));
        jobs.first().ok_or_else(|| format!("No configuration `{wanted}` has this job."))?;
    }
    let job = jobs.into_iter().min_by_key(|job| job.configuration.as_deref() != Some("default"));
    let Candidate { name, configuration, made_in, .. } = job.ok_or("This file defines no nix-nomad job.")?;
    let selection = Selection { configuration, job: Some(name.clone()) };
    match command(engine.vfs().path(made_in).as_deref().unwrap_or(path), &selection) {
        Ok(Some(answer)) => Ok((JobAt { name, configurations }, answer)),
        Err(RenderError::ChooseGroup(_) | RenderError::ChooseTask(_)) => {
            Err(format!("Job `{name}` has no such task."))
        }
        Err(RenderError::Refused(findings)) => {
            Err(format!("Job `{name}` has no JSON to show: {}", reasons(&findings)))
        }
        _ => Err(format!("No configuration builds the job `{name}`.")),
    }
}

/// The jobs that the file defines, or all that it may help to make if it defines none.
fn candidates(engine: &Engine, cursor: &Cursor) -> Vec<Candidate> {
    let (keys, mut jobs) = (syntax::keys_around(&cursor.source, cursor.place()), Vec::<Candidate>::new());
    engine.visit_users(cursor.source.clone(), Focus::Watch(cursor.place()), |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(());
        }
        // A job that is written in several bindings has no one span, but each of them spells its name.
        let path = [visit.flavor.dialect.root(), visit.entry.name];
        let spelt = keys.windows(2).find(|pair| pair[0] == path[0]);
        let is_computed = |pair: &&[String]| pair[1].contains("${");
        jobs.push(Candidate {
            name: visit.entry.name.to_owned(),
            configuration: visit.configuration.map(str::to_owned),
            made_in: visit.made_in,
            is_at_cursor: spelt
                .filter(|pair| !is_computed(pair))
                .map_or(visit.is_around, |pair| pair == path),
        });
        ControlFlow::Continue(())
    });
    jobs
}

fn reasons(findings: &[Finding]) -> String {
    let reasons = findings
        .iter()
        .take(MOST_REASONS)
        .map(|Finding { at, message, .. }| format!("{message} ({}:{})", at.source.file_name(), at.line()));
    let more = (findings.len() > MOST_REASONS).then(|| format!("and {} more", findings.len() - MOST_REASONS));
    reasons.chain(more).collect::<Vec<_>>().join("; ")
}

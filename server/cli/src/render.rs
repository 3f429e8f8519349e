//! The `render` command.

mod folder;

use std::{path::Path, slice};

use analysis::{RenderError, Selection, TaskSelection};
use anyhow::bail;

use crate::{
    Status,
    args::RenderArgs,
    output::{Places, full},
    paths::{self, WorkingFolder},
    terminal,
};

pub(crate) fn run(
    RenderArgs { path, configuration, job, out, evaluation }: RenderArgs,
) -> anyhow::Result<Status> {
    let here = WorkingFolder::current()?;
    let resolved = paths::resolve(&path)?;
    let selection = Selection { configuration, job };
    let jobs = match here.workspace(slice::from_ref(&resolved), &evaluation)?.render(&resolved, &selection) {
        Ok(jobs) => jobs,
        Err(error) => return refuse(error, &here, &path, &selection, &TaskSelection::default()),
    };
    if jobs.is_empty() {
        terminal::warning("found no job to render");
    }
    match out {
        Some(out) => folder::write(&out, &resolved, &selection, &jobs)?,
        None => terminal::print(&terminal::printable_json(&jobs)?)?,
    }
    Ok(Status::Success)
}

/// Says why a command that takes jobs from `path` has nothing to print.
pub(crate) fn refuse(
    error: RenderError,
    here: &WorkingFolder,
    path: &Path,
    jobs: &Selection,
    tasks: &TaskSelection,
) -> anyhow::Result<Status> {
    let (what, wanted, names) = match error {
        RenderError::NoConfiguration => bail!("found no job to render in `{}`", path.display()),
        RenderError::ChooseConfiguration(names) => ("configuration", &jobs.configuration, names),
        RenderError::ChooseJob(names) => ("job", &jobs.job, names),
        RenderError::ChooseGroup(names) => ("group", &tasks.group, names),
        RenderError::ChooseTask(names) => ("task", &tasks.task, names),
        RenderError::Refused(findings) => {
            terminal::eprint(&full::findings(&findings, &mut Places::new(here)));
            terminal::error("nothing was rendered");
            return Ok(Status::Rejected);
        }
    };
    bail!(ask_to_choose(what, wanted.as_deref(), &names))
}

/// `what` is also the name of the flag that chooses one.
fn ask_to_choose(what: &str, wanted: Option<&str>, names: &[String]) -> String {
    let problem = match wanted {
        Some(name) => format!("there is no {what} named `{name}`"),
        None => format!("there are several {what}s, and none is named `default`"),
    };
    match names {
        [] => problem,
        _ => format!("{problem}; pass `--{what}` with one of `{}`", names.join("`, `")),
    }
}

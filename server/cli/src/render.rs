//! The `render` command.

mod folder;

use std::slice;

use analysis::{RenderError, Selection};
use anyhow::bail;

use crate::{
    Status,
    args::RenderArgs,
    output::{Places, full},
    paths::{self, WorkingFolder},
    terminal,
};

pub(crate) fn run(RenderArgs { path, configuration, job, out }: RenderArgs) -> anyhow::Result<Status> {
    let here = WorkingFolder::current()?;
    let resolved = paths::resolve(&path)?;
    let selection = Selection { configuration, job };
    let jobs = match here.workspace(slice::from_ref(&resolved)).render(&resolved, &selection) {
        Ok(jobs) => jobs,
        Err(RenderError::NoConfiguration) => bail!("found no job to render in `{}`", path.display()),
        Err(RenderError::ChooseConfiguration(names)) => {
            bail!(ask_to_choose("configuration", selection.configuration.as_deref(), &names))
        }
        Err(RenderError::ChooseJob(names)) => bail!(ask_to_choose("job", selection.job.as_deref(), &names)),
        Err(RenderError::Refused(findings)) => {
            terminal::eprint(&full::findings(&findings, &mut Places::new(&here)));
            terminal::error("nothing was rendered");
            return Ok(Status::Rejected);
        }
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

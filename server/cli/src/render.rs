//! The `render` command.

use std::{
    collections::BTreeMap,
    fs,
    path::{self, Path},
    slice,
};

use analysis::{RenderError, Selection};
use anyhow::{Context, bail};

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
        Some(folder) => write_files(&folder, &jobs)?,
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

fn write_files(folder: &Path, jobs: &BTreeMap<String, serde_json::Value>) -> anyhow::Result<()> {
    if let Some(name) = jobs.keys().find(|name| !fits_a_file_name(name)) {
        bail!(
            "the job name `{name}` cannot be a file name, so nothing was written; render it without `--out`"
        );
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create the folder `{}`", folder.display()))?;
    for (name, job) in jobs {
        let file = folder.join(format!("{name}.json"));
        fs::write(&file, terminal::printable_json(job)?)
            .with_context(|| format!("cannot write `{}`", file.display()))?;
    }
    Ok(())
}

fn fits_a_file_name(job: &str) -> bool {
    const LONGEST: usize = 255 - ".json".len();
    (1..=LONGEST).contains(&job.len()) && !job.contains(path::is_separator) && !job.contains(char::is_control)
}

//! The `diff` command.

mod causes;
mod json;
mod markdown;
mod sentences;
pub(crate) mod text;

use std::{mem::ManuallyDrop, path::Path};

use analysis::{Cancelled, Certainty, Diff, Selection, TaskSelection};
use anyhow::anyhow;

pub(crate) use self::sentences::lens_title;
use crate::{
    Status,
    args::{DiffArgs, DiffFormat},
    output::{Places, full},
    paths::{self, WorkingFolder},
    render::refuse,
    revision::{Revision, RevisionDisk},
    terminal,
};

/// A diff, with what it takes to print it.
pub(crate) struct Comparison<'a> {
    pub(crate) diff: &'a Diff,
    /// As the user wrote it.
    pub(crate) revision: &'a str,
    pub(crate) commit: String,
    pub(crate) here: &'a WorkingFolder,
}

pub(crate) fn run(args: DiffArgs) -> anyhow::Result<Status> {
    let DiffArgs { revision: name, configuration, job, exit_code, output_format, evaluation } = args;
    let (here, folder) = (WorkingFolder::current()?, paths::resolve(Path::new("."))?);
    let revision = Revision::find(&folder, &name)?;
    let mut now = here.workspace(std::slice::from_ref(&folder), &evaluation)?;
    let overrides = paths::overrides(&evaluation)?.into_iter().map(|(_, path)| path).collect();
    let settings = evaluation.config.as_deref().map(paths::resolve).transpose()?;
    let disk = RevisionDisk::new(&revision, overrides, settings)?;
    let mut before = ManuallyDrop::new(now.with_disk(disk.clone()));

    // Exiting frees their memory faster.
    let cancelled = |Cancelled| anyhow!("the comparison was cancelled");
    let new = ManuallyDrop::new(now.snapshot(&folder).map_err(cancelled)?);
    let old = ManuallyDrop::new(before.snapshot_like(&folder, &new).map_err(cancelled)?);
    let selection = Selection { configuration, job };
    let diff = Diff::new(&old, &new, &selection, Certainty::Unseen).and_then(|diff| {
        // With the same commit and files, even what cannot be seen is the same.
        match diff.has_unseen() && revision.is_head() && disk.is_checked_out() {
            true => Diff::new(&old, &new, &selection, Certainty::Possible),
            false => Ok(diff),
        }
    });
    let diff = match diff {
        Ok(diff) => diff,
        Err(error) => return refuse(error, &here, Path::new("."), &selection, &TaskSelection::default()),
    };

    let comparison = Comparison { diff: &diff, revision: &name, commit: revision.short_id(), here: &here };
    terminal::print(&match output_format {
        DiffFormat::Text => text::write(&comparison, true),
        DiffFormat::Json => json::write(&comparison, &revision.commit.to_string())?,
        DiffFormat::Markdown => markdown::write(&comparison),
    })?;
    if diff.fails() {
        terminal::eprint(&full::findings(&diff.errors, &mut Places::new(&here)));
        terminal::error("the working tree does not evaluate, so the comparison is incomplete");
    } else if diff.compared == 0 && diff.unlisted.is_empty() {
        terminal::warning("found no job on either side");
    }
    let differs = !diff.jobs.is_empty() || !diff.unlisted.is_empty();
    Ok(if diff.fails() || exit_code && differs { Status::Rejected } else { Status::Success })
}

impl Comparison<'_> {
    fn place(&self, at: &analysis::Location) -> String {
        format!("{}:{}", self.here.relative(&at.source.path), at.line())
    }
}

//! `--stdin-filename`: standard input in the place of one file.

use std::{
    io::{self, Read},
    path::Path,
    slice,
};

use analysis::Workspace;
use anyhow::{Context, ensure};
use nix::{FileError, limits::FILE_BYTES};

use crate::{
    Status,
    args::CheckArgs,
    check, fix,
    output::Places,
    paths::{self, WorkingFolder},
    terminal,
};

pub(crate) fn check(name: &Path, args: &CheckArgs, here: &WorkingFolder) -> anyhow::Result<Status> {
    let path = paths::resolve_unsaved(name)?;
    let paths = slice::from_ref(&path);
    let mut workspace = here.workspace(paths, &args.evaluation)?;
    let options = args.fix_options();
    let text = read(options.is_some()).context("cannot read standard input")?;
    workspace.replace_file(&path, text.clone());
    let fixed = |workspace: &mut Workspace| workspace.fix_with(paths, options.as_ref()?).files.remove(&*path);

    if args.diff {
        let Some(file) = fixed(&mut workspace) else { return Ok(Status::Success) };
        return terminal::print_verbatim(&fix::diff(&file, &here.relative(&path))).map(|()| Status::Rejected);
    }
    if options.is_some() {
        let text = fixed(&mut workspace).map_or(text, |file| file.after);
        terminal::print_verbatim(&text)?;
        workspace.replace_file(&path, text);
    }
    let report = check::report(&mut workspace, paths, args, here)?;
    let written = args.output_format.write(&report, &mut Places::new(here))?;
    if options.is_some() {
        terminal::eprint(&written);
    } else {
        terminal::print(&written)?;
    }
    Ok(check::conclude(&report, args))
}

/// Text that is to be written back must be exact, so it must be UTF-8.
fn read(is_exact: bool) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= FILE_BYTES, "it {}", FileError::TooLarge);
    ensure!(!is_exact || str::from_utf8(&bytes).is_ok(), "it is not valid UTF-8");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

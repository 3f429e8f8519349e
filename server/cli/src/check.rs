//! The `check` command.

use std::{path::Path, sync::atomic::AtomicBool};

use analysis::{Cancelled, Disk, Report, Severity};
use anyhow::anyhow;

use crate::{
    Status,
    args::CheckArgs,
    disk::RealDisk,
    fix,
    output::{self, Format, Places},
    paths::{self, WorkingFolder},
    terminal,
};

pub(crate) fn run(args: &CheckArgs) -> anyhow::Result<Status> {
    let here = WorkingFolder::current()?;
    let mut paths = args.paths.iter().map(|path| paths::resolve(path)).collect::<anyhow::Result<Vec<_>>>()?;
    paths.extend(files_linked_from(&paths, &here)?);
    let mut workspace = here.workspace(&paths);
    if args.diff {
        return fix::show(&workspace.fix(&paths), &here);
    }
    let mut is_written = true;
    if args.fix {
        let fixed = workspace.fix(&paths);
        is_written = fix::write(&fixed, &here);
        fixed.files.keys().for_each(|path| workspace.disk_changed(path));
    }
    let report = workspace
        .check(&paths, &AtomicBool::new(false))
        .map_err(|Cancelled| anyhow!("the check was cancelled"))?;

    terminal::print(&args.output_format.write(&report, &mut Places::new(&here))?)?;
    if args.output_format != Format::Full && output::found_no_job(&report) {
        terminal::warning("found no job to check");
    }
    Ok(if is_written { verdict(&report, args) } else { Status::Failure })
}

/// The files that `.nix` links in `paths` lead to, since their findings lie there. It fails on any `.nix`
/// file that cannot be read, which may hold a job that would otherwise pass unseen.
fn files_linked_from(paths: &[String], here: &WorkingFolder) -> anyhow::Result<Vec<String>> {
    let mut linked = Vec::new();
    for file in paths.iter().flat_map(|path| RealDisk.nix_files(path)) {
        let target = paths::resolve(Path::new(&here.relative(&file)))?;
        if target != file && Path::new(&target).is_file() {
            linked.push(target);
        }
    }
    Ok(linked)
}

fn verdict(report: &Report, args: &CheckArgs) -> Status {
    let has = |severity| report.findings.iter().any(|finding| finding.severity == severity);
    if has(Severity::Error) {
        return Status::Rejected;
    }
    let denial = if args.deny_warnings && has(Severity::Warning) {
        "there are warnings, and `--deny-warnings` is set"
    } else if args.deny_incomplete && !report.incomplete.is_empty() {
        "not every job could be fully analysed, and `--deny-incomplete` is set"
    } else {
        return Status::Success;
    };
    terminal::error(denial);
    Status::Rejected
}

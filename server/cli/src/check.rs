//! The `check` command.

use std::{fs, mem::ManuallyDrop, sync::atomic::AtomicBool};

use analysis::{Cancelled, Disk, Report, Severity, Workspace};
use anyhow::anyhow;

use crate::{
    Status,
    args::CheckArgs,
    disk::{self, RealDisk, system_path},
    fix,
    output::{self, Format, Places},
    paths::{self, WorkingFolder},
    stdin, terminal,
};

pub(crate) fn run(args: &CheckArgs) -> anyhow::Result<Status> {
    let here = WorkingFolder::current()?;
    if let Some(name) = &args.stdin_filename {
        return stdin::check(name, args, &here);
    }
    let mut paths = args.paths.iter().map(|path| paths::resolve(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let mut workspace = workspace(&paths, args, &here)?;
    paths.extend(files_linked_from(&paths, &mut workspace, &here)?);
    let mut is_written = true;
    if args.fix || args.diff {
        let fixed = workspace.fix_selected(&paths, &args.select, &args.ignore);
        if args.diff {
            return fix::show(&fixed, &here);
        }
        is_written = fix::write(&fixed, &here);
        fixed.files.keys().for_each(|path| workspace.disk_changed(path));
    }
    let report = report(&mut workspace, &paths, args)?;
    terminal::print(&args.output_format.write(&report, &mut Places::new(&here))?)?;
    let status = conclude(&report, args);
    Ok(if is_written { status } else { Status::Failure })
}

pub(crate) fn workspace(
    paths: &[String],
    args: &CheckArgs,
    here: &WorkingFolder,
) -> anyhow::Result<ManuallyDrop<Workspace>> {
    let mut workspace = here.workspace(paths);
    if let Some(config) = &args.config {
        let path = paths::resolve(config)?;
        // Going on without the settings would pass jobs that their policies stop.
        RealDisk.read(&path).map_err(|error| anyhow!("the settings file `{}` {error}", config.display()))?;
        workspace.set_settings_file(path);
    }
    Ok(workspace)
}

pub(crate) fn report(
    workspace: &mut Workspace,
    paths: &[String],
    args: &CheckArgs,
) -> anyhow::Result<Report> {
    let mut report = workspace
        .check(paths, &AtomicBool::new(false))
        .map_err(|Cancelled| anyhow!("the check was cancelled"))?;
    report.filter(&args.select, &args.ignore);
    Ok(report)
}

/// The files that `.nix` links in `paths` lead to, since their findings lie there. It fails on any `.nix`
/// file that cannot be read, which may hold a job that would otherwise pass unseen.
fn files_linked_from(
    paths: &[String],
    workspace: &mut Workspace,
    here: &WorkingFolder,
) -> anyhow::Result<Vec<String>> {
    let mut linked = Vec::new();
    for entry in paths.iter().flat_map(|path| disk::nix_entries(path)) {
        // The walk follows no link to a folder, so only the file itself can be one.
        if entry.file_type().is_some_and(|kind| kind.is_file()) && fs::File::open(entry.path()).is_ok() {
            continue;
        }
        let file = entry.path().to_string_lossy();
        let target = match paths::resolve(&system_path(&here.relative(&file))) {
            Err(_) if workspace.excludes(&file) => continue,
            target => target?,
        };
        if target != file && system_path(&target).is_file() {
            linked.push(target);
        }
    }
    Ok(linked)
}

/// The status for a report that has been printed, with a message where the report alone does not explain it.
pub(crate) fn conclude(report: &Report, args: &CheckArgs) -> Status {
    if args.output_format != Format::Full && output::found_no_job(report) {
        terminal::warning("found no job to check");
    }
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

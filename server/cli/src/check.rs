//! The `check` command.

use analysis::{Cancelled, Report, Severity, Workspace, rules};
use anyhow::{anyhow, bail};
use nix::spelling;

use crate::{
    Status,
    args::CheckArgs,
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
    let paths = args.paths.iter().map(|path| paths::resolve(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let mut workspace = here.workspace(&paths, &args.evaluation)?;
    let mut is_written = true;
    if let Some(options) = args.fix_options() {
        // Wrong usage must show before any file is written.
        report(&mut workspace, &paths, args, &here)?;
        let fixed = workspace.fix_with(&paths, &options);
        if args.diff {
            return fix::show(&fixed, &here);
        }
        is_written = fix::write(&fixed, &options, &here);
        fixed.files.keys().for_each(|path| _ = workspace.disk_changed(path));
    }
    let report = report(&mut workspace, &paths, args, &here)?;
    terminal::print(&args.output_format.write(&report, &mut Places::new(&here))?)?;
    let status = conclude(&report, args);
    Ok(if is_written { status } else { Status::Failure })
}

pub(crate) fn report(
    workspace: &mut Workspace,
    paths: &[String],
    args: &CheckArgs,
    here: &WorkingFolder,
) -> anyhow::Result<Report> {
    let mut report = workspace.check(paths).map_err(|Cancelled| anyhow!("the check was cancelled"))?;
    // It may hold a job that would otherwise pass unseen.
    if let Some((path, error)) = report.unreadable.first() {
        bail!("cannot read `{}`: it {error}", here.relative(path));
    }
    ensure_policies_exist(&args.select, &report)?;
    report.filter(&args.select, &args.ignore);
    Ok(report)
}

/// A gate that selects a misspelt policy would let everything through.
fn ensure_policies_exist(selected: &[String], report: &Report) -> anyhow::Result<()> {
    let is_missing = |code: &&String| rules::is_policy(code) && !report.policies.contains(*code);
    let Some(code) = selected.iter().find(is_missing).filter(|_| !report.lacks_policies()) else {
        return Ok(());
    };
    let known = || report.policies.iter().map(String::as_str);
    match spelling::closest(code, known()) {
        Some(meant) => bail!("there is no policy `{code}`; did you mean `{meant}`?"),
        None if report.policies.is_empty() => {
            bail!("there is no policy `{code}`, since the settings name none")
        }
        None => bail!("there is no policy `{code}`; there are `{}`", Vec::from_iter(known()).join("`, `")),
    }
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
    } else if args.deny_incomplete && output::found_no_job(report) {
        "there is no job to check, and `--deny-incomplete` is set"
    } else {
        return Status::Success;
    };
    terminal::error(denial);
    Status::Rejected
}

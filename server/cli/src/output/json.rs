//! The report as one JSON object. Scripts depend on these names.

use analysis::{Location, Report, Severity};
use serde::Serialize;

use super::{Places, places::Place};
use crate::terminal;

pub(super) fn write(report: &Report, places: &mut Places<'_>) -> anyhow::Result<String> {
    let findings = report.findings.iter().map(|finding| Finding {
        place: places.of(&finding.at),
        severity: finding.severity,
        code: &finding.code,
        message: &finding.message,
        related: notes(&finding.related, places),
        fixes: finding.fixes.iter().map(|one| fix(one, places)).collect(),
    });
    let findings = findings.collect();
    let incomplete = report.incomplete.iter().map(|job| IncompleteJob {
        job: job.name.as_deref(),
        configuration: job.configuration.as_deref(),
        causes: notes(&job.causes, places),
    });
    let jobs = Jobs { checked: report.jobs_checked, incomplete: report.incomplete.len() };
    terminal::printable_json(&Document { findings, jobs, incomplete: incomplete.collect() })
}

fn fix<'r>(fix: &'r analysis::Fix, places: &mut Places<'_>) -> Fix<'r> {
    let edits = fix.edits.iter().map(|edit| Edit { place: places.of(&edit.at), text: &edit.text });
    Fix { title: &fix.title, safe: fix.safe, edits: edits.collect() }
}

fn notes<'r>(notes: &'r [(Location, String)], places: &mut Places<'_>) -> Vec<Note<'r>> {
    notes.iter().map(|(at, message)| Note { place: places.of(at), message }).collect()
}

#[derive(Serialize)]
struct Document<'r> {
    findings: Vec<Finding<'r>>,
    jobs: Jobs,
    incomplete: Vec<IncompleteJob<'r>>,
}

#[derive(Serialize)]
struct Finding<'r> {
    #[serde(flatten)]
    place: Place,
    severity: Severity,
    code: &'r str,
    message: &'r str,
    related: Vec<Note<'r>>,
    fixes: Vec<Fix<'r>>,
}

#[derive(Serialize)]
struct Fix<'r> {
    title: &'r str,
    safe: bool,
    edits: Vec<Edit<'r>>,
}

#[derive(Serialize)]
struct Edit<'r> {
    #[serde(flatten)]
    place: Place,
    text: &'r str,
}

#[derive(Serialize)]
struct Note<'r> {
    #[serde(flatten)]
    place: Place,
    message: &'r str,
}

#[derive(Serialize)]
struct Jobs {
    checked: usize,
    incomplete: usize,
}

#[derive(Serialize)]
struct IncompleteJob<'r> {
    job: Option<&'r str>,
    configuration: Option<&'r str>,
    causes: Vec<Note<'r>>,
}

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

//! The formats of a check's report, one to a file.

mod concise;
mod entries;
mod excerpt;
pub(crate) mod full;
mod github;
mod gitlab;
mod json;
mod places;
mod sarif;

use analysis::{IncompleteJob, Report};

pub(crate) use self::places::Places;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Each finding with its source, then a summary
    Full,
    /// One line for each finding
    Concise,
    /// One JSON object
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// A Code Quality report for GitLab
    Gitlab,
    /// A SARIF 2.1.0 log
    Sarif,
}

impl Format {
    pub(crate) fn write(self, report: &Report, places: &mut Places<'_>) -> anyhow::Result<String> {
        match self {
            Format::Full => Ok(full::write(report, places)),
            Format::Concise => Ok(concise::write(report, places)),
            Format::Json => json::write(report, places),
            Format::Github => Ok(github::write(&entries::of(report, places))),
            Format::Gitlab => gitlab::write(&entries::of(report, places)),
            Format::Sarif => sarif::write(&entries::of(report, places), places),
        }
    }
}

pub(crate) fn found_no_job(report: &Report) -> bool {
    report.jobs_checked == 0 && report.incomplete.is_empty()
}

fn describe_incomplete(job: &IncompleteJob) -> String {
    let within = job.configuration.as_ref().map(|name| format!(" in the configuration `{name}`"));
    let within = within.unwrap_or_default();
    match &job.name {
        Some(name) => format!("the job `{name}`{within} could not be fully analysed"),
        None => format!("not all jobs{within} could be listed"),
    }
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

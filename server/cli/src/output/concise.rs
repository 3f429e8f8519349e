//! One `file:line:column: …` line for each finding, and for each cause of an incomplete job.

use analysis::{Finding, Report};

use super::{Places, describe_incomplete};
use crate::terminal::printable;

pub(super) fn write(report: &Report, places: &mut Places<'_>) -> String {
    let mut lines = Vec::new();
    for Finding { at, severity, code, message, .. } in &report.findings {
        lines.push(format!("{}: {severity}[{code}]: {message}", places.of(at)));
    }
    for job in &report.incomplete {
        let problem = describe_incomplete(job);
        for (at, cause) in &job.causes {
            lines.push(format!("{}: note: {problem}: it depends on {cause}", places.of(at)));
        }
        if job.causes.is_empty() {
            lines.push(format!("note: {problem}"));
        }
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

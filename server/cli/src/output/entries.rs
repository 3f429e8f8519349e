//! A report as one flat list, for the formats of CI systems, which have no place for an incomplete job.

use std::collections::HashMap;

use analysis::{Fix, IncompleteJob, Location, Report, Severity};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Places, describe_incomplete, places::Place};

pub(super) const INCOMPLETE_JOB: &str = "incomplete-job";

/// A finding, or the note on an incomplete job.
pub(super) struct Entry<'r> {
    pub(super) code: &'r str,
    pub(super) severity: Severity,
    pub(super) is_mandatory: bool,
    pub(super) place: Place,
    pub(super) message: String,
    pub(super) related: Vec<(Place, String)>,
    pub(super) fixes: &'r [Fix],
}

pub(super) fn of<'r>(report: &'r Report, places: &mut Places<'_>) -> Vec<Entry<'r>> {
    let findings = report.findings.iter().map(|finding| Entry {
        code: &finding.code,
        severity: finding.severity,
        is_mandatory: finding.is_mandatory,
        place: places.of(&finding.at),
        message: finding.message.clone(),
        related: finding.related.iter().map(|(at, message)| (places.of(at), message.clone())).collect(),
        fixes: &finding.fixes,
    });
    let mut entries: Vec<_> = findings.collect();
    entries.extend(report.incomplete.iter().map(|job| incomplete_job(job, places)));
    entries
}

fn incomplete_job(job: &IncompleteJob, places: &mut Places<'_>) -> Entry<'static> {
    let describe = |(at, cause): &(Location, String)| (places.of(at), format!("it depends on {cause}"));
    let mut causes = job.causes.iter().map(describe);
    let problem = describe_incomplete(job);
    let (place, message) = match causes.next() {
        Some((place, cause)) => (place, format!("{problem}: {cause}")),
        // GitLab and GitHub's code scanning refuse a report with an entry that has no place.
        None => (Place { file: ".".to_owned(), line: 1, column: 1, end_line: 1, end_column: 1 }, problem),
    };
    Entry {
        code: INCOMPLETE_JOB,
        severity: Severity::Info,
        is_mandatory: false,
        place,
        message,
        related: causes.collect(),
        fixes: &[],
    }
}

/// One for each entry, by which a CI host tells new findings from old. Lines are left out, so that a finding that moves
/// is not new, and repeats are counted, since a host shows only one finding for each.
pub(super) fn fingerprints(entries: &[Entry<'_>]) -> impl Iterator<Item = String> {
    let mut seen = HashMap::new();
    entries.iter().map(move |Entry { code, place, message, .. }| {
        let identity = (&place.file, code, message);
        let repeats = seen.entry(identity).and_modify(|repeats| *repeats += 1).or_insert(0_usize);
        format!("{:x}", Sha256::digest(json!([identity, repeats]).to_string()))
    })
}

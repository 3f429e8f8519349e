//! The report in the format of GitLab's Code Quality.

use analysis::Severity;
use serde_json::json;

use super::entries::{Entry, fingerprints};
use crate::terminal::{self, printable};

pub(super) fn write(entries: &[Entry<'_>]) -> anyhow::Result<String> {
    let issues = entries.iter().zip(fingerprints(entries)).map(|(entry, fingerprint)| {
        let Entry { code, place, message, .. } = entry;
        json!({
            "check_name": code,
            "description": printable(message),
            "severity": severity(entry),
            "fingerprint": fingerprint,
            "location": { "path": place.file, "lines": { "begin": place.line, "end": place.end_line } },
        })
    });
    terminal::printable_json(&issues.collect::<Vec<_>>())
}

fn severity(entry: &Entry<'_>) -> &'static str {
    match entry.severity {
        Severity::Error if entry.is_mandatory => "blocker",
        Severity::Error => "major",
        Severity::Warning => "minor",
        Severity::Info => "info",
    }
}

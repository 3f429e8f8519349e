//! The report in the format of GitLab's Code Quality.

use std::collections::HashMap;

use analysis::Severity;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::entries::Entry;
use crate::terminal::{self, printable};

pub(super) fn write(entries: &[Entry<'_>]) -> anyhow::Result<String> {
    let mut seen = HashMap::new();
    let issues = entries.iter().map(|entry @ Entry { code, place, message, .. }| {
        // GitLab compares branches by fingerprint, and shows only one issue for each. Lines are left out
        // of it, so that a finding that moves is not new.
        let identity = (&place.file, code, message);
        let repeats = seen.entry(identity).and_modify(|repeats| *repeats += 1).or_insert(0_usize);
        let fingerprint = Sha256::digest(json!([identity, repeats]).to_string());
        json!({
            "check_name": code,
            "description": printable(message),
            "severity": severity(entry),
            "fingerprint": format!("{fingerprint:x}"),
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

//! Merges the entries of successive releases, and writes them one to a line so that diffs stay readable.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use serde::Serialize;

use crate::git::Release;

pub(super) struct History<T> {
    releases: Vec<Release>,
    /// For each distinct entry, the unbroken runs of indices into `releases` that have it.
    runs: BTreeMap<T, Vec<RangeInclusive<usize>>>,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    #[serde(flatten)]
    entry: &'a T,
    since: String,
    /// Absent while the newest release has the entry, so that adding a release changes few lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { releases: Vec::new(), runs: BTreeMap::new() }
    }
}

impl<T: Ord + Serialize> History<T> {
    /// Releases must be recorded oldest first.
    pub(super) fn record(&mut self, release: Release, entries: Vec<T>) {
        let index = self.releases.len();
        self.releases.push(release);
        for entry in entries {
            let runs = self.runs.entry(entry).or_default();
            match runs.last_mut() {
                Some(run) if run.end() + 1 == index => *run = *run.start()..=index,
                _ => runs.push(index..=index),
            }
        }
    }

    pub(super) fn to_json(&self) -> Result<String> {
        let series = |index: usize| {
            let (major, minor) = self.releases[index].series;
            format!("{major}.{minor}")
        };
        let mut entries = Vec::new();
        for (entry, runs) in &self.runs {
            entries.extend(runs.iter().map(|run| Versioned {
                entry,
                since: series(*run.start()),
                until: (run.end() + 1 < self.releases.len()).then(|| series(*run.end())),
            }));
        }
        document(&self.releases, &entries)
    }
}

pub(super) fn document(releases: &[Release], entries: &[impl Serialize]) -> Result<String> {
    let tags = serde_json::to_string(&releases.iter().map(Release::to_string).collect::<Vec<_>>())?;
    let entries = entries.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?.join(",\n");
    Ok(format!(
        "{{\"generated_by\":\"cargo xtask schema\",\n\"tags\":{tags},\n\"entries\":[\n{entries}\n]}}\n"
    ))
}

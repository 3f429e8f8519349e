//! Merges the entries of successive releases, and writes them one to a line so that diffs stay readable.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::git::Release;

/// An entry that keeps its name while its shape changes.
pub(super) trait Named {
    /// Its block or driver, and its name there.
    fn name(&self) -> [String; 2];
}

pub(super) struct History<T> {
    releases: Vec<Release>,
    /// For each distinct entry, the unbroken runs of indices into `releases` that have it.
    runs: BTreeMap<T, Vec<RangeInclusive<usize>>>,
    /// For each name, the patch release of its first series that brought it.
    patches: BTreeMap<[String; 2], u16>,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    #[serde(flatten)]
    entry: &'a T,
    since: String,
    /// Absent if the first release of that series has the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    since_patch: Option<u16>,
    /// Absent while the newest release has the entry, so that adding a release changes few lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { releases: Vec::new(), runs: BTreeMap::new(), patches: BTreeMap::new() }
    }
}

impl<T: Named + Ord + Serialize> History<T> {
    /// Records a series by the last of its `releases`. Series must be recorded oldest first.
    pub(super) fn record(
        &mut self,
        releases: &[Release],
        read: impl Fn(Release) -> Result<Vec<T>>,
    ) -> Result<()> {
        let (&release, earlier) = releases.split_last().context("a series has no release")?;
        let entries = read(release)?;
        let mut new: BTreeSet<_> =
            entries.iter().map(T::name).filter(|name| !self.patches.contains_key(name)).collect();
        for &patch in earlier {
            if new.is_empty() {
                break;
            }
            // What the oldest series has counts as always there.
            let names = if self.releases.is_empty() {
                new.clone()
            } else {
                read(patch)?.iter().map(T::name).collect()
            };
            self.patches
                .extend(names.into_iter().filter(|name| new.remove(name)).map(|name| (name, patch.patch)));
        }
        self.patches.extend(new.into_iter().map(|name| (name, release.patch)));
        let index = self.releases.len();
        self.releases.push(release);
        for entry in entries {
            let runs = self.runs.entry(entry).or_default();
            match runs.last_mut() {
                Some(run) if run.end() + 1 == index => *run = *run.start()..=index,
                _ => runs.push(index..=index),
            }
        }
        Ok(())
    }

    pub(super) fn to_json(&self) -> Result<String> {
        let series = |index: usize| {
            let (major, minor) = self.releases[index].series;
            format!("{major}.{minor}")
        };
        let mut entries = Vec::new();
        for (entry, runs) in &self.runs {
            let name = entry.name();
            let shapes = self.runs.iter().filter(|(other, _)| other.name() == name);
            let first = shapes.flat_map(|(_, runs)| runs).map(|run| *run.start()).min();
            let patch = self.patches.get(&name).copied().filter(|&patch| patch > 0);
            entries.extend(runs.iter().map(|run| Versioned {
                entry,
                since: series(*run.start()),
                since_patch: patch.filter(|_| first == Some(*run.start())),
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

//! Tells apart the jobs and groups that a rename leaves alone.

use std::collections::BTreeSet;

use nix::{FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Renamed;
use crate::{
    base::files::{Vfs, path::is_within},
    features::ide::names::fields::Kind,
};

/// What belongs to the jobs and groups that keep their names.
#[derive(Default)]
pub(super) struct Others {
    /// Their files, each with whether it is in a configuration of a renamed job.
    pub(super) files: FxHashMap<FileId, bool>,
    /// Their own definitions of the old name.
    pub(super) definitions: BTreeSet<Span>,
    /// Where they use it.
    pub(super) used_in: FxHashSet<FileId>,
}

impl Others {
    pub(super) fn of(Renamed { index, jobs, target, .. }: &Renamed<'_>) -> Others {
        let mut others = Others::default();
        let renamed: Vec<_> = jobs.all.iter().zip(&index.jobs).filter(|(job, _)| job.is_renamed).collect();
        let is_namesake = |job: usize| renamed.iter().any(|(_, name)| **name == index.jobs[job]);
        let has_driver = |job| index.values.iter().any(|value| value.job == job && value.option == "driver");
        // A file that is checked alone may be a part of the same job, unless both can do without the other.
        let is_part = |job: usize| {
            let is_alone = |job: usize| jobs.all[job].configuration.is_none();
            let mut namesakes = target
                .symbols
                .iter()
                .map(|id| id.job)
                .filter(|&own| own != job && index.jobs[own] == index.jobs[job]);
            namesakes.any(|own| match (is_alone(own), is_alone(job)) {
                (false, is_alone) => is_alone,
                (true, _) => target.kind == Kind::Task && !(has_driver(own) && has_driver(job)),
            })
        };
        let mut defining = FxHashSet::default();
        for symbol in
            index.symbols.iter().filter(|one| one.id.kind == target.kind && one.id.name == target.old)
        {
            let job = symbol.id.job;
            let definitions = Vec::from_iter(symbol.definitions().chain(symbol.upstream));
            if !definitions.is_empty() && !is_part(job) {
                others.definitions.extend(definitions);
                others.used_in.extend(symbol.written().map(|span| span.file));
                defining.insert(job);
            }
        }
        for (number, job) in jobs.all.iter().enumerate().filter(|(_, job)| !job.is_renamed) {
            let is_beside = renamed.iter().any(|(own, _)| match &own.configuration {
                Some(_) => {
                    job.configuration.is_none()
                        || (&own.configuration, own.made_in) == (&job.configuration, job.made_in)
                }
                None => !(is_namesake(number) && defining.contains(&number)),
            });
            job.files.iter().for_each(|&file| *others.files.entry(file).or_default() |= is_beside);
        }
        renamed.iter().flat_map(|(job, _)| &job.files).for_each(|file| _ = others.files.remove(file));
        others
    }

    pub(super) fn are_in(&self, vfs: &Vfs, folder: &str) -> bool {
        self.files.keys().filter_map(|&file| vfs.path(file)).any(|path| is_within(&path, folder))
    }
}

//! Evaluates the jobs with some fixes applied, and tells what changes besides the options that those are about.

use std::{
    hash::{BuildHasher, Hash},
    ops::Range,
    sync::Arc,
};

use nix::{FileId, Source, Span, syntax::SyntaxKind};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{
    Repair,
    batch::{Batch, Shifts},
    jobs::{self, ConfigurationId, Job},
};
use crate::{
    base::RawFinding,
    engine::Engine,
    job::model::{Node, Value},
};

/// Stands for the place of an unwanted change, and is the same in each trial.
pub(super) type Change = u64;

/// A file and an offset in it, before any edit.
type Position = (FileId, usize);

pub(super) struct Trial<'p> {
    engines: Vec<(&'p Engine, Before)>,
}

/// A project without the fixes.
struct Before {
    jobs: Vec<Job>,
    /// Where the findings with a safe fix start, by job. `None` has those outside any job.
    fixable: FxHashMap<(ConfigurationId, Option<String>), Vec<Position>>,
}

impl<'p> Trial<'p> {
    pub(super) fn new(engines: Vec<&'p Engine>) -> Trial<'p> {
        let engines = engines.into_iter().map(|engine| {
            let before = Before::of(engine);
            (engine, before)
        });
        Trial { engines: engines.collect() }
    }

    pub(super) fn changes(&self, batch: &Batch<'_>) -> FxHashSet<Change> {
        let (mut changes, mut edited) = (FxHashSet::default(), Vec::new());
        for file in batch.files() {
            let (before, id) = (&file.before, file.before.id);
            let after = Source::new(id, before.path.clone(), file.after);
            if before.path.ends_with(".nix")
                && (after.lowered().root.is_err()
                    || after.lowered().problems.len() > before.lowered().problems.len())
            {
                changes.insert(step(0, id));
            }
            edited.push(Arc::new(after));
        }
        let mut subjects = FxHashMap::<Position, Vec<_>>::default();
        for repair in &batch.repairs {
            subjects
                .entry((repair.at.source.id, repair.at.range.start))
                .or_default()
                .extend(subject_of(repair));
        }
        let shifts = batch.shifts();
        for (engine, before) in &self.engines {
            let after = jobs::evaluate(engine, &edited);
            before.compare(&after, &subjects, &shifts, &mut changes);
        }
        changes
    }
}

/// The text that has the keys of the options that `repair` is about: what it edits, and the key of what is at fault.
fn subject_of(repair: &Repair<'_>) -> Vec<Range<usize>> {
    let Repair { at, fix } = repair;
    let key = || {
        let token =
            at.source.path.ends_with(".nix").then(|| at.source.parse().token_at(at.range.start as u32))??;
        let binding = token.parent_ancestors().find(|node| node.kind() == SyntaxKind::NODE_ATTRPATH_VALUE)?;
        let key = binding.first_child()?.last_child()?.text_range();
        Some(key.start().into()..key.end().into())
    };
    let edited = fix.edits.iter().map(|edit| edit.at.range.clone());
    edited.chain(Some(at.range.start..at.range.start)).chain(key()).collect()
}

impl Before {
    fn of(engine: &Engine) -> Before {
        let jobs = jobs::evaluate(engine, &[]);
        let mut fixable = FxHashMap::<_, Vec<_>>::default();
        for result in engine.results() {
            let Some(made_in) = result.made_in else { continue };
            let of_jobs = result.jobs.iter().map(|job| (job.name.clone(), &job.findings));
            for (job, findings) in of_jobs.chain([(None, &result.findings)]) {
                let is_fixable = |finding: &&RawFinding| finding.fixes.iter().any(|fix| fix.safe);
                let starts = findings.iter().filter(is_fixable).map(|it| (it.at.file, it.at.range().start));
                let configuration = ConfigurationId { made_in, name: result.name.clone() };
                fixable.entry((configuration, job)).or_default().extend(starts);
            }
        }
        Before { jobs, fixable }
    }

    fn compare(
        &self,
        after: &[Job],
        subjects: &FxHashMap<Position, Vec<Range<usize>>>,
        shifts: &Shifts,
        changes: &mut FxHashSet<Change>,
    ) {
        let subjects_in = |job: &Job, name: Option<&String>| {
            let findings =
                self.fixable.get(&(job.configuration.clone(), name.cloned())).into_iter().flatten();
            let ranges = findings.filter_map(|at| Some((at.0, subjects.get(at)?)));
            ranges.flat_map(|(file, ranges)| ranges.iter().map(move |range| (file, range)))
        };
        let undeclared: FxHashSet<_> =
            self.jobs.iter().flat_map(|job| &job.undeclared).map(|(name, _)| name).collect();
        // Several configurations can have one name, and come in the same order each time.
        let mut unmatched = FxHashMap::<_, Vec<_>>::default();
        for job in self.jobs.iter().rev() {
            unmatched.entry((&job.configuration, &job.name)).or_default().push(job);
        }
        for new in after {
            let id = (&new.configuration, &new.name);
            let Some(old) = unmatched.get_mut(&id).and_then(Vec::pop) else {
                // Only a fault outside the jobs can have hidden one.
                changes.extend(subjects_in(new, None).next().is_none().then(|| step(0, id)));
                continue;
            };
            let subjects = subjects_in(new, Some(&new.name)).collect();
            let mut comparison = Comparison { subjects, shifts, changes: Vec::new() };
            comparison.nodes(Some(&old.value), Some(&new.value), step(0, id));
            for (name, keys) in &new.undeclared {
                if !undeclared.contains(name) && !keys.iter().any(|&key| comparison.is_new_subject(key)) {
                    changes.insert(step(0, (id, name)));
                }
            }
            changes.extend(comparison.changes);
        }
        changes.extend(unmatched.iter().filter(|(_, jobs)| !jobs.is_empty()).map(|(id, _)| step(0, id)));
    }
}

/// One job, without the fixes and with them.
struct Comparison<'c> {
    /// Only this job's own findings count, since another job may use the same text for something else.
    subjects: Vec<(FileId, &'c Range<usize>)>,
    shifts: &'c Shifts,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    fn nodes(&mut self, old: Option<&Node>, new: Option<&Node>, place: Change) {
        let is_same = match (old.map(|node| &node.value), new.map(|node| &node.value)) {
            (Some(Value::Failed), _) => true,
            (Some(Value::Unknown(_)), new) => !matches!(new, Some(Value::Failed)),
            (Some(Value::List { items: old, rest }), Some(Value::List { items: new, rest: stays })) => {
                (rest.is_some() || stays.is_none()) && self.lists(old, new, rest.is_some(), place)
            }
            (Some(Value::Set { entries: old, rest }), Some(Value::Set { entries: new, rest: stays })) => {
                for (name, node) in old {
                    self.nodes(Some(node), new.get(name), step(place, name));
                }
                for (name, node) in new.iter().filter(|(name, _)| rest.is_none() && !old.contains_key(*name))
                {
                    self.nodes(None, Some(node), step(place, name));
                }
                rest.is_some() || stays.is_none()
            }
            (Some(old), Some(new)) => old == new,
            _ => false,
        };
        if !is_same
            && !old.is_some_and(|old| self.is_subject(old.key.file, old.key.range().start))
            && !new.is_some_and(|new| self.is_new_subject(new.key))
        {
            self.changes.push(place);
        }
    }

    /// Whether the elements can be paired. An open list may gain more, anywhere.
    fn lists(&mut self, old: &[Node], new: &[Node], is_open: bool, place: Change) -> bool {
        if old.len() == new.len() {
            let pairs = old.iter().zip(new).enumerate();
            pairs.for_each(|(index, (old, new))| self.nodes(Some(old), Some(new), step(place, index)));
            return true;
        }
        let (mut rest, known) = (new.iter(), self.changes.len());
        is_open
            && old.iter().all(|old| {
                rest.any(|new| {
                    self.nodes(Some(old), Some(new), place);
                    self.changes.drain(known..).len() == 0
                })
            })
    }

    fn is_new_subject(&self, key: Span) -> bool {
        self.is_subject(key.file, self.shifts.back(key.file, key.range().start))
    }

    fn is_subject(&self, file: FileId, offset: usize) -> bool {
        self.subjects
            .iter()
            .any(|(other, range)| *other == file && (range.start == offset || range.contains(&offset)))
    }
}

fn step(place: Change, name: impl Hash) -> Change {
    FxBuildHasher.hash_one((place, name))
}

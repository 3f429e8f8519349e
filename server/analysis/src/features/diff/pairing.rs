//! Finds each job's counterpart on the other side. Nomad knows a job by its ID, whatever attribute it stands under.

use std::{
    collections::{BTreeSet, VecDeque},
    hash::Hash,
};

use rustc_hash::FxHashMap;

use super::snapshot::{ListedJob, Listing, Scope, Snapshot};
use crate::base::files::path::is_within;

#[derive(Clone, Copy)]
pub(super) struct Side<'s> {
    pub(super) listing: &'s Listing,
    pub(super) job: &'s ListedJob,
    /// The name that its configuration has now.
    pub(super) configuration: Option<&'s str>,
}

/// At least one side is there.
#[derive(Clone, Copy)]
pub(super) struct Pair<'s> {
    pub(super) old: Option<Side<'s>>,
    pub(super) new: Option<Side<'s>>,
}

impl<'s> Side<'s> {
    /// Its region, namespace and ID, if they are known.
    pub(super) fn address(self) -> Option<[&'s str; 3]> {
        let model = &self.job.model;
        model.get("id").filter(|_| !self.fails())?;
        Some([model.text("region")?, model.text("namespace")?, model.text("id")?])
    }

    pub(super) fn fails(self) -> bool {
        self.job.fails || !self.listing.errors.is_empty()
    }

    /// The listings of `snapshot` that would have this job.
    pub(super) fn listings_in(self, snapshot: &'s Snapshot) -> impl Iterator<Item = &'s Listing> {
        let is_alone = configurations(snapshot).len() == 1;
        snapshot.listings.iter().filter(move |listing| match listing.scope {
            Scope::Project => is_within(&self.listing.origin, &listing.origin),
            Scope::Configuration => is_alone || listing.configuration == self.listing.configuration,
            Scope::File => listing.origin == self.listing.origin,
        })
    }
}

pub(super) fn configurations(snapshot: &Snapshot) -> BTreeSet<Option<&str>> {
    let listings = snapshot.listings.iter().filter(|listing| listing.scope != Scope::Project);
    listings.map(|listing| listing.configuration.as_deref()).collect()
}

pub(super) fn pair<'s>(old: &'s Snapshot, new: &'s Snapshot) -> Vec<Pair<'s>> {
    // A project's only configuration is the same one under any name.
    let only = |snapshot| Some(configurations(snapshot)).filter(|all| all.len() == 1)?.pop_first();
    let common = only(old).and(only(new));
    let sides = |snapshot: &'s Snapshot| {
        snapshot.listings.iter().flat_map(move |listing| {
            let configuration = common.unwrap_or(listing.configuration.as_deref());
            listing.jobs.iter().map(move |job| Side { listing, job, configuration })
        })
    };
    let mut left = Vec::from_iter(sides(old).map(Some));
    let mut pairs = Vec::from_iter(sides(new).map(|side| Pair { old: None, new: Some(side) }));
    let (origin, name) = (|side: Side<'s>| &*side.listing.origin, |side: Side<'s>| &*side.job.name);
    let is_undecided = |old: Side<'s>, new: Side<'s>| old.address().and(new.address()).is_none();
    join(&mut left, &mut pairs, |it| Some((it.address()?, origin(it), name(it))), |_, _| true);
    join(&mut left, &mut pairs, |it| Some((origin(it), name(it))), is_undecided);
    join(&mut left, &mut pairs, Side::address, |_, _| true);
    join(&mut left, &mut pairs, |it| Some(name(it)), is_undecided);
    pairs.extend(left.into_iter().flatten().map(|side| Pair { old: Some(side), new: None }));
    pairs
}

/// Gives each new job that is still alone the first one `left` in its configuration with the same `key`.
fn join<'s, K: Hash + Eq>(
    left: &mut [Option<Side<'s>>],
    pairs: &mut [Pair<'s>],
    key: impl Fn(Side<'s>) -> Option<K>,
    fits: impl Fn(Side<'s>, Side<'s>) -> bool,
) {
    let key = |side: Side<'s>| Some((side.configuration, key(side)?));
    let mut waiting = FxHashMap::<_, VecDeque<_>>::default();
    for old in left {
        if let Some(key) = old.and_then(key) {
            waiting.entry(key).or_default().push_back(old);
        }
    }
    for Pair { old, new } in pairs.iter_mut().filter(|pair| pair.old.is_none()) {
        let Some((new, queue)) = new.and_then(|new| Some((new, waiting.get_mut(&key(new)?)?))) else {
            continue;
        };
        let position = queue.iter().position(|old| old.is_some_and(|old| fits(old, new)));
        *old = position.and_then(|position| queue.remove(position)?.take());
    }
}

//! Says what a change does to the running jobs, from a [`Snapshot`] of each side.

mod causes;
mod certainty;
mod compare;
mod effects;
mod job;
mod lists;
mod notices;
mod pairing;
mod placement;
mod snapshot;
mod spelling;

use std::collections::BTreeSet;

use serde::Serialize;

pub use self::{
    causes::{Cause, Outcome},
    certainty::Certainty,
    notices::Notice,
    snapshot::Snapshot,
};
use self::{
    pairing::{Pair, Side},
    snapshot::{Listing, Scope},
};
use super::{
    report::Report,
    selection::{RenderError, Selection},
};
use crate::base::{Finding, Location, parallel};

#[derive(Debug, Default)]
pub struct Diff {
    /// By configuration and name.
    pub jobs: Vec<JobDiff>,
    /// The configurations that may have more jobs than can be seen.
    pub unlisted: Vec<UnlistedJobs>,
    /// Why jobs of the working tree do not evaluate.
    pub errors: Vec<Finding>,
    /// Why jobs did not at the revision. They lie in its files.
    pub old_errors: Vec<Finding>,
    /// How many jobs were compared, changed or not.
    pub compared: usize,
    /// How many configurations they are of.
    pub configurations: usize,
}

#[derive(Debug)]
pub struct JobDiff {
    /// The attribute name.
    pub job: String,
    pub configuration: Option<String>,
    pub change: Change,
    pub groups: Vec<GroupEffect>,
    pub fields: Vec<FieldChange>,
    pub notices: Vec<Notice>,
    /// Where the working tree names it.
    pub keys: Vec<Location>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Removed,
    Added,
    Changed,
}

#[derive(Debug, Serialize)]
pub struct GroupEffect {
    pub group: String,
    pub effect: Effect,
}

/// The least grave first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    InPlace,
    Added,
    Unknown,
    /// The allocations are replaced, so the tasks restart.
    Destructive,
    Removed,
}

#[derive(Debug)]
pub struct FieldChange {
    /// From the job, as in `group.app.task.server.templates[0].data`.
    pub path: String,
    /// From the task, the group or the job, whichever is nearest, as in `templates.data`.
    pub option: String,
    /// `None` where it is not set.
    pub old: Option<Shown>,
    pub new: Option<Shown>,
    pub effect: Effect,
    pub certainty: Certainty,
    /// What is out of sight, if the change is not certain.
    pub depends_on: Option<String>,
    /// Whether only the order of a list is meant. Its blocks then stand in the values by their labels.
    pub is_order: bool,
    /// Whether Nomad adds it on account of something that is written.
    pub is_implied: bool,
    /// What decides it now.
    pub at: Option<Location>,
}

/// A value, with placeholders for its unknown parts.
#[derive(Debug)]
pub struct Shown {
    pub json: serde_json::Value,
    /// In Nix's spelling, with its unit. A long one has several lines.
    pub nix: String,
    pub is_default: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct UnlistedJobs {
    pub configuration: Option<String>,
    pub depends_on: String,
}

impl Diff {
    /// Differences below `least` do not count. It fails if neither side has what `selection` names.
    pub fn new(
        old: &Snapshot,
        new: &Snapshot,
        selection: &Selection,
        least: Certainty,
    ) -> Result<Diff, RenderError> {
        let is_chosen =
            |name: Option<&str>| selection.configuration.as_deref().is_none_or(|it| Some(it) == name);
        let listings = |snapshot| chosen_listings(snapshot, selection);
        let mut pairs = pairing::pair(old, new);
        pairs.retain(|pair| sides(pair).any(|side| is_chosen(side.listing.configuration.as_deref())));
        let renamed = renamed(&pairs);
        let is_wanted = |pair: &Pair<'_>| {
            let is_named =
                |side: Side<'_>, name| side.job.name == name || side.job.model.text("id") == Some(name);
            selection.job.as_deref().is_none_or(|name| sides(pair).any(|side| is_named(side, name)))
        };
        let wanted = Vec::from_iter(pairs.iter().zip(renamed).filter(|(pair, _)| is_wanted(pair)));

        let configurations =
            BTreeSet::from_iter(pairs.iter().flat_map(sides).map(|side| side.configuration)).len();
        let mut diff = Diff { compared: wanted.len(), configurations, ..Diff::default() };
        let mut jobs = Vec::from_iter(wanted.iter().map(|(pair, renamed)| (**pair, renamed, None)));
        parallel::for_each(&mut jobs, |(pair, _, job)| *job = job::diff(*pair, [old, new], least));
        for (_, renamed, job) in jobs {
            let Some(mut job) = job else { continue };
            job.notices.extend(renamed.clone().filter(|_| job.change == Change::Added));
            diff.jobs.push(job);
        }
        diff.jobs
            .sort_by(|a, b| (&a.configuration, &a.job, a.change).cmp(&(&b.configuration, &b.job, b.change)));
        diff.old_errors = errors(listings(old), wanted.iter().filter_map(|(pair, _)| pair.old));
        diff.errors = errors(listings(new), wanted.iter().filter_map(|(pair, _)| pair.new));
        if least == Certainty::Unseen && (selection.job.is_none() || wanted.is_empty()) {
            let unlisted = listings(old).chain(listings(new)).filter_map(|listing| {
                let depends_on = listing.rest.as_ref()?.cause.clone();
                Some(UnlistedJobs { configuration: listing.configuration.clone(), depends_on })
            });
            diff.unlisted = BTreeSet::from_iter(unlisted).into_iter().collect();
        }

        if wanted.is_empty() && diff.errors.is_empty() && diff.unlisted.is_empty() {
            let known = &pairing::configurations(old) | &pairing::configurations(new);
            if selection.configuration.is_some() && !known.iter().any(|&name| is_chosen(name)) {
                return Err(RenderError::ChooseConfiguration(
                    known.into_iter().flatten().map(str::to_owned).collect(),
                ));
            }
            if selection.job.is_some() {
                let names =
                    BTreeSet::from_iter(pairs.iter().flat_map(sides).map(|side| side.job.name.clone()));
                return Err(RenderError::ChooseJob(names.into_iter().collect()));
            }
        }
        Ok(diff)
    }

    /// Whether something is listed only because it cannot be compared.
    pub fn has_unseen(&self) -> bool {
        let is_unseen = |job: &JobDiff| {
            job.fields.iter().any(|field| field.certainty == Certainty::Unseen)
                || job.notices.iter().any(|notice| matches!(notice, Notice::MayNotExist { .. }))
        };
        !self.unlisted.is_empty() || self.jobs.iter().any(is_unseen)
    }

    /// Whether Nix fails on the working tree.
    pub fn fails(&self) -> bool {
        !self.errors.is_empty() || self.jobs.iter().any(|job| job.notices.contains(&Notice::Fails))
    }
}

impl JobDiff {
    /// Whether no change was seen, and none can be ruled out. Its notices or its fields say why.
    pub fn is_only_in_doubt(&self) -> bool {
        self.change == Change::Changed && self.fields.iter().all(|field| field.certainty == Certainty::Unseen)
    }
}

fn sides<'s>(pair: &Pair<'s>) -> impl Iterator<Item = Side<'s>> + use<'s> {
    pair.old.into_iter().chain(pair.new)
}

fn chosen_listings<'s>(
    snapshot: &'s Snapshot,
    selection: &'s Selection,
) -> impl Iterator<Item = &'s Listing> {
    snapshot.listings.iter().filter(|listing| {
        selection.configuration.is_none()
            || listing.scope == Scope::Project
            || listing.configuration == selection.configuration
    })
}

/// For each pair, the notice that its job is added in the place of one that is removed.
fn renamed(pairs: &[Pair<'_>]) -> Vec<Option<Notice>> {
    let mut removed =
        Vec::from_iter(pairs.iter().filter(|pair| pair.new.is_none()).filter_map(|pair| pair.old));
    let notice = |pair: &Pair<'_>| {
        let new = pair.new.filter(|_| pair.old.is_none())?;
        let old = removed.remove(removed.iter().position(|&old| notices::is_renamed(old, new))?);
        Some(Notice::Renamed { old: old.address().map_or(&*old.job.name, |[.., id]| id).to_owned() })
    };
    pairs.iter().map(notice).collect()
}

fn errors<'s>(
    listings: impl Iterator<Item = &'s Listing>,
    jobs: impl Iterator<Item = Side<'s>>,
) -> Vec<Finding> {
    let of_listings = listings.flat_map(|listing| listing.resolve(&listing.errors));
    let findings = of_listings.chain(jobs.flat_map(|side| side.listing.resolve(&side.job.errors))).collect();
    Report { findings, ..Report::default() }.sorted().findings
}

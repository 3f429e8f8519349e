//! What becomes of one job.

use std::collections::BTreeSet;

use super::{
    Certainty, Change, Effect, GroupEffect, JobDiff, Notice, Snapshot, certainty,
    compare::{self, Difference, Part},
    effects::Group,
    notices,
    pairing::{Pair, Side},
    snapshot::Scope,
    spelling,
};

/// `None` if Nomad would see no difference. Differences below `least` do not count.
pub(super) fn diff(pair: Pair<'_>, [before, now]: [&Snapshot; 2], least: Certainty) -> Option<JobDiff> {
    let mut job = match (pair.old, pair.new) {
        (Some(old), Some(new)) => changed(old, new, least)?,
        (None, Some(new)) => alone(new, before, Change::Added),
        (Some(old), None) => alone(old, now, Change::Removed),
        (None, None) => return None,
    };
    job.notices.extend(pair.new.filter(|new| new.fails()).map(|_| Notice::Fails));
    job.notices.extend(pair.old.filter(|old| old.fails()).map(|_| Notice::FailedBefore));
    job.notices.sort();
    job.notices.dedup();
    job.keys = pair
        .new
        .iter()
        .flat_map(|new| new.job.keys.iter().filter_map(|&key| new.listing.vfs.locate(key)))
        .collect();
    Some(job)
}

/// The job with the same effect on all its groups.
fn uniform(side: Side<'_>, change: Change, effect: Effect) -> JobDiff {
    let groups =
        side.job.model.entries("group").map(|(name, _)| GroupEffect { group: name.to_owned(), effect });
    JobDiff {
        job: side.job.name.clone(),
        configuration: side.configuration.map(str::to_owned),
        change,
        groups: groups.collect(),
        fields: Vec::new(),
        notices: Vec::new(),
        keys: Vec::new(),
    }
}

/// A job that the `other` side does not list, which need not mean that it has none.
fn alone(side: Side<'_>, other: &Snapshot, change: Change) -> JobDiff {
    let listings = Vec::from_iter(side.listings_in(other));
    // Unseen modules that both sides have are not taken to make up for what the user writes or deletes.
    let is_own = side.listing.rest.is_some() && side.job.keys.iter().any(|key| key.is_own())
        || side.listing.scope == Scope::File;
    let doubt = if listings.iter().any(|listing| !listing.errors.is_empty()) {
        Some(if change == Change::Added { Notice::FailedBefore } else { Notice::Fails })
    } else {
        let rest = listings.iter().find_map(|listing| listing.rest.as_ref()).filter(|_| !is_own);
        rest.map(|rest| Notice::MayNotExist { depends_on: rest.cause.clone() })
    };
    match (doubt, change) {
        (Some(doubt), _) => {
            JobDiff { notices: vec![doubt], ..uniform(side, Change::Changed, Effect::Unknown) }
        }
        (None, Change::Added) => {
            JobDiff { notices: Vec::from_iter(condition(side)), ..uniform(side, change, Effect::Added) }
        }
        (None, _) => {
            JobDiff { notices: vec![notices::keeps_running(side)], ..uniform(side, change, Effect::Removed) }
        }
    }
}

fn condition(side: Side<'_>) -> Option<Notice> {
    Some(Notice::MayNotExist { depends_on: side.job.condition.as_ref()?.cause.clone() })
}

fn changed(old: Side<'_>, new: Side<'_>, least: Certainty) -> Option<JobDiff> {
    if old.fails() || new.fails() {
        return Some(uniform(if new.fails() { old } else { new }, Change::Changed, Effect::Unknown));
    }
    let jobs = [&old.job.model, &new.job.model];
    let mut differences = compare::jobs(jobs[0], jobs[1]);
    differences.retain(|difference| difference.certainty >= least);
    let in_condition = certainty::of_holes(old.job.condition.as_ref(), new.job.condition.as_ref());
    let doubt = condition(new).or(condition(old)).filter(|_| in_condition >= Some(least));
    if differences.is_empty() && doubt.is_none() {
        return None;
    }

    let mut job = JobDiff { groups: Vec::new(), ..uniform(new, Change::Changed, Effect::Unknown) };
    job.notices = notices::of_job(jobs, &differences);
    let mut effects = Vec::from_iter(differences.iter().map(effect_without_groups));
    let names: BTreeSet<_> = jobs.iter().flat_map(|job| job.entries("group")).map(|(name, _)| name).collect();
    for name in names {
        let effect = match jobs.map(|job| job.at(&["group", name])) {
            [Some(before), Some(now)] => {
                let group = Group { name, jobs, sides: [before, now] };
                let mut gravest = if doubt.is_some() { Effect::Unknown } else { Effect::InPlace };
                for (difference, of_field) in differences.iter().zip(&mut effects) {
                    let effect = group.effect(difference);
                    (gravest, *of_field) = (gravest.max(effect), effect.max(*of_field));
                }
                job.notices.extend(notices::of_group(&group, gravest));
                gravest
            }
            _ => {
                let own = differences.iter().find(|difference| difference.names() == ["group", name]);
                own.map_or(Effect::Unknown, effect_without_groups)
            }
        };
        job.notices.extend((effect == Effect::Removed).then(|| Notice::Stops { group: name.to_owned() }));
        job.groups.push(GroupEffect { group: name.to_owned(), effect });
    }
    job.notices.extend(doubt);

    // An unread module leaves every block open, and saying so once is enough.
    let mut unseen = BTreeSet::new();
    for (difference, effect) in differences.iter().zip(effects) {
        if let (Part::Rest([_, Some(rest)]), Certainty::Unseen) = (difference.part, difference.certainty)
            && !unseen.insert(&rest.cause)
        {
            continue;
        }
        job.fields.push(spelling::field(difference, effect, [&old.listing.vfs, &new.listing.vfs]));
    }
    Some(job)
}

/// What a difference does apart from the groups that both sides have.
fn effect_without_groups(difference: &Difference<'_>) -> Effect {
    match (&difference.names()[..], difference.old, difference.new) {
        ([] | ["group"], ..) => Effect::Unknown,
        (["group", _], Some(_), Some(_)) => Effect::InPlace,
        (["group", _], ..) if difference.certainty < Certainty::Certain => Effect::Unknown,
        (["group", _], None, _) => Effect::Added,
        (["group", _], _, None) => Effect::Removed,
        _ => Effect::InPlace,
    }
}

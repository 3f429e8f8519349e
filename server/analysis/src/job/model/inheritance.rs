//! The blocks that a group or a task gets from further out, or has without saying so.

use super::{Hole, Node, Provenance, Value, options::Defaults, services};
use crate::job::effective::JobType::{self, Batch, Service, System};

pub(super) fn apply(defaults: &Defaults, job: &mut Node) {
    if job.lacks("datacenters") {
        let all = job.implies(Provenance::Default, "*");
        job.put("datacenters", job.implies(Provenance::Default, Value::list([all])));
    }
    if let Some(multiregion) = job.get_mut("multiregion") {
        multiregion.or_default("strategy", Value::empty_set());
    }
    imply(defaults, job, "update", &[Service, System]);
    let outer = ["update", "reschedule", "migrate"].map(|name| (name, job.get(name).cloned()));
    for group in job.each_mut("group") {
        outer.iter().for_each(|(name, block)| inherit(group, name, block.as_ref()));
        imply(defaults, group, "reschedule", &[Service, Batch]);
        imply(defaults, group, "migrate", &[Service]);
        group.or_default("ephemeralDisk", Value::empty_set());
        let restart = group.or_default("restart", Value::empty_set()).cloned();
        relate_count_and_scaling(defaults, group);
        group.each_mut("services").for_each(|service| services::hand_down(service, None));
        group.each_mut("task").for_each(|task| complete_task(task, restart.as_ref()));
    }
}

/// Gives `owner` the block `name`, if every job of its type has one.
fn imply(defaults: &Defaults, owner: &mut Node, name: &str, types: &[JobType]) {
    match defaults.job_type {
        Some(ty) if !types.contains(&ty) => None,
        Some(_) => owner.or_default(name, Value::empty_set()),
        None => owner.or_default(name, defaults.by_unknown_type(name)),
    };
}

/// Each option of the block `name` falls back on that of `outer`.
pub(super) fn inherit(owner: &mut Node, name: &str, outer: Option<&Node>) {
    let Some(outer) = outer.map(Node::inherited) else { return };
    let Some(own) = owner.get_mut(name) else { return owner.put(name, outer) };
    if let Value::Unknown(hole) = &own.value {
        own.value = Value::Unknown(Hole::derived(name, &[own, &outer]).unwrap_or_else(|| hole.clone()));
    }
    own.open(outer.own_hole().cloned());
    if let (Some(own), Value::Set { entries, .. }) = (own.entries_mut(), outer.value) {
        entries.into_iter().for_each(|(option, value)| _ = own.entry(option).or_insert(value));
    }
}

/// `count` and `scaling.min` each default to the other.
fn relate_count_and_scaling(defaults: &Defaults, group: &mut Node) {
    let Some(scaling) = group.get("scaling") else { return };
    let unknown =
        || Some(scaling.implies(Provenance::Default, Value::Unknown(Hole::derived("count", &[scaling])?)));
    let least =
        scaling.get("min").map(Node::inherited).or_else(|| scaling.own_hole().and_then(|_| unknown()));
    if let (None, Some(least)) = (group.get("count"), least) {
        group.put("count", least);
    }
    let mut alone = group.implies(Provenance::Default, Value::empty_set());
    defaults.fill_in("TaskGroup", &mut alone);
    let count = group.get("count").or(alone.get("count")).map(Node::inherited);
    if let (Some(scaling), Some(count)) = (group.get_mut("scaling").and_then(Node::entries_mut), count) {
        scaling.entry("min".to_owned()).or_insert(count);
    }
}

pub(super) fn complete_task(task: &mut Node, group_restart: Option<&Node>) {
    inherit(task, "restart", group_restart);
    task.or_default("resources", Value::empty_set());
    task.or_default("logs", Value::empty_set());
    if task
        .get("lifecycle")
        .is_some_and(|lifecycle| lifecycle.own_hole().is_none() && lifecycle.lacks("hook"))
    {
        task.take("lifecycle");
    }
    let name = task.get("name").cloned();
    task.each_mut("services").for_each(|service| services::hand_down(service, name.as_ref()));
}

/// Once its groups have the job's `update`, the job keeps only the pace.
pub(super) fn trim_job_update(job: &mut Node) {
    if job.at(&["update", "maxParallel"]).and_then(Node::as_int).is_some_and(|count| count <= 0) {
        job.take("update");
    } else if let Some(update) = job.get_mut("update").and_then(Node::entries_mut) {
        update.retain(|name, _| matches!(&**name, "maxParallel" | "stagger"));
    }
}

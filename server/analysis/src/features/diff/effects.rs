//! Whether a difference replaces a group's allocations, as Nomad's scheduler decides it.

use super::{
    Effect,
    certainty::Certainty,
    compare::{self, Difference, Part, Step},
    placement,
};
use crate::job::model::{Node, Value};

/// A group that both sides have, with its jobs.
pub(super) struct Group<'m> {
    pub(super) name: &'m str,
    pub(super) jobs: [&'m Node; 2],
    pub(super) sides: [&'m Node; 2],
}

impl Group<'_> {
    pub(super) fn effect(&self, difference: &Difference<'_>) -> Effect {
        match self.replacement(difference).map(|certainty| certainty.min(difference.certainty)) {
            Some(_) if !self.keeps_allocations() => Effect::InPlace,
            Some(Certainty::Certain) => Effect::Destructive,
            Some(_) => Effect::Unknown,
            None => Effect::InPlace,
        }
    }

    pub(super) fn counts(&self) -> [Option<i64>; 2] {
        self.sides.map(|group| group.get("count")?.as_int())
    }

    /// Whether any allocation runs before the change and is still wanted after it.
    fn keeps_allocations(&self) -> bool {
        !self.counts().contains(&Some(0)) && !self.jobs.iter().all(|job| is_launched(job))
    }

    /// How sure it is that the allocations are replaced, given that the values do differ.
    fn replacement(&self, difference: &Difference<'_>) -> Option<Certainty> {
        let names = difference.names();
        let restarts = match names[..] {
            // An unseen group is another one.
            ["group"] => !matches!(difference.part, Part::Rest(_)),
            ["group", name, ..] if name != self.name => false,
            [] | ["group", _] | ["type"] => true,
            ["periodic" | "parameterized"] => !matches!(difference.part, Part::Rest(_)),
            ["meta", ref key @ ..] | ["group", _, "meta", ref key @ ..] => return self.meta(None, key),
            ["group", _, "task", task, "meta", ref key @ ..] => return self.meta(Some(task), key),
            ["group", _, "consul", ref rest @ ..] | ["group", _, "task", _, "consul", ref rest @ ..] => {
                restarts_for_consul(difference, rest)
            }
            ["datacenters" | "nodePool" | "constraints", ..]
            | ["group", _, "constraints", ..]
            | ["group", _, "task", _, "constraints", ..] => placement::must_move(self, difference),
            ["group", _, "services", ref rest @ ..] => restarts_for_service(difference, rest),
            ["group", _, "task", _, ref rest @ ..] => restarts_task(rest),
            ["group", _, ref rest @ ..] => restarts_group(rest),
            _ => false,
        };
        restarts.then_some(Certainty::Certain)
    }

    /// A task sees the `meta` of its job, its group and itself as one, so moving a key among them restarts nothing.
    fn meta(&self, only: Option<&str>, key: &[&str]) -> Option<Certainty> {
        let [key] = key else { return Some(Certainty::Possible) };
        let tasks = self.sides[1].entries("task").filter(|(name, _)| only.is_none_or(|only| only == *name));
        let differences = tasks.filter_map(|(name, new)| {
            let tasks = [self.sides[0].at(&["task", name])?, new];
            let [old, new] = [0, 1].map(|side| {
                [tasks[side], self.sides[side], self.jobs[side]].into_iter().find_map(|owner| {
                    let meta = if is_unknown(owner) { owner } else { owner.get("meta")? };
                    if is_unknown(meta) { Some(meta) } else { meta.get(key) }
                })
            });
            let is_hidden = old.into_iter().chain(new).any(is_unknown);
            compare::values(old, new).or(is_hidden.then_some(Certainty::Possible))
        });
        let has_unseen_tasks = only.is_none() && self.sides[1].get("task").is_none_or(Node::is_open);
        differences.chain(has_unseen_tasks.then_some(Certainty::Possible)).max()
    }
}

/// Whether the job only serves as the pattern of others, which keep the version that they started with.
pub(super) fn is_launched(job: &Node) -> bool {
    ["periodic", "parameterized"].iter().any(|name| job.get(name).is_some_and(|block| !is_unknown(block)))
}

fn is_unknown(node: &Node) -> bool {
    matches!(node.value, Value::Unknown(_))
}

// In these, a path that ends at a block stands for one that comes, goes or is unknown.

fn restarts_group(path: &[&str]) -> bool {
    match path {
        ["task" | "ephemeralDisk" | "volume", ..] | ["restart"] | ["restart", "renderTemplates"] => true,
        ["networks", rest @ ..] => restarts_for_network(rest),
        _ => false,
    }
}

fn restarts_task(path: &[&str]) -> bool {
    match path {
        ["vault", "policies"] | ["resources", "iops"] => false,
        ["resources", "networks", rest @ ..] => restarts_for_network(rest),
        [] | ["logs"] | ["logs", "disabled"] | ["restart"] | ["restart", "renderTemplates"] => true,
        [option, ..] => matches!(
            *option,
            "artifacts"
                | "config"
                | "csiPlugin"
                | "driver"
                | "env"
                | "identities"
                | "identity"
                | "name"
                | "resources"
                | "secret"
                | "templates"
                | "user"
                | "vault"
                | "volumeMounts"
        ),
    }
}

fn restarts_for_network(path: &[&str]) -> bool {
    !matches!(path, [_, "cidr" | "ip"] | [_, "port", _, "static"] | [_, _, _, "ignoreCollision"])
}

/// Consul takes most changes to a service while it runs. A sidecar that comes or goes is a task that does.
fn restarts_for_service(difference: &Difference<'_>, path: &[&str]) -> bool {
    let Some(&Step::Item { old: Some(old), new: Some(new), .. }) = difference.path.get(3) else {
        return difference.certainty < Certainty::Certain;
    };
    let is_renamed = compare::values(old.get("name"), new.get("name")) == Some(Certainty::Certain);
    match path[1..] {
        [] => true,
        _ if is_renamed || new.get("connect").is_none() => false,
        ["port" | "cluster" | "connect"] => true,
        ["connect", "gateway", ..] if matches!(difference.part, Part::Order) => false,
        ["connect", "sidecarTask", "resources", "numa", ..] => false,
        ["connect", "native" | "gateway" | "sidecarTask", ..] => true,
        ["connect", "sidecarService"] | ["connect", "sidecarService", "port"] => true,
        _ => false,
    }
}

/// The cluster and the partition only count if both sides have the block. The namespace only does in Nomad Enterprise.
fn restarts_for_consul(difference: &Difference<'_>, path: &[&str]) -> bool {
    match path {
        [] => difference.certainty < Certainty::Certain,
        [option, ..] => matches!(*option, "cluster" | "partition"),
    }
}

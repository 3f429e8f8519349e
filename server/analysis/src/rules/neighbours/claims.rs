//! What only one job or group can have: an ID, a port on a node, a volume for one writer.

use nix::spelling;

use super::{Around, Key, Member};
use crate::{
    base::{RawFinding, Severity},
    job::footprint::{Claims, Footprint, Nodes},
    rules::{clients::matches_glob, registry::rules, strategies::deployment::SECOND_VOLUME_WRITER},
};

rules! {
    page = "job-specification/job";

    /// A namespace holds one job of each ID, so whichever is submitted last replaces the other. Beside an HCL file with
    /// that ID it is only advice, since that is usually the job as it was before it moved to Nix.
    DUPLICATE_JOB_ID = "duplicate-job-id", Runtime, Error, Jobs {
        bad: r#"web = job; web-next = job // { id = "web"; };"#,
        good: r#"web = job; web-next = job;"#,
    }

    /// Two groups need one static port of one host network, and nothing can put them on different nodes: a system job
    /// takes every node that the other could run on, or constraints tie both to one node. One of them is not placed.
    PORT_TAKEN = "port-taken-by-neighbour", Runtime, Warning, Jobs {
        bad: r#"proxy = lib.recursiveUpdate job { type = "system"; group.app.networks = [ { mode = "bridge"; port.http.static = 80; } ]; }; web = lib.recursiveUpdate job { group.app.networks = [ { mode = "bridge"; port.http.static = 80; } ]; };"#,
        good: r#"proxy = lib.recursiveUpdate job { type = "system"; group.app.networks = [ { mode = "bridge"; port.http.static = 80; } ]; }; web = lib.recursiveUpdate job { group.app.networks = [ { mode = "bridge"; port.http.to = 80; } ]; };"#,
    }
}

pub(super) fn offer(job: &Footprint, add: &mut dyn FnMut(Key<'_>)) {
    job.id.iter().for_each(|id| add(Key::Id(id)));
    for claims in &job.claims {
        for (_, number) in claims.ports.iter().map(|port| &port.value) {
            let everywhere = claims.nodes.iter().filter(|_| claims.is_system);
            everywhere.for_each(|nodes| add(Key::PortInPool(*number, &nodes.pool)));
            claims.node.iter().for_each(|node| add(Key::PortOnNode(*number, node)));
        }
        claims.volumes.iter().for_each(|volume| add(Key::Volume(&volume.1)));
    }
}

pub(super) fn check(around: &Around<'_>, findings: &mut Vec<RawFinding>) {
    findings.extend(id(around));
    for claims in &around.job.claims {
        findings.extend((0..claims.ports.len()).filter_map(|index| port(around, claims, index)));
        findings.extend((0..claims.volumes.len()).filter_map(|index| volume(around, claims, index)));
    }
}

fn is_in_region_of(job: &Footprint, other: &Footprint) -> bool {
    job.region.is_some() && job.region == other.region
}

fn is_in_namespace_of(job: &Footprint, other: &Footprint) -> bool {
    is_in_region_of(job, other) && job.namespace.is_some() && job.namespace == other.namespace
}

pub(super) fn is_same_job(job: &Footprint, other: &Footprint) -> bool {
    job.id.is_some() && job.id == other.id && is_in_namespace_of(job, other)
}

fn id(around: &Around<'_>) -> Option<RawFinding> {
    let (job, id) = (around.job, around.job.id.as_ref()?);
    let twins = around.filed(Key::Id(id)).filter(|it| !around.is_own(it) && is_same_job(job, &it.job));
    let has_own_id = |job: &Footprint| job.id.as_ref().is_some_and(|id| id.value != job.name.value);
    // Of a job that is named by its ID and one that borrows it, the second is at fault.
    let twins = twins.filter(|it| if it.is_hcl { !around.is_imported(it) } else { has_own_id(job) });
    let twin = twins.min_by_key(|it| it.is_hcl)?;
    let advice =
        if twin.is_hcl { "delete that file if this job takes its place" } else { "give each its own `id`" };
    let message = format!(
        "{} also has the ID `{}`, so whichever is submitted last replaces the other; {advice}",
        twin.named(),
        spelling::quote_short(id)
    );
    let mut finding = DUPLICATE_JOB_ID.at(id.at, message);
    finding.severity(if twin.is_hcl { Severity::Info } else { Severity::Error });
    Some(twin.involved_in(finding, twin.job.id.as_ref()?.at, "the other job"))
}

/// The groups under `key` that run beside `own`.
fn rivals<'n>(
    around: &Around<'n>,
    own: &Claims,
    key: Key<'_>,
) -> impl Iterator<Item = (&'n Member, &'n Claims)> {
    let beside = |it: &&Member| {
        is_in_region_of(around.job, &it.job) && (around.is_own(it) || !is_same_job(around.job, &it.job))
    };
    let jobs = Vec::from_iter(around.jobs(key).into_iter().filter(beside));
    let groups = jobs.into_iter().flat_map(|job| job.job.claims.iter().map(move |claims| (job, claims)));
    groups.filter(move |(_, claims)| !std::ptr::eq(*claims, own))
}

fn port(around: &Around<'_>, own: &Claims, index: usize) -> Option<RawFinding> {
    let (port, number) = (&own.ports[index], own.ports[index].1);
    let pools = own.nodes.iter().flat_map(|nodes| [&*nodes.pool, "all"]);
    let keys = own.node.iter().map(|node| Key::PortOnNode(number, node));
    let keys = keys.chain(pools.map(|pool| Key::PortInPool(number, pool)));
    keys.flat_map(|key| rivals(around, own, key)).find_map(|(job, other)| {
        let theirs = other.ports.iter().find(|it| *it == port)?;
        let nodes = match &own.node {
            Some([_, node]) if own.node == other.node => format!("on the node `{}`", spelling::quote_short(node)),
            _ => shared_nodes((around.job, own), (&job.job, other))?.to_owned(),
        };
        let message = format!(
            "the group `{}` of {} also needs port {number} {nodes}, so only one of them can run there; choose another number, or part them by `nodePool` or `constraints`",
            spelling::attribute(&other.group),
            job.named()
        );
        Some(job.involved_in(PORT_TAKEN.at(port.at, message), theirs.at, "the other group's port"))
    })
}

/// Says on which nodes the `other` group surely runs, if `own` needs one of them.
fn shared_nodes(
    (job, own): (&Footprint, &Claims),
    (other_job, other): (&Footprint, &Claims),
) -> Option<&'static str> {
    let (ours, theirs): (&Nodes, &Nodes) =
        (own.nodes.as_ref()?, other.nodes.as_ref().filter(|_| other.is_system)?);
    let (our_places, their_places) = (job.datacenters.as_ref()?, other_job.datacenters.as_ref()?);
    let is_covered = |place: &String| their_places.iter().any(|pattern| matches_glob(pattern, place));
    if theirs.has_pool_of(ours) && theirs.asks_no_more_than(ours) && our_places.iter().all(is_covered) {
        return Some("on every node that can take this one");
    }
    let meet = own.is_system
        && (theirs.has_pool_of(ours) || ours.has_pool_of(theirs))
        && (theirs.asks_no_more_than(ours) || ours.asks_no_more_than(theirs))
        && share_a_datacenter(job, other_job);
    meet.then_some("on some of the same nodes")
}

pub(super) fn share_a_datacenter(job: &Footprint, other: &Footprint) -> bool {
    let mut pairs = job
        .datacenters
        .iter()
        .flatten()
        .flat_map(|a| other.datacenters.iter().flatten().map(move |b| (a, b)));
    pairs.any(|(a, b)| matches_glob(a, b) || matches_glob(b, a))
}

fn volume(around: &Around<'_>, own: &Claims, index: usize) -> Option<RawFinding> {
    let volume = &own.volumes[index];
    let (kind, source) = &volume.value;
    rivals(around, own, Key::Volume(source)).find_map(|(job, other)| {
        let theirs = other.volumes.iter().find(|it| *it == volume)?;
        // Each node may have a host volume of that name. The rules about one job report its own CSI volumes.
        let is_one_volume = if *kind == "csi" { !around.is_own(job) } else { own.node.is_some() && own.node == other.node };
        let message = format!(
            "the volume `{}` admits one writer, and the group `{}` of {} writes to it too; give each its own, or set `readOnly = true;` in one",
            spelling::quote_short(source),
            spelling::attribute(&other.group),
            job.named()
        );
        (is_one_volume && is_in_namespace_of(around.job, &job.job))
            .then(|| job.involved_in(SECOND_VOLUME_WRITER.at(volume.at, message), theirs.at, "the other writer"))
    })
}

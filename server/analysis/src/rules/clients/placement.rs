//! The datacenters, node pool, host networks and host volumes that a group names.

use super::{
    Candidates, MISSING_HOST_NETWORK, MISSING_HOST_VOLUME, NO_MATCHING_CLIENT, Need, matches_glob, suggestion,
};
use crate::{
    job::{
        client::Client,
        effective::Group,
        views::{Job, VolumeRequest},
    },
    rules::driver::is_fixed,
};

/// Says whether a client may be in the job's datacenters and its pool.
pub(super) fn job<'a>(clients: &mut Candidates<'_, '_, 'a>, job: Job<'a>) -> bool {
    // Each region may bring its own of both.
    job.multiregion().as_written().is_set() != Some(false)
        || datacenters(clients, job) != Some(false) && node_pool(clients, job) != Some(false)
}

fn datacenters<'a>(clients: &mut Candidates<'_, '_, 'a>, job: Job<'a>) -> Option<bool> {
    let wanted = job.datacenters().all_written().filter(|all| all.iter().all(|name| !name.is_empty()))?;
    let first = wanted.first()?;
    let need = Need::new(&NO_MATCHING_CLIENT, first.origin)
        .certain_if(job.datacenters().node().unseen_module().is_none());
    let refusal = |client: &Client| {
        let at =
            client.datacenter.place_if(|own| wanted.iter().all(|pattern| !matches_glob(pattern, own)))?;
        Some((
            at,
            if at.is_written() {
                "is in another datacenter"
            } else {
                "sets no `datacenter`, so it is in `dc1`"
            },
        ))
    };
    Some(clients.require(need, refusal, |clients| {
        let advice = suggestion(first, clients.clients().filter_map(|it| it.datacenter.value.as_deref()));
        let others = if wanted.len() > 1 { " or in the job's others" } else { "" };
        format!("no client is in the datacenter {first}{others}, so the job is never placed; {advice}, or set a client's `datacenter`")
    }))
}

fn node_pool<'a>(clients: &mut Candidates<'_, '_, 'a>, job: Job<'a>) -> Option<bool> {
    let pool = job.node_pool().or_if_empty("default").filter(|pool| **pool != "all")?;
    // In Nomad Enterprise, a namespace may have another default.
    let has_usual_default = || job.namespace().or_if_empty("default").is_some_and(|name| *name == "default");
    let need =
        Need::new(&NO_MATCHING_CLIENT, pool.origin).certain_if(!pool.is_default || has_usual_default());
    let refusal = |client: &Client| {
        let at = client.node_pool.place_if(|own| own != *pool)?;
        Some((
            at,
            if at.is_written() { "is in another pool" } else { "sets no `node_pool`, so it is in `default`" },
        ))
    };
    Some(clients.require(need, refusal, |clients| {
        let pools = clients.clients().filter_map(|it| it.node_pool.value.as_deref());
        let advice = suggestion(&pool, pools);
        format!("the job's node pool is {pool}, which has no client in the job's datacenters; {advice} as `nodePool`, or set a client's `node_pool`")
    }))
}

pub(super) fn networks<'a>(clients: &mut Candidates<'_, '_, 'a>, group: Group<'a>) -> Option<()> {
    let network = group
        .networks()
        .iter()
        .next()
        .filter(|it| it.mode().as_written().or("").is_some_and(|mode| *mode != "none"))?;
    let names = network.port().iter().chain(network.reserved_ports().iter());
    let names = names.filter_map(|port| port.host_network().written_text());
    for name in names.filter(|name| is_fixed(name) && !matches!(**name, "" | "default")) {
        let refusal = |client: &Client| {
            client
                .host_networks
                .lacks(&name)
                .then_some((client.host_networks.at, "has no such `host_network`"))
        };
        clients.require(Need::new(&MISSING_HOST_NETWORK, name.origin), refusal, |clients| {
            let known = clients.clients().flat_map(|it| it.host_networks.known.keys()).map(String::as_str);
            let advice = suggestion(&name, known);
            format!("no client that can take this group has the host network {name}; {advice}, or add that `host_network` to a client")
        });
    }
    Some(())
}

pub(super) fn volumes<'a>(clients: &mut Candidates<'_, '_, 'a>, group: Group<'a>) {
    group.volume().iter().for_each(|request| _ = volume(clients, *request));
}

fn volume<'a>(clients: &mut Candidates<'_, '_, 'a>, request: VolumeRequest<'a>) -> Option<()> {
    request.r#type().set().filter(|kind| **kind == "host")?;
    let source = request.source().written_text().filter(|source| !source.is_empty() && is_fixed(source))?;
    let suffix = if *request.per_alloc().or(false)? { "[0]" } else { "" };
    let name = format!("{}{suffix}", *source);
    let (need, shown) =
        (Need::new(&MISSING_HOST_VOLUME, source.origin).certain_if(false), source.map(|_| &*name));
    let lacks = |client: &Client| {
        client.host_volumes.lacks(&name).then_some((client.host_volumes.at, "has no such `host_volume`"))
    };
    let exists = clients.require(need, lacks, |clients| {
        let advice = suggestion(&name, clients.clients().flat_map(|it| it.host_volumes.known.keys()).map(String::as_str));
        format!("no client that can take this group has the host volume {shown}, unless it was created through the API; {advice}, or add that `host_volume` to a client")
    });
    request.read_only().or(false).filter(|is_read_only| exists && !**is_read_only)?;
    let refusal = |client: &Client| {
        Some((
            client.host_volumes.known.get(&name)?.place_if(|is_read_only| *is_read_only)?,
            "has it read-only",
        ))
    };
    clients.require(need, refusal, |_| {
        format!("the host volume {shown} is read-only, so a group that asks to write is not placed; set `readOnly = true;`, or remove the client's `read_only`")
    });
    Some(())
}

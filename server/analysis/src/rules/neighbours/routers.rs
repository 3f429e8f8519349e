//! Traefik routers that several services define.

use nix::spelling;

use super::{Around, Key, Member, claims};
use crate::{
    base::RawFinding,
    job::footprint::{Catalog, Router},
    rules::registry::rules,
};

rules! {
    page = "https://doc.traefik.io/traefik/routing/providers/consul-catalog/";

    /// Traefik drops a router that two services define in different ways, so neither is reached through it. A router
    /// that names no `service` leads to its own, so the same tags on services of two names differ too.
    CONFLICTING_ROUTER = "conflicting-traefik-router", Runtime, Warning, Group {
        bad: r#"services = [ { name = "blog"; tags = [ "traefik.http.routers.blog.rule=Host(`blog`)" ]; } { name = "shop"; tags = [ "traefik.http.routers.blog.rule=Host(`shop`)" ]; } ];"#,
        good: r#"services = [ { name = "blog"; tags = [ "traefik.http.routers.blog.rule=Host(`blog`)" ]; } { name = "shop"; tags = [ "traefik.http.routers.shop.rule=Host(`shop`)" ]; } ];"#,
    }
}

pub(super) fn check(around: &Around<'_>, findings: &mut Vec<RawFinding>) {
    findings
        .extend(around.job.routers.iter().enumerate().filter_map(|(index, it)| router(around, it, index)));
}

fn router(around: &Around<'_>, own: &Router, index: usize) -> Option<RawFinding> {
    let job = around.job;
    // Each datacenter, and each of Nomad's namespaces, may have a Traefik of its own.
    let has_same_traefik = |other: &&Member| {
        job.region == other.job.region
            && claims::share_a_datacenter(job, &other.job)
            && (own.catalog == Catalog::Consul || job.namespace == other.job.namespace)
            && (around.is_own(other) || !claims::is_same_job(job, &other.job))
    };
    around.jobs(Key::Router(own.catalog, &own.name)).into_iter().filter(has_same_traefik).find_map(|other| {
        // Within one job, the later one is at fault.
        let routers = if around.is_own(other) { &job.routers[..index] } else { &other.job.routers };
        let mut namesakes =
            routers.iter().filter(|it| (&it.name, &it.protocol, it.catalog) == (&own.name, &own.protocol, own.catalog));
        let theirs = namesakes.find(|it| it.options != own.options)?;
        let names = own.options.keys().chain(theirs.options.keys());
        let different = names.filter(|name| own.options.get(*name) != theirs.options.get(*name));
        let option = different.min_by_key(|name| *name != "rule")?;
        let message = format!(
            "{} defines the router `{}` with another `{}`, so Traefik drops it for both; give each router its own name",
            other.named(),
            spelling::attribute(&own.name),
            spelling::attribute(option)
        );
        Some(other.involved_in(CONFLICTING_ROUTER.at(own.name.at, message), theirs.name.at, "the other definition"))
    })
}

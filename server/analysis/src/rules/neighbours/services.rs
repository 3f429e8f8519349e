//! Lookups of services in templates and upstreams, against what the jobs register.

use nix::{eval::HOLE, spelling};

use super::{Around, Key, MOST_PER_KEY, Member, similar};
use crate::{
    base::{Edit, Fix, RawFinding},
    job::footprint::{Catalog, Footprint, Lookup, Registration, SIDECAR_SUFFIX, Via, Written},
    rules::{Rule, connect::inherited::SIDECAR_MISSES_SERVICE, registry::rules},
};

rules! {
    page = "job-specification/service";

    /// No job registers this service or tag, and one registers a name that it is a slip of. The lookup finds nothing.
    /// A name that is near none may be registered by anyone, and is not reported.
    MISSPELT_SERVICE = "misspelt-service", Runtime, Warning, Task {
        bad: r#"services = [ { name = "postgres"; } ]; templates = [ { destination = "local/db"; data = ''{{ range service "postgers" }}{{ .Address }}{{ end }}''; } ];"#,
        good: r#"services = [ { name = "postgres"; } ]; templates = [ { destination = "local/db"; data = ''{{ range service "postgres" }}{{ .Address }}{{ end }}''; } ];"#,
    }

    /// `nomadService` asks Nomad, within the job's own namespace. `service`, `connect` and upstreams ask Consul. The jobs
    /// register this service only in the other catalogue, or in another namespace.
    SERVICE_ELSEWHERE = "service-registered-elsewhere", Runtime, Warning, Task {
        bad: r#"services = [ { name = "db"; } ]; templates = [ { destination = "local/db"; data = ''{{ range nomadService "db" }}{{ .Address }}{{ end }}''; } ];"#,
        good: r#"services = [ { name = "db"; } ]; templates = [ { destination = "local/db"; data = ''{{ range service "db" }}{{ .Address }}{{ end }}''; } ];"#,
    }

    /// An upstream, and a template's `connect`, reach only a service that has a sidecar, is `native`, or stands behind a
    /// terminating gateway.
    SERVICE_OUTSIDE_MESH = "service-outside-mesh", Runtime, Warning, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; services = [ { name = "db"; port = "5432"; addressMode = "alloc"; } { port = "80"; connect.sidecarService.proxy.upstreams = [ { destinationName = "db"; localBindPort = 5000; } ]; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { name = "db"; port = "5432"; connect.sidecarService = { }; } { port = "80"; connect.sidecarService.proxy.upstreams = [ { destinationName = "db"; localBindPort = 5000; } ]; } ];"#,
    }
}

/// These register themselves.
const BUILT_IN: [&str; 4] = ["consul", "nomad", "nomad-client", "vault"];

type Registered<'n> = (&'n Member, &'n Registration);

pub(super) fn offer(job: &Footprint, add: &mut dyn FnMut(Key<'_>)) {
    for name in job.services.iter().map(|service| &service.name) {
        if name.contains(HOLE) {
            add(Key::PartlyKnownService);
        } else {
            add(Key::Service(&name.to_lowercase()));
        }
    }
    for lookup in job.lookups.iter().chain(&job.gateway_lookups) {
        add(Key::LookedUp(&lookup.name.strip_suffix(SIDECAR_SUFFIX).unwrap_or(&lookup.name).to_lowercase()));
    }
    job.linked_services.iter().for_each(|name| add(Key::LinkedService(name)));
}

pub(super) fn offer_similar(job: &Footprint, add: &mut dyn FnMut(Key<'_>)) {
    for name in job.services.iter().map(|service| &service.name).filter(|name| !name.contains(HOLE)) {
        similar::variants(name, |variant| add(Key::SimilarService(variant)));
    }
}

pub(super) fn check(around: &Around<'_>, findings: &mut Vec<RawFinding>) {
    let lookups = around.job.lookups.iter().filter(|lookup| !BUILT_IN.contains(&lookup.name.as_str()));
    for lookup in lookups {
        // Only a fault has to be checked against the names that are known in part.
        findings.extend(fault(around, lookup).filter(|_| !may_be_partly_known(around, lookup)));
    }
}

fn registered<'n>(jobs: Vec<&'n Member>) -> impl Iterator<Item = Registered<'n>> {
    jobs.into_iter().flat_map(|job| job.job.services.iter().map(move |service| (job, service)))
}

fn may_be_partly_known(around: &Around<'_>, lookup: &Lookup) -> bool {
    let jobs = around.jobs(Key::PartlyKnownService);
    jobs.len() == MOST_PER_KEY
        || registered(jobs).any(|(_, service)| {
            let ends = service.name.split_once(HOLE).zip(service.name.rsplit_once(HOLE));
            ends.is_some_and(|((start, _), (_, end))| {
                lookup.name.starts_with(start) && lookup.name.ends_with(end)
            })
        })
}

fn fault(around: &Around<'_>, lookup: &Lookup) -> Option<RawFinding> {
    let (name, catalog) = (&lookup.name, lookup.via.catalog());
    let jobs =
        Some(around.jobs(Key::Service(&name.to_lowercase()))).filter(|jobs| jobs.len() < MOST_PER_KEY)?;
    // Consul ignores case.
    let is_named = |it: &Registered<'_>| match catalog {
        Catalog::Consul => it.1.name.eq_ignore_ascii_case(name),
        Catalog::Nomad => it.1.name == *name,
    };
    let named = Vec::from_iter(registered(jobs).filter(is_named));
    let Some(&first) = named.first() else { return misspelt_name(around, lookup) };
    let in_catalog =
        Vec::from_iter(named.into_iter().filter(|it| it.1.catalog.is_none_or(|it| it == catalog)));
    let Some(&other) = in_catalog.first() else { return Some(wrong_catalog(lookup, first)) };
    let namespaces = |(job, service): Registered<'_>| match catalog {
        Catalog::Consul => lookup.consul_namespace.clone().zip(service.consul_namespace.clone()),
        Catalog::Nomad => around.job.namespace.clone().zip(job.job.namespace.clone()),
    };
    let visible =
        Vec::from_iter(in_catalog.into_iter().filter(|it| namespaces(*it).is_none_or(|(a, b)| a == b)));
    if visible.is_empty() {
        return Some(wrong_namespace(lookup, other, namespaces(other)?));
    }
    misspelt_tag(lookup, &visible).or_else(|| through_mesh(around, lookup, &visible))
}

fn at_lookup(
    rule: &'static Rule,
    place: &Written<String>,
    message: String,
    (job, service): Registered<'_>,
) -> RawFinding {
    job.involved_in(rule.at(place.at, message), service.name.at, "it is registered here")
}

/// Offers `meant` in place of `written`, if that stands in the text as it is.
fn with_fix(mut finding: RawFinding, written: &Written<String>, meant: &str) -> RawFinding {
    let is_plain = meant.chars().all(|c| c.is_ascii_alphanumeric() || "-_.=:".contains(c));
    if is_plain && written.at.range().len() == written.len() {
        let edits = vec![Edit { at: written.at, text: meant.to_owned() }];
        finding.fixes.push(Fix { title: format!("Change to `{meant}`"), edits, safe: false });
    }
    finding
}

fn misspelt_name(around: &Around<'_>, lookup: &Lookup) -> Option<RawFinding> {
    let (name, mut jobs) = (&lookup.name, Vec::new());
    if is_linked(around, name, false) {
        return None;
    }
    similar::variants(name, |variant| jobs.extend(around.jobs(Key::SimilarService(variant))));
    let near = registered(jobs).filter(|it| !it.1.name.contains(HOLE) && similar::is_slip(name, &it.1.name));
    let near = near.min_by_key(|it| (it.1.catalog != Some(lookup.via.catalog()), &it.1.name.value))?;
    let [shown, meant] = [name, &near.1.name].map(|name| spelling::quote_short(name));
    let message = format!("no job registers the service `{shown}`; did you mean `{meant}`?");
    Some(with_fix(at_lookup(&MISSPELT_SERVICE, name, message, near), name, &near.1.name))
}

fn misspelt_tag(lookup: &Lookup, visible: &[Registered<'_>]) -> Option<RawFinding> {
    let tag = lookup.tag.as_ref()?;
    let tags =
        visible.iter().map(|it| it.1.has_all_tags.then(|| it.1.known_tags.iter().map(|tag| (*it, tag))));
    let tags = Vec::from_iter(tags.collect::<Option<Vec<_>>>()?.into_iter().flatten());
    let is_tag =
        |other: &str| other == **tag || lookup.via != Via::NomadService && other.eq_ignore_ascii_case(tag);
    tags.iter().all(|(_, other)| !is_tag(other)).then_some(())?;
    let (service, meant) = tags.into_iter().find(|(_, other)| similar::is_slip(tag, other))?;
    let [name, shown, near] = [&lookup.name.value, &tag.value, meant].map(|it| spelling::quote_short(it));
    let message = format!("the service `{name}` has no tag `{shown}`; did you mean `{near}`?");
    Some(with_fix(at_lookup(&MISSPELT_SERVICE, tag, message, service), tag, meant))
}

fn wrong_catalog(lookup: &Lookup, registered: Registered<'_>) -> RawFinding {
    let (theirs, advice) = match lookup.via {
        Via::NomadService => ("Consul", "look it up with `service`, or give it `provider = \"nomad\";`"),
        Via::Service => ("Nomad", "look it up with `nomadService`, or give it `provider = \"consul\";`"),
        Via::Connect | Via::Upstream | Via::Gateway => {
            ("Nomad", "give it `provider = \"consul\";` and a `connect.sidecarService`")
        }
    };
    let (job, name) = (registered.0.named(), spelling::quote_short(&lookup.name));
    let message = format!("this finds nothing, since {job} registers `{name}` in {theirs}; {advice}");
    at_lookup(&SERVICE_ELSEWHERE, &lookup.name, message, registered)
}

fn wrong_namespace(
    lookup: &Lookup,
    registered: Registered<'_>,
    (ours, theirs): (String, String),
) -> RawFinding {
    let advice = match lookup.via {
        Via::NomadService => "give both jobs one `namespace`, or register it in Consul",
        Via::Upstream => "name that one in `destinationNamespace`",
        Via::Service | Via::Connect | Via::Gateway => "name that one in the query, after `?ns=`",
    };
    let [name, ours, theirs] = [&lookup.name.value, &ours, &theirs].map(|it| spelling::quote_short(it));
    let job = registered.0.named();
    let message =
        format!("this looks in the namespace `{ours}`, and {job} registers `{name}` in `{theirs}`; {advice}");
    at_lookup(&SERVICE_ELSEWHERE, &lookup.name, message, registered)
}

/// Whether a terminating gateway names the service, or with `by_wildcard` takes all.
fn is_linked(around: &Around<'_>, name: &str, by_wildcard: bool) -> bool {
    let names = [name.to_lowercase()].into_iter().chain(by_wildcard.then(|| "*".to_owned()));
    names.into_iter().any(|name| {
        around.jobs(Key::LinkedService(&name)).iter().any(|it| it.job.linked_services.contains(&name))
    })
}

fn through_mesh(around: &Around<'_>, lookup: &Lookup, visible: &[Registered<'_>]) -> Option<RawFinding> {
    matches!(lookup.via, Via::Upstream | Via::Connect).then_some(())?;
    let (name, first) = (spelling::quote_short(&lookup.name), *visible.first()?);
    if visible.iter().all(|it| it.1.is_in_mesh == Some(false)) && !is_linked(around, &lookup.name, true) {
        let job = first.0.named();
        let message = format!(
            "the mesh cannot reach `{name}`, which {job} registers without a sidecar; give that service `connect.sidecarService = {{ }};`"
        );
        return Some(at_lookup(&SERVICE_OUTSIDE_MESH, &lookup.name, message, first));
    }
    let (job, port) = visible.iter().find_map(|(job, service)| Some((job, service.missed_port.as_ref()?)))?;
    let message = format!(
        "the sidecar of `{name}` in {} passes traffic to the host's number for its port, not to {1}; set `connect.sidecarService.proxy.localServicePort = {1};` there",
        job.named(),
        port.value
    );
    Some(job.involved_in(SIDECAR_MISSES_SERVICE.at(lookup.name.at, message), port.at, "that service's port"))
}

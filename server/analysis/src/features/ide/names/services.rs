//! The names of services: where a job's values hold them, and who else in its configuration has them.

use std::ops::Range;

use nix::{FileId, Span, eval::HOLE};

use super::fields::{Field, ServiceUse, Usage};
use crate::{
    engine::{Engine, Involved, Visit},
    job::{
        effective::{Group, ProxyKind},
        footprint::{Catalog, Footprint, Lookup, Registration, Registry, SIDECAR_SUFFIX, Via},
        runtime::{Variables, clean, template},
    },
    rules::Neighbours,
};

/// Each is followed by the name of a service with a proxy.
pub(crate) const ENVOY_PREFIXES: [&str; 2] = ["NOMAD_ENVOY_ADMIN_ADDR_", "NOMAD_ENVOY_READY_ADDR_"];

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Service {
    pub(crate) name: String,
    /// `None` for one that is looked up in another datacenter, peer or partition.
    pub(crate) registry: Option<Registry>,
}

/// A service's name in a value.
pub(crate) struct Named {
    pub(crate) service: Service,
    /// The name if it `is_spelt`, and otherwise the text from which Nomad computes it.
    pub(crate) range: Range<usize>,
    pub(crate) is_spelt: bool,
}

pub(crate) fn in_field<'a>(field: &Field<'_, 'a>, scope: &Variables<'a>) -> Vec<Named> {
    let (text, group) = (field.text, scope.group);
    let whole = |service: Service| Named { is_spelt: service.name == text, service, range: 0..text.len() };
    let mut found = match field.usage {
        Usage::Service(ServiceUse::Registration(service)) => {
            return vec![whole(Service::registered(group, &Registration::of(group, scope.task, service)))];
        }
        Usage::Service(ServiceUse::Upstream(upstream)) => {
            let registry = Lookup::of_upstream(group, upstream).map(|it| it.registry(None));
            return vec![whole(Service { name: text.to_owned(), registry })];
        }
        Usage::Service(_) if text != "*" => vec![whole(Service::in_consul(group, text))],
        Usage::Template(block) => {
            let queries = template::of(block).map_or(Vec::new(), |(_, parsed)| parsed.service_queries());
            let named = |query: template::ServiceQuery| {
                let registry = Some(Registry::at(Via::of(query.function).catalog(), group, scope.task));
                let spelt = query.parts_in(text).map(|(_, name)| name);
                let (is_spelt, range) = (spelt.is_some(), spelt.unwrap_or(query.range));
                Named { service: Service { name: query.name, registry }, range, is_spelt }
            };
            queries.into_iter().map(named).collect()
        }
        Usage::Defines(_) | Usage::Names(..) => Vec::from_iter(in_proxy_name(group, text)),
        _ if field.option == "kind" => Vec::from_iter(in_proxy_name(group, text)),
        _ => Vec::new(),
    };
    for Named { service, range, is_spelt } in &mut found {
        if let Some(name) = service.name.strip_suffix(SIDECAR_SUFFIX) {
            range.end -= if *is_spelt { SIDECAR_SUFFIX.len() } else { 0 };
            service.name = name.to_owned();
        }
    }
    found.retain(|it| !it.service.name.is_empty() && !it.service.name.contains(HOLE));
    found
}

/// The service in the name that Nomad gives to its proxy's port, task or kind, as in `connect-proxy-api`.
pub(crate) fn in_proxy_name(group: Group<'_>, text: &str) -> Option<Named> {
    let kinds = [ProxyKind::Sidecar, ProxyKind::Ingress, ProxyKind::Terminating, ProxyKind::Mesh];
    let (kind, rest) = kinds.into_iter().find_map(|kind| Some((kind, text.strip_prefix(kind.prefix())?)))?;
    let rest = rest.strip_prefix(['-', ':'])?;
    let service = with_proxy(group, |name| name == rest || kind.port_label(name) == text)?;
    let start = text.len() - rest.len();
    Some(Named { range: start..start + service.name.len(), service, is_spelt: true })
}

/// The service in one of the variables with [`ENVOY_PREFIXES`].
pub(crate) fn in_envoy_variable(group: Group<'_>, variable: &str) -> Option<Service> {
    let rest = ENVOY_PREFIXES.iter().find_map(|prefix| variable.strip_prefix(prefix))?;
    with_proxy(group, |name| name == rest || clean(name) == rest)
}

fn with_proxy(group: Group<'_>, is_meant: impl Fn(&str) -> bool) -> Option<Service> {
    let in_mesh = group.services().iter().filter(|service| service.connect().set().is_some());
    let name = in_mesh.filter_map(|service| group.connect_name(*service)).find(|name| is_meant(name))?;
    Some(Service::in_consul(group, &name))
}

impl Service {
    pub(crate) fn registered(group: Group<'_>, registration: &Registration) -> Service {
        let namespace = group.job.namespace().or_if_empty("default").map(|it| it.value);
        Service { name: registration.name.value.clone(), registry: Some(registration.registry(namespace)) }
    }

    /// The one that an upstream of `group` names.
    pub(crate) fn upstream(group: Group<'_>, name: &str) -> Service {
        let proxies =
            group.services().iter().map(|it| it.connect().inside().sidecar_service().inside().proxy());
        let mut upstreams = proxies.flat_map(|proxy| proxy.inside().upstreams().iter());
        let upstream = upstreams.find(|it| it.destination_name().set().is_some_and(|it| it.value == name));
        let lookup = upstream.and_then(|upstream| Lookup::of_upstream(group, *upstream));
        Service { name: name.to_owned(), registry: lookup.map(|it| it.registry(None)) }
    }

    fn in_consul(group: Group<'_>, name: &str) -> Service {
        Service { name: name.to_owned(), registry: Some(Registry::at(Catalog::Consul, group, None)) }
    }

    /// Whether `name` in `registry` may be this service, within one configuration.
    pub(crate) fn is(&self, name: &str, registry: &Registry) -> bool {
        // Consul ignores case.
        let is_named = match registry.catalog {
            Some(Catalog::Consul) => self.name.eq_ignore_ascii_case(name),
            _ => self.name == name,
        };
        is_named && self.registry.as_ref().is_some_and(|own| own.may_be(registry))
    }
}

/// Which configuration a job is in. Each is a cluster of its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Configuration {
    name: Option<String>,
    made_in: FileId,
}

/// A job that registers a service or looks it up.
pub(crate) struct User<'e> {
    pub(crate) job: &'e Footprint,
    /// Whether it is an HCL file beside the configuration.
    pub(crate) is_hcl: bool,
    pub(crate) registrations: Vec<&'e Registration>,
    pub(crate) lookups: Vec<Span>,
}

impl Configuration {
    pub(crate) fn of(visit: &Visit<'_, '_>) -> Configuration {
        Configuration { name: visit.configuration.map(str::to_owned), made_in: visit.made_in }
    }

    /// Its results' positions. There are several if one file makes configurations that have no names.
    pub(crate) fn positions(&self, engine: &Engine) -> Vec<usize> {
        let results = engine.results().iter().enumerate();
        let own = results.filter(|(_, it)| it.name == self.name && it.made_in == Some(self.made_in));
        own.map(|(position, _)| position).collect()
    }

    pub(crate) fn neighbours<'e>(&self, engine: &'e Engine) -> Vec<&'e Neighbours> {
        self.positions(engine).into_iter().map(|position| &engine.results()[position].neighbours).collect()
    }

    /// As of the last check.
    pub(crate) fn users<'e>(&self, engine: &'e Engine, service: &Service) -> Vec<User<'e>> {
        let user = |(job, is_hcl): (&'e Footprint, bool)| {
            let namespace = job.namespace.as_deref();
            let is_meant = |name: &str, registry: Registry| {
                service.is(name.strip_suffix(SIDECAR_SUFFIX).unwrap_or(name), &registry)
            };
            let registrations =
                job.services.iter().filter(|it| service.is(&it.name, &it.registry(namespace)));
            let lookups = job.lookups.iter().chain(&job.gateway_lookups);
            let lookups =
                lookups.filter(|it| is_meant(&it.name, it.registry(namespace))).map(|it| it.name.at);
            User { job, is_hcl, registrations: registrations.collect(), lookups: lookups.collect() }
        };
        let jobs = self.neighbours(engine).into_iter().flat_map(|all| all.naming_service(&service.name));
        jobs.map(user).filter(|it| !it.registrations.is_empty() || !it.lookups.is_empty()).collect()
    }

    /// Adds the jobs that register `service` or look it up. Says whether there were new ones.
    pub(crate) fn involve(&self, engine: &Engine, jobs: &mut Involved, service: &Service) -> bool {
        let (users, mut has_grown) = (self.users(engine, service), false);
        for position in self.positions(engine) {
            for user in users.iter().filter(|user| !user.is_hcl) {
                has_grown |= jobs.add(position, &user.job.name);
            }
        }
        has_grown
    }
}

impl User<'_> {
    pub(crate) fn definitions(&self) -> impl Iterator<Item = Span> {
        self.registrations.iter().map(|it| it.name.at)
    }
}

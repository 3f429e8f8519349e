//! The services that a job registers, and those that its templates and upstreams look up.

use nix::eval::HOLE;

use super::{Footprint, Router, Written};
use crate::job::{
    At, Partial,
    effective::{Group, Task, service_names::substitute},
    runtime::template::{self, ServiceQuery},
    views::{ConsulUpstream, Service, Template},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Catalog {
    Consul,
    Nomad,
}

/// What follows a service's name in that of its sidecar.
pub(crate) const SIDECAR_SUFFIX: &str = "-sidecar-proxy";

/// Where a name stands for one service. What is `None` is unknown, or left to the cluster.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Registry {
    pub(crate) catalog: Option<Catalog>,
    pub(crate) namespace: Option<String>,
}

impl Registry {
    fn new(catalog: Option<Catalog>, in_consul: Option<&str>, in_nomad: Option<&str>) -> Registry {
        let namespace = catalog.and_then(|it| if it == Catalog::Consul { in_consul } else { in_nomad });
        Registry { catalog, namespace: namespace.map(str::to_owned) }
    }

    /// The one that `group`, or its `task`, looks in.
    pub(crate) fn at<'a>(catalog: Catalog, group: Group<'a>, task: Option<Task<'a>>) -> Registry {
        let in_nomad = group.job.namespace().or_if_empty("default").map(|it| it.value);
        Registry::new(Some(catalog), consul_namespace(group, task).as_deref(), in_nomad)
    }

    pub(crate) fn may_be(&self, other: &Registry) -> bool {
        self.catalog.zip(other.catalog).is_none_or(|(a, b)| a == b)
            && self.namespace.as_ref().zip(other.namespace.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Registration {
    /// With a [`HOLE`] for each part that is unknown, or that only a client knows.
    pub(crate) name: Written<String>,
    pub(crate) catalog: Option<Catalog>,
    /// In Consul, if the job chooses one.
    pub(crate) consul_namespace: Option<String>,
    pub(crate) known_tags: Vec<String>,
    pub(crate) has_all_tags: bool,
    /// Whether it is the one that Consul adds for another's proxy.
    pub(crate) is_sidecar: bool,
    /// Whether it has a sidecar, or speaks the mesh's protocol itself.
    pub(crate) is_in_mesh: Option<bool>,
    /// Where its task listens, if a sidecar that has upstreams of its own passes traffic to another port.
    pub(crate) missed_port: Option<Written<i64>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Lookup {
    pub(crate) name: Written<String>,
    pub(crate) tag: Option<Written<String>>,
    pub(crate) via: Via,
    pub(crate) consul_namespace: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    /// These three are a template's functions.
    Service,
    Connect,
    NomadService,
    Upstream,
    /// A gateway's linked or ingress service.
    Gateway,
}

impl Via {
    /// For one of [`ServiceQuery::FUNCTIONS`].
    pub(crate) fn of(function: &str) -> Via {
        match function {
            "nomadService" => Via::NomadService,
            "connect" => Via::Connect,
            _ => Via::Service,
        }
    }

    pub(crate) fn catalog(self) -> Catalog {
        if self == Via::NomadService { Catalog::Nomad } else { Catalog::Consul }
    }
}

impl Footprint {
    pub(super) fn add_services(&mut self, group: Group<'_>, runs: bool) {
        for (service, task) in group.all_services() {
            let registration = Registration::of(group, task, service);
            if let Some(catalog) = registration.catalog.filter(|_| runs) {
                self.routers.extend(Router::all(group, task, service, catalog, &registration.name));
            }
            let connect = service.connect().inside();
            let sidecar = connect.sidecar_service();
            if sidecar.set().is_some() {
                let value = format!("{}{SIDECAR_SUFFIX}", *registration.name);
                let name = Written { value, at: sidecar.node().origin().key };
                self.services.push(Registration {
                    name,
                    has_all_tags: false,
                    is_sidecar: true,
                    missed_port: None,
                    ..registration.clone()
                });
            }
            self.services.push(registration);
            let upstreams = sidecar.inside().proxy().inside().upstreams().iter();
            self.lookups.extend(upstreams.filter_map(|upstream| Lookup::of_upstream(group, *upstream)));
            let linked = connect.gateway().inside().terminating().inside().services().iter();
            let listeners = connect.gateway().inside().ingress().inside().listeners().iter();
            let served = listeners.flat_map(|it| it.services().iter()).map(|it| it.name());
            let names = linked.clone().map(|it| it.name()).chain(served).filter_map(|name| name.set());
            self.gateway_lookups.extend(names.map(|name| Lookup {
                name: name.into(),
                tag: None,
                via: Via::Gateway,
                consul_namespace: consul_namespace(group, None),
            }));
            self.linked_services
                .extend(linked.map(|it| it.name().set().map_or("*", |it| it.value).to_lowercase()));
        }
        for task in group.tasks() {
            self.lookups
                .extend(task.templates().iter().filter_map(|it| Lookup::in_template(task, *it)).flatten());
        }
    }
}

/// `text` with what the job decides of it filled in, and a [`HOLE`] for the rest.
pub(super) fn filled_in<'a>(group: Group<'a>, task: Option<Task<'a>>, text: &str) -> String {
    let value_of =
        |variable: &str| Some(Some(group.job_variable(variable, task).flatten().unwrap_or("\0").into()));
    substitute(text, value_of).map_or(HOLE.into(), String::from)
}

fn consul_namespace<'a>(group: Group<'a>, task: Option<Task<'a>>) -> Option<String> {
    let of_task = task.and_then(|task| task.consul().inside().namespace().set());
    Some(of_task.or(group.consul().inside().namespace().set())?.value.to_owned()).filter(|it| !it.is_empty())
}

impl Registration {
    /// `namespace` is its job's.
    pub(crate) fn registry(&self, namespace: Option<&str>) -> Registry {
        Registry::new(self.catalog, self.consul_namespace.as_deref(), namespace)
    }

    pub(crate) fn of<'a>(group: Group<'a>, task: Option<Task<'a>>, service: Service<'a>) -> Registration {
        let partial = || service.name().partial().set().map_or("\0", |name| name.text()).into();
        let name = filled_in(group, task, &group.service_name(service, task).unwrap_or_else(partial));
        let lists = [service.tags(), service.canary_tags()];
        let tags = lists.iter().flat_map(|list| list.iter()).map(|tag| filled_in(group, task, &tag));
        let (partly_known, known_tags): (Vec<_>, _) = tags.partition(|tag| tag.contains(HOLE));
        let has_all_tags = partly_known.is_empty()
            && lists.iter().all(|list| list.all().is_some())
            && service.enable_tag_override().or(false).is_some_and(|it| !it.value);
        let connect = service.connect().inside();
        let is_in_mesh = || {
            Some(
                connect.sidecar_service().is_set()?
                    || connect.gateway().is_set()?
                    || *connect.native().or(false)?,
            )
        };
        let proxy = connect.sidecar_service().inside().proxy().inside();
        // The rules about the job alone report the others.
        let only_calls =
            proxy.upstreams().is_empty() == Some(false) || proxy.transparent_proxy().set().is_some();
        let missed_port = only_calls.then(|| group.port_that_sidecar_misses(service)).flatten();
        Registration {
            name: Written { value: name, at: service.name().node().origin().value },
            catalog: service.provider().or_default().and_then(|provider| match *provider {
                "consul" => Some(Catalog::Consul),
                "nomad" => Some(Catalog::Nomad),
                _ => None,
            }),
            consul_namespace: consul_namespace(group, task),
            known_tags,
            has_all_tags,
            is_sidecar: false,
            is_in_mesh: is_in_mesh(),
            missed_port: missed_port
                .map(|to| Written { value: to.value, at: service.port().node().origin().value }),
        }
    }
}

/// `part`, which is written in `range` of `text` or computed there.
fn written_in(text: At<Partial<'_>>, range: std::ops::Range<usize>, part: String) -> Written<String> {
    Written { value: part, at: text.origin_of(range).value }
}

impl Lookup {
    /// `namespace` is its job's.
    pub(crate) fn registry(&self, namespace: Option<&str>) -> Registry {
        Registry::new(Some(self.via.catalog()), self.consul_namespace.as_deref(), namespace)
    }

    /// `None` for one that leads out of the datacenter, or to no service.
    pub(crate) fn of_upstream<'a>(group: Group<'a>, upstream: ConsulUpstream<'a>) -> Option<Lookup> {
        let elsewhere =
            [upstream.datacenter(), upstream.destination_peer(), upstream.destination_partition()];
        elsewhere.iter().all(|it| it.as_written().is_blank() == Some(true)).then_some(())?;
        upstream.destination_type().as_written().or_if_empty("service").filter(|it| **it == "service")?;
        let name = upstream.destination_name().partial().set()?;
        let namespace = upstream.destination_namespace().set().filter(|it| !it.is_empty());
        (!name.has_holes() && !name.text().contains("${") && !name.text().is_empty()).then(|| Lookup {
            name: written_in(name, 0..name.text().len(), name.text().to_owned()),
            tag: None,
            via: Via::Upstream,
            consul_namespace: namespace
                .map(|it| it.value.to_owned())
                .or_else(|| consul_namespace(group, None)),
        })
    }

    fn in_template<'a>(task: Task<'a>, template: Template<'a>) -> Option<Vec<Lookup>> {
        // Most templates look up nothing, and need not be parsed again.
        let text = template.data().partial().set()?.text();
        ServiceQuery::FUNCTIONS.iter().any(|function| text.contains(function)).then_some(())?;
        let (data, parsed) = template::of(template)?;
        let lookup = |query: ServiceQuery| {
            let (tag, name) = query.parts_in(text).unwrap_or((query.range.clone(), query.range));
            Lookup {
                name: written_in(data, name, query.name),
                tag: query.tag.map(|text| written_in(data, tag, text)),
                via: Via::of(query.function),
                consul_namespace: consul_namespace(task.group, Some(task)),
            }
        };
        Some(parsed.service_queries().into_iter().map(lookup).collect())
    }
}

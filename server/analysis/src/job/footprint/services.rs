//! The services that a job registers, and those that its templates and upstreams look up.

use nix::eval::HOLE;

use super::{Footprint, Router, Written};
use crate::job::{
    At, Partial,
    effective::{Group, Task, service_names::substitute},
    runtime::template::{self, Inputs, ServiceQuery},
    views::{ConsulUpstream, Service, Template},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Catalog {
    Consul,
    Nomad,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Registration {
    /// With a [`HOLE`] for each part that is unknown, or that only a client knows.
    pub(crate) name: Written<String>,
    pub(crate) catalog: Option<Catalog>,
    /// In Consul, if the job chooses one.
    pub(crate) consul_namespace: Option<String>,
    /// `None` if it may have others.
    pub(crate) tags: Option<Vec<String>>,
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
}

impl Via {
    pub(crate) fn catalog(self) -> Catalog {
        if self == Via::NomadService { Catalog::Nomad } else { Catalog::Consul }
    }
}

impl Footprint {
    pub(super) fn add_services(&mut self, group: Group<'_>, runs: bool) {
        let of_tasks = group.tasks().flat_map(|task| task.services().iter().map(move |it| (*it, Some(task))));
        for (service, task) in group.services().iter().map(|it| (*it, None)).chain(of_tasks) {
            let registration = Registration::of(group, task, service);
            if let Some(catalog) = registration.catalog.filter(|_| runs) {
                self.routers.extend(Router::all(group, task, service, catalog, &registration.name));
            }
            let connect = service.connect().inside();
            let sidecar = connect.sidecar_service();
            if sidecar.set().is_some() {
                let value = format!("{}-sidecar-proxy", *registration.name);
                let name = Written { value, at: sidecar.node().origin.key };
                self.services.push(Registration {
                    name,
                    tags: None,
                    missed_port: None,
                    ..registration.clone()
                });
            }
            self.services.push(registration);
            let upstreams = sidecar.inside().proxy().inside().upstreams().iter();
            self.lookups.extend(upstreams.filter_map(|upstream| Lookup::of_upstream(group, *upstream)));
            let linked = connect.gateway().inside().terminating().inside().services().iter();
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
    fn of<'a>(group: Group<'a>, task: Option<Task<'a>>, service: Service<'a>) -> Registration {
        let partial = || service.name().partial().set().map_or("\0", |name| name.text()).into();
        let name = filled_in(group, task, &group.service_name(service, task).unwrap_or_else(partial));
        let tags = || {
            service.enable_tag_override().or(false).filter(|it| !it.value)?;
            let tags = service.tags().all()?.into_iter().chain(service.canary_tags().all()?);
            tags.map(|tag| Some(filled_in(group, task, &tag)).filter(|tag| !tag.contains(HOLE))).collect()
        };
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
            name: Written { value: name, at: service.name().node().origin.value },
            catalog: service.provider().or_default().and_then(|provider| match *provider {
                "consul" => Some(Catalog::Consul),
                "nomad" => Some(Catalog::Nomad),
                _ => None,
            }),
            consul_namespace: consul_namespace(group, task),
            tags: tags(),
            is_in_mesh: is_in_mesh(),
            missed_port: missed_port
                .map(|to| Written { value: to.value, at: service.port().node().origin.value }),
        }
    }
}

/// `part`, which is written in `range` of `text` or computed there.
fn written_in(
    text: At<Partial<'_>>,
    range: std::ops::Range<usize>,
    part: String,
    offset: Option<usize>,
) -> Written<String> {
    let range = offset.map_or(range.clone(), |at| range.start + at..range.start + at + part.len());
    Written { value: part, at: text.origin_of(range).value }
}

impl Lookup {
    /// `None` for one that leads out of the datacenter, or to no service.
    fn of_upstream<'a>(group: Group<'a>, upstream: ConsulUpstream<'a>) -> Option<Lookup> {
        let elsewhere =
            [upstream.datacenter(), upstream.destination_peer(), upstream.destination_partition()];
        elsewhere.iter().all(|it| it.as_written().is_blank() == Some(true)).then_some(())?;
        upstream.destination_type().as_written().or_if_empty("service").filter(|it| **it == "service")?;
        let name = upstream.destination_name().partial().set()?;
        let namespace = upstream.destination_namespace().set().filter(|it| !it.is_empty());
        (!name.has_holes() && !name.text().contains("${") && !name.text().is_empty()).then(|| Lookup {
            name: written_in(name, 0..name.text().len(), name.text().to_owned(), None),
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
        parsed.calls.iter().any(|call| ServiceQuery::FUNCTIONS.contains(&call.name)).then_some(())?;
        let mut queries = parsed.run(Inputs::default()).services;
        queries.dedup_by(|a, b| (&a.range, &a.name, &a.tag) == (&b.range, &b.name, &b.tag));
        let lookup = |ServiceQuery { function, tag, name, range }| {
            let argument = &text[range.clone()];
            let (tag_offset, name_offset) =
                (tag.as_ref().and_then(|tag| argument.find(tag)), argument.rfind(&name));
            Lookup {
                name: written_in(data, range.clone(), name, name_offset),
                tag: tag.map(|tag| written_in(data, range, tag, tag_offset)),
                via: match function {
                    "nomadService" => Via::NomadService,
                    "connect" => Via::Connect,
                    _ => Via::Service,
                },
                consul_namespace: consul_namespace(task.group, Some(task)),
            }
        };
        Some(queries.into_iter().map(lookup).collect())
    }
}

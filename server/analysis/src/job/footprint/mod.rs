//! What one job takes from its cluster and offers to it: all that its neighbours are judged by.
//!
//! It is small and owned, so that it outlives the heap and costs a check little. What is not known is left out.

mod claims;
mod fragments;
mod routers;
mod services;

use std::ops::Deref;

use nix::{FileId, Span};

pub(crate) use self::{
    claims::{Claims, Nodes},
    fragments::{Fragment, Level},
    routers::Router,
    services::{Catalog, Lookup, Registration, Registry, SIDECAR_SUFFIX, Via},
};
use super::{At, View, views::Job};
use crate::base::Flavor;

/// A value and where it is written. Only the value counts when two are compared.
#[derive(Debug, Clone)]
pub(crate) struct Written<T> {
    pub(crate) value: T,
    pub(crate) at: Span,
}

impl<T: PartialEq> PartialEq for Written<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T> Deref for Written<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl From<At<&str>> for Written<String> {
    fn from(text: At<&str>) -> Self {
        Written { value: text.value.to_owned(), at: text.origin.value }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Footprint {
    /// The job's attribute name, at its nearest place in the user's own text.
    pub(crate) name: Written<String>,
    /// The files from which its definitions take their values, such as imported HCL.
    pub(crate) sources: Vec<FileId>,
    pub(crate) id: Option<Written<String>>,
    pub(crate) region: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) datacenters: Option<Vec<String>>,
    pub(crate) claims: Vec<Claims>,
    pub(crate) services: Vec<Registration>,
    /// The services that its terminating gateways bring into the mesh.
    pub(crate) linked_services: Vec<String>,
    pub(crate) lookups: Vec<Lookup>,
    /// The services that its gateways name. They are often registered elsewhere, so no rule judges them.
    pub(crate) gateway_lookups: Vec<Lookup>,
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) routers: Vec<Router>,
}

impl Footprint {
    /// Of a `job` that has been [read](super::read). One that may not exist claims nothing.
    pub(crate) fn of(
        flavor: Flavor,
        job: Job<'_>,
        name: Written<String>,
        sources: Vec<FileId>,
        is_certain: bool,
    ) -> Option<Footprint> {
        job.node().budget().renew();
        let text = |text: Option<At<&str>>| text.map(|text| text.value.to_owned());
        let datacenters = job.datacenters().all().map(|all| match &all[..] {
            [] => vec!["*".to_owned()],
            all => all.iter().map(|it| it.value.to_owned()).collect(),
        });
        let mut footprint = Footprint {
            fragments: if is_certain { Fragment::all(job, &name) } else { Vec::new() },
            name,
            sources,
            id: job.id().set().filter(|_| is_certain).map(Written::from),
            region: text(
                job.region().or_if_empty("global").filter(|_| job.multiregion().is_set() == Some(false)),
            ),
            namespace: text(job.namespace().or_if_empty("default")),
            datacenters,
            claims: Vec::new(),
            services: Vec::new(),
            linked_services: Vec::new(),
            lookups: Vec::new(),
            gateway_lookups: Vec::new(),
            routers: Vec::new(),
        };
        for group in job.groups() {
            let runs = is_certain && group.effective_count().is_some_and(|count| count.value > 0);
            footprint.claims.extend(runs.then(|| Claims::of(flavor, group)).flatten());
            footprint.add_services(group, runs);
        }
        (!job.node().budget().is_spent()).then_some(footprint)
    }

    pub(crate) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let claims = self.claims.iter_mut().flat_map(|claims| {
            claims.ports.iter_mut().map(|it| &mut it.at).chain(claims.volumes.iter_mut().map(|it| &mut it.at))
        });
        let services = self.services.iter_mut().flat_map(|it| {
            [&mut it.name.at].into_iter().chain(it.missed_port.iter_mut().map(|port| &mut port.at))
        });
        let lookups = self
            .lookups
            .iter_mut()
            .chain(&mut self.gateway_lookups)
            .flat_map(|it| [&mut it.name.at].into_iter().chain(it.tag.iter_mut().map(|tag| &mut tag.at)));
        let routers = self.routers.iter_mut().map(|router| &mut router.name.at);
        let fragments = self.fragments.iter_mut().flat_map(|it| {
            let names = [&mut it.name].into_iter().chain(&mut it.siblings).map(|name| &mut name.at);
            names.chain(it.lacking.iter_mut().map(|block| &mut block.at))
        });
        let names = [&mut self.name].into_iter().chain(&mut self.id).map(|name| &mut name.at);
        names.chain(claims).chain(services).chain(lookups).chain(routers).chain(fragments)
    }
}

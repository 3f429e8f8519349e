//! What a group takes for itself on a node or in the cluster, and where its sidecar sends traffic.

use super::{Group, Port, Ports};
use crate::{
    base::Flavor,
    job::{
        At, Many,
        views::{self, Constraint, Service, VolumeRequest},
    },
};

impl Port<'_> {
    /// Whether Nomad gets the port as a reserved one.
    pub(crate) fn is_static(&self, flavor: Flavor) -> Option<bool> {
        match self.written {
            _ if self.is_reserved => Some(true),
            Some(written) if written.r#static().as_written().is_set()? => flavor.static_ports_work,
            _ => Some(false),
        }
    }
}

impl<'a> Group<'a> {
    /// The constraints of the job, the group and each task, which must all hold.
    pub(crate) fn all_constraints(self) -> impl Iterator<Item = Many<'a, Constraint<'a>>> + Clone {
        [self.job.constraints(), self.constraints()]
            .into_iter()
            .chain(self.tasks().map(|task| task.constraints()))
    }

    /// The static ports that it shares with no other allocation, each with its number.
    pub(crate) fn exclusive_ports(self, flavor: Flavor) -> Vec<(views::Port<'a>, At<i64>)> {
        let exclusive = |port: &Port<'a>| {
            let written =
                port.written.filter(|_| !port.is_shadowed && port.is_static(flavor) == Some(true))?;
            let number = written.r#static().set().filter(|number| number.value > 0)?;
            (!written.ignore_collision().or_default()?.value).then_some((written, number))
        };
        Ports::of(self.networks()).iter().filter_map(exclusive).collect()
    }

    /// The `to` of the port `label`, unless that is also its number on the host.
    pub(crate) fn mapped_port(self, label: &str) -> Option<At<i64>> {
        let port = Ports::of(self.networks()).get(label)?.written?;
        let to = port.to().set().filter(|to| to.value > 0)?;
        (port.r#static().or(0)?.value != to.value).then_some(to)
    }

    /// Where the task of `service` listens, if its sidecar passes traffic to the host's number for that port instead.
    pub(crate) fn port_that_sidecar_misses(self, service: Service<'a>) -> Option<At<i64>> {
        let proxy = service.connect().inside().sidecar_service().set()?.proxy().inside();
        let to = self.mapped_port(&service.port().set()?)?;
        let is_inherited = matches!(*service.address_mode().or_default()?, "auto" | "host")
            && proxy.local_service_port().or(0)?.value == 0
            && proxy.local_service_address().is_blank()?;
        is_inherited.then_some(to)
    }
}

impl<'a> VolumeRequest<'a> {
    /// Its access mode, if it is a volume of that `kind` to which the group writes and no other allocation may.
    pub(crate) fn only_writer(self, kind: &str) -> Option<At<&'a str>> {
        let mode = self.access_mode().set()?;
        let is_only_writer = *self.r#type().or_if_empty("host")? == kind
            && matches!(
                (kind, *mode),
                ("csi", "single-node-writer" | "multi-node-single-writer")
                    | ("host", "single-node-single-writer")
            )
            && !self.read_only().or_default()?.value
            && !self.per_alloc().or_default()?.value;
        is_only_writer.then_some(mode)
    }
}

impl Constraint<'_> {
    pub(crate) fn names_one_node(self) -> Option<bool> {
        const UNIQUE: [&str; 3] = ["${node.unique.name}", "${node.unique.id}", "${attr.unique.hostname}"];
        Some(
            UNIQUE.contains(&self.attribute().partial().set()?.text())
                && matches!(*self.operator().set()?, "=" | "==" | "is")
                && !self.value().partial().set()?.text().contains("${"),
        )
    }
}

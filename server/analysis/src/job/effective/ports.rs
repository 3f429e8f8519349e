//! The ports that a group or a task has, with those that Nomad adds for Connect.

use std::borrow::Cow;

use nix::eval::Unknown;

use super::{Group, Task};
use crate::job::{
    At, Many, Node, Origin, ReadBudget,
    views::{self, NetworkResource, Service},
};

/// The kinds of task that Nomad adds for Connect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProxyKind {
    Sidecar,
    Ingress,
    Terminating,
    Mesh,
}

impl ProxyKind {
    /// What its task's name and `kind` start with.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            ProxyKind::Sidecar => "connect-proxy",
            ProxyKind::Ingress => "connect-ingress",
            ProxyKind::Terminating => "connect-terminating",
            ProxyKind::Mesh => "connect-mesh",
        }
    }

    pub(crate) fn port_label(self, service: &str) -> String {
        format!("{}-{service}{}", self.prefix(), if self == ProxyKind::Mesh { "-lan" } else { "" })
    }
}

pub(crate) struct Port<'a> {
    pub(crate) label: Cow<'a, str>,
    /// The label, or for a port that Nomad adds, the service that causes it.
    pub(crate) origin: Origin,
    /// `None` for a port that Nomad adds.
    pub(crate) written: Option<views::Port<'a>>,
    /// Whether it is under `reservedPorts`.
    pub(crate) is_reserved: bool,
    /// Whether it is in a network of the group other than the first, whose ports Nomad never allocates.
    pub(crate) is_shadowed: bool,
}

pub(crate) struct Ports<'a> {
    pub(crate) known: Vec<Port<'a>>,
    /// Whether no others are written.
    pub(crate) is_complete: bool,
    /// The module that may add others.
    pub(crate) unseen_module: Option<&'a Unknown<'a>>,
    budget: &'a ReadBudget,
}

impl<'a> Ports<'a> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Port<'a>> + Clone {
        self.budget.search(&self.known).iter()
    }

    pub(crate) fn get(&self, label: &str) -> Option<&Port<'a>> {
        self.iter().find(|port| port.label == label)
    }

    /// Whether it is certain that no written port has `label`.
    pub(crate) fn lacks(&self, label: &str) -> bool {
        self.is_complete && self.get(label).is_none()
    }

    /// The unseen module that may add a port `label`, unless there is one.
    pub(crate) fn module_that_may_add(&self, label: &str) -> Option<&'a Unknown<'a>> {
        self.unseen_module.filter(|_| self.get(label).is_none())
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter().map(|port| &*port.label)
    }

    /// The ports that are written in `networks`.
    pub(crate) fn of(networks: Many<'a, NetworkResource<'a>>) -> Ports<'a> {
        let budget = networks.node().budget();
        let mut ports = Ports {
            known: Vec::new(),
            is_complete: networks.are_all_known_as_written(),
            unseen_module: networks.node().unseen_module(),
            budget,
        };
        let is_order_known = ports.is_complete;
        for (index, network) in networks.iter().enumerate() {
            for (is_reserved, written) in [(true, network.reserved_ports()), (false, network.port())] {
                if written.node().as_opt::<Node<'a>>().is_unset() {
                    continue;
                }
                ports.is_complete &= written.are_all_known_as_written();
                ports.unseen_module = ports.unseen_module.or(written.node().unseen_module());
                for port in written.iter() {
                    match port.label().set() {
                        Some(At { value, origin, .. }) => ports.known.push(Port {
                            label: value.into(),
                            origin,
                            written: Some(port.value),
                            is_reserved,
                            is_shadowed: is_order_known && index > 0,
                        }),
                        None => ports.is_complete = false,
                    }
                }
            }
        }
        ports
    }
}

impl<'a> Group<'a> {
    /// The ports of all the group's networks.
    pub(crate) fn ports(self) -> Ports<'a> {
        let mut ports = Ports::of(self.networks());
        ports.is_complete &= self.services().are_all_known_as_written();
        for service in self.services().iter() {
            ports.unseen_module = ports.unseen_module.or(service.connect().node().unseen_module());
            match self.added_port(*service) {
                Some(Some(label)) if ports.get(&label).is_none() => {
                    ports.known.push(Port {
                        label: label.into(),
                        origin: service.origin,
                        written: None,
                        is_reserved: false,
                        is_shadowed: false,
                    });
                }
                Some(_) => {}
                None => ports.is_complete = false,
            }
        }
        ports
    }

    /// The label of the port that Nomad adds for a service's proxy or gateway. The ports that it adds for exposed
    /// checks end in a hash, so no job refers to them.
    pub(crate) fn added_port(self, service: Service<'a>) -> Option<Option<String>> {
        if service.connect().is_unset() {
            return Some(None);
        }
        let connect = service.connect().inside();
        let gateway = connect.gateway().inside();
        let kind = if let Some(sidecar) = connect.sidecar_service().as_written().known()? {
            match sidecar.port().as_written().or("")?.value {
                "" => ProxyKind::Sidecar,
                label => return Some(Some(label.to_owned())),
            }
        } else if gateway.terminating().as_written().is_set()? && service.port().as_written().is_blank()? {
            ProxyKind::Terminating
        } else if gateway.mesh().as_written().is_set()? {
            ProxyKind::Mesh
        } else {
            return Some(None);
        };
        let name = self.connect_name(service)?;
        Some(Some(kind.port_label(&name)))
    }
}

impl<'a> Task<'a> {
    /// The ports of the group, and of the task's own deprecated networks.
    pub(crate) fn ports(self) -> Ports<'a> {
        let (mut ports, own) = (self.group.ports(), Ports::of(self.resources().inside().networks()));
        ports.known.extend(own.known.into_iter().map(|port| Port { is_shadowed: false, ..port }));
        ports.is_complete &= own.is_complete;
        ports.unseen_module = ports.unseen_module.or(own.unseen_module);
        ports
    }
}

//! The static ports and the volumes that a group holds for as long as it runs, and the nodes on which it may.

use super::Written;
use crate::{
    base::Flavor,
    job::{
        View,
        effective::{Group, JobType},
    },
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Claims {
    pub(crate) group: String,
    /// Whether it runs on every node that it can.
    pub(crate) is_system: bool,
    pub(crate) nodes: Option<Nodes>,
    /// The attribute and the value by which a constraint names one node.
    pub(crate) node: Option<[String; 2]>,
    /// By host network and number.
    pub(crate) ports: Vec<Written<(String, i64)>>,
    /// Those of which it is the only writer, by type and source.
    pub(crate) volumes: Vec<Written<(&'static str, String)>>,
}

/// All that decides which nodes can take a group, apart from its job's datacenters.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Nodes {
    pub(crate) pool: String,
    /// Its constraints, and the volumes and devices that it needs.
    conditions: Vec<[String; 3]>,
}

impl Claims {
    /// `None` if it holds nothing, or may end and leave it to the next.
    pub(super) fn of(flavor: Flavor, group: Group<'_>) -> Option<Claims> {
        let ports = group.exclusive_ports(flavor).into_iter().filter_map(|(port, number)| {
            let network = port.host_network().or_if_empty("default").filter(|it| !it.contains("${"))?;
            Some(Written { value: (network.value.to_owned(), number.value), at: number.origin.value })
        });
        let volumes = group.volume().iter().filter_map(|volume| {
            let kind = ["csi", "host"].into_iter().find(|kind| volume.only_writer(kind).is_some())?;
            let source = volume.source().set()?;
            Some(Written { value: (kind, source.value.to_owned()), at: source.origin.value })
        });
        let (ports, volumes) = (Vec::from_iter(ports), Vec::from_iter(volumes));
        if ports.is_empty() && volumes.is_empty() {
            return None;
        }
        let job_type =
            group.job.job_type().filter(|it| matches!(it.value, JobType::Service | JobType::System))?;
        let mut constraints = group.all_constraints().flat_map(|all| all.iter());
        let pin = constraints.find(|it| it.names_one_node() == Some(true));
        Some(Claims {
            group: group.node().name().to_owned(),
            is_system: job_type.value == JobType::System,
            nodes: Nodes::of(group),
            node: pin.and_then(|it| {
                Some([it.attribute().set()?, it.value().set()?].map(|it| it.value.to_owned()))
            }),
            ports,
            volumes,
        })
    }
}

impl Nodes {
    fn of(group: Group<'_>) -> Option<Nodes> {
        let mut conditions = Vec::new();
        let mut add = |parts: [&str; 3]| conditions.push(parts.map(str::to_owned));
        group.task().all()?;
        for constraints in group.all_constraints() {
            for constraint in constraints.all()? {
                match *constraint.operator().or_if_empty("=")? {
                    "distinct_hosts" => {}
                    operator => {
                        let operator = if matches!(operator, "==" | "is") { "=" } else { operator };
                        add([*constraint.attribute().or("")?, operator, *constraint.value().or("")?]);
                    }
                }
            }
        }
        for volume in group.volume().all()? {
            add(["volume", *volume.r#type().or_if_empty("host")?, *volume.source().or("")?]);
        }
        for resources in group.task_resources() {
            resources.device().all()?.iter().for_each(|device| add(["device", "", device.node().name()]));
        }
        Some(Nodes { pool: group.job.node_pool().or_if_empty("default")?.value.to_owned(), conditions })
    }

    /// Whether each node that meets the conditions of `other` meets these.
    pub(crate) fn asks_no_more_than(&self, other: &Nodes) -> bool {
        self.conditions.iter().all(|condition| other.conditions.contains(condition))
    }

    pub(crate) fn has_pool_of(&self, other: &Nodes) -> bool {
        self.pool == "all" || self.pool == other.pool
    }
}

//! A task of the job model, as a client has it once it is placed.

use crate::job::model::{Node, Text, Value};

#[derive(Clone, Copy)]
pub(crate) struct PlacedTask<'m> {
    pub(crate) job: &'m Node,
    pub(crate) group: &'m Node,
    pub(crate) task: &'m Node,
}

/// A port that the scheduler gives the allocation.
pub(crate) struct PlacedPort {
    pub(crate) label: String,
    pub(crate) address: Text,
    /// Its number on the host.
    pub(crate) host: Text,
    /// The number that the task is to listen on.
    pub(crate) inside: Text,
}

impl<'m> PlacedTask<'m> {
    /// With the tasks that Connect adds.
    pub(crate) fn all(job: &'m Node) -> impl Iterator<Item = PlacedTask<'m>> {
        job.each("group")
            .flat_map(move |group| group.each("task").map(move |task| PlacedTask { job, group, task }))
    }

    pub(crate) fn driver(self) -> Option<&'m str> {
        self.task.text("driver")
    }

    /// The task's folders as it sees them: the one that the group shares, `local` and `secrets`.
    pub(crate) fn folders(self) -> [Text; 3] {
        let on_host = |folder: &str| {
            let task = self.task.to_text("name");
            Text::concat([Text::placeholder("allocation directory"), "/".into(), task, folder.into()])
        };
        match self.driver() {
            Some("docker" | "podman" | "exec" | "java" | "containerd-driver") => {
                ["/alloc", "/local", "/secrets"].map(Text::from)
            }
            Some("raw_exec" | "qemu") => [
                Text::concat([Text::placeholder("allocation directory"), "/alloc".into()]),
                on_host("/local"),
                on_host("/secrets"),
            ],
            _ => ["alloc", "local", "secrets"].map(|name| Text::placeholder(format!("{name} directory"))),
        }
    }

    /// Whether the group has a network namespace of its own. `None` if that is unknown.
    pub(crate) fn has_own_network(self) -> Option<bool> {
        let mode = self.group.each("networks").next().map_or(Some(""), |network| network.text("mode"))?;
        Some(mode == "bridge" || mode.starts_with("cni/"))
    }

    /// Those of the group's first network, and of the task's own deprecated ones.
    pub(crate) fn ports(self) -> Vec<PlacedPort> {
        let own = self.task.get("resources").into_iter().flat_map(|resources| resources.each("networks"));
        let networks = self.group.each("networks").take(1).chain(own);
        let ports = networks.flat_map(|network| {
            let reserved = network.each("reservedPorts").map(|port| (port, port.get("static")));
            reserved.chain(network.each("port").map(|port| (port, None)))
        });
        let placed = |(port, number): (&Node, Option<&Node>)| {
            let label = port.text("label")?.to_owned();
            let number_in = |node: Option<&Node>| {
                node.filter(|node| !matches!(node.value, Value::Int(..=0))).map(Node::as_text)
            };
            let host =
                number_in(number).unwrap_or_else(|| Text::placeholder(format!("dynamic port {label}")));
            let address = Text::placeholder(match port.text("hostNetwork") {
                Some("" | "default") | None => "host address".to_owned(),
                Some(network) => format!("host address on {network}"),
            });
            Some(PlacedPort {
                inside: number_in(port.get("to")).unwrap_or_else(|| host.clone()),
                label,
                address,
                host,
            })
        };
        ports.filter_map(placed).collect()
    }
}

//! What happens to every block alike: its defaults, and the forms that Nomad does not tell apart.

use std::collections::BTreeMap;

use schema::{Block, NomadVersion, Schema, Type};

use super::{Hole, Node, Provenance, Value};
use crate::job::{
    defaults::{self, Applies, Context},
    effective::JobType,
};

/// Options without a default in which Nomad tells zero from not set.
const KEEP_ZERO: [(&str, &[&str]); 6] = [
    ("ConsulIngressService", &["maxConcurrentRequests", "maxConnections", "maxPendingRequests"]),
    ("DisconnectStrategy", &["stopOnClientAfter"]),
    ("ScalingPolicy", &["max", "min"]),
    ("TaskGroup", &["maxClientDisconnect", "maxRunDuration", "stopAfterClientDisconnect"]),
    ("Template", &["gid", "uid"]),
    ("WaitConfig", &["max", "min"]),
];

/// Options that the server reads at most on submission, and does not store.
const NOT_STORED: [(&str, &[&str]); 7] = [
    ("ConsulGatewayBindAddress", &["name"]),
    ("Job", &["consulToken", "migrate", "reschedule", "vaultToken"]),
    ("LogConfig", &["enabled"]),
    ("NetworkResource", &["device"]),
    ("Resources", &["disk"]),
    ("Service", &["checkRestart"]),
    ("ServiceCheck", &["advertise"]),
];

/// The blocks with a `changeSignal`, which the server writes in capitals.
const WITH_SIGNAL: [&str; 3] = ["Template", "Vault", "WorkloadIdentity"];

fn is_among(table: &[(&str, &[&str])], block: &Block, option: &str) -> bool {
    table.iter().any(|(name, options)| *name == block.name && options.contains(&option))
}

/// Visits `node` and each block in it, outermost first.
fn walk(
    schema: &'static Schema,
    block: &'static Block,
    node: &mut Node,
    visit: &impl Fn(&'static Block, &mut Node),
) {
    visit(block, node);
    let options = node.entries_mut().into_iter().flatten();
    for (name, option) in options.filter(|(_, it)| matches!(it.value, Value::List { .. } | Value::Set { .. }))
    {
        let Some(ty) = block.field(name).map(|field| &field.ty) else { continue };
        match ty.block().map(|id| schema.block(id)) {
            Some(inner) if matches!(ty, Type::Block(_)) => walk(schema, inner, option, visit),
            Some(inner) => option.children_mut().for_each(|child| walk(schema, inner, child, visit)),
            None => {}
        }
    }
}

pub(super) fn capitalize_signals(schema: &'static Schema, job: &mut Node) {
    walk(schema, schema.job(), job, &|block, node| {
        if let Some(option) =
            WITH_SIGNAL.contains(&block.name).then(|| node.get_mut("changeSignal")).flatten()
            && let Some(signal) = option.as_str()
        {
            option.value = signal.to_uppercase().as_str().into();
        }
    });
}

/// Leaves out what the server passes over when it reads a job.
pub(super) fn drop_ignored(nomad: NomadVersion, job: &mut Node) {
    for group in job.each_mut("group") {
        if nomad >= NomadVersion::new(1, 10) {
            let replaced = ["maxClientDisconnect", "preventRescheduleOnLost", "stopAfterClientDisconnect"];
            replaced.into_iter().for_each(|option| _ = group.take(option));
        }
        if let Some(volumes) = group.get_mut("volume").and_then(Node::entries_mut) {
            volumes.retain(|_, it| it.is_open() || matches!(it.text("type"), None | Some("csi" | "host")));
        }
        for task in group.each_mut("task") {
            if task.get("schedule").is_some_and(|schedule| schedule.value.is_zero()) {
                task.take("schedule");
            }
            drop_mounts_without_volume(task);
        }
        let sidecars = group.each_mut("services").filter_map(|it| it.at_mut(&["connect", "sidecarTask"]));
        sidecars.for_each(drop_mounts_without_volume);
    }
}

fn drop_mounts_without_volume(task: &mut Node) {
    if let Some(Node { value: Value::List { items, .. }, .. }) = task.get_mut("volumeMounts") {
        items.retain(|mount| mount.is_open() || mount.get("volume").is_some());
    }
}

/// Leaves out what the server does not store, and files each labelled block under its label.
pub(super) fn normalize(schema: &'static Schema, job: &mut Node) {
    walk(schema, schema.job(), job, &|block, node| {
        let Some(entries) = node.entries_mut() else { return };
        entries.retain(|name, option| {
            let keeps_zero = || {
                block.field(name).is_some_and(|field| matches!(field.ty, Type::Block(_)))
                    || defaults::of(block.name, name).is_some_and(|row| row.applies != Applies::OnUse)
                    || is_among(&KEEP_ZERO, block, name)
            };
            (!option.value.is_zero() || keeps_zero()) && !is_among(&NOT_STORED, block, name)
        });
        for field in block.fields.iter().filter(|field| field.json_is_list) {
            let labels = field.ty.block().into_iter().flat_map(|id| &schema.block(id).fields);
            if let (Some(label), Some(blocks)) = (
                labels.filter(|inner| inner.label).map(|inner| inner.nix).next(),
                entries.get_mut(field.nix).and_then(Node::entries_mut),
            ) {
                file_by_label(blocks, label);
            }
        }
    });
}

fn file_by_label(blocks: &mut BTreeMap<String, Node>, label: &str) {
    let label_of =
        |(name, block): (&String, &Node)| block.get(label).and_then(Node::as_str).unwrap_or(name).to_owned();
    let labels: Vec<_> = blocks.iter().map(label_of).collect();
    // Two blocks with one label are a fault, and both are kept.
    if std::collections::BTreeSet::from_iter(&labels).len() == labels.len() {
        *blocks = labels.into_iter().zip(std::mem::take(blocks).into_values()).collect();
    }
}

/// Fills in the defaults that the server stores, for one job.
pub(super) struct Defaults {
    schema: &'static Schema,
    pub(super) job_type: Option<JobType>,
    written_type: Option<Node>,
}

impl Defaults {
    pub(super) fn of(schema: &'static Schema, job: &Node) -> Defaults {
        let job_type = match job.text("type") {
            Some("") => Some(JobType::Service),
            name => name.and_then(JobType::named),
        };
        Defaults { schema, job_type, written_type: job.get("type").cloned() }
    }

    /// Stands for `what`, which goes by the job's type, if that is unknown or does not exist.
    pub(super) fn by_unknown_type(&self, what: &str) -> Value {
        Hole::derived(what, &Vec::from_iter(&self.written_type)).map_or(Value::Failed, Value::Unknown)
    }

    /// Like [`fill`](Self::fill), for a block by its name in the schema.
    pub(super) fn fill_in(&self, block: &str, node: &mut Node) {
        if let Some(block) = self.schema.blocks().iter().find(|it| it.name == block) {
            self.fill(block, node);
        }
    }

    /// Fills `node` and each block in it.
    pub(super) fn fill(&self, block: &'static Block, node: &mut Node) {
        walk(self.schema, block, node, &|block, node| {
            fill_dependent(block.name, node);
            for row in defaults::in_block(block.name) {
                let applies = match row.applies {
                    Applies::IfUnset | Applies::IfUnsetOrOnUse => node.get(row.option).is_none(),
                    Applies::IfZero => node.lacks(row.option),
                    Applies::OnUse => false,
                };
                if applies && block.field(row.option).is_some() {
                    let value = row.value(Context { job_type: self.job_type, driver: None }).map(Value::from);
                    let value = value
                        .unwrap_or_else(|| self.by_unknown_type(&format!("{}.{}", block.name, row.option)));
                    node.put(row.option, node.implies(Provenance::Default, value));
                }
            }
        });
    }
}

/// The defaults that depend on other options of the block.
fn fill_dependent(block: &str, node: &mut Node) {
    let unknown = |option: &str, inputs: &[&str]| {
        let inputs: Vec<_> = inputs.iter().filter_map(|name| node.get(name)).collect();
        Hole::derived(option, &inputs).map(Value::Unknown)
    };
    let (option, value) = match block {
        "Resources" => ("cpu", unknown("cpu", &["cores"]).or(node.get("cores").map(|_| 0.into()))),
        "Template" if node.text("changeMode") != Some("signal") => {
            ("changeSignal", unknown("changeSignal", &["changeMode"]).or(Some("".into())))
        }
        "TaskArtifact" if matches!(node.text("mode"), None | Some("file")) => {
            let file = node.text("source").and_then(|source| source.trim_end_matches('/').rsplit('/').next());
            let known = file.map(|file| format!("local/{file}").as_str().into());
            ("destination", unknown("destination", &["mode", "source"]).or(known))
        }
        _ => return,
    };
    if let Some(value) = value {
        node.or_default(option, value);
    }
}

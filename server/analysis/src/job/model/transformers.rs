//! What nix-nomad's transformers move, in the job model. [`json`](crate::job::json) does the same to the JSON.

use super::{Hole, Node, Value};
use crate::base::Flavor;

pub(super) fn apply(flavor: Flavor, job: &mut Node) {
    let (job_vault, job_secrets) = (job.take("vault"), job.take("secret"));
    for group in job.each_mut("group") {
        let (vault, secrets) = (group.take("vault").or_else(|| job_vault.clone()), group.take("secret"));
        sort_ports(flavor, group);
        for task in group.each_mut("task") {
            if let (None, Some(vault)) = (task.get("vault"), &vault) {
                task.put("vault", vault.inherited());
            }
            secrets.iter().chain(&job_secrets).for_each(|outer| add_secrets(task, outer));
            list_scaling(task);
            task.get_mut("resources").into_iter().for_each(|resources| sort_ports(flavor, resources));
        }
    }
}

/// A port with a number is reserved, whichever option it is written under.
fn sort_ports(flavor: Flavor, owner: &mut Node) {
    for network in owner.each_mut("networks").filter(|_| flavor.static_ports_work == Some(true)) {
        let Some(ports) = network.get_mut("port").and_then(Node::entries_mut) else { continue };
        let (numbered, dynamic) =
            std::mem::take(ports).into_iter().partition(|(_, port)| port.get("static").is_some());
        *ports = dynamic;
        if let Some(reserved) = network.or_default("reservedPorts", Value::empty_set()) {
            std::collections::BTreeMap::into_iter(numbered)
                .for_each(|(name, port)| put_beside(reserved, name, port));
        }
    }
}

fn add_secrets(task: &mut Node, outer: &Node) {
    let Some(secrets) = task.or_default("secret", Value::empty_set()) else { return };
    secrets.open(outer.own_hole().and_then(|_| Hole::derived("secrets", &[outer])));
    if let Value::Set { entries, .. } = outer.inherited().value {
        entries.into_iter().for_each(|(name, secret)| put_beside(secrets, name, secret));
    }
}

/// Adds a block without replacing one: it is the label inside that Nomad goes by.
fn put_beside(blocks: &mut Node, mut name: String, block: Node) {
    while blocks.get(&name).is_some() {
        name.push('\'');
    }
    blocks.put(&name, block);
}

fn list_scaling(task: &mut Node) {
    let Some(mut scaling) = task.take("scaling") else { return };
    task.leave_open("scalings", Value::list([]), scaling.own_hole().cloned());
    for resource in ["cpu", "mem"] {
        if let Some(mut policy) = scaling.take(resource) {
            policy.add("type", format!("vertical_{resource}").as_str());
            task.append("scalings", policy);
        }
    }
}

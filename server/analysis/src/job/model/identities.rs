//! The workload identities that the server names or adds.
//!
//! The servers are taken to have a default identity for Vault, without which a task that has none of its own cannot
//! log in, and none for Consul.

use nix::eval::Identity;

use super::{Hole, Node, Provenance, Value, constraints::needs_nomad};

pub(super) fn add(group: &mut Node) {
    group.each_mut("services").for_each(|service| _ = name_for_service(service));
    for task in group.each_mut("task") {
        task.each_mut("services").for_each(|service| _ = name_for_service(service));
        set_default_apart(task);
        add_for_vault(task);
    }
    let services = group.each("services").chain(group.each("task").flat_map(|task| task.each("services")));
    let of_tasks = group.each("task").flat_map(|task| task.each("identities"));
    let first = services.filter_map(|service| service.get("identity")).chain(of_tasks).next();
    if let Some(constraint) = first.map(|identity| needs_nomad(identity, "1.7.0-a")) {
        group.append("constraints", constraint);
    }
}

fn name_for_service(service: &mut Node) -> Option<()> {
    service.text("provider").filter(|provider| *provider == "consul")?;
    let parts = ["task", "name", "port"];
    let name = match parts.map(|part| service.text(part)) {
        [Some(""), Some(name), Some(port)] => format!("consul-service_{name}-{port}").as_str().into(),
        [Some(task), Some(name), Some(port)] => {
            format!("consul-service_{task}-{name}-{port}").as_str().into()
        }
        _ => Value::Unknown(Hole::derived(
            "identity",
            &Vec::from_iter(parts.iter().filter_map(|it| service.get(it))),
        )?),
    };
    let service_name = service.get("name")?.inherited();
    let identity = service.get_mut("identity")?;
    identity.add("name", name);
    identity.put("serviceName", service_name);
    Some(())
}

/// Every task has the identity for Nomad itself in `identity`.
fn set_default_apart(task: &mut Node) {
    let is_default = |identity: &Node| matches!(identity.text("name"), Some("" | "default"));
    if let Some(Value::List { items, .. }) = task.get_mut("identities").map(|list| &mut list.value)
        && let Some(index) =
            items.iter().rposition(|it| matches!(it.value, Value::Set { .. }) && is_default(it))
    {
        let identity = items.remove(index);
        task.put("identity", identity);
    }
    if let Some(identity) = task.or_default("identity", Value::empty_set()).filter(|it| is_default(it)) {
        identity.add("aud", Value::list([identity.implies(Provenance::Added, "nomadproject.io")]));
    }
}

fn add_for_vault(task: &mut Node) -> Option<()> {
    let vault = task.get("vault")?;
    let name = format!("vault_{}", vault.text("cluster").filter(|cluster| !cluster.is_empty())?);
    if task.each("identities").all(|identity| identity.text("name") != Some(&name)) {
        let mut identity = vault.added_block([("name", name.as_str().into())]);
        identity.open(Some(Hole::named(
            Some(Identity::of("default identity", &name)),
            "the servers' `default_identity`",
            vault.made_at,
        )));
        task.append("identities", identity);
    }
    Some(())
}

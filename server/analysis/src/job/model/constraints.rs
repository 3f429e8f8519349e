//! The constraints that the server adds, so that a group lands on a client that has what it uses.

use std::collections::BTreeSet;

use super::{Hole, Node, connect};

const NOMAD_VERSION: &str = "${attr.nomad.version}";

/// All that decides which there are, besides Connect's proxies.
const DECIDING: [&[&str]; 17] = [
    &["consul"],
    &["networks", "*", "mode"],
    &["services", "*", "cluster"],
    &["services", "*", "provider"],
    &["services", "*", "identity", "name"],
    &["services", "*", "checks", "*", "expose"],
    &["task", "*", "consul"],
    &["task", "*", "identities", "*", "name"],
    &["task", "*", "killSignal"],
    &["task", "*", "resources", "numa"],
    &["task", "*", "schedule"],
    &["task", "*", "secret", "*", "provider"],
    &["task", "*", "services", "*", "cluster"],
    &["task", "*", "services", "*", "provider"],
    &["task", "*", "templates", "*", "changeSignal"],
    &["task", "*", "templates", "*", "changeMode"],
    &["task", "*", "vault"],
];

/// Stands for the constraints that depend on something unknown.
pub(super) fn undecided(group: &Node) -> Option<Hole> {
    Hole::derived_along("constraints", group, &[&DECIDING[..], &connect::DECIDING].concat())
}

fn constraint(cause: &Node, attribute: &str, operator: &str, value: &str) -> Node {
    cause.added_block([
        ("attribute", attribute.into()),
        ("operator", operator.into()),
        ("value", value.into()),
    ])
}

pub(super) fn needs_nomad(cause: &Node, version: &str) -> Node {
    constraint(cause, NOMAD_VERSION, "semver", &format!(">= {version}"))
}

/// An attribute of the Consul or Vault cluster that `block` names.
fn of_cluster(product: &str, block: &Node, attribute: &str) -> Option<String> {
    Some(match block.text("cluster")? {
        "" | "default" => format!("${{attr.{product}.{attribute}}}"),
        cluster => format!("${{attr.{product}.{cluster}.{attribute}}}"),
    })
}

fn needs_consul(service: &Node, version: &str) -> Option<Node> {
    Some(constraint(service, &of_cluster("consul", service, "version")?, "semver", &format!(">= {version}")))
}

/// Adds `new` unless one of the owner's constraints agrees with it in `options`.
fn add_unless(owner: &mut Node, options: &[&str], new: Node) {
    if !owner.each("constraints").any(|old| options.iter().all(|name| old.text(name) == new.text(name))) {
        owner.append("constraints", new);
    }
}

/// Any constraint on the same attribute replaces it.
const SAME_ATTRIBUTE: &[&str] = &["attribute"];
const SAME: &[&str] = &["attribute", "operator", "value"];

pub(super) fn add_partitions(group: &mut Node) {
    fn add(owner: &mut Node) -> Option<()> {
        let consul = owner.get("consul").filter(|consul| !consul.lacks("partition"))?;
        let new =
            constraint(consul, &of_cluster("consul", consul, "partition")?, "=", consul.text("partition")?);
        owner.append("constraints", new);
        Some(())
    }
    add(group);
    group.each_mut("task").for_each(|task| _ = add(task));
}

pub(super) fn add_for_proxy(task: &mut Node, service: &Node) -> Option<()> {
    task.append("constraints", needs_consul(service, "1.8.0")?);
    task.append("constraints", constraint(service, &of_cluster("consul", service, "grpc")?, ">", "0"));
    let tls = service.at(&["connect", "gateway", "ingress", "tls"]);
    if tls
        .is_some_and(|tls| ["tlsMinVersion", "tlsMaxVersion", "cipherSuites"].iter().any(|it| !tls.lacks(it)))
    {
        task.append("constraints", needs_consul(service, "1.11.2")?);
    }
    Some(())
}

/// The server asks for these in every group of a job, whichever uses them.
pub(super) fn secret_providers(job: &Node) -> Vec<Node> {
    let secrets = job.each("group").flat_map(|group| group.each("task")).flat_map(|task| task.each("secret"));
    let needs = |secret: &Node| {
        let attribute = format!("${{attr.plugins.secrets.{}.version}}", secret.text("provider")?);
        Some(constraint(secret, &attribute, "is_set", ""))
    };
    secrets.filter_map(needs).collect()
}

/// They come in the server's order.
pub(super) fn add_implied(group: &mut Node, secret_providers: &[Node]) {
    let mut added = Vec::new();
    let tasks = || group.each("task");
    let services = || group.each("services").chain(tasks().flat_map(|task| task.each("services")));

    added.extend(tasks().filter_map(|task| needs_vault(task.get("vault")?)).map(|new| (SAME_ATTRIBUTE, new)));
    added.extend(secret_providers.iter().map(|new| (SAME_ATTRIBUTE, new.clone())));
    let is_bound = |numa: &&Node| numa.text("affinity").is_some_and(|affinity| affinity != "none");
    if let Some(numa) = tasks().filter_map(|task| task.at(&["resources", "numa"])).find(is_bound) {
        added.push((SAME, needs_nomad(numa, "1.6.3-dev")));
        added.push((SAME, constraint(numa, "${attr.kernel.name}", "=", "linux")));
    }
    added.extend(needs_signals(group).map(|new| (SAME, new)));
    for service in services().filter(|service| service.text("provider") == Some("nomad")) {
        added.push((SAME, constraint(service, "${attr.nomad.service_discovery}", "=", "true")));
        added.extend(service.each("checks").next().map(|check| (SAME, needs_nomad(check, "1.4.0"))));
    }
    added.extend(needs_of_services(group).into_iter().map(|new| (SAME_ATTRIBUTE, new)));

    let plugin = |cause, name: &str, version: &str| {
        (
            SAME_ATTRIBUTE,
            constraint(cause, &format!("${{attr.plugins.cni.version.{name}}}"), "semver", version),
        )
    };
    if let Some(network) = group.each("networks").find(|network| network.text("mode") == Some("bridge")) {
        let plugins = ["bridge", "firewall", "host-local", "loopback", "portmap"];
        added.extend(plugins.map(|name| plugin(network, name, ">= 0.4.0")));
    }
    let path = ["connect", "sidecarService", "proxy", "transparentProxy"];
    if let Some(proxy) = group.each("services").find_map(|service| service.at(&path)) {
        added.extend([
            plugin(proxy, "consul-cni", ">= 1.4.2"),
            (SAME_ATTRIBUTE, needs_nomad(proxy, "1.8.0-dev")),
        ]);
    }
    let schedule = tasks().find_map(|task| task.get("schedule"));
    added.extend(schedule.map(|schedule| (SAME_ATTRIBUTE, needs_nomad(schedule, "1.8.0-dev"))));

    added.into_iter().for_each(|(options, new)| add_unless(group, options, new));
    for task in group.each_mut("task") {
        needs_of_services(task).into_iter().for_each(|new| add_unless(task, SAME_ATTRIBUTE, new));
    }
}

fn needs_vault(vault: &Node) -> Option<Node> {
    let version = if matches!(vault.text("cluster")?, "" | "default") { ">= 0.6.1" } else { ">= 1.11.0" };
    Some(constraint(vault, &of_cluster("vault", vault, "version")?, "semver", version))
}

fn needs_of_services(owner: &Node) -> Vec<Node> {
    let in_consul = owner.each("services").filter(|service| service.text("provider") == Some("consul"));
    in_consul.filter_map(|service| needs_consul(service, "1.8.0")).collect()
}

fn needs_signals(group: &Node) -> Option<Node> {
    let mut signals = Vec::new();
    for task in group.each("task") {
        let senders = task.each("templates").chain(task.get("vault"));
        let sent = senders
            .filter(|it| it.text("changeMode") == Some("signal"))
            .filter_map(|it| it.get("changeSignal"));
        signals.extend(sent.chain(task.get("killSignal")).filter(|signal| !signal.value.is_zero()));
    }
    let names = signals.iter().map(|signal| signal.as_str()).collect::<Option<BTreeSet<_>>>()?;
    Some(constraint(signals.first()?, "${attr.os.signals}", "set_contains", &Vec::from_iter(names).join(",")))
}

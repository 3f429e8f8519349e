//! The tasks and ports that the server adds for Consul Connect.

use super::{Hole, Node, Provenance, Value, constraints, inheritance::complete_task};
use crate::job::{Duration, effective::ProxyKind};

/// All that decides which tasks and ports there are.
pub(super) const DECIDING: [&[&str]; 7] = [
    &["services", "*", "connect", "native"],
    &["services", "*", "connect", "sidecarService", "port"],
    &["services", "*", "connect", "sidecarTask", "name"],
    &["services", "*", "connect", "sidecarTask", "driver"],
    &["services", "*", "connect", "gateway", "ingress"],
    &["services", "*", "connect", "gateway", "terminating", "services"],
    &["services", "*", "connect", "gateway", "mesh"],
];

const ENVOY_ARGUMENTS: [&str; 7] = [
    "-c",
    "${NOMAD_SECRETS_DIR}/envoy_bootstrap.json",
    "-l",
    "${meta.connect.log_level}",
    "--concurrency",
    "${meta.connect.proxy_concurrency}",
    "--disable-hot-restart",
];

pub(super) fn add_proxies(group: &mut Node) {
    if group.lacks("networks") {
        return;
    }
    let mut undecided = Hole::derived_along("proxies", group, &DECIDING);
    let Some(mut services) = group.take("services") else { return };
    for service in services.children_mut().filter(|service| service.get("connect").is_some()) {
        if add_for(group, service).is_none() {
            let inputs = [Some(&*service), group.get("networks"), group.get("task")];
            undecided = Hole::derived("proxies", &Vec::from_iter(inputs.into_iter().flatten())).or(undecided);
        }
    }
    group.put("services", services);
    if let Some(network) = group.each_mut("networks").next() {
        network.leave_open("port", Value::empty_set(), undecided.clone());
    }
    group.leave_open("task", Value::empty_set(), undecided);
}

/// `None` if something that it takes is unknown.
fn add_for(group: &mut Node, service: &mut Node) -> Option<()> {
    let (name, connect) = (service.text("name")?.to_owned(), service.get("connect")?.clone());
    if let Some(sidecar) = connect.get("sidecarService") {
        let port = Some(sidecar.text("port")?.to_owned()).filter(|port| !port.is_empty());
        add_port(group, &port.unwrap_or_else(|| ProxyKind::Sidecar.port_label(&name)), sidecar);
        return add_task(group, service, ProxyKind::Sidecar, &name);
    }
    if connect.is_true("native") {
        let wanted = service.text("task")?;
        let task =
            group.each_mut("task").find(|task| wanted.is_empty() || task.text("name") == Some(wanted))?;
        task.put("kind", connect.implies(Provenance::Added, format!("connect-native:{name}").as_str()));
        service.put("task", task.get("name")?.inherited());
        return Some(());
    }
    let Some(gateway) = connect.get("gateway") else { return Some(()) };
    let kinds =
        [("ingress", ProxyKind::Ingress), ("terminating", ProxyKind::Terminating), ("mesh", ProxyKind::Mesh)];
    let (_, kind) = kinds.into_iter().find(|(option, _)| gateway.get(option).is_some())?;
    let is_bridged = network_mode(group).map(|mode| mode == "bridge" || mode.starts_with("cni/"))?;
    bind_gateway(service.at_mut(&["connect", "gateway"])?, kind, is_bridged)?;
    match kind {
        ProxyKind::Terminating if service.text("port")?.is_empty() => {
            service.add("port", kind.port_label(&name).as_str());
            add_port(group, &kind.port_label(&name), gateway);
        }
        ProxyKind::Mesh => add_port(group, &kind.port_label(&name), gateway),
        _ => {}
    }
    add_task(group, service, kind, &name)
}

fn network_mode(group: &Node) -> Option<&str> {
    group.each("networks").next()?.text("mode")
}

fn add_port(group: &mut Node, label: &str, cause: &Node) {
    if !group
        .each("networks")
        .take(1)
        .flat_map(|it| it.each("port"))
        .any(|it| it.text("label") == Some(label))
    {
        put_port(group, label, label.into(), cause);
    }
}

/// A dynamic port that has the same number inside the group's network as on the host.
pub(super) fn put_port(group: &mut Node, key: &str, label: Value, cause: &Node) {
    if let Some(ports) =
        group.each_mut("networks").next().and_then(|it| it.or_default("port", Value::empty_set()))
    {
        ports.put(key, cause.added_block([("label", label), ("to", (-1).into())]));
    }
}

/// In a network of its own, a gateway that says nothing of addresses listens on all.
fn bind_gateway(gateway: &mut Node, kind: ProxyKind, is_bridged: bool) -> Option<()> {
    let mut ports = match kind {
        ProxyKind::Terminating => vec![("default".to_owned(), (-1).into())],
        ProxyKind::Mesh => vec![("lan".to_owned(), (-1).into()), ("wan".to_owned(), (-1).into())],
        ProxyKind::Ingress | ProxyKind::Sidecar => Vec::new(),
    };
    for listener in gateway.get("ingress").into_iter().flat_map(|ingress| ingress.each("listeners")) {
        for service in listener.each("services") {
            let port = listener.get("port").map_or(Value::Int(0), |port| port.value.clone());
            ports.push((service.text("name")?.to_owned(), port));
        }
    }
    let proxy = gateway.or_default("proxy", Value::empty_set())?;
    let options =
        ["envoyGatewayNoDefaultBind", "envoyGatewayBindTaggedAddresses", "envoyGatewayBindAddresses"];
    if is_bridged && options.iter().all(|option| proxy.lacks(option)) {
        let mut addresses = proxy.added_block([]);
        for (name, port) in ports {
            addresses.put(&name, proxy.added_block([("address", "0.0.0.0".into()), ("port", port)]));
        }
        proxy.add("envoyGatewayNoDefaultBind", true);
        proxy.put("envoyGatewayBindAddresses", addresses);
    }
    Some(())
}

fn add_task(group: &mut Node, service: &Node, kind: ProxyKind, name: &str) -> Option<()> {
    let (task_kind, overrides) =
        (format!("{}:{name}", kind.prefix()), service.at(&["connect", "sidecarTask"]));
    let kinds = group.each("task").map(|task| task.text("kind")).collect::<Option<Vec<_>>>()?;
    if let Some(own) = kinds.iter().position(|other| *other == task_kind) {
        let task = group.each_mut("task").nth(own)?;
        return overrides
            .filter(|_| kind == ProxyKind::Sidecar)
            .map_or(Some(()), |it| override_task(task, it));
    }
    let mut task = envoy_task(group, service, kind)?;
    let usual_name = format!("{}-{name}", kind.prefix());
    task.add("name", usual_name.as_str());
    task.add("kind", task_kind.as_str());
    if group.each("task").any(|other| other.text("name") == Some(&usual_name)) {
        let cause = "a name that Nomad makes up at random".to_owned();
        task.add("name", Value::Unknown(Hole::named(None, cause, service.made_at)));
    }
    overrides.map_or(Some(()), |overrides| override_task(&mut task, overrides))?;
    complete_task(&mut task, group.get("restart"));
    group.or_default("task", Value::empty_set())?.put(&task_kind, task);
    Some(())
}

fn envoy_task(group: &Node, service: &Node, kind: ProxyKind) -> Option<Node> {
    let cause = service.get("connect")?;
    let drivers = group.each("task").map(|task| task.text("driver")).collect::<Option<Vec<_>>>()?;
    let driver =
        if drivers.contains(&"podman") && !drivers.contains(&"docker") { "podman" } else { "docker" };
    let image = if kind == ProxyKind::Sidecar {
        "${meta.connect.sidecar_image}"
    } else {
        "${meta.connect.gateway_image}"
    };
    let arguments = Value::list(ENVOY_ARGUMENTS.map(|argument| cause.implies(Provenance::Added, argument)));
    let mut config = cause.added_block([("image", image.into()), ("args", arguments)]);
    if kind != ProxyKind::Sidecar && network_mode(group)? == "host" {
        config.add("network_mode", "host");
    }
    let mut task = cause.added_block([
        ("driver", driver.into()),
        ("config", config.value),
        ("shutdownDelay", Duration::seconds(5).0.into()),
        ("logs", cause.added_block([("maxFiles", 2.into()), ("maxFileSize", 2.into())]).value),
        ("resources", cause.added_block([("cpu", 250.into()), ("memory", 128.into())]).value),
    ]);
    if kind == ProxyKind::Sidecar {
        task.put("lifecycle", cause.added_block([("hook", "prestart".into()), ("sidecar", true.into())]));
    }
    constraints::add_for_proxy(&mut task, service)?;
    Some(task)
}

/// Lays a `sidecarTask` block over a proxy's task.
fn override_task(task: &mut Node, overrides: &Node) -> Option<()> {
    let driver = overrides.text("driver")?;
    if !driver.is_empty() && task.text("driver")? != driver {
        task.take("config");
    }
    task.open(overrides.own_hole().cloned());
    let Value::Set { entries, .. } = overrides.inherited().value else { return None };
    for (name, option) in entries {
        let is_merged = matches!(&*name, "config" | "env" | "meta" | "resources" | "logs");
        match (task.get_mut(&name), option.own_hole().cloned(), &option.value) {
            (Some(own), rest, Value::Set { entries, .. }) if is_merged => {
                let counts = |key: &str, value: &Node| match &*name {
                    "resources" => !value.value.is_zero() && !matches!(key, "iops" | "numa"),
                    "logs" => !value.value.is_zero() && key != "disabled",
                    _ => true,
                };
                own.open(rest);
                entries
                    .iter()
                    .filter(|(key, it)| counts(key, it))
                    .for_each(|(key, it)| own.put(key, it.clone()));
            }
            _ if option.value.is_zero() && name != "shutdownDelay" => {}
            _ => task.put(&name, option),
        }
    }
    Some(())
}

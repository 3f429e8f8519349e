//! The paths and ports that the server adds for a check with `expose`.

use nix::eval::Identity;

use super::{Hole, Node, Text, Value, connect::put_port};

pub(super) fn add_paths(group: &mut Node) {
    let Some(mut services) = group.take("services") else { return };
    for service in services.children_mut().filter(|it| it.at(&["connect", "sidecarService"]).is_some()) {
        let name = service.text("name").unwrap_or_default().to_owned();
        let local_port = local_port(group, service);
        let mut paths = Vec::new();
        for (index, check) in service.each_mut("checks").enumerate().filter(|(_, check)| is_exposed(check)) {
            if check.lacks("port") {
                let label = port_label(&name, index, check);
                put_port(group, &format!("svc_{name}_ck_{index}"), label.clone(), check);
                check.add("port", label);
            }
            let mut path = check.added_block([("localPathPort", local_port.clone())]);
            for (from, to) in [("path", "path"), ("protocol", "protocol"), ("port", "listenerPort")] {
                check.get(from).into_iter().for_each(|option| path.put(to, option.inherited()));
            }
            paths.push(path);
        }
        paths.into_iter().for_each(|path| _ = add_path(service, path));
    }
    group.put("services", services);
}

fn is_exposed(check: &Node) -> bool {
    let has_path = |path: &Node| matches!(&path.value, Value::Text(path) if path.text.starts_with('/'));
    check.is_true("expose")
        && check.text("type").is_some_and(|kind| matches!(&*kind.to_lowercase(), "http" | "grpc"))
        && check.get("path").is_some_and(has_path)
}

/// The service's static port, or the number that it gives as its port.
fn local_port(group: &Node, service: &Node) -> Value {
    let label = service.text("port");
    let mut ports = group.each("networks").flat_map(|it| it.each("reservedPorts").chain(it.each("port")));
    let number =
        ports.find(|port| label.is_some() && port.text("label") == label).and_then(|port| port.get("static"));
    let unknown = || {
        Hole::derived(
            "local port",
            &Vec::from_iter(service.get("port").into_iter().chain(group.get("networks"))),
        )
    };
    let known = number.map(|number| number.value.clone()).or_else(|| Some(Value::Int(label?.parse().ok()?)));
    known.or_else(|| unknown().map(Value::Unknown)).unwrap_or(Value::Failed)
}

/// The label ends in a hash of the check, which differs between versions of Nomad.
fn port_label(service: &str, index: usize, check: &Node) -> Value {
    let mut label = Text { text: format!("svc_{service}_ck_"), holes: Vec::new() };
    let mut hashed = check.clone();
    if let Some(options) = hashed.entries_mut() {
        let is_hashed = |name: &str| !matches!(name, "advertise" | "checkRestart" | "initialStatus" | "task");
        options.retain(|name, option| is_hashed(name) && !option.value.is_zero());
    }
    label.push_hole(Hole {
        identity: Identity::combine(&format!("check {index} of {service}"), [hashed.identity()]),
        cause: "Nomad's hash of the check".to_owned(),
        span: check.made_at,
        is_digest: hashed.first_hole().is_none(),
    });
    Value::Text(label)
}

fn add_path(service: &mut Node, path: Node) -> Option<()> {
    let sidecar = service.at_mut(&["connect", "sidecarService"])?;
    let expose = sidecar.or_default("proxy", Value::empty_set())?.or_default("expose", Value::empty_set())?;
    if !expose.each("paths").any(|other| *other == path) {
        expose.append("paths", path);
    }
    Some(())
}

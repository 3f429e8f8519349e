//! The keys of `config` that have to agree with the group's network.

use nix::spelling;

use super::{Config, has_entries, is_fixed, text_of};
use crate::{
    job::{Node, Origin},
    rules::{Cx, registry::rules, table::alternatives},
};

rules! {
    page = "job-declare/task-driver/docker";

    /// `ports` lists labels from the group's `networks`, and the task fails as it starts if one is not there. Docker
    /// does not look at `ports` when the task joins the group's own network namespace, as it does in `bridge` mode.
    UNKNOWN_DRIVER_PORT = "unknown-driver-port", Runtime, Error, Group {
        bad: r#"networks = [ { port.http.to = 80; } ]; task.server.config = { image = "nginx:1.27"; ports = [ "web" ]; };"#,
        good: r#"networks = [ { port.http.to = 80; } ]; task.server.config = { image = "nginx:1.27"; ports = [ "http" ]; };"#,
    }

    /// `port_map` only maps the ports of a task's own deprecated network. A port of the group is mapped by its `to`,
    /// and published by listing it in `ports`.
    UNUSABLE_PORT_MAP = "unusable-port-map", Runtime, Error, Group {
        bad: r#"networks = [ { port.http = { }; } ]; task.server.config = { image = "nginx:1.27"; port_map = [ { http = 80; } ]; };"#,
        good: r#"networks = [ { port.http.to = 80; } ]; task.server.config = { image = "nginx:1.27"; ports = [ "http" ]; };"#,
    }

    /// In `bridge` and `cni/*` mode, a group's tasks share one network namespace, which has the group's ports and
    /// proxies. Docker's `network_mode` takes the task out of it, and Podman ignores the key. Docker also refuses a
    /// host name or DNS servers for a container that joins the namespace: they belong in the group's network.
    BYPASSES_GROUP_NETWORK = "bypasses-group-network", Runtime, Warning, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; task.server.config = { image = "nginx:1.27"; network_mode = "bridge"; };"#,
        good: r#"networks = [ { mode = "bridge"; } ]; task.server.config.image = "nginx:1.27";"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    match config.driver {
        "docker" | "podman" => {
            port_labels(cx, config);
            port_map(cx, config);
            bypassed_namespace(cx, config);
        }
        "qemu" if has_task_network(config) == Some(true) => {
            for entry in config.node.get("port_map").children().flat_map(Node::written_children) {
                unknown_port(cx, config, entry.name(), entry);
            }
        }
        _ => {}
    }
}

fn has_task_network(config: Config<'_, '_>) -> Option<bool> {
    config.task.map_or(Some(false), |task| Some(!task.resources().inside().networks().is_empty_as_written()?))
}

fn port_labels<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let ports = config.node.get("ports");
    ports.value()?.as_list()?;
    if config.driver == "docker" {
        let may_join_namespace = match text_of(config.node.get("network_mode").as_written())? {
            "" => config.group.network_mode_as_written()? != "host",
            mode => !is_fixed(mode) || mode.starts_with("container:"),
        };
        if may_join_namespace {
            return None;
        }
    }
    for item in ports.children() {
        match (text_of(item), item.as_opt::<i64>().set()) {
            (Some(label), _) if !label.is_empty() => unknown_port(cx, config, label, item),
            (_, Some(number)) => unknown_port(cx, config, &number.to_string(), item),
            _ => None,
        };
    }
    Some(())
}

fn unknown_port<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>, label: &str, node: Node<'a>) -> Option<()> {
    let ports = config.task.map_or_else(|| config.group.ports(), |task| task.ports());
    if !is_fixed(label) || !ports.lacks(label) {
        return None;
    }
    let at = if node.name().is_empty() { node.origin().value } else { node.origin().key };
    let meant = spelling::closest(label, ports.labels());
    let advice = match (meant, ports.labels().take(8).collect::<Vec<_>>()) {
        (Some(meant), _) => format!("did you mean {}?", alternatives(&[meant])),
        _ if label.starts_with(|c: char| c.is_ascii_digit()) => {
            "give the number as `to` of a port in the group's `networks`, and its label here".to_owned()
        }
        (_, labels) if labels.is_empty() => {
            format!("add `port.{}` to the group's `networks`", spelling::attribute(label))
        }
        (_, labels) => format!("write {}, or add it to the group's `networks`", alternatives(&labels)),
    };
    let fix = meant.and_then(|meant| cx.respell(at, label, meant));
    let message = format!("no port has the label {}; {advice}", alternatives(&[label]));
    cx.report(&UNKNOWN_DRIVER_PORT, Origin { value: at, ..node.origin() }, message)
        .fix(fix)
        .unless_added_by(ports.unseen_module);
    Some(())
}

fn port_map<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let map = Some(config.node.get("port_map")).filter(|&map| has_entries(map))?;
    let ports = config.node.get("ports").as_written();
    let has_ports =
        text_of(ports).is_some_and(|ports| !ports.is_empty()) || !ports.as_many::<Node>().is_empty()?;
    let message = match (config.driver, has_ports) {
        ("docker", true) => return None,
        (_, true) => "`port_map` cannot be used together with `ports`; set `to` on the group's ports instead",
        _ if has_task_network(config)? => return None,
        _ => {
            "`port_map` cannot map a group's ports; set `to` on each port in the group's `networks`, and list their labels in `ports`"
        }
    };
    cx.report_key(&UNUSABLE_PORT_MAP, map.origin(), message);
    Some(())
}

fn bypassed_namespace<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let shared = config.group.network_mode().filter(|mode| **mode == "bridge" || mode.starts_with("cni/"))?;
    let mut report = |name, message: String| {
        cx.report_key(&BYPASSES_GROUP_NETWORK, config.node.get(name).origin(), message)
            .related(shared.origin.value, "the group's network mode");
    };
    match (
        config.driver,
        text_of(config.node.get("network_mode").as_written()).filter(|mode| is_fixed(mode))?,
    ) {
        ("docker", "") => {
            let has_hostname = text_of(config.node.get("hostname")).is_some_and(|name| !name.is_empty());
            let has_servers = config.node.get("dns_servers").children().next().is_some();
            for (is_set, name, option) in
                [(has_hostname, "hostname", "hostname"), (has_servers, "dns_servers", "dns.servers")]
            {
                if is_set {
                    report(
                        name,
                        format!(
                            "Docker cannot set `{name}` for a task in the group's {shared} network; set `{option}` on that network"
                        ),
                    );
                }
            }
        }
        (_, "") => {}
        ("docker", _) => report(
            "network_mode",
            format!(
                "`network_mode` takes the task out of the group's {shared} network, away from its ports and proxies; remove it"
            ),
        ),
        _ => report(
            "network_mode",
            format!("Podman ignores `network_mode` in a group with a {shared} network; remove it"),
        ),
    }
    Some(())
}

//! The ports of a group in host mode, where only a container's driver can lead a port of the host to a task.

use crate::{
    job::{
        At, Node, View,
        effective::{Group, Ports, Task},
        views::{Port, Service},
    },
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/network#to";

    /// In host mode, Docker and Podman publish only the ports that a task lists in `config.ports`. Nomad reserves any
    /// other port, and nothing listens on it. It is reported if it has `to`, or if it is static and a service names it.
    UNPUBLISHED_PORT = "unpublished-port", Runtime, Warning, Group {
        bad: r#"networks = [ { port.http = { static = 8080; to = 80; }; } ];"#,
        good: r#"networks = [ { port.http = { static = 8080; to = 80; }; } ]; task.server.config = { image = "nginx:1.27"; ports = [ "http" ]; };"#,
    }

    /// Nothing forwards a port to its `to` for tasks that use the host's network: those of `exec`, `raw_exec` and `java`
    /// in host mode, and containers with `network_mode = "host"`. The task is told to listen on `to`, and the service
    /// gets the host's port.
    PORT_NOT_FORWARDED = "port-not-forwarded", Runtime, Warning, Group {
        bad: r#"networks = [ { port.http.to = 80; } ]; services = [ { port = "http"; } ]; task.server.config = { image = "nginx:1.27"; network_mode = "host"; };"#,
        good: r#"networks = [ { port.http.static = 80; } ]; services = [ { port = "http"; } ]; task.server.config = { image = "nginx:1.27"; network_mode = "host"; };"#,
    }
}

/// Where a task listens.
enum Listener<'a> {
    Host,
    /// In a network of its own, to which the ports with these labels lead.
    Container(Vec<&'a str>),
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    // Only the first network counts, so a second one is the likelier fault.
    let [network] = group.networks().all()?[..] else { return None };
    let is_mapped =
        |port: &Port<'a>| [port.to(), port.r#static()].iter().any(|it| it.set().is_some_and(|it| *it > 0));
    network.port().iter().chain(network.reserved_ports().iter()).find(|port| is_mapped(port))?;
    group.network_mode().filter(|mode| **mode == "host")?;
    group.task().all()?;
    let listeners: Vec<_> = group.tasks().map(listener).collect::<Option<_>>()?;
    // A gateway is a task on the host's network.
    if listeners.is_empty() || group.services().all()?.iter().any(|it| it.connect().is_set() != Some(false)) {
        return None;
    }
    let publishes = |label: &str| {
        listeners
            .iter()
            .any(|listener| matches!(listener, Listener::Container(labels) if labels.contains(&label)))
    };
    let ports = Ports::of(group.networks());
    // A label that is no port's has its own finding, and may be meant for any of them.
    let mut listed = listeners.iter().flat_map(|listener| match listener {
        Listener::Container(labels) => &labels[..],
        Listener::Host => &[],
    });
    listed.all(|label| ports.get(label).is_some()).then_some(())?;
    let on_host = listeners.iter().any(|listener| matches!(listener, Listener::Host));
    for port in ports.iter().filter(|port| !publishes(&port.label)) {
        let Some(written) = port.written.filter(is_mapped) else { continue };
        if on_host {
            not_forwarded(cx, group, &port.label, written);
        } else if is_meant_for_task(group, &port.label, written)
            && is_used_inside(group, &port.label) == Some(false)
        {
            let label = nix::spelling::quote_short(&port.label);
            let message = format!(
                "no task publishes the port `{label}`, so nothing listens on it; add `{label}` to `config.ports` of the task that serves it"
            );
            cx.report_key(&UNPUBLISHED_PORT, written.origin(), message);
        }
    }
    Some(())
}

/// `None` if the task may have other ways to be reached.
fn listener(task: Task<'_>) -> Option<Listener<'_>> {
    task.resources().inside().networks().is_empty().filter(|&is_empty| is_empty)?;
    match *task.driver().set()? {
        "exec" | "raw_exec" | "java" => return Some(Listener::Host),
        "docker" | "podman" => {}
        _ => return None,
    }
    let config = task.config().node();
    config.get("port_map").as_opt::<Node>().is_set().filter(|is_set| !is_set)?;
    match *config.get("network_mode").as_opt().or("")? {
        "host" => Some(Listener::Host),
        "" | "default" | "bridge" => {
            let ports = config.get("ports");
            ports.value().filter(|ports| ports.is_null() || ports.as_list().is_some())?;
            Some(Listener::Container(
                ports.as_many::<&str>().all()?.iter().map(|label| label.value).collect(),
            ))
        }
        _ => None,
    }
}

/// A static port that nothing uses may only be there to keep allocations apart.
fn is_meant_for_task<'a>(group: Group<'a>, label: &str, port: Port<'a>) -> bool {
    port.to().set().is_some_and(|to| to.value > 0) || services_on(group, label).next().is_some()
}

fn services_on<'a>(group: Group<'a>, label: &str) -> impl Iterator<Item = At<Service<'a>>> {
    let of_tasks = group.tasks().flat_map(|task| task.services().iter());
    group
        .services()
        .iter()
        .chain(of_tasks)
        .filter(move |service| service.port().set().is_some_and(|port| *port == label))
}

/// Whether a service or check takes the port's `to` at the container's own address, which needs no publishing.
fn is_used_inside(group: Group<'_>, label: &str) -> Option<bool> {
    for task in group.tasks() {
        // Podman always offers the container's address.
        let offers_address =
            *task.driver().set()? == "podman" || task.config().get("advertise_ipv6_address").is_set()?;
        for service in task.services().all()? {
            let (own, mode) = (service.port().or("")?.value, service.address_mode().or_default()?.value);
            if own == label && (mode == "driver" || mode == "auto" && offers_address) {
                return Some(true);
            }
            for check in service.checks().all()? {
                if *check.port().or_if_empty(own)? == label && *check.address_mode().or("")? == "driver" {
                    return Some(true);
                }
            }
        }
    }
    Some(false)
}

fn not_forwarded<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, label: &str, port: Port<'a>) -> Option<()> {
    let to = port.to().set().filter(|to| to.value > 0)?;
    port.r#static().or(0).filter(|fixed| fixed.value != to.value)?;
    let service = services_on(group, label).find(|service| {
        service.address_mode().or_default().is_some_and(|mode| matches!(*mode, "auto" | "host"))
    })?;
    is_used_inside(group, label).filter(|is_used| !is_used)?;
    let message = format!(
        "nothing forwards the host's port to {to} for a task on the host's network; write `static = {to};` for `to`, or give the network `mode = \"bridge\";`"
    );
    cx.report(&PORT_NOT_FORWARDED, to.origin, message)
        .related(service.port().node().origin().value, "this registers the host's port");
    Some(())
}

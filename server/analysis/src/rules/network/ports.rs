//! The ports of a group's and its tasks' networks: their ranges, and what no two of them may share.

use rustc_hash::FxHashMap;

use crate::{
    job::{
        At, Many, Origin, View,
        effective::{self, Group, Ports},
        views::{NetworkResource, Port},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/network#port-parameters";

    /// A label names one port in the whole group. That includes the dynamic ports that Nomad adds for Connect, such as
    /// `connect-proxy-<service>`.
    DUPLICATE_PORT_LABEL = "duplicate-port-label", Validate, Error, Group {
        bad: "networks = [ { port.http.to = 80; } { port.http.to = 8080; } ];",
        good: r#"networks = [ { mode = "bridge"; port.http.to = 80; port.admin.to = 8080; } ];"#,
    }

    /// Two ports of a group reserve the same number on the same host network. In host mode, `ignoreCollision` allows it.
    STATIC_PORT_COLLISION = "static-port-collision", Validate, Error, Group {
        bad: "networks = [ { port.http.static = 8080; port.admin.static = 8080; } ];",
        good: "networks = [ { port.http.static = 8080; port.admin.static = 8081; } ];",
    }

    /// Programs can share a port only when they bind it on the host themselves. A forwarded port has one target.
    IGNORE_COLLISION_OUTSIDE_HOST_MODE = "ignore-collision-outside-host-mode", Validate, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; port.http = { static = 80; ignoreCollision = true; }; } ];"#,
        good: "networks = [ { port.http = { static = 80; ignoreCollision = true; }; } ];",
    }
}

const HIGHEST: i64 = 65535;

/// The static ports so far, by host network and number.
type Taken<'a> = FxHashMap<(&'a str, i64), At<i64>>;

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    let mut taken = Taken::default();
    // Where `static` works under `port`, nix-nomad merges those ports with `reservedPorts`.
    let is_one_list = cx.flavor.static_ports_work == Some(true);
    for network in group.networks().iter() {
        for port in in_order(*network, is_one_list) {
            cx.table(
                &[port],
                &[Row::between(Port::r#static, i64::MIN, HIGHEST), Row::between(Port::to, -1, HIGHEST)],
            );
            let may_share =
                port.ignore_collision().as_written().or_default().is_none_or(|ignore| ignore.value);
            collision(cx, &mut taken, port, may_share);
            ignore_collision(cx, group, *network, port);
        }
    }
    let task_networks = group.task_networks().flat_map(Many::iter);
    for port in task_networks.flat_map(|network| in_order(*network, is_one_list)) {
        cx.table(&[port], &[Row::between(Port::r#static, i64::MIN, HIGHEST)]);
        collision(cx, &mut taken, port, false);
    }
    labels(cx, group);
}

/// The order in which Nomad meets them, which decides the one that needs `ignoreCollision`.
fn in_order(network: NetworkResource<'_>, is_one_list: bool) -> impl Iterator<Item = Port<'_>> {
    let mut ports: Vec<_> =
        network.reserved_ports().iter().chain(network.port().iter()).map(|port| port.value).collect();
    if is_one_list {
        ports.sort_by_key(|port| port.node().name());
    }
    ports.into_iter()
}

fn collision<'a>(cx: &mut Cx<'_, 'a>, taken: &mut Taken<'a>, port: Port<'a>, may_share: bool) -> Option<()> {
    let number = port.r#static().set().filter(|number| number.value != 0)?;
    let first = taken.insert((port.host_network().as_written().or_default()?.value, number.value), number)?;
    if !may_share {
        let message = format!("another port of the group already reserves {number}; choose another number");
        cx.report_pair(&STATIC_PORT_COLLISION, number, first, message);
    }
    Some(())
}

fn ignore_collision<'a>(
    cx: &mut Cx<'_, 'a>,
    group: Group<'a>,
    network: NetworkResource<'a>,
    port: Port<'a>,
) -> Option<()> {
    let ignore = port.ignore_collision().set().filter(|ignore| ignore.value)?;
    let mode = network.mode().or_default().filter(|mode| mode.value != "host")?;
    // A misspelt mode may be meant for `"host"`.
    if !super::is_offered(&mode) && group.network_mode().is_some_and(|used| used.origin == mode.origin) {
        return None;
    }
    let message = format!("`ignoreCollision` needs host mode, and `mode` is {mode}; remove one of them");
    cx.report_pair(&IGNORE_COLLISION_OUTSIDE_HOST_MODE, ignore, mode, message);
    Some(())
}

fn labels<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    let ports = group.ports();
    let mut seen = FxHashMap::default();
    for port in &ports.known {
        let Some(first) = seen.insert(&*port.label, port.origin) else { continue };
        // nix-nomad throws on a name that is in both sets of one network, which has its own finding.
        let name = port.written.map_or("", |written| written.node().name());
        let is_in_both = |network: At<NetworkResource<'a>>| {
            [network.port(), network.reserved_ports()].iter().all(|ports| ports.get(name).set().is_some())
        };
        if cx.flavor.static_ports_work != Some(true) || !group.networks().iter().any(is_in_both) {
            duplicate(cx, port, first);
        }
    }
    // Two tasks may each have a label, as long as the group does not.
    for port in group.task_networks().flat_map(|networks| Ports::of(networks).known) {
        if let Some(&first) = seen.get(&*port.label) {
            duplicate(cx, &port, first);
        }
    }
    for service in group.services().iter() {
        let Some(label) = group.added_port(*service).flatten() else { continue };
        if let Some(port) = ports.get(&label).filter(|port| port.is_static(cx.flavor) == Some(true)) {
            let message = format!(
                "Connect adds a dynamic port `{label}`, which clashes with this static one; remove `static`, or rename the port"
            );
            cx.report(&DUPLICATE_PORT_LABEL, port.origin, message)
                .related(service.origin.key, "for this service");
        }
    }
}

fn duplicate(cx: &mut Cx<'_, '_>, port: &effective::Port<'_>, first: Origin) {
    let message = format!("the group already has a port `{}`; rename one of them", port.label);
    cx.report(&DUPLICATE_PORT_LABEL, port.origin, message).related(first.value, "the other one");
}

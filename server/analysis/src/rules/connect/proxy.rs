//! A sidecar's proxy: its upstreams, what it exposes, and transparent mode.

use std::net::IpAddr;

use nix::spelling;
use rustc_hash::FxHashMap;

use crate::{
    job::{
        At, View,
        effective::{Group, Ports},
        views::{ConsulProxy, ConsulSidecarService, ConsulTransparentProxy, ConsulUpstream, ServiceCheck},
    },
    rules::{
        Cx,
        registry::rules,
        service::{
            Service,
            addresses::{UNKNOWN_SERVICE_PORT, unknown_port},
        },
        table::alternatives,
    },
};

/// A bridged group with one service, which has a sidecar and the given options.
macro_rules! with_sidecar {
    ($options:literal, proxy: $proxy:literal) => {
        concat!(
            r#"networks = [ { mode = "bridge"; port.http = { }; } ]; services = [ { "#,
            $options,
            " connect.sidecarService.proxy = { ",
            $proxy,
            " }; } ];"
        )
    };
    (proxy: $proxy:literal) => {
        with_sidecar!(r#"port = "8080";"#, proxy: $proxy)
    };
}

rules! {
    page = "job-specification/proxy";

    /// A `tcp` check would only reach the proxy, which accepts connections whatever the state of the service.
    TCP_CHECK_WITH_SIDECAR = "tcp-check-with-sidecar", Validate, Error, Group {
        bad: with_sidecar!(r#"port = "8080"; checks = [ { type = "tcp"; interval = minute; timeout = second; } ];"#, proxy: ""),
        good: with_sidecar!(r#"port = "8080"; checks = [ { type = "http"; path = "/"; expose = true; interval = minute; timeout = second; } ];"#, proxy: ""),
    }

    /// `expose` opens a path for the check in the sidecar of a group's service. Nomad sets that up before it places the
    /// group, so the service's `port` has to be a number or a static port.
    CHECK_NOT_EXPOSABLE = "check-not-exposable", Validate, Error, Group {
        bad: with_sidecar!(r#"port = "http"; checks = [ { type = "http"; path = "/"; expose = true; interval = minute; timeout = second; } ];"#, proxy: ""),
        good: with_sidecar!(r#"port = "8080"; checks = [ { type = "http"; path = "/"; expose = true; interval = minute; timeout = second; } ];"#, proxy: ""),
    }

    /// An upstream names a service, and a port or socket at which the tasks reach it. Nomad checks neither, and hands
    /// Consul a proxy that cannot work.
    INCOMPLETE_UPSTREAM = "incomplete-upstream", Runtime, Error, Group {
        bad: with_sidecar!(proxy: r#"upstreams = [ { destinationName = "db"; } ];"#),
        good: with_sidecar!(proxy: r#"upstreams = [ { destinationName = "db"; localBindPort = 5432; } ];"#),
    }

    /// All upstreams of a group listen in one network namespace, so each needs its own address and port, or socket.
    UPSTREAM_COLLISION = "upstream-collision", Validate, Error, Group {
        bad: with_sidecar!(proxy: r#"upstreams = [ { destinationName = "a"; localBindPort = 81; } { destinationName = "b"; localBindPort = 81; } ];"#),
        good: with_sidecar!(proxy: r#"upstreams = [ { destinationName = "a"; localBindPort = 81; } { destinationName = "b"; localBindPort = 82; } ];"#),
    }

    /// Nomad takes any `meshGateway.mode`, and uses Consul's default unless it is `local`, `remote` or `none`.
    UNKNOWN_MESH_GATEWAY_MODE = "unknown-mesh-gateway-mode", Runtime, Warning, Group {
        bad: with_sidecar!(proxy: r#"upstreams = [ { destinationName = "db"; localBindPort = 5432; meshGateway.mode = "Local"; } ];"#),
        good: with_sidecar!(proxy: r#"upstreams = [ { destinationName = "db"; localBindPort = 5432; meshGateway.mode = "local"; } ];"#),
    }

    /// A transparent proxy takes over the group's traffic and its DNS. No other service of the group can have `connect`,
    /// and the network can only have `dns` with `noDns`.
    TRANSPARENT_PROXY_CONFLICT = "transparent-proxy-conflict", Validate, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; dns.servers = [ "10.0.0.2" ]; } ]; services = [ { connect.sidecarService.proxy.transparentProxy = { }; } ];"#,
        good: r#"networks = [ { mode = "bridge"; dns.servers = [ "10.0.0.2" ]; } ]; services = [ { connect.sidecarService.proxy.transparentProxy.noDns = true; } ];"#,
    }

    /// A transparent proxy's settings become firewall rules. Users are numbers up to 65535, networks are in CIDR
    /// notation, and inbound ports are numbers or the labels of static ports.
    INVALID_TRANSPARENT_PROXY_VALUE = "invalid-transparent-proxy-value", Validate, Error, Group {
        bad: with_sidecar!(proxy: r#"transparentProxy.excludeOutboundCidrs = [ "10.0.0.0" ];"#),
        good: with_sidecar!(proxy: r#"transparentProxy.excludeOutboundCidrs = [ "10.0.0.0/8" ];"#),
    }
}

const MESH_GATEWAY_MODES: [&str; 3] = ["local", "remote", "none"];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, sidecar: At<ConsulSidecarService<'a>>) {
    for kind in
        service.checks().iter().filter_map(|check| check.r#type().set()).filter(|kind| **kind == "tcp")
    {
        let message = "a service with a sidecar cannot have a `tcp` check; use an `http` check with `expose = true;`, or a script";
        cx.report(&TCP_CHECK_WITH_SIDECAR, kind.origin, message).related(sidecar.origin.key, "the sidecar");
    }
    let proxy = sidecar.proxy().inside();
    for upstream in proxy.upstreams().iter() {
        if let Some(port) = upstream.local_bind_port().set().filter(|port| u16::try_from(port.value).is_err())
        {
            let message = format!("the proxy cannot listen on port {port}; write a number from 1 to 65535");
            cx.report(&INCOMPLETE_UPSTREAM, port.origin, message);
        }
        incomplete_upstream(cx, *upstream);
        mesh_gateway_mode(cx, *upstream);
    }
    for path in proxy.expose().inside().paths().iter() {
        if path.listener_port().is_blank() == Some(true) {
            let message = "an exposed path needs `listenerPort`, the label of one of the group's ports";
            cx.report_key(&UNKNOWN_SERVICE_PORT, path.origin, message);
        } else if let Some(label) = path.listener_port().set().filter(|label| !label.contains("${")) {
            unknown_port(cx, &service.group.ports(), label);
        }
    }
    if let Some(transparent) = proxy.transparent_proxy().set() {
        transparent_values(cx, service.group, *transparent);
        transparent_conflicts(cx, service.group, *transparent);
    }
}

pub(super) fn exposed_checks<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) -> Option<()> {
    for check in service.checks().iter() {
        let Some(expose) = check.expose().set().filter(|expose| expose.value) else { continue };
        let message = if service.owner.is_some() {
            "only a check of a group's service can be exposed; move the service to the group, or remove `expose`"
        } else if !service.connect().inside().sidecar_service().is_set()? {
            "`expose` needs a proxy; give the service `connect.sidecarService = { };`, or remove it"
        } else {
            exposed_port(cx, service, *check, expose);
            continue;
        };
        cx.report(&CHECK_NOT_EXPOSABLE, expose.origin, message);
    }
    Some(())
}

fn exposed_port<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    check: ServiceCheck<'a>,
    expose: At<bool>,
) -> Option<()> {
    check.path().partial().set().filter(|path| path.text().starts_with('/'))?;
    check
        .r#type()
        .set()
        .filter(|kind| ["http", "grpc"].iter().any(|word| word.eq_ignore_ascii_case(kind)))?;
    let label =
        service.port().or_default().filter(|label| !label.parse::<i64>().is_ok_and(|number| number > 0))?;
    let ports = Some(service.group.ports()).filter(|ports| ports.is_complete)?;
    let has_number = match ports.get(*label).and_then(|port| port.written) {
        Some(port) => port.r#static().as_written().or_default()?.value > 0,
        None => false,
    };
    // A check with no port at all has its own finding.
    let has_no_port = label.is_empty() && check.port().as_written().is_blank()?;
    if !has_number && !has_no_port {
        let message = "with an exposed check, the service's `port` must be the number that the task listens on, such as `\"8080\"`, or a static port";
        cx.report_pair(&CHECK_NOT_EXPOSABLE, label, expose, message)
            .unless_added_by(ports.module_that_may_add(*label));
    }
    Some(())
}

fn incomplete_upstream<'a>(cx: &mut Cx<'_, 'a>, upstream: ConsulUpstream<'a>) -> Option<()> {
    let lacks_listener = upstream.local_bind_port().or_default()?.value == 0
        && upstream.local_bind_socket_path().is_blank()?;
    let missing = match (upstream.destination_name().is_blank()?, lacks_listener) {
        (true, true) => "`destinationName` and `localBindPort`",
        (true, false) => "`destinationName`, the service that it leads to",
        (false, true) => "`localBindPort`, the port at which tasks reach it",
        (false, false) => return None,
    };
    cx.report_key(&INCOMPLETE_UPSTREAM, upstream.origin(), format!("this upstream needs {missing}"));
    Some(())
}

fn mesh_gateway_mode<'a>(cx: &mut Cx<'_, 'a>, upstream: ConsulUpstream<'a>) -> Option<()> {
    let mode = upstream.mesh_gateway().inside().mode().set();
    let mode = mode.filter(|mode| !mode.is_empty() && !MESH_GATEWAY_MODES.contains(&mode.value))?;
    let fix = spelling::closest(*mode, MESH_GATEWAY_MODES)
        .and_then(|meant| cx.respell(mode.origin.value, *mode, meant));
    let message =
        format!("Nomad ignores the mesh gateway mode {mode}; write {}", alternatives(&MESH_GATEWAY_MODES));
    cx.report(&UNKNOWN_MESH_GATEWAY_MODE, mode.origin, message).fix(fix);
    Some(())
}

/// Finds upstreams that listen in the same place, across the group's sidecars.
pub(in crate::rules) fn check_group<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    let listener = |upstream: At<ConsulUpstream<'a>>| {
        let socket = upstream.local_bind_socket_path().as_written().or_default()?;
        if !socket.is_empty() {
            return Some(((socket.value, None), socket.origin));
        }
        let port = upstream.local_bind_port().set().filter(|port| port.value != 0)?;
        Some(((upstream.local_bind_address().as_written().or("")?.value, Some(port.value)), port.origin))
    };
    let proxies = group
        .services()
        .iter()
        .map(|service| service.connect().inside().sidecar_service().inside().proxy().inside());
    let mut seen = FxHashMap::default();
    for (place, origin) in
        proxies.flat_map(|proxy: ConsulProxy<'a>| proxy.upstreams().iter()).filter_map(listener)
    {
        let Some(first) = seen.insert(place, origin) else { continue };
        let shown = place
            .1
            .map_or_else(|| format!("`{}`", spelling::quote_short(place.0)), |port| format!("port {port}"));
        let message = format!("another upstream of the group already listens on {shown}; choose another");
        cx.report(&UPSTREAM_COLLISION, origin, message).related(first.value, "the other one");
    }
}

fn transparent_values<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, proxy: ConsulTransparentProxy<'a>) {
    let own_user = proxy.uid().set().filter(|uid| !uid.is_empty());
    for uid in proxy.exclude_uids().iter().chain(own_user).filter(|uid| !is_u16(uid)) {
        let message = format!("{uid} is no user ID; write a number from 0 to 65535");
        cx.report(&INVALID_TRANSPARENT_PROXY_VALUE, uid.origin, message);
    }
    for cidr in proxy.exclude_outbound_cidrs().iter().filter(|cidr| !is_cidr(cidr)) {
        let message = format!(
            "{cidr} is not in CIDR notation; write an address and a length, such as `\"10.0.0.0/8\"`"
        );
        cx.report(&INVALID_TRANSPARENT_PROXY_VALUE, cidr.origin, message);
    }
    let ports = Ports::of(group.networks());
    for label in proxy.exclude_inbound_ports().iter().filter(|label| !is_u16(label)) {
        if ports.get(*label).map_or(ports.is_complete, |port| port.is_static(cx.flavor) == Some(false)) {
            let message = format!(
                "{label} is neither a port number nor the label of a static port; write the number that the task listens on"
            );
            cx.report(&INVALID_TRANSPARENT_PROXY_VALUE, label.origin, message)
                .unless_added_by(ports.module_that_may_add(*label));
        }
    }
}

fn transparent_conflicts<'a>(
    cx: &mut Cx<'_, 'a>,
    group: Group<'a>,
    proxy: ConsulTransparentProxy<'a>,
) -> Option<()> {
    if let Some(second) = group.services().iter().filter_map(|service| service.connect().set()).nth(1) {
        let message = "with a transparent proxy, only one service of the group can have `connect`; move the others to another group";
        cx.report_key(&TRANSPARENT_PROXY_CONFLICT, proxy.origin(), message)
            .related(second.origin.key, "the second `connect`");
    }
    proxy.no_dns().or_default().filter(|no_dns| !no_dns.value)?;
    let dns = group.networks().iter().filter_map(|network| network.dns().set()).find(|dns| {
        [dns.servers(), dns.searches(), dns.options()]
            .into_iter()
            .any(|list| list.partial().iter().next().is_some())
    })?;
    let message =
        "a transparent proxy replaces the network's `dns`; set `noDns = true;` in it, or remove `dns`";
    cx.report_key(&TRANSPARENT_PROXY_CONFLICT, proxy.origin(), message)
        .related(dns.origin.key, "`dns` is set here");
    Some(())
}

fn is_u16(text: &str) -> bool {
    !text.starts_with('+') && text.parse::<u16>().is_ok()
}

fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let is_plain = length == "0" || !length.starts_with(['0', '+']);
    match (address.parse(), length.parse::<u8>()) {
        (Ok(IpAddr::V4(_)), Ok(0..=32)) | (Ok(IpAddr::V6(_)), Ok(0..=128)) => is_plain,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_cidr;

    #[test]
    fn cidrs_are_read_as_nomad_reads_them() {
        for text in ["0.0.0.0/0", "10.1.2.3/8", "10.0.0.1/32", "::/0", "fd00::/128", "::ffff:1.2.3.4/100"] {
            assert!(is_cidr(text), "{text}");
        }
        for text in [
            "",
            "10.0.0.0/",
            "10.0.0.0/33",
            "10.0.0.0/08",
            "10.0.0.0/+8",
            "010.0.0.0/8",
            "10/8",
            "fe80::1%eth0/64",
        ] {
            assert!(!is_cidr(text), "{text}");
        }
    }
}

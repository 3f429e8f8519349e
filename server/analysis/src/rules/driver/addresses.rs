//! The addresses that a container is given: its own, its DNS servers and its extra hosts.

use std::net::{IpAddr, Ipv6Addr};

use super::{Config, is_fixed, strings, text_of};
use crate::{
    base::Severity,
    job::{At, views::NetworkResource},
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-declare/task-driver/docker";

    /// An entry of `extra_hosts` is `name:address`, and a container's own addresses and DNS servers are given as
    /// numbers. It is an error where the task fails as it starts, and a warning where the value is dropped.
    INVALID_CONTAINER_ADDRESS = "invalid-container-address", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; extra_hosts = [ "db 10.0.0.5" ]; };"#,
        good: r#"config = { image = "nginx:1.27"; extra_hosts = [ "db:10.0.0.5" ]; };"#,
    }

    /// Docker gives a container a fixed address or aliases only in a network that was made with
    /// `docker network create`. Name that network in `network_mode`.
    NEEDS_DOCKER_NETWORK = "needs-docker-network", Runtime, Warning, Task {
        bad: r#"config = { image = "nginx:1.27"; network_aliases = [ "web" ]; };"#,
        good: r#"config = { image = "nginx:1.27"; network_aliases = [ "web" ]; network_mode = "shop"; };"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    for entry in strings(config.node.get("extra_hosts")) {
        extra_host(cx, config, entry);
    }
    own_addresses(cx, config);
    group_servers(cx, config);
    if config.driver == "docker" {
        needs_network(cx, config);
    }
}

fn is_ip(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

/// In any of the forms that Go reads.
fn is_mac(text: &str) -> bool {
    let digits = text.chars().filter(|c| !":-.".contains(*c));
    digits.clone().all(|c| c.is_ascii_hexdigit()) && matches!(digits.count(), 12 | 16 | 40)
}

fn extra_host<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>, entry: At<&str>) -> Option<()> {
    let is_docker = config.driver == "docker";
    let (name, address) = entry.split_once(':').unwrap_or((&entry, ""));
    if !is_fixed(address) || !is_fixed(name) && address != "host-gateway" {
        return None;
    }
    let (message, fails) = if name.is_empty() || address.is_empty() {
        (format!("`extra_hosts` has {entry}, which must be `\"name:address\"`"), true)
    } else if address == "host-gateway" {
        // Nomad writes the hosts file itself for a container that joins the group's namespace.
        config.group.network_mode().filter(|mode| is_docker && mode.value == "bridge")?;
        text_of(config.node.get("network_mode")).filter(|mode| mode.is_empty())?;
        (
            "in a group's `bridge` network, `extra_hosts` cannot use `host-gateway`; write an IP address"
                .to_owned(),
            true,
        )
    } else if is_ip(address.trim()) {
        return None;
    } else {
        let advice =
            if is_ip(name) { "put the name first" } else { "give an IP address after the first colon" };
        (format!("`extra_hosts` has {entry}, which must be `\"name:address\"`; {advice}"), is_docker)
    };
    report(cx, entry, message, fails);
    Some(())
}

fn own_addresses<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    type Test = fn(&str) -> bool;
    let is_ipv6 = |text: &str| text.parse::<Ipv6Addr>().is_ok();
    let rows: &[(&str, Test, &str, bool)] = match config.driver {
        "docker" => &[
            ("ipv4_address", is_ip, "IPv4 address", true),
            ("ipv6_address", is_ipv6, "IPv6 address", true),
            ("mac_address", is_mac, "MAC address", true),
            ("dns_servers", is_ip, "IP address", false),
        ],
        _ => &[
            ("ipv4_address", is_ip, "IP address", false),
            ("ipv6_address", is_ip, "IP address", false),
            ("static_ips", is_ip, "IP address", false),
            ("static_mac", is_mac, "MAC address", false),
        ],
    };
    for &(key, is_valid, what, fails) in rows {
        for text in strings(config.node.get(key)).filter(|text| is_fixed(text) && !is_valid(text)) {
            let effect = if fails { "" } else { ", so the driver drops it" };
            report(
                cx,
                text,
                format!("`{key}` has {text}, which is no {what}{effect}; write only the address"),
                fails,
            );
        }
    }
}

/// Docker only copies them into `resolv.conf`.
fn group_servers<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let network = config.group.networks().node().as_written().as_many::<NetworkResource>();
    let servers = network.iter().next()?.dns().inside().servers().node();
    for server in strings(servers).filter(|server| is_fixed(server) && !is_ip(server)) {
        let fails = config.driver == "podman";
        // A resolver reads an IPv6 address with its zone.
        if fails || !server.contains('%') {
            report(
                cx,
                server,
                format!("the DNS server {server} is no IP address; write only the address"),
                fails,
            );
        }
    }
    Some(())
}

fn report(cx: &mut Cx<'_, '_>, text: At<&str>, message: String, fails: bool) {
    let severity = if fails { Severity::Error } else { Severity::Warning };
    cx.report(&INVALID_CONTAINER_ADDRESS, text.origin, message).severity(severity);
}

fn needs_network<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let keys = ["ipv4_address", "ipv6_address", "network_aliases"].map(|key| config.node.get(key));
    let key = keys.into_iter().find(|&key| strings(key).next().is_some())?;
    text_of(config.node.get("network_mode"))
        .filter(|mode| matches!(*mode, "" | "default" | "bridge" | "host" | "none"))?;
    let message =
        format!("`{}` works only in a Docker network of your own; name one in `network_mode`", key.name());
    cx.report_key(&NEEDS_DOCKER_NETWORK, key.origin(), message);
    Some(())
}

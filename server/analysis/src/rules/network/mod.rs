//! A group's `networks`, and the deprecated ones of its tasks.

pub(super) mod ports;
pub(super) mod published;

use nix::spelling;

use super::{Cx, registry::rules};
use crate::job::{
    At,
    effective::{Group, service_names::substitute},
    views::{Job, NetworkResource},
};

rules! {
    page = "job-specification/network";

    /// Nomad takes any `mode`, and then looks for a node that offers it. Nodes offer `host`, `bridge` and
    /// `cni/<name>`, and `none` needs nothing, so a group with any other mode is never placed.
    UNKNOWN_NETWORK_MODE = "unknown-network-mode", Runtime, Error, Group {
        bad: r#"networks = [ { mode = "bridged"; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ];"#,
    }

    /// A `hostname` is a DNS name: parts of 1 to 63 bytes with dots between them, and 255 bytes in all. One with
    /// variables is checked on the client.
    INVALID_HOSTNAME = "invalid-hostname", Validate, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; hostname = "web..internal"; } ];"#,
        good: r#"networks = [ { mode = "bridge"; hostname = "web.internal"; } ];"#,
    }

    /// Only a network namespace that Docker creates can have a `hostname`. The allocation fails in host mode, and when
    /// any task of the group uses another driver.
    HOSTNAME_UNSUPPORTED = "hostname-unsupported", Runtime, Error, Group {
        bad: r#"networks = [ { hostname = "web"; } ];"#,
        good: r#"networks = [ { mode = "bridge"; hostname = "web"; } ];"#,
    }

    /// A network's `device` is part of what Nomad reports about a node. In a job it is discarded.
    NETWORK_DEVICE_IGNORED = "network-device-ignored", Runtime, Warning, Group {
        bad: r#"networks = [ { device = "eth1"; port.http = { }; } ];"#,
        good: r#"networks = [ { port.http.hostNetwork = "private"; } ];"#,
    }

    /// Networks under a task's `resources` are deprecated since Nomad 0.12. They belong to the group.
    TASK_NETWORK = "task-network", Validate, Warning, Group {
        bad: "task.server.resources.networks = [ { port.http = { }; } ];",
        good: "networks = [ { port.http = { }; } ];",
    }
}

const MODES: [&str; 3] = ["host", "bridge", "none"];

/// The drivers that are known to join a network namespace, not to create it.
const JOINING_DRIVERS: [&str; 5] = ["exec", "raw_exec", "java", "qemu", "podman"];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    for group in job.groups() {
        for network in group.networks().iter() {
            hostname_syntax(cx, group, *network);
            if let Some(device) = network.device().partial().set().filter(|device| !device.text().is_empty())
            {
                let message =
                    "Nomad discards a network's `device`; choose the interface with a port's `hostNetwork`";
                cx.report_key(&NETWORK_DEVICE_IGNORED, device.origin, message);
            }
        }
        if group.networks().iter().next().is_some() {
            mode(cx, group);
            hostname_support(cx, group);
            published::check(cx, group);
        }
        for networks in group.task_networks() {
            if networks.iter().next().is_some() {
                let message = "a task's own `networks` are deprecated; move them to the group's `networks`";
                cx.report_key(&TASK_NETWORK, networks.node().origin(), message);
            }
        }
        ports::check(cx, group);
    }
}

/// Whether the mode gives the allocation an address of its own.
pub(super) fn is_bridged(mode: &str) -> bool {
    mode == "bridge" || mode.starts_with("cni/")
}

fn is_offered(mode: &str) -> bool {
    MODES.contains(&mode) || mode.strip_prefix("cni/").is_some_and(|name| !name.is_empty())
}

fn mode<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let mode = group.network_mode().filter(|mode| !is_offered(mode))?;
    let fix = spelling::closest(*mode, MODES).and_then(|meant| cx.respell(mode.origin.value, *mode, meant));
    let message = format!(
        "no node offers the network mode {mode}, so the group is never placed; write `\"host\"`, `\"bridge\"`, `\"none\"` or `\"cni/<name>\"`"
    );
    cx.report(&UNKNOWN_NETWORK_MODE, mode.origin, message).fix(fix);
    Some(())
}

fn hostname_syntax<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, network: NetworkResource<'a>) -> Option<()> {
    let written = network.hostname().set().filter(|name| !name.is_empty())?;
    let name = substitute(*written, |variable| {
        Some(Some(group.job_variable(variable, None)?.unwrap_or("x").into()))
    })?;
    let fault = dns_name_fault(&name)?;
    cx.report(&INVALID_HOSTNAME, written.origin, format!("the hostname {written} is no DNS name: {fault}"));
    Some(())
}

/// Nomad looks at lengths only. Names with escapes are not checked.
fn dns_name_fault(name: &str) -> Option<&'static str> {
    let name = name.strip_suffix('.').unwrap_or(name);
    if name.is_empty() || name.contains('\\') {
        None
    } else if name.split('.').any(str::is_empty) {
        Some("it has a dot with nothing before it; remove that dot")
    } else if name.split('.').any(|part| part.len() > 63) {
        Some("a part between dots can have at most 63 bytes")
    } else {
        (name.len() > 255).then_some("it can have at most 255 bytes")
    }
}

fn hostname_support<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let hostname = group.network()??.hostname().partial().set().filter(|name| !name.text().is_empty())?;
    let mode = group.network_mode()?;
    if *mode == "host" {
        let message = "`hostname` fails the allocation in host mode; set `mode = \"bridge\";`, or remove it";
        cx.report_pair(&HOSTNAME_UNSUPPORTED, hostname, mode, message);
    } else if is_offered(&mode) {
        let driver: At<&str> = group
            .tasks()
            .filter(|task| task.resources().inside().networks().is_empty_as_written() == Some(true))
            .filter_map(|task| task.driver().set())
            .find(|driver| JOINING_DRIVERS.contains(&driver.value))?;
        let message = format!(
            "`hostname` fails the allocation unless every task uses Docker, and one uses {driver}; remove it"
        );
        cx.report_pair(&HOSTNAME_UNSUPPORTED, hostname, driver, message);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::dns_name_fault;

    #[test]
    fn dns_names_are_judged_by_length_alone() {
        let longest = vec!["a".repeat(63); 4].join(".");
        for name in [".", "web.", "my_web 1", "-", &"a".repeat(63), &longest] {
            assert_eq!(dns_name_fault(name), None, "{name}");
        }
        for name in ["..", ".web", "a..b", "web..", &"a".repeat(64), &format!("{longest}.a")] {
            assert!(dns_name_fault(name).is_some(), "{name}");
        }
    }
}

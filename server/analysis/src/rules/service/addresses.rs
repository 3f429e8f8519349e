//! How services and checks find their address: `port`, `addressMode` and `address`.

use super::{Service, reach, suggest};
use crate::{
    job::{At, View, effective::Ports, views::ServiceCheck as Check},
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/service#address_mode";

    /// The `port` of a service or a check, and the `listenerPort` of an exposed path, is the label of a port in the
    /// group's first network. Nomad validates that for a task's services. For a group's, it fails when the client
    /// registers the service.
    UNKNOWN_SERVICE_PORT = "unknown-service-port", Runtime, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; port.http.to = 80; } ]; services = [ { port = "https"; } ];"#,
        good: r#"networks = [ { mode = "bridge"; port.http.to = 80; } ]; services = [ { port = "http"; } ];"#,
    }

    /// A task's service or check takes a number for `port` only with `addressMode = "driver"`, which a check does not
    /// inherit from its service. A check's number is positive.
    NUMERIC_SERVICE_PORT = "numeric-service-port", Validate, Error, Task {
        bad: r#"services = [ { port = "8080"; } ];"#,
        good: r#"services = [ { port = "8080"; addressMode = "driver"; } ];"#,
    }

    /// An `http`, `tcp` or `grpc` check connects to its own `port`, or else to its service's.
    CHECK_WITHOUT_PORT = "check-without-port", Validate, Error, Group {
        bad: r#"services = [ { checks = [ { type = "tcp"; interval = minute; timeout = second; } ]; } ];"#,
        good: r#"networks = [ { port.db = { }; } ]; services = [ { port = "db"; checks = [ { type = "tcp"; interval = minute; timeout = second; } ]; } ];"#,
    }

    /// Only a task has a driver's address, and only a group has the allocation's.
    MISPLACED_ADDRESS_MODE = "misplaced-address-mode", Validate, Error, Group {
        bad: r#"services = [ { addressMode = "driver"; } ];"#,
        good: r#"task.server.services = [ { addressMode = "driver"; } ];"#,
    }

    /// In host mode an allocation has no address of its own, so the service or check cannot be registered.
    ALLOC_ADDRESS_IN_HOST_MODE = "alloc-address-in-host-mode", Runtime, Error, Group {
        bad: r#"services = [ { addressMode = "alloc"; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { addressMode = "alloc"; } ];"#,
    }

    /// A service's `address` replaces the one that `addressMode` would choose. Nomad refuses the two together.
    ADDRESS_WITH_ADDRESS_MODE = "address-with-address-mode", Validate, Error, Group {
        bad: r#"services = [ { address = "db.example.com"; addressMode = "host"; } ];"#,
        good: r#"services = [ { address = "db.example.com"; } ];"#,
    }

    /// Nomad accepts the service, but the client finds no address to register: a check has an `addressMode` although
    /// its service has an `address`, a port's number is not from 1 to 65535, or the driver's address is asked of a
    /// group, of a driver that has none, or by a check whose port has no `to`.
    UNRESOLVABLE_ADDRESS = "unresolvable-address", Runtime, Error, Group {
        bad: r#"services = [ { port = "0"; } ];"#,
        good: r#"services = [ { port = "8080"; } ];"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) {
    let ports = service.owner.map_or_else(|| service.group.ports(), |task| task.ports());
    let mode = service.address_mode().or_default();
    if let Some(mode) = mode {
        address_mode(cx, service, None, mode, true);
        reach::through_driver(cx, service, &ports, mode, service.port().as_written().set(), false);
    }
    if let Some(label) = service.port().set().filter(|label| !label.is_empty()) {
        port(cx, service, &ports, label, mode, false);
    }
    for check in service.checks().iter() {
        check_address(cx, service, &ports, *check);
    }
}

fn check_address<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    ports: &Ports<'a>,
    check: Check<'a>,
) -> Option<()> {
    let (kind, mode) = (check.r#type().set()?, check.address_mode().or_if_empty("auto"));
    let connects = matches!(*kind, "http" | "tcp" | "grpc") && !super::checks::lacks_consul(service, &kind);
    if let Some(mode) = mode {
        address_mode(cx, service, Some(check), mode, connects);
    }
    if !connects {
        return None;
    }
    let label =
        if check.port().as_written().is_blank()? { service.port() } else { check.port() }.or_default()?;
    if !label.is_empty() {
        mode.and_then(|mode| reach::through_driver(cx, service, ports, mode, Some(label), true));
        reach::number_on_host(cx, service, ports, check, label);
        return port(cx, service, ports, label, mode, true);
    }
    // A terminating gateway gets a port from Nomad.
    if !service.connect().inside().gateway().inside().terminating().is_set()? {
        let message = format!("a check of type {kind} needs a `port`, its own or its service's");
        cx.report_key(&CHECK_WITHOUT_PORT, check.origin(), message);
    }
    Some(())
}

/// `is_used` is false for a check that connects to nothing.
fn address_mode<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    check: Option<Check<'a>>,
    mode: At<&'a str>,
    is_used: bool,
) -> Option<()> {
    let is_alloc = matches!(*mode, "alloc" | "alloc_ipv6");
    if *mode == "driver" && service.owner.is_none() {
        // Nomad validates the mode of a group's check only if the check is tied to a task.
        let is_validated = match check {
            Some(check) => {
                !(check.task().as_written().is_blank()? && service.task().as_written().is_blank()?)
            }
            None => true,
        };
        let rule =
            if is_validated { &MISPLACED_ADDRESS_MODE } else { is_used.then_some(&UNRESOLVABLE_ADDRESS)? };
        let message = "only a task's services and checks can use the `\"driver\"` address; write `\"alloc\"` or `\"host\"`, or move the service into the task";
        cx.report(rule, mode.origin, message);
    } else if is_alloc && service.owner.is_some() {
        let message = format!(
            "only a group's services and checks can use the {mode} address; write `\"driver\"` or `\"host\"`, or move the service to the group"
        );
        cx.report(&MISPLACED_ADDRESS_MODE, mode.origin, message);
    }
    if *mode == "auto" || !is_used {
        return None;
    }
    if let Some(address) = service.address().partial().set().filter(|address| !address.text().is_empty()) {
        let message =
            format!("`addressMode` cannot be {mode} when the service has an `address`; remove one of them");
        let rule = if check.is_some() { &UNRESOLVABLE_ADDRESS } else { &ADDRESS_WITH_ADDRESS_MODE };
        cx.report_pair(rule, mode, address, message);
    }
    if is_alloc {
        let network = service.group.network_mode().filter(|network| network.value == "host")?;
        let message = format!(
            "a group in host mode has no {mode} address; remove `addressMode`, or give the network `mode = \"bridge\";`"
        );
        cx.report_pair(&ALLOC_ADDRESS_IN_HOST_MODE, mode, network, message);
    }
    Some(())
}

fn port<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    ports: &Ports<'a>,
    label: At<&'a str>,
    mode: Option<At<&'a str>>,
    is_check: bool,
) -> Option<()> {
    let in_task = service.owner.is_some();
    let Ok(number) = label.parse::<i64>() else {
        // A task's labels are looked up before their variables are replaced.
        return if in_task || !label.contains("${") { unknown_port(cx, ports, label) } else { None };
    };
    if !(in_task && is_check || ports.lacks(*label)) {
        return None;
    }
    if in_task && mode.is_some_and(|mode| *mode != "driver") {
        let what = if is_check { "check" } else { "service" };
        let message = format!(
            "a task's {what} takes the number {label} only with its own `addressMode = \"driver\";`; set that, or write a port's label"
        );
        cx.report(&NUMERIC_SERVICE_PORT, label.origin, message);
    } else if number <= 0 && (in_task || service.address().as_written().is_blank()?) {
        let rule = if in_task && is_check { &NUMERIC_SERVICE_PORT } else { &UNRESOLVABLE_ADDRESS };
        cx.report(rule, label.origin, format!("the port {label} must be above zero"));
    } else if number > 65535 {
        cx.report(&UNRESOLVABLE_ADDRESS, label.origin, format!("the port {label} must be at most 65535"));
    }
    Some(())
}

/// Reports `label` if the allocation will have no such port.
pub(in crate::rules) fn unknown_port(cx: &mut Cx<'_, '_>, ports: &Ports<'_>, label: At<&str>) -> Option<()> {
    let usable = ports.iter().filter(|port| !port.is_shadowed).map(|port| &*port.label);
    if !ports.is_complete || usable.clone().any(|usable| usable == *label) {
        return None;
    }
    if let Some(port) = ports.get(*label) {
        let message = format!(
            "the port {label} is not in the group's first network, the only one that counts; move it there"
        );
        cx.report(&UNKNOWN_SERVICE_PORT, label.origin, message)
            .related(port.origin.key, "it is defined here");
    } else {
        let (advice, fix) = suggest(cx, label, usable);
        let advice = advice.as_deref().unwrap_or("; add it under `port` in the group's `networks`");
        cx.report(&UNKNOWN_SERVICE_PORT, label.origin, format!("no port has the label {label}{advice}"))
            .fix(fix)
            .unless_added_by(ports.unseen_module);
    }
    Some(())
}

//! Services and checks whose address mode does not lead to the task.

use super::{Service, addresses::UNRESOLVABLE_ADDRESS};
use crate::{
    job::{At, effective::Ports, views::ServiceCheck as Check},
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/service#address_mode";

    /// The client registers the service or check, but at a place where the task does not listen. A check does not
    /// inherit `addressMode`, and takes a number for a port of the host. The `driver` address has a port only if the
    /// port has `to`, and an IP address only if the container has a network of its own.
    UNREACHABLE_ADDRESS = "unreachable-address", Runtime, Warning, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; services = [ { port = "80"; addressMode = "alloc"; checks = [ { type = "tcp"; interval = minute; timeout = second; } ]; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { port = "80"; addressMode = "alloc"; checks = [ { type = "tcp"; addressMode = "alloc"; interval = minute; timeout = second; } ]; } ];"#,
    }
}

/// The built-in drivers that never tell the client an address.
const DRIVERS_WITHOUT_ADDRESS: [&str; 3] = ["exec", "raw_exec", "java"];

/// Judges a task's service, or its check if `is_check`, that asks for the driver's address.
pub(super) fn through_driver<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    ports: &Ports<'a>,
    mode: At<&'a str>,
    label: Option<At<&'a str>>,
    is_check: bool,
) -> Option<()> {
    let task = service.owner.filter(|_| *mode == "driver")?;
    service.address().as_written().is_blank().filter(|&is_blank| is_blank)?;
    if is_check {
        service.provided_by("consul")?;
    }
    let driver = task.driver().set()?;
    if DRIVERS_WITHOUT_ADDRESS.contains(&driver) {
        let message = format!(
            "the driver {driver} gives a task no address, so the task fails; write `\"host\"`, or move the service to the group and write `\"alloc\"`"
        );
        cx.report_pair(&UNRESOLVABLE_ADDRESS, mode, driver, message);
        return Some(());
    }
    let port =
        label.and_then(|label| Some((label, Ports::of(service.group.networks()).get(&label)?.written?)));
    if let Some((label, port)) =
        port.filter(|(label, _)| ports.get(label).is_some_and(|port| !port.is_shadowed))
        && port.to().or(0)?.value == 0
    {
        let (rule, effect) = match is_check {
            true => (&UNRESOLVABLE_ADDRESS, "the check has no port and the task fails"),
            false => (&UNREACHABLE_ADDRESS, "the service is registered with port 0"),
        };
        let message = format!(
            "the `\"driver\"` address takes a port's `to`, and {label} has none, so {effect}; set `to`, or write the number as `port`"
        );
        cx.report(rule, mode.origin, message).related(port.label().node().origin().key, "the port");
        return Some(());
    }
    let network =
        service.group.network_mode().filter(|network| **network == "bridge" && *driver == "docker")?;
    task.config().get("network_mode").is_set().filter(|is_set| !is_set)?;
    let message = "Docker knows no address of a container in the group's `\"bridge\"` network; move the service to the group, and write `\"alloc\"`";
    cx.report_pair(&UNREACHABLE_ADDRESS, mode, network, message);
    Some(())
}

/// Judges a check of a group's service that connects to `label` on the host.
pub(super) fn number_on_host<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    ports: &Ports<'a>,
    check: Check<'a>,
    label: At<&'a str>,
) -> Option<()> {
    let number = label.parse::<u16>().ok().filter(|&number| number > 0 && service.owner.is_none())?;
    service.group.network_mode().filter(|network| **network == "bridge")?;
    let is_plain = check.address_mode().is_blank()?
        && service.address().is_blank()?
        && !check.expose().or_default()?.value
        && ports.lacks(&label);
    let may_be_forwarded = ports
        .iter()
        .filter_map(|port| port.written)
        .any(|port| port.r#static().or(0).is_none_or(|fixed| fixed.value == i64::from(number)));
    let has_sidecar = service.connect().inside().sidecar_service().is_set()?;
    // A `tcp` check beside a sidecar has its own finding.
    if is_plain && !may_be_forwarded && !(has_sidecar && *check.r#type().set()? == "tcp") {
        let setting = if has_sidecar { "expose = true;" } else { "addressMode = \"alloc\";" };
        let message = format!(
            "this check connects to port {number} of the host, not of the group's `\"bridge\"` network; give it `{setting}`, or a port's label"
        );
        cx.report_key(&UNREACHABLE_ADDRESS, check.r#type().node().origin(), message)
            .related(label.origin.value, "the port");
    }
    Some(())
}

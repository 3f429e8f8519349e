//! What Nomad accepts in a service, and Consul or the client then refuses to register.

use std::net::IpAddr;

use nix::{eval::HOLE, spelling};

use super::Service;
use crate::{
    base::Severity,
    job::{At, Many, effective::service_names::substitute, views::ServiceCheck as Check},
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/service";

    /// Consul refuses a service, or its sidecar, unless each key of `meta` is 1 to 128 letters, digits, `_` and `-`,
    /// and does not start with `consul-`. A value has at most 512 bytes. There are at most 64 keys, and Nomad adds one
    /// to a service's.
    INVALID_SERVICE_META = "invalid-service-meta", Runtime, Error, Group {
        bad: r#"services = [ { meta."metrics.path" = "/metrics"; } ];"#,
        good: r#"services = [ { meta.metrics_path = "/metrics"; } ];"#,
    }

    /// A tagged address is an IPv4 address, or any host with a port. An IPv6 address needs brackets and a port. Consul
    /// also wants an address of the right family under `lan_ipv4`, `wan_ipv4` and `lan_ipv6`.
    INVALID_TAGGED_ADDRESS = "invalid-tagged-address", Runtime, Error, Group {
        bad: r#"services = [ { taggedAddresses.public = "web.example.com"; } ];"#,
        good: r#"services = [ { taggedAddresses.public = "web.example.com:443"; } ];"#,
    }

    /// Consul refuses a service with a DNS weight above 65535.
    SERVICE_WEIGHT_TOO_HIGH = "service-weight-too-high", Runtime, Error, Group {
        bad: "services = [ { weights.passing = 100000; } ];",
        good: "services = [ { weights.passing = 100; } ];",
    }

    /// A failing check warns before it turns critical. Consul refuses the service if `failuresBeforeWarning` is above
    /// `failuresBeforeCritical`, which is 0 by default.
    WARNING_AFTER_CRITICAL = "warning-after-critical", Runtime, Error, Group {
        bad: r#"services = [ { port = "80"; checks = [ { type = "tcp"; failuresBeforeWarning = 2; interval = minute; timeout = second; } ]; } ];"#,
        good: r#"services = [ { port = "80"; checks = [ { type = "tcp"; failuresBeforeWarning = 2; failuresBeforeCritical = 4; interval = minute; timeout = second; } ]; } ];"#,
    }
}

const MOST_KEYS: usize = 64;
const LONGEST_KEY: usize = 128;
const LONGEST_VALUE: usize = 512;
const HIGHEST_WEIGHT: i64 = 65535;

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) {
    let sidecar = service.connect().inside().sidecar_service().inside();
    meta(cx, service, service.meta(), Holder::Service);
    meta(cx, service, service.canary_meta(), Holder::Canary);
    meta(cx, service, sidecar.meta(), Holder::Sidecar);
    for (tag, address) in service.tagged_addresses().partial().entries() {
        let address = address.set().filter(|address| !address.has_holes()).map(|it| it.map(|_| it.text()));
        address.and_then(|address| tagged_address(cx, service, &tag, address));
    }
    let weights = service.weights().inside();
    for weight in [weights.passing(), weights.warning()].into_iter().filter_map(|weight| weight.set()) {
        if weight.value > HIGHEST_WEIGHT && service.provided_by("consul").is_some() {
            let message = format!("Consul refuses the weight {weight}; write at most {HIGHEST_WEIGHT}");
            cx.report(&SERVICE_WEIGHT_TOO_HIGH, weight.origin, message);
        }
    }
    for check in service.checks().iter() {
        thresholds(cx, service, *check);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Service,
    Canary,
    Sidecar,
}

fn meta<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    meta: Many<'a, &'a str>,
    holder: Holder,
) -> Option<()> {
    let entries = meta.partial().entries();
    entries.clone().next()?;
    service.provided_by("consul")?;
    // Without canaries, Consul never sees theirs.
    let is_unused = holder == Holder::Canary && service.group.canaries()?.value == 0;
    let severity = if is_unused { Severity::Warning } else { Severity::Error };
    for (key, value) in entries.clone() {
        if let Some(fault) = key_fault(service, &key) {
            let message = format!("Consul refuses the service, since the key {key} {fault}");
            cx.report_key(&INVALID_SERVICE_META, key.origin, message).severity(severity);
        }
        let Some(value) = value.set() else { continue };
        if let Some(length) = fixed_part(value.text()).map(|text| text.len()).filter(|&it| it > LONGEST_VALUE)
        {
            let message = format!(
                "Consul refuses the service, since this value has {length} bytes; it can have at most {LONGEST_VALUE}"
            );
            cx.report(&INVALID_SERVICE_META, value.origin, message).severity(severity);
        }
    }
    let adds_source = holder != Holder::Sidecar && entries.clone().all(|(key, _)| *key != "external-source");
    let (count, most) = (entries.count(), MOST_KEYS - usize::from(adds_source));
    if count > most {
        let name = meta.node().name();
        let message = format!(
            "Consul refuses the service, since `{name}` has {count} keys; it can have at most {most}"
        );
        cx.report_key(&INVALID_SERVICE_META, meta.node().origin(), message).severity(severity);
    }
    Some(())
}

/// What is left of `text` if its variables and unknown parts are empty.
fn fixed_part(text: &str) -> Option<String> {
    Some(substitute(text, |_| Some(Some("".into())))?.replace(HOLE, ""))
}

fn key_fault(service: Service<'_>, key: &str) -> Option<String> {
    let fixed = fixed_part(key)?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let may_be_mesh_gateway = || {
        service.connect().inside().gateway().inside().mesh().is_set() != Some(false)
            || service.kind().or("").is_none_or(|kind| *kind == "mesh-gateway")
    };
    if key.is_empty() {
        Some("is empty; give it a name".to_owned())
    } else if let Some(other) = fixed.chars().find(|&c| !is_allowed(c)) {
        let other = spelling::quote(&other.to_string());
        Some(format!("has `{other}`; write only letters, digits, `_` and `-`"))
    } else if fixed.len() > LONGEST_KEY {
        Some(format!("has {} characters; it can have at most {LONGEST_KEY}", fixed.len()))
    } else {
        let is_reserved =
            key.starts_with("consul-") && !(key == "consul-wan-federation" && may_be_mesh_gateway());
        is_reserved.then(|| "starts with `consul-`, which Consul keeps for itself; rename it".to_owned())
    }
}

fn tagged_address<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, tag: &str, address: At<&str>) -> Option<()> {
    let fault = address_fault(tag, Some(*address).filter(|address| !address.contains("${"))?)?;
    service.provided_by("consul")?;
    let message = format!("the service cannot be registered with the tagged address {address}; {fault}");
    cx.report(&INVALID_TAGGED_ADDRESS, address.origin, message);
    Some(())
}

fn address_fault(tag: &str, address: &str) -> Option<&'static str> {
    const IPV6: &str = "write an IPv6 address in brackets and with a port, such as `\"[2001:db8::1]:443\"`";
    let (host, port) = match (address.strip_prefix('['), address.split_once(':')) {
        (Some(rest), _) => match rest.split_once("]:") {
            Some(parts) => parts,
            None => return Some(IPV6),
        },
        (None, Some((_, rest))) if rest.starts_with("//") => return Some("leave out the scheme"),
        (None, Some((_, rest))) if rest.contains(':') => return Some(IPV6),
        (None, Some(parts)) => parts,
        (None, None) if address.parse::<IpAddr>().is_ok() => (address, ""),
        (None, None) => return Some("write an IP address, or a host name with a port"),
    };
    let is_ipv4 = host.parse().ok().map(|ip: IpAddr| ip.to_canonical().is_ipv4());
    match tag {
        _ if !port.is_empty() && port.parse::<i64>().is_err() => Some("write a number as its port"),
        "lan_ipv4" | "wan_ipv4" if is_ipv4 != Some(true) => Some("this tag needs an IPv4 address"),
        // Consul does not look at `wan_ipv6`.
        "lan_ipv6" if is_ipv4 != Some(false) => Some("this tag needs an IPv6 address"),
        _ => None,
    }
}

fn thresholds<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, check: Check<'a>) -> Option<()> {
    let warning = check.failures_before_warning().set().filter(|count| count.value > 0)?;
    check.r#type().set().filter(|kind| matches!(**kind, "http" | "tcp" | "grpc"))?;
    service.provided_by("consul")?;
    let critical = check.failures_before_critical().or_default().filter(|it| it.value < warning.value)?;
    let message = format!(
        "Consul refuses a check whose `failuresBeforeWarning` ({warning}) is above its `failuresBeforeCritical` ({critical}); set that to at least {warning}"
    );
    cx.report_pair(&WARNING_AFTER_CRITICAL, warning, critical, message);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::address_fault;

    #[test]
    fn tagged_addresses_are_read_as_the_client_reads_them() {
        for address in ["10.0.0.1", "10.0.0.1:80", "10.0.0.1:", "web:80", ":80", "[::1]:80", "[web]:80"] {
            assert_eq!(address_fault("public", address), None, "{address}");
        }
        for address in ["", "web", "::1", "[::1]", "10.0.0.1:http", "https://web", "10.0.0.0/8", "10.0.0.256"]
        {
            assert!(address_fault("public", address).is_some(), "{address}");
        }
    }

    #[test]
    fn some_tags_want_one_family() {
        assert!(address_fault("wan_ipv4", "web:80").is_some());
        assert!(address_fault("lan_ipv6", "10.0.0.1").is_some());
        assert_eq!(address_fault("lan_ipv6", "[fd00::1]:80"), None);
        assert_eq!(address_fault("lan_ipv4", "10.0.0.1"), None);
    }
}

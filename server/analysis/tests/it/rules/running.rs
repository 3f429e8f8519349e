//! Attributes, ports, services and deployments that fail once a job runs, beside the working jobs that look like them.

use nix_nomad_ls_analysis::{Severity, rules::Scope};

use crate::{examples::project, fixture};

/// Each row is the text of a job or a group, and the severity with which `code` reports it. `TIMING` stands for a
/// check's interval and timeout.
#[track_caller]
pub(super) fn judge(code: &str, scope: Scope, rows: &[(impl AsRef<str>, Option<Severity>)]) {
    for (text, expected) in rows {
        let text = text.as_ref().replace("TIMING", "interval = minute; timeout = second;");
        let report = fixture::report(&project(scope, &text));
        let (own, others): (Vec<_>, Vec<_>) =
            report.findings.iter().partition(|finding| finding.code == code);
        let described = fixture::describe(&report);
        assert_eq!(own.iter().map(|finding| finding.severity).max(), *expected, "{text}\n{described}");
        assert!(others.iter().all(|finding| finding.severity < Severity::Error), "{text}\n{described}");
    }
}

pub(super) const ERROR: Option<Severity> = Some(Severity::Error);
pub(super) const WARNING: Option<Severity> = Some(Severity::Warning);

fn constraint(name: &str, operator: &str, value: &str) -> String {
    format!(
        r#"constraints = [ {{ attribute = "\${{attr.{name}}}"; operator = "{operator}"; value = "{value}"; }} ];"#
    )
}

#[test]
fn names_of_attributes() {
    judge(
        "unknown-node-attribute",
        Scope::Job,
        &[
            (constraint("gpu", "=", "true"), WARNING),
            (constraint("os.name", "=", r"\${attr.kernel.nmae}"), WARNING),
            (
                r#"spreads = [ { attribute = "\${attr.platform.aws.placement.availability_zone}"; } ];"#
                    .into(),
                WARNING,
            ),
            (constraint("driver.virt.version", "=", "1"), None),
            (constraint("plugins.cni.version.bridge", "semver", ">= 1.0.0"), None),
            (constraint("vault.east.version", "=", "1.18.0"), None),
        ],
    );
}

#[test]
fn values_of_attributes() {
    judge(
        "impossible-attribute-value",
        Scope::Job,
        &[
            (constraint("kernel.name", "=", "Linux"), ERROR),
            (constraint("driver.docker", "=", "true"), ERROR),
            (constraint("driver.docker.privileged.enabled", "=", "false"), ERROR),
            (constraint("cpu.arch", "set_contains_any", "x86_64, aarch64"), ERROR),
            (constraint("cpu.arch", "set_contains_any", "amd64,aarch64"), WARNING),
            (constraint("cpu.arch", "!=", "aarch64"), WARNING),
            (
                r#"affinities = [ { attribute = "\${attr.cpu.arch}"; operator = "="; value = "x86_64"; } ];"#
                    .into(),
                WARNING,
            ),
            (
                r#"spreads = [ { attribute = "\${attr.cpu.arch}"; target.x86_64.percent = 50; } ];"#.into(),
                WARNING,
            ),
            (constraint("cpu.arch", "set_contains_any", "amd64,x86_64"), None),
            (constraint("cpu.arch", "regexp", "arm.*"), None),
            (constraint("cpu.arch", "=", r"\${meta.arch}"), None),
            (constraint("kernel.arch", "=", "x86_64"), None),
        ],
    );
}

#[test]
fn limits_on_meta() {
    let service = |options: &str| format!("services = [ {{ {options} }} ];");
    let keys =
        |count| service(&format!(r#"meta = lib.genAttrs (map toString (lib.range 1 {count})) (_: "x");"#));
    let long = |count| format!(r#"lib.concatStrings (lib.replicate {count} "a")"#);
    judge(
        "invalid-service-meta",
        Scope::Group,
        &[
            (keys(63), None),
            (keys(64), ERROR),
            (service(&format!("meta.a = {};", long(512))), None),
            (service(&format!("meta.a = {};", long(513))), ERROR),
            (service(&format!(r#"meta.${{{}}} = "a";"#, long(128))), None),
            (service(&format!(r#"meta.${{{}}} = "a";"#, long(129))), ERROR),
            (service(r#"meta."on_\${node.class}" = "a"; meta.consul_role = "a";"#), None),
            (service(r#"provider = "nomad"; meta."a.b" = "a";"#), None),
            (service(r#"kind = "mesh-gateway"; meta.consul-wan-federation = "1";"#), None),
            (service(r#"meta.consul-wan-federation = "1";"#), ERROR),
            (service(r#"canaryMeta."a.b" = "a";"#), WARNING),
            (service(r#"canaryMeta."a.b" = "a";"#) + "update.canary = 1;", ERROR),
            (
                service(r#"connect.sidecarService.meta."a.b" = "a";"#)
                    + r#"networks = [ { mode = "bridge"; } ];"#,
                ERROR,
            ),
        ],
    );
}

#[test]
fn the_address_of_a_driver() {
    let task = |driver: &str, port: &str, service: &str| {
        format!(
            r#"networks = [ {{ port.http = {{ {port} }}; }} ];
            task.other = {{ {driver} services = [ {{ port = "http"; {service} }} ]; }};"#
        )
    };
    let (docker, exec) =
        (r#"driver = "docker"; config.image = "a";"#, r#"driver = "exec"; config.command = "a";"#);
    let check = r#"checks = [ { type = "tcp"; addressMode = "driver"; TIMING } ];"#;
    judge(
        "unresolvable-address",
        Scope::Group,
        &[
            (task(exec, "", r#"addressMode = "driver";"#), ERROR),
            (task(exec, "to = 80;", check), ERROR),
            (task(docker, "", check), ERROR),
            (task(docker, "to = 80;", check), None),
            (task(docker, "to = -1;", check), None),
            (task(exec, "", ""), None),
        ],
    );
}

#[test]
fn a_number_as_the_port_of_a_check_in_bridge_mode() {
    let group = |ports: &str, check: &str| {
        format!(
            r#"networks = [ {{ mode = "bridge"; {ports} }} ];
            services = [ {{ port = "80"; checks = [ {{ type = "tcp"; {check} TIMING }} ]; }} ];"#
        )
    };
    judge(
        "unreachable-address",
        Scope::Group,
        &[
            (group("port.http.to = 80;", ""), WARNING),
            (group("port.http.static = 80;", ""), None),
            (group("port.http.to = 80;", r#"port = "http";"#), None),
            (group("", r#"addressMode = "host";"#), None),
        ],
    );
}

#[test]
fn ports_that_need_no_publishing() {
    let group = |rest: &str| format!("networks = [ {{ port.http.to = 80; }} ]; {rest}");
    let other = |rest: &str| group(&format!("task.other = {{ {rest} }};"));
    judge(
        "unpublished-port",
        Scope::Group,
        &[
            (group(""), WARNING),
            (other(r#"driver = "podman"; config.image = "a";"#), WARNING),
            (
                r#"networks = [ { port.http.static = 80; } ]; services = [ { port = "http"; } ];"#.into(),
                WARNING,
            ),
            ("networks = [ { port.lock.static = 80; } ];".into(), None),
            (other(r#"driver = "podman"; config = { image = "a"; ports = [ "http" ]; };"#), None),
            (other(r#"driver = "podman"; config.image = "a"; services = [ { port = "http"; } ];"#), None),
            (other(r#"driver = "docker"; config = { image = "a"; network_mode = "lan"; };"#), None),
            (other(r#"driver = "exec"; config.command = "a";"#), None),
            (group(r#"task.server.services = [ { port = "http"; addressMode = "driver"; } ];"#), None),
        ],
    );
}

#[test]
fn what_a_sidecar_inherits() {
    let group = |port: &str, service: &str| {
        format!(
            r#"networks = [ {{ mode = "bridge"; port.http = {{ {port} }}; }} ];
            services = [ {{ port = "http"; connect.sidecarService = {{ }}; {service} }} ];"#
        )
    };
    judge(
        "sidecar-inherits-route",
        Scope::Group,
        &[
            (group("", r#"tags = [ "traefik.enable=true" ];"#), WARNING),
            (group("", r#"tags = [ "urlprefix-/" ]; connect.sidecarService.tags = [ ];"#), WARNING),
            (group("", r#"tags = [ "traefik.enable=true" "traefik.consulcatalog.connect=true" ];"#), None),
            (group("", r#"tags = [ "v1" ];"#), None),
        ],
    );
    judge(
        "sidecar-misses-service",
        Scope::Group,
        &[
            (group("static = 8080; to = 80;", ""), WARNING),
            (group("static = 80; to = 80;", ""), None),
            (group("to = -1;", ""), None),
            (group("to = 80;", r#"addressMode = "alloc";"#), None),
        ],
    );
}

#[test]
fn writers_of_one_volume() {
    let volume = |mode: &str, rest: &str| {
        format!(
            r#"volume.data = {{ type = "csi"; source = "data"; attachmentMode = "file-system"; accessMode = "{mode}"; {rest} }};"#
        )
    };
    let one = volume("single-node-writer", "");
    let two_groups = |rest: &str| {
        format!(
            r#"group = lib.genAttrs [ "a" "b" ] (_: {{ {one} {rest} task.t = {{ driver = "exec"; config.command = "a"; }}; }});"#
        )
    };
    judge(
        "second-volume-writer",
        Scope::Group,
        &[
            (volume("multi-node-single-writer", "") + "update.canary = 1;", WARNING),
            (volume("multi-node-single-writer", "readOnly = true;") + "update.canary = 1;", None),
            (volume("multi-node-multi-writer", "") + "update.canary = 1;", None),
            (one.clone() + "update = { canary = 1; maxParallel = 0; };", None),
        ],
    );
    let file = |groups: String| format!("{{ lib, ... }}: {{ jobs.web = {{ {groups} }}; }}");
    judge(
        "second-volume-writer",
        Scope::File,
        &[(file(two_groups("")), WARNING), (file(two_groups("count = 0;")), None)],
    );
}

#[test]
fn room_on_one_node() {
    let group = |operator: &str, port: &str, rest: &str| {
        let network = format!(r#"networks = [ {{ port.http = {{ {port} }}; }} ];"#);
        constraint("unique.hostname", operator, "edge") + &network + rest
    };
    judge(
        "no-room-on-pinned-node",
        Scope::Group,
        &[
            (group("=", "static = 80;", "count = 2;"), WARNING),
            (group("=", "static = 80; ignoreCollision = true;", "count = 2;"), None),
            (group("!=", "static = 80;", "count = 2;"), None),
            (group("=", "", "update.canary = 1;"), None),
        ],
    );
}

#[test]
fn checks_that_a_deployment_waits_for() {
    let service = |check: &str| {
        format!(r#"services = [ {{ port = "80"; checks = [ {{ type = "tcp"; {check} }} ]; }} ];"#)
    };
    let slow = service("interval = 10 * minute; timeout = second;");
    let task = |lifecycle: &str| {
        format!(
            r#"networks = [ {{ port.http = {{ }}; }} ]; task.other = {{ driver = "exec"; config.command = "a"; lifecycle = {{ {lifecycle} }};
            services = [ {{ port = "http"; checks = [ {{ type = "tcp"; TIMING }} ]; }} ]; }};"#
        )
    };
    judge(
        "check-stalls-deployment",
        Scope::Group,
        &[
            (service("successBeforePassing = 5; TIMING"), WARNING),
            (service("successBeforePassing = 4; TIMING"), None),
            (slow.clone() + r#"update.healthCheck = "task_states";"#, None),
            (slow.replace("port =", r#"onUpdate = "ignore"; port ="#), None),
            (slow.replace("port =", r#"provider = "nomad"; port ="#), None),
            (task(r#"hook = "prestart";"#), WARNING),
            (task(r#"hook = "prestart"; sidecar = true;"#), None),
        ],
    );
}

#[test]
fn stars_in_a_cron_expression() {
    let rows = [
        ("* * * * * * *", WARNING),
        ("*/1 0 3 * * * *", WARNING),
        ("* 3 * * *", WARNING),
        ("0-59 3 * * *", None),
        ("* 9-17 * * *", None),
        ("* * * * *", None),
        ("*/10 * * * * * *", None),
        ("@hourly", None),
    ];
    let job = |(cron, severity)| (format!(r#"type = "batch"; periodic.crons = [ "{cron}" ];"#), severity);
    judge("cron-fires-in-bursts", Scope::Job, &rows.map(job));
}

//! Jobs on which we once disagreed with the real tools, cut down to the cause. See `docs/accuracy.md`.

use nix_nomad_ls_analysis::{
    Selection, Severity,
    rules::{
        self,
        Scope::{self, Group, Job, Task},
        Stage::{self, Nix, Runtime, Validate},
    },
};

use crate::{
    examples::project,
    fixture::{self, Fixture, ROOT},
};

/// Asserts the stage and code of each error, and that the job renders unless Nix rejects it.
#[track_caller]
fn errors(scope: Scope, text: &str, expected: &[(Stage, &str)]) {
    let (report, renders) = Fixture::with(&project(scope, text), |fixture| {
        (fixture.report(), fixture.workspace.render(ROOT, &Selection::default()).is_ok())
    });
    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error);
    assert_eq!(
        Vec::from_iter(errors.map(|error| (rules::find(&error.code).unwrap().stage, &*error.code))),
        expected,
        "{}",
        fixture::describe(&report)
    );
    assert_eq!(renders, expected.iter().all(|&(stage, _)| stage != Nix));
}

#[test]
fn nix_never_reads_a_vault_that_no_task_inherits() {
    errors(Job, "vault.role = 1;", &[(Nix, "wrong-type")]);
    errors(Job, "vault.role = 1; group.app.vault = { };", &[]);
    errors(Job, "vault.role = 1; group.app.vault.env = 1; group.app.task.server.vault = { };", &[]);
}

/// A bridged group with the port `http`, and a service that has these options.
fn with_service(options: &str) -> String {
    format!(
        r#"networks = [ {{ mode = "bridge"; port.http.static = 80; }} ]; services = [ {{ {options} }} ];"#
    )
}

fn with_check(service: &str, check: &str) -> String {
    with_service(&format!(
        r#"port = "http"; {service} checks = [ {{ interval = minute; timeout = second; {check} }} ];"#
    ))
}

fn with_sidecar(task: &str) -> String {
    with_service(&format!("connect = {{ sidecarService = {{ }}; sidecarTask = {{ {task} }}; }};"))
}

#[test]
fn nomad_validates_the_driver_mode_of_a_group_check_only_with_a_task() {
    let check = r#"type = "tcp"; addressMode = "driver";"#;
    errors(Group, &with_check("", check), &[(Runtime, "unresolvable-address")]);
    errors(Group, &with_check(r#"task = "server";"#, check), &[(Validate, "misplaced-address-mode")]);
}

#[test]
fn other_addresses_that_only_a_client_refuses() {
    let expected = [(Runtime, "unresolvable-address")];
    errors(
        Group,
        &with_check(r#"address = "example.com";"#, r#"type = "tcp"; addressMode = "host";"#),
        &expected,
    );
    errors(Group, &with_service(r#"port = "-1";"#), &expected);
    errors(Task, r#"services = [ { port = "0"; addressMode = "driver"; } ];"#, &expected);
}

#[test]
fn nomad_does_not_validate_the_ports_of_a_proxy() {
    let proxy = |options| with_service(&format!("connect.sidecarService.proxy = {{ {options} }};"));
    errors(Group, &proxy("expose.paths = [ { } ];"), &[(Runtime, "unknown-service-port")]);
    errors(
        Group,
        &proxy(r#"upstreams = [ { destinationName = "db"; localBindPort = -2; } ];"#),
        &[(Runtime, "incomplete-upstream")],
    );
}

#[test]
fn nomad_accepts_a_template_with_two_texts() {
    let template = r#"templates = [ { data = "a"; source = "local/b"; destination = "local/c"; } ];"#;
    errors(Task, template, &[(Runtime, "template-data-and-source")]);
}

#[test]
fn the_networks_of_a_sidecar_are_those_of_a_task() {
    let network = |ports| with_sidecar(&format!("resources.networks = [ {{ {ports} }} ];"));
    errors(Group, &network("port.http = { };"), &[(Validate, "duplicate-port-label")]);
    errors(Group, &network("port.admin.static = 80;"), &[(Validate, "static-port-collision")]);
    let report = fixture::report(&project(Group, &network("")));
    assert_eq!(Vec::from_iter(report.findings.iter().map(|finding| &*finding.code)), ["task-network"]);
}

#[test]
fn the_identity_of_a_service_needs_an_audience() {
    errors(Group, &with_service("identity.ttl = hour;"), &[(Validate, "missing-value")]);
}

#[test]
fn the_devices_of_a_sidecar_are_those_of_a_task() {
    let device =
        r#"resources.device.gpu.constraints = [ { attribute = "\${device.model}"; value = "a"; } ];"#;
    let codes = |scope, text: &str| {
        Vec::from_iter(
            fixture::report(&project(scope, text)).findings.into_iter().map(|finding| finding.code),
        )
    };
    assert_ne!(codes(Task, device), [""; 0]);
    assert_eq!(codes(Group, &with_sidecar(device)), codes(Task, device));
}

#[test]
fn a_null_name_falls_back_on_the_id_but_not_the_reverse() {
    errors(Job, "name = null;", &[]);
    errors(Job, "id = null;", &[(Validate, "missing-value")]);
}

//! A module that cannot be read hides what it might add, not what is written.

use std::{collections::BTreeSet, fmt::Write};

use expect_test::expect_file;
use nix_nomad_ls_analysis::{Report, Severity};

use crate::{
    cases::{self, Case},
    fixture::{self, FLAKE},
};

/// The ways in which a list of modules comes to have one that is out of sight.
const UNSEEN: [&str; 3] =
    ["[ ./job.nix <unseen> ]", "[ ./job.nix { imports = [ <unseen> ]; } ]", "[ ./job.nix ] ++ <unseen>"];

fn with_modules(project: &str, modules: &str) -> String {
    assert!(project.contains("[ ./job.nix ]"));
    project.replace("[ ./job.nix ]", modules)
}

fn report(case: &Case, modules: &str) -> Report {
    fixture::report(&with_modules(&case.project(), modules))
}

fn codes(report: &Report, severity: Severity) -> BTreeSet<&str> {
    report.findings.iter().filter(|it| it.severity == severity).map(|it| &*it.code).collect()
}

/// Checks the marks in `module` in each way of being open, in both dialects. `ROOT` stands for `jobs` or `job`.
#[track_caller]
fn check(module: &str) {
    // Names of one length keep the marks in place.
    for (root, flake) in [("jobs", FLAKE.to_owned()), ("job ", fixture::legacy_flake("b5b7346"))] {
        for modules in UNSEEN {
            let report = fixture::check(&with_modules(&(module.replace("ROOT", root) + &flake), modules));
            assert!(!report.incomplete.is_empty());
        }
    }
}

#[test]
fn working_jobs_have_no_finding() {
    for (case, modules) in cases::all().iter().filter(|case| case.kind == "valid").zip(UNSEEN.iter().cycle())
    {
        let report = report(case, modules);
        let is_clean = report.findings.iter().all(|finding| finding.severity == Severity::Info);
        assert!(is_clean, "{}\n{}", case.file, fixture::describe(&report));
    }
}

#[test]
fn only_faults_that_a_module_could_repair_are_softened() {
    let mut softened = String::new();
    for case in cases::all().iter().filter(|case| case.kind != "valid") {
        let (closed, open) = (fixture::report(&case.project()), report(case, UNSEEN[0]));
        assert!(codes(&open, Severity::Error).is_subset(&codes(&closed, Severity::Error)), "{}", case.file);
        for finding in closed.findings.iter().filter(|finding| finding.severity > Severity::Info) {
            let same = open.findings.iter().find(|it| it.at == finding.at && it.code == finding.code);
            if same.is_none_or(|same| same.severity != finding.severity) {
                let now = same.map_or("silent".to_owned(), |same| same.severity.to_string());
                writeln!(softened, "{}: {} {} -> {now}", case.file, finding.code, finding.severity).unwrap();
            }
        }
    }
    expect_file!["unseen/cases.txt"].assert_eq(&softened);
}

/// What a platform's module adds to every block of a type.
const ADDITIONS: &[(&str, &str)] = &[
    ("Job", r#"type = mkDefault "batch";"#),
    ("Job", r#"type = mkDefault "system";"#),
    ("Job", r#"datacenters = [ "dc1" "dc2" ]; meta.team = "ops"; vault = { };"#),
    ("Job", "update.canary = mkDefault 1;"),
    ("Job", "update = mkDefault { healthyDeadline = 3600000000000; progressDeadline = 7200000000000; };"),
    ("TaskGroup", r#"networks = [ { mode = "bridge"; port.http = { }; port.metrics = { }; } ];"#),
    (
        "TaskGroup",
        r#"ephemeralDisk.size = mkDefault 5000; count = mkDefault 2; restart.attempts = mkDefault 1;"#,
    ),
    ("TaskGroup", "reschedule.unlimited = mkDefault false; reschedule.interval = mkDefault 3600000000000;"),
    ("TaskGroup", r#"volume.data = mkDefault { type = "host"; source = "data"; };"#),
    ("TaskGroup", r#"task.logs = { driver = "docker"; config.image = "vector"; };"#),
    (
        "Task",
        r#"driver = mkDefault "docker"; resources.cpu = mkDefault 200; resources.memory = mkDefault 64;"#,
    ),
    ("Task", r#"config.image = mkDefault "app"; env.PORT = mkDefault "80";"#),
    ("NetworkResource", r#"mode = mkDefault "bridge"; port.http = { };"#),
    ("Service", r#"provider = mkDefault "nomad";"#),
    ("Service", r#"name = mkDefault "app"; port = mkDefault "http"; addressMode = mkDefault "driver";"#),
    (
        "ServiceCheck",
        r#"interval = mkDefault 10000000000; timeout = mkDefault 2000000000; path = mkDefault "/";"#,
    ),
    ("Constraint", r#"operator = mkDefault "=";"#),
    ("Template", r#"destination = mkDefault "local/file"; changeMode = mkDefault "noop";"#),
    ("VolumeRequest", r#"type = mkDefault "host"; readOnly = mkDefault true; perAlloc = mkDefault true;"#),
];

/// An addition makes Nomad pass over their bad value, by switching rescheduling off or by putting another network first.
/// That overrides it, which an unseen module is assumed not to do.
const OVERRIDDEN: [&str; 4] = [
    "reschedule-function-unknown.nix",
    "runtime-network-hostname-exec.nix",
    "runtime-network-mode-unknown.nix",
    "tracker-hostname-with-raw-exec.nix",
];

#[test]
fn no_error_is_one_that_a_platforms_module_repairs() {
    let (mut wrong, mut repairing) = (String::new(), BTreeSet::new());
    for case in cases::all().iter().filter(|case| matches!(&*case.kind, "nomad" | "runtime")) {
        let has_error = |modules: &str| !codes(&report(case, modules), Severity::Error).is_empty();
        if !has_error("[ ./job.nix ]") {
            continue;
        }
        let stays = has_error(UNSEEN[0]) && !OVERRIDDEN.contains(&&*case.file);
        for (block, definitions) in ADDITIONS {
            let module = format!(
                "({{ lib, ... }}: with lib; {{ _module.types.{block} = types.submodule {{ config = {{ {definitions} }}; }}; }})"
            );
            if !has_error(&format!("[ ./job.nix {module} ]")) {
                repairing.insert(definitions);
                if stays {
                    writeln!(wrong, "{}: {block} {definitions}", case.file).unwrap();
                }
            }
        }
    }
    assert!(wrong.is_empty() && repairing.len() > ADDITIONS.len() / 2, "{wrong}{repairing:#?}");
}

#[test]
fn what_is_written_is_judged() {
    check(
        r#"{ lib, ... }: { ROOT.web = {
  update.canary = -1;
                # ^^ error: out-of-range
  group.app = {
    reschedule.delayFunction = "linear";
                             # ^^^^^^^^ error: unknown-choice
    services = [ { name = "bad_name"; connect = lib.mkIf false { }; } ];
                        # ^^^^^^^^^^ error: invalid-service-name
  };
}; }"#,
    );
}

#[test]
fn what_is_referred_to_and_absent_is_a_warning() {
    check(
        r#"{ ROOT.web.group.app = {
  services = [ { name = "web"; port = "http"; task = "other"; } ];
                                    # ^^^^^^ warning: unknown-service-port
                                                   # ^^^^^^^ warning: unknown-service-task
  task.server = {
    driver = "docker";
    config.ports = [ "http" ];
                   # ^^^^^^ warning: unknown-driver-port
    config.args = [ "\${NOMAD_PORT_http}" ];
                      # ^^^^^^^^^^^^^^^ warning: undefined-config-variable
    volumeMounts = [ { volume = "data"; destination = "/data"; } ];
                              # ^^^^^^ warning: unknown-volume
  };
}; }"#,
    );
}

#[test]
fn what_is_required_and_not_set_is_silent() {
    check(
        r#"{ ROOT.web = {
  periodic = { };
  constraints = [ { attribute = "\${node.class}"; value = "big"; } ];
  group.app = {
    networks = [ { hostname = "web"; } ];
    services = [ { name = "web"; connect = { }; checks = [ { type = "http"; } ]; } ];
    task.server.templates = [ { wait.min = 0; } ];
  };
  group.empty = { };
}; }"#,
    );
}

#[test]
fn only_a_near_miss_of_an_option_is_an_error() {
    check(
        r#"{ ROOT.web.group.app.task.server = {
  resources.memroy = 512;
          # ^^^^^^ error: unknown-option
  resources.gpu = 1;
          # ^^^ warning: unknown-option
  resources.memoryGB = 1;
          # ^^^^^^^^ warning: unknown-option
  kill_timeout = 0;
# ^^^^^^^^^^^^ warning: hcl-spelling
  templates = [ { destinaton = "local/a"; } ];
                # ^^^^^^^^^^ error: unknown-option
}; }"#,
    );
}

#[test]
fn the_root_may_have_other_options_but_no_near_miss() {
    fixture::check(&with_modules(
        &format!(
            r#"{{
  resource.nomad_job.web = {{ }};
  jbos.web = {{ }};
# ^^^^ error: unknown-option
  job.web = {{ }};
# ^^^ warning: unknown-option
}}{FLAKE}"#
        ),
        UNSEEN[0],
    ));
}

#[test]
fn an_option_that_is_defined_from_an_unset_one_is_unknown() {
    check(
        r#"{ config, lib, ... }: { ROOT.web.group.app.task.server = {
  templates = [
    { data = "{{ if"; leftDelimiter = config.ROOT.web.region; }
    { data = "{{ if"; leftDelimiter = lib.mkDefault "[["; }
  ];
}; }"#,
    );
}

#[test]
fn an_unknown_definition_may_hold_what_is_referred_to() {
    check(
        r#"{ lib, ... }: { ROOT.web.group.app = lib.mkMerge [
  <unseen>
  { services = [ { name = "web"; port = "http"; } ]; }
]; }"#,
    );
    check(r#"{ ROOT.web.group.app = { networks = [ ] ++ <unseen>; services = [ { port = "http"; } ]; }; }"#);
}

#[test]
fn a_tasks_unknown_import_adds_no_port_to_its_group() {
    fixture::check(&format!(
        r#"{{ hidden, ... }}: {{ jobs.web.group.app = {{
  services = [ {{ name = "web"; port = "http"; }} ];
                                    # ^^^^^^ error: unknown-service-port
  task.server = {{ ... }}: {{ imports = [ hidden ]; }};
}}; }}{FLAKE}"#
    ));
}

#[test]
fn a_file_that_defines_the_same_job_hides_no_fault() {
    fixture::check(
        r#"//- envs/prod.nix
{ jobs.web.group.app = {
  services = [ { name = "web"; port = "http"; } ];
                                    # ^^^^^^ warning: unknown-service-port
  task.server = { driver = "docker"; config.port_map = [ { http = 80; } ]; };
                                          # ^^^^^^^^ error: unusable-port-map
}; }
//- envs/staging.nix
{ jobs.web.group.app.task.server = { driver = "docker"; config.image = "nginx:1.27"; }; }"#,
    );
}

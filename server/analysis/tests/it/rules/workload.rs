//! Jobs, groups, tasks and their blocks: boundaries, places and unknown values.

use nix_nomad_ls_analysis::rules::Scope;

use crate::{examples::project, fixture};

#[track_caller]
fn check(scope: Scope, text: &str) {
    fixture::check(&project(scope, text));
}

#[test]
fn cron_faults_point_inside_the_string() {
    check(
        Scope::Job,
        r#"
  type = "batch";
  periodic.timeZone = "posix/Europe/Kyiv";
  periodic.crons = [
  "@daily" "0 0 29 2 *" "0 0 30 2 MON" hidden.cron
  "0 1,25 * * *"
#      ^^ error: invalid-cron
  "@reboot"
# ^^^^^^^^^ error: invalid-cron
  "0 0 31 2,4 *"
# ^^^^^^^^^^^^^^ warning: cron-never-matches
  "0 0 * * FRI-MON"
#          ^^^^^^^ warning: cron-never-matches
  "0 0 * * 6-7"
#          ^^^ info: surprising-cron
  ];
"#,
    );
}

#[test]
fn a_disabled_periodic_is_not_judged() {
    check(
        Scope::Job,
        r#"
  periodic = { enabled = false; crons = [ "x" ]; timeZone = "x"; };
"#,
    );
}

#[test]
fn sidecar_tasks_keep_the_proxys_numbers_for_zero() {
    check(
        Scope::Group,
        r#"
  networks = [ { mode = "bridge"; } ];
  services = [ { name = "web"; port = "80"; connect.sidecarService = { }; connect.sidecarTask = {
  logs = { maxFiles = 0; maxFileSize = 149; };
  resources = { cpu = 0; memory = 0; memoryMax = 128; };
  resources.secrets = 129;
#                     ^^^ error: secrets-over-memory
  resources.cores = 1;
#                   ^ error: cpu-and-cores
  name = "server";
#        ^^^^^^^^ error: duplicate-name
  }; } ];
"#,
    );
}

#[test]
fn a_small_disk_is_one_fault_for_all_tasks() {
    check(
        Scope::Group,
        r#"
  ephemeralDisk.size = 100;
#                      ^^^ error: logs-fill-disk
  task.db = { driver = "docker"; config.image = "redis:7"; };
"#,
    );
}

#[test]
fn a_bad_minimum_is_not_also_a_bad_count() {
    check(
        Scope::Group,
        r#"
  scaling = { min = -1; max = 3; };
#                   ^^ error: out-of-range
"#,
    );
}

#[test]
fn mounts_name_a_volume_by_its_attribute() {
    check(
        Scope::Group,
        r#"
  volume.data = { type = "host"; source = "disk"; name = "other"; };
  volume.nfs = { type = "nfs"; source = "share"; };
#                       ^^^^^ error: volume-dropped
  task.server.volumeMounts = [
  { volume = "nfs"; destination = "/a"; }
  { volume = "other"; destination = "/b"; }
#            ^^^^^^^ error: unknown-volume
  { volume = "data"; }
# ^^^^^^^^^^^^^^^^^^^^ error: missing-value
  ];
"#,
    );
}

#[test]
fn paths_may_leave_the_task_but_not_the_allocation() {
    check(
        Scope::Task,
        r#"
  dispatchPayload.file = "../../alloc/input";
  artifacts = [
  { source = "http://h/a"; destination = "../alloc"; options.checksum = "\${meta.sum}"; }
  { source = "http://h/a"; destination = "a/../../.."; }
#                                        ^^^^^^^^^^^^ error: file-outside-allocation
  ];
"#,
    );
}

#[test]
fn only_the_kill_signal_minds_case() {
    check(
        Scope::Task,
        r#"
  killSignal = "sigterm";
#              ^^^^^^^^^ error: no-such-signal
  vault = { changeMode = "signal"; changeSignal = "sighup"; };
  identities = [
  { name = "a"; aud = [ "a" ]; ttl = hour; changeMode = "signal"; changeSignal = "sighup"; }
  { name = "a"; aud = [ "a" ]; ttl = hour; }
#          ^^^ warning: duplicate-name
  { changeMode = "signal"; changeSignal = "HUP"; }
#                                         ^^^^^ error: no-such-signal
  ];
"#,
    );
}

#[test]
fn integers_fit_their_field() {
    check(
        Scope::Group,
        r#"
  networks = [ { mode = "bridge"; } ];
  services = [ { name = "web"; port = "80"; connect.sidecarService.proxy.transparentProxy = {
  excludeOutboundPorts = [ 65535 65536 ];
#                                ^^^^^ error: out-of-range
  }; } ];
"#,
    );
}

#[test]
fn unknown_values_cause_no_finding() {
    check(
        Scope::Group,
        r#"
  count = hidden.count; scaling.max = 0; ephemeralDisk = hidden.disk; volume = hidden.volumes; vault = hidden.vault;
  services = hidden.services;
  task.server = {
  kind = "connect-proxy:web"; logs.maxFiles = 1000;
  resources = { memory = hidden.memory; memoryMax = 1; cpu = 0; cores = hidden.cores; };
  volumeMounts = [ { volume = "data"; destination = "/data"; } ];
  secret.db = { provider = "vault"; path = "kv/db"; };
  identities = [ { name = "vault_default"; aud = hidden.aud; ttl = hidden.ttl; } ];
  };
"#,
    );
}

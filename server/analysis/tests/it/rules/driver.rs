//! Driver config.

use nix_nomad_ls_analysis::{Report, rules::Scope};

use crate::{examples::project, fixture};

/// Checks the inside of a group, in which `run DRIVER CONFIG` makes a task.
#[track_caller]
fn with_settings(text: &str, settings: &str) -> Report {
    let run = "let run = driver: config: { inherit driver config; }; in {";
    let project = project(Scope::Group, text).replacen(
        "jobs.web.group.app = {",
        &format!("jobs.web.group.app = {run}"),
        1,
    );
    fixture::check(&format!("{project}\n//- nix-nomad-ls.toml\n{settings}"))
}

#[track_caller]
fn group(text: &str) -> Report {
    with_settings(text, "")
}

#[test]
fn values_convert_as_in_hcl() {
    group(
        r#"
    task.a = run "docker" { image = 7; args = [ 1 true null ]; tty = "1"; shm_size = "1e6"; auth = null; "//" = "note"; };
    task.b = run "docker" { image = "x"; tty = 1; init = "True"; pids_limit = 1.5; };
#                                              ^ error: driver-type-mismatch
#                                                        ^^^^^^ error: driver-type-mismatch
#                                                                             ^^^ error: driver-type-mismatch
    task.c = run "docker" { image = "x"; args = [ [ ] ]; labels = [ "a=b" ]; auth = "ci"; };
#                                                 ^^^ error: driver-type-mismatch
#                                                                   ^^^^^ error: driver-type-mismatch
#                                                                                   ^^^^ error: driver-type-mismatch
    task.d = run "docker" { image = "x"; storage_opt.size = "1G"; port_map = [ ]; args = "-p \${NOMAD_DC}"; };
#                                                                                        ^^^^^^^^^^^^^^^^^ error: driver-type-mismatch
"#,
    );
}

#[test]
fn what_is_known_only_later_passes() {
    group(
        r#"
    task.a = run "docker" { image = hidden; tty = "\${meta.tty}"; args = "\${jsondecode(meta.args)}"; odd = hidden; };
    task.b = run "docker" ({ volumes = [ "${hidden}" "\${meta.volume}" ]; mount = hidden; } // hidden);
    task.c = run "exec" { command = "${hidden}/bin/app"; work_dir = "${hidden}"; pid_mode = "\${meta.pid}"; };
    task.d = run "exec" { command = { outPath = "/nix/store/x"; }; work_dir = "\${NOMAD_TASK_DIR}"; };
    task.e = run hidden { odd = 1; };
"#,
    );
}

#[test]
fn keys_are_checked_at_any_depth_and_a_misspelt_one_is_not_also_missing() {
    group(
        r#"
    task.a = run "docker" { imgae = "x"; mount = [ { target = "/a"; bind_options.shared = true; } ]; };
#                           ^^^^^ error: unknown-driver-key
#                                                                                ^^^^^^ error: unknown-driver-key
    task.b = run "podman" { image = "x"; work_dir = "/a"; odd = null; };
#                                        ^^^^^^^^ error: unknown-driver-key
#                                                         ^^^ error: unknown-driver-key
    task.c = run "java" { jarPath = "a.jar"; };
#                         ^^^^^^^ error: unknown-driver-key
    task.d = run "docker" { image = ""; devices = { container_path = "/dev/a"; }; };
#                           ^^^^^ error: missing-driver-key
#                                       ^^^^^^^ error: missing-driver-key
"#,
    );
}

#[test]
fn each_driver_refuses_its_own_values() {
    group(
        r#"
    task.a = run "docker" { image = "x"; ulimit = [ { as = 1; cpu = "-1:-1"; rss = "unlimited"; } ]; pid_mode = "container:a"; };
#                                                                                  ^^^^^^^^^^^ error: bad-driver-value
    task.b = run "docker" { image = "x"; cap_add = [ "CAP_NET_RAW" "ALL" "net_admn" ]; cpu_cfs_period = 2000000; };
#                                                                        ^^^^^^^^^^ error: bad-driver-value
    task.c = run "docker" { image = "x"; cpu_hard_limit = true; cpu_cfs_period = 1000001; };
#                                                                                ^^^^^^^ error: bad-driver-value
    task.d = run "podman" { image = "x"; shm_size = "64M"; memory_swap = "1g"; ipc_mode = "private"; };
#                                                   ^^^^^ error: bad-driver-value
    task.e = run "raw_exec" { command = "C:\\Program Files\\a.exe"; work_dir = "C:\\a"; oom_score_adj = -1; };
#                                                                                                       ^^ error: bad-driver-value
    task.f = run "qemu" { image_path = "a"; drive_interface = "sata"; } // { resources.memory = 128; };
#                                                             ^^^^^^ error: bad-driver-value
"#,
    );
}

#[test]
fn only_podman_looks_up_ports_in_a_bridge_group() {
    group(
        r#"
    networks = [ { mode = "bridge"; port.http = { }; } ];
    task.a = run "docker" { image = "x"; ports = [ "web" ]; };
    task.b = run "podman" { image = "x"; ports = [ "http" "web" 80 ]; };
#                                                         ^^^^^ error: unknown-driver-port
#                                                               ^^ error: unknown-driver-port
"#,
    );
}

#[test]
fn a_sidecar_has_envoys_config_unless_it_names_another_driver() {
    group(
        r#"
    networks = [ { mode = "bridge"; } ];
    services = lib.mapAttrsToList (name: sidecarTask: { inherit name; port = "80"; connect = { sidecarService = { }; inherit sidecarTask; }; }) {
      a.config.forcePull = true;
#              ^^^^^^^^^ error: unknown-driver-key
      b = { driver = "docker"; config.force_pull = true; };
      c = { driver = "exec"; config.args = [ ]; };
#                            ^^^^^^ error: missing-driver-key
    };
"#,
    );
}

#[test]
fn plugins_are_left_alone() {
    group(
        r#"
    task = lib.genAttrs [ "nix" "nix2" "exec2" "containerd-driver" "virt" "pot" "lxc" "jail" "docker-ng" ] (name: run name { odd = 1; })
      // { a = run "raw-exec" { }; };
#                  ^^^^^^^^^^ warning: misspelt-driver
"#,
    );
}

#[test]
fn settings_add_drivers_and_keys_and_name_the_version() {
    with_settings(
        r#"
    task.a = run "docker" { gpus = [ 1 ]; logging.tag = "a"; tag = "a"; cgroupns = "host"; };
#                                                            ^^^ error: unknown-driver-key
#                                                                       ^^^^^^^^ error: unknown-driver-key
    task.b = run "dockr" { flake = "a"; image = "x"; };
#                                       ^^^^^ error: unknown-driver-key
    task.c = run "execs" { odd = 1; };
"#,
        r#"
nomad-version = "1.9"
drivers.docker = { keys = ["gpus", "logging.tag"], optional = ["image"] }
drivers.dockr.keys = ["flake"]
drivers.execs = {}
"#,
    );
}

#[test]
fn a_map_is_put_in_a_list_only_where_one_binding_has_all_of_it() {
    let fixed = |bindings: &str| {
        let report =
            fixture::report(&project(Scope::Task, &format!("config = {{ image = \"x\";\n{bindings}\n}};")));
        let fix = report.findings[0].fixes.first().filter(|fix| fix.safe)?;
        let text = fixture::edited(&fix.edits[0].at.source.text, &fix.edits);
        text.lines().nth(2).map(str::to_owned)
    };
    assert_eq!(fixed("labels = { a = 1; };").unwrap(), "labels = [ { a = 1; } ];");
    assert_eq!(fixed("logging.config.tag = 1;").unwrap(), "logging.config = [ { tag = 1; } ];");
    assert_eq!(fixed("labels.a = 1; labels.b = 2;"), None);
}

//! Jobs against the clients that `agents` describes.

use expect_test::expect;

use crate::fixture::{self, FLAKE, Fixture, ROOT, describe};

const HELPERS: &str = r#"{ lib, hidden, pkgs, ... }: let
  run = driver: config: { group.g.task.t = { inherit driver config; }; };
  docker = config: run "docker" ({ image = "a:1"; } // config);
  plus = lib.recursiveUpdate (docker { });
  root = docker { privileged = true; };
  where = name: operator: value: { constraints = [ { attribute = "\${${name}}"; inherit operator value; } ]; };
  renders = template: plus { group.g.task.t.templates = [ ({ destination = "local/a"; } // template) ]; };
  volume = more: plus { group.g.volume.v = { type = "host"; source = "data"; } // more; };
  port = hostNetwork: plus { group.g.networks = [ { mode = "bridge"; port.p = { inherit hostNetwork; }; } ]; };
in"#;

const CLIENT: &str = "client { enabled = true }\n";
const NIXOS: &str = "services.nomad = { enable = true; settings.client.enabled = true; };";

/// A job, and files of which those whose first step starts with `agent` are the agents.
fn project(job: &str, files: &[(&str, &str)]) -> String {
    let steps = files.iter().filter_map(|(name, _)| name.split('/').next());
    let mut agents = Vec::from_iter(steps.filter(|name| name.starts_with("agent")));
    agents.dedup();
    let files: String = files.iter().map(|(name, text)| format!("\n//- {name}\n{text}")).collect();
    let flake = FLAKE.replace(
        "extraSpecialArgs.hidden = unseen;",
        "extraSpecialArgs = { hidden = unseen; pkgs = nixpkgs.legacyPackages.x86_64-linux; };",
    );
    let flake = flake.replace("unseen, ...", "nixpkgs, unseen, ...");
    format!("{HELPERS} {{ jobs.web = {job}; }}{flake}{files}\n//- nix-nomad-ls.toml\nagents = {agents:?}")
}

/// Asserts each job's findings, as their severity and code.
#[track_caller]
fn check(files: &[(&str, &str)], jobs: &[(&str, &str)]) {
    for (job, wanted) in jobs {
        let report = fixture::report(&project(job, files));
        let found = Vec::from_iter(report.findings.iter().map(|it| format!("{} {}", it.severity, it.code)));
        assert_eq!(found.join(", "), *wanted, "{job}\n{files:?}\n{}", describe(&report));
    }
}

#[track_caller]
fn check_hcl(more: &str, jobs: &[(&str, &str)]) {
    check(&[("agent.hcl", &format!("{CLIENT}{more}"))], jobs);
}

#[track_caller]
fn check_nixos(more: &str, others: &[(&str, &str)], jobs: &[(&str, &str)]) {
    let module = format!(
        "{{ config, lib, pkgs, modulesPath, inputs, ... }}: {{ imports = [ {{ {NIXOS} }} {{ {more} }} ]; }}"
    );
    check(&[&[("agent.nix", &*module)], others].concat(), jobs);
}

const UNPLACED: &str = "error no-matching-client";
const DENIED: &str = "error denied-by-plugin";
const NO_DRIVER: &str = "error driver-not-enabled";
const PRIVILEGED: &str = r#"plugin "docker" { config { allow_privileged = true } }"#;
const EXEC: &str = r#"run "exec" { command = "/bin/a"; }"#;
const RAW_EXEC: &str = r#"run "raw_exec" { command = "/bin/a"; }"#;

#[test]
fn placement() {
    check_hcl(
        r#"datacenter = "ams-1" name = "one" client { node_class = "edge" meta { "rack.row" = "a,b" } }"#,
        &[
            (r#"plus { datacenters = [ "fra" "ams" ]; }"#, UNPLACED),
            (r#"plus { datacenters = [ "fra" "a*-*" ]; }"#, ""),
            (r#"plus { datacenters = [ "fra" hidden ]; }"#, ""),
            (r#"plus { datacenters = [ "fra" ]; region = "elsewhere"; }"#, ""),
            (r#"plus { datacenters = [ "fra" ]; group.g.count = 0; }"#, "warning no-matching-client"),
            (r#"plus { nodePool = "gpu"; }"#, UNPLACED),
            (r#"plus { nodePool = "all"; }"#, ""),
            (r#"plus (where "node.class" "=" "core")"#, UNPLACED),
            (r#"plus (where "node.class" "regexp" "^ed")"#, ""),
            (r#"plus (where "node.unique.name" "!=" "one")"#, UNPLACED),
            (r#"plus (where "meta.rack.row" "set_contains" "b")"#, ""),
            (r#"plus (where "meta.rack.row" "=" "b")"#, "warning no-matching-client"),
            (r#"plus (where "attr.kernel.name" "=" "darwin")"#, ""),
        ],
    );
    check_hcl(r#"client { node_pool = "edge" }"#, &[("docker { }", UNPLACED)]);
}

#[test]
fn networks_and_volumes() {
    let missing = "warning missing-host-volume";
    check_hcl(
        r#"client { host_network "public" { } host_volume "data" { read_only = true } host_volume "db[0]" { } }"#,
        &[
            (r#"port "public""#, ""),
            (r#"port "private""#, "error missing-host-network"),
            (r#"port "\${meta.network}""#, ""),
            ("volume { }", missing),
            ("volume { readOnly = true; }", ""),
            (r#"volume { source = "db"; }"#, missing),
            (r#"volume { source = "db"; perAlloc = true; }"#, ""),
        ],
    );
}

#[test]
fn drivers() {
    let podman = r#"run "podman" { image = "docker.io/a:1"; volumes = [ "/srv:/srv" ]; }"#;
    let as_root = format!(r#"lib.recursiveUpdate ({EXEC}) {{ group.g.task.t.user = "root"; }}"#);
    check_hcl("", &[(RAW_EXEC, NO_DRIVER), (EXEC, ""), (podman, NO_DRIVER), (&as_root, "error denied-user")]);
    check_hcl(
        r#"plugin "nomad-driver-podman" { } client { options = { "driver.raw_exec.enable" = "1", "user.denylist" = "" } }"#,
        &[(RAW_EXEC, ""), (podman, ""), (&as_root, "")],
    );
    check_hcl(
        r#"plugin "nomad-driver-podman" { config { volumes { enabled = false } } }"#,
        &[(podman, DENIED)],
    );
    check_hcl(
        r#"client { options { "driver.allowlist" = "docker, java" } }"#,
        &[(EXEC, NO_DRIVER), ("docker { }", "")],
    );
}

#[test]
fn plugins() {
    let refused = [
        "root",
        r#"docker { cap_add = [ "NET_ADMIN" ]; }"#,
        r#"docker { runtime = "runsc"; }"#,
        r#"docker { volumes = [ "/srv:/srv" ]; }"#,
        r#"docker { volumes = [ "../../other:/srv" ]; }"#,
        r#"docker { volumes = [ "${pkgs.site}/share:/srv" ]; }"#,
        r#"docker { mount = { source = "cache"; target = "/srv"; }; }"#,
        r#"docker { mount = [ { type = "bind"; source = "/srv"; target = "/srv"; } ]; }"#,
    ];
    check_hcl("", &refused.map(|job| (job, DENIED)));
    check_hcl(
        r#"plugin "docker" { config { allow_privileged = "true" allow_caps = ["all",] allow_runtimes = ["runsc"] volumes { enabled = true } } }"#,
        &refused.map(|job| (job, "")),
    );
    let host_pid = r#"docker { pid_mode = "host"; }"#;
    check_hcl(
        "",
        &[
            (r#"docker { cap_add = [ "CAP_CHOWN" ]; privileged = false; }"#, ""),
            (r#"docker { volumes = [ "local:/a" "../alloc/data:/b" "${hidden}:/c" ]; }"#, ""),
            (r#"docker { mount = { type = "tmpfs"; target = "/srv"; }; }"#, ""),
            (r#"run "exec" { command = "/bin/a"; cap_add = [ "sys_time" ]; }"#, DENIED),
            (r#"run "qemu" { image_path = "/srv/a.img"; }"#, DENIED),
            (host_pid, "warning denied-by-plugin"),
        ],
    );
    check_hcl(r#"plugin "docker" { config { allowed_modes { pid = ["host"] } } }"#, &[(host_pid, "")]);
    check_hcl(
        r#"plugin "qemu" { config { image_paths = ["/srv/"] } }"#,
        &[(r#"run "qemu" { image_path = "/srv/a.img"; }"#, "")],
    );
}

#[test]
fn one_client_must_permit_all() {
    let one = format!(r#"{CLIENT}{PRIVILEGED} client {{ node_class = "a" meta {{ zone = "a" }} }}"#);
    let other = format!(
        r#"{CLIENT}plugin "docker" {{ config {{ allow_caps = ["net_admin"] }} }} client {{ meta {{ zone = "b" }} }}"#
    );
    check(
        &[("agent1.hcl", &one), ("agent2.hcl", &other), ("agent3.hcl", "server { enabled = true }")],
        &[
            ("root", ""),
            (r#"docker { cap_add = [ "net_admin" ]; }"#, ""),
            (r#"docker { privileged = true; cap_add = [ "net_admin" ]; }"#, DENIED),
            (r#"root // where "node.class" "!=" "a""#, DENIED),
            (r#"root // where "meta.zone" "=" "b""#, "warning denied-by-plugin"),
        ],
    );
}

#[test]
fn templates() {
    let denied = "error denied-in-template";
    let jobs = [
        (r#"renders { data = ''{{ plugin "a" }}''; }"#, denied),
        (
            r#"renders { data = ''{{ if keyExists "a" }}{{ plugin "a" }}{{ end }}''; }"#,
            "warning denied-in-template",
        ),
        (r#"renders { data = ''{{ if false }}{{ plugin "a" }}{{ end }}''; }"#, ""),
        (r#"renders { data = ''{{ "/etc/hosts" | file }}''; }"#, denied),
        (r#"renders { data = ''{{ file (env "A") }}''; }"#, ""),
        (r#"renders { source = "/etc/a.tpl"; }"#, "error template-source-outside-sandbox"),
        (r#"renders { data = "a"; destination = "../other/a"; }"#, "error destination-outside-task"),
    ];
    check_hcl("", &jobs);
    check_hcl(
        "client { template { function_denylist = [] disable_file_sandbox = true } }",
        &jobs.map(|(job, _)| (job, "")),
    );
    check_hcl(
        r#"client { template { function_denylist = ["k*"] } }"#,
        &[(r#"renders { data = ''{{ key "a" }}''; }"#, denied)],
    );
}

#[test]
fn store_paths() {
    let outside = "error store-path-outside-chroot";
    let jobs = [
        (r#"run "exec" { command = "${pkgs.hello}/bin/hello"; }"#, outside),
        (r#"run "exec" { command = lib.getExe pkgs.hello; }"#, outside),
        (r#"run "exec" { command = "${pkgs.writeShellScript "a" "true"}"; }"#, outside),
        (
            r#"run "exec" { command = "/bin/sh"; args = [ "${./job.nix}" ]; }"#,
            "warning store-path-outside-chroot",
        ),
        (r#"run "exec" { command = "${hidden}/bin/hello"; }"#, ""),
    ];
    check_hcl("", &jobs);
    check_hcl(r#"client { chroot_env { "/nix/store" = "/nix/store" } }"#, &jobs.map(|(job, _)| (job, "")));
    let mounts = r#"{ group.g = { volume.v = { type = "host"; source = "nix"; }; task.t.volumeMounts = [ { volume = "v"; destination = "/nix"; } ]; }; }"#;
    check_hcl(
        r#"client { host_volume "nix" { } }"#,
        &[(&format!("lib.recursiveUpdate ({}) {mounts}", jobs[0].0), "")],
    );
}

#[test]
fn variables() {
    let reads = |path: &str| {
        format!(r#"renders {{ data = ''{{{{ with nomadVar "{path}" }}}}{{{{ .a }}}}{{{{ end }}}}''; }}"#)
    };
    let server = ("agent.hcl", "server { enabled = true } acl { enabled = true }");
    for path in ["nomad/jobs", "nomad/jobs/web", "/nomad/jobs/web/g/t", "nomad/jobs/web/g@default"] {
        check(&[server], &[(&reads(path), "")]);
    }
    for path in ["nomad/jobs/db", "nomad/jobs/web/t", "shared/db", "nomad/jobs/web@other"] {
        check(&[server], &[(&reads(path), "warning variable-needs-policy")]);
        check_hcl("", &[(&reads(path), "")]);
    }
}

#[test]
fn terraform_may_attach_a_policy() {
    let job = r#"renders { data = ''{{ with nomadVar "shared/db" }}{{ .a }}{{ end }}''; }"#;
    let server = ("agent.hcl", "server { enabled = true } acl { enabled = true }");
    for (id, wanted) in [(r#""web""#, ""), ("each.key", ""), (r#""db""#, "warning variable-needs-policy")] {
        let policy =
            format!("resource \"nomad_acl_policy\" \"a\" {{\n job_acl {{\n job_id = {id}\n }}\n}}\n");
        check(&[server, ("infra/acl/main.tf", &policy)], &[(job, wanted)]);
    }
}

#[test]
fn files_merge_as_in_the_agent() {
    let json = r#"{ "client": [ { "enabled": true, "meta": null } ], "plugin": [ { "docker": [ { "config": [ { "allow_privileged": true } ] } ] } ] }"#;
    check(&[("agent.json", json)], &[("root", ""), (RAW_EXEC, NO_DRIVER)]);
    let later = "/* a */ \"client\" = { enabled = false, }\nkey = <<-EOT\n  }\n  EOT\nbind_addr = \"${a \"b\"}\" # c\n";
    check(&[("agent/a.json", json), ("agent/b.hcl", later), ("agent/c.txt", "{")], &[("root", "")]);
    let replaces = r#"plugin "docker" { config { volumes { enabled = true } } }"#;
    check(&[("agent/a.json", json), ("agent/b.hcl", replaces)], &[("root", DENIED)]);
    check(&[("agent.hcl", r#"datacenter = "ams""#)], &[("root", "info bad-agent-file")]);
}

#[test]
fn nixos_has_its_own_defaults() {
    let podman = r#"run "podman" { image = "docker.io/a:1"; }"#;
    let profile = r#"imports = [ (modulesPath + "/profiles/qemu-guest.nix") ]; networking.hostName = "a"; services.openssh.enable = true; system.stateVersion = "25.05";"#;
    check_nixos(
        profile,
        &[],
        &[("docker { }", ""), ("root", DENIED), (EXEC, NO_DRIVER), (podman, NO_DRIVER)],
    );
    check_nixos("services.nomad.dropPrivileges = false;", &[], &[(EXEC, "")]);
    check_nixos("systemd.services.nomad.serviceConfig.DynamicUser = lib.mkForce false;", &[], &[(EXEC, "")]);
    check_nixos("services.nomad.enableDocker = false;", &[], &[("docker { }", NO_DRIVER)]);
    check_nixos(
        "services.nomad.enableDocker = false; virtualisation.docker.enable = true;",
        &[],
        &[("docker { }", "")],
    );
    let plugin =
        "services.nomad = { extraSettingsPlugins = [ pkgs.a ]; settings.plugin.nomad-driver-podman = { }; };";
    check_nixos(plugin, &[], &[(podman, "")]);
}

#[test]
fn nixos_reads_further_files() {
    let cases = [("root", ""), (RAW_EXEC, NO_DRIVER)];
    for more in [
        "services.nomad.extraSettingsPaths = [ ./more.hcl ];",
        r#"services.nomad.extraSettingsPaths = [ "${./more.hcl}" ];"#,
        r#"services.nomad.extraSettingsPaths = [ (pkgs.writeText "a.hcl" (builtins.readFile ./more.hcl)) ];"#,
        r#"services.nomad.extraSettingsPaths = [ "/etc/nomad.d" ]; environment.etc."nomad.d/a.hcl".source = ./more.hcl;"#,
        r#"services.nomad.extraSettingsPaths = [ "/etc/a.hcl" ]; environment.etc."a.hcl".text = builtins.readFile ./more.hcl;"#,
    ] {
        check_nixos(more, &[("more.hcl", PRIVILEGED)], &cases);
    }
}

#[test]
fn what_cannot_be_read_is_unknown() {
    let far = r#"plus { datacenters = [ "fra" ]; }"#;
    for more in [
        "imports = [ inputs.platform.nixosModules.default ];",
        r#"services.nomad.extraSettingsPaths = [ "/run/keys/nomad.json" ];"#,
        "services.nomad.extraSettingsPaths = config.site.paths;",
        r#"services.nomad.credentials.secrets = "/run/keys/nomad.json";"#,
        "services.nomad.settings = config.site.nomad;",
        r#"services.nomad.settings = lib.mkIf config.site.isEdge { datacenter = "fra"; plugin.docker.config.allow_privileged = true; };"#,
    ] {
        check_nixos(more, &[], &[("root", ""), (far, "")]);
    }
    let other = "services.nomad.settings.consul = if config.site.hasConsul then { ssl = true; } else null;";
    check_nixos(other, &[], &[(far, UNPLACED)]);
    let written = r#"imports = [ inputs.a ]; services.nomad.settings.datacenter = "ams";"#;
    check_nixos(written, &[], &[(far, UNPLACED), (EXEC, "")]);
    check_nixos(
        "services.nomad.settings.datacenter = config.site.name;",
        &[],
        &[(far, ""), ("root", DENIED)],
    );
}

#[test]
fn a_bad_file_names_its_cause_and_no_secret() {
    let deep = format!("a = {}", "[".repeat(100_000));
    let files = [
        ("agent1.hcl", "consul {\n  token = s3cret\n}"),
        ("agent2.json", r#"{ "consul": { "token": "s3cret } }"#),
        ("agent3.nix", r#"{ services.nomad.settings.consul.token = "s3cret" }"#),
        ("agent4/a.txt", ""),
        ("agent5.hcl", &deep),
    ];
    let report = fixture::report(&project("root", &files).replace("agents = [", r#"agents = ["gone.hcl", "#));
    expect![[r#"
        nix-nomad-ls.toml:1:11 `"gone.hcl"` error[bad-agent-file]: the agent's configuration `gone.hcl` does not exist
        nix-nomad-ls.toml:1:23 `"agent1.hcl"` error[bad-agent-file]: the agent's configuration `agent1.hcl` does not parse: a string needs quotes (line 2)
          agent1.hcl:2:11 ``: here
        nix-nomad-ls.toml:1:37 `"agent2.json"` error[bad-agent-file]: the agent's configuration `agent2.json` does not parse: a string is not closed (line 1)
          agent2.json:1:24 ``: here
        nix-nomad-ls.toml:1:52 `"agent3.nix"` error[bad-agent-file]: the agent's configuration `agent3.nix` has a syntax error (line 1)
          agent3.nix:1:49 ``: here
        nix-nomad-ls.toml:1:66 `"agent4"` error[bad-agent-file]: the agent's configuration `agent4` has no `.hcl` or `.json` file, and no `default.nix`
        nix-nomad-ls.toml:1:76 `"agent5.hcl"` error[bad-agent-file]: the agent's configuration `agent5.hcl` does not parse: blocks and lists are nested more than 64 deep (line 1)
          agent5.hcl:1:69 ``: here
    "#]].assert_eq(&describe(&report));
    assert!(report.findings.iter().flat_map(|it| &it.related).all(|(at, _)| at.is_private));
}

#[test]
fn a_finding_points_at_both_sides() {
    let one = format!(r#"{CLIENT}{PRIVILEGED} client {{ node_class = "a" }}"#);
    let other =
        format!("{{ {NIXOS} services.nomad.settings.plugin.docker.config.allow_privileged = false; }}");
    let job = r#"root // where "node.class" "!=" "a""#;
    let report = fixture::report(&project(job, &[("agent1.hcl", &one), ("agent2.nix", &other)]));
    expect![[r#"
        job.nix:5:32 `true` error[denied-by-plugin]: no client that can take this group allows privileged containers; remove `privileged`, or set `allow_privileged = true` in the `config` of a client's `docker` plugin
          agent2.nix:1:117 `allow_privileged`: the client `agent2.nix` does not allow it
          job.nix:10:49 `"a"`: the client `agent1.hcl` would do, but this rules it out
    "#]].assert_eq(&describe(&report));
}

#[test]
fn a_change_to_an_agent_gives_fresh_findings() {
    let module = format!("{{ imports = [ ./more.nix ]; {NIXOS} }}");
    let allows = "{ services.nomad.settings.plugin.docker.config.allow_privileged = true; }";
    for (files, path, text) in [
        (&[("agent.hcl", CLIENT)][..], "agent.hcl", &*format!("{CLIENT}{PRIVILEGED}")),
        (&[("agent/a.hcl", CLIENT)], "agent/b.hcl", PRIVILEGED),
        (&[("agent.nix", &module), ("more.nix", "{ }")], "more.nix", allows),
    ] {
        Fixture::with(&project("root", files), |fixture| {
            assert_eq!(fixture.report().findings.len(), 1);
            let path = format!("{ROOT}/{path}");
            fixture.disk.write(&path, text);
            assert!(fixture.workspace.disk_changed(&path));
            assert_eq!(describe(&fixture.report()), "", "{path}");
        });
    }
}

#[test]
fn completion_offers_the_clients_names() {
    let client = r#"datacenter = "ams" client { enabled = true node_pool = "edge" host_volume "data" { } host_network "public" { } }"#;
    for (job, wanted) in [
        (r#"plus { datacenters = [ "$0" ]; }"#, "ams"),
        ("plus { nodePool = $0; }", "edge"),
        (r#"volume { source = "d$0"; }"#, "data"),
        (r#"volume { type = "csi"; source = "$0"; }"#, ""),
        (r#"port "$0""#, "public"),
    ] {
        Fixture::with(&project(job, &[("agent.hcl", client)]), |fixture| {
            let (path, offset) = fixture.cursor.clone().unwrap();
            let items = fixture.workspace.complete(&path, offset).into_iter().flat_map(|it| it.items);
            assert_eq!(Vec::from_iter(items.map(|item| item.label)).join(" "), wanted, "{job}");
        });
    }
}

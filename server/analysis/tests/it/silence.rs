//! Files that look like nix-nomad's but are not get no findings, while a newcomer's lone job gets them all.

use crate::{
    fixture,
    wiring::{TASK, brief, configuration, found, job},
};

/// Each has a `SPOIL` where a binding can stand.
const LOOK_ALIKES: [&str; 11] = [
    "{ nixpkgs ? <nixpkgs> }: let pkgs = import nixpkgs { }; in { jobs = { build = pkgs.hello; tests.unit = pkgs.hello; SPOIL }; }",
    r#"{ jobs.build = { runs-on = "ubuntu-latest"; concurrency.group = "ci"; steps = [ { run = "task driver"; } ]; SPOIL }; on.push = { }; }"#,
    r#"{ jobs.call = { uses = "./reusable.yml"; concurrency.group = "ci"; SPOIL }; }"#,
    r#"{ config, ... }: { services.backup = { group = "backup"; driver = "s3"; jobs = [ { task = "sync"; } ]; SPOIL }; }"#,
    r#"{ services.borgbackup.jobs.home = { group = "backup"; driver = "ssh"; task = "x"; SPOIL }; }"#,
    r#"{ inputs, ... }: { imports = [ "${inputs.hardware}/modules" ]; services.nomad.enable = true; SPOIL }"#,
    r#"{ job.web = { Datacenters = [ "dc1" ]; TaskGroups = [ { Name = "group"; Tasks = [ { Name = "task"; Driver = "docker"; Config.driver = "x"; } ]; } ]; SPOIL }; }"#,
    r#"{ job.web = { datacenters = [ "dc1" ]; group.app = { restart.delay = "10s"; task.main = { driver = "docker"; config.image = "runtime.example/x"; }; SPOIL }; }; }"#,
    r#"{ job.web.group.app = { network.port.http.to = 80; task.main.driver = "docker"; SPOIL }; }"#,
    r#"let mkNomadJobs = { config }: builtins.toJSON config; in mkNomadJobs { config.job.web.group.app = { network.mode = "host"; SPOIL }; }"#,
    r#"{ job = { name = "db"; update.maxParallel = 1; taskGroups = [ { name = "group"; tasks = [ { driver = "exec"; } ]; } ]; SPOIL }; }"#,
];

fn assert_silent(files: &str) {
    let real = configuration("modules = [ ./web.nix ];") + &job("web.nix", "jobs.web", "");
    let partly_known =
        configuration("modules = [ ./web.nix ] ++ nixpkgs.more;") + &job("web.nix", "jobs.web", "");
    for spoil in ["", "extra = undefined;", "extra = [ 1, 2 ];", "extra = {"] {
        for (beside, jobs) in [("", 0), (&*real, 1), (&*partly_known, 1)] {
            let project = files.replace("SPOIL", spoil) + beside;
            let report = fixture::report(&project);
            assert_eq!((brief(&report), report.jobs_checked), (vec![], jobs), "{project}");
            assert!(report.incomplete.is_empty() || beside == partly_known, "{project}");
        }
    }
}

#[test]
fn look_alikes_get_no_findings() {
    LOOK_ALIKES.iter().for_each(|text| assert_silent(&format!("\n//- other.nix\n{text}")));
}

#[test]
fn another_librarys_entry_point_is_not_taken_for_nix_nomads() {
    let hcl_job = format!("\n//- hcl.nix\n{}", LOOK_ALIKES[7]);
    assert_silent(&format!(
        "\n//- own.nix\n{{ mkNomadJobs = {{ config }}: map import config; }}\n//- use.nix\n(import ./own.nix).mkNomadJobs {{ config = [ ./hcl.nix ]; }}{hcl_job}"
    ));
    let flake = "\n//- flake.nix\n{ inputs.nix-nomad.url = \"github:tristanpemble/nix-nomad\"; inputs.other.url = \"github:a/b\";
        outputs = { other, ... }: { jobs = other.lib.mkNomadJobs { config = [ ./hcl.nix ]; }; }; }";
    let report = fixture::report(&(hcl_job.replace("SPOIL", "") + flake));
    assert_eq!((&*fixture::describe(&report), report.jobs_checked), ("", 0));
}

#[test]
fn a_lone_job_file_gets_every_finding() {
    let neighbour =
        "\n//- host.nix\n{ lib, ... }: { options.x = lib.mkOption { }; config._module.args.y = 1; }";
    for root in ["job.web", "jobs.web"] {
        for (fault, finding) in [
            ("restrat = { };", "`restrat` error unknown-option"),
            (r#"count = "two";"#, r#"`"two"` error wrong-type"#),
            (r#"shutdownDelay = "5s";"#, r#"`"5s"` error duration-as-string"#),
            ("count = many;", "`many` error undefined-name"),
            ("count = [ 1, 2 ];", "`,` error syntax-error"),
            (
                "task.main.templates = [ { data = \"x\"; destination = \"local/x\"; wait.min = 5000000000; } ];",
                "error missing-option",
            ),
        ] {
            let found = found(&(job("web.nix", root, fault) + neighbour));
            assert!(matches!(&found[..], [only] if only.ends_with(finding)), "{root} {fault}: {found:?}");
        }
    }
}

#[test]
fn a_helper_that_nothing_calls_is_not_given_a_modules_arguments() {
    let wired = configuration("modules = [ ./web.nix ];") + &job("web.nix", "jobs.web", "");
    for parameters in ["name:", "name: port:", "{ name }: port:", "name: { lib, ... }:"] {
        let port = if parameters.contains("port") { "port" } else { "80" };
        let helper = format!(
            "\n//- make.nix\n{parameters} {{ jobs.made.group.app = {{ meta.url = \"http://${{name}}\"; networks = [ {{ mode = \"bridge\"; port.http.to = {port}; }} ]; {TASK} SEED }}; }}"
        );
        let faulty = helper.replace("SEED", r#"count = "two";"#);
        assert_eq!(found(&helper.replace("SEED", "")), [""; 0], "{parameters}");
        assert_eq!(found(&faulty), [r#"make.nix `"two"` error wrong-type"#], "{parameters}");
        let beside_wiring =
            ["make.nix `made` warning unloaded-file", r#"make.nix `"two"` warning wrong-type"#];
        assert_eq!(found(&(faulty + &wired)), beside_wiring, "{parameters}");
    }
}

#[test]
fn a_comment_about_another_tool_does_not_hide_a_job() {
    let project = job("web.nix", "# CI has runs-on: self-hosted\njobs.web", "count = true;");
    assert_eq!(found(&project), ["web.nix `true` error wrong-type"]);
}

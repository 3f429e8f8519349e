//! The move from the legacy dialect to the current one.

use std::collections::BTreeMap;

use expect_test::expect;
use nix_nomad_ls_analysis::Selection;
use serde_json::Value as Json;

use crate::fixture::{self, Fixture, ROOT};

const CALL: &str = "nn.lib.mkNomadJobs { inherit pkgs; config = [ ./job.nix ]; }";
const TASK: &str = r#"{ driver = "docker"; config.image = "nginx:1.27"; }"#;

/// `TASK` in the files stands for a task.
fn project(files: &str, call: &str, revision: &str) -> String {
    let flake = format!(
        r#"
//- flake.nix
{{
  inputs.nn.url = "github:tristanpemble/nix-nomad/{revision}";
  outputs = {{ nn, nixpkgs, ... }}:
    let system = "x86_64-linux"; pkgs = nixpkgs.legacyPackages.${{system}}; in {{
    packages.x86_64-linux.default = {call};
  }};
}}
"#
    );
    files.replace("TASK", TASK) + &flake
}

struct Moved {
    /// The files that changed, by name.
    files: BTreeMap<String, String>,
    findings: String,
    jobs: Option<BTreeMap<String, Json>>,
}

fn fix(files: &str, call: &str, path: &str) -> Moved {
    Fixture::with(&project(files, call, "5e80c6c"), |fixture| {
        let mut files = BTreeMap::new();
        for (path, file) in fixture.workspace.fix(&[format!("{ROOT}{path}")]).files {
            files.insert(path[ROOT.len() + 1..].to_owned(), file.after.replace(TASK, "TASK"));
            fixture.workspace.replace_file(&path, file.after);
        }
        let findings = fixture::describe(&fixture.report());
        Moved { files, findings, jobs: fixture.workspace.render(ROOT, &Selection::default()).ok() }
    })
}

/// Moves all of a project, which must then have the jobs that the legacy nix-nomad gave.
fn move_all(files: &str, call: &str) -> BTreeMap<String, String> {
    let before = Fixture::with(&project(files, call, "b5b7346"), |fixture| {
        fixture.workspace.render(ROOT, &Selection::default()).unwrap()
    });
    let moved = fix(files, call, "");
    assert!(!before.is_empty() && !moved.findings.contains("error"), "{files}\n{call}\n{}", moved.findings);
    assert_eq!(moved.jobs, Some(before), "{files}\n{call}");
    moved.files
}

fn moved_modules(modules: &[&str]) -> String {
    let hcl = "\n//- a.hcl\nvariable \"tag\" { default = \"1\" }\njob \"h\" {\n group \"g\" {\n task \"t\" {\n driver = \"docker\"\n config { image = \"nginx:${var.tag}\" }\n }\n }\n}";
    let moved =
        modules.iter().map(|module| move_all(&format!("{module}{hcl}"), CALL)["job.nix"].clone() + "\n");
    moved.collect()
}

#[test]
fn the_root_in_every_spelling() {
    expect![[r#"
        { jobs.a.group.g.task.t = TASK; "jobs".b.group.g.task.t = TASK; jobs.a.meta.job = "job"; }
        { lib, ... }: { config = lib.mkMerge [ { jobs = { a.group.g.task.t = TASK; }; } (lib.mkIf false { jobs.b = { }; }) ]; }
        let job.a.group.g.task.t = TASK; imports = [ ]; in { inherit imports; jobs = job; }
        let make = name: { jobs.${name}.group.g.task.t = TASK; }; in { imports = map make [ "a" "b" ]; }
        { config, ... }: { config.jobs.a.group.g.task.t = TASK; config.jobs.b.group.g.task.${config.jobs.a.name} = TASK; }
        { config, ... }: let job = config.jobs; in { jobs.a.group.g.task.t = TASK; jobs.b.group.g.task.${job.a.name} = TASK; }
        rec { jobs.a.group.g.task.t = TASK; jobs.b = jobs.a; }
    "#]].assert_eq(&moved_modules(&[
        r#"{ job.a.group.g.task.t = TASK; "job".b.group.g.task.t = TASK; job.a.meta.job = "job"; }"#,
        "{ lib, ... }: { config = lib.mkMerge [ { job = { a.group.g.task.t = TASK; }; } (lib.mkIf false { job.b = { }; }) ]; }",
        "let job.a.group.g.task.t = TASK; imports = [ ]; in { inherit job imports; }",
        "let make = name: { job.${name}.group.g.task.t = TASK; }; in { imports = map make [ \"a\" \"b\" ]; }",
        "{ config, ... }: { config.job.a.group.g.task.t = TASK; config.job.b.group.g.task.${config.job.a.name} = TASK; }",
        "{ config, ... }: let inherit (config) job; in { job.a.group.g.task.t = TASK; job.b.group.g.task.${job.a.name} = TASK; }",
        "rec { job.a.group.g.task.t = TASK; job.b = job.a; }",
    ]));
}

#[test]
fn units_in_every_spelling() {
    let module = |header: &str, timeout: &str| {
        format!("{header} {{ job.a.group.g.task.t = TASK // {{ killTimeout = {timeout}; }}; }}")
    };
    let modules = [
        module("{ time, ... }:", "5 * time.second"),
        module("{ time, ... }:", "5000000000"),
        module("{\n  lib, # nixpkgs\n  time,\n  ...\n}:", "lib.mkForce (time.second + lib.time.second)"),
        module("{ lib, time, ... }:", "time.second + lib.time.second"),
        module("{ lib, ... }: with lib.time;", "second"),
        module("{ lib, ... }: with lib;", "time.second"),
        module("{ lib, ... }: let inherit (lib) id time; in", "id time.second"),
        module("{ lib, ... }: let inherit (lib.time) second; in", "second"),
        module("{ time, ... }: let f = { time }: time.second; in", "f { inherit time; }"),
    ];
    expect![[r#"
        { nix-nomad, ... }: { jobs.a.group.g.task.t = TASK // { killTimeout = 5 * nix-nomad.time.second; }; }
        { ... }: { jobs.a.group.g.task.t = TASK // { killTimeout = 5000000000; }; }
        {
          lib, # nixpkgs
          nix-nomad,
          ...
        }: { jobs.a.group.g.task.t = TASK // { killTimeout = lib.mkForce (nix-nomad.time.second + nix-nomad.time.second); }; }
        { nix-nomad, ... }: { jobs.a.group.g.task.t = TASK // { killTimeout = nix-nomad.time.second + nix-nomad.time.second; }; }
        { nix-nomad, ... }: with nix-nomad.time; { jobs.a.group.g.task.t = TASK // { killTimeout = second; }; }
        { lib, nix-nomad, ... }: with lib; { jobs.a.group.g.task.t = TASK // { killTimeout = nix-nomad.time.second; }; }
        { lib, nix-nomad, ... }: let inherit (lib) id; inherit (nix-nomad) time; in { jobs.a.group.g.task.t = TASK // { killTimeout = id time.second; }; }
        { nix-nomad, ... }: let inherit (nix-nomad.time) second; in { jobs.a.group.g.task.t = TASK // { killTimeout = second; }; }
        { nix-nomad, ... }: let f = { time }: time.second; in { jobs.a.group.g.task.t = TASK // { killTimeout = f { inherit (nix-nomad) time; }; }; }
    "#]].assert_eq(&moved_modules(&modules.each_ref().map(String::as_str)));
}

#[test]
fn imports_of_hcl() {
    expect![[r#"
        { nix-nomad, nomad, ... }: { imports = [ (nix-nomad.hcl.importModule { inherit nomad; path = ./a.hcl; }) ]; }
        { nix-nomad, nomad, ... }: { imports = [ (nix-nomad.hcl.importModule { inherit nomad; path = ./a.hcl; variables = { tag = "2"; }; }) ]; }
        { nix-nomad, nomad, ... }: let importNomadModule = path: variables: nix-nomad.hcl.importModule { inherit nomad path variables; }; in { imports = [ (importNomadModule ./a.hcl { }) ]; }
    "#]].assert_eq(&moved_modules(&[
        "{ lib, ... }: { imports = [ (lib.importNomadModule ./a.hcl { }) ]; }",
        r#"{ lib, ... }: { imports = [ (lib.importNomadModule ./a.hcl { tag = "2"; }) ]; }"#,
        "{ lib, ... }: let inherit (lib) importNomadModule; in { imports = [ (importNomadModule ./a.hcl { }) ]; }",
    ]));
}

#[test]
fn calls() {
    let moved_call = |(module, call): (&str, &str)| {
        let line = move_all(module, call)["flake.nix"].lines().nth(4).unwrap().to_owned();
        line.split_once(" = ").unwrap().1.to_owned() + "\n"
    };
    let plain = "{ job.a.group.g.task.t = TASK; }";
    let with_pkgs = "{ pkgs, ... }: { job.a.group.g.task.t = pkgs.lib.id TASK; }";
    let calls = [
        (plain, CALL),
        (plain, r#"nn.lib.mkNomadJobs { system = "x86_64-linux"; config = ./job.nix; }"#),
        (
            plain,
            "(nn.lib.evalNomadJobs { inherit system pkgs; config.imports = [ ./job.nix ]; }).nomad.build.apiJob",
        ),
        (
            plain,
            "(nn.lib.evalNomadJobs { inherit system; config = { imports = [ ./job.nix ]; }; }).nomad.build.apiJobFarm",
        ),
        (with_pkgs, CALL),
        (
            with_pkgs,
            "nn.lib.mkNomadJobs { inherit system pkgs; config = ./job.nix; extraArgs = { a = 1; }; }",
        ),
        (with_pkgs, "nn.lib.mkNomadJobs { inherit system pkgs; config = ./job.nix; extraArgs.a = 1; }"),
        (
            "{ lib, ... }: { job.a.group.g.task.t = lib.task; }",
            &format!(
                "nn.lib.mkNomadJobs {{ inherit system; pkgs = pkgs // {{ lib = pkgs.lib // {{ task = {TASK}; }}; }}; config = ./job.nix; }}"
            ),
        ),
    ];
    expect![[r#"
        (nn.lib.nomadConfiguration { modules = [ ./job.nix ]; }).${pkgs.stdenv.hostPlatform.system}.jobsPackage;
        (nn.lib.nomadConfiguration { modules = [ ./job.nix ]; }).x86_64-linux.jobsPackage;
        (let evaluated = (nn.lib.nomadConfiguration { modules = [ ./job.nix ]; }).${system}; in builtins.mapAttrs (_: evaluated._module.transformers.Job.toJSON) evaluated.config.jobs);
        (nn.lib.nomadConfiguration { modules = [ { imports = [ ./job.nix ]; } ]; }).${system}.jobsPackage;
        (nn.lib.nomadConfiguration { extraSpecialArgs = { inherit pkgs; }; modules = [ ./job.nix ]; }).${pkgs.stdenv.hostPlatform.system}.jobsPackage;
        (nn.lib.nomadConfiguration { modules = [ ./job.nix ]; extraSpecialArgs = { inherit pkgs; a = 1; }; }).${system}.jobsPackage;
        (nn.lib.nomadConfiguration { modules = [ ./job.nix ]; extraSpecialArgs.a = 1; extraSpecialArgs.pkgs = pkgs; }).${system}.jobsPackage;
        (nn.lib.nomadConfiguration { extraSpecialArgs = { lib = (pkgs // { lib = pkgs.lib // { task = TASK; }; }).lib; }; modules = [ ./job.nix ]; }).${system}.jobsPackage;
    "#]].assert_eq(&String::from_iter(calls.map(moved_call)));
}

const TWO_FILES: &str = "{ imports = [ ./other.nix ]; job.a.group.g.task.t = TASK; }\n//- other.nix\n";

#[test]
fn a_static_port_holds_its_job_back_and_is_named() {
    let other = "{ job.dns.group.g = { task.t = TASK; networks = [ { port.dns.static = 53; } ]; }; }";
    let moved = fix(&format!("{TWO_FILES}{other}"), CALL, "");
    assert_eq!(Vec::from_iter(moved.files.keys()), ["flake.nix", "job.nix"]);
    expect![[r#"
        other.nix:1:3 `job` error[unknown-option]: this configuration uses nix-nomad's current dialect, where jobs go under `jobs`, not `job`
        other.nix:1:109 `static` warning[left-in-legacy-dialect]: the legacy dialect ignored this `static`, so the port `dns` of the job `dns` was random and would now be 53; remove `static` to keep it random, or write `jobs` for `job` yourself to reserve it
    "#]].assert_eq(&moved.findings);
}

#[test]
fn a_job_that_would_fail_is_held_back() {
    let other = "{ lib, ... }: { job.b.group.g.task.t = import ./task.nix { inherit lib; }; }
//- task.nix
{ lib }: TASK // { killTimeout = lib.time.second; }";
    let moved = fix(&format!("{TWO_FILES}{other}"), CALL, "");
    assert_eq!(Vec::from_iter(moved.files.keys()), ["flake.nix", "job.nix"]);
    expect![[r#"
        other.nix:1:17 `job` error[unknown-option]: this configuration uses nix-nomad's current dialect, where jobs go under `jobs`, not `job`
        task.nix:1:85 `time` warning[left-in-legacy-dialect]: this fails in the current dialect, so its jobs are not moved: `lib` has no `time` in this dialect; take the module argument `nix-nomad` and write `nix-nomad.time`
    "#]].assert_eq(&moved.findings);
}

#[test]
fn a_half_moved_project_is_finished() {
    let files = "{ nix-nomad, ... }: { imports = [ ./other.nix ];
        jobs.a.group.g = { task.t = TASK; networks = [ { port.dns.static = 53; } ]; shutdownDelay = nix-nomad.time.second; }; }
//- other.nix
{ config, time, ... }: { job.b.group.g = { task.t = TASK; shutdownDelay = config.job.a.group.g.shutdownDelay + time.second; }; }";
    let moved = fix(files, "nn.lib.nomadConfiguration { modules = [ ./job.nix ]; }", "");
    assert_eq!(moved.jobs.unwrap()["b"]["TaskGroups"][0]["ShutdownDelay"], 2_000_000_000);
}

#[test]
fn modules_wait_for_their_call() {
    let module = "{ job.a.group.g.task.t = TASK; }";
    assert!(fix(module, CALL, "/job.nix").files.is_empty());
    let moved = fix(module, "nn.lib.mkNomadJobs ({ inherit pkgs; } // { config = ./job.nix; })", "");
    assert!(
        moved.files.is_empty() && moved.findings.contains("left-in-legacy-dialect"),
        "{}",
        moved.findings
    );
}

#[test]
fn a_legacy_lock_moves_nothing() {
    let text = project(
        "{ time, ... }: { job.a.group.g.task.t = TASK // { killTimeout = time.fortnight; }; }",
        CALL,
        "b5b7346",
    );
    assert!(Fixture::with(&text, |fixture| fixture.workspace.fix(&[ROOT.to_owned()])).files.is_empty());
}

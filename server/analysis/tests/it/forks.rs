//! Forks of nix-nomad that are on disk.

use nix_nomad_ls_analysis::{RenderError, Selection};
use serde_json::{Value, json};

use crate::fixture::{Fixture, ROOT, describe};

/// It lacks most options, adds a task's `tier` and `note`, and lets `count` be a string.
const GENERATED: &str = r#"
{ config, lib, ... }:
let
  optional = type: lib.mkOption { type = lib.types.nullOr type; default = null; };
  label = name: lib.mkOption { type = lib.types.str; default = name; };
  key = name: value: lib.optionalAttrs (value != null) { ${name} = value; };
  each = write: blocks: if blocks == null then null else map write (lib.attrValues blocks);
in
with lib; with config._module.types; with lib.types;
{
  _module.types = {
    Job = submodule ({ name, ... }: {
      options = { name = label name; region = optional str; group = optional (attrsOf TaskGroup); };
    });
    TaskGroup = submodule ({ name, ... }: {
      options = {
        name = label name;
        count = optional (coercedTo str toInt int);
        networks = optional (listOf NetworkResource);
        task = optional (attrsOf Task);
      };
    });
    NetworkResource = submodule { options.port = optional (attrsOf Port); };
    Port = submodule ({ name, ... }: { options = { label = label name; static = optional int; }; });
    Task = submodule ({ name, ... }: {
      options = {
        name = label name;
        driver = optional str;
        config = optional (attrsOf anything);
        tier = mkOption { type = enum [ "gold" "iron" ]; default = "iron"; };
        note = mkOption { type = str; };
      };
    });
  };
  _module.transformers = rec {
    Job.toJSON = it: key "ID" it.name or null // key "Region" it.region or null
      // key "TaskGroups" (each TaskGroup.toJSON it.group or null);
    TaskGroup.toJSON = it: key "Count" it.count or null // key "Tasks" (each Task.toJSON it.task or null);
    NetworkResource.toJSON = it: key "DynamicPorts" (each lib.id it.port or null);
    Task.toJSON = it: key "Tier" it.tier or null;
  };
}"#;

const CORE: &str = r#"
{ config, lib, ... }: with lib.types; {
  options._module.types = lib.mkOption { type = attrsOf optionType; };
  options._module.transformers = lib.mkOption { type = attrsOf raw; };
  options.ROOT = lib.mkOption { type = attrsOf config._module.types.Job; default = { }; };
  options.OUTPUT = lib.mkOption { type = attrsOf raw; };
  config.OUTPUT = lib.mapAttrs (_: config._module.transformers.Job.toJSON) config.ROOT;
}"#;

const SITE: &str = r#"
{ config, lib, ... }: {
  options.site = lib.mkOption { type = lib.types.str; default = "north"; };
  options.job = lib.mkOption { type = lib.types.attrsOf (lib.types.submodule { options.owner = lib.mkOption { }; }); };
  config._module.types.Job = lib.types.submodule { region = lib.mkDefault config.site; };
}"#;

const LEGACY: &str = r#"
{ outputs = { self, nixpkgs }: {
  lib.evalNomadJobs = { config, pkgs, system, extraArgs ? { } }: (pkgs.lib.evalModules {
    specialArgs = extraArgs // { team = "core"; };
    modules = [ ./modules/core.nix ./modules/generated.nix ./modules/site.nix ] ++ config;
  }).config;
  lib.build = module: self.lib.evalNomadJobs { config = [ module ]; };
  lib.run = command: { driver = "exec"; config = { inherit command; }; };
}; }"#;

const CURRENT: &str = r#"
{ outputs = { self, nixpkgs }: {
  lib.nomadConfiguration = { modules }: {
    x86_64-linux = nixpkgs.lib.evalModules {
      modules = [ ./modules/core.nix (import (nixpkgs.legacyPackages.x86_64-linux.generate { })) ] ++ modules;
    };
  };
}; }"#;

struct Project {
    fork: &'static str,
    generated: String,
    call: &'static str,
    job: String,
}

impl Project {
    fn legacy(job: &str) -> Project {
        let call = "nix-nomad.lib.build (import ./job.nix nix-nomad.lib)";
        Project { fork: LEGACY, generated: GENERATED.to_owned(), call, job: format!("fork: {job}") }
    }

    fn current(job: &str) -> Project {
        let call = "nix-nomad.lib.nomadConfiguration { modules = [ ./job.nix ]; }";
        Project { fork: CURRENT, generated: GENERATED.to_owned(), call, job: job.to_owned() }
    }

    /// The flake names a known revision, which the fork overrides.
    fn with<T: Send>(&self, work: impl FnOnce(&mut Fixture) -> T + Send) -> T {
        let Project { fork, generated, call, job } = self;
        let text = format!(
            r#"{job}
//- flake.nix
{{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad/b5b7346";
  outputs = {{ nix-nomad, ... }}: {{ nomadConfigurations.default = {call}; }};
}}"#
        );
        let (root, output) =
            if *fork == CURRENT { ("jobs", "_nix-nomad.jobs") } else { ("job", "nomad.build.apiJob") };
        let core = CORE.replace("ROOT", root).replace("OUTPUT", output);
        Fixture::with(&text, |fixture| {
            fixture.disk.write("/fork/flake.nix", fork);
            for (name, text) in [("core", &*core), ("generated", generated), ("site", SITE)] {
                fixture.disk.write(&format!("/fork/modules/{name}.nix"), text);
            }
            fixture.workspace.override_input("nix-nomad".to_owned(), "/fork".to_owned());
            work(fixture)
        })
    }

    /// Each finding as its text, severity and code.
    fn findings(&self) -> Vec<String> {
        let report = self.with(Fixture::report);
        assert!(report.incomplete.is_empty(), "{}", describe(&report));
        report.findings.iter().map(|it| format!("{} {} {}", it.at.text(), it.severity, it.code)).collect()
    }

    fn render(&self) -> Result<Value, String> {
        match self.with(|fixture| fixture.workspace.render(ROOT, &Selection::default())) {
            Ok(jobs) => Ok(json!(jobs)),
            Err(RenderError::Refused(findings)) => Err(findings[0].message.clone()),
            Err(other) => panic!("{other:?}"),
        }
    }
}

fn with_task(options: &str) -> Project {
    Project::legacy(&format!(r#"{{ job.a.group.g.task.t = fork.run "true" // {{ {options} }}; }}"#))
}

#[test]
fn an_added_option_has_its_declared_type() {
    assert_eq!(with_task(r#"tier = "gold";"#).findings(), [""; 0]);
    assert_eq!(with_task(r#"tier = "tin";"#).findings(), [r#""tin" error wrong-type"#]);
}

#[test]
fn an_option_that_no_transformer_reads_cannot_fail() {
    assert_eq!(with_task("note = 1;").findings(), [""; 0]);
}

#[test]
fn an_option_that_the_fork_lacks_is_an_error() {
    assert_eq!(with_task(r#"user = "app";"#).findings(), ["user error unknown-option"]);
}

#[test]
fn rules_judge_a_retyped_option() {
    let count = |count| {
        Project::legacy(&format!(
            r#"{{ job.a.group.g = {{ count = {count}; task.t = fork.run "true"; }}; }}"#
        ))
    };
    assert_eq!(count(r#""2""#).findings(), [""; 0]);
    assert_eq!(count("true").findings(), ["true error wrong-type"]);
    assert_eq!(count(r#""-2""#).findings().len(), 1);
}

#[test]
fn render_gives_the_json_of_the_forks_modules() {
    let project = Project::legacy(
        r#"{ team, ... }: { site = team; job.a.owner = team; job.a.group.g = { count = "2"; task.t = fork.run "true"; }; }"#,
    );
    let groups = json!([{ "Count": 2, "Tasks": [{ "Tier": "iron" }] }]);
    assert_eq!(project.render(), Ok(json!({ "a": { "ID": "a", "Region": "core", "TaskGroups": groups } })));
}

#[test]
fn the_transformers_tell_whether_static_ports_work() {
    let mut project = Project::legacy(
        r#"{ job.a.group.g = { networks = [ { port.dns.static = 53; } ]; task.t = fork.run "true"; }; }"#,
    );
    assert_eq!(project.findings(), ["static warning static-port-ignored"]);
    project.generated = GENERATED.replace("DynamicPorts", "ReservedPorts");
    assert_eq!(project.findings(), [""; 0]);
}

#[test]
fn an_entry_point_that_the_fork_lacks_is_an_error() {
    let project = Project { fork: LEGACY, ..Project::current("{ }") };
    assert!(describe(&project.with(Fixture::report)).contains("call `evalNomadJobs`"));
}

#[test]
fn options_that_are_built_may_be_more_than_the_checked_in_ones() {
    let project = Project::current(
        r#"{ jobs.a.group.g.task.t = { driver = "exec"; config.command = "true"; user = "app"; tier = "gold"; }; }"#,
    );
    assert_eq!(project.findings(), [""; 0]);
    assert!(project.render().unwrap_err().contains("generates in a build"));
}

#[test]
fn a_fork_that_is_not_understood_has_the_options_of_every_version() {
    let job = r#"{ job.a = { consulToken = "x"; group.g.task.t = { driver = "exec"; config.command = "true"; }; }; }"#;
    let call = "nix-nomad.lib.mkNomadJobs { config = [ ./job.nix ]; }";
    let project = Project { fork: LEGACY, generated: "{".to_owned(), call, job: job.to_owned() };
    assert!(project.findings().iter().all(|finding| !finding.contains(" error ")));
}

#[test]
fn completion_offers_the_forks_options() {
    let job = "{ job.a.group.g.task.t = { $0 }; }".to_owned();
    let project = Project { job, call: "nix-nomad.lib.build ./job.nix", ..Project::legacy("") };
    let mut labels = project.with(|fixture| {
        let (path, offset) = fixture.cursor.clone().unwrap();
        Vec::from_iter(
            fixture.workspace.complete(&path, offset).unwrap().items.into_iter().map(|it| it.label),
        )
    });
    labels.sort();
    assert_eq!(labels, ["config", "driver", "note", "tier"]);
}

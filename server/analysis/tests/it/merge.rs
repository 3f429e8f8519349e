//! The module system as a job's author meets it: what merges to what, and what is said when parts are unknown.

use expect_test::{Expect, expect};
use nix_nomad_ls_analysis::{RenderError, Report, Selection};
use serde_json::{Value as Json, json};

use crate::fixture::{self, FLAKE, Fixture, ROOT};

/// A project of a valid job with `modules` beside it. `hidden` is unknown.
fn project(modules: &str) -> String {
    format!(
        r#"{{ lib, config, options, hidden, ... }}: with lib; let
  group = g: {{ jobs.web.group.app = g; }};
  task = t: group {{ task.server = t; }};
in {{ imports = [ (task {{ driver = "docker"; config.image = "nginx:1.27"; }})
{}
]; }}{FLAKE}"#,
        modules.trim_matches('\n')
    )
}

#[track_caller]
fn check(modules: &str) -> Report {
    fixture::check(&project(modules))
}

/// Asserts that nothing is found, and that the job is listed as not fully analysed.
#[track_caller]
fn check_incomplete(modules: &str) {
    assert!(!check(modules).incomplete.is_empty(), "{modules}");
}

fn check_messages(project: &str, expected: Expect) {
    expected.assert_eq(&fixture::describe(&fixture::report(project)));
}

/// The jobs, or the findings that stop them from rendering.
fn render(project: &str) -> Result<Json, String> {
    let path = format!("{ROOT}/flake.nix");
    Fixture::with(project, |fixture| match fixture.workspace.render(&path, &Selection::default()) {
        Ok(jobs) => Ok(json!(jobs)),
        Err(RenderError::Refused(findings)) => {
            Err(fixture::describe(&Report { findings, ..Report::default() }))
        }
        Err(other) => panic!("{other:?}"),
    })
}

#[track_caller]
fn rendered(modules: &str, pointer: &str) -> Json {
    render(&project(modules)).unwrap()["web"].pointer(pointer).cloned().unwrap_or_default()
}

#[test]
fn merged_jobs_equal_those_of_nix_nomad() {
    let mut wrong = String::new();
    for (cases, flake) in [
        (include_str!("../../../../testdata/eval/jobs/current.cases"), FLAKE.to_owned()),
        (include_str!("../../../../testdata/eval/jobs/legacy.cases"), fixture::legacy_flake("b5b7346")),
    ] {
        let (template, cases) = cases.split_once('\n').unwrap();
        for (case, answer) in cases.lines().map(|line| line.split_once(" #=> ").unwrap()) {
            let ours = render(&(template.replace("CASE", case) + &flake));
            if ours.as_ref().ok() != serde_json::from_str(answer).ok().as_ref() {
                let ours = ours.map_or_else(|findings| findings, |jobs| jobs.to_string());
                wrong += &format!("{case}\n  wanted {answer}\n  found  {ours}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn both_branches_of_an_unknown_if_are_conditional_definitions() {
    check(
        r#"
(group { count = if hidden then "2" else 3; })
                              # ^^^ warning: wrong-type
(task { user = if hidden then throw "never" else "app"; })"#,
    );
}

#[test]
fn a_definition_under_an_unknown_condition_never_conflicts() {
    check_incomplete("(group { count = mkIf hidden 2; }) (group { count = 3; })");
    check(
        r#"
(group (mkIf hidden { count = "2"; typo = 1; }))
                            # ^^^ warning: wrong-type
                                 # ^^^^ warning: unknown-option"#,
    );
}

#[test]
fn an_update_keeps_only_the_values_to_the_right_of_an_unknown_set() {
    check(
        r#"
(group (hidden // { count = "2"; }))
                          # ^^^ error: wrong-type"#,
    );
    check(
        r#"
(group ({ count = "2"; typo = 1; } // hidden))
                     # ^^^^ error: unknown-option"#,
    );
}

#[test]
fn an_unknown_name_opens_its_set() {
    check(
        r#"
(task { env = { ${hidden} = "a"; PORT = 80; }; })
                                      # ^^ error: wrong-type"#,
    );
    for question in ["set ? other", "set.other or 1", "length (attrNames set)"] {
        check_incomplete(&format!("(let set = {{ ${{hidden}} = 1; }}; in task {{ user = {question}; }})"));
    }
}

#[test]
fn the_known_elements_of_an_open_list_are_checked() {
    check(
        r#"
{ jobs.web.datacenters = map id ([ 1 ] ++ hidden); }
                                 # ^ error: wrong-type
(task { user = length ([ 1 ] ++ hidden); })
(task { env = mapAttrs (_: id) (hidden // { PORT = 80; }); })
                                                 # ^^ error: wrong-type"#,
    );
}

#[test]
fn a_string_with_holes_has_a_type_but_is_not_parsed() {
    check(
        r#"
(group { count = "${hidden}0"; })
               # ^^^^^^^^^^^^ error: wrong-type
{ jobs.web.type = "${hidden}ice"; }"#,
    );
}

#[test]
fn an_unknown_with_hides_outer_scopes_but_not_bindings() {
    check(
        r#"
(let bound = "2"; in with hidden; group { count = bound; })
           # ^^^ error: wrong-type
(with hidden; with { inner = 1; }; task { user = inner; })
                           # ^ error: wrong-type
(with { outer = 1; }; with hidden; task { killSignal = outer; })"#,
    );
}

#[test]
fn unknown_functions_leave_their_arguments_unforced() {
    check_incomplete(r#"(group { count = hidden (throw "unread"); })"#);
    check_incomplete(r#"(group { count = lib.fixMergeModules (throw "unread"); })"#);
    check(
        r#"
(with { outer = 1; }; with lib; task { user = outer; })
              # ^ error: wrong-type"#,
    );
}

#[test]
fn an_unknown_definition_may_win() {
    check_incomplete("(group { count = hidden; }) (group { count = 1; }) (group { count = 2; })");
}

#[test]
fn an_unknown_import_leaves_only_local_faults_certain() {
    let report = check(
        r#"
hidden
{ elsewhere.enable = true; }
(group { count = "2"; typo = 1; task.other = { }; })
               # ^^^ error: wrong-type
                    # ^^^^ warning: unknown-option"#,
    );
    assert!(!report.incomplete.is_empty());
}

#[test]
fn an_imported_hcl_job_leaves_the_other_jobs_closed() {
    fixture::check(&format!(
        r#"{{ nix-nomad, nomad, ... }}: {{
  imports = [ (nix-nomad.hcl.importModule {{ inherit nomad; path = ./old.hcl; }}) ];
  jobs.web.group.app.task.server = {{ driver = "docker"; config.image = "nginx:1.27"; }};
  typo = 1;
# ^^^^ error: unknown-option
}}
//- old.hcl
job "old" {{ option_of_tomorrow = 1 }}{FLAKE}"#
    ));
}

#[test]
fn a_job_past_a_limit_is_incomplete_and_spares_the_others() {
    let report = fixture::report(&project(
        r#"{ jobs.deep.priority = let down = n: 1 + down n; in down 0; } (group { count = "2"; })"#,
    ));
    assert!(report.incomplete.iter().any(|job| job.name.as_deref() == Some("deep")));
    assert!(report.findings.iter().any(|finding| finding.code == "wrong-type"));
}

#[test]
fn an_overridden_value_is_not_checked() {
    check(r#"(group { count = "2"; }) (group { count = mkForce 2; })"#);
}

#[test]
fn a_missing_option_needs_its_block_to_be_known() {
    check(
        r#"
(task { templates = [ { data = "x"; destination = "local/x"; wait.min = 0; } ]; })
                                                           # ^^^^ error: missing-option"#,
    );
    check_incomplete(
        r#"(task { templates = [ { data = "x"; destination = "local/x"; wait = hidden // { min = 0; }; } ]; })"#,
    );
}

#[test]
fn a_default_block_loses_whole() {
    let modules =
        r#"(group { update = mkDefault { canary = "bad"; }; }) (group { update.maxParallel = 2; })"#;
    check(modules);
    assert_eq!(rendered(modules, "/TaskGroups/0/Update"), json!({ "MaxParallel": 2 }));
}

#[test]
fn list_order_reverses_at_each_submodule() {
    let modules = r#"
{ jobs.web = { datacenters = [ "a" ]; group.app.constraints = [ { value = "a"; } ]; }; }
{ jobs.web = { datacenters = [ "b" ]; group.app.constraints = [ { value = "b"; } ]; }; }"#;
    assert_eq!(rendered(modules, "/Datacenters"), json!(["a", "b"]));
    assert_eq!(rendered(modules, "/TaskGroups/0/Constraints/0/RTarget"), "b");
}

#[test]
fn a_false_condition_hides_the_names_inside_it_except_at_the_root() {
    check(
        r#"
(group { update = mkIf false { typo = 1; }; })
(group { restart.typo = mkIf false 1; })
               # ^^^^ error: unknown-option
{ config = mkIf false { typo = 1; }; }
                      # ^^^^ error: unknown-option"#,
    );
}

#[test]
fn a_false_condition_inside_a_group_still_creates_it() {
    assert_eq!(rendered("{ jobs.web.group.made.count = mkIf false 1; }", "/TaskGroups/1/Name"), "made");
}

#[test]
fn config_is_the_module_keyword_in_a_function() {
    let modules = r#"(task (_: { config.user = "app"; })) (task { config.hostname = "web"; })"#;
    assert_eq!(rendered(modules, "/TaskGroups/0/Tasks/0/User"), "app");
    assert_eq!(rendered(modules, "/TaskGroups/0/Tasks/0/Config/hostname"), "web");
}

#[test]
fn lists_under_a_driver_conflict() {
    check(
        r#"
(task { config.args = [ "a" ]; })
(task { config.args = [ "b" ]; })
                    # ^^^^^^^ error: conflicting-definitions"#,
    );
}

#[test]
fn an_unread_option_is_not_checked() {
    check(r#"{ options.unread = mkOption { type = types.int; }; config.unread = "2"; }"#);
}

#[test]
fn a_fault_that_nix_catches_is_no_error() {
    check(
        r#"
{ options.owner = mkOption { type = types.str; }; }
        # ^^^^^ warning: missing-option
(task { user = mkIf (builtins.tryEval config.owner).success config.owner; })"#,
    );
}

#[test]
fn options_are_unknown_only_where_unseen_code_matters() {
    let ask = |question| {
        format!(r#"{{ options.n = mkOption {{ }}; }} (task {{ user = if {question} then 1 else "app"; }})"#)
    };
    check(&ask("options ? other || options.n.isDefined"));
    for (unseen, question) in
        [("hidden", "options ? other"), ("{ n = mkIf hidden 1; }", "options.n.isDefined")]
    {
        let report = fixture::report(&project(&format!("{unseen} {}", ask(question))));
        let severities: Vec<_> = report.findings.iter().map(|finding| finding.severity.to_string()).collect();
        assert_eq!(severities, ["warning"], "{question}");
    }
}

#[test]
fn a_finding_on_a_key_is_at_a_definition_that_counts() {
    check(
        r#"
(task { templates = [ (mkMerge [
  { wait = mkIf false { }; data = "x"; destination = "local/x"; }
  { wait.min = 0; }
  # ^^^^ error: missing-option
  { wait = mkDefault { }; }
]) ]; })
{ jobs.batch = { type = "batch"; group.app.task.run = { driver = "exec"; config.command = "true"; }; }; }
{ jobs.batch.group.app.migrate = mkIf false { }; }
{ jobs.batch.group.app.migrate = { maxParallel = 1; }; }
                     # ^^^^^^^ error: migrate-outside-service-job
{ jobs.batch.group.app.migrate = mkDefault { }; }"#,
    );
}

#[test]
fn a_conflict_shows_both_places() {
    check_messages(
        &project("(group { count = 2; })\n(group { count = 3; })"),
        expect![[r#"
        job.nix:6:18 `3` error[conflicting-definitions]: `count` is `3` here and `2` elsewhere; remove one, or put `lib.mkForce` on the one that should win
          job.nix:5:18 `2`: the other definition
    "#]],
    );
}

#[test]
fn all_faults_in_own_options_appear_at_once_and_each_once() {
    let modules = r#"
{ options.team = { name = mkOption { type = types.str; }; size = mkOption { type = types.ints.positive; }; }; }
{ options.tier = mkOption { type = types.enum [ "low" "high" ]; }; }
{ team.size = 0; tier = "mid"; team.colour = "red"; }
(task { meta = { inherit (config.team) name; inherit (config) tier; again = config.team.name + config.tier; }; })
(group { count = config.team.size; meta.size = toString config.team.size; })"#;
    check_messages(
        &project(modules),
        expect![[r#"
        job.nix:7:3 `team` error[missing-option]: `name` is required here; set it to a value of type `string`
          job.nix:5:20 `name`: declared here without a default
        job.nix:7:15 `0` error[wrong-type]: `size` takes a value of type `positive integer, meaning >0`, but this is the integer `0`
        job.nix:7:25 `"mid"` error[wrong-type]: `tier` takes a value of type `one of "low", "high"`, but this is the string `"mid"`
        job.nix:7:37 `colour` error[unknown-option]: there is no option `colour`
    "#]],
    );
}

#[test]
fn a_value_that_passes_through_a_helper_is_reported_where_it_is_written() {
    let job = r#"let service = import ./service.nix; replicas = "2"; in {
  jobs.web = service { inherit replicas; };
  jobs.api = service { inherit replicas; };
}
//- service.nix
{ replicas }: {
  group.app = { count = replicas; task.server = { driver = "docker"; config.image = "nginx:1.27"; }; };
}"#;
    check_messages(
        &format!("{job}{FLAKE}"),
        expect![[r#"
        job.nix:1:48 `"2"` error[wrong-type]: `count` takes an integer, but this is the string `"2"`; write `2`
          job.nix:3:32 `replicas`: passed on here
          service.nix:2:17 `count`: it ends up in this option
    "#]],
    );
}

#[test]
fn what_cannot_be_imported_is_reported_with_what_to_write() {
    let modules = r#"
(mkIf true (group { count = 2; }))
(mkMerge [ ])
{ _class = "nixos"; }
{ _class = "nomad"; disabledModules = [ { } ]; }"#;
    check_messages(
        &project(modules),
        expect![[r#"
        job.nix:6:2 `mkMerge [ ]` error[bad-module]: `mkMerge` does not give a module; write `{ config = lib.mkMerge [ … ]; }`, or list its items as modules
        job.nix:7:3 `_class` error[bad-module]: this module is of the class `nixos`, but is imported into a `nomad` configuration; remove the import, or write `_class = "nomad";`
          job.nix:7:1 `{ _class = "nixos"; }`: imported here
        job.nix:8:41 `{ }` error[bad-module]: only a module with a `key` can be disabled by its value; give it one, or name the path of its file
    "#]],
    );
}

#[test]
fn a_job_type_takes_renamed_options() {
    let modules = r#"
{ _module.types.TaskGroup = types.submodule (mkRenamedOptionModule [ "replicas" ] [ "count" ]); }
(group { replicas = 3; })"#;
    assert_eq!(rendered(modules, "/TaskGroups/0/Count"), json!(3));
    check_incomplete(&format!("{modules} hidden"));
}

#[test]
fn types_of_an_imported_lib_add_to_a_job() {
    let job = r#"{ lib, ... }: let other = import ./other-lib.nix lib; in {
  options.jobs = lib.mkOption { type = other.attrsOf (other.submodule ({ config, ... }: {
    options.team = lib.mkOption { type = other.str; };
    config.meta = { inherit (config) team; };
  })); };
  config._module.types.TaskGroup = other.submodule { options.weight = lib.mkOption { type = other.sum; }; };
  config.jobs.web = {
    team = "core";
    group.app = { weight = 1; task.server = { driver = "docker"; config.image = "nginx:1.27"; }; };
  };
}"#;
    let other = include_str!("../../../../testdata/eval/imported/lib.nix");
    let jobs = render(&format!("{job}\n//- other-lib.nix\n{other}{FLAKE}")).unwrap();
    assert_eq!(jobs["web"]["Meta"], json!({ "team": "core" }));
}

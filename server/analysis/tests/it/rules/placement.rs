//! Constraints, affinities and spreads.

use nix_nomad_ls_analysis::{Report, rules::Scope};

use crate::{examples::project, fixture};

/// Checks the inside of a job, in which `is ATTRIBUTE OPERATOR VALUE` makes a comparison.
#[track_caller]
fn job(text: &str) -> Report {
    let is = "let is = attribute: operator: value: { inherit attribute operator value; }; in {";
    fixture::check(&project(Scope::Job, text).replacen("jobs.web = {", &format!("jobs.web = {is}"), 1))
}

#[test]
fn faults_are_shown_inside_the_value() {
    job(r#"
    constraints = [
      (is "\${meta.a}" "regexp" "^a(?!b)")
#                                  ^^^ error: bad-regexp
      (is "\${meta.a}" "semver" ">= 1, ~> 1.2")
#                                      ^^^^^^ error: bad-version-range
      (is "\${meta.a}" "distinct_property" "+1")
#                                          ^^^^ error: bad-constraint-value
    ];
"#);
}

#[test]
fn unknown_parts_pass() {
    job(r#"
    constraints = [ (is hidden "=" "a") (is "\${meta.a}" hidden null) (is "\${meta.${hidden}}" "regexp" "(${hidden}") hidden ];
    spreads = [ { attribute = hidden; target = { a.percent = 100; b.percent = hidden; }; } ];
"#);
}

#[test]
fn nodes_and_devices_have_their_own_variables() {
    job(r#"
    constraints = [ (is "\${device.model}" "=" "a") (is "\${meta.a}" "!=" "\${NOMAD_DC}") ];
#                       ^^^^^^^^^^^^^^^^^^ error: unsatisfiable-constraint
#                                                                         ^^^^^^^^^^^^^^ warning: ineffective-placement
    affinities = [ (is "\${meta.a}-\${meta.b}" "=" "a") (is "a,b" "set_contains" "\${node.class}") ];
#                      ^^^^^^^^^^^^^^^^^^^^^^^ warning: ineffective-placement
    group.app.task.server.resources.device.gpu.constraints = [
      (is "\${device.attr.memory}" "=" "1 GiB")
      (is "\${device.attr.memory}" "=" "1024 MiB")
      (is "\${attr.cpu.arch}" "=" "amd64")
#         ^^^^^^^^^^^^^^^^^^^ error: unsatisfiable-constraint
    ];
"#);
}

#[test]
fn constraints_contradict_along_one_chain_only() {
    job(r#"
    datacenters = [ "east" ];
    constraints = [ (is "\${meta.a}" "=" "1") (is "\${node.datacenter}" "=" "west") ];
#                                                                           ^^^^^^ error: contradictory-constraints
    group.app.constraints = [ (is "\${meta.b}" "=" "1") (is "\${meta.a}" "==" "1") ];
    group.app.task.server.constraints = [ (is "\${meta.a}" "!=" "1") ];
#                                                               ^^^ error: contradictory-constraints
    group.db = { constraints = [ (is "\${meta.b}" "=" "2") ]; task.db = { driver = "docker"; config.image = "x"; }; };
"#);
}

#[test]
fn a_system_job_may_have_empty_lists_and_device_affinities() {
    job(r#"
    type = "system";
    affinities = [ ];
    group.app.spreads = [ { weight = 0; } ];
#             ^^^^^^^ error: preference-in-system-job
    group.app.task.server.resources.device.gpu.affinities = [ (is "\${device.model}" "=" "a") ];
"#);
}

#[test]
fn the_missing_operator_is_added_safely_only_between_two_operands() {
    let fix = |bindings: &str| {
        let text = format!(r#"constraints = [ {{ attribute = "\${{meta.a}}"; {bindings} }} ];"#);
        let fix = fixture::report(&project(Scope::Job, &text)).findings.remove(0).fixes.remove(0);
        (fix.edits[0].text.clone(), fix.safe)
    };
    assert_eq!(fix(r#"value = "a";"#), (r#" operator = "=";"#.to_owned(), true));
    assert!(!fix("").1);
}

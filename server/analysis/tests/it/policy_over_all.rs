//! `checkAll`, the `configuration` argument, and findings that jobs share.

use expect_test::expect;

use crate::{
    fixture::{self, FLAKE, Fixture, ROOT, describe},
    wiring::{TASK, brief, found},
};

const SUM: &str = "lib.foldl' (sum: job: sum + job.priority) 0 (lib.attrValues jobs)";

fn policies(text: &str) -> String {
    format!(
        "\n//- policy.nix\n{{ lib, configuration, ... }}: {text}\n//- nix-nomad-ls.toml\npolicies = [\"policy.nix\"]\n"
    )
}

fn over_all(level: &str, assertion: &str) -> String {
    policies(&format!("{{ p = {{ level = \"{level}\"; checkAll = jobs: [ {{ {assertion} }} ]; }}; }}"))
}

fn budget(level: &str) -> String {
    over_all(
        level,
        &format!("assertion = {SUM} <= 100; message = \"${{configuration}}: ${{toString ({SUM})}}\";"),
    )
}

fn module(file: &str, body: &str) -> String {
    format!(
        "\n//- {file}\n{{ lib, hidden, ... }}: let job = priority: {{ inherit priority; group.g.{TASK} }}; in\n{{ {body} }}"
    )
}

/// `a` has the priority 60, and `b.nix` holds `body`.
fn two(body: &str) -> String {
    module("a.nix", "jobs.a = job 60;")
        + &module("b.nix", body)
        + &FLAKE.replace("./job.nix", "./a.nix ./b.nix")
}

fn messages(project: &str) -> Vec<String> {
    fixture::report(project).findings.into_iter().map(|finding| finding.message).collect()
}

fn flake(configurations: &str) -> String {
    format!(
        "\n//- flake.nix\n{{ inputs.nix-nomad.url = \"github:tristanpemble/nix-nomad\"; outputs = {{ nix-nomad, ... }}:
        let make = modules: nix-nomad.lib.nomadConfiguration {{ inherit modules; }}; in {{ nomadConfigurations = rec {{ {configurations} }}; }}; }}"
    )
}

#[test]
fn a_finding_is_at_its_value_or_else_at_the_configuration() {
    assert!(found(&(two("jobs.b = job 40;") + &budget("hard-mandatory"))).is_empty());
    assert!(found(&(two("jobs.b = lib.mkIf false (job 50);") + &budget("hard-mandatory"))).is_empty());
    let said = ["null", "jobs.b.priority", "jobs.b.name", "jobs.b"].map(|at| {
        let policy = over_all("advisory", &format!("assertion = false; message = \"m\"; at = {at};"));
        found(&(two("jobs.b = job 50;") + &policy)).concat() + "\n"
    });
    expect![[r#"
        flake.nix `nix-nomad.lib.nomadConfiguration {` warning policy/p
        b.nix `50` warning policy/p
        b.nix `b` warning policy/p
        b.nix `b` warning policy/p
    "#]]
    .assert_eq(&said.concat());
}

#[test]
fn what_is_undecided_fails_a_gate_and_is_otherwise_incomplete() {
    for body in [
        "jobs.b = job hidden;",
        "jobs.b = hidden;",
        "jobs.b = lib.mkIf hidden (job 1);",
        "jobs.b = lib.mkMerge [ (lib.mkIf hidden.a (job 1)) (lib.mkIf hidden.b { region = \"x\"; }) ];",
        "imports = [ hidden ];",
        "jobs = hidden;",
    ] {
        let said = messages(&(two(body) + &budget("hard-mandatory")));
        assert!(matches!(&said[..], [only] if only.contains("cannot be decided")), "{body}: {said:?}");
        let report = fixture::report(&(two(body) + &budget("soft-mandatory")));
        assert!(report.findings.is_empty() && !report.incomplete.is_empty(), "{body}");
    }
    for body in ["jobs.b = job \"x\";", "jobs.b = throw \"x\";", "jobs.b = 1;", "imports = [ ./none.nix ];"] {
        let mut report = fixture::report(&(two(body) + &budget("hard-mandatory")));
        report.filter(&["semicolon-in-id".to_owned()], &["policy".to_owned()]);
        assert_eq!(Vec::from_iter(report.findings.iter().map(|it| &*it.code)), ["policy/p"], "{body}");
    }
    let policy = over_all("advisory", "assertion = builtins.currentTime > 1; message = \"m\";");
    assert_eq!(fixture::report(&(two("") + &policy)).incomplete.len(), 1);
}

#[test]
fn no_path_exclusion_or_comment_hides_a_gate() {
    let at_b = over_all("hard-mandatory", "assertion = false; message = \"m\"; at = jobs.b.priority;");
    for policy in [budget("hard-mandatory"), at_b] {
        let project = two("jobs.b = job 50; # nix-nomad-ls: ignore-file[policy/p]\n") + &policy;
        for exclude in ["", "exclude = [\"b.nix\", \"flake.nix\", \"policy.nix\"]"] {
            let paths = [format!("{ROOT}/a.nix")];
            let report =
                Fixture::with(&format!("{project}{exclude}"), |it| it.workspace.check(&paths).unwrap());
            assert!(matches!(&brief(&report)[..], [only] if only.ends_with("error policy/p")), "{exclude}");
        }
    }
}

#[test]
fn a_file_that_nothing_loads_is_judged_alone() {
    let draft = module("draft.nix", "jobs.c = job 60; jobs.d = job 70;");
    let is_breached = |project: String| found(&project).contains(&"draft.nix `c` error policy/p".to_owned());
    assert!(is_breached(two("") + &draft + &budget("hard-mandatory")));
    assert!(is_breached(draft.clone() + &budget("soft-mandatory")));
    assert_eq!(messages(&(two("") + &draft + &budget("soft-mandatory"))).len(), 1);
}

#[test]
fn a_base_is_judged_as_it_stands() {
    let wiring =
        flake("base = make [ ./a.nix ]; more = base.x86_64-linux.extendModules { modules = [ ./b.nix ]; };");
    let said = |base: &str, more: &str| {
        messages(&(module("a.nix", base) + &module("b.nix", more) + &wiring + &budget("hard-mandatory")))
    };
    let starts = |said: Vec<String>, start: &str| matches!(&said[..], [only] if only.starts_with(start));
    assert!(said("jobs.a = job 60;", "jobs.b = job 40;").is_empty());
    assert!(said(&format!("jobs.a.group.g.{TASK}"), "jobs.a.priority = 1;").is_empty());
    assert!(starts(said("jobs.a = job 60;", "jobs.b = job 50;"), "more: 110"));
    assert!(starts(
        said("jobs.a = job 60; jobs.b = job 50;", "jobs.b.priority = lib.mkForce 1;"),
        "base: 110"
    ));
}

#[test]
fn each_configuration_has_its_own_policies() {
    let project = module("a.nix", "jobs.a = job 60;")
        + &flake("staging = make [ ./a.nix ]; live = make [ ./a.nix ];")
        + &policies(
            "{ ${configuration} = { level = \"advisory\"; check = job: [ { assertion = false; message = configuration; } ]; }; }",
        );
    assert_eq!(
        messages(&project),
        ["live (in the configuration `live`)", "staging (in the configuration `staging`)"]
    );
    assert_eq!(Vec::from_iter(fixture::report(&project).policies), ["policy/live", "policy/staging"]);
}

#[test]
fn a_policy_has_one_function() {
    let said = |keys: &str| {
        messages(&(two("") + &policies(&format!("{{ p = {{ level = \"advisory\"; {keys} }}; }}")))).concat()
    };
    assert!(said("check = _: [ ]; checkAll = _: [ ];").contains("either `check` or `checkAll`"));
    assert!(said("").contains("needs a `check`"));
    assert!(said("checkAll = jobs: jobs.none;").contains("no attribute `none`"));
}

#[test]
fn a_shared_finding_names_its_jobs() {
    let policy = policies(
        "{ p = { level = \"advisory\"; check = job: [ { assertion = job.priority < 70; message = \"high\"; at = job.priority; } ]; }; }",
    );
    let few = two("jobs = let same = job 80; in { x = same; y = same; z = job 90; };") + &policy;
    expect![[r#"
        b.nix:2:25 `80` warning[policy/p]: high (in the jobs `x`, `y`)
          policy.nix:1:32 `p`: the advisory policy
          b.nix:2:34 `x`: in the job `x`
          b.nix:2:44 `y`: in the job `y`
        b.nix:2:62 `90` warning[policy/p]: high
          policy.nix:1:32 `p`: the advisory policy
    "#]]
    .assert_eq(&describe(&fixture::report(&few)));
    let many = two("jobs = lib.genAttrs (map toString (lib.range 100 219)) (_: job 80);") + &policy;
    assert!(matches!(&messages(&many)[..], [only] if only.ends_with("`148`, `149` and 70 more)")));
}

//! What a change does to the running jobs. `cargo xtask plans` has the cases that Nomad's scheduler answered.

use std::fmt::Write;

use expect_test::{Expect, expect};
use nix_nomad_ls_analysis::{Certainty, Diff, Selection, Shown};

use crate::fixture::{FLAKE, Fixture, ROOT, legacy_flake};

const TASK: &str = r#"group.app.task.main = { driver = "docker"; config.image = "app"; };"#;

fn diff_of(old: &str, new: &str) -> Diff {
    let [old, new] =
        [old, new].map(|project| Fixture::with(project, |it| it.workspace.snapshot(ROOT).unwrap()));
    Diff::new(&old, &new, &Selection::default(), Certainty::Unseen).unwrap()
}

fn describe(old: &str, new: &str) -> String {
    let mut text = String::new();
    for job in diff_of(old, new).jobs {
        let groups: String = job.groups.iter().map(|it| format!(" {}={:?}", it.group, it.effect)).collect();
        writeln!(text, "{} {:?}{groups} {:?}", job.job, job.change, job.notices).unwrap();
        for field in job.fields {
            let nix = |value: Option<Shown>| value.map_or("-".to_owned(), |value| value.nix);
            let (old, new, at) = (nix(field.old), nix(field.new), field.at.unwrap());
            let rest = &at.source.text[at.range.start..];
            let at =
                if at.range.is_empty() { rest.split(';').next() } else { at.text().lines().next() }.unwrap();
            writeln!(
                text,
                "  {}: {old} -> {new}, {:?} {:?} at `{at}`",
                field.path, field.certainty, field.effect
            )
            .unwrap();
        }
    }
    text
}

fn web(options: &str) -> String {
    // As with a locked input, the set is known and what is in it is not.
    let flake = FLAKE.replace("unseen", "nixpkgs");
    format!("{{ hidden, lib, ... }}: {{ jobs.web = lib.mkMerge [ {{ {TASK} }} {{ {options} }} ]; }}{flake}")
}

#[track_caller]
fn check(changes: &[(&str, &str)], expected: Expect) {
    expected.assert_eq(&String::from_iter(changes.iter().map(|(old, new)| describe(&web(old), &web(new)))));
}

#[test]
fn another_way_to_write_a_job_is_no_change() {
    let constraint = |name| format!(r#"{{ attribute = "\${{meta.{name}}}"; operator = "="; value = "1"; }}"#);
    let [a, b] = ["a", "b"].map(constraint);
    for (old, new) in [
        ("", r#"type = "service"; group.app = { count = 1; task.main.resources.cpu = 100; };"#),
        ("update.maxParallel = 2;", "group.app.update.maxParallel = 2;"),
        (r#"datacenters = [ "a" "b" ];"#, r#"datacenters = [ "b" "a" ];"#),
        (&format!("constraints = [ {a} {b} ];"), &format!("constraints = [ {b} {a} ];")),
        ("group.app.task.main.config.cpu_shares = 2;", "group.app.task.main.config.cpu_shares = 2.0;"),
        ("meta.a = hidden.f 2;", "meta.a = let two = 1 + 1; in hidden.f two;"),
    ] {
        assert_eq!(describe(&web(old), &web(new)), "", "{new}");
    }
    let named = |name: &str| format!(r#"{{ jobs.{name} = {{ id = "web"; name = "web"; {TASK} }}; }}{FLAKE}"#);
    assert_eq!(describe(&named("web"), &named("site")), "");
    let legacy = format!("{{ job.web = {{ {TASK} }}; }}{}", legacy_flake("b5b7346"));
    assert_eq!(describe(&legacy, &web("")), "");
}

#[test]
fn a_field_has_its_unit_and_the_place_that_decides_it() {
    let tagged = |tag| format!(r#"meta.image = let tag = "v{tag}"; in "app:${{tag}}";"#);
    let templates = |names: &[&str]| {
        let templates = names.iter().map(|name| format!(r#"{{ destination = "{name}"; data = "x"; }}"#));
        format!("group.app.task.main.templates = [ {} ];", String::from_iter(templates))
    };
    check(
        &[
            ("", "group.app.task.main.resources.memory = let more = 512; in more;"),
            ("group.app.task.main.killTimeout = 90000000000;", ""),
            (&tagged("1"), &tagged("2")),
            (&templates(&["a", "b"]), &templates(&["c", "a", "b"])),
            (&templates(&["a", "b"]), &templates(&["b", "a"])),
            (
                r#"group.app.task.main.config.args = [ "a" ];"#,
                r#"group.app.task.main.config.args = [ "a" "b" ];"#,
            ),
        ],
        expect![[r#"
            web Changed app=Destructive [Downtime { group: "app" }]
              group.app.task.main.resources.memory: 300 MiB -> 512 MiB, Certain Destructive at `512`
            web Changed app=InPlace []
              group.app.task.main.killTimeout: 90 * second -> 5 * second, Certain InPlace at `main`
            web Changed app=Destructive [Downtime { group: "app" }]
              meta.image: "app:v1" -> "app:v2", Certain Destructive at `2"`
            web Changed app=Destructive [Downtime { group: "app" }]
              group.app.task.main.templates[0]: - -> { data = "x"; destination = "c"; }, Certain Destructive at `{ destination = "c"; data = "x"; }`
            web Changed app=Destructive [Downtime { group: "app" }]
              group.app.task.main.templates: [ "a" "b" ] -> [ "b" "a" ], Certain Destructive at `[ { destination = "b"; data = "x"; }{ destination = "a"; data = "x"; } ]`
            web Changed app=Destructive [Downtime { group: "app" }]
              group.app.task.main.config.args: [ "a" ] -> [ "a" "b" ], Certain Destructive at `[ "a" "b" ]`
        "#]],
    );
}

#[test]
fn what_a_reviewer_must_not_miss_has_a_notice() {
    let on = |host| {
        format!(
            r#"constraints = [ {{ attribute = "\${{node.unique.name}}"; operator = "="; value = "{host}"; }} ];"#
        )
    };
    let periodic = r#"type = "batch"; periodic.crons = [ "@daily" ];"#;
    check(
        &[
            ("group.app.count = 2;", r#"group.app.count = 2; meta.a = "1";"#),
            ("update.canary = 1;", r#"update.canary = 1; meta.a = "1";"#),
            ("", "group.app.count = 0;"),
            ("", &on("a")),
            (&on("a"), &on("b")),
            (&on("a"), ""),
            (r#"datacenters = [ "a" ];"#, r#"datacenters = [ "b" ];"#),
            (periodic, &format!(r#"{periodic} meta.a = "1";"#)),
            (r#"type = "batch";"#, periodic),
            (r#"namespace = "a";"#, ""),
        ],
        expect![[r#"
            web Changed app=Destructive []
              meta.a: - -> "1", Certain Destructive at `"1"`
            web Changed app=Destructive []
              meta.a: - -> "1", Certain Destructive at `"1"`
            web Changed app=InPlace [Stops { group: "app" }]
              group.app.count: 1 -> 0, Certain InPlace at `0`
            web Changed app=InPlace [MayMove]
              constraints[0]: - -> { attribute = "\${node.unique.name}"; operator = "="; value = "a"; }, Certain InPlace at `{ attribute = "\${node.unique.name}"; operator = "="; value = "a"; }`
            web Changed app=Destructive [Downtime { group: "app" }, MayMove]
              constraints[0].value: "a" -> "b", Certain Destructive at `"b"`
            web Changed app=InPlace []
              constraints[0]: { attribute = "\${node.unique.name}"; operator = "="; value = "a"; } -> -, Certain InPlace at `web`
            web Changed app=Destructive [Downtime { group: "app" }, MayMove]
              datacenters: [ "a" ] -> [ "b" ], Certain Destructive at `[ "b" ]`
            web Changed app=InPlace [NextLaunch]
              meta.a: - -> "1", Certain InPlace at `"1"`
            web Changed app=Destructive [Refused]
              periodic: - -> { crons = [ "@daily" ]; }, Certain Destructive at `periodic`
            web Removed app=Removed [KeepsRunning { id: "web", namespace: Some("a"), region: None }]
            web Added app=Added [Renamed { old: "web" }]
        "#]],
    );
}

#[test]
fn an_unknown_value_is_never_taken_for_no_change() {
    let env = |value: &str| format!("group.app.task.main.env.A = {value};");
    check(
        &[
            (&env("hidden.a"), &env("hidden.b")),
            (&env(r#""1""#), &env("hidden.a")),
            (&env(r#""${hidden.a}/one""#), &env(r#""${hidden.b}/two""#)),
            (&env(r#"builtins.getEnv "A""#), &env(r#"builtins.getEnv "A""#)),
            ("priority = hidden.a;", "priority = hidden.b;"),
            ("group.app.task.main.env = hidden.a;", "group.app.task.main.env = hidden.b;"),
            ("group.more = hidden.a;", "group.more = hidden.b;"),
            ("meta = hidden.a;", "meta = hidden.b;"),
            ("group.app.services = hidden.a;", "group.app.services = hidden.b;"),
        ],
        expect![[r#"
            web Changed app=Unknown []
              group.app.task.main.env.A: <hidden.a> -> <hidden.b>, Possible Unknown at `A`
            web Changed app=Unknown []
              group.app.task.main.env.A: "1" -> <hidden.a>, Possible Unknown at `A`
            web Changed app=Destructive [Downtime { group: "app" }]
              group.app.task.main.env.A: "<hidden.a>/one" -> "<hidden.b>/two", Certain Destructive at `"${hidden.b}/two"`
            web Changed app=Unknown []
              group.app.task.main.env.A: "<builtins.getEnv \"A\">" -> "<builtins.getEnv \"A\">", Unseen Unknown at `builtins.getEnv "A"`
            web Changed app=InPlace []
              priority: <hidden.a> -> <hidden.b>, Possible InPlace at `priority`
            web Changed app=Unknown []
              group.app.task.main.env: <hidden.a> -> <hidden.b>, Possible Unknown at `env`
            web Changed app=InPlace more=Unknown []
              group.more: <hidden.a> -> <hidden.b>, Possible Unknown at `more`
            web Changed app=Unknown []
              meta: <hidden.a> -> <hidden.b>, Possible Unknown at `meta`
            web Changed app=Unknown []
              group.app.constraints: <hidden.a> -> <hidden.b>, Possible InPlace at `hidden.b`
              group.app.services: <hidden.a> -> <hidden.b>, Possible Unknown at `services`
        "#]],
    );
}

#[test]
fn the_packages_of_the_legacy_dialect_go_by_the_flake_s_inputs() {
    let project = |revision| {
        let job = r#"{ pkgs, ... }: { job.web.group.app.task.main = { driver = "exec"; config.command = "${pkgs.hello}"; }; }"#;
        format!("{job}{}", legacy_flake(revision))
    };
    assert_eq!(describe(&project("b5b7346"), &project("b5b7346")), "");
    assert!(describe(&project("b5b7346"), &project("ffbb8c9")).contains("app=Unknown"));
}

#[test]
fn a_job_that_cannot_be_seen_is_neither_added_nor_removed() {
    let (working, broken) = (web(""), web("").replacen("jobs.web =", "jobs.web", 1));
    let from_input = format!("{{ hidden, ... }}: {{ imports = [ hidden.module ]; }}{FLAKE}");
    let conditional =
        format!("{{ hidden, lib, ... }}: {{ jobs.web = lib.mkIf hidden.a {{ {TASK} }}; }}{FLAKE}");
    let without_flake = |project: &str| project.replace(FLAKE, "");
    let changes = [
        (&working, &broken),
        (&broken, &working),
        (&working, &web("priority = true;")),
        (&working, &working.replace("outputs =", "outputs")),
        (&working, &from_input),
        (&working, &conditional),
        (&without_flake(&working), &without_flake(&broken)),
    ];
    expect![[r#"
        web Changed app=Unknown [Fails]
        web Changed app=Unknown [FailedBefore]
        web Changed app=Unknown [Fails]
        web Changed app=Unknown [Fails]
        web Changed app=Unknown [MayNotExist { depends_on: "the flake input `unseen`" }]
        web Changed app=Unknown [MayNotExist { depends_on: "the flake input `unseen`" }]
        web Changed app=Unknown [Fails]
    "#]]
    .assert_eq(&String::from_iter(changes.map(|(old, new)| describe(old, new))));
    assert!(diff_of(&working, &broken).fails() && !diff_of(&broken, &working).fails());
    assert_eq!(diff_of(&from_input, &from_input).unlisted.len(), 1);
}

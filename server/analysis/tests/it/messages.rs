//! What the findings about Nix and its options say.

use expect_test::expect_file;

use crate::{
    cases,
    fixture::{self, FLAKE},
    wiring,
};

fn said(project: &str) -> String {
    fixture::describe(&fixture::report(project))
}

#[test]
fn labelled_cases() {
    let cases = cases::all().into_iter().filter(|case| case.kind == "nix");
    let messages: String = cases.map(|case| format!("# {}\n{}", case.file, said(&case.project()))).collect();
    expect_file!["messages/cases.txt"].assert_eq(&messages);
}

#[test]
fn spellings_of_other_tools() {
    let in_task = [
        "kill_timeout = 1;",
        "kill_timeout = \"30s\";",
        "killTimeout = \"1m30s\";",
        "template = { data = \"x\"; };",
        "service = { name = \"x\"; };",
        "volume_mount = { };",
        "image = \"x\";",
        "count = 2;",
        "cpu = 100;",
        "datacenters = [ ];",
        "resources.memory_max = 1;",
        "resources.memory = \"256MB\";",
        "env.A = \"${NOMAD_PORT_http}\";",
        "env.A = ''${NOMAD_PORT_http}'';",
        "env.A = \"${attr.kernel.name}\";",
        "env.A = with lib; \"${NOMAD_PORT_http}\";",
        "env.A = with lib; \"${meta.rack}\";",
        "env.A = with lib; \"${node.class}\";",
        "env.A = with lib; \"${attr.kernel.name}\";",
        "env.A = with lib; let meta = { }; in \"${meta.rack}\";",
        "env.A = with lib; with { meta.rack = \"a\"; }; \"${meta.rack}\";",
        "env.A = with lib; \"${meta.getExe { type = \"derivation\"; outPath = \"/a\"; pname = \"b\"; }}\";",
        "env.A = with lib; \"${versions.latest}\";",
        "env.A = builtins.toUpper \"a\";",
        "env.A = builtins.toYAML { } { };",
        "env.A = with builtins; toUpper \"a\";",
        "env.A = with lib; with builtins; toUpper \"a\";",
        "env.A = (builtins.toUpper or lib.toUpper) \"a\";",
        "env = builtins.filterAttrs (_: _: true) { };",
        "env.A = \"${X:-y}\";",
        "env.A = ''${MY_PORT:-8080}'';",
        "env.A = ''${MY_HOST:-localhost}'';",
        "env.A = \"\\${X:-y} ${https://example.org}\" + ''''${X:-y}'';",
    ];
    let in_job = [
        "groups.b = { };",
        "task.b = { };",
        "group.a.tasks.b = { };",
        "group.a.network.mode = \"bridge\";",
        "group.a.networks = [ { ports.http = { }; } ];",
        "group.a.driver = \"exec\";",
        "group.a.type = \"batch\";",
        "driver = \"exec\";",
        "update.min_healthy_time = \"10s\";",
    ];
    let task = r#"group.a.task.a = { driver = "exec"; config.command = "/bin/true"; };"#;
    let mut messages = String::new();
    let mut add = |line: &str, module: String, flake: &str| {
        messages += &format!("# {line}\n{}", said(&format!("{{ lib, ... }}: {{ {module} }}{flake}")));
    };
    for line in in_task {
        add(line, format!("jobs.a = {{ {task} group.a.task.a = {{\n{line} }}; }};"), FLAKE);
    }
    for line in in_job {
        add(line, format!("jobs.a = {{ {task}\n{line} }};"), FLAKE);
    }
    for line in ["job.a = { };", "group.a = { };", "task.a = { };"] {
        add(line, format!("\n{line}"), FLAKE);
    }
    let legacy = fixture::legacy_flake("b5b7346") + "//- nix-nomad-ls.toml\nnomad-version = \"1.4\"";
    for line in [
        "jobs.a = { };",
        "job.a.nodePool = \"a\";",
        "job.a.node_pool = \"a\";",
        "job.a.update.stagger = \"5s\";",
    ] {
        add(&format!("legacy: {line}"), format!("job.a = {{ {task} }};\n{line}"), &legacy);
    }
    expect_file!["messages/other_tools.txt"].assert_eq(&messages);
}

#[test]
fn advice_suits_the_way_a_string_was_made() {
    for (task, advice) in [
        ("config.args = [ ''echo ''${A:-b}'' ];", "write `$${`"),
        ("config.args = [ ''echo ''${LEVEL}'' ];", "write `$${LEVEL}`"),
        (
            r#"templates = [ { destination = "local/a"; data = builtins.toJSON [ ''{{ key "a" }}'' ]; } ];"#,
            "in backquotes",
        ),
    ] {
        let said = said(&format!(
            "\n//- web.nix\n{{ jobs.web.group.app.task.main = {{ driver = \"docker\"; config.image = \"a:1\"; {task} }}; }}"
        ));
        assert!(said.contains(advice), "{said}");
    }
}

#[test]
fn a_conflict_with_a_helper_is_shown_in_the_job() {
    let project = wiring::configuration("modules = [ ./web.nix ./big.nix ];")
        + r#"
//- kit.nix
{ group.app.task.main = { driver = "docker"; config.image = "nginx:1.27"; resources.memory = 128; }; }
//- web.nix
{ jobs.web = import ./kit.nix; }
//- big.nix
{ jobs.web.group.app.task.main.resources.memory = 256; }"#;
    assert_eq!(wiring::found(&project), ["big.nix `256` error conflicting-definitions"]);
}

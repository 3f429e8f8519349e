//! Which fixes are safe, and that fixing changes nothing but what the findings are about.

use crate::fixture::{self, FLAKE, Fixture, ROOT};

const TASK: &str = r#"driver = "docker"; config.image = "nginx:1.27";"#;

/// Whether any fix is called safe, and `job.nix` after fixing it alone.
fn fix(project: &str) -> (bool, Option<String>) {
    Fixture::with(&(project.replace('…', TASK) + FLAKE), |fixture| {
        let findings = fixture.report().findings;
        assert!(!findings.is_empty(), "{project}");
        let path = format!("{ROOT}/job.nix");
        let fixed = fixture.workspace.fix(std::slice::from_ref(&path)).files.remove(&*path);
        (findings.iter().any(|it| it.safe_fix().is_some()), fixed.map(|file| file.after.replace(TASK, "…")))
    })
}

fn task(options: &str) -> String {
    format!("{{ lib, ... }}: {{ jobs.a.group.g.task.t = {{ … {options} }}; }}")
}

#[test]
fn what_may_mean_something_else_is_not_safe() {
    let in_task = [
        r#"artifacts = [ { source = "https://example.com/a"; secure = true; } ];"#,
        "resources.memoryGB = 16;",
        "resources.cpus = 2;",
        "resources.memoryMin = 64;",
        "logs.maxFileSizeKB = 64;",
        "logs.disable = true;",
        "killTimeoutMs = 5000000;",
        "kill_timeout = 30;",
        "env.V = 1.10;",
        "env.MODE = 0644;",
        "user = false;",
        "templates = { };",
        r#"template = lib.mkIf true { data = "x"; destination = "local/x"; };"#,
        r#"templates = lib.mkMerge [ { data = "x"; } { destination = "local/x"; } ];"#,
        r#"templates = [ { data = "x"; destination = "local/x"; envVars.A = "b"; } ];"#,
        r#"services.name = { port = "http"; };"#,
        r#"services = [ { name = "a"; tags = ""; } ];"#,
        "config.unprivileged = true;",
        "config.forcePull = true; config.ForcePull = false;",
    ];
    for options in in_task {
        assert_eq!(fix(&task(options)), (false, None), "{options}");
    }
}

#[test]
fn the_same_word_and_the_same_value_are_safe() {
    let in_task = [
        (r#"kill_signal = "SIGINT";"#, r#"killSignal = "SIGINT";"#),
        (r#"killSingal = lib.mkDefault "SIGINT";"#, r#"killSignal = lib.mkDefault "SIGINT";"#),
        ("resources.MemoryMB = 64;", "resources.memory = 64;"),
        ("env = { A = 1.5; B = -1; C = false; };", r#"env = { A = "1.5"; B = "-1"; C = "false"; };"#),
        (
            "env = { A = \"a\"; } // lib.optionalAttrs true { B = 1; };",
            "env = { A = \"a\"; } // lib.optionalAttrs true { B = \"1\"; };",
        ),
        ("env = lib.genAttrs [ \"A\" ] (_: 1);", "env = lib.genAttrs [ \"A\" ] (_: \"1\");"),
        ("config.forcePull = true;", "config.force_pull = true;"),
        ("config.labels = { a = \"b\"; };", "config.labels = [ { a = \"b\"; } ];"),
        ("config.labels.a = \"b\";", "config.labels = [ { a = \"b\"; } ];"),
        (
            r#"constraints = [ { attribute = "\${meta.a}"; value = "b"; } ];"#,
            r#"constraints = [ { attribute = "\${meta.a}"; operator = "="; value = "b"; } ];"#,
        ),
        (
            r#"constraint = { distinct_property = "\${meta.a}"; };"#,
            r#"constraints = [ { operator = "distinct_property"; attribute = "\${meta.a}"; } ];"#,
        ),
        (
            r#"template = { data = "x"; destination = "local/x"; change_mode = "noop"; };"#,
            r#"templates = [ { data = "x"; destination = "local/x"; changeMode = "noop"; } ];"#,
        ),
    ];
    for (bad, good) in in_task {
        assert_eq!(fix(&task(bad)), (true, Some(task(good))), "{bad}");
    }
}

#[test]
fn a_name_is_only_changed_to_its_opposite_together_with_its_value() {
    let titles = |options| {
        let findings = fixture::report(&(task(options).replace('…', TASK) + FLAKE)).findings;
        Vec::from_iter(findings.into_iter().flat_map(|finding| finding.fixes).map(|fix| fix.title))
    };
    assert_eq!(
        titles(r#"artifacts = [ { source = "a"; secure = true; } ];"#),
        ["Change to `insecure = false;`"]
    );
    for options in ["resources.memoryGB = 16;", "resources.cpus = 2;", "config.unprivileged = true;"] {
        assert!(titles(options).is_empty(), "{options}");
    }
}

#[test]
fn a_dash_and_odd_spaces_pass_the_trial() {
    let module = |space, port| {
        format!(
            r#"{{ jobs.a.group.g ={space}{{ networks = [ {{ port.a-b = {{ }}; }} ]; task.t = {{ … config.args = [ "\${{NOMAD_PORT_{port}}}" ]; }}; }}; }}"#
        )
    };
    assert_eq!(fix(&module('\u{a0}', "a-b")), (true, Some(module(' ', "a_b"))));
}

#[test]
fn an_inherited_driver_key_keeps_its_variable() {
    let module = |binding| {
        format!(
            r#"let forcePull = true; in {{ jobs.a.group.g.task.t = {{ driver = "docker"; config = {{ image = "a:1"; {binding} }}; }}; }}"#
        )
    };
    assert_eq!(fix(&module("inherit forcePull;")), (true, Some(module("force_pull = forcePull;"))));
}

#[test]
fn text_that_other_code_may_read_is_not_safe() {
    let projects = [
        "{ jobs.a = { meta = import ./site.nix; group.g.task.t = { … }; }; }\n//- site.nix\n{ debug = false; }",
        "let site = { debug = false; }; in { jobs.a = { meta = site; group.g.task.t = { … }; }; }",
        "{ site, ... }: { _module.args.site.debug = false; jobs.a = { meta = site; group.g.task.t = { … }; }; }",
        "{ jobs.a = rec { meta.debug = false; priority = if meta == { } then 1 else 2; group.g.task.t = { … }; }; }",
        "let f = x: x; in { jobs.a = f { meta.debug = false; group.g.task.t = { … }; }; }",
        "let more = { forcePull = true; }; in { jobs.a.group.g.task.t = { driver = \"docker\"; config = more // { image = \"a:1\"; }; }; }",
        "{ config, ... }: { jobs.a.group.g.task.t = { … config.init = true; meta.init = config.jobs.a.group.g.task.t.config.init; }; }",
    ];
    for project in projects {
        assert_eq!(fix(project), (false, None), "{project}");
    }
}

#[test]
fn a_fix_that_changes_anything_else_is_left_out_and_the_others_are_applied() {
    let readers = [
        r#"jobs.b.group.g.task.t = { … env.A = if read ? forcePull then "a" else "b"; };"#,
        r#"jobs.a.meta.A = if read ? forcePull then "a" else "b";"#,
        "jobs.b.group.g.task.t = { … env = lib.mapAttrs (_: toString) read; };",
        "jobs.b.group.g.task.t = { … env.A = toString read.forcePull; };",
        "jobs.b = lib.mkIf (read ? forcePull) { group.g.task.t = { … }; };",
        "jobs.b = lib.mkIf (read ? force_pull) { group.g.task.t = { … }; };",
        "jobs.b = { group.g.task.t = { … }; } // lib.optionalAttrs (read ? force_pull) { zzz = 1; };",
    ];
    let module = |signal| {
        format!(
            r#"{{ imports = [ ./b.nix ]; jobs.a.group.g.task.t = {{ … config.forcePull = true; {signal} = "SIGINT"; }}; }}"#
        )
    };
    for reader in readers {
        let other = format!(
            "{{ lib, ... }}: let read = (import ./job.nix).jobs.a.group.g.task.t.config; in {{ {reader} }}"
        );
        let fixed = fix(&format!("{}\n//- b.nix\n{other}", module("kill_signal"))).1;
        assert_eq!(fixed, Some(module("killSignal")), "{reader}");
    }
}

#[test]
fn a_file_can_have_thousands_of_fixes() {
    let module = |options: &str| {
        let jobs = (0..1000).map(|job| format!("jobs.j{job}.group.g.task.t = {{ … {options} }};\n"));
        format!("{{\n{}}}", jobs.collect::<String>())
    };
    let fixed = fix(&module(r#"kill_signal = "SIGINT"; env.A = 1; config.forcePull = true;"#)).1;
    assert!(fixed == Some(module(r#"killSignal = "SIGINT"; env.A = "1"; config.force_pull = true;"#)));
}

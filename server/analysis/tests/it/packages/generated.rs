//! Generated files that are read back, and the types of their formats.

use expect_test::expect;
use nix_nomad_ls_analysis::{RenderError, Selection, TaskSelection};

use crate::{
    fixture::{self, Fixture, ROOT},
    wiring::brief,
};

fn project(data: &str) -> String {
    let task = format!(
        r#"{{ driver = "exec"; config.command = "run"; templates = [ {{ destination = "local/a"; data = {data}; }} ]; }}"#
    );
    let job = format!("{{ lib, pkgs, ... }}: {{ job.web.group.app.task.main = {task}; }}");
    format!("\n//- job.nix\n{job}{}", fixture::legacy_flake("b5b7346"))
}

fn generated(format: &str, value: &str) -> String {
    let style = if format.contains(' ') { "" } else { "{ }" };
    project(&format!(r#"builtins.readFile ((pkgs.formats.{format} {style}).generate "a" {value})"#))
}

/// The findings of a project whose job is complete.
#[track_caller]
fn findings(project: &str) -> Vec<String> {
    let report = fixture::report(project);
    assert!(report.incomplete.is_empty(), "{project}\n{}", fixture::describe(&report));
    brief(&report)
}

/// The template's text, or why there is none.
fn rendered(project: &str) -> String {
    match Fixture::with(project, |it| it.workspace.render(ROOT, &Selection::default())) {
        Ok(jobs) => {
            let template = &jobs["web"]["TaskGroups"][0]["Tasks"][0]["Templates"][0];
            template["EmbeddedTmpl"].as_str().unwrap().to_owned()
        }
        Err(RenderError::Refused(findings)) => findings[0].message.clone(),
        Err(_) => panic!("{project}"),
    }
}

fn shown(project: &str) -> String {
    let jobs = Selection { job: Some("web".to_owned()), ..Selection::default() };
    let tasks = TaskSelection { group: None, task: None };
    Fixture::with(project, |it| it.workspace.show(ROOT, &jobs, &tasks)).unwrap()[0].files[0].text.clone()
}

const UNKNOWN_FUNCTION: [&str; 1] = ["job.nix `kye` error unknown-template-function"];
const NONE: [&str; 0] = [];

#[test]
fn a_fault_is_found_in_the_users_string_beside_unknown_parts() {
    let nested = ["json", "hcl1", "toml", "yaml", "yaml_1_2", "ini", "gitIni"].map(|it| (it, "b."));
    let others = [("iniWithGlobalSection", "sections.b."), ("keyValue", ""), ("javaProperties", "")];
    for (format, at) in nested.into_iter().chain(others) {
        let value = format!(
            r#"{{ {at}a = pkgs.port; {at}c = "x\n{{{{ key `a` }}}}"; {at}d = "${{./job.nix}} {{{{ kye `a` }}}}"; {at}e = "${{pkgs.jq}}"; }}"#
        );
        assert_eq!(findings(&generated(format, &value)), UNKNOWN_FUNCTION, "{format}");
        assert_eq!(findings(&generated(format, &value.replace("kye", "key"))), NONE, "{format}");
    }
    for format in ["json", "toml", "yaml"] {
        let value = r#"{ a = [ (pkgs.more // { b = "{{ kye `a` }}"; }) ] ++ pkgs.others; }"#;
        assert_eq!(findings(&generated(format, value)), UNKNOWN_FUNCTION, "{format}");
        assert_eq!(findings(&generated(format, "{ a = pkgs.jq // { f = x: x; }; }")), NONE, "{format}");
        assert_eq!(findings(&generated(format, r#"{ a = "{{ if true }}"; b = "{{ end }}"; }"#)), NONE);
        assert_eq!(findings(&generated(format, r#"{ a = "{{ if true }}"; }"#)).len(), 1, "{format}");
    }
}

#[test]
fn a_quote_breaks_an_action_only_where_it_is_surely_escaped() {
    let breaks = |project: &str| findings(project).iter().any(|it| it.ends_with("error template-syntax"));
    let value = r#"{ a.b = ''{{ key "a" }}''; }"#;
    for format in ["json", "hcl1", "gitIni"] {
        assert!(breaks(&generated(format, value)), "{format}");
    }
    for format in ["yaml", "ini", "toml"] {
        assert_eq!(findings(&generated(format, value)), NONE, "{format}");
    }
    assert!(breaks(&generated("yaml", r#"{ a = "\t{{ key \"a\" }}"; }"#)));
    for text in [r#""{{ key \"a\" }}\n""#, r#""{{ key \"it's\" }}""#, r#""\n{{ regexMatch `\\y` `a` }}""#] {
        assert_eq!(findings(&generated("yaml", &format!("{{ a = {text}; }}"))), NONE, "{text}");
    }
    for (date, is_escaped) in [(1_750_000_000, true), (1_790_000_000, false)] {
        let lock = format!(
            r#"{{ "version": 7, "root": "root", "nodes": {{ "root": {{ "inputs": {{ "nix-nomad": "n" }} }},
                "n": {{ "locked": {{ "type": "github", "owner": "tristanpemble", "repo": "nix-nomad",
                    "rev": "b5b7346", "lastModified": {date} }} }} }} }}"#
        );
        assert_eq!(breaks(&format!("{}//- flake.lock\n{lock}", generated("toml", value))), is_escaped);
    }
}

#[test]
fn toml_has_no_null() {
    assert_eq!(findings(&generated("toml", "{ a.b = null; }")), ["job.nix `null` error bad-operand"]);
}

#[test]
fn a_built_file_is_read_through_its_path() {
    for file in [
        r#""${pkgs.writeText "a" TEXT}""#,
        r#"(pkgs.writeScript "a" TEXT).outPath"#,
        r#"(builtins.toFile "a" TEXT)"#,
        r#""${pkgs.writeTextDir "etc/a" TEXT}/etc/a""#,
        r#"(pkgs.writeTextFile { name = "a"; destination = "/b"; text = TEXT; } + "/b")"#,
        r#"(lib.getExe (pkgs.writeShellScriptBin "a" TEXT))"#,
        r#"(lib.getExe' (pkgs.writeScriptBin "a" TEXT) "a")"#,
        r#"(lib.getExe (pkgs.writeShellApplication { name = "a"; runtimeInputs = [ pkgs.jq ]; text = TEXT; }))"#,
        r#"(pkgs.concatText "a" [ (pkgs.writeText "b" "b") (pkgs.writeShellScript "c" TEXT) ])"#,
        r#"(pkgs.writers.writeYAML "a" [ TEXT ])"#,
    ] {
        let data = format!("builtins.readFile {}", file.replace("TEXT", r#""{{ kye `a` }}""#));
        assert_eq!(findings(&project(&data)), UNKNOWN_FUNCTION, "{file}");
    }
}

#[test]
fn another_path_does_not_give_its_text() {
    for path in [r#""${FILE}/b""#, r#""${FILE}${FILE}""#, "(dirOf FILE)", r#""${baseNameOf FILE}""#] {
        let path = path.replace("FILE", r#"(pkgs.writeText "a" "{{ kye }}")"#);
        let report = fixture::report(&project(&format!("builtins.readFile {path}")));
        assert_eq!((brief(&report), report.incomplete.len()), (vec![], 1), "{path}");
    }
}

#[test]
fn render_gives_the_very_bytes_or_says_why_not() {
    let all = [
        ("json", r#"{ a = [ 1 0.5 [ ] { b = "\"\n"; } ]; c = { }; d = null; }"#),
        ("hcl1", "{ a.b = true; }"),
        ("ini { listsAsDuplicateKeys = true; }", "{ a.b = [ 1 2 ]; c.d = true; }"),
        ("keyValue { listToValue = toString; mkKeyValue = k: v: \"${k}: ${v}\"; }", "{ a = [ 1 2 ]; }"),
        ("iniWithGlobalSection", "{ globalSection.a = 1; sections.b.c = 2; }"),
        ("json", "{ a = 1.0; }"),
        ("toml", "{ a = 1; }"),
        ("yaml", "{ a = 1; }"),
    ];
    let texts = all.map(|(format, value)| rendered(&generated(format, value)));
    expect![[r#"
        {
          "a": [
            1,
            0.5,
            [],
            {
              "b": "\"\n"
            }
          ],
          "c": {},
          "d": null
        }

        {
          "a": [
            {
              "b": true
            }
          ]
        }

        [a]
        b=1
        b=2

        [c]
        d=true

        a: 1 2

        a=1

        [b]
        c=2

        the JSON depends on how `jq` prints a number in a generated JSON file, which only Nix can work out
        the JSON depends on the exact layout of a generated TOML file, which only Nix can work out
        the JSON depends on the exact layout of a generated YAML file, which only Nix can work out"#]]
    .assert_eq(&texts.join("\n"));
}

#[test]
fn show_gives_the_content() {
    let value = r#"{ a.b = [ { c = "x\ny"; } ]; d = [ 1 "2" ]; e = "{{ env `NOMAD_JOB_NAME` }}"; }"#;
    let mut texts = ["toml", "yaml"].map(|format| shown(&generated(format, value))).to_vec();
    texts.push(shown(&generated("json", "{ a = pkgs.port; b = ./job.nix; }")));
    expect![[r#"
        d = [ 1, "2" ]
        e = "web"

        [[a.b]]
        c = '''
        x
        y'''
        <the exact layout of a generated TOML file>
        a:
          b:
          - c: |-
              x
              y
        d:
        - 1
        - '2'
        e: 'web'
        <the exact layout of a generated YAML file>
        {
          "a": <pkgs.port>,
          "b": "<./job.nix>"
        }
    "#]]
    .assert_eq(&texts.join("\n"));
}

#[test]
fn a_model_changes_with_the_value_alone() {
    let model = |format, value| {
        let models = |it: &mut Fixture| it.workspace.job_models(&[ROOT.to_owned()]).unwrap();
        Fixture::with(&generated(format, value), models).remove(0).job.unwrap()
    };
    for format in ["toml", "yaml"] {
        assert!(model(format, "{ a = 1; }") == model(format, "{ a = 2 - 1; }"), "{format}");
        for other in ["{ a = 2; }", r#"{ a = "1"; }"#, "{ a = 1.0; }", "{ a = 1; b = { }; }"] {
            assert!(model(format, "{ a = 1; }") != model(format, other), "{format} {other}");
        }
    }
}

#[test]
fn a_formats_type_judges_an_option() {
    for (format, good, bad) in [
        ("json { }", "{ a = [ null 1.5 ./job.nix pkgs.jq (pkgs.writeText \"a\" \"b\") ]; }", "{ a = x: x; }"),
        (
            "yaml { }",
            "lib.mkMerge [ { a = [ 1 ]; } { a = [ 2 ]; } ]",
            "lib.mkMerge [ { a = 1; } { a = 2; } ]",
        ),
        ("toml { }", "{ a.b = lib.mkIf false null; }", "{ a.b = null; }"),
        ("ini { }", "{ a.b = null; }", "{ a.b = [ 1 ]; }"),
        ("ini { listToValue = toString; }", "{ a.b = [ 1 ]; }", "{ a.b = [ ]; }"),
        ("gitIni { }", "{ a.b.c = 1; }", "{ a = 1; }"),
        (
            "keyValue { listsAsDuplicateKeys = true; }",
            "lib.mkMerge [ { a = 1; } { a = 2; } ]",
            "{ a.b = 1; }",
        ),
        ("javaProperties { }", r#"{ a = true; b = 1; c = "d"; }"#, "{ a = [ ]; }"),
    ] {
        for ty in ["format.type", "lib.types.submodule { freeformType = format.type; }"] {
            let errors = |value: &str| {
                let job = format!(
                    r#"{{ config, lib, pkgs, ... }}: let format = pkgs.formats.{format}; in {{
                        options.settings = lib.mkOption {{ type = {ty}; }};
                        config.settings = {value};
                        config.job.web.group.app.task.main = {{
                            driver = "exec";
                            config = {{ command = lib.getExe pkgs.hello; args = [ "${{format.generate "a" config.settings}}" ]; }};
                        }};
                    }}"#
                );
                let report =
                    fixture::report(&format!("\n//- job.nix\n{job}{}", fixture::legacy_flake("b5b7346")));
                (report.findings.len(), report.incomplete.len())
            };
            assert_eq!((errors(good), errors(bad).0), ((0, 0), 1), "{format} {ty}");
        }
    }
}

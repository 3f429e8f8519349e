//! The `diff` command: its formats, and how it reads a revision.

use std::fs;

use expect_test::expect;
use serde_json::{Value, json};

use crate::{
    cli::{Folder, flake, job, run_in},
    reading::git,
};

pub(crate) const COMMIT: &str = "-c user.name=test -c user.email=test@example.com commit -qm jobs";

const HELPER: &str = r#"name: {
  group.app.count = 2;
  group.app.task.server = {
    driver = "docker";
    config.image = name;
    resources.memory = 256;
    templates = [ { destination = "local/site.conf"; data = builtins.readFile ./site.conf; } ];
  };
}"#;

fn committed(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    ["init -q -b main", "add -A", COMMIT].into_iter().for_each(|words| git(folder.path(), words));
    folder
}

fn edit(folder: &Folder, name: &str, old: &str, new: &str) {
    let text = fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(text.contains(old), "{old}");
    fs::write(folder.path().join(name), text.replace(old, new)).unwrap();
}

/// The changed jobs, each with the effect on its first group.
fn changes(folder: &Folder, words: &str) -> Vec<String> {
    let run = folder.run(&format!("diff --output-format json{words}"));
    assert_eq!(run.status, 0, "{run:?}");
    let jobs = serde_json::from_str::<Value>(&run.stdout).unwrap()["jobs"].take();
    let line = |job: &Value| format!("{} {}", job["job"], job["groups"][0]["effect"]).replace('"', "");
    jobs.as_array().unwrap().iter().map(line).collect()
}

fn without_commit(text: &str) -> String {
    let start = text.find(" (").unwrap();
    format!("{}{}", &text[..start], &text[start + " (1234567)".len()..])
}

#[test]
fn each_format_tells_a_shared_cause_once() {
    let jobs = r#"{ jobs.web = import ./mk.nix "web:1"; jobs.api = import ./mk.nix "api:1"; jobs.old = import ./mk.nix "a"; }"#;
    let conf = "a\nb\nc\nlisten 80;\nd\n";
    let folder = committed(&[
        ("flake.nix", &flake(&["default"])),
        ("default.nix", jobs),
        ("mk.nix", HELPER),
        ("site.conf", conf),
    ]);
    assert_eq!(folder.run("diff --exit-code").status, 0);
    edit(&folder, "mk.nix", "256", "512");
    edit(&folder, "site.conf", "80", "8080");
    edit(&folder, "default.nix", "web:1", "web:2");
    edit(&folder, "default.nix", "jobs.old", "jobs.new");
    expect![[r#"
        Since `HEAD`: 2 jobs restart, 1 is removed, 1 is added. In all, 2 groups restart, 1 is removed, 1 is added.

        ! `old` is removed here, but keeps running until `nomad job stop old`.

        In several jobs
          group.app.task.server.resources.memory (restarts, mk.nix:6)
              256 MiB -> 512 MiB
              in api, web
          group.app.task.server.templates[0].data (restarts, site.conf:4)
              b
              c
            - listen 80;
            + listen 8080;
              d
              in api, web

        web: group app restarts
          group.app.task.server.config.image (restarts, default.nix:1)
              "web:1" -> "web:2"

        api: group app restarts
        new: added
        old: removed
    "#]].assert_eq(&without_commit(&folder.run("diff").stdout));
    expect![[r#"
        **Since `HEAD`: 2 jobs restart, 1 is removed, 1 is added. In all, 2 groups restart, 1 is removed, 1 is added.**

        - `old` is removed here, but keeps running until `nomad job stop old`.

        In several jobs:

        ```diff
        group.app.task.server.resources.memory (restarts, mk.nix:6)
          256 MiB -> 512 MiB
          in api, web
        ```

        ```diff
        group.app.task.server.templates[0].data (restarts, site.conf:4)
          b
          c
        - listen 80;
        + listen 8080;
          d
          in api, web
        ```

        <details><summary><code>old</code>: removed</summary>

        Groups: `app`

        </details>

        <details><summary><code>api</code>: group <code>app</code> restarts</summary>

        Changed as above: `group.app.task.server.resources.memory`, `group.app.task.server.templates[0].data`

        </details>

        <details><summary><code>web</code>: group <code>app</code> restarts</summary>

        ```diff
        group.app.task.server.config.image (restarts, default.nix:1)
          "web:1" -> "web:2"
        ```

        </details>

        <details><summary><code>new</code>: added</summary>

        Groups: `app`

        </details>
    "#]].assert_eq(&without_commit(&folder.run("diff --output-format markdown").stdout));
    let json: Value =
        serde_json::from_str(&folder.run("diff --job api --output-format json").stdout).unwrap();
    let field = json!({
        "path": "group.app.task.server.resources.memory", "old": 256, "new": 512, "effect": "destructive",
        "file": "mk.nix", "line": 6, "certainty": "certain", "depends_on": null,
    });
    assert_eq!((json["jobs"].as_array().unwrap().len(), &json["jobs"][0]["fields"][0]), (1, &field));
    assert_eq!([folder.run("diff").status, folder.run("diff --exit-code").status], [0, 1]);
}

#[test]
fn markdown_keeps_text_as_text_and_fits_in_a_comment() {
    let module = |value: &str| {
        format!(
            r#"{{ lib, ... }}: {{ jobs = lib.genAttrs ([ "<b>@a`" ] ++ map toString (lib.range 1 40)) (name: {{
                group.app.task.server = {{ driver = "docker"; config.image = "a"; env.${{"A" + name}} = {value}; }};
            }}); }}"#
        )
    };
    let folder = committed(&[("flake.nix", &flake(&["default"])), ("default.nix", &module(r#""""#))]);
    let long = format!(r#""\n```\n</details>\u001b\n{}""#, format!("{}\\n", "x".repeat(90)).repeat(100));
    fs::write(folder.path().join("default.nix"), module(&long.replace(r"\u001b", "\u{1b}"))).unwrap();
    let text = folder.run("diff --output-format markdown").stdout;
    assert!(text.len() <= 65_536 && text.contains("Left out for lack of room"), "{}", text.len());
    assert!(text.contains("\n````diff\n") && !text.contains('\u{1b}'));
    assert_eq!(text.matches("\n<details>").count(), text.matches("\n</details>").count());
    let odd = folder.run("diff --output-format markdown --job <b>@a`").stdout;
    assert!(
        odd.contains("<summary><code>&#60;b&#62;&#64;a&#96;</code>") && odd.contains("`` <b>@a`.app ``"),
        "{odd}"
    );
}

#[test]
fn a_revision_that_is_not_there_says_what_to_do() {
    let web = job("web", "");
    let folder = committed(&[("web.nix", &web)]);
    git(folder.path(), &format!("{COMMIT} --allow-empty"));
    git(folder.path(), &format!("clone -q --depth 1 file://{} shallow", folder.path().display()));
    let (outside, unborn) = (Folder::with(&[("web.nix", &web)]), Folder::with(&[("web.nix", &web)]));
    git(unborn.path(), "init -q");
    for (run, says) in [
        (outside.run("diff"), "no Git repository"),
        (unborn.run("diff"), "no commit yet"),
        (folder.run("diff other"), "no revision `other`"),
        (folder.run("diff HEAD~1..HEAD"), "is a range"),
        (run_in(&folder.path().join("shallow"), "diff HEAD~1"), "git fetch --unshallow"),
        (folder.run("diff --job wbe"), "`web`"),
        (folder.run("diff --configuration other"), "no configuration named `other`"),
    ] {
        assert!(run.status == 2 && run.stderr.contains(says), "{run:?}");
    }
}

#[test]
fn three_dots_compare_with_the_merge_base() {
    let folder = committed(&[("web.nix", &job("web", "")), ("api.nix", &job("api", ""))]);
    git(folder.path(), "branch topic");
    edit(&folder, "api.nix", "nginx", "other");
    git(folder.path(), &format!("{COMMIT} -a"));
    git(folder.path(), "checkout -q topic");
    edit(&folder, "web.nix", "nginx", "other");
    assert_eq!(changes(&folder, " main"), ["api destructive", "web destructive"]);
    assert_eq!(changes(&folder, " main..."), ["web destructive"]);
}

#[test]
fn a_broken_working_tree_is_an_error_and_a_broken_revision_is_shown() {
    let folder = committed(&[("web.nix", &job("web", "jobs.web.priority = true;"))]);
    let run = folder.run("diff");
    assert!(run.status == 1 && run.stderr.contains("priority"), "{run:?}");
    edit(&folder, "web.nix", "true", "1");
    let run = folder.run("diff");
    assert!(run.status == 0 && run.stdout.contains("Did not evaluate at `HEAD`"), "{run:?}");
}

#[test]
fn what_cannot_be_compared_is_only_the_same_in_the_same_tree() {
    let folder =
        committed(&[("web.nix", &job("web", r#"jobs.web.meta.a = builtins.getEnv "A";"#)), ("a", "1")]);
    assert!(changes(&folder, "").is_empty());
    edit(&folder, "a", "1", "2");
    assert_eq!(changes(&folder, ""), ["web unknown"]);
}

#[test]
fn a_revision_has_its_own_settings_in_a_project_below_the_top() {
    let settings = r#"roots = ["a.nix"]"#;
    let [a, b, other] = ["a", "b", "other"].map(|name| job(name, ""));
    let folder = committed(&[
        ("ops/nix-nomad-ls.toml", settings),
        ("ops/a.nix", &a),
        ("ops/b.nix", &b),
        ("other.nix", &other),
    ]);
    edit(&folder, "ops/nix-nomad-ls.toml", "a.nix", "b.nix");
    edit(&folder, "other.nix", "nginx", "other");
    let run = run_in(&folder.path().join("ops"), "diff");
    assert!(run.stdout.contains("1 job is removed, 1 is added") && !run.stdout.contains("other:"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn links_submodules_programs_and_ignored_files_are_as_in_a_checkout() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let library = committed(&[("text", "1")]);
    let reading = |name: &str, value: &str| job(name, &format!("jobs.{name}.meta.a = {value};"));
    let jobs = [
        reading("linked", "builtins.readFile ./link"),
        reading("inner", "builtins.readFile ./library/text"),
        reading("program", r#""${./run.sh}""#),
        reading("local", "builtins.readFile ./ignored"),
    ];
    let module = format!("{{ imports = [ {} ]; }}", jobs.join(" "));
    let files = [
        ("a", "1"),
        ("b", "2"),
        ("run.sh", ""),
        ("ignored", "1"),
        (".gitignore", "ignored"),
        ("jobs.nix", &module),
    ];
    let folder = committed(&[&files[..], &[("nix-nomad-ls.toml", r#"roots = ["jobs.nix"]"#)]].concat());
    let path = |name| folder.path().join(name);
    symlink("a", path("link")).unwrap();
    git(
        folder.path(),
        &format!("-c protocol.file.allow=always submodule add -q {} library", library.path().display()),
    );
    ["add -A", COMMIT].into_iter().for_each(|words| git(folder.path(), words));
    edit(&folder, "ignored", "1", "2");
    assert!(changes(&folder, "").is_empty());

    fs::remove_file(path("link")).unwrap();
    symlink("b", path("link")).unwrap();
    edit(&folder, "library/text", "1", "2");
    fs::set_permissions(path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(changes(&folder, ""), ["inner destructive", "linked destructive", "program unknown"]);
}

#[cfg(unix)]
#[test]
fn a_revision_s_link_leads_to_nothing_outside_the_repository() {
    let outside = Folder::with(&[("secret", "hunter2")]);
    let folder = committed(&[("web.nix", &job("web", "jobs.web.meta.a = builtins.readFile ./text;"))]);
    let text = folder.path().join("text");
    std::os::unix::fs::symlink(outside.path().join("secret"), &text).unwrap();
    ["add -A", COMMIT].into_iter().for_each(|words| git(folder.path(), words));
    fs::remove_file(&text).unwrap();
    fs::write(&text, "plain").unwrap();
    let run = folder.run("diff");
    assert!(run.stdout.contains("may restart") && !format!("{run:?}").contains("hunter2"), "{run:?}");
}

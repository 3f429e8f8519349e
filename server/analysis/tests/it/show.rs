//! What `show` says a task will see.

use expect_test::{Expect, expect};
use nix_nomad_ls_analysis::{RenderError, Selection, ShownTask, TaskSelection};

use crate::fixture::{FLAKE, Fixture, ROOT};

fn show(module: &str, tasks: &TaskSelection) -> Result<Vec<ShownTask>, RenderError> {
    let jobs = Selection { job: Some("web".to_owned()), ..Selection::default() };
    Fixture::with(&(module.to_owned() + FLAKE), |fixture| fixture.workspace.show(ROOT, &jobs, tasks))
}

/// The first task of a job with these further options of its own, its group and its task.
fn task(job: &str, group: &str, task: &str) -> ShownTask {
    let module = format!(
        r#"{{ hidden, lib, ... }}: {{ jobs.web = {{ {job} group.app = {{ {group}
            task.server = lib.mkMerge [ {{ driver = lib.mkDefault "docker"; }} {{ {task} }} ]; }}; }}; }}"#
    );
    let tasks = TaskSelection { task: Some("server".to_owned()), group: None };
    show(&module, &tasks).unwrap().remove(0)
}

fn check_env(task: &ShownTask, prefixes: &[&str], expected: Expect) {
    let wanted = task.env.iter().filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    expected.assert_eq(&wanted.map(|(name, value)| format!("{name}={value}\n")).collect::<String>());
}

#[test]
fn meta_then_env_then_templates() {
    let shown = task(
        r#"meta = { a-b = "job"; c = "job"; d = "\${NOMAD_GROUP_NAME}"; };"#,
        r#"meta.c = "group";"#,
        r#"env = { X_DASH = "\${NOMAD_META_a-b}"; X_CLEAN = "\${NOMAD_META_a_b}"; X_NODE = "\${node.class}"; X_OLD = "env"; };
           templates = [ { destination = "local/a"; env = true; data = ''
             X_OLD="{{ env "X_OLD" }} and template" # comment
             X_KEY={{ key "a/b" }}
           ''; } ];"#,
    );
    check_env(
        &shown,
        &["NOMAD_META_a", "NOMAD_META_C", "NOMAD_META_d", "X_"],
        expect![[r#"
        NOMAD_META_C=group
        NOMAD_META_a_b=job
        NOMAD_META_d=app
        X_CLEAN=${NOMAD_META_a_b}
        X_DASH=job
        X_KEY=<key a/b>
        X_NODE=<node.class>
        X_OLD=env and template
    "#]],
    );
}

#[test]
fn ports_go_by_the_network_mode() {
    let ports = r#"port.a-b.to = 80; reservedPorts.db.static = 5432;"#;
    let on_host = task("", &format!("networks = [ {{ {ports} }} ];"), "");
    check_env(
        &on_host,
        &["NOMAD_PORT", "NOMAD_ADDR", "NOMAD_HOST_ADDR_a", "NOMAD_ALLOC_IP"],
        expect![[r#"
        NOMAD_ADDR_a_b=<host address>:<dynamic port a-b>
        NOMAD_ADDR_db=<host address>:5432
        NOMAD_HOST_ADDR_a-b=<host address>:<dynamic port a-b>
        NOMAD_PORT_a_b=80
        NOMAD_PORT_db=5432
    "#]],
    );
    let bridged = task("", &format!(r#"networks = [ {{ mode = "bridge"; {ports} }} ];"#), "");
    check_env(
        &bridged,
        &["NOMAD_ALLOC_ADDR"],
        expect![[r#"
        NOMAD_ALLOC_ADDR_a-b=<allocation address>:80
        NOMAD_ALLOC_ADDR_db=<allocation address>:5432
    "#]],
    );
}

#[test]
fn a_dispatched_job_and_a_task_on_the_host() {
    let shown = task(
        r#"type = "batch"; parameterized.metaOptional = [ "n" ]; meta.n = "1"; datacenters = [ "north" ];"#,
        "",
        r#"driver = "raw_exec"; config.command = "a";"#,
    );
    check_env(
        &shown,
        &["NOMAD_JOB", "NOMAD_META_n", "NOMAD_DC", "NOMAD_TASK_DIR"],
        expect![[r#"
        NOMAD_DC=north
        NOMAD_JOB_ID=web/dispatch-<launch>
        NOMAD_JOB_NAME=web/dispatch-<launch>
        NOMAD_JOB_PARENT_ID=web
        NOMAD_META_n=<dispatched meta n>
        NOMAD_TASK_DIR=<allocation directory>/server/local
    "#]],
    );
}

#[test]
fn config_is_evaluated_as_hcl() {
    let shown = task(
        "",
        "",
        r#"resources.memory = 512; env.MODE = "fast";
           config = { image = "a:${hidden.version}"; command = "${hidden.hello}/bin/hello"; args = [
             "-Xmx\${NOMAD_MEMORY_LIMIT * 3 / 4}m" "\${upper(MODE)}" "\${MODE == \"fast\" ? 1 : 2}" "$\${HOME} %%{x}"
             "\${NOMAD_MEMORY_LIMIT / 3}" "\${attr.kernel.name}" 8 ]; };"#,
    );
    assert_eq!(shown.image.as_deref(), Some("a:<hidden.version>"));
    expect![[r#"
        [
            "<hidden.hello>/bin/hello",
            "-Xmx384m",
            "FAST",
            "1",
            "${HOME} %{x}",
            "<NOMAD_MEMORY_LIMIT / 3>",
            "<attr.kernel.name>",
            "8",
        ]
    "#]]
    .assert_debug_eq(&shown.command);
}

#[test]
fn a_sidecar_is_a_task_and_names_are_offered() {
    let module = r#"{ jobs.web.group.app = {
        networks = [ { mode = "bridge"; } ];
        services = [ { name = "web"; port = "80"; connect.sidecarService = { }; } ];
        task.server = { driver = "docker"; config.image = "a:1"; }; }; }"#;
    let names: Vec<_> =
        show(module, &TaskSelection::default()).unwrap().into_iter().map(|it| it.task).collect();
    assert_eq!(names, ["connect-proxy-web", "server"]);
    let wrong = TaskSelection { group: Some("ap".to_owned()), task: None };
    assert!(matches!(show(module, &wrong), Err(RenderError::ChooseGroup(names)) if names == ["app"]));
}

#[test]
fn a_job_that_nix_fails_on_is_refused_and_an_open_one_says_so() {
    let broken = show("{ jobs.web.group.app.count = true; }", &TaskSelection::default());
    assert!(matches!(broken, Err(RenderError::Refused(findings)) if findings[0].code == "wrong-type"));
    assert_eq!(task("", "", r#"env = hidden.env // { A = "1"; };"#).unseen, ["the flake input `unseen`"]);
}

#[test]
fn hover_shows_a_template_rendered_and_as_text() {
    let module = r#"{ jobs.web.group.app.task.server = { driver = "docker"; config.image = "a:1";
        templates = [ { destination = "local/a"; data = "job {{ env \"NOMAD_JOB_NAME\" }}\n```\n[a](b)"; } ]; }; }"#;
    for (from, to) in [("data", "da$0ta"), ("\"job ", "\"j$0ob ")] {
        let markdown = Fixture::with(&module.replace(from, to), |fixture| {
            let (path, offset) = fixture.cursor.clone().unwrap();
            fixture.workspace.hover(&path, offset).unwrap().markdown
        });
        assert!(
            markdown.contains("Task `server` gets `local/a`:\n\n````text\njob web\n```\n[a](b)\n````"),
            "{markdown}"
        );
    }
}

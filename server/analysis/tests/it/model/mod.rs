//! The job model: against what a real server holds, and the identities of its holes.

mod holes;
mod registered;

use nix_nomad_ls_analysis::{JobModel, Node, Provenance, Value};

use crate::fixture::{FLAKE, Fixture, ROOT};

fn models(project: &str) -> Vec<JobModel> {
    Fixture::with(project, |it| it.workspace.job_models(&[ROOT.to_owned()]).unwrap())
}

fn job(project: &str) -> Node {
    models(project).remove(0).job.unwrap()
}

#[test]
fn each_value_knows_where_it_comes_from() {
    let text = r#"{ jobs.web = { update.canary = 2; group.app = {
        count = 3;
        networks = [ { mode = "bridge"; } ];
        services = [ { name = "web"; port = "80"; connect.sidecarService = { }; } ];
        task.main = { driver = "docker"; config.image = "app"; };
    }; }; }"#;
    let job = job(&format!("{text}{FLAKE}"));
    let origin = |path: &[&str]| {
        let node = job.at(&["group", "app"]).and_then(|group| group.at(path)).unwrap();
        (node.provenance, &text[node.key.range()])
    };
    assert_eq!(origin(&["count"]), (Provenance::Written, "count"));
    assert_eq!(origin(&["update", "canary"]), (Provenance::Inherited, "canary"));
    assert_eq!(origin(&["task", "main", "resources", "memory"]), (Provenance::Default, "main"));
    assert_eq!(origin(&["task", "connect-proxy-web", "driver"]), (Provenance::Added, "connect"));
}

#[test]
fn another_way_to_write_a_job_gives_an_equal_model() {
    let with = |options: &str, group: &str| {
        let task = r#"task.main = { driver = "docker"; config.image = "app"; };"#;
        job(&format!("{{ jobs.web = {{ {options} group.app = {{ {task} {group} }}; }}; }}{FLAKE}"))
    };
    assert_eq!(with("", ""), with(r#"type = "service"; meta = { };"#, "count = 1; restart.attempts = 2;"));
    assert_eq!(with("update.canary = 1;", ""), with("", "update.canary = 1;"));
    assert_ne!(with("", ""), with("", "restart.attempts = 3;"));
}

#[test]
fn what_depends_on_an_unknown_value_is_unknown() {
    let job = job(&format!(
        r#"{{ hidden, ... }}: {{ jobs.web = {{ type = hidden.type; group.app = {{
            networks = [ {{ mode = "bridge"; }} ];
            services = [ {{ name = hidden.name; connect.sidecarService = {{ }}; }} ];
            task.main.driver = "docker";
        }}; }}; }}{FLAKE}"#
    ));
    let value = |path: &[&str]| &job.at(&["group", "app"]).and_then(|group| group.at(path)).unwrap().value;
    assert!(matches!(value(&["restart", "attempts"]), Value::Unknown(_)));
    assert!(matches!(value(&["restart", "delay"]), Value::Int(_)));
    assert!(matches!(value(&["task"]), Value::Set { rest: Some(_), .. }));
}

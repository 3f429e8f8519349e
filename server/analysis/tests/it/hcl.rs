//! Converted and imported HCL jobs, against the JSON that Nomad's own parser gave for them.

use std::fs;

use expect_test::expect_file;
use nix_nomad_ls_analysis::Selection;
use schema::Dialect;
use serde_json::{Value, json};

use crate::fixture::{self, FLAKE, Fixture, ROOT};

const JOBS: [&str; 3] = ["batch", "service", "variables"];

fn path(file: &str) -> String {
    format!("{}/../../testdata/convert/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn read(file: &str) -> String {
    fs::read_to_string(path(file)).unwrap()
}

fn converted(file: &str, dialect: Dialect) -> String {
    let options = convert::Options { dialect, ..Default::default() };
    nix::limits::with_stack(|| convert::module(&read(file), &options)).unwrap()
}

fn rendered(project: &str) -> Value {
    let jobs = Fixture::with(project, |fixture| fixture.workspace.render(ROOT, &Selection::default()));
    jobs.unwrap().into_values().next().unwrap()
}

fn wiring(dialect: Dialect) -> String {
    if dialect == Dialect::Legacy { fixture::legacy_flake("b5b7346") } else { FLAKE.to_owned() }
}

/// Leaves out zero values and the defaults that Nomad's parser fills in, and orders what has no order for Nomad.
fn essence(json: &Value) -> Value {
    let defaults = json!({
        "ChangeMode": "restart", "Env": true, "Perms": "0644", "SpecType": "cron", "Splay": 5_000_000_000_i64,
        "Timeout": 5_000_000_000_i64,
    });
    let mut object = match json {
        Value::Array(items) => return items.iter().map(essence).collect(),
        Value::Object(object) => object.clone(),
        _ => return json.clone(),
    };
    let zeros = [json!(null), json!(0), json!(false), json!(""), json!([])];
    object.retain(|key, value| !zeros.contains(value) && defaults[key] != *value);
    if let Some(default) = object.remove("Identity") {
        object.entry("Identities").or_insert(json!([])).as_array_mut().unwrap().insert(0, default);
    }
    if let Some(Value::Array(groups)) = object.get_mut("TaskGroups") {
        groups.sort_by_key(|group| group["Name"].to_string());
    }
    let is_free_form = |key: &str| matches!(key, "Config" | "Policy");
    object
        .iter()
        .map(|(key, value)| (key, if is_free_form(key) { value.clone() } else { essence(value) }))
        .collect()
}

#[test]
fn converted_jobs_render_as_nomad_parses_them() {
    for (job, dialect) in JOBS.into_iter().flat_map(|job| Dialect::ALL.map(|dialect| (job, dialect))) {
        let recorded: Value = serde_json::from_str(&read(&format!("{job}.json"))).unwrap();
        expect_file![path(&format!("{job}.{dialect}.nix"))]
            .assert_eq(&converted(&format!("{job}.hcl"), dialect));
        for input in ["hcl", "json"] {
            let ours = rendered(&(converted(&format!("{job}.{input}"), dialect) + &wiring(dialect)));
            assert_eq!(essence(&ours), essence(&recorded["Job"]), "{job}.{input} in the {dialect} dialect");
        }
    }
}

const OLD: &str = r#"
//- old.hcl
variable "tag" {}
job "old" {
  group "app" {
    count = 2
    task "server" {
      driver = "docker"
      config {
        image = "nginx:${var.tag}"
      }
    }
  }
}"#;

fn importer(dialect: Dialect, variables: &str, more: &str) -> String {
    let (arguments, import) = match dialect {
        Dialect::Current => (
            "nix-nomad,",
            format!("nix-nomad.hcl.importModule {{ path = ./old.hcl; variables = {variables}; }}"),
        ),
        Dialect::Legacy => ("pkgs,", format!("lib.importNomadModule ./old.hcl {variables}")),
    };
    let more = more.replace("ROOT", dialect.root());
    format!("{{ lib, {arguments} ... }}: {{\n  imports = [ ({import}) ];\n{more}\n}}{}", wiring(dialect))
}

#[test]
fn an_imported_job_renders_with_its_variables_and_overrides() {
    for dialect in Dialect::ALL {
        let overrides = "ROOT.old.group.app = { count = lib.mkForce 5; meta.owner = \"web\"; };";
        let project = importer(dialect, "{ tag = \"1.27\"; }", overrides) + OLD;
        assert!(fixture::check(&project).incomplete.is_empty());
        let group = &rendered(&project)["TaskGroups"][0];
        assert_eq!((&group["Count"], &group["Meta"]), (&json!(5), &json!({ "owner": "web" })));
        assert_eq!(group["Tasks"][0]["Config"]["image"], "nginx:1.27");
    }
}

#[test]
fn a_fault_in_an_imported_job_is_on_its_line_whichever_path_is_checked() {
    let project = importer(Dialect::Current, "{ tag = 1; }", "")
        + &OLD.replace("config {", "config {\n comand = \"a\"");
    Fixture::with(&project, |fixture| {
        let [inside] = &fixture.report().findings[..] else { panic!("one finding is wanted") };
        assert_eq!((&*inside.at.source.path, inside.at.text()), ("/project/old.hcl", "comand"));
        assert!(inside.fixes.is_empty());
        let alone = fixture.workspace.check(&[format!("{ROOT}/job.nix")]).unwrap();
        assert_eq!(alone.findings, std::slice::from_ref(inside));
    });
}

#[test]
fn an_override_without_priority_conflicts() {
    let report =
        fixture::report(&(importer(Dialect::Current, "{ tag = 1; }", "jobs.old.group.app.count = 3;") + OLD));
    let [conflict] = &report.findings[..] else { panic!("{}", fixture::describe(&report)) };
    assert!(conflict.code.contains("conflict"), "{}", conflict.code);
}

#[test]
fn what_cannot_be_converted_is_unknown() {
    for (variables, from, to) in [
        ("{ tag = 1; }", "\"docker\"", "uuidv4()"),
        ("{ tag = 1; }", "count", "option_of_tomorrow"),
        ("{ tag = 1; }", "= 2", "= = 2"),
        ("{ tag = 1; }", "= 2", "= pkgs(1)"),
        ("pkgs.variables", "", ""),
    ] {
        let report = fixture::check(&(importer(Dialect::Legacy, variables, "") + &OLD.replace(from, to)));
        assert!(report.incomplete.iter().map(|job| job.name.as_deref()).eq([Some("old")]), "{to}");
    }
}

//! The example in `testdata/policy`, on the command line and in an editor.

use serde_json::{Value, json};

use crate::{
    cli::Folder,
    lsp_client::{Editor, codes},
};

const JOB: &str = "jobs/checkout.nix";
const GOOD: &str = include_str!("../../../../testdata/policy/jobs/checkout.nix");
const POLICY: &str = include_str!("../../../../testdata/policy/policy.nix");

/// What to replace in the good job, the policy that then stops it, and on which line.
const BREACHES: [(&str, &str, &str, u64); 5] = [
    (r#""shared""#, r#""mine""#, "policy/mode", 5),
    (r#""shared""#, r#""byonc""#, "policy/client-namespace", 6),
    ("prod-retail-checkout\";\n    nodePool = \"pci", "checkout", "policy/namespace-name", 3),
    (r#""pci""#, r#""gpu""#, "policy/node-pool", 4),
    ("1024", "9000", "policy/resource-caps", 11),
];

fn example(job: &str) -> Vec<(&str, &str)> {
    vec![
        (JOB, job),
        ("jobs/training.nix", include_str!("../../../../testdata/policy/jobs/training.nix")),
        ("flake.nix", include_str!("../../../../testdata/policy/flake.nix")),
        ("nix-nomad-ls.toml", include_str!("../../../../testdata/policy/nix-nomad-ls.toml")),
        ("policy.nix", POLICY),
    ]
}

#[test]
fn the_command_passes_good_jobs() {
    let run = Folder::with(&example(GOOD)).run("check --deny-warnings --deny-incomplete");
    assert_eq!((run.status, &*run.stdout), (0, "Checked 2 jobs: no findings.\n"));
}

#[test]
fn the_command_stops_bad_jobs_and_no_flag_silences_a_hard_mandatory_policy() {
    for (old, new, code, line) in BREACHES {
        let folder = Folder::with(&example(&GOOD.replace(old, new)));
        let run = folder.run("check --output-format json");
        let place = |finding: &Value| json!([finding["code"], finding["file"], finding["line"]]);
        let found = Value::from_iter(run.json()["findings"].as_array().unwrap().iter().map(place));
        assert_eq!((run.status, found), (1, json!([[code, JOB, line]])));
        let is_hard = code != "policy/resource-caps";
        for flags in [&format!("--ignore {code}"), "--ignore policy", "--select wrong-type"] {
            assert_eq!(folder.run(&format!("check {flags}")).status, i32::from(is_hard), "{code} {flags}");
        }
    }
}

#[test]
fn config_keeps_a_teams_settings_from_replacing_the_platforms() {
    let bad = GOOD.replace(r#""pci""#, r#""gpu""#);
    let folder = Folder::with(&[
        ("platform/settings.toml", r#"policies = ["policy.nix"]"#),
        ("platform/policy.nix", POLICY),
        ("team/nix-nomad-ls.toml", r#"exclude = ["job.nix"]"#),
        ("team/job.nix", &bad),
    ]);
    assert_eq!(folder.run("check team").status, 0);
    let run = folder.run("check team --config platform/settings.toml");
    assert!(run.status == 1 && run.stdout.contains("policy/node-pool"), "{run:?}");
}

#[test]
fn a_breach_in_a_file_that_is_not_checked_shows_on_the_job() {
    let imported = GOOD.replace(r#""pci""#, "import ../pool.nix");
    let folder = Folder::with(&[&example(&imported)[..], &[("pool.nix", r#""gpu""#)]].concat());
    for (path, place) in [(".", "pool.nix:1:1"), ("jobs", "jobs/checkout.nix:2:8")] {
        let run = folder.run(&format!("check --output-format concise {path}"));
        assert!(
            run.status == 1 && run.stdout.starts_with(&format!("{place}: error[policy/node-pool]")),
            "{run:?}"
        );
    }
}

#[test]
fn no_flag_silences_a_mistake_in_the_settings_that_drops_the_policies() {
    let settings = ("nix-nomad-ls.toml", "policies = [\"policy.nix\"]\nexcludes = []");
    let folder = Folder::with(&[&example(GOOD)[..], &[settings]].concat());
    for flags in ["--select policy", "--ignore bad-settings"] {
        assert_eq!(folder.run(&format!("check {flags}")).status, 1, "{flags}");
    }
}

#[test]
fn explain_says_whose_a_policy_is() {
    let run = Folder::with(&[]).run("explain policy/mode");
    assert!(run.status == 0 && run.stdout.contains("the project's own policies"), "{run:?}");
}

#[test]
fn an_editor_shows_each_breach_on_its_line_and_offers_a_comment_only_where_one_works() {
    let mut editor = Editor::with_files(&example(GOOD));
    let version = editor.open(JOB, GOOD);
    assert!(editor.diagnostics_of_version(JOB, version).is_empty());
    for (old, new, code, line) in BREACHES {
        let version = editor.replace(JOB, &GOOD.replace(old, new));
        let found = editor.diagnostics_of_version(JOB, version);
        assert_eq!((codes(&found), &found[0]["range"]["start"]["line"]), (vec![code], &json!(line - 1)));
        assert_eq!(found[0]["severity"], 1);
        let params = json!({ "textDocument": { "uri": editor.uri(JOB) }, "range": found[0]["range"], "context": { "diagnostics": [], "only": ["quickfix"] } });
        let actions = editor.request("textDocument/codeAction", params);
        assert_eq!(actions.as_array().unwrap().len(), usize::from(code == "policy/resource-caps"));
    }
}

#[test]
fn an_edit_of_the_policy_bears_on_the_jobs_at_once() {
    let mut editor = Editor::with_files(&example(GOOD));
    editor.open("policy.nix", POLICY);
    editor.replace("policy.nix", &POLICY.replace("memory = 8192", "memory = 512"));
    let found = editor.diagnostics(JOB);
    assert_eq!(
        (codes(&found), &found[0]["range"]["start"]["line"]),
        (vec!["policy/resource-caps"], &json!(10))
    );

    let version = editor.replace("policy.nix", &POLICY.replace("soft-mandatory", "soft"));
    assert_eq!(codes(&editor.diagnostics_of_version("policy.nix", version)), ["bad-policy"]);
    assert!(editor.diagnostics(JOB).is_empty());
}

//! The formats and flags that CI jobs use.

use std::{collections::BTreeSet, fs};

use expect_test::expect;
use serde_json::{Value, json};

use crate::cli::{Folder, INCOMPLETE, Run, job};

/// A policy whose message is in the syntax of each format.
const AWKWARD_POLICY: &str = r#"{ "a,b" = { level = "hard-mandatory"; check = job: [
  { assertion = job.name != "web"; message = "100%0A\n::error::{0} [a](1) \\[b] \\n"; }
]; }; }"#;

fn awkward_project() -> Folder {
    Folder::with(&[
        ("nix-nomad-ls.toml", r#"policies = ["policy.nix"]"#),
        ("policy.nix", AWKWARD_POLICY),
        ("a: é,#%\n.nix", &job("web", "")),
        ("api.nix", INCOMPLETE),
        ("blue.nix", &job("a;b", "/*😀*/")),
    ])
}

fn each<'v>(list: &'v Value, field: &str) -> Vec<&'v str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

fn codes(run: &Run) -> String {
    each(&run.json()["findings"], "code").join(" ")
}

#[test]
fn github_gets_one_command_for_each_finding_and_incomplete_job() {
    let run = awkward_project().run("check --output-format github");
    assert_eq!((run.status, run.stdout.lines().count()), (1, 3));
    expect![[r#"
        ::error title=nix-nomad-ls (policy/a%2Cb),file=a%3A é%2C#%25%0A.nix,line=1,endLine=1,col=9,endColumn=14::a: é,#%25\n.nix:1:9: 100%250A\n::error::{0} [a](1) \[b] \n%0Apolicy.nix:1:3: note: the hard-mandatory policy
        ::warning title=nix-nomad-ls (semicolon-in-id),file=blue.nix,line=1,endLine=1,col=14,endColumn=19::blue.nix:1:14: the job ID `"a;b"` has a `;`: Nomad accepts it, then withholds it from CNI plugins because CNI_ARGS cannot escape `;`; use `-` instead
        ::notice title=nix-nomad-ls (incomplete-job),file=api.nix,line=1,endLine=1,col=3,endColumn=7::api.nix:1:3: the job `api` could not be fully analysed: it depends on the module argument `pkgs`%0Aapi.nix:1:33: note: it depends on the module argument `pkgs`, in this option
    "#]].assert_eq(&run.stdout);
}

#[test]
fn gitlab_gets_its_severities_and_plain_paths() {
    let issues = awkward_project().run("check --output-format gitlab").json();
    assert_eq!(each(&issues, "check_name"), ["policy/a,b", "semicolon-in-id", "incomplete-job"]);
    assert_eq!(each(&issues, "severity"), ["blocker", "minor", "info"]);
    assert_eq!(issues[0]["location"], json!({ "path": "a: é,#%\n.nix", "lines": { "begin": 1, "end": 1 } }));
}

#[test]
fn gitlabs_fingerprints_differ_and_survive_a_move() {
    let twice = job(
        "web",
        "jobs.web.group.a.count = true;\njobs.web.group.a.task.t.driver = 1;\njobs.web.group.b.count = true;",
    );
    let [before, after] = ["", "# moved\n"].map(|above| {
        Folder::with(&[("job.nix", &format!("{above}{twice}"))]).run("check --output-format gitlab").json()
    });
    let distinct = |field| BTreeSet::from_iter(each(&before, field)).len();
    assert!(distinct("description") < distinct("fingerprint"), "{before:#}");
    assert_eq!(distinct("fingerprint"), before.as_array().unwrap().len());
    assert_eq!(each(&before, "fingerprint"), each(&after, "fingerprint"));
    assert_ne!(before[0]["location"], after[0]["location"]);
}

#[test]
fn sarif_has_rules_places_and_fixes_and_keeps_text_as_text() {
    let log = awkward_project().run("check --output-format sarif").json();
    let (rules, results) = (&log["runs"][0]["tool"]["driver"]["rules"], &log["runs"][0]["results"]);
    assert_eq!(each(results, "ruleId"), ["policy/a,b", "semicolon-in-id", "incomplete-job"]);
    assert_eq!(each(results, "level"), ["error", "warning", "note"]);
    for result in results.as_array().unwrap() {
        assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
    }
    assert_eq!(results[0]["message"]["text"], r"100%0A\n::error::{{0}} \[a\](1) \\\[b\] \n");
    let uri = |location: &Value| location["physicalLocation"]["artifactLocation"]["uri"].clone();
    assert_eq!(uri(&results[0]["locations"][0]), "a%3A%20%C3%A9%2C%23%25%0A.nix");
    assert_eq!(uri(&results[0]["relatedLocations"][0]), "policy.nix");
    let region = json!({ "startLine": 1, "startColumn": 14, "endLine": 1, "endColumn": 19 });
    assert_eq!(results[1]["locations"][0]["physicalLocation"]["region"], region);
    let change = &results[1]["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "blue.nix");
    assert!(change["replacements"][0]["insertedContent"]["text"].as_str().unwrap().contains('-'));
}

#[test]
fn a_clean_project_gives_empty_reports() {
    let folder = Folder::with(&[("job.nix", &job("web", ""))]);
    assert_eq!(folder.run("check --output-format github").stdout, "");
    assert_eq!(folder.run("check --output-format gitlab").json(), json!([]));
    assert_eq!(folder.run("check --output-format sarif").json()["runs"][0]["results"], json!([]));
}

#[test]
fn select_and_ignore_narrow_the_findings_and_the_status() {
    let folder =
        Folder::with(&[("a.nix", &job("a;b", "")), ("b.nix", &job("b", r#"jobs.b.priority = "1";"#))]);
    for (flags, status, found) in [
        ("--select semicolon-in-id", 0, "semicolon-in-id"),
        ("--select semicolon-in-id,wrong-type", 1, "semicolon-in-id wrong-type"),
        ("--select wrong-type --select policy", 1, "wrong-type"),
        ("--select wrong-type --ignore wrong-type", 0, ""),
        ("--ignore wrong-type --ignore semicolon-in-id --deny-warnings", 0, ""),
    ] {
        let run = folder.run(&format!("check --output-format json {flags}"));
        assert_eq!((run.status, &*codes(&run)), (status, found), "{flags}");
    }
    folder.run("check --select wrong-type,wrong-typ").assert_fails(2, "did you mean `wrong-type`?");
    folder.run("check --ignore=").assert_fails(2, "there is no rule");
}

#[test]
fn select_and_ignore_narrow_the_fixes() {
    let text = job("web", r#"jobs.web.priority = "1"; jobs.web.node_pool = "a";"#);
    let folder = Folder::with(&[("job.nix", &text)]);
    assert_eq!(folder.run("check --diff --select semicolon-in-id").stdout, "");
    assert_eq!(folder.run("check --fix --ignore wrong-type").status, 0);
    assert_eq!(
        fs::read_to_string(folder.path().join("job.nix")).unwrap(),
        text.replace("node_pool", "nodePool")
    );
}

#[test]
fn config_must_be_a_readable_file() {
    let folder = Folder::with(&[("jobs/job.nix", &job("web", ""))]);
    folder.run("check --config missing.toml").assert_fails(2, "cannot read `missing.toml`");
    folder.run("check --config jobs").assert_fails(2, "the settings file `jobs`");
}

#[test]
fn standard_input_stands_for_a_file_that_need_not_exist() {
    let folder = Folder::with(&[
        ("nix-nomad-ls.toml", r#"rules.semicolon-in-id = "error""#),
        ("job.nix", &job("a;b", "")),
    ]);
    let check =
        |text: &str, name| folder.pipe(text, &format!("check --output-format json --stdin-filename {name}"));
    assert_eq!(codes(&check(&job("web", ""), "job.nix")), "");
    assert_eq!(codes(&check(&(job("a;b", "") + "}"), "job.nix")), "syntax-error");
    let new = check(&job("a;b", ""), "new/../jobs/new.nix");
    assert_eq!((new.status, each(&new.json()["findings"], "file")), (1, vec!["jobs/new.nix"]));
    check("", ".").assert_fails(2, "is a folder");
    check("", "job.nix job.nix").assert_fails(2, "cannot be used with");
}

#[test]
fn fixes_of_standard_input_go_to_standard_output() {
    let saved = job("saved", "");
    let folder = Folder::with(&[("job.nix", &saved)]);
    let [bad, good] =
        ["\"1\"", "1"].map(|value| job("a;b", &format!("\r\njobs.\"a;b\".priority = {value};")));
    for text in [&bad, &good] {
        let run = folder.pipe(text, "check --fix --stdin-filename job.nix");
        assert_eq!((run.status, &run.stdout), (0, &good));
        assert!(run.stderr.contains("warning[semicolon-in-id]"), "{run:?}");
    }
    let diff = folder.pipe(&bad, "check --diff --stdin-filename job.nix");
    assert!(diff.status == 1 && diff.stdout.starts_with("--- a/job.nix\n"), "{diff:?}");
    folder.pipe(b"# \xff", "check --fix --stdin-filename job.nix").assert_fails(2, "not valid UTF-8");
    assert_eq!(fs::read_to_string(folder.path().join("job.nix")).unwrap(), saved);
}

#[test]
fn completions_know_the_flags() {
    let folder = Folder::with(&[]);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(folder.run(&format!("completions {shell}")).stdout.contains("stdin-filename"), "{shell}");
    }
    folder.run("completions csh").assert_fails(2, "possible values");
}

//! The flags with which an existing estate starts clean.

use std::fs;

use serde_json::Value;

use crate::cli::{Folder, job};

const JOB: &str = r#"{
  jobs."web;a" = {
    type = "batch";
    periodic.cron = "@daily";
    group.g.task.t = { driver = "docker"; config.image = "a:1"; killTimeout = 30; resources.iops = 1; };
    group.g.task.t.templates = [ { destination = "local/a"; data = builtins.readFile ./a.tmpl; } ];
  };
}
"#;

fn estate(newline: &str) -> Folder {
    Folder::with(&[("web.nix", &JOB.replace('\n', newline)), ("a.tmpl", "{{ env `NOMAD_PORT_none` }}")])
}

fn text(folder: &Folder) -> String {
    fs::read_to_string(folder.path().join("web.nix")).unwrap()
}

#[test]
fn ignores_silence_every_finding_and_change_no_job() {
    for newline in ["\n", "\r\n"] {
        let folder = estate(newline);
        let json = folder.run("render web.nix").stdout;
        assert!(folder.run("check --add-ignores --diff").stdout.contains("+    # nix-nomad-ls: ignore["));
        assert_eq!(folder.run("check --add-ignores --deny-warnings").status, 0);
        let once = text(&folder);
        assert_eq!(once.matches("ignore[").count(), 4, "{once}");
        assert_eq!(once.matches(newline).count(), once.lines().count());
        assert_eq!(folder.run("check --add-ignores --output-format concise").stdout, "");
        assert_eq!((text(&folder), folder.run("render web.nix").stdout), (once, json));
    }
}

#[test]
fn no_ignore_is_added_for_a_hard_mandatory_policy() {
    let policy =
        r#"{ no = { level = "hard-mandatory"; check = _: [ { assertion = false; message = "no"; } ]; }; }"#;
    let settings = ("nix-nomad-ls.toml", r#"policies = ["policy.nix"]"#);
    let folder = Folder::with(&[("web.nix", &job("web", "")), ("policy.nix", policy), settings]);
    assert_eq!((folder.run("check --add-ignores").status, text(&folder)), (1, job("web", "")));
}

#[test]
fn unsafe_fixes_are_applied_only_on_request() {
    let folder = estate("\n");
    folder.run("check --fix");
    assert_eq!((folder.run("check --unsafe-fixes").status, &*text(&folder)), (2, JOB));
    folder.run("check --fix --unsafe-fixes --ignore semicolon-in-id");
    let job = folder.run("render web.nix").stdout.parse::<Value>().unwrap()["web;a"].take();
    assert_eq!(job["Periodic"]["Specs"][0], "@daily");
    assert_eq!(job["TaskGroups"][0]["Tasks"][0]["KillTimeout"], 30_000_000_000_i64);
}

#[test]
fn a_finding_keeps_its_fingerprint_when_it_moves() {
    let fingerprints = |newline| {
        let log = estate(newline).run("check --output-format sarif").stdout.parse::<Value>().unwrap();
        let results = log["runs"][0]["results"].as_array().unwrap().iter();
        Vec::from_iter(
            results.map(|it| it["partialFingerprints"]["nixNomadLs/v1"].as_str().unwrap().to_owned()),
        )
    };
    let mut all = fingerprints("\n");
    assert_eq!(all, fingerprints("\n\n"));
    all.dedup();
    assert!(all.len() >= 5);
}

//! The labelled modules in `testdata/cases`, with the verdicts and JSON of the real tools.

use std::collections::{BTreeMap, BTreeSet};

use nix_nomad_ls_analysis::{Selection, Severity, rules};
use serde::Deserialize;

use crate::fixture::{self, FLAKE, Fixture, ROOT};

#[derive(Deserialize)]
pub(crate) struct Case {
    pub(crate) file: String,
    pub(crate) kind: String,
    dialect: String,
    /// The rule for the case's fault. A valid case has none.
    code: Option<String>,
    /// The other rules that report something in it.
    #[serde(default)]
    also: Vec<String>,
    #[serde(default)]
    lines: Vec<usize>,
    jobs: Option<BTreeMap<String, serde_json::Value>>,
}

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/cases");

pub(crate) fn all() -> Vec<Case> {
    let expected = std::fs::read_to_string(format!("{FOLDER}/expected.jsonl")).unwrap();
    expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Case {
    pub(crate) fn text(&self) -> String {
        std::fs::read_to_string(format!("{FOLDER}/{}", self.file)).unwrap().replace(" # <- here", "")
    }

    pub(crate) fn project(&self) -> String {
        self.text()
            + &if self.dialect == "legacy" { fixture::legacy_flake("b5b7346") } else { FLAKE.to_owned() }
    }

    /// Why the check disagrees with the label, if it does.
    fn disagreement(&self) -> Option<String> {
        let report = fixture::report(&self.project());
        let worst = report.findings.iter().map(|finding| finding.severity).max();
        let on_line = |severity| {
            report.findings.iter().any(|finding| {
                self.code.as_deref() == Some(&*finding.code)
                    && finding.severity == severity
                    && self.lines.contains(&fixture::line(&finding.at))
            })
        };
        let has_fault = match &*self.kind {
            "valid" => worst <= Some(Severity::Info) && report.incomplete.is_empty(),
            "advice" => on_line(Severity::Info) && worst == Some(Severity::Info),
            "warning" => on_line(Severity::Warning) && worst == Some(Severity::Warning),
            "runtime" => on_line(Severity::Warning) || on_line(Severity::Error),
            _ => on_line(Severity::Error),
        };
        let found: BTreeSet<_> = report.findings.iter().map(|finding| &*finding.code).collect();
        let expected: BTreeSet<_> = self.code.iter().chain(&self.also).map(String::as_str).collect();
        (!has_fault || found != expected).then(|| {
            format!("{} ({expected:?}, lines {:?})\n{}", self.file, self.lines, fixture::describe(&report))
        })
    }
}

#[track_caller]
fn assert_agree(wanted: impl Fn(&Case) -> bool) {
    let cases: Vec<_> = all().into_iter().filter(wanted).collect();
    let faults: Vec<_> = cases.iter().filter_map(Case::disagreement).collect();
    assert!(
        !cases.is_empty() && faults.is_empty(),
        "{} of {} disagree:\n{}",
        faults.len(),
        cases.len(),
        faults.concat()
    );
}

#[test]
fn what_nix_rejects_is_an_error_on_its_line() {
    assert_agree(|case| case.kind == "nix");
}

#[test]
fn working_jobs_have_no_finding() {
    assert_agree(|case| case.kind == "valid");
}

#[test]
fn what_nomad_rejects_is_an_error_on_its_line() {
    assert_agree(|case| case.kind == "nomad");
}

#[test]
fn what_nomad_warns_of_is_a_warning_on_its_line() {
    assert_agree(|case| case.kind == "warning");
}

#[test]
fn what_fails_at_run_time_is_found_on_its_line() {
    assert_agree(|case| case.kind == "runtime");
}

#[test]
fn what_works_but_may_surprise_is_an_info_on_its_line() {
    assert_agree(|case| case.kind == "advice");
}

/// The rules about a project or about this program, on which Nix and Nomad have no verdict to record, with the file
/// under `server` whose tests expect each one.
const TESTED_ELSEWHERE: &[(&str, &str)] = &[
    ("bad-agent-file", "analysis/tests/it/clients.rs"),
    ("denied-by-plugin", "analysis/tests/it/clients.rs"),
    ("denied-in-template", "analysis/tests/it/clients.rs"),
    ("driver-not-enabled", "analysis/tests/it/clients.rs"),
    ("missing-host-network", "analysis/tests/it/clients.rs"),
    ("missing-host-volume", "analysis/tests/it/clients.rs"),
    ("no-matching-client", "analysis/tests/it/clients.rs"),
    ("store-path-outside-chroot", "analysis/tests/it/clients.rs"),
    ("variable-needs-policy", "analysis/tests/it/clients.rs"),
    ("bad-policy", "analysis/tests/it/policy.rs"),
    ("bad-settings", "analysis/tests/it/settings.rs"),
    ("conflicting-traefik-router", "analysis/tests/it/neighbours.rs"),
    ("duplicate-job-id", "analysis/tests/it/neighbours.rs"),
    ("misspelt-service", "analysis/tests/it/neighbours.rs"),
    ("port-taken-by-neighbour", "analysis/tests/it/neighbours.rs"),
    ("service-outside-mesh", "analysis/tests/it/neighbours.rs"),
    ("service-registered-elsewhere", "analysis/tests/it/neighbours.rs"),
    ("left-in-legacy-dialect", "analysis/tests/it/legacy_move.rs"),
    ("limit-exceeded", "cli/tests/it/bad_input.rs"),
    ("unknown-value", "cli/tests/it/cli.rs"),
    ("unloaded-file", "analysis/tests/it/gate.rs"),
    ("untracked-file", "cli/tests/it/reading.rs"),
    ("unused-suppression", "analysis/tests/it/suppression.rs"),
];

/// Users write codes in settings and comments, so none may change, or move to another fault, unnoticed.
#[test]
fn each_rule_is_expected_by_a_case_or_a_test() {
    let mut expected: BTreeSet<_> = all().into_iter().filter_map(|case| case.code).collect();
    for &(code, file) in TESTED_ELSEWHERE {
        let tests = std::fs::read_to_string(format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut words = tests.split(|character: char| !character.is_alphanumeric() && character != '-');
        assert!(words.any(|word| word == code), "{file} does not name `{code}`");
        expected.insert(code.to_owned());
    }
    let missing: Vec<_> =
        rules::all().map(|rule| rule.code).filter(|code| !expected.contains(*code)).collect();
    assert!(missing.is_empty(), "add a case to testdata/cases for each of {missing:?}");
}

#[test]
fn each_module_has_one_label() {
    let names =
        std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut modules: Vec<_> = names.filter(|name| name.ends_with(".nix")).collect();
    modules.sort();
    assert_eq!(modules, Vec::from_iter(all().into_iter().map(|case| case.file)), "labels are sorted by file");
}

#[test]
fn jobs_render_as_nix_nomad_renders_them() {
    for case in all() {
        let rendered =
            Fixture::with(&case.project(), |fixture| fixture.workspace.render(ROOT, &Selection::default()));
        assert_eq!(rendered.as_ref().ok(), case.jobs.as_ref(), "{}: {rendered:?}", case.file);
    }
}

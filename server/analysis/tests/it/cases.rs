//! The labelled modules in `testdata/cases`, with the verdicts and JSON of the real tools.

use std::collections::BTreeMap;

use nix_nomad_ls_analysis::{Selection, Severity};
use serde::Deserialize;

use crate::fixture::{self, FLAKE, Fixture, ROOT};

#[derive(Deserialize)]
pub(crate) struct Case {
    pub(crate) file: String,
    pub(crate) kind: String,
    dialect: String,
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
        let found: Vec<_> =
            report.findings.iter().filter(|finding| finding.severity > Severity::Info).collect();
        let on_line = |severity| {
            found.iter().any(|finding| {
                finding.severity == severity && self.lines.contains(&fixture::line(&finding.at))
            })
        };
        let agrees = match &*self.kind {
            "valid" => found.is_empty() && report.incomplete.is_empty(),
            "warning" => {
                on_line(Severity::Warning) && found.iter().all(|finding| finding.severity != Severity::Error)
            }
            "runtime" => on_line(Severity::Warning) || on_line(Severity::Error),
            _ => on_line(Severity::Error),
        };
        (!agrees).then(|| format!("{} (lines {:?})\n{}", self.file, self.lines, fixture::describe(&report)))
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
fn jobs_render_as_nix_nomad_renders_them() {
    for case in all() {
        let rendered =
            Fixture::with(&case.project(), |fixture| fixture.workspace.render(ROOT, &Selection::default()));
        assert_eq!(rendered.as_ref().ok(), case.jobs.as_ref(), "{}: {rendered:?}", case.file);
    }
}

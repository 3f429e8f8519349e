//! Jobs on which we once disagreed with the real tools, cut down to the cause. See `docs/accuracy.md`.

use nix_nomad_ls_analysis::{
    Selection, Severity,
    rules::Scope::{self, Job},
};

use crate::{
    examples::project,
    fixture::{self, Fixture, ROOT},
};

/// Asserts the codes of the errors, and that a job without any renders.
#[track_caller]
fn errors(scope: Scope, text: &str, expected: &[&str]) {
    let (report, renders) = Fixture::with(&project(scope, text), |fixture| {
        (fixture.report(), fixture.workspace.render(ROOT, &Selection::default()).is_ok())
    });
    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error);
    assert_eq!(Vec::from_iter(errors.map(|error| &*error.code)), expected, "{}", fixture::describe(&report));
    assert!(renders || !expected.is_empty());
}

#[test]
fn nix_never_reads_a_vault_that_no_task_inherits() {
    errors(Job, "vault.role = 1;", &["wrong-type"]);
    errors(Job, "vault.role = 1; group.app.vault = { };", &[]);
    errors(Job, "vault.role = 1; group.app.vault.env = 1; group.app.task.server.vault = { };", &[]);
}

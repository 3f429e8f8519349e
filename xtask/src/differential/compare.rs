//! Sets our verdict on a module against the real one.

use std::sync::LazyLock;

use analysis::rules::{self, Rule, Stage};
use analysis::{Finding, MemoryDisk, Selection, Severity, Workspace};
use regex::Regex;

use super::real::{Jobs, Verdict};

/// Parts of the messages that depend on a cluster's state, configuration or licence.
const CLUSTER: &[&str] = &[
    "nonexistent namespace",
    "nonexistent node pool",
    "No path to region",
    "Nomad Enterprise",
    "unlicensed",
    "not enabled but used in the job",
    "but does not have an identity named",
    "job_max_count",
];

/// Nomad's one message for both ends of the range, of which the upper is the server's choice.
const PRIORITY: &str = "job priority must be between";

/// It warns of what only Nomad 2.0 refuses, so an older server cannot confirm it.
const NEWER_RULE: &str = "unusable-max-run-duration";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Agreed,
    SetAside,
    MissedRejection,
    FalseRejection,
    DifferentJson,
    MissedWarning,
    FalseWarning,
    Panicked,
}

impl Outcome {
    pub(super) fn is_disagreement(self) -> bool {
        !matches!(self, Self::Agreed | Self::SetAside)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Agreed => "agreed",
            Self::SetAside => "set-aside",
            Self::MissedRejection => "missed-rejection",
            Self::FalseRejection => "false-rejection",
            Self::DifferentJson => "different-json",
            Self::MissedWarning => "missed-warning",
            Self::FalseWarning => "false-warning",
            Self::Panicked => "panicked",
        }
    }
}

pub(super) struct Comparison {
    pub(super) outcome: Outcome,
    /// The message, or the code of our rule, that the other side lacks.
    pub(super) reason: String,
    pub(super) findings: Vec<String>,
}

pub(super) fn compare(module: &str, real: &Verdict) -> Comparison {
    let Ok((findings, jobs)) = std::panic::catch_unwind(|| nix::limits::with_stack(|| ours(module))) else {
        return Comparison { outcome: Outcome::Panicked, reason: "panic".to_owned(), findings: Vec::new() };
    };
    let (outcome, reason) = outcome(&findings, jobs.as_ref(), real);
    let describe =
        |Finding { severity, code, message, .. }: &Finding| format!("{severity}[{code}] {message}");
    Comparison { outcome, reason: reason.to_owned(), findings: findings.iter().map(describe).collect() }
}

fn ours(module: &str) -> (Vec<Finding>, Option<Jobs>) {
    const FLAKE: &str = r#"{
      inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
      outputs = { nix-nomad, ... }: {
        nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./job.nix ]; };
      };
    }"#;
    let disk = MemoryDisk::default();
    disk.write("/project/flake.nix", FLAKE);
    disk.write("/project/job.nix", module);
    let mut workspace = Workspace::new(disk);
    let report = workspace.check(&["/project".to_owned()]).expect("nothing cancels it");
    (report.findings, workspace.render("/project", &Selection::default()).ok())
}

fn outcome<'a>(findings: &'a [Finding], jobs: Option<&Jobs>, real: &'a Verdict) -> (Outcome, &'a str) {
    // An error rule that is lowered to a warning speaks of something that the real tools let through.
    let found = |severity, stage| {
        let is_meant =
            |rule: &Rule| rule.stage == stage && rule.severity <= severity && rule.code != NEWER_RULE;
        let is_of_stage = |finding: &&Finding| rules::find(&finding.code).is_some_and(is_meant);
        findings
            .iter()
            .filter(is_of_stage)
            .find(|finding| finding.severity == severity)
            .map(|finding| &*finding.code)
    };
    let worst = findings.iter().map(|finding| finding.severity).max();
    let rejection = |message| match worst {
        Some(Severity::Error) => (Outcome::Agreed, ""),
        _ => (Outcome::MissedRejection, message),
    };
    let Some(real_jobs) = &real.jobs else { return rejection("") };
    if let Some(code) = found(Severity::Error, Stage::Nix) {
        return (Outcome::FalseRejection, code);
    }
    if jobs != Some(real_jobs) {
        return (Outcome::DifferentJson, "render");
    }
    if let Some(error) = real.errors.iter().find(|error| !depends_on_cluster(error, real_jobs)) {
        return rejection(error);
    }
    if !real.errors.is_empty() {
        return (Outcome::SetAside, "");
    }
    if let Some(code) = found(Severity::Error, Stage::Validate) {
        return (Outcome::FalseRejection, code);
    }
    match (real.warnings.first(), found(Severity::Warning, Stage::Validate)) {
        (Some(warning), _) if worst < Some(Severity::Warning) => (Outcome::MissedWarning, warning),
        (None, Some(code)) => (Outcome::FalseWarning, code),
        _ => (Outcome::Agreed, ""),
    }
}

fn depends_on_cluster(error: &str, jobs: &Jobs) -> bool {
    CLUSTER.iter().any(|part| error.contains(part))
        || error.contains(PRIORITY) && jobs.values().all(|job| job["Priority"].as_i64().unwrap_or(0) >= 0)
}

/// A message without its names and numbers, fit to name a folder.
pub(super) fn slug(message: &str) -> String {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[^"]*"|['`][^']*'|\S*\d\S*|([A-Za-z]{1,20})"#).expect("it is valid"));
    let words = WORD.captures_iter(message).filter_map(|found| Some(found.get(1)?.as_str().to_lowercase()));
    words.take(10).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The outcome for a job with `options`, if the real tools gave our JSON and said this.
    fn outcome_of(options: &str, errors: &[&str], warnings: &[&str]) -> Outcome {
        let task = r#"{ driver = "docker"; config.image = "nginx:1.27"; }"#;
        let module = format!("{{ jobs.web = {{ group.app.task.server = {task}; {options} }}; }}");
        let owned = |messages: &[&str]| messages.iter().map(ToString::to_string).collect();
        let jobs = nix::limits::with_stack(|| ours(&module)).1.or(Some(Jobs::new()));
        compare(&module, &Verdict { jobs, errors: owned(errors), warnings: owned(warnings) }).outcome
    }

    #[test]
    fn each_kind_of_disagreement_is_noticed() {
        assert_eq!(outcome_of("", &[], &[]), Outcome::Agreed);
        assert_eq!(outcome_of("update.canary = -1;", &["no"], &[]), Outcome::Agreed);
        assert_eq!(outcome_of("", &["no"], &[]), Outcome::MissedRejection);
        assert_eq!(outcome_of("update.canary = -1;", &[], &[]), Outcome::FalseRejection);
        assert_eq!(outcome_of("tpye = 1;", &["no"], &[]), Outcome::FalseRejection);
        assert_eq!(outcome_of("", &[], &["hm"]), Outcome::MissedWarning);
        assert_eq!(
            outcome_of("group.app.count = 2; update.maxParallel = 3;", &[], &[]),
            Outcome::FalseWarning
        );
        let other = Verdict { jobs: Some(Jobs::from([("web".to_owned(), json!({}))])), ..Verdict::default() };
        assert_eq!(compare("{ jobs.web = { }; }", &other).outcome, Outcome::DifferentJson);
    }

    #[test]
    fn a_rejection_is_set_aside_only_if_all_of_it_depends_on_the_cluster() {
        assert_eq!(outcome_of("priority = 101;", &[PRIORITY], &[]), Outcome::SetAside);
        assert_eq!(outcome_of("priority = 101;", &[PRIORITY, "no"], &[]), Outcome::MissedRejection);
        assert_ne!(outcome_of("priority = -1;", &[PRIORITY], &[]), Outcome::SetAside);
    }

    #[test]
    fn a_slug_has_no_names_or_numbers() {
        assert_eq!(slug(r#"Port "../a b" is over 65535"#), "port-is-over");
    }
}

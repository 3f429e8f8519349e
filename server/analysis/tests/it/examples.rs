//! Runs the examples in each rule's documentation.

use std::collections::BTreeSet;

use nix_nomad_ls_analysis::{
    Finding, RenderError, Report, Selection, Severity,
    rules::{self, Scope},
};

use crate::fixture::{self, FLAKE, Fixture, ROOT};

/// The project that an example's text stands for.
pub(crate) fn project(scope: Scope, text: &str) -> String {
    let path = match scope {
        Scope::File => return format!("{text}{FLAKE}"),
        Scope::RenderedFile => return text.to_owned(),
        Scope::LegacyFile => return format!("{text}{}", fixture::legacy_flake("ffbb8c9")),
        Scope::FileBesideJob => {
            return format!("{text}{FLAKE}{}", crate::wiring::job("api.nix", "jobs.api", ""));
        }
        Scope::Shell => unreachable!("the command line's tests have repositories"),
        Scope::Settings => return format!("{}\n//- nix-nomad-ls.toml\n{text}", project(Scope::Job, "")),
        Scope::Policy => {
            return format!(
                "{}\n//- policy.nix\n{text}",
                project(Scope::Settings, r#"policies = ["policy.nix"]"#)
            );
        }
        Scope::JobWithClient => {
            let client =
                r#"acl { enabled = true } client { enabled = true host_volume "data" { path = "/srv" } }"#;
            let job = project(Scope::Job, text);
            return format!(
                "{job}\n//- client.hcl\n{client}\n//- nix-nomad-ls.toml\nagents = [\"client.hcl\"]"
            );
        }
        Scope::Jobs => {
            let job = r#"job.group.app.task.server = { driver = "docker"; config.image = "nginx:1.27"; };"#;
            return format!("{{ lib, ... }}: let {job} in {{ jobs = {{\n{text}\n}}; }}{FLAKE}");
        }
        Scope::Job => "jobs.web",
        Scope::Group => "jobs.web.group.app",
        Scope::Task => "jobs.web.group.app.task.server",
    };
    let task = r#"{ driver = lib.mkDefault "docker"; config = lib.mkDefault { image = "nginx:1.27"; }; }"#;
    format!(
        "{{ lib, nix-nomad, hidden, ... }}: with nix-nomad.time; {{ imports = [ {{ jobs.web.group.app.task.server = {task}; }} ]; {path} = {{\n{text}\n}}; }}{FLAKE}"
    )
}

fn findings(scope: Scope, text: &str) -> Vec<Finding> {
    Fixture::with(&project(scope, text), |fixture| match scope {
        Scope::RenderedFile => {
            match fixture.workspace.render(&format!("{ROOT}/job.nix"), &Selection::default()) {
                Err(RenderError::Refused(findings)) => findings,
                other => other.map(|_| Vec::new()).unwrap(),
            }
        }
        _ => fixture.report().findings,
    })
}

#[test]
fn each_bad_example_has_its_fault_alone_and_each_good_one_none() {
    let mut faults = String::new();
    for rule in rules::all().filter(|rule| rule.example.scope != Scope::Shell) {
        // Some faults can only be made with a deprecated option.
        let counts = |finding: &Finding| {
            finding.code == rule.code
                || finding.severity > Severity::Info && finding.code != "deprecated-option"
        };
        for (text, wanted) in
            [(rule.example.bad, vec![(rule.code, rule.severity)]), (rule.example.good, vec![])]
        {
            let findings: Vec<_> = findings(rule.example.scope, text).into_iter().filter(counts).collect();
            if !findings.iter().map(|finding| (&*finding.code, finding.severity)).eq(wanted) {
                faults += &format!(
                    "{}: {text}\n{}",
                    rule.code,
                    fixture::describe(&Report { findings, ..Report::default() })
                );
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn codes_are_unique_and_kebab_case() {
    let mut seen = BTreeSet::new();
    for rule in rules::all() {
        assert!(seen.insert(rule.code), "{} is declared twice", rule.code);
        assert!(rule.code.split('-').all(|word| !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())));
    }
}

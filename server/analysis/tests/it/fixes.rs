//! Quick fixes: that every one repairs its finding, and what they write.

use std::fmt::Write;

use expect_test::expect_file;
use nix_nomad_ls_analysis::{
    Finding, Fix, Severity,
    rules::{self, Scope, Stage},
};

mod safety;

use crate::{
    cases, examples,
    fixture::{self, FLAKE, Fixture, ROOT},
};

/// The text that `fix` makes of its file, or what is wrong with it.
fn try_fix(project: &str, before: &[Finding], finding: &Finding, fix: &Fix) -> Result<String, String> {
    let source = &fix.edits[0].at.source;
    let text = fixture::edited(&source.text, &fix.edits);
    let after = Fixture::with(project, |fixture| {
        fixture.disk.write(&source.path, &text);
        fixture.report()
    });
    let count = |findings: &[Finding], like: &Finding| {
        findings.iter().filter(|other| other.code == like.code && other.message == like.message).count()
    };
    let is_new = |other: &Finding| {
        other.severity == Severity::Error
            && rules::find(&other.code).is_some_and(|rule| rule.stage == Stage::Nix)
            && count(&after.findings, other) > count(before, other)
    };
    let is_broken = source.path.ends_with(".nix") && nix::syntax::Parse::new(&text).error().is_some();
    if is_broken
        || count(&after.findings, finding) >= count(before, finding)
        || after.findings.iter().any(is_new)
    {
        return Err(format!("{}: {}\n{text}\n{}\n", finding.code, fix.title, fixture::describe(&after)));
    }
    Ok(text)
}

#[test]
fn every_fix_repairs_its_finding_and_breaks_nothing() {
    let examples = rules::all().filter(|rule| rule.example.scope != rules::Scope::Shell);
    let examples = examples.map(|rule| examples::project(rule.example.scope, rule.example.bad));
    let (mut tried, mut faults) = (0, String::new());
    for project in examples.chain(cases::all().iter().map(cases::Case::project)) {
        let findings = fixture::report(&project).findings;
        for (finding, fix) in findings.iter().flat_map(|it| it.fixes.iter().map(move |fix| (it, fix))) {
            tried += 1;
            faults.extend(try_fix(&project, &findings, finding, fix).err());
        }
    }
    assert!(tried > 30 && faults.is_empty(), "of {tried} fixes:\n{faults}");
}

#[test]
fn working_jobs_have_no_safe_fix() {
    for case in cases::all().iter().filter(|case| matches!(&*case.kind, "valid" | "warning")) {
        let findings = fixture::report(&case.project()).findings;
        assert!(findings.iter().flat_map(|finding| &finding.fixes).all(|fix| !fix.safe), "{}", case.file);
    }
}

const TASK: &str = r#"driver = "exec"; config.command = "/bin/true";"#;

/// The lines that each fix changes, under the project's `title`.
fn show(title: &str, project: &str) -> String {
    let findings = fixture::report(project).findings;
    let mut shown = format!("# {title}\n");
    for finding in &findings {
        if finding.fixes.is_empty() {
            writeln!(shown, "{}: no fix", finding.code).unwrap();
        }
        for fix in &finding.fixes {
            let text = try_fix(project, &findings, finding, fix).unwrap_or_else(|fault| panic!("{fault}"));
            writeln!(shown, "{}: {}{}", finding.code, fix.title, if fix.safe { " (safe)" } else { "" })
                .unwrap();
            let is_new = |line: &&str| !finding.at.source.text.lines().any(|old| old == *line);
            text.lines()
                .filter(is_new)
                .for_each(|line| writeln!(shown, "  {}", line.replace(TASK, "…")).unwrap());
        }
    }
    shown
}

fn show_each(scope: Scope, fragments: &[&str]) -> String {
    let project = |text: &str| examples::project(scope, &text.replace('…', TASK));
    fragments.iter().map(|text| show(&text.replace('\n', " ⏎ "), &project(text))).collect()
}

#[test]
fn names() {
    let in_task = [
        "kill_timeout = second;",
        "\"kill_timeout\" = second;",
        "killTimeot = second;",
        "kill_timeout = second; killTimeout = minute;",
        "kill_timeout = second; killTimeot = minute;",
        "resourcs.cpu = 100; resourcs.memory = 64;",
        "resources = let memory_max = 512; cpu = 100; in { inherit cpu memory_max; };",
        "resources = let all.memory_max = 512; in { inherit (all) memory_max; };",
        "resources = rec { memory_max = 512; memory = memory_max; };",
        "environment.A = \"a\";",
        "template = { data = \"x\"; destination = \"local/x\"; };",
        "template = [ { data = \"x\"; destination = \"local/x\"; } ];",
        "template.data = \"x\"; # why\nuser = \"a\";\ntemplate.destination = \"local/x\";",
        "templates = { data = \"x\"; destination = \"local/x\"; };",
        "service.web = { port = \"http\"; };",
        "resources = ({ memory ? 64 }: { inherit memory; }) { memroy = 64; };",
        "killTimeout = nix-nomad.time.secnd;",
        "killTimeout = secnd;",
    ];
    let in_job = [
        "groups.b.task.b = { … }; groups.b.count = 2;",
        "group.b.tasks.b = { … }; group.b.tasks.c = { … };",
        "group.b.task.b = { driver = \"docker\"; image = \"a:1\"; };",
        "group.app.network.mode = \"bridge\"; group.app.network.port.http = { };",
        "constraints = [ { distinct_hosts = true; } ];",
        "constraints = [ { distinct_property = \"\\${meta.rack}\"; value = \"2\"; } ];",
        "constraints = [ { attribute = \"\\${attr.vault.version}\"; version = \">= 1\"; } ];",
        "id = \"a;b\";",
        "group.\"a;b\".count = 1; group.\"a;b\".task.b = { … };",
        "type = \"batch\"; periodic.cron = \"0 3 * * *\";",
        "type = \"batch\"; periodic = { cron = \"0 3 * * *\"; crons = [ \"0 4 * * *\" ]; };",
        "group.app.task.server.logs.enabled = false;",
        "group.app.networks = [ { mbits = 10; reservedPorts.a.static = 80; } ];",
    ];
    let legacy = [
        "port.a.static = 53; port.a.to = 54; port.b = { };",
        "port = { a.static = 53; };",
        "port = { a.static = 53; a.to = 54; b = { }; };",
    ];
    let legacy = legacy
        .map(|ports| format!("{{ job.a.group.a = {{ networks = [ {{ {ports} }} ]; task.a = {{ … }}; }}; }}"));
    let shown = show_each(Scope::Task, &in_task)
        + &show_each(Scope::Job, &in_job)
        + &show_each(Scope::LegacyFile, &legacy.each_ref().map(String::as_str));
    expect_file!["fixes/names.txt"].assert_eq(&shown);
}

#[test]
fn values() {
    let in_task = [
        "env.PORT = 8080; env.ON = true; env.V = 1.10;",
        "env = let port = 8080; in { PORT = port; URL = \"a:${toString port}\"; };",
        "env.PORT = 8000 + 80;",
        "resources.cpu = \"300\"; leader = \"true\";",
        "services = [ { name = \"a\"; tags = \"a\"; canaryTags = \"a, b\"; } ];",
        "env.A = \"${NOMAD_TASK_DIR}/a\"; env.B = ''${attr.kernel.name}'';",
        "env.A = ''echo '${NOMAD_TASK_DIR}' '';",
        "env.A = \"${HOME}\"; env.B = \"${X:-y}\";",
        "killTimeout =\u{a0}second;\u{2003}user = \"\u{a0}\";",
        "killTimeout = 30;",
        "killTimeout = 30000;",
        "killTimeout = 5 * 60;",
        "shutdownDelay = 500 * microsecond;",
        "restart.interval = 300;",
    ];
    let shown = show_each(Scope::Task, &in_task)
        + &show_each(Scope::Group, &["update.healthyDeadline = 300;"])
        + &show_each(Scope::File, &["\u{feff}{ jobs.a.group.a.task.a = { … }; }"]);
    expect_file!["fixes/values.txt"].assert_eq(&shown);
}

#[test]
fn durations_use_the_units_within_reach() {
    let current = [
        "# A job.\n@",
        "_: @",
        "args: @",
        "{ lib, ... }: with lib; @",
        "{\n  lib,\n  ...\n}: @",
        "{ nix-nomad, ... }: @",
        "{ nix-nomad, ... }: with nix-nomad; @",
        "{ lib, nix-nomad, ... }: with nix-nomad.time; with lib; @",
        "{ nix-nomad, ... }: let inherit (nix-nomad) time; in @",
        "{ nix-nomad, ... }: let inherit (nix-nomad.time) second; in @",
        "{ nix-nomad, ... }: with nix-nomad.time; let second = 2; time = 3; in @",
        "{ lib, ... }: { jobs.a.group.a.task.a = { … killTimeout = lib.mkDefault \"1m30s\"; }; }",
        "{ jobs.a.group.a.task.a = import ./task.nix { }; }\n//- task.nix\n{ ... }: { … killTimeout = \"45s\"; }",
        "let wait = \"45s\"; in { jobs.a.group.a.task.a = { … killTimeout = wait; }; }",
    ];
    let legacy = ["@", "{ time, ... }: @", "{ lib, ... }: @", "{ lib, ... }: with lib; @"];
    let mut shown = String::new();
    for (scope, root, modules) in [(Scope::File, "jobs", &current[..]), (Scope::LegacyFile, "job", &legacy)] {
        let job = format!("{{ {root}.a.group.a.task.a = {{ … killTimeout = \"45s\"; }}; }}");
        shown.extend(modules.iter().map(|module| show_each(scope, &[&module.replace('@', &job)])));
    }
    expect_file!["fixes/durations.txt"].assert_eq(&shown);
}

#[test]
fn fixing_goes_on_until_nothing_is_left_and_leaves_the_workspace_alone() {
    let module = |head: &str, rest: &str| format!("{head}{{ jobs.a.group.a.task.a = {{ {TASK} {rest} }}; }}");
    let bad = r#"kill_timeout = "9s"; shutdown_delay = "1s"; template = { data = "${NOMAD_DC}"; destination = "a"; };"#;
    let good = r#"killTimeout = 9 * nix-nomad.time.second; shutdownDelay = 1 * nix-nomad.time.second; templates = [ { data = "\${NOMAD_DC}"; destination = "a"; } ];"#;
    Fixture::with(&(module("", bad) + FLAKE), |fixture| {
        let before = fixture.report().findings;
        let fixed = fixture.workspace.fix(&[ROOT.to_owned()]);
        assert_eq!(fixed.files["/project/job.nix"].after, module("{ nix-nomad, ... }:\n", good));
        assert_eq!(fixture.report().findings, before);
    });
}

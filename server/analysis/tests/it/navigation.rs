//! Going to an option's definitions, symbols, inlay hints and a job's JSON.

use expect_test::expect;
use nix_nomad_ls_analysis::{Location, Symbol};

use crate::{
    completion::{everywhere, task},
    fixture::{FLAKE, Fixture, ROOT},
};

fn place(at: &Location) -> String {
    format!("{}:{}", &at.source.path[ROOT.len() + 1..], at.line())
}

/// Asks about the cursor, or else about the start of the first file.
fn ask<T: Send>(project: &str, question: impl FnOnce(&mut Fixture, &str, usize) -> T + Send) -> T {
    Fixture::with(project, |fixture| {
        let (path, offset) = fixture.cursor.clone().unwrap_or((fixture.files[0].0.clone(), 0));
        question(fixture, &path, offset)
    })
}

#[test]
fn definitions_of_an_option() {
    let project = r#"{ lib, ... }: {
  imports = [ ./other.nix ];
  tier = "gold";
  jobs.web.group.app.count = lib.mkDefault 1;
  jobs.web.group.app.meta.tier = "x";
  jobs.api.group.app.count = 1;
}
//- other.nix
{ lib, ... }: {
  options.tier = lib.mkOption { type = lib.types.str; };
  config.tier = lib.mkDefault "tin";
  config.jobs.web.group.app.count = 2;
}"#;
    let from = |text: &str| {
        let project = project.replacen(text, &format!("$0{text}"), 1) + FLAKE;
        let found = ask(&project, |fixture, path, offset| fixture.workspace.definition(path, offset));
        found.iter().map(place).collect::<Vec<_>>()
    };
    assert_eq!(from("tier = \"gold\""), ["other.nix:2", "other.nix:3"]);
    assert_eq!(from("count = lib"), ["other.nix:4"]);
    assert_eq!(from("count = 2"), ["job.nix:4"]);
    assert!(from("count = 1").is_empty() && from("mkDefault").is_empty());
}

fn outline(symbols: &[Symbol]) -> String {
    let symbols = symbols.iter().map(|Symbol { name, kind, at, extent, children }| {
        assert!(extent.start <= at.range.start && at.range.end <= extent.end);
        let inside = if children.is_empty() { String::new() } else { format!(" [{}]", outline(children)) };
        format!("{kind:?} {name}:{}{inside}", at.line())
    });
    symbols.collect::<Vec<_>>().join(", ")
}

#[test]
fn symbols_are_those_that_a_file_writes() {
    let project = r#"{ lib, ... }: {
  imports = [ ./other.nix ];
  jobs.web.group.app.task.server.driver = "exec";
  jobs.web.group.app.task.logs = lib.mkIf true { };
  jobs.api.group = lib.genAttrs [ "blue" "green" ] (import ./helper.nix);
}
//- other.nix
{ jobs.web = { group.app.task.server.user = "x"; group.cache = { }; }; jobs.db = { }; }
//- helper.nix
name: { task.main.driver = "exec"; }"#
        .to_owned()
        + FLAKE;
    let of = |file: &str| {
        ask(&project, |fixture, _, _| outline(&fixture.workspace.document_symbols(&format!("{ROOT}/{file}"))))
    };
    assert_eq!(
        of("job.nix"),
        "Job web:3 [Group app:3 [Task server:3, Task logs:4]], Job api:5 [Group blue:5, Group green:5]"
    );
    assert_eq!(of("other.nix"), "Job web:1 [Group app:1 [Task server:1], Group cache:1], Job db:1");
    assert_eq!((of("helper.nix"), of("flake.nix")), ("Task main:1".to_owned(), String::new()));

    let found = ask(&project, |fixture, _, _| fixture.workspace.search_symbols(&[ROOT.to_owned()], "AI"));
    let found: Vec<_> =
        found.iter().map(|symbol| format!("{} {}", symbol.path.join("."), place(&symbol.at))).collect();
    assert_eq!(found, ["api job.nix:5", "api.blue.main helper.nix:1", "api.green.main helper.nix:1"]);
}

/// The first file, with its hints in angle brackets.
fn hinted(project: &str) -> String {
    ask(project, |fixture, path, _| {
        let mut text = fixture.files[0].1.clone();
        for hint in fixture.workspace.inlay_hints(path).iter().rev() {
            text.insert_str(hint.offset, &format!("<{}>", hint.label));
        }
        text
    })
}

#[test]
fn durations_are_spelt_out_where_the_text_does_not_say_them() {
    let module = r#"{ lib, nix-nomad, ... }: with nix-nomad.time;
let grace = 90 * second; seconds = n: n * second; unused = 90 * second; in {
  jobs.web.group.app = {
    shutdownDelay = grace;
    restart = { delay = seconds 5; interval = seconds 600; attempts = 90000000000; };
    update = { minHealthyTime = 0; healthyDeadline = 5 * minute; progressDeadline = hour + 30 * minute; };
    task.t = { killTimeout = 90000000000; shutdownDelay = lib.mkDefault (nix-nomad.time.millisecond * 1500); };
    services = [ { checks = [ { interval = 120 * second; timeout = nix-nomad.time.second; } ]; } ];
  };
}"#;
    assert_eq!(hinted(module), hinted(&(module.to_owned() + FLAKE)));
    expect![[r#"
        { lib, nix-nomad, ... }: with nix-nomad.time;
        let grace = 90 * second<1m30s>; seconds = n: n * second; unused = 90 * second; in {
          jobs.web.group.app = {
            shutdownDelay = grace<1m30s>;
            restart = { delay = seconds 5<5s>; interval = seconds 600<10m>; attempts = 90000000000; };
            update = { minHealthyTime = 0; healthyDeadline = 5 * minute; progressDeadline = hour + 30 * minute; };
            task.t = { killTimeout = 90000000000<1m30s>; shutdownDelay = lib.mkDefault (nix-nomad.time.millisecond * 1500<1s500ms>); };
            services = [ { checks = [ { interval = 120 * second<2m>; timeout = nix-nomad.time.second; } ]; } ];
          };
        }"#]].assert_eq(&hinted(module));
}

fn rendered(project: &str) -> String {
    let job = ask(project, |fixture, path, offset| fixture.workspace.render_job(path, Some(offset), None));
    job.map_or_else(
        |reason| reason,
        |job| format!("{} {}", job.name, job.json.to_string().contains("nobody")),
    )
}

#[test]
fn the_json_of_the_job_at_the_cursor() {
    let valid = r#"driver = "exec"; config.command = "x"; user = "nobody";"#;
    for project in everywhere(&task(&format!("{valid}$0"))) {
        assert_eq!(rendered(&project), "web true");
    }
    let pieces = r#"{ jobs.a.type = "batch"; jobs.b.type = "batch"; jobs.a.meta.x = "nobody$0"; }"#;
    assert_eq!(rendered(&(pieces.to_owned() + FLAKE)), "a true");
    let unknown = task(&format!("{valid} env.A = hidden.a;$0")).replace("lib,", "hidden,") + FLAKE;
    let refused = [
        task(valid),
        task("$0leader = 1; driver = \"exec\";"),
        unknown,
        task("$0 ,"),
        "{ a = 1; }".to_owned(),
    ];
    expect![[r#"
        This file bears on several jobs. Put the cursor in the text of one.
        Job `web` has no JSON to show: `leader` takes `true` or `false`, but this is the integer `1` (job.nix:5)
        Job `web` has no JSON to show: the JSON depends on the flake input `unseen`, which is not on disk; run `nix flake archive`, or pass `--override-input unseen PATH` (flake.nix:6)
        This file cannot be read as Nix. Fix its syntax first.
        This file defines no nix-nomad job."#]].assert_eq(&refused.map(|project| rendered(&project)).join("\n"));
}

#[test]
fn findings_hold_still_while_a_line_is_typed() {
    let around = |line: &str| {
        task(&format!("{line}\n      driver = \"exec\";\n      config.command = \"x\";\n      leader = 1;"))
    };
    for line in [
        "resources.cpu = 100;",
        "env.A = \"a.\"; # b.",
        "logs = { maxFiles = 2; };",
        "config.args = [ \"a\" ];",
    ] {
        Fixture::with(&(around("") + FLAKE), |fixture| {
            let path = fixture.files[0].0.clone();
            for typed in (0..=line.len()).map(|end| &line[..end]) {
                fixture.workspace.set_buffer(&path, around(typed), None);
                let findings = fixture.report().findings;
                let (syntax, others): (Vec<_>, Vec<_>) =
                    findings.iter().partition(|found| found.code == "syntax-error");
                let others: Vec<_> = others.iter().map(|found| (&*found.code, found.at.line())).collect();
                assert_eq!((syntax.len() <= 1, others), (true, vec![("wrong-type", 8)]), "after `{typed}`");
            }
        });
    }
}

#[test]
fn a_line_that_ends_in_a_dot_counts_once_it_is_saved() {
    let around =
        |line: &str| task(&format!("driver = \"exec\"; config.command = \"x\";\n{line}\nuser = \"x\";"));
    Fixture::with(&(around("") + FLAKE), |fixture| {
        let path = fixture.files[0].0.clone();
        fixture.workspace.set_buffer(&path, around("resources."), None);
        assert!(fixture.report().findings.is_empty());
        fixture.workspace.disk_changed(&path);
        assert_eq!(fixture.report().findings[0].code, "unknown-option");
    });
}

//! What is kept from one check to the next never shows.

use nix_nomad_ls_analysis::Cancel;

use crate::fixture::{self, Fixture, ROOT, describe};

const WIRING: &str = r#"
//- flake.nix
{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { nix-nomad, unseen, ... }: {
    nomadConfigurations = builtins.mapAttrs (_: more: nix-nomad.lib.nomadConfiguration {
      modules = [ ./a.nix ./b.nix ./defaults.nix ] ++ more;
      extraSpecialArgs.hidden = unseen;
    }) { staging = [ ]; production = [ ./c.nix ]; };
  };
}
//- defaults.nix
{ lib, ... }: {
  options.tier = lib.mkOption { type = lib.types.int; default = 1; };
  config.jobs.a.priority = lib.mkDefault 50;
}
//- c.nix
{ config, lib, hidden, ... }: { jobs.b.group.g.count = lib.mkForce 2; }
"#;

const JOBS: &str = r#"
//- kit.nix
{ task = memory: { driver = "docker"; config.image = "a:1"; resources = { inherit memory; cpu = 100; }; }; }
//- a.nix
{ config, lib, hidden, ... }:
let kit = import ./kit.nix; size = 256; name = "x"; in {
  jobs.a = { id = "a"; priority = 60; group.g = { count = 1; task.t = kit.task size; }; };
  jobs.a2 = {
    region = "a;b";
    group.g = { count = 1; task.t = kit.task 128; };
  };
  jobs.a3.group.g.count = 1;
  jobs.${name}.group.g.task.t = kit.task 64;
  jobs.a3.group.g.task.t = kit.task size;
}
//- b.nix
{ config, lib, hidden, ... }: { jobs.b = { id = "b"; group.g = { count = 1; task.t = (import ./kit.nix).task 300; }; }; }
//- unlisted.nix
{ config, lib, hidden, ... }: { jobs.s.group.g = { count = 1; task.t = { driver = "docker"; config.image = "a:1"; }; }; }
"#;

const NUMBERS: [&str; 14] = [
    "1",
    "1",
    "2",
    "64",
    "(-1)",
    "\"é\"",
    "hidden",
    "nope",
    "config.tier",
    "config.jobs.b.group.g.count",
    "(lib.mkIf false 1)",
    "(throw \"no\")",
    "(import ./unlisted.nix)",
    "/* nix-nomad-ls: ignore[out-of-range] */ (-1)",
];

const SWAPS: [(&str, &str); 8] = [
    ("count", "cuont"),
    ("id = \"", "id = \"x;"),
    ("name = \"x\"", "name = \"y\""),
    ("jobs.b ", "jobs.a "),
    ("jobs.a2 = {", "jobs.a2 = lib.mkIf false {"),
    ("jobs.b =", "tier = \"x\"; jobs.b ="),
    ("; }", ";\n }"),
    ("import ./kit.nix", "{ task = _: { }; }"),
];

/// Changes a number, or makes or undoes one of the swaps.
fn edit(random: &mut fastrand::Rng, text: &str) -> String {
    let is_start =
        |at: usize| text[..at].ends_with(' ') && text[at..].starts_with(|c: char| c.is_ascii_digit());
    let numbers: Vec<_> = (0..text.len()).filter(|&at| text.is_char_boundary(at) && is_start(at)).collect();
    if random.u8(..4) > 0 && !numbers.is_empty() {
        let start = numbers[random.usize(..numbers.len())];
        let end = start + text[start..].find(|c: char| !c.is_ascii_digit()).unwrap();
        return [&text[..start], NUMBERS[random.usize(..NUMBERS.len())], &text[end..]].concat();
    }
    let (one, other) = SWAPS[random.usize(..SWAPS.len())];
    if text.contains(other) { text.replacen(other, one, 1) } else { text.replacen(one, other, 1) }
}

fn said(fixture: &mut Fixture) -> String {
    let report = fixture.report();
    let fixes = report.findings.iter().flat_map(|finding| &finding.fixes).flat_map(|fix| &fix.edits);
    let fixes: Vec<_> = fixes.map(|edit| (&edit.at.range, &edit.text)).collect();
    format!("{}{} jobs, {fixes:?}", describe(&report), report.jobs_checked)
}

const POLICIES: &str = r#"
//- nix-nomad-ls.toml
policies = ["policy.nix"]
//- policy.nix
{ lib, configuration, ... }:
let sizes = job: lib.concatMap (group: lib.mapAttrsToList (_: task: task.resources.memory or null) (lib.defaultTo { } group.task)) (lib.attrValues job.group);
    all = jobs: lib.remove null (lib.concatMap sizes (lib.attrValues jobs)); in {
  total = { level = "hard-mandatory"; checkAll = jobs: [ { assertion = false; message = "${configuration}: ${toString (all jobs)}"; } ]; };
  each = { level = "hard-mandatory"; checkAll = jobs: map (size: { assertion = size < 200; message = "large"; at = size; }) (all jobs); };
  one = { level = "advisory"; check = job: map (size: { assertion = size != 256; message = "round"; at = size; }) (sizes job); };
}
"#;

#[test]
fn cached_findings_equal_fresh_ones_after_any_series_of_edits() {
    compare_after_edits(JOBS, 40);
}

#[test]
fn cached_findings_of_policies_equal_fresh_ones() {
    compare_after_edits(&format!("{JOBS}{POLICIES}"), 24);
}

fn compare_after_edits(files: &str, rounds: usize) {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..rounds {
        Fixture::with(&format!("{files}{}", if round % 4 == 0 { "" } else { WIRING }), |fixture| {
            let original = fixture.files.clone();
            fixture.report();
            for _ in 0..12 {
                // Mostly the job files, which is where a local check applies.
                let index =
                    if random.u8(..5) == 0 { random.usize(..original.len()) } else { random.usize(1..4) };
                let (path, text) = &mut fixture.files[index];
                *text = if random.u8(..4) == 0 { original[index].1.clone() } else { edit(&mut random, text) };
                if random.bool() {
                    fixture.workspace.set_buffer(path, text.clone(), None);
                } else {
                    fixture.disk.write(path, text);
                    fixture.workspace.close_buffer(path);
                }
                if random.u8(..6) > 0 {
                    let project: String = fixture
                        .files
                        .iter()
                        .map(|(path, text)| format!("\n//- {}\n{text}", &path[ROOT.len() + 1..]))
                        .collect();
                    assert_eq!(said(fixture), said(&mut Fixture::new(&project)), "{project}");
                }
            }
        });
    }
}

/// 120 jobs, which is enough for several threads and for a preview. The last one passes `memory` on.
fn many_jobs(memory: &str) -> String {
    let job = |n| {
        format!(
            "\n//- j{n}.nix\n{{ jobs.j{n}.group.g.task.t = import ./kit.nix {}; }}",
            if n == 99 { memory } else { "64" }
        )
    };
    let modules: String = (0..120).map(|n| format!("./j{n}.nix ")).collect();
    let kit = "\n//- kit.nix\nmemory: { driver = \"docker\"; config.image = \"a:1\"; resources.memory = memory; user = \"x\"; }";
    (0..120).map(job).collect::<String>() + kit + &fixture::FLAKE.replace("./job.nix", &modules)
}

fn cancelled() -> Cancel {
    let cancel = Cancel::default();
    cancel.set(true);
    cancel
}

#[test]
fn a_local_edit_checks_no_other_job() {
    Fixture::with(&many_jobs("\"x\""), |fixture| {
        let report = fixture.report();
        assert_eq!((report.jobs_checked, report.findings.len()), (120, 1));
        let (path, text) = fixture.files[0].clone();
        fixture.workspace.set_cancel(cancelled());
        for memory in ["true", "nul", "64"] {
            fixture.workspace.set_buffer(&path, text.replace("64", memory), None);
            // A full run would give up at once.
            let findings = fixture.workspace.findings(&[ROOT.to_owned()]).unwrap();
            let wanted = [memory, "\"x\""].into_iter().filter(|text| *text != "64");
            assert!(findings.iter().map(|finding| finding.at.text()).eq(wanted), "{memory}");
        }
    });
}

#[test]
fn an_edit_of_a_shared_helper_has_a_preview_and_can_be_cancelled() {
    Fixture::with(&many_jobs("64"), |fixture| {
        fixture.report();
        let (path, text) = fixture.files[120].clone();
        fixture.workspace.set_buffer(&path, text.replace("\"x\"", "1"), None);
        let preview = fixture.workspace.preview(&path).unwrap();
        fixture.workspace.set_cancel(cancelled());
        assert!(fixture.workspace.findings(&[ROOT.to_owned()]).is_err());
        fixture.workspace.set_cancel(Cancel::default());
        assert_eq!(preview.iter().map(|finding| finding.at.text()).collect::<Vec<_>>(), ["1"]);
        assert_eq!(preview[0].message, fixture.report().findings[0].message);
    });
}

/// Whether the findings can be had without a full run, which would give up at once.
fn is_checked_locally(fixture: &mut Fixture) -> bool {
    fixture.workspace.set_cancel(cancelled());
    let findings = fixture.workspace.findings(&[ROOT.to_owned()]);
    fixture.workspace.set_cancel(Cancel::default());
    findings.is_ok()
}

#[test]
fn an_edit_of_a_binding_that_few_jobs_read_takes_no_full_run() {
    let project = many_jobs("(import ./kit.nix).large")
        .replace("import ./kit.nix 64", "(import ./kit.nix).task 64")
        .replace("import ./kit.nix (", "(import ./kit.nix).task (")
        .replace("memory: {", "{ large = 512; task = memory: {")
        .replace("user = \"x\"; }", "user = \"x\"; }; }");
    for (old, is_read_by_all) in [("512", false), ("\"x\"", true)] {
        Fixture::with(&project, |fixture| {
            assert!(fixture.report().findings.is_empty());
            let (path, text) = fixture.files[120].clone();
            fixture.workspace.set_buffer(&path, text.replace(old, "true"), None);
            // A preview is only made ahead of a full run.
            assert_eq!(fixture.workspace.preview(&path).is_some(), is_read_by_all);
            assert_eq!(is_checked_locally(fixture), !is_read_by_all);
            assert!(fixture.report().findings.iter().map(|finding| finding.at.text()).eq(["true"]));
        });
    }
}

#[test]
fn a_policy_over_all_jobs_leaves_edits_local() {
    Fixture::with(&(many_jobs("64") + POLICIES), |fixture| {
        assert_eq!(fixture.report().findings.len(), 1);
        for (index, memory, wanted) in [(0, "300", 2), (77, "400", 3), (0, "64", 2), (77, "64", 1)] {
            let (path, text) = fixture.files[index].clone();
            fixture.workspace.set_buffer(&path, text.replace("64", memory), None);
            assert!(is_checked_locally(fixture), "{path} with {memory}");
            assert_eq!(fixture.report().findings.len(), wanted);
        }
    });
}

#[test]
fn a_comment_in_a_helper_leaves_edits_local() {
    let commented = many_jobs("64").replace("memory: {", "# nix-nomad-ls: ignore[unknown-option]\nmemory: {");
    Fixture::with(&commented, |fixture| {
        assert!(!fixture.report().findings.is_empty());
        for index in [0, 0, 1, 77] {
            let (path, text) = fixture.files[index].clone();
            for memory in ["128", "true"] {
                fixture.workspace.set_buffer(&path, text.replace("64", memory), None);
                assert!(is_checked_locally(fixture), "{path} with {memory}");
            }
        }
    });
}

#[test]
fn a_comment_in_a_helper_goes_unreported_once_no_job_imports_the_helper() {
    let files = r#"
//- job.nix
let task = import ./kit.nix; in { jobs.web.group.g.task.t = task; }
//- kit.nix
# nix-nomad-ls: ignore[unknown-option]
{ driver = "docker"; config.image = "a:1"; }"#;
    Fixture::with(&(files.to_owned() + fixture::FLAKE), |fixture| {
        let codes =
            |fixture: &mut Fixture| Vec::from_iter(fixture.report().findings.into_iter().map(|it| it.code));
        assert_eq!(codes(fixture), ["unused-suppression"]);
        let (path, text) = fixture.files[0].clone();
        let own = text.replace("t = task", "t = { driver = \"docker\"; config.image = \"a:1\"; }");
        for (text, wanted) in [(text.replace("t = task", "t =  task"), 1), (own, 0), (text, 1)] {
            fixture.workspace.set_buffer(&path, text, None);
            assert_eq!(codes(fixture).len(), wanted);
        }
    });
}

#[test]
fn a_change_to_a_file_that_no_job_read_costs_no_evaluation() {
    Fixture::with(&(many_jobs("64") + "\n//- README.md\nOld"), |fixture| {
        fixture.report();
        let path = format!("{ROOT}/README.md");
        assert!(!fixture.workspace.disk_changed(&path));
        fixture.workspace.set_buffer(&path, "New".to_owned(), None);
        assert!(is_checked_locally(fixture));
    });
}

const TWO_JOBS: &str = r#"
//- job.nix
{ imports = [ ./web.nix ./api.nix ]; }
//- web.nix
{ jobs.web.group.g = { networks = [ { port.http = { }; } ]; task.t = import ./task.nix; }; }
//- task.nix
{ driver = "docker"; config = { image = "a:1"; ports = [ "http" ]; };
  templates = [ { destination = "local/a"; data = builtins.readFile ./a.tpl; } ]; }
//- a.tpl
{{ env "NOMAD_PORT_http" }}
//- api.nix
{ jobs.api.group.g = { networks = [ { port.http = { }; } ]; task.t = { driver = "exec"; config.command = "a"; }; }; }"#;

#[test]
fn requests_leave_nothing_behind_in_the_kept_heap() {
    Fixture::with(&(TWO_JOBS.to_owned() + fixture::FLAKE), |fixture| {
        let (path, text) = fixture.files[1].clone();
        let offset = text.find("http").unwrap();
        for new in ["www", "main", "www"] {
            let edits = fixture.workspace.rename(&path, offset, new).unwrap().unwrap();
            let files: Vec<_> = edits.iter().map(|edit| edit.at.source.file_name()).collect();
            assert_eq!(files.len(), 3, "{files:?}");
            assert!(!files.contains(&"api.nix"));
            assert_eq!(fixture.workspace.references(&path, offset, true).unwrap().len(), 3);
            fixture.workspace.set_buffer(&path, format!("{text} # {new}"), None);
            assert!(is_checked_locally(fixture));
            assert_eq!(fixture.report().findings.len(), 0);
        }
    });
}

#[test]
fn a_cancelled_request_has_no_answer_and_does_not_spoil_the_next() {
    Fixture::with(&(TWO_JOBS.to_owned() + fixture::FLAKE), |fixture| {
        fixture.report();
        let (path, text) = fixture.files[1].clone();
        let (workspace, port) = (&mut fixture.workspace, text.find("http").unwrap());
        for (cancel, is_answered) in [(cancelled(), false), (Cancel::default(), true)] {
            workspace.set_cancel(cancel);
            let answers = [
                workspace.references(&path, port, true).is_some(),
                workspace.rename(&path, port, "www").is_some_and(|edits| edits.is_ok()),
                workspace.hover(&path, text.find("networks").unwrap()).is_some(),
                workspace.render_job(&path, None, None).is_ok(),
                !workspace.document_symbols(&path).is_empty(),
                !workspace.search_symbols(&[ROOT.to_owned()], "web").is_empty(),
            ];
            assert_eq!(answers, [is_answered; 6]);
        }
    });
}

const KIT: &str = r#"{ lib }: let small = 64; large = small * 4; in rec {
  sizes = { web = large; db = 300; };
  task = memory: { driver = "docker"; config.image = "a:1"; resources = { inherit memory; cpu = 100; }; };
  shared = task sizes.db;
  port = { networks = [ { mode = "bridge"; port.p.static = 80; } ]; };
  wanted = 1 > 0;
  priority = 50;
  unused = 7;
}"#;

const USERS_OF_KIT: &str = r#"{ lib, kit, ... }: { jobs = {
  a.group.g.task.t = kit.task kit.sizes.web;
  b.group.g.task.t = kit.shared;
  c = { type = "system"; group.g = kit.port // { task.t = kit.shared; }; };
  d = lib.mkIf kit.wanted { group.g.task.t = kit.task 128; };
  e.group.g = { networks = [ { mode = "bridge"; port.p.static = 64; } ]; task.t = { driver = "docker"; config.image = "a:1"; }; };
}; }
//- arguments.nix
{ lib, kit, ... }: {
  _module.args.kit = import ./kit.nix { inherit lib; };
  _module.types.Job = lib.types.submodule { priority = lib.mkDefault kit.priority; };
}"#;

#[test]
fn cached_findings_equal_fresh_ones_after_edits_of_a_helper() {
    let flake = fixture::FLAKE.replace("./job.nix", "./job.nix ./arguments.nix");
    let project = |kit: &str| format!("{USERS_OF_KIT}\n//- kit.nix\n{kit}{flake}");
    let values = ["0", "1", "64", "80", "(-1)", "nope", "\"é\"", "(throw \"no\")", "large", "sizes.db"];
    let (mut random, mut kit) = (fastrand::Rng::with_seed(16), KIT.to_owned());
    Fixture::with(&project(&kit), |fixture| {
        fixture.report();
        for _ in 0..150 {
            // One number at a time differs from the first text, so that each edit lies in one binding.
            let is_number = |at: &usize| KIT[..*at].ends_with(' ') && KIT.as_bytes()[*at].is_ascii_digit();
            let start = random.choice(Vec::from_iter((0..KIT.len()).filter(is_number))).unwrap();
            let end = start + KIT[start..].find(|c: char| !c.is_ascii_digit()).unwrap();
            let edited = [&KIT[..start], random.choice(values).unwrap(), &KIT[end..]].concat();
            kit = if kit == KIT { edited } else { KIT.to_owned() };
            fixture.workspace.set_buffer(&format!("{ROOT}/kit.nix"), kit.clone(), None);
            assert_eq!(said(fixture), said(&mut Fixture::new(&project(&kit))), "{kit}");
        }
    });
}

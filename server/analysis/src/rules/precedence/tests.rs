//! Runs the groups of rules in other orders. This cannot be asked for from outside the crate.

use std::{
    fs,
    sync::atomic::{AtomicU64, Ordering},
};

use crate::{
    Finding, MemoryDisk, Workspace,
    rules::{self, Scope},
};

/// Zero keeps the usual order. Jobs are checked on other threads, so it is not thread-local.
static SEED: AtomicU64 = AtomicU64::new(0);

pub(in crate::rules) fn shuffled<T, const N: usize>(mut groups: [T; N]) -> [T; N] {
    match SEED.load(Ordering::Relaxed) {
        0 => {}
        1 => groups.reverse(),
        seed => fastrand::Rng::with_seed(seed).shuffle(&mut groups),
    }
    groups
}

fn findings(module: &str, dialect: &str) -> Vec<Finding> {
    let disk = MemoryDisk::default();
    disk.write("/project/job.nix", module);
    disk.write("/project/nix-nomad-ls.toml", &format!("roots = ['job.nix']\ndialect = '{dialect}'"));
    let mut workspace = Workspace::new(disk);
    let paths = vec!["/project".to_owned()];
    workspace.set_paths(paths.clone(), None);
    workspace.check(&paths).unwrap().findings
}

/// The recorded cases, each with its dialect.
fn cases() -> Vec<(String, String)> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/cases");
    let read = |name: &str| fs::read_to_string(format!("{folder}/{name}")).unwrap();
    let case = |line| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        (read(case["file"].as_str().unwrap()), case["dialect"].as_str().unwrap().to_owned())
    };
    read("expected.jsonl").lines().map(case).collect()
}

fn module(scope: Scope, text: &str) -> Option<(String, String)> {
    let path = match scope {
        Scope::File => return Some((text.to_owned(), "current".to_owned())),
        Scope::LegacyFile => return Some((text.to_owned(), "legacy".to_owned())),
        Scope::Job => "web",
        Scope::Group => "web.group.app",
        Scope::Task => "web.group.app.task.server",
        _ => return None,
    };
    let base = r#"{ jobs.web.group.app.task.server = lib.mapAttrs (_: lib.mkDefault) { driver = "docker"; config.image = "a:1"; }; }"#;
    let body = format!("{{ imports = [ {base} ]; jobs.{path} = {{ {text} }}; }}");
    module(Scope::File, &format!("{{ lib, nix-nomad, ... }}: with nix-nomad.time; {body}"))
}

/// Task groups in which several rules find fault with one value, and the codes that stand.
const CONTESTED: &[(&str, &[&str])] = &[
    ("update.healthyDeadline = 30;", &["healthy-too-late"]),
    (
        "affinities = [ { attribute = \"\\${node.class}\"; operator = \"=\"; value = \"a\"; weight = 300; } ];",
        &["out-of-range"],
    ),
    (
        r#"networks = [ { mode = "brige"; port.a = { static = 80; ignoreCollision = true; }; } ];"#,
        &["unknown-network-mode"],
    ),
    ("maxClientDisconnect = 30;", &["deprecated-option", "duration-without-unit"]),
    ("inherit (let n = -1; in { count = n; update.canary = n; }) count update;", &["out-of-range"]),
];

#[test]
fn the_order_of_rules_changes_no_finding() {
    nix::limits::with_stack(|| {
        let examples = rules::all().filter_map(|rule| module(rule.example.scope, rule.example.bad));
        let contested = CONTESTED.iter().filter_map(|(text, codes)| {
            let (module, dialect) = module(Scope::Group, text)?;
            let found: Vec<_> = findings(&module, &dialect).into_iter().map(|finding| finding.code).collect();
            assert_eq!(found, *codes, "{text}");
            Some((module, dialect))
        });
        let mut compared = 0;
        for (module, dialect) in cases().into_iter().chain(examples).chain(contested) {
            let usual = findings(&module, &dialect);
            compared += usual.len();
            for seed in [1, 2, 3] {
                SEED.store(seed, Ordering::Relaxed);
                assert_eq!(findings(&module, &dialect), usual, "seed {seed}:\n{module}");
            }
            SEED.store(0, Ordering::Relaxed);
        }
        assert!(compared > rules::all().count(), "only {compared} findings");
    });
}

//! Completion and hover in a policy file.

use crate::{
    completion::check,
    fixture::{FLAKE, Fixture},
    wiring::job,
};

fn file(text: &str) -> String {
    let settings = "\n//- nix-nomad-ls.toml\npolicies = [\"policy.nix\"]";
    format!("//- policy.nix\n{{ lib, ... }}:\n{text}{FLAKE}{settings}{}", job("job.nix", "jobs.web", ""))
}

const HELPERS: &str = "let inherit (lib) mapAttrsToList; orElse = a: b: if b == null then a else b;
  valuesOf = set: builtins.attrValues (orElse { } set); loop = x: loop (loop x); in";

fn policy(body: &str) -> String {
    file(&format!("{HELPERS} {{\n  p = {{\n    level = \"advisory\";\n    {body}\n  }};\n}}"))
}

fn assertion(text: &str) -> String {
    policy(&format!("check = j: [ {{\n      assertion = {text}\n      message = \"m\";\n    }} ];"))
}

#[test]
fn options_complete_along_paths_and_through_functions() {
    let rows = [
        ("j.$0", "meta group name !driver"),
        ("j.na$0 == 1;", "namespace"),
        ("j.group.$0;", ""),
        ("j.meta.$0;", ""),
        ("j.group.app.task.${j.name}.resources.$0;", "memory"),
        ("lib.all (g: g.$0) (lib.attrValues j.group);", "count task !driver"),
        ("mapAttrsToList (n: g: map (s: s.$0) g.services) j.group;", "checks tags"),
        ("mapAttrsToList (n: g: n.$0) j.group;", ""),
        ("with lib; any (t: t.$0) (concatMap (g: valuesOf g.task) (valuesOf j.group));", "driver"),
        ("lib.foldl' (sum: { update, ... }: sum + update.$0) 0 (valuesOf j.group);", "canary"),
        ("lib.pipe j.group [ valuesOf (map (g: g.networks)) lib.flatten (map (n: n.$0)) ];", "mode"),
        ("let inherit (j) update; unused = \"${update.$0}\"; in true;", "canary"),
        ("let j = { }; in j.$0;", ""),
        ("(loop j).$0;", ""),
    ];
    check(rows.map(|(text, wanted)| (assertion(text), wanted)));
    check([
        (policy("checkAll = all: [ all.web.$0 ];"), "group"),
        (policy("checkAll = all: lib.mapAttrsToList (_: j: { assertion = j.$0; }) all;"), "group"),
        (policy("checkAll = all: [ all.$0 ];"), ""),
        (file("let unused = task: task.$0; in { }"), "driver"),
    ]);
}

#[test]
fn keys_and_levels_complete() {
    check([
        (policy("$0"), "check checkAll description !level !jobs"),
        (policy("check = j: [ ];\n$0"), "description !checkAll"),
        (policy("check = j: [ { assertion = true; $0 } ];"), "message at !assertion"),
        (policy("check = j: map (g: { $0 }) (valuesOf j.group);"), "assertion"),
        (file("{ p.level = \"$0\"; }"), "advisory hard-mandatory"),
        (file("{ p = { level = $0; }; }"), "soft-mandatory"),
        (file("{ $0 }"), ""),
    ]);
}

#[test]
fn hover_explains_options_and_keys() {
    for (project, wanted) in [
        (assertion("j.group.g.task.t.resources.mem$0ory > 1;"), "`memory`: integer"),
        (assertion("j ? nodeP$0ool;"), "`nodePool`: string"),
        (policy("check$0All = jobs: [ ];"), "`checkAll`"),
        (assertion("j.meta.prio$0rity;"), ""),
    ] {
        let hover = Fixture::with(&project, |fixture| {
            let (path, offset) = fixture.cursor.clone().unwrap();
            fixture.workspace.hover(&path, offset).map_or(String::new(), |hover| hover.markdown)
        });
        assert_eq!(hover.lines().next().unwrap_or_default(), wanted);
    }
}

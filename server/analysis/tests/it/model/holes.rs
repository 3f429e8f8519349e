//! Holes from separate evaluations are equal just where the same thing was asked.

use nix_nomad_ls_analysis::Node;

const PROJECT: &str = r#"
{ config, hidden, lib, pkgs, self, ... }: {
  options.package = lib.mkOption { type = lib.types.package; default = pkgs.hello; };
  options.size = lib.mkOption { type = lib.types.int; default = hidden.size; apply = size: size + 1; };
  config.jobs.web.group.app.task.main = { driver = "exec"; config.value = VALUE; };
}
//- flake.nix
{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { self, nix-nomad, nixpkgs, unseen, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {
      modules = [ ./job.nix { _module.args.pkgs = import nixpkgs { overlays = [ ]; }; } ];
      extraSpecialArgs = { inherit self; hidden = unseen; };
    };
  };
}
//- flake.lock
{ "root": "root", "nodes": {
  "root": { "inputs": { "nixpkgs": "nixpkgs", "unseen": "unseen" } },
  "nixpkgs": { "locked": { "narHash": "nixpkgs-1" } },
  "unseen": { "locked": { "narHash": "unseen-1" }, "inputs": { "inner": "inner" } },
  "inner": { "locked": { "narHash": "inner-1" } }
} }
//- package.nix
{ stdenv }: stdenv.mkDerivation { src = ./source.c; }
//- source.c
int one;
"#;

/// The job with `value` in its driver's `config`, after `edit` to the project's text.
fn edited(value: &str, (old, new): (&str, &str)) -> Node {
    let job = super::job(&PROJECT.replace("VALUE", value).replace(old, new));
    assert!(job.first_hole().is_some(), "{value} is known: {job:?}");
    job
}

fn job(value: &str) -> Node {
    edited(value, ("", ""))
}

#[test]
fn the_same_question_gives_the_same_hole() {
    let pairs = [
        (r#""${pkgs.hello}/bin/hello""#, r#"let p = pkgs.hello; bin = "/bin"; in "${p}${bin}" + "/hello""#),
        (r#""${pkgs.hello}""#, r#"let inherit (pkgs) hello; in "${hello}""#),
        (r#""${pkgs.hello}""#, r#"with pkgs; "${hello}""#),
        (r#""${pkgs.hello}""#, r#""${config.package}""#),
        ("hidden.f 2", "(n: hidden.f (n + 1)) 1"),
        ("map hidden.f [ 1 2 ]", "[ (hidden.f 1) (hidden.f 2) ]"),
        (r#"pkgs.writeText "a" "bc""#, r#"let text = "b" + "c"; in pkgs.writeText "a" text"#),
        ("hidden.f (x: x + 1)", "let one = 1; in hidden.f (y: y + one)"),
        ("let f = n: f n; in hidden.g f", "let h = m: h m; in hidden.g h"),
        (r#""${./source.c}""#, "./source.c"),
        ("[ 1 ] ++ hidden.more", "let more = hidden.more; in [ 1 ] ++ more"),
        ("lib.getExe pkgs.hello", "let p = pkgs.hello; in lib.getExe p"),
    ];
    let unequal: Vec<_> = pairs.iter().filter(|(one, other)| job(one) != job(other)).collect();
    assert!(unequal.is_empty(), "{unequal:#?}");
}

#[test]
fn different_questions_give_different_holes() {
    let values = [
        "pkgs.hello",
        "pkgs.curl",
        "hidden.hello",
        "hidden.size",
        "config.size",
        "hidden.size + 2",
        "hidden.f 1",
        "hidden.f 2",
        "hidden.f (x: y: x)",
        "hidden.f (x: y: y)",
        "let n = 1; in hidden.f (x: n)",
        "let n = 2; in hidden.f (x: n)",
        "map builtins.stringLength [ hidden.a ]",
        "[ hidden.a ]",
        "lib.mapAttrs (_: hidden.f) { a = 1; }",
        "lib.mapAttrs (_: hidden.f) { a = 2; }",
        "if hidden.a then 1 else 2",
        "if hidden.a then 1 else 3",
        r#""${pkgs.hello} ${pkgs.curl}""#,
        r#""${pkgs.curl} ${pkgs.hello}""#,
        r#"toString [ pkgs.curl pkgs.git ]"#,
        r#"toString [ pkgs.git pkgs.curl ]"#,
        r#"pkgs.writeText "a" "b""#,
        r#"pkgs.writeText "a" "c""#,
        r#"pkgs.writeScript "a" "b""#,
        r#"(pkgs.writeShellApplication { name = "a"; text = "b"; }).outPath"#,
        r#"(pkgs.writeShellApplication { name = "a"; text = "b"; bashOptions = [ ]; }).outPath"#,
    ];
    let jobs = values.map(job);
    for value in values {
        let again = job(value);
        let equal: Vec<_> =
            (0..values.len()).filter(|&other| jobs[other] == again).map(|it| values[it]).collect();
        assert_eq!(equal, [value]);
    }
}

#[test]
fn a_hole_changes_with_what_lies_behind_it_and_with_nothing_else() {
    let package = r#""${pkgs.callPackage ./package.nix { }}""#;
    for (value, edit, changes) in [
        ("pkgs.hello", ("nixpkgs-1", "nixpkgs-2"), true),
        ("pkgs.hello", ("overlays = [ ]", "overlays = [ (_: _: { }) ]"), true),
        ("pkgs.hello", ("unseen-1", "unseen-2"), false),
        ("hidden.a", ("inner-1", "inner-2"), true),
        ("hidden.a", (r#""unseen": "unseen" }"#, r#""other": "unseen" }"#), true),
        ("config.size", ("size + 1", "size + 2"), true),
        (package, ("int one", "int two"), true),
        (package, ("  options.package", "\n\n  options.package"), false),
        ("./source.c", ("int one", "int two"), true),
    ] {
        assert_eq!(job(value) != edited(value, edit), changes, "{value} after {edit:?}");
    }
}

#[test]
fn a_hole_that_nothing_fixes_equals_nothing() {
    for value in [
        "self.rev",
        r#"builtins.getEnv "A""#,
        "hidden.f builtins.currentTime",
        "<nixpkgs>",
        "hidden.f (_: self.rev)",
    ] {
        assert_ne!(job(value), job(value), "{value}");
    }
    let unlocked = || edited("hidden.a", (r#""narHash": "unseen-1""#, ""));
    assert_ne!(unlocked(), unlocked());
    let beside_unseen_module = || edited("1", ("[ ./job.nix", "[ unseen.module ./job.nix"));
    assert_ne!(beside_unseen_module(), beside_unseen_module());
}

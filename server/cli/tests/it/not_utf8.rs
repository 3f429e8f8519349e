//! Text that is not UTF-8 never turns into U+FFFD in a job.

use std::fs;

use crate::cli::{Folder, job};

/// A folder with `files`, in which each `¿` is a byte that is not UTF-8.
fn folder(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[]);
    for (name, text) in files {
        let parts: Vec<_> = text.split('¿').map(str::as_bytes).collect();
        fs::write(folder.path().join(name), parts.join(&0xe9)).unwrap();
    }
    folder
}

fn with_meta(code: &str) -> String {
    job("web", &format!("jobs.web.meta = {code};"))
}

const HCL: &str = "job \"web\" {\n  # NOTE\n  meta { a = \"TEXT\" }\n}\n";
const IMPORTER: &str = "{ nix-nomad, nomad, ... }: { imports = [ (nix-nomad.hcl.importModule { inherit nomad; path = ./web.hcl; }) ]; }";

#[test]
fn a_string_is_checked_but_not_rendered() {
    for code in [
        r#"{ a = "caf¿"; }"#,
        r#"{ a = "caf\¿"; }"#,
        "{ a = ''\n  caf¿ ${\"b\"}\n''; }",
        r#"{ "caf¿" = "a"; }"#,
        r#"{ a = toString (builtins.stringLength "caf¿"); }"#,
        "{ a = builtins.readFile ./latin.txt; }",
        r#"{ a = builtins.hashFile "md5" ./latin.txt; }"#,
    ] {
        let folder = folder(&[("web.nix", &with_meta(code)), ("latin.txt", "caf¿")]);
        folder.run("render").assert_fails(1, "not UTF-8");
        assert_eq!(folder.run("check").status, 0, "{code}");
    }
    let halved = folder(&[("web.nix", &with_meta(r#"{ a = builtins.substring 0 1 "é"; }"#))]);
    halved.run("render").assert_fails(1, "a part of a character");
}

#[test]
fn comments_unused_strings_and_a_written_replacement_character_render() {
    let code = "let unused = \"¿\"; in { /* ¿ */ a = \"\u{fffd}${/* ¿ */ builtins.readFile ./a.txt}\"; }";
    let run = folder(&[("web.nix", &with_meta(code)), ("a.txt", "\u{fffd}")]).run("render");
    assert_eq!(run.json()["web"]["Meta"]["a"], "\u{fffd}\u{fffd}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_in_a_folder_is_rendered_only_if_it_is_utf8() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let folder = Folder::with(&[("web.nix", &with_meta("builtins.readDir ./names")), ("names/\u{fffd}", "")]);
    assert_eq!(folder.run("render").json()["web"]["Meta"]["\u{fffd}"], "regular");
    fs::write(folder.path().join(OsStr::from_bytes(b"names/caf\xe9")), "").unwrap();
    folder.run("render").assert_fails(1, "not UTF-8");
    assert_eq!(folder.run("check").status, 0);
}

#[test]
fn hcl_is_refused_unless_the_bytes_are_in_a_comment() {
    let bad = folder(&[("web.hcl", &HCL.replace("TEXT", "# caf¿")), ("web.nix", IMPORTER)]);
    bad.run("convert web.hcl").assert_fails(1, "not UTF-8");
    bad.run("render web.nix").assert_fails(1, "not UTF-8");
    bad.pipe(b"{\"ID\": \"caf\xe9\"}", "convert -").assert_fails(1, "not UTF-8");

    let good =
        folder(&[("web.hcl", &HCL.replace("TEXT", "\u{fffd}").replace("NOTE", "¿")), ("web.nix", IMPORTER)]);
    assert!(good.run("convert web.hcl").stdout.contains("a = \"\u{fffd}\""));
    assert_eq!(good.run("render web.nix").json()["web"]["Meta"]["a"], "\u{fffd}");
}

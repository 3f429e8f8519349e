//! Jobs that use files which `pkgs` builds.

mod generated;

use crate::{fixture, wiring::brief};

fn report(task: &str) -> nix_nomad_ls_analysis::Report {
    let job =
        format!(r#"{{ pkgs, ... }}: {{ job.web.group.app.task.main = {{ driver = "exec"; {task} }}; }}"#);
    fixture::report(&format!("\n//- job.nix\n{job}{}", fixture::legacy_flake("b5b7346")))
}

fn with_template(data: &str) -> nix_nomad_ls_analysis::Report {
    report(&format!(
        r#"config.command = "run"; templates = [ {{ destination = "local/a"; data = {data}; }} ];"#
    ))
}

#[test]
fn a_written_file_stands_for_its_path_in_driver_config() {
    let task = r#"config = { command = pkgs.writeShellScript "run" "true"; args = [ ((pkgs.formats.json { }).generate "a" { }) ]; };"#;
    assert_eq!(fixture::describe(&report(task)), "");
}

#[test]
fn a_written_file_is_not_a_string() {
    let said = fixture::describe(&with_template(r#"pkgs.writeText "a" "b""#));
    assert!(said.contains("wrong-type") && said.contains("`builtins.readFile (…)`"), "{said}");
}

#[test]
fn a_template_that_is_read_back_is_checked_where_it_is_written() {
    let report = with_template(r#"builtins.readFile (pkgs.writeText "a" "{{ kye `a` }}")"#);
    assert_eq!(brief(&report), ["job.nix `kye` error unknown-template-function"]);
}

#[test]
fn a_template_of_unknown_text_makes_its_job_incomplete() {
    for (data, incomplete) in
        [("builtins.readFile pkgs.settings", 1), (r#""exec ${pkgs.hello}/bin/hello""#, 0)]
    {
        let report = with_template(data);
        assert_eq!((brief(&report), report.incomplete.len()), (vec![], incomplete), "{data}");
    }
}

/// The codes of the findings for a task whose command is `code`.
fn codes(code: &str) -> Vec<String> {
    let report = report(&format!("config.command = {code};"));
    report.findings.iter().map(|finding| format!("{} {}", finding.severity, finding.code)).collect()
}

#[test]
fn a_path_that_is_copied_must_exist() {
    for code in [
        "PATH",
        r#""${PATH}""#,
        r#""x" + PATH"#,
        "{ outPath = PATH; }",
        "builtins.toJSON { a = [ PATH ]; }",
        r#"builtins.concatStringsSep " " [ PATH ]"#,
        "builtins.path { path = PATH; }",
        r#"builtins.path { path = PATH; name = "a"; }"#,
        "builtins.filterSource (_: _: true) PATH",
        r#"builtins.hashFile "md5" PATH"#,
        r#"derivation { name = "a"; system = "b"; builder = PATH; }"#,
        r#"pkgs.runCommand "a" { src = PATH; } "true""#,
        r#"pkgs.stdenv.mkDerivation (final: { pname = "a"; version = "1"; patches = [ PATH ]; })"#,
        r#"(pkgs.formats.yaml { }).generate "a" { a = PATH; }"#,
    ] {
        assert_eq!(codes(&code.replace("PATH", "./gone")), ["error unreadable-file"], "{code}");
        assert_eq!(codes(&code.replace("PATH", "./job.nix")), [""; 0], "{code}");
    }
}

#[test]
fn a_path_that_is_not_copied_need_not_exist() {
    for code in [
        "toString ./gone",
        r#"toString (./gone + "/a")"#,
        "baseNameOf ./gone",
        "{ __toString = _: ./gone; }",
        r#""${./.}/gone""#,
        r#""${/nix/store/gone}""#,
        r#"{ a = "a"; b = "${./gone}"; }.a"#,
        r#"if builtins.pathExists ./gone then "${./gone}" else "a""#,
        r#"if pkgs.stdenv.isLinux then "a" else "${./gone}""#,
    ] {
        assert!(codes(code).iter().all(|code| !code.starts_with("error")), "{code}");
    }
}

#[test]
fn a_builder_evaluates_its_arguments() {
    for builder in [
        r#"pkgs.writeText "a" TEXT"#,
        r#"pkgs.writeText TEXT "a""#,
        r#"pkgs.writeScriptBin "a" TEXT"#,
        r#"pkgs.writeShellScript "a" TEXT"#,
        r#"pkgs.writeShellScriptBin "a" TEXT"#,
        r#"pkgs.lib.getExe (pkgs.writeShellScriptBin "a" TEXT)"#,
        r#"pkgs.lib.makeBinPath [ pkgs.jq (pkgs.writeShellScriptBin "a" TEXT) ]"#,
        r#"pkgs.writeTextDir "a/b" TEXT"#,
        r#"pkgs.writeTextFile { name = "a"; text = TEXT; }"#,
        r#"pkgs.writeShellApplication { name = "a"; text = TEXT; runtimeInputs = [ pkgs.jq ]; }"#,
        r#"pkgs.runCommand "a" { } TEXT"#,
        r#"pkgs.runCommand "a" { a = pkgs.jq; b = [ 1 TEXT ]; } "true""#,
        r#"(pkgs.formats.json { }).generate "a" { a = pkgs.jq; b.c = TEXT; }"#,
        r#"(pkgs.formats.ini { }).generate "a" { b.c = TEXT; }"#,
        r#"builtins.toFile "a" TEXT"#,
    ] {
        for code in [builder.to_owned(), format!("\"${{{builder}}}\"")] {
            let with = |text| codes(&code.replace("TEXT", text));
            assert_eq!(with(r#""${pkgs.jq} ${8080}""#), ["error bad-operand"], "{code}");
            assert_eq!(with(r#"(throw "no")"#), ["error thrown"], "{code}");
            assert_eq!(with(r#""${pkgs.jq}""#), [""; 0], "{code}");
        }
    }
}

#[test]
fn a_builder_refuses_what_nix_does() {
    for (code, wanted) in [
        (r#"pkgs.writeText "a" { b = 1; }"#, "bad-operand"),
        (r#"pkgs.writeShellScript "a" [ "b" ]"#, "bad-operand"),
        (r#"pkgs.writeTextFile { name = "a"; }"#, "bad-arguments"),
        (r#"builtins.toFile "a b" "c""#, "bad-operand"),
        (r#"builtins.toFile "a" 1"#, "bad-operand"),
        (r#"builtins.path { path = ./.; name = "a/b"; }"#, "bad-operand"),
        ("builtins.path { paht = ./.; }", "bad-arguments"),
    ] {
        assert_eq!(codes(code), [format!("error {wanted}")], "{code}");
    }
}

#[test]
fn a_builder_leaves_alone_what_nixpkgs_does() {
    for code in [
        r#"pkgs.writeText "a name that nixpkgs repairs" "b""#,
        r#"pkgs.writeText "a" 1"#,
        r#"(pkgs.writeText "a" (throw "unused")).name"#,
        r#"pkgs.runCommand "a" { meta.a = throw "unused"; passthru.b = { }; env.C = "c"; } "true""#,
        r#"pkgs.runCommand "a" { __structuredAttrs = true; b.c = 1; } "true""#,
        r#"pkgs.stdenv.mkDerivation { name = "a"; checkInputs = [ (throw "unused") ]; }"#,
        r#"(builtins.fromJSON "{}").a or (pkgs.lib.importJSON (pkgs.writeText "a" "${pkgs.json}"))"#,
    ] {
        assert_eq!(codes(code), [""; 0], "{code}");
    }
}

#[test]
fn a_run_time_variable_is_no_package() {
    for name in ["NOMAD_DC", "attr.kernel.name", "meta.rack", "node.unique.id", "HOME"] {
        let under = |scopes: &str| codes(&format!(r#"{scopes} "${{hello}}/bin/${{{name}}}""#));
        for scopes in ["with pkgs;", "with pkgs.lib; with pkgs;", "with pkgs; with { a = 1; };"] {
            assert_eq!(under(scopes), ["error unescaped-interpolation"], "{scopes} {name}");
        }
        for scopes in ["with pkgs.settings;", "with pkgs.settings; with pkgs;"] {
            assert_eq!(under(scopes), ["warning unescaped-interpolation"], "{scopes} {name}");
        }
        assert_eq!(under(&format!(r#"with {{ {name} = "a"; }}; with pkgs;"#)), [""; 0], "{name}");
    }
    for name in ["R", "SDL2", "OVMF", "attr", "attr.dev", "meta.mainProgram"] {
        assert_eq!(codes(&format!(r#"with pkgs; with hello; "${{{name}}}""#)), [""; 0], "{name}");
    }
}

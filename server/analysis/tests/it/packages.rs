//! Jobs that use files which `pkgs` builds.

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

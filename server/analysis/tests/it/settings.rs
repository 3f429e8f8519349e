//! `nix-nomad-ls.toml`.

use crate::{
    fixture,
    wiring::{brief, configuration, found, job},
};

fn settings(text: &str) -> String {
    format!("\n//- nix-nomad-ls.toml\n{text}")
}

#[test]
fn roots_are_configurations_named_after_their_files() {
    let root = |name: &str, count: &str| {
        format!("\n//- {name}/default.nix\n{{ imports = [ ../web.nix ]; _module.args.n = {count}; }}")
    };
    let project = job("web.nix", "jobs.web", "count = if n > 1 then true else n;")
        .replace("{  ...", "{ n, ...")
        + &root("staging", "1")
        + &root("production", "2");
    let report = fixture::report(&(project + &settings(r#"roots = ["staging", "production/default.nix"]"#)));
    assert_eq!(brief(&report), ["web.nix `true` error wrong-type"]);
    assert!(report.findings[0].message.ends_with("(in the configuration `production`)"));
}

#[test]
fn roots_with_the_same_file_name_are_named_after_their_folders_too() {
    let project = job("a/main.nix", "jobs.web", "") + &job("b/main.nix", "jobs.web", "");
    let report = fixture::report(&(project + &settings(r#"roots = ["a/main.nix", "b/main.nix"]"#)));
    assert_eq!(report.jobs_checked, 2);
}

#[test]
fn a_missing_root_is_an_error_on_its_name() {
    assert_eq!(
        found(&settings(r#"roots = ["gone.nix"]"#)),
        [r#"nix-nomad-ls.toml `"gone.nix"` error unreadable-file"#]
    );
}

#[test]
fn roots_leave_a_nested_flake_its_own_configurations() {
    let nested = configuration("modules = [ ./web.nix ]; extraSpecialArgs.n = true;")
        + &job("web.nix", "jobs.web", "count = n;").replace("{  ...", "{ n, ...");
    let project = nested.replace("//- ", "//- nested/")
        + &job("a.nix", "jobs.a", "")
        + &settings(r#"roots = ["a.nix"]"#);
    assert_eq!(found(&project), ["nested/flake.nix `true` error wrong-type"]);
}

#[test]
fn the_dialect_vouches_for_a_file_in_hcls_shape() {
    let project = job("web.nix", "job.web", r#"restart.delay = "10s";"#)
        + "\n//- ci.nix\n{ jobs.build.runs-on = \"x\"; }";
    assert!(found(&project).is_empty());
    assert_eq!(
        found(&(project + &settings(r#"dialect = "legacy""#))),
        [r#"web.nix `"10s"` error duration-as-string"#]
    );
}

#[test]
fn excluded_paths_get_no_findings() {
    let project = ["web.nix", "old/a.nix", "drafts/b.draft.nix"]
        .map(|file| job(file, "jobs.web", "count = true;"))
        .concat();
    assert_eq!(
        found(&(project + &settings(r#"exclude = ["old/", "**/*.draft.nix"]"#))),
        ["web.nix `true` error wrong-type"]
    );
}

#[test]
fn unknown_keys_and_values_get_a_suggestion() {
    for (text, wrong, meant) in [
        ("nomad_version = \"1.9\"", "nomad_version", "nomad-version"),
        ("\u{feff}roots = []\r\nexclud = []\r\n", "exclud", "exclude"),
        ("dialect = \"legacyy\"", "\"legacyy\"", "legacy"),
        ("[drivers.docker]\nkey = []", "key", "keys"),
        ("drivers.docker = { optionl = [] }", "optionl", "optional"),
        ("[rules]\nwrong-type = \"warnin\"", "\"warnin\"", "warning"),
        ("\"root`s\" = []", "\"root`s\"", "roots"),
    ] {
        let report = fixture::report(&settings(text));
        assert_eq!(brief(&report), [format!("nix-nomad-ls.toml `{wrong}` error bad-settings")]);
        assert!(report.findings[0].message.ends_with(&format!("did you mean `{meant}`?")));
    }
}

#[test]
fn a_byte_order_mark_and_crlf_are_read() {
    let project = job("web.nix", r#"jobs.web.nodePool = "gpu"; jobs.web"#, "")
        + &settings("\u{feff}nomad-version = \"1.5\"\r\n");
    assert_eq!(found(&project), ["web.nix `nodePool` error option-of-other-version"]);
}

//! What the legacy dialect adds to `lib`, and the current one does not.

use crate::{fixture, wiring::configuration};

const USES: [&str; 5] = [
    "lib.time.second",
    "let inherit (lib) time; in time.second",
    "with lib.time; second",
    "with lib; time.second",
    "(lib // { a = 1; }).time.second",
];

fn said(root: &str, code: &str, flake: &str) -> String {
    let task = format!(r#"{{ driver = "docker"; config.image = "nginx:1.27"; killTimeout = {code}; }}"#);
    let mut report =
        fixture::report(&format!("{{ lib, ... }}: {{ {root}.web.group.g.task.t = {task}; }}{flake}"));
    report.incomplete.clear();
    fixture::describe(&report)
}

#[test]
fn the_current_dialect_says_what_to_write() {
    let flake = configuration("modules = [ ./job.nix ];");
    for code in USES {
        let said = said("jobs", code, &flake);
        assert!(
            said.contains("error[missing-attribute]") && said.contains("`nix-nomad.time`"),
            "{code}: {said}"
        );
    }
    assert!(said("jobs", "lib.importNomadModule ./a { }", &flake).contains("nix-nomad.hcl.importModule"));
    for code in [
        "lib.time.second or 1000000000",
        "with { time = 1000000000; }; with lib; time",
        "(lib.extend (_: _: { time = 1000000000; })).time",
        "lib.aFunctionOfTomorrow",
    ] {
        assert_eq!(said("jobs", code, &flake), "", "{code}");
    }
}

#[test]
fn a_lib_that_may_have_them_is_left_alone() {
    let passing =
        |arguments| configuration(&format!("modules = [ ./job.nix ]; extraSpecialArgs = {arguments};"));
    let overlaid = "{ inherit (import nixpkgs { overlays = [ nixpkgs.mine ]; }) lib; }";
    for code in USES {
        for flake in [String::new(), passing("nixpkgs.mine"), passing(overlaid)] {
            assert_eq!(said("jobs", code, &flake), "", "{code} {flake}");
        }
        assert_eq!(said("job", code, &fixture::legacy_flake("b5b7346")), "", "{code}");
    }
}

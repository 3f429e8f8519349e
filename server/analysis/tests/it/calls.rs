//! Calls of nix-nomad that Nix rejects, and what decides its revision.

use expect_test::expect;

use crate::{
    fixture,
    wiring::{found, job},
};

const CURRENT: &str = "github:tristanpemble/nix-nomad/5e80c6c";
const LEGACY: &str = "github:tristanpemble/nix-nomad/b5b7346";

fn project(url: &str, outputs: &str) -> String {
    let root = if url == LEGACY { "job.web" } else { "jobs.web" };
    format!(
        "{}\n//- flake.nix\n{{ inputs.nn.url = \"{url}\"; outputs = {{ self, nn, nixpkgs, unseen }}:\nlet pkgs = nixpkgs.legacyPackages.x86_64-linux; modules = [ ./web.nix ]; in {{ {outputs} }}; }}",
        job("web.nix", root, "")
    )
}

fn said(url: &str, outputs: &str) -> String {
    let report = fixture::report(&project(url, outputs));
    let brief =
        report.findings.iter().map(|it| format!("`{}` {}: {}\n", it.at.text(), it.severity, it.message));
    brief.collect()
}

#[test]
fn wrong_calls_are_errors_that_say_what_to_write() {
    let current = [
        "nn.lib.nomadConfiguration { inherit modules; specialArgs = { }; }",
        "nn.lib.nomadConfiguration { config = modules; }",
        "nn.lib.nomadConfiguration { inherit modules pkgs; }",
        "nn.lib.nomadConfiguration { modules = ./web.nix; }",
        "nn.lib.nomadConfiguration { inherit modules; nomad = pkgs.nomad_1_10; }",
        "nn.lib.nomadConfiguraton { inherit modules; }",
        "nn.lib.evalJobs { inherit modules; }",
        "nn.nomadConfiguration { inherit modules; }",
        "(nn.lib.nomadConfiguration { inherit modules; }).jobsPackage",
        "(nn.lib.nomadConfiguration { inherit modules; }).x86_64-linux.jobPackage",
        "(nn.lib.nomadConfiguration { inherit modules; }).x86_64-linux.extendModules { extraSpecialArgs = { }; }",
        "unseen.framework (_: nn.lib.nomadConfiguraton { inherit modules; })",
    ];
    let legacy = [
        "nn.lib.mkNomadJobs { inherit pkgs modules; }",
        "nn.lib.mkNomadJobs { inherit pkgs; config = modules; extraSpecialArgs = { }; }",
        "nn.lib.mkNomadJob { inherit pkgs; config = modules; }",
    ];
    let calls = current.map(|call| (CURRENT, call)).into_iter().chain(legacy.map(|call| (LEGACY, call)));
    let all: String =
        calls.map(|(url, call)| said(url, &format!("packages.x86_64-linux.default = {call};"))).collect();
    expect![[r#"
        `specialArgs` error: this function takes no argument `specialArgs`; write `extraSpecialArgs`
        `config` error: this function takes no argument `config`; write `modules`
        `pkgs` error: this function takes no argument `pkgs`; it takes `modules`, `extraSpecialArgs`, `nomad`
        `./web.nix` error: `modules` takes a list, but this is a path; put it in `[ … ]`
        `pkgs.nomad_1_10` error: `nomad` takes a function from a system to a package; write `nomad = system: …;`
        `nomadConfiguraton` error: there is no attribute `nomadConfiguraton`; did you mean `nomadConfiguration`?
        `evalJobs` error: there is no attribute `evalJobs`; the set has `evalNomadJobs`, `mkNomadJobs`, `nomadConfiguration`, `time`
        `nn.nomadConfiguration` error: nix-nomad has its functions under `lib`; write `lib.nomadConfiguration`
        `jobsPackage` error: there is no attribute `jobsPackage`; the set has `aarch64-darwin`, `aarch64-linux`, `x86_64-darwin`, `x86_64-linux`
        `jobPackage` error: there is no attribute `jobPackage`; did you mean `jobsPackage`?
        `extraSpecialArgs` error: this function takes no argument `extraSpecialArgs`; write `specialArgs`
        `nomadConfiguraton` error: there is no attribute `nomadConfiguraton`; did you mean `nomadConfiguration`?
        `modules` error: this function takes no argument `modules`; write `config`
        `extraSpecialArgs` error: this function takes no argument `extraSpecialArgs`; write `extraArgs`
        `mkNomadJob` error: there is no attribute `mkNomadJob`; did you mean `mkNomadJobs`?
    "#]].assert_eq(&all);
}

#[test]
fn a_function_of_the_other_dialect_is_an_error_once_the_revision_is_locked() {
    let outputs = "jobs = nn.lib.mkNomadJobs { inherit pkgs; config = modules; };";
    assert!(
        said(CURRENT, outputs)
            .contains("`nn.lib.mkNomadJobs` error: the locked nix-nomad has the current dialect")
    );
    let both = "jobs = if true then nn.lib.nomadConfiguration { inherit modules; } else nn.lib.mkNomadJobs { config = modules; };";
    assert_eq!(said(CURRENT, both), "");
}

#[test]
fn a_flake_whose_outputs_cannot_be_called_fails() {
    let project = project(CURRENT, "nomadConfigurations.a = nn.lib.nomadConfiguration { inherit modules; };");
    let found = found(&project.replace("{ self, nn,", "{ nn,"));
    assert!(matches!(&found[..], [only] if only.ends_with("error bad-arguments")), "{found:?}");
}

#[test]
fn a_fork_may_take_more_and_other_outputs_are_not_judged() {
    let call = "jobs = nn.lib.nomadConfiguration { inherit modules; region = 1; }; other = throw \"no\";";
    assert_eq!(said("github:someone/nix-nomad", call), "");
    assert_eq!(said(CURRENT, &call.replace("region = 1;", "")), "");
}

#[test]
fn only_the_library_itself_decides_the_revision() {
    let web = job("job.nix", r#"job.web.nodePool = "edge"; job.web"#, "");
    for input in [
        "nix-nomad-ls.url = \"git+https://example.org/nix-nomad-ls\"",
        "z.url = \"github:a/nix-nomad-modules\"",
    ] {
        let flake =
            fixture::legacy_flake("ffbb8c9").replace("  outputs", &format!("  inputs.{input};\n  outputs"));
        let project = format!("{web}{flake}\n//- nix-nomad-ls.toml\nroots = [\"job.nix\"]");
        assert_eq!(found(&project), ["job.nix `nodePool` error option-of-other-version"], "{input}");
    }
}

#[test]
fn the_clusters_version_decides_what_nomad_says_of_an_old_pins_options() {
    let web = job(
        "job.nix",
        r#"job.web = { type = "batch"; datacenters = [ "a" ]; periodic.cron = "@daily"; }; job.web"#,
        "",
    ) + &fixture::legacy_flake("ffbb8c9");
    assert!(found(&web).is_empty());
    let report = fixture::report(&(web + "\n//- nix-nomad-ls.toml\nnomad-version = \"1.11\""));
    expect![[r#"
        job.nix:1:73 `cron` warning[deprecated-option]: `cron` is deprecated; use `crons`, which takes a list of expressions (update nix-nomad first)
    "#]].assert_eq(&fixture::describe(&report));
    assert!(report.findings[0].fixes.is_empty());
}

//! Flake inputs that are on disk, overlays, and flake-parts.

use std::{fs, path::Path};

use expect_test::expect;
use nix_nomad_ls_analysis::Selection;

use crate::fixture::{Fixture, ROOT, check, describe};

const SOURCE: &str = "/nix/store/v6sq1f3a5wvay76bvgn7266plbid6vzi-source";
const NIX_NOMAD: &str = r#"inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";"#;
const TASK: &str = r#"task.t = { driver = "docker"; config.image = "a:1"; };"#;

fn recorded(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/inputs").join(name))
        .unwrap()
}

/// The recorded flake, after `edit` has seen each of its files.
fn team(edit: impl Fn(String) -> String) -> String {
    let file = |name| format!("\n//- {name}\n{}", edit(recorded(&format!("team/{name}"))));
    ["web.nix", "flake.nix", "flake.lock"].map(file).concat()
}

fn archive(fixture: &Fixture, edit: impl Fn(String) -> String) {
    for name in ["flake.nix", "module.nix", "web.tmpl"] {
        let path = format!("{SOURCE}/nomad/{name}");
        fixture.disk.write(&path, &edit(recorded(&path["/nix/".len()..])));
    }
}

/// The report once `old` is `new`, in the flake and in its input.
fn report_with(old: &str, new: &str) -> String {
    Fixture::with(&team(|text| text.replace(old, new)), |fixture| {
        archive(fixture, |text| text.replace(old, new));
        describe(&fixture.report()).replace(&SOURCE[1..], "input")
    })
}

#[test]
fn a_locked_input_gives_what_nix_gives_once_it_arrives() {
    Fixture::with(&team(|text| text), |fixture| {
        assert!(describe(&fixture.report()).contains("--override-input platform PATH"));
        archive(fixture, |text| text);
        assert!(fixture.workspace.poll());
        assert_eq!(describe(&fixture.report()), "");
        let jobs = fixture.workspace.render(ROOT, &Selection::default()).unwrap();
        assert_eq!(serde_json::json!(jobs), recorded("expected.json").parse::<serde_json::Value>().unwrap());
    });
}

#[test]
fn a_fault_in_an_input_is_shown_in_the_users_own_text() {
    let faults = [
        ("memory = 256", "memory = 32"),
        ("resources =", "resourcs ="),
        ("to = 80", "to = 70000"),
        ("NOMAD_PORT_http", "NOMAD_PORT_web"),
        (
            "  _module.args",
            "  jobs.own.group.g = { count = -1; task.t = { driver = \"exec\"; config.command = \"a\"; }; };\n  _module.args",
        ),
        ("inherit port;", "port = prot;"),
        ("platform.lib.task", "platform.lib.tsak"),
    ];
    expect![[r#"
        web.nix:4:19 `platform.lib.task { image = "nginx:1.27"; memory = 32; }` error[thrown]: this assertion fails
          input/nomad/flake.nix:5:14 `memory >= 64`: here, in a flake input
        web.nix:4:10 `server` error[unknown-option]: there is no option `resourcs`; did you mean `resources`?
          input/nomad/flake.nix:6:57 `resourcs`: here, in a flake input
        web.nix:3:18 `app` error[out-of-range]: `to` is 70000, but must be from -1 to 65535
          input/nomad/module.nix:3:52 `70000`: here, in a flake input
        web.nix:6:55 `data` warning[undefined-template-env]: `env` finds nothing, since `NOMAD_PORT_web` is not defined: there is no port `web`, only `http`
          input/nomad/web.tmpl:1:16 `NOMAD_PORT_web`: here, in a flake input
        flake.nix:6:19 `platform.nomadModules.default` error[out-of-range]: `count` is -1, but cannot be negative
          input/nomad/module.nix:2:32 `-1`: here, in a flake input
        web.nix:3:18 `app` error[undefined-name]: `prot` is not defined; did you mean `port`?
          input/nomad/module.nix:4:41 `prot`: here, in a flake input
        web.nix:4:32 `tsak` error[missing-attribute]: there is no attribute `tsak`; did you mean `task`?
    "#]].assert_eq(&faults.map(|(old, new)| report_with(old, new)).concat());
}

#[test]
fn a_comment_silences_a_fault_in_either_place() {
    for (line, silenced) in
        [("    networks =", true), ("  jobs.web.group.app =", true), ("      env.SOURCE", false)]
    {
        let edit = |text: String| {
            let comment = format!("# nix-nomad-ls: ignore[out-of-range]\n{line}");
            text.replace("to = 80", "to = 70000").replace(line, &comment)
        };
        let findings = Fixture::with(&team(edit), |fixture| {
            archive(fixture, edit);
            fixture.report().findings
        });
        assert_eq!(findings.is_empty(), silenced, "{line}");
    }
}

#[test]
fn a_definition_may_lie_in_an_input_but_no_edit() {
    Fixture::with(&team(|text| text.replace("webGroup \"http\"", "webGroup \"ht$0tp\"")), |fixture| {
        archive(fixture, |text| text);
        let (path, offset) = fixture.cursor.clone().unwrap();
        let found = fixture.workspace.definition(&path, offset);
        assert_eq!(*found[0].source.path, format!("{SOURCE}/nomad/module.nix"));
        let refusal = fixture.workspace.rename(&path, offset, "web").unwrap().unwrap_err().to_string();
        assert!(refusal.contains("a flake input has it"), "{refusal}");

        archive(fixture, |text| text.replace("resources =", "resourcs ="));
        fixture.workspace.poll();
        let findings = fixture.report().findings;
        assert!(matches!(&findings[..], [only] if only.fixes.is_empty()), "{findings:?}");
    });
}

#[test]
fn a_lock_that_is_outdated_or_broken_finds_nothing_in_the_store() {
    let outdated = report_with("platform?dir=nomad\";", "platform?dir=nomad&ref=next\";");
    assert!(outdated.starts_with("incomplete: web") && outdated.contains("not on disk"), "{outdated}");
    let broken = report_with("  \"root\": \"root\"", "<<<<<<< HEAD");
    assert!(broken.contains("`<<<<<<< HEAD,` error[unreadable-file]"), "{broken}");
    assert_eq!(report_with("{\n  \"nodes\"", "\u{feff}{\r\n  \"nodes\""), "");
}

#[test]
fn the_rest_of_the_store_is_not_read() {
    let project =
        team(|text| text.replace("${platform.sourceInfo}/nomad/web.tmpl", "${platform}/../../secret"));
    Fixture::with(&project, |fixture| {
        archive(fixture, |text| text);
        fixture.disk.write("/nix/store/secret", "{{ not-a-real-token }}");
        assert!(fixture.report().findings.is_empty());
    });
}

#[test]
fn a_lock_may_lead_in_circles() {
    let lock = r#"{ "nodes": { "root": { "inputs": { "a": "a", "b": ["c"], "c": ["b"] } }, "a": { "inputs": { "x": "a", "y": "a" } } } }"#;
    let report = check(&format!(
        "{{ b, ... }}: {{ jobs.web.group.g = {{ count = b.count; {TASK} }}; }}\n//- flake.lock\n{lock}\n//- flake.nix\n{{ {NIX_NOMAD} outputs = {{ nix-nomad, a, b, c, ... }}: {{ nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {{ modules = [ ./job.nix ]; extraSpecialArgs = {{ inherit b; }}; }}; }}; }}"
    ));
    assert_eq!(report.incomplete.len(), 1);
}

#[test]
fn an_input_may_make_the_configuration_and_follow_the_flakes_own() {
    let report = check(&format!(
        r#"{{ site, ... }}: {{ jobs.web.group.g = {{ {TASK}
  count = site.count;
}}; }}
//- flake.nix
{{
  inputs.site = {{ url = "path:./site"; flake = false; }};
  inputs.platform = {{ url = "path:./platform"; inputs.site.follows = "site"; }};
  outputs = {{ platform, ... }}: {{ nomadConfigurations.default = platform.lib.cluster [ ./job.nix ]; }};
}}
//- site/default.nix
{{ count = 0 - 1; }}
        # ^^^^^ error: out-of-range
//- platform/flake.nix
{{
  inputs.library.url = "github:example/jobs/5e80c6c";
  outputs = {{ library, site, ... }}: {{
    lib.cluster = modules: library.lib.${{"nomad" + "Configuration"}} {{ inherit modules; extraSpecialArgs.site = import site; }};
  }};
}}"#
    ));
    assert!(report.incomplete.is_empty(), "{}", describe(&report));
}

#[test]
fn what_lib_does_not_model_comes_from_nixpkgs_and_no_package_does() {
    let project = format!(
        r#"{{ lib, nixpkgs, ... }}: {{ jobs.web.group.g = {{ {TASK} meta = with lib; {{
  a = lib.licenses.own; b = lib.strings.newer "b"; c = newest; d = lib.toUpper "d";
}}; }}; jobs.api.group.g = {{ {TASK} meta.a = (import nixpkgs {{ }}).hello.version; }}; }}
//- flake.nix
{{ {NIX_NOMAD} outputs = {{ nix-nomad, nixpkgs, ... }}: {{
  nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {{ modules = [ ./job.nix ]; extraSpecialArgs = {{ inherit nixpkgs; }}; }};
}}; }}"#
    );
    Fixture::with(&project, |fixture| {
        let lib =
            r#"{ licenses.own = "a"; strings.newer = it: it; newest = "c"; toUpper = throw "modelled"; }"#;
        fixture.disk.write("/nixpkgs/lib/default.nix", lib);
        fixture.disk.write("/nixpkgs/default.nix", "throw \"a package\"");
        fixture.workspace.override_input("nixpkgs".to_owned(), "/nixpkgs".to_owned());
        assert!(fixture.report().findings.is_empty());
        let selection = Selection { job: Some("web".to_owned()), ..Selection::default() };
        let meta = &fixture.workspace.render(ROOT, &selection).unwrap()["web"]["TaskGroups"][0]["Meta"];
        assert_eq!(*meta, serde_json::json!({ "a": "a", "b": "b", "c": "c", "d": "D" }));
    });
}

#[test]
fn overlays_reach_the_modules_through_flake_parts() {
    let report = check(&format!(
        r#"{{ lib, pkgs, site, ... }}: {{ job.web.group.g = {{ {TASK}
  count = lib.less pkgs.replicas site.spare;
}}; }}
//- flake.nix
{{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad/b5b7346";
  outputs = inputs@{{ flake-parts, nixpkgs, unseen, ... }}: flake-parts.lib.mkFlake {{ inherit inputs; }} {{
    imports = [ unseen.flakeModule ./jobs.nix ];
    flake = {{ config, ... }}: {{ site.spare = config.spare; spare = 3; }};
    perSystem = {{ system, ... }}: {{ _module.args.pkgs = import nixpkgs {{ inherit system; overlays = [
      (final: prev: {{ lib = prev.lib.extend (_: _: {{ less = a: b: a - b; }}); replicas = final.base; }})
                                                                # ^^^^^ error: out-of-range
      unseen.overlays.default
      (final: prev: {{ base = 2; }})
    ]; }}; }};
  }};
}}
//- jobs.nix
{{ inputs, self, ... }}: {{
  perSystem = {{ pkgs, ... }}: {{
    packages.jobs = inputs.nix-nomad.lib.mkNomadJobs {{ inherit pkgs; config = ./job.nix; extraArgs = {{ inherit (self) site; }}; }};
  }};
}}"#
    ));
    assert!(report.incomplete.is_empty(), "{}", describe(&report));
}

#[test]
fn an_encrypted_file_is_unknown() {
    for text in ["\0GITCRYPT\0abc", r#"{ "data": "ENC[…]", "sops": { "version": "3" } }"#] {
        let job = format!(
            "{{ jobs.web.group.g = {{ count = import ./count.nix; {TASK} }}; }}\n//- count.nix\n{text}"
        );
        assert!(describe(&check(&job)).contains("a file that is encrypted"));
    }
}

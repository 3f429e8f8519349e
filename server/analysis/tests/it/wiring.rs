//! The ways in which projects reach nix-nomad. Each is clean as written, and faults put at its `SEED` are found.

use nix_nomad_ls_analysis::Report;

use crate::fixture::{self, Fixture, ROOT};

pub(crate) const TASK: &str = r#"task.main = { driver = "docker"; config.image = "nginx:1.27"; };"#;
const UPSTREAM: &str = r#"nix-nomad.url = "github:tristanpemble/nix-nomad";"#;
const LEGACY: &str = r#"nix-nomad.url = "github:tristanpemble/nix-nomad/b5b7346";"#;
const PARTS: &str = r#"flake-parts.url = "github:hercules-ci/flake-parts";"#;

/// A module that defines one job, with `more` in its group.
pub(crate) fn job(file: &str, job: &str, more: &str) -> String {
    module(file, "", &format!("{job}.group.app = {{ {TASK} {more} }};"))
}

fn module(file: &str, arguments: &str, body: &str) -> String {
    format!("\n//- {file}\n{{ {arguments} ... }}: {{ {body} }}")
}

fn flake(inputs: &str, outputs: &str) -> String {
    format!(
        "\n//- flake.nix\n{{ inputs = {{ nixpkgs.url = \"github:NixOS/nixpkgs\"; {inputs} }};\noutputs = inputs@{{ self, nixpkgs, ... }}: with inputs; {outputs}; }}"
    )
}

/// A flake with one configuration of the current dialect.
pub(crate) fn configuration(arguments: &str) -> String {
    flake(
        UPSTREAM,
        &format!("{{ nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {{ {arguments} }}; }}"),
    )
}

/// Each finding's file, text, severity and code.
pub(crate) fn brief(report: &Report) -> Vec<String> {
    let file = |path: &str| path[ROOT.len() + 1..].to_owned();
    let findings = report.findings.iter();
    findings
        .map(|it| format!("{} `{}` {} {}", file(&it.at.source.path), it.at.text(), it.severity, it.code))
        .collect()
}

pub(crate) fn found(project: &str) -> Vec<String> {
    brief(&fixture::report(project))
}

#[track_caller]
fn finds(project: &str, seed: &str, finding: &str) {
    let found = found(&project.replace("SEED", seed));
    assert!(matches!(&found[..], [only] if only.contains(finding)), "{seed}: {found:?} in {project}");
}

/// For a project of which a part is out of sight.
#[track_caller]
fn works_in_part(project: &str, jobs: usize) -> Report {
    let report = fixture::report(&project.replace("SEED", ""));
    assert!(report.findings.is_empty(), "{}in {project}", fixture::describe(&report));
    assert_eq!(report.jobs_checked, jobs, "{project}");
    finds(project, r#"count = "two";"#, r#"`"two"` error wrong-type"#);
    finds(project, "restrat = { };", "`restrat`");
    report
}

#[track_caller]
fn works(project: &str, jobs: usize) {
    assert_eq!(fixture::describe(&works_in_part(project, jobs)), "", "{project}");
    finds(project, "restrat = { };", "`restrat` error unknown-option");
}

/// A job that is only complete if it is given `site`.
fn needs_site(root: &str) -> String {
    module(
        "web.nix",
        "site,",
        &format!("{root}.web.group.app = {{ {TASK} task.main.resources.memory = site.memory; SEED }};"),
    )
}

const LEGACY_CALL: &str = "mkNomadJobs { inherit pkgs; config = [ ./web.nix ]; extraArgs.site.memory = 64; }";
const CURRENT_CALL: &str =
    "nomadConfiguration { modules = [ ./web.nix ]; extraSpecialArgs.site.memory = 64; }";

#[test]
fn flake_parts() {
    let call = format!("inputs.nix-nomad.lib.{LEGACY_CALL}");
    let per_system = format!("perSystem = {{ pkgs, config, self', ... }}: {{ packages.jobs = {call}; }};");
    let others = module("part.nix", "inputs,", &per_system)
        + &module(
            "wrapped.nix",
            "inputs,",
            "perSystem = { pkgs, ... }: { packages.jobs = import ./mk.nix inputs [ ./web.nix ]; };",
        );
    for (body, files) in [
        (per_system.clone(), String::new()),
        ("imports = [ inputs.devshell.flakeModule ./part.nix ];".to_owned(), others),
        (format!(r#"flake.jobs = withSystem "x86_64-linux" ({{ pkgs, ... }}: {call});"#), String::new()),
        ("imports = inputs.tree ./.;".to_owned(), module("part.nix", "inputs,", &per_system)),
        (
            "imports = [ inputs.devshell.flakeModule ]; perSystem = { pkgs, ... }: { packages.jobs = import ./mk.nix inputs [ ./web.nix ]; };".to_owned(),
            "\n//- mk.nix\ninputs: config: inputs.nix-nomad.lib.mkNomadJobs { inherit config; extraArgs.site.memory = 64; }".to_owned(),
        ),
    ] {
        let outputs = format!("flake-parts.lib.mkFlake {{ inherit inputs; }} ({{ withSystem, ... }}: {{ {body} }})");
        let inputs = format!(r#"{LEGACY} {PARTS} devshell.url = "github:a/b"; tree.url = "github:a/c";"#);
        works(&(flake(&inputs, &outputs) + &files + &needs_site("job")), 1);
    }
}

#[test]
fn flake_utils_and_unknown_frameworks() {
    for framework in ["github:numtide/flake-utils", "github:someone/framework"] {
        let outputs = format!(
            "utils.lib.eachDefaultSystem (system: let pkgs = import nixpkgs {{ inherit system; }}; in {{ packages.default = nix-nomad.lib.{LEGACY_CALL}; }})"
        );
        works(&(flake(&format!(r#"{LEGACY} utils.url = "{framework}";"#), &outputs) + &needs_site("job")), 1);
    }
}

#[test]
fn terranix() {
    let inputs = format!(r#"{LEGACY} terranix.url = "github:terranix/terranix";"#);
    let terranix = |modules: &str| {
        flake(
            &inputs,
            &format!(
                "{{ packages.x86_64-linux.tf = terranix.lib.terranixConfiguration {{ extraArgs = {{ inherit nix-nomad; }}; modules = {modules}; }}; }}"
            ),
        )
    };
    let beside = r#"provider.nomad = { }; resource.nomad_job.web.jobspec = "x"; _module.args = { inherit (nix-nomad.lib) time; };"#;
    let web = module(
        "web.nix",
        "time,",
        &format!("job.web.group.app = {{ shutdownDelay = time.second; {TASK} SEED }};"),
    );
    let root = |imports: &str| module("tf.nix", "nix-nomad,", &format!("imports = [ {imports} ]; {beside}"));
    works(&(terranix("[ ./tf.nix ]") + &root(r#""${nix-nomad}/modules" ./web.nix"#) + &web), 1);
    works(&(terranix(r#"[ "${nix-nomad}/modules" ./tf.nix ./web.nix ]"#) + &root("") + &web), 1);
    works(&(terranix(r#"[ (nix-nomad + "/modules") ] ++ [ ./tf.nix ./web.nix ]"#) + &root("") + &web), 1);
    let adds = module(
        "tf.nix",
        "nix-nomad,",
        r#"imports = [ "${nix-nomad}/modules" ]; job.web.group.app.task.main.user = "web";"#,
    );
    works_in_part(&(terranix("[ ./tf.nix ./web.nix ]") + &adds + &web), 2);
}

fn without_flake(source: &str, body: &str) -> String {
    format!("\n//- default.nix\n{{ pkgs ? import <nixpkgs> {{ }} }}: let nn = {source}; in {body}")
}

#[test]
fn no_flake() {
    let current = format!("nn.lib.{CURRENT_CALL}");
    let checkout = "\n//- nix-nomad/default.nix\n{ pkgs }: { lib.nomadConfiguration = _: { }; }\n//- nix-nomad/modules/generated.nix\n{ }";
    for (source, files) in [
        ("import ./nix-nomad { inherit pkgs; }", ""),
        ("import ./nix-nomad { inherit pkgs; }", checkout),
        (r#"import (fetchTarball "https://example.org/nix-nomad/main.tar.gz") { inherit pkgs; }"#, ""),
        (
            "import (import ./npins).nix-nomad { inherit pkgs; }",
            "\n//- npins/default.nix\n{ nix-nomad = builtins.fetchTarball { url = \"x\"; }; }",
        ),
    ] {
        works(&(without_flake(source, &current) + files + &needs_site("jobs")), 1);
    }
    let overlay = format!(
        "let pkgs = import <nixpkgs> {{ overlays = [ nn.overlays.default ]; }}; in pkgs.lib.{LEGACY_CALL}"
    );
    works(
        &(without_flake(r#"builtins.getFlake "github:tristanpemble/nix-nomad""#, &overlay)
            + &needs_site("job")),
        1,
    );
}

#[test]
fn the_legacy_overlay_in_a_flake() {
    let outputs = format!(
        "let pkgs = import nixpkgs {{ overlays = [ nix-nomad.overlays.default ]; }}; in {{ packages.x86_64-linux.default = pkgs.lib.{LEGACY_CALL}; }}"
    );
    works(&(flake(LEGACY, &outputs) + &needs_site("job")), 1);
}

#[test]
fn a_module_that_the_flake_exports_under_a_renamed_input() {
    let outputs = format!(
        r#"{{
          nomadModules.default.jobs.web = {{ update = with nomad.lib.time; {{ healthyDeadline = 2 * minute; }}; group.app = {{ {TASK} SEED }}; }};
          nomadConfigurations.default = nomad.lib.nomadConfiguration {{ modules = [ self.nomadModules.default ]; }};
          packages = nixpkgs.lib.genAttrs [ "aarch64-darwin" "x86_64-linux" ] (system: {{ default = self.nomadConfigurations.default.${{system}}.jobsPackage; }});
        }}"#
    );
    works(&flake(r#"nomad.url = "github:tristanpemble/nix-nomad";"#, &outputs), 1);
}

#[test]
fn forks() {
    for url in [
        "github:someone/nix-nomad/patched",
        "git+https://example.org/me/nix-nomad-fork.git",
        "github:someone/jobs-lib",
    ] {
        let outputs = format!(
            "let pkgs = nixpkgs.legacyPackages.x86_64-linux; in {{ jobs = mine.lib.{LEGACY_CALL}; }}"
        );
        works(&(flake(&format!(r#"mine.url = "{url}";"#), &outputs) + &needs_site("job")), 1);
    }
}

#[test]
fn a_wrapper_makes_one_configuration_for_each_call() {
    let outputs = "let mkNomadJobs = memory: nix-nomad.lib.mkNomadJobs { config = ./web.nix; extraArgs.site = { inherit memory; }; };
        in { staging.jobs = mkNomadJobs 64; production.jobs = mkNomadJobs 512; }";
    let project = flake(LEGACY, outputs) + &needs_site("job");
    works(&project, 2);
    let report = fixture::report(&project.replace("512", "true").replace("SEED", ""));
    assert_eq!(brief(&report), ["flake.nix `true` error wrong-type"]);
    assert!(report.findings[0].message.ends_with("(in the configuration `production.jobs`)"));
}

#[test]
fn extend_modules() {
    let files = module("base.nix", "", r#"jobs.web.group.app.task.main.user = "web";"#) + &needs_site("jobs");
    let extension = "extendModules { modules = [ ./web.nix ]; specialArgs.site.memory = 64; }";
    let body = |system: &str| {
        format!(
            "let base = nn.lib.nomadConfiguration {{ modules = [ ./base.nix ]; }}; in {{ live = base.{system}.{extension}; }}"
        )
    };
    for system in ["x86_64-linux", "${nixpkgs.legacyPackages.x86_64-linux.system}"] {
        works(&(flake(r#"nn.url = "github:tristanpemble/nix-nomad";"#, &body(system)) + &files), 1);
    }
    works(&(without_flake("import ./nix-nomad { inherit pkgs; }", &body("${pkgs.system}")) + &files), 1);
}

#[test]
fn an_exported_base_may_use_a_port_that_its_extension_adds() {
    let outputs = "let base = nix-nomad.lib.nomadConfiguration { modules = [ ./web.nix ]; }; in { nomadConfigurations = { inherit base;
        live = base.x86_64-linux.extendModules { modules = [ { jobs.web.group.app.networks = [ { port.http = { }; } ]; } ]; }; }; }";
    let web = job("web.nix", "jobs.web", r#"services = [ { name = "web"; port = "http"; } ];"#);
    assert_eq!(found(&(flake(UPSTREAM, outputs) + &web)), [""; 0]);
}

#[test]
fn a_nixos_extension_is_no_extension_of_the_jobs() {
    let outputs = "{
        nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./web.nix ]; };
        nixosConfigurations.default = nixpkgs.lib.nixosSystem { };
        nixosConfigurations.vm = self.nixosConfigurations.default.extendModules { modules = [ { boot.x = 1; } ]; };
    }";
    works(&(flake(UPSTREAM, outputs) + &job("web.nix", "jobs.web", "SEED")), 1);
}

#[test]
fn module_lists_that_are_computed() {
    let files = job("jobs/a.nix", "jobs.a", "SEED") + &job("jobs/b.nix", "jobs.b", "");
    for modules in [
        r#"map (name: ./jobs + "/${name}") (builtins.attrNames (builtins.readDir ./jobs))"#,
        r#"builtins.filter (nixpkgs.lib.hasSuffix ".nix") (nixpkgs.lib.filesystem.listFilesRecursive ./jobs)"#,
        "map import [ ./jobs/a.nix ./jobs/b.nix ]",
        "[ (import ./jobs/a.nix { }) (import ./jobs/b.nix { }) ]",
    ] {
        works(&(configuration(&format!("modules = {modules};")) + &files), 2);
    }
}

#[test]
fn a_scan_by_an_unknown_function() {
    let outputs = "let lib = nixpkgs.lib.extend extras.overlay; in { jobs = nix-nomad.lib.mkNomadJobs { config = lib.scan ./jobs; extraArgs.kit = import ./kit.nix; }; }";
    let project = flake(&format!(r#"{LEGACY} extras.url = "github:a/b";"#), outputs)
        + &format!("\n//- kit.nix\n{{ group = more: {{ {TASK} }} // more; }}")
        + &module("jobs/a.nix", "kit,", "job.a.group.app = kit.group { SEED };")
        + &module("jobs/b.nix", "kit,", "job.b.group.app = kit.group { };");
    assert!(!works_in_part(&project, 2).incomplete.is_empty());
    finds(&project.replace("kit.group { SEED", "kit.gruop { SEED"), "", "`gruop` error missing-attribute");
    finds(&project, r#"shutdownDelay = "5s";"#, "error duration-as-string");
}

#[test]
fn additions_to_the_types_are_honoured_wherever_they_are_loaded() {
    let body = "_module.types.TaskGroup = lib.types.submodule ({ config, ... }: {
        options.owner = lib.mkOption { type = lib.types.str; };
        config.meta.owner = config.owner;
    });";
    let files =
        module("jobs/house.nix", "lib,", body) + &job("jobs/web.nix", "job.web", r#"owner = "ops"; SEED"#);
    let scan = flake(
        &format!(r#"{LEGACY} extras.url = "github:a/b";"#),
        "{ jobs = nix-nomad.lib.mkNomadJobs { config = extras.scan ./jobs; }; }",
    );
    works_in_part(&files, 1);
    works_in_part(&(scan.clone() + &files), 1);
    finds(&(scan + &files).replace(r#""ops""#, "7"), "", "`7` error wrong-type");
}

#[test]
fn helpers_through_module_arguments_and_lib() {
    let kit = format!("\n//- kit.nix\n{{ mkGroup = more: {{ {TASK} }} // more; }}");
    let user = |argument: &str| {
        module(
            "web.nix",
            &format!("{argument},"),
            &format!("jobs.web.group.app = {argument}.mkGroup {{ SEED }};"),
        )
    };
    works(
        &(configuration("modules = [ ./web.nix { _module.args.kit = import ./kit.nix; } ];")
            + &kit
            + &user("kit")),
        1,
    );
    for lib in
        ["import ./kit.nix", "nixpkgs.lib // import ./kit.nix", "nixpkgs.lib.extend (_: _: import ./kit.nix)"]
    {
        works(
            &(configuration(&format!("modules = [ ./web.nix ]; extraSpecialArgs.lib = {lib};"))
                + &kit
                + &user("lib")),
            1,
        );
    }
    works(
        &format!("let lib = import ./kit.nix; in {{ job.web.group.app = lib.mkGroup {{ SEED }}; }}{kit}"),
        1,
    );
}

#[test]
fn a_lone_file_may_be_given_any_lib() {
    for name in [
        "lib.foo",
        "lib.mkService 1",
        "lib.mkIff",
        "lib.seconds 5",
        "with lib; fromHouse",
        "lib.strings.mine",
    ] {
        for root in ["job", "jobs"] {
            let body = format!("{root}.web.group.app = {{ {TASK} shutdownDelay = {name}; SEED }};");
            works_in_part(&module("web.nix", "lib,", &body), 1);
        }
    }
}

#[test]
fn files_that_add_to_a_job_and_alternatives() {
    let addition = module("extra.nix", "", r#"jobs.web.group.app.task.main.env.MODE = "x";"#);
    let web = job("web.nix", "jobs.web", "SEED");
    works(&(configuration("modules = [ ./web.nix ./extra.nix ];") + &web + &addition), 1);
    works_in_part(&(web.clone() + &addition), 2);
    let alternative = job("web-next.nix", "jobs.web", "").replace("1.27", "1.29");
    works_in_part(&(web.clone() + &alternative), 2);
    let beside_wiring = configuration("modules = [ ./web.nix ];") + &web + &alternative;
    finds(&beside_wiring, "", "web-next.nix `web` warning unloaded-file");
}

#[test]
fn a_file_that_no_longer_evaluates_hides_no_other() {
    for (old, finding) in [
        ("{ gone, ... }: { jobs.old = gone.job; }", "old.nix `gone` error missing-module-argument"),
        ("{ jobs.old = import ./gone.nix; }", "old.nix `./gone.nix` error unreadable-file"),
        ("{ jobs.old = nothing; }", "old.nix `nothing` error undefined-name"),
        ("{ imports = [ ./gone.nix ]; }", "old.nix `./gone.nix` error unreadable-file"),
        ("{ jobs.old = [ 1, 2 ]; }", "old.nix `,` error syntax-error"),
    ] {
        let web = job("web.nix", "jobs.web", r#"count = "two"; restrat = { };"#);
        let found = found(&format!(
            "{}\n//- old.nix\n{old}{web}",
            configuration("modules = [ ./old.nix ./web.nix ];")
        ));
        assert!(
            matches!(&found[..], [first, count, name] if first == finding && count.contains("two") && name.contains("restrat")),
            "{old}: {found:?}"
        );
    }
}

#[test]
fn a_package_in_a_command_is_complete() {
    let body = r#"job.web.group.app = { task.main = { driver = "exec"; config.command = "${pkgs.hello}/bin/hello"; }; SEED };"#;
    works(&(module("job.nix", "pkgs,", body) + &fixture::legacy_flake("b5b7346")), 1);
}

#[test]
fn an_unconvertible_hcl_job_is_the_only_incomplete_one() {
    let hcl = "\n//- old.hcl\njob \"old\" { option_of_tomorrow = 1 }";
    for (root, import, wiring) in [
        (
            "job",
            "{ lib, ... }: { imports = [ ./web.nix (lib.importNomadModule ./old.hcl { }) ]; }",
            fixture::legacy_flake("b5b7346"),
        ),
        (
            "jobs",
            "{ nix-nomad, ... }: { imports = [ ./web.nix (nix-nomad.hcl.importModule { path = ./old.hcl; }) ]; }",
            fixture::FLAKE.to_owned(),
        ),
    ] {
        let project = format!("{import}{wiring}{}", job("web.nix", &format!("{root}.web"), "SEED"));
        let incomplete = works_in_part(&format!("{project}{hcl}"), 2).incomplete;
        assert!(incomplete.iter().map(|job| job.name.as_deref()).eq([Some("old")]));
        finds(&project, "", "`./old.hcl` error unreadable-file");
    }
}

#[test]
fn the_revision_decides_the_options() {
    let lock = |revision: &str, input: &str| {
        format!(
            "\n//- flake.lock\n{{\"root\":\"root\",\"nodes\":{{\"root\":{{\"inputs\":{{\"infra\":\"infra\",\"nn\":{input}}}}},\"infra\":{{\"inputs\":{{\"jobs\":\"n\"}}}},\"n\":{{\"locked\":{{\"repo\":\"nix-nomad\",\"rev\":\"{revision}\"}}}}}}}}"
        )
    };
    let call = "nn.lib.mkNomadJobs { config = ./job.nix; }";
    let wirings = |revision: &str| {
        [
            fixture::legacy_flake(revision),
            flake(r#"nn.url = "github:tristanpemble/nix-nomad";"#, &format!("{{ jobs = {call}; }}"))
                + &lock(revision, r#""n""#),
            flake(
                r#"infra.url = "github:example/infra"; nn.follows = "infra/jobs";"#,
                &format!("{{ jobs = {call}; }}"),
            ) + &lock(revision, r#"["infra","jobs"]"#),
            without_flake(
                &format!(
                    r#"import (fetchTarball "https://example.org/nix-nomad/archive/{revision}.tar.gz")"#
                ),
                call,
            ),
            without_flake(
                "import (fetchTarball (pkgs.lib.importJSON ./nix/sources.json).nix-nomad.url)",
                call,
            ) + &format!(
                "\n//- nix/sources.json\n{{\"nix-nomad\":{{\"url\":\"x\",\"rev\":\"{revision}\"}}}}"
            ),
        ]
    };
    let secret = r#"task.main.secret.db = { provider = "nomad"; path = "db"; };"#;
    let sticky = r#"volume.data = { type = "host"; source = "data"; sticky = true; };"#;
    for (revision, option, since) in [
        ("ffbb8c9", sticky, Some("1.10")),
        ("04ed18e", sticky, None),
        ("04ed18e", secret, Some("1.11")),
        ("b5b7346", secret, None),
        ("1234567", secret, None),
    ] {
        for wiring in wirings(revision) {
            let report = fixture::report(&(job("job.nix", "job.web", option) + &wiring));
            let said = fixture::describe(&report);
            assert_eq!(report.findings.len(), usize::from(since.is_some()), "{said}{wiring}");
            assert!(since.is_none_or(|since| said.contains(&format!("came with Nomad {since}"))), "{said}");
        }
    }
}

#[test]
fn a_static_port_is_reported_where_it_is_ignored() {
    let port = |root: &str| job("job.nix", root, "networks = [ { port.http.static = 80; } ];");
    for revision in ["ffbb8c9", "04ed18e", "b5b7346"] {
        finds(&(port("job.web") + &fixture::legacy_flake(revision)), "", "warning static-port-ignored");
    }
    assert!(found(&(port("job.web") + &fixture::legacy_flake("24a2d6e"))).is_empty());
    assert!(found(&(port("jobs.web") + fixture::FLAKE)).is_empty());
}

/// Two configurations, each with the jobs `a` and `b` from one helper.
fn environments(helper: &str, count: &str) -> String {
    let outputs = format!(
        "let make = count: nix-nomad.lib.nomadConfiguration {{ modules = [ ./a.nix ./b.nix ]; extraSpecialArgs = {{ inherit count; }}; }};
        in {{ nomadConfigurations = {{ production = make {count}; staging = make 1; }}; }}"
    );
    let user = |name: &str| {
        format!(
            "\n//- {name}.nix\nlet group = import ./helper.nix; in {{ count, ... }}: {{ jobs.{name}.group.app = group count; }}"
        )
    };
    flake(UPSTREAM, &outputs)
        + &user("a")
        + &user("b")
        + &format!("\n//- helper.nix\ncount: {{ inherit count; {TASK} {helper} }}")
}

#[test]
fn findings_land_where_the_fix_goes() {
    let shared = fixture::report(&environments("restrat = { };", "3"));
    assert_eq!(brief(&shared), ["helper.nix `restrat` error unknown-option"]);
    assert!(!shared.findings[0].message.contains("configuration"));

    let passed = fixture::report(&environments("", r#""3""#));
    assert_eq!(brief(&passed), [r#"flake.nix `"3"` error wrong-type"#]);
    assert!(passed.findings[0].related.iter().any(|(at, _)| at.source.path.ends_with("helper.nix")));

    let one = fixture::report(&environments("meta.size = if count > 1 then true else \"small\";", "3"));
    assert_eq!(brief(&one), ["helper.nix `true` error wrong-type"]);
    assert!(one.findings[0].message.ends_with("(in the configuration `production`)"));
}

#[test]
fn one_path_is_judged_in_its_project() {
    let project = configuration(r#"modules = [ ./web.nix ./other.nix ]; extraSpecialArgs.site.memory = 64;"#)
        + &needs_site("jobs").replace("SEED", "count = site.size;")
        + &job("other.nix", "jobs.other", "restrat = { };");
    let report =
        Fixture::with(&project, |fixture| fixture.workspace.check(&[format!("{ROOT}/web.nix")]).unwrap());
    assert_eq!(
        (brief(&report), report.jobs_checked),
        (vec!["web.nix `size` error missing-attribute".to_owned()], 1)
    );
}

//! Which errors a narrowed check shows, what becomes of files that nothing loads, and policies as a gate.

use nix_nomad_ls_analysis::Selection;

use crate::{
    fixture::{self, Fixture, ROOT},
    wiring::{TASK, brief, configuration, found, job},
};

fn found_in(project: &str, path: &str) -> Vec<String> {
    let paths = [format!("{ROOT}/{path}")];
    brief(&Fixture::with(project, |fixture| fixture.workspace.check(&paths).unwrap()))
}

const NONE: [&str; 0] = [];

/// The teams `a` and `b`, each with a helper of its own, and one that they share.
fn teams() -> String {
    let team = |name: &str| {
        format!(
            "\n//- {name}/default.nix\n{{ imports = [ ./job.nix ]; }}\
             \n//- {name}/job.nix\n{{ kit, ... }}: {{ jobs.{name}.group.app = kit // import ./own.nix // import ../lib/{name}.nix; }}\
             \n//- {name}/own.nix\n{{ count = 1; }}\
             \n//- lib/{name}.nix\n{{ meta.{name} = \"ok\"; }}"
        )
    };
    configuration("modules = [ ./a ./b ]; extraSpecialArgs.kit = import ./shared/kit.nix;")
        + &team("a")
        + &team("b")
        + &format!("\n//- shared/kit.nix\n{{ {TASK} }}")
}

#[test]
fn a_narrowed_path_shows_the_errors_of_its_jobs_and_of_no_others() {
    let project = teams().replace("meta.a = \"ok\"", "meta.a = 1");
    for path in ["a", "a/job.nix", "a/own.nix", "a/default.nix", "shared", "flake.nix", "lib"] {
        assert_eq!(found_in(&project, path), ["lib/a.nix `1` error wrong-type"], "{path}");
    }
    for path in ["b", "b/own.nix", "b/default.nix", "lib/b.nix"] {
        assert_eq!(found_in(&project, path), NONE, "{path}");
    }
}

#[test]
fn a_narrowed_path_shows_what_keeps_its_configuration_from_loading() {
    for (old, new, finding) in [
        ("jobs.b.group.app =", "jobs.b.group.app = =", "b/job.nix `=` error syntax-error"),
        ("extraSpecialArgs.kit", "nomad = 1; extraSpecialArgs.kit", "flake.nix `1` error bad-operand"),
        ("outputs =", "outputs = =", "flake.nix `=` error syntax-error"),
    ] {
        assert_eq!(found_in(&teams().replace(old, new), "a"), [finding]);
    }
    assert_eq!(found_in(&teams().replace("meta.b = \"ok\"", "meta.b = nope"), "a"), NONE);
}

#[test]
fn a_job_depends_on_its_data_files_and_on_the_jobs_that_it_reads() {
    let reads = "count = builtins.fromJSON (builtins.readFile ./data/count.json);";
    let project = configuration("modules = [ ./a.nix ./b.nix ./c.nix ];")
        + &job("a.nix", "jobs.a", reads)
        + &job("b.nix", "jobs.b", "count = config.jobs.c.meta.size;").replace("{  ...", "{ config, ...")
        + &job("c.nix", "jobs.c", "")
        + "\n//- data/count.json\ntrue";
    assert!(found_in(&project, "data").iter().any(|finding| finding.contains("wrong-type")));
    assert_eq!(found_in(&project, "c.nix"), ["b.nix `size` error bad-operand"]);
}

#[test]
fn an_exclude_hides_a_helpers_warnings_and_whole_jobs_but_no_error_of_another_job() {
    let excluding = |glob: &str, fault: &str| {
        found(
            &(teams().replace("meta.a = \"ok\";", fault)
                + &format!("\n//- nix-nomad-ls.toml\nexclude = [\"{glob}\"]")),
        )
    };
    assert_eq!(excluding("lib/", "meta.a = 1;"), ["lib/a.nix `1` error wrong-type"]);
    assert_eq!(excluding("lib/", "shutdownDelay = 5;"), NONE);
    assert_eq!(excluding("{a,lib}", "meta.a = 1;"), NONE);
}

#[test]
fn a_file_that_nothing_can_load_gets_warnings_unless_it_is_named() {
    let files = job("web.nix", "jobs.web", "") + &job("old/x.nix", "jobs.x", "count = true;");
    let parked = ["old/x.nix `x` warning unloaded-file", "old/x.nix `true` warning wrong-type"];
    let in_full = ["old/x.nix `true` error wrong-type"];
    for (modules, wanted) in [
        ("[ ./web.nix ]", &parked[..]),
        ("[ ./web.nix nixpkgs.nomadModules.default ]", &parked),
        ("[ ./web.nix ] ++ builtins.attrValues nixpkgs.nomadModules", &parked),
        ("[ ./web.nix ] ++ nixpkgs.scan ./elsewhere", &parked),
        ("[ ./web.nix ] ++ nixpkgs.scan ./old", &in_full),
        ("[ ./web.nix (nixpkgs.tree self) ]", &in_full),
        ("[ ./web.nix ] ++ nixpkgs.lib.optional nixpkgs.flag ./old/x.nix", &in_full),
    ] {
        let project = configuration(&format!("modules = {modules};")) + &files;
        assert_eq!(found(&project), wanted, "{modules}");
        assert_eq!(found_in(&project, "old/x.nix"), in_full, "{modules}");
    }
    let scanning = "\n//- all.nix\n{ inputs, ... }: { imports = inputs.nixpkgs.scan ./old; }";
    let wiring = configuration("modules = [ ./web.nix ./all.nix ]; extraSpecialArgs = { inherit inputs; };");
    assert_eq!(found(&(wiring + scanning + &files)), in_full);
}

#[test]
fn a_file_that_takes_the_projects_own_helper_is_a_job_file() {
    let project = teams() + "\n//- forgotten.nix\n{ kit, ... }: { jobs.mail = kit.job; }";
    assert_eq!(found(&project), ["forgotten.nix `mail` warning unloaded-file"]);
}

#[test]
fn a_job_file_is_found_by_its_syntax_and_no_comment_counts() {
    let faulty = format!("jobs.web.group.app = {{ {TASK} cuont = 1; }};");
    for project in [
        format!("let module = {{ {faulty} }}; in module"),
        format!(
            "{{ {faulty} }}\n//- other.nix\n# mkOption options.jobs _module.types nix-nomad.lib.mkNomadJobs\n{{ }}"
        ),
        format!("let runs-on = 1; in {{ {faulty} }} # TaskGroups"),
        format!("{{ {faulty} }}\n//- all.nix\n{{ lib, ... }}: {{ imports = lib.optional false ./job.nix; }}"),
    ] {
        assert_eq!(found(&project), ["job.nix `cuont` error unknown-option"], "{project}");
    }
    assert_eq!(found("# group task driver nix-nomad\n{ jobs.build = { pkg = 1; }; }"), NONE);
}

#[test]
fn a_module_renders_as_its_configuration_has_it() {
    let project = teams().replace("./a ./b", "./a ./b { jobs.a.namespace = \"prod\"; }");
    Fixture::with(&project, |fixture| {
        let mut render =
            |path| fixture.workspace.render(&format!("{ROOT}/{path}"), &Selection::default()).unwrap();
        for path in ["a/job.nix", "a/default.nix"] {
            let jobs = render(path);
            assert_eq!((jobs.len(), &jobs["a"]["Namespace"]), (1, &"prod".into()));
        }
        assert_eq!(render("shared/kit.nix").len(), 2);
    });
}

const GATE: &str = r#"
//- nix-nomad-ls.toml
policies = ["policy.nix"]
//- policy.nix
{ lib, ... }: {
  no-raw = { level = "hard-mandatory"; check = job: lib.concatMap
    (group: map (task: { assertion = task.driver != "raw_exec"; message = "no"; }) (lib.attrValues group.task))
    (lib.attrValues job.group); };
  advice = { level = "advisory"; check = job: [ { assertion = job.priority != 1; message = "low"; } ]; };
}"#;

const RAW: &str = r#"{ group.g.task.t = { driver = "raw_exec"; config.command = "true"; }; }"#;

#[test]
fn nothing_in_a_teams_folder_hides_a_job_from_a_hard_mandatory_policy() {
    let wired = configuration("modules = [ ./ok.nix ];") + &job("ok.nix", "jobs.ok", "");
    for files in [
        "team/.hidden/web.nix\n{ jobs.web = RAW; }",
        "team/.hidden/flake.nix\n{ inputs.nix-nomad.url = \"x\"; }\n//- team/.hidden/web.nix\n{ jobs.web = RAW; }",
        "team/nix-nomad-ls.toml\nexclude = [\"*\"]\n//- team/web.nix\n{ jobs.web = RAW; }",
        "team/nix-nomad-ls.toml\nrules.\"policy/no-raw\" = \"off\"\n//- team/web.nix\n{ jobs.web = RAW; }",
        "team/web.nix\n{ imports = [ ../other/web.txt ]; }\n//- other/web.txt\n{ jobs.web = RAW; }",
        "team/web.nix\nimport ./web.txt\n//- team/web.txt\n{ jobs.web = RAW; }",
        "team/web.nix\n{ ${\"jo\" + \"bs\"}.web = RAW; }",
        "team/web.nix\n{ job.web = RAW; job.decoy = { runs-on = 1; group.g.network = { }; }; }",
        "team/web.nix\n{ lib, pkgs, ... }: { jobs.web = lib.mkIf pkgs.yes RAW; }",
        "team/web.nix\n{ pkgs, ... }: { jobs.web = pkgs.job or RAW; }",
        "team/web.nix\n{ pkgs, ... }: { jobs = pkgs.jobs or { web = RAW; }; }",
    ] {
        for beside in ["", &wired] {
            let found = found_in(&format!("\n//- {}{GATE}{beside}", files.replace("RAW", RAW)), "team");
            assert!(
                found.iter().any(|finding| finding.ends_with("error policy/no-raw")),
                "{files}: {found:?}"
            );
        }
    }
}

#[test]
fn a_gate_lets_good_jobs_and_other_files_through() {
    let others = "\n//- hosts/a.nix\n{ inputs, ... }: { imports = [ ./b.nix inputs.x.module ]; }\
        \n//- hosts/b.nix\n{ lib, ... }: lib.foo { services.x.group = \"x\"; }\
        \n//- pkg.nix\n{ stdenv }: stdenv.mkDerivation { name = \"x\"; }\
        \n//- .old/web.nix\n{ jobs.web.group.g = { cuont = 1; task.t.driver = \"exec\"; }; }";
    let siblings = job("prod.nix", "jobs.web", "") + &job("staging.nix", "jobs.web", "");
    assert_eq!(found(&format!("{siblings}{others}{GATE}")), NONE);
}

#[test]
fn only_the_settings_that_name_a_policy_can_exempt_from_it_and_only_hard_ones_are_inherited() {
    let raw = format!("\n//- team/web.nix\n{{ jobs.web = {RAW}; }}");
    assert_eq!(found(&(raw + &GATE.replace("policies =", "exclude = [\"team\"]\npolicies ="))), NONE);
    let low = job("team/web.nix", "jobs.web.priority = 1; jobs.web", "") + GATE;
    assert_eq!(found(&low), ["team/web.nix `web` warning policy/advice"]);
    assert_eq!(found(&(low + "\n//- team/nix-nomad-ls.toml\n")), NONE);
}

#[test]
fn a_policy_that_an_unseen_module_leaves_undecided_fails() {
    let project =
        configuration("modules = [ ./web.nix nixpkgs.module ];") + &job("web.nix", "jobs.web", "") + GATE;
    let said = fixture::describe(&fixture::report(&project));
    assert!(said.contains("`web` error[policy/no-raw]: this policy cannot be decided"), "{said}");
    assert!(!said.contains("policy/advice"), "{said}");
}

//! Helpers that arrive as module arguments, and files that add to the jobs of others.

use expect_test::expect;

use crate::{
    completion::check,
    fixture::{self, Fixture, ROOT, describe},
    names::navigation::{ask, in_files},
};

/// `module` beside a job `api`, with helpers from each source.
fn project(module: &str) -> String {
    format!(
        r#"{module}
//- api.nix
{{ _module.args.site = {{ domain = "example.com"; ports.http = 80; }};
  jobs.api.group.app.task.server = {{ driver = "docker"; config.image = "api:2"; }}; }}
//- helpers.nix
let
  # Runs one *container*.
  docker = {{ image, memory ? 256 }}: {{ driver = "docker"; config = {{ inherit image; }}; resources = {{ inherit memory; }}; }};
in {{ inherit docker; }}
//- platform/flake.nix
{{ outputs = _: {{ lib.mkTask = name: {{ tag, ... }}: {{ driver = "docker"; config.image = "${{name}}:${{tag}}"; }}; }}; }}
//- flake.nix
{{ inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  inputs.platform.url = "path:./platform";
  outputs = {{ nix-nomad, platform, ... }}: let
    of = modules: nix-nomad.lib.nomadConfiguration {{
      inherit modules;
      extraSpecialArgs = {{ helpers = import ./helpers.nix; inherit platform; }};
    }};
  in {{ nomadConfigurations = {{ prod = of [ ./api.nix ./job.nix ]; default = of [ ./api.nix ]; }}; }}; }}
"#
    )
}

fn task(value: &str) -> String {
    project(&format!(
        "{{ helpers, site, platform, lib, ... }}@args: {{\n  jobs.web.group.g.task.t = {value};\n}}"
    ))
}

#[test]
fn completion_of_helpers() {
    check([
        (project("{ lib, $0 ... }: { }"), "helpers site platform config !lib"),
        (project("{ he$0, ... }: { jobs.web = helpers.x; }"), "helpers"),
        (task("let f = { $0 }: 1; in { }"), ""),
        (task("helpers.$0"), "docker"),
        (task("{ env.A = \"a.${site.$0}\"; }"), "domain ports"),
        (task("let s = args.site; in s.ports.h$0"), "http"),
        (task("let inherit (site) domain $0; in { }"), "ports !domain"),
        (task("with helpers; do$0"), "docker"),
        (task("let helpers = { }; in helpers.$0"), ""),
        (task("let a = b; b = a; in a.$0"), ""),
        (task("platform.lib.$0"), "mkTask"),
        (task("helpers.docker { $0 }"), "image memory"),
        (task("platform.lib.mkTask \"a\" { $0 }"), "tag"),
    ]);
}

#[test]
fn hover_and_definition_of_helpers() {
    let answers = [
        "helpers.doc$0ker { image = \"a\"; }",
        "hel$0pers.docker { image = \"a\"; }",
        "let inherit (helpers) docker; in doc$0ker { image = \"a\"; }",
        "helpers.docker { image = \"a\"; mem$0ory = 1; }",
        "{ env.A = site.dom$0ain; }",
        "{ env.A = si$0te.domain; }",
        "platform.lib.mk$0Task \"a\" { }",
        "lib.mk$0If true { }",
    ]
    .map(|value| {
        let hover = ask(&task(value), |it, path, at| it.hover(path, at)).map(|it| it.markdown);
        let definitions = in_files(ask(&task(value), |it, path, at| it.definition(path, at)));
        format!("{} -> {definitions}\n", hover.unwrap_or_default().replace("\n\n", " | "))
    });
    expect![[r#"
        `docker`: `{ image, memory ? 256 }: …` | Runs one \*container\*. | Defined at `helpers.nix:3` -> helpers.nix:3:docker
        `helpers`: `set of docker` | Defined at `flake.nix:6` -> flake.nix:6:helpers
        `docker`: `{ image, memory ? 256 }: …` | Runs one \*container\*. | Defined at `helpers.nix:3` -> helpers.nix:3:docker
        `memory`: `parameter ? 256` | Defined at `helpers.nix:3` -> helpers.nix:3:memory
        `domain`: `"example.com"` | Defined at `api.nix:1` -> api.nix:1:domain
        `site`: `set of domain, ports` | Defined at `api.nix:1` -> api.nix:1:site
        `mkTask`: `name: { tag, ... }: …` | Defined at `platform/flake.nix:1` -> flake.nix:1:mkTask
         -> 
    "#]].assert_eq(&answers.concat());
}

#[test]
fn an_override_completes_the_names_of_other_files() {
    check([
        (project("{ jobs.$0 }"), "api"),
        (project("{ jobs.api.group.a$0.count = 2; }"), "app !api"),
        (project("{ jobs.api.group.app.task = { $0 }; }"), "server"),
        (project("{ jobs.other.group.$0 }"), ""),
    ]);
}

#[test]
fn a_misspelt_name_in_an_override_is_one_finding() {
    let reports = [
        "{ jobs.api.group.app.task.sever.resources.memory = 1024; }",
        "{ jobs.api.group.ap.task.server.resources.memory = 1024; }",
        "{ jobs.api.group.\"App\".count = 2; }",
        "{ jobs.apo.priority = 60; }",
        "{ jobs.aip.group.app.task.server.user = \"a\"; }",
        "{ jobs.api.group.app.task.server2.user = \"a\"; }",
        "{ jobs.api.group.app.task.sever = { driver = \"docker\"; config.image = \"a:1\"; }; }",
    ]
    .map(|module| {
        let report = fixture::report(&project(module));
        let edits = report.findings.iter().flat_map(|it| &it.fixes).flat_map(|fix| &fix.edits);
        let fixed = fixture::edited(module, edits);
        assert!(fixed == module || fixture::report(&project(&fixed)).findings.is_empty(), "{fixed}");
        format!("{}=> {fixed}\n", describe(&report))
    });
    expect![[r#"
        job.nix:1:27 `sever` error[missing-value]: this makes a new task `sever`, with no `driver`; did you mean `server`?
          api.nix:2:27 `server`: the task `server`
        => { jobs.api.group.app.task.server.resources.memory = 1024; }
        job.nix:1:18 `ap` error[nothing-to-run]: this makes a new group `ap`, with nothing to run; did you mean `app`?
          api.nix:2:18 `app`: the group `app`
        => { jobs.api.group.app.task.server.resources.memory = 1024; }
        job.nix:1:18 `"App"` error[nothing-to-run]: this makes a new group `App`, with nothing to run; did you mean `app`?
          api.nix:2:18 `app`: the group `app`
        => { jobs.api.group."app".count = 2; }
        job.nix:1:8 `apo` error[nothing-to-run]: this makes a new job `apo`, with nothing to run; did you mean `api`?
          api.nix:2:8 `api`: the job `api`
        => { jobs.api.priority = 60; }
        job.nix:1:8 `aip` error[nothing-to-run]: this makes a new job `aip`, with nothing to run; did you mean `api`?
          api.nix:2:8 `api`: the job `api`
        => { jobs.api.group.app.task.server.user = "a"; }
        job.nix:1:27 `server2` error[missing-value]: this task needs `driver`; write `"docker"`, `"exec"`, `"raw_exec"`, `"java"`, `"qemu"` or `"podman"`
        => { jobs.api.group.app.task.server2.user = "a"; }
        => { jobs.api.group.app.task.sever = { driver = "docker"; config.image = "a:1"; }; }
    "#]].assert_eq(&reports.concat());
}

#[test]
fn a_misspelt_job_follows_edits_of_the_other() {
    Fixture::with(&project("{ jobs.apo.priority = 60; }"), |fixture| {
        let is_slip = |fixture: &mut Fixture| describe(&fixture.report()).contains("did you mean `api`");
        assert!(is_slip(fixture));
        fixture.workspace.set_buffer(
            &format!("{ROOT}/api.nix"),
            "{ jobs.api.priority = 1; }".to_owned(),
            None,
        );
        assert!(!is_slip(fixture));
    });
}

#[test]
fn the_json_of_each_configuration() {
    let project = project("{ jobs.api.priority = 60; }").replace("task.server =", "task.ser$0ver =");
    let job = ask(&project, |it, path, at| it.job_at(path, at)).unwrap();
    assert_eq!(job.configurations, ["default", "prod"]);
    let prod = ask(&project, |it, path, at| it.render_job(path, Some(at), Some("prod"))).unwrap();
    assert_eq!(prod.json["Priority"], 60);
    assert!(ask(&project, |it, path, at| it.render_job(path, Some(at), Some("lab"))).is_err());
}

#[test]
fn hover_shows_a_long_value_whole() {
    let image = format!("registry.example.com/web@sha256:{}", "0123456789abcdef".repeat(4));
    let project = task(&format!("{{ driver = \"docker\"; config.im$0age = \"{image}\"; }}"));
    assert!(ask(&project, |it, path, at| it.hover(path, at)).unwrap().markdown.contains(&image));
}

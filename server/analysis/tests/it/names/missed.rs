//! The uses of a name that evaluation does not show, and the text that only looks like one.
//!
//! `HERE` marks the line that a refusal has to name. A project without it has to be renamed.

use expect_test::expect;

use super::{group, rename::rename};
use crate::fixture::{FLAKE, Fixture};

/// Where the cursor is.
const PORT: &str = "port.http";
const TASK: &str = "task.server";
const VOLUME: &str = "volume.data";

fn project(on: &str, body: &str, files: &str) -> String {
    let job = group(body).replacen(on, &on.replace('.', ".$0"), 1);
    let job = job.replacen("{ lib, ... }: {", "{ config, hidden, lib, pkgs, ... }: {", 1);
    format!("{job}{files}")
}

#[track_caller]
fn check(projects: impl IntoIterator<Item = String>) {
    let mut wrong = String::new();
    for project in projects {
        let marked = Fixture::new(&project).files.into_iter().find_map(|(path, text)| {
            let line = text.lines().position(|line| line.contains("HERE"))? + 1;
            Some(format!(" {}:{line}", path.rsplit('/').next()?))
        });
        let outcome = rename(&project, "fresh");
        let is_refused = outcome.starts_with("Cannot");
        if !marked.map_or(!is_refused && outcome.contains("fresh"), |at| is_refused && outcome.contains(&at))
        {
            wrong += &format!("{project}\n=> {outcome}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Each row is the rest of the group, and then other files.
#[track_caller]
fn check_in_group(on: &str, rows: &[&str]) {
    check(rows.iter().map(|row| {
        let (body, files) = row.split_at(row.find("\n//- ").unwrap_or(row.len()));
        project(on, body, files) + FLAKE
    }));
}

#[test]
fn code_that_is_not_evaluated() {
    check_in_group(
        PORT,
        &[
            r#"services = lib.mkIf false [ { port = "http"; } ]; # HERE"#,
            r#"services = [ { port = if true then "http-admin" else "http"; } ]; # HERE"#,
            r#"services = [ { port = lib.mkMerge [ "http-admin" (lib.mkDefault "http") ]; } ]; # HERE"#,
            r#"task.server.config.ports = lib.optional false "http"; # HERE"#,
            r#"task.server.config.port_map = lib.mkIf false [ { http = 80; } ]; # HERE"#,
            r#"services = let p = "ht"; in lib.optional false { port = p + "tp"; }; # HERE"#,
            r#"services = let port = "http"; in lib.optional false { inherit port; }; # HERE"#,
            r#"services = let mk = p: { port = p; }; in lib.optional false (mk "http"); # HERE"#,
            r#"services = let mk = { at }: { port = at; }; in lib.optional false (mk { at = "http"; }); # HERE"#,
            r#"services = let mk = { at ? "http" }: { port = at; }; in lib.optional false (mk { }); # HERE"#,
            r#"services = lib.optionals false (map (port: { inherit port; }) [ "http" ]); # HERE"#,
            r#"task.server.env.A = let v = p: "\${NOMAD_PORT_${p}}"; in lib.mkIf false (v "http"); # HERE"#,
            r#"task.server.env.A = lib.mkIf false ("\${NOMAD_" + "PORT_http}"); # HERE"#,
            r#"task.server.env.A = lib.mkIf false "\${NOMAD_PORT_HTTP}"; # HERE"#,
            "services = lib.optionals false (import ./more.nix);\n//- more.nix\n[ { port = \"http\"; } ] # HERE",
        ],
    );
    check_in_group(
        VOLUME,
        &[r#"task.server.volumeMounts = lib.mkIf false [ { volume = "data"; } ]; # HERE"#],
    );
    check_in_group(
        TASK,
        &[
            r#"services = lib.optional false { task = "server"; }; # HERE"#,
            r#"task.b.config.network_mode = lib.mkIf false "task:server"; # HERE"#,
            r#"meta.a = config.jobs.web.group.app.task.server.driver or "docker"; # HERE"#,
        ],
    );
}

#[test]
fn other_modules() {
    let service = r#"{ jobs.web.group.app.services = [ { port = "http"; } ]; }"#;
    let with_root = |root: &str, more: &str| {
        let files = format!(
            "//- root.nix\n{{ lib, ... }}: {{ imports = [ ./job.nix ] ++ {root}; }}\n//- more.nix\n{{ lib, ... }}: {more}"
        );
        project(PORT, "", &files) + &FLAKE.replace("job.nix", "root.nix")
    };
    let other = r#"{ jobs.b.group.app = { networks = [ { port.http = { }; } ]; services = [ { port = "http"; } ]; }; }"#;
    check([
        with_root("[ ./more.nix ]", &format!("{{ config = lib.mkIf false {service}; }} # HERE")),
        with_root("[ ./more.nix ]", &format!("lib.optionalAttrs false {service} # HERE")),
        with_root(
            "[ ./more.nix ]",
            &format!("{{ imports = [ {other} ] ++ lib.optional false {service}; }} # HERE"),
        ),
        with_root("lib.optional false ./more.nix", &format!("{service} # HERE")),
        with_root(
            "lib.optional false ./more.nix",
            "{ jobs.web.group.app.networks = [ { port.http = { }; } ]; } # HERE",
        ),
        with_root("lib.optional false ./more.nix", other),
        with_root("[ ./more.nix ]", other),
        project(
            PORT,
            "",
            &format!("//- more.nix\n{{ lib, ... }}: {{ config = lib.mkIf false {service}; }} # HERE"),
        ),
        project(PORT, "", &format!("//- more.nix\n{service} # HERE")),
        project(PORT, "", &format!("//- more.nix\n{}", other.replace("jobs.b", "jobs.web"))),
        project(PORT, "", &format!("//- unused.nix\n{service}")) + FLAKE,
        project(
            PORT,
            "task.server.config.command = config.tools.run;",
            "//- more.nix\n{ lib, pkgs, ... }: {\n options.tools = lib.mkOption { };\n config.tools.run = pkgs.writeShellScript \"a\" \"$NOMAD_PORT_http\"; # HERE\n}",
        ) + &FLAKE.replace("./job.nix", "./job.nix ./more.nix"),
    ]);
}

#[test]
fn scripts_and_copied_files() {
    let command = |value: &str, files: &str| {
        project(PORT, &format!("task.server.config.command = {value}"), files) + FLAKE
    };
    let script = "//- bin/run.sh\n#!/bin/sh\nserve $NOMAD_PORT_http # HERE\n//- bin/other.sh\ntrue";
    let copies = [
        r#""${./bin/run.sh}";"#,
        r#""${./bin}/run.sh";"#,
        r#""${./bin}";"#,
        r#""${./. + "/bin/run.sh"}";"#,
        r#"let name = "run"; in "${./bin/${name}.sh}";"#,
        "builtins.path { path = ./bin/run.sh; };",
        "pkgs.replaceVars ./bin/run.sh { };",
        "pkgs.substituteAll { src = ./bin/run.sh; };",
        r#"pkgs.writeShellApplication { name = "a"; text = builtins.readFile ./bin/run.sh; };"#,
    ];
    check(copies.map(|value| command(value, script)));
    let helpers = "//- lib.nix\npkgs: {\n a = pkgs.writeScript \"a\" \"true\";\n b = pkgs.writeScript \"b\" \"$NOMAD_PORT_http\";";
    check([
        command("pkgs.writeShellScript \"a\" ''\n serve ''${NOMAD_PORT_http} # HERE\n'';", ""),
        command(r#"pkgs.writeShellScript "a" "eval echo \$NOMAD_PORT_$1"; # HERE"#, ""),
        command(r#""${./bin}/a.sh";"#, &format!("{script}\n//- bin/a.sh\n. $dir/run.sh")),
        command(r#""${./bin}/other.sh";"#, &script.replace("HERE", "")),
        command("(import ./lib.nix pkgs).a;", &format!("{helpers}\n}}")),
        command("(import ./lib.nix pkgs).b;", &format!("{helpers} # HERE\n}}")),
        command("lib.last (lib.attrValues (import ./lib.nix pkgs));", &format!("{helpers} # HERE\n}}")),
    ]);
}

#[test]
fn templates() {
    let template = |text: &str| {
        let body =
            r#"task.server.templates = [ { destination = "local/a"; data = builtins.readFile ./a.tpl; } ];"#;
        project(PORT, body, &format!("//- a.tpl\nfirst\n{text}")) + FLAKE
    };
    check(
        [
            r#"{{ env (printf "NOMAD_PORT_%s" "http") }} HERE"#,
            r#"{{ env (printf "NOMAD_%s_%s" "ADDR" "http") }} HERE"#,
            r#"{{ env (print "NOMAD_PORT_" "ht" "tp") }} HERE"#,
            r#"{{ "http" | printf "NOMAD_PORT_%s" | env }} HERE"#,
            r#"{{ env (printf "NOMAD_PORT_%s" (env "NOMAD_META_owner")) }} HERE"#,
            r#"{{ $p := "http" }}{{ env (print "NOMAD_PORT_" $p) }} HERE"#,
            r#"{{ env (printf "NOMAD_PORT_%s" "http_admin") }} {{ env (printf "NOMAD_META_%s" "http") }}"#,
            r#"http://{{ env "NOMAD_ADDR_http" }}/http {{ env "NOMAD_PORT_http_admin" }}"#,
        ]
        .map(template),
    );
}

#[test]
fn places_that_hold_the_name_of_a_task() {
    let text = |task: &str, text: &str| {
        let body =
            format!("task.{task}.templates = [ {{ destination = \"local/a\"; data = ''{text}''; }} ];");
        project(TASK, &body, "") + FLAKE
    };
    let own = r#"{{ nomadVar (printf "nomad/jobs/web/app/%s" (env "NOMAD_TASK_NAME")) }}"#;
    check([
        text("server", r#"{{ with nomadVar "nomad/jobs/web/app/server" }}{{ end }} HERE"#),
        text("server", r#"{{ nomadVar "nomad/jobs/${"web"}/app/${lib.toLower "SERVER"}@prod" }} HERE"#),
        text("server", &format!("{own} HERE")),
        text("b", own),
        text("b", "cat ../server/local/a HERE"),
        text("b", "cat $NOMAD_ALLOC_DIR/../server/a HERE"),
        text("b", "tail /alloc/logs/server.stdout.0 HERE"),
        text("b", "docker kill server-$NOMAD_ALLOC_ID HERE"),
        text("b", "nomad alloc signal -task server HERE"),
        text("b", r#"{{ if eq (env "NOMAD_TASK_NAME") "server" }}{{ end }} HERE"#),
        text("server", r#"server { } /etc/server/local ../server2/local logs/server.log nomad/jobs/web/app"#),
        text("server", "nomad/jobs/z/app/server nomad/jobs/web/app/server2 nomad/jobs/web/server"),
    ]);
    check_in_group(
        TASK,
        &[
            r#"task.server.services = [ { port = "http"; } ]; # HERE"#,
            r#"task.server.services = [ { name = "a-\${TASK}"; } ]; # HERE"#,
            r#"task.server.services = [ { name = "server"; } ]; services = [ { port = "http"; } ];"#,
            r#"task.${"b"}.config.command = pkgs.writeShellScript "server" "true";"#,
        ],
    );
}

#[test]
fn unknown_values() {
    check_in_group(
        PORT,
        &[
            "services = hidden.services; # HERE",
            "services = [ { port = hidden.port; } ]; # HERE",
            "task.server.config.ports = [ hidden.port ]; # HERE",
            r#"task.server.templates = [ { data = builtins.readFile "${hidden}/a.tpl"; } ]; # HERE"#,
            r#"task.server.env.A = "\${NOMAD_PORT_${hidden.port}}"; # HERE"#,
            r#"meta.label = "http"; services = [ { port = "\${NOMAD_META_label}"; } ]; # HERE"#,
            r#"count = hidden.count; task.server.config.image = hidden.image; task.server.env.A = hidden.a;"#,
            r#"task.server.templates = [ { data = "host = ${hidden.host}"; } ];"#,
            r#"task.server.templates = [ { data = builtins.readFile ((pkgs.formats.json { }).generate "a" { }); } ];"#,
            r#"services = lib.mkIf hidden.on [ { port = "http-admin"; } ];"#,
            r#"services = if hidden.on then [ { port = "http-admin"; } ] else [ ];"#,
            r#"task.server.config.args = [ "${pkgs.hello}/bin/hello" ] ++ lib.optional hidden.on "-v";"#,
        ],
    );
    check_in_group(
        VOLUME,
        &["task.server.volumeMounts = hidden.mounts; # HERE", "task.server.templates = hidden.all;"],
    );
    check([project(PORT, "", "") + &FLAKE.replace("./job.nix ];", "./job.nix unseen.module ]; # HERE")]);
}

#[test]
fn text_that_only_looks_like_a_use() {
    check_in_group(
        PORT,
        &[
            r#"services = lib.mkIf false [ { name = "http"; tags = [ "http" ]; checks = [ { type = "http"; } ]; } ];"#,
            r#"services = map (port: { inherit port; checks = [ { type = "http"; } ]; }) [ "http" ];"#,
            r#"count = let ports = { http = 1; }; port.http = 1; in ports.http * port.http;"#,
            r#"task.server.env.URL = lib.mkIf false "http://a/http"; meta.port = "http"; # NOMAD_PORT_http"#,
            r#"task.server.config.command = pkgs.writeScript "http" "$NOMAD_PORT_http_admin $NOMAD_PORT_https";"#,
            r#"services = let p = "http"; in [ { port = p; } ] ++ lib.optional false { port = p; };"#,
        ],
    );
    let jobs = |rest: &str| {
        format!(
            r#"{{ lib, pkgs, ... }}: let
  script = pkgs.writeScript "a" "$NOMAD_PORT_http";
  make = {{ label, command ? "a" }}: {{ group.g = {{ networks = [ {{ port.${{label}} = {{ }}; }} ]; task.t.config = {{ inherit command; }}; }}; }};
in {{ {rest} }}{FLAKE}"#
        )
    };
    check([
        jobs(r#"jobs.a = make { label = "$0http"; }; jobs.b = make { label = "http"; command = script; };"#),
        jobs(
            r#"jobs = lib.mapAttrs (_: make) { a.label = "$0http"; b = { label = "http"; command = script; }; };"#,
        ),
        jobs(
            r#"jobs.a.group = { g.networks = [ { port.$0http = { }; } ]; h.task.t.config.command = script; };"#,
        ),
    ]);
}

#[test]
fn imported_hcl() {
    let hcl = |rest: &str| {
        format!(
            r#"{{ nix-nomad, ... }}: {{
  imports = map (path: nix-nomad.hcl.importModule {{ inherit path; }}) [ ./a.hcl ./b.hcl ];
  jobs.a.group.g.networks = [ {{ port.$0http = {{ }}; }} ];
}}
//- a.hcl
job "a" {{
  group "g" {{
    service {{
      {rest}
    }}
  }}
}}
//- b.hcl
job "b" {{
  meta {{ a = "${{NOMAD_PORT_http}}" }}
}}{FLAKE}"#
        )
    };
    let rows = [
        r#"port = "http""#,
        r#"port = true ? "80" : "http" # HERE"#,
        r#"tags = true ? [] : ["${NOMAD_PORT_http}"] # HERE"#,
    ];
    check(rows.map(hcl));
}

#[test]
fn each_refusal_says_what_to_do() {
    let rows = [
        (PORT, r#"task.server.config.args = [ "$NOMAD_PORT_$1" ];"#),
        (PORT, "services = hidden.services;"),
        (TASK, r#"meta.a = "nomad/jobs/web/app/server";"#),
        (TASK, "task.server.services = [ { } ];"),
    ];
    expect![[r#"
        Cannot rename the port `http`: the name of a variable is put together at job.nix:8, and may hold it; write that name whole first.
        Cannot rename the port `http`: it may be used in what cannot be seen at job.nix:8: the flake input `unseen`.
        Cannot rename the task `server`: the Nomad variable at job.nix:8 has the task's name in its path, and would not move with it; copy the variable to the new path, and write that path there first.
        Cannot rename the task `server`: the service at job.nix:8 is named after the task, and its clients would lose it; write out its `name` first.
    "#]].assert_eq(&rows.map(|(on, body)| rename(&(project(on, body, "") + FLAKE), "fresh")).concat());
}

#[test]
fn a_script_that_follows_the_name_cannot_take_a_dash() {
    let job = r#"{ pkgs, ... }: let label = "$0http"; in { jobs.a.group.g = {
  networks = [ { port.${label} = { }; } ];
  task.t.config.command = pkgs.writeScript "a" "serve $NOMAD_PORT_${label}";
}; }"#;
    assert!(rename(job, "a-b").contains("job.nix:3 would get a dash"));
    assert!(rename(job, "a_b").contains(r#"label = "a_b""#));
}

#[test]
fn the_rest_of_a_flake_is_not_searched() {
    let other = "//- other.nix\n{ job = { name = \"a\"; meta.a = \"$NOMAD_PORT_http\"; }; }";
    let job = project(PORT, "task.server.config.image = pkgs.hello.meta.name;", other);
    check([job + &FLAKE.replace("    nomadConf", "    other = import ./other.nix;\n    nomadConf")]);
}

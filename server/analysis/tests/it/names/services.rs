//! Services across the jobs of a configuration.

use expect_test::expect;

use super::{
    navigation::{ask, in_files},
    rename::rename,
};
use crate::completion::check;

const DB: &str = r#"{ jobs.db.group.db = {
  networks = [ { mode = "bridge"; port.connect-proxy-postgres.to = 9; port.connect-proxy-postgres.static = 9; } ];
  services = [ { name = "postgres"; port = "5432"; tags = [ "primary" "a=b" ]; connect.sidecarService = { };
    checks = [ { type = "script"; command = "x"; task = "connect-proxy-postgres"; interval = 9000000000; timeout = 2000000000; } ]; }
    { name = "metrics"; } ];
  task.t = { driver = "docker"; config.image = "postgres:16";
    env.A = "\${NOMAD_PORT_connect-proxy-postgres}"; config.args = [ "\${NOMAD_PORT_connect_proxy_postgres} \${NOMAD_ENVOY_ADMIN_ADDR_postgres}" ]; };
}; }"#;

/// The jobs `db`, `cache` and `web`, whose task has the `template`. `more` is a fourth module, and maybe further files.
fn estate(upstream: &str, template: &str, more: &str) -> String {
    format!(
        r#"//- web.nix
{{ jobs.web.group.web = {{
  networks = [ {{ mode = "bridge"; }} ];
  services = [ {{ name = "web"; port = "80"; connect.sidecarService.proxy.upstreams = [
    {{ destinationName = "{upstream}"; localBindPort = 1; }} ]; }} ];
  task.t = {{ driver = "docker"; config.image = "web:1"; templates = [ {{ destination = "local/a"; data = ''
    {template}
  ''; }} ]; }};
}}; }}
//- db.nix
{DB}
//- cache.nix
{{ jobs.cache.group.c.task.t = {{ driver = "docker"; config.image = "r:1"; services = [ {{ name = "redis"; provider = "nomad"; }} ]; }}; }}
//- flake.nix
{{ inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = {{ nix-nomad, ... }}: {{ nomadConfigurations = {{
    default = nix-nomad.lib.nomadConfiguration {{ modules = [ ./web.nix ./db.nix ./cache.nix ./more.nix ]; }};
    lab = nix-nomad.lib.nomadConfiguration {{ modules = [ ./lab.nix ]; }};
  }}; }}; }}
//- lab.nix
{{ jobs.lab.group.l.task.t = {{ driver = "docker"; config.image = "l:1"; services = [ {{ name = "postgres"; }} {{ name = "lab"; }} ]; }}; }}
//- more.nix
{more}
"#
    )
}

fn other_job(body: &str) -> String {
    format!(
        r#"{{ lib, ... }}: {{ jobs.more.group.m.task.t = {{ driver = "docker"; config.image = "m:1"; {body} }}; }}"#
    )
}

fn with_template(text: &str) -> String {
    other_job(&format!("templates = [ {{ destination = \"local/a\"; data = ''{text}''; }} ];"))
}

const HCL: &str = r#"{ }
//- old.nomad.hcl
job "old" {
  group "g" {
    service { name = "ldap" }
    task "t" {
      driver = "docker"
      config { image = "o:1" }
      template {
        destination = "local/a"
        data = "{{ range service \"postgres\" }}{{ end }}"
      }
    }
  }
}"#;

#[test]
fn completion_offers_what_the_lookup_can_find() {
    let template = |text| estate("postgres", text, HCL);
    let gateway = |body: &str| {
        estate(
            "postgres",
            "",
            &format!(r#"{{ jobs.g.group.g.services = [ {{ name = "g"; connect.gateway.{body} }} ]; }}"#),
        )
    };
    check([
        (
            template(r#"{{ range service "$0" }}{{ end }}"#),
            "postgres metrics ldap postgres-sidecar-proxy !redis !lab",
        ),
        (template(r#"{{- with $a := service "p$0"#), "postgres primary.postgres"),
        (template("{{ range service $0 }}"), "postgres !env"),
        (template(r#"{{ len (connect "$0") }}"#), "postgres !metrics !postgres-sidecar-proxy"),
        (template(r#"{{ nomadService "$0" }}"#), "redis !postgres"),
        (template(r#"{{ nomadService 1 (env "NOMAD_ALLOC_ID") "$0" }}"#), "redis"),
        (template(r#"{{ nomadService 1 "$0" }}"#), ""),
        (template(r#"{{ service "postgres" "$0" }}"#), ""),
        (template(r#"{{ service "postgres@$0" }}"#), ""),
        (template(r#"{{ service "$0.postgres" }}"#), "primary !a=b !postgres"),
        (template(r#"{{ service "primary.$0" }}"#), "postgres !metrics"),
        (estate("$0", "", "{ }"), "postgres !metrics !redis"),
        (gateway(r#"terminating.services = [ { name = "$0"; } ];"#), "metrics !redis"),
        (gateway(r#"ingress.listeners = [ { services = [ { name = "$0"; } ]; } ];"#), "postgres !metrics"),
    ]);
}

#[test]
fn hover_definition_and_references() {
    let project = estate("postgres", r#"{{ service "primary.post$0gres" }}{{ service "ldap" }}"#, HCL);
    let hover = |project: &str| ask(project, |it, path, at| it.hover(path, at)).unwrap().markdown;
    let definition = |project: &str| in_files(ask(project, |it, path, at| it.definition(path, at)));
    expect![[r#"
        `postgres`: service

        - Registered in Consul by the job `db`, at `db.nix:3`, in the mesh. Tags: `primary`, `a=b`"#]]
    .assert_eq(&hover(&project));
    expect![[r#"db.nix:3:"postgres""#]].assert_eq(&definition(&project));
    expect![[r#"db.nix:2:postgres db.nix:2:postgres db.nix:3:postgres db.nix:4:postgres db.nix:7:postgres db.nix:7:postgres db.nix:7:postgres old.nomad.hcl:9:"{{ range service \"postgres\" }}{{ end }}" web.nix:4:postgres web.nix:6:postgres"#]].assert_eq(&in_files(ask(&project, |it, path, at| it.references(path, at, true)).unwrap()));

    let project = estate("postgres", r#"{{ service "ld$0ap" }}"#, HCL);
    expect![[r#"
        `ldap`: service

        - Registered in Consul by the HCL job `old`, at `old.nomad.hcl:3`. No tags"#]]
    .assert_eq(&hover(&project));
    expect![[r#"old.nomad.hcl:3:"ldap""#]].assert_eq(&definition(&project));

    let unnamed = other_job("services = [ { } ];");
    expect!["more.nix:1:{ }"].assert_eq(&definition(&estate(
        "postgres",
        r#"{{ service "more-m$0-t" }}"#,
        &unnamed,
    )));
    assert_eq!(definition(&estate("postgres", r#"{{ nomadService "post$0gres" }}"#, "{ }")), "");
}

#[test]
fn rename_reaches_every_job_and_every_derived_name() {
    let template =
        r#"{{ service "primary.postgres|any" }} {{ env "NOMAD_UPSTREAM_ADDR_postgres" }} postgres"#;
    let more = with_template(
        r#"{{ service "postgres-sidecar-proxy" }}{{ connect "Postgres" }}{{ nomadService "postgres" }}"#,
    )
    .replace("]; };", r#"]; services = [ { name = "postgres"; provider = "nomad"; } ]; };"#);
    expect![[r#"
        { destinationName = "main-db"; localBindPort = 1; } ]; } ];
        {{ service "primary.main-db|any" }} {{ env "NOMAD_UPSTREAM_ADDR_main_db" }} postgres
        networks = [ { mode = "bridge"; port.connect-proxy-main-db.to = 9; port.connect-proxy-main-db.static = 9; } ];
        services = [ { name = "main-db"; port = "5432"; tags = [ "primary" "a=b" ]; connect.sidecarService = { };
        checks = [ { type = "script"; command = "x"; task = "connect-proxy-main-db"; interval = 9000000000; timeout = 2000000000; } ]; }
        env.A = "\${NOMAD_PORT_connect-proxy-main-db}"; config.args = [ "\${NOMAD_PORT_connect_proxy_main_db} \${NOMAD_ENVOY_ADMIN_ADDR_main_db}" ]; };
        { lib, ... }: { jobs.more.group.m.task.t = { driver = "docker"; config.image = "m:1"; templates = [ { destination = "local/a"; data = ''{{ service "main-db-sidecar-proxy" }}{{ connect "main-db" }}{{ nomadService "postgres" }}''; } ]; services = [ { name = "postgres"; provider = "nomad"; } ]; }; }
    "#]].assert_eq(&rename(&estate("post$0gres", template, &more), "main-db"));
}

#[test]
fn rename_is_refused_with_the_place() {
    let refusals = [
        (HCL.to_owned(), "db"),
        ("{ }".to_owned(), "metrics"),
        ("{ }".to_owned(), "main_db"),
        (with_template(r#"{{ $postgres := "postgres" }}{{ service $postgres }}"#), "db"),
        (with_template(r#"{{ service "post${"gres"}" }}"#), "db"),
        (with_template(r#"{{ service "postgres@dc2" }}"#), "db"),
        (other_job(r#"env.DB = "primary.postgres.service.consul:5432";"#), "db"),
        (other_job(r#"templates = lib.mkIf false [ { data = builtins.readFile ./a.tpl; } ];"#) + "\n//- a.tpl\n{{ service \"postgres\" }}", "db"),
        (r#"let name = "postgres"; in { jobs.${name}.group.g.task.t = { driver = "docker"; config.image = "a:1"; services = [ { inherit name; } ]; }; }"#.to_owned(), "db"),
        (r#"let name = "postgres"; in { jobs.x.group.g.task.t = { driver = "docker"; config.image = "${name}:1"; services = [ { inherit name; } ]; }; }"#.to_owned(), "db"),
        (r#"{ jobs.postgres.group.g.task.t = { driver = "docker"; config.image = "a:1"; services = [ { name = "\${JOB}"; } ]; }; }"#.to_owned(), "db"),
    ];
    let refusals = refusals.map(|(more, new)| rename(&estate("post$0gres", "", &more), new));
    expect![[r#"
        Cannot rename the service `postgres`: the HCL job `old` has it, at old.nomad.hcl:9; change that by hand first.
        Cannot rename the service `postgres`: the job `db` already registers `metrics`, at db.nix:5.
        Cannot rename the service `postgres`: write at most 63 letters, digits and dashes, with no dash at either end.
        Cannot rename the service `postgres`: it is computed at more.nix:1; write the name out there first.
        Cannot rename the service `postgres`: it is computed at more.nix:1.
        Cannot rename the service `postgres`: it may also be meant at more.nix:1, which cannot be followed into a job; change that by hand first.
        Cannot rename the service `postgres`: it may also be meant at more.nix:1, which cannot be followed into a job; change that by hand first.
        Cannot rename the service `postgres`: it may also be meant at a.tpl:1, which cannot be followed into a job; change that by hand first.
        Cannot rename the service `postgres`: the job `postgres` is named by the same text, at more.nix:1, and would change too.
        Cannot rename the service `postgres`: `config` of the job `x` depends on the same text, at more.nix:1, and would change too.
        Cannot rename the service `postgres`: it is computed at more.nix:1; write the name out there first.
    "#]].assert_eq(&refusals.concat());
}

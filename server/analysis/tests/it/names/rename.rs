//! Renaming, and when it is refused.

use expect_test::expect;

use super::{group, task};
use crate::fixture::{FLAKE, Fixture, edited, line};

/// The lines that change, or the refusal. Asserts that the project keeps its findings.
#[track_caller]
pub(super) fn rename(project: &str, new: &str) -> String {
    let findings = |fixture: &mut Fixture| -> Vec<_> {
        let findings = fixture.report().findings;
        findings.iter().map(|one| (one.at.source.path.clone(), line(&one.at), one.code.clone())).collect()
    };
    Fixture::with(project, |fixture| {
        let ((path, offset), before) = (fixture.cursor.clone().unwrap(), findings(fixture));
        let edits = match fixture.workspace.rename(&path, offset, new) {
            Some(Ok(edits)) => edits,
            Some(Err(refusal)) => return format!("{refusal}\n"),
            None => return String::new(),
        };
        let mut changed = String::new();
        for (path, old) in &fixture.files {
            let text = edited(old, edits.iter().filter(|edit| *edit.at.source.path == **path));
            let lines = text.lines().zip(old.lines()).filter(|(new, old)| new != old);
            changed.extend(lines.map(|(new, _)| format!("{}\n", new.trim())));
            fixture.workspace.set_buffer(path, text, None);
        }
        assert_eq!(findings(fixture), before, "{changed}");
        changed
    })
}

#[test]
fn each_occurrence_keeps_its_spelling() {
    let project = task(
        r#"config.image = "x:\${NOMAD_PORT_http_admin}\${NOMAD_HOST_IP_http-admin}\${NOMAD_PORT_http}\${NONE}";
      config.ports = [ "http" "http-$0admin" ];
      config.args = [ ''echo $NOMAD_ADDR_http_admin $''${NOMAD_IP_http_admin}'' ];
      env.A = "\${NOMAD_PORT_http-admin}";
      templates = [ { destination = "local/a"; data = builtins.readFile ./a.tpl; } ];"#,
    ) + "//- a.tpl\nhttp-admin {{ env \"NOMAD_PORT_http_admin\" }}";
    expect![[r#"
        networks = [ { mode = "bridge"; port.http = { }; port."2nd-ui" = { }; } ];
        config.image = "x:\${NOMAD_PORT_2nd_ui}\${NOMAD_HOST_IP_2nd-ui}\${NOMAD_PORT_http}\${NONE}";
        config.ports = [ "http" "2nd-ui" ];
        config.args = [ ''echo $NOMAD_ADDR_2nd_ui $''${NOMAD_IP_2nd_ui}'' ];
        env.A = "\${NOMAD_PORT_2nd-ui}";
        http-admin {{ env "NOMAD_PORT_2nd_ui" }}
    "#]]
    .assert_eq(&rename(&project, "2nd-ui"));
}

#[test]
fn every_definition_of_a_block_is_renamed() {
    let project = r#"{ lib, ... }: {
  imports = [ ./more.nix ];
  jobs.web.group.app.task.server.driver = "docker";
  jobs.web.group.app.task.ser$0ver.config.image = "server";
  jobs.web.group.app.services = [ { name = "a"; task = "server"; } ];
  jobs.web.group.other.task.server = { driver = "docker"; config.image = "x"; };
}
//- more.nix
{ lib, ... }: { jobs.web = lib.mkMerge [
  { group.app.task."server".user = "a"; }
  { group.app = lib.mkIf false { task.server.leader = true; }; }
]; }"#;
    expect![[r#"
        jobs.web.group.app.task.api.driver = "docker";
        jobs.web.group.app.task.api.config.image = "server";
        jobs.web.group.app.services = [ { name = "a"; task = "api"; } ];
        { group.app.task."api".user = "a"; }
        { group.app = lib.mkIf false { task.api.leader = true; }; }
    "#]]
    .assert_eq(&rename(&format!("{project}{FLAKE}"), "api"));
}

#[test]
fn volumes_and_upstreams() {
    expect![[r#"
        volume."in" = { type = "host"; source = "disk"; };
        volumeMounts = [ { volume = "in"; destination = "/data"; } ];
    "#]]
    .assert_eq(&rename(&task(r#"volumeMounts = [ { volume = "da$0ta"; destination = "/data"; } ];"#), "in"));
    let upstream = group(
        r#"services = [ { name = "a"; connect.sidecarService.proxy.upstreams = [
      { destinationName = "my-$0db"; localBindPort = 1; }
    ]; } ];
    task.server.config.image = "\${NOMAD_UPSTREAM_ADDR_my_db} \${NOMAD_UPSTREAM_IP_my-db}";"#,
    );
    expect![[r#"
        { destinationName = "our-db"; localBindPort = 1; }
        task.server.config.image = "\${NOMAD_UPSTREAM_ADDR_our_db} \${NOMAD_UPSTREAM_IP_our-db}";
    "#]]
    .assert_eq(&rename(&upstream, "our-db"));
}

#[test]
fn a_shared_helper_is_followed_to_all_its_jobs() {
    let project = r#"let
  service = name: { inherit name; port = "http"; };
  task.a = { driver = "docker"; config.image = "x"; };
  label = "http";
in {
  jobs.a.group.g = { inherit task; networks = [ { port.ht$0tp = { }; } ]; services = [ (service "a") ]; };
  jobs.b.group.g = { inherit task; networks = [ { port.${label} = { }; } ]; services = [ (service "b") ]; };
  jobs.c.group.g = { inherit task; networks = [ { port.http = { }; } ]; };
}"#;
    expect![[r#"
        service = name: { inherit name; port = "web"; };
        label = "web";
        jobs.a.group.g = { inherit task; networks = [ { port.web = { }; } ]; services = [ (service "a") ]; };
    "#]]
    .assert_eq(&rename(project, "web"));
}

#[test]
fn refusals() {
    let on_port = |body: &str| group(body).replacen("port.http", "port.ht$0tp", 1);
    let rows = [
        (on_port(""), "a b\"${"),
        (on_port(""), "http-admin"),
        (on_port(""), "http_admin"),
        (on_port(r#"services = [ { port = "ht" + "tp"; } ];"#), "web"),
        (on_port(r#"services = let p = "http"; in [ { port = p; name = "a-${p}"; } ];"#), "web"),
        (on_port(r#"task.server.config = let p = "http"; in { ports = [ p ]; image = "\${NOMAD_PORT_${p}}"; };"#), "a-b"),
        (on_port(r#"task.server.config.image = "$NOMAD_HOST_IP_http";"#), "a-b"),
        (on_port(r#"services = lib.optional false { port = "http"; };"#), "web"),
        (on_port(r#"task.server.config.image = if true then "x" else "\${NOMAD_PORT_http}";"#), "web"),
        (group(r#"services = [ { port = "no$0ne"; } ];"#), "web"),
        (group(r#"services = [ { name = "a"; port = "connect-$0proxy-a"; connect.sidecarService = { }; } ];"#), "web"),
        (r#"let a = { }; in { jobs.j.group.g = { task = { inherit a; }; services = [ { task = "$0a"; } ]; }; }"#.into(), "b"),
        (on_port("count = ;"), "web"),
    ];
    expect![[r#"
        Cannot rename the port `http`: write a name of letters, digits, `_` and `-` that starts with no dash.
        Cannot rename the port `http`: the group `app` of the job `web` already has the port `http-admin`.
        Cannot rename the port `http`: the group `app` of the job `web` already has the port `http-admin`, and the two would share their variables.
        Cannot rename the port `http`: it is computed at job.nix:8.
        Cannot rename the port `http`: `name` of the job `web` depends on the same text, at job.nix:8, and would change too.
        Cannot rename the port `http`: the text at job.nix:8 would have to be both `a-b` and `a_b`; choose a name without dashes.
        Cannot rename the port `http`: the variable at job.nix:8 would get a dash, which a shell cannot read; choose a name without one.
        Cannot rename the port `http`: it may also be meant at job.nix:8, which cannot be followed into a job; change that by hand first.
        Cannot rename the port `http`: it may also be meant at job.nix:8, which cannot be followed into a job; change that by hand first.
        Cannot rename the port `none`: the group `app` of the job `web` uses it, and has no visible definition of it.
        Cannot rename the port `connect-proxy-a`: Connect adds it for a service.
        Cannot rename the task `a`: at job.nix:1 it is also a Nix variable; write `a = a;` in place of the `inherit` first.
        Cannot rename the port `http`: job.nix has a syntax error; fix that first.
    "#]].assert_eq(&rows.map(|(project, new)| rename(&project, new)).concat());
}

#[test]
fn names_of_nix_are_left_to_other_servers() {
    for body in
        [r#"user = let na$0me = "a"; in name;"#, r#"us$0er = "a";"#, r#"config.image = "\${MO$0DE}";"#]
    {
        assert_eq!(rename(&task(body), "b"), "");
    }
}

//! Completion of what the job itself defines.

use super::{group, task};
use crate::{
    completion::{check, everywhere},
    fixture::Fixture,
};

#[test]
fn labels() {
    let rows = [
        (group(r#"services = [ { port = "$0"; } ];"#), "http http-admin !other"),
        (group("services = [ { checks = [ { port = $0 } ]; } ];"), "http"),
        (group(r#"services = [ { checks = [ { task = "s$0"; } ]; } ];"#), "server !z"),
        (group(r#"services = lib.mkIf false [ { task = "$0"; } ];"#), "server"),
        (group(r#"services = let on = port: { inherit port; }; in [ (on "$0") ];"#), "http"),
        (
            group(
                r#"services = [ { name = "a"; connect.sidecarService.proxy.expose.paths = [ { listenerPort = "$0"; } ]; } ];"#,
            ),
            "http connect-proxy-a",
        ),
        (task(r#"config.ports = [ "http" "ht$0 ];"#), "http-admin"),
        (task("config.ports = [ $0 ];"), "http"),
        (task(r#"volumeMounts = [ { volume = "$0"; } ];"#), "data !http"),
        (task(r#"constraints = [ { operator = "$0"; } ];"#), "regexp >="),
        (group(r#"spreads = [ { attribute = "$0"; } ];"#), "node.datacenter !node.region"),
        (task(r#"resources.device.gpu.affinities = [ { attribute = "$0"; } ];"#), "device.model !node.class"),
        (task(r#"user = "$0";"#), ""),
    ];
    check(rows.iter().flat_map(|(project, wanted)| everywhere(project).map(|project| (project, *wanted))));
}

#[test]
fn variables_and_functions() {
    let template = |data: &str| format!("templates = [ {{ data = ''{data}''; }} ];");
    let rows = [
        (
            r#"config.image = "\${$0}";"#.into(),
            "MODE NOMAD_PORT_http_admin NOMAD_HOST_IP_http-admin NOMAD_META_OWNER",
        ),
        (r#"env.A = "\${$0}";"#.into(), "NOMAD_PORT_http-admin !NOMAD_PORT_http_admin !MODE"),
        (r#"env.A = "\${NOMAD_P$0"#.into(), "NOMAD_PORT_http"),
        (r#"env.A = "${NOMAD_P$0"#.into(), "NOMAD_PORT_http !NOMAD_DC"),
        (r#"config.image = "\${$0"; templates = [ { env = true; data = "IMAGE=x"; } ];"#.into(), "IMAGE"),
        (r#"env.A = "${lib.$0}";"#.into(), ""),
        (r#"env.A = "${$0}";"#.into(), ""),
        (r#"config.image = "$\${$0}";"#.into(), ""),
        (r#"user = "\${$0}";"#.into(), ""),
        (template(r#"{{ env "$0" }}"#), "MODE NOMAD_PORT_http_admin !key"),
        (template("{{ ke$0"), "key nomadVar sprig_upper !MODE !sprig_now"),
        (template(r#"{{ key "}}" | $0 }}"#), "toUpper"),
        (template(r#"{{ key "$0" }}"#), ""),
        (template("{{ now }} $0"), ""),
        (template("{{ range nomadService `db` }}{{ .$0"), "Address AllocID !key !NodeMeta"),
        (template("{{ range $db := service `db` }}{{ print ($db.Weights.P$0"), "Passing !Port"),
        (template("{{ with secret `kv/data/a` }}{{ if .Data.$0 }}"), "data metadata"),
        (template("{{ define `a` }}{{ .$0 }}{{ end }}{{ template `a` (nomadVar `a`).b }}"), "Value Metadata"),
        (template("{{ (sprig_dict `port` 1).$0 }}"), "port"),
        (template("{{ .$0 }}"), ""),
        (template("{{/* $0 */}}"), ""),
        (
            r#"templates = [ { leftDelimiter = "<<"; rightDelimiter = ">>"; data = "<<ke$0>>"; } ];"#.into(),
            "key",
        ),
        (r#"templates = [ { leftDelimiter = "<<"; data = "{{ ke$0 }}"; } ];"#.into(), ""),
    ];
    check(rows.map(|(body, wanted): (String, _)| (task(&body), wanted)));
    check([(
        task("templates = [ { data = builtins.readFile ./a.tpl; } ];") + "//- a.tpl\n{{ env \"$0\" }}",
        "MODE",
    )]);
}

#[test]
fn items_are_written_for_their_string() {
    const PORT: &str = "NOMAD_PORT_http";
    const OS: &str = "attr.os.name";
    for (body, label, wanted) in [
        (r#"templates = [ { data = "{{ (node).N$0o.ID }}"; } ];"#, "Node", r#""{{ (node).Node.ID }}"; } ];"#),
        (r#"env.A = "x\${NOMAD_P$0}/y";"#, PORT, r#""x\${NOMAD_PORT_http}/y";"#),
        (r#"env.A = "\${NOMAD_P$0";"#, PORT, r#""\${NOMAD_PORT_http}";"#),
        (r#"env.A = "${NOMAD_P$0}";"#, PORT, r#""\${NOMAD_PORT_http}";"#),
        ("env.A = ''${NOMAD_P$0}'';", PORT, "''''${NOMAD_PORT_http}'';"),
        ("env.A = ''a '${NOMAD_P$0}' '';", PORT, r#"''a '${"$"}{NOMAD_PORT_http}' '';"#),
        (r#"templates = [ { data = "{{ env $0 }}"; } ];"#, PORT, r#""{{ env \"NOMAD_PORT_http\" }}";"#),
        (r#"templates = [ { data = "{{ env \"N$0\" }}"; } ];"#, PORT, r#""{{ env \"NOMAD_PORT_http\" }}";"#),
        (r#"templates = [ { data = ''{{ env "N$0 }}''; } ];"#, PORT, r#"''{{ env "NOMAD_PORT_http" }}'';"#),
        ("constraints = [ { attribute = $0; } ];", OS, r#"= "\${attr.os.name}";"#),
        (r#"constraints = [ { attribute = "attr.o$0"; } ];"#, OS, r#""\${attr.os.name}";"#),
        ("affinities = [ { attribute = ''$0''; } ];", OS, "''''${attr.os.name}'';"),
        (r#"constraints = [ { attribute = "${attr.$0}"; } ];"#, OS, r#""\${attr.os.name}";"#),
        (
            r#"resources.networks = [ { port."\${a}\"" = { }; } ]; config.ports = [ "$0" ];"#,
            "${a}\"",
            r#"[ "\${a}\"" ]"#,
        ),
    ] {
        let text = Fixture::with(&task(body), |fixture| {
            let (path, offset) = fixture.cursor.clone().unwrap();
            let found = fixture.workspace.complete(&path, offset).expect(body);
            let mut text = fixture.files[0].1.clone();
            text.replace_range(
                found.range,
                &found.items.iter().find(|item| item.label == label).expect(body).text,
            );
            text
        });
        assert!(text.contains(wanted), "{body}\n{text}");
    }
}

//! Definitions, references and hover.

use expect_test::expect;
use nix_nomad_ls_analysis::{Location, Workspace};

use super::{group, task};
use crate::fixture::{Fixture, line};

pub(crate) fn ask<T: Send>(project: &str, question: fn(&mut Workspace, &str, usize) -> T) -> T {
    Fixture::with(project, |fixture| {
        let (path, offset) = fixture.cursor.clone().unwrap();
        question(&mut fixture.workspace, &path, offset)
    })
}

pub(crate) fn in_files(places: Vec<Location>) -> String {
    let place = |at: &Location| format!("{}:{}:{}", at.source.file_name(), line(at), at.text());
    places.iter().map(place).collect::<Vec<_>>().join(" ")
}

fn brief(places: Vec<Location>) -> String {
    places.iter().map(|at| format!("{}:{}", line(at), at.text())).collect::<Vec<_>>().join(" ")
}

#[test]
fn definitions() {
    let from_file =
        r#"config.image = "\${IM$0AGE}"; templates = [ { env = true; data = builtins.readFile ./a.tpl; } ];"#;
    for (project, wanted) in [
        (group(r#"services = [ { port = "ht$0tp"; } ];"#), "3:http"),
        (group(r#"services = [ { task = "$0server"; } ];"#), "6:server"),
        (task(r#"volumeMounts = [ { volume = "data$0"; } ];"#), "4:data"),
        (task(r#"config.image = "\${NOMAD_$0PORT_http_admin}";"#), "3:http-admin"),
        (task(r#"config.args = [ "echo $NOMAD_PORT_ht$0tp" ];"#), "3:http"),
        (task(r#"config.image = "\${MO$0DE}";"#), "7:MODE"),
        (task(r#"env.A = "\${NOMAD_META_OW$0NER}";"#), "5:owner"),
        (task(r#"secret.db.path = "a"; env.A = "\${secret.db.k$0ey}";"#), "9:db"),
        (task(from_file) + "//- a.tpl\nA=1\nIMAGE={{ key \"a\" }}", "2:IMAGE"),
        (
            task("templates = [ { data = builtins.readFile ./a.tpl; } ];")
                + "//- a.tpl\n{{ env \"M$0ODE\" }}",
            "7:MODE",
        ),
        (task(r#"config.image = "\${NOMAD_D$0C}";"#), ""),
        (task(r#"config.image = "ht$0tp";"#), ""),
        (group(r#"services = let p = "http"; in [ { port = $0p; } ];"#), ""),
    ] {
        let found = ask(&project, Workspace::definition);
        assert_eq!(brief(found), wanted, "{project}");
    }
}

#[test]
fn references() {
    let find = |body| {
        ask(&group(body), |workspace, path, offset| workspace.references(path, offset, true)).map(brief)
    };
    let uses = "services = [ { port = \"http-$0admin\"; } ];\ntask.server.config.image = \"\\${NOMAD_PORT_http_admin}\";";
    assert_eq!(find(uses).unwrap(), "3:http-admin 8:http-admin 9:http_admin");
    assert_eq!(
        find("task.ser$0ver.user = \"a\";\nservices = [ { task = \"server\"; } ];").unwrap(),
        "6:server 7:server 8:server 9:server"
    );
    assert_eq!(find("cou$0nt = 1;"), None);
}

#[test]
fn hover() {
    let hover = |body: &str| ask(&task(body), Workspace::hover).map_or(String::new(), |hover| hover.markdown);
    expect![[r#"
        `NOMAD_PORT_http`: run-time variable

        The port to listen on: `to` if that is set, and otherwise the host's port.

        Defined at `job.nix:3`"#]]
    .assert_eq(&hover(r#"env.A = "\${NOMAD_P$0ORT_http}";"#));
    expect![[r#"
        `len`: template function, `func(any) int`

        The length of a string, list or map."#]]
    .assert_eq(&hover(r#"templates = [ { leftDelimiter = "[["; data = "[[ l$0en . }}"; } ];"#));
    for (action, wanted) in [
        ("{{ .Po$0rt }}", "`.Port`: `int`"),
        ("{{ if false }}{{ $d$0b.Tags }}{{ end }}", "`$db`: `NomadService`\n\nFields: `.Address`"),
        ("{{ (nomadVar `a`).Ke$0ys }}", "`.Keys`: `func() []string`"),
    ] {
        let data = ["{{ range $db := nomadService `db` }}", action, "{{ end }}"].concat();
        let said = hover(&format!("templates = [ {{ data = ''{data}''; }} ];"));
        assert!(said.starts_with(wanted), "{action}: {said}");
    }
    assert!(hover(r#"constraints = [ { attribute = "\${meta.r$0ack}"; } ];"#).contains("operator sets"));
    assert_eq!(hover(r#"env.A = "\${NOMAD_PORT_no$0ne}";"#), "");
}

//! `${…}` in each kind of string.

use nix_nomad_ls_analysis::rules::Scope;

use crate::{examples::project, fixture::check};

#[test]
fn dashes_go_one_way_in_env_and_the_other_elsewhere() {
    check(&project(
        Scope::Group,
        r#"
networks = [ { port.a-b = { }; } ];
meta.c-d = "1";
task.server = {
  config.image = "x:\${NOMAD_PORT_a_b}\${NOMAD_HOST_IP_a-b}\${NOMAD_META_C_D}";
  config.args = [ "\${NOMAD_PORT_a-b}" "\${NOMAD_HOST_IP_a_b}" ];
  #                   ^^^^^^^^^^^^^^ error: undefined-config-variable
  #                                        ^^^^^^^^^^^^^^^^^ error: undefined-config-variable
  env.A = "\${NOMAD_PORT_a-b}\${NOMAD_META_c-d}\${NOMAD_META_c_d}";
  #                                               ^^^^^^^^^^^^^^ warning: variable-not-expanded
};"#,
    ));
}

#[test]
fn whatever_may_define_a_name_excuses_it() {
    for definition in [
        "env = hidden;",
        "templates = hidden;",
        r#"templates = [ { env = true; destination = "e"; source = "local/e.tpl"; } ];"#,
        r#"templates = [ { env = true; destination = "e"; data = "A=1\n${hidden}"; } ];"#,
        r#"templates = [ { env = hidden; destination = "e"; data = "IMAGE=x"; } ];"#,
        r#"templates = [ { env = true; once = true; destination = "e"; data = "{{ range ls `a` }}{{ .Key }}=1\n{{ end }}"; } ];"#,
    ] {
        check(&project(Scope::Task, &format!(r#"config.image = "\${{IMAGE}}"; {definition}"#)));
    }
}

#[test]
fn the_clients_environment_is_never_an_error() {
    check(&project(
        Scope::Group,
        r#"
task.server.config = { image = "x"; args = [ "\${HOME}" ]; };
#                                                ^^^^ warning: undefined-config-variable
task.host = {
  driver = "raw_exec";
  config.command = "\${HOME}/\${SITE}/\${NOMAD_PORT_x}";
  #                             ^^^^ warning: undefined-config-variable
  #                                      ^^^^^^^^^^^^ error: undefined-config-variable
  env = { PATH = "\${PATH}:/opt"; FLAGS = "\${FLAGS} -v"; };
};"#,
    ));
}

#[test]
fn env_cannot_rely_on_env_or_templates() {
    check(&project(
        Scope::Task,
        r#"
templates = [ { env = true; destination = "e"; data = "T=1"; } ];
env = { A = "1"; B = "\${A} \${T} \${OWN} \${app.key}"; };
#                        ^ warning: variable-not-expanded
#                              ^ warning: variable-not-expanded
#                                    ^^^ info: variable-not-expanded"#,
    ));
}

#[test]
fn tokens_secrets_and_dispatch_keys_come_from_their_blocks() {
    check(&project(
        Scope::Job,
        r#"
type = "batch";
parameterized.metaOptional = [ "day" ];
secret.db = { provider = "nomad"; path = "a"; };
group.app.task.server = {
  identities = [ { name = "s3"; aud = [ "s3" ]; ttl = hour; env = true; changeMode = "restart"; } ];
  config.image = "\${NOMAD_META_DAY}\${secret.db.image}\${NOMAD_TOKEN_s3}\${CONSUL_HTTP_TOKEN}\${meta.x}";
  config.auth.password = "\${VAULT_TOKEN} \${secret.web.key} \${node.name}";
  #                          ^^^^^^^^^^^ error: undefined-config-variable
  #                                          ^^^^^^^^^^^^^^ error: undefined-config-variable
  #                                                             ^^^^^^^^^ error: undefined-config-variable
};"#,
    ));
}

#[test]
fn the_escape_goes_before_nixs_own() {
    let report = check(&project(
        Scope::Task,
        r#"
config = { image = "x"; args = [ "\${A:-b}" ''a ''${#B}'' "%{c}" ]; };
#                                 ^^^^^^^^ error: bad-config-interpolation
#                                               ^^^^^^^ error: bad-config-interpolation
#                                                          ^^^^ error: bad-config-interpolation"#,
    ));
    let edits = report.findings.iter().map(|finding| &finding.fixes[0].edits[0]);
    let fixed: Vec<_> = edits
        .map(|edit| format!("{}{}", edit.text, &edit.at.source.text[edit.at.range.start..][..3]))
        .collect();
    assert_eq!(fixed, [r"$\${", "$''$", "%%{c"]);
}

#[test]
fn names_inside_expressions_and_in_the_keys_of_a_value() {
    check(&project(
        Scope::Task,
        r#"
config.image = "x:\${max(NOMAD_CPU_LIMIT, LEAST)}\${NOMAD_DC == "a" ? ONLY_THERE : 1}";
#                                         ^^^^^ error: undefined-config-variable
config.args = [ "\${format(NOMAD_DC)}" "\${attr.kernal.name}" "\${2}" ];
#                   ^^^^^^ error: bad-config-interpolation
#                                          ^^^^^^^^^^^^^^^^ error: undefined-config-variable
#                                                              ^^^^^ warning: number-interpolated
config.labels = [ { "a.\${APP}" = "x"; "b.\${NOMAD_DC}" = "y"; } ];
#                   ^^^^^^^^^^^ error: undefined-config-variable"#
            .replace("\"a\" ?", "\\\"a\\\" ?")
            .as_str(),
    ));
}

#[test]
fn a_sidecar_has_its_own_env_and_not_that_of_other_tasks() {
    check(&project(
        Scope::Group,
        r#"
networks = [ { mode = "bridge"; port.http = { }; } ];
task.server = { config.image = "a:1"; env.OTHER = "1"; };
services = [ { name = "web"; port = "http"; connect.sidecarService = { }; connect.sidecarTask = {
  env.OWN = "1";
  config.args = [ "\${OWN}\${NOMAD_SECRETS_DIR}\${NOMAD_ALLOC_IP_http}\${meta.connect.log_level}" "\${OTHER}" ];
  #                                                                                                   ^^^^^ error: undefined-config-variable
}; } ];"#,
    ));
}

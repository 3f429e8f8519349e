//! Services and their checks.

use nix_nomad_ls_analysis::rules::Scope;

use crate::{examples::project, fixture::check};

#[test]
fn a_variable_counts_as_seven_characters() {
    check(&project(
        Scope::Group,
        r#"
  services = [
    { name = lib.concatStrings (lib.replicate 56 "a") + "\${meta.some.long.name}"; }
    { name = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\${x}"; }
#            ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ error: invalid-service-name
    { name = "\${BASE}"; }
    { }
  ];
"#,
    ));
}

#[test]
fn ports_of_a_groups_services() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { port.http = { }; } { port.late = { }; } ];
  services = [
    { port = "8080"; }
    { port = "\${meta.port}"; }
    { port = "0"; }
#            ^^^ error: unresolvable-address
    { port = "late"; }
#            ^^^^^^ error: unknown-service-port
    { port = "htpt"; checks = [ { type = "tcp"; interval = second; timeout = second; } ]; }
#            ^^^^^^ error: unknown-service-port
  ];
"#,
    ));
}

#[test]
fn unknown_ports_and_tasks_may_be_the_ones_named() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { port = hidden.ports; } ];
  task.${hidden.name}.driver = "docker";
  services = [ { port = "http"; task = "other"; } ];
"#,
    ));
}

#[test]
fn a_check_does_not_inherit_the_address_mode() {
    check(&project(
        Scope::Group,
        r#"
  task.server.services = [ {
    port = "8080";
#          ^^^^^^ error: numeric-service-port
    addressMode = "driver";
    checks = [ { type = "tcp"; interval = second; timeout = second; } ];
  } ];
"#,
    ));
}

#[test]
fn inherited_options_count_only_in_checks() {
    check(&project(
        Scope::Group,
        r#"
  services = let checks = [ { type = "tcp"; port = "80"; interval = second; timeout = second; } ]; in [
    { name = "a"; onUpdate = "ignore"; checkRestart.limit = -1; }
    { name = "b"; onUpdate = "ignore"; checkRestart.limit = 1; inherit checks; }
#                            ^^^^^^^^ error: check-restart-against-on-update
    { name = "c"; checkRestart.limit = 0 - 1; inherit checks; }
#                                      ^^^^^ error: out-of-range
    { name = "d"; task = "gone"; }
#                        ^^^^^^ warning: unknown-service-task
    { name = "e"; task = "gone"; inherit checks; }
#                        ^^^^^^ error: unknown-service-task
  ];
"#,
    ));
}

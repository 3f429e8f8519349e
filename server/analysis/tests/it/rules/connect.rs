//! Connect: sidecars, native services and gateways.

use nix_nomad_ls_analysis::rules::Scope;

use crate::{examples::project, fixture::check};

#[test]
fn added_ports_and_tasks_can_be_named() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { mode = "bridge"; } ];
  services = [
    { name = "\${NOMAD_JOB_NAME}"; connect.sidecarService = { }; }
    { name = "a"; port = "connect-proxy-web"; task = "connect-proxy-web"; }
    { name = "b"; connect = { sidecarService.port = "mesh"; sidecarTask.name = "envoy"; }; }
    { name = "c"; port = "mesh"; task = "envoy"; }
    { name = "d"; port = "connect-proxy-b"; }
#                        ^^^^^^^^^^^^^^^^^ error: unknown-service-port
  ];
"#,
    ));
}

#[test]
fn a_gateway_needs_host_mode_written_out() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { port.wan = { }; } ];
  services = [ { port = "wan"; connect.gateway.mesh = { }; } ];
#                                      ^^^^^^^ error: unsuitable-connect-network
"#,
    ));
}

#[test]
fn an_earlier_proxy_makes_a_native_task_ambiguous() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { mode = "bridge"; } ];
  services = [
    { name = "a"; port = "80"; connect.native = true; }
    { name = "b"; connect.sidecarService = { }; }
    { name = "c"; port = "80"; connect.native = true; }
#   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ error: incomplete-connect-service
  ];
"#,
    ));
}

#[test]
fn upstreams_and_exposed_paths() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { mode = "bridge"; port.metrics = { }; } ];
  services = [ { connect.sidecarService.proxy = {
    expose.paths = [ { listenerPort = "metrics"; } { listenerPort = "9102"; } ];
#                                                                   ^^^^^^ error: unknown-service-port
    upstreams = [
      { destinationName = "a"; localBindSocketPath = "/alloc/a"; }
      { destinationName = "b"; localBindSocketPath = "/alloc/a"; }
#                                                    ^^^^^^^^^^ error: upstream-collision
      { destinationName = hidden.name; localBindPort = hidden.port; }
      { localBindPort = 81; }
#     ^^^^^^^^^^^^^^^^^^^^^^^ error: incomplete-upstream
    ];
  }; } ];
"#,
    ));
}

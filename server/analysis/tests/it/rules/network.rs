//! Networks and ports.

use nix_nomad_ls_analysis::rules::Scope;

use crate::{examples::project, fixture::check};

#[test]
fn only_the_later_port_needs_ignore_collision() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ {
    port.a.static = 80;
    port.b = { static = 80; ignoreCollision = true; };
    port.c = { static = 81; ignoreCollision = true; };
    port.d.static = 81;
#                   ^^ error: static-port-collision
    port.e = { static = 81; hostNetwork = "private"; };
    port.f = { static = 81; hostNetwork = hidden.network; };
    port.g = { static = 65535; to = -1; };
    port.h.static = 65536;
#                   ^^^^^ error: out-of-range
  } ];
"#,
    ));
}

#[test]
fn a_misspelt_mode_is_one_fault() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { mode = "Bridge"; hostname = "web"; } ];
#                       ^^^^^^^^ error: unknown-network-mode
  services = [ { connect.sidecarService = { }; } ];
"#,
    ));
}

#[test]
fn an_unknown_mode_rules_nothing_out() {
    check(&project(
        Scope::Group,
        r#"
  networks = [ { mode = hidden.mode; hostname = "web"; port.a = { static = 80; ignoreCollision = true; }; } ];
  services = [ { addressMode = "alloc"; connect.sidecarService = { }; } ];
"#,
    ));
}

#[test]
fn a_hostname_is_judged_after_interpolation() {
    check(&project(
        Scope::Group,
        r#"
  meta.zone = "";
  networks = [ { mode = "bridge"; hostname = "web.\${NOMAD_META_zone}.lan"; } ];
#                                            ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ error: invalid-hostname
"#,
    ));
}

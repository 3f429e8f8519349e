//! Looking up rules, options and driver keys by name.

use nix_nomad_ls_analysis::explain;

#[test]
fn finds_codes_options_and_driver_keys() {
    for (query, heading) in [
        ("hcl-spelling", "# hcl-spelling"),
        ("killTimeout", "# jobs.<name>.group.<name>.task.<name>.killTimeout"),
        ("kill_timeout", "# jobs.<name>.group.<name>.task.<name>.killTimeout"),
        ("jobs.web.group.app.count", "# jobs.<name>.group.<name>.count"),
        ("job.web.group.app.count", "# job.<name>.group.<name>.count"),
        ("group.*.services.port", "# jobs.<name>.group.<name>.services.port"),
        ("jobs", "# jobs"),
        ("docker.image", "# docker: config.image"),
        ("docker.config.image", "# docker: config.image"),
        ("config.auth.username", "# docker: config.auth.username"),
    ] {
        let page = explain(query).unwrap_or_default();
        assert!(page.lines().any(|line| line == heading), "{query}: {page}");
    }
    assert!(!explain("docker.config.image").unwrap().contains("# podman"));
}

#[test]
fn suggests_a_close_name() {
    assert_eq!(explain("kilTimeout"), Err(Some("killTimeout")));
    assert_eq!(explain("hcl-speling"), Err(Some("hcl-spelling")));
    for query in ["", "*", ".", "zzzzzzzzzz"] {
        assert_eq!(explain(query), Err(None), "{query}");
    }
}

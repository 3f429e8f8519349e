//! The jobs of one configuration against each other.

use expect_test::expect;

use crate::fixture::{self, FLAKE, Fixture, ROOT, describe};

const HELPERS: &str = r#"{ lib, hidden, ... }: let
  job = more: group: more // { group.g = lib.recursiveUpdate { task.t = { driver = "docker"; config.image = "a:1"; }; } group; };
  port = more: { networks = [ { mode = "bridge"; port.p = { static = 80; } // more; } ]; };
  where = attribute: value: { constraints = [ { attribute = "\${${attribute}}"; operator = "="; inherit value; } ]; };
  system = { type = "system"; };
  csi = more: { volume.v = { type = "csi"; source = "data"; accessMode = "single-node-writer"; attachmentMode = "file-system"; } // more; };
  offers = service: { networks = [ { mode = "bridge"; port.p = { }; } ]; services = [ ({ name = "postgres"; port = "p"; } // service) ]; };
  reads = query: { task.t.templates = [ { destination = "local/a"; data = "{{ range ${query} }}{{ .Port }}{{ end }}"; } ]; };
  proxy = upstream: { connect.sidecarService.proxy.upstreams = [ ({ destinationName = "postgres"; localBindPort = 1; } // upstream) ]; };
  calls = upstream: offers ({ name = "web"; } // proxy upstream);
  routes = name: tags: offers { inherit name; tags = map (tag: "traefik.${tag}") tags; };
in"#;

fn module(jobs: &str) -> String {
    format!("{HELPERS} {{ jobs = {{ {jobs} }}; }}")
}

/// Asserts the codes of the findings for each pair of jobs.
#[track_caller]
fn check(pairs: &[(&str, &str, &str)]) {
    for (a, b, wanted) in pairs {
        let report = fixture::report(&(module(&format!("a = job {a}; b = job {b};")) + FLAKE));
        let mut codes = Vec::from_iter(report.findings.iter().map(|finding| &*finding.code));
        codes.dedup();
        assert_eq!(codes.join(" "), *wanted, "{a}\n{b}\n{}", describe(&report));
    }
}

#[test]
fn ids() {
    check(&[
        ("{ } { }", r#"{ id = "a"; } { }"#, "duplicate-job-id"),
        (r#"{ namespace = "default"; id = "c"; } { }"#, r#"{ id = "c"; } { }"#, "duplicate-job-id"),
        ("{ } { }", r#"{ id = "a"; namespace = "n"; } { }"#, ""),
        ("{ } { }", r#"{ id = "a"; region = "eu"; } { }"#, ""),
        ("{ namespace = hidden; } { }", r#"{ id = "a"; } { }"#, ""),
        ("{ } { }", r#"{ name = "a"; } { }"#, ""),
    ]);
}

#[test]
fn static_ports() {
    let (taken, everywhere) = ("port-taken-by-neighbour", "system (port { })");
    let [linux, on_linux] =
        ["{ }", "system"].map(|it| format!(r#"({it} // where "attr.kernel.name" "linux") (port {{ }})"#));
    let [one, other] =
        ["one", "other"].map(|it| format!(r#"(where "node.unique.name" "{it}") (port {{ }})"#));
    let north = r#"(system // { datacenters = [ "north-*" ]; }) (port { })"#;
    check(&[
        (everywhere, everywhere, taken),
        (everywhere, "{ } (port { })", taken),
        (everywhere, &linux, taken),
        (everywhere, &on_linux, taken),
        (&on_linux, &linux, taken),
        (&one, &one, taken),
        (north, everywhere, taken),
        (north, r#"{ datacenters = [ "north-1" ]; } (port { })"#, taken),
        (r#"(system // { nodePool = "all"; }) (port { })"#, r#"{ nodePool = "edge"; } (port { })"#, taken),
        ("{ } (port { })", "{ } (port { })", ""),
        (&on_linux, "{ } (port { })", ""),
        (&on_linux, r#"(system // where "node.class" "edge") (port { })"#, ""),
        (&one, &other, ""),
        (north, r#"{ datacenters = [ "north-1" "south" ]; } (port { })"#, ""),
        (everywhere, r#"{ nodePool = "all"; } (port { })"#, ""),
        (everywhere, r#"(system // { nodePool = "edge"; }) (port { })"#, ""),
        (everywhere, r#"system (port { hostNetwork = "private"; })"#, ""),
        (everywhere, "system { networks = [ { port.p = { static = 80; ignoreCollision = true; }; } ]; }", ""),
        (everywhere, "{ } (port { } // { count = 0; })", ""),
        (everywhere, r#"{ type = "batch"; } (port { })"#, ""),
        ("(system // { constraints = hidden; }) (port { })", everywhere, ""),
    ]);
}

#[test]
fn volumes() {
    let writer = "{ } (csi { })";
    let on_host = |node| {
        format!(
            r#"(where "node.unique.name" "{node}") {{ volume.v = {{ type = "host"; source = "data"; accessMode = "single-node-single-writer"; }}; }}"#
        )
    };
    check(&[
        (writer, writer, "second-volume-writer"),
        (&on_host("a"), &on_host("a"), "second-volume-writer"),
        (&on_host("a"), &on_host("b"), ""),
        (writer, "{ } (csi { readOnly = true; })", ""),
        (writer, r#"{ namespace = "n"; } (csi { })"#, ""),
        (writer, r#"{ type = "batch"; } (csi { })"#, ""),
    ]);
}

#[test]
fn lookups_in_templates() {
    let (consul, nomad) =
        (r#"{ } (offers { tags = [ "primary" ]; })"#, r#"{ } (offers { provider = "nomad"; })"#);
    let reads = |query: &str| format!("{{ }} (reads ''{query}'')");
    let (misspelt, elsewhere) = ("misspelt-service", "service-registered-elsewhere");
    check(&[
        (consul, &reads("service `postgers|any`"), misspelt),
        (consul, &reads("service (printf `%s.postgres` `primray`)"), misspelt),
        (nomad, &reads("nomadService 1 `key` `postgresql`"), misspelt),
        (consul, &reads("nomadService `postgres`"), elsewhere),
        (nomad, &reads("service `postgres`"), elsewhere),
        (nomad, r#"{ namespace = "n"; } (reads "nomadService `postgres`")"#, elsewhere),
        (consul, &reads("connect `postgres`"), "service-outside-mesh"),
        (consul, r#"{ namespace = "n"; } (reads "service `primary.Postgres`")"#, ""),
        (consul, &reads("service `replica.postgres`"), ""),
        (consul, &reads("service `postgres2`"), ""),
        (consul, &reads("service `postgers@other`"), ""),
        (consul, &reads("service `billing`"), ""),
        ("{ } (offers { provider = hidden; })", &reads("nomadService `postgres`"), ""),
        (r#"{ } (offers { tags = [ "primary" hidden ]; })"#, &reads("service `primray.postgres`"), ""),
        (consul, r#"{ } (reads "service `postgers`" // offers { name = "post${hidden}"; })"#, ""),
    ]);
}

#[test]
fn upstreams() {
    let (plain, caller) = ("{ } (offers { })", "{ } (calls { })");
    let mapped = r#"{ } (offers (proxy { destinationName = "logs"; }) // port { to = 5432; })"#;
    let gateway = r#"{ } { networks = [ { mode = "bridge"; } ]; services = [ { name = "postgres"; } { name = "out"; connect.gateway.terminating.services = [ { name = "*"; } ]; } ]; }"#;
    check(&[
        (plain, caller, "service-outside-mesh"),
        (r#"{ } (offers { provider = "nomad"; })"#, caller, "service-registered-elsewhere"),
        (plain, r#"{ } (calls { destinationName = "postgers"; })"#, "misspelt-service"),
        (mapped, caller, "sidecar-misses-service"),
        (mapped, "{ } { }", ""),
        ("{ } (offers { connect.sidecarService = { }; })", caller, ""),
        (gateway, caller, ""),
        (plain, r#"{ } (calls { datacenter = "other"; })"#, ""),
        (plain, r#"{ } (calls { destinationType = "prepared_query"; })"#, ""),
    ]);
}

#[test]
fn routers() {
    let routes = |name: &str, tags: &str| format!(r#"{{ }} (routes "{name}" [ {tags} ])"#);
    let (rule, named) = (
        r#""http.routers.r.rule=Host(`a`)""#,
        r#""http.routers.r.Rule=Host(`a`)" "http.routers.r.service=s""#,
    );
    let blog = &routes("blog", rule);
    check(&[
        (blog, &routes("blog", r#""http.routers.r.rule=Host(`b`)""#), "conflicting-traefik-router"),
        (blog, &routes("shop", rule), "conflicting-traefik-router"),
        (blog, blog, ""),
        (&routes("blog", named), &routes("shop", named), ""),
        (blog, &routes("shop", r#""tcp.routers.r.rule=HostSNI(`*`)""#), ""),
        (blog, &routes("shop", &format!(r#"{rule} "enable=false""#)), ""),
        (
            &blog.replace("{ }", r#"{ datacenters = [ "a" ]; }"#),
            &routes("shop", rule).replace("{ }", r#"{ datacenters = [ "b" ]; }"#),
            "",
        ),
    ]);
}

const HCL: &str = r#"
//- old/db.nomad
job "db" {
  type = "system"
  group "g" {
    network {
      port "p" { static = 80 }
    }
    service {
      name = "postgres"
      port = "nothing"
    }
    task "t" {
      driver = "docker"
    }
  }
}
//- old/broken.nomad.hcl
job "a" { group
//- agent.hcl
datacenter = "a"
"#;

#[test]
fn hcl_jobs_are_neighbours_without_findings_of_their_own() {
    let imported =
        "{ nix-nomad, ... }: { imports = [ (nix-nomad.hcl.importModule { path = ./old/db.nomad; }) ]; }";
    let report = |module: &str| describe(&fixture::report(&format!("{module}{FLAKE}{HCL}")));
    let jobs = [r#"a = job { } (port { } // reads "service `postgers`");"#, "db = job system (port { });"];
    expect![[r#"
        job.nix:3:70 `80` warning[port-taken-by-neighbour]: the group `g` of the HCL job `db` also needs port 80 on every node that can take this one, so only one of them can run there; choose another number, or part them by `nodePool` or `constraints`
          old/db.nomad:5:27 `80`: the other group's port
        job.nix:12:56 `postgers` warning[misspelt-service]: no job registers the service `"postgers"`; did you mean `"postgres"`?
          old/db.nomad:8:14 `"postgres"`: it is registered here
        job.nix:12:15 `db` info[duplicate-job-id]: the HCL job `db` also has the ID `"db"`, so whichever is submitted last replaces the other; delete that file if this job takes its place
          old/db.nomad:1:5 `"db"`: the other job
    "#]].assert_eq(&jobs.map(|jobs| report(&module(jobs))).concat());
    assert!(!report(imported).contains("neighbour") && !report(imported).contains("duplicate-job-id"));
}

#[test]
fn an_hcl_job_counts_from_when_it_is_written_until_it_is_deleted() {
    Fixture::with(&(module(r#"a = job { } (reads "service `postgers`");"#) + FLAKE), |fixture| {
        let (path, mut counts) = (format!("{ROOT}/db.hcl"), vec![fixture.report().findings.len()]);
        let text = HCL.split("//- ").nth(1).unwrap().split_once('\n').unwrap().1;
        for text in [Some(text), Some(&text.replace("postgres", "other")), Some(text), None] {
            text.map_or_else(|| fixture.disk.remove(&path), |text| fixture.disk.write(&path, text));
            fixture.workspace.disk_changed(&path);
            counts.push(fixture.report().findings.len());
        }
        assert_eq!(counts, [0, 1, 0, 1, 0]);
    });
}

#[test]
fn configurations_are_different_clusters() {
    let flake = FLAKE.replace("nomadConfigurations.default =", "nomadConfigurations.other = nix-nomad.lib.nomadConfiguration { modules = [ ./other.nix ]; }; nomadConfigurations.default =");
    let [a, b] = ["a", "b"].map(|name| module(&format!("{name} = job system (port {{ }});")));
    fixture::check(&format!("{a}\n//- other.nix\n{b}{flake}"));
}

#[test]
fn after_any_edits_the_findings_are_those_of_a_fresh_check() {
    const JOBS: [&str; 12] = [
        "{ } { }",
        r#"{ id = "a1"; } { }"#,
        "system (port { })",
        "{ } (port { static = 80; })",
        r#"{ } (csi { source = "data"; })"#,
        r#"{ } (offers { name = "postgres"; })"#,
        r#"{ } (offers { provider = "nomad"; })"#,
        r#"{ } (offers { name = "postgers"; connect.sidecarService = { }; })"#,
        r#"{ } (reads "service `postgers`")"#,
        "{ } (calls { })",
        r#"{ } (routes "blog" [ "http.routers.r.rule=a" ])"#,
        r#"{ } (routes "shop" [ "http.routers.r.rule=a" ])"#,
    ];
    let text = |file: &str, jobs: [usize; 2]| {
        module(&format!("{file}1 = job {};\n{file}2 = job {};", JOBS[jobs[0]], JOBS[jobs[1]]))
    };
    let project = |files: &[(&str, [usize; 2])]| {
        let files = files.iter().map(|&(name, jobs)| format!("\n//- {name}.nix\n{}", text(name, jobs)));
        String::from_iter(files) + &FLAKE.replace("./job.nix", "./a.nix ./b.nix ./c.nix")
    };
    let (mut random, mut files) = (fastrand::Rng::with_seed(15), ["a", "b", "c"].map(|name| (name, [0, 0])));
    let with_findings = Fixture::with(&project(&files), |fixture| {
        let edit = |_: &u32| {
            let (name, jobs) = &mut files[random.usize(..3)];
            jobs[random.usize(..2)] = random.usize(..JOBS.len());
            fixture.workspace.set_buffer(&format!("{ROOT}/{name}.nix"), text(name, *jobs), None);
            let (kept, fresh) = (fixture.report(), Fixture::new(&project(&files)).report());
            assert_eq!(describe(&kept), describe(&fresh));
            !kept.findings.is_empty()
        };
        (0..80).filter(edit).count()
    });
    assert!(with_findings > 20);
}

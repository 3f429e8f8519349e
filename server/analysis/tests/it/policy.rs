//! Policies, and the example in `testdata/policy`.

use expect_test::expect;

use crate::fixture::{self, FLAKE, check, describe};

const EXAMPLE: &str = include_str!("../../../../testdata/policy/policy.nix");
const GOOD: &str = include_str!("../../../../testdata/policy/jobs/checkout.nix");
const TASK: &str = r#"group.g.task.t = { driver = "docker"; config.image = "a:1"; };"#;

fn project(job: &str, policy: &str) -> String {
    format!("{job}{FLAKE}//- nix-nomad-ls.toml\npolicies = [\"policy.nix\"]\n//- policy.nix\n{policy}")
}

fn owner_policy(level: &str) -> String {
    format!(
        r#"{{ owner = {{ level = "{level}"; check = job: [ {{ assertion = job.meta ? owner; message = "${{job.name}} needs one"; at = job.meta; }} ]; }}; }}"#
    )
}

fn said(job: &str, policy: &str) -> String {
    describe(&fixture::report(&project(job, policy)))
}

#[test]
fn the_example_passes_good_jobs() {
    for job in [GOOD, include_str!("../../../../testdata/policy/jobs/training.nix")] {
        assert!(check(&project(job, EXAMPLE)).incomplete.is_empty());
    }
}

#[test]
fn the_example_stops_each_bad_job_on_its_text() {
    let changes = [
        (r#""shared""#, r#""mine""#),
        (r#"meta.mode = "shared";"#, ""),
        (r#""shared""#, r#""byonc""#),
        (r#"meta.namespace"#, "meta.rack"),
        (
            r#""prod-retail-checkout";
    nodePool = "pci";"#,
            r#""checkout";"#,
        ),
        (r#""pci""#, r#""gpu""#),
        ("1024", "9000"),
    ];
    let first_lines = changes.map(|(old, new)| said(&GOOD.replace(old, new), EXAMPLE));
    expect![[r#"
        job.nix:5:17 `"mine"` error[policy/mode]: `meta.mode` must be one of `shared`, `byonc`
          policy.nix:22:3 `mode`: the hard-mandatory policy
        job.nix:2:8 `checkout` error[policy/mode]: `meta.mode` must be one of `shared`, `byonc`
          policy.nix:22:3 `mode`: the hard-mandatory policy
        job.nix:6:81 `"default"` error[policy/client-namespace]: a byonc job needs the constraint that `${meta.namespace}` is `prod-retail-checkout`
          policy.nix:33:3 `client-namespace`: the hard-mandatory policy
        job.nix:2:8 `checkout` error[policy/client-namespace]: a shared job needs the constraint that `${meta.namespace}` is `default`
          policy.nix:33:3 `client-namespace`: the hard-mandatory policy
        job.nix:3:17 `"checkout"` error[policy/namespace-name]: `namespace` must be `{env}-{bu}-{project}`, where env is one of `dev`, `stg`, `prod`
          policy.nix:52:3 `namespace-name`: the hard-mandatory policy
        job.nix:4:16 `"gpu"` error[policy/node-pool]: the node pools of `prod-retail-checkout` are `default`, `pci`
          policy.nix:63:3 `node-pool`: the hard-mandatory policy
        job.nix:11:41 `9000` error[policy/resource-caps]: `memory` is 9000, but a task may have at most 8192
          policy.nix:76:3 `resource-caps`: the soft-mandatory policy
    "#]].assert_eq(&first_lines.concat());
}

#[test]
fn only_a_hard_mandatory_policy_cannot_be_silenced() {
    let job = format!("{{\n# nix-nomad-ls: ignore[policy/owner]\njobs.web = {{ {TASK} }}; }}");
    assert_eq!(said(&job, &owner_policy("advisory")) + &said(&job, &owner_policy("soft-mandatory")), "");
    let hard = project(&job, &owner_policy("hard-mandatory"))
        .replace("\"]\n", "\"]\nrules.\"policy/owner\" = \"off\"\n");
    let mut report = fixture::report(&hard);
    expect![[r#"
        job.nix:2:24 `policy/owner` warning[unused-suppression]: `policy/owner` is mandatory, so no comment silences it
        job.nix:3:6 `web` error[policy/owner]: web needs one
          policy.nix:1:3 `owner`: the hard-mandatory policy
    "#]].assert_eq(&describe(&report));
    report.filter(&[], &["policy".to_owned(), "unused-suppression".to_owned()]);
    assert_eq!(report.findings.iter().map(|finding| &*finding.code).collect::<Vec<_>>(), ["policy/owner"]);
}

#[test]
fn an_unknown_assertion_makes_the_job_incomplete() {
    let job = format!("{{ hidden, ... }}: {{ jobs.web = {{ meta.owner = \"${{hidden}}\"; {TASK} }}; }}");
    assert_eq!(said(&job, &owner_policy("advisory")), "");
    let report = check(&project(
        &job,
        &owner_policy("advisory").replace("job.meta ? owner", "job.meta.owner == \"a\""),
    ));
    assert_eq!(report.incomplete.len(), 1);
}

#[test]
fn a_mistake_is_reported_once_in_the_policy_file() {
    let jobs = format!("{{ jobs.a = {{ {TASK} }}; jobs.b = {{ {TASK} }}; }}");
    let policy = owner_policy("advisory");
    let changes = [
        ("advisory", "hard"),
        ("level", "levle"),
        ("job.meta ? owner", "job.mta == 1"),
        ("job.meta ? owner", "job.name"),
        ("job.meta ? owner", "nope"),
        ("job.meta ? owner", "(let f = x: f x; in f 1)"),
        ("assertion =", "asertion ="),
        ("job: [", "job: 1; description = job: ["),
        ("]; }; }", "]; }"),
    ];
    let located = |text: String| {
        text.lines()
            .filter(|line| !line.starts_with("  "))
            .map(|line| format!("{line}\n"))
            .collect::<String>()
    };
    expect![[r#"
        policy.nix:1:21 `"hard"` error[bad-policy]: `level` cannot be the string `"hard"`; write `"advisory"`, `"soft-mandatory"` or `"hard-mandatory"`
        policy.nix:1:13 `levle` error[bad-policy]: `levle` is not known here, where `level`, `check`, `checkAll`, `description` are; did you mean `level`?
        policy.nix:1:66 `mta` error[bad-policy]: there is no attribute `mta`; did you mean `meta`?
        policy.nix:1:62 `job.name` error[bad-policy]: expected `true` or `false`, found the string `"a"`
        policy.nix:1:62 `job.name` error[bad-policy]: expected `true` or `false`, found the string `"b"`
        policy.nix:1:62 `nope` error[bad-policy]: `nope` is not defined
        policy.nix:1:74 `f` error[bad-policy]: recursion goes past the limit of 30000 levels
        policy.nix:1:50 `asertion` error[bad-policy]: `asertion` is not known here, where `assertion`, `message`, `at` are; did you mean `assertion`?
        policy.nix:1:46 `1` error[bad-policy]: expected a list, found the integer `1`
        policy.nix:1:1 `{` error[bad-policy]: this `{` is never closed; add `}`
    "#]]
        .assert_eq(&changes.map(|(old, new)| located(said(&jobs, &policy.replace(old, new)))).concat());
    expect![[r#"
        nix-nomad-ls.toml:1:13 `"polcy.nix"` error[bad-policy]: `project/polcy.nix` does not exist; did you mean `policy.nix`?
    "#]].assert_eq(&describe(&fixture::report(
        &project(&jobs, "{ }").replace("\"policy.nix", "\"polcy.nix"),
    )));
}

#[test]
fn silencing_an_error_does_not_silence_a_hard_mandatory_policy_that_it_hides() {
    let job =
        format!("# nix-nomad-ls: ignore-file[thrown]\n{{ jobs.web = {{ meta = throw \"x\"; {TASK} }}; }}");
    expect![[r#"
        job.nix:1:29 `thrown` warning[unused-suppression]: `thrown` is mandatory, so no comment silences it
        job.nix:2:23 `throw "x"` error[thrown]: x
    "#]]
    .assert_eq(&said(&job, &owner_policy("hard-mandatory")));
}

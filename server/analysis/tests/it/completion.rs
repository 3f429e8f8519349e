//! Completion, in text as it is while someone types.

use nix::syntax::Parse;
use nix_nomad_ls_analysis::Completions;

use crate::{
    cases,
    fixture::{self, FLAKE, Fixture},
};

fn complete(project: &str) -> Option<Completions> {
    Fixture::with(project, |fixture| {
        let (path, offset) = fixture.cursor.clone().unwrap();
        fixture.workspace.complete(&path, offset)
    })
}

/// Each row is a project and the labels that it must offer. `!x` must not be offered, and no labels means nothing is.
#[track_caller]
pub(crate) fn check<P: AsRef<str>>(rows: impl IntoIterator<Item = (P, &'static str)>) {
    let mut failures = String::new();
    for (project, wanted) in rows {
        let items = complete(project.as_ref()).map_or(Vec::new(), |found| found.items);
        let labels: Vec<_> = items.iter().map(|item| &*item.label).collect();
        let holds = |want: &str| labels.contains(&want.trim_start_matches('!')) != want.starts_with('!');
        if !wanted.split_whitespace().all(holds) || wanted.is_empty() != labels.is_empty() {
            let text = project.as_ref().split("//- flake.nix").next().unwrap();
            failures += &format!("{text}\nwanted {wanted:?}, got {:?}\n\n", &labels[..labels.len().min(6)]);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// A job whose task holds `body`, between two other jobs.
pub(crate) fn task(body: &str) -> String {
    format!(
        r#"{{ lib, ... }}: {{
  jobs.a.group.a.task.a = {{ driver = "exec"; config.command = "é😀"; }};
  jobs.web.group.app = {{
    task.server = {{
      {body}
    }};
  }};
  jobs.z.group.z.task.z = {{ driver = "exec"; config.command = "z"; }};
}}
"#
    )
}

/// The module alone and in a flake, in both dialects.
pub(crate) fn everywhere(module: &str) -> [String; 4] {
    let legacy = module.replace("jobs.", "job.");
    [module.to_owned(), module.to_owned() + FLAKE, legacy.clone() + &fixture::legacy_flake("b5b7346"), legacy]
}

fn in_tasks(rows: &[(&str, &'static str)]) -> Vec<(String, &'static str)> {
    rows.iter().flat_map(|&(body, wanted)| everywhere(&task(body)).map(|project| (project, wanted))).collect()
}

const HALF_TYPED: [(&str, &str); 21] = [
    ("$0", "driver killTimeout !count"),
    ("dri$0", "driver"),
    ("dri$0ver = \"exec\";", "driver"),
    ("meta.a = \"é😀\"; dri$0", "driver"),
    ("resources.$0", "cpu memory !driver"),
    ("resources.cpu = 1; resources.me$0", "memory !cpu"),
    ("resources = { cp$0 };", "cpu"),
    ("resources = { cp$0 }", "cpu"),
    ("resources = { $0", "cpu"),
    ("resources = {\n        cpu = 1;\n        $0", "memory !cpu"),
    ("services = [ { $0 } ];", "port"),
    ("services = [ { po$0", "port"),
    ("services = [ { provider = \"$0", "nomad consul"),
    ("driver = $0", "docker exec"),
    ("driver = $0;", "docker"),
    ("driver = \"$0\"", "docker"),
    ("driver = \"do$0ck\";", "docker"),
    ("driver = \"do$0", "docker"),
    ("driver = ''$0", "docker"),
    ("leader = t$0", "true false"),
    ("driver = \"docker\"; config.$0", "image !jar_path"),
];

#[test]
fn half_typed_lines() {
    check(in_tasks(&HALF_TYPED));
    let followed = |(body, wanted): (&str, _)| (task(&format!("{body}\n      user = \"x\";")), wanted);
    check(HALF_TYPED.map(followed));
    check(HALF_TYPED.map(followed).map(|(text, wanted)| (text.replace('\n', "\r\n"), wanted)));
    check(
        HALF_TYPED.map(|(body, wanted)| (task(body).split("$0").next().unwrap().to_owned() + "$0", wanted)),
    );
}

#[test]
fn a_second_error_elsewhere() {
    let slips = [
        "user",
        "user =",
        "user = ;",
        "user = \"x\"",
        "user = \"x",
        "meta = {",
        "args = [",
        "logs.",
        "a = [ 1, 2 ];",
    ];
    let rows = [("resources.$0", "cpu"), ("driver = \"$0\";", "docker")];
    check(rows.into_iter().flat_map(|(body, wanted)| {
        slips.into_iter().flat_map(move |slip| {
            ["a", "z"].map(|job| {
                let line = format!("  jobs.{job}.group");
                let broken =
                    format!("  jobs.b.group.b.task.b = {{\n    {slip}\n    leader = true;\n  }};\n{line}");
                (task(body).replace(&line, &broken) + FLAKE, wanted)
            })
        })
    }));
}

#[test]
fn driver_keys() {
    check(in_tasks(&[
        ("config = { $0 }; driver = \"java\";", "jar_path !image"),
        ("driver = \"docker\"; config = { image = \"x\"; $0 };", "ports !image"),
        ("driver = \"docker\"; config.auth.$0", "username !image"),
        ("driver = \"docker\"; config.mount = [ { ty$0 } ];", "type target"),
        ("driver = \"docker\"; config.mount = [ { bind_options = { $0 }; } ];", "propagation"),
        ("driver = \"docker\"; config.mount = [ { type = \"$0\"; } ];", "bind"),
        ("driver = \"docker\"; config.privileged = $0", "true"),
        ("driver = \"other\"; config.$0", ""),
        ("services = [ { connect.sidecarTask.config.$0 } ];", "image"),
    ]));
    let other = "//- other.nix\n{ jobs.web.group.app.task.server.driver = \"qemu\"; }";
    check([(
        format!("{{ imports = [ ./other.nix ]; jobs.web.group.app.task.server.config.$0 }}\n{other}{FLAKE}"),
        "image_path",
    )]);
}

#[test]
fn definitions_that_do_not_apply() {
    check(in_tasks(&[
        ("resources = lib.mkIf false { $0 };", "cpu"),
        ("resources = lib.mkMerge [ { cpu = 1; } (lib.mkDefault { memory = 1; $0 }) ];", "cpu !memory"),
        ("resources = if true then { } else { $0 };", "cpu"),
        ("resources = lib.optionalAttrs false { $0 };", "cpu"),
        ("driver = lib.mkMerge [ \"exec\" (lib.mkDefault \"$0\") ];", "docker"),
        ("driver = \"docker\"; config = lib.mkIf false { $0 };", "image"),
    ]));
}

#[test]
fn helpers() {
    let user = task("resources = import ./helper.nix 1;");
    let uncalled = |helper: &str| task("").replace("}: {", &format!("}}: let {helper} in {{"));
    let call =
        |text: &str| task(text).replace("}: {", "}: let size = { big, small ? 1 }: { cpu = big; }; in {");
    check([
        (format!("{user}//- helper.nix\nn: {{ cpu = n; $0 }}{FLAKE}"), "memory !cpu"),
        (format!("{user}//- helper.nix\nn: {{ me$0 }}"), "memory"),
        (format!("{user}//- new.nix\nn: {{ driver = \"docker\"; config.$0 }}{FLAKE}"), "image"),
        (uncalled("mk = n: { driver = \"docker\"; $0 };"), "killTimeout !driver"),
        (uncalled("mk = user: { driver = \"docker\"; inherit user; $0 };"), "killTimeout !user"),
        (uncalled("mk = n: { driver = \"docker\"; config.auth = { $0 }; };"), "username"),
        (uncalled("mk = n: { driver = \"docker\"; logs.maxFiles = 1; logs.$0 };"), "maxFileSize !maxFiles"),
        (uncalled("mk = n: { driver = \"docker\"; meta = { driver = \"x\"; $0 }; };"), ""),
        (uncalled("mk = n: { task.${n} = { driver = \"$0\"; }; };"), "docker"),
        (call("resources = size { big = 1; $0 };"), "small !big !cpu"),
        (call("resources = size { $0 };"), "small big !cpu"),
    ]);
}

#[test]
fn sets_that_flow_into_a_job() {
    let rows = [
        ("resources = { cpu = 1; } // { $0 };", "memory"),
        ("resources = { $0 } // { cpu = 1; };", "memory"),
        ("resources = lib.recursiveUpdate { cpu = 1; } { $0 };", "memory"),
        ("resources = builtins.foldl' (a: b: a // b) { } [ { $0 } ];", "memory"),
        ("resources = lib.mkMerge (lib.optional false { $0 });", "memory"),
        ("services = map (name: { inherit name; $0 }) [ \"a\" ];", "port"),
        ("services = map (service: service // { name = \"a\"; }) [ { $0 } ];", "port"),
        ("services = lib.mapAttrsToList (name: rest: { inherit name; } // rest) { a = { $0 }; };", "port"),
        ("services = lib.concatMap (name: [ { $0 } ]) [ \"a\" ];", "port"),
        ("services = lib.optional false { $0 };", "port"),
        ("services = [ ] ++ lib.optionals false [ { $0 } ];", "port"),
        ("services = map (name: { $0 }) [ ];", "port"),
        ("services = lib.forEach [ ] (name: { checks = [ { $0 } ]; });", "interval"),
        ("services = let all = lib.optional false one; one = { $0 }; in all;", "port"),
        ("resources = let size = { $0 }; in if true then { } else size;", "cpu"),
        ("resources = let size = { $0 }; in lib.optionalAttrs false size;", "cpu"),
    ];
    check(rows.map(|(body, wanted)| (task(body) + FLAKE, wanted)));
    let jobs = |jobs: &str| format!("{{ lib, ... }}: {{ jobs = {jobs}; }}{FLAKE}");
    let passed = |helper: &str| {
        let flake = fixture::legacy_flake("b5b7346")
            .replace("config =", "extraArgs.make = import ./make.nix; config =");
        format!("{{ make, ... }}: {{ job.a.group.a.task.a = make {{ name = \"a\"; {helper}{flake}")
    };
    check([
        (jobs("lib.genAttrs [ \"a\" ] (name: { $0 })"), "group"),
        (jobs("builtins.mapAttrs (_: task: { group.g.task.t = task; }) { a = { $0 }; }"), "driver"),
        (jobs("builtins.mapAttrs (_: n: { group.g = { $0 }; }) { a = 1; }"), "count"),
        (passed("}; }\n//- make.nix\n{ name }: { $0 }"), "driver"),
        (passed("$0 }; }\n//- make.nix\n{ name, port ? 80 }: { user = name; }"), "port !name !driver"),
        (passed("rest = { $0 }; }; }\n//- make.nix\n{ name, rest }: { user = name; } // rest"), "driver"),
        (
            passed("$0 }; }\n//- make.nix\nall@{ name, port, ... }: removeAttrs all [ \"port\" ]"),
            "port driver",
        ),
    ]);
}

#[test]
fn parameters_of_a_helper_in_another_file() {
    let helper = "//- make.nix\n{ megabytes ? 256, image, other }: { driver = \"docker\"; config = { inherit image; }; resources.memory = megabytes; }";
    let project = format!("{{ jobs.a.group.a.task.a = import ./make.nix {{ $0 }}; }}\n{helper}{FLAKE}");
    let items = complete(&project).unwrap().items.into_iter().map(|item| {
        let title = item.documentation.unwrap_or_default().lines().next().unwrap_or_default().to_owned();
        format!("{}; {}; {title}", item.label, item.detail.unwrap())
    });
    assert_eq!(
        items.collect::<Vec<_>>(),
        [
            "image; required parameter; `image`: string",
            "other; required parameter; ",
            "megabytes; parameter, 256 by default; `memory`: integer"
        ]
    );
}

#[test]
fn units_of_time() {
    check(in_tasks(&[
        ("killTimeout = 5 * time.$0", "second week"),
        ("killTimeout = 5 * nix-nomad.time.mi$0;", "minute"),
        ("killTimeout = lib.time.$0\n      user = \"x\";", "hour"),
        ("killTimeout = with lib.time; 5 * $0;", "second"),
        ("killTimeout = let inherit (lib.time) $0; in 1;", "second"),
        ("killTimeout = config.time.$0;", ""),
        ("user = \"time.$0\";", ""),
        ("user = with lib.time; $0;", ""),
    ]));
    check([("{ time, ... }: { a = time.$0; }", "")]);
    let rows = [
        ("{ nix-nomad, ... }:", "$0", "30 * nix-nomad.time.second"),
        ("{ nix-nomad, ... }: with nix-nomad.time;", "$0", "30 * second"),
        ("{ nix-nomad, ... }: let inherit (nix-nomad) time; in", "$0", "30 * time.second"),
        (
            "{ nix-nomad, lib, ... }: let inherit (nix-nomad.time) second; in",
            "lib.mkForce $0",
            "(30 * second)",
        ),
        ("{ nix-nomad, ... }: let time = \"12:00\"; in", "$0", "30 * nix-nomad.time.second"),
        ("{ nix-nomad, ... }:", "2 * $0", "nix-nomad.time.second"),
        ("{ lib, ... }:", "$0", "30000000000"),
    ];
    let first = |project: String| complete(&project).unwrap().items.swap_remove(0).text;
    for (head, value, wanted) in rows {
        assert_eq!(
            first(task(&format!("killTimeout = {value};")).replace("{ lib, ... }:", head) + FLAKE),
            wanted
        );
    }
    assert_eq!(first(task("killTimeout = $0").replace("jobs.", "job.")), "30 * lib.time.second");
}

#[test]
fn options_of_the_user() {
    let module = |rest: &str| {
        format!(
            r#"{{ lib, ... }}: {{
  options.site.tier = lib.mkOption {{ type = lib.types.enum [ "gold" "tin" ]; }};
  config = {{
    _module.types.Task = lib.types.submodule {{ options.localTime = lib.mkEnableOption "it"; }};
    {rest}
  }};
}}{}"#,
            fixture::legacy_flake("b5b7346")
        )
    };
    check([
        (module("$0"), "site job"),
        (module("site.$0"), "tier"),
        (module("site.tier = $0"), "gold tin"),
        (module("job.a.group.a.task.a = { $0 };"), "localTime driver"),
        (module("job.a.group.a.task.a.localTime = $0"), "true"),
    ]);
}

#[test]
fn new_files() {
    for text in ["$0", "jo$0", "{ $0 }", "{ jo$0", "{ lib, ... }: $0", "{ lib, ... }:\n{\n  j$0\n}"] {
        let new = format!("//- new.nix\n{text}\n//- job.nix\n{{ }}");
        check([
            (text.to_owned(), "jobs"),
            (text.to_owned() + FLAKE, "jobs"),
            (new.clone() + FLAKE, "jobs"),
            (new.clone() + &fixture::legacy_flake("b5b7346"), "job !jobs"),
            (new, ""),
        ]);
    }
    let job = complete("$0").unwrap().items.pop().unwrap();
    assert_eq!(fill(&job.snippet.unwrap()), job.text);
    assert_eq!(fixture::describe(&fixture::report(&(job.text + FLAKE))), "");
    check([("{ jobs.web = { $0 }; }", "group"), ("{ job.web.$0 }", "group")]);
}

#[test]
fn other_versions_are_left_out() {
    let module = "{ job.web = { $0 }; }".to_owned() + &fixture::legacy_flake("b5b7346");
    let at = |version| format!("{module}//- nix-nomad-ls.toml\nnomad-version = \"{version}\"");
    check([(at("1.4"), "type !nodePool"), (at("1.8"), "nodePool")]);
}

#[test]
fn nothing_where_no_option_goes() {
    check(in_tasks(&[
        ("# dri$0", ""),
        ("/* dri$0 */", ""),
        ("env = { $0 };", ""),
        ("env.$0", ""),
        ("env.driver = \"$0\";", ""),
        ("user = ({ a, $0 }: a) { };", ""),
        ("user = lib.$0", ""),
        ("user = let dri$0 in 1;", ""),
    ]));
    let beside_jobs = |text: &str| (format!("{}//- other.nix\n{text}{FLAKE}", task("")), "");
    check([
        (task("").replace("lib,", "lib, $0"), "config !lib !jobs"),
        (task("").replace("lib,", "li$0,"), "lib !jobs"),
        beside_jobs("{ pkgs, ... }: { networking.hostName = \"a\"; services.$0 }"),
        beside_jobs("{ pkgs, ... }: { services.nginx = { enable = true; $0 }; }"),
        beside_jobs("{ on.push = { }; jobs.build = { runs-on = \"ubuntu\"; $0 }; }"),
        beside_jobs("{ name = \"CI\"; on.push = { }; jobs.build = { $0 }; }"),
    ]);
}

#[test]
fn hcl_spelling_finds_the_option() {
    for typed in ["kill_t", "killt"] {
        let text = task(&format!("{typed}$0"));
        let found = complete(&text).unwrap();
        assert_eq!(&text[found.range], typed);
        let item = found.items.iter().find(|item| item.label == "killTimeout").unwrap();
        assert!(item.filter_text.as_ref().unwrap_or(&item.label).to_lowercase().starts_with(typed));
    }
}

/// A snippet as an editor leaves it if every tab stop is passed over.
fn fill(snippet: &str) -> String {
    let stop = regex::Regex::new(r"\$\d+|\$\{\d+:([^}]*)\}|\$\{\d+\|([^,|]*)[^|]*\|\}").unwrap();
    stop.replace_all(snippet, "$1$2").into_owned()
}

#[test]
fn snippets_start_from_values_that_work() {
    let inserted = |module: &str, label: &str| {
        let items = complete(&format!("{module}{FLAKE}")).unwrap().items;
        fill(&items.into_iter().find(|item| item.label == label).unwrap().snippet.unwrap())
    };
    let task = "{ jobs.a.group.a.task.a = { $0 }; }";
    assert_eq!(inserted(task, "killTimeout"), "killTimeout = 5 * 1000000000;");
    let with_units = format!("{{ nix-nomad, ... }}: {task}");
    assert_eq!(inserted(&with_units, "killTimeout"), "killTimeout = 5 * nix-nomad.time.second;");
    assert!(inserted(task, "resources").contains("cpu = 100;"));
    assert!(inserted("{ jobs.a.group.a = { $0 }; }", "networks").contains("port.name = {"));
    assert!(inserted("$0", "jobs").starts_with("{ nix-nomad, ... }:\n{"));
    assert!(inserted("{ lib, ... }: $0", "jobs").starts_with("{\n"));
}

#[test]
fn every_snippet_parses() {
    let (mut pending, mut seen) = (vec!["jobs.a = { $0 };".to_owned()], std::collections::BTreeSet::new());
    for driver in ["docker", "exec", "raw_exec", "java", "qemu", "podman"] {
        pending.push(format!("jobs.a.group.a.task.a = {{ driver = \"{driver}\"; config = {{ $0 }}; }};"));
    }
    while let Some(text) = pending.pop() {
        for item in complete(&format!("{{ {text} }}{FLAKE}")).into_iter().flat_map(|found| found.items) {
            let filled = format!("{{ {} }}", fill(&item.snippet.unwrap()));
            let source = nix::Source::new(nix::FileId(0), "/a.nix".into(), filled.clone());
            assert!(
                Parse::new(&filled).error().is_none() && source.lowered().problems.is_empty(),
                "{filled}"
            );
            let inner = match item.detail.as_deref() {
                Some("block") => " = { $0 };",
                Some("list of blocks") => " = [ { $0 } ];",
                Some("set of blocks") => ".a = { $0 };",
                _ => "",
            };
            if seen.insert(item.documentation) && !inner.is_empty() {
                pending.push(text.replace("$0", &(item.label + inner)));
            }
        }
    }
    assert!(seen.len() > 500, "{}", seen.len());
}

#[test]
fn damaged_files_get_sound_answers() {
    let (cases, mut random, mut answers) = (cases::all(), fastrand::Rng::with_seed(7), 0);
    let scraps =
        ["", "\"", "''", "${", "{", "}", "[", ")", ".", ";", "é😀", "\r", "/*", "let ", "\\", "\u{feff}"];
    for _ in 0..150 {
        let mut text = cases[random.usize(..cases.len())].text();
        let place = |text: &str, at: usize| (0..=at).rfind(|&at| text.is_char_boundary(at)).unwrap();
        for _ in 0..random.usize(..3) {
            let start = place(&text, random.usize(..=text.len()));
            let end = if random.u8(..4) == 0 { text.len() } else { place(&text, start + random.usize(..5)) };
            text.replace_range(start..end, scraps[random.usize(..scraps.len())]);
        }
        Fixture::with(&format!("//- job.nix\n{text}{FLAKE}"), |fixture| {
            let (path, text) = fixture.files[0].clone();
            for _ in 0..4 {
                let offset = random.usize(..text.len() + 3);
                if let Some(Completions { range, .. }) = fixture.workspace.complete(&path, offset) {
                    assert!(range.start <= offset && offset <= range.end && !text[range].contains('\n'));
                    answers += 1;
                }
                let hover = fixture.workspace.hover(&path, offset);
                assert!(hover.is_none_or(|hover| text.get(hover.range).is_some()));
            }
        });
    }
    assert!(answers > 100, "{answers}");
}

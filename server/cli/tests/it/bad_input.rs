//! Input that goes past a limit gets a finding, and ordinary files in odd shapes get the ordinary result.

use std::fs;

use nix::limits;

use crate::cli::{Folder, job};

const HELPERS: &str = r#"
  names = count: builtins.genList (n: "n${toString n}") count;
  repeat = count: text: builtins.concatStringsSep "" (builtins.genList (_: text) count);
  twice = count: step: start: builtins.foldl' (value: _: step value) start (names count);
  doubled = count: twice count (text: text + text) "x";
  tree = _: twice 60 (half: [ half half ]) "x";
  endless = n: endless n;
"#;

/// A module with one job, whose group has `options` beside its task `t`.
fn module(name: &str, options: &str) -> String {
    let task = r#"task.t.driver = "docker"; task.t.config.image = "nginx";"#;
    format!("{{ lib, ... }}: let {HELPERS} in {{ jobs.{name}.group.g = {{ {task} {options} }}; }}")
}

/// The bystander's warning shows that it was checked after the others.
fn with_bystander(files: &[(&str, &str)]) -> Folder {
    Folder::with(&[files, &[("z.nix", &job("z;z", ""))]].concat())
}

/// The errors, one to a line.
#[track_caller]
fn errors(folder: &Folder) -> Vec<String> {
    let run = folder.run("--check --output-format concise");
    assert!(run.stdout.contains("z.nix:1:9: warning[semicolon-in-id]") && run.stderr.is_empty(), "{run:#?}");
    run.stdout.lines().filter(|line| line.contains(": error[")).map(str::to_owned).collect()
}

#[track_caller]
fn assert_error(folder: &Folder, wanted: &str) {
    let errors = errors(folder);
    assert!(errors.iter().any(|error| error.contains(wanted)), "no `{wanted}` in {errors:#?}");
}

#[test]
fn each_limit_is_named() {
    let brackets = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    for (value, wanted) in [
        (&*brackets, "limit of 200 levels"),
        ("endless 0", "limit of 30000 levels"),
        ("let a = [ a ]; in a", "limit of 30000 levels"),
        ("doubled 60", "limit of 32 MiB"),
        ("names 9000000000", "limit of 1048576 elements"),
        ("builtins.fromJSON (doubled 25)", "limit of 10000000 steps"),
        ("let text = doubled 24; in map (name: text + name) (names 99)", "limit of 256 MiB"),
    ] {
        let text = module("a", &format!("task.t.config.args = {value};"));
        assert_error(&with_bystander(&[("a.nix", &text)]), wanted);
    }
}

/// Two jobs pass a limit first, so that the third meets its own under a reduced budget.
#[test]
fn values_that_are_vast_only_when_forced_are_stopped() {
    let endless = ["a", "b"].map(|name| module(name, "count = names 9000000000;"));
    for options in [
        "task.t.config.args = tree 0;",
        "task.t.config.args = let all = names 2000; in map (_: all) all;",
        "meta.a = builtins.toJSON (tree 0);",
        "meta.a = toString (tree 0);",
        "task.t.leader = tree 0 == tree 1;",
        "task.t.leader = let all = names 2000; in builtins.all (_: all == all) all;",
        "meta = twice 60 (half: lib.mkMerge [ half half ]) { };",
        r#"task.t.config.args = builtins.split "x*y|x" (doubled 12);"#,
    ] {
        let files = [("a.nix", &*endless[0]), ("b.nix", &endless[1]), ("c.nix", &module("c", options))];
        let folder = with_bystander(&files);
        assert_error(&folder, "the lower limit");
        folder.run("render").assert_fails(1, "the lower limit");
    }
}

#[test]
fn splitting_a_long_text_is_charged_only_for_what_it_reads() {
    let lines = r#"builtins.split "\n" (twice 14 (text: text + text) "${doubled 7}\n")"#;
    let text = module("a", &format!("count = builtins.length ({lines}) / 32769;"));
    assert_eq!(errors(&with_bystander(&[("a.nix", &text)])), [""; 0]);
}

#[test]
fn many_runaway_jobs_leave_room_for_the_last() {
    let jobs = format!(
        "{{ lib, ... }}: let {HELPERS} in {{ jobs = lib.genAttrs (names 100) (_: {{ group.g.meta.a = doubled 60; }}); }}"
    );
    assert_error(&with_bystander(&[("a.nix", &jobs)]), "fix those jobs first");
}

#[test]
fn rules_that_compare_each_part_with_every_other_are_stopped() {
    let uses = r#"task.t.env = lib.genAttrs (names 4000) (name: "\${${name}}");"#;
    assert_error(&with_bystander(&[("a.nix", &module("a", uses))]), "limit of 10000000 reads");
}

#[test]
fn a_flood_of_findings_is_cut_off() {
    let options = "task.t.env = lib.genAttrs (names 10100) (name: throw name);";
    let errors = errors(&with_bystander(&[("a.nix", &module("a", options))]));
    assert_eq!(errors.len(), limits::FINDINGS + 1);
    assert!(errors.iter().any(|error| error.contains("limit of 10000 findings")));
}

#[test]
fn huge_texts_in_small_languages_cause_no_false_error() {
    let template =
        |data| format!(r#"task.t.templates = [ {{ destination = "a"; env = true; data = {data}; }} ];"#);
    for options in [
        template(r#"repeat 20000 "{{ $a := 1 }}{{ $a }}""#),
        template(r#""A=b" + repeat 20000 "\t""#),
        template(r#""A={{ ${repeat 20000 "("}1${repeat 20000 ")"} }}""#),
        r#"constraints = [ { attribute = "\${meta.a}"; operator = "regexp"; value = "[${repeat 20000 "[:"}a]"; } ];"#.into(),
        r#"task.t.config.args = [ (repeat 20000 "\${NOMAD_DC}") ];"#.into(),
        r#"meta.a = doubled 20; networks = [ { mode = "bridge"; hostname = repeat 20000 "\${NOMAD_META_a}"; } ];"#.into(),
    ] {
        assert_eq!(errors(&with_bystander(&[("a.nix", &module("a", &options))])), [""; 0], "{options}");
    }
    let cron =
        format!(r#"jobs.a = {{ type = "batch"; periodic.crons = [ "{} * * * *" ]; }};"#, "1,".repeat(50_000));
    assert_eq!(errors(&with_bystander(&[("a.nix", &job("a", &cron))])), [""; 0]);
}

#[test]
fn import_cycles_end() {
    let [a, b] =
        [("a", "b"), ("b", "a")].map(|(own, other)| job(own, &format!("imports = [ ./{other}.nix ];")));
    let value = module("c", "count = import ./count.nix;");
    let files = [("a.nix", &*a), ("b.nix", &b), ("c.nix", &value), ("count.nix", "import ./count.nix")];
    assert_error(&with_bystander(&files), "error[infinite-recursion]");
}

#[cfg(unix)]
#[test]
fn special_files_link_loops_and_huge_files_are_not_read() {
    use std::{os::unix::fs::symlink, process::Command};

    let folder = with_bystander(&[]);
    let path = |name| folder.path().join(name);
    assert!(Command::new("mkfifo").arg(path("pipe")).status().unwrap().success());
    symlink("loop", path("loop")).unwrap();
    symlink(".", path("here")).unwrap();
    fs::File::create(path("huge")).unwrap().set_len(limits::FILE_BYTES as u64 + 1).unwrap();
    for (file, wanted) in
        [("./pipe", "error[unreadable-file]"), ("./loop", "its links form a loop"), ("./huge", "16 MiB")]
    {
        for reader in ["builtins.readFile", "import"] {
            fs::write(path("a.nix"), module("a", &format!("meta.a = {reader} {file};"))).unwrap();
            assert_error(&folder, wanted);
        }
    }
    fs::rename(path("huge"), path("a.nix")).unwrap();
    assert_error(&folder, "a.nix:1:1: error[limit-exceeded]");
}

#[cfg(target_os = "linux")]
#[test]
fn many_jobs_are_checked_in_a_small_address_space() {
    let jobs: Vec<_> = (0..200).map(|n| (format!("{n}.nix"), job(&format!("j{n}"), ""))).collect();
    let folder = Folder::with(&Vec::from_iter(jobs.iter().map(|(name, text)| (&**name, &**text))));
    let script = ["-c", "ulimit -v 1000000 && exec \"$0\" --check", env!("CARGO_BIN_EXE_nix-nomad-ls")];
    let output = std::process::Command::new("sh").args(script).current_dir(folder.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "Checked 200 jobs: no findings.\n");
}

/// `text` as other editors and systems save it. `#` starts a comment in Nix, HCL and TOML alike.
fn spellings(text: &str) -> [Vec<u8>; 5] {
    [
        text.replace('\n', "\r\n").into(),
        text.replace(' ', "\t").into(),
        text.trim_end().into(),
        format!("{text}# 😀\n").into(),
        [text.as_bytes(), b"# caf\xe9\n"].concat(),
    ]
}

#[test]
fn ordinary_spellings_give_the_ordinary_result() {
    let nix = job("a;b", "\n") + "\n";
    let settings = "[rules]\nsemicolon-in-id = \"error\"\n";
    let folder = Folder::with(&[("mes tâches/é 😀.nix", &nix), ("mes tâches/nix-nomad-ls.toml", settings)]);
    let wanted = folder.run("--check --output-format concise");
    assert!(wanted.stdout.starts_with("mes tâches/é 😀.nix:2:7: error[semicolon-in-id]"), "{wanted:#?}");
    for (name, text) in [("é 😀.nix", &*nix), ("nix-nomad-ls.toml", settings)] {
        for bytes in spellings(text) {
            fs::write(folder.path().join("mes tâches").join(name), &bytes).unwrap();
            assert_eq!(folder.run("--check --output-format concise"), wanted, "{}", bytes.escape_ascii());
        }
    }
}

#[test]
fn ordinary_spellings_of_hcl_give_the_ordinary_module() {
    let (folder, hcl) = (Folder::with(&[]), "job \"a\" {\n  priority = 60\n}\n");
    let wanted = folder.pipe(hcl, "convert -");
    assert!(wanted.stdout.contains("priority = 60;"), "{wanted:#?}");
    for bytes in spellings(hcl).into_iter().chain([format!("\u{feff}{hcl}").into()]) {
        let run = folder.pipe(&bytes, "convert -");
        assert!(
            run.status == 0 && run.stdout.contains("priority = 60;"),
            "{}: {run:#?}",
            bytes.escape_ascii()
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_are_checked_and_fixed() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let folder = Folder::with(&[]);
    let file = folder.path().join(OsStr::from_bytes(b"t\xe2ches/caf\xe9.nix"));
    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(&file, job("a", r#"jobs.a.node_pool = "b";"#)).unwrap();
    assert!(folder.run("--check").stdout.contains("--> t\u{fffd}ches/caf\u{fffd}.nix:1:10"));
    assert_eq!(folder.run("--check --fix").status, 0);
    assert!(fs::read_to_string(file).unwrap().contains("nodePool"));
}

#[test]
fn a_byte_order_mark_is_named_and_removed() {
    let flake = r#"{ outputs = { nix-nomad, ... }: { nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ]; }; }; }"#;
    for (name, text) in [("job.nix", &*job("a", "")), ("job.nix", "{ jobs = { }; }"), ("flake.nix", flake)] {
        let folder = Folder::with(&[(name, &format!("\u{feff}{text}"))]);
        assert!(folder.run(&format!("--check {name}")).stdout.contains("byte order mark"), "{text}");
        assert_eq!(folder.run(&format!("--check --fix {name}")).status, 0, "{text}");
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
}

#[test]
fn a_named_file_with_the_bare_start_of_a_job_has_its_syntax_error() {
    let folder = Folder::with(&[("job.nix", "{ jobs.x = {"), ("other.nix", "{ services.x = {")]);
    assert!(folder.run("--check job.nix").stdout.starts_with("error[syntax-error]"));
    assert_eq!(["--check other.nix", "--check"].map(|words| folder.run(words).status), [0, 0]);
}

#[cfg(unix)]
#[test]
fn a_walk_passes_over_ignored_files_hidden_folders_and_links_to_folders() {
    let bad = job("a", "jobs.a.priority = true;");
    let elsewhere = Folder::with(&[("a.nix", &bad)]);
    let folder =
        with_bystander(&[(".gitignore", "build/\n"), ("build/a.nix", &bad), (".direnv/a.nix", &bad)]);
    std::os::unix::fs::symlink(elsewhere.path(), folder.path().join("result")).unwrap();
    assert_eq!(errors(&folder), [""; 0]);
    assert_eq!(folder.run("--check build/a.nix").status, 1);
}

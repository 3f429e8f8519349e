//! Runs the commands on temporary folders.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use expect_test::expect;
use serde_json::{Value, json};
use tempfile::TempDir;

const CLEAN: &str = r#"{ jobs.web.group.app.task.server = { driver = "docker"; config.image = "nginx"; }; }"#;
pub(crate) const INCOMPLETE: &str = "{ pkgs, ... }: { jobs.api.group.app = pkgs.group; }";

/// A job without faults, apart from what its name or `more` brings.
pub(crate) fn job(name: &str, more: &str) -> String {
    CLEAN.replace("jobs.web", &format!("{more} jobs.\"{name}\""))
}

pub(crate) fn flake(configurations: &[&str]) -> String {
    let define = |name| {
        format!(
            "nomadConfigurations.{name} = nix-nomad.lib.nomadConfiguration {{ modules = [ ./{name}.nix ]; }};"
        )
    };
    let outputs: String = configurations.iter().map(define).collect();
    let input = r#"inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";"#;
    format!("{{ {input} outputs = {{ nix-nomad, ... }}: {{ {outputs} }}; }}")
}

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Folder {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Folder(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn run(&self, words: &str) -> Run {
        run_in(self.path(), words)
    }

    pub(crate) fn pipe(&self, input: impl AsRef<[u8]>, words: &str) -> Run {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        finish(command(self.path(), words).stdin(file.reopen().unwrap()))
    }
}

pub(crate) fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nix-nomad-ls"));
    command.current_dir(folder).args(words.split(' ')).env_remove("CLICOLOR_FORCE");
    command
}

pub(crate) fn run_in(folder: &Path, words: &str) -> Run {
    finish(&mut command(folder, words))
}

pub(crate) fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code().unwrap(), stdout, stderr }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_fails(&self, status: i32, message: &str) {
        assert!(
            self.status == status && self.stdout.is_empty() && self.stderr.contains(message),
            "{self:#?}"
        );
    }
}

#[test]
fn the_example_has_warnings_and_passes() {
    let run = run_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), "--check testdata/example");
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    assert!(
        run.stdout.contains("warning[semicolon-in-id]") && run.stdout.contains("warning[deprecated-option]")
    );
    assert!(run.stdout.ends_with("\nChecked 2 jobs: 2 warnings.\n"), "{}", run.stdout);
}

#[test]
fn full_shows_excerpts_related_places_incomplete_jobs_and_a_summary() {
    let folder = Folder::with(&[
        (
            "default.nix",
            "{\n  imports = [ ./api.nix ./type.nix ./web.nix ];\n  jobs.web.type = \"batch\";\n}",
        ),
        ("api.nix", INCOMPLETE),
        ("type.nix", "{\r\n\tjobs.web.type = \"service\";\r\n}"),
        ("web.nix", CLEAN),
    ]);
    let run = folder.run("--check");
    assert_eq!(run.status, 1);
    expect![[r#"
        error[conflicting-definitions]: `type` is `"batch"` here and `"service"` elsewhere; remove one, or put `lib.mkForce` on the one that should win
         --> default.nix:3:19
          |
        3 |   jobs.web.type = "batch";
          |                   ^^^^^^^
          |
          = note: see https://tristanpemble.github.io/nix-nomad/
        note: the other definition
         --> type.nix:2:18
          |
        2 |     jobs.web.type = "service";
          |                     ---------

        note: the job `api` could not be fully analysed
         |
         = api.nix:1:3: depends on the module argument `pkgs`
         = api.nix:1:33: depends on the module argument `pkgs`, in this option

        Checked 2 jobs (1 incomplete): 1 error.
    "#]].assert_eq(&run.stdout);
}

#[test]
fn check_has_two_spellings_and_takes_flags_anywhere() {
    let folder = Folder::with(&[("render/job.nix", &job("a;b", ""))]);
    let first = folder.run("--check --output-format concise render");
    assert!(first.stdout.starts_with("render/job.nix:1:9: warning[semicolon-in-id]: "), "{first:#?}");
    assert_eq!(first.stdout.lines().count(), 1);
    for words in [
        "check render --output-format=concise",
        "--output-format concise check render",
        "render --output-format concise --check",
        "--color never --output-format concise --check -- render",
    ] {
        assert_eq!(folder.run(words), first, "{words}");
    }
}

#[test]
fn json_counts_characters_and_every_kind_of_line_end() {
    let text = job("a;b", "/* one\r\ntwo\rthree\n é😀 */");
    let report = Folder::with(&[("job.nix", &text)]).run("--check --output-format json").json();
    let finding = json!({
        "file": "job.nix", "line": 4, "column": 13, "end_line": 4, "end_column": 18, "severity": "warning",
        "code": "semicolon-in-id", "message": report["findings"][0]["message"].as_str().unwrap(), "related": [],
        "fixes": [{
            "title": "Change to `a-b`", "safe": false,
            "edits": [{ "file": "job.nix", "line": 4, "column": 13, "end_line": 4, "end_column": 18, "text": "a-b" }],
        }],
    });
    assert_eq!(
        report,
        json!({ "findings": [finding], "jobs": { "checked": 1, "incomplete": 0 }, "incomplete": [] })
    );
}

#[test]
fn a_file_is_judged_in_its_project_and_named_from_the_working_folder() {
    let folder = Folder::with(&[
        ("flake.nix", &flake(&["default"])),
        ("default.nix", r#"{ imports = [ ./jobs/a.nix ./jobs/b.nix ]; jobs.web.type = "batch"; }"#),
        ("jobs/a.nix", &job("web", r#"jobs.web.type = "service";"#)),
        ("jobs/b.nix", &job("not;asked", "")),
    ]);
    let run =
        run_in(&folder.path().join("jobs"), "--check --output-format json a.nix ../jobs/../default.nix");
    let report = run.json();
    let [finding] = report["findings"].as_array().unwrap().as_slice() else { panic!("{run:#?}") };
    let mut files = [&finding["file"], &finding["related"][0]["file"]].map(|file| file.as_str().unwrap());
    files.sort_unstable();
    assert_eq!((run.status, files), (1, ["../default.nix", "a.nix"]));
}

#[test]
fn warnings_and_incomplete_jobs_fail_only_when_denied() {
    let folder = Folder::with(&[("warns.nix", &job("a;b", "")), ("open.nix", INCOMPLETE)]);
    for (words, status) in [
        ("--check", 0),
        ("--check warns.nix --deny-warnings", 1),
        ("--check warns.nix --deny-incomplete", 0),
        ("--check open.nix --deny-warnings", 0),
        ("--check open.nix --deny-incomplete", 1),
    ] {
        assert_eq!(folder.run(words).status, status, "{words}");
    }
    let report = folder.run("--check open.nix --output-format json").json();
    assert_eq!(report["jobs"], json!({ "checked": 1, "incomplete": 1 }));
    assert_eq!(report["incomplete"][0]["job"], "api");
    assert_eq!(report["incomplete"][0]["causes"][0]["message"], "the module argument `pkgs`");
    assert!(folder.run("--check open.nix --output-format concise").stdout.contains("note: the job `api`"));
}

#[test]
fn a_run_without_jobs_says_so() {
    let folder = Folder::with(&[("package.nix", "{ stdenv }: stdenv.mkDerivation { }")]);
    assert_eq!(folder.run("--check").stdout, "Found no job to check.\n");
    let run = folder.run("--check --output-format json");
    assert_eq!((run.status, run.stderr.as_str()), (0, "warning: found no job to check\n"));
    assert_eq!(run.json()["jobs"]["checked"], 0);
    folder.run("render").assert_fails(2, "found no job to render");
}

#[test]
fn wrong_usage_and_missing_paths_exit_with_2() {
    let folder = Folder::with(&[("job.nix", CLEAN)]);
    folder.run("--check job.nix gone.nix").assert_fails(2, "cannot read `gone.nix`");
    folder.run("render gone").assert_fails(2, "cannot read `gone`");
    folder.run("--check --output-format yaml").assert_fails(2, "full, concise, json");
    folder.run("--stdio render").assert_fails(2, "--stdio");
    folder.run("job.nix").assert_fails(2, "Usage:");
}

#[cfg(unix)]
#[test]
fn special_and_unreadable_files_exit_with_2() {
    let folder = Folder::with(&[("job.nix", CLEAN)]);
    assert!(Command::new("mkfifo").arg(folder.path().join("pipe")).status().unwrap().success());
    std::os::unix::fs::symlink("gone", folder.path().join("result")).unwrap();
    folder.run("--check pipe").assert_fails(2, "a device, pipe or socket");
    assert_eq!(folder.run("--check").status, 0);

    for name in ["pipe", "result"] {
        let file = folder.path().join("other.nix");
        fs::rename(folder.path().join(name), file).unwrap();
        folder.run("--check").assert_fails(2, "cannot read `other.nix`");
    }
    fs::write(folder.path().join("nix-nomad-ls.toml"), r#"exclude = ["other.nix"]"#).unwrap();
    assert_eq!(folder.run("--check").status, 0);
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_checked_where_it_lies() {
    let folder = Folder::with(&[("common/job.nix", &job("a;b", "")), ("site/web.nix", CLEAN)]);
    std::os::unix::fs::symlink("../common/job.nix", folder.path().join("site/link.nix")).unwrap();
    for path in ["site/link.nix", "site"] {
        let run = folder.run(&format!("--check --output-format concise {path}"));
        assert!(run.stdout.starts_with("common/job.nix:1:9: warning"), "{path}: {run:#?}");
    }
}

#[test]
fn colour_is_off_in_a_pipe_unless_asked_for() {
    let folder = Folder::with(&[("job.nix", &job("a;b", ""))]);
    assert!(!folder.run("--check").stdout.contains('\x1b'));
    assert!(folder.run("--check --color always").stdout.contains("\x1b["));
}

#[cfg(unix)]
#[test]
fn control_characters_are_never_printed_raw() {
    let nasty = "\x1b]0;\x07\u{9b}\x7f\u{202e}";
    let folder = Folder::with(&[(&format!("{nasty}.nix"), &job(nasty, ""))]);
    for words in [
        "--check",
        "--check --output-format concise",
        "--check --output-format json",
        "--check --output-format github",
        "--check --output-format gitlab",
        "--check --output-format sarif",
        "render",
        "render --job other",
        &format!("explain {nasty}"),
        &format!("--check --{nasty}"),
    ] {
        // With colour on, nothing is stripped on the way out.
        let Run { stdout, stderr, .. } = folder.run(&format!("--color always {words}"));
        let text = stdout + &stderr;
        assert!(text.contains("202e"), "{words}: {text}");
        assert!(!text.contains("\x1b]") && !text.contains(['\x07', '\u{9b}', '\x7f', '\u{202e}']), "{words}");
    }
    assert_eq!(folder.run("render").json()[nasty]["ID"], nasty);
}

#[test]
fn long_lines_are_cut_and_keep_their_column() {
    let padding = format!("/* {} */", "é".repeat(100_000));
    let run = Folder::with(&[("job.nix", &(job("a;b", &padding) + &padding))]).run("--check");
    assert!(run.stdout.len() < 2_000 && run.stdout.contains("--> job.nix:1:100015\n"), "{}", run.stdout);
    assert!(run.stdout.contains("jobs.\"a;b\"") && run.stdout.contains(" ^^^^^\n"), "{}", run.stdout);
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let folder = Folder::with(&[("job.nix", &job("web", "jobs.web.priority = true;"))]);
    for (words, status) in [("--check", 1), ("explain", 0), ("--help", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(folder.path(), words).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(status), Vec::new()), "{words}");
    }
}

#[test]
fn render_prints_or_writes_the_chosen_jobs() {
    let folder = Folder::with(&[("web.nix", CLEAN), ("api.nix", &job("api", ""))]);
    let jobs = folder.run("render").json();
    assert_eq!(jobs["web"]["TaskGroups"][0]["Tasks"][0]["Config"], json!({ "image": "nginx" }));
    assert_eq!(folder.run("render --job api").json(), json!({ "api": jobs["api"] }));
    folder.run("render --job db").assert_fails(2, "no job named `db`; pass `--job` with one of `api`, `web`");

    assert_eq!(folder.run("render --out build/jobs").stdout, "");
    for name in ["api", "web"] {
        let text = fs::read_to_string(folder.path().join(format!("build/jobs/{name}.json"))).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), jobs[name]);
    }
}

#[test]
fn render_lists_configurations_when_none_is_the_default() {
    let folder = Folder::with(&[
        ("flake.nix", &flake(&["dev", "prod"])),
        ("dev.nix", CLEAN),
        ("prod.nix", &job("api", "")),
    ]);
    folder.run("render").assert_fails(2, "one of `dev`, `prod`");
    folder.run("render --configuration test").assert_fails(2, "no configuration named `test`");
    assert_eq!(folder.run("render --configuration prod").json()["api"]["ID"], "api");
}

#[test]
fn render_writes_nothing_if_a_job_name_is_no_file_name() {
    for name in ["../x", "a/b", "/x", "a\\nb", &"x".repeat(300)] {
        let folder = Folder::with(&[("first.nix", &job("!first", "")), ("job.nix", &job(name, ""))]);
        folder.run("render --out out").assert_fails(2, "cannot be a file name");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "{name}");
    }
}

#[test]
fn render_refuses_faults_and_unknown_values() {
    let folder = Folder::with(&[("bad.nix", "{ jobs.web.priority = true; }"), ("open.nix", INCOMPLETE)]);
    folder.run("render bad.nix").assert_fails(1, "--> bad.nix:1:23");
    folder.run("render open.nix").assert_fails(1, "error[unknown-value]");
}

#[test]
fn explain_lists_rules_documents_names_and_suggests() {
    let folder = Folder::with(&[]);
    let list = folder.run("explain").stdout;
    assert!(analysis::rules::all().all(|rule| list.contains(&format!("  {} ", rule.code))));
    assert!(folder.run("explain semicolon-in-id").stdout.contains("CNI_ARGS"));
    assert!(folder.run("explain services.port").stdout.contains("PortLabel"));
    folder.run("explain killTimout").assert_fails(2, "did you mean `killTimeout`?");
}

#[test]
fn help_and_version() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.run("--version").stdout, format!("nix-nomad-ls {}\n", env!("CARGO_PKG_VERSION")));
    assert!(folder.run("--help").stdout.contains("check, --check"));
    assert!(folder.run("--check --help").stdout.contains("--deny-incomplete"));
}

fn needing_fixes(name: &str) -> String {
    job(name, &format!("\r\n# é\r\njobs.{name}.node_pool = 1;\r\n"))
}

#[test]
#[cfg(unix)]
fn fix_changes_only_what_is_safe_in_the_given_paths() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let unsure = job("a;b", "");
    let folder = Folder::with(&[
        ("real/a.nix", &needing_fixes("a")),
        ("other/b.nix", &needing_fixes("b")),
        ("asked/c.nix", &unsure),
    ]);
    let path = |name| folder.path().join(name);
    symlink("../real/a.nix", path("asked/link.nix")).unwrap();
    fs::set_permissions(path("real/a.nix"), fs::Permissions::from_mode(0o751)).unwrap();
    let before = folder.run("--check asked").stdout;
    assert!(
        before.contains("help: Change to `nodePool`") && before.ends_with(" `--fix` would repair 1.\n"),
        "{before}"
    );

    let run = folder.run("--check --fix asked");
    assert_eq!((run.status, &*run.stderr), (0, "Fixed 2 findings in 1 file.\n"));
    assert!(run.stdout.ends_with(": 1 warning.\n"), "{run:#?}");
    assert_eq!(
        ["real/a.nix", "other/b.nix", "asked/c.nix"].map(|name| fs::read_to_string(path(name)).unwrap()),
        [needing_fixes("a").replace("node_pool = 1", "nodePool = \"1\""), needing_fixes("b"), unsure]
    );
    assert_eq!(fs::metadata(path("real/a.nix")).unwrap().permissions().mode() & 0o777, 0o751);
    assert!(path("asked/link.nix").is_symlink() && fs::read_dir(path("real")).unwrap().count() == 1);
}

#[test]
fn diff_shows_the_fixes_and_writes_nothing() {
    let folder = Folder::with(&[("a.nix", &needing_fixes("a")), ("clean.nix", CLEAN)]);
    let run = folder.run("--check --diff");
    assert_eq!(run.status, 1);
    assert!(run.stdout.starts_with("--- a/a.nix\n+++ b/a.nix\n@@ -1,4 +1,4 @@\n"), "{run:#?}");
    assert!(run.stdout.contains("\n-jobs.a.node_pool = 1;\r\n+jobs.a.nodePool = \"1\";\r\n"), "{run:#?}");
    assert_eq!(fs::read_to_string(folder.path().join("a.nix")).unwrap(), needing_fixes("a"));
    assert_eq!(
        folder.run("--check --diff clean.nix"),
        Run { status: 0, stdout: String::new(), stderr: String::new() }
    );
}

#[test]
fn a_file_that_is_not_utf8_is_not_fixed() {
    let (folder, bytes) = (Folder::with(&[]), [b"# \xe9\n", needing_fixes("a").as_bytes()].concat());
    fs::write(folder.path().join("a.nix"), &bytes).unwrap();
    for words in ["--check --fix", "--check --diff"] {
        let run = folder.run(words);
        assert_eq!((run.status, &*run.stderr), (2, "error: cannot fix `a.nix`: it is not valid UTF-8\n"));
    }
    assert_eq!(fs::read(folder.path().join("a.nix")).unwrap(), bytes);
}

#[test]
fn convert_prints_a_module_or_says_why_not() {
    let folder = Folder::with(&[("a.hcl", "variable \"r\" {}\njob \"a\" {\n  region = var.r\n}\n")]);
    let run = folder.run("convert a.hcl --dialect legacy --var r=eu=1");
    assert_eq!(
        (run.status, &*run.stdout),
        (0, "let\n  r = \"eu=1\";\nin\n{\n  job.a = {\n    region = r;\n  };\n}\n")
    );
    let piped = command(folder.path(), "convert - --dialect legacy --var r=eu=1")
        .stdin(fs::File::open(folder.path().join("a.hcl")).unwrap())
        .output();
    assert_eq!(piped.unwrap().stdout, run.stdout.as_bytes());
    folder.run("convert a.hcl").assert_fails(1, "pass `--var r=VALUE`\n --> a.hcl:1:10");
    folder.run("convert a.hcl --var r").assert_fails(2, "expected NAME=VALUE");
    folder.run("convert a.hcl --dialect new").assert_fails(2, "unknown dialect");
    folder.run("convert b.hcl").assert_fails(2, "cannot read `b.hcl`");
}

//! What may be read, and what Git has to say about it.
#![cfg(unix)]

use std::{fs, os::unix::fs::symlink, process::Command};

use crate::cli::{Folder, Run, flake, job, run_in};

const SECRET: &str = "not-a-real-token";

pub(crate) fn git(folder: &std::path::Path, words: &str) {
    let mut git = Command::new("git");
    // A hook that runs the tests points these at the repository of this project.
    git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
    assert!(git.current_dir(folder).args(words.split(' ')).output().unwrap().status.success(), "git {words}");
}

/// A folder with a secret and, beside that, the repository `repo`.
struct Checkout(Folder);

impl Checkout {
    fn with(files: &[(&str, &str)], links: &[(&str, &str)]) -> Checkout {
        let files: Vec<_> = files.iter().map(|(name, text)| (format!("repo/{name}"), *text)).collect();
        let files = files.iter().map(|(name, text)| (&**name, *text));
        let outside = [
            ("secret", SECRET),
            ("private/not-a-real-token.nix", SECRET),
            (".gitignore", "*"),
            (".ignore", "*"),
        ];
        let checkout = Checkout(Folder::with(&Vec::from_iter(files.chain(outside))));
        links.iter().for_each(|(name, target)| symlink(target, checkout.path(name)).unwrap());
        checkout.git("init");
        checkout.git("add -A");
        checkout
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join("repo").join(name)
    }

    fn git(&self, words: &str) {
        git(&self.path(""), words);
    }

    fn run(&self, words: &str) -> Run {
        run_in(&self.path(""), words)
    }

    #[track_caller]
    fn assert_keeps_secret(&self, words: &str) -> Run {
        let run = self.run(words);
        assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{words}: {run:?}");
        run
    }
}

#[test]
fn what_lies_past_the_boundary_is_unknown_and_its_text_shows_nowhere() {
    let links =
        [("link", "../secret"), ("folder", "../private"), ("deep", "folder/../secret"), ("env", ".env")];
    let checkout = Checkout::with(
        &[("flake.nix", &flake(&["default"])), ("default.nix", ""), (".gitignore", ".env\nbuild/")],
        &links,
    );
    fs::create_dir(checkout.path("build")).unwrap();
    for name in [".env", ".git/token", "build/token"] {
        fs::write(checkout.path(name), SECRET).unwrap();
    }
    let files = [
        "../secret",
        "./link",
        "./deep",
        "./folder/not-a-real-token.nix",
        "./.git/token",
        "./.env",
        "./env",
        "./build/token",
    ];
    let reads = files
        .into_iter()
        .flat_map(|file| ["builtins.readFile", "import"].map(|read| format!("{read} {file}")));
    let others = [
        "toString (builtins.attrNames (builtins.readDir ./folder))",
        "toString (builtins.pathExists ../secret)",
    ];
    for read in reads.chain(others.map(String::from)) {
        // The path of a file in the folder is itself the secret, so it is put together out of sight.
        let read =
            read.replace("./folder/not-a-real-token.nix", r#"(./folder + "/not-a-real" + "-token.nix")"#);
        fs::write(
            checkout.path("default.nix"),
            job("web", &format!("jobs.web.priority = builtins.fromJSON ({read});")),
        )
        .unwrap();
        let run = checkout.assert_keeps_secret("check --output-format json");
        assert_eq!((run.status, &run.json()["jobs"]["incomplete"]), (0, &1.into()), "{read}: {run:?}");
        assert_eq!(checkout.assert_keeps_secret("render").status, 1, "{read}");
    }
}

#[test]
fn no_link_or_setting_of_the_repository_leads_out_of_it() {
    let web = job("web", "");
    for link in ["a.nix", "flake.nix", "nix-nomad-ls.toml", "policy.nix"] {
        let settings =
            [("nix-nomad-ls.toml", "policies = [\"policy.nix\", \"../secret\"]\nroots = [\"../secret\"]")];
        let files = [&[("web.nix", &*web)][..], if link == "policy.nix" { &settings } else { &[] }].concat();
        let checkout = Checkout::with(&files, &[(link, "../secret")]);
        assert_eq!(checkout.assert_keeps_secret("check --deny-incomplete").status, 1, "{link}");
        assert_eq!(checkout.assert_keeps_secret(&format!("check {link}")).status, 2, "{link}");
    }
}

#[test]
fn what_the_command_line_or_its_settings_name_is_read() {
    let checkout =
        Checkout::with(&[("web.nix", &job("web", "jobs.web.priority = import ../beside/n.nix;"))], &[]);
    let policy = r#"{ no = { level = "advisory"; check = _: [ { assertion = false; message = import ./text.nix; } ]; }; }"#;
    fs::create_dir(checkout.path("../beside")).unwrap();
    for (name, text) in [
        ("n.nix", "true"),
        ("s.toml", "policies = [\"p.nix\"]"),
        ("p.nix", policy),
        ("text.nix", "\"refused\""),
    ] {
        fs::write(checkout.path(&format!("../beside/{name}")), text).unwrap();
    }
    assert_eq!([".", ". ../beside"].map(|paths| checkout.run(&format!("check {paths}")).status), [0, 1]);
    assert!(checkout.run("check --config ../beside/s.toml").stdout.contains("warning[policy/no]: refused"));
}

#[test]
fn git_ignores_no_tracked_job_and_no_ignore_file_above_the_repository_counts() {
    let faulty = job("web", "jobs.web.priority = true;");
    let checkout = Checkout::with(&[("jobs/nix-nomad-ls.toml", ""), ("jobs/web.nix", &faulty)], &[]);
    fs::write(checkout.path(".gitignore"), "jobs/").unwrap();
    fs::write(checkout.path("jobs/local.nix"), &faulty).unwrap();
    for path in [".", "jobs"] {
        let run = checkout.run(&format!("check --output-format concise {path}"));
        assert!(run.stdout.starts_with("jobs/web.nix:1") && !run.stdout.contains("local.nix"), "{run:?}");
    }
}

#[test]
fn a_file_that_the_flake_cannot_see_is_a_warning_until_it_is_added() {
    let module = job(
        "web",
        "imports = [ ./api.nix ]; jobs.web.meta.a = builtins.readFile ./a.txt; jobs.web.meta.b = builtins.readFile (./b + \"/1\");",
    );
    let checkout = Checkout::with(&[("flake.nix", &flake(&["default"])), ("default.nix", &module)], &[]);
    fs::create_dir(checkout.path("b")).unwrap();
    for (name, text) in [("api.nix", &*job("api", "")), ("a.txt", "a"), ("b/1", "b"), ("notes.txt", "")] {
        fs::write(checkout.path(name), text).unwrap();
    }
    let run = checkout.run("check --output-format concise");
    assert_eq!((run.status, run.stdout.matches("warning[untracked-file]").count()), (0, 3), "{run:?}");
    checkout.git("add api.nix a.txt b");
    assert_eq!(checkout.run("check --deny-warnings").status, 0);
}

#[test]
fn a_module_behind_a_linked_folder_is_loaded_and_takes_its_paths_from_the_link() {
    let web = job("web", "jobs.web.priority = import ../n.nix;");
    let files = [
        ("flake.nix", &*flake(&["default"])),
        ("default.nix", "{ imports = [ ./link/web.nix ]; }"),
        ("a/b/web.nix", &web),
        ("n.nix", "true"),
    ];
    let run = Checkout::with(&files, &[("link", "a/b")]).run("check --output-format concise");
    assert!(
        run.stdout.starts_with("n.nix:1:1: error[wrong-type]") && run.stdout.lines().count() == 1,
        "{run:?}"
    );
}

#[test]
fn ignore_files_hidden_folders_and_links_hide_no_tracked_job_from_a_hard_mandatory_policy() {
    let policy = r#"{ no = { level = "hard-mandatory"; check = job: [ { assertion = false; message = job.name; } ]; }; }"#;
    let jobs = ["ignored", "hidden", "linked"]
        .map(|name| job(name, "").replace("\"docker\";", "\"docker\"; usr = 1;"));
    let files = [
        ("gate.toml", "policies = [\"policy.nix\"]"),
        ("policy.nix", policy),
        ("teams/a/.ignore", "*"),
        ("teams/a/web.nix", &jobs[0]),
        ("teams/.b/web.nix", &jobs[1]),
        ("elsewhere/web.nix", &jobs[2]),
    ];
    let checkout = Checkout::with(&files, &[("teams/c", "../elsewhere"), ("teams/loop", ".")]);
    fs::write(checkout.path("teams/.b/untracked.nix"), job("untracked", "")).unwrap();
    let run = checkout.run("check --config gate.toml --output-format json teams");
    let said: Vec<_> =
        run.json()["findings"].as_array().unwrap().iter().map(|it| it["message"].clone()).collect();
    assert_eq!(said, ["linked", "hidden", "ignored"]);
}

#[test]
fn selecting_a_policy_that_does_not_exist_and_finding_no_job_are_no_pass() {
    let policy = r#"{ owner = { level = "advisory"; check = _: [ ]; }; }"#;
    let folder =
        Folder::with(&[("nix-nomad-ls.toml", "policies = [\"policy.nix\"]"), ("policy.nix", policy)]);
    let run = folder.run("check --select policy/ownre");
    assert!(run.status == 2 && run.stderr.contains("did you mean `policy/owner`?"), "{run:?}");
    assert_eq!(
        ["--select policy/owner", "--deny-incomplete"]
            .map(|flag| folder.run(&format!("check {flag}")).status),
        [0, 1]
    );
}

//! Flake inputs in a store on disk, and the flags that choose others.

use std::path::{Path, PathBuf};

use crate::cli::{Folder, Run, command, finish, job};

const SOURCE: &str = "store/v6sq1f3a5wvay76bvgn7266plbid6vzi-source";

fn recorded(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/inputs").join(name).canonicalize().unwrap()
}

fn run(store: &Path, words: &str) -> Run {
    let read = |name| (name, std::fs::read_to_string(recorded("team").join(name)).unwrap());
    let files = ["flake.nix", "flake.lock", "web.nix"].map(read);
    let team = Folder::with(&files.each_ref().map(|(name, text)| (*name, &**text)));
    finish(command(team.path(), words).env("NIX_STORE_DIR", store))
}

#[test]
fn a_locked_input_is_found_in_a_store_that_is_mounted_elsewhere() {
    let found = run(&recorded("store"), "check --deny-incomplete --deny-warnings");
    assert_eq!(found.status, 0, "{}", found.stdout);
    let absent = run(&recorded("team"), "check --deny-incomplete");
    assert!(absent.status == 1 && absent.stdout.contains("nix flake archive"), "{}", absent.stdout);
}

#[test]
fn a_folder_takes_the_place_of_an_input() {
    let copy = std::fs::read_to_string(recorded(SOURCE).join("nomad/flake.nix")).unwrap();
    let module = std::fs::read_to_string(recorded(SOURCE).join("nomad/module.nix")).unwrap();
    let files =
        [("flake.nix", &*copy.replace(">= 64", ">= 512")), ("module.nix", &module), ("nomad/web.tmpl", "")];
    let platform = Folder::with(&files);
    let words =
        format!("check --output-format concise --override-input platform path:{}", platform.path().display());
    let stricter = run(&recorded("store"), &words);
    assert!(stricter.stdout.starts_with("web.nix:4:19: error[thrown]"), "{}", stricter.stdout);
    assert_eq!(run(&recorded("store"), "check --override-input platform nowhere").status, 2);
}

#[test]
fn the_command_line_chooses_the_version_of_nomad() {
    let job = job("web", "jobs.web.group.app.disconnect.replace = true;");
    let folder = Folder::with(&[("job.nix", &job), ("nix-nomad-ls.toml", "nomad-version = \"1.10\"")]);
    let statuses =
        ["check", "check --nomad-version 1.7", "check --nomad-version x"].map(|it| folder.run(it).status);
    assert_eq!(statuses, [0, 1, 2]);
}

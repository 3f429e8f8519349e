//! What `render --out` removes, and what it leaves.

use std::fs;

use crate::cli::Folder;

const FLAKE: &str = r#"{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./main.nix ]; };
    nomadConfigurations.other = nix-nomad.lib.nomadConfiguration { modules = [ ./other.nix ]; };
  };
}"#;

fn project(jobs: &[&str]) -> Folder {
    let folder = Folder::with(&[("flake.nix", FLAKE), ("other.nix", "{ }")]);
    define(&folder, "main.nix", jobs);
    render(&folder, "");
    folder
}

fn define(folder: &Folder, module: &str, jobs: &[&str]) {
    let jobs: String =
        jobs.iter().map(|job| format!("jobs.{job}.group.g.task.t.driver = \"exec\"; ")).collect();
    fs::write(folder.path().join(module), format!("{{ {jobs}}}")).unwrap();
}

/// Renders, and gives what `out/*` then matches.
#[track_caller]
fn render(folder: &Folder, more: &str) -> Vec<String> {
    let run = folder.run(format!("render --out out {more}").trim_end());
    assert_eq!(run.status, 0, "{run:#?}");
    let entries = fs::read_dir(folder.path().join("out")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

#[test]
fn a_job_that_is_gone_is_removed_by_a_full_render_only() {
    let folder = project(&["old", "web"]);
    define(&folder, "main.nix", &["web"]);
    assert_eq!(render(&folder, "--job web"), ["old.json", "web.json"]);
    assert_eq!(render(&folder, "flake.nix --configuration default"), ["web.json"]);
    define(&folder, "main.nix", &[]);
    assert_eq!(render(&folder, ""), [""; 0]);
}

#[test]
fn a_job_that_its_module_has_rendered_since_is_removed() {
    let folder = project(&["old", "web"]);
    define(&folder, "main.nix", &["old", "web", r#"old.region = "eu"; jobs.new"#]);
    render(&folder, "main.nix");
    define(&folder, "main.nix", &["new", "web"]);
    assert_eq!(render(&folder, ""), ["new.json", "web.json"]);
}

#[test]
fn a_refused_render_removes_nothing() {
    let folder = project(&["old"]);
    fs::write(folder.path().join("main.nix"), "{ jobs.web.priority = true; }").unwrap();
    folder.run("render --out out").assert_fails(1, "nothing was rendered");
    assert!(folder.path().join("out/old.json").exists());
}

#[test]
fn edited_and_unrecorded_files_stay() {
    let folder = project(&["edited", "web"]);
    let out = folder.path().join("out");
    fs::copy(out.join("web.json"), out.join("copy.json")).unwrap();
    fs::write(out.join("edited.json"), "{}").unwrap();
    define(&folder, "main.nix", &["web"]);
    assert!(folder.run("render --out out").stderr.contains("has been edited"));
    assert_eq!(render(&folder, ""), ["copy.json", "edited.json", "web.json"]);
}

#[test]
fn configurations_that_share_a_folder_keep_each_others_jobs() {
    let folder = project(&["both", "web"]);
    define(&folder, "other.nix", &["api", "both"]);
    assert_eq!(render(&folder, "--configuration other"), ["api.json", "both.json", "web.json"]);
    define(&folder, "main.nix", &[]);
    assert_eq!(render(&folder, ""), ["api.json", "both.json"]);
    define(&folder, "other.nix", &["api"]);
    assert_eq!(render(&folder, "--configuration other"), ["api.json"]);
}

#[test]
fn a_record_that_was_tampered_with_removes_nothing() {
    let folder = project(&["old", "web"]);
    let (record, outside) =
        (folder.path().join("out/.nix-nomad-ls-rendered"), folder.path().join("old.json"));
    fs::copy(folder.path().join("out/old.json"), &outside).unwrap();
    define(&folder, "main.nix", &["web"]);
    for text in [fs::read_to_string(&record).unwrap().replace("\"old\"", "\"../old\""), "[".to_owned()] {
        fs::write(&record, text).unwrap();
        assert_eq!(render(&folder, ""), ["old.json", "web.json"]);
        assert!(outside.exists());
    }
}

#[cfg(unix)]
#[test]
fn links_are_not_followed() {
    let folder = project(&["old", "web"]);
    let at = |name: &str| folder.path().join(name);
    for name in ["old.json", "web.json"] {
        fs::rename(at("out").join(name), at(name)).unwrap();
        std::os::unix::fs::symlink(at(name), at("out").join(name)).unwrap();
    }
    fs::write(at("web.json"), "mine").unwrap();
    define(&folder, "main.nix", &["web"]);
    assert_eq!(render(&folder, ""), ["old.json", "web.json"]);
    assert!(at("old.json").exists() && !at("out/web.json").is_symlink());
    assert_eq!(fs::read_to_string(at("web.json")).unwrap(), "mine");
}

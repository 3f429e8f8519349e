//! Findings across files and folders, as buffers and the disk change.

use std::fs;

use serde_json::json;

use crate::lsp_client::{Editor, codes, job};

const HELPED: &str = "count = (import ./helper.nix).replicas;";
const HELPER: &str = "{ replicas = 2; }";

fn with_watchers(files: &[(&str, &str)]) -> Editor {
    let watchers = json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
    let mut editor = Editor::with_capabilities(files, watchers);
    let request = editor.wait_for(|message| message["method"] == "client/registerCapability");
    assert_eq!(
        request["params"]["registrations"][0]["registerOptions"]["watchers"][0]["globPattern"],
        "**/*"
    );
    editor.send(json!({ "id": request["id"], "result": null }));
    editor
}

fn report_change(editor: &mut Editor, name: &str, kind: u8) {
    editor.notify(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [{ "uri": editor.uri(name), "type": kind }] }),
    );
}

#[test]
fn a_helpers_buffer_bears_on_a_job_that_is_not_open() {
    let mut editor = Editor::with_files(&[("job.nix", &job(HELPED)), ("helper.nix", HELPER)]);
    editor.open("helper.nix", HELPER);
    editor.edit("helper.nix", (0, 2), (0, 10), "copies");
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["missing-attribute"]);
    editor.edit("helper.nix", (0, 2), (0, 8), "replicas");
    assert!(editor.diagnostics("job.nix").is_empty());

    editor.replace("helper.nix", "{ }");
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["missing-attribute"]);
    editor.tell("didClose", "helper.nix");
    assert!(editor.diagnostics("job.nix").is_empty());
}

#[test]
fn watchers_report_an_import_that_comes_and_goes() {
    let mut editor = with_watchers(&[("job.nix", &job(HELPED))]);
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["unreadable-file"]);
    editor.write("helper.nix", HELPER);
    report_change(&mut editor, "helper.nix", 1);
    assert!(editor.diagnostics("job.nix").is_empty());
    fs::remove_file(editor.path("helper.nix")).unwrap();
    report_change(&mut editor, "helper.nix", 3);
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["unreadable-file"]);
}

#[test]
fn watchers_report_data_files_too() {
    let line = "count = (builtins.fromJSON (builtins.readFile ./size.json)).replicas;";
    let mut editor = with_watchers(&[("job.nix", &job(line)), ("size.json", "{}")]);
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["missing-attribute"]);
    editor.write("size.json", r#"{ "replicas": 2 }"#);
    report_change(&mut editor, "size.json", 2);
    assert!(editor.diagnostics("job.nix").is_empty());
}

#[test]
fn file_operations_update_findings() {
    let mut editor = Editor::with_files(&[("old/job.nix", &job(HELPED))]);
    assert_eq!(codes(&editor.diagnostics("old/job.nix")), ["unreadable-file"]);

    fs::rename(editor.path("old"), editor.path("new")).unwrap();
    let renamed = json!({ "oldUri": editor.uri("old"), "newUri": editor.uri("new") });
    editor.notify("workspace/didRenameFiles", json!({ "files": [renamed] }));
    assert!(editor.diagnostics("old/job.nix").is_empty());
    assert_eq!(codes(&editor.diagnostics("new/job.nix")), ["unreadable-file"]);

    let helper = json!({ "files": [{ "uri": editor.uri("new/helper.nix") }] });
    editor.write("new/helper.nix", HELPER);
    editor.notify("workspace/didCreateFiles", helper.clone());
    assert!(editor.diagnostics("new/job.nix").is_empty());
    fs::remove_file(editor.path("new/helper.nix")).unwrap();
    editor.notify("workspace/didDeleteFiles", helper);
    assert_eq!(codes(&editor.diagnostics("new/job.nix")), ["unreadable-file"]);
}

#[test]
fn without_watchers_saving_and_opening_reread_the_disk() {
    for has_folder in [true, false] {
        let mut editor = Editor::spawn(&[("job.nix", &job(HELPED))]);
        editor.initialize(json!({ "capabilities": {}, "rootUri": has_folder.then(|| editor.uri("")) }));
        let version = editor.open("job.nix", &job(HELPED));
        assert_eq!(codes(&editor.diagnostics_of_version("job.nix", version)), ["unreadable-file"]);
        editor.write("helper.nix", HELPER);
        editor.tell("didSave", "job.nix");
        assert!(editor.diagnostics_of_version("job.nix", version).is_empty());
        editor.write("helper.nix", "{ }");
        editor.open("notes.nix", "{ }");
        assert_eq!(codes(&editor.diagnostics_of_version("job.nix", version)), ["missing-attribute"]);
    }
}

#[test]
fn unchanged_diagnostics_are_not_sent_again() {
    let mut editor = Editor::with_files(&[("job.nix", &job("count = true;"))]);
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["wrong-type"]);
    editor.open("notes.nix", "1");
    for text in ["2", "3", "4"] {
        let version = editor.replace("notes.nix", text);
        assert!(editor.diagnostics_of_version("notes.nix", version).is_empty());
    }
    assert!(!editor.has_unread_diagnostics("job.nix"));
}

#[test]
fn without_a_folder_an_open_file_brings_in_its_project() {
    let mut editor = Editor::spawn(&[(".git/HEAD", ""), ("jobs/job.nix", &job("count = true;"))]);
    editor.initialize(json!({ "capabilities": {} }));
    editor.open("notes.nix", "{ }");
    assert_eq!(codes(&editor.diagnostics("jobs/job.nix")), ["wrong-type"]);
    editor.tell("didClose", "notes.nix");
    assert!(editor.diagnostics("jobs/job.nix").is_empty());
}

#[test]
fn a_root_uri_serves_as_the_folder() {
    let mut editor = Editor::spawn(&[("jobs/job.nix", &job("count = true;"))]);
    editor.initialize(json!({ "capabilities": {}, "rootUri": editor.uri("") }));
    assert_eq!(codes(&editor.diagnostics("jobs/job.nix")), ["wrong-type"]);
}

#[test]
fn folders_come_and_go() {
    let faulty = job("count = true;");
    let mut editor = Editor::spawn(&[("a/job.nix", &faulty), ("b/job.nix", &faulty), ("c/job.nix", &faulty)]);
    editor.initialize(
        json!({ "capabilities": {}, "workspaceFolders": [editor.folder("a"), editor.folder("b")] }),
    );
    assert_eq!(codes(&editor.diagnostics("a/job.nix")), ["wrong-type"]);
    assert_eq!(codes(&editor.diagnostics("b/job.nix")), ["wrong-type"]);
    let event = json!({ "added": [editor.folder("c")], "removed": [editor.folder("a")] });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    assert!(editor.diagnostics("a/job.nix").is_empty());
    assert_eq!(codes(&editor.diagnostics("c/job.nix")), ["wrong-type"]);
    assert!(!editor.has_unread_diagnostics("b/job.nix"));
}

#[test]
fn a_change_in_a_folder_that_tools_write_to_counts_if_a_job_reads_it() {
    let mut editor =
        with_watchers(&[("job.nix", &job(&HELPED.replace("./", "./target/"))), ("target/helper.nix", "{ }")]);
    assert_eq!(codes(&editor.diagnostics("job.nix")), ["missing-attribute"]);
    editor.write("target/helper.nix", HELPER);
    report_change(&mut editor, "target/helper.nix", 2);
    assert!(editor.diagnostics("job.nix").is_empty());
}

#[cfg(unix)]
#[test]
fn changes_that_no_client_reports_show_above_the_folder_and_behind_links() {
    for import in ["../lib/", "./link/"] {
        let job = job(&HELPED.replace("./", import));
        let mut editor = Editor::spawn(&[
            (".git/HEAD", ""),
            ("app/nix-nomad-ls.toml", ""),
            ("app/job.nix", &job),
            ("lib/helper.nix", "{ }"),
        ]);
        std::os::unix::fs::symlink("../lib", editor.path("app/link")).unwrap();
        editor.initialize(json!({ "capabilities": {}, "rootUri": editor.uri("app") }));
        assert_eq!(codes(&editor.diagnostics("app/job.nix")), ["missing-attribute"]);
        editor.write("lib/helper.nix", HELPER);
        assert!(editor.diagnostics("app/job.nix").is_empty());
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_opened_through_a_link_keeps_the_clients_spelling() {
    let mut editor = Editor::spawn(&[("real/job.nix", &job(HELPED)), ("real/helper.nix", HELPER)]);
    std::os::unix::fs::symlink("real", editor.path("link")).unwrap();
    editor.initialize(json!({ "capabilities": {}, "rootUri": editor.uri("link") }));
    editor.open("link/helper.nix", "{ }");
    assert_eq!(codes(&editor.diagnostics("link/job.nix")), ["missing-attribute"]);
}

#[test]
fn adding_a_file_to_git_ends_its_warning() {
    let mut editor =
        Editor::spawn(&[("flake.nix", &crate::cli::flake(&["default"])), ("default.nix", &job(""))]);
    crate::reading::git(&editor.path(""), "init");
    crate::reading::git(&editor.path(""), "add flake.nix");
    editor.initialize(json!({ "capabilities": {}, "rootUri": editor.uri("") }));
    assert_eq!(codes(&editor.diagnostics("flake.nix")), ["untracked-file"]);
    crate::reading::git(&editor.path(""), "add default.nix");
    assert!(editor.diagnostics("flake.nix").is_empty());
}

//! The code lens on a changed job, and the diff that it opens.

use std::fs;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::{
    diff::COMMIT,
    lsp_client::{Editor, job, range},
    reading::git,
};

const JOB: &str = "web.nix";

fn lenses(editor: &mut Editor) -> Vec<Value> {
    let answer =
        editor.request("textDocument/codeLens", json!({ "textDocument": { "uri": editor.uri(JOB) } }));
    answer.as_array().cloned().unwrap_or_default()
}

fn titles(editor: &mut Editor) -> Vec<Value> {
    lenses(editor).into_iter().map(|mut lens| lens["command"]["title"].take()).collect()
}

fn in_repository(capabilities: Value) -> Editor {
    let mut editor = Editor::spawn(&[(JOB, &job(""))]);
    ["init -q", "add -A", COMMIT].into_iter().for_each(|words| git(&editor.path(""), words));
    editor.initialize(json!({ "capabilities": capabilities, "workspaceFolders": [editor.folder("")] }));
    editor.open(JOB, &job(""));
    editor
}

#[test]
fn a_lens_follows_unsaved_edits_and_opens_the_diff() {
    let mut editor = in_repository(json!({ "window": { "showDocument": { "support": true } } }));
    assert!(titles(&mut editor).is_empty());
    editor.replace(JOB, &job("count = 2;"));
    assert_eq!(titles(&mut editor), ["updates in place"]);
    editor.replace(JOB, &job("cuont = 2;"));
    assert!(titles(&mut editor).is_empty());
    editor.replace(JOB, &job("").replace("jobs.web", "jobs.site"));
    assert_eq!(titles(&mut editor), ["new job"]);

    editor.replace(JOB, &job(r#"meta.a = "1";"#));
    let lens = lenses(&mut editor).remove(0);
    assert_eq!(
        (&lens["range"], &lens["command"]["title"]),
        (&range((1, 7), (1, 10)), &json!("restarts 1 group"))
    );
    editor.request("workspace/executeCommand", lens["command"].clone());
    let shown = editor.wait_for(|message| message["method"] == "window/showDocument");
    let file = Url::parse(shown["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains("  group.app.meta.a (restarts, web.nix:3)\n"), "{text}");
}

#[test]
fn a_commit_takes_the_lens_away() {
    let mut editor = in_repository(json!({ "workspace": { "codeLens": { "refreshSupport": true } } }));
    editor.replace(JOB, &job("count = 2;"));
    assert_eq!(lenses(&mut editor).len(), 1);
    editor.write(JOB, &job("count = 2;"));
    git(&editor.path(""), &format!("{COMMIT} -a"));
    editor.wait_for(|message| message["method"] == "workspace/codeLens/refresh");
    assert!(lenses(&mut editor).is_empty());
}

#[test]
fn there_is_no_lens_outside_a_repository_or_if_it_is_turned_off() {
    let mut outside = Editor::with_files(&[]);
    outside.open(JOB, &job(""));
    assert!(lenses(&mut outside).is_empty());
    let mut editor = in_repository(json!({}));
    editor.replace(JOB, &job("count = 2;"));
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "codeLens": false } }));
    assert!(lenses(&mut editor).is_empty());
}

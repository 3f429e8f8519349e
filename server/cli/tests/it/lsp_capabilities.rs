//! A client gets only what it has declared.

use serde_json::{Value, json};

use crate::lsp_client::{Editor, range};

const JOB: &str = r#"{ jobs.web = { type = "batch";
periodic.cron = "@daily";
group.g.task.t = { driver = "docker"; config.image = "a:1"; }; }; }"#;

/// The editor, the version of its open job, and the actions on the deprecated option.
fn actions(capabilities: Value) -> (Editor, i64, Value) {
    let mut editor = Editor::with_only(&[], capabilities);
    let version = editor.open("job.nix", JOB);
    let document = json!({ "uri": editor.uri("job.nix") });
    let params = json!({ "textDocument": document, "range": range((1, 10), (1, 10)), "context": { "diagnostics": [] } });
    let actions = editor.request("textDocument/codeAction", params);
    (editor, version, actions)
}

#[test]
fn a_client_that_declares_nothing_gets_the_plainest_answers() {
    let (mut editor, _, actions) = actions(json!({}));
    let actions = actions.as_array().unwrap();
    assert!(
        !actions.is_empty() && actions.iter().all(|it| it["command"].is_string() && it["edit"].is_null())
    );

    let published = editor.wait_for(|message| message["params"]["diagnostics"][0].is_object());
    let diagnostic = published["params"]["diagnostics"][0].as_object().unwrap();
    assert_eq!(Vec::from_iter(diagnostic.keys().filter(|key| key.len() > 7 || *key == "tags")), ["severity"]);

    let at = json!({ "textDocument": { "uri": editor.uri("job.nix") }, "position": { "line": 1, "character": 10 } });
    let hover = editor.request("textDocument/hover", at)["contents"].take();
    let text = hover["value"].as_str().unwrap();
    assert!(hover["kind"] == "plaintext" && text.contains("cron") && !text.contains(['`', '[']), "{text}");
}

#[test]
fn a_client_without_action_literals_fixes_through_a_command() {
    let capabilities =
        json!({ "workspace": { "applyEdit": true, "workspaceEdit": { "documentChanges": true } } });
    let (mut editor, version, actions) = actions(capabilities);
    editor.request("workspace/executeCommand", actions[0].clone());
    let asked = editor.wait_for(|message| message["method"] == "workspace/applyEdit");
    let change = &asked["params"]["edit"]["documentChanges"][0];
    assert_eq!(change["textDocument"]["version"], version);
    assert!(change["edits"].to_string().contains("crons"), "{change}");
}

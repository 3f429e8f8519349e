//! Cancellation, and the ways in which the server ends.

use serde_json::{Value, json};

use crate::lsp_client::{Editor, codes, job};

fn started() -> Editor {
    let mut editor = Editor::spawn(&[]);
    editor.initialize(json!({ "capabilities": {} }));
    editor
}

#[test]
fn exit_after_shutdown_is_a_success() {
    let mut editor = started();
    assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
    let late = editor.start_request("textDocument/hover", editor.at("job.nix", (0, 0)));
    assert_eq!(editor.reply(late)["error"]["code"], -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.exit_code(), Some(0));
}

#[test]
fn exit_without_shutdown_is_a_failure() {
    let mut editor = started();
    editor.send(json!({ "method": "exit" }));
    assert_eq!(editor.exit_code(), Some(1));
}

#[test]
fn the_server_ends_with_its_input() {
    for (shut_down, code) in [(true, 0), (false, 1)] {
        // The server's request to watch files stays unanswered.
        let watchers = json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
        let mut editor = Editor::with_capabilities(&[], watchers);
        if shut_down {
            editor.send(json!({ "id": 99, "method": "shutdown" }));
        }
        editor.close_input();
        assert_eq!(editor.exit_code(), Some(code));
    }
}

#[test]
fn a_malformed_message_gets_a_parse_error_and_ends_the_server() {
    let mut editor = started();
    editor.send_text("{ \"jsonrpc\": ");
    editor.wait_for(|message| message["error"]["code"] == -32700);
    assert_eq!(editor.exit_code(), Some(1));
}

#[cfg(unix)]
#[test]
fn the_server_ends_with_its_editor() {
    use std::process::{Command, Stdio};

    let mut process = Command::new(env!("CARGO_BIN_EXE_nix-nomad-ls")).stdin(Stdio::piped()).spawn().unwrap();
    let mut editor = Editor::spawn(&[]);
    editor.initialize(json!({ "capabilities": {}, "processId": process.id() }));
    editor.open("job.nix", &job(""));
    assert!(editor.diagnostics("job.nix").is_empty());
    // Waiting closes its input, which ends it.
    process.wait().unwrap();
    assert_eq!(editor.exit_code(), Some(1));
}

/// True, after a long evaluation.
const SLOW: &str = "builtins.foldl' (sum: n: sum + n) 0 (builtins.genList (n: n) 500000) > 0";

#[test]
fn a_request_interrupts_a_check_which_is_then_redone() {
    let mut editor = started();
    editor.open("quick/job.nix", &job("count = 1;"));
    editor.open("slow/job.nix", &job(&format!("count = {SLOW};")));
    for _ in 0..3 {
        assert!(editor.ask("hover", "quick/job.nix", (2, 2)).is_object());
    }
    assert!(!editor.has_unread_diagnostics("slow/job.nix"));
    assert_eq!(codes(&editor.diagnostics("slow/job.nix")), ["wrong-type"]);
}

#[test]
fn a_waiting_request_can_be_cancelled() {
    let mut editor = started();
    editor.open("job.nix", &job(&format!("restart = if {SLOW} then {{\nattempts = 1; }} else {{ }};")));
    let inside = (3, 2);
    let running = editor.start_request("textDocument/hover", editor.at("job.nix", inside));
    let waiting = editor.start_request("textDocument/hover", editor.at("job.nix", inside));
    editor.notify("$/cancelRequest", json!({ "id": waiting }));
    assert_eq!(editor.reply(waiting)["error"]["code"], -32800);
    assert!(editor.reply(running)["result"].is_object());
}

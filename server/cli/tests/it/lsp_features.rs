//! Navigation, hints, symbols, a job's JSON, progress and the editor's settings.

use std::fs;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::lsp_client::{Editor, codes, job, range};

const JOB: &str = "job.nix";

fn document(editor: &Editor) -> Value {
    json!({ "textDocument": { "uri": editor.uri(JOB) }, "range": range((0, 0), (99, 0)), "context": { "diagnostics": [] } })
}

fn hints(editor: &mut Editor) -> Value {
    editor.request("textDocument/inlayHint", document(editor))
}

/// Answers the server's next request or takes its next notification, and gives the parameters.
fn serve(editor: &mut Editor, method: &str, result: Value) -> Value {
    let mut message = editor.wait_for(|message| message["method"] == method);
    if !message["id"].is_null() {
        editor.send(json!({ "id": message["id"], "result": result }));
    }
    message["params"].take()
}

#[test]
fn an_option_leads_to_the_definition_that_wins() {
    let root = "{ lib, ... }: {\n  imports = [ ./job.nix ];\n  jobs.web.group.app.count = lib.mkForce 3;\n}";
    let files =
        [("root.nix", root), ("nix-nomad-ls.toml", "roots = [\"root.nix\"]"), (JOB, &job("count = 1;"))];
    let mut editor = Editor::with_files(&files);
    editor.open(JOB, &job("count = 1;"));
    let wanted = json!([{ "uri": editor.uri("root.nix"), "range": range((2, 21), (2, 26)) }]);
    assert_eq!(editor.ask("definition", JOB, (2, 1)), wanted);
    let hover = editor.ask("hover", JOB, (2, 1))["contents"]["value"].to_string();
    assert!(hover.contains("3, set at root.nix:3 with mkForce"), "{hover}");
}

#[test]
fn parameters_and_units_are_completed() {
    let mut editor = Editor::with_files(&[("size.nix", "{ megabytes }: { sizeMb = megabytes; }")]);
    editor.open(JOB, &job("ephemeralDisk = import ./size.nix { };\nshutdownDelay = 5 * time.;"));
    assert_eq!(editor.ask("completion", JOB, (2, 35))["items"][0]["label"], "megabytes");
    assert_eq!(editor.ask("completion", JOB, (3, 25))["items"][0]["label"], "second");
}

#[test]
fn symbols_are_nested_for_clients_that_can_show_that() {
    let nested =
        json!({ "textDocument": { "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } } });
    let mut editor = Editor::with_capabilities(&[(JOB, &job(""))], nested);
    let symbols = editor.request("textDocument/documentSymbol", document(&editor));
    assert_eq!((&symbols[0]["name"], &symbols[0]["range"]), (&json!("web"), &range((1, 2), (4, 4))));
    assert_eq!(symbols[0]["children"][0]["children"][0]["selectionRange"], range((3, 9), (3, 15)));
    let found = editor.request("workspace/symbol", json!({ "query": "SRV" }));
    assert_eq!((&found[0]["name"], &found[0]["containerName"]), (&json!("server"), &json!("web / app")));

    let mut editor = Editor::with_files(&[(JOB, &job(""))]);
    assert_eq!(editor.request("textDocument/documentSymbol", document(&editor))[2]["containerName"], "app");
}

#[test]
fn other_nix_files_get_no_answers() {
    let mut editor = Editor::with_files(&[]);
    editor.open(JOB, "{ services.web.killTimeout = 90000000000; }");
    assert_eq!(hints(&mut editor), Value::Null);
    assert_eq!(editor.request("textDocument/documentSymbol", document(&editor)), Value::Null);
    assert_eq!(editor.request("workspace/symbol", json!({ "query": "" })), Value::Null);
    assert_eq!(editor.ask("definition", JOB, (0, 17)), Value::Null);
}

#[test]
fn a_job_is_rendered_or_the_reason_is_given() {
    let mut editor = Editor::with_files(&[(JOB, &job("count = 2;"))]);
    let argument = json!({ "uri": editor.uri(JOB), "position": { "line": 2, "character": 0 } });
    let call = json!({ "command": "nix-nomad-ls.renderJob", "arguments": [argument] });
    let rendered = editor.request("workspace/executeCommand", call.clone());
    assert_eq!(rendered["name"], "web");
    assert!(rendered["json"].as_str().unwrap().contains("\"Count\": 2"));

    editor.open(JOB, &job("count = true;"));
    let wrong = [json!({ "command": "nix-nomad-ls.renderJob" }), json!({ "command": "other" }), call];
    for (call, reason) in wrong.into_iter().zip(["takes one argument", "no command", "job.nix:3"]) {
        let id = editor.start_request("workspace/executeCommand", call);
        assert!(editor.reply(id)["error"]["message"].as_str().unwrap().contains(reason));
    }
}

#[test]
fn an_action_shows_a_job_in_a_private_file() {
    let mut editor =
        Editor::with_capabilities(&[], json!({ "window": { "showDocument": { "support": true } } }));
    editor.open(JOB, &job("").replace("jobs.web", "jobs.\"../web\""));
    let mut params = document(&editor);
    params["range"] = range((3, 5), (3, 5));
    let actions = editor.request("textDocument/codeAction", params);
    let action =
        actions.as_array().unwrap().iter().find(|it| it["title"] == "Show the JSON of job ../web").unwrap();
    editor.request("workspace/executeCommand", action["command"].clone());

    let shown = serve(&mut editor, "window/showDocument", json!({ "success": false }));
    let file = Url::parse(shown["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert_eq!(file.file_name().unwrap(), "___web.nomad.json");
    assert!(fs::read_to_string(&file).unwrap().contains("nginx:1.27"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.parent().unwrap().metadata().unwrap()) & 0o077, 0);
    let told = serve(&mut editor, "window/showMessage", Value::Null);
    assert!(told["message"].as_str().unwrap().ends_with(file.to_str().unwrap()));

    editor.close_input();
    editor.exit_code();
    assert!(!file.exists());
}

#[test]
fn an_action_shows_what_a_task_will_see() {
    let mut editor =
        Editor::with_capabilities(&[], json!({ "window": { "showDocument": { "support": true } } }));
    editor.open(JOB, r#"{ jobs.web.group.app.task.server = { driver = "docker"; config.image = "a:1"; }; }"#);
    let mut params = document(&editor);
    params["range"] = range((0, 40), (0, 40));
    let actions = editor.request("textDocument/codeAction", params);
    let action = actions.as_array().unwrap().last().unwrap();
    assert_eq!(action["title"], "Show what task server will see");
    editor.request("workspace/executeCommand", action["command"].clone());
    let shown = serve(&mut editor, "window/showDocument", json!({ "success": true }));
    let file = Url::parse(shown["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert!(fs::read_to_string(file).unwrap().contains("NOMAD_TASK_NAME=server"));
}

#[test]
fn settings_apply_without_a_restart() {
    let mut editor = Editor::spawn(&[]);
    editor.initialize(json!({ "capabilities": {}, "initializationOptions": { "inlayHints": false } }));
    editor.open(JOB, &job("shutdownDelay = 90000000000;"));
    assert_eq!(hints(&mut editor), Value::Null);
    let version = editor.edit(JOB, (3, 0), (3, 0), ",");
    assert_eq!(codes(&editor.diagnostics_of_version(JOB, version)), ["syntax-error"]);

    let settings = json!({ "nix-nomad-ls": { "inlayHints": true, "syntaxErrors": false } });
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": settings }));
    assert!(editor.diagnostics_of_version(JOB, version).is_empty());
    let hint = hints(&mut editor)[0].take();
    assert_eq!(
        (&hint["label"], &hint["position"]),
        (&json!("1m30s"), &json!({ "line": 2, "character": 27 }))
    );
}

#[test]
fn settings_are_pulled_where_the_client_offers_that() {
    let capabilities =
        json!({ "workspace": { "configuration": true, "inlayHint": { "refreshSupport": true } } });
    let mut editor = Editor::with_capabilities(&[], capabilities);
    editor.open(JOB, &job("shutdownDelay = 90000000000;"));
    for is_on in [false, true] {
        let asked = serve(&mut editor, "workspace/configuration", json!([{ "inlayHints": is_on }]));
        assert_eq!(asked["items"][0]["section"], "nix-nomad-ls");
        serve(&mut editor, "workspace/inlayHint/refresh", Value::Null);
        assert_eq!(hints(&mut editor).is_array(), is_on);
        editor.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
    }
}

#[test]
fn the_settings_file_applies_as_it_changes() {
    const SETTINGS: &str = "nix-nomad-ls.toml";
    let mut editor = Editor::with_files(&[(JOB, &job("count = true;"))]);
    assert_eq!(codes(&editor.diagnostics(JOB)), ["wrong-type"]);
    editor.write(SETTINGS, "exclude = [\"job.nix\"]");
    editor.notify(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [{ "uri": editor.uri(SETTINGS), "type": 1 }] }),
    );
    assert!(editor.diagnostics(JOB).is_empty());
    editor.open(SETTINGS, "");
    assert_eq!(codes(&editor.diagnostics(JOB)), ["wrong-type"]);
}

#[test]
fn a_long_load_reports_progress() {
    let endless = "let spin = n: if n == 0 then 0 else spin (n - 1) + spin (n - 1); in
      { jobs = builtins.listToAttrs (builtins.genList (n: { name = toString n; value.priority = spin 60; }) 5000); }";
    let mut editor =
        Editor::with_capabilities(&[(JOB, endless)], json!({ "window": { "workDoneProgress": true } }));
    let token = serve(&mut editor, "window/workDoneProgress/create", Value::Null)["token"].take();
    let begun = serve(&mut editor, "$/progress", Value::Null);
    assert_eq!((&begun["token"], &begun["value"]["kind"]), (&token, &json!("begin")));
    editor.open(JOB, &job(""));
    assert_eq!(
        serve(&mut editor, "$/progress", Value::Null),
        json!({ "token": token, "value": { "kind": "end" } })
    );
}

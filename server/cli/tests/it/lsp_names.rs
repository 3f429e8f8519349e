//! Nomad's names, over standard input and output.

use serde_json::{Value, json};

use crate::lsp_client::{Editor, job, range};

const JOB: &str = "job.nix";

fn editor() -> Editor {
    let mut editor = Editor::with_files(&[]);
    editor.open(JOB, &job(r#"networks = [ { port.a-b = { }; } ]; meta.x = "🦀\${NOMAD_PORT_a-b}";"#));
    editor
}

fn with(editor: &Editor, column: u32, name: &str, value: Value) -> Value {
    let mut params = editor.at(JOB, (2, column));
    params[name] = value;
    params
}

#[test]
fn a_brace_starts_completion_only_in_a_string() {
    let mut editor = editor();
    let brace = json!({ "triggerKind": 2, "triggerCharacter": "{" });
    let list = editor.request("textDocument/completion", with(&editor, 51, "context", brace.clone()));
    let edit = json!({ "range": range((2, 51), (2, 65)), "newText": "NOMAD_PORT_a-b" });
    assert_eq!(list["items"][0]["textEdit"], edit);
    assert_eq!(editor.request("textDocument/completion", with(&editor, 14, "context", brace)), Value::Null);
}

#[test]
fn a_variable_is_explained_and_leads_to_its_port() {
    let mut editor = editor();
    assert_eq!(editor.ask("hover", JOB, (2, 53))["range"], range((2, 51), (2, 65)));
    assert_eq!(editor.ask("definition", JOB, (2, 53))[0]["range"], range((2, 20), (2, 23)));
    let params = with(&editor, 21, "context", json!({ "includeDeclaration": false }));
    let uses = json!([{ "uri": editor.uri(JOB), "range": range((2, 62), (2, 65)) }]);
    assert_eq!(editor.request("textDocument/references", params), uses);
}

#[test]
fn rename_edits_refuses_or_stands_back() {
    let mut editor = editor();
    let prepared = json!({ "range": range((2, 62), (2, 65)), "placeholder": "a-b" });
    assert_eq!(editor.ask("prepareRename", JOB, (2, 63)), prepared);
    assert_eq!(editor.ask("prepareRename", JOB, (2, 2)), Value::Null);

    let edit = editor.request("textDocument/rename", with(&editor, 21, "newName", json!("web")));
    let edits =
        [(20, 23), (62, 65)].map(|(a, b)| json!({ "range": range((2, a), (2, b)), "newText": "web" }));
    assert_eq!(edit["changes"][editor.uri(JOB)], json!(edits));

    let id = editor.start_request("textDocument/rename", with(&editor, 21, "newName", json!("80")));
    let message = "Cannot rename the port `a-b`: Nomad would take `80` for a port number.";
    assert_eq!(editor.reply(id)["error"], json!({ "code": -32803, "message": message }));
}

#[test]
fn a_use_in_a_template_that_is_not_utf8_refuses_the_rename() {
    let mut editor = Editor::with_files(&[]);
    std::fs::write(editor.path("a.tpl"), b"caf\xe9 {{ env \"NOMAD_PORT_a\" }}").unwrap();
    let template = r#"task.t = { driver = "exec"; templates = [ { destination = "a"; data = builtins.readFile ./a.tpl; } ]; };"#;
    editor.open(JOB, &job(&format!("networks = [ {{ port.a = {{ }}; }} ]; {template}")));
    let id = editor.start_request("textDocument/rename", with(&editor, 20, "newName", json!("b")));
    let refusal = editor.reply(id)["error"]["message"].to_string();
    assert!(refusal.contains("a.tpl:1"), "{refusal}");
}

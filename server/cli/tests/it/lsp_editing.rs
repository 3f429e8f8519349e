//! Typing in one file: edits, diagnostics, completion and hover.

use serde_json::{Value, json};

use crate::lsp_client::{Editor, codes, job, range};

const JOB: &str = "job.nix";

/// Gives the diagnostics of a job with `line` in its group.
fn open(editor: &mut Editor, line: &str) -> Vec<Value> {
    let version = editor.open(JOB, &job(line));
    editor.diagnostics_of_version(JOB, version)
}

fn edit(editor: &mut Editor, start: (u32, u32), end: (u32, u32), text: &str) -> Vec<Value> {
    let version = editor.edit(JOB, start, end, text);
    editor.diagnostics_of_version(JOB, version)
}

#[test]
fn a_finding_appears_and_clears() {
    let mut editor = Editor::with_files(&[]);
    assert!(open(&mut editor, "count = 1;").is_empty());
    let found = edit(&mut editor, (2, 8), (2, 9), "true");
    assert_eq!(codes(&found), ["wrong-type"]);
    assert_eq!(found[0]["range"], range((2, 8), (2, 12)));
    assert_eq!((&found[0]["source"], &found[0]["severity"]), (&json!("nix-nomad-ls"), &json!(1)));
    assert!(edit(&mut editor, (2, 8), (2, 12), "2").is_empty());
}

#[test]
fn columns_count_in_the_negotiated_encoding() {
    let cases = [
        (json!(null), "utf-16", 3),
        (json!(["utf-32", "utf-16"]), "utf-16", 3),
        (json!(["utf-16", "utf-8"]), "utf-8", 6),
        (json!(["utf-32"]), "utf-32", 2),
    ];
    for (offered, chosen, width) in cases {
        let mut editor = Editor::spawn(&[]);
        let server =
            editor.initialize(json!({ "capabilities": { "general": { "positionEncodings": offered } } }));
        assert_eq!(server["positionEncoding"], chosen);
        assert!(open(&mut editor, r#"meta.a = "é🦀"; count = 1;"#).is_empty());
        let (key, value) = (13 + width, 21 + width);
        let found = edit(&mut editor, (2, value), (2, value + 1), r#""é🦀""#);
        assert_eq!(codes(&found), ["wrong-type"], "{chosen}");
        assert_eq!(found[0]["range"], range((2, value), (2, value + width + 2)), "{chosen}");
        assert_eq!(
            editor.ask("hover", JOB, (2, key + 1))["range"],
            range((2, key), (2, key + 5)),
            "{chosen}"
        );
    }
}

#[test]
fn a_deprecated_option_is_tagged_and_linked() {
    let found = open(&mut Editor::with_files(&[]), "maxClientDisconnect = 3600000000000;");
    let found = found.iter().find(|found| found["code"] == "deprecated-option").unwrap();
    assert_eq!((&found["tags"], &found["severity"]), (&json!([2]), &json!(2)));
    assert!(found["codeDescription"]["href"].as_str().unwrap().starts_with("https://"));
}

#[test]
fn a_duplicate_points_at_the_other_place() {
    let mut editor = Editor::with_files(&[]);
    let found = open(&mut editor, "count = 1; count = 2;");
    assert_eq!(codes(&found), ["duplicate-attribute"]);
    let other = json!({ "uri": editor.uri(JOB), "range": range((2, 0), (2, 5)) });
    assert_eq!(found[0]["relatedInformation"][0]["location"], other);
}

#[test]
fn a_half_typed_line_keeps_the_other_findings_in_place() {
    let mut editor = Editor::with_files(&[]);
    open(&mut editor, "count = true;");
    let found = edit(&mut editor, (2, 0), (2, 0), "restart = \n");
    assert!(codes(&found).contains(&"syntax-error"), "{found:?}");
    let kept = found.iter().find(|found| found["code"] == "wrong-type").unwrap();
    assert_eq!(kept["range"], range((3, 8), (3, 12)));
}

#[test]
fn completion_suits_the_client() {
    let rich = json!({ "snippetSupport": true, "documentationFormat": ["markdown"] });
    for (item, format, markup) in [(rich, 2, "markdown"), (json!({}), 1, "plaintext")] {
        let capabilities = json!({ "textDocument": { "completion": { "completionItem": item } } });
        let mut editor = Editor::with_capabilities(&[], capabilities);
        editor.open(JOB, &job(""));
        editor.edit(JOB, (2, 0), (2, 0), "cou");
        let list = editor.ask("completion", JOB, (2, 3));
        assert_eq!(list["isIncomplete"], true);
        let items = list["items"].as_array().unwrap();
        assert!(items.is_sorted_by(|a, b| a["sortText"].as_str() < b["sortText"].as_str()));
        let count = items.iter().find(|item| item["label"] == "count").unwrap();
        assert_eq!(count["textEdit"]["range"], range((2, 0), (2, 3)));
        assert_eq!(count["insertTextFormat"], format);
        assert_eq!(count["textEdit"]["newText"].as_str().unwrap().contains('$'), format == 2);
        assert_eq!(count["documentation"]["kind"], markup);
    }
}

#[test]
fn hover_explains_options_and_nothing_else() {
    let capabilities = json!({ "textDocument": { "hover": { "contentFormat": ["markdown"] } } });
    let mut editor = Editor::with_capabilities(&[], capabilities);
    editor.open(JOB, &job("count = 1;"));
    let contents = &editor.ask("hover", JOB, (2, 2))["contents"];
    assert_eq!(contents["kind"], "markdown");
    assert!(contents["value"].as_str().unwrap().contains("Count"), "{contents}");
    assert_eq!(editor.ask("hover", JOB, (0, 0)), Value::Null);

    editor.open("host.nix", "{ services.nginx.enable = true; }");
    assert!(editor.diagnostics("host.nix").is_empty());
    assert_eq!(editor.ask("hover", "host.nix", (0, 4)), Value::Null);
    assert_eq!(editor.ask("completion", "host.nix", (0, 11)), Value::Null);
}

#[test]
fn a_burst_of_edits_is_applied_in_order() {
    let mut editor = Editor::with_files(&[]);
    open(&mut editor, r#"meta.a = ""; count = 1;"#);
    // Each edit lands inside the string only if all before it did.
    for column in 10..2010 {
        editor.edit(JOB, (2, column), (2, column), "é");
    }
    let found = edit(&mut editor, (2, 2021), (2, 2022), "true");
    assert_eq!(codes(&found), ["wrong-type"]);
    assert_eq!(found[0]["range"], range((2, 2021), (2, 2025)));
}

#[test]
fn bad_ranges_do_no_harm() {
    let mut editor = Editor::with_files(&[]);
    open(&mut editor, r#"meta.a = "🦀"; count = 1;"#);
    let far = (u32::MAX, u32::MAX);
    assert!(edit(&mut editor, far, far, "# the end").is_empty());
    assert!(edit(&mut editor, (2, 11), (2, 11), "half a character").is_empty());
    assert!(edit(&mut editor, (2, 999), (2, 0), "count = 1;").is_empty());
    assert_eq!(editor.ask("hover", JOB, far), Value::Null);
    assert_eq!(editor.ask("completion", JOB, far), Value::Null);
    assert_eq!(codes(&edit(&mut editor, (2, 8), (2, 9), "true")), ["wrong-type"]);
}

#[test]
fn unknown_documents_and_other_schemes_are_passed_over() {
    let mut editor = Editor::with_files(&[]);
    let version = editor.open(JOB, &job("count = 1;"));
    let in_git = editor.uri(JOB).replace("file://", "git:");
    for uri in [&in_git, "untitled:Untitled-1", "file:///%FF.nix"] {
        editor.open(uri, &job("count = true;"));
    }
    for name in [&in_git, "untitled:Untitled-1", "file:///%FF.nix", "never-opened.nix", "no uri:"] {
        editor.edit(name, (0, 0), (0, 0), "}");
        let id = editor.start_request("textDocument/hover", editor.at(name, (2, 2)));
        assert_eq!(editor.reply(id)["result"], Value::Null);
        editor.tell("didSave", name);
        editor.tell("didClose", name);
    }
    assert!(editor.diagnostics_of_version(JOB, version).is_empty());
    assert!(edit(&mut editor, (2, 8), (2, 9), "2").is_empty());
}

#[test]
fn diagnostics_move_to_the_clients_spelling_of_a_uri() {
    let mut editor = Editor::with_files(&[("a+b.nix", &job("count = true;"))]);
    assert_eq!(codes(&editor.diagnostics("a+b.nix")), ["wrong-type"]);
    let escaped = editor.uri("a+b.nix").replace("a+b", "a%2Bb");
    editor.open(&escaped, &job("cuont = 1;"));
    assert!(editor.diagnostics("a+b.nix").is_empty());
    assert_eq!(codes(&editor.diagnostics(&escaped)), ["unknown-option"]);
}

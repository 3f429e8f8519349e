//! Quick fixes, and the action that applies all safe ones.

use serde_json::{Value, json};

use crate::lsp_client::{Editor, codes, job, range};

const JOB: &str = "job.nix";

fn actions(editor: &mut Editor, column: u32, only: Value) -> Vec<Value> {
    let context = json!({ "diagnostics": [], "only": only });
    let params = json!({ "textDocument": { "uri": editor.uri(JOB) }, "range": range((2, column), (2, column)), "context": context });
    editor.request("textDocument/codeAction", params).as_array().unwrap().clone()
}

#[test]
fn quick_fixes_are_those_at_the_cursor_and_safe_ones_are_preferred() {
    let mut editor = Editor::with_files(&[]);
    editor.open(JOB, &job(r#"/*😀*/ count = "2"; shutdownDelay = 5;"#));
    let [safe, _] = &actions(&mut editor, 16, json!(["quickfix"]))[..] else {
        panic!("a fix and a suppression are wanted")
    };
    assert_eq!((&safe["title"], &safe["isPreferred"]), (&json!("Change to `2`"), &json!(true)));
    assert_eq!(codes(safe["diagnostics"].as_array().unwrap()), ["wrong-type"]);
    assert_eq!(
        safe["edit"]["changes"],
        json!({ editor.uri(JOB): [{ "range": range((2, 15), (2, 18)), "newText": "2" }] })
    );
    assert_eq!(actions(&mut editor, 36, json!(["quickfix"]))[0]["isPreferred"], false);
    assert!(actions(&mut editor, 0, json!(["quickfix"])).is_empty());
    assert!(actions(&mut editor, 16, json!(["refactor"])).is_empty());
}

#[test]
fn fix_all_follows_one_fix_with_the_next_and_leaves_the_buffer_alone() {
    let mut editor = Editor::with_files(&[]);
    editor.open(JOB, &job(r#"cuont = "2"; shutdownDelay = 5;"#));
    for only in [json!(["source.fixAll"]), json!(["source.fixAll.nix-nomad-ls"]), json!(null)] {
        let all = actions(&mut editor, 12, only);
        let all = all.iter().find(|action| action["kind"] == "source.fixAll.nix-nomad-ls").unwrap();
        let edit = json!({ "range": range((2, 0), (3, 0)), "newText": "count = 2; shutdownDelay = 5;\n" });
        assert_eq!(all["edit"]["changes"], json!({ editor.uri(JOB): [edit] }));
    }
    editor.replace(JOB, &job("shutdownDelay = 5;"));
    assert!(actions(&mut editor, 0, json!(["source.fixAll"])).is_empty());
}

#[test]
fn a_comment_can_be_added_after_the_real_fixes_and_fades_once_it_is_unused() {
    let mut editor = Editor::with_files(&[]);
    editor.open(JOB, &job(r#"count = "2"; shutdownDelay = 5;"#));
    let last = actions(&mut editor, 9, json!(["quickfix"])).pop().unwrap();
    assert_eq!((&last["title"], &last["isPreferred"]), (&json!("Ignore `wrong-type` here"), &json!(false)));
    let comment = "# nix-nomad-ls: ignore[wrong-type]\n";
    let edit = json!({ "range": range((2, 0), (2, 0)), "newText": comment });
    assert_eq!(last["edit"]["changes"], json!({ editor.uri(JOB): [edit] }));

    let version = editor.replace(JOB, &job(&format!(r#"{comment}count = "2";"#)));
    assert!(editor.diagnostics_of_version(JOB, version).is_empty());
    let version = editor.replace(JOB, &job(&format!("{comment}count = 2;")));
    let unused = editor.diagnostics_of_version(JOB, version);
    assert_eq!((codes(&unused), &unused[0]["tags"]), (vec!["unused-suppression"], &json!([1])));
}

#[test]
fn a_pasted_hcl_block_is_converted_in_place() {
    let mut editor = Editor::with_files(&[]);
    editor.open(JOB, &job("    ephemeral_disk { size = \"500\" }"));
    let all = actions(&mut editor, 6, json!(["quickfix"]));
    assert_eq!(all[0]["title"], "Convert this HCL `ephemeral_disk` block to Nix");
    let edit = json!({ "range": range((2, 4), (2, 35)), "newText": "ephemeralDisk.size = 500;" });
    assert_eq!(all[0]["edit"]["changes"], json!({ editor.uri(JOB): [edit] }));
}

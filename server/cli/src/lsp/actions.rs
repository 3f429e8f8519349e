//! Code actions: the quick fixes in a range, all of a file's safe fixes at once, and showing a job's JSON.

use std::{collections::HashMap, ops};

use analysis::{Finding, Fix};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use tower_lsp::lsp_types::*;

use super::{
    commands,
    convert::{self, Places},
    session::Session,
};

pub(super) const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.nix-nomad-ls");

pub(super) fn code_actions(session: &mut Session, params: CodeActionParams) -> Option<CodeActionResponse> {
    let CodeActionParams { text_document, range, context, .. } = params;
    let cursor = |position| session.cursor(&TextDocumentPositionParams::new(text_document.clone(), position));
    let ((path, start), (_, end)) = (cursor(range.start)?, cursor(range.end)?);
    let mut findings = session.workspace.check(std::slice::from_ref(&path)).ok()?.findings;
    findings.retain(|finding| *finding.at.source.path == path);

    let mut actions = Vec::new();
    if is_wanted(&context, &CodeActionKind::QUICKFIX) {
        let pasted = session.workspace.convert_pasted(&path, start);
        let mut places = session.places();
        actions.extend(pasted.and_then(|fix| action(&fix, &mut places)));
        let in_range = || findings.iter().filter(|it| it.at.range.start <= end && start <= it.at.range.end);
        for finding in in_range() {
            actions.extend(finding.fixes.iter().filter_map(|fix| quick_fix(finding, fix, &mut places)));
        }
        let mut offered = Vec::new();
        for finding in in_range() {
            if let Some(fix) = analysis::suppression_fix(finding).filter(|fix| !offered.contains(fix)) {
                actions.extend(quick_fix(finding, &fix, &mut places));
                offered.push(fix);
            }
        }
    }
    // Editors ask whenever the cursor moves, and fixing a file checks it several times.
    let is_idle = context.only.is_none() && context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);
    if is_wanted(&context, &FIX_ALL)
        && !is_idle
        && findings.iter().any(|finding| finding.safe_fix().is_some())
    {
        actions.extend(fix_all(session, path));
    }
    // Editors also run the `source` actions on saving, which should open nothing.
    if context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC) {
        let at = TextDocumentPositionParams::new(text_document, range.start);
        if is_wanted(&context, &commands::SHOW_JOB_ACTION) {
            actions.extend(commands::show_job_actions(session, &at));
        }
        if is_wanted(&context, &commands::SHOW_TASK_ACTION) {
            actions.extend(commands::show_task_action(session, &at));
        }
    }
    Some(actions.into_iter().map(CodeActionOrCommand::from).collect())
}

/// A kind stands for those below it too, as `source` does for `source.fixAll`.
fn is_wanted(context: &CodeActionContext, kind: &CodeActionKind) -> bool {
    let covers = |wanted: &CodeActionKind| {
        let rest = kind.as_str().strip_prefix(wanted.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.') || *wanted == CodeActionKind::EMPTY)
    };
    context.only.as_ref().is_none_or(|only| only.iter().any(covers))
}

fn quick_fix(finding: &Finding, fix: &Fix, places: &mut Places<'_>) -> Option<CodeAction> {
    Some(CodeAction { diagnostics: Some(vec![convert::diagnostic(finding, places)]), ..action(fix, places)? })
}

fn action(fix: &Fix, places: &mut Places<'_>) -> Option<CodeAction> {
    let mut changes: HashMap<Url, Vec<TextEdit>> = HashMap::new();
    for edit in &fix.edits {
        let Location { uri, range } = places.location(&edit.at)?;
        changes.entry(uri).or_default().push(TextEdit::new(range, edit.text.clone()));
    }
    Some(CodeAction {
        title: fix.title.clone(),
        kind: Some(CodeActionKind::QUICKFIX),
        edit: Some(WorkspaceEdit::new(changes)),
        is_preferred: Some(fix.safe),
        ..Default::default()
    })
}

fn fix_all(session: &mut Session, path: String) -> Option<CodeAction> {
    let file = session.workspace.fix(std::slice::from_ref(&path)).files.remove(&*path)?;
    let places = session.places();
    let edit = |(bytes, text)| Some(TextEdit::new(places.in_open_file(&path, &bytes)?, text));
    let edits = changed_lines(&file.before.text, &file.after).into_iter().map(edit).collect::<Option<_>>()?;
    Some(CodeAction {
        title: "Apply all safe fixes".to_owned(),
        kind: Some(FIX_ALL),
        edit: Some(WorkspaceEdit::new([(places.uri(&path)?, edits)].into())),
        ..Default::default()
    })
}

/// Replacing the whole text would lose the editor's cursor and folds.
fn changed_lines(before: &str, after: &str) -> Vec<(ops::Range<usize>, String)> {
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (mut changes, mut end) = (Vec::new(), 0);
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, old_lines, new_lines) = operation.as_tag_tuple();
        let start = end;
        end += old[old_lines].iter().map(|line| line.len()).sum::<usize>();
        if tag != DiffTag::Equal {
            changes.push((start..end, new[new_lines].concat()));
        }
    }
    changes
}

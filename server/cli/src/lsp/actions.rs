//! Code actions: the quick fixes in a range, all of a file's safe fixes at once, and showing a job's JSON.

use std::ops;

use analysis::{Edit, Finding, Fix};
use serde_json::json;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use tower_lsp::lsp_types::*;

use super::{
    capabilities::Features,
    commands,
    convert::{self, Places},
    session::Session,
};

pub(super) const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.nix-nomad-ls");

/// For clients that take commands alone. Its argument is the edit.
pub(super) const APPLY_EDIT: &str = "nix-nomad-ls.applyEdit";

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
    if is_wanted(&context, &FIX_ALL) && !is_idle && findings.iter().any(Finding::is_fixable) {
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
    Some(actions.into_iter().filter_map(|action| as_supported(action, session.features)).collect())
}

fn as_supported(mut action: CodeAction, features: Features) -> Option<CodeActionOrCommand> {
    if features.action_literals {
        action.is_preferred = action.is_preferred.filter(|_| features.preferred_actions);
        return Some(action.into());
    }
    let edit = action.edit.filter(|_| features.apply_edit);
    let applied = edit.map(|edit| Command::new(action.title, APPLY_EDIT.to_owned(), Some(vec![json!(edit)])));
    applied.or(action.command).map(CodeActionOrCommand::from)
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
    Some(CodeAction {
        title: fix.title.clone(),
        kind: Some(CodeActionKind::QUICKFIX),
        edit: Some(places.edit(&fix.edits)?),
        is_preferred: Some(fix.safe),
        ..Default::default()
    })
}

fn fix_all(session: &mut Session, path: String) -> Option<CodeAction> {
    let file = session.workspace.fix(std::slice::from_ref(&path)).files.remove(&*path)?;
    let edit = |(range, text)| Edit { at: analysis::Location::new(file.before.clone(), range), text };
    let edits = Vec::from_iter(changed_lines(&file.before.text, &file.after).into_iter().map(edit));
    Some(CodeAction {
        title: "Apply all safe fixes".to_owned(),
        kind: Some(FIX_ALL),
        edit: Some(session.places().edit(&edits)?),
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

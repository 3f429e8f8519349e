//! Goes from a symbol to its definitions and to its uses.

use std::{ops::ControlFlow, sync::Arc};

use nix::{Source, Span, syntax::SyntaxKind};

use super::{
    cursor::Cursor,
    names::index::Index,
    visit::{Focus, visit_edited_project, visit_jobs},
};
use crate::{
    base::{Location, files::Vfs},
    project::Project,
};

pub(super) fn definitions(project: &mut Project, vfs: &Vfs, cursor: &Cursor) -> Vec<Span> {
    let index = is_in_text(cursor).then(|| index_nearby(project, vfs, cursor));
    let found = index.as_ref().and_then(|index| index.at(cursor));
    found.into_iter().flat_map(|(symbols, _)| symbols).flat_map(|symbol| symbol.definitions()).collect()
}

pub(crate) fn references(
    project: &mut Project,
    vfs: &Vfs,
    path: &str,
    offset: usize,
    with_definitions: bool,
) -> Option<Vec<Location>> {
    let (cursor, index) = index_if_on_symbol(project, vfs, path, offset)?;
    let (symbols, _) = index.at(&cursor)?;
    let mut spans = Vec::new();
    for symbol in symbols {
        let wanted = symbol.occurrences.iter().filter(|one| with_definitions || !one.is_definition);
        spans.extend(wanted.map(|one| one.span));
    }
    spans.sort_unstable();
    spans.dedup();
    let twins: std::collections::BTreeSet<_> = spans.into_iter().flat_map(|span| index.twins(span)).collect();
    let mut found: Vec<_> = twins.into_iter().filter_map(|span| cursor.locate(vfs, span)).collect();
    found.sort_by(|a, b| a.source.path.cmp(&b.source.path));
    Some(found)
}

/// The index of the whole project, which is not built for a place that can only hold a name of Nix's.
pub(super) fn index_if_on_symbol<'v>(
    project: &mut Project,
    vfs: &'v Vfs,
    path: &str,
    offset: usize,
) -> Option<(Cursor, Index<'v>)> {
    let cursor =
        Cursor::new(vfs, path, offset).filter(|cursor| is_in_text(cursor) || cursor.key().is_some())?;
    let index = index_project(project, vfs, vec![cursor.source.clone()]);
    Some((cursor, index))
}

fn index_project<'v>(project: &mut Project, vfs: &'v Vfs, overlay: Vec<Arc<Source>>) -> Index<'v> {
    let mut index = Index::new(vfs, overlay.clone());
    visit_edited_project(project, vfs, overlay, |visit| {
        index.add(visit);
        ControlFlow::<()>::Continue(())
    });
    index
}

/// The jobs that the file defines, or if there are none, those that it may help to make.
fn index_nearby<'v>(project: &mut Project, vfs: &'v Vfs, cursor: &Cursor) -> Index<'v> {
    let mut index = Index::new(vfs, vec![cursor.source.clone()]);
    visit_jobs(project, vfs, cursor.source.clone(), Focus::File, |visit| match visit.is_past_own_jobs {
        true => ControlFlow::Break(()),
        false => {
            index.add(visit);
            ControlFlow::Continue(())
        }
    });
    index
}

/// Whether the cursor is in the text of a string, or in a file that is all text to Nix.
pub(super) fn is_in_text(cursor: &Cursor) -> bool {
    let tokens = || cursor.source.parse().root().token_at_offset((cursor.offset as u32).into());
    !cursor.source.path.ends_with(".nix")
        || tokens().any(|token| token.kind() == SyntaxKind::TOKEN_STRING_CONTENT)
}

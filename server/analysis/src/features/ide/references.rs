//! Goes from a symbol to its definitions and to its uses.

use std::ops::ControlFlow;

use nix::{Span, syntax::SyntaxKind};

use super::{cursor::Cursor, names::index::Index};
use crate::{
    base::Location,
    engine::{Engine, Focus, Involved},
};

pub(super) fn definitions(engine: &Engine, cursor: &Cursor) -> Vec<Span> {
    let index = is_in_text(cursor).then(|| index_nearby(engine, cursor));
    let found = index.as_ref().and_then(|index| index.at(cursor));
    found.into_iter().flat_map(|(symbols, _)| symbols).flat_map(|symbol| symbol.definitions()).collect()
}

pub(crate) fn references(
    engine: &Engine,
    path: &str,
    offset: usize,
    with_definitions: bool,
) -> Option<Vec<Location>> {
    let (cursor, jobs) = cursor_on_symbol(engine, path, offset)?;
    let index = Index::of(engine, &jobs, vec![cursor.source.clone()]);
    let (symbols, _) = index.at(&cursor)?;
    let mut spans = Vec::new();
    for symbol in symbols {
        let wanted = symbol.occurrences.iter().filter(|one| with_definitions || !one.is_definition);
        spans.extend(wanted.map(|one| one.span));
    }
    spans.sort_unstable();
    spans.dedup();
    let twins: std::collections::BTreeSet<_> = spans.into_iter().flat_map(|span| index.twins(span)).collect();
    let mut found: Vec<_> = twins.into_iter().filter_map(|span| cursor.locate(engine.vfs(), span)).collect();
    found.sort_by(|a, b| a.source.path.cmp(&b.source.path));
    Some(found)
}

/// The cursor, and the jobs that may hold the text there. `None` for a place that can only hold a name of Nix's.
pub(super) fn cursor_on_symbol(engine: &Engine, path: &str, offset: usize) -> Option<(Cursor, Involved)> {
    let cursor = Cursor::new(engine.vfs(), path, offset).filter(|it| is_in_text(it) || it.key().is_some())?;
    let mut jobs = Involved::default();
    engine.involve(&mut jobs, cursor.source.id);
    Some((cursor, jobs))
}

/// The jobs that the file defines, or if there are none, those that it may help to make.
fn index_nearby<'v>(engine: &'v Engine, cursor: &Cursor) -> Index<'v> {
    let mut index = Index::new(engine.vfs(), vec![cursor.source.clone()]);
    engine.visit_users(cursor.source.clone(), Focus::File, |visit| match visit.is_past_own_jobs {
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

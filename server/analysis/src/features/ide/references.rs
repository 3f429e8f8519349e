//! Goes from a symbol to its definitions and to its uses.

use std::{collections::BTreeSet, ops::ControlFlow};

use nix::{Span, syntax::SyntaxKind};

use super::{
    cursor::Cursor,
    names::{
        index::{Index, Symbol},
        services::User,
    },
};
use crate::{
    base::Location,
    engine::{Engine, Focus, Involved},
};

pub(super) fn definitions(engine: &Engine, cursor: &Cursor) -> Vec<Span> {
    let Some(index) = is_in_text(cursor).then(|| index_nearby(engine, cursor)) else { return Vec::new() };
    let symbols = index.at(cursor).map_or(Vec::new(), |(symbols, _)| symbols);
    let mut spans: Vec<_> = with_same_services(&index, &symbols).flat_map(Symbol::definitions).collect();
    // The index is newer than the last check, and has only the jobs of this file.
    let indexed: BTreeSet<_> = index.jobs.iter().collect();
    let elsewhere =
        users(engine, &index, &symbols).filter(|it| it.is_hcl || !indexed.contains(&it.job.name.value));
    elsewhere.for_each(|user| spans.extend(user.definitions()));
    if spans.is_empty() { symbols.iter().filter_map(|symbol| symbol.upstream).collect() } else { spans }
}

pub(crate) fn references(
    engine: &Engine,
    path: &str,
    offset: usize,
    with_definitions: bool,
) -> Option<Vec<Location>> {
    let (cursor, mut jobs) = cursor_on_symbol(engine, path, offset)?;
    let mut index = Index::of(engine, &jobs, vec![cursor.source.clone()]);
    if index.involve_services(engine, &mut jobs, &index.at(&cursor)?.0) {
        index = Index::of(engine, &jobs, vec![cursor.source.clone()]);
    }
    let (symbols, _) = index.at(&cursor)?;
    let mut spans = Vec::new();
    for user in users(engine, &index, &symbols).filter(|user| user.is_hcl) {
        spans.extend(user.definitions().filter(|_| with_definitions).chain(user.lookups.iter().copied()));
    }
    for symbol in with_same_services(&index, &symbols) {
        let wanted = symbol.occurrences.iter().filter(|one| with_definitions || !one.is_definition);
        spans.extend(wanted.map(|one| one.span));
    }
    spans.sort_unstable();
    spans.dedup();
    let twins: BTreeSet<_> = spans.into_iter().flat_map(|span| index.twins(span)).collect();
    let mut found: Vec<_> = twins.into_iter().filter_map(|span| cursor.locate(engine.vfs(), span)).collect();
    found.sort_by(|a, b| a.source.path.cmp(&b.source.path));
    Some(found)
}

/// `symbols`, and for a service those that it has in other groups and jobs.
fn with_same_services<'i>(index: &'i Index<'_>, symbols: &[&'i Symbol]) -> impl Iterator<Item = &'i Symbol> {
    let services = index.services(symbols);
    symbols.iter().copied().chain(index.symbols.iter().filter(move |other| index.is_among(other, &services)))
}

fn users<'e>(engine: &'e Engine, index: &Index<'_>, symbols: &[&Symbol]) -> impl Iterator<Item = User<'e>> {
    index.services(symbols).into_iter().flat_map(move |(all, service)| all.users(engine, &service))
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

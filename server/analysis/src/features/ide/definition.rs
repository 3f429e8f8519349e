//! Finds where the name under the cursor is defined.

use std::ops::ControlFlow;

use nix::{
    Span,
    modules::{Hit, Step},
};

use super::{cursor::Cursor, helpers, probe::probe, references};
use crate::{
    base::Location,
    engine::{Engine, Focus},
};

/// Gives the definitions of one kind of name, the main one first, or none if the cursor is on something else.
type Finder = fn(&Engine, &Cursor) -> Vec<Span>;

/// The first that finds anything decides.
const FINDERS: &[Finder] = &[of_option, references::definitions, helpers::definitions];

pub(crate) fn definition(engine: &Engine, path: &str, offset: usize) -> Vec<Location> {
    let Some(cursor) = Cursor::new(engine.vfs(), path, offset) else { return Vec::new() };
    let found = FINDERS.iter().map(|find| find(engine, &cursor)).find(|spans| !spans.is_empty());
    let (mut spans, mut seen) = (found.unwrap_or_default(), rustc_hash::FxHashSet::default());
    spans.retain(|span| seen.insert(*span));
    spans.into_iter().filter_map(|span| cursor.locate(engine.vfs(), span)).collect()
}

/// The user's declaration of an option, and its other definitions in every job that this one reaches.
fn of_option(engine: &Engine, cursor: &Cursor) -> Vec<Span> {
    let Some((_, key)) = cursor.key() else { return Vec::new() };
    let source = || cursor.source.clone();
    // The probe also finds an option outside the jobs, and one under a false condition.
    let Some(mut spans) = probe(engine, source(), key, |found| found.hit.map(places)) else {
        return Vec::new();
    };
    engine.visit_users(source(), Focus::Watch(key), |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(());
        }
        spans.extend(visit.hits().into_iter().flat_map(places));
        ControlFlow::Continue(())
    });
    spans.retain(|span| span.is_written() && !span.contains(key));
    spans
}

fn places(hit: Hit<'_>) -> Vec<Span> {
    let declaration = match hit.place().step {
        Step::Option(name, level) => level.declaration(name).map(|declaration| declaration.span()),
        _ => None,
    };
    declaration.into_iter().chain(hit.defs.iter().map(|def| def.key)).filter(|_| hit.on_key).collect()
}

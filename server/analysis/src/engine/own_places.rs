//! Finds, for what is wrong in a flake input, the nearest place in the user's own text.

use nix::{
    Span,
    eval::{Eval, Kind, Thunk, Value},
};

use crate::base::{RawFinding, files::Vfs};

/// How deep in a job a place is looked for. Free-form values can hold themselves.
const DEPTH: usize = 12;

/// Gives each of `findings` that lies in an input its own place: one that it names itself, else the one that `find`
/// gives, else where its file is imported, else the input's declaration.
pub(super) fn assign(
    ev: &Eval<'_>,
    vfs: &Vfs,
    findings: &mut [RawFinding],
    find: impl Fn(Span) -> Option<Span>,
) {
    for finding in findings.iter_mut().filter(|it| it.at.file.is_input() && it.nearest_own.is_none()) {
        let named = finding.related.iter().map(|(at, _)| *at).find(|at| at.is_own());
        finding.nearest_own = named.or_else(|| find(finding.at)).or_else(|| entry_to(ev, vfs, finding.at));
    }
}

/// `at` if it is the user's own, and otherwise where the user's code leads to its file.
pub(super) fn entry_to(ev: &Eval<'_>, vfs: &Vfs, at: Span) -> Option<Span> {
    let own = Some(at).filter(|at| at.is_own());
    own.or_else(|| ev.journal.importer_of(at.file)).or_else(|| vfs.declaration_of_input(at.file))
}

/// The innermost name or value of the user's own on the way from `job` to what is written at `at`.
pub(super) fn in_job(ev: &Eval<'_>, job: Value<'_>, at: Span) -> Option<Span> {
    search(ev, job, at, DEPTH).flatten()
}

/// `None` if `at` is not within `value`.
fn search(ev: &Eval<'_>, value: Value<'_>, at: Span, depth: usize) -> Option<Option<Span>> {
    let within = |key: Span, thunk: Thunk<'_>| {
        ev.step(Span::NONE).ok()?;
        let inner = thunk.peek()?.ok();
        let is_here = key == at || inner.is_some_and(|inner| inner.span.contains(at));
        let deeper = inner.and_then(|inner| search(ev, inner, at, depth.checked_sub(1)?));
        let own = || [key, thunk.span()].into_iter().find(|span| span.is_own());
        deeper.or(is_here.then_some(None)).map(|deeper| deeper.or_else(own))
    };
    match value.kind {
        Kind::Attrs(attrs) => attrs.entries.iter().find_map(|attr| within(attr.winning_key(), attr.value)),
        Kind::List(list) => list.items.iter().find_map(|&item| within(Span::NONE, item)),
        _ => None,
    }
}

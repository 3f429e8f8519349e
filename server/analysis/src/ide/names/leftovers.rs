//! Looks for uses of a symbol that evaluation cannot show: under a false condition, or in a script that a package
//! holds.

use std::sync::Arc;

use nix::{
    Source, Span,
    syntax::{SyntaxKind, SyntaxToken},
};
use rustc_hash::FxHashSet;

use super::{
    fields::Kind,
    index::{Index, Symbol},
    keys,
    mentions::is_in_shell_name,
};
use crate::runtime::{catalog, clean};

/// The first text in `sources` that looks like one of `symbols`, and belongs to no symbol of any job.
pub(super) fn find(index: &Index<'_>, symbols: &[&Symbol], sources: &[Arc<Source>]) -> Option<Span> {
    let id = &symbols.first()?.id;
    let (options, prefixes): (&[&str], _) = match id.kind {
        Kind::Port => (&["port", "ports", "reservedPorts", "listenerPort"], catalog::PORT_PREFIXES),
        Kind::Upstream => (&["destinationName"], catalog::UPSTREAM_PREFIXES),
        Kind::Volume => (&["volume"], &[][..]),
        Kind::Task | Kind::Variable => (&["task"], &[][..]),
    };
    let known: FxHashSet<_> = index.symbols.iter().flat_map(Symbol::written).collect();
    let starts: FxHashSet<_> = known.iter().map(|span| (span.file, span.start)).collect();
    let is_in_other_job = |path: &[String]| {
        let job = path.windows(2).find(|pair| matches!(&*pair[0], "job" | "jobs")).map(|pair| &pair[1]);
        job.is_some_and(|job| !job.contains("${") && symbols.iter().all(|own| index.jobs[own.id.job] != *job))
    };
    let in_token = |source: &Source, token: SyntaxToken| {
        let (span, node) = (Span::new(source.id, token.text_range()), token.parent()?);
        let is_string = token.kind() == SyntaxKind::TOKEN_STRING_CONTENT;
        let found = if token.text() == id.name && (is_string || keys::at(source, span).is_some()) {
            let is_label =
                keys::around(&node).last().is_some_and(|option| options.contains(&option.as_str()));
            Some(span).filter(|_| is_label && !index.twins(span).iter().any(|twin| known.contains(twin)))
        } else {
            let offsets = in_variables(token.text(), prefixes, &id.name).filter(|_| is_string);
            let mut offsets = offsets.map(|offset| span.start + offset as u32);
            offsets.find(|&start| !starts.contains(&(span.file, start))).map(|start| Span { start, ..span })
        };
        found.filter(|_| !is_in_other_job(&keys::around(&node)))
    };
    sources.iter().filter(|source| source.path.ends_with(".nix")).find_map(|source| {
        let mut tokens = source.parse().root().descendants_with_tokens().filter_map(|one| one.into_token());
        tokens.find_map(|token| in_token(source, token))
    })
}

/// Where `name`, or a `printf` verb that may stand for it, follows one of `prefixes`.
fn in_variables(text: &str, prefixes: &[catalog::Entry], name: &str) -> impl Iterator<Item = usize> {
    text.match_indices("NOMAD_").filter_map(move |(start, _)| {
        let (prefix, rest) = catalog::split_prefix(&text[start..], prefixes)?;
        let is_whole =
            |name: &str| rest.strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_in_shell_name));
        [name, &clean(name), "%s", "%v"].into_iter().any(is_whole).then_some(start + prefix.len())
    })
}

//! Spells out the durations that a file gives in a form that is hard to read.

use std::{collections::BTreeMap, ops::ControlFlow};

use nix::{
    Files, Source, Span,
    syntax::{SyntaxKind, tokenize},
};
use schema::{Dialect, Schema, TIME_UNITS, Type};

use super::cursor::binding_of;
use crate::{
    engine::{Engine, Focus},
    job::{At, Duration, Node, View},
};

#[derive(Debug)]
pub struct InlayHint {
    /// The end of the expression that it explains.
    pub offset: usize,
    pub label: String,
}

pub(crate) fn inlay_hints(engine: &Engine, path: &str) -> Vec<InlayHint> {
    let Some(source) = engine.vfs().read_code(path).ok().filter(|source| may_hold_durations(source)) else {
        return Vec::new();
    };
    // By where they end. `None` for an expression that gives different durations, as one in a helper may.
    let mut expressions: BTreeMap<u32, (Span, Option<Duration>)> = BTreeMap::new();
    engine.visit_users(source.clone(), Focus::File, |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(());
        }
        let (schema, mut found) = (visit.flavor.schema, Vec::new());
        if let Some(job) = visit.job() {
            collect(schema, job.node(), &Type::Block(schema.job().id), &mut found);
        }
        for duration in found {
            let made_at = duration.origin.value;
            let given_at = binding_of(&source, duration.origin.key).and_then(|binding| binding.last_child());
            let given_at = given_at.map(|value| Span::new(source.id, value.text_range()));
            let spans = given_at.filter(|span| !span.contains(made_at)).into_iter().chain([made_at]);
            for span in spans.filter(|span| span.file == source.id && *span != duration.origin.key) {
                let (_, known) = expressions.entry(span.end).or_insert((span, Some(duration.value)));
                known.take_if(|known| *known != duration.value);
            }
        }
        ControlFlow::Continue(())
    });
    let hints = expressions.into_values().filter_map(|(span, duration)| {
        let (at, duration) = (engine.vfs().locate(span)?, duration?);
        let is_needed = duration != Duration::ZERO && !at.text().split('+').all(is_readable);
        is_needed.then(|| InlayHint { offset: at.range.end, label: duration.to_string() })
    });
    hints.collect()
}

/// Spares a file such as the flake an evaluation of every job.
fn may_hold_durations(source: &Source) -> bool {
    let fields = Schema::lenient(Dialect::Current).blocks().iter().flat_map(|block| &block.fields);
    let options = fields.filter(|field| field.ty == Type::Duration).map(|field| field.nix);
    let names: Vec<_> = options.chain(TIME_UNITS.map(|(unit, _)| unit)).collect();
    tokenize(&source.text).any(|(kind, text)| match kind {
        SyntaxKind::TOKEN_IDENT => names.contains(&text),
        _ => kind == SyntaxKind::TOKEN_INTEGER && text.ends_with("000"),
    })
}

fn collect(schema: &'static Schema, node: Node<'_>, ty: &Type, found: &mut Vec<At<Duration>>) {
    match ty {
        Type::Duration => found.extend(node.as_opt().set()),
        Type::List(element) | Type::Map(element) => {
            node.children().for_each(|child| collect(schema, child, element, found));
        }
        Type::Block(id) => {
            for child in node.written_children() {
                if let Some(field) = schema.block(*id).field(child.name()) {
                    collect(schema, child, &field.ty, found);
                }
            }
        }
        _ => {}
    }
}

/// Whether `term` is a unit, or so few of one that they do not make up the next.
fn is_readable(term: &str) -> bool {
    let (counts, units): (Vec<_>, Vec<_>) = term
        .split('*')
        .map(|factor| factor.trim_matches(|c: char| c.is_whitespace() || "()".contains(c)))
        .partition(|factor| factor.parse::<i64>().is_ok());
    let ([unit], [] | [_]) = (&units[..], &counts[..]) else { return false };
    let count: i64 = counts.first().and_then(|count| count.parse().ok()).unwrap_or(1);
    match unit.rsplit(['.', ' ']).next() {
        Some("week" | "day" | "hour") => true,
        Some("minute" | "second") => count < 60,
        Some("millisecond" | "microsecond" | "nanosecond") => count < 1000,
        _ => false,
    }
}

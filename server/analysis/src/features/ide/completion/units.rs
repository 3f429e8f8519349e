//! Completes nix-nomad's units of time, and whole durations in the form that the scope allows.

use std::{ops::ControlFlow, sync::Arc};

use nix::{
    Source, Span,
    syntax::{SyntaxKind, SyntaxNode, binder, inherited_from},
};
use schema::{Dialect, TIME_UNITS, Type};

use crate::{
    engine::{Engine, Focus},
    features::ide::{
        Completion, CompletionKind,
        cursor::{
            owner::{NameAt, Owner},
            syntax::name_of,
        },
    },
    job::Duration,
};

const EXAMPLES: [(i64, &str); 4] = [(30, "second"), (5, "minute"), (1, "hour"), (500, "millisecond")];

/// The units, if `marker` is an attribute of `time`, as in `time.…` and `inherit (time) …`.
pub(super) fn attributes(engine: &Engine, source: &Arc<Source>, marker: Span) -> Option<Vec<Completion>> {
    let parent = node_at(source, marker)?.parent()?;
    let set = match parent.kind() {
        SyntaxKind::NODE_INHERIT => name_of(&inherited_from(&parent)?),
        _ => {
            let select = parent.parent().filter(|select| select.kind() == SyntaxKind::NODE_SELECT)?;
            let before = source.text.get(select.text_range().start().into()..marker.start as usize)?;
            before.strip_suffix('.')?.to_owned()
        }
    };
    is_time(&set).then(|| engine.visit_users(source.clone(), Focus::File, |_| ControlFlow::Break(())))??;
    Some(units(|unit| Some(unit.to_owned())))
}

/// What may stand at `marker`, which is a whole expression in the value of the option at `site`, if any.
pub(super) fn values(
    source: &Source,
    marker: Span,
    dialect: Dialect,
    site: Option<&NameAt<'_>>,
) -> Vec<Completion> {
    let Some(node) = node_at(source, marker) else { return Vec::new() };
    let field = site.and_then(|site| match site.owner {
        Owner::Options(block, _) => block?.field(&site.name),
        _ => None,
    });
    let spell = |unit: &str| in_scope(&node, unit, dialect);
    match (field.map(|field| field.ty == Type::Duration), node.parent().map(|parent| parent.kind())) {
        (Some(false), _) => Vec::new(),
        (None, _) => units(|unit| spell(unit).filter(|spelt| spelt == unit)),
        (_, Some(SyntaxKind::NODE_BIN_OP)) => units(spell),
        (_, parent) => {
            let is_argument = matches!(parent, Some(SyntaxKind::NODE_APPLY | SyntaxKind::NODE_LIST));
            let whole =
                EXAMPLES.into_iter().map(|(count, unit)| example(count, unit, spell(unit), is_argument));
            whole.chain(units(|unit| spell(unit).filter(|spelt| spelt == unit))).collect()
        }
    }
}

pub(super) fn second_at(source: &Source, marker: Span, dialect: Dialect) -> Option<String> {
    in_scope(&node_at(source, marker)?, "second", dialect)
}

fn units(spell: impl Fn(&str) -> Option<String>) -> Vec<Completion> {
    let mut units = TIME_UNITS;
    let rank = |unit| EXAMPLES.iter().position(|(_, common)| *common == unit).unwrap_or(EXAMPLES.len());
    units.sort_by_key(|(unit, _)| rank(*unit));
    units.into_iter().filter_map(|(unit, size)| Some(item(spell(unit)?, Duration(size)))).collect()
}

/// Where no unit is in scope, the duration is given in nanoseconds.
fn example(count: i64, unit: &str, spelt: Option<String>, is_argument: bool) -> Completion {
    let size = TIME_UNITS.iter().find(|(name, _)| *name == unit).map_or(1, |(_, size)| *size);
    let duration = Duration(count * size);
    let Some(spelt) = spelt else { return item(duration.0.to_string(), duration) };
    let wrap = |text: String| if is_argument { format!("({text})") } else { text };
    let (text, snippet) = (format!("{count} * {spelt}"), format!("${{1:{count}}} * {spelt}"));
    Completion { text: wrap(text.clone()), snippet: Some(wrap(snippet)), ..item(text, duration) }
}

fn item(text: String, duration: Duration) -> Completion {
    let detail = Some(duration.to_string());
    Completion { label: text.clone(), kind: CompletionKind::Value, detail, text, ..Completion::default() }
}

/// The shortest way to write `unit` at `node`.
fn in_scope(node: &SyntaxNode, unit: &str, dialect: Dialect) -> Option<String> {
    let opened: Vec<_> = node
        .ancestors()
        .filter(|outer| outer.kind() == SyntaxKind::NODE_WITH)
        .filter_map(|with| Some(name_of(&with.first_child()?)))
        .collect();
    let binder = |name: &str| binder(node, name).filter(|binder| !is_text(binder));
    let holder = if dialect == Dialect::Legacy { "lib" } else { "nix-nomad" };
    let is_outputs =
        |function: &SyntaxNode| function.prev_sibling().is_some_and(|key| name_of(&key) == "outputs");
    let prefix = if opened.iter().any(|set| is_time(set)) || binder(unit).is_some() {
        String::new()
    } else if binder("time").is_some() || opened.iter().any(|set| set == holder) {
        "time.".to_owned()
    } else if binder("nix-nomad").is_some_and(|function| is_outputs(&function)) {
        "nix-nomad.lib.time.".to_owned()
    } else {
        binder(holder).map(|_| format!("{holder}.time."))?
    };
    Some(prefix + unit)
}

/// Whether `binder` gives its name a value that is plainly neither a unit nor a set of them.
fn is_text(binder: &SyntaxNode) -> bool {
    let value = binder.last_child().filter(|_| binder.kind() == SyntaxKind::NODE_ATTRPATH_VALUE);
    value.is_some_and(|value| matches!(value.kind(), SyntaxKind::NODE_STRING | SyntaxKind::NODE_LIST))
}

fn is_time(expression: &str) -> bool {
    matches!(expression.rsplit('.').take(2).collect::<Vec<_>>()[..], ["time"] | ["time", "lib" | "nix-nomad"])
}

fn node_at(source: &Source, marker: Span) -> Option<SyntaxNode> {
    source.parse().token_at(marker.start + 1)?.parent()
}

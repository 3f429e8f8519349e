//! Writes a difference as people and programs read it.

use nix::{
    Span,
    eval::Str,
    spelling::{attribute, escape},
};
use schema::{Duration, Type};
use serde_json::Value as Json;

use super::{
    Certainty, Effect, FieldChange, Shown,
    certainty::is_default,
    compare::{Difference, Part, Shape, Step},
    lists,
};
use crate::{
    base::files::Vfs,
    features::show::display,
    job::model::{Hole, Node, Provenance, Text, Value},
};

/// A list or a set that is longer gets a line for each part.
const LONGEST_LINE: usize = 72;

pub(super) fn field(difference: &Difference<'_>, effect: Effect, [before, now]: [&Vfs; 2]) -> FieldChange {
    let Difference { old, new, part, shape, certainty, owner, .. } = *difference;
    let (shown, hole) = match part {
        Part::Whole => (
            [(before, old), (now, new)].map(|(vfs, node)| Some(whole(vfs, node?, shape))),
            new.and_then(Node::first_hole).or(old.and_then(Node::first_hole)),
        ),
        Part::Order => ([(before, old), (now, new)].map(|(vfs, list)| Some(order(vfs, list?))), None),
        Part::Rest([old, new]) => {
            ([(before, old), (now, new)].map(|(vfs, hole)| Some(rest(vfs, hole?))), new.or(old))
        }
    };
    let made_at = match part {
        Part::Rest([_, hole]) => hole.map(|hole| hole.span),
        _ => new
            .filter(|node| !is_default(node))
            .map(|new| old.and_then(|old| first_change(old, new)).unwrap_or(new.made_at)),
    };
    let inside = match difference.names()[..] {
        ["group", _, "task", _, _, ..] => 4,
        ["group", _, "task", _] | ["group", _, _, ..] => 2,
        _ => 0,
    };
    let [old_shown, new_shown] = shown;
    FieldChange {
        path: path(&difference.path, true),
        option: path(&difference.path[inside..], false),
        old: old_shown,
        new: new_shown,
        effect,
        certainty,
        depends_on: hole.filter(|_| certainty < Certainty::Certain).map(|hole| hole.cause.clone()),
        is_order: matches!(part, Part::Order),
        is_implied: new.or(old).is_some_and(|node| node.provenance == Provenance::Added),
        at: made_at
            .filter(|span| span.is_own())
            .and_then(|span| now.locate(span))
            .or_else(|| now.locate(owner)),
    }
}

/// Where the first character that differs is written, in a string that is made of parts or read from a file.
fn first_change(old: &Node, new: &Node) -> Option<Span> {
    let (before, text) = (old.as_str()?, new.as_str()?);
    let mut old_characters = before.chars();
    let changed = text.char_indices().find(|&(_, character)| old_characters.next() != Some(character));
    let (start, _) = changed.or(text.char_indices().next_back())?;
    let span = Str { text, unknown: None, runs: &new.runs }.source_of(start..start + 1)?;
    Some(Span { end: span.start, ..span }).filter(|span| span.is_own())
}

fn path(steps: &[Step<'_>], with_positions: bool) -> String {
    let mut path = String::new();
    for step in steps {
        match step {
            Step::Name(name) if path.is_empty() => path += &attribute(name),
            Step::Name(name) => path += &format!(".{}", attribute(name)),
            Step::Item { index, .. } if with_positions => path += &format!("[{index}]"),
            Step::Item { .. } => {}
        }
    }
    path
}

fn whole(vfs: &Vfs, node: &Node, shape: Shape) -> Shown {
    let mut nix = expression(vfs, node, shape, 0);
    let unit = shape.field.and_then(|field| field.doc()?.unit.as_ref());
    nix.extend(
        unit.filter(|_| node.as_int().is_some() && *shape.ty != Type::Duration).map(|it| format!(" {it}")),
    );
    Shown { json: json(vfs, node), nix, is_default: is_default(node) }
}

/// A list of blocks, by their labels.
fn order(vfs: &Vfs, list: &Node) -> Shown {
    let items = list.children().map(|block| lists::label(block).unwrap_or(block).clone()).collect();
    whole(vfs, &Node::written(Value::List { items, rest: None }, list.key), Shape::ANY)
}

fn rest(vfs: &Vfs, hole: &Hole) -> Shown {
    let nix = placeholder(vfs, hole);
    Shown { json: nix.clone().into(), nix, is_default: false }
}

fn placeholder(vfs: &Vfs, hole: &Hole) -> String {
    display(vfs, &Text::from(hole.clone()))
}

/// Defaults are left out of a block, and so is a name that only repeats its attribute.
fn expression(vfs: &Vfs, node: &Node, shape: Shape, depth: usize) -> String {
    let indent = |depth| format!("\n{}", "  ".repeat(depth));
    let (open, mut parts, close): (_, Vec<_>, _) = match &node.value {
        Value::Int(number) if *shape.ty == Type::Duration => return Duration(*number).to_nix(""),
        Value::Unknown(hole) => return placeholder(vfs, hole),
        Value::Text(text) => {
            let text = display(vfs, text);
            if !text.contains('\n') {
                return format!("\"{}\"", escape(&text));
            }
            let lines = text.lines().map(|line| indent(depth + 1) + line);
            return format!("''{}{}''", String::from_iter(lines), indent(depth));
        }
        Value::List { items, .. } => {
            ('[', items.iter().map(|item| expression(vfs, item, shape.inner(""), depth + 1)).collect(), ']')
        }
        Value::Set { entries, .. } => {
            let is_label = |name: &str, entry: &Node| {
                entry.key == node.key && shape.inner(name).field.is_some_and(|field| field.label)
            };
            let written = entries.iter().filter(|(name, entry)| is_set(entry) && !is_label(name, entry));
            let binding = |(name, entry): (&String, _)| {
                format!("{} = {};", attribute(name), expression(vfs, entry, shape.inner(name), depth + 1))
            };
            ('{', written.map(binding).collect(), '}')
        }
        _ => return json(vfs, node).to_string(),
    };
    parts.extend(node.rest().filter(|rest| rest.identity.is_some()).map(|rest| placeholder(vfs, rest)));
    let line = String::from_iter(parts.iter().map(|part| format!(" {part}")));
    if line.len() <= LONGEST_LINE && !line.contains('\n') {
        return format!("{open}{line} {close}");
    }
    let lines = String::from_iter(parts.iter().map(|part| indent(depth + 1) + part));
    format!("{open}{lines}{}{close}", indent(depth))
}

/// Whether it is more than defaults, and than what a block further out gives.
fn is_set(node: &Node) -> bool {
    matches!(node.provenance, Provenance::Written | Provenance::Added) || node.children().any(is_set)
}

fn json(vfs: &Vfs, node: &Node) -> Json {
    match &node.value {
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::Float(bits) => f64::from_bits(*bits).into(),
        Value::Text(text) => display(vfs, text).into(),
        Value::Unknown(hole) => placeholder(vfs, hole).into(),
        Value::List { items, rest } => {
            let rest = rest.iter().map(|rest| placeholder(vfs, rest).into());
            items.iter().map(|item| json(vfs, item)).chain(rest).collect()
        }
        Value::Set { entries, .. } => {
            entries.iter().map(|(name, it)| (name.clone(), json(vfs, it))).collect()
        }
        Value::Null | Value::Failed | Value::Path(_) | Value::Function => Json::Null,
    }
}

//! Copies a value out of the evaluator's heap.

use nix::{
    Span,
    eval::{self, Attrs, Eval, Identifier, Kind, Piece, Stop, Str, Thunk, Unknown},
};
use schema::{Block, Schema, Type};

use super::{Hole, Node, Text, Value};

/// Options of no fixed type can hold cyclic values, so a job is only copied this deep, and up to this many values.
const DEPTH: u32 = 48;
const MOST_VALUES: u32 = 1_000_000;

/// The value as Nix holds it, with its nulls, paths and functions. Its holes have no identity, and those of a string
/// are only marked in its text.
pub(crate) fn copy_as_evaluated<'a>(ev: &Eval<'a>, value: eval::Value<'a>, key: Span) -> Node {
    Copier { ev, identifier: None, schema: None, left: MOST_VALUES }.copy(
        ev.ready(value),
        &Type::Any,
        key,
        DEPTH,
    )
}

/// A job as JSON would have it: without the options that are null, and those that users declare.
pub(super) fn copy_for_json<'a>(
    ev: &Eval<'a>,
    identifier: &mut Identifier<'_, 'a>,
    schema: &'static Schema,
    job: eval::Value<'a>,
    key: Span,
) -> Node {
    let mut copier = Copier { ev, identifier: Some(identifier), schema: Some(schema), left: MOST_VALUES };
    copier.copy(ev.ready(job), &Type::Block(schema.job().id), key, DEPTH)
}

struct Copier<'c, 'e, 'a> {
    ev: &'c Eval<'a>,
    /// Both are set when copying for JSON.
    identifier: Option<&'c mut Identifier<'e, 'a>>,
    schema: Option<&'static Schema>,
    left: u32,
}

impl<'a> Copier<'_, '_, 'a> {
    fn copy(&mut self, thunk: Thunk<'a>, ty: &Type, key: Span, depth: u32) -> Node {
        let made_at = self.ev.force(thunk).map_or(Span::NONE, |value| value.span).or(key);
        let value = if self.left == 0 || depth == 0 {
            Value::Unknown(Hole::named(None, "a value that is too large", made_at))
        } else {
            self.left -= 1;
            self.value(thunk, ty, key, depth - 1)
        };
        let runs = match self.ev.force(thunk).map(|value| value.kind) {
            Ok(Kind::Str(&Str { runs, unknown: None, .. })) if self.identifier.is_some() => runs,
            _ => &[],
        };
        let is_plain = matches!(runs, [run] if made_at.contains(run.source));
        Node {
            made_at,
            runs: if is_plain { Box::default() } else { runs.into() },
            ..Node::written(value, key)
        }
    }

    fn value(&mut self, thunk: Thunk<'a>, ty: &Type, key: Span, depth: u32) -> Value {
        let kind = match self.ev.force(thunk) {
            Ok(value) => value.kind,
            Err(Stop::Unknown(why)) if why.is_outside() => return Value::Unknown(self.hole(thunk, why)),
            Err(_) => return Value::Failed,
        };
        let is_text = match kind {
            Kind::Attrs(attrs) => attrs.get("outPath").or(attrs.get("__toString")).is_some(),
            kind => matches!(kind, Kind::Str(_) | Kind::Path(_)),
        };
        if let Some(identifier) = self.identifier.as_mut().filter(|_| is_text) {
            return identifier.pieces(thunk).map_or(Value::Failed, |pieces| Value::Text(join(pieces)));
        }
        match kind {
            Kind::Str(string) if string.unknown.is_some_and(|why| !why.is_outside()) => Value::Failed,
            Kind::Str(string) => string.text.into(),
            Kind::Null => Value::Null,
            Kind::False => false.into(),
            Kind::True => true.into(),
            Kind::Int(number) => number.into(),
            Kind::Float(number) => Value::Float(number.to_bits()),
            Kind::Path(path) => Value::Path(path.to_owned()),
            Kind::Lambda(..) | Kind::Native(_) if self.identifier.is_some() => Value::Failed,
            Kind::Lambda(..) | Kind::Native(_) => Value::Function,
            Kind::List(list) => Value::List {
                items: list.items.iter().map(|&item| self.copy(item, ty.element(), key, depth)).collect(),
                rest: list.open.map(|why| self.hole(thunk, why)),
            },
            Kind::Attrs(attrs) => self.set(thunk, attrs, ty, key, depth),
        }
    }

    fn set(&mut self, thunk: Thunk<'a>, attrs: &Attrs<'a>, ty: &Type, key: Span, depth: u32) -> Value {
        let (mut entries, mut open) = (Vec::new(), attrs.open);
        let block = self.block(ty);
        // JSON has only the path of a package.
        for attr in attrs.get("outPath").map_or(attrs.entries, std::slice::from_ref) {
            let key = match (self.ev.force(attr.value), self.identifier.is_some()) {
                // One hole stands for all that unseen code may set in a block.
                (Err(Stop::Unknown(why)), true) if why.is_unwritten() => {
                    open = Some(why);
                    continue;
                }
                (Ok(value), _) if value.is_null() && block.is_some() => continue,
                (_, true) => attr.winning_key().or(key),
                (_, false) => attr.winning_key(),
            };
            let ty = block.map_or(Some(ty.element()), |block| Some(&block.field(attr.name)?.ty));
            entries.extend(ty.map(|ty| (attr.name.to_owned(), self.copy(attr.value, ty, key, depth))));
        }
        Value::Set { entries: entries.into_iter().collect(), rest: open.map(|why| self.hole(thunk, why)) }
    }

    fn block(&self, ty: &Type) -> Option<&'static Block> {
        if let &Type::Block(id) = ty { Some(self.schema?.block(id)) } else { None }
    }

    fn hole(&mut self, thunk: Thunk<'a>, why: &Unknown<'a>) -> Hole {
        Hole::new(
            self.identifier.as_mut().and_then(|identifier| identifier.identify(thunk)),
            why,
            thunk.span(),
        )
    }
}

fn join(pieces: Vec<Piece<'_>>) -> Text {
    let mut text = Text::default();
    for piece in pieces {
        match piece {
            Piece::Text(known) => text.text += known,
            Piece::Hole { identity, why, span } => text.push_hole(Hole::new(identity, why, span)),
        }
    }
    text
}

//! Takes a string with unknown parts apart, so that each part has an identity of its own.

use super::{Identifier, Identity};
use crate::{
    Span,
    eval::{Cause, Coercion, HOLE, Kind, Res, Stop, Str, Thunk, Unknown},
    syntax::ir::{ExprKind, Operator, Part},
};

/// How many names, calls and concatenations are followed for one string.
const MOST_FOLLOWED: u32 = 2_000;

pub enum Piece<'a> {
    Text(&'a str),
    Hole {
        identity: Option<Identity>,
        why: &'a Unknown<'a>,
        /// The expression that gives it.
        span: Span,
    },
}

impl<'a> Identifier<'_, 'a> {
    /// What `"${thunk}"` is made of.
    pub fn pieces(&mut self, thunk: Thunk<'a>) -> Res<'a, Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        self.split(thunk, Span::NONE, &mut MOST_FOLLOWED.min(self.steps), &mut pieces)?;
        Ok(pieces)
    }

    fn split(
        &mut self,
        thunk: Thunk<'a>,
        span: Span,
        left: &mut u32,
        into: &mut Vec<Piece<'a>>,
    ) -> Res<'a, ()> {
        let (ev, span) = (self.ev, thunk.span().or(span));
        let text_of =
            |thunk| if let Kind::Str(string) = ev.force(thunk).ok()?.kind { Some(string) } else { None };
        if let Some(whole) = text_of(thunk).filter(|whole| whole.unknown.is_some() && *left > 0) {
            *left -= 1;
            let mut split = |part, into: &mut _| ev.nested(span, || self.split(part, span, left, into));
            match thunk.code().map(|(expr, env)| (&expr.kind, env)) {
                Some((ExprKind::Interpolated(parts), env)) => {
                    return parts.iter().try_for_each(|part| match part {
                        Part::Text(text) => {
                            into.push(Piece::Text(&text.value));
                            Ok(())
                        }
                        Part::Expr(part) => split(ev.delay(part, env), into),
                    });
                }
                Some((ExprKind::Binary(Operator::Add, parts), env)) => {
                    return parts.iter().try_for_each(|part| split(ev.delay(part, env), into));
                }
                _ => {}
            }
            // An option's type may have converted its definition.
            let is_same = |inner: &Thunk<'a>| text_of(*inner).is_some_and(|inner| inner.text == whole.text);
            if let Some(inner) = self.passed_on(thunk).filter(is_same) {
                return ev.nested(span, || self.split(inner, span, left, into));
            }
        }
        self.whole(thunk, span, into)
    }

    /// The holes of a string that native code has put together are told apart by their order.
    fn whole(&mut self, thunk: Thunk<'a>, span: Span, into: &mut Vec<Piece<'a>>) -> Res<'a, ()> {
        let ev = self.ev;
        let string = ev.as_str(ev.coerce(ev.force(thunk), Coercion::Interpolation, span)?, span)?;
        let &Str { text, unknown: Some(why), .. } = string else {
            into.push(Piece::Text(string.text));
            return Ok(());
        };
        if !why.is_outside() {
            return Err(Stop::Unknown(why));
        }
        // The text says all that the value does, and one last hole stands for its layout.
        if let (Cause::Generated(doubt), false) = (why.cause, text.contains(HOLE)) {
            let identity = Some(Identity::of("generated", doubt));
            into.extend([Piece::Text(text), Piece::Hole { identity, why, span: Span::NONE }]);
            return Ok(());
        }
        let identity = self.identify(thunk);
        // A file that is copied to the store stands in the text under its own path.
        if text == "\0" || !text.contains(HOLE) || why.is_store_path() {
            into.push(Piece::Hole { identity, why, span });
            return Ok(());
        }
        let mut holes = text.match_indices(HOLE);
        for (index, text) in text.split(HOLE).enumerate() {
            if index > 0 {
                let span = holes.next().and_then(|(at, _)| string.source_of(at..at + 1)).unwrap_or(span);
                let identity =
                    Identity::combine("part", [identity, Some(Identity::of("index", index.to_le_bytes()))]);
                into.push(Piece::Hole { identity, why, span });
            }
            into.push(Piece::Text(text));
        }
        Ok(())
    }
}

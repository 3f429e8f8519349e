//! Builtins on strings.

use std::ops::Range;

use super::{Table, open_attrs, open_list};
use crate::{
    Span,
    eval::{Call, Cause, Coercion, Eval, Kind, Res, Stop, Str, StrBuilder, Thunk, Value},
};

pub(super) const FUNCTIONS: Table = &[
    ("addDrvOutputDependencies", 1, |ev, call| {
        let string = unchanged(ev, call)?;
        match string.as_text() {
            Some(_) => Err(ev.expected("a derivation's `drvPath`", string, call.args[0].span())),
            None => Ok(string),
        }
    }),
    ("appendContext", 2, |ev, call| match open_attrs(ev, call.args[1])?.closed() {
        Ok([]) => unchanged(ev, call),
        _ => unchanged(ev, call).map(|_| ev.unknown_string(ev.unknown(Cause::StorePath, call.span))),
    }),
    ("baseNameOf", 1, |ev, call| {
        cut(ev, call.args[0], Coercion::Path, |text| {
            let text = text.strip_suffix('/').unwrap_or(text);
            text.rfind('/').map_or(0, |slash| slash + 1)..text.len()
        })
    }),
    ("concatStringsSep", 2, join),
    ("dirOf", 1, parent),
    // Only the store gives a string a context, and what comes from the store is unknown.
    ("hasContext", 1, |ev, call| ev.text(call.args[0]).map(|_| false.into())),
    ("replaceStrings", 3, |ev, call| or_hole(ev, replace(ev, call))),
    ("stringLength", 1, |ev, call| {
        Ok((coerced(ev, call.args[0], Coercion::Interpolation)?.0.exact()?.len() as i64).into())
    }),
    ("substring", 3, |ev, call| or_hole(ev, substring(ev, call))),
    ("toString", 1, |ev, call| ev.coerce(ev.force(call.args[0]), Coercion::Everything, call.span)),
    ("unsafeDiscardOutputDependency", 1, unchanged),
    ("unsafeDiscardStringContext", 1, unchanged),
];

/// An argument turned into a string, and its origin.
pub(in crate::eval) fn coerced<'a>(
    ev: &Eval<'a>,
    thunk: Thunk<'a>,
    coercion: Coercion,
) -> Res<'a, (&'a Str<'a>, Span)> {
    let value = ev.coerce(ev.force(thunk), coercion, thunk.span())?;
    Ok((ev.as_str(value, thunk.span())?, value.span))
}

/// The result of a function that always gives a string.
pub(in crate::eval) fn or_hole<'a>(ev: &Eval<'a>, result: Res<'a>) -> Res<'a> {
    match result {
        Err(Stop::Unknown(why)) => Ok(ev.unknown_string(why)),
        _ => result,
    }
}

/// The bytes in `range` of a string that comes from `span`.
pub(in crate::eval) fn slice<'a>(
    ev: &Eval<'a>,
    string: &Str<'a>,
    range: Range<usize>,
    span: Span,
) -> Res<'a> {
    let mut part = StrBuilder::default();
    part.push_range(string, range, span)?;
    Ok(part.finish(ev))
}

fn cut<'a>(
    ev: &Eval<'a>,
    thunk: Thunk<'a>,
    coercion: Coercion,
    range: impl Fn(&str) -> Range<usize>,
) -> Res<'a> {
    let (string, span) = coerced(ev, thunk, coercion)?;
    or_hole(ev, string.exact().and_then(|text| slice(ev, string, range(text), span)))
}

fn unchanged<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    ev.coerce(ev.force(call.args[0]), Coercion::Interpolation, call.span)
}

fn parent<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let folder = |text: &'a str| text.rfind('/').map_or(".", |slash| &text[..slash.max(1)]);
    if let Kind::Path(path) = ev.force(call.args[0])?.kind {
        return Ok(Kind::Path(folder(path)).into());
    }
    let text = coerced(ev, call.args[0], Coercion::Path)?.0.exact();
    or_hole(ev, text.map(|text| ev.borrowed_string(folder(text))))
}

fn substring<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [start, length, string] = call.unpack();
    let from = ev.int(start)?;
    let from = usize::try_from(from)
        .map_err(|_| ev.expected("a position of 0 or more", from.into(), start.span()))?;
    let to = usize::try_from(ev.int(length)?).map_or(usize::MAX, |length| from.saturating_add(length));
    cut(ev, string, Coercion::Interpolation, |text| from.min(text.len())..to.min(text.len()))
}

fn join<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [separator, list] = call.unpack();
    let separator = or_hole(ev, ev.force(separator))?;
    let between = ev.as_str(separator, call.args[0].span())?;
    let list = open_list(ev, list)?;
    let mut joined = StrBuilder::default();
    // Unseen elements may be anywhere among the known ones.
    let gap = |joined: &mut StrBuilder<'a>| list.open.map_or(Ok(()), |why| joined.push_hole(why, call.span));
    gap(&mut joined)?;
    for (index, &item) in list.items.iter().enumerate() {
        if index > 0 {
            joined.push(between, separator.span)?;
        }
        ev.coerce_into(&mut joined, ev.force(item), Coercion::Interpolation, item.span().or(call.span))?;
        gap(&mut joined)?;
    }
    Ok(joined.finish(ev))
}

fn replace<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [from, to, subject] = call.unpack();
    let patterns =
        ev.list(from)?.closed()?.iter().map(|&pattern| ev.text(pattern)).collect::<Res<'a, Vec<_>>>()?;
    let replacements = ev.list(to)?.closed()?;
    if patterns.len() != replacements.len() {
        let wanted = format!("one replacement for each of the {} strings to replace", patterns.len());
        return Err(ev.expected(&wanted, ev.force(to)?, to.span()));
    }
    let subject @ Value { span, .. } = ev.force(subject)?;
    let string = ev.as_str(subject, call.args[2].span())?;
    // A longer pattern could match across the edge of a hole.
    if patterns.iter().any(|pattern| pattern.len() != 1) {
        string.exact()?;
    }
    let cost = patterns.iter().map(|pattern| 1 + pattern.len() / 64).sum::<usize>();
    ev.charge(string.text.len().saturating_mul(cost) / 64);
    ev.step(call.span)?;

    let (mut result, mut copied, mut at) = (StrBuilder::default(), 0, 0);
    while let Some(rest) = string.text.as_bytes().get(at..) {
        let Some(index) = patterns.iter().position(|pattern| rest.starts_with(pattern.as_bytes())) else {
            at += 1;
            continue;
        };
        ev.step(call.span)?;
        let replacement = or_hole(ev, ev.force(replacements[index]))?;
        result.push_range(string, copied..at, span)?;
        result.push(ev.as_str(replacement, replacements[index].span())?, replacement.span)?;
        copied = at + patterns[index].len();
        at = copied.max(at + 1);
    }
    result.push_range(string, copied..string.text.len(), span)?;
    Ok(result.finish(ev))
}

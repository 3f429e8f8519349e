//! The native functions of `lib.trivial`, `lib.lists` and `lib.strings`.

use crate::eval::{
    Call, Coercion, Eval, Kind, List, Res, Stop, Thunk, Value,
    builtins::{
        Table,
        attrs::function_arguments,
        files,
        formats::{parse_json, parse_toml},
        strings::{coerced, or_hole, slice},
    },
};

pub(super) const TRIVIAL: Table = &[
    ("const", 2, |ev, call| ev.force_keeping_branches(call.args[0])),
    ("functionArgs", 1, |ev, call| arguments_of(ev, ev.force(call.args[0])?, call)),
    ("id", 1, |ev, call| ev.force_keeping_branches(call.args[0])),
    ("importJSON", 1, |ev, call| parse_json(ev, files::read(ev, call.args[0])?.exact()?, call.span)),
    ("importTOML", 1, |ev, call| parse_toml(ev, files::read(ev, call.args[0])?.exact()?, call.span)),
    ("isFunction", 1, |ev, call| {
        let value = ev.force(call.args[0])?;
        value.as_attrs().map(|attrs| attrs.lookup("__functor")).transpose()?;
        Ok(value.is_callable().into())
    }),
];

pub(super) const LISTS: Table = &[
    ("findFirstIndex", 3, first_index),
    ("optional", 2, |ev, call| {
        when(ev, call, ev.ready(ev.new_list([call.args[1]], None)), ev.new_list([], None))
    }),
    ("optionals", 2, |ev, call| when(ev, call, call.args[1], ev.new_list([], None))),
    ("range", 2, |ev, call| {
        let numbers = ev.int(call.args[0])?..=ev.int(call.args[1])?;
        ev.allow_list(numbers.size_hint().0, call.span)?;
        Ok(ev.new_list(numbers.map(|number| ev.ready(number)), None))
    }),
    ("singleton", 1, |ev, call| Ok(ev.new_list([call.args[0]], None))),
    ("sublist", 3, sublist),
];

pub(super) const STRINGS: Table = &[
    ("hasInfix", 2, |ev, call| test(ev, call, |text, part| text.contains(part))),
    ("hasPrefix", 2, |ev, call| test(ev, call, |text, part| text.starts_with(part))),
    ("hasSuffix", 2, has_suffix),
    ("optionalString", 2, |ev, call| {
        or_hole(ev, when(ev, call, call.args[1], ev.borrowed_string("")).map_err(Stop::without_branches))
    }),
    ("splitString", 2, split),
];

/// `yes` if the first argument holds or an editor asks about the second, and otherwise `no`.
pub(super) fn when<'a>(ev: &Eval<'a>, call: Call<'a>, yes: Thunk<'a>, no: Value<'a>) -> Res<'a> {
    let [condition, value] = call.unpack();
    let is_asked = value.code().is_some_and(|(expr, env)| ev.is_taken_regardless(expr, env));
    match if is_asked { Ok(true) } else { ev.bool(condition) } {
        Ok(true) => ev.force_keeping_branches(yes),
        Ok(false) => Ok(no),
        Err(Stop::Unknown(why)) => Err(ev.either(why, [yes, ev.ready(no.or_at(call.span))])),
        Err(stop) => Err(stop),
    }
}

fn first_index<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [test, fallback, list] = call.unpack();
    for (index, &item) in ev.list(list)?.closed()?.iter().enumerate() {
        let verdict = ev.apply(test, &[item], call.span)?;
        match verdict.kind {
            Kind::True => return Ok((index as i64).into()),
            Kind::False => ev.step(call.span)?,
            _ => return Err(ev.expected("`true` or `false`", verdict, test.span())),
        }
    }
    ev.force_keeping_branches(fallback)
}

fn sublist<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [start, count, list] = call.unpack();
    let (items, from) = (ev.list(list)?.closed()?, ev.int(start)?);
    let left = (items.len() as i64).saturating_sub(from);
    let taken = if left > 0 { ev.int(count)?.min(left) } else { 0 };
    let items = match (usize::try_from(from), usize::try_from(taken)) {
        (_, Ok(0)) => &[],
        (Ok(from), Ok(taken)) => &items[from..from + taken],
        (Err(_), _) => return Err(ev.expected("a position of 0 or more", from.into(), start.span())),
        (_, Err(_)) => return Err(ev.expected("a length of 0 or more", taken.into(), count.span())),
    };
    Ok(Kind::List(ev.alloc(List { items, open: None })).into())
}

fn arguments_of<'a>(ev: &Eval<'a>, function: Value<'a>, call: Call<'a>) -> Res<'a> {
    let Some(attrs) = function.as_attrs() else { return function_arguments(ev, function, call.span) };
    if let Some(declared) = attrs.lookup("__functionArgs")? {
        return ev.force(declared.value);
    }
    let inner =
        ev.apply(ev.attribute(function, "__functor", call.span)?, &[ev.ready(function)], call.span)?;
    ev.nested(call.span, || arguments_of(ev, inner, call))
}

fn test<'a>(ev: &Eval<'a>, call: Call<'a>, holds: fn(&str, &str) -> bool) -> Res<'a> {
    let [part, text] = call.unpack().map(|thunk| coerced(ev, thunk, Coercion::Interpolation)?.0.exact());
    ev.charge(text?.len() / 256);
    Ok(holds(text?, part?).into())
}

/// A path's place in the store is unknown, but it ends in `-` and the file's name.
fn has_suffix<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    if let Value { kind: Kind::Path(path), span } = ev.force(call.args[1])? {
        ev.copy_to_store(path, span)?;
        let (suffix, end) = (ev.text(call.args[0])?, format!("-{}", path.rsplit('/').next().unwrap_or(path)));
        if !suffix.ends_with(&end) {
            return Ok(end.ends_with(suffix).into());
        }
    }
    test(ev, call, |text, part| text.ends_with(part))
}

fn split<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [separator, subject] = call.unpack().map(|thunk| coerced(ev, thunk, Coercion::Everything));
    let (separator, (string, span)) = (separator?.0.exact()?, subject?);
    if separator.is_empty() && !string.text.is_ascii() {
        return Err(ev.outside("a part of a character", call.span));
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    for part in string.exact()?.split(separator) {
        ev.step(call.span)?;
        ev.allow_list(parts.len() + 1, call.span)?;
        parts.push(ev.ready(slice(ev, string, start..start + part.len(), span)?.or_at(span)));
        start += part.len() + separator.len();
    }
    Ok(ev.new_list(parts, None))
}

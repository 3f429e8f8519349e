//! The native functions of `lib.trivial`, `lib.lists` and `lib.strings`.

use crate::eval::{
    Call, Coercion, Eval, Kind, Res, Stop, Thunk, Value,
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
    ("optional", 2, |ev, call| {
        when(ev, call, ev.ready(ev.new_list([call.args[1]], None)), ev.new_list([], None))
    }),
    ("optionals", 2, |ev, call| when(ev, call, call.args[1], ev.new_list([], None))),
    ("singleton", 1, |ev, call| Ok(ev.new_list([call.args[0]], None))),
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

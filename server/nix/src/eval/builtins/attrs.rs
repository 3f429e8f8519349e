//! Builtins on attribute sets.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Table, open_attrs, open_list, or_open};
use crate::{
    Span,
    eval::{Attr, Attrs, Call, Eval, Kind, List, Res, Stop, Thunk, Value},
};

pub(super) const FUNCTIONS: Table = &[
    ("attrNames", 1, |ev, call| {
        let attrs = open_attrs(ev, call.args[0])?;
        Ok(ev.new_list(attrs.entries.iter().map(|attr| name_string(ev, attr)), attrs.open))
    }),
    ("attrValues", 1, |ev, call| {
        let attrs = open_attrs(ev, call.args[0])?;
        Ok(ev.new_list(attrs.entries.iter().map(|attr| attr.value), attrs.open))
    }),
    ("catAttrs", 2, gather),
    ("functionArgs", 1, |ev, call| function_arguments(ev, ev.force(call.args[0])?, call.span)),
    ("getAttr", 2, |ev, call| {
        let [name, set] = call.unpack();
        ev.force_keeping_branches(ev.attribute(ev.force(set)?, ev.text(name)?, name.span())?)
    }),
    ("hasAttr", 2, |ev, call| Ok(ev.attrs(call.args[1])?.lookup(ev.text(call.args[0])?)?.is_some().into())),
    ("intersectAttrs", 2, intersect),
    ("listToAttrs", 1, |ev, call| from_pairs(ev, open_list(ev, call.args[0])?, call.span)),
    ("mapAttrs", 2, |ev, call| {
        let attrs = open_attrs(ev, call.args[1])?;
        let mapped = |attr| Attr { value: apply_to_attr(ev, call, attr), ..*attr };
        Ok(ev.new_attrs(attrs.entries.iter().map(mapped), attrs.open))
    }),
    ("removeAttrs", 2, remove),
    ("zipAttrsWith", 2, zip),
];

/// An attribute's name as a string that comes from where the name is written.
pub(in crate::eval) fn name_string<'a>(ev: &Eval<'a>, attr: &Attr<'a>) -> Thunk<'a> {
    ev.ready(ev.borrowed_string(attr.name).or_at(attr.key))
}

/// A string as an attribute's name, and where it is written.
pub(in crate::eval) fn name_of<'a>(ev: &Eval<'a>, string: Thunk<'a>) -> Res<'a, (&'a str, Span)> {
    Ok((ev.text(string)?, ev.force(string)?.span))
}

/// The delayed result of giving an attribute's name and value to the first argument of `call`.
pub(in crate::eval) fn apply_to_attr<'a>(ev: &Eval<'a>, call: Call<'a>, attr: &Attr<'a>) -> Thunk<'a> {
    ev.lazy_apply(call.args[0], [name_string(ev, attr), attr.value], call.span)
}

pub(in crate::eval) fn function_arguments<'a>(ev: &Eval<'a>, function: Value<'a>, span: Span) -> Res<'a> {
    let formals = match function.kind {
        Kind::Lambda(lambda, _) => lambda.formals(),
        Kind::Native(_) => &[],
        _ => return Err(ev.expected("a function", function, span)),
    };
    let attrs =
        formals.iter().map(|it| Attr { name: &it.name, key: it.span, value: ev.ready(it.default.is_some()) });
    Ok(ev.new_attrs(attrs, None))
}

/// The set of a list of `{ name, value }`.
pub(in crate::eval) fn from_pairs<'a>(ev: &Eval<'a>, pairs: List<'a>, span: Span) -> Res<'a> {
    let (mut entries, mut open) = (Vec::new(), pairs.open);
    for &pair in pairs.items {
        let part = move |ev: &Eval<'a>, name| ev.attribute(ev.force(pair)?, name, pair.span().or(span));
        let Some((name, key)) = or_open(part(ev, "name").and_then(|name| name_of(ev, name)), &mut open)?
        else {
            continue;
        };
        // A pair that loses to an earlier one needs no value.
        let value = part(ev, "value").unwrap_or_else(|stop| ev.stopped(stop));
        // The first pair of a name wins, and that may be an unseen one.
        let value =
            open.map_or(value, |why| ev.stopped(ev.either(why, [value, ev.stopped(Stop::Unknown(why))])));
        entries.push(Attr { name, key, value });
    }
    Ok(ev.new_attrs(entries, open))
}

fn gather<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let name = ev.text(call.args[0])?;
    let List { items, mut open } = open_list(ev, call.args[1])?;
    let mut values = Vec::new();
    for &set in items {
        let found = or_open(ev.attrs(set).and_then(|attrs| attrs.lookup(name)), &mut open)?;
        values.extend(found.flatten().map(|attr| attr.value));
    }
    Ok(ev.new_list(values, open))
}

fn intersect<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let (names, values) = (open_attrs(ev, call.args[0])?, open_attrs(ev, call.args[1])?);
    let common: Vec<_> =
        values.entries.iter().filter(|attr| names.get(attr.name).is_some()).copied().collect();
    let exhausts = |side: Attrs<'a>| side.open.is_none() && side.entries.len() == common.len();
    let open = names.open.or(values.open).filter(|_| !exhausts(names) && !exhausts(values));
    Ok(ev.new_attrs(common, open))
}

fn remove<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let attrs = open_attrs(ev, call.args[0])?;
    let names = open_list(ev, call.args[1])?.closed()?.iter().map(|&name| ev.text(name));
    let names = names.collect::<Res<'a, FxHashSet<_>>>()?;
    Ok(ev.new_attrs(attrs.entries.iter().filter(|attr| !names.contains(attr.name)).copied(), attrs.open))
}

fn zip<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let List { items, mut open } = open_list(ev, call.args[1])?;
    let mut columns = BTreeMap::new();
    for &set in items {
        let attrs = open_attrs(ev, set)?;
        open = open.or(attrs.open);
        for attr in attrs.entries {
            ev.step(call.span)?;
            columns.entry(attr.name).or_insert((attr, Vec::new())).1.push(attr.value);
        }
    }
    let zipped = columns.into_values().map(|(&first, values)| {
        let column = Attr { value: ev.ready(ev.new_list(values, open)), ..first };
        Attr { value: apply_to_attr(ev, call, &column), ..first }
    });
    Ok(ev.new_attrs(zipped, open))
}

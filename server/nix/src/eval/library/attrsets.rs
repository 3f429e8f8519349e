//! The native functions of `lib.attrsets`.

use crate::{
    Span,
    eval::{
        Attr, Attrs, Call, Eval, Kind, List, Res, Stop, Thunk, Value,
        builtins::{
            Table,
            attrs::{apply_to_attr, from_pairs, name_of},
            open_attrs, open_list, or_open, touch,
        },
    },
};

pub(super) const FUNCTIONS: Table = &[
    ("filterAttrs", 2, filter),
    ("genAttrs", 2, generate),
    ("mapAttrs'", 2, |ev, call| from_pairs(ev, map_to_list(ev, call)?, call.span)),
    ("mapAttrsToList", 2, |ev, call| Ok(Kind::List(ev.alloc(map_to_list(ev, call)?)).into())),
    ("nameValuePair", 2, |ev, call| Ok(ev.record([("name", call.args[0]), ("value", call.args[1])]))),
    ("optionalAttrs", 2, |ev, call| super::basics::when(ev, call, call.args[1], ev.record([]))),
    ("recursiveUpdate", 2, |ev, call| {
        Ok(update_deeply(ev, open_attrs(ev, call.args[0])?, open_attrs(ev, call.args[1])?, call.span))
    }),
];

fn map_to_list<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a, List<'a>> {
    let Attrs { entries, open } = open_attrs(ev, call.args[1])?;
    Ok(List { items: ev.alloc_slice(entries.iter().map(|attr| apply_to_attr(ev, call, attr))), open })
}

fn filter<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let Attrs { entries, mut open } = open_attrs(ev, call.args[1])?;
    let mut kept = Vec::new();
    for attr in entries {
        if or_open(ev.bool(apply_to_attr(ev, call, attr)), &mut open)? == Some(true) {
            kept.push(*attr);
        }
    }
    Ok(ev.new_attrs(kept, open))
}

fn generate<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [names, function] = call.unpack();
    let List { items, mut open } = open_list(ev, names)?;
    let mut entries = Vec::new();
    for &item in items {
        if let Some((name, key)) = or_open(name_of(ev, item), &mut open)? {
            entries.push(Attr { name, key, value: ev.lazy_apply(function, [item], call.span) });
        }
    }
    Ok(ev.new_attrs(entries, open))
}

fn update_deeply<'a>(ev: &Eval<'a>, old: Attrs<'a>, new: Attrs<'a>, span: Span) -> Value<'a> {
    let unseen = old.open.map(|why| ev.stopped(Stop::Unknown(why)));
    let merged = new.entries.iter().map(|&attr| match old.get(attr.name).map(|old| old.value).or(unseen) {
        Some(old) => Attr { value: ev.lazy(move |ev| update_value(ev, old, attr.value, span)), ..attr },
        None => attr,
    });
    ev.update(&old, &Attrs { entries: ev.alloc_slice(merged), ..new })
}

fn update_value<'a>(ev: &Eval<'a>, old: Thunk<'a>, new: Thunk<'a>, span: Span) -> Res<'a> {
    if touch(ev, old)?.is_some_and(|old| old.as_attrs().is_none()) {
        return ev.force_keeping_branches(new);
    }
    let value = ev.force(new)?;
    match value.kind {
        Kind::Attrs(&new) => {
            Ok(update_deeply(ev, open_attrs(ev, old)?, new, span).or_at(value.span.or(span)))
        }
        _ => Ok(value),
    }
}

//! Builtins on lists.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use super::{Table, holds, open_list, or_open, touch};
use crate::{
    Fault, Span,
    eval::{Attr, Call, Eval, Kind, List, Res, Stop, Thunk, Value},
};

pub(super) const FUNCTIONS: Table = &[
    ("all", 2, |ev, call| {
        Ok((!search(ev, call.args[1], |item| Ok(!holds(ev, call.args[0], [item], call.span)?))?).into())
    }),
    ("any", 2, |ev, call| {
        Ok(search(ev, call.args[1], |item| holds(ev, call.args[0], [item], call.span))?.into())
    }),
    ("concatLists", 1, |ev, call| concat(ev, open_list(ev, call.args[0])?, call.span)),
    ("concatMap", 2, |ev, call| concat(ev, mapped(ev, call)?, call.span)),
    ("elem", 2, |ev, call| Ok(search(ev, call.args[1], |item| ev.equal_thunks(call.args[0], item))?.into())),
    ("elemAt", 2, |ev, call| element(ev, call, ev.int(call.args[1])?)),
    ("filter", 2, |ev, call| Ok(partition(ev, call)?[0])),
    ("foldl'", 3, fold),
    ("genList", 2, generate),
    ("genericClosure", 1, closure),
    ("groupBy", 2, group),
    ("head", 1, |ev, call| element(ev, call, 0)),
    ("length", 1, |ev, call| Ok((ev.list(call.args[0])?.closed()?.len() as i64).into())),
    ("map", 2, |ev, call| Ok(Kind::List(ev.alloc(mapped(ev, call)?)).into())),
    ("partition", 2, |ev, call| {
        let [right, wrong] = partition(ev, call)?;
        Ok(ev.record([("right", ev.ready(right)), ("wrong", ev.ready(wrong))]))
    }),
    ("sort", 2, |ev, call| {
        let list = open_list(ev, call.args[1])?;
        if !list.items.is_empty() {
            require_function(ev, call.args[0])?;
        }
        Ok(ev.new_list(sort(list.items, &|x, y| holds(ev, call.args[0], [x, y], call.span))?, list.open))
    }),
    ("tail", 1, |ev, call| match ev.list(call.args[0])?.closed()? {
        [] => Err(ev.error(Fault::BadOperand, call.span, "an empty list has no tail; check for `[ ]` first")),
        [_, items @ ..] => Ok(Kind::List(ev.alloc(List { items, open: None })).into()),
    }),
];

fn mapped<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a, List<'a>> {
    let [function, list] = call.unpack();
    let list = open_list(ev, list)?;
    let items = ev.alloc_slice(list.items.iter().map(|&item| ev.lazy_apply(function, [item], call.span)));
    Ok(List { items, ..list })
}

/// Whether any element passes `test`.
fn search<'a>(ev: &Eval<'a>, list: Thunk<'a>, test: impl Fn(Thunk<'a>) -> Res<'a, bool>) -> Res<'a, bool> {
    let List { items, mut open } = *ev.list(list)?;
    for &item in items {
        ev.step(list.span())?;
        match or_open(test(item), &mut open) {
            Ok(Some(true)) => return Ok(true),
            Ok(_) => {}
            // An unknown element may have ended the search before this one.
            Err(Stop::Failed(_)) if open.is_some() => break,
            Err(stop) => return Err(stop),
        }
    }
    open.map_or(Ok(false), |why| Err(Stop::Unknown(why)))
}

fn concat<'a>(ev: &Eval<'a>, lists: List<'a>, span: Span) -> Res<'a> {
    let (mut items, mut open) = (Vec::new(), lists.open);
    for &list in lists.items {
        let list = open_list(ev, list)?;
        ev.allow_list(items.len() + list.items.len(), span)?;
        items.extend(list.items);
        open = open.or(list.open);
    }
    Ok(ev.new_list(items, open))
}

fn element<'a>(ev: &Eval<'a>, call: Call<'a>, index: i64) -> Res<'a> {
    let items = ev.list(call.args[0])?.closed()?;
    if let Some(&item) = usize::try_from(index).ok().and_then(|index| items.get(index)) {
        return ev.force_keeping_branches(item);
    }
    let message = match items.len() {
        0 => "an empty list has no element to take; check for `[ ]` first".to_owned(),
        length => format!("the list has no element {index}; use an index from 0 to {}", length - 1),
    };
    Err(ev.error(Fault::BadOperand, call.span, message))
}

/// The elements that pass, and those that do not.
fn partition<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a, [Value<'a>; 2]> {
    let [predicate, list] = call.unpack();
    let List { items, mut open } = open_list(ev, list)?;
    let mut sides = [Vec::new(), Vec::new()];
    for &item in items {
        if let Some(passes) = or_open(holds(ev, predicate, [item], call.span), &mut open)? {
            sides[usize::from(!passes)].push(item);
        }
    }
    Ok(sides.map(|side| ev.new_list(side, open)))
}

fn fold<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [function, mut total, list] = call.unpack();
    for &item in ev.list(list)?.closed()? {
        total = ev.lazy_apply(function, [total, item], call.span);
        touch(ev, total)?;
    }
    ev.force_keeping_branches(total)
}

fn generate<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [function, length] = call.unpack();
    let count = ev.int(length)?;
    let allowed = usize::try_from(count)
        .map_err(|_| ev.expected("a length of 0 or more", count.into(), length.span()))?;
    ev.allow_list(allowed, call.span)?;
    Ok(ev.new_list((0..count).map(|index| ev.lazy_apply(function, [ev.ready(index)], call.span)), None))
}

fn group<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [function, list] = call.unpack();
    let List { items, mut open } = open_list(ev, list)?;
    let mut groups = BTreeMap::new();
    for &item in items {
        let name = super::attrs::name_of(ev, ev.lazy_apply(function, [item], call.span));
        if let Some((name, key)) = or_open(name, &mut open)? {
            groups.entry(name).or_insert((key, Vec::new())).1.push(item);
        }
    }
    let attr = |(name, (key, items))| Attr { name, key, value: ev.ready(ev.new_list(items, open)) };
    Ok(ev.new_attrs(groups.into_iter().map(attr), open))
}

fn require_function<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, ()> {
    let may_be =
        |value: &Value<'a>| value.is_callable() || value.as_attrs().is_some_and(|set| set.open.is_some());
    match touch(ev, thunk)? {
        Some(value) if !may_be(&value) => Err(ev.expected("a function", value, thunk.span())),
        _ => Ok(()),
    }
}

/// A stable merge sort. The standard one can neither stop early nor bear an inconsistent order.
fn sort<'a>(
    items: &[Thunk<'a>],
    less: &impl Fn(Thunk<'a>, Thunk<'a>) -> Res<'a, bool>,
) -> Res<'a, VecDeque<Thunk<'a>>> {
    if items.len() < 2 {
        return Ok(items.iter().copied().collect());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (mut left, mut right) = (sort(left, less)?, sort(right, less)?);
    let mut merged = VecDeque::with_capacity(items.len());
    while let (Some(&x), Some(&y)) = (left.front(), right.front()) {
        merged.extend(if less(y, x)? { right.pop_front() } else { left.pop_front() });
    }
    merged.extend(left.into_iter().chain(right));
    Ok(merged)
}

fn closure<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let settings = ev.force(call.args[0])?;
    let mut waiting = VecDeque::from([ev.attribute(settings, "startSet", call.span)?]);
    let (mut items, mut seen, mut previous) = (Vec::new(), FxHashSet::default(), None);
    while let Some(batch) = waiting.pop_front() {
        for &item in ev.list(batch)?.closed()? {
            let key = ev.force(ev.attribute(ev.force(item)?, "key", call.span)?)?;
            // Nix keeps the keys in order, so they must be of one type that has an order.
            if let Some(other) = previous.replace(key)
                && key.as_list().and(other.as_list()).is_none()
            {
                ev.less_than(key, other, call.span)?;
            }
            let identity = match key.kind {
                Kind::Float(number) => number.to_string(),
                Kind::Path(path) => path.to_owned(),
                _ => ev.to_json(key)?.to_string(),
            };
            if seen.insert(identity) {
                ev.allow_list(items.len() + 1, call.span)?;
                items.push(item);
                waiting.push_back(ev.lazy_apply(
                    ev.attribute(settings, "operator", call.span)?,
                    [item],
                    call.span,
                ));
            }
        }
    }
    Ok(ev.new_list(items, None))
}

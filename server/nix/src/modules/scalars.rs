//! Merges definitions that are taken whole, and reports those that conflict.

use super::{Detail, merge::Checked, place::Cx, types::Strategy};
use crate::{
    Fault, Problem,
    eval::{Coercion, Eval, Kind, Res, Stop, StrBuilder, Value},
};

/// `defs` is not empty, and all of them apply.
pub(super) fn merge<'a>(ev: &Eval<'a>, cx: Cx<'a>, strategy: Strategy<'a>, defs: &[Checked<'a>]) -> Res<'a> {
    let values = || defs.iter().map(|checked| checked.value);
    match (strategy, defs) {
        (Strategy::Custom(merge), _) => {
            let mut path: Vec<_> = cx
                .place
                .outwards()
                .filter_map(|place| place.name())
                .map(|name| ev.ready(ev.borrowed_string(name)))
                .collect();
            path.reverse();
            let file = ev.stopped(ev.outside("a module's file name", cx.place.span));
            let defs =
                values().map(|value| ev.ready(ev.record([("file", file), ("value", ev.ready(value))])));
            ev.apply(
                merge,
                &[ev.ready(ev.new_list(path, None)), ev.ready(ev.new_list(defs, None))],
                merge.span(),
            )
        }
        (Strategy::Imports, _) => Ok(ev.record([(
            "imports",
            ev.ready(ev.new_list(defs.iter().map(|checked| checked.def.value), cx.open)),
        )])),
        (Strategy::Update, _) => values().try_fold(ev.new_attrs([], cx.open), |all, value| {
            Ok(ev.update(ev.as_attrs(all, all.span)?, ev.as_attrs(value, value.span)?))
        }),
        (_, [only]) => Ok(only.value),
        (Strategy::Equal, [first, others @ ..]) => {
            for other in others {
                if !ev.equal(first.value, other.value)? {
                    return Err(conflict(ev, cx, first, other));
                }
            }
            Ok(first.value)
        }
        (Strategy::Or, _) => Ok(values().any(|value| matches!(value.kind, Kind::Bool(true))).into()),
        (Strategy::Separated(separator), _) => {
            let mut joined = StrBuilder::default();
            for (index, value) in values().enumerate() {
                joined.push_text(if index == 0 { "" } else { separator }, value.span)?;
                ev.coerce_into(&mut joined, Ok(value), Coercion::Interpolation, value.span)?;
            }
            Ok(joined.finish(ev))
        }
        (Strategy::Guess, [first, ..])
            if values().all(|value| value.type_name() == first.value.type_name()) =>
        {
            match first.value.kind {
                Kind::List(_) => {
                    let lists = || values().filter_map(Value::as_list);
                    Ok(ev.new_list(
                        lists().flat_map(|list| list.items).copied(),
                        lists().find_map(|list| list.open).or(cx.open),
                    ))
                }
                Kind::Attrs(_) => merge(ev, cx, Strategy::Update, defs),
                Kind::Bool(_) => merge(ev, cx, Strategy::Or, defs),
                Kind::Str(_) => merge(ev, cx, Strategy::Separated(""), defs),
                Kind::Lambda(..) | Kind::Native(_) => Err(ev.outside("a merge of functions", cx.place.span)),
                _ => merge(ev, cx, Strategy::Equal, defs),
            }
        }
        (_, [first, second, ..]) => Err(conflict(ev, cx, first, second)),
        (_, []) => Ok(Value::NULL),
    }
}

fn conflict<'a>(ev: &Eval<'a>, cx: Cx<'a>, one: &Checked<'a>, other: &Checked<'a>) -> Stop<'a> {
    let at = |checked: &Checked<'a>| checked.def.span().or(checked.value.span);
    // The order of definitions flips at each level of submodules, so it is no guide to which was written later.
    let (earlier, later) = if (at(one).start, at(one).end) <= (at(other).start, at(other).end) {
        (one, other)
    } else {
        (other, one)
    };
    let show = |checked: &Checked<'a>| {
        checked.value.literal().map_or(checked.value.to_string(), |literal| format!("`{literal}`"))
    };
    let advice = match later.value.kind {
        Kind::List(_) => {
            "these lists do not add up, so write one list, or put `lib.mkForce` on the one that should win"
        }
        _ => "remove one, or put `lib.mkForce` on the one that should win",
    };
    let message = format!("`{}` is {} here and {} elsewhere; {advice}", cx.place, show(later), show(earlier));
    let problem =
        Problem::new(Fault::Conflict, at(later), message).related(at(earlier), "the other definition");
    Stop::Unknown(cx.report(ev, problem, Detail::None))
}

//! Merges definitions that are taken whole, and reports those that conflict.

use super::{
    Def, Detail, Step, Type, collect::Import, definitions::select, merge::Checked, place::Cx,
    reflection::located, types::Strategy,
};
use crate::{
    Fault, Problem, Span,
    eval::{Coercion, Eval, Kind, Res, Stop, StrBuilder, Value},
};

/// `defs` is not empty, and all of them apply.
pub(super) fn merge<'a>(ev: &Eval<'a>, cx: Cx<'a>, strategy: Strategy<'a>, defs: &[Checked<'a>]) -> Res<'a> {
    let values = || defs.iter().map(|checked| checked.value);
    match (strategy, defs) {
        // Nix code can be told neither that there may be more definitions, nor that these may not apply.
        (Strategy::Custom(_), _) if cx.open.is_some() || cx.tentative => {
            Err(cx.open.map_or_else(|| ev.outside("a condition", cx.place.span), Stop::Unknown))
        }
        (Strategy::Custom(merge), _) => {
            let path = ev.lazy(move |ev| cx.location(ev, &[]));
            let defs = located(ev, values().map(|value| ev.ready(value)));
            ev.apply(merge, &[path, ev.ready(defs)], merge.span())
        }
        (Strategy::Imports(fixed), _) => {
            // nixpkgs wraps each in a module of its own, which decides the order of lists.
            let defined = defs.iter().map(|checked| Import { wrappers: 1, ..Import::of(checked.def.value) });
            let all = ev.new_list(fixed.iter().copied().chain(defined).map(|it| it.module(ev)), cx.open);
            Ok(ev.record([("imports", ev.ready(all))]))
        }
        (Strategy::Function(result), _) => Ok(function(ev, cx, *result, defs)),
        (Strategy::EqualThen(finish), _) => {
            let value = merge(ev, cx, Strategy::Equal, defs)?;
            ev.apply(finish, &[ev.ready(value)], value.span)
        }
        (Strategy::Separated(_) | Strategy::Or, _) if cx.open.is_some() => {
            Err(ev.outside("definitions in other modules", cx.place.span))
        }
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
        (Strategy::Types, [first, others @ ..]) => {
            let ty = |checked: &Checked<'a>| Type::written(ev, cx.system, checked.def.value, 1);
            let join =
                |all: Type<'a>, next| all.join(ev, ty(next)).map_err(|stop| stop.or_at(next.def.span()));
            others.iter().try_fold(ty(first), join)?.value(ev)
        }
        (Strategy::Or, _) => Ok(values().any(Value::is_true).into()),
        (Strategy::Separated(separator), _) => {
            let mut joined = StrBuilder::default();
            for (index, value) in values().enumerate() {
                joined.push_text(if index == 0 { "" } else { separator }, value.span)?;
                ev.coerce_into(&mut joined, Ok(value), Coercion::Interpolation, value.span)?;
            }
            Ok(joined.finish(ev))
        }
        (Strategy::Guess, [first, second, ..])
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
                Kind::False | Kind::True => merge(ev, cx, Strategy::Or, defs),
                Kind::Str(_) => merge(ev, cx, Strategy::Separated(""), defs),
                Kind::Lambda(..) | Kind::Native(_) => {
                    // nixpkgs takes these, and fails when the result is called.
                    let (first, second) = (*first, *second);
                    Ok(ev.native(1, move |ev, _| Err(conflict(ev, cx, &first, &second))))
                }
                Kind::Int(_) => merge(ev, cx, Strategy::Equal, defs),
                _ => Err(conflict(ev, cx, first, second)),
            }
        }
        (_, [first, second, ..]) => Err(conflict(ev, cx, first, second)),
        (_, []) => Ok(Value::NULL),
    }
}

/// A function that calls each of `defs` and merges the results.
fn function<'a>(ev: &Eval<'a>, cx: Cx<'a>, result: Type<'a>, defs: &[Checked<'a>]) -> Value<'a> {
    let defs = ev.alloc_slice(defs.iter().map(|checked| checked.def));
    let body = cx.enter(ev, Step::Entry("<function body>", &[]), Span::NONE);
    ev.native(1, move |ev, call| {
        let called =
            |def: &Def<'a>| Def { value: ev.lazy_apply(def.value, [call.args[0]], call.span), ..*def };
        let selection = select(ev, cx, ev.alloc_slice(defs.iter().map(called)), None)?;
        if selection.is_undefined() {
            let message = format!("no definition of `{}` gives a result for this call", cx.place);
            return Err(ev.error(Fault::MissingOption, call.span, message));
        }
        super::merge::merge(ev, body, result, selection)
    })
}

pub(super) fn conflict<'a>(ev: &Eval<'a>, cx: Cx<'a>, one: &Checked<'a>, other: &Checked<'a>) -> Stop<'a> {
    let at = |checked: &Checked<'a>| checked.def.span().or(checked.value.span);
    // The order of definitions flips at each level of submodules, so it is no guide to which was written later.
    // A job's own files come after a helper, which other jobs share.
    let rank = |span: Span| (cx.place.is_named_in(span.file), span.start, span.end);
    let (earlier, later) = if rank(at(one)) <= rank(at(other)) { (one, other) } else { (other, one) };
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

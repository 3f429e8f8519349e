//! Builtins that test a type, force a value, fail, or catch a failure.

use rustc_hash::FxHashSet;

use super::{Table, or_open};
use crate::{
    Fault,
    eval::{Call, Coercion, Eval, HOLE, Kind, Res, Stop, Str, Thunk, Value},
};

pub(super) const FUNCTIONS: Table = &[
    ("abort", 1, |ev, call| raise(ev, call, Fault::Aborted)),
    ("addErrorContext", 2, |ev, call| ev.force_keeping_branches(call.args[1])),
    ("break", 1, |ev, call| ev.force_keeping_branches(call.args[0])),
    ("deepSeq", 2, |ev, call| {
        touch_deeply(ev, call.args[0], &mut FxHashSet::default())?;
        ev.force_keeping_branches(call.args[1])
    }),
    ("isAttrs", 1, |ev, call| has_type(ev, call, "set")),
    ("isBool", 1, |ev, call| has_type(ev, call, "bool")),
    ("isFloat", 1, |ev, call| has_type(ev, call, "float")),
    ("isFunction", 1, |ev, call| has_type(ev, call, "lambda")),
    ("isInt", 1, |ev, call| has_type(ev, call, "int")),
    ("isList", 1, |ev, call| has_type(ev, call, "list")),
    ("isNull", 1, |ev, call| has_type(ev, call, "null")),
    ("isPath", 1, |ev, call| has_type(ev, call, "path")),
    ("isString", 1, |ev, call| has_type(ev, call, "string")),
    ("seq", 2, sequence),
    ("throw", 1, |ev, call| raise(ev, call, Fault::Thrown)),
    ("trace", 2, sequence),
    ("traceVerbose", 2, |ev, call| ev.force_keeping_branches(call.args[1])),
    ("tryEval", 1, attempt),
    ("typeOf", 1, |ev, call| Ok(ev.borrowed_string(ev.force(call.args[0])?.type_name()))),
    ("warn", 2, sequence),
];

fn has_type<'a>(ev: &Eval<'a>, call: Call<'a>, name: &str) -> Res<'a> {
    Ok((ev.force(call.args[0])?.type_name() == name).into())
}

fn sequence<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    presume_sound(ev, call.args[0])?;
    ev.force_keeping_branches(call.args[1])
}

/// Evaluates `thunk` only for the failure that it may be, and notes if one may be out of sight.
fn presume_sound<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, Option<Value<'a>>> {
    let mut unseen = None;
    let value = or_open(ev.force(thunk), &mut unseen)?;
    let unseen = match value.map(|value| value.kind) {
        Some(Kind::Str(string)) => string.unknown,
        Some(Kind::List(list)) => list.open,
        Some(Kind::Attrs(attrs)) => attrs.open,
        _ => unseen,
    };
    ev.presumed.set(unseen.or(ev.presumed.get()));
    Ok(value)
}

/// `seen` holds the addresses of the collections that were entered, since a value may contain itself.
fn touch_deeply<'a>(ev: &Eval<'a>, thunk: Thunk<'a>, seen: &mut FxHashSet<usize>) -> Res<'a, ()> {
    ev.nested(thunk.span(), || match presume_sound(ev, thunk)?.map(|value| value.kind) {
        Some(Kind::List(list)) if seen.insert(std::ptr::from_ref(list).addr()) => {
            list.items.iter().try_for_each(|&item| touch_deeply(ev, item, seen))
        }
        Some(Kind::Attrs(attrs)) if seen.insert(std::ptr::from_ref(attrs).addr()) => {
            attrs.entries.iter().try_for_each(|attr| touch_deeply(ev, attr.value, seen))
        }
        _ => Ok(()),
    })
}

fn raise<'a>(ev: &Eval<'a>, call: Call<'a>, fault: Fault) -> Res<'a> {
    const LONGEST_MESSAGE: usize = 2_000;
    let (message, _) = super::strings::coerced(ev, call.args[0], Coercion::Interpolation)?;
    let shown = message.text.trim().chars().take(LONGEST_MESSAGE).map(|c| if c == HOLE { '…' } else { c });
    Err(ev.error(fault, call.span, shown.collect::<String>()))
}

fn attempt<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let outer = ev.presumed.take();
    let result = ev.journal.catching(|| ev.force(call.args[0]));
    let result = match (result, ev.presumed.replace(outer)) {
        (Ok(_), Some(why)) => Err(Stop::Unknown(why)),
        _ => result,
    };
    let (success, value) = match result {
        // Whatever fills a hole may throw.
        Ok(Value { kind: Kind::Str(&Str { unknown: Some(why), .. }), .. }) => {
            return Err(Stop::Unknown(why.derived()));
        }
        Ok(_) => (true, call.args[0]),
        Err(Stop::Failed(failure)) if failure.problem.fault == Fault::Thrown => (false, ev.ready(false)),
        Err(stop) => return Err(stop),
    };
    Ok(ev.record([("success", ev.ready(success)), ("value", value)]))
}

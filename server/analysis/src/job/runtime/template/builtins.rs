//! The functions of Go's `text/template`.

use std::cmp::Ordering;

use super::{
    Mistake, MistakeKind,
    call::{Argument, Call, Computed},
    format,
    types::{ITEM, Named, Type},
    value::{Value, joined},
    walk::Walk,
};
use crate::job::model::Text;

pub(super) fn compute(walk: &mut Walk<'_, '_>, call: &Call<'_>) -> Computed {
    let values = call.values();
    Ok(match (call.name, call.arguments) {
        ("and" | "or", [before @ .., last]) => {
            let mut open = before.iter().filter(|it| it.value.truth().is_none()).peekable();
            let of = last.value.type_of();
            Some(match open.peek() {
                None => last.value.clone(),
                Some(_) => call.symbol(if open.all(|it| it.value.type_of() == of) { of } else { Type::Any }),
            })
        }
        ("not", [only]) => only.value.truth().map(|truth| Value::Bool(!truth)),
        ("eq" | "ne", [first, others @ ..]) => {
            let mut is_equal = Some(false);
            for other in others {
                match equal(walk, call, first, other)? {
                    Some(true) => return Ok(Some(Value::Bool(call.name == "eq"))),
                    Some(false) => {}
                    None => is_equal = None,
                }
            }
            is_equal.map(|_| Value::Bool(call.name == "ne"))
        }
        ("lt" | "le" | "gt" | "ge", [left, right]) => {
            for side in [left, right] {
                let of = side.value.type_of();
                if !matches!(of, Type::Any | Type::String) && !of.is_number() {
                    return Err(walk.wrong_type(call, side, Type::Float));
                }
            }
            equal(walk, call, left, right)?;
            order(&left.value, &right.value).map(|order| {
                Value::Bool(match call.name {
                    "lt" => order.is_lt(),
                    "le" => order.is_le(),
                    "gt" => order.is_gt(),
                    _ => order.is_ge(),
                })
            })
        }
        ("len", [only]) => length(walk, only)?.map(|length| Value::int(length as i64)),
        ("index", [first, keys @ ..]) => {
            Some(keys.iter().try_fold(first.value.clone(), |value, key| index(walk, call, &value, key))?)
        }
        ("slice", [first, bounds @ ..]) => slice(walk, call, first, bounds)?,
        ("call", [first, ..]) if first.value.type_of() != Type::Any => {
            return Err(walk.mistyped(first, Type::Any, "`call` wants a function"));
        }
        ("print", _) => Some(format::print(&values).into()),
        ("println", _) => {
            Some(Text::concat([joined(values.iter().map(|it| it.text()), " "), "\n".into()]).into())
        }
        ("printf", [first, ..]) => {
            let Value::String(text) = &first.value else { return Ok(None) };
            let Some((text, complaint)) = format::printf(text, &values[1..]) else { return Ok(None) };
            if let Some(complaint) = complaint {
                walk.report(MistakeKind::Format.at(&first.range, complaint));
            }
            Some(text.into())
        }
        ("html" | "js" | "urlquery", _) if values.iter().all(|it| it.type_of() != Type::Nil) => {
            format::print(&values).exact().and_then(|text| escaped(call.name, text)).map(Value::from)
        }
        _ => None,
    })
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Integer(left, _), Value::Integer(right, _)) => Some(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        _ => Some(left.exact()?.cmp(right.exact()?)),
    }
}

fn equal(
    walk: &Walk<'_, '_>,
    call: &Call<'_>,
    left: &Argument,
    right: &Argument,
) -> Result<Option<bool>, Mistake> {
    let (one, other) = (left.value.type_of(), right.value.type_of());
    let is_collection = |value: &Value| matches!(value, Value::List(..) | Value::Map(..));
    match (one, other) {
        (Type::Any, _) | (_, Type::Any) => Ok(None),
        (Type::Nil, Type::Nil) => Ok(Some(true)),
        (Type::Nil, of) | (of, Type::Nil) => Ok(of.is_basic().then_some(false)),
        _ if one != Type::Channel && is_collection(&left.value) && is_collection(&right.value) => {
            let message = format!("`{}` cannot compare lists or maps; write `sprig_deepEqual`", call.name);
            Err(MistakeKind::Type.at(&call.range, message))
        }
        _ if !one.is_basic() && !other.is_basic() => Ok(None),
        _ if one == other || one.is_integer() && other.is_integer() => {
            Ok(order(&left.value, &right.value).map(Ordering::is_eq))
        }
        _ => {
            // Blame the side that is simplest to put right.
            let blames_left = match (one, other) {
                (ITEM, _) | (_, ITEM) => one == ITEM,
                _ if one.is_number() && other.is_number() => other == Type::Float,
                _ if one.is_basic() && other.is_basic() => one == Type::String,
                _ => other.is_basic(),
            };
            let (culprit, wanted) = if blames_left { (left, other) } else { (right, one) };
            let demand = format!("`{}` can only compare {} with its like", call.name, wanted.described());
            let mut mistake =
                walk.mistyped(culprit, if wanted.is_integer() { Type::Int64 } else { wanted }, &demand);
            if wanted == Type::Float && culprit.value.type_of().is_integer() {
                mistake
                    .message
                    .push_str("; write a number with a decimal point, or pipe it through `sprig_float64`");
            }
            Err(mistake)
        }
    }
}

fn length(walk: &Walk<'_, '_>, argument: &Argument) -> Result<Option<usize>, Mistake> {
    let of = argument.value.type_of();
    Ok(match &argument.value {
        Value::List(list, Type::List(_)) => Some(list.len()),
        Value::Map(map, _) => Some(map.len()),
        _ if matches!(of, Type::Any | Type::String | Type::List(_) | Type::Channel)
            || of.entry().is_some() =>
        {
            argument.value.exact().map(str::len)
        }
        _ => {
            let wanted = if of == ITEM { Type::String } else { Type::Any };
            return Err(walk.mistyped(argument, wanted, "`len` wants a string, a list or a map"));
        }
    })
}

/// The position that `argument` gives among `length` elements, if both are known.
fn position(
    walk: &Walk<'_, '_>,
    call: &Call<'_>,
    argument: &Argument,
    length: Option<usize>,
) -> Result<Option<usize>, Mistake> {
    let of = argument.value.type_of();
    if of != Type::Any && !of.is_integer() {
        return Err(walk.wrong_type(call, argument, Type::Int));
    }
    let Some((number, length)) = argument.value.integer().zip(length) else { return Ok(None) };
    let is_inside = |at: &usize| *at < length || *at == length && call.name == "slice";
    usize::try_from(number).ok().filter(is_inside).map(Some).ok_or_else(|| {
        let message =
            format!("position {number} is out of range, since the length is {length}; the first is 0");
        MistakeKind::Value.at(&call.range, message)
    })
}

fn index(walk: &mut Walk<'_, '_>, call: &Call<'_>, value: &Value, key: &Argument) -> Result<Value, Mistake> {
    let of = value.type_of();
    if let Some(entry) = of.entry() {
        if !key.value.type_of().fits(Type::String) {
            return Err(walk.wrong_type(call, key, Type::String));
        }
        return Ok(match (value, key.value.exact()) {
            (Value::Map(map, _), Some(key)) => {
                map.get(key).cloned().unwrap_or_else(|| walk.absent(value, key))
            }
            (_, Some(name)) if of == Type::Named(Named::KvData) => {
                let field = of.fields().find(|(field, _)| *field == name).ok_or_else(|| {
                    let message = "a secret of Vault's KV engine, version 2, has its values under `.Data.data`; index that";
                    MistakeKind::SecretVersion.at(&key.range, message)
                })?;
                call.symbol(field.1)
            }
            _ => call.symbol(entry),
        });
    }
    match (value, of) {
        (_, Type::Any) => Ok(call.symbol(Type::Any)),
        (Value::List(list, _), Type::List(element)) => Ok(position(walk, call, key, Some(list.len()))?
            .map_or_else(|| call.symbol(*element), |at| list[at].clone())),
        (_, Type::List(element)) => {
            position(walk, call, key, None)?;
            Ok(call.symbol(*element))
        }
        (_, Type::String) => {
            let bytes = value.exact().map(str::as_bytes);
            let byte =
                position(walk, call, key, bytes.map(<[u8]>::len))?.zip(bytes).map(|(at, bytes)| bytes[at]);
            Ok(byte
                .map_or_else(|| call.symbol(Type::Uint64), |byte| Value::Integer(byte.into(), Type::Uint64)))
        }
        _ => {
            let advice = if of.fields().next().is_some() { "; read a field with a dot" } else { "" };
            let message = format!("`index` wants a list or a map, but gets {}{advice}", of.described());
            Err(MistakeKind::Type.at(&call.range, message))
        }
    }
}

fn slice(walk: &Walk<'_, '_>, call: &Call<'_>, first: &Argument, bounds: &[Argument]) -> Computed {
    let of = first.value.type_of();
    if !matches!(of, Type::Any | Type::String | Type::List(_)) {
        let wanted = if of == ITEM { Type::String } else { Type::Any };
        return Err(walk.mistyped(
            first,
            wanted,
            "`slice` wants a string or a list to cut (`sprig_list` makes a list)",
        ));
    }
    if bounds.len() > if of == Type::String { 2 } else { 3 } {
        let message = "`slice` takes a value, a start and an end; `sprig_list` makes a list of its arguments";
        return Err(MistakeKind::ArgumentCount.at(&call.range, message));
    }
    let length = length(walk, first)?;
    // A list can be cut beyond its length, up to a capacity that is Go's to choose.
    let limit = if of == Type::String { length } else { length.map(|_| usize::MAX) };
    let bounds: Vec<_> = bounds.iter().map(|it| position(walk, call, it, limit)).collect::<Result<_, _>>()?;
    let (start, end) = (bounds.first().copied().unwrap_or(Some(0)), bounds.get(1).copied().unwrap_or(length));
    let part = match (start.zip(end), &first.value) {
        (Some((start, end)), _) if start > end => {
            return Err(MistakeKind::Value
                .at(&call.range, format!("`slice` cannot start at {start} and end at {end}")));
        }
        (Some((start, end)), Value::List(list, _)) => {
            list.get(start..end).map(|part| Value::List(part.into(), of))
        }
        (Some((start, end)), value) => value.exact().and_then(|text| text.get(start..end)).map(Value::from),
        _ => None,
    };
    Ok(Some(part.unwrap_or_else(|| call.symbol(of))))
}

fn escaped(function: &str, text: &str) -> Option<String> {
    let escape = |c: char| {
        Some(match (function, c) {
            ("html", '"' | '\'') => format!("&#{};", u32::from(c)),
            ("html", '&') => "&amp;".to_owned(),
            ("html", '<') => "&lt;".to_owned(),
            ("html", '>') => "&gt;".to_owned(),
            ("js", '\\' | '\'' | '"') => format!("\\{c}"),
            ("js", '<' | '>' | '&' | '=' | ..' ') => format!("\\u{:04X}", u32::from(c)),
            ("js", _) if !c.is_ascii() && !c.is_alphanumeric() => return None,
            ("urlquery", ' ') => "+".to_owned(),
            ("urlquery", _) if !c.is_ascii_alphanumeric() && !"-_.~".contains(c) => {
                c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect()
            }
            _ => c.to_string(),
        })
    };
    text.chars().map(escape).collect()
}

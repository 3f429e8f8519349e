//! Computes the helpers of consul-template, and the commonest of Sprig's, where their arguments are known.

use std::rc::Rc;

use super::{
    Mistake, MistakeKind,
    call::{Argument, Call, Computed},
    format,
    types::{ITEM, LIST, MAP, STRING_MAP, STRINGS, Type},
    value::{Value, joined, shortened},
    walk::{MOST_ROUNDS, Walk},
};
use crate::job::model::Text;

/// A string that may come out longer is taken as symbolic.
const LONGEST_RESULT: usize = 1 << 20;

pub(super) fn compute(walk: &Walk<'_, '_>, call: &Call<'_>) -> Computed {
    match (call.name, call.arguments) {
        ("env" | "mustEnv" | "envOrDefault", [name, ..]) => env(walk, call, name),
        ("add" | "subtract" | "multiply" | "divide" | "modulo" | "minimum" | "maximum", [right, left]) => {
            arithmetic(walk, call, left, right)
        }
        ("parseBool" | "parseFloat" | "parseInt" | "parseUint" | "parseJSON", [text]) => {
            parse(walk, call, text)
        }
        ("loop", _) => count(walk, call),
        ("sprig_fail", _) => Err(MistakeKind::Deliberate.at(&call.range, "")),
        _ => {
            let values = call.values();
            let texts: Option<Vec<_>> = values.iter().map(|value| value.exact()).collect();
            Ok(texts
                .and_then(|texts| on_strings(call.name, &texts))
                .or_else(|| on_values(walk, call.name, &values)))
        }
    }
}

/// Whether the call gives JSON with quotes inside, rather than only around it.
pub(super) fn is_json_with_quotes(call: &Call<'_>) -> bool {
    let writes_json = matches!(call.name, "toJSON" | "toUnescapedJSON" | "sprig_toJson" | "sprig_toRawJson");
    writes_json
        && call.arguments.first().is_some_and(|only| match (&only.value, only.value.type_of()) {
            (value @ (Value::List(..) | Value::Map(..)), _) => {
                format::json(value, true).is_some_and(|it| it.text.contains('"'))
            }
            (_, Type::List(element)) => !element.is_number(),
            (_, of) => of != ITEM && matches!(of, Type::Map(_) | Type::Named(_)),
        })
}

fn env(walk: &Walk<'_, '_>, call: &Call<'_>, name: &Argument) -> Computed {
    let Some((read, name)) = walk.inputs.env.zip(name.value.exact()) else { return Ok(None) };
    match (read(name), call.arguments) {
        (None, [_, fallback]) => Ok(Some(fallback.value.clone())),
        (value, _) => match value.unwrap_or_default() {
            value if value.text.is_empty() && call.name == "mustEnv" => {
                Err(MistakeKind::Deliberate.at(&call.range, ""))
            }
            value => Ok(Some(value.into())),
        },
    }
}

fn arithmetic(walk: &Walk<'_, '_>, call: &Call<'_>, left: &Argument, right: &Argument) -> Computed {
    let wanted = if call.name == "modulo" { Type::Int64 } else { Type::Float };
    for side in [right, left] {
        let of = side.value.type_of();
        if of != Type::Any && of != wanted && !of.is_integer() {
            return Err(walk.wrong_type(call, side, wanted));
        }
    }
    let is_choice = matches!(call.name, "minimum" | "maximum");
    let of = match (left.value.type_of(), right.value.type_of()) {
        (Type::Any | Type::Uint64, _) | (_, Type::Any | Type::Uint64) => Type::Any,
        (Type::Float, Type::Float) => Type::Float,
        (Type::Float, _) | (_, Type::Float) if is_choice => Type::Any,
        (Type::Float, _) | (_, Type::Float) => Type::Float,
        _ => Type::Int64,
    };
    if of == Type::Int64 && matches!(call.name, "divide" | "modulo") && right.value.integer() == Some(0) {
        let message = format!("`{}` divides its second argument by its first, which is 0", call.name);
        return Err(MistakeKind::Value.at(&right.range, message));
    }
    let float =
        |value: &Value| if let Value::Float(it) = value { Some(*it) } else { Some(value.integer()? as f64) };
    let result = match of {
        Type::Int64 => left.value.integer().zip(right.value.integer()).map(|(left, right)| {
            let result = match call.name {
                "add" => left.wrapping_add(right),
                "subtract" => left.wrapping_sub(right),
                "multiply" => left.wrapping_mul(right),
                "divide" => left.wrapping_div(right),
                "modulo" => left.wrapping_rem(right),
                "minimum" => left.min(right),
                _ => left.max(right),
            };
            Value::Integer(result, of)
        }),
        Type::Float => float(&left.value).zip(float(&right.value)).and_then(|(left, right)| {
            let result = match call.name {
                "add" => left + right,
                "subtract" => left - right,
                "multiply" => left * right,
                "divide" => left / right,
                "minimum" => left.min(right),
                _ => left.max(right),
            };
            result.is_finite().then_some(Value::Float(result))
        }),
        _ => None,
    };
    Ok(Some(result.unwrap_or_else(|| call.symbol(of))))
}

fn unreadable(call: &Call<'_>, argument: &Argument, text: &str, wanted: &str) -> Mistake {
    let message = format!("`{}` cannot read \"{}\"; give it {wanted}", call.name, shortened(text));
    MistakeKind::Value.at(&argument.range, message)
}

/// The empty string reads as the zero of each type.
fn parse(walk: &Walk<'_, '_>, call: &Call<'_>, argument: &Argument) -> Computed {
    let Some(text) = argument.value.exact() else { return Ok(None) };
    let refuse = |wanted| unreadable(call, argument, text, wanted);
    let digits = if text.is_empty() { "0" } else { text };
    Ok(match call.name {
        "parseBool" => Some(Value::Bool(match digits {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => true,
            "0" | "f" | "F" | "false" | "False" | "FALSE" => false,
            _ => return Err(refuse("`true` or `false`")),
        })),
        "parseInt" => {
            Some(Value::Integer(digits.parse().map_err(|_| refuse("a whole number"))?, Type::Int64))
        }
        "parseUint" => {
            let number: u64 = digits.parse().map_err(|_| refuse("a whole number without a sign"))?;
            number.try_into().ok().map(|number| Value::Integer(number, Type::Uint64))
        }
        "parseFloat" if digits.contains(['x', 'X', '_']) => None,
        "parseFloat" => Some(digits.parse().map_err(|_| refuse("a number"))?)
            .filter(|it: &f64| it.is_finite())
            .map(Value::Float),
        _ => {
            let text = if text.is_empty() { "{}" } else { text };
            // This checks the grammar alone, and so accepts all that Go does.
            serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|_| refuse("JSON"))?;
            serde_json::from_str(text).ok().filter(|_| !walk.changes_maps).map(Value::from_json)
        }
    })
}

fn count(walk: &Walk<'_, '_>, call: &Call<'_>) -> Computed {
    let mut bounds = vec![Some(0)];
    for argument in call.arguments {
        let of = argument.value.type_of();
        bounds.push(match argument.value.exact() {
            Some("") => Some(0),
            Some(text) => Some(text.parse().map_err(|_| unreadable(call, argument, text, "a whole number"))?),
            None if of.is_integer() || matches!(of, Type::Any | Type::String) => argument.value.integer(),
            None => return Err(walk.wrong_type(call, argument, Type::Int)),
        });
    }
    let [.., Some(start), Some(end)] = bounds[..] else { return Ok(None) };
    let numbers = (start..end).map(|number| Value::Integer(number, Type::Int64));
    Ok((end.saturating_sub(start) <= MOST_ROUNDS).then(|| Value::List(numbers.collect(), Type::Channel)))
}

fn on_strings(function: &str, texts: &[&str]) -> Option<Value> {
    let split = |separator: &str, text: &str| {
        (!separator.is_empty())
            .then(|| Value::List(text.split(separator).map(Value::from).collect(), STRINGS))
    };
    Some(match (function, texts) {
        // Beyond ASCII, Go and Rust map some letters differently.
        ("toUpper" | "sprig_upper", [text]) if text.is_ascii() => text.to_uppercase().into(),
        ("toLower" | "sprig_lower", [text]) if text.is_ascii() => text.to_lowercase().into(),
        ("toTitle" | "sprig_title", [text]) if text.is_ascii() => {
            let words = text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            words.map(|word| word[..1].to_uppercase() + &word[1..]).collect::<String>().into()
        }
        ("trimSpace" | "sprig_trim", [text]) => text.trim().into(),
        ("trim" | "sprig_trimAll", [set, text]) if set.len() < 100 => {
            text.trim_matches(|c| set.contains(c)).into()
        }
        ("trimPrefix" | "sprig_trimPrefix", [prefix, text]) => {
            text.strip_prefix(prefix).unwrap_or(text).into()
        }
        ("trimSuffix" | "sprig_trimSuffix", [suffix, text]) => {
            text.strip_suffix(suffix).unwrap_or(text).into()
        }
        ("replaceAll" | "sprig_replace", [old, new, text])
            if new.len().saturating_mul(text.len()) < LONGEST_RESULT =>
        {
            text.replace(old, new).into()
        }
        ("split", [_, text]) if text.trim().is_empty() => Value::List(Rc::new([]), STRINGS),
        ("split", [separator, text]) => split(separator, text.trim())?,
        ("sprig_splitList", [separator, text]) => split(separator, text)?,
        ("sprig_split", [separator, text]) if !separator.is_empty() => {
            let parts =
                text.split(separator).enumerate().map(|(index, part)| (format!("_{index}"), part.into()));
            Value::Map(Rc::new(parts.collect()), STRING_MAP)
        }
        ("contains" | "sprig_contains", [part, text]) | ("in", [text, part]) => {
            Value::Bool(text.contains(part))
        }
        ("sprig_hasPrefix", [prefix, text]) => Value::Bool(text.starts_with(prefix)),
        ("sprig_hasSuffix", [suffix, text]) => Value::Bool(text.ends_with(suffix)),
        ("sprig_atoi", [text]) => Value::int(text.parse().ok()?),
        ("base64Encode" | "sprig_b64enc", [text]) => data_encoding::BASE64.encode(text.as_bytes()).into(),
        ("base64URLEncode", [text]) => data_encoding::BASE64URL.encode(text.as_bytes()).into(),
        _ => return None,
    })
}

fn on_values(walk: &Walk<'_, '_>, function: &str, values: &[&Value]) -> Option<Value> {
    let integers = || values.iter().map(|value| value.integer()).collect::<Option<Vec<_>>>();
    let fold =
        |join: fn(i64, i64) -> i64| Some(Value::Integer(integers()?.into_iter().reduce(join)?, Type::Int64));
    Some(match (function, values) {
        ("toJSON" | "sprig_toJson", [value]) => format::json(value, true)?.into(),
        ("sprig_toRawJson", [value]) => format::json(value, false)?.into(),
        ("join" | "sprig_join", [separator, Value::List(list, Type::List(_))]) => {
            let separator =
                separator.exact().filter(|it| it.len().saturating_mul(list.len()) < LONGEST_RESULT)?;
            joined(list.iter().filter(|it| !matches!(it, Value::Nil)).map(Value::text), separator).into()
        }
        ("contains" | "sprig_has", [part, Value::List(list, STRINGS)])
        | ("in", [Value::List(list, STRINGS), part]) => {
            let texts: Vec<_> = list.iter().map(Value::exact).collect::<Option<_>>()?;
            Value::Bool(texts.contains(&part.exact()?))
        }
        ("indent" | "sprig_indent" | "sprig_nindent", [width, Value::String(text)]) => {
            indent(function, width.integer()?.try_into().ok()?, text)?.into()
        }
        ("sprig_quote", [value]) if value.type_of().is_basic() || value.type_of() == ITEM => {
            format::quote(&value.text())?.into()
        }
        ("sprig_toString", [value]) => value.text().into(),
        ("sprig_default", [fallback, value]) => Value::clone(if value.truth()? { value } else { fallback }),
        ("sprig_empty", [value]) => Value::Bool(!value.truth()?),
        ("sprig_ternary", [yes, no, condition]) => Value::clone(if condition.truth()? { yes } else { no }),
        ("sprig_list" | "sprig_tuple", _) => Value::List(values.iter().copied().cloned().collect(), LIST),
        ("sprig_dict", _) if values.len().is_multiple_of(2) && !walk.changes_maps => {
            let entries = values.chunks(2).map(|pair| Some((pair[0].exact()?.to_owned(), pair[1].clone())));
            Value::Map(Rc::new(entries.collect::<Option<_>>()?), MAP)
        }
        ("sprig_hasKey", [Value::Map(map, _), key]) => Value::Bool(map.contains_key(key.exact()?)),
        ("sprig_first", [Value::List(list, Type::List(_))]) => list.first()?.clone(),
        ("sprig_last", [Value::List(list, Type::List(_))]) => list.last()?.clone(),
        ("sprig_until", [Value::Integer(count @ 0..=MOST_ROUNDS, _)]) => {
            Value::List((0..*count).map(Value::int).collect(), Type::List(&Type::Int))
        }
        ("sprig_int", [value]) => Value::int(value.integer()?),
        ("sprig_add1", [value]) => Value::Integer(value.integer()?.wrapping_add(1), Type::Int64),
        ("sprig_add", _) => fold(i64::wrapping_add)?,
        ("sprig_sub", _) => fold(i64::wrapping_sub)?,
        ("sprig_mul", _) => fold(i64::wrapping_mul)?,
        ("sprig_max", _) => fold(i64::max)?,
        ("sprig_min", _) => fold(i64::min)?,
        _ => return None,
    })
}

/// consul-template leaves empty lines as they are, and Sprig does not.
fn indent(function: &str, width: usize, text: &Text) -> Option<Text> {
    (width.saturating_mul(text.text.len() + 1) < LONGEST_RESULT).then_some(())?;
    let margin = |line: &str| " ".repeat(if line.is_empty() && function == "indent" { 0 } else { width });
    let lines: Vec<_> = text.text.split('\n').map(|line| margin(line) + line).collect();
    let start = if function == "sprig_nindent" { "\n" } else { "" };
    Some(Text { text: [start, &lines.join("\n")].concat(), holes: text.holes.clone() })
}

//! JSON, TOML and hashes.

use std::num::IntErrorKind;

use serde_json::Value as Json;
use sha2::Digest;

use super::{Table, files, strings::or_hole};
use crate::{
    Fault, Span,
    eval::{Attr, Call, Coercion, Eval, HOLE, Kind, Res, Stop, Str, StrBuilder, Value},
};

pub(super) const FUNCTIONS: Table = &[
    ("fromJSON", 1, |ev, call| parse_json(ev, ev.text(call.args[0])?, call.span)),
    ("fromTOML", 1, |ev, call| parse_toml(ev, ev.text(call.args[0])?, call.span)),
    ("hashFile", 2, |ev, call| {
        or_hole(ev, files::read(ev, call.args[1]).and_then(|file| hash(ev, call, file.exact()?)))
    }),
    ("hashString", 2, |ev, call| or_hole(ev, ev.text(call.args[1]).and_then(|text| hash(ev, call, text)))),
    ("toJSON", 1, |ev, call| {
        let mut text = StrBuilder::default();
        write_json(ev, &mut text, ev.force(call.args[0]), call.span)?;
        Ok(text.finish(ev))
    }),
];

impl<'a> Eval<'a> {
    /// `value` as `builtins.toJSON` sees it. It is unknown if any part of it is.
    pub fn to_json(&self, value: Value<'a>) -> Res<'a, Json> {
        let convert = |thunk| self.to_json(self.force(thunk)?);
        self.nested(value.span, || {
            Ok(match shape(self, value)? {
                Shape::Scalar(json) => json,
                Shape::Text(string) => {
                    // The copy lives outside the arena, so its memory is bounded through the steps.
                    self.charge(string.text.len() / 16);
                    string.exact()?.into()
                }
                Shape::Array(items) => items.iter().copied().map(convert).collect::<Res<'a, _>>()?,
                Shape::Object(entries) => {
                    self.charge(entries.iter().map(|attr| 4 + attr.name.len() / 16).sum());
                    entries
                        .iter()
                        .map(|attr| Ok((attr.name, convert(attr.value)?)))
                        .collect::<Res<'a, _>>()?
                }
            })
        })
    }

    /// `json` as a value, all of which comes from `span`.
    fn value_of_json(&self, json: &Json, span: Span) -> Res<'a> {
        self.charge(1);
        let convert = |json| Ok(self.ready(self.value_of_json(json, span)?));
        let text = |text: &str| {
            if text.contains(HOLE) {
                let message = "a Nix string cannot hold `\\u0000`; remove it from the data";
                return Err(self.error(Fault::BadOperand, span, message));
            }
            Ok(self.alloc_str(text))
        };
        let value = match json {
            Json::Null => Value::NULL,
            &Json::Bool(value) => value.into(),
            Json::Number(number) if number.is_u64() && !number.is_i64() => {
                let message = format!("{number} does not fit in a 64-bit integer; put it in quotes");
                return Err(self.error(Fault::BadOperand, span, message));
            }
            Json::Number(number) => {
                number.as_i64().map_or(Kind::Float(number.as_f64().unwrap_or_default()), Kind::Int).into()
            }
            Json::String(string) => self.borrowed_string(text(string)?),
            Json::Array(items) => {
                self.new_list(items.iter().map(convert).collect::<Res<'a, Vec<_>>>()?, None)
            }
            Json::Object(fields) => {
                let attrs = fields
                    .iter()
                    .map(|(name, json)| Ok(Attr { name: text(name)?, key: span, value: convert(json)? }));
                self.new_attrs(attrs.collect::<Res<'a, Vec<_>>>()?, None)
            }
        };
        Ok(value.or_at(span))
    }
}

/// The outermost layer of a value as JSON.
pub(in crate::eval) enum Shape<'a> {
    Scalar(Json),
    Text(&'a Str<'a>),
    Array(&'a [crate::eval::Thunk<'a>]),
    Object(&'a [Attr<'a>]),
}

pub(in crate::eval) fn shape<'a>(ev: &Eval<'a>, value: Value<'a>) -> Res<'a, Shape<'a>> {
    let text =
        |coercion| Ok(Shape::Text(ev.as_str(ev.coerce(Ok(value), coercion, value.span)?, value.span)?));
    match value.kind {
        Kind::Null => Ok(Shape::Scalar(Json::Null)),
        Kind::False | Kind::True => Ok(Shape::Scalar(value.is_true().into())),
        Kind::Int(number) => Ok(Shape::Scalar(number.into())),
        Kind::Float(number) => Ok(Shape::Scalar(number.into())),
        Kind::Str(_) | Kind::Path(_) => text(Coercion::Interpolation),
        Kind::List(list) => list.closed().map(Shape::Array),
        Kind::Attrs(attrs) if attrs.get("__toString").is_some() => text(Coercion::Path),
        Kind::Attrs(attrs) => match ev.field(attrs, "outPath")? {
            Some(path) => ev.nested(value.span, || shape(ev, path)),
            None => attrs.closed().map(Shape::Object),
        },
        Kind::Lambda(..) | Kind::Native(_) => Err(ev.error(
            Fault::BadOperand,
            value.span,
            "a function cannot be turned into JSON; it lacks an argument",
        )),
    }
}

fn write_json<'a>(ev: &Eval<'a>, out: &mut StrBuilder<'a>, value: Res<'a>, call: Span) -> Res<'a, ()> {
    let span = value.map_or(call, |value| value.span.or(call));
    let comma = |index| if index == 0 { "" } else { "," };
    ev.nested(span, || match value.and_then(|value| shape(ev, value)) {
        Ok(Shape::Scalar(json)) => out.push_text(&json.to_string(), span),
        Ok(Shape::Text(string)) => write_string(ev, out, string, span),
        Ok(Shape::Array(items)) => {
            out.push_text("[", span)?;
            for (index, &item) in items.iter().enumerate() {
                out.push_text(comma(index), span)?;
                write_json(ev, out, ev.force(item), call)?;
            }
            out.push_text("]", span)
        }
        Ok(Shape::Object(entries)) => {
            out.push_text("{", span)?;
            for (index, attr) in entries.iter().enumerate() {
                out.push_text(&format!("{}{}:", comma(index), Json::from(attr.name)), attr.key.or(span))?;
                write_json(ev, out, ev.force(attr.value), call)?;
            }
            out.push_text("}", span)
        }
        Err(Stop::Unknown(why)) => out.push_hole(why, span),
        Err(stop) => Err(stop),
    })
}

fn write_string<'a>(ev: &Eval<'a>, out: &mut StrBuilder<'a>, string: &Str<'a>, span: Span) -> Res<'a, ()> {
    out.push_text("\"", span)?;
    let mut copied = 0;
    for (at, special) in string.text.match_indices(|c| matches!(c, '"' | '\\' | '\x01'..='\x1f')) {
        ev.step(span)?;
        let quoted = Json::from(special).to_string();
        out.push_range(string, copied..at, span)?;
        out.push_text(&quoted[1..quoted.len() - 1], string.source_of(at..at + 1).unwrap_or(span))?;
        copied = at + 1;
    }
    out.push_range(string, copied..string.text.len(), span)?;
    out.push_text("\"", span)
}

/// Pays for parsing `text`, before the tree takes its memory.
fn charge_parse<'a>(ev: &Eval<'a>, text: &str, span: Span) -> Res<'a, ()> {
    ev.charge(text.len() / 2);
    ev.step(span)
}

pub(in crate::eval) fn parse_json<'a>(ev: &Eval<'a>, text: &str, span: Span) -> Res<'a> {
    charge_parse(ev, text, span)?;
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(json) => ev.value_of_json(&json, span),
        Err(error) => Err(unparsable(ev, "JSON", &error.to_string(), span)),
    }
}

pub(in crate::eval) fn parse_toml<'a>(ev: &Eval<'a>, text: &str, span: Span) -> Res<'a> {
    charge_parse(ev, text, span)?;
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        // Older versions of Nix take the nearest integer that fits, and `lib.fromHexString` relies on it.
        if error.span().and_then(|at| text.get(at)).is_some_and(is_too_large) {
            return ev.outside("an integer past 64 bits in TOML", span);
        }
        let line =
            text.bytes().take(error.span().map_or(0, |at| at.start)).filter(|&byte| byte == b'\n').count()
                + 1;
        unparsable(ev, "TOML", &format!("{} at line {line}", error.message()), span)
    })?;
    let json = toml_as_json(table.into()).ok_or_else(|| ev.outside("a date or an infinity in TOML", span))?;
    ev.value_of_json(&json, span)
}

fn is_too_large(literal: &str) -> bool {
    let (digits, radix) = literal.strip_prefix("0x").map_or((literal, 10), |digits| (digits, 16));
    i64::from_str_radix(&digits.replace('_', ""), radix)
        .is_err_and(|error| matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow))
}

fn unparsable<'a>(ev: &Eval<'a>, format: &str, reason: &str, span: Span) -> Stop<'a> {
    // The parsers bound their depth, and Nix's do not.
    if reason.contains("recurs") {
        return ev.outside(&format!("deeply nested {format}"), span);
    }
    ev.error(Fault::BadOperand, span, format!("the text is not {format}: {reason}"))
}

fn toml_as_json(value: toml::Value) -> Option<Json> {
    match value {
        toml::Value::Array(items) => items.into_iter().map(toml_as_json).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(name, value)| Some((name, toml_as_json(value)?))).collect()
        }
        toml::Value::Datetime(_) => None,
        scalar => serde_json::to_value(scalar).ok().filter(|json| !json.is_null()),
    }
}

fn hash<'a>(ev: &Eval<'a>, call: Call<'a>, text: &str) -> Res<'a> {
    let algorithm = call.args[0];
    ev.charge(text.len() / 16);
    Ok(ev.new_string(&match ev.text(algorithm)? {
        "md5" => format!("{:x}", md5::Md5::digest(text)),
        "sha1" => format!("{:x}", sha1::Sha1::digest(text)),
        "sha256" => format!("{:x}", sha2::Sha256::digest(text)),
        "sha512" => format!("{:x}", sha2::Sha512::digest(text)),
        "blake3" => return Err(ev.outside("a BLAKE3 hash", call.span)),
        _ => {
            let wanted = "`\"md5\"`, `\"sha1\"`, `\"sha256\"` or `\"sha512\"`";
            return Err(ev.expected(wanted, ev.force(algorithm)?, algorithm.span()));
        }
    }))
}

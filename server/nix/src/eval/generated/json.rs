//! JSON as `jq .` prints it.

use serde_json::Number;

use super::{Data, Writer};
use crate::eval::Res;

pub(super) fn document<'a>(out: &mut Writer<'_, 'a>, data: &Data<'a>) -> Res<'a, ()> {
    value(out, data, 0)?;
    out.put("\n")
}

fn value<'a>(out: &mut Writer<'_, 'a>, data: &Data<'a>, depth: usize) -> Res<'a, ()> {
    let start = |out: &mut Writer<'_, 'a>, index: usize| {
        out.put(if index == 0 { "" } else { "," })?;
        out.new_line(depth + 1)
    };
    match data {
        Data::Scalar(json, span) => {
            if json.as_number().is_some_and(|number| !is_printed_alike(number)) {
                out.doubt = Some("how `jq` prints a number in a generated JSON file");
            }
            out.text.push_text(&json.to_string(), *span)
        }
        Data::Text(text) => out.quoted(*text),
        Data::Unknown(why, span) => out.hole(why, *span),
        Data::List(items) if items.is_empty() => out.put("[]"),
        Data::List(items) => {
            out.put("[")?;
            for (index, item) in items.iter().enumerate() {
                start(out, index)?;
                value(out, item, depth + 1)?;
            }
            out.new_line(depth)?;
            out.put("]")
        }
        Data::Table(table) if table.is_empty() => out.put("{}"),
        Data::Table(table) => {
            out.put("{")?;
            for (index, (key, item)) in table.entries.iter().enumerate() {
                start(out, index)?;
                out.quoted(*key)?;
                out.put(": ")?;
                value(out, item, depth + 1)?;
            }
            if let Some(why) = table.open {
                start(out, table.entries.len())?;
                out.hole(why, why.span)?;
            }
            out.new_line(depth)?;
            out.put("}")
        }
    }
}

/// Before 1.7, jq rounds to a double and drops a `.0`. Older versions of Nix print six digits of a float.
fn is_printed_alike(number: &Number) -> bool {
    match (number.as_i64(), number.as_f64()) {
        (Some(integer), _) => integer.unsigned_abs() <= 1 << 53,
        (None, Some(float)) => {
            let digits = number.to_string().bytes().filter(u8::is_ascii_digit).count();
            float.fract() != 0.0 && float.abs() >= 0.001 && digits <= 6
        }
        (None, None) => false,
    }
}

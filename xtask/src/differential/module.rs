//! Writes a tree of options as a Nix module.

use nix::spelling::{attribute, quote};
use serde_json::Value;

pub(super) fn write(name: &str, job: &Value) -> String {
    format!("{{\n  jobs.{} = {};\n}}\n", attribute(name), expression(job, 1))
}

/// A value on one line if that is short, and otherwise with a line for each part.
fn expression(value: &Value, depth: usize) -> String {
    let (open, parts, close): (_, Vec<_>, _) = match value {
        Value::String(text) => return quote(text),
        // The smallest integer has no literal.
        Value::Number(number) if number.as_i64() == Some(i64::MIN) => return format!("({} - 1)", -i64::MAX),
        Value::Number(number) if number.as_f64() < Some(0.0) => return format!("({number})"),
        Value::Array(items) => ('[', items.iter().map(|item| expression(item, depth + 1)).collect(), ']'),
        Value::Object(entries) => {
            let binding = |(name, value): (&String, _)| {
                format!("{} = {};", attribute(name), expression(value, depth + 1))
            };
            ('{', entries.iter().map(binding).collect(), '}')
        }
        _ => return value.to_string(),
    };
    let is_short = parts.iter().map(String::len).sum::<usize>() < 90;
    let gap = |depth| if is_short { " ".to_owned() } else { format!("\n{}", "  ".repeat(depth)) };
    format!(
        "{open}{}{}{close}",
        String::from_iter(parts.iter().map(|part| gap(depth + 1) + part)),
        gap(depth)
    )
}

#[test]
fn names_strings_and_negative_numbers_are_escaped() {
    let job = serde_json::json!({ "if": ["${x}", -1, null, {}] });
    assert_eq!(write("a b", &job), "{\n  jobs.\"a b\" = { \"if\" = [ \"\\${x}\" (-1) null { } ]; };\n}\n");
}

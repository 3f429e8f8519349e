//! The values of strings, numbers and characters, which the lexer has accepted.

use nix::eval::HOLE;

use super::{types::Type, value::Value};

/// The text of a quoted string, with its holes. `None` if it has an escape for a NUL, or is not UTF-8.
pub(super) fn string(quoted: &str) -> Option<String> {
    let mut rest = quoted.get(1..quoted.len() - 1)?;
    if quoted.starts_with('`') {
        return Some(rest.replace('\r', ""));
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let (code, after) = escape(escaped).filter(|&(code, _)| code != 0)?;
        if escaped.starts_with(['u', 'U']) {
            bytes.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
        } else {
            bytes.push(code.try_into().ok()?);
        }
        rest = after;
    }
    bytes.extend_from_slice(rest.as_bytes());
    String::from_utf8(bytes).ok()
}

/// The name of a `define`, if it is known.
pub(super) fn name(quoted: &str) -> Option<String> {
    string(quoted).filter(|name| !name.contains(HOLE))
}

/// What follows a backslash stands for, and the text after it.
pub(super) fn escape(text: &str) -> Option<(u32, &str)> {
    let digits =
        |start, end, radix| Some((u32::from_str_radix(text.get(start..end)?, radix).ok()?, &text[end..]));
    let code = match text.chars().next()? {
        'x' => return digits(1, 3, 16),
        'u' => return digits(1, 5, 16),
        'U' => return digits(1, 9, 16),
        '0'..='7' => return digits(0, 3, 8),
        'a' => 7,
        'b' => 8,
        't' => 9,
        'n' => 10,
        'v' => 11,
        'f' => 12,
        'r' => 13,
        c @ ('\\' | '"' | '\'') => c.into(),
        _ => return None,
    };
    Some((code, &text[1..]))
}

/// `None` for complex numbers and the like, which are not computed.
pub(super) fn constant(text: &str) -> Option<Value> {
    match text {
        "nil" => return Some(Value::Nil),
        "true" | "false" => return Some(Value::Bool(text == "true")),
        _ => {}
    }
    if let Some(inside) = text.strip_prefix('\'') {
        let code = match inside.strip_prefix('\\') {
            Some(escaped) => escape(escaped)?.0,
            None => inside.chars().next().filter(|&c| c != HOLE)?.into(),
        };
        return Some(Value::int(code.into()));
    }
    match integer(text) {
        Some(number) => Some(Value::Integer(number.try_into().ok()?, Type::Int)),
        None => float(text).map(Value::Float),
    }
}

pub(super) fn integer(text: &str) -> Option<i128> {
    let unsigned = text.trim_start_matches(['+', '-']).replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, &*unsigned),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -size } else { size })
}

pub(super) fn float(text: &str) -> Option<f64> {
    let number = text.replace('_', "").parse::<f64>().ok()?;
    (number.is_finite() && text.contains(['.', 'e', 'E'])).then_some(number)
}

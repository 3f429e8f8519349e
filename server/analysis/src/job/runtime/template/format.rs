//! Writes values as Go's `fmt` and `encoding/json` do.

use std::fmt::Write;

use nix::eval::HOLE;

use super::{
    types::{ITEM, Type},
    value::{Value, joined},
};
use crate::job::model::Text;

/// Wider fields are not computed.
const WIDEST: usize = 1_000;

/// `print` puts a space between two operands if neither is a string.
pub(super) fn print(values: &[&Value]) -> Text {
    let mut text = Text::default();
    for (index, value) in values.iter().enumerate() {
        let is_bare = |value: &Value| !matches!(value.type_of(), Type::String | Type::Any);
        if index > 0 && is_bare(value) && is_bare(values[index - 1]) {
            text.text.push(' ');
        }
        text.push(&value.text());
    }
    text
}

/// The result, and advice on the first complaint that Go writes into it. `None` for a format that is not followed.
pub(super) fn printf(format: &Text, values: &[&Value]) -> Option<(Text, Option<String>)> {
    let (mut text, mut complaint, mut values) = (Text::default(), None, values.iter());
    let (mut rest, mut holes) = (&*format.text, format.holes.iter().cloned());
    loop {
        let (plain, after) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
        text.text.push_str(plain);
        text.holes.extend(holes.by_ref().take(plain.matches(HOLE).count()));
        let Some(after) = after.strip_prefix('%') else { break };
        let verb;
        (verb, rest) = Verb::read(after)?;
        let letter = verb.letter;
        if letter == '%' {
            text.text.push('%');
            continue;
        }
        let Some(value) = values.next() else {
            complaint.get_or_insert_with(|| {
                format!("`%{letter}` has no argument, so `printf` writes `%!{letter}(MISSING)`; add one, or write `%%` for a percent sign")
            });
            text.push(&format!("%!{letter}(MISSING)").into());
            continue;
        };
        let of = value.type_of();
        if verb.suits(of) {
            text.push(&verb.write(value).unwrap_or_else(|| Text::placeholder(value.source())));
            continue;
        }
        complaint.get_or_insert_with(|| {
            format!(
                "`%{letter}` cannot format {}, so `printf` writes `%!{letter}(…)`; write `%v`",
                of.described()
            )
        });
        text.push(&Text::concat([format!("%!{letter}(").into(), typed(value), ")".into()]));
    }
    if values.len() > 0 {
        let advice = "the format has fewer verbs than arguments, so `printf` adds `%!(EXTRA …)`; write a `%v` for each";
        complaint.get_or_insert_with(|| advice.to_owned());
        text.push(&Text::concat(["%!(EXTRA ".into(), joined(values.map(|it| typed(it)), ", "), ")".into()]));
    }
    // An unknown part of the format may have verbs of its own.
    (format.holes.is_empty() || complaint.is_none()).then_some((text, complaint))
}

fn typed(value: &Value) -> Text {
    match value {
        Value::Nil => value.text(),
        _ => Text::concat([format!("{}=", value.type_of()).into(), value.text()]),
    }
}

struct Verb<'f> {
    flags: &'f str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

impl<'f> Verb<'f> {
    fn read(text: &'f str) -> Option<(Verb<'f>, &'f str)> {
        fn number(text: &str) -> Option<(usize, &str)> {
            let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            let number = if digits.is_empty() { 0 } else { digits.parse().ok()? };
            (number <= WIDEST).then_some((number, rest))
        }
        let (flags, rest) = text.split_at(text.find(|c| !"+-# 0".contains(c))?);
        let ((width, mut rest), mut precision) = (number(rest)?, None);
        if let Some(after) = rest.strip_prefix('.') {
            (precision, rest) = number(after).map(|(digits, rest)| (Some(digits), rest))?;
        }
        let letter = rest.chars().next().filter(|c| !"*[\0".contains(*c))?;
        Some((Verb { flags, width, precision, letter }, &rest[letter.len_utf8()..]))
    }

    fn suits(&self, of: Type) -> bool {
        let letters = match of {
            Type::Nil => "",
            Type::Bool => "t",
            Type::Float => "beEfFgGxX",
            Type::String | ITEM => "sqxX",
            _ if of.is_integer() => "bcdoOqxXU",
            _ => return true,
        };
        letters.contains(self.letter) || "vT".contains(self.letter)
    }

    fn write(&self, value: &Value) -> Option<Text> {
        let is_plain = self.flags.is_empty() && self.width == 0 && self.precision.is_none();
        let is_text = matches!(value.type_of(), Type::String | ITEM);
        let body = match (self.letter, value) {
            ('v', _) | ('s', Value::String(_)) if is_plain => return Some(value.text()),
            ('q', _) if is_plain && is_text => return quoted(&value.text(), go_escape),
            _ if self.flags.contains(['#', ' ']) => return None,
            ('T', _) if value.type_of().is_basic() => value.type_of().to_string(),
            ('t' | 'v', Value::Bool(value)) => value.to_string(),
            ('s' | 'v', Value::String(text)) => {
                text.exact()?.chars().take(self.precision.unwrap_or(usize::MAX)).collect()
            }
            ('x', Value::String(text)) if self.precision.is_none() => {
                text.exact()?.bytes().map(|byte| format!("{byte:02x}")).collect()
            }
            ('f' | 'F', Value::Float(number)) if number.is_finite() => {
                format!("{number:.*}", self.precision.unwrap_or(6))
            }
            ('e', Value::Float(number)) => exponent(&format!("{number:.*e}", self.precision.unwrap_or(6)))?,
            ('g' | 'v', Value::Float(number)) if self.precision.is_none() => shortest(*number),
            (letter, Value::Integer(number, _)) if self.precision.is_none() => {
                let (sign, size) = (if *number < 0 { "-" } else { "" }, number.unsigned_abs());
                match letter {
                    'd' | 'v' => number.to_string(),
                    'b' => format!("{sign}{size:b}"),
                    'o' => format!("{sign}{size:o}"),
                    'x' => format!("{sign}{size:x}"),
                    'X' => format!("{sign}{size:X}"),
                    'c' => char::from_u32((*number).try_into().ok()?)?.to_string(),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(self.pad(&body, value.type_of().is_number() && !"cT".contains(self.letter)).into())
    }

    fn pad(&self, body: &str, is_number: bool) -> String {
        let (sign, digits) = match body.strip_prefix('-') {
            Some(digits) if is_number => ("-", digits),
            _ if is_number && self.flags.contains('+') && self.letter != 'v' => ("+", body),
            _ => ("", body),
        };
        let gap = self.width.saturating_sub(sign.len() + digits.chars().count());
        if self.flags.contains('-') {
            [sign, digits, &" ".repeat(gap)].concat()
        } else if self.flags.contains('0') {
            [sign, &"0".repeat(gap), digits].concat()
        } else {
            [&" ".repeat(gap), sign, digits].concat()
        }
    }
}

/// As `%v` writes a float.
pub(super) fn shortest(number: f64) -> String {
    let is_plain = number == 0.0 || (1e-4..1e6).contains(&number.abs());
    exponent(&format!("{number:e}")).filter(|_| !is_plain).unwrap_or_else(|| number.to_string())
}

/// Go gives an exponent a sign and two digits.
fn exponent(scientific: &str) -> Option<String> {
    let (digits, power) = scientific.split_once('e')?;
    Some(format!("{digits}e{:+03}", power.parse::<i32>().ok()?))
}

fn quoted(text: &Text, escape: impl Fn(char, &mut String) -> Option<()>) -> Option<Text> {
    let mut result = String::from('"');
    for c in text.text.chars() {
        match c {
            '"' | '\\' => result.extend(['\\', c]),
            '\n' => result.push_str("\\n"),
            '\r' => result.push_str("\\r"),
            '\t' => result.push_str("\\t"),
            '\x08' => result.push_str("\\b"),
            '\x0c' => result.push_str("\\f"),
            HOLE => result.push(c),
            _ => escape(c, &mut result)?,
        }
    }
    Some(Text { text: result + "\"", holes: text.holes.clone() })
}

/// Which other characters Go takes to be printable turns on its version of Unicode.
fn go_escape(c: char, result: &mut String) -> Option<()> {
    (c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric()).then(|| result.push(c))
}

pub(super) fn quote(text: &Text) -> Option<Text> {
    quoted(text, go_escape)
}

pub(super) fn json(value: &Value, escapes_html: bool) -> Option<Text> {
    let string = |text: &Text| {
        quoted(text, |c, result| match c {
            '<' | '>' | '&' if escapes_html => write!(result, "\\u{:04x}", u32::from(c)).ok(),
            ..' ' | '\u{2028}' | '\u{2029}' => write!(result, "\\u{:04x}", u32::from(c)).ok(),
            _ => result.write_char(c).ok(),
        })
    };
    let enclosed = |open: &str, parts: Option<Vec<Text>>, close: &str| {
        Some(Text::concat([open.into(), joined(parts?, ","), close.into()]))
    };
    match value {
        Value::Nil => Some("null".into()),
        Value::Float(number) => {
            (*number == 0.0 || (1e-6..1e21).contains(&number.abs())).then(|| number.to_string().into())
        }
        Value::List(_, Type::Channel) => None,
        Value::List(list, _) => enclosed("[", list.iter().map(|it| json(it, escapes_html)).collect(), "]"),
        Value::Map(map, _) => {
            let entry = |(key, value): (&String, &Value)| {
                Some(Text::concat([string(&key.as_str().into())?, ":".into(), json(value, escapes_html)?]))
            };
            enclosed("{", map.iter().map(entry).collect(), "}")
        }
        _ if matches!(value.type_of(), Type::String | ITEM) => string(&value.text()),
        Value::Symbol(symbol) => Some(Text::placeholder(format!("{} | toJSON", symbol.source))),
        _ => Some(value.text()),
    }
}

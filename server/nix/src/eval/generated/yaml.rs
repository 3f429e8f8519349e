//! YAML in block style. remarshal folds long lines at a space, which is left out, since it repairs no template.

use super::{Data, Writer, data::Text, is_always_escaped};
use crate::eval::Res;

pub(super) fn document<'a>(out: &mut Writer<'_, 'a>, data: &Data<'a>) -> Res<'a, ()> {
    out.doubt = Some("the exact layout of a generated YAML file");
    value(out, data, 0)?;
    out.put("\n")
}

/// Starts on the current line, and puts further lines at `depth`.
fn value<'a>(out: &mut Writer<'_, 'a>, data: &Data<'a>, depth: usize) -> Res<'a, ()> {
    let start =
        |out: &mut Writer<'_, 'a>, index: usize| if index == 0 { Ok(()) } else { out.new_line(depth) };
    match data {
        Data::Scalar(json, span) => out.text.push_text(&json.to_string(), *span),
        Data::Text(text) => string(out, *text, depth.max(1)),
        Data::Unknown(why, span) => out.hole(why, *span),
        Data::List(items) if items.is_empty() => out.put("[]"),
        Data::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            start(out, index)?;
            out.put("- ")?;
            value(out, item, depth + 1)
        }),
        Data::Table(table) if table.is_empty() => out.put("{}"),
        Data::Table(table) => {
            for (index, (name, item)) in table.entries.iter().enumerate() {
                start(out, index)?;
                key(out, *name, depth)?;
                let (is_below, inner) = match item {
                    Data::List(items) => (!items.is_empty(), depth),
                    Data::Table(table) => (!table.is_empty(), depth + 1),
                    _ => (false, depth + 1),
                };
                if is_below { out.new_line(inner) } else { out.put(" ") }?;
                value(out, item, inner)?;
            }
            table.open.map_or(Ok(()), |why| {
                start(out, table.entries.len())?;
                out.hole(why, why.span)
            })
        }
    }
}

fn key<'a>(out: &mut Writer<'_, 'a>, name: Text<'a>, depth: usize) -> Res<'a, ()> {
    if style(name.string.text) == Style::Literal {
        out.put("? ")?;
        string(out, name, depth + 1)?;
        out.new_line(depth)?;
    } else {
        string(out, name, depth)?;
    }
    out.put(":")
}

#[derive(PartialEq, Eq)]
enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// Stands for a string that some releases put in single quotes and others in double quotes. It escapes nothing.
    Literal,
}

fn style(text: &str) -> Style {
    if text.contains(|c| c == '\t' || is_always_escaped(c)) {
        Style::DoubleQuoted
    } else if is_plain(text) {
        Style::Plain
    } else if text.contains(['\n', '\'']) {
        Style::Literal
    } else {
        Style::SingleQuoted
    }
}

fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "null", "~"];
    let may_be_number = text.starts_with(|c: char| c.is_ascii_digit() || "+.".contains(c))
        && text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-._:xo".contains(&byte));
    !(text.is_empty()
        || may_be_number
        || WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        || text.starts_with(|c| " -?:,[]{}#&*!|>'\"%@`".contains(c))
        || text.ends_with([' ', ':'])
        || ["\n", ": ", " #"].iter().any(|mark| text.contains(mark)))
}

fn string<'a>(out: &mut Writer<'_, 'a>, text: Text<'a>, depth: usize) -> Res<'a, ()> {
    let content = text.string.text;
    match style(content) {
        Style::Plain => out.escaped(text, |_| None),
        Style::DoubleQuoted => out.quoted(text),
        Style::SingleQuoted => {
            out.put("'")?;
            out.escaped(text, |_| None)?;
            out.put("'")
        }
        Style::Literal => {
            // `|+` keeps the line break that follows the string, so the string's own last one is left out.
            let (header, kept) = content.strip_suffix('\n').map_or(("|-", content), |kept| ("|+", kept));
            let mut text = text;
            text.string.text = kept;
            out.put(header)?;
            out.new_line(depth)?;
            out.perhaps_escaped(text, depth)
        }
    }
}

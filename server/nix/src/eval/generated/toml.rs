//! TOML as remarshal writes it, which escapes every `"`, or as json2x does, which prefers literal strings.

use super::{
    Data, Writer,
    data::{Table, Text},
    is_always_escaped,
};
use crate::{
    Fault, Span,
    eval::{Eval, Res},
};

/// 1 April 2026. nixpkgs replaced remarshal in that month.
const END_OF_REMARSHAL: i64 = 1_775_001_600;

pub(super) fn document<'a>(out: &mut Writer<'_, 'a>, data: &Data<'a>) -> Res<'a, ()> {
    out.doubt = Some("the exact layout of a generated TOML file");
    match data {
        Data::Table(table) => body(out, table, &mut Vec::new()),
        _ => inline(out, data),
    }
}

/// In the order in which they are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Pair,
    Tables,
    Table,
}

fn entry(data: &Data<'_>) -> Entry {
    match data {
        Data::Table(_) => Entry::Table,
        Data::List(items) => match &items[..] {
            [Data::Table(_), rest @ ..]
                if rest.iter().all(|item| matches!(item, Data::Table(_) | Data::Unknown(..))) =>
            {
                Entry::Tables
            }
            _ => Entry::Pair,
        },
        _ => Entry::Pair,
    }
}

fn body<'a>(out: &mut Writer<'_, 'a>, table: &Table<'a>, path: &mut Vec<Text<'a>>) -> Res<'a, ()> {
    if let Some(why) = table.open {
        out.hole(why, why.span)?;
        out.put("\n")?;
    }
    let mut entries = Vec::from_iter(&table.entries);
    entries.sort_by_cached_key(|(_, data)| entry(data));
    for (name, data) in entries {
        path.push(*name);
        match (entry(data), data) {
            (Entry::Table, Data::Table(inner)) => {
                if inner.entries.is_empty()
                    || inner.open.is_some()
                    || inner.entries.iter().any(|(_, it)| entry(it) == Entry::Pair)
                {
                    header(out, ["[", "]\n"], path)?;
                }
                body(out, inner, path)?;
            }
            (Entry::Tables, Data::List(items)) => {
                for item in items {
                    if let Data::Table(inner) = item {
                        header(out, ["[[", "]]\n"], path)?;
                        body(out, inner, path)?;
                    } else {
                        inline(out, item)?;
                        out.put("\n")?;
                    }
                }
            }
            _ => {
                pair(out, *name, data)?;
                out.put("\n")?;
            }
        }
        path.pop();
    }
    Ok(())
}

fn header<'a>(out: &mut Writer<'_, 'a>, [open, close]: [&str; 2], path: &[Text<'a>]) -> Res<'a, ()> {
    out.put(if out.text.is_empty() { "" } else { "\n" })?;
    // A template may take the brackets for its delimiters.
    out.text.push_text(open, path.last().map_or(Span::NONE, |name| name.span))?;
    for (index, name) in path.iter().enumerate() {
        out.put(if index == 0 { "" } else { "." })?;
        key(out, *name)?;
    }
    out.put(close)
}

fn key<'a>(out: &mut Writer<'_, 'a>, name: Text<'a>) -> Res<'a, ()> {
    let text = name.string.text;
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        out.escaped(name, |_| None)
    } else {
        string(out, name)
    }
}

fn uses_remarshal(ev: &Eval<'_>) -> bool {
    ev.nixpkgs_date.get().is_some_and(|date| ev.int(date).is_ok_and(|date| date < END_OF_REMARSHAL))
}

fn string<'a>(out: &mut Writer<'_, 'a>, text: Text<'a>) -> Res<'a, ()> {
    let content = text.string.text;
    if !content.contains(['"', '\\', '\n']) || content.contains(is_always_escaped) || uses_remarshal(out.ev) {
        return out.quoted(text);
    }
    let (open, close) = if content.contains(['\n', '\'']) { ("'''\n", "'''") } else { ("'", "'") };
    out.put(open)?;
    out.perhaps_escaped(text, 0)?;
    out.put(close)
}

fn pair<'a>(out: &mut Writer<'_, 'a>, name: Text<'a>, data: &Data<'a>) -> Res<'a, ()> {
    key(out, name)?;
    out.put(" = ")?;
    inline(out, data)
}

/// The spaces keep nested brackets apart, as the line breaks of some releases do.
fn inline<'a>(out: &mut Writer<'_, 'a>, data: &Data<'a>) -> Res<'a, ()> {
    let comma = |index: usize| if index == 0 { " " } else { ", " };
    match data {
        Data::Scalar(json, span) if json.is_null() => Err(out.ev.error(
            Fault::BadOperand,
            *span,
            "TOML has no `null`, so the file cannot be built; leave this out",
        )),
        Data::Scalar(json, span) => out.text.push_text(&json.to_string(), *span),
        Data::Text(text) => string(out, *text),
        Data::Unknown(why, span) => out.hole(why, *span),
        Data::List(items) => {
            out.put("[")?;
            for (index, item) in items.iter().enumerate() {
                out.put(comma(index))?;
                inline(out, item)?;
            }
            out.put(" ]")
        }
        Data::Table(table) => {
            out.put("{")?;
            for (index, (name, item)) in table.entries.iter().enumerate() {
                out.put(comma(index))?;
                pair(out, *name, item)?;
            }
            if let Some(why) = table.open {
                out.put(comma(table.entries.len()))?;
                out.hole(why, why.span)?;
            }
            out.put(" }")
        }
    }
}

//! The files that a build would write, as far as they can be told without one.
//!
//! nixpkgs has other programs turn JSON into each format. Where their releases differ, a string is written in the
//! form that escapes least, so that a fault which is found in the text is in every real one too.

mod data;
mod json;
mod toml;
mod yaml;

use std::ops::Range;

use self::data::{Data, Text};
use super::{Cause, Coercion, Eval, HOLE, Kind, Res, Str, StrBuilder, Thunk, Unknown, Value};
use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
}

/// The one file in a path of the store.
#[derive(Clone, Copy)]
pub struct BuiltFile<'a> {
    /// Why the path itself is unknown.
    pub(super) path: &'a Unknown<'a>,
    /// Empty, or as in `/bin/run`.
    destination: &'a str,
    text: Thunk<'a>,
}

impl<'a> Eval<'a> {
    /// The text of the file that `pkgs.formats` makes of `value`.
    pub fn generated_text(&self, format: Format, value: Thunk<'a>) -> Res<'a> {
        let data = Data::of(self, value, value.span())?;
        let mut out = Writer { ev: self, text: StrBuilder::default(), doubt: None };
        match format {
            Format::Json => json::document(&mut out, &data),
            Format::Toml => toml::document(&mut out, &data),
            Format::Yaml => yaml::document(&mut out, &data),
        }?;
        let text = out.text.finish(self);
        out.doubt.map_or(Ok(text), |doubt| self.inexact(text, doubt))
    }

    /// `text` as a string that is right in content, but whose bytes depend on `doubt`.
    pub fn inexact(&self, text: Value<'a>, doubt: &'a str) -> Res<'a> {
        let string = self.as_str(text, text.span)?;
        let unknown = string.unknown.or_else(|| Some(self.unknown(Cause::Generated(doubt), Span::NONE)));
        Ok(Value { kind: Kind::Str(self.alloc(Str { unknown, ..*string })), ..text })
    }

    /// A path in the store, unknown for the reason `path`, in which `builtins.readFile` finds `text` at `destination`.
    pub fn built_path(&self, path: &'a Unknown<'a>, destination: &'a str, text: Thunk<'a>) -> Value<'a> {
        let file = self.alloc(BuiltFile { path, destination, text });
        self.unknown_string(self.unknown(Cause::Built(file), path.span))
    }

    /// The text of the file that `path` names, if a [`built_path`](Self::built_path) holds it.
    pub fn built_text(&self, path: Value<'a>, span: Span) -> Res<'a, Option<Thunk<'a>>> {
        if matches!(path.kind, Kind::Path(_)) {
            return Ok(None);
        }
        let string = self.as_str(self.coerce(Ok(path), Coercion::Path, span)?, span)?;
        Ok(match string.unknown.map(|why| why.cause) {
            Some(Cause::Built(file)) if string.text.strip_prefix(HOLE) == Some(file.destination) => {
                Some(file.text)
            }
            _ => None,
        })
    }
}

fn is_always_escaped(c: char) -> bool {
    c.is_ascii_control() && !matches!(c, '\n' | '\t' | HOLE)
}

struct Writer<'e, 'a> {
    ev: &'e Eval<'a>,
    text: StrBuilder<'a>,
    /// What the real bytes depend on, if they may differ.
    doubt: Option<&'static str>,
}

impl<'a> Writer<'_, 'a> {
    fn put(&mut self, text: &str) -> Res<'a, ()> {
        self.ev.charge(text.len() / 64);
        self.text.push_text(text, Span::NONE)
    }

    fn new_line(&mut self, depth: usize) -> Res<'a, ()> {
        self.put(&format!("\n{}", "  ".repeat(depth)))
    }

    fn hole(&mut self, why: &'a Unknown<'a>, span: Span) -> Res<'a, ()> {
        self.text.push_hole(why, span)
    }

    /// Writes `text`, with what `escape` gives in place of a character.
    fn escaped(&mut self, text: Text<'a>, escape: impl Fn(char) -> Option<String>) -> Res<'a, ()> {
        let Text { string, span } = text;
        let origin = |range: Range<usize>| string.source_of(range).unwrap_or(span);
        let mut copied = 0;
        self.ev.charge(string.text.len() / 16);
        for (at, c) in string.text.char_indices().filter(|&(_, c)| c != HOLE) {
            let Some(escape) = escape(c) else { continue };
            self.ev.step(span)?;
            self.text.push_range(&string, copied..at, span)?;
            copied = at + c.len_utf8();
            let unknown = escape
                .contains(HOLE)
                .then(|| self.ev.unknown(Cause::Generated("how a backslash is written"), origin(at..copied)));
            self.text
                .push(&Str { text: self.ev.alloc_str(&escape), unknown, runs: &[] }, origin(at..copied))?;
        }
        self.text.push_range(&string, copied..string.text.len(), span)
    }

    /// Writes a string that only some releases escape, with its further lines at `depth`.
    fn perhaps_escaped(&mut self, text: Text<'a>, depth: usize) -> Res<'a, ()> {
        // In a template's backquotes, it matters whether a backslash is doubled.
        let has_backquotes = text.string.text.contains('`');
        self.escaped(text, |c| match c {
            '\n' if depth > 0 => Some(format!("\n{}", "  ".repeat(depth))),
            '\\' if has_backquotes => Some(HOLE.into()),
            _ => None,
        })
    }

    /// Writes `text` in double quotes, with the escapes that all three formats share.
    fn quoted(&mut self, text: Text<'a>) -> Res<'a, ()> {
        self.put("\"")?;
        self.escaped(text, |c| match c {
            '"' | '\\' => Some(format!("\\{c}")),
            '\x08' => Some("\\b".to_owned()),
            '\x0c' => Some("\\f".to_owned()),
            '\n' | '\r' | '\t' => Some(c.escape_default().to_string()),
            _ => c.is_ascii_control().then(|| format!("\\u{:04x}", u32::from(c))),
        })?;
        self.put("\"")
    }
}

//! Applies a string literal's escapes and indentation, and records where each stretch of the result is written.

use rnix::SyntaxKind::*;

use super::{
    ir::{Run, Text},
    outline::Outline,
};
use crate::{Source, Span};

pub(super) enum Piece<'t> {
    Text(Text),
    NotUtf8(Span),
    /// A `${…}` node.
    Interpolation(&'t Outline<'t>),
}

/// A stretch of a literal before indentation is removed.
enum Raw<'t> {
    Plain(Span),
    Escape(char, Span),
    NotUtf8(Span),
    Interpolation(&'t Outline<'t>),
}

/// The text of a `"…"` without escapes or `${`, which most strings are.
pub(super) fn plain(source: &Source, at: Span) -> Option<Text> {
    let value = source.text[at.range()].strip_prefix('"')?.strip_suffix('"')?;
    let is_plain = !value.is_empty() && !value.bytes().any(|byte| matches!(byte, b'\\' | b'$' | b'\r' | 0));
    let is_plain = is_plain && source.not_utf8(at.range()).next().is_none();
    let source = Span { start: at.start + 1, end: at.end - 1, ..at };
    is_plain.then(|| Text { value: value.to_owned(), runs: vec![Run { at: 0, source, verbatim: true }] })
}

pub(super) fn first_nul(source: &Source, string: &Outline<'_>) -> Option<Span> {
    string.children_of(TOKEN_STRING_CONTENT).find_map(|content| {
        let at = usize::from(content.range.start()) + source.text[content.range].find('\0')?;
        Some(Span::of(source.id, at..at + 1))
    })
}

pub(super) fn pieces<'t>(file: &Source, string: &'t Outline<'t>) -> Vec<Piece<'t>> {
    let source = &*file.text;
    let indented = source[string.range].starts_with('\'');
    let mut raw = Vec::with_capacity(8);
    for child in string.children {
        match child.kind {
            TOKEN_STRING_CONTENT if indented => {
                split_indented(source, Span::new(file.id, child.range), &mut raw)
            }
            TOKEN_STRING_CONTENT => split_quoted(source, Span::new(file.id, child.range), &mut raw),
            NODE_INTERPOL => raw.push(Raw::Interpolation(child)),
            _ => {}
        }
    }
    if indented {
        raw = strip_indentation(source, raw);
    }
    if file.not_utf8(string.range.into()).next().is_some() {
        raw = split_not_utf8(file, raw);
    }
    let mut pieces = Vec::with_capacity(1);
    let mut text = Text::default();
    if !string.children.iter().any(|child| child.kind == NODE_INTERPOL) {
        text.value.reserve_exact(string.range.len().into());
    }
    for stretch in raw {
        let at = text.value.len() as u32;
        match stretch {
            Raw::Plain(span) if span.start == span.end => {}
            Raw::Plain(span) => {
                text.runs.push(Run { at, source: span, verbatim: true });
                // A NUL is an error of its own, and here it would mark an unknown part.
                text.value += source[span.range()].split('\0').next().unwrap_or_default();
            }
            Raw::Escape(c, span) => {
                text.runs.push(Run { at, source: span, verbatim: false });
                text.value.extend(Some(c).filter(|&c| c != '\0'));
            }
            Raw::NotUtf8(span) => {
                pieces.extend((at > 0).then(|| Piece::Text(std::mem::take(&mut text))));
                pieces.push(Piece::NotUtf8(span));
            }
            Raw::Interpolation(node) => {
                pieces.extend((at > 0).then(|| Piece::Text(std::mem::take(&mut text))));
                pieces.push(Piece::Interpolation(node));
            }
        }
    }
    if !text.value.is_empty() || pieces.is_empty() {
        pieces.push(Piece::Text(text));
    }
    pieces
}

fn split_quoted(source: &str, mut rest: Span, raw: &mut Vec<Raw<'_>>) {
    while let Some(at) = source[rest.range()].find(['\\', '\r']) {
        let tail = &source[rest.range()][at..];
        let (value, length) = match tail.strip_prefix('\\').and_then(|escaped| escaped.chars().next()) {
            Some(c) => (unescape(c), 1 + c.len_utf8()),
            None => ('\n', if tail.starts_with("\r\n") { 2 } else { 1 }),
        };
        raw.push(Raw::Plain(take(&mut rest, at)));
        raw.push(Raw::Escape(value, take(&mut rest, length)));
    }
    raw.push(Raw::Plain(rest));
}

fn split_indented(source: &str, mut rest: Span, raw: &mut Vec<Raw<'_>>) {
    while let Some(at) = source[rest.range()].find("''") {
        raw.push(Raw::Plain(take(&mut rest, at)));
        let mut after = source[rest.range()][2..].chars();
        match (after.next(), after.next()) {
            (Some('\\'), Some(c)) => raw.push(Raw::Escape(unescape(c), take(&mut rest, 3 + c.len_utf8()))),
            (Some('\''), _) => {
                let span = take(&mut rest, 3);
                raw.extend([Raw::Escape('\'', span), Raw::Escape('\'', span)]);
            }
            (Some('$'), _) => raw.push(Raw::Escape('$', take(&mut rest, 3))),
            _ => raw.push(Raw::Plain(take(&mut rest, 2))),
        }
    }
    raw.push(Raw::Plain(rest));
}

fn split_not_utf8<'t>(file: &Source, raw: Vec<Raw<'t>>) -> Vec<Raw<'t>> {
    let mut split = Vec::with_capacity(raw.len());
    for stretch in raw {
        match stretch {
            Raw::Plain(mut rest) => {
                for bytes in file.not_utf8(rest.range()) {
                    split.extend([Raw::Plain(Span { end: bytes.start, ..rest }), Raw::NotUtf8(bytes)]);
                    rest.start = bytes.end;
                }
                split.push(Raw::Plain(rest));
            }
            Raw::Escape(_, span) => {
                split.push(file.not_utf8(span.range()).next().map_or(stretch, Raw::NotUtf8))
            }
            _ => split.push(stretch),
        }
    }
    split
}

fn unescape(c: char) -> char {
    match c {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => other,
    }
}

/// Splits the first `length` bytes off `span`.
fn take(span: &mut Span, length: usize) -> Span {
    let start = span.start;
    span.start += length as u32;
    Span { start, end: span.start, ..*span }
}

fn strip_indentation<'t>(source: &str, mut raw: Vec<Raw<'t>>) -> Vec<Raw<'t>> {
    let spaces = |text: &str| text.bytes().take_while(|&byte| byte == b' ').count();
    if let Some(Raw::Plain(first)) = raw.first_mut() {
        let text = &source[first.range()];
        if text[spaces(text)..].starts_with('\n') {
            take(first, spaces(text) + 1);
        }
    }
    let common = common_indentation(source, &raw);
    if let Some(Raw::Plain(last)) = raw.last_mut() {
        let last_line = source[last.range()].rsplit_once('\n').map_or("", |(_, line)| line);
        if spaces(last_line) == last_line.len() {
            last.end -= last_line.len() as u32;
        }
    }
    let mut stripped = Vec::with_capacity(raw.len());
    // How many more spaces the current line loses. Here, unlike in measuring, Nix looks through escapes.
    let mut to_drop = common;
    for stretch in raw {
        match stretch {
            Raw::Plain(mut rest) => {
                for line in source[rest.range()].split_inclusive('\n') {
                    let dropped = spaces(line).min(to_drop);
                    take(&mut rest, dropped);
                    stripped.push(Raw::Plain(take(&mut rest, line.len() - dropped)));
                    to_drop = match line {
                        _ if line.ends_with('\n') => common,
                        _ if dropped == line.len() => to_drop - dropped,
                        _ => 0,
                    };
                }
            }
            Raw::Escape(' ', _) if to_drop > 0 => to_drop -= 1,
            _ => {
                to_drop = if matches!(stretch, Raw::Escape('\n', _)) { common } else { 0 };
                stripped.push(stretch);
            }
        }
    }
    stripped
}

/// The fewest spaces that start a line with anything else on it.
fn common_indentation(source: &str, raw: &[Raw<'_>]) -> usize {
    let (mut common, mut indent) = (usize::MAX, Some(0));
    for stretch in raw {
        let text = if let Raw::Plain(span) = stretch { &source[span.range()] } else { "$" };
        for byte in text.bytes() {
            match byte {
                b'\n' => indent = Some(0),
                b' ' => indent = indent.map(|spaces| spaces + 1),
                _ => common = common.min(indent.take().unwrap_or(usize::MAX)),
            }
        }
    }
    common
}

//! Makes half-typed text parse, with a marker where the cursor is.

use std::ops::Range;

use nix::{
    Source, Span,
    syntax::{Parse, SyntaxKind, SyntaxToken, tokenize},
};

/// A name that nobody uses.
pub(super) const MARKER: &str = "nixNomadLsCursor";

/// A scratch copy of a file.
pub(super) struct Repaired {
    pub(super) source: Source,
    /// The marker in the copy.
    pub(super) marker: Span,
    /// The text of the real file that the marker stands in for.
    pub(super) replaced: Range<usize>,
    pub(super) role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A binding's name. `has_value` says that its `=` or the rest of its path is already written.
    Key { has_value: bool },
    /// A whole value, which the copy has as a string.
    Value,
    /// The inside of a string without `${…}`.
    InString,
}

pub(super) fn repair(source: &Source, offset: usize) -> Option<Repaired> {
    let text = &source.text;
    let (before, after) = text.split_at_checked(offset)?;
    let open = open_brackets(before)?;
    let in_string = open.last().is_some_and(|closer| matches!(*closer, "\"" | "''"));
    let is_part = |c: char| {
        c.is_ascii_alphanumeric()
            || matches!(c, '_' | '-')
            || in_string && matches!(c, '/' | '=' | '!' | '<' | '>')
    };
    let replaced =
        before.trim_end_matches(is_part).len()..text.len() - after.trim_start_matches(is_part).len();
    let with = |marker: &str, ending: &str| {
        let text = [&text[..replaced.start], marker, ending, &text[replaced.end..]].concat();
        let parse = Parse::new(&text);
        parse.error().is_none().then(|| Source::parsed(source.id, source.path.clone(), text, parse))
    };
    let (ending, mut copy) =
        endings(&open).find_map(|ending| with(MARKER, &ending).map(|copy| (ending, copy)))?;
    let mut start = replaced.start as u32;
    let role = role_of(&copy.parse().root().token_at_offset((start + 1).into()).right_biased()?, &ending)?;
    if role == Role::Value {
        (copy, start) = (with(&format!("\"{MARKER}\""), &ending)?, start + 1);
    }
    Some(Repaired {
        source: copy,
        marker: Span { file: source.id, start, end: start + MARKER.len() as u32 },
        replaced,
        role,
    })
}

/// The closers that the end of `text` is waiting for, outermost first. `None` inside a comment.
fn open_brackets(text: &str) -> Option<Vec<&'static str>> {
    let (mut open, mut in_comment) = (Vec::new(), false);
    for (kind, token) in tokenize(text).take(2_000_000) {
        in_comment = token.starts_with('#') && kind == SyntaxKind::TOKEN_COMMENT
            || token.starts_with("/*") && kind == SyntaxKind::TOKEN_ERROR;
        match kind {
            SyntaxKind::TOKEN_L_BRACE | SyntaxKind::TOKEN_INTERPOL_START => open.push("}"),
            SyntaxKind::TOKEN_L_BRACK => open.push("]"),
            SyntaxKind::TOKEN_L_PAREN => open.push(")"),
            SyntaxKind::TOKEN_STRING_START => open.push(if token == "\"" { "\"" } else { "''" }),
            SyntaxKind::TOKEN_STRING_CONTENT | SyntaxKind::TOKEN_ERROR => {}
            _ => _ = open.pop_if(|closer| *closer == token),
        }
    }
    (!in_comment).then_some(open)
}

/// What may be missing after the cursor: the rest of a binding, and then more and more of the open brackets.
fn endings(open: &[&'static str]) -> impl Iterator<Item = String> {
    let closers = move |count: usize| {
        let closed = open.iter().enumerate().rev().take(count);
        closed
            .map(|(index, closer)| {
                [*closer, if index > 0 && open[index - 1] == "}" { ";" } else { "" }].concat()
            })
            .collect::<String>()
    };
    let counts = (0..open.len().min(3)).chain([open.len()]);
    counts.flat_map(move |count| ["", " = null;", ";"].map(|rest| format!("{rest}{}", closers(count))))
}

fn role_of(marker: &SyntaxToken, ending: &str) -> Option<Role> {
    let parent = marker.parent()?;
    let outer = parent.parent()?;
    match (parent.kind(), outer.kind()) {
        (SyntaxKind::NODE_IDENT, SyntaxKind::NODE_INHERIT) => Some(Role::Key { has_value: true }),
        (SyntaxKind::NODE_IDENT, SyntaxKind::NODE_ATTRPATH) => {
            let binding =
                outer.parent().filter(|binding| binding.kind() == SyntaxKind::NODE_ATTRPATH_VALUE)?;
            let is_let_name =
                binding.parent()?.kind() == SyntaxKind::NODE_LET_IN && parent.prev_sibling().is_none();
            (!is_let_name).then_some(Role::Key { has_value: !ending.starts_with(" =") })
        }
        (
            SyntaxKind::NODE_IDENT,
            SyntaxKind::NODE_PAT_ENTRY | SyntaxKind::NODE_PAT_BIND | SyntaxKind::NODE_IDENT_PARAM,
        ) => None,
        (SyntaxKind::NODE_IDENT, _) => Some(Role::Value),
        (SyntaxKind::NODE_STRING, _) if marker.text() == MARKER => Some(Role::InString),
        _ => None,
    }
}

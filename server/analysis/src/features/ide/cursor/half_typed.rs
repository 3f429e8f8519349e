//! Makes half-typed text parse, with a marker where the cursor is.

use std::ops::{Range, RangeInclusive};

use nix::{
    Source, Span, TextRange, TextSize,
    syntax::{Parse, SyntaxKind, SyntaxNode, SyntaxToken, Token},
};

use super::recovery::PatchedText;
use crate::base::change::Change;
pub(crate) use crate::engine::MARKER;

/// On both sides of a marker in a longer string, it keeps the text beside it from being taken for the same word.
pub(crate) const FENCE: &str = "\u{2063}";

const LET_BODY: &str = " in { }";

/// A scratch copy of a file.
pub(crate) struct Repaired {
    pub(crate) source: Source,
    /// The marker in the copy.
    pub(crate) marker: Span,
    /// The text of the real file that the marker stands in for.
    pub(crate) replaced: Range<usize>,
    pub(crate) role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A binding's name. `has_value` says that its `=` or the rest of its path is already written.
    Key { has_value: bool },
    /// An attribute that is taken from a set, as in `set.name`.
    Selected,
    /// A name in a function's pattern.
    Parameter,
    /// A whole value, which the copy has as a string.
    Value,
    /// The inside of a string without `${…}`.
    InString,
    /// The whole of the file, or of the function that it is.
    Module,
}

/// `clean` is the file's last text that parsed, and `open` are the [`open_brackets`] at `offset`.
pub(crate) fn repair(
    source: &Source,
    clean: &Source,
    offset: usize,
    open: &[&'static str],
) -> Option<Repaired> {
    let text = &source.text;
    let (before, after) = text.split_at_checked(offset)?;
    let in_string = open.last().is_some_and(|closer| matches!(*closer, "\"" | "''"));
    let is_part = |c: char| {
        c.is_ascii_alphanumeric()
            || matches!(c, '_' | '-')
            || in_string && matches!(c, '/' | '=' | '!' | '<' | '>')
    };
    let replaced =
        before.trim_end_matches(is_part).len()..text.len() - after.trim_start_matches(is_part).len();
    let marked = |ending: &str, rest: &str| [&text[..replaced.start], MARKER, ending, rest].concat();
    let kept = replaced.start..replaced.start + MARKER.len();
    let finding = |ending: &str, rest: &str| PatchedText::new(marked(ending, rest), kept.clone());
    let rest = &text[replaced.end..];
    let mut broken = Vec::new();
    // Mostly the cursor's line is all that is broken, and then only its block has to be parsed.
    // Text that is broken with a word at the cursor is broken with the marker there too.
    let needs_ending = !replaced.is_empty() && !in_string && source.parse().error().is_some();
    let local =
        endings(open, 0..=0).filter(|ending| !(needs_ending && ending.is_empty())).find_map(|ending| {
            let text = marked(&ending, rest);
            let parse = reparse_block(&clean.text, clean.parse(), &text)?;
            Some((ending, PatchedText { text, parse, kept: kept.clone() }))
        });
    let mut whole = endings(open, 0..=open.len().min(3)).filter_map(|ending| {
        let finding = finding(&ending, rest);
        if finding.error().is_none() {
            return Some((ending, finding));
        }
        // Closing brackets at the cursor would also make up for one that was left open further up, wrongly.
        if finding.has_left_error_behind() {
            return finding.recovered().map(|finding| (ending, finding));
        }
        broken.push((ending, finding));
        None
    });
    // Failing all else, the text before the cursor has to do.
    let cut_short =
        endings(open, open.len()..=open.len()).map(|ending| (ending.clone(), finding(&ending, "")));
    let (ending, PatchedText { mut text, mut parse, kept }) =
        local.or_else(|| whole.next()).or_else(|| {
            broken
                .into_iter()
                .chain(cut_short)
                .find_map(|(ending, finding)| Some((ending, finding.recovered()?)))
        })?;
    let mut start = kept.start as u32;
    let role = role_of(&parse.token_at(start + 1)?, &ending)?;
    if role == Role::Value {
        let quoted = format!("{}\"{MARKER}\"{}", &text[..kept.start], &text[kept.end..]);
        parse = reparse_block(&text, &parse, &quoted).unwrap_or_else(|| Parse::new(&quoted));
        (text, start) = (quoted, start + 1);
    }
    let copy = Source::parsed(source.id, source.path.clone(), text, parse);
    Some(Repaired {
        source: copy,
        marker: Span { file: source.id, start, end: start + MARKER.len() as u32 },
        replaced,
        role,
    })
}

fn reparse_block(old: &str, parse: &Parse, new: &str) -> Option<Parse> {
    let Change { deleted, inserted } = Change::between(old, new);
    let size = |bytes: usize| TextSize::new(bytes as u32);
    parse.reparse_clean_block(new, TextRange::new(size(deleted.start), size(deleted.end)), size(inserted))
}

/// The closers that the text before `offset` is waiting for, outermost first. `None` inside a comment.
pub(crate) fn open_brackets(source: &Source, offset: usize) -> Option<Vec<&'static str>> {
    let mut open = Vec::new();
    let tokens = source.parse().tokens().filter(|token| token.kind != SyntaxKind::TOKEN_WHITESPACE);
    for Token { kind, range } in tokens.take_while(|token| usize::from(token.range.start()) < offset) {
        let (token, end) = (&source.text[range], usize::from(range.end()));
        let is_comment =
            kind == SyntaxKind::TOKEN_COMMENT || kind == SyntaxKind::TOKEN_ERROR && token.starts_with("/*");
        let is_closed_comment = token.starts_with("/*") && kind == SyntaxKind::TOKEN_COMMENT;
        if is_comment && (offset < end || offset == end && !is_closed_comment) {
            return None;
        }
        if offset < end {
            break;
        }
        match kind {
            SyntaxKind::TOKEN_L_BRACE | SyntaxKind::TOKEN_INTERPOL_START => open.push("}"),
            SyntaxKind::TOKEN_LET => open.push(LET_BODY),
            SyntaxKind::TOKEN_IN => _ = open.pop_if(|closer| *closer == LET_BODY),
            SyntaxKind::TOKEN_L_BRACK => open.push("]"),
            SyntaxKind::TOKEN_L_PAREN => open.push(")"),
            SyntaxKind::TOKEN_STRING_START => open.push(if token == "\"" { "\"" } else { "''" }),
            SyntaxKind::TOKEN_STRING_CONTENT | SyntaxKind::TOKEN_ERROR => {}
            _ => _ = open.pop_if(|closer| *closer == token),
        }
    }
    Some(open)
}

/// What may be missing after the cursor: the rest of a binding, and then more and more of the open brackets.
fn endings(open: &[&'static str], counts: RangeInclusive<usize>) -> impl Iterator<Item = String> {
    let closers = move |count: usize| {
        let closed = open.iter().enumerate().rev().take(count);
        closed
            .map(|(index, closer)| {
                [*closer, if index > 0 && matches!(open[index - 1], "}" | LET_BODY) { ";" } else { "" }]
                    .concat()
            })
            .collect::<String>()
    };
    let in_string = open.last().is_some_and(|closer| matches!(*closer, "\"" | "''"));
    counts.flat_map(move |count| {
        // A comma finishes a function's parameter. A lone closer may find its `;` already there.
        let rests: &[&str] = match (in_string, count) {
            (_, 0) => &["", " = null;", ";", ","],
            (true, _) => &[""],
            (false, _) => &["", " = null;", ";"],
        };
        let bare = closers(count).strip_suffix(';').filter(|_| count == 1).map(str::to_owned);
        rests.iter().map(move |rest| format!("{rest}{}", closers(count))).chain(bare)
    })
}

fn role_of(marker: &SyntaxToken, ending: &str) -> Option<Role> {
    let parent = marker.parent().filter(|_| marker.text().split(FENCE).any(|part| part == MARKER))?;
    let outer = parent.parent()?;
    let is_module_head =
        |node: SyntaxNode| matches!(node.kind(), SyntaxKind::NODE_ROOT | SyntaxKind::NODE_LAMBDA);
    match (parent.kind(), outer.kind()) {
        (SyntaxKind::NODE_IDENT, SyntaxKind::NODE_INHERIT) => Some(Role::Key { has_value: true }),
        (SyntaxKind::NODE_IDENT, SyntaxKind::NODE_ATTRPATH)
            if outer.parent()?.kind() == SyntaxKind::NODE_SELECT =>
        {
            Some(Role::Selected)
        }
        (SyntaxKind::NODE_IDENT, SyntaxKind::NODE_ATTRPATH) => {
            let binding =
                outer.parent().filter(|binding| binding.kind() == SyntaxKind::NODE_ATTRPATH_VALUE)?;
            let is_let_name =
                binding.parent()?.kind() == SyntaxKind::NODE_LET_IN && parent.prev_sibling().is_none();
            (!is_let_name).then_some(Role::Key { has_value: !ending.starts_with(" =") })
        }
        (SyntaxKind::NODE_IDENT, SyntaxKind::NODE_PAT_ENTRY) if parent.prev_sibling().is_none() => {
            Some(Role::Parameter)
        }
        (
            SyntaxKind::NODE_IDENT,
            SyntaxKind::NODE_PAT_ENTRY | SyntaxKind::NODE_PAT_BIND | SyntaxKind::NODE_IDENT_PARAM,
        ) => None,
        (SyntaxKind::NODE_IDENT, _) if outer.ancestors().all(is_module_head) => Some(Role::Module),
        (SyntaxKind::NODE_IDENT, _) => Some(Role::Value),
        (SyntaxKind::NODE_STRING, SyntaxKind::NODE_ATTRPATH) => Some(Role::Key { has_value: true }),
        (SyntaxKind::NODE_STRING, _) => Some(Role::InString),
        _ => None,
    }
}

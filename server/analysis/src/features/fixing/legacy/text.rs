//! Edits that keep a file's comments and layout, and the names in its tree.

use std::{collections::BTreeMap, ops::Range};

use nix::{
    Source, Span,
    syntax::{SyntaxKind::*, SyntaxNode, SyntaxToken, binder, inherited_from},
};
use rowan::TextRange;

use crate::base::splice;

/// The edits of one file, by their start and end.
#[derive(Default)]
pub(super) struct Edits(BTreeMap<(usize, usize), String>);

impl Edits {
    /// Insertions at one place add up.
    pub(super) fn replace(&mut self, range: TextRange, text: &str) {
        let known = self.0.entry((range.start().into(), range.end().into())).or_default();
        if !range.is_empty() {
            known.clear();
        }
        known.push_str(text);
    }

    pub(super) fn before(&mut self, node: &SyntaxNode, text: &str) {
        self.replace(TextRange::empty(node.text_range().start()), text);
    }

    pub(super) fn after(&mut self, node: &SyntaxNode, text: &str) {
        self.replace(TextRange::empty(node.text_range().end()), text);
    }

    /// Keeps the quotes of a name that has them.
    pub(super) fn rename(&mut self, name: &SyntaxNode, new: &str) {
        let quote = if name.kind() == NODE_STRING { "\"" } else { "" };
        self.replace(name.text_range(), &format!("{quote}{new}{quote}"));
    }

    /// Removes `node` with the space before it, unless that ends a comment.
    pub(super) fn remove(&mut self, node: &SyntaxNode) {
        let space =
            space_before(node).filter(|it| it.prev_token().is_none_or(|it| it.kind() != TOKEN_COMMENT));
        self.replace(space.map_or(node.text_range(), |it| it.text_range().cover(node.text_range())), "");
    }

    /// Takes `names` out of their `inherit`, and puts `bindings` after what is left of it.
    pub(super) fn disinherit(&mut self, inherit: &SyntaxNode, names: &[SyntaxNode], bindings: &[String]) {
        let gap = gap_before(inherit);
        if inherited(inherit).count() > names.len() {
            names.iter().for_each(|name| self.remove(name));
            bindings.iter().for_each(|binding| self.after(inherit, &format!("{gap}{binding}")));
        } else if bindings.is_empty() {
            self.remove(inherit);
        } else {
            let tokens = inherit.children_with_tokens().filter(|it| it.kind() == TOKEN_COMMENT);
            let comments =
                tokens.map(|comment| format!("{comment}\n{}", gap.trim_start_matches(['\r', '\n'])));
            self.replace(inherit.text_range(), &(String::from_iter(comments) + &bindings.join(&gap)));
        }
    }

    pub(super) fn extend(&mut self, other: &Edits) {
        self.0.extend(other.0.clone());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        self.0.iter().map(|(&(start, end), text)| (start..end, &**text))
    }

    pub(super) fn apply(&self, text: &str) -> String {
        splice(text, self.iter())
    }

    /// Where an offset of the edited text was before. New text counts as the start of what it replaces.
    pub(super) fn back(&self, offset: usize) -> usize {
        let (mut old_end, mut new_end) = (0, 0);
        for (old, text) in self.iter() {
            let start = new_end + old.start.saturating_sub(old_end);
            if offset < start {
                break;
            }
            if offset < start + text.len() {
                return old.start;
            }
            (old_end, new_end) = (old.end, start + text.len());
        }
        old_end + offset - new_end
    }
}

fn space_before(node: &SyntaxNode) -> Option<SyntaxToken> {
    node.first_token()?.prev_token().filter(|token| token.kind() == TOKEN_WHITESPACE)
}

/// What separates `node` from the one before: a space, or a line break and the indentation.
pub(super) fn gap_before(node: &SyntaxNode) -> String {
    gap(space_before(node))
}

pub(super) fn gap(space: Option<SyntaxToken>) -> String {
    match space.as_ref().and_then(|space| space.text().rsplit_once('\n')) {
        Some((line, indent)) => format!("{}\n{indent}", if line.ends_with('\r') { "\r" } else { "" }),
        None => " ".to_owned(),
    }
}

/// The name that an identifier or a plain string spells.
pub(super) fn name_of(node: &SyntaxNode) -> Option<String> {
    match node.kind() {
        NODE_IDENT => Some(node.to_string()),
        NODE_DYNAMIC => name_of(&node.first_child().filter(|it| it.kind() == NODE_STRING)?),
        NODE_STRING if node.first_child().is_none() => Some(node.to_string().trim_matches('"').to_owned()),
        _ => None,
    }
}

pub(super) fn is_named(node: &SyntaxNode, name: &str) -> bool {
    name_of(node).is_some_and(|it| it == name)
}

pub(super) fn inherited(inherit: &SyntaxNode) -> impl Iterator<Item = SyntaxNode> + use<> {
    inherit.children().filter(|child| child.kind() != NODE_INHERIT_FROM)
}

/// Whether `node` reads a variable, as an expression or in a plain `inherit`.
pub(super) fn is_variable(node: &SyntaxNode) -> bool {
    let is_first = || node.prev_sibling().is_none();
    node.kind() == NODE_IDENT
        && node.parent().is_some_and(|parent| match parent.kind() {
            NODE_ATTRPATH | NODE_PAT_BIND => false,
            NODE_PAT_ENTRY | NODE_IDENT_PARAM => !is_first(),
            NODE_INHERIT => inherited_from(&parent).is_none(),
            _ => true,
        })
}

/// What binds `name` for the code at `at`. A plain `inherit` looks outside its own set.
pub(super) fn binder_at(at: &SyntaxNode, name: &str) -> Option<SyntaxNode> {
    match at.parent().filter(|parent| parent.kind() == NODE_INHERIT) {
        Some(inherit) => binder(&inherit.parent()?.parent()?, name),
        None => binder(at, name),
    }
}

pub(super) fn without_parentheses(mut node: SyntaxNode) -> SyntaxNode {
    while let Some(inner) = node.first_child().filter(|_| node.kind() == NODE_PAREN) {
        node = inner;
    }
    node
}

/// Whether `node` can be a list's element or a function's argument as it is.
pub(super) fn is_tight(node: &SyntaxNode) -> bool {
    matches!(
        node.kind(),
        NODE_IDENT
            | NODE_SELECT
            | NODE_PAREN
            | NODE_ATTR_SET
            | NODE_LIST
            | NODE_PATH_REL
            | NODE_PATH_ABS
            | NODE_STRING
    )
}

/// Whether the code at `at` has a name that only the legacy dialect has.
pub(super) fn has_legacy_name(source: &Source, at: Span) -> bool {
    const NAMES: [&str; 5] = ["job", "time", "importNomadModule", "mkNomadJobs", "evalNomadJobs"];
    let first = source.path.ends_with(".nix").then(|| source.parse().token_at(at.start)).flatten();
    let tokens = std::iter::successors(first, SyntaxToken::next_token);
    let mut tokens = tokens.take_while(|token| token.text_range().start() < at.text_range().end());
    tokens.any(|it| matches!(it.kind(), TOKEN_IDENT | TOKEN_STRING_CONTENT) && NAMES.contains(&it.text()))
}

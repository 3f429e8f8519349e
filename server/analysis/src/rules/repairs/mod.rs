//! Builds the fixes that many rules share. Each gives `None` unless the text is laid out plainly enough to edit.

mod certainty;
mod keys;
mod options;
mod sharing;
mod text;
mod units;
mod values;

use nix::{
    Span, spelling,
    syntax::{SyntaxKind, SyntaxNode},
};

pub(super) use self::{
    keys::Key,
    text::{escaped, suggested},
    values::as_operand,
};
use super::Cx;
use crate::base::{Edit, Fix, RawFinding};

impl RawFinding {
    /// Offers `fix`, if there is one.
    pub(super) fn fix(&mut self, fix: Option<Fix<Span>>) -> &mut RawFinding {
        self.fixes.extend(fix);
        self
    }
}

impl Fix<Span> {
    pub(super) fn replace(title: impl Into<String>, at: Span, text: impl Into<String>) -> Fix<Span> {
        Fix { title: title.into(), edits: vec![Edit { at, text: text.into() }], safe: false }
    }

    /// Lets `--fix` apply it: the job cannot work as it is, this is the only repair, and no other code reads the text.
    pub(super) fn safe(self) -> Fix<Span> {
        Fix { safe: true, ..self }
    }

    pub(super) fn safe_if(self, safe: bool) -> Fix<Span> {
        Fix { safe, ..self }
    }
}

impl Cx<'_, '_> {
    /// The attribute whose name is first written at `at`.
    pub(super) fn key(&self, at: Span) -> Option<Key> {
        Key::at(self.source_to_search(at.file)?, at)
    }

    /// Changes a string, a name, or a stretch of a string, if `old` is what is written at `at`.
    pub(super) fn respell(&self, at: Span, old: &str, new: &str) -> Option<Fix<Span>> {
        let source = self.source(at.file)?;
        let text = match source.text.get(at.range())? {
            written if written == spelling::quote(old) => spelling::quote(new),
            written if written == old && !new.contains(['"', '\\', '$', '\'']) => new.to_owned(),
            _ => return None,
        };
        Some(Fix::replace(format!("Change to `{new}`"), at, text))
    }

    /// Adds `binding` to the set that is written at `at`: after the binding at `after` if that is in it, or else first.
    pub(super) fn add_binding(&self, at: Span, after: Option<Span>, binding: &str) -> Option<Fix<Span>> {
        let source = self.source_to_search(at.file)?;
        let set = node_at(&source, at).filter(|node| node.kind() == SyntaxKind::NODE_ATTR_SET)?;
        let anchor = after.and_then(|after| {
            set.children().find(|child| Span::new(at.file, child.text_range()).contains(after))
        });
        let opener = set.children_with_tokens().find(|child| child.kind() == SyntaxKind::TOKEN_L_BRACE)?;
        let end = u32::from(anchor.as_ref().map_or(opener.text_range(), SyntaxNode::text_range).end());
        // The white space before a neighbour has the set's indentation and the file's line ending.
        let space =
            anchor.or_else(|| set.first_child()).and_then(|neighbour| neighbour.first_token()?.prev_token());
        let space = space
            .filter(|token| token.kind() == SyntaxKind::TOKEN_WHITESPACE)
            .map_or(" ".to_owned(), |token| last_line(token.text()).to_owned());
        Some(Fix::replace(format!("Add `{binding}`"), Span { start: end, end, ..at }, space + binding))
    }
}

/// The outermost node that is written exactly at `at`.
pub(super) fn node_at(source: &nix::Source, at: Span) -> Option<SyntaxNode> {
    source
        .parse()
        .token_at(at.start)?
        .parent_ancestors()
        .filter(|node| node.text_range() == at.text_range() && node.kind() != SyntaxKind::NODE_ROOT)
        .last()
}

/// White space from its last line break on.
fn last_line(space: &str) -> &str {
    &space[space.rfind("\r\n").or(space.rfind('\n')).unwrap_or(0)..]
}

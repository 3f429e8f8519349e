//! The tree that lowering reads: rnix's, without white space, comments and punctuation.
//!
//! rnix takes ten times as long as lowering, so ordinary text is parsed straight to an outline. That parser gives up on
//! every error and on rare syntax, which leaves rnix the only judge of what is wrong with a file.

mod lexer;
mod parser;
#[cfg(test)]
mod tests;

use bumpalo::{Bump, collections::Vec};
use rnix::SyntaxKind::{self, *};
use rowan::TextRange;

use super::green::Element;

/// A node, or a token that says something which its node does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Outline<'t> {
    pub(super) kind: SyntaxKind,
    pub(super) range: TextRange,
    pub(super) children: &'t [Outline<'t>],
}

impl<'t> Outline<'t> {
    /// The outline of the expression that is `text`, if that is ordinary Nix.
    pub(super) fn of_text(text: &str, arena: &'t Bump) -> Option<Outline<'t>> {
        parser::parse(text, arena)
    }

    /// The outline of a node in a tree that has no error.
    pub(super) fn of_tree(node: Element<'_>, arena: &'t Bump) -> Outline<'t> {
        let (kind, mut range) = (node.kind(), node.range);
        let mut children = Vec::new_in(arena);
        for child in node.children() {
            let outline = Outline::of_tree(child, arena);
            // rnix sometimes leaves white space and comments at the end of a node.
            range = TextRange::new(range.start(), outline.range.end());
            if child.is_node() || kind == NODE_BIN_OP || is_kept(outline.kind) {
                children.push(outline);
            }
        }
        Outline { kind, range, children: children.into_bump_slice() }
    }

    pub(super) fn first(&self) -> Option<&'t Outline<'t>> {
        self.children.first()
    }

    pub(super) fn children_of(&self, kind: SyntaxKind) -> impl Iterator<Item = &'t Outline<'t>> + use<'t> {
        self.children.iter().filter(move |child| child.kind == kind)
    }
}

fn is_kept(token: SyntaxKind) -> bool {
    matches!(token, TOKEN_STRING_CONTENT | TOKEN_PATH_ABS | TOKEN_PATH_REL | TOKEN_REC | TOKEN_ELLIPSIS)
}

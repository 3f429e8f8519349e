//! Works out the text of a string or a path from syntax alone, for code that is never evaluated.

use nix::{
    Source,
    eval::HOLE,
    syntax::{SyntaxKind::*, SyntaxNode, binder, keys_of},
};

use crate::features::ide::cursor::syntax::name_of;

/// Bindings may refer to themselves, or double a string at each step.
const MOST_LOOKUPS: u32 = 64;

/// Text as it is written, escapes included, with a [`HOLE`] for each part that syntax does not tell.
#[derive(Default)]
pub(super) struct Folded {
    pub(super) text: String,
    /// The expressions behind the holes.
    pub(super) holes: Vec<SyntaxNode>,
    /// The offset of each part in the text, and in the file.
    parts: Vec<(usize, u32)>,
    lookups: u32,
}

impl Folded {
    pub(super) fn of(source: &Source, node: &SyntaxNode) -> Folded {
        let mut folded = Folded::default();
        folded.add(source, node);
        folded
    }

    pub(super) fn offset_in_file(&self, offset: usize) -> Option<u32> {
        let &(start, in_file) = self.parts.iter().rev().find(|(start, _)| *start <= offset)?;
        Some(in_file + (offset - start) as u32)
    }

    fn add(&mut self, source: &Source, node: &SyntaxNode) {
        match node.kind() {
            NODE_STRING | NODE_PATH_REL | NODE_PATH_ABS => {
                if node.kind() == NODE_PATH_REL {
                    self.text.extend([source.folder(), "/"]);
                }
                for child in node.children_with_tokens() {
                    if let Some(inner) = child.as_node() {
                        self.add(source, inner);
                    } else if !matches!(child.kind(), TOKEN_STRING_START | TOKEN_STRING_END) {
                        self.parts.push((self.text.len(), child.text_range().start().into()));
                        self.text += &child.to_string();
                    }
                }
            }
            NODE_INTERPOL | NODE_DYNAMIC | NODE_PAREN => {
                node.children().for_each(|one| self.add(source, &one))
            }
            _ if is_sum(node) => node.children().for_each(|operand| self.add(source, &operand)),
            _ => match bound_value(node).filter(|_| self.lookups < MOST_LOOKUPS) {
                Some(value) => {
                    self.lookups += 1;
                    self.add(source, &value);
                }
                None => {
                    self.parts.push((self.text.len(), node.text_range().start().into()));
                    self.text.push(HOLE);
                    self.holes.push(node.clone());
                }
            },
        }
    }
}

fn is_sum(node: &SyntaxNode) -> bool {
    node.kind() == NODE_BIN_OP && node.children_with_tokens().any(|child| child.kind() == TOKEN_ADD)
}

/// The expression that a `let` gives the variable `node`.
fn bound_value(node: &SyntaxNode) -> Option<SyntaxNode> {
    let binding = binder(node, &name_of(Some(node).filter(|node| node.kind() == NODE_IDENT)?))?;
    (binding.kind() == NODE_ATTRPATH_VALUE && keys_of(&binding).count() == 1).then(|| binding.last_child())?
}

/// Whether `node` may be a string, and is no part of a longer one.
pub(super) fn is_whole(node: &SyntaxNode) -> bool {
    let outer = node.ancestors().skip(1).find(|outer| outer.kind() != NODE_PAREN);
    let is_text = matches!(node.kind(), NODE_STRING | NODE_PATH_REL | NODE_PATH_ABS | NODE_SELECT);
    (is_text || is_sum(node) || is_variable(node))
        && outer.is_some_and(|outer| !is_sum(&outer) && outer.kind() != NODE_INTERPOL)
}

/// Whether `node` is a name that is looked up, rather than bound or selected.
pub(super) fn is_variable(node: &SyntaxNode) -> bool {
    node.kind() == NODE_IDENT
        && node.parent().is_some_and(|outer| match outer.kind() {
            NODE_ATTRPATH | NODE_IDENT_PARAM | NODE_PAT_BIND => false,
            NODE_PAT_ENTRY => outer.first_child().as_ref() != Some(node),
            _ => true,
        })
}

/// The `c` of `c`, `a.b.c` and `a.c x y`.
pub(super) fn last_name(node: &SyntaxNode) -> Option<String> {
    match node.kind() {
        NODE_IDENT => Some(name_of(node)),
        NODE_APPLY | NODE_PAREN => last_name(&node.first_child()?),
        NODE_SELECT => Some(name_of(&node.children().nth(1)?.last_child()?)),
        _ => None,
    }
}

//! A cursor over green nodes. Unlike rowan's red nodes it does not allocate, which matters when lowering.

use rnix::{NixLanguage, SyntaxKind};
use rowan::{GreenNodeData, GreenTokenData, Language, NodeOrToken, TextRange, TextSize};

/// A node or a token, and its place in the file.
#[derive(Clone, Copy)]
pub(super) struct Element<'t> {
    green: NodeOrToken<&'t GreenNodeData, &'t GreenTokenData>,
    pub(super) range: TextRange,
}

impl<'t> Element<'t> {
    pub(super) fn root(green: &'t GreenNodeData) -> Element<'t> {
        Element { green: NodeOrToken::Node(green), range: TextRange::up_to(green.text_len()) }
    }

    pub(super) fn kind(self) -> SyntaxKind {
        NixLanguage::kind_from_raw(self.green.kind())
    }

    pub(super) fn is_node(self) -> bool {
        self.green.as_node().is_some()
    }

    /// Child nodes and tokens, with white space and comments.
    pub(super) fn all_children(self) -> impl Iterator<Item = Element<'t>> {
        let mut start: TextSize = self.range.start();
        self.green.into_node().into_iter().flat_map(GreenNodeData::children).map(move |green| {
            let range = TextRange::at(start, green.text_len());
            start = range.end();
            Element { green, range }
        })
    }

    pub(super) fn children(self) -> impl Iterator<Item = Element<'t>> {
        self.all_children().filter(|child| !child.kind().is_trivia())
    }

    pub(super) fn nodes(self) -> impl Iterator<Item = Element<'t>> {
        self.all_children().filter(|child| child.is_node())
    }

    /// How many nodes deep the tree is from here down.
    pub(super) fn height(self) -> usize {
        1 + self.nodes().map(Element::height).max().unwrap_or(0)
    }

    /// The node's range without the white space and comments that rnix sometimes leaves at its end.
    pub(super) fn trimmed(self) -> TextRange {
        let Some(mut node) = self.green.into_node() else { return self.range };
        let mut end = self.range.end();
        'descend: loop {
            for child in node.children().rev() {
                match child {
                    NodeOrToken::Node(inner) => {
                        node = inner;
                        continue 'descend;
                    }
                    NodeOrToken::Token(token) if NixLanguage::kind_from_raw(token.kind()).is_trivia() => {
                        end -= token.text_len();
                    }
                    NodeOrToken::Token(_) => break,
                }
            }
            return TextRange::new(self.range.start(), end);
        }
    }
}

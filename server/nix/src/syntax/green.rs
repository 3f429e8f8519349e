//! A cursor over green nodes. Unlike rowan's red nodes it does not allocate, which matters when lowering.

use rnix::{NixLanguage, SyntaxKind};
use rowan::{GreenNodeData, GreenTokenData, Language, NodeOrToken, TextRange, TextSize};

use super::Token;

/// A node or a token, and its place in the file.
#[derive(Clone, Copy)]
pub(super) struct Element<'t> {
    green: NodeOrToken<&'t GreenNodeData, &'t GreenTokenData>,
    pub(super) range: TextRange,
}

impl<'t> Element<'t> {
    pub(super) fn root(green: &'t GreenNodeData) -> Element<'t> {
        Element::at(green, 0.into())
    }

    pub(super) fn at(green: &'t GreenNodeData, start: TextSize) -> Element<'t> {
        Element { green: NodeOrToken::Node(green), range: TextRange::at(start, green.text_len()) }
    }

    pub(super) fn kind(self) -> SyntaxKind {
        NixLanguage::kind_from_raw(self.green.kind())
    }

    pub(super) fn is_node(self) -> bool {
        self.green.as_node().is_some()
    }

    pub(super) fn green(self) -> Option<&'t GreenNodeData> {
        self.green.into_node()
    }

    /// The tokens at any depth, in order. It does not recurse, because error recovery can build a tree of any depth.
    pub(super) fn tokens(self) -> impl Iterator<Item = Token> {
        let (mut path, mut end) =
            (Vec::from_iter(self.green().map(GreenNodeData::children)), self.range.start());
        std::iter::from_fn(move || {
            loop {
                match path.last_mut()?.next() {
                    Some(NodeOrToken::Node(node)) => path.push(node.children()),
                    Some(NodeOrToken::Token(token)) => {
                        let range = TextRange::at(end, token.text_len());
                        end = range.end();
                        return Some(Token { kind: NixLanguage::kind_from_raw(token.kind()), range });
                    }
                    None => _ = path.pop(),
                }
            }
        })
    }

    /// Child nodes and tokens, with white space and comments.
    pub(super) fn all_children(self) -> impl Iterator<Item = Element<'t>> {
        let (mut children, mut end) = (self.green().map(GreenNodeData::children), self.range.start());
        std::iter::from_fn(move || {
            let green = children.as_mut()?.next()?;
            let range = TextRange::at(end, green.text_len());
            end = range.end();
            Some(Element { green, range })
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
        let last = self.tokens().filter(|token| !token.kind.is_trivia()).last();
        last.map_or(self.range, |last| TextRange::new(self.range.start(), last.range.end()))
    }
}

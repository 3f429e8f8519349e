//! Parses only the part of a set or list around an edit, where that gives what parsing the file would.

use std::ops::Range;

use rnix::{NixLanguage, ParseError, SyntaxKind::*, SyntaxNode};
use rowan::{GreenNode, GreenToken, Language, NodeOrToken, TextRange, TextSize};

use super::{Parse, bounds, errors, green::Element, parse::tree, tokens};
use crate::limits::NESTING;

/// Some children of a set or list, whose new text is parsed alone between brackets of its own.
struct Block {
    old: SyntaxNode,
    children: Range<usize>,
    /// Where their text is after the edit.
    range: TextRange,
    root: GreenNode,
    errors: Vec<ParseError>,
}

impl Parse {
    /// The parse of `text`, which is this parse's text with `deleted` replaced by `inserted` bytes. If it has an
    /// error, its tokens are those of a full parse, but its guess at the tree may differ.
    pub fn reparse_block(&self, text: &str, deleted: TextRange, inserted: TextSize) -> Option<Parse> {
        // `{ name }` reads as a function's arguments, so its error only shows in the next block out.
        self.blocks_around(text, deleted, inserted).take(2).find_map(|block| block.spliced(text))
    }

    /// Like [`reparse_block`](Self::reparse_block), but it gives up on an error rather than explain it.
    pub fn reparse_clean_block(&self, text: &str, deleted: TextRange, inserted: TextSize) -> Option<Parse> {
        let block = self.blocks_around(text, deleted, inserted).next()?;
        block.errors.is_empty().then(|| block.spliced(text))?.filter(|parse| parse.error.is_none())
    }

    /// Innermost first. A tree with an error has none that can be trusted.
    fn blocks_around(
        &self,
        text: &str,
        deleted: TextRange,
        inserted: TextSize,
    ) -> impl Iterator<Item = Block> {
        let around = self.error.is_none().then(|| self.root().covering_element(deleted));
        let nodes = around.into_iter().flat_map(|around| around.ancestors());
        let edited = nodes.filter_map(move |node| Some((edited_children(&node, deleted)?, node)));
        edited.map_while(move |((children, old), node)| {
            Block::parse(
                node,
                children,
                TextRange::at(old.start(), old.len() - deleted.len() + inserted),
                text,
            )
        })
    }
}

/// The children between the brackets that `edit` may bear on, by position and by range. In a set, a binding on each
/// side of it is enough.
fn edited_children(node: &SyntaxNode, edit: TextRange) -> Option<(Range<usize>, TextRange)> {
    if !matches!(node.kind(), NODE_ATTR_SET | NODE_LIST) {
        return None;
    }
    let opener =
        node.children_with_tokens().find(|child| matches!(child.kind(), TOKEN_L_BRACE | TOKEN_L_BRACK))?;
    let closer = node.last_child_or_token()?;
    let mut start = (opener.index() + 1, opener.text_range().end());
    let mut end = (closer.index(), closer.text_range().start());
    for binding in node.children().take_while(|_| node.kind() == NODE_ATTR_SET) {
        let range = binding.text_range();
        if range.end() <= edit.start() {
            start = (binding.index(), range.start());
        } else if range.start() >= edit.end() {
            end = (binding.index() + 1, range.end());
            break;
        }
    }
    Some((start.0..end.0, TextRange::new(start.1, end.1))).filter(|(_, range)| range.contains_range(edit))
}

impl Block {
    fn parse(old: SyntaxNode, children: Range<usize>, range: TextRange, text: &str) -> Option<Block> {
        let [opener, closer] = if old.kind() == NODE_LIST { ["[", "]"] } else { ["{", "}"] };
        let text = [opener, &text[range], closer].concat();
        let (stand_in, mut checkpoints) = (tokens::without_lone_returns(&text), Vec::new());
        bounds::check(&stand_in, &mut checkpoints).ok().filter(|()| checkpoints.is_empty())?;
        let (root, errors) = tree(&text, &stand_in);
        // That checks the block's own depth, but not its depth in the file.
        let fits = old.ancestors().count() + Element::root(&root).height() < NESTING;
        fits.then_some(Block { old, children, range, root, errors })
    }

    /// The parser reaches the block as it did before, so an error that it meets inside is the file's first.
    fn spliced(&self, text: &str) -> Option<Parse> {
        let root = Element::at(&self.root, self.range.start() - TextSize::of('{'));
        let mut leftmost = std::iter::successors(Some(root), |node| node.nodes().next());
        let new = leftmost
            .find(|node| node.kind() == self.old.kind() && node.range.start() == root.range.start())?;
        let Some(error) = errors::locate(text, root, &self.errors) else {
            let all = new.green().filter(|_| new.range == root.range)?.children();
            let inside = all.clone().take(all.len() - 1).skip(1);
            return Some(Parse { green: self.replace(inside.map(|child| child.to_owned())), error: None });
        };
        let has_real_closer = self.children.end + 1 == self.old.green().children().len();
        let is_inside = new.range.contains(error.0) && (has_real_closer || error.0 < self.range.end());
        if !is_inside || !self.leaves_other_tokens_alone(root) {
            return None;
        }
        let inside = root.tokens().filter(|token| self.range.contains_range(token.range));
        let green =
            self.replace(inside.map(|token| {
                GreenToken::new(NixLanguage::kind_to_raw(token.kind), &text[token.range]).into()
            }));
        let error = errors::word(&tokens::without_lone_returns(text), Element::root(&green), error, false)?;
        Some(Parse { green, error: Some(error) })
    }

    /// The file's tree with `children` in place of the old ones.
    fn replace(&self, children: impl Iterator<Item = NodeOrToken<GreenNode, GreenToken>>) -> GreenNode {
        self.old.replace_with(self.old.green().splice_children(self.children.clone(), children))
    }

    /// Whether the lexer leaves the block in code, with no string, comment or `${` open.
    fn leaves_other_tokens_alone(&self, root: Element<'_>) -> bool {
        let count = |kind| root.tokens().filter(|token| token.kind == kind).count();
        root.tokens().last().is_some_and(|last| matches!(last.kind, TOKEN_R_BRACE | TOKEN_R_BRACK))
            && count(TOKEN_INTERPOL_START) == count(TOKEN_INTERPOL_END)
            // Inside `${`, it counts braces to find the end.
            && !self.old.ancestors().any(|node| matches!(node.kind(), NODE_INTERPOL | NODE_DYNAMIC))
    }
}

//! Parses only the set or list around an edit, where that gives what parsing the file would.

use rnix::{ParseError, SyntaxKind::*, SyntaxNode};
use rowan::{GreenNode, TextRange, TextSize};

use super::{Parse, bounds, errors, green::Element, parse::tree, tokens};
use crate::limits::NESTING;

/// A set or list of the old tree, and its new text parsed alone.
struct Block {
    old: SyntaxNode,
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
        let blocks = nodes.filter(move |node| is_between_brackets(node, deleted)).enumerate();
        blocks.map_while(move |(tried, old)| {
            let length = old.text_range().len() - deleted.len() + inserted;
            let own_text = &text[TextRange::at(old.text_range().start(), length)];
            let is_worth_a_try = tried == 0 || own_text.len() < text.len() / 2;
            is_worth_a_try.then(|| Block::parse(old, own_text))?
        })
    }
}

impl Block {
    fn parse(old: SyntaxNode, text: &str) -> Option<Block> {
        let (stand_in, mut checkpoints) = (tokens::without_lone_returns(text), Vec::new());
        bounds::check(&stand_in, &mut checkpoints).ok().filter(|()| checkpoints.is_empty())?;
        let (root, errors) = tree(text, &stand_in);
        // That checks the block's own depth, but not its depth in the file.
        let fits = old.ancestors().count() + Element::root(&root).height() < NESTING;
        fits.then_some(Block { old, root, errors })
    }

    /// The parser reaches the block as it did before, so an error that it meets inside is the file's first.
    fn spliced(&self, text: &str) -> Option<Parse> {
        let root = Element::at(&self.root, self.old.text_range().start());
        let mut leftmost = std::iter::successors(Some(root), |node| node.nodes().next());
        let new = leftmost
            .find(|node| node.kind() == self.old.kind() && node.range.start() == root.range.start())?;
        let Some(flaw) = errors::locate(text, root, &self.errors) else {
            let new = new.green().filter(|_| new.range == root.range)?;
            return Some(Parse { green: self.old.replace_with(new.to_owned()), error: None });
        };
        if !new.range.contains(flaw.0) || !self.leaves_other_tokens_alone(root) {
            return None;
        }
        let new = GreenNode::new(self.old.green().kind(), self.root.children().map(|child| child.to_owned()));
        let green = self.old.replace_with(new);
        let error = errors::word(&tokens::without_lone_returns(text), Element::root(&green), flaw, false)?;
        Some(Parse { green, error: Some(error) })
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

fn is_between_brackets(node: &SyntaxNode, edit: TextRange) -> bool {
    matches!(node.kind(), NODE_ATTR_SET | NODE_LIST)
        && edit.end() < node.text_range().end()
        && node
            .children_with_tokens()
            .find(|child| matches!(child.kind(), TOKEN_L_BRACE | TOKEN_L_BRACK))
            .is_some_and(|opener| opener.text_range().end() <= edit.start())
}

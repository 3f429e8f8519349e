//! A file's tree and first syntax error, and reparsing only the block around an edit.

use rnix::{NixLanguage, SyntaxKind, SyntaxNode, SyntaxToken};
use rowan::{GreenNode, GreenToken, Language, TextRange, TextSize};

use super::{bounds, errors, green::Element, tokens, unclosed};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    pub range: TextRange,
    pub message: String,
    /// The text to put at `range` that repairs it, where that is certain.
    pub repair: Option<&'static str>,
    /// Nix may accept the file, but it nests too deep to be analysed.
    pub past_limit: bool,
}

impl SyntaxError {
    pub(super) fn new(range: TextRange, message: impl Into<String>) -> SyntaxError {
        SyntaxError { range, message: message.into(), repair: None, past_limit: false }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parse {
    pub(super) green: GreenNode,
    error: Option<SyntaxError>,
}

impl Parse {
    pub fn new(text: &str) -> Parse {
        let stand_in = tokens::without_lone_returns(text);
        let mut checkpoints = Vec::new();
        let bounded = bounds::check(&stand_in, &mut checkpoints);
        let up_to = |cut: usize| {
            let Parse { green, error } = Parse::within_limits(&text[..cut], &stand_in[..cut], true);
            let rest = GreenToken::new(NixLanguage::kind_to_raw(SyntaxKind::TOKEN_ERROR), &text[cut..]);
            Parse { green: green.insert_child(green.children().len(), rest.into()), error }
        };
        if let Some(broken) = checkpoints.into_iter().map(up_to).find(|start| start.error.is_some()) {
            return broken;
        }
        let Err(limit) = bounded else { return Parse::within_limits(text, &stand_in, false) };
        // A slip such as an unclosed string can make what follows it look endless, and is the better report.
        let cut = usize::from(limit.range.start());
        let Parse { green, error } = up_to(cut);
        let slip = error.or_else(|| {
            unclosed::swapped_string(&stand_in, &tokens::tokens(&stand_in[..cut]).collect::<Vec<_>>())
        });
        Parse { green, error: slip.or(Some(limit)) }
    }

    fn within_limits(text: &str, stand_in: &str, is_cut_short: bool) -> Parse {
        let stand_in = tokens::without_tight_divisions(stand_in);
        let parse = rnix::Root::parse(&stand_in);
        let green = parse.syntax().green().to_owned();
        let root = Element::root(&green);
        let error = errors::first(&stand_in, root, parse.errors(), is_cut_short);
        Parse { green: if stand_in == text { green } else { tokens::restore(&parse.syntax(), text) }, error }
    }

    /// The tree. With an [`error`](Self::error), it is a poor guess at what was meant.
    pub fn root(&self) -> SyntaxNode {
        SyntaxNode::new_root(self.green.clone())
    }

    /// The token that has the byte at `offset`, or the last one if the text ends there.
    pub fn token_at(&self, offset: u32) -> Option<SyntaxToken> {
        let root = self.root();
        let end = u32::from(root.text_range().end());
        let byte = (offset <= end).then_some(offset.min(end.checked_sub(1)?))?;
        // Unlike `token_at_offset`, this does not walk along a long list.
        root.covering_element(TextRange::at(byte.into(), 1.into())).into_token()
    }

    /// Only the first error is worth showing: rnix's recovery makes up the rest.
    pub fn error(&self) -> Option<&SyntaxError> {
        self.error.as_ref()
    }

    /// The parse of `text`, which is this parse's text with `deleted` replaced by `inserted` bytes.
    pub fn reparse(&self, text: &str, deleted: TextRange, inserted: TextSize) -> Parse {
        self.reparse_block(text, deleted, inserted).unwrap_or_else(|| Parse::new(text))
    }

    /// Splices in the smallest set or list around the edit. That equals a full parse only when the old file and
    /// the new block are both free of errors, so it gives up otherwise.
    pub fn reparse_block(&self, text: &str, deleted: TextRange, inserted: TextSize) -> Option<Parse> {
        if self.error.is_some() {
            return None;
        }
        let around = self.root().covering_element(deleted);
        let block = around.ancestors().find(|node| is_between_brackets(node, deleted))?;
        let old = block.text_range();
        let new_text = &text[TextRange::at(old.start(), old.len() - deleted.len() + inserted)];
        let parse = Parse::new(new_text);
        let new = parse.root().first_child()?;
        let same_shape = new.kind() == block.kind() && new.text_range().len() == TextSize::of(new_text);
        // The block's own text was checked against the limits, but its depth in the file was not.
        let fits =
            || block.ancestors().count() + Element::root(&parse.green).height() < crate::limits::NESTING;
        (parse.error.is_none() && same_shape && fits())
            .then(|| Parse { green: block.replace_with(new.green().to_owned()), error: None })
    }
}

fn is_between_brackets(node: &SyntaxNode, edit: TextRange) -> bool {
    matches!(node.kind(), SyntaxKind::NODE_ATTR_SET | SyntaxKind::NODE_LIST)
        && edit.end() < node.text_range().end()
        && node
            .children_with_tokens()
            .find(|child| matches!(child.kind(), SyntaxKind::TOKEN_L_BRACE | SyntaxKind::TOKEN_L_BRACK))
            .is_some_and(|opener| opener.text_range().end() <= edit.start())
}

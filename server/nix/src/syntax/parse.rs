//! A file's tree and first syntax error.

use rnix::{NixLanguage, ParseError, SyntaxKind, SyntaxNode, SyntaxToken};
use rowan::{GreenNode, GreenToken, Language, TextRange};

use super::{
    bounds, errors,
    green::Element,
    tokens::{self, Token},
    unclosed,
};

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
    pub(super) error: Option<SyntaxError>,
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
        let suspect = checkpoints.iter().filter(|checkpoint| {
            let unchecked = checkpoint.unchecked(&stand_in);
            Parse::within_limits(&unchecked, &unchecked, true).error.is_some()
        });
        if let Some(broken) =
            suspect.map(|checkpoint| up_to(checkpoint.offset)).find(|start| start.error.is_some())
        {
            return broken;
        }
        let Err(limit) = bounded else { return Parse::within_limits(text, &stand_in, false) };
        // An error such as an unclosed string can make what follows it look endless, and is the better report.
        let cut = usize::from(limit.range.start());
        let Parse { green, error } = up_to(cut);
        let error = error.or_else(|| {
            unclosed::swapped_string(&stand_in, &tokens::tokens(&stand_in[..cut]).collect::<Vec<_>>())
        });
        Parse { green, error: error.or(Some(limit)) }
    }

    fn within_limits(text: &str, stand_in: &str, is_cut_short: bool) -> Parse {
        let (green, errors) = tree(text, stand_in);
        let root = Element::root(&green);
        let error = errors::locate(text, root, &errors);
        Parse { error: error.and_then(|error| errors::word(stand_in, root, error, is_cut_short)), green }
    }

    /// The tree. With an [`error`](Self::error), it is a poor guess at what was meant.
    pub fn root(&self) -> SyntaxNode {
        SyntaxNode::new_root(self.green.clone())
    }

    /// All tokens, in order. Unlike the tree, they can be trusted up to an error and usually past it.
    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        Element::root(&self.green).tokens()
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
}

/// The tree of `text`, which must be within [`bounds`], and rnix's errors for it.
pub(super) fn tree(text: &str, stand_in: &str) -> (GreenNode, Vec<ParseError>) {
    let stand_in = tokens::without_tight_divisions(stand_in);
    let parse = rnix::Root::parse(&stand_in);
    let root = parse.syntax();
    let green = if stand_in == text { root.green().to_owned() } else { tokens::restore(&root, text) };
    (green, parse.errors().to_vec())
}

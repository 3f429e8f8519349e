//! Tokens with their places, and a way around the two spots where rnix's lexer misreads valid Nix.
//!
//! rnix parses a stand-in of the same length as the text, and the tree then gets the real text back.

use std::borrow::Cow;

use rnix::{
    NixLanguage,
    SyntaxKind::{self, *},
    SyntaxNode,
};
use rowan::{GreenNode, GreenNodeBuilder, Language, NodeOrToken, TextRange, TextSize, WalkEvent};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token {
    pub kind: SyntaxKind,
    pub range: TextRange,
}

pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut end = TextSize::new(0);
    rnix::tokenize(text).map(move |(kind, written)| {
        let range = TextRange::at(end, TextSize::of(written));
        end = range.end();
        Token { kind, range }
    })
}

pub(super) fn closer_of(opener: SyntaxKind) -> Option<SyntaxKind> {
    Some(match opener {
        TOKEN_L_BRACE => TOKEN_R_BRACE,
        TOKEN_L_BRACK => TOKEN_R_BRACK,
        TOKEN_L_PAREN => TOKEN_R_PAREN,
        TOKEN_INTERPOL_START => TOKEN_INTERPOL_END,
        TOKEN_STRING_START => TOKEN_STRING_END,
        _ => return None,
    })
}

pub(super) fn is_closer(kind: SyntaxKind) -> bool {
    matches!(kind, TOKEN_R_BRACE | TOKEN_R_BRACK | TOKEN_R_PAREN | TOKEN_INTERPOL_END | TOKEN_STRING_END)
}

pub(super) fn ends_value(kind: SyntaxKind) -> bool {
    let is_path = matches!(kind, TOKEN_PATH_ABS | TOKEN_PATH_REL | TOKEN_PATH_HOME | TOKEN_PATH_SEARCH);
    kind == TOKEN_IDENT || kind.is_literal() || is_path || is_closer(kind)
}

/// Nix ends a comment at a lone CR, and rnix only at an LF.
pub(super) fn without_lone_returns(text: &str) -> Cow<'_, str> {
    let has_one = text.match_indices('\r').any(|(at, _)| !text[at..].starts_with("\r\n"));
    if !has_one {
        return text.into();
    }
    text.split("\r\n").map(|lines| lines.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into()
}

/// rnix takes the `a/` in `a/(b)` for a broken path. A `*` binds as tightly as the `/` does.
pub(super) fn without_tight_divisions(text: &str) -> Cow<'_, str> {
    if !text.contains("/(") {
        return text.into();
    }
    let mut stand_in = String::with_capacity(text.len());
    let mut previous = TOKEN_WHITESPACE;
    for Token { kind, range } in tokens(text) {
        let is_suspect = kind == TOKEN_ERROR
            && previous != TOKEN_INTERPOL_END
            && text[range.end().into()..].starts_with('(');
        match text[range].split_once('/') {
            Some((dividend, "")) if is_suspect => stand_in.extend([dividend, "*"]),
            _ => stand_in += &text[range],
        }
        previous = kind;
    }
    stand_in.into()
}

/// A stand-in's tree with `text` in its tokens.
pub(super) fn restore(root: &SyntaxNode, text: &str) -> GreenNode {
    let mut builder = GreenNodeBuilder::new();
    for event in root.preorder_with_tokens() {
        match event {
            WalkEvent::Enter(NodeOrToken::Node(node)) => {
                builder.start_node(NixLanguage::kind_to_raw(node.kind()))
            }
            WalkEvent::Leave(NodeOrToken::Node(_)) => builder.finish_node(),
            WalkEvent::Enter(NodeOrToken::Token(token)) => {
                let written = &text[token.text_range()];
                let kind = if token.kind() == TOKEN_MUL && written == "/" { TOKEN_DIV } else { token.kind() };
                builder.token(NixLanguage::kind_to_raw(kind), written);
            }
            WalkEvent::Leave(NodeOrToken::Token(_)) => {}
        }
    }
    builder.finish()
}

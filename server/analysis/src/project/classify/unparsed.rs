//! Takes from the tokens of a file that does not parse what its tree would have said.

use nix::syntax::{SyntaxKind, tokenize};
use schema::Dialect;

use super::{
    FileSummary, Tool,
    words::{OTHER_TOOLS_KEYS, Words, dialect_with_root, is_spelt_as_hcl},
};

/// Past a limit the lexer is no help, and the start of a file tells enough.
const BYTES_READ: usize = 64_000;

type Token<'t> = (SyntaxKind, &'t str);

/// The file has jobs only if it plainly has nix-nomad's, since evaluation cannot tell more.
pub(super) fn summary(text: &str) -> FileSummary {
    let tokens = first_tokens(text);
    let (mut words, mut keys, mut texts) = (Words::default(), Vec::new(), Vec::new());
    for (index, &(kind, text)) in tokens.iter().enumerate() {
        let before = match tokens[..index] {
            [.., (_, before), (SyntaxKind::TOKEN_DOT, _)] => before,
            _ => "",
        };
        if kind == SyntaxKind::TOKEN_STRING_CONTENT {
            words.text(text);
            texts.push(text);
        } else if kind == SyntaxKind::TOKEN_IDENT {
            words.name(before, text);
        }
        if let Some(key) = key_at(&tokens, index) {
            words.key(before, key);
            keys.push(key);
        }
    }
    let root = root_option(&tokens);
    let is_nomad = words.nomad_keys() + usize::from(words.uses_nix_nomad()) >= 2;
    let is_other = keys.iter().any(|key| OTHER_TOOLS_KEYS.contains(key))
        || root == Some(Dialect::Legacy) && !words.uses_nix_nomad() && is_spelt_as_hcl(&keys, &texts);
    let dialect = root.filter(|_| is_nomad && !is_other);
    let tool = if dialect.is_some() { Tool::NixNomad } else { Tool::of(&words, root) };
    FileSummary { dialect, tool, has_root_option: root.is_some(), words, ..FileSummary::default() }
}

fn first_tokens(text: &str) -> Vec<Token<'_>> {
    let start = (0..=BYTES_READ).rev().find_map(|end| text.get(..end)).unwrap_or_default();
    let tokens = tokenize(start.trim_start_matches('\u{feff}')).filter(|(kind, _)| !kind.is_trivia());
    tokens.take(BYTES_READ / 4).collect()
}

fn key_at<'t>(tokens: &[Token<'t>], index: usize) -> Option<&'t str> {
    match tokens[index..] {
        [(SyntaxKind::TOKEN_IDENT, name), (SyntaxKind::TOKEN_DOT | SyntaxKind::TOKEN_ASSIGN, _), ..] => {
            Some(name)
        }
        _ => None,
    }
}

/// Finds `job` or `jobs` as a set at the top of a module, or directly under its `config`.
fn root_option(tokens: &[Token<'_>]) -> Option<Dialect> {
    // The keys that lead to the token, for each set around it.
    let mut sets: Vec<Vec<&str>> = Vec::new();
    for (index, &(_, text)) in tokens.iter().enumerate() {
        match (text, key_at(tokens, index)) {
            ("{" | "${", _) => sets.push(Vec::new()),
            ("}", _) => _ = sets.pop(),
            (";", _) => sets.last_mut().into_iter().for_each(Vec::clear),
            (_, Some(key)) => {
                let is_at_top = sets.iter().flatten().all(|outer| ["config", "lib"].contains(outer));
                let is_list = tokens.get(index + 2).is_some_and(|next| next.1 == "[");
                let dialect = dialect_with_root(key);
                if dialect.is_some() && is_at_top && !is_list {
                    return dialect;
                }
                sets.last_mut().into_iter().for_each(|keys| keys.push(key));
            }
            _ => {}
        }
    }
    None
}

//! Finds a file's first syntax error and says what to write, including the errors that rnix lets through.

use rnix::{
    ParseError,
    SyntaxKind::{self, *},
    SyntaxNode, SyntaxToken,
};
use rowan::{TextRange, TextSize};

use super::{SyntaxError, bounds::closer_of, green::Element};

pub(super) fn first(text: &str, root: &SyntaxNode, errors: &[ParseError]) -> Option<SyntaxError> {
    if text.starts_with('\u{feff}') {
        let message =
            "the file starts with a byte order mark, which Nix rejects; save it as UTF-8 without one";
        return Some(SyntaxError {
            repair: Some(""),
            ..SyntaxError::new(TextRange::up_to(3.into()), message)
        });
    }
    let green = root.green();
    let missed = missed_by_rnix(text, Element::root(&green));
    let reported = errors.first().map(|error| explain(text, root, error));
    match (missed, reported) {
        (Some(missed), Some(reported)) if missed.range.start() < reported.range.start() => Some(missed),
        (missed, reported) => reported.or(missed),
    }
}

fn missed_by_rnix(text: &str, node: Element<'_>) -> Option<SyntaxError> {
    let error = |range, message: String| Some(SyntaxError::new(range, message));
    let parent = node.kind();
    for child in node.all_children() {
        let written = &text[child.range];
        match child.kind() {
            TOKEN_WHITESPACE => {
                let odd = written.char_indices().find(|(_, c)| !matches!(c, ' ' | '\t' | '\n' | '\r'));
                if let Some((at, c)) = odd {
                    let range =
                        TextRange::at(child.range.start() + TextSize::new(at as u32), TextSize::of(c));
                    let message =
                        format!("Nix does not take U+{:04X} as white space; write a plain space", c as u32);
                    return Some(SyntaxError { repair: Some(" "), ..SyntaxError::new(range, message) });
                }
            }
            TOKEN_INTEGER if written.parse::<i64>().is_err() => {
                return error(
                    child.range,
                    format!("this integer is larger than Nix's largest, {}", i64::MAX),
                );
            }
            NODE_LAMBDA
                if matches!(parent, NODE_LIST | NODE_APPLY | NODE_BIN_OP | NODE_UNARY_OP | NODE_SELECT) =>
            {
                return error(child.trimmed(), "a function needs parentheses here: `(x: …)`".to_owned());
            }
            TOKEN_L_PAREN | TOKEN_R_PAREN | TOKEN_COMMENT => {}
            _ if parent == NODE_PAREN && !child.is_node() => {
                return error(child.range, format!("expected `)`, found {}", show(child.kind(), written)));
            }
            _ if child.is_node() => {
                if let Some(error) = missed_by_rnix(text, child) {
                    return Some(error);
                }
            }
            _ => {}
        }
    }
    None
}

fn explain(text: &str, root: &SyntaxNode, error: &ParseError) -> SyntaxError {
    let (range, wanted): (_, &[SyntaxKind]) = match error {
        ParseError::UnexpectedWanted(_, range, wanted) => (*range, wanted),
        ParseError::Unexpected(range) | ParseError::UnexpectedExtra(range) => (*range, &[]),
        ParseError::UnexpectedDoubleBind(range) => {
            return SyntaxError::new(
                *range,
                "a function can name its whole argument only once; remove one `@`",
            );
        }
        ParseError::RecursionLimitExceeded => {
            let range = root.last_token().map_or_else(TextRange::default, |token| token.text_range());
            let message = "expressions nest deeper than the limit of 512 levels";
            return SyntaxError { past_limit: true, ..SyntaxError::new(range, message) };
        }
        _ => return unexpected_end(text),
    };
    let Some(found) = root.token_at_offset(range.start()).right_biased() else { return unexpected_end(text) };
    if let Some(error) = unclosed_string(text, &found).or_else(|| missing_semicolon(&found, wanted)) {
        return error;
    }
    let wants_value = wanted.contains(&TOKEN_L_BRACK);
    let shown = show(found.kind(), found.text());
    let message = match (found.kind(), wanted) {
        (TOKEN_COMMA, _) if wants_value => "list elements are separated by spaces; remove the `,`".to_owned(),
        (TOKEN_COMMA, [TOKEN_SEMICOLON]) => "a binding ends in `;`, not `,`".to_owned(),
        (TOKEN_UPDATE, _) => "unexpected `//`; a comment starts with `#`".to_owned(),
        (TOKEN_COLON, [TOKEN_ASSIGN]) => {
            "expected `=`, found `:`; a binding is written `name = value;`".to_owned()
        }
        (TOKEN_L_BRACE | TOKEN_STRING_START, [TOKEN_ASSIGN]) => {
            format!(
                "expected `=`, found {shown}; a block is written `name = {{ … }};` or `name.label = {{ … }};`"
            )
        }
        (TOKEN_ERROR, _) if found.text().starts_with('\'') => {
            "strings take double quotes: `\"…\"`".to_owned()
        }
        (TOKEN_ERROR, _) if found.text().starts_with("/*") => {
            "this comment is never closed; add `*/`".to_owned()
        }
        (_, [TOKEN_INTERPOL_END]) => {
            format!(
                "expected `}}`, found {shown}; for a literal `${{`, write `\\${{` in `\"…\"` and `''${{` in `''…''`"
            )
        }
        _ if wants_value => format!("expected a value, found {shown}"),
        (_, []) => format!("unexpected {shown} after the end of the file's expression"),
        (_, wanted) => format!("expected {}, found {shown}", describe(wanted)),
    };
    SyntaxError::new(found.text_range(), message)
}

/// An unclosed `"` swaps strings and code from there on, so the error shows lines later.
fn unclosed_string(text: &str, found: &SyntaxToken) -> Option<SyntaxError> {
    let before = std::iter::successors(Some(found.clone()), SyntaxToken::prev_token);
    let mut suspect = None;
    for end in before.take(400).filter(|token| token.kind() == TOKEN_STRING_END && token.text() == "\"") {
        let string = end.parent()?.text_range();
        let runs_into_a_word = text[usize::from(string.end())..].starts_with(char::is_alphanumeric);
        if text[string].contains('\n') && (runs_into_a_word || text[string].contains(" = ")) {
            suspect = Some(string.start());
        }
    }
    Some(SyntaxError::new(
        TextRange::at(suspect?, 1.into()),
        "this string is not closed on its line; add `\"`",
    ))
}

/// Without a `;`, the next binding's name reads as an argument, and the parser only stumbles on its `=`.
fn missing_semicolon(found: &SyntaxToken, wanted: &[SyntaxKind]) -> Option<SyntaxError> {
    if wanted != [TOKEN_SEMICOLON] {
        return None;
    }
    let value = found.parent()?.prev_sibling()?;
    let next_binding = match found.kind() {
        TOKEN_ASSIGN => std::iter::successors(Some(value), SyntaxNode::last_child)
            .find(|node| node.kind() == NODE_APPLY)?
            .last_child()?
            .first_token()?,
        TOKEN_R_BRACE | TOKEN_IN | TOKEN_INHERIT => found.clone(),
        _ => return None,
    };
    let last = std::iter::successors(next_binding.prev_token(), SyntaxToken::prev_token)
        .find(|token| !token.kind().is_trivia())?;
    Some(SyntaxError::new(last.text_range(), "expected `;` after this value"))
}

fn unexpected_end(text: &str) -> SyntaxError {
    let mut open: Vec<(SyntaxKind, TextRange)> = Vec::new();
    let (mut last, mut end) = (None, TextSize::new(0));
    for (kind, token) in rnix::tokenize(text) {
        let range = TextRange::at(end, TextSize::of(token));
        end = range.end();
        if open.last().is_some_and(|&(closer, _)| closer == kind) {
            open.pop();
        }
        open.extend(closer_of(kind).map(|closer| (closer, range)));
        last = if kind.is_trivia() { last } else { Some(range) };
    }
    match (open.last(), last) {
        (Some(&(TOKEN_STRING_END, opener)), _) => {
            SyntaxError::new(opener, format!("this string is never closed; add `{}`", &text[opener]))
        }
        (Some(&(closer, opener)), _) => SyntaxError::new(
            opener,
            format!("this `{}` is never closed; add {}", &text[opener], describe(&[closer])),
        ),
        (None, Some(last)) => SyntaxError::new(last, "the file ends in the middle of an expression"),
        (None, None) => SyntaxError::new(TextRange::default(), "the file is empty; an empty module is `{ }`"),
    }
}

fn show(kind: SyntaxKind, text: &str) -> String {
    match kind {
        TOKEN_STRING_START => "a string".to_owned(),
        _ => format!("`{}`", text.lines().next().unwrap_or_default().chars().take(30).collect::<String>()),
    }
}

fn describe(wanted: &[SyntaxKind]) -> &'static str {
    match wanted {
        _ if wanted.contains(&TOKEN_IDENT) => "a name",
        [TOKEN_SEMICOLON] => "`;`",
        [TOKEN_ASSIGN] => "`=`",
        [TOKEN_COLON] => "`:`",
        [TOKEN_THEN] => "`then`",
        [TOKEN_ELSE] => "`else`",
        [TOKEN_L_BRACE] => "`{`",
        [TOKEN_R_BRACE | TOKEN_INTERPOL_END] => "`}`",
        [TOKEN_R_BRACK] => "`]`",
        [TOKEN_R_PAREN] => "`)`",
        _ => "the end of the string",
    }
}

//! Finds the string, `${` or bracket that was left open, which the parser often notices many lines later.

use rnix::SyntaxKind::{self, *};
use rowan::{TextRange, TextSize};

use super::{
    SyntaxError,
    tokens::{Token, closer_of, is_closer},
};

/// The quote or `${` that explains why the parser stumbled on `code[found]`, or on the end of the file.
pub(super) fn string(text: &str, code: &[Token], found: usize) -> Option<SyntaxError> {
    let so_far = &code[..code.len().min(found + 1)];
    swapped_string(text, so_far)
        .or_else(|| foreign_interpolation(text, code, found))
        .or_else(|| endless_string(text, code, found))
}

/// The openers that are still open after `code`, by index and outermost first.
fn still_open(code: &[Token], mut on_close: impl FnMut(Token, Token)) -> Vec<usize> {
    let mut open: Vec<usize> = Vec::new();
    for (index, &token) in code.iter().enumerate() {
        if closer_of(token.kind).is_some() {
            open.push(index);
        } else if let Some(opener) = open.pop_if(|last| closer_of(code[*last].kind) == Some(token.kind)) {
            on_close(code[opener], token);
        }
    }
    open
}

/// An unclosed string ends at the next one's opening quote, and strings and code are swapped from there on.
pub(super) fn swapped_string(text: &str, code: &[Token]) -> Option<SyntaxError> {
    let mut suspect = None;
    still_open(code, |opener, closer| {
        if suspect.is_some() || closer.kind != TOKEN_STRING_END {
            return;
        }
        let inside = &text[TextRange::new(opener.range.end(), closer.range.start())];
        let after = &text[closer.range.end().into()..];
        let looks_like_a_start = after.starts_with(|c: char| !c.is_whitespace() && !";,)]}+".contains(c))
            || inside.ends_with("= ") && !after.starts_with(';');
        if looks_like_a_start && inside.contains('\n') {
            suspect = Some(opener.range);
        }
    });
    let quote = &text[suspect?];
    Some(SyntaxError::new(
        suspect?,
        format!("this string runs on into the next one; close it with `{quote}`"),
    ))
}

fn endless_string(text: &str, code: &[Token], found: usize) -> Option<SyntaxError> {
    let opener = code[*still_open(&code[..found], |_, _| {}).last()?];
    (opener.kind == TOKEN_STRING_START).then(|| never_closed(text, opener))
}

/// A `${X%.*}` that is meant for a shell. In `${X#*.}`, a comment hides the `}` from the parser.
fn foreign_interpolation(text: &str, code: &[Token], found: usize) -> Option<SyntaxError> {
    let open = still_open(&code[..found], |_, _| {});
    open.windows(2).rev().find_map(|pair| {
        let [quote, opener] = [code[pair[0]], code[pair[1]]];
        if (quote.kind, opener.kind) != (TOKEN_STRING_START, TOKEN_INTERPOL_START) {
            return None;
        }
        let (inside, _) = text[opener.range.end().into()..].lines().next()?.split_once('}')?;
        let first_word = inside.split([' ', '"']).next()?;
        let escape = if &text[quote.range] == "\"" { "\\${" } else { "''${" };
        first_word.contains(['#', '%', ':', '@', '^', ',', '/', '=', '*', '?']).then(|| {
            let message =
                format!("`${{` starts Nix code, and this is not Nix; for a literal `${{`, write `{escape}`");
            SyntaxError::new(opener.range, message)
        })
    })
}

/// Among the kinds of bracket that have too few closers, the first whose closer seems to be another's.
pub(super) fn bracket(text: &str, code: &[Token], found: usize) -> Option<SyntaxError> {
    let count = |kind: SyntaxKind| code.iter().filter(|token| token.kind == kind).count();
    let kinds =
        [(TOKEN_L_BRACE, TOKEN_R_BRACE), (TOKEN_L_BRACK, TOKEN_R_BRACK), (TOKEN_L_PAREN, TOKEN_R_PAREN)];
    let counts = kinds.map(|(opener, closer)| (opener, count(opener).cmp(&count(closer))));
    let are_balanced = counts.iter().all(|(_, order)| order.is_eq());
    if counts.iter().any(|(_, order)| order.is_lt()) || are_balanced && found < code.len() {
        return None;
    }
    let lacks_closer = |token: Token| counts.contains(&(token.kind, std::cmp::Ordering::Greater));
    let stumbled = code.get(found).map_or(TextSize::of(text), |token| token.range.start());
    let (mut open, mut indent, mut previous_end) = (Vec::new(), 0, TextSize::new(0));
    let mut suspect = None;
    for &token in code {
        let gap = &text[TextRange::new(previous_end, token.range.start())];
        let margin = gap.rsplit_once('\n').map(|(_, margin)| margin.len());
        (indent, previous_end) = (margin.unwrap_or(indent), token.range.end());
        if closer_of(token.kind).is_some() {
            open.push((token, indent));
        } else if is_closer(token.kind) {
            let (opener, opener_indent) = open.pop()?;
            let is_outdented = margin.is_some_and(|margin| margin < opener_indent);
            if closer_of(opener.kind) != Some(token.kind) || is_outdented && lacks_closer(opener) {
                suspect = Some(opener);
                break;
            }
        }
    }
    let opener = match suspect {
        Some(opener) => Some(opener).filter(|&opener| lacks_closer(opener))?,
        // Without a clue from the layout, an error before the file's end is better explained where it is.
        None => open.pop().filter(|_| found == code.len())?.0,
    };
    (opener.range.start() < stumbled).then(|| never_closed(text, opener))
}

fn never_closed(text: &str, opener: Token) -> SyntaxError {
    let (what, closer) = match &text[opener.range] {
        "(" => ("`(`", ")"),
        "[" => ("`[`", "]"),
        "{" => ("`{`", "}"),
        "${" => ("`${`", "}"),
        quote => ("string", quote),
    };
    SyntaxError::new(opener.range, format!("this {what} is never closed; add `{closer}`"))
}

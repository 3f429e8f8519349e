//! Splits one action of a template into tokens.

use std::ops::Range;

use nix::eval::HOLE;

use super::{Fault, literal};

pub(super) const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A function or a keyword.
    Word,
    Variable,
    Field,
    Dot,
    String,
    /// A number, a character, `true`, `false` or `nil`.
    Constant,
    /// `:=`, `=`, `|`, `,` or a parenthesis.
    Mark,
    /// The right delimiter.
    Close,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'t> {
    pub(super) kind: Kind,
    pub(super) text: &'t str,
    pub(super) start: usize,
    pub(super) follows_space: bool,
}

impl Token<'_> {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub(super) fn is(self, text: &str) -> bool {
        self.text == text && self.kind != Kind::Close
    }
}

/// Puts the tokens of the action that `opener` starts into `tokens`. The last is a [`Kind::Close`], which is all that
/// a comment has. Gives whether the action ends in a trim marker.
pub(super) fn action<'t>(
    text: &'t str,
    opener: Range<usize>,
    right: &str,
    tokens: &mut Vec<Token<'t>>,
) -> Result<bool, Fault> {
    let mut at = opener.end;
    let is_comment = text[at..].starts_with("/*");
    if is_comment {
        let length = text[at + 2..].find("*/").ok_or_else(|| {
            unless_unknown(
                &text[at..],
                Fault::syntax(at..at + 2, format!("this comment lacks its `*/{right}`")),
            )
        })?;
        at += length + 4;
    }
    let mut follows_space = false;
    loop {
        let rest = &text[at..];
        let trimmed = rest.strip_prefix(SPACE).and_then(|rest| rest.strip_prefix('-')?.strip_prefix(right));
        if let Some(after) = trimmed.or(rest.strip_prefix(right)) {
            let text = &rest[..rest.len() - after.len()];
            tokens.push(Token { kind: Kind::Close, text, start: at, follows_space });
            return Ok(trimmed.is_some());
        } else if is_comment {
            let message = format!("a comment must end right at the delimiter; write `*/{right}`");
            return Err(unless_unknown(rest, Fault::syntax(at - 2..at, message)));
        } else if rest.starts_with(SPACE) {
            (at, follows_space) = (at + 1, true);
            continue;
        }
        let (kind, length) = token(rest, right).map_err(|(range, message)| {
            let left = text[opener.clone()].trim_end_matches(SPACE).trim_end_matches('-');
            let closes_first =
                rest.find(right).is_some_and(|end| left == right || !rest[..end].contains(left));
            if rest[range.clone()].contains(HOLE) || !closes_first && rest.contains(HOLE) {
                Fault::unreadable()
            } else if closes_first {
                Fault::syntax(at + range.start..at + range.end, message)
            } else {
                Fault::syntax(opener.clone(), format!("this action is never closed; end it with `{right}`"))
            }
        })?;
        tokens.push(Token { kind, text: &rest[..length], start: at, follows_space });
        (at, follows_space) = (at + length, false);
    }
}

fn unless_unknown(rest: &str, fault: Fault) -> Fault {
    if rest.contains(HOLE) { Fault::unreadable() } else { fault }
}

/// A range in the text that was given, and a message.
type Refusal = (Range<usize>, String);

fn token(text: &str, right: &str) -> Result<(Kind, usize), Refusal> {
    let first = text.chars().next().ok_or((0..0, String::new()))?;
    let after = &text[first.len_utf8()..];
    let kind = match first {
        ':' if after.starts_with('=') => return Ok((Kind::Mark, 2)),
        '=' | '|' | ',' | '(' | ')' => return Ok((Kind::Mark, 1)),
        '"' | '`' => return Ok((Kind::String, quoted(text, first)?)),
        '\'' => return Ok((Kind::Constant, character(text)?)),
        '.' if !after.starts_with(|c: char| c.is_ascii_digit()) => Kind::Field,
        '.' | '+' | '-' | '0'..='9' => return Ok((Kind::Constant, number(text, right)?)),
        '$' => Kind::Variable,
        _ if is_word(first) => Kind::Word,
        '/' if after.starts_with('*') => {
            return Err((
                0..2,
                "a comment must start right at the delimiter, with no space before `/*`".into(),
            ));
        }
        '\\' if after.starts_with('"') => {
            let message = "a quote in an action cannot be escaped; if `toJSON` or `pkgs.formats` did it, put the action's strings in backquotes";
            return Err((0..2, message.into()));
        }
        _ => return Err((0..first.len_utf8(), format!("`{first}` has no meaning in an action"))),
    };
    let rest = after.trim_start_matches(is_word);
    let length = text.len() - rest.len();
    let is_ended = |c: &char| SPACE.contains(c) || ".,|:()".contains(*c) || rest.starts_with(right);
    if let Some(next) = rest.chars().next().filter(|c| !is_ended(c)) {
        let advice = match (kind, next) {
            (Kind::Field, '-') => "; read such a key with `index`, as in `index . \"a-b\"`",
            (_, '"' | '=') => "; put a space before it",
            _ => "",
        };
        let message = format!("`{next}` cannot follow `{}`{advice}", &text[..length]);
        return Err((length..length + next.len_utf8(), message));
    }
    Ok(match &text[..length] {
        "." => (Kind::Dot, length),
        "true" | "false" | "nil" => (Kind::Constant, length),
        _ => (kind, length),
    })
}

fn is_word(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

fn quoted(text: &str, quote: char) -> Result<usize, Refusal> {
    let mut chars = text.char_indices().skip(1);
    let mut end = text.len();
    while let Some((at, c)) = chars.next() {
        match c {
            _ if c == quote => return Ok(at + 1),
            _ if quote == '`' => {}
            '\n' => {
                end = at;
                break;
            }
            '\\' => {
                let escaped = &text[at + 1..];
                let is_known = |c: char| match c {
                    '"' | '\'' => c == quote,
                    _ => literal::escape(escaped).is_some() || escaped.chars().take(9).any(|c| c == HOLE),
                };
                if let Some((_, c)) = chars.next().filter(|&(_, c)| !is_known(c)) {
                    let message =
                        "Go strings have no such escape; double the backslash, or quote with backticks";
                    return Err((at..at + 1 + c.len_utf8(), message.into()));
                }
            }
            _ => {}
        }
    }
    Err((0..end, format!("this string lacks its closing {quote}")))
}

fn character(text: &str) -> Result<usize, Refusal> {
    let length = quoted(text, '\'')?;
    let inside = &text[1..length - 1];
    if inside.starts_with('\\') || inside.chars().count() == 1 {
        return Ok(length);
    }
    Err((0..length, "single quotes hold one character; write a string in double quotes".into()))
}

fn number(text: &str, right: &str) -> Result<usize, Refusal> {
    let continues =
        |at: usize, c: char| is_word(c) || c == '.' || "+-".contains(c) && !text[at..].starts_with(right);
    let length =
        text.char_indices().skip(1).find(|&(at, c)| !continues(at, c)).map_or(text.len(), |(at, _)| at);
    let written = &text[..length];
    let digits = written.trim_start_matches(['+', '-']).to_ascii_lowercase();
    // Imaginary numbers and hexadecimal fractions are taken on trust.
    let is_exotic = digits.ends_with('i') || digits.starts_with("0x") && digits.contains('p');
    let has_value = literal::integer(written).is_some() || literal::float(written).is_some();
    let is_numeral = digits.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    if is_numeral && (is_exotic || has_value) && !digits.contains("__") && !digits.ends_with('_') {
        Ok(length)
    } else if text[length..].starts_with(HOLE) {
        Err((0..length + 1, String::new()))
    } else if &text[..length] == "-" {
        Err((0..1, "a `-` that trims needs a space on its inner side, and none on the other".into()))
    } else {
        Err((0..length, format!("`{}` is not a number; write a string in double quotes", &text[..length])))
    }
}

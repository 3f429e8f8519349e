//! The tokens of ordinary Nix. Whatever rnix might read in another way is a `TOKEN_ERROR`.

use std::ops::Range;

use rnix::SyntaxKind::{self, *};

/// Each token in a run of path characters looks to its end.
const LONGEST_RUN: usize = 256;

/// A number of this length is neither too large for an integer nor for a float.
const LONGEST_NUMBER: usize = 18;

/// The first token of code from `at` on, or `None` at the end of the text.
pub(super) fn token(text: &[u8], mut at: usize) -> (Option<SyntaxKind>, Range<usize>) {
    loop {
        let rest = &text[at..];
        match rest {
            [] => return (None, at..at),
            [b' ' | b'\t' | b'\r', ..] => at += 1,
            [b'\n', line @ ..] => at += 1 + count(line, |byte| byte == b' '),
            [b'#', ..] => at += count(rest, |byte| !matches!(byte, b'\n' | b'\r')),
            [b'/', b'*', inside @ ..] => match inside.windows(2).position(|pair| pair == b"*/") {
                Some(length) => at += length + "/**/".len(),
                None => return (Some(TOKEN_ERROR), at..at),
            },
            _ => {
                let (kind, length) = first(rest).unwrap_or((TOKEN_ERROR, 0));
                return (Some(kind), at..at + length);
            }
        }
    }
}

/// The length of a string's text up to its next `${`, or up to the `quote` that ends it.
pub(super) fn string_content(text: &[u8], quote: &[u8]) -> Option<usize> {
    let (is_indented, mut at) = (quote == b"''", 0);
    loop {
        at += count(text.get(at..)?, |byte| !matches!(byte, b'"' | b'\'' | b'\\' | b'$'));
        at += match (&text[at..], is_indented) {
            ([], _) => return None,
            ([b'$', b'$', ..], _) | ([b'\\', ..], false) => 2,
            ([b'\'', b'\'', b'\'' | b'$', ..], true) => 3,
            ([b'\'', b'\'', b'\\', ..], true) => 4,
            ([b'$', b'{', ..], _) | ([b'"', ..], false) | ([b'\'', b'\'', ..], true) => return Some(at),
            _ => 1,
        };
    }
}

fn first(text: &[u8]) -> Option<(SyntaxKind, usize)> {
    Some(match text {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'0'..=b'9' | b'+' | b'-', ..] => word_or_path(text)?,
        [b'.', b'.', b'.', ..] => (TOKEN_ELLIPSIS, 3),
        [b'.', ..] => word_or_path(text)?,
        [b'/', b'/', ..] => (TOKEN_UPDATE, 2),
        [b'/', b' ', ..] => (TOKEN_DIV, 1),
        [b'/', ..] => (TOKEN_PATH_ABS, path(text)?),
        [b'=', b'=', ..] => (TOKEN_EQUAL, 2),
        [b'!', b'=', ..] => (TOKEN_NOT_EQUAL, 2),
        [b'<', b'=', ..] => (TOKEN_LESS_OR_EQ, 2),
        [b'>', b'=', ..] => (TOKEN_MORE_OR_EQ, 2),
        [b'&', b'&', ..] => (TOKEN_AND_AND, 2),
        [b'|', b'|', ..] => (TOKEN_OR_OR, 2),
        [b'$', b'{', ..] => (TOKEN_INTERPOL_START, 2),
        [b'\'', b'\'', ..] => (TOKEN_STRING_START, 2),
        [b'"', ..] => (TOKEN_STRING_START, 1),
        [b'<', b' ', ..] => (TOKEN_LESS, 1),
        [b'>', ..] => (TOKEN_MORE, 1),
        [b'=', ..] => (TOKEN_ASSIGN, 1),
        [b'!', ..] => (TOKEN_INVERT, 1),
        [b'*', ..] => (TOKEN_MUL, 1),
        [b'{', ..] => (TOKEN_L_BRACE, 1),
        [b'}', ..] => (TOKEN_R_BRACE, 1),
        [b'[', ..] => (TOKEN_L_BRACK, 1),
        [b']', ..] => (TOKEN_R_BRACK, 1),
        [b'(', ..] => (TOKEN_L_PAREN, 1),
        [b')', ..] => (TOKEN_R_PAREN, 1),
        [b';', ..] => (TOKEN_SEMICOLON, 1),
        [b':', ..] => (TOKEN_COLON, 1),
        [b',', ..] => (TOKEN_COMMA, 1),
        [b'?', ..] => (TOKEN_QUESTION, 1),
        [b'@', ..] => (TOKEN_AT, 1),
        _ => return None,
    })
}

/// A token that starts with a character that a relative path may start with.
fn word_or_path(text: &[u8]) -> Option<(SyntaxKind, usize)> {
    // Most are a name with nothing joined to it.
    let name = count(text, |byte| IN_PLAIN_NAME[usize::from(byte)]);
    if let ([b'a'..=b'z', ..], [b' ' | b';' | b',' | b')' | b'\n', ..]) = text.split_at(name) {
        return Some((word(&text[..name])?, name));
    }
    let (run, after) = text.split_at(name + count(&text[name..], is_in_path_step));
    match after {
        _ if run.len() > LONGEST_RUN => return None,
        [b'/', b'/', ..] | [b':', b' ' | b'\n' | b'\r', ..] => {}
        [b'/', ..] => return Some((TOKEN_PATH_REL, path(text)?)),
        // It may be a URL.
        [b':', ..] => return None,
        _ => {}
    }
    Some(match text {
        [b'+', b'+', ..] => (TOKEN_CONCAT, 2),
        [b'+', ..] => (TOKEN_ADD, 1),
        [b'-', b'>', ..] => (TOKEN_IMPLICATION, 2),
        [b'-', ..] => (TOKEN_SUB, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (number(run)?, run.len()),
        [b'.', ..] => (TOKEN_DOT, 1),
        _ => {
            let length = count(text, |byte| IN_NAME[usize::from(byte)]);
            (word(&text[..length])?, length)
        }
    })
}

fn word(word: &[u8]) -> Option<SyntaxKind> {
    Some(match word {
        b"assert" => TOKEN_ASSERT,
        b"else" => TOKEN_ELSE,
        b"if" => TOKEN_IF,
        b"in" => TOKEN_IN,
        b"inherit" => TOKEN_INHERIT,
        b"let" => TOKEN_LET,
        b"or" => TOKEN_OR,
        b"rec" => TOKEN_REC,
        b"then" => TOKEN_THEN,
        b"with" => TOKEN_WITH,
        b"__curPos" => return None,
        _ => TOKEN_IDENT,
    })
}

fn number(run: &[u8]) -> Option<SyntaxKind> {
    let digits = |text| count(text, |byte| byte.is_ascii_digit());
    match run.split_at(digits(run)) {
        _ if run.len() > LONGEST_NUMBER => None,
        (_, []) => Some(TOKEN_INTEGER),
        ([b'0'] | [b'1'..=b'9', ..], [b'.', fraction @ ..]) => {
            (digits(fraction) == fraction.len()).then_some(TOKEN_FLOAT)
        }
        _ => None,
    }
}

/// The length of a path that has no `${…}` in it.
fn path(text: &[u8]) -> Option<usize> {
    let (path, after) = text.split_at(count(text, |byte| byte == b'/' || is_in_path_step(byte)));
    let is_plain = path.split(|&byte| byte == b'/').skip(1).all(|step| !step.is_empty());
    (is_plain && path.len() <= LONGEST_RUN && !after.starts_with(b"${")).then_some(path.len())
}

fn is_in_path_step(byte: u8) -> bool {
    IN_PATH_STEP[usize::from(byte)]
}

static IN_PATH_STEP: [bool; 256] = letters_and_digits_with(b"_.+-");
static IN_PLAIN_NAME: [bool; 256] = letters_and_digits_with(b"_-");
static IN_NAME: [bool; 256] = letters_and_digits_with(b"_-'");

const fn letters_and_digits_with(mut others: &[u8]) -> [bool; 256] {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    while let [other, rest @ ..] = others {
        (table[*other as usize], others) = (true, rest);
    }
    table
}

/// How many bytes at the start of `text` pass `test`.
fn count(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !test(byte)).unwrap_or(text.len())
}

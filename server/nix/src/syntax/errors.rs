//! Finds a file's first syntax error and says what to write, including the errors that rnix lets through.

use rnix::{
    ParseError,
    SyntaxKind::{self, *},
};
use rowan::{TextRange, TextSize};

use super::{
    SyntaxError,
    green::Element,
    tokens::{Token, closer_of, ends_value, is_closer},
    unclosed,
};

/// Where the first error is. `root` and `errors` come of parsing `text` or one block of it.
pub(super) fn locate<'e>(
    text: &str,
    root: Element<'_>,
    errors: &'e [ParseError],
) -> Option<(TextSize, RawError<'e>)> {
    let (start, end) = (root.range.start(), root.range.end());
    let reported = errors.first().map(|error| match error {
        ParseError::UnexpectedWanted(_, range, wanted) => {
            (start + range.start(), RawError::Unexpected(wanted))
        }
        ParseError::Unexpected(range) | ParseError::UnexpectedExtra(range) => {
            (start + range.start(), RawError::Unexpected(&[]))
        }
        ParseError::UnexpectedDoubleBind(range) => RawError::plain(
            *range + start,
            "a function can name its whole argument only once; remove one `@`",
        ),
        ParseError::RecursionLimitExceeded => (end, RawError::TooDeep),
        _ => (end, RawError::Unexpected(&[])),
    });
    missed_by_rnix(text, root).into_iter().chain(reported).min_by_key(|(at, _)| *at)
}

/// Puts an error into words. When `text` is only the start of a file, what is still open at its end is no error.
pub(super) fn word(
    text: &str,
    root: Element<'_>,
    (at, error): (TextSize, RawError<'_>),
    is_cut_short: bool,
) -> Option<SyntaxError> {
    if text.starts_with('\u{feff}') {
        let message =
            "the file starts with a byte order mark, which Nix rejects; save it as UTF-8 without one";
        return Some(SyntaxError {
            repair: Some(""),
            ..SyntaxError::new(TextRange::up_to(3.into()), message)
        });
    }
    let code: Vec<Token> = root.tokens().filter(|token| !token.kind.is_trivia()).collect();
    let found = code.partition_point(|token| token.range.start() < at);
    if is_cut_short && found + 1 >= code.len() {
        return None;
    }
    let left_open = || {
        let string = unclosed::string(text, &code, found);
        if is_cut_short { string } else { string.or_else(|| unclosed::bracket(text, &code, found)) }
    };
    Some(match error {
        RawError::TooDeep => {
            let message = "expressions nest deeper than the limit of 512 levels";
            let range = code.first().map_or_else(TextRange::default, |token| token.range);
            SyntaxError { past_limit: true, ..SyntaxError::new(range, message) }
        }
        RawError::Plain(error) => left_open().unwrap_or(error),
        RawError::Unexpected(wanted) => left_open().unwrap_or_else(|| explain(text, &code, found, wanted)),
    })
}

pub(super) enum RawError<'e> {
    /// A token, or the end of the file, where one of these was wanted.
    Unexpected(&'e [SyntaxKind]),
    Plain(SyntaxError),
    TooDeep,
}

impl RawError<'_> {
    fn plain(range: TextRange, message: impl Into<String>) -> (TextSize, RawError<'static>) {
        (range.start(), RawError::Plain(SyntaxError::new(range, message)))
    }
}

/// Walks without recursion, because error recovery can build a tree of any depth.
fn missed_by_rnix(text: &str, root: Element<'_>) -> Option<(TextSize, RawError<'static>)> {
    let parsed = &text[root.range];
    let has_odd_space = !parsed.is_ascii() || parsed.contains('\u{b}') || parsed.contains('\u{c}');
    let mut path = vec![(root, root.all_children())];
    while let Some((node, children)) = path.last_mut() {
        let Some(child) = children.next() else {
            path.pop();
            continue;
        };
        let is_suspect = match child.kind() {
            TOKEN_WHITESPACE => has_odd_space,
            TOKEN_INTEGER | TOKEN_FLOAT | NODE_LAMBDA | NODE_STRING => true,
            _ => node.kind() == NODE_PAREN,
        };
        if is_suspect && let Some(error) = error_in(text, *node, child) {
            return Some(error);
        }
        if child.is_node() && child.kind() != NODE_IDENT {
            path.push((child, child.all_children()));
        }
    }
    None
}

fn error_in(text: &str, node: Element<'_>, child: Element<'_>) -> Option<(TextSize, RawError<'static>)> {
    let (parent, written) = (node.kind(), &text[child.range]);
    match child.kind() {
        TOKEN_WHITESPACE => {
            let (at, c) = written.char_indices().find(|(_, c)| !matches!(c, ' ' | '\t' | '\n' | '\r'))?;
            let range = TextRange::at(child.range.start() + TextSize::new(at as u32), TextSize::of(c));
            let message = format!("Nix does not take U+{:04X} as white space; write a plain space", c as u32);
            let error = SyntaxError { repair: Some(" "), ..SyntaxError::new(range, message) };
            Some((range.start(), RawError::Plain(error)))
        }
        TOKEN_L_PAREN if child.range.start() == node.range.start() => None,
        TOKEN_R_PAREN | TOKEN_COMMENT => None,
        _ if parent == NODE_PAREN && !child.is_node() => {
            Some((child.range.start(), RawError::Unexpected(&[TOKEN_R_PAREN])))
        }
        TOKEN_INTEGER if written.parse::<i64>().is_err() => Some(RawError::plain(
            child.range,
            format!("this integer is larger than Nix's largest, {}", i64::MAX),
        )),
        TOKEN_FLOAT if written.parse().is_ok_and(f64::is_infinite) => {
            Some(RawError::plain(child.range, "this number is too large for Nix"))
        }
        NODE_LAMBDA
            if matches!(parent, NODE_LIST | NODE_APPLY | NODE_BIN_OP | NODE_UNARY_OP | NODE_SELECT) =>
        {
            let parameter = child.nodes().next()?.trimmed();
            Some(RawError::plain(parameter, "a function needs parentheses here: `(x: …)`"))
        }
        NODE_STRING if matches!(parent, NODE_ATTRPATH | NODE_INHERIT) && written.starts_with('\'') => {
            let quote = TextRange::at(child.range.start(), 2.into());
            Some(RawError::plain(quote, "a quoted name takes double quotes: `\"…\"`"))
        }
        _ => None,
    }
}

fn explain(text: &str, code: &[Token], found: usize, wanted: &[SyntaxKind]) -> SyntaxError {
    let (before, after) = code.split_at(found);
    match (before.last(), after.first()) {
        (None, None) => SyntaxError::new(TextRange::default(), "the file is empty; an empty module is `{ }`"),
        (Some(last), None) => SyntaxError::new(last.range, "the file ends in the middle of an expression"),
        (_, Some(&found)) => unfinished_binding(text, before, found, wanted)
            .unwrap_or_else(|| SyntaxError::new(found.range, unexpected(text, before, found, wanted))),
    }
}

/// A binding that stops short, which the parser notices only in whatever comes next.
fn unfinished_binding(
    text: &str,
    before: &[Token],
    found: Token,
    wanted: &[SyntaxKind],
) -> Option<SyntaxError> {
    let ends_bindings = matches!(found.kind, TOKEN_R_BRACE | TOKEN_IN | TOKEN_INHERIT);
    let in_inherit = wanted.contains(&TOKEN_OR) && ends_value(before.last()?.kind);
    let wants_semicolon = wanted == [TOKEN_SEMICOLON] || in_inherit;
    // The next binding's name was read as one more argument.
    let reached_next = wants_semicolon && found.kind == TOKEN_ASSIGN;
    let written = if reached_next { without_last_path(before)? } else { before };
    let last = *written.last()?;
    let on_later_line = text[TextRange::new(last.range.end(), found.range.start())].contains('\n');
    let stops = ends_bindings || found.kind == TOKEN_SEMICOLON;
    let no_value = |name: Token| {
        let message = format!("this name has no value; write `{} = …;`", shorten(&text[name.range]));
        Some(SyntaxError::new(name.range, message))
    };
    let message = match (last.kind, wanted) {
        (TOKEN_ASSIGN, _) if stops || reached_next => "expected a value after `=`",
        (TOKEN_DOT, _) if stops => "expected a name after `.`",
        (kind, _) if ends_value(kind) && wants_semicolon && (ends_bindings || reached_next) => {
            "expected `;` after this value"
        }
        (TOKEN_IDENT, [TOKEN_ASSIGN]) if stops || on_later_line && found.kind == TOKEN_IDENT => {
            return no_value(last);
        }
        // `{ name }` reads as a function's arguments.
        (TOKEN_R_BRACE, [TOKEN_COLON]) if stops || is_closer(found.kind) => {
            return match written {
                [.., Token { kind: TOKEN_L_BRACE, .. }, name, _] => no_value(*name),
                _ => None,
            };
        }
        _ => return None,
    };
    Some(SyntaxError::new(last.range, message))
}

/// `code` without the attribute path that it ends in.
fn without_last_path(mut code: &[Token]) -> Option<&[Token]> {
    loop {
        let mut depth = 0;
        let key = code.iter().rposition(|token| {
            depth += i32::from(is_closer(token.kind)) - i32::from(closer_of(token.kind).is_some());
            depth == 0
        })?;
        if !matches!(code[key].kind, TOKEN_IDENT | TOKEN_OR | TOKEN_STRING_START | TOKEN_INTERPOL_START) {
            return None;
        }
        match &code[..key] {
            [rest @ .., Token { kind: TOKEN_DOT, .. }] => code = rest,
            rest => return Some(rest),
        }
    }
}

fn unexpected(text: &str, before: &[Token], found: Token, wanted: &[SyntaxKind]) -> String {
    let written = &text[found.range];
    let wants_value = wanted.contains(&TOKEN_L_BRACK);
    let wants_name = wanted.contains(&TOKEN_OR);
    let after_value = before.last().is_some_and(|last| ends_value(last.kind));
    let in_list =
        wants_value && (after_value || before.last().is_some_and(|last| last.kind == TOKEN_L_BRACK));
    let shown = match found.kind {
        TOKEN_STRING_START => "a string".to_owned(),
        _ => format!("`{}`", shorten(written)),
    };
    let advice = match (found.kind, wanted) {
        (TOKEN_COMMA, _) if in_list => "list elements are separated by spaces; remove the `,`",
        (TOKEN_COMMA, [TOKEN_SEMICOLON]) => "a binding ends in `;`, not `,`",
        (TOKEN_UPDATE, _) => "unexpected `//`; a comment starts with `#`",
        (TOKEN_SUB | TOKEN_INVERT | TOKEN_IF | TOKEN_LET | TOKEN_WITH, _) if in_list => {
            "this list element needs parentheses: `[ (…) ]`"
        }
        (TOKEN_ASSIGN, [TOKEN_THEN]) => "expected `then`, found `=`; values are compared with `==`",
        (TOKEN_COLON, [TOKEN_ASSIGN]) => "expected `=`, found `:`; a binding is written `name = value;`",
        (TOKEN_L_BRACE | TOKEN_STRING_START, [TOKEN_ASSIGN]) => &format!(
            "expected `=`, found {shown}; a block is written `name = {{ … }};` or `name.label = {{ … }};`"
        ),
        (TOKEN_LESS, _)
            if text[..found.range.start().into()].ends_with('<')
                || text[found.range.end().into()..].starts_with('<') =>
        {
            "Nix has no `<<`; text of several lines is written `''…''`"
        }
        (TOKEN_ERROR, _) if written.starts_with(['\'', '“', '”', '‘', '’']) => {
            "strings take plain double quotes: `\"…\"`"
        }
        (TOKEN_ERROR, _) if written.starts_with("/*") => "this comment is never closed; add `*/`",
        (TOKEN_ERROR, _) if written.ends_with('/') => "a path cannot end in `/`; remove it",
        (TOKEN_INTEGER | TOKEN_PATH_REL | TOKEN_PATH_ABS, _) if wants_name => {
            &format!("expected a name, found {shown}; put the name in double quotes")
        }
        _ if wants_value => &format!("expected a value, found {shown}"),
        (_, []) => &format!("unexpected {shown} after the end of the file's expression"),
        (_, wanted) => &format!("expected {}, found {shown}", describe(wanted)),
    };
    advice.to_owned()
}

/// The start of a token, with nothing in it that a terminal would act on.
fn shorten(written: &str) -> String {
    let start = written.lines().next().unwrap_or_default().chars().take(30);
    start.map(|c| if c.is_control() { format!("U+{:04X}", c as u32) } else { c.into() }).collect()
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
        [TOKEN_R_PAREN] => "`)`",
        _ => "the end of the string",
    }
}

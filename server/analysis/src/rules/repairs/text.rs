//! Fixes for what Nix cannot read, or reads as code by mistake.

use std::sync::Arc;

use nix::{
    Fault, Problem, Source, Span, spelling,
    syntax::{SyntaxKind::*, SyntaxNode},
};

use super::{Key, node_at};
use crate::base::{Edit, Fix};

/// The fix that the problem's own suggestion makes.
pub(in crate::rules) fn suggested(problem: &Problem, source: Arc<Source>) -> Option<Fix<Span>> {
    let (at, meant) = (problem.span, problem.suggestion.as_deref()?);
    let written = source.text.get(at.range())?;
    match problem.fault {
        Fault::Syntax if written == "\u{feff}" => {
            Some(Fix::replace("Remove the byte order mark", at, meant).safe())
        }
        Fault::Syntax => plain_spaces(&source),
        // A fault inside `lib` is shown at its caller, where something else is written.
        _ if spelling::closest(written.trim_matches('"'), [meant]).is_none() => None,
        Fault::BadArguments => Key::at(source, at)?.relabel(meant),
        Fault::UndefinedName | Fault::UndefinedInString | Fault::MissingAttribute => {
            // `inherit` also defines the name, and its uses would be left behind.
            node_at(&source, at)?.parent().filter(|parent| parent.kind() != NODE_INHERIT)?;
            let is_variable = problem.fault != Fault::MissingAttribute;
            (spelling::is_identifier(meant) || !is_variable)
                .then(|| Fix::replace(format!("Change to `{meant}`"), at, spelling::attribute(meant)))
        }
        _ => None,
    }
}

/// Nix stops at the first odd space, but pasted text has many.
fn plain_spaces(source: &Source) -> Option<Fix<Span>> {
    let tokens = source.parse().root().descendants_with_tokens().filter_map(|element| element.into_token());
    let edits: Vec<_> = tokens
        .filter(|token| token.kind() == TOKEN_WHITESPACE)
        .filter_map(|token| {
            let at = Span::new(source.id, token.text_range());
            let is_odd = |c| !matches!(c, ' ' | '\t' | '\n' | '\r');
            token.text().contains(is_odd).then(|| Edit { at, text: token.text().replace(is_odd, " ") })
        })
        .collect();
    (!edits.is_empty()).then(|| Fix {
        title: "Change odd white space to plain spaces".to_owned(),
        edits,
        safe: true,
    })
}

/// Puts `escape` before the `${` of `interpolation`.
pub(in crate::rules) fn escaped(
    source: &Source,
    interpolation: &SyntaxNode,
    escape: &str,
) -> Option<Fix<Span>> {
    let quote = interpolation.parent().filter(|string| string.kind() == NODE_STRING)?.first_token()?;
    // As text, a quote inside would end the string.
    if interpolation.to_string().contains(quote.text()) {
        return None;
    }
    let at = Span::new(source.id, interpolation.text_range());
    let before = source.text.get(quote.text_range().end().into()..at.start as usize)?;
    let unquoted = before.trim_end_matches('\'');
    let quotes = (before.len() - unquoted.len()).saturating_sub(unquoted.ends_with("''\\").into());
    // A lone `'` would join the escape to make `'''`, so it needs one of its own.
    let (start, text) =
        if escape == "''" && quotes % 3 == 1 { (at.start - 1, "''\\'''") } else { (at.start, escape) };
    Some(Fix::replace(format!("Escape as `{escape}${{`"), Span { start, end: at.start, ..at }, text))
}

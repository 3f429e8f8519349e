//! `# nix-nomad-ls: ignore[code, …]` and `ignore-file[…]`.

use std::ops::Range;

use nix::{
    Source, Span,
    syntax::{SyntaxKind, SyntaxNode, SyntaxToken, line_start},
};

use crate::{
    Edit, Finding, Fix, Location,
    finding::Draft,
    rules::{self, UNUSED_SUPPRESSION},
};

pub(crate) const PREFIX: &str = "nix-nomad-ls:";

struct Suppression<'s> {
    comment: Range<usize>,
    /// Each with its place.
    codes: Vec<(&'s str, Range<usize>)>,
    /// The text in which it silences findings.
    scope: Range<usize>,
}

/// Drops the findings that the comments in `source` silence, and adds one for each comment that silences none.
/// `is_decided` says whether all that bears on the file could be checked.
pub(crate) fn apply(source: &Source, drafts: &mut Vec<Draft>, is_decided: impl Fn() -> bool) {
    if source.parse().error().is_some() {
        return;
    }
    let span = |range: &Range<usize>| Span::of(source.id, range.clone());
    let comments = source.parse().root().descendants_with_tokens().filter_map(|element| element.into_token());
    let (mut suppressions, mut complaints) = (Vec::new(), Vec::new());
    for comment in comments.filter(|token| token.kind() == SyntaxKind::TOKEN_COMMENT) {
        match parse(source, &comment) {
            Some(Ok(suppression)) => suppressions.push(suppression),
            Some(Err(range)) => {
                let message = format!("write `# {PREFIX} ignore[code, …]` or `ignore-file[code, …]`");
                complaints.push(UNUSED_SUPPRESSION.at(span(&range), message));
            }
            None => {}
        }
    }

    // A finding in another file, such as a template, can be silenced where its value ends up.
    let covers = |scope: &Range<usize>, code: &str, draft: &Draft| {
        let related =
            draft.related.iter().map(|(at, _)| *at).filter(|_| {
                draft.at.file != source.id && !draft.code.starts_with(rules::policy::CODE_PREFIX)
            });
        draft.code == code
            && [draft.at]
                .into_iter()
                .chain(related)
                .any(|at| at.file == source.id && scope.contains(&at.range().start))
    };
    for suppression in &suppressions {
        for (code, at) in suppression.codes.iter().filter(|(code, _)| *code != UNUSED_SUPPRESSION.code) {
            let message = match (
                drafts.iter().find(|draft| covers(&suppression.scope, code, draft)),
                rules::check_code(code),
            ) {
                (Some(draft), _) if draft.is_mandatory => {
                    format!("`{code}` is mandatory, so no comment silences it")
                }
                (None, Err(unknown)) => unknown,
                (None, _) if is_decided() => {
                    format!("there is no `{code}` finding here to silence; remove it")
                }
                _ => continue,
            };
            let edits = vec![Edit { at: span(&removal(&source.text, suppression, at)), text: String::new() }];
            let fixes =
                vec![Fix { title: format!("Remove the suppression of `{code}`"), edits, safe: false }];
            complaints.push(Draft { fixes, ..UNUSED_SUPPRESSION.at(span(at), message) });
        }
    }
    drafts.extend(complaints);
    let silences = |suppression: &Suppression<'_>, draft: &Draft| {
        suppression.codes.iter().any(|(code, _)| covers(&suppression.scope, code, draft))
    };
    drafts.retain(|draft| {
        draft.is_mandatory || !suppressions.iter().any(|suppression| silences(suppression, draft))
    });
}

/// `None` for an ordinary comment, and the comment's range for one of ours that is malformed.
fn parse<'s>(source: &'s Source, token: &SyntaxToken) -> Option<Result<Suppression<'s>, Range<usize>>> {
    let text = &source.text;
    let start = usize::from(token.text_range().start());
    let comment = start..start + token.text().trim_end().len();
    let directive =
        text[comment.clone()].trim_start_matches(['#', '/', '*', ' ', '\t']).strip_prefix(PREFIX)?;
    let Some((verb, (list, after))) =
        directive.split_once('[').and_then(|(verb, rest)| Some((verb, rest.split_once(']')?)))
    else {
        return Some(Err(comment));
    };
    let scope = match verb.trim() {
        "ignore-file" => 0..text.len() + 1,
        "ignore" => scope_of(text, token),
        _ => return Some(Err(comment)),
    };
    let mut at = comment.end - after.len() - 1 - list.len();
    let codes = list.split(',').map(|written| {
        let start = at + written.len() - written.trim_start().len();
        at += written.len() + 1;
        (written.trim(), start..start + written.trim().len())
    });
    let codes: Vec<_> = codes.filter(|(code, _)| !code.is_empty()).collect();
    Some(if codes.is_empty() { Err(comment) } else { Ok(Suppression { comment, codes, scope }) })
}

/// The comment's own line if code comes before it, and otherwise the binding, list element or line below.
fn scope_of(text: &str, comment: &SyntaxToken) -> Range<usize> {
    let start = usize::from(comment.text_range().start());
    if !starts_line(text, start) {
        return line_around(text, start);
    }
    let Some(next) = std::iter::successors(comment.next_token(), SyntaxToken::next_token)
        .find(|token| !token.kind().is_trivia())
    else {
        return start..start;
    };
    let begins = next.text_range().start();
    let item = next.parent_ancestors().take_while(|node| node.text_range().start() == begins).find(is_item);
    start..item.map_or(0, |item| item.text_range().end().into()).max(line_around(text, begins.into()).end)
}

/// Whether a comment above it is about it: a binding, or an element of a list.
fn is_item(node: &SyntaxNode) -> bool {
    matches!(node.kind(), SyntaxKind::NODE_ATTRPATH_VALUE | SyntaxKind::NODE_INHERIT)
        || node.parent().is_some_and(|parent| parent.kind() == SyntaxKind::NODE_LIST)
}

/// The line with the byte at `offset`, with its line ending.
fn line_around(text: &str, offset: usize) -> Range<usize> {
    line_start(text, offset)..text[offset..].find('\n').map_or(text.len(), |end| offset + end + 1)
}

fn starts_line(text: &str, offset: usize) -> bool {
    text[line_start(text, offset)..offset].trim().is_empty()
}

/// What to delete in order to drop the code at `code`.
fn removal(
    text: &str,
    Suppression { comment, codes, .. }: &Suppression<'_>,
    code: &Range<usize>,
) -> Range<usize> {
    let others = || codes.iter().map(|(_, at)| at);
    match (others().find(|at| at.start > code.start), others().rfind(|at| at.start < code.start)) {
        (Some(next), _) => code.start..next.start,
        (_, Some(previous)) => previous.end..code.end,
        _ if starts_line(text, comment.start) && text[comment.clone()].starts_with('#') => {
            line_around(text, comment.start)
        }
        _ => text[..comment.start].trim_end_matches([' ', '\t']).len()..comment.end,
    }
}

/// The edit that silences `finding` with a comment above its binding, if a comment can silence it.
pub fn suppression_fix(finding: &Finding) -> Option<Fix> {
    let Location { source, range } = &finding.at;
    let (text, code) = (&source.text, &finding.code);
    let fits_in_comment = !code.contains(|c: char| matches!(c, ',' | ']') || c.is_control());
    if finding.is_mandatory
        || *code == UNUSED_SUPPRESSION.code
        || !fits_in_comment
        || !source.path.ends_with(".nix")
        || source.parse().error().is_some()
    {
        return None;
    }
    let token = source.parse().token_at(range.start as u32)?;
    let in_string =
        |node: &SyntaxNode| node.ancestors().skip(1).any(|outer| outer.kind() == SyntaxKind::NODE_STRING);
    let item = token.parent_ancestors().find(|node| {
        is_item(node) && starts_line(text, node.text_range().start().into()) && !in_string(node)
    });
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (title, offset, text) = match item {
        Some(item) => {
            let start = usize::from(item.text_range().start());
            let indent = &text[line_around(text, start).start..start];
            (format!("Ignore `{code}` here"), start, format!("# {PREFIX} ignore[{code}]{newline}{indent}"))
        }
        None => {
            (format!("Ignore `{code}` in this file"), 0, format!("# {PREFIX} ignore-file[{code}]{newline}"))
        }
    };
    Some(Fix {
        title,
        edits: vec![Edit { at: Location { source: source.clone(), range: offset..offset }, text }],
        safe: false,
    })
}

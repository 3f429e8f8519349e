//! `# nix-nomad-ls: ignore[code, …]` and `ignore-file[…]`.

use std::{ops::Range, sync::Arc};

use nix::{
    FileId, Source, Span,
    syntax::{SyntaxKind, SyntaxNode, SyntaxToken, line_start},
};

use crate::{
    base::{Edit, Finding, Fix, Location, RawFinding, SUPPRESSION_PREFIX as PREFIX},
    rules::{self, UNUSED_SUPPRESSION},
};

struct Suppression<'s> {
    comment: Range<usize>,
    /// Each with its place.
    codes: Vec<(&'s str, Range<usize>)>,
    /// The text in which it silences findings.
    scope: Range<usize>,
}

/// Drops the findings that the comments in `sources` silence, and adds one for each comment that silences none.
/// `is_decided` says whether all that bears on a file could be checked.
pub(crate) fn apply(
    sources: &[Arc<Source>],
    findings: &mut Vec<RawFinding>,
    is_decided: impl Fn(FileId) -> bool,
) {
    let (mut parsed, mut complaints) = (Vec::new(), Vec::new());
    for source in sources.iter().filter(|source| source.parse().error().is_none()) {
        let tokens =
            source.parse().root().descendants_with_tokens().filter_map(|element| element.into_token());
        for comment in tokens.filter(|token| token.kind() == SyntaxKind::TOKEN_COMMENT) {
            match parse(source, &comment) {
                Some(Ok(suppression)) => parsed.push((&**source, suppression)),
                Some(Err(range)) => {
                    let message = format!("write `# {PREFIX} ignore[code, …]` or `ignore-file[code, …]`");
                    complaints.push(UNUSED_SUPPRESSION.at(Span::of(source.id, range), message));
                }
                None => {}
            }
        }
    }

    let places = Places::of(findings);
    for (source, suppression) in &parsed {
        for (code, at) in suppression.codes.iter().filter(|(code, _)| *code != UNUSED_SUPPRESSION.code) {
            let message = match (places.covered(source.id, code, suppression).next(), rules::check_code(code))
            {
                (Some(index), _) if findings[index].is_mandatory => {
                    format!("`{code}` is mandatory, so no comment silences it")
                }
                (None, Err(unknown)) => unknown,
                (None, _) if is_decided(source.id) => {
                    format!("there is no `{code}` finding here to silence; remove it")
                }
                _ => continue,
            };
            let span = |range| Span::of(source.id, range);
            let edits = vec![Edit { at: span(removal(&source.text, suppression, at)), text: String::new() }];
            let fixes =
                vec![Fix { title: format!("Remove the suppression of `{code}`"), edits, safe: false }];
            complaints.push(RawFinding { fixes, ..UNUSED_SUPPRESSION.at(span(at.clone()), message) });
        }
    }
    findings.extend(complaints);

    let (places, mut is_silenced) = (Places::of(findings), vec![false; findings.len()]);
    for (source, suppression) in &parsed {
        let covered =
            suppression.codes.iter().flat_map(|(code, _)| places.covered(source.id, code, suppression));
        covered.for_each(|index| is_silenced[index] = !findings[index].is_mandatory);
    }
    let mut is_silenced = is_silenced.into_iter();
    findings.retain(|_| is_silenced.next() == Some(false));
}

/// Where each finding can be silenced, with its position among the findings. Sorted.
struct Places<'d>(Vec<((FileId, &'d str, usize), usize)>);

impl<'d> Places<'d> {
    fn of(findings: &'d [RawFinding]) -> Places<'d> {
        let mut places = Vec::new();
        for (index, finding) in findings.iter().enumerate() {
            // A finding in another file, such as a template, can be silenced where its value ends up.
            let related = finding.related.iter().map(|(at, _)| *at);
            let related = related.filter(|at| at.file != finding.at.file && !finding.is_of_policy());
            places.extend(
                [finding.at]
                    .into_iter()
                    .chain(related)
                    .map(|at| ((at.file, &*finding.code, at.range().start), index)),
            );
        }
        places.sort_unstable();
        Places(places)
    }

    fn covered(
        &self,
        file: FileId,
        code: &str,
        suppression: &Suppression<'_>,
    ) -> impl Iterator<Item = usize> + use<'_> {
        let Range { start, end } = suppression.scope;
        let [first, last] =
            [start, end].map(|offset| self.0.partition_point(|(place, _)| *place < (file, code, offset)));
        self.0[first..last].iter().map(|(_, index)| *index)
    }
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
    let (place, code) = (CommentPlace::of(finding, &finding.at)?, &finding.code);
    let title =
        format!("Ignore `{code}` {}", if place == CommentPlace::File { "in this file" } else { "here" });
    Some(Fix { title, edits: vec![place.comment(&finding.at.source, code)], safe: false })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CommentPlace {
    File,
    /// Above the binding or list element that starts at this offset.
    Above(usize),
}

impl CommentPlace {
    /// For a comment that silences `finding`, which involves the text `at`.
    pub(crate) fn of(finding: &Finding, Location { source, range, .. }: &Location) -> Option<CommentPlace> {
        let fits_in_comment = !finding.code.contains(|c: char| matches!(c, ',' | ']') || c.is_control());
        if finding.is_mandatory
            || finding.code == UNUSED_SUPPRESSION.code
            || !fits_in_comment
            || !source.path.ends_with(".nix")
            || source.parse().error().is_some()
        {
            return None;
        }
        let token = source.parse().token_at(range.start as u32)?;
        let in_string =
            |node: &SyntaxNode| node.ancestors().skip(1).any(|outer| outer.kind() == SyntaxKind::NODE_STRING);
        let items = token.parent_ancestors().filter(|node| is_item(node) && !in_string(node));
        let start =
            items.map(|item| item.text_range().start().into()).find(|&it| starts_line(&source.text, it));
        Some(start.map_or(CommentPlace::File, CommentPlace::Above))
    }

    pub(crate) fn comment(self, source: &Arc<Source>, codes: &str) -> Edit {
        let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
        let (offset, text) = match self {
            CommentPlace::Above(start) => {
                let indent = &source.text[line_start(&source.text, start)..start];
                (start, format!("# {PREFIX} ignore[{codes}]{newline}{indent}"))
            }
            CommentPlace::File => (0, format!("# {PREFIX} ignore-file[{codes}]{newline}")),
        };
        Edit { at: Location::new(source.clone(), offset..offset), text }
    }
}

//! Finds a file's comments, and hands each out once, so that none is lost or doubled.

use std::{collections::BTreeMap, ops::Range};

use hcl_edit::{
    expr::Expression,
    structure::{BlockLabel, Body},
    visit::{self, Visit},
};

use super::span;
use crate::{code::Notes, strings};

/// The end of each comment that is not yet placed, by its start.
pub(super) struct Comments(BTreeMap<usize, usize>);

impl Comments {
    pub(super) fn of(source: &str, file: &Body) -> Comments {
        let mut strings = Strings::default();
        strings.visit_body(file);
        let (mut comments, mut at) = (BTreeMap::new(), 0);
        while at < source.len() {
            let rest = &source.as_bytes()[at..];
            let length = if rest.starts_with(b"#") || rest.starts_with(b"//") {
                source[at..].find('\n')
            } else if rest.starts_with(b"/*") {
                source[at + 2..].find("*/").map(|inner| inner + 4)
            } else {
                at = strings.0.get(&at).map_or(at + 1, |&end| end.max(at + 1));
                continue;
            };
            let end = length.map_or(source.len(), |length| at + length);
            comments.insert(at, end);
            at = end;
        }
        Comments(comments)
    }

    pub(super) fn covers(&self, offset: usize) -> bool {
        self.0.range(..=offset).next_back().is_some_and(|(_, &end)| offset < end)
    }

    /// The comments that open the file and that a blank line sets apart from the `first` block.
    pub(super) fn heading(&mut self, source: &str, first: usize) -> String {
        let last = self.0.range(..first).rev().find(|(_, end)| has_blank_line(source[**end..].chars()));
        last.map(|(_, &end)| end).map_or_else(String::new, |end| self.within(source, 0..end) + "\n")
    }

    /// The notes of the item at `own`, where the item before it ends at `after`.
    pub(super) fn around(&mut self, source: &str, after: usize, own: &Range<usize>) -> Notes {
        let mut above = self.within(source, after..own.start);
        if has_blank_line(source[..own.start].chars().rev()) {
            above.push('\n');
        }
        let is_beside = |&(&start, &end): &(&usize, &usize)| {
            source[own.end..start].chars().all(|c| matches!(c, ' ' | '\t' | ','))
                && !source[start..end].contains('\n')
        };
        let beside = self.0.range(own.end..).next().filter(is_beside).map(|(&start, &end)| start..end);
        let beside = beside.map(|comment| format!(" {}", self.within(source, comment).trim_end()));
        Notes { above, beside: beside.unwrap_or_default() }
    }

    /// The comments that start in `range`, as whole lines.
    pub(super) fn within(&mut self, source: &str, range: Range<usize>) -> String {
        let mut lines = String::new();
        while let Some((&start, &end)) = self.0.range(range.start..range.end.max(range.start)).next() {
            self.0.remove(&start);
            if has_blank_line(source[..start].chars().rev()) {
                lines.push('\n');
            }
            let text = source[start..end].trim_end();
            match text.strip_prefix("/*") {
                Some(inner) => {
                    let inner = inner.strip_suffix("*/").unwrap_or(inner).trim();
                    lines.extend(inner.lines().map(|line| strings::comment(line.trim(), " ")));
                }
                None => lines += &strings::comment(text.strip_prefix('#').unwrap_or_else(|| &text[2..]), ""),
            }
        }
        lines
    }
}

fn has_blank_line(outwards: impl Iterator<Item = char>) -> bool {
    outwards.take_while(|c| c.is_whitespace()).filter(|&c| c == '\n').nth(1).is_some()
}

/// The end of each string by its start. Comment marks mean nothing inside them.
#[derive(Default)]
struct Strings(BTreeMap<usize, usize>);

impl Visit for Strings {
    fn visit_block_label(&mut self, label: &BlockLabel) {
        self.0.insert(span(label).start, span(label).end);
    }

    fn visit_expr(&mut self, expr: &Expression) {
        match expr {
            Expression::String(_) | Expression::StringTemplate(_) | Expression::HeredocTemplate(_) => {
                self.0.insert(span(expr).start, span(expr).end);
            }
            _ => visit::visit_expr(self, expr),
        }
    }
}

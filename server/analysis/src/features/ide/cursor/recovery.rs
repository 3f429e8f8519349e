//! Patches up the syntax errors that lie away from the cursor.

use std::ops::Range;

use nix::syntax::{Parse, line_start};

/// Each error costs a few parses of the whole file.
const MOST_ERRORS: usize = 3;

/// A scratch text, and where in it the part that must not change is.
pub(crate) struct PatchedText {
    pub(crate) text: String,
    pub(crate) parse: Parse,
    pub(crate) kept: Range<usize>,
}

impl PatchedText {
    pub(crate) fn new(text: String, kept: Range<usize>) -> PatchedText {
        PatchedText { parse: Parse::new(&text), text, kept }
    }

    /// A text that parses, if a few patches make one.
    pub(crate) fn recovered(mut self) -> Option<PatchedText> {
        for _ in 0..MOST_ERRORS {
            let Some(error) = self.error() else { break };
            let unread = self.unread();
            let mut best: Option<PatchedText> = None;
            for patched in self.patches(error) {
                if patched.error().is_none() {
                    return Some(patched);
                }
                if patched.unread() < best.as_ref().map_or(unread, PatchedText::unread) {
                    best = Some(patched);
                }
            }
            self = best?;
        }
        self.error().is_none().then_some(self)
    }

    pub(crate) fn error(&self) -> Option<Range<usize>> {
        self.parse.error().map(|error| error.range.into())
    }

    /// Whether indentation shows that the block with the first error ended before the part that is kept.
    pub(crate) fn has_left_error_behind(&self) -> bool {
        let start = self.error().and_then(|error| self.text.get(..error.start));
        let start = start.map(|before| line_start(before, before.len()));
        let between = start.and_then(|start| self.text.get(start..self.kept.end)).unwrap_or_default();
        let mut indents = between.lines().filter_map(|line| line.find(|c: char| !c.is_whitespace()));
        indents.next().is_some_and(|first| indents.any(|indent| indent < first))
    }

    /// The lines from the first error on, which patches before them do not change.
    fn unread(&self) -> usize {
        self.error().and_then(|error| self.text.get(error.start..)).map_or(0, |rest| rest.lines().count())
    }

    /// Finishes the binding at `error`, or drops the token or its line.
    fn patches(&self, error: Range<usize>) -> impl Iterator<Item = PatchedText> {
        let (before, after) = self.text.split_at_checked(error.start).unwrap_or_default();
        let line = line_start(before, before.len())..before.len() + after.find('\n').unwrap_or(after.len());
        let (start, end) = (error.start..error.start, error.end..error.end);
        let patches = [
            (end.clone(), ";"),
            (end.clone(), " = null;"),
            (end, " null;"),
            (line, ""),
            (start.clone(), "null"),
            (start, "= "),
            (error, " "),
        ];
        patches.into_iter().filter_map(|(range, new)| self.replace(range, new))
    }

    fn replace(&self, range: Range<usize>, new: &str) -> Option<PatchedText> {
        let Range { start, end } = self.kept;
        let kept = match range {
            _ if range.end < start => start + new.len() - range.len()..end + new.len() - range.len(),
            _ if range.start > end => start..end,
            _ => return None,
        };
        Some(PatchedText::new(
            [self.text.get(..range.start)?, new, self.text.get(range.end..)?].concat(),
            kept,
        ))
    }
}

//! The difference between two versions of a text, taken as one edit.

use std::ops::Range;

#[derive(Debug, Clone)]
pub(crate) struct Change {
    /// The bytes of the old text that differ.
    pub(crate) deleted: Range<usize>,
    /// How many bytes stand in their place.
    pub(crate) inserted: usize,
}

impl Change {
    pub(crate) fn between(old: &str, new: &str) -> Change {
        let mut prefix = common(old.as_bytes().chunks(BLOCK), new.as_bytes().chunks(BLOCK), |a, b| {
            a.iter().zip(b).take_while(|(a, b)| a == b).count()
        });
        while !old.is_char_boundary(prefix) {
            prefix -= 1;
        }
        let (old_rest, new_rest) = (&old.as_bytes()[prefix..], &new.as_bytes()[prefix..]);
        let mut suffix = common(old_rest.rchunks(BLOCK), new_rest.rchunks(BLOCK), |a, b| {
            a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
        });
        while !old.is_char_boundary(old.len() - suffix) {
            suffix -= 1;
        }
        Change { deleted: prefix..old.len() - suffix, inserted: new.len() - prefix - suffix }
    }

    /// Where `range` of the old text is in the new one, unless the change touches it.
    pub(crate) fn follow(&self, range: Range<usize>) -> Option<Range<usize>> {
        if range.end <= self.deleted.start {
            return Some(range);
        }
        (range.start >= self.deleted.end).then(|| self.shift(range.start)..self.shift(range.end))
    }

    /// Where an offset past the change is now.
    pub(crate) fn shift(&self, offset: usize) -> usize {
        offset + self.inserted - self.deleted.len()
    }
}

/// Where `range` of `old` is in `new`, unless it was edited.
pub(crate) fn follow_edit(range: Range<usize>, old: &str, new: &str) -> Option<Range<usize>> {
    Change::between(old, new).follow(range)
}

/// Comparing whole blocks is many times faster than comparing bytes.
const BLOCK: usize = 256;

/// How many bytes two runs of blocks share at their start. `within` counts them in the first pair that differs.
fn common<'t>(
    a: impl Iterator<Item = &'t [u8]>,
    b: impl Iterator<Item = &'t [u8]>,
    within: impl Fn(&[u8], &[u8]) -> usize,
) -> usize {
    let mut length = 0;
    for (a, b) in a.zip(b) {
        if a != b {
            return length + within(a, b);
        }
        length += a.len();
    }
    length
}

/// `text` with each range replaced. A range that overlaps an earlier one is left alone.
pub fn splice<'e>(text: &str, edits: impl IntoIterator<Item = (Range<usize>, &'e str)>) -> String {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, new) in edits {
        if let Some(kept) = text.get(done..range.start) {
            spliced.extend([kept, new]);
            done = range.end;
        }
    }
    spliced + text.get(done..).unwrap_or_default()
}

//! Applies fixes to text.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use nix::Source;

use crate::{Edit, Finding, Fix};

/// What the safe fixes come to.
#[derive(Debug, Default)]
pub struct Fixed {
    /// By path.
    pub files: BTreeMap<Arc<str>, FixedFile>,
}

#[derive(Debug)]
pub struct FixedFile {
    pub before: Arc<Source>,
    pub after: String,
    /// How many findings were repaired.
    pub fixes: usize,
}

impl Finding {
    /// The fix that may be applied without asking. It changes the finding's own file alone.
    pub fn safe_fix(&self) -> Option<&Fix> {
        let is_local = |edit: &Edit| edit.at.source.path == self.at.source.path;
        self.fixes.iter().find(|fix| fix.safe && fix.edits.iter().all(is_local))
    }
}

/// One round: each file with as many of its safe fixes as do not overlap. A file that they would break is left out.
pub(crate) fn round(findings: &[Finding]) -> Vec<FixedFile> {
    let files = findings.chunk_by(|a, b| a.at.source.path == b.at.source.path).filter_map(|findings| {
        let (before, mut edits, mut fixes) = (findings[0].at.source.clone(), Edits::default(), 0);
        for fix in findings.iter().filter_map(Finding::safe_fix) {
            fixes += usize::from(edits.add(fix));
        }
        let after = (fixes > 0).then(|| splice(&before.text, edits.0.into_values()))?;
        let is_broken =
            |text| before.path.ends_with(".nix") && nix::syntax::Parse::new(text).error().is_some();
        (after != before.text && (!is_broken(&after) || is_broken(&before.text))).then(|| FixedFile {
            before: before.clone(),
            after,
            fixes,
        })
    });
    files.collect()
}

/// Edits of one file that do not overlap, by their start.
#[derive(Default)]
struct Edits<'f>(BTreeMap<usize, (Range<usize>, &'f str)>);

impl<'f> Edits<'f> {
    /// Takes all of `fix` or none. Fixes may share an edit, such as the one that adds a module's argument.
    fn add(&mut self, fix: &'f Fix) -> bool {
        let edits = || fix.edits.iter().map(|edit| (edit.at.range.clone(), &*edit.text));
        let fits = edits().all(|edit| {
            let Range { start, end } = edit.0;
            let nearest = self.0.range(..end.max(start + 1)).next_back();
            nearest.is_none_or(|(_, other)| *other == edit || other.0.start < start && other.0.end <= start)
        });
        if fits {
            self.0.extend(edits().map(|edit| (edit.0.start, edit)));
        }
        fits
    }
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

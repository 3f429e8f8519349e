//! Fixes that can be applied together, and the text that they make.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use nix::{FileId, Source};
use rustc_hash::FxHashMap;

use super::{FixedFile, Repair};
use crate::base::{Fix, splice};

#[derive(Default)]
pub(super) struct Batch<'f> {
    pub(super) repairs: Vec<Repair<'f>>,
    files: BTreeMap<FileId, Edits<'f>>,
}

impl<'f> Batch<'f> {
    /// As many of `repairs` as do not overlap, and the others.
    pub(super) fn of(repairs: impl IntoIterator<Item = Repair<'f>>) -> (Batch<'f>, Vec<Repair<'f>>) {
        let (mut batch, mut overlapping) = (Batch::default(), Vec::new());
        for repair in repairs {
            let source = &repair.at.source;
            let edits =
                batch.files.entry(source.id).or_insert(Edits { source, by_start: BTreeMap::new(), fixes: 0 });
            if edits.add(repair.fix) { &mut batch.repairs } else { &mut overlapping }.push(repair);
        }
        (batch, overlapping)
    }

    /// The files that change.
    pub(super) fn files(&self) -> Vec<FixedFile> {
        let files = self.files.values().map(|Edits { source, by_start, fixes }| FixedFile {
            before: Arc::clone(source),
            after: splice(&source.text, by_start.values().cloned()),
            fixes: *fixes,
        });
        files.filter(|file| file.after != file.before.text).collect()
    }

    pub(super) fn shifts(&self) -> Shifts {
        let of_file = |edits: &Edits<'_>| {
            let (mut old_end, mut new_end) = (0, 0);
            let moved = edits.by_start.values().map(|(old, text)| {
                let start = new_end + old.start - old_end;
                (old_end, new_end) = (old.end, start + text.len());
                (start..new_end, old.clone())
            });
            moved.collect()
        };
        Shifts(self.files.iter().map(|(&file, edits)| (file, of_file(edits))).collect())
    }
}

/// The edits of one file.
struct Edits<'f> {
    source: &'f Arc<Source>,
    by_start: BTreeMap<usize, (Range<usize>, &'f str)>,
    fixes: usize,
}

impl<'f> Edits<'f> {
    /// Takes all of `fix` or none. Fixes may share an edit, such as the one that adds a module's argument.
    fn add(&mut self, fix: &'f Fix) -> bool {
        let edits = || fix.edits.iter().map(|edit| (edit.at.range.clone(), &*edit.text));
        let fits = edits().all(|edit| {
            let Range { start, end } = edit.0;
            let nearest = self.by_start.range(..end.max(start + 1)).next_back();
            nearest.is_none_or(|(_, other)| *other == edit || other.0.start < start && other.0.end <= start)
        });
        if fits {
            self.by_start.extend(edits().map(|edit| (edit.0.start, edit)));
            self.fixes += 1;
        }
        fits
    }
}

/// The new and the old range of an edit.
type Shift = (Range<usize>, Range<usize>);

/// In the order of the text.
pub(super) struct Shifts(FxHashMap<FileId, Vec<Shift>>);

impl Shifts {
    /// Where an offset of the edited text was before. New text counts as the start of what it replaces.
    pub(super) fn back(&self, file: FileId, offset: usize) -> usize {
        let edits = self.0.get(&file).map_or(&[][..], Vec::as_slice);
        match edits[..edits.partition_point(|(new, _)| new.start <= offset)].last() {
            Some((new, old)) if offset < new.end => old.start,
            Some((new, old)) => old.end + offset - new.end,
            None => offset,
        }
    }
}

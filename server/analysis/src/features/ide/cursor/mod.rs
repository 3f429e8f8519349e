//! A place in a file that may not parse, carried over to a version of the file that does.

pub(super) mod half_typed;
pub(super) mod owner;
mod recovery;
pub(super) mod syntax;

use std::{ops::Range, sync::Arc};

use nix::{
    Files, Source, Span,
    syntax::{SyntaxKind, SyntaxNode},
};

use self::recovery::PatchedText;
use crate::base::{Location, change::follow_edit, files::Vfs};

pub(super) struct Cursor {
    /// The file itself, its last text that parsed, or a patched copy.
    pub(super) source: Arc<Source>,
    /// In `source`.
    pub(super) offset: usize,
    real: Arc<Source>,
    real_offset: usize,
}

impl Cursor {
    pub(super) fn new(vfs: &Vfs, path: &str, real_offset: usize) -> Option<Cursor> {
        let (real, here) = (vfs.read(path).ok()?, real_offset..real_offset);
        real.text.get(real_offset..)?;
        let last =
            vfs.read_code(path).ok().filter(|last| !path.ends_with(".nix") || last.parse().error().is_none());
        let moved = last.as_ref().and_then(|last| follow_edit(here.clone(), &real.text, &last.text));
        let (source, moved) = last.zip(moved).or_else(|| {
            let PatchedText { text, parse, kept } = PatchedText::new(real.text.clone(), here).recovered()?;
            Some((Arc::new(Source::parsed(real.id, real.path.clone(), text, parse)), kept))
        })?;
        Some(Cursor { source, offset: moved.start, real, real_offset })
    }

    /// Whether evaluation sees the file as it is now.
    pub(super) fn is_in_real_text(&self) -> bool {
        Arc::ptr_eq(&self.source, &self.real)
    }

    /// The empty span at the cursor.
    pub(super) fn place(&self) -> Span {
        Span::of(self.source.id, self.offset..self.offset)
    }

    /// The name in a binding's path, or in an `inherit`, that the cursor is on.
    pub(super) fn key(&self) -> Option<(SyntaxNode, Span)> {
        let tokens = self.source.parse().root().token_at_offset((self.offset as u32).into());
        let key = tokens.filter_map(|token| token.parent()).find(|node| {
            let mut outer = node.ancestors().skip(1).map(|outer| outer.kind());
            matches!(
                (outer.next(), outer.next()),
                (Some(SyntaxKind::NODE_INHERIT), _)
                    | (Some(SyntaxKind::NODE_ATTRPATH), Some(SyntaxKind::NODE_ATTRPATH_VALUE))
            )
        })?;
        let span = Span::new(self.source.id, key.text_range());
        Some((key, span))
    }

    /// Where a span that touches the cursor is in the real file, if its text is the same there.
    pub(super) fn real_range(&self, span: Span) -> Option<Range<usize>> {
        let moved = |at: u32| (at as usize + self.real_offset).checked_sub(self.offset);
        let range = moved(span.start)?..moved(span.end)?;
        (self.real.text.get(range.clone())? == self.source.text.get(span.range())?).then_some(range)
    }

    /// Where a span that came of evaluating `source` is now.
    pub(super) fn locate(&self, vfs: &Vfs, span: Span) -> Option<Location> {
        if span.file != self.source.id {
            return vfs.locate(span);
        }
        let range = follow_edit(span.range(), &self.source.text, &self.real.text)?;
        self.real.text.get(range.clone())?;
        Some(Location::new(self.real.clone(), range))
    }
}

/// The binding that has the name at `key` in its path.
pub(super) fn binding_of(source: &Source, key: Span) -> Option<SyntaxNode> {
    source.text.get(key.range()).filter(|_| key.file == source.id)?;
    let token = source.parse().token_at(key.start)?;
    let binding = token.parent_ancestors().find(|node| node.kind() == SyntaxKind::NODE_ATTRPATH_VALUE)?;
    binding.first_child()?.text_range().contains_range(key.text_range()).then_some(binding)
}

//! Lets evaluation see repaired or edited copies of files.

use std::sync::Arc;

use nix::{EntryKind, FileError, Files, Source};

use crate::base::files::Vfs;

/// `sources` stand in for the real files.
pub(super) struct Scratch<'v> {
    pub(super) vfs: &'v Vfs,
    pub(super) sources: Vec<Arc<Source>>,
}

impl Scratch<'_> {
    fn in_place_of(&self, real: Arc<Source>) -> Arc<Source> {
        self.sources.iter().find(|source| source.id == real.id).cloned().unwrap_or(real)
    }
}

impl Files for Scratch<'_> {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.vfs.read(path).map(|real| self.in_place_of(real))
    }

    fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.vfs.read_code(path).map(|real| self.in_place_of(real))
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        self.vfs.read_dir(path)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        self.vfs.kind(path)
    }
}

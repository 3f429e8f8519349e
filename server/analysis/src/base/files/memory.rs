//! A disk in memory, for tests.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use nix::{EntryKind, FileError, Files, MemoryFiles};

use super::{Disk, Metadata, Repository, path::join};

/// It has no links and no repository. Its clones share their files.
#[derive(Default, Clone)]
pub struct MemoryDisk(Arc<RwLock<MemoryFiles>>);

impl MemoryDisk {
    pub fn write(&self, path: &str, text: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(path, text);
    }

    pub fn remove(&self, path: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(path);
    }

    fn files(&self) -> RwLockReadGuard<'_, MemoryFiles> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Disk for MemoryDisk {
    fn metadata(&self, path: &str) -> Result<Metadata, FileError> {
        let files = self.files();
        let kind = files.kind(path).ok_or(FileError::NotFound)?;
        let size = files.read(path).map_or(0, |source| source.text.len() as u64);
        Ok(Metadata { kind, target: None, size, is_executable: false, modified: None })
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, FileError> {
        self.files().read(path).map(|source| source.text.clone().into_bytes())
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        self.files().read_dir(path)
    }

    fn nix_files(&self, folder: &str, _: Option<Arc<dyn Repository>>) -> Vec<String> {
        let entries = self.read_dir(folder).unwrap_or_default().into_iter();
        let visible = entries.filter(|(name, _)| !name.starts_with('.'));
        let files = visible.flat_map(|(name, kind)| match kind {
            EntryKind::Directory => self.nix_files(&join(folder, &name), None),
            _ => vec![join(folder, &name)],
        });
        files.filter(|path| path.ends_with(".nix") || super::path::is_hcl(path)).collect()
    }

    fn is_utf8(&self, _: &str) -> bool {
        true
    }

    fn repository(&self, _: &str) -> Option<Arc<dyn Repository>> {
        None
    }
}

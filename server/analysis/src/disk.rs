//! The file system, as analysis needs it.

use std::sync::{Arc, RwLock, RwLockReadGuard};

use nix::{EntryKind, FileError, Files, MemoryFiles};

pub enum Contents {
    Bytes(Vec<u8>),
    /// A symbolic link, with its target as written.
    Link(String),
}

/// Paths are absolute and normalized.
pub trait Disk: Send + Sync {
    /// Refuses what is not a regular file or a link, and files over [`nix::limits::FILE_BYTES`].
    fn read(&self, path: &str) -> Result<Contents, FileError>;
    /// The folder's entries, sorted by name. Links are not followed.
    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError>;
    /// What is at `path`, with links followed.
    fn kind(&self, path: &str) -> Option<EntryKind>;
    /// The `.nix` files in `folder` and below, without ignored files, hidden folders and links to folders.
    fn nix_files(&self, folder: &str) -> Vec<String>;
    /// See [`Files::is_utf8`].
    fn is_utf8(&self, _path: &str) -> bool {
        true
    }
}

/// A disk in memory. Its clones share their files.
#[derive(Default, Clone)]
pub struct MemoryDisk(Arc<RwLock<MemoryFiles>>);

impl MemoryDisk {
    pub fn write(&self, path: &str, text: &str) {
        self.0.write().unwrap_or_else(|poisoned| poisoned.into_inner()).insert(path, text);
    }

    pub fn remove(&self, path: &str) {
        self.0.write().unwrap_or_else(|poisoned| poisoned.into_inner()).remove(path);
    }

    fn files(&self) -> RwLockReadGuard<'_, MemoryFiles> {
        self.0.read().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Disk for MemoryDisk {
    fn read(&self, path: &str) -> Result<Contents, FileError> {
        self.files().read(path).map(|source| Contents::Bytes(source.text.clone().into()))
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        self.files().read_dir(path)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        self.files().kind(path)
    }

    fn nix_files(&self, folder: &str) -> Vec<String> {
        let entries = self.read_dir(folder).unwrap_or_default().into_iter();
        let paths = entries.map(|(name, kind)| (join(folder, &name), kind));
        paths
            .flat_map(
                |(path, kind)| if kind == EntryKind::Directory { self.nix_files(&path) } else { vec![path] },
            )
            .filter(|path| path.ends_with(".nix"))
            .collect()
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    nix::normalize_path(&if name.starts_with('/') { name.to_owned() } else { format!("{folder}/{name}") })
}

/// The folders around `path`, innermost first.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::path::Path::new(path).ancestors().skip(1).filter_map(|folder| folder.to_str())
}

pub(crate) fn parent(path: &str) -> &str {
    ancestors(path).next().unwrap_or("/")
}

/// Whether `path` is `folder` or lies below it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

//! The file system and Git, as analysis needs them.

use std::{sync::Arc, time::SystemTime};

use nix::{EntryKind, FileError};

pub const DEFAULT_STORE: &str = "/nix/store";

/// Paths are absolute and normalized, and no link is followed: analysis resolves them itself.
pub trait Disk: Send + Sync {
    fn metadata(&self, path: &str) -> Result<Metadata, FileError>;
    /// The bytes of a regular file.
    fn read(&self, path: &str) -> Result<Vec<u8>, FileError>;
    /// The folder's entries, sorted by name.
    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError>;
    /// The `.nix` and [HCL](super::path::is_hcl) files and links in `folder` and below, without ignored files, hidden ones and links to folders.
    fn nix_files(&self, folder: &str, repository: Option<Arc<dyn Repository>>) -> Vec<String>;
    /// See [`nix::Files::is_utf8`].
    fn is_utf8(&self, path: &str) -> bool;
    /// The repository whose working tree is `folder`, which has a `.git`.
    fn repository(&self, folder: &str) -> Option<Arc<dyn Repository>>;
    /// The folder of the Nix store, as Nix spells it.
    fn store(&self) -> String {
        DEFAULT_STORE.to_owned()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Metadata {
    pub kind: EntryKind,
    /// A link's target, as written.
    pub target: Option<String>,
    pub size: u64,
    pub is_executable: bool,
    pub modified: Option<SystemTime>,
}

/// A Git working tree, as it was when it was opened.
pub trait Repository: Send + Sync {
    fn folder(&self) -> &str;
    /// A folder is tracked if a file in it is.
    fn status(&self, path: &str, is_folder: bool) -> GitStatus;
    /// The tracked [HCL](super::path::is_hcl) files.
    fn hcl_files(&self) -> Vec<String>;
    /// Whether Git now tracks other files.
    fn is_outdated(&self) -> bool;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GitStatus {
    Tracked,
    Untracked,
    /// Untracked, and matched by an ignore file.
    Ignored,
}

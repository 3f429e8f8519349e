//! The real file system.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use analysis::{DEFAULT_STORE, Disk, GitStatus, Metadata, Repository};
use nix::{EntryKind, FileError};

use crate::{git::Git, memory};

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn metadata(&self, path: &str) -> Result<Metadata, FileError> {
        let path = system_path(path);
        let metadata = fs::symlink_metadata(&path).map_err(file_error)?;
        let target = metadata.is_symlink().then(|| fs::read_link(&path)).transpose().map_err(file_error)?;
        Ok(Metadata {
            kind: kind_of(metadata.file_type()),
            target: target.map(|target| target.to_string_lossy().into_owned()),
            size: metadata.len(),
            is_executable: is_executable(&metadata),
            modified: metadata.modified().ok(),
        })
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, FileError> {
        fs::read(system_path(path)).map_err(file_error)
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        let describe = |entry: fs::DirEntry| {
            Ok((entry.file_name().to_string_lossy().into_owned(), kind_of(entry.file_type()?)))
        };
        let mut entries: Vec<_> = fs::read_dir(system_path(path))
            .and_then(|entries| entries.map(|entry| describe(entry?)).collect())
            .map_err(file_error)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn store(&self) -> String {
        let moved = std::env::var("NIX_STORE_DIR").ok().filter(|folder| folder.starts_with('/'));
        moved.map_or(DEFAULT_STORE.to_owned(), |folder| nix::normalize_path(&folder))
    }

    fn nix_files(&self, folder: &str, repository: Option<Arc<dyn Repository>>) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(system_path(folder));
        walk.require_git(false).parents(false);
        // Git's own answer counts: it ignores no tracked file, and reads no ignore file above the repository.
        if let Some(repository) = repository.filter(|it| it.status(folder, true) != GitStatus::Ignored) {
            let mut above =
                Path::new(folder).ancestors().skip(1).take_while(|it| it.starts_with(repository.folder()));
            walk.parents(above.any(|folder| folder.join(".ignore").exists()));
            walk.git_ignore(false).git_exclude(false).git_global(false).filter_entry(move |entry| {
                let status = || repository.status(&entry.path().to_string_lossy(), is_folder(entry));
                (is_folder(entry) || is_walked(entry.path())) && status() != GitStatus::Ignored
            });
        }
        let files = walk.build().flatten().filter(|entry| !is_folder(entry) && is_walked(entry.path()));
        let files = Vec::from_iter(files.map(|entry| entry.path().to_string_lossy().into_owned()));
        memory::prepare_for(files.len());
        files
    }

    fn repository(&self, folder: &str) -> Option<Arc<dyn Repository>> {
        Some(Arc::new(Git::open(folder).ok()?))
    }

    fn is_utf8(&self, path: &str) -> bool {
        system_path(path).to_str().is_some()
    }
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.is_file() && std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}

fn is_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Analysis has paths as text, with U+FFFD for bytes that are not UTF-8. This finds the file that one stands for.
pub(crate) fn system_path(path: &str) -> PathBuf {
    if path.is_ascii() || !path.contains(char::REPLACEMENT_CHARACTER) {
        return path.into();
    }
    Path::new(path).iter().fold(PathBuf::new(), |folder, shown| {
        let mut names = fs::read_dir(Path::new(".").join(&folder))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        folder.join(names.find(|name| *shown == *name.to_string_lossy()).as_deref().unwrap_or(shown))
    })
}

fn is_walked(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "nix") || analysis::is_hcl(&path.to_string_lossy())
}

fn kind_of(kind: fs::FileType) -> EntryKind {
    match (kind.is_file(), kind.is_dir(), kind.is_symlink()) {
        (true, ..) => EntryKind::Regular,
        (_, true, _) => EntryKind::Directory,
        (.., true) => EntryKind::Symlink,
        _ => EntryKind::Other,
    }
}

fn file_error(error: io::Error) -> FileError {
    match error.kind() {
        io::ErrorKind::NotFound => FileError::NotFound,
        io::ErrorKind::NotADirectory => FileError::NotDirectory,
        kind => FileError::Io(kind.to_string()),
    }
}

//! The real file system.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use analysis::{Contents, Disk};
use nix::{EntryKind, FileError, limits};

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn read(&self, path: &str) -> Result<Contents, FileError> {
        let path = &system_path(path);
        let metadata = fs::symlink_metadata(path).map_err(file_error)?;
        match kind_of(metadata.file_type()) {
            EntryKind::Symlink => {
                Ok(Contents::Link(fs::read_link(path).map_err(file_error)?.to_string_lossy().into_owned()))
            }
            EntryKind::Directory => Err(FileError::IsDirectory),
            EntryKind::Other => Err(FileError::NotRegular),
            EntryKind::Regular if metadata.len() > limits::FILE_BYTES as u64 => Err(FileError::TooLarge),
            EntryKind::Regular => Ok(Contents::Bytes(fs::read(path).map_err(file_error)?)),
        }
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

    fn kind(&self, path: &str) -> Option<EntryKind> {
        fs::metadata(system_path(path)).ok().map(|metadata| kind_of(metadata.file_type()))
    }

    fn nix_files(&self, folder: &str) -> Vec<String> {
        nix_entries(folder).map(|entry| entry.path().to_string_lossy().into_owned()).collect()
    }

    fn is_utf8(&self, path: &str) -> bool {
        system_path(path).to_str().is_some()
    }
}

/// The `.nix` files in and below `folder` that are not ignored or hidden.
pub(crate) fn nix_entries(folder: &str) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let walk =
        ignore::WalkBuilder::new(system_path(folder)).require_git(false).build().filter_map(Result::ok);
    walk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()) && is_nix(entry.path()))
}

/// Analysis has paths as text, with U+FFFD for bytes that are not UTF-8. This finds the file that one stands for.
pub(crate) fn system_path(path: &str) -> PathBuf {
    if !path.contains(char::REPLACEMENT_CHARACTER) {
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

fn is_nix(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "nix")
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

//! The real file system.

use std::{fs, io, path::Path};

use analysis::{Contents, Disk};
use nix::{EntryKind, FileError, limits};

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn read(&self, path: &str) -> Result<Contents, FileError> {
        let metadata = fs::symlink_metadata(path).map_err(file_error)?;
        match kind_of(metadata.file_type()) {
            EntryKind::Symlink => {
                Ok(Contents::Link(fs::read_link(path).map_err(file_error)?.to_string_lossy().into_owned()))
            }
            EntryKind::Directory => Err(FileError::IsDirectory),
            EntryKind::Other => Err(FileError::NotRegular),
            EntryKind::Regular if metadata.len() > limits::FILE_BYTES as u64 => Err(FileError::TooLarge),
            EntryKind::Regular => {
                Ok(Contents::Text(String::from_utf8_lossy(&fs::read(path).map_err(file_error)?).into_owned()))
            }
        }
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        let describe = |entry: fs::DirEntry| {
            Ok((entry.file_name().to_string_lossy().into_owned(), kind_of(entry.file_type()?)))
        };
        let mut entries: Vec<_> = fs::read_dir(path)
            .and_then(|entries| entries.map(|entry| describe(entry?)).collect())
            .map_err(file_error)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        fs::metadata(path).ok().map(|metadata| kind_of(metadata.file_type()))
    }

    fn nix_files(&self, folder: &str) -> Vec<String> {
        let walk = ignore::WalkBuilder::new(folder).require_git(false).build().filter_map(Result::ok);
        let files =
            walk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()) && is_nix(entry.path()));
        files.filter_map(|entry| entry.into_path().into_os_string().into_string().ok()).collect()
    }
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

//! The file system as it would be with a revision checked out.

use std::{path::Path, sync::Arc};

use analysis::{Disk, GitStatus, Metadata, Repository};
use gix::object::tree::EntryKind as Mode;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use nix::{EntryKind, FileError};

use super::{
    Revision,
    tree::{Blob, Entry, NOT_FETCHED, Tree, kind_of},
};
use crate::{disk::RealDisk, git::Git};

/// What a checkout would leave alone comes from the real disk: all outside the repository, and what Git ignores.
#[derive(Clone)]
pub(crate) struct RevisionDisk(Arc<Shared>);

struct Shared {
    tree: Tree,
    working: Git,
    /// The paths that stand in for flake inputs, which are the same for both sides.
    overrides: Vec<String>,
    /// The settings file that the user named. The real one serves if the revision has none there.
    settings: Option<String>,
}

/// Where a path is served from.
enum Served<'t> {
    Real,
    Folder(&'t [(String, EntryKind)]),
    Blob(&'t Blob),
}

impl RevisionDisk {
    pub(crate) fn new(
        Revision { repository, folder, commit }: &Revision,
        mut overrides: Vec<String>,
        settings: Option<String>,
    ) -> anyhow::Result<RevisionDisk> {
        overrides.retain(|path| !Path::new(folder).starts_with(path));
        let (tree, working) = (Tree::read(repository, folder, *commit)?, Git::open(folder)?);
        Ok(RevisionDisk(Arc::new(Shared { tree, working, overrides, settings })))
    }

    /// Whether the working tree has just the revision's files, apart from those that Git ignores.
    pub(crate) fn is_checked_out(&self) -> bool {
        self.0.tree.entries.iter().all(|(path, entry)| match entry {
            Entry::Blob(blob) if blob.is_checked_out(path) => true,
            Entry::Blob(blob) => {
                let untimed = |metadata| Metadata { modified: None, ..metadata };
                RealDisk.metadata(path).map(untimed) == self.metadata(path).map(untimed)
                    && (blob.mode == Mode::Link || RealDisk.read(path) == blob.read())
            }
            Entry::Folder(_) => RealDisk.read_dir(path) == self.read_dir(path),
            Entry::Unfetched => false,
        })
    }

    fn serve(&self, path: &str) -> Result<Served<'_>, FileError> {
        let Shared { tree, working, overrides, settings } = &*self.0;
        let is_within = |folder: &str| Path::new(path).starts_with(folder);
        if !is_within(working.folder()) || overrides.iter().any(|folder| is_within(folder)) {
            return Ok(Served::Real);
        }
        match tree.entries.get(path) {
            Some(Entry::Blob(blob)) if blob.is_checked_out(path) => Ok(Served::Real),
            Some(Entry::Blob(blob)) => Ok(Served::Blob(blob)),
            Some(Entry::Folder(listing)) => Ok(Served::Folder(listing)),
            Some(Entry::Unfetched) => Err(NOT_FETCHED),
            None => match Path::new(path).ancestors().find_map(|above| tree.entries.get(above.to_str()?)) {
                Some(Entry::Unfetched) => Err(NOT_FETCHED),
                Some(Entry::Blob(_)) => Err(FileError::NotDirectory),
                _ if settings.as_deref() == Some(path) || self.is_left_alone(path) => Ok(Served::Real),
                _ => Err(FileError::NotFound),
            },
        }
    }

    /// For a path that the revision lacks.
    fn is_left_alone(&self, path: &str) -> bool {
        let Shared { tree, working, .. } = &*self.0;
        let is_ignored = |is_folder| working.status(path, is_folder) == GitStatus::Ignored;
        path.strip_suffix("/.git").is_some_and(|folder| tree.repositories.iter().any(|it| it == folder))
            || RealDisk.metadata(path).is_ok_and(|real| is_ignored(real.kind == EntryKind::Directory))
    }

    /// The patterns of the `.ignore` file in `folder`.
    fn ignore_file(&self, folder: &Path) -> Option<Gitignore> {
        let path = folder.join(".ignore");
        let Entry::Blob(blob) = self.0.tree.entries.get(path.to_str()?)? else { return None };
        let mut patterns = GitignoreBuilder::new(folder);
        String::from_utf8_lossy(&blob.read().ok()?)
            .lines()
            .for_each(|line| _ = patterns.add_line(None, line));
        patterns.build().ok()
    }
}

impl Disk for RevisionDisk {
    fn metadata(&self, path: &str) -> Result<Metadata, FileError> {
        match self.serve(path)? {
            Served::Real => RealDisk.metadata(path),
            Served::Folder(_) => Ok(Metadata {
                kind: EntryKind::Directory,
                target: None,
                size: 0,
                is_executable: false,
                modified: None,
            }),
            Served::Blob(blob) => {
                let target = (blob.mode == Mode::Link).then(|| blob.read()).transpose()?;
                Ok(Metadata {
                    kind: kind_of(blob.mode),
                    target: target.map(|target| String::from_utf8_lossy(&target).into_owned()),
                    size: blob.size()?,
                    is_executable: blob.mode == Mode::BlobExecutable,
                    modified: None,
                })
            }
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, FileError> {
        match self.serve(path)? {
            Served::Real => RealDisk.read(path),
            Served::Folder(_) => Err(FileError::IsDirectory),
            Served::Blob(blob) => blob.read(),
        }
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        let listing = match self.serve(path)? {
            Served::Real => return RealDisk.read_dir(path),
            Served::Folder(listing) => listing,
            Served::Blob(_) => return Err(FileError::NotDirectory),
        };
        let mut entries = RealDisk.read_dir(path).unwrap_or_default();
        entries.retain(|(name, _)| {
            listing.binary_search_by(|(other, _)| other.cmp(name)).is_err()
                && self.is_left_alone(&format!("{path}/{name}"))
        });
        entries.extend_from_slice(listing);
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn nix_files(&self, folder: &str, _: Option<Arc<dyn Repository>>) -> Vec<String> {
        let patterns = Path::new(folder).ancestors().skip(1).filter_map(|above| self.ignore_file(above));
        let (mut files, mut pending) = (Vec::new(), vec![(folder.to_owned(), Vec::from_iter(patterns))]);
        // The patterns are innermost first.
        while let Some((folder, mut patterns)) = pending.pop() {
            let Some(Entry::Folder(listing)) = self.0.tree.entries.get(&folder) else { continue };
            patterns.splice(..0, self.ignore_file(folder.as_ref()));
            for (name, kind) in listing.iter().filter(|(name, _)| !name.starts_with('.')) {
                let (path, is_folder) = (format!("{folder}/{name}"), *kind == EntryKind::Directory);
                let verdict = patterns.iter().map(|it| it.matched(&path, is_folder)).find(|it| !it.is_none());
                match verdict.is_some_and(|verdict| verdict.is_ignore()) {
                    false if is_folder => pending.push((path, patterns.clone())),
                    false if name.ends_with(".nix") => files.push(path),
                    _ => {}
                }
            }
        }
        files
    }

    fn is_utf8(&self, path: &str) -> bool {
        RealDisk.is_utf8(path)
    }

    fn repository(&self, folder: &str) -> Option<Arc<dyn Repository>> {
        match self.0.tree.repositories.iter().any(|it| it == folder) {
            true => Some(Arc::new(Committed { disk: self.clone(), folder: folder.to_owned() })),
            false => RealDisk.repository(folder),
        }
    }

    fn store(&self) -> String {
        RealDisk.store()
    }
}

/// A repository that tracks what the revision has.
struct Committed {
    disk: RevisionDisk,
    folder: String,
}

impl Repository for Committed {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn status(&self, path: &str, is_folder: bool) -> GitStatus {
        let Shared { tree, working, .. } = &*self.disk.0;
        if tree.entries.contains_key(path) { GitStatus::Tracked } else { working.status(path, is_folder) }
    }

    fn hcl_files(&self) -> Vec<String> {
        let files = self.disk.0.tree.entries.iter().filter(|(path, entry)| {
            matches!(entry, Entry::Blob(_))
                && analysis::is_hcl(path)
                && Path::new(path).starts_with(&self.folder)
        });
        let mut files = Vec::from_iter(files.map(|(path, _)| path.clone()));
        files.sort();
        files
    }

    fn is_outdated(&self) -> bool {
        false
    }
}

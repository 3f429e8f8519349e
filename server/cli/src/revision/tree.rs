//! The files of a commit and of its submodules, under the paths that they have in the working tree.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Result, anyhow, ensure};
use gix::{
    ObjectId,
    index::entry::{Stat, stat},
    object::tree::EntryKind as Mode,
};
use nix::{EntryKind, FileError};

use crate::disk::system_path;

/// A few objects that name each other many times can stand for more files than any disk holds.
const MOST_ENTRIES: usize = 2_000_000;

pub(super) enum Entry {
    /// With its entries, sorted by name.
    Folder(Vec<(String, EntryKind)>),
    Blob(Blob),
    /// A submodule that is checked out, but lacks the commit.
    Unfetched,
}

pub(super) struct Blob {
    objects: Arc<Objects>,
    id: ObjectId,
    pub(super) mode: Mode,
    /// What Git last saw of the file in the working tree, if it then held this blob.
    checked_out: Option<Stat>,
}

struct Objects(Mutex<gix::Repository>);

impl Objects {
    fn lock(&self) -> MutexGuard<'_, gix::Repository> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Blob {
    /// Whether the working tree's file at `path` still is this blob. That file is then the better one to read, since
    /// Git has decrypted it or converted its line ends, as it has for the other side.
    pub(super) fn is_checked_out(&self, path: &str) -> bool {
        let now =
            || Stat::from_fs(&gix::index::fs::Metadata::from_path_no_follow(&system_path(path)).ok()?).ok();
        self.checked_out.is_some_and(|seen| now().is_some_and(|now| seen.matches(&now, precisely())))
    }

    pub(super) fn size(&self) -> Result<u64, FileError> {
        self.objects.lock().find_header(self.id).map(|header| header.size()).map_err(|_| NOT_FETCHED)
    }

    pub(super) fn read(&self) -> Result<Vec<u8>, FileError> {
        self.objects.lock().find_blob(self.id).map(|mut blob| blob.take_data()).map_err(|_| NOT_FETCHED)
    }
}

pub(super) const NOT_FETCHED: FileError =
    FileError::Forbidden("a file of the revision that Git has not fetched");

fn precisely() -> stat::Options {
    stat::Options { use_nsec: true, ..Default::default() }
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) entries: HashMap<String, Entry>,
    /// The working trees of the repository and of its submodules.
    pub(super) repositories: Vec<String>,
}

impl Tree {
    pub(super) fn read(repository: &gix::Repository, folder: &str, commit: ObjectId) -> Result<Tree> {
        let mut tree = Tree::default();
        tree.add(repository, folder, commit)?;
        Ok(tree)
    }

    fn add(&mut self, repository: &gix::Repository, root: &str, commit: ObjectId) -> Result<()> {
        let objects = Arc::new(Objects(Mutex::new(repository.clone())));
        let index = repository.index_or_empty().map_err(unreadable)?;
        let top = repository.find_commit(commit).map_err(unreadable)?.tree_id().map_err(unreadable)?.detach();
        self.repositories.push(root.to_owned());
        let mut pending = vec![(root.to_owned(), top)];
        while let Some((folder, id)) = pending.pop() {
            let mut listing = Vec::new();
            for entry in repository.find_tree(id).map_err(unreadable)?.iter() {
                let entry = entry.map_err(unreadable)?;
                let (name, id, mode) = (entry.filename().to_string(), entry.object_id(), entry.mode().kind());
                // Git checks out no such name.
                if matches!(&*name, "" | "." | "..")
                    || name.contains('/')
                    || name.eq_ignore_ascii_case(".git")
                {
                    continue;
                }
                let path = format!("{}/{name}", folder.trim_end_matches('/'));
                listing.push((name, kind_of(mode)));
                match mode {
                    Mode::Tree => pending.push((path, id)),
                    Mode::Commit => self.add_submodule(path, id)?,
                    Mode::Blob | Mode::BlobExecutable | Mode::Link => {
                        let staged = index.entry_by_path(path[root.len()..].trim_start_matches('/').into());
                        let staged = staged
                            .filter(|it| it.id == id && it.mode.to_tree_entry_mode() == Some(mode.into()));
                        let checked_out =
                            staged.map(|it| it.stat).filter(|it| !it.is_racy(index.timestamp(), precisely()));
                        self.entries.insert(
                            path,
                            Entry::Blob(Blob { objects: objects.clone(), id, mode, checked_out }),
                        );
                    }
                }
            }
            listing.sort_by(|a, b| a.0.cmp(&b.0));
            self.entries.insert(folder, Entry::Folder(listing));
            ensure!(
                self.entries.len() + pending.len() <= MOST_ENTRIES,
                "the revision has more than {MOST_ENTRIES} files and folders"
            );
        }
        Ok(())
    }

    fn add_submodule(&mut self, path: String, commit: ObjectId) -> Result<()> {
        let folder = system_path(&path);
        // A link in its place could lead to any repository.
        let is_there = folder.join(".git").exists() && folder.canonicalize().is_ok_and(|real| real == folder);
        let entry = match is_there.then(|| gix::open(&folder).ok()).flatten() {
            Some(repository) if repository.has_object(commit) => return self.add(&repository, &path, commit),
            // It is just as empty in the working tree.
            None if folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) => {
                Entry::Folder(Vec::new())
            }
            _ => Entry::Unfetched,
        };
        self.entries.insert(path, entry);
        Ok(())
    }
}

pub(super) fn kind_of(mode: Mode) -> EntryKind {
    match mode {
        Mode::Tree | Mode::Commit => EntryKind::Directory,
        Mode::Blob | Mode::BlobExecutable => EntryKind::Regular,
        Mode::Link => EntryKind::Symlink,
    }
}

fn unreadable(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("cannot read the revision's files: {error}")
}

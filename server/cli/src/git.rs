//! What Git tracks and ignores.

use std::{
    collections::BTreeSet,
    fs,
    ops::Bound,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use analysis::{GitStatus, Repository};
use gix::{index::entry::Mode, worktree::stack::state::ignore::Source};

use crate::disk::system_path;

pub(crate) struct Git {
    folder: String,
    /// Relative to `folder`. A submodule, and a folder that a sparse checkout leaves out, is one entry.
    tracked: BTreeSet<String>,
    excludes: Mutex<gix::worktree::Stack>,
    index: PathBuf,
    /// The time of the last index that was found to hold just `tracked`.
    index_time: Mutex<Option<SystemTime>>,
}

impl Git {
    pub(crate) fn open(folder: &str) -> anyhow::Result<Git> {
        let repository = gix::open(system_path(folder))?;
        let index_time = Mutex::new(modified(&repository.index_path()));
        let index = repository.index_or_empty()?;
        let paths = index.entries().iter().map(|entry| entry.path(&index).to_string());
        let excludes = repository.excludes(&index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
        Ok(Git {
            folder: folder.to_owned(),
            tracked: paths.map(|path| path.trim_end_matches('/').to_owned()).collect(),
            excludes: Mutex::new(excludes.detach()),
            index: repository.index_path(),
            index_time,
        })
    }

    fn tracks(&self, relative: &str, is_folder: bool) -> bool {
        let mut around = Path::new(relative).ancestors().filter_map(Path::to_str);
        let has_tracked_files = || {
            let inside = format!("{relative}/");
            let mut after = self.tracked.range::<str, _>((Bound::Included(&*inside), Bound::Unbounded));
            after.next().is_some_and(|path| path.starts_with(&inside))
        };
        relative.is_empty()
            || around.any(|path| self.tracked.contains(path))
            || is_folder && has_tracked_files()
    }
}

impl Repository for Git {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn status(&self, path: &str, is_folder: bool) -> GitStatus {
        let relative = path.strip_prefix(&self.folder).unwrap_or(path).trim_start_matches('/');
        if self.tracks(relative, is_folder) {
            return GitStatus::Tracked;
        }
        let mode = Some(if is_folder { Mode::DIR } else { Mode::FILE });
        let mut excludes = self.excludes.lock().unwrap_or_else(PoisonError::into_inner);
        match excludes.at_path(relative, mode, &gix::objs::find::Never) {
            Ok(entry) if !entry.is_excluded() => GitStatus::Untracked,
            // Breaking an ignore file must not lay open what it covers.
            _ => GitStatus::Ignored,
        }
    }

    fn hcl_files(&self) -> Vec<String> {
        let files = self.tracked.iter().filter(|path| analysis::is_hcl(path));
        files.map(|path| nix::normalize_path(&format!("{}/{path}", self.folder))).collect()
    }

    fn is_outdated(&self) -> bool {
        let mut known = self.index_time.lock().unwrap_or_else(PoisonError::into_inner);
        let now = modified(&self.index);
        // Even `git status` writes the index.
        let is_same = *known == now || Git::open(&self.folder).is_ok_and(|git| git.tracked == self.tracked);
        *known = if is_same { now } else { *known };
        !is_same
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

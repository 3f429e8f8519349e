//! Takes the two sides of a [`Diff`](crate::Diff).

use std::sync::Arc;

use super::Workspace;
use crate::{
    base::{
        Cancel, Cancelled,
        files::{
            Disk, FileCache,
            path::{is_within, parent},
        },
    },
    features::diff::Snapshot,
};

impl Workspace {
    /// A workspace with the same options over other files, such as those of a Git revision. It does not parse a file
    /// again that this one has read with the same text.
    pub fn with_disk(&self, disk: impl Disk + 'static) -> Workspace {
        Workspace {
            files: Arc::new(FileCache::beside(&self.files, Box::new(disk))),
            folders: self.folders.clone(),
            named: self.named.clone(),
            settings_file: self.settings_file.clone(),
            nomad_version: self.nomad_version,
            engines: Default::default(),
            cancel: self.cancel.clone(),
            layout: Default::default(),
        }
    }

    /// See [`set_cancel`](Self::set_cancel).
    pub fn cancel(&self) -> Cancel {
        self.cancel.clone()
    }

    /// The jobs of the project that `folder` lies in, and of those below it.
    pub fn snapshot(&mut self, folder: &str) -> Result<Snapshot, Cancelled> {
        let mut snapshot = Snapshot::default();
        for root in self.cover(&[folder.to_owned()]).0 {
            snapshot.add(self.engine(root), None)?;
        }
        Ok(snapshot)
    }

    /// Like [`snapshot`](Self::snapshot), for a comparison with `other`. It leaves out a project around `folder` that
    /// `other` does not have, whose jobs would all seem to be removed.
    pub fn snapshot_like(&mut self, folder: &str, other: &Snapshot) -> Result<Snapshot, Cancelled> {
        let mut roots = self.cover(&[folder.to_owned()]).0;
        roots.retain(|root| is_within(root.path(), folder));
        roots.extend(other.roots.iter().filter(|&root| self.root_of_folder(root.path()) == *root).cloned());
        let mut snapshot = Snapshot::default();
        roots.into_iter().try_for_each(|root| snapshot.add(self.engine(root), None))?;
        Ok(snapshot)
    }

    /// The jobs that the file at `path` defines. `None` if there are none.
    pub fn snapshot_of_file(&mut self, path: &str) -> Result<Option<Snapshot>, Cancelled> {
        let engine = self.engine_of_folder(parent(path));
        engine.open(path).and_then(|()| engine.refresh())?;
        let file = engine.vfs().start_of(path).file;
        if !engine.results().iter().flat_map(|result| &result.jobs).any(|job| job.defined_in.contains(&file))
        {
            return Ok(None);
        }
        let mut snapshot = Snapshot::default();
        snapshot.add(engine, Some(file)).map(|()| Some(snapshot))
    }
}

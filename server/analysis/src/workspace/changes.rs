//! Takes in changes to buffers and to the disk, and drops only what depends on them.

use nix::{EntryKind, syntax::Parse};

use super::Workspace;
use crate::{
    base::files::{
        Buffer, DiskChange, GitStatus,
        path::{file_name, is_hcl, join, parent},
    },
    project::Roots,
};

impl Workspace {
    /// Puts an editor's text in place of the file on disk. `parse` saves parsing it again.
    pub fn set_buffer(&mut self, path: &str, text: String, parse: Option<Parse>) {
        self.change_buffer(path, |workspace| workspace.files.set_buffer(path, text, parse));
    }

    /// Puts `text` in place of the file on disk. Unlike a buffer, it is judged alone even if it does not parse.
    pub fn replace_file(&mut self, path: &str, text: String) {
        self.change_buffer(path, |workspace| {
            workspace.files.set_buffer(path, text, None);
            workspace.files.stop_holding_back(path);
        });
    }

    pub fn close_buffer(&mut self, path: &str) {
        self.disk_changed(path);
        self.restore_buffer(path, None);
    }

    pub(super) fn restore_buffer(&mut self, path: &str, buffer: Option<Buffer>) {
        self.change_buffer(path, |workspace| workspace.files.restore_buffer(path, buffer));
    }

    fn change_buffer(&mut self, path: &str, change: impl FnOnce(&mut Workspace)) {
        // While the text is broken, evaluation goes on using the last one that parsed. An open file may be read
        // even where a closed one may not.
        let seen = |workspace: &Workspace| {
            let is_readable = workspace.projects().map(|project| project.vfs.resolve(path).is_ok());
            (workspace.files.read_code(path).ok(), is_readable.collect::<Vec<_>>())
        };
        let ((old, was_readable), had_buffer) = (seen(self), self.files.has_buffer(path));
        change(self);
        let (new, is_readable) = seen(self);
        let is_listed = self.projects().any(|project| project.lists(path));
        let is_walked = || is_listed && self.files.has_buffer(path) || !path.ends_with(".nix");
        if had_buffer != self.files.has_buffer(path) && !is_walked() {
            self.forget_layout();
        }
        match (old, new) {
            (Some(old), Some(new)) if old.text == new.text && was_readable == is_readable => {}
            (Some(_), Some(_)) => _ = self.note(&DiskChange::Contents(path.into())),
            _ => {
                self.note(&DiskChange::Presence(path.into()));
                self.note(&DiskChange::Contents(parent(path).into()));
            }
        }
    }

    /// Takes note that a file or a folder was created, changed or deleted. Says whether findings may have changed.
    pub fn disk_changed(&mut self, path: &str) -> bool {
        let path = &self
            .files
            .resolve(parent(path))
            .map_or(path.to_owned(), |folder| join(&folder, file_name(path)));
        if parent(path).split('/').any(|name| name == ".git") {
            return self.notice_new_index();
        }
        let mut changes = self.files.reread(path);
        // Text that parses and has been saved is meant as it stands.
        let parses =
            self.files.has_buffer(path) && self.files.read(path).is_ok_and(|it| it.parse().error().is_none());
        if parses && self.files.stop_holding_back(path) {
            changes.push(DiskChange::Contents(path.as_str().into()));
        }
        let is_affected = changes.iter().filter(|change| self.note(change)).count() > 0;
        tracing::debug!(path, is_affected, "changed on disk");
        if Roots::is_ignore_file(path) {
            self.files.forget_repositories();
            self.forget_projects();
            return true;
        }
        let is_unlisted = path.ends_with(".nix") && !self.projects().any(|project| project.lists(path))
            || is_hcl(path) && !self.projects().any(|project| project.hcl_files.contains(path));
        let may_add_files = (is_unlisted || self.files.kind(path) == Some(EntryKind::Directory))
            && self.files.git_status(path) != Some(GitStatus::Ignored);
        if may_add_files {
            self.forget_layout();
        }
        is_affected || may_add_files
    }

    /// Looks for changes that nobody has reported, among all that was read. Says whether findings may have changed.
    pub fn poll(&mut self) -> bool {
        let outdated = self.files.outdated_paths();
        (outdated.iter().filter(|path| self.disk_changed(path)).count() > 0) | self.notice_new_index()
    }

    fn notice_new_index(&mut self) -> bool {
        let is_outdated = self.files.has_outdated_repository();
        if is_outdated {
            self.files.forget_repositories();
            self.forget_projects();
        }
        is_outdated
    }

    /// Says whether findings may have changed.
    fn note(&mut self, change: &DiskChange) -> bool {
        let is_settings = |path: &str| {
            let file = Some(self.files.start_of(path).file);
            self.projects().any(|project| project.settings.file == file)
        };
        let moves_files = match change {
            DiskChange::Contents(path) | DiskChange::Presence(path)
                if Roots::is_marker(path) || is_settings(path) =>
            {
                self.files.forget_repositories();
                self.forget_projects();
                return true;
            }
            DiskChange::Contents(_) => false,
            DiskChange::Presence(path) => self.projects().any(|project| project.lists(path)),
            DiskChange::Link => true,
        };
        if moves_files {
            self.forget_layout();
        }
        self.engines
            .values_mut()
            .filter_map(|engine| engine.project.note_change(change).then_some(()))
            .count()
            > 0
            || moves_files
    }
}

//! What the analysis thread knows of the editor: its folders, its open files and what changed in them.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    path::Path,
};

use analysis::{Cancel, Finding, Workspace};
use nix::syntax::{self, Document};
use tokio::runtime::Handle;
use tower_lsp::{Client, lsp_types::*};

use super::{
    capabilities::Features,
    changes::{Baselines, Lenses},
    convert::{self, Places},
    diagnostics::Publisher,
    preferences::Preferences,
    progress::Progress,
    queue::{IdleTask, survive},
};
use crate::{disk::RealDisk, paths::without_links};

pub(super) struct Session {
    pub(super) workspace: Workspace,
    pub(super) features: Features,
    pub(super) preferences: Preferences,
    pub(super) baselines: Baselines,
    pub(super) lenses: Lenses,
    /// The requests that wait until nothing else is to do.
    pub(super) idle_tasks: VecDeque<IdleTask>,
    open: OpenFiles,
    /// The open files whose edits the workspace has not seen.
    edited: BTreeSet<String>,
    folders: Vec<Folder>,
    has_watchers: bool,
    needs_check: bool,
    /// Whether the next check may have a project to read for the first time.
    is_loading: bool,
    publisher: Publisher,
    progress: Progress,
}

/// A folder that is open in the editor.
pub(super) struct Folder {
    /// Without links.
    pub(super) path: String,
    /// As the client spells it.
    pub(super) written: String,
}

/// By path, since one file's URI has many spellings.
pub(super) type OpenFiles = BTreeMap<String, OpenFile>;

pub(super) struct OpenFile {
    /// As the client spells it.
    pub(super) uri: Url,
    pub(super) version: i32,
    pub(super) document: Document,
}

impl Session {
    pub(super) fn new(client: Client, runtime: Handle, progress: Progress) -> Session {
        Session {
            workspace: Workspace::new(RealDisk),
            features: Features::default(),
            preferences: Preferences::default(),
            baselines: Baselines::default(),
            lenses: Lenses::new(client.clone(), runtime),
            idle_tasks: VecDeque::new(),
            open: OpenFiles::new(),
            edited: BTreeSet::new(),
            folders: Vec::new(),
            has_watchers: false,
            needs_check: false,
            is_loading: true,
            publisher: Publisher::new(client),
            progress,
        }
    }

    pub(super) fn initialize(&mut self, features: Features, folders: Vec<String>) {
        self.features = features;
        self.set_folders(folders, &[]);
    }

    pub(super) fn set_preferences(&mut self, preferences: Preferences) {
        self.needs_check |= preferences.syntax_errors != self.preferences.syntax_errors;
        if preferences.code_lens != self.preferences.code_lens {
            self.lenses.refresh(self.features);
        }
        self.preferences = preferences;
    }

    pub(super) fn rely_on_watchers(&mut self) {
        self.has_watchers = true;
    }

    pub(super) fn change_folders(&mut self, added: Vec<String>, removed: &[String]) {
        self.set_folders(added, removed);
        self.is_loading = true;
        self.schedule_check();
    }

    fn set_folders(&mut self, added: Vec<String>, removed: &[String]) {
        self.folders.retain(|folder| !removed.contains(&folder.written));
        for written in added {
            let path = without_links(written.as_ref()).unwrap_or_else(|_| written.clone());
            // Nobody was watching it.
            self.workspace.disk_changed(&path);
            self.folders.push(Folder { path, written });
        }
        self.workspace.set_paths(self.folders.iter().map(|folder| folder.path.clone()).collect(), None);
    }

    pub(super) fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        let Some(path) = convert::path(&uri) else { return };
        self.reread_unless_watched(&path);
        self.open.insert(path.clone(), OpenFile { uri, version, document: Document::new(&text) });
        self.is_loading = true;
        self.text_changed(path);
        // If the first edit breaks the syntax, this is the text whose findings stay.
        self.flush_edits();
    }

    pub(super) fn edit(
        &mut self,
        id: &VersionedTextDocumentIdentifier,
        changes: &[TextDocumentContentChangeEvent],
    ) {
        let Some(path) = self.path_of(&id.uri) else { return };
        let Some(file) = self.open.get_mut(&path) else { return };
        file.version = id.version;
        for change in changes {
            match change.range.map(|range| [range.start, range.end].map(convert::position)) {
                Some([start, end]) => file.document.edit(start, end, self.features.encoding, &change.text),
                None => file.document = Document::new(&change.text),
            }
        }
        self.text_changed(path);
    }

    fn text_changed(&mut self, path: String) {
        self.publisher.mark_edited(path.clone());
        self.edited.insert(path);
        self.schedule_check();
    }

    /// Hands the workspace the edited files, each with one reparse however many edits it had.
    pub(super) fn flush_edits(&mut self) {
        while let Some(path) = self.edited.pop_first() {
            let Some(OpenFile { document, .. }) = self.open.get_mut(&path) else { continue };
            if is_nix(&path) {
                let (text, parse) = document.snapshot();
                self.workspace.set_buffer(&path, text, Some(parse));
            } else {
                self.workspace.set_buffer(&path, document.rope().to_string(), None);
            }
        }
    }

    pub(super) fn save(&mut self, uri: &Url) {
        let Some(path) = self.path_of(uri) else { return };
        self.workspace.disk_changed(&path);
        self.reread_unless_watched(&path);
        // It may be a helper of the jobs in other open files.
        self.lenses.refresh(self.features);
        self.schedule_check();
    }

    pub(super) fn close(&mut self, uri: &Url) {
        if let Some((path, _)) = self.path_of(uri).and_then(|path| self.open.remove_entry(&path)) {
            self.workspace.close_buffer(&path);
            self.schedule_check();
        }
    }

    pub(super) fn files_changed(&mut self, paths: &[String]) {
        for path in paths {
            self.needs_check |= self.workspace.disk_changed(path);
        }
    }

    /// Clients watch only their own folders, follow no link, and leave out what their settings exclude.
    pub(super) fn poll(&mut self) {
        self.needs_check |= self.workspace.poll();
        if self.baselines.forget_outdated() {
            self.lenses.refresh(self.features);
        }
    }

    /// Forgets what was read of the project of `path`, if nobody reports its changes. Clients watch only their folders.
    fn reread_unless_watched(&mut self, path: &str) {
        let project = self.workspace.project_path(path);
        let folder = if project == path { nix::normalize_path(&format!("{path}/..")) } else { project };
        if !(self.has_watchers
            && self.folders.iter().any(|watched| Path::new(&folder).starts_with(&watched.path)))
        {
            self.workspace.disk_changed(&folder);
        }
        self.poll();
    }

    /// An open file keeps the path that it was opened with, which also spares following its links at each keystroke.
    pub(super) fn path_of(&self, uri: &Url) -> Option<String> {
        let open = self.open.iter().find(|(_, file)| file.uri == *uri);
        open.map(|(path, _)| path.clone()).or_else(|| convert::path(uri))
    }

    /// The path and the byte offset of a place in an open file.
    pub(super) fn cursor(&self, at: &TextDocumentPositionParams) -> Option<(String, usize)> {
        let path = self.path_of(&at.text_document.uri)?;
        let rope = self.open.get(&path)?.document.rope();
        Some((path, syntax::offset_of(rope, convert::position(at.position), self.features.encoding)))
    }

    pub(super) fn places(&self) -> Places<'_> {
        Places::new(&self.open, &self.folders, self.features)
    }

    pub(super) fn schedule_check(&mut self) {
        self.needs_check = true;
    }

    pub(super) fn needs_check(&self) -> bool {
        self.needs_check
    }

    /// Brings the client's diagnostics up to date. If it is cancelled, the check is still needed.
    pub(super) fn check(&mut self, cancel: &Cancel) {
        // Cleared first, so that a check that panics is not tried again until something changes.
        self.needs_check = false;
        self.flush_edits();
        if self.is_loading && self.features.progress {
            self.progress.begin();
        }
        let paths = self.paths_to_check();
        self.workspace.set_cancel(cancel.clone());
        self.preview();
        // After a panic, no findings are better than ones that no longer follow the text.
        let findings = survive(|| self.workspace.findings(&paths)).unwrap_or_else(|| Ok(Vec::new()));
        let published = findings.and_then(|mut findings| {
            self.is_loading = false;
            self.progress.end();
            findings.retain(|finding| self.shows(finding));
            let places = Places::new(&self.open, &self.folders, self.features);
            self.publisher.publish(&findings, &self.open, places, cancel)
        });
        self.needs_check = published.is_err();
    }

    pub(super) fn warm_up(&mut self, cancel: &Cancel) {
        self.workspace.set_cancel(cancel.clone());
        self.workspace.warm_up();
    }

    /// Shows an edited helper's own findings before the many jobs that use it are checked.
    fn preview(&mut self) {
        for path in self.publisher.edited() {
            if let Some(findings) = survive(|| self.workspace.preview(&path)).flatten() {
                let findings = findings.iter().filter(|finding| self.shows(finding)).collect();
                let mut places = Places::new(&self.open, &self.folders, self.features);
                self.publisher.publish_file(path, findings, &self.open, &mut places);
            }
        }
    }

    fn shows(&self, finding: &Finding) -> bool {
        self.preferences.syntax_errors || finding.code != "syntax-error"
    }

    pub(super) fn paths_to_check(&mut self) -> Vec<String> {
        let projects = self.open.keys().filter_map(|path| {
            Some(self.workspace.project_path(path)).filter(|project| project != path || is_nix(path))
        });
        let paths: BTreeSet<_> =
            projects.chain(self.folders.iter().map(|folder| folder.path.clone())).collect();
        paths.into_iter().collect()
    }
}

fn is_nix(path: &str) -> bool {
    path.ends_with(".nix")
}

//! The state that outlives one question: files, projects and their last results.

mod fix;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, atomic::AtomicBool},
};

use nix::{EntryKind, Files, Source, syntax::Parse};

use crate::{
    Completions, Disk, Edit, Finding, Hover, InlayHint, Location, Refusal, RenderError, RenderedJob, Report,
    Selection, Symbol, SymbolMatch,
    disk::{is_within, parent},
    ide,
    project::{Live, Project, Root, Roots},
    render, report, rules,
    vfs::Vfs,
};

/// The cancel flag was set before the answer was complete.
#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Paths are absolute and [normalized](nix::normalize_path). Offsets are bytes of a file's current text.
pub struct Workspace {
    vfs: Arc<Vfs>,
    folders: Vec<String>,
    settings_file: Option<String>,
    projects: BTreeMap<Root, Project>,
    /// Apart from the projects, which threads share.
    live: BTreeMap<Root, Option<Live>>,
    /// The projects that each path given to [`check`](Self::check) has files of.
    roots_within: BTreeMap<String, BTreeSet<Root>>,
    roots_of_folders: BTreeMap<String, Root>,
}

impl Workspace {
    pub fn new(disk: impl Disk + 'static) -> Workspace {
        Workspace {
            vfs: Arc::new(Vfs::new(Box::new(disk))),
            folders: Vec::new(),
            settings_file: None,
            projects: BTreeMap::new(),
            live: BTreeMap::new(),
            roots_within: BTreeMap::new(),
            roots_of_folders: BTreeMap::new(),
        }
    }

    /// Sets the folders that count as projects where no flake, settings file or repository marks one.
    pub fn set_folders(&mut self, folders: Vec<String>) {
        self.folders = folders;
        self.forget_layout();
    }

    /// Has every project use the settings file at `path` instead of its own.
    pub fn set_settings_file(&mut self, path: String) {
        self.settings_file = Some(path);
        self.forget_layout();
    }

    /// Puts an editor's text in place of the file on disk. `parse` saves parsing it again.
    pub fn set_buffer(&mut self, path: &str, text: String, parse: Option<Parse>) {
        let is_new = self.vfs.read(path).is_err();
        let evaluated = self.vfs.read_code(path).ok();
        self.vfs.set_buffer(path, text, parse);
        // While the text is broken, evaluation goes on using the last one that parsed.
        let unchanged =
            evaluated.zip(self.vfs.read_code(path).ok()).is_some_and(|(old, new)| old.text == new.text);
        let unlisted = path.ends_with(".nix") && !self.projects.values().any(|project| project.lists(path));
        if is_new || unlisted || Roots::is_marker(path) && !unchanged {
            self.forget_layout();
        } else if !unchanged {
            self.projects.values_mut().for_each(|project| project.file_changed(path));
        }
    }

    /// Puts `text` in place of the file on disk. Unlike a buffer, it is judged alone even if it does not parse.
    pub fn replace_file(&mut self, path: &str, text: String) {
        self.vfs.set_buffer(path, text, None);
        self.vfs.stop_holding_back(path);
        self.forget_layout();
    }

    pub fn close_buffer(&mut self, path: &str) {
        self.vfs.close_buffer(path);
        self.disk_changed(path);
    }

    /// Takes note that a file or a folder was created, changed or deleted.
    pub fn disk_changed(&mut self, path: &str) {
        self.vfs.forget(path);
        let still_listed = self.projects.values().any(|project| project.lists(path))
            && self.vfs.kind(path) == Some(EntryKind::Regular);
        if still_listed && !Roots::is_marker(path) {
            self.projects.values_mut().for_each(|project| project.file_changed(path));
        } else {
            self.forget_layout();
        }
    }

    fn forget_layout(&mut self) {
        self.projects.clear();
        self.live.clear();
        self.roots_within.clear();
        self.roots_of_folders.clear();
    }

    /// Judges each of `paths` within its project, and gives the findings that lie in them and the jobs' counts.
    pub fn check(&mut self, paths: &[String], cancel: &AtomicBool) -> Result<Report, Cancelled> {
        let mut report = Report { findings: self.findings(paths, cancel)?, ..Report::default() };
        for root in self.roots_of(paths) {
            let (project, vfs) = self.project(root);
            report.count_jobs(vfs, &project.settings, project.outcomes(), paths);
            report.findings.extend(paths.iter().filter_map(|path| project.syntax_error(vfs, path)));
        }
        Ok(report.sorted())
    }

    /// The findings of a [`check`](Self::check). After a local edit, this takes no longer in a large project.
    pub fn findings(&mut self, paths: &[String], cancel: &AtomicBool) -> Result<Vec<Finding>, Cancelled> {
        let mut findings = Vec::new();
        for root in self.roots_of(paths) {
            // A file that is asked for by name is checked even where a walk would pass it over.
            let is_own_file = |path: &&String| {
                self.roots_within[*path].contains(&root) && self.vfs.kind(path) == Some(EntryKind::Regular)
            };
            let named: Vec<_> = paths.iter().filter(is_own_file).collect();
            let (project, vfs) = self.project(root.clone());
            named.into_iter().for_each(|path| project.adopt(vfs, path));
            self.refresh_locally(&root);
            let (project, vfs) = self.project(root);
            project.refresh(vfs, cancel)?;
            findings.extend(report::findings(vfs, &project.settings, project.outcomes(), paths));
        }
        Ok(Report { findings, ..Report::default() }.sorted().findings)
    }

    /// The likely findings of the file at `path`, from a few of the jobs that use it. `None` unless the file was
    /// edited and so many jobs use it that the real ones will take a while.
    pub fn preview(&mut self, path: &str, cancel: &AtomicBool) -> Option<Vec<Finding>> {
        let root = self.root_of_file(path);
        if self.refresh_locally(&root) {
            return None;
        }
        let (project, vfs) = (self.projects.get(&root)?, &*self.vfs);
        let outcomes = project.sample(vfs, vfs.read(path).ok()?.id, cancel)?;
        let mut findings = report::findings(vfs, &project.settings, &outcomes, &[path.to_owned()]);
        findings.retain(|finding| {
            *finding.at.source.path == *path && finding.code != rules::UNUSED_SUPPRESSION.code
        });
        Some(Report { findings, ..Report::default() }.sorted().findings)
    }

    fn refresh_locally(&mut self, root: &Root) -> bool {
        let live = self.live.entry(root.clone()).or_default();
        self.projects.get_mut(root).is_some_and(|project| project.refresh_locally(&self.vfs, live))
    }

    fn roots_of(&mut self, paths: &[String]) -> BTreeSet<Root> {
        paths.iter().flat_map(|path| self.roots_within(path)).collect()
    }

    /// The current text of the file at `path`.
    pub fn source(&self, path: &str) -> Option<Arc<Source>> {
        self.vfs.read(path).ok()
    }

    /// Whether the settings of its project exclude the file at `path`.
    pub fn excludes(&mut self, path: &str) -> bool {
        self.project_of_file(path).0.settings.excludes(path)
    }

    /// The folder of the project that the file at `path` belongs to, or the file itself if it stands alone.
    pub fn project_path(&self, path: &str) -> String {
        match Roots::new(&self.vfs, &self.folders).of_folder(parent(path)) {
            Root::Tree(folder) => folder,
            Root::Folder(_) => path.to_owned(),
        }
    }

    /// The JSON that nix-nomad gives for each job of the project folder or root module at `path`.
    pub fn render(
        &mut self,
        path: &str,
        selection: &Selection,
    ) -> Result<BTreeMap<String, serde_json::Value>, RenderError> {
        let is_folder = self.vfs.kind(path) == Some(EntryKind::Directory);
        let root =
            Roots::new(&self.vfs, &self.folders).of_folder(if is_folder { path } else { parent(path) });
        let (project, vfs) = self.project(root);
        if !is_folder {
            project.adopt(vfs, path);
        }
        render::render(project, vfs, path, selection)
    }

    pub fn complete(&mut self, path: &str, offset: usize) -> Option<Completions> {
        let (project, vfs) = self.project_of_file(path);
        ide::complete(project, vfs, path, offset)
    }

    pub fn hover(&mut self, path: &str, offset: usize) -> Option<Hover> {
        let (project, vfs) = self.project_of_file(path);
        ide::hover(project, vfs, path, offset)
    }

    pub fn definition(&mut self, path: &str, offset: usize) -> Vec<Location> {
        let (project, vfs) = self.project_of_file(path);
        ide::definition(project, vfs, path, offset)
    }

    pub fn inlay_hints(&mut self, path: &str) -> Vec<InlayHint> {
        let (project, vfs) = self.project_of_file(path);
        ide::inlay_hints(project, vfs, path)
    }

    pub fn document_symbols(&mut self, path: &str) -> Vec<Symbol> {
        let (project, vfs) = self.project_of_file(path);
        ide::document_symbols(project, vfs, path)
    }

    /// The jobs, groups and tasks of the projects at `paths` whose names match `query`, the shortest name first.
    pub fn search_symbols(&mut self, paths: &[String], query: &str) -> Vec<SymbolMatch> {
        let mut found = Vec::new();
        for root in self.roots_of(paths) {
            let (project, vfs) = self.project(root);
            found.extend(ide::project_symbols(project, vfs, query));
        }
        found.sort_by_cached_key(|symbol| (symbol.path.last().map(String::len), symbol.path.clone()));
        found
    }

    /// The name of the job whose text holds `offset`.
    pub fn job_at(&mut self, path: &str, offset: usize) -> Option<String> {
        let (project, vfs) = self.project_of_file(path);
        ide::job_at(project, vfs, path, offset)
    }

    /// The JSON of the job at `offset`, or of the file's only job. The error is a sentence for the user.
    pub fn render_job(&mut self, path: &str, offset: Option<usize>) -> Result<RenderedJob, String> {
        let (project, vfs) = self.project_of_file(path);
        ide::render_job(project, vfs, path, offset)
    }

    /// Like [`complete`](Self::complete), for only the names that Nomad reads inside a string.
    pub fn complete_in_string(&mut self, path: &str, offset: usize) -> Option<Completions> {
        let (project, vfs) = self.project_of_file(path);
        ide::names::complete_in_string(project, vfs, path, offset)
    }

    /// Where the port, volume, task, upstream or variable at `offset` occurs. `None` on anything else.
    pub fn references(&mut self, path: &str, offset: usize, with_definitions: bool) -> Option<Vec<Location>> {
        let (project, vfs) = self.project_of_file(path);
        ide::names::references(project, vfs, path, offset, with_definitions)
    }

    /// The text that stands for the port, volume, task or upstream at `offset`, and its name.
    pub fn prepare_rename(
        &mut self,
        path: &str,
        offset: usize,
    ) -> Option<Result<(Range<usize>, String), Refusal>> {
        let (project, vfs) = self.project_of_file(path);
        ide::names::prepare_rename(project, vfs, path, offset)
    }

    pub fn rename(&mut self, path: &str, offset: usize, new: &str) -> Option<Result<Vec<Edit>, Refusal>> {
        let (project, vfs) = self.project_of_file(path);
        ide::names::rename(project, vfs, path, offset, new)
    }

    /// The edits that turn the HCL block at `offset` into Nix.
    pub fn convert_pasted(&mut self, path: &str, offset: usize) -> Option<crate::Fix> {
        let (project, vfs) = self.project_of_file(path);
        ide::convert_pasted(project, vfs, path, offset)
    }

    fn project_of_file(&mut self, path: &str) -> (&mut Project, &Vfs) {
        let root = self.root_of_file(path);
        self.project(root)
    }

    fn root_of_file(&mut self, path: &str) -> Root {
        let find = || Roots::new(&self.vfs, &self.folders).of_folder(parent(path));
        self.roots_of_folders.entry(parent(path).to_owned()).or_insert_with(find).clone()
    }

    fn project(&mut self, root: Root) -> (&mut Project, &Vfs) {
        let project = self.projects.entry(root).or_insert_with_key(|root| {
            let files = Roots::new(&self.vfs, &self.folders).files_of(root);
            Project::new(&self.vfs, root, files, self.settings_file.as_deref())
        });
        (project, &self.vfs)
    }

    fn roots_within(&mut self, path: &str) -> BTreeSet<Root> {
        if let Some(known) = self.roots_within.get(path) {
            return known.clone();
        }
        let mut roots = Roots::new(&self.vfs, &self.folders);
        let mut found = BTreeSet::new();
        if self.vfs.kind(path) == Some(EntryKind::Directory) {
            for (root, files) in roots.group(self.vfs.nix_files(path)) {
                // The walk has already found all of a project that lies inside the folder.
                if matches!(&root, Root::Tree(folder) if is_within(folder, path))
                    && !self.projects.contains_key(&root)
                {
                    self.projects.insert(
                        root.clone(),
                        Project::new(&self.vfs, &root, files, self.settings_file.as_deref()),
                    );
                }
                found.insert(root);
            }
            found.insert(roots.of_folder(path));
        } else {
            found.insert(roots.of_folder(parent(path)));
        }
        self.roots_within.insert(path.to_owned(), found.clone());
        found
    }
}

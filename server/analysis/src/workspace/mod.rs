//! The state that outlives one question: files, projects and their last results.

mod changes;
mod fix;
mod layout;
mod models;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, atomic::AtomicBool},
};

use nix::{EntryKind, Source};

use self::layout::Layout;
use crate::{
    base::Cancelled,
    base::{
        Edit, Finding, Location,
        files::{Disk, FileCache, Named, path::parent},
    },
    features::{
        ide::{self, Completions, Hover, InlayHint, Refusal, RenderedJob, Symbol, SymbolMatch},
        render::{self, RenderError, Selection},
        report::{self, Report, Scope},
    },
    project::{Live, Membership, Project, Root},
    rules,
};

/// Paths are absolute, [normalized](nix::normalize_path) and without links. Offsets are bytes of a file's current
/// text.
pub struct Workspace {
    files: Arc<FileCache>,
    /// Those that count as projects where nothing marks one.
    folders: Vec<String>,
    named: Named,
    settings_file: Option<String>,
    projects: BTreeMap<Root, Project>,
    /// Apart from the projects, which threads share.
    live: BTreeMap<Root, Option<Live>>,
    layout: Layout,
}

impl Workspace {
    pub fn new(disk: impl Disk + 'static) -> Workspace {
        Workspace {
            files: Arc::new(FileCache::new(Box::new(disk))),
            folders: Vec::new(),
            named: Named::default(),
            settings_file: None,
            projects: BTreeMap::new(),
            live: BTreeMap::new(),
            layout: Layout::default(),
        }
    }

    /// Sets the files and folders that the user gave or opened, which any project may read. The folders count as
    /// projects where no flake, settings file or repository marks one, and so does the `working` folder.
    pub fn set_paths(&mut self, paths: Vec<String>, working: Option<String>) {
        let folders = paths.iter().filter(|path| self.files.kind(path) != Some(EntryKind::Regular));
        self.folders = folders.chain(&working).cloned().collect();
        self.named = Named { paths: paths.into_iter().collect(), working_folder: working };
        self.forget_projects();
    }

    /// Has every project use the settings file at `path` instead of its own.
    pub fn set_settings_file(&mut self, path: String) {
        self.settings_file = Some(path);
        self.forget_projects();
    }

    /// Judges each of `paths` within its project. Gives the findings that lie in them, every error of a job that a
    /// file there helps to define, and the jobs' counts.
    pub fn check(&mut self, paths: &[String], cancel: &AtomicBool) -> Result<Report, Cancelled> {
        let mut report = Report { findings: self.findings(paths, cancel)?, ..Report::default() };
        let (roots, scope) = self.cover(paths);
        for root in roots {
            let project = self.project(root);
            report.add_summary(project, &scope);
            report.findings.extend(paths.iter().filter_map(|path| project.syntax_error(path)));
        }
        Ok(report.sorted())
    }

    /// The findings of a [`check`](Self::check). After a local edit, this takes no longer in a large project.
    pub fn findings(&mut self, paths: &[String], cancel: &AtomicBool) -> Result<Vec<Finding>, Cancelled> {
        let mut findings = Vec::new();
        let (roots, scope) = self.cover(paths);
        for root in roots {
            self.refresh_locally(&root);
            let project = self.project(root);
            project.refresh(cancel)?;
            findings.extend(report::findings(project, project.results(), &scope));
        }
        Ok(Report { findings, ..Report::default() }.sorted().findings)
    }

    /// The likely findings of the file at `path`, from a few of the jobs that use it. `None` unless the file was
    /// edited and so many jobs use it that the real ones will take a while.
    pub fn preview(&mut self, path: &str, cancel: &AtomicBool) -> Option<Vec<Finding>> {
        let root = self.root_of_folder(parent(path));
        if self.refresh_locally(&root) {
            return None;
        }
        let project = self.projects.get(&root)?;
        let results = project.sample(self.files.start_of(path).file, cancel)?;
        let mut findings = report::findings(project, &results, &Scope::of(path));
        findings.retain(|finding| {
            *finding.at.source.path == *path && finding.code != rules::UNUSED_SUPPRESSION.code
        });
        Some(Report { findings, ..Report::default() }.sorted().findings)
    }

    fn refresh_locally(&mut self, root: &Root) -> bool {
        self.project(root.clone());
        let live = self.live.entry(root.clone()).or_default();
        self.projects.get_mut(root).is_some_and(|project| project.refresh_locally(live))
    }

    /// The current text of the file at `path`.
    pub fn source(&self, path: &str) -> Option<Arc<Source>> {
        self.files.read(path).ok()
    }

    /// The folder of the project that the file at `path` belongs to, or the file itself if it stands alone.
    pub fn project_path(&mut self, path: &str) -> String {
        match self.root_of_folder(parent(path)) {
            Root::Tree(folder) => folder,
            Root::Folder(_) => path.to_owned(),
        }
    }

    /// The JSON that nix-nomad gives for each job of the project folder or module at `path`.
    pub fn render(
        &mut self,
        path: &str,
        selection: &Selection,
    ) -> Result<BTreeMap<String, serde_json::Value>, RenderError> {
        let is_folder = self.files.kind(path) == Some(EntryKind::Directory);
        let root = self.root_of_folder(if is_folder { path } else { parent(path) });
        let project = self.project(root);
        if !is_folder {
            project.adopt(path, Membership::Asked);
        }
        render::render(project, path, selection)
    }

    pub fn complete(&mut self, path: &str, offset: usize) -> Option<Completions> {
        let (project, vfs) = self.project_of_file(path);
        ide::complete(project, &vfs, path, offset)
    }

    pub fn hover(&mut self, path: &str, offset: usize) -> Option<Hover> {
        let (project, vfs) = self.project_of_file(path);
        ide::hover(project, &vfs, path, offset)
    }

    pub fn definition(&mut self, path: &str, offset: usize) -> Vec<Location> {
        let (project, vfs) = self.project_of_file(path);
        ide::definition(project, &vfs, path, offset)
    }

    pub fn inlay_hints(&mut self, path: &str) -> Vec<InlayHint> {
        let (project, vfs) = self.project_of_file(path);
        ide::inlay_hints(project, &vfs, path)
    }

    pub fn document_symbols(&mut self, path: &str) -> Vec<Symbol> {
        let (project, vfs) = self.project_of_file(path);
        ide::document_symbols(project, &vfs, path)
    }

    /// The jobs, groups and tasks of the projects at `paths` whose names match `query`, the shortest name first.
    pub fn search_symbols(&mut self, paths: &[String], query: &str) -> Vec<SymbolMatch> {
        let mut found = Vec::new();
        for root in self.cover(paths).0 {
            let project = self.project(root);
            let vfs = project.vfs.clone();
            found.extend(ide::project_symbols(project, &vfs, query));
        }
        found.sort_by_cached_key(|symbol| (symbol.path.last().map(String::len), symbol.path.clone()));
        found
    }

    /// The name of the job whose text holds `offset`.
    pub fn job_at(&mut self, path: &str, offset: usize) -> Option<String> {
        let (project, vfs) = self.project_of_file(path);
        ide::job_at(project, &vfs, path, offset)
    }

    /// The JSON of the job at `offset`, or of the file's only job. The error is a sentence for the user.
    pub fn render_job(&mut self, path: &str, offset: Option<usize>) -> Result<RenderedJob, String> {
        let (project, vfs) = self.project_of_file(path);
        ide::render_job(project, &vfs, path, offset)
    }

    /// Like [`complete`](Self::complete), for only the names that Nomad reads inside a string.
    pub fn complete_in_string(&mut self, path: &str, offset: usize) -> Option<Completions> {
        let (project, vfs) = self.project_of_file(path);
        ide::complete_in_string(project, &vfs, path, offset)
    }

    /// Where the port, volume, task, upstream or variable at `offset` occurs. `None` on anything else.
    pub fn references(&mut self, path: &str, offset: usize, with_definitions: bool) -> Option<Vec<Location>> {
        let (project, vfs) = self.project_of_file(path);
        ide::references(project, &vfs, path, offset, with_definitions)
    }

    /// The text that stands for the port, volume, task or upstream at `offset`, and its name.
    pub fn prepare_rename(
        &mut self,
        path: &str,
        offset: usize,
    ) -> Option<Result<(Range<usize>, String), Refusal>> {
        let (project, vfs) = self.project_of_file(path);
        ide::prepare_rename(project, &vfs, path, offset)
    }

    pub fn rename(&mut self, path: &str, offset: usize, new: &str) -> Option<Result<Vec<Edit>, Refusal>> {
        let (project, vfs) = self.project_of_file(path);
        ide::rename(project, &vfs, path, offset, new)
    }

    /// The edits that turn the HCL block at `offset` into Nix.
    pub fn convert_pasted(&mut self, path: &str, offset: usize) -> Option<crate::base::Fix> {
        let (project, vfs) = self.project_of_file(path);
        ide::convert_pasted(project, &vfs, path, offset)
    }

    fn project_of_file(&mut self, path: &str) -> (&mut Project, Arc<crate::base::files::Vfs>) {
        let root = self.root_of_folder(parent(path));
        let project = self.project(root);
        let vfs = project.vfs.clone();
        (project, vfs)
    }
}

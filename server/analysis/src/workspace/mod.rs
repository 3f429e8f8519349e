//! The state that outlives one question: files, projects and their last results.

mod changes;
mod diff;
mod fix;
mod layout;
mod models;
mod requests;

use std::{collections::BTreeMap, sync::Arc};

use nix::{EntryKind, Source};
use schema::NomadVersion;

use self::layout::Layout;
use crate::{
    base::{
        Cancel, Cancelled, Finding,
        files::{Disk, FileCache, Named, path::parent},
    },
    engine::{Engine, Scope},
    features::{
        fixing::legacy,
        render,
        report::{self, Report},
        selection::{self, RenderError, Selection},
        show::{self, ShownTask, TaskSelection},
    },
    project::{Membership, Project, Root},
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
    nomad_version: Option<NomadVersion>,
    engines: BTreeMap<Root, Engine>,
    cancel: Cancel,
    layout: Layout,
}

impl Workspace {
    pub fn new(disk: impl Disk + 'static) -> Workspace {
        Workspace {
            files: Arc::new(FileCache::new(Box::new(disk))),
            folders: Vec::new(),
            named: Named::default(),
            settings_file: None,
            nomad_version: None,
            engines: BTreeMap::new(),
            cancel: Cancel::default(),
            layout: Layout::default(),
        }
    }

    /// Sets the files and folders that the user gave or opened, which any project may read. The folders count as
    /// projects where no flake, settings file or repository marks one, and so does the `working` folder.
    pub fn set_paths(&mut self, paths: Vec<String>, working: Option<String>) {
        let folders = paths.iter().filter(|path| self.files.kind(path) != Some(EntryKind::Regular));
        self.folders = folders.chain(&working).cloned().collect();
        (self.named.paths, self.named.working_folder) = (paths.into_iter().collect(), working);
        self.forget_projects();
    }

    /// Has every flake use what is at `path` for its input `name`, which may be an input's input, as `platform/lib`.
    pub fn override_input(&mut self, name: String, path: String) {
        self.named.inputs.insert(name, path);
        self.forget_projects();
    }

    /// Has every project use the settings file at `path` instead of its own.
    pub fn set_settings_file(&mut self, path: String) {
        self.settings_file = Some(path);
        self.forget_projects();
    }

    /// Has every project take its cluster to run `version`, whatever its settings say.
    pub fn set_nomad_version(&mut self, version: NomadVersion) {
        self.nomad_version = Some(version);
        self.forget_projects();
    }

    /// Has `cancel` end whatever is asked from now on. A request that it ends has no answer.
    pub fn set_cancel(&mut self, cancel: Cancel) {
        self.cancel = cancel;
    }

    /// Judges each of `paths` within its project. Gives the findings that lie in them, every error of a job that a
    /// file there helps to define, and the jobs' counts.
    pub fn check(&mut self, paths: &[String]) -> Result<Report, Cancelled> {
        let mut report = Report { findings: self.findings(paths)?, ..Report::default() };
        let (roots, scope) = self.cover(paths);
        for root in roots {
            let engine = self.engine(root);
            report.add_summary(engine, &scope);
            report.findings.extend(paths.iter().filter_map(|path| engine.project.syntax_error(path)));
        }
        Ok(report.sorted())
    }

    /// The findings of a [`check`](Self::check). After a local edit, this takes no longer in a large project.
    pub fn findings(&mut self, paths: &[String]) -> Result<Vec<Finding>, Cancelled> {
        let mut findings = Vec::new();
        let (roots, scope) = self.cover(paths);
        for root in roots {
            let engine = self.engine(root);
            engine.refresh()?;
            legacy::prepare(engine)?;
            findings.extend(report::findings(engine, engine.results(), &scope));
        }
        Ok(Report { findings, ..Report::default() }.sorted().findings)
    }

    /// The likely findings of the file at `path`, from a few of the jobs that use it. `None` unless the file was
    /// edited and so many jobs use it that the real ones will take a while.
    pub fn preview(&mut self, path: &str) -> Option<Vec<Finding>> {
        let engine = self.engine_of_folder(parent(path));
        if engine.refresh_locally() {
            return None;
        }
        let results = engine.sample(engine.vfs().start_of(path).file)?;
        let mut findings = report::findings(engine, &results, &Scope::of(path));
        findings.retain(|finding| {
            *finding.at.source.path == *path && finding.code != rules::UNUSED_SUPPRESSION.code
        });
        Some(Report { findings, ..Report::default() }.sorted().findings)
    }

    /// Does what the first edit or request after a check would otherwise wait for. It is work for idle time.
    pub fn warm_up(&mut self) {
        for engine in self.engines.values_mut() {
            engine.cancel = self.cancel.clone();
            engine.warm_up();
        }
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
        render::render(self.engine_for_command(path)?, path, selection)
    }

    /// What the tasks of the project folder or module at `path` will see when they start.
    pub fn show(
        &mut self,
        path: &str,
        jobs: &Selection,
        tasks: &TaskSelection,
    ) -> Result<Vec<ShownTask>, RenderError> {
        show::show(self.engine_for_command(path)?, path, jobs, tasks)
    }

    fn engine_for_command(&mut self, path: &str) -> Result<&Engine, RenderError> {
        let is_folder = self.files.kind(path) == Some(EntryKind::Directory);
        let engine = self.engine_of_folder(if is_folder { path } else { parent(path) });
        if !is_folder {
            engine.project.adopt(path, Membership::Asked);
        }
        engine.project.summarize_changes();
        if selection::needs_check(engine, path) {
            engine.refresh().map_err(|Cancelled| RenderError::NoConfiguration)?;
        }
        Ok(engine)
    }

    fn projects(&self) -> impl Iterator<Item = &Project> {
        self.engines.values().map(|engine| &engine.project)
    }
}

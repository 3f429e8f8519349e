//! Which jobs of a configuration some files help to define.
//!
//! Jobs share lazy values, so evaluation cannot tell which job used a helper. The paths that files name can: a job
//! depends on the files that define it, on those that they name, and on the modules that import them. A file that
//! reaches the jobs in any other way, as through an option or a module argument, may bear on all of them.

use std::{borrow::Cow, sync::Arc};

use nix::{FileId, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scope;
use crate::{
    base::files::path::{ancestors, join},
    engine::{ConfigurationResult, JobResult},
    project::{FileSummary, Project},
};

type Files = FxHashSet<FileId>;
type Edges = FxHashMap<FileId, Vec<FileId>>;

pub(crate) struct Dependents<'p> {
    project: &'p Project,
    /// The jobs that are defined in these files, or all jobs.
    files: Option<Files>,
    /// The helpers that only other jobs use.
    unneeded: Files,
    is_excluded: &'p dyn Fn(&Project, &str) -> bool,
}

impl<'p> Dependents<'p> {
    pub(crate) fn of_file(project: &'p Project, result: &ConfigurationResult, path: &str) -> Dependents<'p> {
        let scope = Scope::of(path);
        Dependents::new(project, result, &scope, &|path| scope.covers(path), &|_, _| false)
    }

    /// Fewer files can be kept from hard-mandatory policies than from the other rules.
    pub(super) fn in_scope(
        project: &'p Project,
        result: &ConfigurationResult,
        scope: &Scope,
        for_policies: bool,
    ) -> Dependents<'p> {
        if for_policies {
            Dependents::new(project, result, scope, &|path| scope.covers_for_policies(path), &|it, path| {
                it.settings.exempts(path)
            })
        } else {
            Dependents::new(project, result, scope, &|path| scope.covers(path), &|it, path| {
                it.settings.excludes(path)
            })
        }
    }

    fn new(
        project: &'p Project,
        result: &ConfigurationResult,
        scope: &Scope,
        covers: &dyn Fn(&str) -> bool,
        is_excluded: &'p dyn Fn(&Project, &str) -> bool,
    ) -> Dependents<'p> {
        let is_asked = |path: &str| covers(path) && !is_excluded(project, path);
        let mut dependents = Dependents { project, files: None, unneeded: Files::default(), is_excluded };
        if result.made_in.and_then(|file| project.vfs.path(file)).is_some_and(|path| is_asked(&path)) {
            return dependents;
        }
        let graph = Graph::of(project, result);
        let names_asked = |source: &Source| {
            let is_data = |path: &str| !path.ends_with(".nix") && project.vfs.peek_code(path).is_ok();
            let is_around_asked =
                |path: &str| scope.has_part_of(path) && path != source.folder() && !covers(path);
            graph.unloaded.get(&source.id).into_iter().flatten().any(|path| {
                match graph.wiring.contains(&source.id) {
                    // It also names the files of all else that it builds.
                    true => is_asked(path) && is_data(path),
                    false => {
                        is_asked(path) || is_around_asked(path) && !graph.imports.contains_key(&source.id)
                    }
                }
            })
        };
        let asked = graph.sources.iter().filter(|source| is_asked(&source.path) || names_asked(source));
        let users = closure(asked.map(|source| source.id), &reversed(&graph.uses));
        if users.iter().any(|file| graph.shared.contains(file)) {
            return dependents;
        }
        let mut files = closure(users, &graph.imports);
        if !files.is_empty() {
            let reading = closure(graph.reading_jobs.iter().copied(), &reversed(&graph.uses));
            if reading.iter().any(|file| graph.shared.contains(file)) {
                return dependents;
            }
            files.extend(reading);
        }
        let needed = closure(files.iter().chain(&graph.shared).copied(), &graph.uses);
        dependents.unneeded = graph.helpers.difference(&needed).copied().collect();
        dependents.files = Some(files);
        dependents
    }

    pub(crate) fn has(&self, job: &JobResult) -> bool {
        let is_excluded = |file: &FileId| {
            let Some(path) = self.project.vfs.path(*file) else { return true };
            // A module that makes jobs out of other files' options excludes none of them.
            let is_written_there = || {
                self.project
                    .summary(&path)
                    .is_some_and(|it| it.jobs.iter().any(|name| Some(name) == job.name.as_ref()))
            };
            (self.is_excluded)(self.project, &path) && is_written_there()
        };
        match &self.files {
            Some(files) if job.name.is_none() => !files.is_empty(),
            Some(files) if !job.defined_in.iter().any(|file| files.contains(file)) => false,
            _ => {
                job.defined_in.iter().all(|file| self.project.vfs.path(*file).is_none())
                    || !job.defined_in.iter().all(is_excluded)
            }
        }
    }

    /// Whether Nix has to load `file` in order to build the jobs.
    pub(super) fn need(&self, file: FileId) -> bool {
        self.files.as_ref().is_none_or(|files| !files.is_empty()) && !self.unneeded.contains(&file)
    }
}

/// The files of a configuration, and how their text refers to each other.
#[derive(Default)]
struct Graph {
    sources: Vec<Arc<Source>>,
    /// To the modules that a module imports.
    imports: Edges,
    /// To the other Nix files that a file names.
    uses: Edges,
    /// The paths that a file names, and that are no Nix file of the configuration.
    unloaded: FxHashMap<FileId, Vec<Box<str>>>,
    /// The flake, and the file that makes the configuration.
    wiring: Files,
    /// The files that may bear on any job.
    shared: Files,
    /// The files that jobs use, and that are no modules.
    helpers: Files,
    /// The files that read other jobs through `config`.
    reading_jobs: Files,
}

impl Graph {
    fn of(project: &Project, result: &ConfigurationResult) -> Graph {
        let sources: Vec<_> = result.files.iter().filter_map(|&file| project.vfs.code(file)).collect();
        let defining: Files = result.jobs.iter().flat_map(|job| &job.defined_in).copied().collect();
        let by_path: FxHashMap<&str, FileId> =
            sources.iter().map(|source| (&*source.path, source.id)).collect();
        let mut in_folder = FxHashMap::<&str, Vec<FileId>>::default();
        for source in sources.iter().filter(|source| defining.contains(&source.id)) {
            ancestors(&source.path).for_each(|folder| in_folder.entry(folder).or_default().push(source.id));
        }
        let (mut graph, mut importers) = (Graph::default(), Files::default());
        for source in &sources {
            let file = source.id;
            let summary = project
                .summary(&source.path)
                .map_or_else(|| Cow::Owned(FileSummary::of(source)), Cow::Borrowed);
            let is_wiring = result.unlisted.is_none() && result.made_in == Some(file)
                || source.file_name() == "flake.nix";
            let imports: FxHashSet<_> = summary.imports.iter().map(String::as_str).collect();
            for written in &source.lowered().paths {
                let path = project.vfs.resolve(written).unwrap_or_default();
                let default = by_path.get(&*join(&path, "default.nix")).filter(|&&default| default != file);
                let is_module = |target: &FileId| {
                    imports.contains(&**written)
                        || is_wiring
                            && project
                                .vfs
                                .path(*target)
                                .and_then(|it| project.summary(&it))
                                .is_some_and(FileSummary::is_module)
                };
                match by_path.get(&*path).or(default) {
                    Some(target) if is_module(target) => graph.imports.entry(file).or_default().push(*target),
                    Some(target) => graph.uses.entry(file).or_default().push(*target),
                    None if imports.contains(&**written) && in_folder.contains_key(&*path) => {
                        graph.imports.entry(file).or_default().extend(&in_folder[&*path]);
                    }
                    None => graph.unloaded.entry(file).or_default().push(path.into()),
                }
            }
            graph.wiring.extend(is_wiring.then_some(file));
            graph.reading_jobs.extend(summary.words.config_jobs.then_some(file));
            if is_wiring || summary.is_module() && summary.has_other_keys {
                graph.shared.insert(file);
            } else if summary.has_imports && graph.imports.contains_key(&file) {
                importers.insert(file);
            }
        }
        let used = closure(defining.iter().copied(), &graph.uses);
        let others = sources
            .iter()
            .map(|source| source.id)
            .filter(|file| !used.contains(file) && !importers.contains(file));
        graph.shared.extend(others);
        graph.helpers =
            used.into_iter().filter(|file| !defining.contains(file) && !importers.contains(file)).collect();
        Graph { sources, ..graph }
    }
}

/// `start`, and all that `edges` lead to from there.
fn closure(start: impl IntoIterator<Item = FileId>, edges: &Edges) -> Files {
    let (mut found, mut pending) = (Files::default(), Vec::from_iter(start));
    while let Some(file) = pending.pop() {
        if found.insert(file) {
            pending.extend(edges.get(&file).into_iter().flatten());
        }
    }
    found
}

fn reversed(edges: &Edges) -> Edges {
    let mut reversed = Edges::default();
    for (&from, targets) in edges {
        targets.iter().for_each(|&to| reversed.entry(to).or_default().push(from));
    }
    reversed
}

//! Which jobs of a configuration some files help to define.
//!
//! Jobs share lazy values, so evaluation cannot tell which job used a helper. The paths that files name can: a job
//! depends on the files that define it, on those that they name, and on the modules that import them. A file that
//! reaches the jobs in any other way, as through an option or a module argument, may bear on all of them.

use nix::{FileId, Source};

use super::{
    ConfigurationResult, JobResult, Scope,
    graph::{Files, Graph, closure, reversed},
};
use crate::project::Project;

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
    pub(crate) fn in_scope(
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

    /// Whether the files bear on the configuration at all.
    pub(crate) fn exist(&self) -> bool {
        self.files.as_ref().is_none_or(|files| !files.is_empty())
    }

    /// Whether Nix has to load `file` in order to build the jobs.
    pub(crate) fn need(&self, file: FileId) -> bool {
        self.exist() && !self.unneeded.contains(&file)
    }
}

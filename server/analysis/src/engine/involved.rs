//! Finds the jobs that some files help to define, at a cost that does not grow with the other jobs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nix::{FileId, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Engine,
    graph::{Edges, Graph, closure, reversed},
    run::Results,
};
use crate::{
    base::files::path::{is_within, with_ancestors},
    project::Project,
};

/// Some of a project's jobs. Those of one name come together, since they may be parts of one job.
#[derive(Default, Clone, PartialEq)]
pub(crate) struct Involved {
    /// By the position of their configuration's result. `None` stands for all of its jobs.
    pub(super) jobs: BTreeMap<usize, Option<BTreeSet<String>>>,
    /// The files that were asked about, and those that lead from there to the jobs.
    pub(super) files: BTreeSet<FileId>,
}

impl Involved {
    /// Adds the job `name` of the result at `position`, and says whether it is new.
    pub(crate) fn add(&mut self, position: usize, name: &str) -> bool {
        let names = self.jobs.entry(position).or_insert_with(|| Some(BTreeSet::new()));
        names.as_mut().is_some_and(|names| names.insert(name.to_owned()))
    }
}

/// Who uses each file of a project, by the paths that the files name.
#[derive(Default)]
pub(super) struct FileUsers {
    /// By the position of a result.
    configurations: Vec<Users>,
    /// The positions of the results that have each file, and each job.
    by_file: FxHashMap<FileId, Vec<usize>>,
    by_job: FxHashMap<String, Vec<usize>>,
    /// The isolated files that read no other job. All that they say is about the jobs that they define.
    self_contained: FxHashSet<FileId>,
    /// Those of them that write out each job's name.
    definers: FxHashMap<String, Vec<FileId>>,
    /// The paths of all other Nix files.
    others: BTreeSet<Arc<str>>,
}

struct Users {
    used_by: Edges,
    /// Who names each data file or folder.
    named_by: FxHashMap<Box<str>, Vec<FileId>>,
    /// The files that can put together a path to any other, from the flake's `self`.
    with_root: Vec<FileId>,
    imports: Edges,
    shared: FxHashSet<FileId>,
    jobs_in: FxHashMap<FileId, Vec<String>>,
}

impl FileUsers {
    pub(super) fn of(project: &Project, results: &Results) -> FileUsers {
        let mut all = FileUsers::default();
        for (position, result) in results.configurations.iter().enumerate() {
            let graph = Graph::of(project, result);
            let mut users = Users::of(project, graph);
            for (job, name) in result.jobs.iter().filter_map(|job| Some((job, job.name.as_ref()?))) {
                all.by_job.entry(name.clone()).or_default().push(position);
                job.defined_in
                    .iter()
                    .for_each(|&file| users.jobs_in.entry(file).or_default().push(name.clone()));
            }
            result.files.iter().for_each(|&file| all.by_file.entry(file).or_default().push(position));
            all.others.extend(
                result
                    .files
                    .iter()
                    .filter(|file| !results.isolated.contains_key(file))
                    .filter_map(|&file| project.vfs.path(file)),
            );
            all.configurations.push(users);
        }
        for (path, summary) in project.summaries() {
            let file = project.vfs.start_of(path).file;
            if results.isolated.contains_key(&file)
                && !summary.words.config_jobs
                && !summary.has_computed_jobs
            {
                all.self_contained.insert(file);
                summary.jobs.iter().for_each(|job| all.definers.entry(job.clone()).or_default().push(file));
            } else {
                all.others.insert(path.into());
            }
        }
        all
    }
}

impl Users {
    fn of(project: &Project, graph: Graph) -> Users {
        let mut named_by = FxHashMap::<_, Vec<_>>::default();
        for (file, paths) in graph.unloaded {
            // A list of modules names their folder, and does not make any file there its own.
            let is_listing = graph.wiring.contains(&file) || graph.imports.contains_key(&file);
            let is_file = |path: &str| project.vfs.peek_code(path).is_ok();
            let paths = paths.into_iter().filter(|path| !is_listing || is_file(path));
            paths.for_each(|path| named_by.entry(path).or_default().push(file));
        }
        let takes_root = |source: &&Arc<Source>| {
            let mut arguments = project.summary(&source.path).into_iter().flat_map(|it| &it.arguments);
            !graph.wiring.contains(&source.id) && arguments.any(|name| name == "self" || name == "inputs")
        };
        Users {
            used_by: reversed(&graph.uses),
            named_by,
            with_root: graph.sources.iter().filter(takes_root).map(|source| source.id).collect(),
            imports: graph.imports,
            shared: graph.shared,
            jobs_in: FxHashMap::default(),
        }
    }

    /// The files that may read the one at `path` without writing its path out, or that name it as data.
    fn naming(&self, path: &str) -> impl Iterator<Item = FileId> {
        with_ancestors(path)
            .filter_map(|path| self.named_by.get(path))
            .flatten()
            .chain(&self.with_root)
            .copied()
    }
}

impl Engine {
    pub(crate) fn all_jobs(&self) -> Involved {
        Involved {
            jobs: (0..self.results().len()).map(|position| (position, None)).collect(),
            ..Involved::default()
        }
    }

    /// Adds the jobs that may hold text of `file`. Says whether there were new ones.
    pub(crate) fn involve(&self, involved: &mut Involved, file: FileId) -> bool {
        let (all, before) = (self.file_users(), involved.jobs.clone());
        let Some(path) = self.vfs().path(file) else { return false };
        let is_isolated = self.results.isolated.contains_key(&file);
        let positions = match all.by_file.get(&file) {
            Some(positions) => positions.clone(),
            None if is_isolated => Vec::new(),
            None => (0..self.results().len()).collect(),
        };
        let mut is_placed = is_isolated;
        for position in positions {
            let (users, result) = (&all.configurations[position], &self.results()[position]);
            let own = result.files.contains(&file).then_some(file);
            let naming = users.naming(&path).filter(|_| !is_isolated);
            let using = closure(own.into_iter().chain(naming), &users.used_by);
            is_placed |= !using.is_empty();
            if using.iter().any(|file| users.shared.contains(file) || result.jobs_interact) {
                involved.jobs.insert(position, None);
                continue;
            }
            let files = closure(using, &users.imports);
            let written = |file: &FileId| self.project.summary(&self.vfs().path(*file)?).map(|it| &it.jobs);
            for name in files
                .iter()
                .flat_map(|file| users.jobs_in.get(file).into_iter().chain(written(file)))
                .flatten()
            {
                for &position in all.by_job.get(name).into_iter().flatten().chain([&position]) {
                    involved.add(position, name);
                }
            }
            involved.files.extend(files);
        }
        if !is_placed {
            *involved = self.all_jobs();
        }
        // A part of a job may stand in a file that no configuration loads.
        let whole = involved
            .jobs
            .iter()
            .filter(|(position, names)| names.is_none() && before.get(position) != Some(&None));
        let names: Vec<_> = whole
            .flat_map(|(&position, _)| &self.results()[position].jobs)
            .filter_map(|job| job.name.as_ref())
            .collect();
        for (name, &position) in names
            .into_iter()
            .flat_map(|name| all.by_job.get(name).into_iter().flatten().map(move |it| (name, it)))
        {
            involved.add(position, name);
        }
        involved.jobs != before
    }

    /// The results of the configurations that have `jobs`.
    pub(crate) fn results_of(&self, jobs: &Involved) -> impl Iterator<Item = &super::ConfigurationResult> {
        jobs.jobs.keys().map(|&position| &self.results()[position])
    }

    /// Whether all that `file` says is about jobs that it defines itself, none of which has one of the `names`.
    pub(crate) fn is_about_other_jobs(&self, file: FileId, names: &[&str]) -> bool {
        let all = self.file_users();
        let defines = |name: &&str| all.definers.get(*name).is_some_and(|files| files.contains(&file));
        all.self_contained.contains(&file) && !names.iter().any(defines)
    }

    /// The Nix files in and below `folder`, without those that are [about other jobs](Self::is_about_other_jobs).
    pub(crate) fn files_about(&self, folder: &str, names: &[&str]) -> Vec<Arc<str>> {
        let all = self.file_users();
        let from_folder = all.others.range(Arc::from(folder)..).take_while(|path| path.starts_with(folder));
        let definers = names.iter().filter_map(|name| all.definers.get(*name)).flatten();
        let paths = from_folder.cloned().chain(definers.filter_map(|&file| self.vfs().path(file)));
        paths.filter(|path| is_within(path, folder)).collect()
    }
}

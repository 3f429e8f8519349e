//! How the files of a configuration refer to each other, by the paths in their text.

use std::{borrow::Cow, sync::Arc};

use nix::{FileId, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ConfigurationResult;
use crate::{
    base::files::path::{ancestors, join},
    project::{FileSummary, Project},
};

pub(super) type Files = FxHashSet<FileId>;
pub(super) type Edges = FxHashMap<FileId, Vec<FileId>>;

#[derive(Default)]
pub(super) struct Graph {
    pub(super) sources: Vec<Arc<Source>>,
    /// To the modules that a module imports.
    pub(super) imports: Edges,
    /// To the other Nix files that a file names.
    pub(super) uses: Edges,
    /// The paths that a file names, and that are no Nix file of the configuration.
    pub(super) unloaded: FxHashMap<FileId, Vec<Box<str>>>,
    /// The flake, and the file that makes the configuration.
    pub(super) wiring: Files,
    /// The files that may bear on any job.
    pub(super) shared: Files,
    /// The files that jobs use, and that are no modules.
    pub(super) helpers: Files,
    /// The files that read other jobs through `config`.
    pub(super) reading_jobs: Files,
}

impl Graph {
    pub(super) fn of(project: &Project, result: &ConfigurationResult) -> Graph {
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
pub(super) fn closure(start: impl IntoIterator<Item = FileId>, edges: &Edges) -> Files {
    let (mut found, mut pending) = (Files::default(), Vec::from_iter(start));
    while let Some(file) = pending.pop() {
        if found.insert(file) {
            pending.extend(edges.get(&file).into_iter().flatten());
        }
    }
    found
}

pub(super) fn reversed(edges: &Edges) -> Edges {
    let mut reversed = Edges::default();
    for (&from, targets) in edges {
        targets.iter().for_each(|&to| reversed.entry(to).or_default().push(from));
    }
    reversed
}

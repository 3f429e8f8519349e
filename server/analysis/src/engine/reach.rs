//! Which files the project's configurations load or may load, and which job files are left over.

use std::{collections::BTreeSet, sync::Arc};

use nix::FileId;
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{ConfigurationResult, results::HiddenModules};
use crate::project::{FileSummary, Loader, Project, Scan, Scanned, UnlistedFile};

const COMMON_ARGUMENTS: [&str; 7] = ["config", "inputs", "lib", "nixpkgs", "pkgs", "self", "system"];

#[derive(Default)]
pub(super) struct Reach {
    /// The files that a configuration uses.
    pub(super) files: FxHashSet<FileId>,
    paths: FxHashSet<Arc<str>>,
    scans: Vec<Arc<Scan>>,
    /// Whether the project has configurations, or would have if its wiring worked.
    is_wired: bool,
    /// Whether some configuration is out of sight, and so may load any file.
    has_hidden_wiring: bool,
    /// The arguments that the configurations give their modules, apart from those that any Nix file may take.
    own_arguments: FxHashSet<String>,
    /// The paths that the flake or a caller names, perhaps to export them as modules.
    named_by_wiring: FxHashSet<Box<str>>,
}

impl Reach {
    /// `results` are those of the configurations that the project's own code or settings make.
    pub(super) fn new(project: &Project, results: &[ConfigurationResult], has_broken_wiring: bool) -> Reach {
        let files: FxHashSet<_> = results.iter().flat_map(|result| &result.files).copied().collect();
        let paths: FxHashSet<_> = files.iter().filter_map(|&file| project.vfs.path(file)).collect();
        let wiring = project.summaries().filter(|(_, summary)| summary.words.may_call_entry_point());
        let wiring = wiring.filter_map(|(path, _)| project.vfs.peek_code(path).ok());
        let unloaded_providers: Vec<_> = project
            .summaries()
            .filter(|(path, summary)| summary.only_provides_arguments() && !paths.contains(*path))
            .collect();
        let scans = results.iter().filter_map(|result| scan_of(project, result, &unloaded_providers));
        let summaries = paths.iter().filter_map(|path| project.summary(path));
        let arguments = results
            .iter()
            .flat_map(|result| &result.special_args)
            .chain(summaries.flat_map(|it| it.words.module_args()));
        Reach {
            own_arguments: arguments
                .filter(|name| !COMMON_ARGUMENTS.contains(&name.as_str()))
                .cloned()
                .collect(),
            scans: scans.map(Arc::new).collect(),
            is_wired: !results.is_empty() || has_broken_wiring,
            has_hidden_wiring: has_broken_wiring
                || results.iter().any(|result| matches!(result.hidden_modules, Some(HiddenModules::Any))),
            named_by_wiring: wiring.flat_map(|source| source.lowered().paths.clone()).collect(),
            files,
            paths,
        }
    }

    /// The ways in which to check the file at `path`, the likeliest first.
    pub(super) fn unlisted_at(&self, path: &str, dialect: Dialect) -> Vec<UnlistedFile> {
        let scans = || self.scans.iter().filter(|scan| scan.scanned.may_load(path));
        let mut loaders: Vec<_> =
            scans().filter(|scan| scan.dialect == dialect).cloned().map(Loader::Scan).collect();
        if loaders.is_empty() {
            let is_named = [path, path.trim_end_matches("/default.nix")]
                .iter()
                .any(|path| self.named_by_wiring.contains(*path));
            let may_be_loaded =
                !self.is_wired || self.has_hidden_wiring || is_named || scans().next().is_some();
            loaders.push(if may_be_loaded { Loader::Unknown } else { Loader::Nothing });
        }
        let unlisted = |loader| UnlistedFile {
            path: path.to_owned(),
            dialect,
            loader,
            shares_a_job: false,
            is_beside_wiring: self.is_wired,
            takes_own_argument: false,
            is_only_tried: false,
        };
        loaders.into_iter().map(unlisted).collect()
    }

    /// The unreached modules that lead to unreached jobs, apart from those that another of them imports.
    pub(super) fn unlisted_files(&self, project: &Project) -> Vec<UnlistedFile> {
        let unreached_dialect = |path| {
            let mut files = project.imported_by(path).into_iter().filter(|file| !self.paths.contains(*file));
            files.find_map(|file| project.summary(file)?.likely_dialect())
        };
        let mut tops: Vec<_> =
            self.candidates(project).filter_map(|(path, _)| Some((path, unreached_dialect(path)?))).collect();
        let imported: FxHashSet<&str> =
            tops.iter().flat_map(|(path, _)| project.imported_by(path).into_iter().skip(1)).collect();
        tops.retain(|(path, _)| !imported.contains(path));
        self.unlisted_among(project, &tops)
    }

    /// What is left once the [unlisted files](Self::unlisted_files) gave `results`: files that are imported in a circle or under a
    /// false condition, and where policies are a gate, any file that could turn out to have jobs.
    pub(super) fn remaining(
        &self,
        project: &Project,
        unlisted_files: &[UnlistedFile],
        results: &[ConfigurationResult],
    ) -> Vec<UnlistedFile> {
        let used: FxHashSet<_> = results.iter().flat_map(|result| &result.files).collect();
        let used: FxHashSet<_> = used.into_iter().filter_map(|&file| project.vfs.path(file)).collect();
        let tried: FxHashSet<_> = unlisted_files.iter().map(|unlisted| &*unlisted.path).collect();
        let left =
            || self.candidates(project).filter(|(path, _)| !used.contains(*path) && !tried.contains(path));
        let with_jobs: Vec<_> =
            left().filter_map(|(path, summary)| Some((path, summary.likely_dialect()?))).collect();
        let may_hide_jobs = |summary: &FileSummary| summary.has_computed_keys || summary.has_imports;
        let unclear = left().filter(|(_, summary)| {
            !project.settings.policies.is_empty()
                && summary.likely_dialect().is_none()
                && may_hide_jobs(summary)
        });
        let unclear = unclear
            .flat_map(|(path, _)| Dialect::ALL.map(|dialect| self.unlisted_at(path, dialect)))
            .flatten();
        let mut remaining = self.unlisted_among(project, &with_jobs);
        remaining.extend(unclear.map(|unlisted| UnlistedFile { is_only_tried: true, ..unlisted }));
        remaining
    }

    fn candidates<'p>(&self, project: &'p Project) -> impl Iterator<Item = (&'p str, &'p FileSummary)> {
        project.summaries().filter(|(path, _)| !self.paths.contains(*path) && !project.settings.exempts(path))
    }

    fn unlisted_among(&self, project: &Project, files: &[(&str, Dialect)]) -> Vec<UnlistedFile> {
        let jobs_of = |path| {
            let summaries = project.imported_by(path).into_iter().filter_map(|file| project.summary(file));
            summaries.flat_map(|summary| &summary.jobs).collect::<BTreeSet<_>>()
        };
        let mut definers = FxHashMap::<_, usize>::default();
        for &(path, dialect) in files.iter().filter(|(path, _)| !project.is_passed_over(path)) {
            jobs_of(path).into_iter().for_each(|job| *definers.entry((dialect, job)).or_default() += 1);
        }
        let unlisted_files = files.iter().flat_map(|&(path, dialect)| {
            let shares_a_job = jobs_of(path).into_iter().any(|job| definers.get(&(dialect, job)) > Some(&1));
            let mut arguments = project.summary(path).into_iter().flat_map(|summary| &summary.arguments);
            let takes_own_argument = arguments.any(|name| self.own_arguments.contains(name));
            self.unlisted_at(path, dialect).into_iter().map(move |unlisted| UnlistedFile {
                shares_a_job,
                takes_own_argument,
                ..unlisted
            })
        });
        unlisted_files.collect()
    }
}

fn scan_of(
    project: &Project,
    result: &ConfigurationResult,
    unloaded_providers: &[(&str, &FileSummary)],
) -> Option<Scan> {
    let Some(HiddenModules::Scanned(dialect, scanned)) = &result.hidden_modules else { return None };
    let (mut scanned, mut providers) = (scanned.clone(), Vec::new());
    for path in result.files.iter().filter_map(|&file| project.vfs.path(file)) {
        let Some(summary) = project.summary(&path) else { continue };
        scanned.extend(&summary.scanned);
        providers
            .extend((summary.only_provides_arguments() && !summary.has_imports).then(|| path.to_string()));
    }
    let is_folder = |path: &&String| **path != project.root.path() && !project.lists(path);
    let folders = scanned.paths.iter().filter(is_folder).cloned().collect();
    let mut scan = Scan { spec: result.spec, dialect: *dialect, scanned, folders, providers: Vec::new() };
    let found = unloaded_providers.iter().map(|(path, _)| *path).filter(|path| scan.names_folder_of(path));
    providers.extend(found.map(str::to_owned));
    providers.sort();
    scan.providers = providers;
    (scan.scanned != Scanned::default()).then_some(scan)
}

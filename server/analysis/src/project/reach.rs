//! Which files the project's configurations load or may load, and which job files are left over.

use std::{collections::BTreeSet, sync::Arc};

use nix::FileId;
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{Project, Survey, scan::Scanned};
use crate::{
    configuration::{HiddenModules, Outcome},
    files::path::is_within,
};

const COMMON_ARGUMENTS: [&str; 7] = ["config", "inputs", "lib", "nixpkgs", "pkgs", "self", "system"];

#[derive(Default)]
pub(crate) struct Reach {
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

/// A configuration whose list of modules may go on.
#[derive(Debug)]
pub(crate) struct Scan {
    /// Its position among the project's plans.
    pub(super) plan: usize,
    dialect: Dialect,
    scanned: Scanned,
    /// The folders among those. The project's own holds too much else to count.
    folders: Vec<String>,
    /// The files that give its modules their arguments and types.
    pub(super) equipment: Vec<String>,
}

/// A file with jobs that no configuration is known to load.
#[derive(Debug, Clone)]
pub(crate) struct Stray {
    pub(crate) path: String,
    pub(super) dialect: Dialect,
    pub(crate) loader: Loader,
    /// Whether another such file defines one of its jobs.
    pub(super) shares_a_job: bool,
    pub(super) is_beside_wiring: bool,
    /// Whether it takes an argument that only the project's configurations give.
    pub(crate) takes_own_argument: bool,
    /// Whether its syntax shows no job, and it is only evaluated so that none gets past a policy.
    pub(crate) is_only_tried: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Loader {
    /// This configuration may load it.
    Scan(Arc<Scan>),
    /// Something out of sight may.
    Unknown,
    /// The project has configurations, and none of them can.
    Nothing,
}

impl Scan {
    pub(super) fn names_folder_of(&self, path: &str) -> bool {
        self.folders.iter().any(|folder| is_within(path, folder))
    }
}

impl Reach {
    /// `outcomes` are those of the configurations that the project's own code or settings make.
    pub(super) fn new(project: &Project, outcomes: &[Outcome], has_broken_wiring: bool) -> Reach {
        let files: FxHashSet<_> = outcomes.iter().flat_map(|outcome| &outcome.files).copied().collect();
        let paths: FxHashSet<_> = files.iter().filter_map(|&file| project.vfs.path(file)).collect();
        let wiring = project.surveys().filter(|(_, survey)| survey.words.may_call_entry_point());
        let wiring = wiring.filter_map(|(path, _)| project.vfs.peek_code(path).ok());
        let unreached_equipment: Vec<_> = project
            .surveys()
            .filter(|(path, survey)| survey.only_equips() && !paths.contains(*path))
            .collect();
        let scans = outcomes.iter().filter_map(|outcome| scan_of(project, outcome, &unreached_equipment));
        let surveys = paths.iter().filter_map(|path| project.survey(path));
        let arguments = outcomes
            .iter()
            .flat_map(|outcome| &outcome.special_args)
            .chain(surveys.flat_map(|it| it.words.module_args()));
        Reach {
            own_arguments: arguments
                .filter(|name| !COMMON_ARGUMENTS.contains(&name.as_str()))
                .cloned()
                .collect(),
            scans: scans.map(Arc::new).collect(),
            is_wired: !outcomes.is_empty() || has_broken_wiring,
            has_hidden_wiring: has_broken_wiring
                || outcomes.iter().any(|outcome| matches!(outcome.hidden_modules, Some(HiddenModules::Any))),
            named_by_wiring: wiring.flat_map(|source| source.lowered().paths.clone()).collect(),
            files,
            paths,
        }
    }

    /// Whether a configuration uses `file`.
    pub(crate) fn has(&self, file: FileId) -> bool {
        self.files.contains(&file)
    }

    /// The ways in which to check the file at `path`, the likeliest first.
    pub(crate) fn strays_for(&self, path: &str, dialect: Dialect) -> Vec<Stray> {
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
        let stray = |loader| Stray {
            path: path.to_owned(),
            dialect,
            loader,
            shares_a_job: false,
            is_beside_wiring: self.is_wired,
            takes_own_argument: false,
            is_only_tried: false,
        };
        loaders.into_iter().map(stray).collect()
    }

    /// The unreached modules that lead to unreached jobs, apart from those that another of them imports.
    pub(super) fn strays(&self, project: &Project) -> Vec<Stray> {
        let unreached_dialect = |path| {
            let mut files = project.imported_by(path).into_iter().filter(|file| !self.paths.contains(*file));
            files.find_map(|file| project.survey(file)?.likely_dialect())
        };
        let mut tops: Vec<_> =
            self.candidates(project).filter_map(|(path, _)| Some((path, unreached_dialect(path)?))).collect();
        let imported: FxHashSet<&str> =
            tops.iter().flat_map(|(path, _)| project.imported_by(path).into_iter().skip(1)).collect();
        tops.retain(|(path, _)| !imported.contains(path));
        self.strays_among(project, &tops)
    }

    /// What is left once the [`strays`](Self::strays) gave `outcomes`: files that are imported in a circle or under a
    /// false condition, and where policies are a gate, any file that could turn out to have jobs.
    pub(super) fn leftovers(&self, project: &Project, strays: &[Stray], outcomes: &[Outcome]) -> Vec<Stray> {
        let used: FxHashSet<_> = outcomes.iter().flat_map(|outcome| &outcome.files).collect();
        let used: FxHashSet<_> = used.into_iter().filter_map(|&file| project.vfs.path(file)).collect();
        let tried: FxHashSet<_> = strays.iter().map(|stray| &*stray.path).collect();
        let left =
            || self.candidates(project).filter(|(path, _)| !used.contains(*path) && !tried.contains(path));
        let with_jobs: Vec<_> =
            left().filter_map(|(path, survey)| Some((path, survey.likely_dialect()?))).collect();
        let may_hide_jobs = |survey: &Survey| survey.has_computed_keys || survey.has_imports;
        let unclear = left().filter(|(_, survey)| {
            !project.settings.policies.is_empty()
                && survey.likely_dialect().is_none()
                && may_hide_jobs(survey)
        });
        let unclear = unclear
            .flat_map(|(path, _)| Dialect::ALL.map(|dialect| self.strays_for(path, dialect)))
            .flatten();
        let mut leftovers = self.strays_among(project, &with_jobs);
        leftovers.extend(unclear.map(|stray| Stray { is_only_tried: true, ..stray }));
        leftovers
    }

    fn candidates<'p>(&self, project: &'p Project) -> impl Iterator<Item = (&'p str, &'p Survey)> {
        project.surveys().filter(|(path, _)| !self.paths.contains(*path) && !project.settings.exempts(path))
    }

    fn strays_among(&self, project: &Project, files: &[(&str, Dialect)]) -> Vec<Stray> {
        let jobs_of = |path| {
            let surveys = project.imported_by(path).into_iter().filter_map(|file| project.survey(file));
            surveys.flat_map(|survey| &survey.jobs).collect::<BTreeSet<_>>()
        };
        let mut definers = FxHashMap::<_, usize>::default();
        for &(path, dialect) in files.iter().filter(|(path, _)| !project.is_passed_over(path)) {
            jobs_of(path).into_iter().for_each(|job| *definers.entry((dialect, job)).or_default() += 1);
        }
        let strays = files.iter().flat_map(|&(path, dialect)| {
            let shares_a_job = jobs_of(path).into_iter().any(|job| definers.get(&(dialect, job)) > Some(&1));
            let mut arguments = project.survey(path).into_iter().flat_map(|survey| &survey.arguments);
            let takes_own_argument = arguments.any(|name| self.own_arguments.contains(name));
            self.strays_for(path, dialect).into_iter().map(move |stray| Stray {
                shares_a_job,
                takes_own_argument,
                ..stray
            })
        });
        strays.collect()
    }
}

fn scan_of(project: &Project, outcome: &Outcome, unreached_equipment: &[(&str, &Survey)]) -> Option<Scan> {
    let Some(HiddenModules::Scanned(dialect, scanned)) = &outcome.hidden_modules else { return None };
    let (mut scanned, mut equipment) = (scanned.clone(), Vec::new());
    for path in outcome.files.iter().filter_map(|&file| project.vfs.path(file)) {
        let Some(survey) = project.survey(&path) else { continue };
        scanned.extend(&survey.scanned);
        equipment.extend((survey.only_equips() && !survey.has_imports).then(|| path.to_string()));
    }
    let is_folder = |path: &&String| **path != project.root.path() && !project.lists(path);
    let folders = scanned.paths.iter().filter(is_folder).cloned().collect();
    let mut scan = Scan { plan: outcome.plan, dialect: *dialect, scanned, folders, equipment: Vec::new() };
    let found = unreached_equipment.iter().map(|(path, _)| *path).filter(|path| scan.names_folder_of(path));
    equipment.extend(found.map(str::to_owned));
    equipment.sort();
    scan.equipment = equipment;
    (scan.scanned != Scanned::default()).then_some(scan)
}

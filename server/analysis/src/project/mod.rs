//! A project: the files under one root, and the configurations that they make.

mod absent;
mod api;
mod calls;
mod discovery;
mod flake;
mod flavor;
mod hcl;
mod hidden;
mod live;
mod models;
mod origin;
mod parallel;
mod plan;
mod roots;
mod run;
mod strays;
mod survey;
mod unparsed;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, atomic::AtomicBool},
};

use nix::{FileError, FileId, Files, Source, Span};
use rustc_hash::FxHashSet;
use schema::Dialect;

use self::run::Results;
pub(crate) use self::{
    api::time,
    flavor::Flavor,
    live::Live,
    plan::{Plan, Planner},
    roots::{Root, Roots},
    survey::Survey,
    unparsed::{OTHER_TOOLS_KEYS, names_nix_nomad_api},
};
use crate::{
    Cancelled, Finding, SETTINGS_FILE,
    configuration::Outcome,
    disk::{ancestors, is_within, join},
    rules,
    settings::Settings,
    vfs::Vfs,
};

pub(crate) struct Project {
    pub(crate) root: Root,
    pub(crate) settings: Settings,
    /// A file has no survey from its change until the next [`survey_changes`](Self::survey_changes).
    files: BTreeMap<String, Option<Survey>>,
    declares_options: bool,
    extends_types: bool,
    /// Whether any file lacks its survey.
    has_unsurveyed: bool,
    results: Results,
    /// The files that changed since `results` were made. `None` when there are no results worth keeping.
    changed: Option<BTreeSet<String>>,
    /// How many full runs there have been.
    runs: u64,
}

impl Project {
    /// `chosen` is a settings file that takes the place of the project's own.
    pub(crate) fn new(vfs: &Vfs, root: &Root, files: Vec<String>, chosen: Option<&str>) -> Project {
        let mut folders = [root.path()].into_iter().chain(ancestors(root.path()));
        let settings = match chosen {
            Some(path) => vfs.read(path).ok(),
            None => folders.find_map(|folder| vfs.read(&join(folder, SETTINGS_FILE)).ok()),
        };
        Project {
            root: root.clone(),
            settings: settings.map(|source| Settings::parse(&source)).unwrap_or_default(),
            files: files.into_iter().map(|path| (path, None)).collect(),
            declares_options: false,
            extends_types: false,
            has_unsurveyed: true,
            results: Results::default(),
            changed: None,
            runs: 0,
        }
    }

    pub(crate) fn lists(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Counts the file at `path` among the project's, if it lies there.
    pub(crate) fn adopt(&mut self, vfs: &Vfs, path: &str) {
        if !self.lists(path) && is_within(path, self.root.path()) && vfs.read(path).is_ok() {
            self.files.insert(path.to_owned(), None);
            (self.has_unsurveyed, self.changed) = (true, None);
        }
    }

    pub(crate) fn file_changed(&mut self, path: &str) {
        if let Some(survey) = self.files.get_mut(path) {
            (*survey, self.has_unsurveyed) = (None, true);
        }
        self.changed.iter_mut().for_each(|changed| _ = changed.insert(path.to_owned()));
    }

    pub(crate) fn survey_changes(&mut self, vfs: &Vfs) {
        if !std::mem::take(&mut self.has_unsurveyed) {
            return;
        }
        let root = self.root.path();
        let mut pending: Vec<_> = self.files.iter_mut().filter(|(_, survey)| survey.is_none()).collect();
        parallel::for_each(&mut pending, |(path, survey)| **survey = Some(survey_of(vfs, root, path)));
        let any = |test: fn(&Survey) -> bool| self.surveys().any(|(_, survey)| test(survey));
        (self.declares_options, self.extends_types) =
            (any(|survey| survey.declares_options), any(|survey| survey.extends_types));
    }

    pub(crate) fn surveys(&self) -> impl Iterator<Item = (&str, &Survey)> {
        self.files.iter().filter_map(|(path, survey)| Some((&**path, survey.as_ref()?)))
    }

    pub(crate) fn survey(&self, path: &str) -> Option<&Survey> {
        self.files.get(path)?.as_ref()
    }

    /// The module at `path`, and then those that its `imports` lead to by their text.
    fn imported_by(&self, path: &str) -> Vec<&str> {
        let listed = |path: &str| {
            self.files
                .get_key_value(path)
                .or_else(|| self.files.get_key_value(&join(path, "default.nix")))
                .map(|(path, _)| &**path)
        };
        let mut found = Vec::from_iter(listed(path));
        let mut seen: FxHashSet<&str> = found.iter().copied().collect();
        let mut next = 0;
        while let Some(&file) = found.get(next) {
            let imports = self.survey(file).into_iter().flat_map(|survey| &survey.imports);
            found.extend(imports.filter_map(|import| listed(import)).filter(|import| seen.insert(import)));
            next += 1;
        }
        found
    }

    /// The dialect of the jobs that the module at `path` defines or imports.
    pub(crate) fn dialect_through_imports(&self, path: &str) -> Option<Dialect> {
        self.imported_by(path).into_iter().find_map(|file| self.survey(file)?.dialect)
    }

    /// The files that seem to call nix-nomad but do not parse.
    fn broken_callers(&self, files: &dyn Files) -> Vec<Arc<Source>> {
        let uses_nix_nomad = self.surveys().any(|(_, survey)| survey.names_nix_nomad);
        let callers = self.surveys().filter(|(path, survey)| {
            survey.names_nix_nomad && (survey.may_call_entry_point || path.ends_with("/flake.nix"))
                || uses_nix_nomad && survey.selects_entry_point
        });
        callers
            .filter_map(|(path, _)| files.read_code(path).ok())
            .filter(|source| source.lowered().root.is_err())
            .collect()
    }

    /// The modules that the settings name as roots. Those of a settings file further up are another project's.
    fn named_roots(&self) -> &[(String, Span)] {
        if self.settings.lies_in(self.root.path()) { &self.settings.roots } else { &[] }
    }

    /// The results of the last [`refresh`](Self::refresh). Empty before the first.
    pub(crate) fn outcomes(&self) -> &[Outcome] {
        &self.results.outcomes
    }

    /// Checks every configuration, unless the outcomes are up to date.
    pub(crate) fn refresh(&mut self, vfs: &Vfs, cancel: &AtomicBool) -> Result<(), Cancelled> {
        if !self.changed.as_ref().is_some_and(BTreeSet::is_empty) {
            self.survey_changes(vfs);
            self.results = run::check_all(self, vfs, cancel)?;
            (self.changed, self.runs) = (Some(BTreeSet::new()), self.runs + 1);
        }
        Ok(())
    }

    /// Brings the outcomes up to date if that takes only the jobs of one changed file, and says whether it did.
    /// `live` is kept from one call to the next.
    pub(crate) fn refresh_locally(&mut self, vfs: &Arc<Vfs>, live: &mut Option<Live>) -> bool {
        self.survey_changes(vfs);
        // Whatever goes wrong from here on, a full run follows.
        let Some(changed) = self.changed.take().filter(|changed| changed.len() <= 1) else { return false };
        let mut results = std::mem::take(&mut self.results);
        let is_done = changed.iter().all(|path| live::recheck(self, vfs, live, &mut results, path).is_some());
        (self.results, self.changed) = (results, is_done.then(BTreeSet::new));
        is_done
    }

    /// The outcomes of the few jobs that most likely have findings in `file`, if checking all would take a while.
    pub(crate) fn sample(&self, vfs: &Vfs, file: FileId, cancel: &AtomicBool) -> Option<Vec<Outcome>> {
        run::check_sample(self, vfs, file, cancel)
    }

    /// Why the file at `path` does not parse, if it has jobs of any tool. For a file that is asked for by name, that
    /// is evidence enough.
    pub(crate) fn syntax_error(&self, vfs: &Vfs, path: &str) -> Option<Finding> {
        let is_passed_over = self.survey(path)?.dialect.is_none() && !self.settings.excludes(path);
        let source = is_passed_over.then(|| vfs.read_code(path).ok())??;
        let problem =
            source.lowered().root.as_ref().err().filter(|_| unparsed::has_root_option(&source.text))?;
        let draft = self.settings.adjust(rules::from_problem(problem, &|_| Some(source.clone())))?;
        draft.resolve(|span| vfs.locate(span))
    }

    /// Files that may hold jobs or their wiring, but cannot be evaluated at all.
    fn unusable_files(&self, vfs: &Vfs) -> Outcome {
        let mut outcome = Outcome::default();
        for source in self.broken_callers(vfs) {
            outcome.files.insert(source.id);
            outcome.findings.extend(
                source
                    .lowered()
                    .problems
                    .iter()
                    .map(|problem| rules::from_problem(problem, &|_| Some(source.clone()))),
            );
        }
        for (path, _) in self.surveys().filter(|(_, survey)| survey.is_too_large) {
            let message = format!("this file {}, so it is not checked", FileError::TooLarge);
            outcome.findings.push(rules::LIMIT_EXCEEDED.at(vfs.start_of(path), message));
        }
        outcome
    }
}

fn survey_of(vfs: &Vfs, root: &str, path: &str) -> Survey {
    let survey = match vfs.read_code(path) {
        // A link to a file of the project is surveyed under that file's path.
        Ok(source) if *source.path == *path || !is_within(&source.path, root) => Survey::of(&source),
        other => Survey { is_too_large: matches!(other, Err(FileError::TooLarge)), ..Survey::default() },
    };
    if !survey.is_of_interest() {
        vfs.release(path);
    }
    survey
}

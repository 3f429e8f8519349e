//! The only place that builds a heap or an evaluator, and the cache of what checking a project came to.
//!
//! Every caller gets the same files, limits and cancellation: through [`Engine::refresh`] for findings, and through
//! [`Engine::evaluate`] or a visit for values.

mod all_jobs;
mod arguments;
mod checker;
mod dependents;
mod evaluation;
mod graph;
mod involved;
mod live;
mod options;
mod own_places;
mod probe;
mod reach;
mod recheck;
mod recheck_helper;
mod results;
mod run;
mod scope;
mod shares;
mod usage;
mod users;
mod visit;

use std::{
    cell::{OnceCell, RefCell},
    sync::Arc,
};

use nix::{FileId, Source};
use schema::Dialect;

pub(crate) use self::{
    checker::Checker,
    dependents::Dependents,
    evaluation::Evaluation,
    involved::Involved,
    probe::Found,
    results::{ConfigurationResult, DialectMove, JobResult},
    scope::Scope,
    users::MARKER,
    visit::{Focus, Visit},
};
use self::{involved::FileUsers, live::Live, results::HiddenModules, run::Results};
use crate::{
    base::{
        Cancel, Cancelled, RawFinding,
        files::Vfs,
        parallel::{self, Shard},
    },
    project::{Membership, Project},
};

pub(crate) struct Engine {
    pub(crate) project: Project,
    /// Ends whatever is evaluated for the current caller.
    pub(crate) cancel: Cancel,
    /// Made on first use, and dropped with any change.
    pub(crate) dialect_move: OnceCell<DialectMove>,
    results: Results,
    has_run: bool,
    /// These two go with `results`, and are made on first use.
    file_users: OnceCell<FileUsers>,
    live: RefCell<Option<Live>>,
}

impl Engine {
    pub(crate) fn new(project: Project) -> Engine {
        let (cancel, results, has_run, file_users, live) = Default::default();
        Engine { project, cancel, dialect_move: OnceCell::new(), results, has_run, file_users, live }
    }

    pub(crate) fn vfs(&self) -> &Vfs {
        &self.project.vfs
    }

    /// The results of the last [`refresh`](Self::refresh). Empty before the first.
    pub(crate) fn results(&self) -> &[ConfigurationResult] {
        &self.results.configurations
    }

    /// Whether a configuration that the project's own code or settings make uses `file`.
    pub(crate) fn is_loaded(&self, file: FileId) -> bool {
        self.results.reach.files.contains(&file)
    }

    /// The findings about the project as a whole: its wiring, its policies and its files.
    pub(crate) fn own_findings(&self) -> impl Iterator<Item = &RawFinding> {
        self.results.findings.iter().chain(&self.results.untracked)
    }

    /// Whether a list of modules in the current dialect, which cannot be evaluated, may have a file in the legacy one.
    pub(crate) fn may_load_legacy_files(&self) -> bool {
        let results = || self.results().iter();
        results().any(|it| matches!(it.hidden_modules, Some(HiddenModules::Scanned(Dialect::Current, _))))
            && results().filter_map(|it| it.unlisted.as_ref()).any(|it| it.dialect == Dialect::Legacy)
    }

    pub(crate) fn policy_names(&self) -> &[String] {
        &self.results.policy_names
    }

    /// Brings the results up to date.
    pub(crate) fn refresh(&mut self) -> Result<(), Cancelled> {
        if self.refresh_locally() {
            return Ok(());
        }
        let _span = tracing::info_span!("full check", root = self.project.root.path()).entered();
        (self.file_users, self.live) = Default::default();
        self.vfs().forget_uses();
        let (agents, bad_agents) = evaluation::agents(&self.project, &self.cancel);
        self.project.agents = agents;
        self.results = run::check_all(&self.project, self.results(), &self.cancel)
            .inspect_err(|Cancelled| tracing::debug!("cancelled"))?;
        self.results.findings.extend(bad_agents);
        self.has_run = true;
        self.project.track_changes();
        tracing::info!(configurations = self.results().len(), "checked");
        Ok(())
    }

    /// Brings the results up to date if that takes only the jobs that one changed file reaches, and says whether it did.
    pub(crate) fn refresh_locally(&mut self) -> bool {
        if !self.project.is_unchanged() {
            self.dialect_move.take();
        }
        // Whatever goes wrong from here on, a full run follows.
        let Some(changed) = self.project.take_changes().filter(|changed| changed.len() <= 1) else {
            return false;
        };
        let is_done = changed.iter().all(|path| {
            let is_done = self.recheck(path).or_else(|| self.recheck_helper(path)).is_some();
            tracing::debug!(path, is_done, "local check");
            is_done
        });
        if is_done {
            self.project.track_changes();
        }
        is_done
    }

    /// Gets ready for a question about the file at `path`. It may be answered from results that are out of date.
    pub(crate) fn open(&mut self, path: &str) -> Result<(), Cancelled> {
        if path.ends_with(".nix") {
            self.project.adopt(path, Membership::Asked);
        }
        self.project.summarize_changes();
        if self.has_run { Ok(()) } else { self.refresh() }
    }

    /// Does ahead of time what the first edit or request after a full run would wait for.
    pub(crate) fn warm_up(&self) {
        if self.project.is_unchanged() && self.load_all().is_some() {
            self.file_users();
        }
    }

    /// The results of the few jobs that most likely have findings in `file`, if checking all would take a while.
    pub(crate) fn sample(&self, file: FileId) -> Option<Vec<ConfigurationResult>> {
        run::check_sample(&self.project, self.results(), file, &self.cancel)
    }

    /// Lends `work` a new heap, in which `edited` stand in for the real files. Nothing in it is kept.
    pub(crate) fn evaluate<T>(
        &self,
        edited: Vec<Arc<Source>>,
        focus: Focus,
        work: impl for<'a> FnOnce(&mut Evaluation<'_, 'a>) -> T,
    ) -> T {
        evaluation::with(&self.project, &self.cancel, edited, focus, work)
    }

    /// Like [`evaluate`](Self::evaluate) for [models](crate::job::model), with a heap for each share of the jobs.
    pub(crate) fn evaluate_in_shards<T: Send>(
        &self,
        is_little_work: bool,
        work: impl for<'a> Fn(&mut Evaluation<'_, 'a>, Shard) -> T + Sync,
    ) -> Vec<T> {
        let Engine { project, cancel, .. } = self;
        let size = if is_little_work { 0 } else { run::size_of(project, self.results()) };
        parallel::shards(size, |shard| {
            evaluation::with(project, cancel, Vec::new(), Focus::Sources, |evaluation| {
                work(evaluation, shard)
            })
        })
    }

    /// The syntax errors of the files that may make a configuration.
    pub(crate) fn broken_callers(&self) -> Vec<RawFinding> {
        run::syntax_errors_of_callers(&self.project)
    }

    fn file_users(&self) -> &FileUsers {
        self.file_users.get_or_init(|| FileUsers::of(&self.project, &self.results))
    }
}

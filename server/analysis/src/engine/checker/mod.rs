//! Evaluates one configuration and runs the rules on its jobs.

mod job;

use std::{
    borrow::Borrow,
    cell::{Cell, RefCell},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use memchr::memmem::Finder;
use nix::{
    FileId, Source, Span,
    eval::{Eval, Stop, Unknown},
    limits::{self, Budget, Limit},
    modules::{Configuration, Entries, Entry, MergeError, Setup, Unseen},
};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{
    ConfigurationResult, JobResult, options::Options, own_places, results::HiddenModules, usage::Usage,
};
use crate::{
    base::{Cancelled, Flavor, RawFinding, SUPPRESSION_PREFIX, Severity},
    project::{ConfigurationSpec, Evidence, FileSummary, Loader, Project},
    rules::{self, Cx, policy::Policies},
};

/// How many [importers](ConfigurationResult::importers) of a file are noted. One is enough until its job is edited.
const MOST_IMPORTERS: usize = 4;

/// How many jobs are evaluated before the rules see them. The code of each step then stays in the processor's cache.
const JOBS_PER_BATCH: usize = 16;

pub(crate) struct Checker<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    pub(super) project: &'e Project,
    /// Declaring a schema's options takes longer than checking a job, so configurations share them.
    options: Vec<(Flavor, Options<'a>)>,
    usage: Usage<'a>,
    pub(super) policies: Policies<'a>,
    /// What [`check_text`](Self::check_text) found in files that many configurations use.
    texts: RefCell<FxHashMap<FileId, (Vec<RawFinding>, bool)>>,
    used_as_values: RefCell<FxHashSet<FileId>>,
    /// Whether the modules of the current configuration have an error.
    has_broken_modules: Cell<bool>,
    /// See [`ConfigurationResult::jobs_interact`].
    jobs_interact: Cell<bool>,
    /// How often evaluation has gone past a limit.
    jobs_past_limit: Cell<u32>,
    /// Set once evaluation fails or goes past a limit.
    pub(super) has_fault: Arc<AtomicBool>,
}

impl<'e, 'a> Checker<'e, 'a> {
    pub(super) fn new(ev: &'e Eval<'a>, project: &'e Project) -> Checker<'e, 'a> {
        Checker {
            ev,
            project,
            options: Vec::new(),
            usage: Usage::default(),
            policies: Policies::default(),
            texts: RefCell::default(),
            used_as_values: RefCell::default(),
            has_broken_modules: Cell::new(false),
            jobs_interact: Cell::new(false),
            jobs_past_limit: Cell::new(0),
            has_fault: Arc::default(),
        }
    }

    /// Has the settings' policies applied to each job from now on, and gives their own mistakes.
    pub(crate) fn load_policies(&mut self, specs: &[ConfigurationSpec<'a>]) -> Vec<RawFinding> {
        let mut mistakes = Vec::new();
        let files = &self.project.settings.policies;
        if !files.is_empty() {
            let mut names: Vec<_> = specs.iter().filter_map(|spec| spec.name).collect();
            names.extend(names.is_empty().then_some("default"));
            names.sort_unstable();
            names.dedup();
            self.policies = Policies::load(self.ev, files, &names, &mut mistakes);
        }
        self.usage.begin(self.ev);
        mistakes
    }

    pub(crate) fn policy_names(&self) -> Vec<String> {
        self.policies.names()
    }

    /// See [`Setup::exhaustive`].
    pub(crate) fn configure(&mut self, spec: &ConfigurationSpec<'a>, exhaustive: bool) -> Configuration<'a> {
        let (ev, flavor) = (self.ev, spec.flavor);
        let key = |it: &Flavor| (it.dialect, std::ptr::from_ref(it.schema), it.fork.is_some());
        let known = self.options.iter().find(|(other, _)| key(other) == key(&flavor));
        let options = known.map(|&(_, options)| options).unwrap_or_else(|| {
            let options = Options::new(ev, flavor);
            self.options.push((flavor, options));
            options
        });
        let ConfigurationSpec { special_args, unseen, site, .. } = *spec;
        let modules = match spec.fork {
            Some(fork) => ev.alloc_slice(fork.around(ev, flavor.schema, &spec.modules)),
            None => ev.alloc_slice(spec.modules.iter().copied()),
        };
        self.reset_budget();
        Configuration::new(
            ev,
            Setup {
                modules,
                special_args,
                class: (flavor.dialect == Dialect::Current).then_some("nomad"),
                options: options.root,
                types: options.types,
                unseen,
                exhaustive,
                span: site,
            },
        )
    }

    /// Loads the modules and lists the jobs. What is wrong so far goes to `findings`.
    pub(crate) fn list_jobs(
        &self,
        spec: &ConfigurationSpec<'a>,
        configuration: Configuration<'a>,
        findings: &mut Vec<RawFinding>,
    ) -> Result<Entries<'a>, Cancelled> {
        let ev = self.ev;
        let entries = configuration.entries(ev, spec.flavor.dialect.root());
        let entries = entries.and_then(|entries| ev.check_set_aside().map(|()| entries));
        findings.extend(spec.findings.iter().cloned());
        findings.extend(self.take_findings(spec.flavor, ev.journal.take_reports()));
        // No job is charged with these.
        self.jobs_interact.set(false);
        let entries = entries.or_else(|stop| {
            let open = Some(self.report_stop(stop, spec.site, findings)?);
            Ok(Entries { known: Vec::new(), open })
        })?;
        own_places::assign(ev, &self.project.vfs, findings, |_| None);
        self.has_broken_modules
            .set(entries.open.is_some() && findings.iter().any(|it| it.severity == Severity::Error));
        Ok(entries)
    }

    /// Checks the jobs that are `wanted`, given their position. Gives `None` if the configuration turns out not to be about
    /// nix-nomad. `loaded` are the files of the configurations that surely are; their jobs say nothing about it.
    pub(crate) fn check(
        &mut self,
        spec: &ConfigurationSpec<'a>,
        loaded: &FxHashSet<FileId>,
        wanted: &dyn Fn(usize, &Entry<'a>) -> bool,
    ) -> Result<Option<ConfigurationResult>, Cancelled> {
        self.check_and_take_over(spec, loaded, wanted, &|_| false)
    }

    /// Like [`check`](Self::check), and then checks the jobs that are `left` by others, from the last one back.
    pub(super) fn check_and_take_over(
        &mut self,
        spec: &ConfigurationSpec<'a>,
        loaded: &FxHashSet<FileId>,
        wanted: &dyn Fn(usize, &Entry<'a>) -> bool,
        left: &dyn Fn(usize) -> bool,
    ) -> Result<Option<ConfigurationResult>, Cancelled> {
        self.usage.begin(self.ev);
        let mut result = ConfigurationResult {
            name: spec.name.map(str::to_owned),
            made_in: Some(spec.site.file),
            unlisted: spec.unlisted.clone(),
            special_args: (spec.special_args.entries.iter().filter(|attr| attr.key.is_written()))
                .map(|attr| attr.name.to_owned())
                .collect(),
            ..ConfigurationResult::default()
        };
        let mut evidence = spec.is_guess.then(|| Evidence::new(spec.unlisted.as_ref()));
        let configuration = self.configure(spec, false);
        let entries = self.list_jobs(spec, configuration, &mut result.findings)?;
        result.hidden_modules = entries.open.filter(|_| !spec.is_base).map(|why| {
            if why.is_outside() && !self.has_broken_modules.get() && spec.unseen.definitions.is_none() {
                HiddenModules::Scanned(spec.flavor.dialect, spec.scanned.clone())
            } else {
                HiddenModules::Any
            }
        });
        self.policies_of(spec).check_listing(entries.open, spec.site, &mut result.findings);
        self.note_importer(None, &mut result);
        let all = || entries.known.iter().enumerate();
        let own = all().filter(|(position, entry)| wanted(*position, entry));
        let mut pending = own.chain(all().rev().filter(|(position, _)| left(*position))).peekable();
        while pending.peek().is_some() {
            let mut evaluated = Vec::new();
            for (_, entry) in pending.by_ref().take(JOBS_PER_BATCH) {
                evaluated.extend(self.evaluate(spec.flavor, entry)?.map(|job| (entry, job)));
                self.note_importer(Some(entry.name), &mut result);
            }
            for (entry, job) in evaluated {
                let is_unconfirmed = || entry.defs.iter().any(|def| !loaded.contains(&def.key.file));
                let evidence = evidence.as_mut().filter(|_| is_unconfirmed());
                result.jobs.push(self.job_result(spec, entry, job, evidence));
                self.note_importer(Some(entry.name), &mut result);
            }
        }
        // An unlisted file is open only in that its own jobs may be defined elsewhere too.
        let explained = spec.unseen.definitions.is_some() || !result.is_complete();
        if let Some(why) = entries.open.filter(|why| why.is_outside() && !explained && !spec.is_guess) {
            let unknowns = vec![(why.span.or(spec.site), format!("{why:#}"))];
            result.jobs.insert(0, JobResult { unknowns, ..JobResult::default() });
        }
        result.jobs_interact = self.jobs_interact(spec, configuration);

        let defining: FxHashSet<FileId> =
            entries.known.iter().flat_map(|entry| entry.defs).map(|def| def.key.file).collect();
        let caller = self.project.vfs.code(spec.site.file).filter(|source| source.path.ends_with(".nix"));
        let is_gate = self.policies.has_hard_ones();
        for source in self.usage.end(self.ev, spec, &defining).into_iter().chain(caller.as_deref()) {
            if !result.files.insert(source.id) {
                continue;
            }
            self.check_text(source, &mut result);
            let Some(evidence) = evidence.as_mut().filter(|_| !loaded.contains(&source.id)) else {
                continue;
            };
            let summary =
                self.project.summary(&source.path).cloned().unwrap_or_else(|| FileSummary::of(source));
            let is_extra =
                source.id == spec.site.file && spec.unlisted.is_some() && summary.dialect.is_some();
            if is_extra || defining.contains(&source.id) {
                evidence.add_file(&summary);
            } else if is_gate && !entries.known.is_empty() {
                evidence.add_helper(&summary);
            }
        }
        if evidence.is_some_and(|evidence| !evidence.is_convincing(spec.flavor, is_gate)) {
            return Ok(None);
        }
        if spec.unlisted.as_ref().is_some_and(|unlisted| matches!(unlisted.loader, Loader::Nothing)) {
            result.findings.extend(unloaded_files(spec, &entries, loaded));
        }
        if is_open_by_guess(spec) && self.policies.has_check() {
            self.apply_policies_as_written(spec, &mut result)?;
        }
        result.marks = self.ev.marks();
        Ok(Some(result))
    }

    /// Notes `job` as an importer of the files that were imported for their value since the last call.
    pub(super) fn note_importer(&self, job: Option<&str>, result: &mut ConfigurationResult) {
        for file in self.ev.take_used_as_values() {
            self.used_as_values.borrow_mut().insert(file);
            let importers = result.importers.entry(file).or_default();
            if importers.len() < MOST_IMPORTERS && !importers.iter().any(|known| known.as_deref() == job) {
                importers.push(job.map(str::to_owned));
            }
        }
    }

    /// The files that were imported for their value, rather than loaded as modules.
    pub(super) fn take_used_as_values(&self) -> FxHashSet<FileId> {
        self.used_as_values.take().into_iter().chain(self.ev.take_used_as_values()).collect()
    }

    /// The policies that are applied to the jobs of `spec` as they come.
    fn policies_of(&self, spec: &ConfigurationSpec<'a>) -> Policies<'a> {
        match spec {
            _ if is_open_by_guess(spec) => Policies::default(),
            // Its extensions are judged in full.
            ConfigurationSpec { is_base: true, .. } => self.policies.of(spec.name).leniently(),
            _ => self.policies.of(spec.name),
        }
    }

    /// Hardly any policy could be decided for a file to which others may add, so they judge what it has itself.
    fn apply_policies_as_written(
        &mut self,
        spec: &ConfigurationSpec<'a>,
        result: &mut ConfigurationResult,
    ) -> Result<(), Cancelled> {
        let spec = as_written(spec);
        let configuration = self.configure(&spec, false);
        let mut findings = Vec::new();
        let entries = self.list_jobs(&spec, configuration, &mut findings)?;
        self.policies.check_listing(entries.open, spec.site, &mut findings);
        let is_of_policy = |finding: &RawFinding| finding.is_mandatory || finding.is_of_policy();
        result.findings.extend(findings.into_iter().filter(is_of_policy));
        for entry in &entries.known {
            let (Some(checked), Ok(job)) = (
                self.check_job(spec.flavor, rules::check, self.policies, entry)?,
                result.find_job(entry.name),
            ) else {
                continue;
            };
            result.jobs[job].findings.extend(checked.findings.into_iter().filter(is_of_policy));
        }
        Ok(())
    }

    /// Whether, since they were listed, a job has read another or caused a finding outside itself.
    pub(crate) fn jobs_interact(
        &self,
        spec: &ConfigurationSpec<'a>,
        configuration: Configuration<'a>,
    ) -> bool {
        self.jobs_interact.get() || configuration.is_read(self.ev, spec.flavor.dialect.root())
    }

    /// Adds what the file's text shows without being evaluated.
    pub(crate) fn check_text(&self, source: &Source, result: &mut ConfigurationResult) {
        static PREFIX: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(SUPPRESSION_PREFIX));
        let mut texts = self.texts.borrow_mut();
        let (findings, has_comments) = texts.entry(source.id).or_insert_with(|| {
            let mut findings: Vec<_> = self
                .findings(&source.lowered().problems)
                .chain(rules::silent_interpolations(source))
                .collect();
            // Most of an input's text has nothing to do with the user's jobs.
            findings.retain(|finding| finding.severity == Severity::Error || !source.id.is_input());
            own_places::assign(self.ev, &self.project.vfs, &mut findings, |_| None);
            (findings, PREFIX.find(source.text.as_bytes()).is_some())
        });
        result.in_text.extend((!findings.is_empty()).then(|| (source.id, findings.clone())));
        result.commented.extend(has_comments.then_some(source.id));
    }

    fn note_fault(&self) {
        self.has_fault.store(true, Ordering::SeqCst);
    }

    fn reset_budget(&self) {
        self.ev.set_budget(if self.has_reduced_budget() { Budget::REDUCED } else { Budget::FULL });
    }

    /// One broken helper takes every job past a limit, and a full budget for each would take minutes and all the memory.
    fn has_reduced_budget(&self) -> bool {
        self.jobs_past_limit.get() >= limits::JOBS_PAST_LIMIT
    }

    /// Reports what stopped evaluation at `span`, and gives the unknown that stands for the rest.
    fn report_stop(
        &self,
        stop: Stop<'a>,
        span: Span,
        findings: &mut Vec<RawFinding>,
    ) -> Result<&'a Unknown<'a>, Cancelled> {
        let ev = self.ev;
        if !matches!(stop, Stop::Unknown(_)) {
            self.note_fault();
        }
        Ok(match stop.or_at(span) {
            Stop::Unknown(why) => why,
            Stop::Limit(Limit::Cancelled, _) => return Err(Cancelled),
            Stop::Limit(limit, at) => {
                // How far a job gets depends on what earlier ones have computed.
                self.jobs_interact.set(true);
                let is_lowered = self.has_reduced_budget()
                    && matches!(limit, Limit::Depth | Limit::Steps | Limit::HeapBytes);
                findings.push(rules::from_limit(if is_lowered { Limit::ReducedBudget } else { limit }, at));
                self.jobs_past_limit.set(self.jobs_past_limit.get() + 1);
                ev.unknown(nix::eval::Cause::Outside("code that goes past a limit"), at)
            }
            Stop::Failed(failure) => {
                findings.push(self.finding(&failure.to_problem()));
                ev.unknown(nix::eval::Cause::EarlierFailure, failure.span)
            }
        })
    }

    pub(crate) fn finding(&self, problem: &nix::Problem) -> RawFinding {
        rules::from_problem(problem, &|file| self.project.vfs.code(file))
    }

    /// What is wrong in the text of the files that were imported since the last call.
    pub(crate) fn problems_of_imports(&self) -> Vec<RawFinding> {
        let imported = self.ev.take_imported();
        imported.iter().flat_map(|source| &source.lowered().problems).map(|it| self.finding(it)).collect()
    }

    /// Only the first ones get advice from their file's text, which takes a search of it.
    fn findings(
        &self,
        problems: impl IntoIterator<Item: Borrow<nix::Problem>>,
    ) -> impl Iterator<Item = RawFinding> {
        problems.into_iter().enumerate().map(|(index, problem)| {
            rules::from_problem(problem.borrow(), &|file| {
                self.project.vfs.code(file).filter(|_| index < limits::FIXES)
            })
        })
    }

    /// Drops what merges have left behind, where the jobs' own checks report the same.
    pub(super) fn forget_merges(&self, spec: &ConfigurationSpec<'a>) {
        self.ev.journal.take_reports().iter().for_each(|report| self.note_shared_option(spec.flavor, report));
        self.ev.journal.clear();
        self.note_imports_of_no_job();
    }

    /// Keeps the files that were imported so far from being put down to the next job.
    pub(super) fn note_imports_of_no_job(&self) {
        self.used_as_values.borrow_mut().extend(self.ev.take_used_as_values());
    }

    /// An option outside the jobs is merged once, for whichever job reads it first.
    fn note_shared_option(&self, flavor: Flavor, report: &MergeError<'a>) {
        self.note_fault();
        if report.place.outwards().filter_map(|place| place.name()).last() != Some(flavor.dialect.root()) {
            self.jobs_interact.set(true);
        }
    }

    /// Puts the module system's `reports` into words, and clears its journal.
    fn take_findings(&self, flavor: Flavor, reports: Vec<MergeError<'a>>) -> Vec<RawFinding> {
        let mut findings = Vec::new();
        for report in reports {
            let (vfs, before) = (&self.project.vfs, findings.len());
            let mut cx =
                Cx::new(self.ev, vfs, flavor, &self.project.settings, &self.project.agents, &mut findings);
            if !cx.is_past_limit() {
                rules::from_report(&mut cx, &report);
            }
            let around = |_| report.place.outwards().map(|place| place.span).find(|span| span.is_own());
            own_places::assign(self.ev, vfs, &mut findings[before..], around);
            self.note_shared_option(flavor, &report);
        }
        self.ev.journal.clear();
        findings
    }
}

/// Whether only a guess about the project's other files keeps the configuration open.
pub(super) fn is_open_by_guess(spec: &ConfigurationSpec<'_>) -> bool {
    spec.unlisted.as_ref().is_some_and(|unlisted| !matches!(unlisted.loader, Loader::Scan(_)))
        && spec.unseen.definitions.is_some()
}

/// The configuration with nothing added by other files or by extensions.
pub(super) fn as_written<'a>(spec: &ConfigurationSpec<'a>) -> ConfigurationSpec<'a> {
    ConfigurationSpec {
        unseen: Unseen { definitions: None, nested_options: None, ..spec.unseen },
        ..spec.clone()
    }
}

/// A warning at the first job of each file.
fn unloaded_files(
    spec: &ConfigurationSpec<'_>,
    entries: &Entries<'_>,
    loaded: &FxHashSet<FileId>,
) -> Vec<RawFinding> {
    let defs = entries.known.iter().flat_map(|entry| entry.defs);
    let mut keys: Vec<_> =
        defs.map(|def| def.key).filter(|key| key.is_written() && !loaded.contains(&key.file)).collect();
    keys.sort();
    keys.dedup_by_key(|key| key.file);
    keys.extend(keys.is_empty().then_some(spec.site));
    let message = "no configuration loads this file, so its jobs are never built; add it to a list of modules, or delete it";
    keys.into_iter().map(|key| rules::UNLOADED_FILE.at(key, message)).collect()
}

//! Evaluates one configuration and runs the rules on its jobs.

mod options;
mod outcome;
mod usage;

use std::{
    borrow::Borrow,
    cell::{Cell, RefCell},
};

use nix::{
    FileId, Source, Span,
    eval::{Eval, Failure, Res, Stop, Unknown},
    limits::{self, Budget, Limit},
    modules::{Configuration, Entries, Entry, Report, Setup, Unseen},
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::outcome::{HiddenModules, JobOutcome, Outcome};
use self::{options::Options, usage::Usage};
use crate::{
    Cancelled, Severity,
    finding::Draft,
    job::{self, Doubts, views::Job},
    project::{Evidence, Flavor, Loader, Plan, Project, Survey},
    rules::{self, Cx, policy::Policies},
    suppression,
};

pub(crate) struct Runner<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    project: &'e Project,
    /// Declaring a schema's options takes longer than checking a job, so configurations share them.
    options: Vec<(Flavor, Options<'a>)>,
    usage: Usage<'a>,
    policies: Policies<'a>,
    /// What [`check_text`](Self::check_text) found in files that many configurations use.
    texts: RefCell<FxHashMap<FileId, (Vec<Draft>, bool)>>,
    /// Whether the modules of the current configuration have an error.
    has_broken_modules: Cell<bool>,
    /// See [`Outcome::is_entangled`].
    is_entangled: Cell<bool>,
    /// How often evaluation has gone past a limit.
    runaways: Cell<u32>,
}

/// One job, evaluated and checked.
pub(crate) struct CheckedJob<'a> {
    pub(crate) value: Res<'a>,
    pub(crate) findings: Vec<Draft>,
    pub(crate) doubts: &'a Doubts<'a>,
    /// The unknown condition under which the job exists.
    pub(crate) condition: Option<&'a Unknown<'a>>,
}

impl<'e, 'a> Runner<'e, 'a> {
    pub(crate) fn new(ev: &'e Eval<'a>, project: &'e Project) -> Runner<'e, 'a> {
        Runner {
            ev,
            project,
            options: Vec::new(),
            usage: Usage::default(),
            policies: Policies::default(),
            texts: RefCell::default(),
            has_broken_modules: Cell::new(false),
            is_entangled: Cell::new(false),
            runaways: Cell::new(0),
        }
    }

    /// Has the settings' policies applied to each job from now on, and gives their own mistakes.
    pub(crate) fn load_policies(&mut self) -> Vec<Draft> {
        let mut mistakes = Vec::new();
        self.policies = Policies::load(self.ev, &self.project.settings.policies, &mut mistakes);
        self.usage.begin(self.ev);
        mistakes
    }

    pub(crate) fn policy_names(&self) -> Vec<String> {
        self.policies.names()
    }

    /// See [`Setup::exhaustive`].
    pub(crate) fn configure(&mut self, plan: &Plan<'a>, exhaustive: bool) -> Configuration<'a> {
        let (ev, flavor) = (self.ev, plan.flavor);
        let known = self
            .options
            .iter()
            .find(|(other, _)| other.dialect == flavor.dialect && std::ptr::eq(other.schema, flavor.schema));
        let options = known.map(|&(_, options)| options).unwrap_or_else(|| {
            let options = Options::new(ev, flavor);
            self.options.push((flavor, options));
            options
        });
        let Plan { special_args, unseen, site, .. } = *plan;
        let modules = ev.alloc_slice(plan.modules.iter().copied());
        self.refuel();
        Configuration::new(
            ev,
            Setup {
                modules,
                special_args,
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
        plan: &Plan<'a>,
        configuration: Configuration<'a>,
        findings: &mut Vec<Draft>,
    ) -> Result<Entries<'a>, Cancelled> {
        let ev = self.ev;
        let entries = configuration.entries(ev, plan.flavor.dialect.root());
        let entries = entries.and_then(|entries| ev.check_set_aside().map(|()| entries));
        findings.extend(plan.findings.iter().cloned());
        findings.extend(self.take_findings(plan.flavor, ev.journal.take_reports()));
        // No job is charged with these.
        self.is_entangled.set(false);
        let entries = entries.or_else(|stop| {
            let open = Some(self.absorb(stop, plan.site, findings)?);
            Ok(Entries { known: Vec::new(), open })
        })?;
        self.has_broken_modules
            .set(entries.open.is_some() && findings.iter().any(|it| it.severity == Severity::Error));
        Ok(entries)
    }

    /// Checks the jobs that are `wanted`, given their position. Gives `None` if the plan turns out not to be about
    /// nix-nomad. `vouched` are the files of the configurations that surely are; their jobs say nothing about it.
    pub(crate) fn check(
        &mut self,
        plan: &Plan<'a>,
        vouched: &FxHashSet<FileId>,
        wanted: &dyn Fn(usize, &Entry<'a>) -> bool,
    ) -> Result<Option<Outcome>, Cancelled> {
        self.usage.begin(self.ev);
        let mut outcome = Outcome {
            name: plan.name.map(str::to_owned),
            made_in: Some(plan.site.file),
            stray: plan.stray.clone(),
            special_args: (plan.special_args.entries.iter().filter(|attr| attr.key.is_written()))
                .map(|attr| attr.name.to_owned())
                .collect(),
            ..Outcome::default()
        };
        let mut evidence = plan.is_guess.then(|| Evidence::new(plan.stray.as_ref()));
        let configuration = self.configure(plan, false);
        let entries = self.list_jobs(plan, configuration, &mut outcome.findings)?;
        outcome.hidden_modules = entries.open.filter(|_| !plan.is_base).map(|why| {
            if why.is_outside() && !self.has_broken_modules.get() && plan.unseen.definitions.is_none() {
                HiddenModules::Scanned(plan.flavor.dialect, plan.scanned.clone())
            } else {
                HiddenModules::Any
            }
        });
        self.policies_of(plan).check_listing(entries.open, plan.site, &mut outcome.findings);
        for (_, entry) in entries.known.iter().enumerate().filter(|(index, entry)| wanted(*index, entry)) {
            let is_in_doubt = || entry.defs.iter().any(|def| !vouched.contains(&def.key.file));
            outcome.jobs.extend(self.job_outcome(
                plan,
                entry,
                evidence.as_mut().filter(|_| is_in_doubt()),
            )?);
        }
        // A stray file is open only in that its own jobs may be defined elsewhere too.
        let explained = plan.unseen.definitions.is_some() || !outcome.is_complete();
        if let Some(why) = entries.open.filter(|why| why.is_outside() && !explained && !plan.is_guess) {
            let unknowns = vec![(why.span.or(plan.site), why.to_string())];
            outcome
                .jobs
                .insert(0, JobOutcome { name: None, defined_in: Vec::new(), unknowns, findings: Vec::new() });
        }
        outcome.is_entangled = self.is_entangled(plan, configuration);

        let defining: FxHashSet<FileId> =
            entries.known.iter().flat_map(|entry| entry.defs).map(|def| def.key.file).collect();
        let caller = self.project.vfs.code(plan.site.file).filter(|source| source.path.ends_with(".nix"));
        let is_gate = self.policies.has_hard_ones();
        for source in self.usage.end(self.ev, plan, &defining).into_iter().chain(caller.as_deref()) {
            if !outcome.files.insert(source.id) {
                continue;
            }
            self.check_text(source, &mut outcome);
            let Some(evidence) = evidence.as_mut().filter(|_| !vouched.contains(&source.id)) else {
                continue;
            };
            let survey = self.project.survey(&source.path).cloned().unwrap_or_else(|| Survey::of(source));
            let is_stray = source.id == plan.site.file && plan.stray.is_some() && survey.dialect.is_some();
            if is_stray || defining.contains(&source.id) {
                evidence.add_file(&survey);
            } else if is_gate && !entries.known.is_empty() {
                evidence.add_helper(&survey);
            }
        }
        if evidence.is_some_and(|evidence| !evidence.is_convincing(plan.flavor, is_gate)) {
            return Ok(None);
        }
        if plan.stray.as_ref().is_some_and(|stray| matches!(stray.loader, Loader::Nothing)) {
            outcome.findings.extend(unloaded_files(plan, &entries, vouched));
        }
        if is_open_by_guess(plan) && !self.policies.is_empty() {
            self.apply_policies_as_written(plan, &mut outcome)?;
        }
        Ok(Some(outcome))
    }

    /// The policies that are applied to the jobs of `plan` as they come.
    fn policies_of(&self, plan: &Plan<'a>) -> Policies<'a> {
        match plan {
            _ if is_open_by_guess(plan) => Policies::default(),
            // Its extensions are judged in full.
            Plan { is_base: true, .. } => self.policies.leniently(),
            _ => self.policies,
        }
    }

    /// Hardly any policy could be decided for a file to which others may add, so they judge what it has itself.
    fn apply_policies_as_written(&mut self, plan: &Plan<'a>, outcome: &mut Outcome) -> Result<(), Cancelled> {
        let plan = Plan {
            unseen: Unseen { definitions: None, nested_options: None, ..plan.unseen },
            ..plan.clone()
        };
        let configuration = self.configure(&plan, false);
        let mut findings = Vec::new();
        let entries = self.list_jobs(&plan, configuration, &mut findings)?;
        self.policies.check_listing(entries.open, plan.site, &mut findings);
        let is_of_policy = |finding: &Draft| finding.is_mandatory || finding.is_of_policy();
        outcome.findings.extend(findings.into_iter().filter(is_of_policy));
        for entry in &entries.known {
            let (Some(checked), Ok(job)) =
                (self.check_job(plan.flavor, self.policies, entry, None)?, outcome.find_job(entry.name))
            else {
                continue;
            };
            outcome.jobs[job].findings.extend(checked.findings.into_iter().filter(is_of_policy));
        }
        Ok(())
    }

    /// Whether, since they were listed, a job has read another or caused a finding outside itself.
    pub(crate) fn is_entangled(&self, plan: &Plan<'a>, configuration: Configuration<'a>) -> bool {
        self.is_entangled.get() || configuration.is_read(self.ev, plan.flavor.dialect.root())
    }

    /// Adds what the file's text shows without being evaluated.
    pub(crate) fn check_text(&self, source: &Source, outcome: &mut Outcome) {
        let mut texts = self.texts.borrow_mut();
        let (findings, has_comments) = texts.entry(source.id).or_insert_with(|| {
            let findings =
                self.drafts(&source.lowered().problems).chain(rules::silent_interpolations(source));
            (findings.collect(), source.text.contains(suppression::PREFIX))
        });
        outcome.in_text.extend((!findings.is_empty()).then(|| (source.id, findings.clone())));
        outcome.commented.extend(has_comments.then_some(source.id));
    }

    /// Checks one job of a configuration that is surely nix-nomad's.
    pub(crate) fn recheck(
        &self,
        plan: &Plan<'a>,
        entry: &Entry<'a>,
    ) -> Result<Option<JobOutcome>, Cancelled> {
        self.job_outcome(plan, entry, None)
    }

    fn job_outcome(
        &self,
        plan: &Plan<'a>,
        entry: &Entry<'a>,
        evidence: Option<&mut Evidence>,
    ) -> Result<Option<JobOutcome>, Cancelled> {
        let Some(CheckedJob { findings, doubts, .. }) =
            self.check_job(plan.flavor, self.policies_of(plan), entry, evidence)?
        else {
            return Ok(None);
        };
        let unknowns = doubts.all().into_iter().filter(|_| !plan.is_base).flat_map(|(why, reached)| {
            let source = why.span.or(plan.site);
            let is_apart = reached.is_written() && reached != entry.key() && !source.contains(reached);
            [(source, why.to_string())]
                .into_iter()
                .chain(is_apart.then(|| (reached, format!("{why}, in this option"))))
        });
        let defined_in = entry.defs.iter().flat_map(|def| [def.key.file, def.value.span().file]).collect();
        Ok(Some(JobOutcome {
            name: Some(entry.name.to_owned()),
            defined_in,
            unknowns: unknowns.collect(),
            findings,
        }))
    }

    /// The job, or `None` if no definition of it applies.
    pub(crate) fn job(&self, flavor: Flavor, entry: &Entry<'a>) -> Result<Option<CheckedJob<'a>>, Cancelled> {
        self.check_job(flavor, Policies::default(), entry, None)
    }

    fn check_job(
        &self,
        flavor: Flavor,
        policies: Policies<'a>,
        entry: &Entry<'a>,
        evidence: Option<&mut Evidence>,
    ) -> Result<Option<CheckedJob<'a>>, Cancelled> {
        let ev = self.ev;
        self.refuel();
        let Some((value, condition)) = entry.value(ev) else { return Ok(None) };
        let doubts = ev.alloc(Doubts::default());
        let mut findings = Vec::new();
        let read = job::read(ev, flavor.schema, value, entry.key(), doubts)
            .and_then(|failures| ev.check_set_aside().map(|()| failures));
        let mut undecided;
        match read {
            Ok(failures) => {
                findings.extend(self.drafts(failures.into_iter().map(Failure::to_problem)));
                if let Some(job) = value.ok().and_then(|value| Job::root(value, entry.key(), doubts)) {
                    let mut cx =
                        Cx::new(ev, &self.project.vfs, flavor, &self.project.settings, &mut findings);
                    rules::check(&mut cx, job);
                    undecided = policies.check(&mut cx, job);
                } else {
                    let failure = ev.unknown(nix::eval::Cause::EarlierFailure, entry.key());
                    undecided = policies.all_undecided(if let Err(Stop::Unknown(why)) = value {
                        why
                    } else {
                        failure
                    });
                }
            }
            Err(stop) => {
                let why = self.absorb(stop, entry.key(), &mut findings)?;
                doubts.note(why, Span::NONE);
                undecided = policies.all_undecided(ev.unknown(nix::eval::Cause::EarlierFailure, why.span));
            }
        }
        if let Some(condition) = condition {
            doubts.note(condition, Span::NONE);
            let optional = findings.iter_mut().filter(|finding| !finding.is_mandatory);
            optional.for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
        }
        let reports = ev.journal.take_reports();
        evidence.into_iter().for_each(|evidence| evidence.add_job(flavor, value, &reports));
        findings.extend(self.take_findings(flavor, reports));
        if findings.len() > limits::FINDINGS {
            findings.truncate(limits::FINDINGS);
            let is_mandatory = policies.has_hard_ones();
            findings.push(Draft { is_mandatory, ..rules::from_limit(Limit::Findings, entry.key()) });
        }
        // The error in the modules has been made mandatory, and says it once for all jobs.
        undecided.retain(|undecided| undecided.why.is_outside() || !self.has_broken_modules.get());
        policies.report_undecided(&undecided, entry.key(), &mut findings);
        Ok(Some(CheckedJob { value, findings, doubts, condition }))
    }

    fn refuel(&self) {
        self.ev.refuel_with(if self.is_rationed() { Budget::RATION } else { Budget::FULL });
    }

    /// One broken helper makes every job run away, and a full budget for each would take minutes and all the memory.
    fn is_rationed(&self) -> bool {
        self.runaways.get() >= limits::RUNAWAYS
    }

    /// Reports what stopped evaluation at `span`, and gives the unknown that stands for the rest.
    fn absorb(
        &self,
        stop: Stop<'a>,
        span: Span,
        findings: &mut Vec<Draft>,
    ) -> Result<&'a Unknown<'a>, Cancelled> {
        let ev = self.ev;
        Ok(match stop.or_at(span) {
            Stop::Unknown(why) => why,
            Stop::Limit(Limit::Cancelled, _) => return Err(Cancelled),
            Stop::Limit(limit, at) => {
                // How far a job gets depends on what earlier ones have computed.
                self.is_entangled.set(true);
                let is_lowered =
                    self.is_rationed() && matches!(limit, Limit::Depth | Limit::Steps | Limit::HeapBytes);
                findings.push(rules::from_limit(if is_lowered { Limit::Ration } else { limit }, at));
                self.runaways.set(self.runaways.get() + 1);
                ev.unknown(nix::eval::Cause::Outside("code that goes past a limit"), at)
            }
            Stop::Failed(failure) => {
                findings.push(self.draft(&failure.to_problem()));
                ev.unknown(nix::eval::Cause::EarlierFailure, failure.span)
            }
        })
    }

    pub(crate) fn draft(&self, problem: &nix::Problem) -> Draft {
        rules::from_problem(problem, &|file| self.project.vfs.code(file))
    }

    /// Only the first ones get advice from their file's text, which takes a search of it.
    fn drafts(&self, problems: impl IntoIterator<Item: Borrow<nix::Problem>>) -> impl Iterator<Item = Draft> {
        problems.into_iter().enumerate().map(|(index, problem)| {
            rules::from_problem(problem.borrow(), &|file| {
                self.project.vfs.code(file).filter(|_| index < limits::FIXES)
            })
        })
    }

    /// Puts the module system's `reports` into words, and clears its journal.
    fn take_findings(&self, flavor: Flavor, reports: Vec<Report<'a>>) -> Vec<Draft> {
        let mut findings = Vec::new();
        let mut cx = Cx::new(self.ev, &self.project.vfs, flavor, &self.project.settings, &mut findings);
        for report in reports {
            if !cx.is_past_limit() {
                rules::from_report(&mut cx, &report);
            }
            // An option outside the jobs is merged once, for whichever job reads it first.
            if report.place.outwards().filter_map(|place| place.name()).last() != Some(flavor.dialect.root())
            {
                self.is_entangled.set(true);
            }
        }
        self.ev.journal.clear();
        findings
    }
}

/// Whether only a guess about the project's other files keeps the configuration open.
fn is_open_by_guess(plan: &Plan<'_>) -> bool {
    plan.stray.as_ref().is_some_and(|stray| !matches!(stray.loader, Loader::Scan(_)))
        && plan.unseen.definitions.is_some()
}

/// A warning at the first job of each file.
fn unloaded_files(plan: &Plan<'_>, entries: &Entries<'_>, loaded: &FxHashSet<FileId>) -> Vec<Draft> {
    let defs = entries.known.iter().flat_map(|entry| entry.defs);
    let mut keys: Vec<_> =
        defs.map(|def| def.key).filter(|key| key.is_written() && !loaded.contains(&key.file)).collect();
    keys.sort();
    keys.dedup_by_key(|key| key.file);
    keys.extend(keys.is_empty().then_some(plan.site));
    let message = "no configuration loads this file, so its jobs are never built; add it to a list of modules, or delete it";
    keys.into_iter().map(|key| rules::UNLOADED_FILE.at(key, message)).collect()
}

//! Evaluates one configuration and runs the rules on its jobs.

mod evidence;
mod options;
mod outcome;
mod usage;

use std::{borrow::Borrow, cell::Cell};

use nix::{
    FileId, Source, Span,
    eval::{Eval, Failure, Res, Stop, Unknown},
    limits::{self, Budget, Limit},
    modules::{Configuration, Entries, Entry, Setup},
};
use rustc_hash::FxHashSet;

pub(crate) use self::outcome::{JobOutcome, Outcome};
use self::{evidence::Evidence, options::Options, usage::Usage};
use crate::{
    Cancelled, Severity,
    finding::Draft,
    job::{self, Doubts, views::Job},
    project::{Flavor, Plan},
    rules::{
        self, Cx,
        policy::{self, Policy},
    },
    settings::Settings,
    suppression,
    vfs::Vfs,
};

pub(crate) struct Runner<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    vfs: &'e Vfs,
    settings: &'e Settings,
    /// Declaring a schema's options takes longer than checking a job, so configurations share them.
    options: Vec<(Flavor, Options<'a>)>,
    usage: Usage<'a>,
    policies: Vec<Policy<'a>>,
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
    pub(crate) fn new(ev: &'e Eval<'a>, vfs: &'e Vfs, settings: &'e Settings) -> Runner<'e, 'a> {
        Runner {
            ev,
            vfs,
            settings,
            options: Vec::new(),
            usage: Usage::default(),
            policies: Vec::new(),
            is_entangled: Cell::new(false),
            runaways: Cell::new(0),
        }
    }

    /// Has the settings' policies applied to each job from now on, and gives their own mistakes.
    pub(crate) fn load_policies(&mut self) -> Vec<Draft> {
        let mut mistakes = Vec::new();
        self.policies = policy::load(self.ev, &self.settings.policies, &mut mistakes);
        self.usage.begin(self.ev);
        mistakes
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
        findings.extend(self.take_findings(plan.flavor, None));
        // No job is charged with these.
        self.is_entangled.set(false);
        entries.or_else(|stop| {
            let open = Some(self.absorb(stop, plan.site, findings)?);
            Ok(Entries { known: Vec::new(), open })
        })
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
            ..Outcome::default()
        };
        let mut evidence = plan.is_guess.then(Evidence::default);
        let configuration = self.configure(plan, false);
        let entries = self.list_jobs(plan, configuration, &mut outcome.findings)?;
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
        let caller = self.vfs.code(plan.site.file).filter(|source| source.path.ends_with(".nix"));
        for source in self.usage.end(self.ev, plan, &defining).into_iter().chain(caller.as_deref()) {
            if outcome.files.insert(source.id) {
                self.check_text(source, &mut outcome);
                let is_stray = source.id == plan.site.file && plan.site.range().is_empty();
                if is_stray || defining.contains(&source.id) && !vouched.contains(&source.id) {
                    evidence.iter_mut().for_each(|evidence| evidence.add_file(source));
                }
            }
        }
        Ok(evidence.is_none_or(|evidence| evidence.is_convincing(plan.flavor)).then_some(outcome))
    }

    /// Whether, since they were listed, a job has read another or caused a finding outside itself.
    pub(crate) fn is_entangled(&self, plan: &Plan<'a>, configuration: Configuration<'a>) -> bool {
        self.is_entangled.get() || configuration.is_read(self.ev, plan.flavor.dialect.root())
    }

    /// Adds what the file's text shows without being evaluated.
    pub(crate) fn check_text(&self, source: &Source, outcome: &mut Outcome) {
        let findings: Vec<_> =
            self.drafts(&source.lowered().problems).chain(rules::silent_interpolations(source)).collect();
        outcome.in_text.extend((!findings.is_empty()).then_some((source.id, findings)));
        outcome.commented.extend(source.text.contains(suppression::PREFIX).then_some(source.id));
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
        let Some(CheckedJob { findings, doubts, .. }) = self.check_job(plan.flavor, entry, evidence)? else {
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
        self.check_job(flavor, entry, None)
    }

    fn check_job(
        &self,
        flavor: Flavor,
        entry: &Entry<'a>,
        mut evidence: Option<&mut Evidence>,
    ) -> Result<Option<CheckedJob<'a>>, Cancelled> {
        let ev = self.ev;
        self.refuel();
        let Some((value, condition)) = entry.value(ev) else { return Ok(None) };
        let doubts = ev.alloc(Doubts::default());
        let mut findings = Vec::new();
        let read = job::read(ev, flavor.schema, value, entry.key(), doubts)
            .and_then(|failures| ev.check_set_aside().map(|()| failures));
        match read {
            Ok(failures) => {
                findings.extend(self.drafts(failures.into_iter().map(Failure::to_problem)));
                if let Some(job) = value.ok().and_then(|value| Job::root(value, entry.key(), doubts)) {
                    let mut cx = Cx::new(ev, self.vfs, flavor, self.settings, &mut findings);
                    rules::check(&mut cx, job);
                    policy::check(&mut cx, &self.policies, job);
                }
            }
            Err(stop) => doubts.note(self.absorb(stop, entry.key(), &mut findings)?, Span::NONE),
        }
        if let Some(condition) = condition {
            doubts.note(condition, Span::NONE);
            findings
                .iter_mut()
                .for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
        }
        evidence.iter_mut().for_each(|evidence| evidence.add_job(flavor, value));
        findings.extend(self.take_findings(flavor, evidence));
        if findings.len() > limits::FINDINGS {
            findings.truncate(limits::FINDINGS);
            findings.push(rules::from_limit(Limit::Findings, entry.key()));
        }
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
        rules::from_problem(problem, &|file| self.vfs.code(file))
    }

    /// Only the first ones get advice from their file's text, which takes a search of it.
    fn drafts(&self, problems: impl IntoIterator<Item: Borrow<nix::Problem>>) -> impl Iterator<Item = Draft> {
        problems.into_iter().enumerate().map(|(index, problem)| {
            rules::from_problem(problem.borrow(), &|file| {
                self.vfs.code(file).filter(|_| index < limits::FIXES)
            })
        })
    }

    /// What the module system has reported since the last call.
    fn take_findings(&self, flavor: Flavor, mut evidence: Option<&mut Evidence>) -> Vec<Draft> {
        let mut findings = Vec::new();
        let mut cx = Cx::new(self.ev, self.vfs, flavor, self.settings, &mut findings);
        for report in self.ev.journal.take_reports() {
            evidence.iter_mut().for_each(|evidence| evidence.add_report(flavor, &report));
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

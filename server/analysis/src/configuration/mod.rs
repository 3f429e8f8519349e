//! Evaluates one configuration and runs the rules on its jobs.

mod evidence;
mod options;
mod usage;

use std::sync::Arc;

use nix::{
    FileId, Files, Source, Span,
    eval::{Eval, Res, Stop, Unknown},
    limits::Limit,
    modules::{Configuration, Entries, Entry, Setup},
};
use rustc_hash::FxHashSet;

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
    vfs::Vfs,
};

/// What checking one configuration came to. It holds nothing of the heap.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) name: Option<String>,
    /// The file that makes the configuration.
    pub(crate) made_in: Option<FileId>,
    /// The Nix files that it uses.
    pub(crate) files: FxHashSet<FileId>,
    pub(crate) jobs: Vec<JobOutcome>,
    pub(crate) findings: Vec<Draft>,
}

pub(crate) struct JobOutcome {
    /// `None` stands for the jobs whose names are unknown.
    pub(crate) name: Option<String>,
    pub(crate) defined_in: Vec<FileId>,
    /// What kept rules from deciding.
    pub(crate) unknowns: Vec<(Span, String)>,
}

pub(crate) struct Runner<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    vfs: &'e Vfs,
    settings: &'e Settings,
    /// Declaring a schema's options takes longer than checking a job, so configurations share them.
    options: Vec<(Flavor, Options<'a>)>,
    usage: Usage<'a>,
    policies: Vec<Policy<'a>>,
    /// The files of the configurations that are surely nix-nomad's. Their jobs say nothing about a file in doubt.
    vouched: FxHashSet<FileId>,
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
            vouched: FxHashSet::default(),
        }
    }

    /// Has the settings' policies applied to each job from now on. Their own mistakes go to `outcome`.
    pub(crate) fn load_policies(&mut self, outcome: &mut Outcome) {
        self.usage.begin(self.ev);
        self.policies = policy::load(self.ev, &self.settings.policies, &mut outcome.findings);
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
        ev.refuel();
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
        &mut self,
        plan: &Plan<'a>,
        findings: &mut Vec<Draft>,
    ) -> Result<Entries<'a>, Cancelled> {
        let ev = self.ev;
        let entries = self.configure(plan, false).entries(ev, plan.flavor.dialect.root());
        let entries = entries.and_then(|entries| ev.check_set_aside().map(|()| entries));
        findings.extend(self.take_findings(plan.flavor, None));
        entries.or_else(|stop| {
            let open = Some(self.absorb(stop, plan.site, findings)?);
            Ok(Entries { known: Vec::new(), open })
        })
    }

    /// The outcome, or `None` if the plan turns out not to be about nix-nomad.
    pub(crate) fn check(&mut self, plan: &Plan<'a>) -> Result<Option<Outcome>, Cancelled> {
        self.usage.begin(self.ev);
        let mut outcome = Outcome {
            name: plan.name.map(str::to_owned),
            made_in: Some(plan.site.file),
            ..Outcome::default()
        };
        let mut evidence = plan.is_guess.then(Evidence::default);
        let entries = self.list_jobs(plan, &mut outcome.findings)?;
        let describe = |why: &Unknown<'a>| (why.span.or(plan.site), why.to_string());
        for entry in &entries.known {
            let is_in_doubt = entry.defs.iter().any(|def| !self.vouched.contains(&def.key.file));
            let evidence = evidence.as_mut().filter(|_| is_in_doubt);
            let Some(job) = self.check_job(plan.flavor, entry, evidence)? else { continue };
            outcome.findings.extend(job.findings);
            let unknowns = job.doubts.all().into_iter().filter(|_| !plan.is_base).map(describe).collect();
            let defined_in = entry.defs.iter().map(|def| def.key.file).collect();
            outcome.jobs.push(JobOutcome { name: Some(entry.name.to_owned()), defined_in, unknowns });
        }
        // A stray file is open only in that its own jobs may be defined elsewhere too.
        let explained =
            plan.unseen.definitions.is_some() || outcome.jobs.iter().any(|job| !job.unknowns.is_empty());
        if let Some(why) = entries.open.filter(|why| why.is_outside() && !explained && !plan.is_guess) {
            outcome.jobs.push(JobOutcome {
                name: None,
                defined_in: Vec::new(),
                unknowns: vec![describe(why)],
            });
        }

        let defining: FxHashSet<FileId> =
            outcome.jobs.iter().flat_map(|job| job.defined_in.clone()).collect();
        let caller = self.code(plan.site.file).filter(|source| source.path.ends_with(".nix"));
        let used = self.usage.end(self.ev, plan, &defining);
        for source in
            used.into_iter().chain(caller.as_deref()).filter(|source| outcome.files.insert(source.id))
        {
            outcome.findings.extend(source.lowered().problems.iter().map(|problem| self.draft(problem)));
            outcome.findings.extend(rules::silent_interpolations(source));
            let is_stray = source.id == plan.site.file && plan.site.range().is_empty();
            if is_stray || defining.contains(&source.id) && !self.vouched.contains(&source.id) {
                evidence.iter_mut().for_each(|evidence| evidence.add_file(source));
            }
        }
        if evidence.is_none() {
            self.vouched.extend(&outcome.files);
        }
        Ok(evidence.is_none_or(|evidence| evidence.is_convincing(plan.flavor)).then_some(outcome))
    }

    fn code(&self, file: FileId) -> Option<Arc<Source>> {
        self.vfs.read_code(&self.vfs.path(file)?).ok()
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
        ev.refuel();
        let Some((value, condition)) = entry.value(ev) else { return Ok(None) };
        let doubts = ev.alloc(Doubts::default());
        let mut findings = Vec::new();
        let read = job::read(ev, flavor.schema, value, entry.key(), doubts)
            .and_then(|failures| ev.check_set_aside().map(|()| failures));
        match read {
            Ok(failures) => {
                findings.extend(failures.into_iter().map(|failure| self.draft(&failure.to_problem())));
                if let Some(job) = value.ok().and_then(|value| Job::root(value, entry.key(), doubts)) {
                    let mut cx = Cx::new(ev, self.vfs, flavor, self.settings, &mut findings);
                    rules::check(&mut cx, job);
                    policy::check(&mut cx, &self.policies, job);
                }
            }
            Err(stop) => doubts.note(self.absorb(stop, entry.key(), &mut findings)?),
        }
        if let Some(condition) = condition {
            doubts.note(condition);
            findings
                .iter_mut()
                .for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
        }
        evidence.iter_mut().for_each(|evidence| evidence.add_job(flavor, value));
        findings.extend(self.take_findings(flavor, evidence));
        Ok(Some(CheckedJob { value, findings, doubts, condition }))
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
                findings.push(rules::from_limit(limit, at));
                ev.unknown(nix::eval::Cause::Outside("code that goes past a limit"), at)
            }
            Stop::Failed(failure) => {
                findings.push(self.draft(&failure.to_problem()));
                ev.unknown(nix::eval::Cause::EarlierFailure, failure.span)
            }
        })
    }

    pub(crate) fn draft(&self, problem: &nix::Problem) -> Draft {
        rules::from_problem(problem, &|file| self.code(file))
    }

    /// What the module system has reported since the last call.
    fn take_findings(&self, flavor: Flavor, mut evidence: Option<&mut Evidence>) -> Vec<Draft> {
        let mut findings = Vec::new();
        let mut cx = Cx::new(self.ev, self.vfs, flavor, self.settings, &mut findings);
        for report in self.ev.journal.take_reports() {
            evidence.iter_mut().for_each(|evidence| evidence.add_report(flavor, &report));
            rules::from_report(&mut cx, &report);
        }
        self.ev.journal.clear();
        findings
    }
}

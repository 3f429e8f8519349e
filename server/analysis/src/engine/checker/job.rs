//! Evaluates one job, and then judges it.

use nix::{
    Span,
    eval::{Cause, Failure, Marks, Res, Stop, Unknown},
    limits::{self, Budget, Limit},
    modules::{Def, Entry, Notes},
};

use super::Checker;
use crate::{
    base::{Cancelled, Flavor, RawFinding, Severity},
    engine::{JobResult, own_places},
    job::{
        self, Unknowns,
        footprint::{Footprint, Written},
        views::Job,
    },
    project::{ConfigurationSpec, Configurations, Evidence},
    rules::{self, Cx, policy::Policies},
};

/// A job that the rules have yet to see, with all that evaluating another would overwrite.
pub(super) struct EvaluatedJob<'a> {
    job: CheckedJob<'a>,
    /// What stands for the rest, if evaluation stopped early.
    stopped: Option<&'a Unknown<'a>>,
    notes: Notes<'a>,
    budget: Budget,
    marks: Marks,
}

/// One job, evaluated and checked.
pub(crate) struct CheckedJob<'a> {
    pub(crate) value: Res<'a>,
    /// The value as the rules saw it, if it is a set.
    pub(crate) view: Option<Job<'a>>,
    pub(crate) findings: Vec<RawFinding>,
    pub(crate) unknowns: &'a Unknowns<'a>,
    /// The unknown condition under which the job exists.
    pub(crate) condition: Option<&'a Unknown<'a>>,
}

impl<'a> Checker<'_, 'a> {
    /// Checks one job of a configuration that is surely nix-nomad's.
    pub(crate) fn recheck(
        &self,
        spec: &ConfigurationSpec<'a>,
        entry: &Entry<'a>,
    ) -> Result<Option<JobResult>, Cancelled> {
        let evaluated = self.evaluate(spec.flavor, entry)?;
        Ok(evaluated.map(|job| self.job_result(spec, entry, job, None)))
    }

    pub(super) fn job_result(
        &self,
        spec: &ConfigurationSpec<'a>,
        entry: &Entry<'a>,
        job: EvaluatedJob<'a>,
        evidence: Option<&mut Evidence>,
    ) -> JobResult {
        let (CheckedJob { view, findings, unknowns, condition, .. }, marks) = self.ev.apart(|| {
            self.run_rules(spec.flavor, rules::check, self.policies_of(spec), entry, job, evidence)
        });
        let unknowns = unknowns.all().into_iter().filter(|_| !spec.is_base).flat_map(|(why, reached)| {
            let source = why.span.or(spec.site);
            let source = own_places::entry_to(self.ev, &self.project.vfs, source).unwrap_or(source);
            let is_apart = reached.is_own() && reached != entry.key() && !source.contains(reached);
            [(source, format!("{why:#}"))]
                .into_iter()
                .chain(is_apart.then(|| (reached, format!("{why}, in this option"))))
        });
        let defined_in = entry.defs.iter().flat_map(|def| [def.key.file, def.value.span().file]).collect();
        let unknowns = unknowns.collect();
        // Last, since what is unknown to it keeps no rule about the job itself from deciding.
        let footprint = view.and_then(|job| self.footprint(spec.flavor, entry, job, condition.is_none()));
        JobResult {
            name: Some(entry.name.to_owned()),
            defined_in,
            unknowns,
            findings,
            marks,
            footprint: footprint.map(Box::new),
        }
    }

    fn footprint(
        &self,
        flavor: Flavor,
        entry: &Entry<'a>,
        job: Job<'a>,
        is_certain: bool,
    ) -> Option<Footprint> {
        let at = own_places::entry_to(self.ev, &self.project.vfs, entry.key()).unwrap_or(entry.key());
        let source =
            |def: &Def<'a>| Some(def.value.peek()?.ok()?.span.file).filter(|file| *file != def.key.file);
        let (name, sources) =
            (Written { value: entry.name.to_owned(), at }, entry.defs.iter().filter_map(source));
        Footprint::of(flavor, job, name, sources.collect(), is_certain)
    }

    /// The footprint of the HCL job at `path`, if it converts.
    pub(in crate::engine) fn footprint_of_hcl(
        &mut self,
        configurations: &Configurations<'_, 'a>,
        path: &str,
    ) -> Option<Footprint> {
        let (ev, spec) = (self.ev, configurations.of_hcl(path));
        let configuration = self.configure(&spec, false);
        let entries = configuration.entries(ev, spec.flavor.dialect.root());
        let footprint = entries.ok().and_then(|entries| {
            let entry = entries.known.first()?;
            let (job, _) = entry.value(ev)?;
            let unknowns = ev.alloc(Unknowns::default());
            job::read(ev, spec.flavor.schema, job, entry.key(), unknowns).ok()?;
            let job = Job::root(ev, job.ok()?, entry.key(), unknowns)?;
            let mut footprint = self.footprint(spec.flavor, entry, job, true)?;
            let written = entry.defs.first()?.value.peek()?.ok()?.span;
            footprint.spans_mut().for_each(|span| *span = span.or(written));
            Some(footprint)
        });
        ev.journal.clear();
        footprint
    }

    /// The job, or `None` if no definition of it applies.
    pub(crate) fn job(&self, flavor: Flavor, entry: &Entry<'a>) -> Result<Option<CheckedJob<'a>>, Cancelled> {
        self.check_job(flavor, rules::check, Policies::default(), entry)
    }

    /// Like [`job`](Self::job), without the findings that only Nomad would have.
    pub(crate) fn job_in_nix(
        &self,
        flavor: Flavor,
        entry: &Entry<'a>,
    ) -> Result<Option<CheckedJob<'a>>, Cancelled> {
        self.check_job(flavor, rules::check_for_nix, Policies::default(), entry)
    }

    pub(super) fn check_job(
        &self,
        flavor: Flavor,
        check: rules::Check,
        policies: Policies<'a>,
        entry: &Entry<'a>,
    ) -> Result<Option<CheckedJob<'a>>, Cancelled> {
        Ok(self.evaluate(flavor, entry)?.map(|job| self.run_rules(flavor, check, policies, entry, job, None)))
    }

    /// Forces the job as nix-nomad's JSON would. Gives `None` if no definition of it applies.
    pub(super) fn evaluate(
        &self,
        flavor: Flavor,
        entry: &Entry<'a>,
    ) -> Result<Option<EvaluatedJob<'a>>, Cancelled> {
        let ev = self.ev;
        self.reset_budget();
        let unknowns = ev.alloc(Unknowns::default());
        let (forced, marks) = ev.apart(|| {
            let (value, condition) = entry.value(ev)?;
            let read = job::read(ev, flavor.schema, value, entry.key(), unknowns);
            Some((value, condition, read.and_then(|failures| ev.check_set_aside().map(|()| failures))))
        });
        let Some((value, condition, read)) = forced else {
            // An edit of what it read may bring the job about.
            ev.add_marks(marks);
            return Ok(None);
        };
        let (mut findings, mut stopped) = (Vec::new(), None);
        match read {
            Ok(failures) => findings.extend(self.findings(failures.into_iter().map(Failure::to_problem))),
            Err(stop) => stopped = Some(self.report_stop(stop, entry.key(), &mut findings)?),
        }
        if !findings.is_empty() {
            self.note_fault();
        }
        let view = value.ok().and_then(|value| Job::root(ev, value, entry.key(), unknowns));
        Ok(Some(EvaluatedJob {
            job: CheckedJob { value, view, findings, unknowns, condition },
            stopped,
            notes: ev.journal.replace(Notes::default()),
            budget: ev.budget_left(),
            marks,
        }))
    }

    fn run_rules(
        &self,
        flavor: Flavor,
        check: rules::Check,
        policies: Policies<'a>,
        entry: &Entry<'a>,
        EvaluatedJob { job, stopped, notes, budget, marks }: EvaluatedJob<'a>,
        evidence: Option<&mut Evidence>,
    ) -> CheckedJob<'a> {
        let (ev, project) = (self.ev, self.project);
        let CheckedJob { value, view, mut findings, unknowns, condition } = job;
        let later_notes = ev.journal.replace(notes);
        ev.set_budget(budget);
        ev.add_marks(marks);
        let mut undecided = match (stopped, view, value) {
            (Some(why), ..) => {
                unknowns.note(why, Span::NONE);
                policies.all_undecided(ev.unknown(Cause::EarlierFailure, why.span))
            }
            (_, Some(job), _) => {
                let mut cx =
                    Cx::new(ev, &project.vfs, flavor, &project.settings, &project.agents, &mut findings);
                check(&mut cx, job);
                policies.check(&mut cx, job)
            }
            (.., Err(Stop::Unknown(why))) => policies.all_undecided(why),
            _ => policies.all_undecided(ev.unknown(Cause::EarlierFailure, entry.key())),
        };
        if let Some(condition) = condition {
            unknowns.note(condition, Span::NONE);
            let optional = findings.iter_mut().filter(|finding| !finding.is_mandatory);
            optional.for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
        }
        let reports = ev.journal.take_reports();
        evidence.into_iter().for_each(|evidence| evidence.add_job(flavor, value, &reports));
        findings.extend(self.take_findings(flavor, reports));
        if findings.len() > limits::FINDINGS {
            findings.truncate(limits::FINDINGS);
            let is_mandatory = policies.has_hard_ones();
            findings.push(RawFinding { is_mandatory, ..rules::from_limit(Limit::Findings, entry.key()) });
        }
        // The error in the modules has been made mandatory, and says it once for all jobs.
        undecided.retain(|undecided| undecided.why.is_outside() || !self.has_broken_modules.get());
        policies.report_undecided(&undecided, entry.key(), &mut findings);
        own_places::assign(ev, &self.project.vfs, &mut findings, |at| {
            let name = || entry.defs.iter().map(|def| def.key).find(|key| key.is_own());
            value.ok().and_then(|job| own_places::in_job(ev, job, at)).or_else(name)
        });
        ev.journal.replace(later_notes);
        CheckedJob { value, view, findings, unknowns, condition }
    }
}

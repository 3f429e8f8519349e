//! What a rule reports through.
//!
//! Reporting is `#[cold]`, which moves the wording of findings out of the code that runs for every job.

use std::{rc::Rc, sync::Arc};

use nix::{
    FileId, Source, Span,
    eval::{Eval, Identifier, Unknown},
    limits,
};
use rustc_hash::FxHashSet;

use super::{
    Rule, RuleGroup,
    precedence::{self, Claim, Subject},
};
use crate::{
    base::{Flavor, RawFinding, Severity, files::Vfs, settings::Settings},
    job::{At, Origin, ReadBudget, View, client::Agents, effective::Task, model, runtime::PlacedTask},
};

pub(crate) struct Cx<'c, 'a> {
    pub(super) ev: &'c Eval<'a>,
    vfs: &'c Vfs,
    pub(super) flavor: Flavor,
    pub(super) settings: &'c Settings,
    pub(super) agents: &'c Agents,
    findings: &'c mut Vec<RawFinding>,
    /// The rules that are running.
    pub(super) group: RuleGroup,
    /// What the rules' findings are about. Rules cannot read these, so none depends on another having run.
    claims: Vec<Claim>,
    /// The errors so far, by rule, value and the other value of a pair. Many groups can inherit one bad value, and
    /// its repeats must not count towards the limits.
    repeats: FxHashSet<(RuleGroup, &'static str, Span, Option<Span>)>,
    /// The values that the module system has refused.
    mistyped: FxHashSet<Span>,
    /// That of the job whose views the rules are reading.
    pub(super) budget: Option<&'a ReadBudget>,
    /// The job as Nomad will hold it, once a rule has asked for it.
    model: Option<Rc<model::Node>>,
    /// Takes the findings that would say the same again, or that come past a limit.
    discarded: Option<RawFinding>,
}

impl RawFinding {
    /// Makes a finding about something that is referred to and absent a warning, if there is a module that may add it.
    pub(super) fn unless_added_by(&mut self, module: Option<&Unknown<'_>>) -> &mut RawFinding {
        let Some(module) = module else { return self };
        self.severity = self.severity.min(Severity::Warning);
        self.fixes.iter_mut().for_each(|fix| fix.safe = false);
        self.related(module.span, format!("unless it comes from {module}"))
    }
}

impl<'c, 'a> Cx<'c, 'a> {
    pub(crate) fn new(
        ev: &'c Eval<'a>,
        vfs: &'c Vfs,
        flavor: Flavor,
        settings: &'c Settings,
        agents: &'c Agents,
        findings: &'c mut Vec<RawFinding>,
    ) -> Self {
        Cx {
            ev,
            vfs,
            flavor,
            settings,
            agents,
            findings,
            group: RuleGroup::Options,
            claims: Vec::new(),
            repeats: FxHashSet::default(),
            mistyped: FxHashSet::default(),
            budget: None,
            model: None,
            discarded: None,
        }
    }

    /// Whether the clients are described, so that a guess about their settings gives way to `rules::clients`.
    pub(super) fn knows_clients(&self) -> bool {
        !self.agents.clients.is_empty()
    }

    /// Runs `rule` on `task` as a client has it. The first call builds the job's model, which takes about as long as
    /// all other rules together, so a rule first makes sure from the views that it has something to judge.
    pub(super) fn on_client<T>(
        &mut self,
        task: Task<'a>,
        rule: impl FnOnce(&mut Self, PlacedTask<'_>) -> Option<T>,
    ) -> Option<T> {
        let (ev, flavor) = (self.ev, self.flavor);
        let build = || Rc::new(model::build(ev, &mut Identifier::anonymous(ev), flavor, task.group.job));
        let job = &*self.model.get_or_insert_with(build).clone();
        let group = job.at(&["group", task.group.node().name()])?;
        rule(self, PlacedTask { job, group, task: group.at(&["task", task.node().name()])? })
    }

    /// Reports a bad value where it is written. If it came through names and helpers, those are related places.
    /// Of several errors about one value, [`precedence`] keeps one.
    #[cold]
    pub(super) fn report(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: impl Into<String>,
    ) -> &mut RawFinding {
        self.report_value(rule, origin, None, message.into())
    }

    /// Reports two values that do not go together: at the first, unless it is a default. It follows from an error
    /// about either.
    #[cold]
    pub(super) fn report_pair<A, B>(
        &mut self,
        rule: &'static Rule,
        first: At<A>,
        second: At<B>,
        message: impl Into<String>,
    ) -> &mut RawFinding {
        let (first, second) = (first.map(drop), second.map(drop));
        let (main, other) =
            if first.is_default && !second.is_default { (second, first) } else { (first, second) };
        let other = (!other.is_default).then_some(other.origin.value);
        self.report_value(rule, main.origin, other, message.into())
            .related(other.unwrap_or(Span::NONE), "together with this")
    }

    /// Reports on a name: an option that should not be there, or the block that lacks something.
    #[cold]
    pub(super) fn report_key(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: impl Into<String>,
    ) -> &mut RawFinding {
        self.claim(rule, Subject::Key, None, rule.at(origin.key, message))
    }

    /// Reports on an option's name, unless there turns out to be an error anywhere in the option.
    #[cold]
    pub(super) fn report_unless_rejected(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: String,
    ) -> &mut RawFinding {
        self.claim(rule, Subject::WholeOption(origin), None, rule.at(origin.key, message))
    }

    /// Reports a duration that is a bare number, unless a finding about its length can say so.
    #[cold]
    pub(super) fn report_bare_duration(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: String,
    ) -> &mut RawFinding {
        let finding = self.finding_at(rule, origin, message);
        self.claim(rule, Subject::BareDuration(origin), None, finding)
    }

    /// Reports a value that the module system refuses, once for all the options that it ends up in.
    #[cold]
    pub(super) fn report_mistyped(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: String,
    ) -> &mut RawFinding {
        let finding = self.finding_at(rule, origin, message);
        if self.mistyped.contains(&origin.value) {
            return self.discarded.insert(finding);
        }
        self.mistyped.extend(precedence::rejected_value(rule, origin));
        self.push(finding)
    }

    /// Runs `rules`, whose findings would only follow from an error about `value`, and so are dropped if it has one.
    pub(super) fn assuming_valid<T, R>(&mut self, value: At<T>, rules: impl FnOnce(&mut Self) -> R) -> R {
        let first = self.claims.len();
        let result = rules(self);
        if !value.is_default {
            self.claims[first..].iter_mut().for_each(|claim| claim.follows_from.push(value.origin.value));
        }
        result
    }

    /// Keeps the findings that stand, once every rule has reported.
    pub(super) fn apply_precedence(&mut self, job: Span) {
        let was_cut_short = self.findings.len() > limits::FINDINGS;
        precedence::apply(self.findings, &std::mem::take(&mut self.claims));
        if was_cut_short && self.findings.len() <= limits::FINDINGS {
            self.findings.push(super::from_limit(limits::Limit::Findings, job));
        }
    }

    fn report_value(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        other: Option<Span>,
        message: String,
    ) -> &mut RawFinding {
        let finding = self.finding_at(rule, origin, message);
        let rejected = precedence::rejected_value(rule, origin);
        if rejected.is_some_and(|value| !self.repeats.insert((self.group, rule.code, value, other))) {
            return self.discarded.insert(finding);
        }
        self.claim(rule, Subject::Value(origin), other, finding)
    }

    fn finding_at(&self, rule: &'static Rule, origin: Origin, message: String) -> RawFinding {
        let mut finding = rule.at(origin.value, message);
        if self.is_past_limit() {
            return finding;
        }
        let is_elsewhere = origin.key.file != origin.value.file;
        if let Some(route) = self.ev.route(origin.key, origin.value).or(is_elsewhere.then(Vec::new)) {
            for &hop in route.iter().skip(1).rev() {
                finding.related(hop, "passed on here");
            }
            finding.related(origin.key, "it ends up in this option");
        }
        finding
    }

    fn claim(
        &mut self,
        rule: &'static Rule,
        subject: Subject,
        other: Option<Span>,
        finding: RawFinding,
    ) -> &mut RawFinding {
        if !self.is_past_limit() {
            let (index, follows_from) = (self.findings.len(), Vec::from_iter(other));
            self.claims.push(Claim { index, group: self.group, rule, subject, follows_from });
        }
        self.push(finding)
    }

    pub(super) fn push(&mut self, finding: RawFinding) -> &mut RawFinding {
        if self.is_past_limit() {
            return self.discarded.insert(finding);
        }
        self.findings.push(finding);
        let last = self.findings.len() - 1;
        &mut self.findings[last]
    }

    pub(crate) fn is_past_limit(&self) -> bool {
        self.findings.len() > limits::FINDINGS || self.budget.is_some_and(ReadBudget::is_spent)
    }

    /// The text that the spans of `file` refer to.
    pub(super) fn source(&self, file: FileId) -> Option<Arc<Source>> {
        self.vfs.code(file)
    }

    /// The [`source`](Self::source), for a fix that has to search it. Only a job's first findings get such a fix.
    pub(super) fn source_to_search(&self, file: FileId) -> Option<Arc<Source>> {
        self.source(file).filter(|_| self.findings.len() < limits::FIXES && !self.is_past_limit())
    }
}

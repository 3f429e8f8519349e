//! What a rule reports through.

use std::sync::Arc;

use nix::{
    FileId, Source, Span,
    eval::{Eval, Unknown},
    limits,
};
use rustc_hash::FxHashSet;

use super::Rule;
use crate::{
    base::{Flavor, RawFinding, Severity, files::Vfs, settings::Settings},
    job::{At, Origin, ReadBudget},
};

pub(crate) struct Cx<'c, 'a> {
    pub(super) ev: &'c Eval<'a>,
    vfs: &'c Vfs,
    pub(super) flavor: Flavor,
    pub(super) settings: &'c Settings,
    findings: &'c mut Vec<RawFinding>,
    /// The values that already have an error.
    faulted: FxHashSet<Span>,
    /// That of the job whose views the rules are reading.
    pub(super) budget: Option<&'a ReadBudget>,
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
        findings: &'c mut Vec<RawFinding>,
    ) -> Self {
        Cx {
            ev,
            vfs,
            flavor,
            settings,
            findings,
            faulted: FxHashSet::default(),
            budget: None,
            discarded: None,
        }
    }

    /// Reports a bad value where it is written. If it came through names and helpers, those are related places.
    /// A value gets one error, so the most basic rule about it should come first.
    pub(super) fn report(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: impl Into<String>,
    ) -> &mut RawFinding {
        let mut finding = rule.at(origin.value, message);
        if self.is_past_limit() {
            return self.discarded.insert(finding);
        }
        let is_elsewhere = origin.key.file != origin.value.file;
        if let Some(route) = self.ev.route(origin.key, origin.value).or(is_elsewhere.then(Vec::new)) {
            for &hop in route.iter().skip(1).rev() {
                finding.related(hop, "passed on here");
            }
            finding.related(origin.key, "it ends up in this option");
        }
        if self.faulted.contains(&origin.value) {
            return self.discarded.insert(finding);
        }
        // A block's name stands for all that the block lacks, which can be several things.
        self.faulted.extend(
            Some(origin.value).filter(|&value| value != origin.key && rule.severity == Severity::Error),
        );
        self.push(finding)
    }

    /// Reports two values that do not go together: at the first, unless it is a default. It says nothing if either
    /// has an error of its own.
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
        if self.is_faulted(other) {
            return self.discarded.insert(rule.at(main.origin.value, message));
        }
        self.report(rule, main.origin, message)
            .related(if other.is_default { Span::NONE } else { other.origin.value }, "together with this")
    }

    /// Whether the value already has an error, so that what follows from it need not be said.
    pub(super) fn is_faulted<T>(&self, value: At<T>) -> bool {
        !value.is_default && self.faulted.contains(&value.origin.value)
    }

    /// Reports on a name: an option that should not be there, or the block that lacks something.
    pub(super) fn report_key(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: impl Into<String>,
    ) -> &mut RawFinding {
        self.push(rule.at(origin.key, message))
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

    /// The job's findings so far that point into `span`, or that take it as one of a pair.
    pub(super) fn findings_about(&mut self, span: Span) -> impl Iterator<Item = &mut RawFinding> {
        self.findings.iter_mut().filter(move |finding| {
            span.contains(finding.at) || finding.related.iter().any(|(at, _)| *at == span)
        })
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

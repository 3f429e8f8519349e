//! The policies that see all the jobs of a configuration together.

use nix::{
    Span,
    eval::{Eval, Value},
};

use super::{Policies, Subject, verdict::Verdict};
use crate::base::RawFinding;

/// What the `checkAll` policies of a configuration came to.
#[derive(Default)]
pub(crate) struct Joint {
    pub(crate) findings: Vec<RawFinding>,
    /// What kept them from deciding.
    pub(crate) unknowns: Vec<(Span, String)>,
    pub(crate) is_past_limit: bool,
}

impl<'a> Policies<'a> {
    pub(crate) fn has_check_all(self) -> bool {
        self.over(Subject::AllJobs).next().is_some()
    }

    /// `site` stands for the configuration.
    pub(crate) fn check_all(self, ev: &Eval<'a>, jobs: Value<'a>, site: Span) -> Joint {
        let mut joint = Joint::default();
        for policy in self.over(Subject::AllJobs) {
            ev.reset_budget();
            let verdict = Verdict::of(ev, policy, jobs);
            joint.is_past_limit |= verdict.is_past_limit;
            let breaches = verdict.breaches.into_iter();
            joint.findings.extend(breaches.map(|breach| breach.finding(policy, site, "the configuration")));
            if self.is_lenient {
                continue;
            }
            for mut mistake in verdict.mistakes {
                mistake.related(site, "while checking this configuration");
                joint.findings.push(mistake);
            }
            let outside = verdict.unknowns.iter().find(|why| why.is_outside());
            joint.unknowns.extend(outside.map(|why| (why.span.or(site), format!("{why:#}"))));
            let undecided = verdict.undecided.filter(|_| policy.is_hard());
            let subject = "for all jobs together, where it depends";
            joint.findings.extend(undecided.map(|why| policy.undecided(site, subject, why)));
        }
        joint.unknowns.sort();
        joint.unknowns.dedup();
        joint
    }
}

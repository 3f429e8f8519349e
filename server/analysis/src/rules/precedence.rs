//! Decides which of a job's findings stand, after every rule has reported without knowing of the others.
//!
//! Findings are taken by [`Precedence`]. One is dropped if its value, or a value that it follows from, has an error
//! that stands. So a value gets one error, and what only follows from that is not said.

#[cfg(test)]
pub(super) mod tests;

use std::cmp::Reverse;

use nix::Span;
use rustc_hash::FxHashSet;

use super::{Rule, RuleGroup, Stage, durations};
use crate::{
    base::{RawFinding, Severity},
    job::Origin,
};

/// What one finding is about.
pub(super) struct Claim {
    /// Its place among the job's findings.
    pub(super) index: usize,
    pub(super) group: RuleGroup,
    pub(super) rule: &'static Rule,
    pub(super) subject: Subject,
    /// The values that it takes to be valid.
    pub(super) follows_from: Vec<Span>,
}

#[derive(Clone, Copy)]
pub(super) enum Subject {
    Value(Origin),
    /// A name, which can have several faults.
    Key,
    /// An option with all that is in it. An error anywhere there says more.
    WholeOption(Origin),
    /// A duration without a unit. If findings about its length stand, they tell of the unit and get the fixes.
    BareDuration(Origin),
}

/// The least comes first. Findings of one rule keep the order in which it walks the job.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    group: RuleGroup,
    severity: Reverse<Severity>,
    stage: Stage,
    place_in_reference: Option<usize>,
}

impl Claim {
    fn precedence(&self) -> Precedence {
        Precedence {
            group: self.group,
            severity: Reverse(self.rule.severity),
            stage: self.rule.stage,
            place_in_reference: super::all().position(|rule| rule == self.rule),
        }
    }
}

/// The value that a finding of `rule` leaves no room for another about.
pub(super) fn rejected_value(rule: &Rule, origin: Origin) -> Option<Span> {
    // A block's name stands for all that the block lacks, which can be several things.
    (rule.severity == Severity::Error && origin.value != origin.key).then_some(origin.value)
}

/// Drops the findings whose claims do not stand. Those without a claim are failures of Nix, which always do.
pub(super) fn apply(findings: &mut Vec<RawFinding>, claims: &[Claim]) {
    let mut ranked = Vec::from_iter(claims);
    ranked.sort_by_cached_key(|claim| claim.precedence());
    let mut stands = vec![true; findings.len()];
    claims.iter().for_each(|claim| stands[claim.index] = false);
    let mut rejected = FxHashSet::default();
    for claim in ranked {
        if claim.follows_from.iter().any(|value| rejected.contains(value)) {
            continue;
        }
        stands[claim.index] = match claim.subject {
            Subject::Key => true,
            Subject::Value(origin) => {
                let is_free = !rejected.contains(&origin.value);
                rejected.extend(rejected_value(claim.rule, origin));
                is_free
            }
            Subject::WholeOption(Origin { key, value }) => {
                !findings.iter().zip(&stands).any(|(other, &stands)| {
                    stands
                        && other.severity == Severity::Error
                        && (is_about(other, key) || is_about(other, value))
                })
            }
            Subject::BareDuration(Origin { value, .. }) => {
                let of_length =
                    claims.iter().filter(|other| stands[other.index] && durations::judges_length(other.rule));
                let fixes = findings[claim.index].fixes.clone();
                let mut is_said = false;
                for other in of_length {
                    let finding = &mut findings[other.index];
                    if is_about(finding, value) {
                        (is_said, finding.lacks_unit) = (true, true);
                        if fixes.iter().all(|fix| !finding.fixes.contains(fix)) {
                            finding.fixes.extend_from_slice(&fixes);
                        }
                    }
                }
                !is_said && !rejected.contains(&value)
            }
        };
    }
    let mut stands = stands.into_iter();
    findings.retain(|_| stands.next() == Some(true));
}

/// Whether it points into `span`, or takes it as one of a pair.
fn is_about(finding: &RawFinding, span: Span) -> bool {
    span.contains(finding.at) || finding.related.iter().any(|(at, _)| *at == span)
}

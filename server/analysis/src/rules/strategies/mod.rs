//! How a group's allocations are replaced: on an update, a failure, a drain or the loss of a client.

pub(super) mod deployment;
pub(super) mod displacement;
pub(super) mod reschedule;
pub(super) mod restart;
pub(super) mod update;

use super::{Cx, Rule};
use crate::job::{At, effective::JobType, views::Job};

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    for group in job.groups() {
        update::check(cx, group);
        deployment::check(cx, group);
        restart::check(cx, group);
        reschedule::check(cx, group);
        displacement::check(cx, group);
    }
    deployment::shared_volumes(cx, job);
    update::partial_auto_promote(cx, job);
}

/// Whether the job's type may have `option`, which is reported if it may not. An unknown type may.
pub(super) fn suits_job_type<'a, T>(
    cx: &mut Cx<'_, 'a>,
    rule: &'static Rule,
    job: Job<'a>,
    name: &str,
    option: At<T>,
    allowed: &[JobType],
) -> bool {
    let Some(actual) = job.job_type().filter(|actual| !allowed.contains(actual)) else { return true };
    let allowed: Vec<_> = allowed.iter().map(|ty| ty.name()).collect();
    let message = format!(
        "`{name}` is only for {} jobs, and this is a {} job; remove it",
        allowed.join(" and "),
        actual.name()
    );
    cx.report_key(rule, option.origin, message).related(actual.origin.value, "the job's type");
    false
}

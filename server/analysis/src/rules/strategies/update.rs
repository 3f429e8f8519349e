//! `update`, which Nomad checks in each group after merging the job's into it.

use super::suits_job_type;
use crate::{
    job::{
        Duration,
        effective::{Group, JobType},
        views::{Job, UpdateStrategy as Update},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/update";

    /// Only service and system jobs have deployments. In any other job, even an empty `update` is refused.
    UPDATE_IN_BATCH_JOB = "update-in-batch-job", Validate, Error, Job {
        bad: r#"type = "batch"; update.maxParallel = 1;"#,
        good: r#"type = "batch";"#,
    }

    /// `autoPromote` promotes a deployment's canaries once they are healthy, so there have to be some.
    AUTO_PROMOTE_WITHOUT_CANARY = "auto-promote-without-canary", Validate, Error, Group {
        bad: "update.autoPromote = true;",
        good: "update = { autoPromote = true; canary = 1; };",
    }

    /// An allocation must stay healthy for `minHealthyTime` before `healthyDeadline` expires. With a deadline that is
    /// no longer than that, no deployment could succeed.
    HEALTHY_TOO_LATE = "healthy-too-late", Validate, Error, Group {
        bad: "update.minHealthyTime = 6 * minute;",
        good: "update = { minHealthyTime = 6 * minute; healthyDeadline = 8 * minute; };",
    }

    /// The deployment's `progressDeadline` has to outlast one allocation's `healthyDeadline`, and in a service job
    /// each task's `killTimeout`. Zero turns it off.
    PROGRESS_DEADLINE_TOO_SHORT = "progress-deadline-too-short", Validate, Error, Group {
        bad: "update.healthyDeadline = 15 * minute;",
        good: "update = { healthyDeadline = 15 * minute; progressDeadline = 20 * minute; };",
    }

    /// With `maxParallel` above the group's `count`, an update replaces every allocation at the same time.
    MAX_PARALLEL_OVER_COUNT = "max-parallel-over-count", Validate, Warning, Group {
        bad: "count = 2; update.maxParallel = 3;",
        good: "count = 2; update.maxParallel = 1;",
    }

    /// A deployment is promoted as a whole, so it only promotes itself if every group with canaries has `autoPromote`.
    PARTIAL_AUTO_PROMOTE = "partial-auto-promote", Validate, Warning, Job {
        bad: r#"update.canary = 1; group.db = { update.autoPromote = true; task.db = { driver = "docker"; config.image = "redis:7"; }; };"#,
        good: r#"update = { canary = 1; autoPromote = true; }; group.db.task.db = { driver = "docker"; config.image = "redis:7"; };"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    let update = group.effective_update();
    if let Some(written) = update.written() {
        if !suits_job_type(
            cx,
            &UPDATE_IN_BATCH_JOB,
            group.job,
            "update",
            written,
            &[JobType::Service, JobType::System],
        ) {
            return;
        }
        cx.table(
            &update.0,
            &[
                Row::one_of(Update::health_check, &["checks", "task_states", "manual"]),
                Row::at_least(Update::max_parallel, 0),
                Row::at_least(Update::canary, 0),
                Row::lasts_at_least(Update::min_healthy_time, Duration::ZERO),
                Row::lasts_at_least(Update::healthy_deadline, Duration(1)),
                Row::lasts_at_least(Update::progress_deadline, Duration::ZERO),
                Row::lasts_at_least(Update::stagger, Duration(1)),
            ],
        );
        auto_promote_without_canary(cx, group);
        deadlines(cx, group);
        max_parallel_over_count(cx, group);
    }
    kill_timeouts(cx, group);
}

fn auto_promote_without_canary<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let promote = group.effective_update().get(Update::auto_promote).set().filter(|promote| promote.value)?;
    let canaries = group.canaries().filter(|canaries| canaries.value == 0)?;
    cx.report_pair(
        &AUTO_PROMOTE_WITHOUT_CANARY,
        promote,
        canaries,
        "`autoPromote` needs canaries to promote; set `canary = 1;`, or remove it",
    );
    Some(())
}

fn deadlines<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let update = group.effective_update();
    let healthy = update.get(Update::healthy_deadline).or_default()?;
    if let Some(wait) =
        update.get(Update::min_healthy_time).or_default().filter(|wait| wait.value >= healthy.value)
    {
        cx.report_pair(
            &HEALTHY_TOO_LATE,
            wait,
            healthy,
            format!("`minHealthyTime` ({wait}) must be below `healthyDeadline` ({healthy})"),
        );
    }
    let progress = group
        .progress_deadline()
        .filter(|progress| progress.value != Duration::ZERO && progress.value <= healthy.value)?;
    let message = format!("`healthyDeadline` ({healthy}) must be below `progressDeadline` ({progress})");
    cx.report_pair(&PROGRESS_DEADLINE_TOO_SHORT, healthy, progress, message);
    Some(())
}

fn kill_timeouts<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    group.job.job_type().filter(|ty| ty.value == JobType::Service)?;
    let progress = group.progress_deadline().filter(|progress| progress.value > Duration::ZERO)?;
    let sidecars =
        group.services().iter().filter_map(|service| service.connect().inside().sidecar_task().set());
    let timeouts =
        group.tasks().map(|task| task.kill_timeout()).chain(sidecars.map(|sidecar| sidecar.kill_timeout()));
    for timeout in
        timeouts.filter_map(|timeout| timeout.or_default()).filter(|timeout| timeout.value > progress.value)
    {
        let message = format!(
            "`killTimeout` ({timeout}) cannot be above the group's `update.progressDeadline` ({progress})"
        );
        cx.report_pair(&PROGRESS_DEADLINE_TOO_SHORT, timeout, progress, message);
    }
    Some(())
}

fn max_parallel_over_count<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let parallel = group.effective_update().get(Update::max_parallel).set()?;
    let count = group.effective_count().filter(|count| (2..parallel.value).contains(&count.value))?;
    let message = format!(
        "`maxParallel` ({parallel}) is above `count` ({count}), so an update replaces all allocations at once; lower it"
    );
    cx.report_pair(&MAX_PARALLEL_OVER_COUNT, parallel, count, message);
    Some(())
}

pub(super) fn partial_auto_promote<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) -> Option<()> {
    let promotes = |group: Group<'a>| group.effective_update().get(Update::auto_promote).or_default();
    let may_have_canaries = |group: Group<'a>| group.canaries().is_none_or(|canaries| canaries.value != 0);
    let automatic = job
        .groups()
        .find_map(|group| promotes(group).filter(|promote| promote.value && may_have_canaries(group)))?;
    let manual = job.groups().filter(|&group| promotes(group).is_some_and(|promote| !promote.value));
    for canaries in manual.filter_map(Group::canaries).filter(|canaries| canaries.value > 0) {
        let message = "these canaries lack `autoPromote`, so the whole deployment waits for a manual promotion; set it in every group with canaries";
        cx.report_pair(&PARTIAL_AUTO_PROMOTE, canaries, automatic, message);
    }
    Some(())
}

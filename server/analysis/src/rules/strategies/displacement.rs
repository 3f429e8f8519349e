//! `migrate` and `disconnect`: what happens when a client is drained or lost.

use super::suits_job_type;
use crate::{
    job::{
        Duration,
        effective::{Group, JobType},
        views::{DisconnectStrategy, MigrateStrategy as Migrate},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/group";

    /// Only a service job's allocations are migrated off a draining node, so other jobs cannot have `migrate`.
    MIGRATE_OUTSIDE_SERVICE_JOB = "migrate-outside-service-job", Validate, Error, Job {
        bad: r#"type = "batch"; migrate.maxParallel = 2;"#,
        good: "migrate.maxParallel = 2;",
    }

    /// A migrated allocation must stay healthy for `minHealthyTime` within `healthyDeadline`.
    MIGRATION_HEALTHY_TOO_LATE = "migration-healthy-too-late", Validate, Error, Group {
        bad: "migrate.minHealthyTime = 6 * minute;",
        good: "migrate = { minHealthyTime = 6 * minute; healthyDeadline = 8 * minute; };",
    }

    /// `disconnect.stopOnClientAfter` is for service and batch jobs.
    STOP_ON_CLIENT_IN_SYSTEM_JOB = "stop-on-client-in-system-job", Validate, Error, Job {
        bad: r#"type = "system"; group.app.disconnect.stopOnClientAfter = hour;"#,
        good: r#"type = "system"; group.app.disconnect.lostAfter = hour;"#,
    }

    /// `lostAfter` keeps allocations running on a disconnected client, and `stopOnClientAfter` stops them. A group
    /// takes one or the other.
    LOST_AND_STOPPED = "lost-and-stopped", Validate, Error, Group {
        bad: "disconnect = { lostAfter = hour; stopOnClientAfter = minute; };",
        good: "disconnect.lostAfter = hour;",
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    migrate(cx, group);
    disconnect(cx, group);
}

fn migrate<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let migrate = group.effective_migrate();
    suits_job_type(
        cx,
        &MIGRATE_OUTSIDE_SERVICE_JOB,
        group.job,
        "migrate",
        migrate.written()?,
        &[JobType::Service],
    )
    .then_some(())?;
    cx.table(
        &migrate.0,
        &[
            Row::at_least(Migrate::max_parallel, 0),
            Row::empty_or_one_of(Migrate::health_check, &["checks", "task_states"]),
            Row::lasts_at_least(Migrate::min_healthy_time, Duration::ZERO),
            Row::lasts_at_least(Migrate::healthy_deadline, Duration::ZERO),
        ],
    );
    if migrate.get(Migrate::max_parallel).as_written().or_default().is_some_and(|parallel| parallel.value > 0)
    {
        cx.table(&migrate.0, &[Row::not_empty(Migrate::health_check)]);
    }
    let wait = migrate.get(Migrate::min_healthy_time).or_default()?;
    let deadline =
        migrate.get(Migrate::healthy_deadline).or_default().filter(|deadline| deadline.value < wait.value)?;
    let message = format!("`minHealthyTime` ({wait}) cannot be above `healthyDeadline` ({deadline})");
    cx.report_pair(&MIGRATION_HEALTHY_TOO_LATE, wait, deadline, message);
    Some(())
}

fn disconnect<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let disconnect = group.disconnect().set()?;
    cx.table(
        &[*disconnect],
        &[
            Row::lasts_at_least(DisconnectStrategy::lost_after, Duration::ZERO),
            Row::lasts_at_least(DisconnectStrategy::stop_on_client_after, Duration::ZERO),
            Row::empty_or_one_of(
                DisconnectStrategy::reconcile,
                &["best_score", "keep_original", "keep_replacement", "longest_running"],
            ),
        ],
    );
    let stop = disconnect.stop_on_client_after().set()?;
    suits_job_type(
        cx,
        &STOP_ON_CLIENT_IN_SYSTEM_JOB,
        group.job,
        "stopOnClientAfter",
        stop,
        &[JobType::Service, JobType::Batch],
    )
    .then_some(())?;
    let lost = disconnect.lost_after().set().filter(|lost| lost.value != Duration::ZERO)?;
    cx.report_pair(
        &LOST_AND_STOPPED,
        stop,
        lost,
        "`stopOnClientAfter` and `lostAfter` cannot both be set; remove one",
    );
    Some(())
}

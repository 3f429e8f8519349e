//! A group's own options, its `scaling`, and what must hold among its tasks.

use super::{
    is_on,
    jobs::{BATCH_TYPES, NOTHING_TO_RUN},
    unique_names,
};
use crate::{
    base::Severity,
    job::{
        Duration, Opt, View,
        effective::{Group, JobType, Task},
        views::{ConsulConnect, EphemeralDisk, ScalingPolicy, TaskGroup},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/group";

    /// A system job runs each group once on every node that fits, so `count` is 0 or 1.
    COUNT_IN_SYSTEM_JOB = "count-in-system-job", Validate, Error, Job {
        bad: r#"type = "system"; group.app.count = 3;"#,
        good: r#"type = "system";"#,
    }

    /// A group's `count` must be from `scaling.min` to `scaling.max`. Each of `count` and `min` defaults to the other.
    COUNT_OUTSIDE_SCALING = "count-outside-scaling", Validate, Error, Group {
        bad: "count = 6; scaling = { min = 1; max = 5; };",
        good: "count = 5; scaling = { min = 1; max = 5; };",
    }

    /// The other tasks stop when the leader does, and a group has one at most.
    TWO_LEADERS = "two-leaders", Validate, Error, Group {
        bad: r#"task.server.leader = true; task.db = { leader = true; driver = "docker"; config.image = "redis:7"; };"#,
        good: r#"task.server.leader = true; task.db = { driver = "docker"; config.image = "redis:7"; };"#,
    }

    /// A client stops an allocation once only sidecars are left in it. With no main task, that is straight away.
    ONLY_SIDECARS = "only-sidecars", Runtime, Warning, Task {
        bad: r#"lifecycle = { hook = "prestart"; sidecar = true; };"#,
        good: "",
    }

    /// A task runs on its group's node, so it cannot be in another Consul partition than the group.
    CONSUL_PARTITION_MISMATCH = "consul-partition-mismatch", Validate, Error, Group {
        bad: r#"consul.partition = "east"; task.server.consul.partition = "west";"#,
        good: r#"consul.partition = "east";"#,
    }

    /// `maxRunDuration` must be above zero, and is for batch and sysbatch jobs. Nomad 2.0 rejects anything else, and
    /// earlier versions ignore the option.
    UNUSABLE_MAX_RUN_DURATION = "unusable-max-run-duration", Validate, Warning, Job {
        bad: "group.app.maxRunDuration = hour;",
        good: r#"type = "batch"; group.app.maxRunDuration = hour;"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    cx.table(
        &[*group],
        &[
            Row::not_empty(TaskGroup::name),
            Row::at_least(TaskGroup::count, 0),
            Row::lasts_at_least(TaskGroup::shutdown_delay, Duration::ZERO),
        ],
    );
    cx.table(&[group.ephemeral_disk().inside()], &[Row::at_least(EphemeralDisk::size, 10)]);
    cx.table(
        &[group.scaling().inside()],
        &[
            Row::required(ScalingPolicy::max),
            Row::at_least(ScalingPolicy::max, 0),
            Row::at_least(ScalingPolicy::min, 0),
            Row::empty_or_one_of(ScalingPolicy::r#type, &["horizontal"]),
        ],
    );
    let names = group.tasks().map(|task| task.name()).chain(group.sidecar_tasks().map(|task| task.name()));
    unique_names(cx, "task of the group", Severity::Error, names);
    system_count(cx, group);
    scaling(cx, group);
    main_task(cx, group);
    leaders(cx, group);
    partitions(cx, group);
    max_run_duration(cx, group);
}

fn system_count<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let system = group.job.job_type().filter(|ty| ty.value == JobType::System)?;
    let count = group.effective_count().filter(|count| count.value > 1)?;
    let message =
        format!("a system job runs a group once on each node, so its count cannot be {count}; write 1");
    cx.report_pair(&COUNT_IN_SYSTEM_JOB, count, system, message);
    Some(())
}

fn scaling<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let scaling = group.scaling().set()?;
    let (min, max) = (scaling.min().set(), scaling.max().set());
    if let Some((min, max)) = min.zip(max).filter(|(min, max)| min.value > max.value) {
        cx.report_pair(
            &COUNT_OUTSIDE_SCALING,
            min,
            max,
            format!("`min` ({min}) cannot be above `max` ({max})"),
        );
        return Some(());
    }
    let count = group.effective_count()?;
    if let Some(max) = max.filter(|max| count.value > max.value) {
        let message = format!("`count` ({count}) cannot be above `scaling.max` ({max})");
        cx.report_pair(&COUNT_OUTSIDE_SCALING, count, max, message);
    }
    let min = min.filter(|min| count.value < min.value)?;
    // In a multiregion job, zero stands for each region's own count.
    if count.value != 0 || !group.job.multiregion().is_set()? {
        let message = format!("`count` ({count}) cannot be below `scaling.min` ({min})");
        cx.report_pair(&COUNT_OUTSIDE_SCALING, count, min, message);
    }
    Some(())
}

fn main_task<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let is_sidecar = |task: Task<'a>| {
        let lifecycle = task.lifecycle().inside();
        lifecycle.hook().set().and(is_on(lifecycle.sidecar())).is_some()
    };
    let is_poststop =
        |task: Task<'a>| task.lifecycle().inside().hook().set().is_some_and(|hook| hook.value == "poststop");
    group.tasks().all(|task| is_sidecar(task) || is_poststop(task)).then_some(())?;
    let (tasks, services) = (group.task().all()?, group.services().all()?);
    let none_has = |has: fn(ConsulConnect<'a>) -> Option<bool>| {
        services.iter().all(|service| has(service.connect().inside()) == Some(false))
    };
    none_has(|connect| connect.gateway().is_set()).then_some(())?;
    if tasks.is_empty() && none_has(|connect| connect.sidecar_service().is_set()) {
        cx.report_key(&NOTHING_TO_RUN, group.origin(), "this group has no task; add `task.<name>`");
    }
    let sidecar = group.tasks().find(|&task| is_sidecar(task) && !is_poststop(task))?;
    let message =
        "the group has no main task, so its sidecars are stopped at once; remove `lifecycle` from one task";
    cx.report_key(&ONLY_SIDECARS, sidecar.lifecycle().node().origin(), message);
    Some(())
}

fn leaders<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let mut leaders = group.tasks().filter_map(|task| is_on(task.leader()));
    let first = leaders.next()?;
    for other in leaders {
        let message = "another task of the group is the leader already; keep `leader = true;` in one";
        cx.report_pair(&TWO_LEADERS, other, first, message);
    }
    Some(())
}

fn partitions<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let named = |option: Opt<'a, &'a str>| option.set().filter(|name| !name.is_empty());
    let outer = named(group.consul().inside().partition())?;
    let partitions = group.tasks().filter_map(|task| named(task.consul().inside().partition()));
    for inner in partitions.filter(|inner| inner.value != outer.value) {
        let message = format!("the task's Consul partition {inner} is not its group's, {outer}; remove one");
        cx.report_pair(&CONSUL_PARTITION_MISMATCH, inner, outer, message);
    }
    Some(())
}

fn max_run_duration<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let limit = group.max_run_duration().set()?;
    let fault = if limit.value <= Duration::ZERO {
        "must be above zero"
    } else {
        group.job.job_type().filter(|ty| !BATCH_TYPES.contains(ty))?;
        "is only for batch and sysbatch jobs"
    };
    let message = format!("`maxRunDuration` {fault}: Nomad 2.0 rejects this, and earlier versions ignore it");
    cx.report_key(&UNUSABLE_MAX_RUN_DURATION, limit.origin, message);
    Some(())
}

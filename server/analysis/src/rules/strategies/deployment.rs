//! Deployments that Nomad starts and cannot finish: an allocation is never placed, or never turns healthy.

use crate::{
    job::{
        At, Duration, View,
        effective::{Group, JobType, Task},
        views::{Job, Service, ServiceCheck, UpdateStrategy as Update, VolumeRequest},
    },
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/update";

    /// A canary runs beside the allocation that it replaces, and two groups run side by side. A CSI volume for one
    /// writer admits only the first of them, so the other never starts. With canaries, the first deployment works and
    /// every update hangs.
    SECOND_VOLUME_WRITER = "second-volume-writer", Runtime, Warning, Group {
        bad: r#"update.canary = 1; volume.data = { type = "csi"; source = "data"; accessMode = "single-node-writer"; attachmentMode = "file-system"; };"#,
        good: r#"volume.data = { type = "csi"; source = "data"; accessMode = "single-node-writer"; attachmentMode = "file-system"; };"#,
    }

    /// A constraint ties the group to one node, and a static port, `distinct_hosts` or a host volume for a single writer
    /// allows one allocation there. A second one, or a canary, is never placed.
    NO_ROOM_ON_PINNED_NODE = "no-room-on-pinned-node", Runtime, Warning, Group {
        bad: r#"update.canary = 1; networks = [ { mode = "bridge"; port.http.static = 80; } ]; constraints = [ { attribute = "\${node.unique.name}"; operator = "="; value = "edge"; } ];"#,
        good: r#"networks = [ { mode = "bridge"; port.http.static = 80; } ]; constraints = [ { attribute = "\${node.unique.name}"; operator = "="; value = "edge"; } ];"#,
    }

    /// An allocation is healthy once all the Consul checks of its group have passed for `minHealthyTime`. Consul may
    /// wait a whole `interval` before a check's first run, and a task that has ended or not yet begun has no checks.
    CHECK_STALLS_DEPLOYMENT = "check-stalls-deployment", Runtime, Warning, Group {
        bad: r#"services = [ { port = "80"; checks = [ { type = "tcp"; interval = 10 * minute; timeout = second; } ]; } ];"#,
        good: r#"services = [ { port = "80"; checks = [ { type = "tcp"; interval = minute; timeout = second; } ]; } ];"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    for volume in group.volume().iter() {
        canary_writer(cx, group, *volume);
    }
    pinned(cx, group);
    for service in group.services().iter() {
        service.checks().iter().for_each(|check| _ = slow_check(cx, group, *service, *check));
    }
    for task in group.tasks() {
        for service in task.services().iter() {
            for check in service.checks().iter() {
                slow_check(cx, group, *service, *check);
                absent_check(cx, task, *service, *check);
            }
        }
    }
}

/// `Some` if the group has allocations, and changes to it go through a deployment.
fn has_deployments(group: Group<'_>) -> Option<()> {
    let is_deployed = group.job.job_type()?.value == JobType::Service
        && group.effective_update().get(Update::max_parallel).or_default()?.value > 0
        && group.effective_count()?.value > 0;
    is_deployed.then_some(())
}

fn canaries(group: Group<'_>) -> Option<At<i64>> {
    let canaries =
        group.effective_update().get(Update::canary).set().filter(|canaries| canaries.value > 0)?;
    has_deployments(group).map(|()| canaries)
}

/// The access mode, if the group writes to a CSI volume that admits one writer.
fn canary_writer<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, volume: VolumeRequest<'a>) -> Option<()> {
    let (canaries, mode) = (canaries(group)?, volume.only_writer("csi")?);
    let message = format!(
        "a canary cannot claim a {mode} volume while the old allocation has it, so every update hangs; set `update.canary = 0;` in this group"
    );
    cx.report_pair(&SECOND_VOLUME_WRITER, mode, canaries, message);
    Some(())
}

pub(super) fn shared_volumes<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    let mut writers = rustc_hash::FxHashMap::default();
    for group in job.groups() {
        for volume in group.volume().iter().filter(|volume| volume.only_writer("csi").is_some()) {
            // A batch group may end, and leave the volume to the next.
            let stays = job.job_type().is_some_and(|ty| ty.value == JobType::Service)
                && group.effective_count().is_some_and(|count| count.value > 0);
            let Some(source) = volume.source().set().filter(|_| stays) else { continue };
            let &mut (owner, first) = writers.entry(*source).or_insert((group.node().name(), source));
            if owner != group.node().name() {
                let message = format!(
                    "the volume {source} admits one writer, and another group writes to it; give each group its own, or merge them"
                );
                cx.report_pair(&SECOND_VOLUME_WRITER, source, first, message);
            }
        }
    }
}

fn pinned<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let mut constraints = group.all_constraints().flat_map(|all| all.iter());
    let pin = constraints.clone().find(|constraint| constraint.names_one_node() == Some(true))?;
    group.job.job_type().filter(|ty| ty.value == JobType::Service)?;
    let (second, what, advice) = match group.effective_count().filter(|count| count.value > 1) {
        Some(count) => (count, "a second allocation", "set `count = 1;`"),
        None => (canaries(group)?, "a canary", "set `update.canary = 0;`"),
    };
    let distinct = constraints.find(|constraint| {
        constraint.operator().set().is_some_and(|operator| *operator == "distinct_hosts")
            && constraint.value().or("").is_some_and(|value| matches!(*value, "" | "true"))
    });
    let (limit, reason) = group
        .exclusive_ports(cx.flavor)
        .first()
        .map(|(_, number)| (number.origin, "a static port"))
        .or_else(|| Some((distinct?.origin, "`distinct_hosts`")))
        .or_else(|| {
            Some((
                group.volume().iter().find_map(|it| it.only_writer("host"))?.origin,
                "a volume for a single writer",
            ))
        })?;
    let message = format!(
        "the group is tied to one node, where {reason} leaves no room for {what}; {advice}, or allow more nodes"
    );
    cx.report(&NO_ROOM_ON_PINNED_NODE, second.origin, message)
        .related(pin.origin.value, "this names the node")
        .related(limit.value, "this allows one allocation on it");
    Some(())
}

/// `Some` if a deployment waits for the Consul checks of `service`.
fn awaits_checks<'a>(group: Group<'a>, service: Service<'a>) -> Option<()> {
    service.provider().or_default().filter(|provider| **provider == "consul")?;
    group.effective_update().get(Update::health_check).or_default().filter(|health| **health == "checks")?;
    has_deployments(group)
}

fn slow_check<'a>(
    cx: &mut Cx<'_, 'a>,
    group: Group<'a>,
    service: Service<'a>,
    check: ServiceCheck<'a>,
) -> Option<()> {
    let (interval, update) = (check.interval().set()?, group.effective_update());
    let runs = check.success_before_passing().as_written().or_default()?.value.max(1);
    let wait = update.get(Update::min_healthy_time).or_default()?;
    let deadline = update.get(Update::healthy_deadline).or_default().filter(|it| it.value > wait.value)?;
    let needed = Duration(interval.0.saturating_mul(runs).saturating_add(wait.0));
    // The client runs a script at once.
    check.r#type().set().filter(|kind| needed > deadline.value && **kind != "script")?;
    check.initial_status().or("").filter(|status| **status != "passing")?;
    check.on_update().or_inherit(service.on_update()).or("").filter(|on_update| **on_update != "ignore")?;
    awaits_checks(group, service)?;
    let message = format!(
        "with this `interval`, an allocation can take {needed} to turn healthy, and `update.healthyDeadline` is {deadline}; check more often, or raise the deadline"
    );
    cx.report_pair(&CHECK_STALLS_DEPLOYMENT, interval, deadline, message);
    Some(())
}

fn absent_check<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    service: Service<'a>,
    check: ServiceCheck<'a>,
) -> Option<()> {
    let lifecycle = task.lifecycle().set()?;
    let hook = lifecycle.hook().set()?;
    let is_absent = *hook == "poststop" || *hook == "prestart" && !lifecycle.sidecar().or_default()?.value;
    awaits_checks(task.group, service).filter(|()| is_absent)?;
    let message = format!(
        "a {hook} task does not run beside the main tasks, so a deployment waits for this check in vain; remove it"
    );
    cx.report_key(&CHECK_STALLS_DEPLOYMENT, check.origin(), message)
        .related(hook.origin.value, "the task's hook");
    Some(())
}

//! `resources` and `logs`, of tasks and of the proxies that Nomad adds.

use super::{ignored, is_on};
use crate::{
    job::{
        At, Opt,
        effective::{Group, Task},
        views::{LogConfig, NumaResource, RequestedDevice, Resources, SidecarTask},
    },
    rules::{
        Cx,
        registry::rules,
        table::{OUT_OF_RANGE, Row},
    },
};

rules! {
    page = "job-specification/resources";

    /// A task reserves either a share of the processor with `cpu`, or whole `cores`. A `sidecarTask` always has a `cpu`.
    CPU_AND_CORES = "cpu-and-cores", Validate, Error, Task {
        bad: "resources = { cpu = 500; cores = 2; };",
        good: "resources.cores = 2;",
    }

    /// `memoryMax` is how far a task may go beyond its `memory`, so it cannot be less. 0 turns it off, and -1 means no limit.
    MEMORY_MAX_BELOW_MEMORY = "memory-max-below-memory", Validate, Error, Task {
        bad: "resources = { memory = 512; memoryMax = 256; };",
        good: "resources = { memory = 256; memoryMax = 512; };",
    }

    /// The task's `secrets` folder is held in memory, so its size cannot be above `memory`.
    SECRETS_OVER_MEMORY = "secrets-over-memory", Validate, Error, Task {
        bad: "resources.secrets = 512;",
        good: "resources = { secrets = 512; memory = 1024; };",
    }

    /// `numa.devices` lists which of the task's devices must be near its cores, by their names under `device`.
    NUMA_DEVICE_NOT_REQUESTED = "numa-device-not-requested", Validate, Error, Task {
        bad: r#"resources = { cores = 2; numa.devices = [ "nvidia/gpu" ]; };"#,
        good: r#"resources = { cores = 2; numa.devices = [ "nvidia/gpu" ]; device."nvidia/gpu".count = 1; };"#,
    }

    /// Each task's logs, `maxFiles` times `maxFileSize`, must be smaller than the group's `ephemeralDisk`, even when
    /// they are disabled. The defaults are 10 files of 10 MB, also in a `sidecarTask`, and a disk of 300 MB.
    LOGS_FILL_DISK = "logs-fill-disk", Validate, Error, Group {
        bad: "task.server.logs.maxFileSize = 50;",
        good: "task.server.logs.maxFileSize = 50; ephemeralDisk.size = 1000;",
    }

    /// Nomad's sizes are in MB, so one that is given in bytes fits on no client and the job is never placed. Docker's
    /// `shm_size` and `tmpfs_options.size` are the other way round: they are in bytes.
    SIZE_IN_WRONG_UNIT = "size-in-wrong-unit", Runtime, Warning, Task {
        bad: "resources.memory = 512 * 1024 * 1024;",
        good: "resources.memory = 512;",
    }
}

/// The most MB that a task is taken to mean: 4 TB of memory, and 100 TB of disk.
pub(in crate::rules) const MOST_MEMORY: i64 = 4 << 20;
const MOST_DISK: i64 = 100_000_000 - 1;

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) {
    if let Some(resources) = task.resources().set() {
        cx.table(&[*resources], &[Row::at_least(Resources::memory, 10)]);
        cx.table(
            &[resources.numa().inside()],
            &[Row::empty_or_one_of(NumaResource::affinity, &["none", "prefer", "require"])],
        );
        processor(cx, *resources);
        numa_devices(cx, *resources);
        shared(cx, *resources, resources.memory().or_default());
    }
    let logs = task.logs().inside();
    cx.table(&[logs], &[Row::at_least(LogConfig::max_files, 1), Row::at_least(LogConfig::max_file_size, 1)]);
    logs_fit(cx, task.group, "a task", logs.max_files().or_default(), logs.max_file_size().or_default());
}

/// Nomad fills in a task's defaults, and then lets each number that is not zero replace the proxy's own.
pub(super) fn check_sidecar<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, sidecar: SidecarTask<'a>) {
    let resources = sidecar.resources().inside();
    if let Some(cores) = resources.cores().set().filter(|cores| cores.value > 0) {
        let message = "a `sidecarTask` always has a `cpu`, so it cannot have `cores`; set `cpu` instead";
        cx.report(&CPU_AND_CORES, cores.origin, message);
    }
    if resources.cpu().set().is_some_and(|cpu| cpu.value < 0) {
        processor(cx, resources);
    }
    let memory = match resources.memory().or_default() {
        Some(zero @ At { value: 0, .. }) => Some(At { value: 128, is_default: true, ..zero }),
        memory => {
            cx.table(&[resources], &[Row::at_least(Resources::memory, 10)]);
            memory
        }
    };
    shared(cx, resources, memory);
    let logs = sidecar.logs().inside();
    let merged = |option: Opt<'a, i64>| {
        option
            .or_default()
            .map(|number| if number.value > 0 { number } else { At { value: 2, is_default: true, ..number } })
    };
    logs_fit(cx, group, "a `sidecarTask`", merged(logs.max_files()), merged(logs.max_file_size()));
    if let Some(disabled) = is_on(logs.disabled()) {
        ignored(cx, disabled.origin, "logs.disabled", " in a `sidecarTask`; remove it");
    }
    if let Some(numa) = resources.numa().set() {
        ignored(cx, numa.origin, "numa", " in a `sidecarTask`; remove it");
    }
}

fn shared<'a>(cx: &mut Cx<'_, 'a>, resources: Resources<'a>, memory: Option<At<i64>>) -> Option<()> {
    cx.table(&[resources], &[Row::at_least(Resources::secrets, 0)]);
    in_megabytes(cx, resources.memory(), MOST_MEMORY);
    in_megabytes(cx, resources.memory_max(), MOST_MEMORY);
    resources
        .device()
        .iter()
        .for_each(|device| cx.table(&[*device], &[Row::not_empty(RequestedDevice::name)]));
    if let Some(disk) = resources.disk().set().filter(|disk| disk.value != 0) {
        ignored(cx, disk.origin, "resources.disk", "; set the group's `ephemeralDisk.size` instead");
    }
    let memory = memory?;
    let max = resources.memory_max().set();
    if let Some(max) = max.filter(|max| !matches!(max.value, 0 | -1) && max.value < memory.value) {
        let message = format!("`memoryMax` ({max}) cannot be below `memory` ({memory})");
        cx.report_pair(&MEMORY_MAX_BELOW_MEMORY, max, memory, message);
    }
    let secrets = resources.secrets().set().filter(|secrets| secrets.value > memory.value)?;
    let message = format!("`secrets` ({secrets}) cannot be above `memory` ({memory})");
    cx.report_pair(&SECRETS_OVER_MEMORY, secrets, memory, message);
    Some(())
}

pub(super) fn check_disk<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    in_megabytes(cx, group.ephemeral_disk().inside().size(), MOST_DISK);
}

pub(in crate::rules) fn in_megabytes<'a>(cx: &mut Cx<'_, 'a>, option: Opt<'a, i64>, most: i64) -> Option<()> {
    let size = option.as_written().set().filter(|size| size.value > most)?;
    let meant = size.value / if size.value % 1_000_000 == 0 { 1_000_000 } else { 1 << 20 };
    let message = format!(
        "`{}` counts MB, so this asks for {} TB; if it is in bytes, write `{meant}`",
        option.node().name(),
        size.value >> 20
    );
    cx.report(&SIZE_IN_WRONG_UNIT, size.origin, message);
    Some(())
}

fn processor<'a>(cx: &mut Cx<'_, 'a>, resources: Resources<'a>) -> Option<()> {
    match (resources.cpu().known()?, resources.cores().as_written().known()?) {
        (Some(cpu @ At { value: 1.., .. }), Some(cores @ At { value: 1.., .. })) => {
            cx.report_pair(&CPU_AND_CORES, cores, cpu, "a task has either `cpu` or `cores`; remove one");
        }
        (None, Some(cores @ At { value: 0, .. })) => {
            let message =
                "`cores = 0` takes away the default `cpu` and leaves the task none; remove it, or set `cpu`";
            cx.report(&OUT_OF_RANGE, cores.origin, message);
        }
        (_, None | Some(At { value: 0, .. })) => cx.table(&[resources], &[Row::at_least(Resources::cpu, 1)]),
        _ => {}
    }
    Some(())
}

fn numa_devices<'a>(cx: &mut Cx<'_, 'a>, resources: Resources<'a>) -> Option<()> {
    for wanted in resources.numa().inside().devices().iter() {
        let is_other = |name: Opt<'a, &'a str>| name.set().is_some_and(|name| name.value != wanted.value);
        if resources.device().all_written()?.iter().all(|device| is_other(device.name())) {
            let message =
                format!("the task does not request the device {wanted}; add it under `resources.device`");
            cx.report(&NUMA_DEVICE_NOT_REQUESTED, wanted.origin, message)
                .unless_added_by(resources.device().node().unseen_module());
        }
    }
    Some(())
}

fn logs_fit<'a>(
    cx: &mut Cx<'_, 'a>,
    group: Group<'a>,
    owner: &str,
    files: Option<At<i64>>,
    size: Option<At<i64>>,
) -> Option<()> {
    let (files, size) = files.zip(size).filter(|(files, size)| files.value > 0 && size.value > 0)?;
    let needed = files.value.wrapping_mul(size.value);
    let disk = group.ephemeral_disk().inside().size().or_default().filter(|disk| disk.value <= needed)?;
    let message = format!(
        "the logs of {owner} take {needed} MB, `maxFiles` ({files}) times `maxFileSize` ({size}), which must be below `ephemeralDisk.size` ({disk})"
    );
    cx.report_pair(&LOGS_FILL_DISK, if size.is_default { files } else { size }, disk, message);
    Some(())
}

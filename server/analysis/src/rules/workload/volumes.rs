//! A group's volumes, and the mounts of its tasks.

use nix::spelling;

use super::{is_on, report_word};
use crate::{
    base::Severity,
    job::{
        At,
        effective::{Group, JobType},
        views::{VolumeMount, VolumeRequest},
    },
    rules::{
        Cx,
        registry::rules,
        table::{MISSING_VALUE, Row, alternatives},
    },
};

rules! {
    page = "job-specification/volume";

    /// Nomad discards a volume whose `type` is neither `host` nor `csi`, and there is no default. It is an error if a
    /// task mounts the volume.
    VOLUME_DROPPED = "volume-dropped", Runtime, Warning, Group {
        bad: r#"volume.data.source = "data";"#,
        good: r#"volume.data = { type = "host"; source = "data"; };"#,
    }

    /// Nomad discards a mount that names no `volume`, and the task starts without it.
    MOUNT_DROPPED = "mount-dropped", Runtime, Warning, Task { bad: r#"volumeMounts = [ { destination = "/data"; } ];"#, good: "" }

    /// A mount names a volume by its attribute under the group's `volume`, not by its `source`.
    UNKNOWN_VOLUME = "unknown-volume", Validate, Error, Group {
        bad: r#"task.server.volumeMounts = [ { volume = "data"; destination = "/data"; } ];"#,
        good: r#"task.server.volumeMounts = [ { volume = "data"; destination = "/data"; } ]; volume.data = { type = "host"; source = "disk1"; };"#,
    }

    /// `perAlloc` picks a volume by the allocation's index. That index does not tell apart the allocations of a system
    /// job, or a canary from what it replaces, and a `sticky` volume is picked in another way.
    PER_ALLOC_CONFLICT = "per-alloc-conflict", Validate, Error, Group {
        bad: r#"volume.data = { type = "host"; source = "data"; perAlloc = true; sticky = true; };"#,
        good: r#"volume.data = { type = "host"; source = "data"; perAlloc = true; };"#,
    }

    /// `mountOptions` is only for a CSI volume that is attached as a file system.
    UNUSABLE_MOUNT_OPTIONS = "unusable-mount-options", Validate, Error, Group {
        bad: r#"volume.data = { type = "host"; source = "data"; mountOptions.fsType = "ext4"; };"#,
        good: r#"volume.data = { type = "host"; source = "data"; };"#,
    }

    /// The volume's `accessMode` does not allow what the group does with it. A reader-only mode needs `readOnly`. A
    /// CSI mode for one node or one writer needs `perAlloc` when `count` is above 1.
    ACCESS_MODE_CONFLICT = "access-mode-conflict", Validate, Error, Group {
        bad: r#"volume.data = { type = "host"; source = "data"; accessMode = "single-node-reader-only"; };"#,
        good: r#"volume.data = { type = "host"; source = "data"; accessMode = "single-node-reader-only"; readOnly = true; };"#,
    }

    /// Nomad accepts any word as a CSI volume's `accessMode` or `attachmentMode`, and then cannot claim the volume.
    UNKNOWN_CSI_MODE = "unknown-csi-mode", Runtime, Error, Group {
        bad: r#"volume.data = { type = "csi"; source = "data"; accessMode = "single-node-writer"; attachmentMode = "filesystem"; };"#,
        good: r#"volume.data = { type = "csi"; source = "data"; accessMode = "single-node-writer"; attachmentMode = "file-system"; };"#,
    }
}

const TYPES: &[&str] = &["host", "csi"];
const ATTACHMENT_MODES: &[&str] = &["file-system", "block-device"];
const HOST_ACCESS_MODES: &[&str] = &[
    "single-node-reader-only",
    "single-node-writer",
    "single-node-single-writer",
    "single-node-multi-writer",
];
const CSI_ACCESS_MODES: &[&str] = &[
    "single-node-reader-only",
    "single-node-writer",
    "multi-node-reader-only",
    "multi-node-single-writer",
    "multi-node-multi-writer",
];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    for (key, volume) in group.volume().entries() {
        volume.set().and_then(|volume| request(cx, group, *key, volume));
    }
    for written in mounts(group) {
        mount(cx, group, written);
    }
}

fn mounts(group: Group<'_>) -> impl Iterator<Item = At<VolumeMount<'_>>> {
    let of_sidecars = group.sidecar_tasks().map(|sidecar| sidecar.volume_mounts());
    group.tasks().map(|task| task.volume_mounts()).chain(of_sidecars).flat_map(|mounts| mounts.iter())
}

fn request<'a>(
    cx: &mut Cx<'_, 'a>,
    group: Group<'a>,
    key: &str,
    volume: At<VolumeRequest<'a>>,
) -> Option<()> {
    let ty = volume.r#type().or_default()?;
    match *ty {
        "host" => {
            cx.table(&[*volume], &[Row::empty_or_one_of(VolumeRequest::access_mode, HOST_ACCESS_MODES)]);
            no_mount_options(cx, *volume, "a host volume");
        }
        "csi" => csi(cx, group, *volume),
        _ => {
            dropped(cx, group, key, ty);
            return None;
        }
    }
    cx.table(&[*volume], &[Row::required(VolumeRequest::source)]);
    per_alloc(cx, group, *volume);
    let mode = volume.access_mode().set()?;
    matches!(*mode, "single-node-reader-only" | "multi-node-reader-only").then_some(())?;
    let read_only = volume.read_only().or_default().filter(|read_only| !read_only.value)?;
    let fix = cx.add_binding(volume.origin.value, Some(mode.origin.key), "readOnly = true;");
    cx.report_pair(
        &ACCESS_MODE_CONFLICT,
        mode,
        read_only,
        format!("the access mode {mode} needs `readOnly = true;`"),
    )
    .fix(fix.filter(|_| read_only.is_default));
    Some(())
}

fn dropped<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, key: &str, ty: At<&str>) {
    let mut mounted = mounts(group).filter_map(|mount| mount.volume().set()).filter(|name| name.value == key);
    let fault = if ty.is_default { "without a `type`".to_owned() } else { format!("of the type {ty}") };
    let finding = report_word(cx, &VOLUME_DROPPED, ty, &format!("Nomad discards a volume {fault}"), TYPES);
    if let Some(name) = mounted.next() {
        finding.severity(Severity::Error).related(name.origin.value, "so this mount is rejected");
    }
}

fn no_mount_options<'a>(cx: &mut Cx<'_, 'a>, volume: VolumeRequest<'a>, what: &str) {
    if let Some(options) = volume.mount_options().set() {
        let message = format!("{what} cannot have `mountOptions`; remove them");
        cx.report_key(&UNUSABLE_MOUNT_OPTIONS, options.origin, message);
    }
}

fn csi<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, volume: VolumeRequest<'a>) {
    for (option, modes) in
        [(volume.access_mode(), CSI_ACCESS_MODES), (volume.attachment_mode(), ATTACHMENT_MODES)]
    {
        let Some(mode) = option.or("").filter(|mode| !modes.contains(mode)) else { continue };
        let name = option.node().name();
        if mode.is_empty() {
            report_word(cx, &MISSING_VALUE, mode, &format!("a CSI volume needs `{name}`"), modes);
        } else {
            let fault = format!("no CSI volume can be claimed with the `{name}` {mode}");
            report_word(cx, &UNKNOWN_CSI_MODE, mode, &fault, modes);
        }
    }
    if volume.attachment_mode().set().is_some_and(|mode| mode.value == "block-device") {
        no_mount_options(cx, volume, "a block device");
    }
    single_user(cx, group, volume);
}

fn single_user<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, volume: VolumeRequest<'a>) -> Option<()> {
    let mode = volume.access_mode().set()?;
    let user = match *mode {
        "single-node-reader-only" | "single-node-writer" => "allocation",
        "multi-node-single-writer" if !*volume.read_only().or_default()? => "writer",
        _ => return None,
    };
    volume.per_alloc().or_default().filter(|per_alloc| !per_alloc.value)?;
    let count = group.effective_count().filter(|count| count.value > 1)?;
    let message = format!(
        "the access mode {mode} allows one {user}, and `count` is {count}; give each its own volume with `perAlloc = true;`"
    );
    cx.report_pair(&ACCESS_MODE_CONFLICT, mode, count, message);
    Some(())
}

fn per_alloc<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, volume: VolumeRequest<'a>) -> Option<()> {
    let per_alloc = is_on(volume.per_alloc())?;
    let system = group.job.job_type().filter(|ty| matches!(ty.value, JobType::System | JobType::Sysbatch));
    let canaries = group.canaries().filter(|canaries| canaries.value > 0);
    let conflicts = [
        (system.map(|ty| ty.map(drop)), "in a system or sysbatch job; remove it"),
        (canaries.map(|count| count.map(drop)), "with canaries; set `update.canary = 0;` in this group"),
        (is_on(volume.sticky()).map(|sticky| sticky.map(drop)), "with `sticky`; remove one"),
    ];
    let (other, conflict) = conflicts.into_iter().find_map(|(other, conflict)| Some((other?, conflict)))?;
    cx.report_pair(&PER_ALLOC_CONFLICT, per_alloc, other, format!("`perAlloc` cannot be used {conflict}"));
    Some(())
}

fn mount<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, mount: At<VolumeMount<'a>>) -> Option<()> {
    if !mount.volume().is_set()? {
        let message = "Nomad discards a mount without `volume`; name one of the group's volumes";
        cx.report_key(&MOUNT_DROPPED, mount.origin, message);
        return None;
    }
    cx.table(
        &[*mount],
        &[
            Row::not_empty(VolumeMount::volume),
            Row::empty_or_one_of(
                VolumeMount::propagation_mode,
                &["private", "host-to-task", "bidirectional"],
            ),
            Row::empty_or_one_of(VolumeMount::selinux_label, &["z", "Z"]),
        ],
    );
    // Nomad takes an empty one, and drops the connection when there is none.
    if mount.destination().is_set() == Some(false) {
        cx.table(&[*mount], &[Row::required(VolumeMount::destination)]);
    }
    let name = mount.volume().set()?;
    group.volume().get(*name).as_written().is_set().filter(|is_set| !is_set)?;
    let volumes = group.volume().entries();
    let keys: Vec<_> = volumes.clone().map(|(key, _)| *key).collect();
    let by_source = volumes
        .into_iter()
        .find(|(_, volume)| volume.inside().source().set().is_some_and(|source| source.value == name.value));
    let meant = by_source.map(|(key, _)| *key).or_else(|| spelling::closest(&name, keys.iter().copied()));
    let advice = match (meant, keys.len()) {
        (Some(meant), _) => format!("write {}", alternatives(&[meant])),
        (None, 1..=5) => format!("write {}", alternatives(&keys)),
        (None, _) => "declare it under the group's `volume`".to_owned(),
    };
    let fix = meant.and_then(|meant| cx.respell(name.origin.value, &name, meant));
    cx.report(&UNKNOWN_VOLUME, name.origin, format!("the group has no volume {name}; {advice}"))
        .fix(fix)
        .unless_added_by(group.volume().node().unseen_module());
    Some(())
}

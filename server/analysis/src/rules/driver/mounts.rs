//! The form of a task's mounts, and the drivers that have none. What they hold is for `rules::files`.

use nix::spelling;
use rustc_hash::FxHashMap;

use super::{
    Config, blocks, is_fixed, strings, text_of,
    values::{BAD_DRIVER_VALUE, is_relative},
};
use crate::{
    base::Severity,
    job::{
        At, Node,
        effective::{
            Task,
            files::{MountKind, volume_parts},
        },
        runtime::files::{FOLDERS, from_task_folder, in_container},
    },
    rules::{Cx, registry::rules, table::alternatives},
};

rules! {
    page = "job-specification/volume_mount";

    /// `raw_exec` and `qemu` tasks run among the host's files. They cannot mount a volume, and fail as they start.
    DRIVER_CANNOT_MOUNT = "driver-cannot-mount", Runtime, Error, Group {
        bad: r#"volume.data = { type = "host"; source = "data"; }; task.server = { driver = "raw_exec"; config.command = "app"; volumeMounts = [ { volume = "data"; destination = "/data"; } ]; };"#,
        good: r#"volume.data = { type = "host"; source = "data"; }; task.server = { driver = "exec"; config.command = "app"; volumeMounts = [ { volume = "data"; destination = "/data"; } ]; };"#,
    }

    /// In a container, each mount needs an absolute path of its own, other than `/`. Nomad already mounts `/alloc`,
    /// `/local` and `/secrets`. It is an error for Docker, which refuses to create the container.
    INVALID_MOUNT_TARGET = "invalid-mount-target", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; volumes = [ "local/site:srv/site" ]; };"#,
        good: r#"config = { image = "nginx:1.27"; volumes = [ "local/site:/srv/site" ]; };"#,
    }

    /// Docker's `mount` has the `type` `volume` unless it says otherwise, and its `source` is then a volume's name.
    /// A path needs `type = "bind"`.
    PATH_AS_VOLUME_NAME = "path-as-volume-name", Runtime, Warning, Task {
        bad: r#"config = { image = "nginx:1.27"; mount = { source = "local/site"; target = "/srv"; }; };"#,
        good: r#"config = { image = "nginx:1.27"; mount = { type = "bind"; source = "local/site"; target = "/srv"; }; };"#,
    }
}

const PROPAGATIONS: &[&str] = &["private", "rprivate", "shared", "rshared", "slave", "rslave"];
/// With the propagations, what may follow the second colon in Docker's `volumes`.
const VOLUME_OPTIONS: &[&str] = &["ro", "rw", "z", "Z", "nocopy", "cached", "consistent", "delegated"];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    if config.driver == "docker" {
        for entry in strings(config.node.get("volumes")) {
            volume_options(cx, entry);
        }
        for block in ["mount", "mounts"].into_iter().flat_map(|key| blocks(config.node.get(key))) {
            path_as_volume_name(cx, block);
            propagation(cx, block);
        }
    }
    match config.driver {
        "raw_exec" | "qemu" => cannot_mount(cx, config.driver, config.task?),
        "docker" | "podman" => targets(cx, config.driver, config.task?),
        _ => None,
    }
}

fn cannot_mount<'a>(cx: &mut Cx<'_, 'a>, driver: &str, task: Task<'a>) -> Option<()> {
    let mounts = task.volume_mounts().node().as_written();
    // Nomad discards a mount that names no volume.
    mounts.children().find_map(|mount| strings(mount.option("volume")).next())?;
    let message = format!(
        "the `{driver}` driver cannot mount volumes; remove `volumeMounts`, or use `exec` or a container"
    );
    cx.report_key(&DRIVER_CANNOT_MOUNT, mounts.origin(), message)
        .related(task.driver().node().origin().value, "the task's driver");
    Some(())
}

fn targets<'a>(cx: &mut Cx<'_, 'a>, driver: &str, task: Task<'a>) -> Option<()> {
    let mut taken = FxHashMap::default();
    for mount in task.mounts().items {
        let is_of_group = mount.kind == MountKind::GroupVolume;
        let (target, path) = (mount.target, in_container(&mount.target));
        if target.is_default || is_of_group && mount.source.is_empty() {
            continue;
        }
        let clean = from_task_folder("", &path).filter(|_| path.starts_with('/') && is_fixed(&path));
        let other = clean.clone().and_then(|clean| taken.insert(clean, mount));
        let mut fails = driver == "docker";
        let message = match (clean.as_deref(), other) {
            _ if is_relative(&path) => {
                "a mount's path in the container must be absolute; start it with `/`".to_owned()
            }
            (Some(""), _) => "nothing can be mounted on a container's `/`; name a folder".to_owned(),
            (Some(clean), _) if FOLDERS.iter().any(|(_, folder, _)| folder[1..] == *clean) => {
                format!("Nomad already mounts `/{clean}`; name a folder inside it, or another one")
            }
            (_, Some(other)) => {
                // Of two `volumeMounts`, the later one replaces the earlier.
                fails &= other.kind != MountKind::GroupVolume;
                format!("the task already mounts something on {target}; give each mount its own path")
            }
            _ => continue,
        };
        let finding = cx.report(&INVALID_MOUNT_TARGET, target.origin, message);
        finding.severity(if fails { Severity::Error } else { Severity::Warning });
        other.map(|other| finding.related(other.target.origin.value, "the other mount"));
    }
    Some(())
}

fn volume_options(cx: &mut Cx<'_, '_>, entry: At<&str>) -> Option<()> {
    let (_, target, options) = volume_parts(&entry)?;
    let known = || VOLUME_OPTIONS.iter().chain(PROPAGATIONS).copied();
    let message = if target.is_empty() {
        "this entry of `volumes` has no path in the container; write one after the colon".to_owned()
    } else {
        let options = Some(options).filter(|options| !options.is_empty() && is_fixed(options))?;
        let option = options.split(',').find(|option| known().all(|known| known != *option))?;
        let meant = spelling::closest(option, known());
        let advice = alternatives(&meant.map_or(vec!["ro", "rw", "z"], |meant| vec![meant]));
        format!("Docker has no volume option {}; write {advice}", entry.map(|_| option))
    };
    cx.report(&BAD_DRIVER_VALUE, entry.origin, message);
    Some(())
}

fn path_as_volume_name<'a>(cx: &mut Cx<'_, 'a>, block: Node<'a>) -> Option<()> {
    let source = strings(block.get("source")).next().filter(|source| in_container(source).contains('/'))?;
    text_of(block.get("type")).filter(|ty| matches!(*ty, "" | "volume"))?;
    // A volume's plugin may take any name.
    block.get("volume_options").value().filter(|options| options.is_null())?;
    let message = "this mount's `source` is taken for the name of a Docker volume; to mount a path, set `type = \"bind\";`";
    cx.report(&PATH_AS_VOLUME_NAME, source.origin, message);
    Some(())
}

fn propagation<'a>(cx: &mut Cx<'_, 'a>, block: Node<'a>) -> Option<()> {
    let mode =
        blocks(block.get("bind_options")).find_map(|options| strings(options.get("propagation")).next())?;
    text_of(block.get("type"))
        .filter(|ty| *ty == "bind" && is_fixed(&mode) && !PROPAGATIONS.contains(&mode))?;
    let message = format!("`propagation` has {mode}, which must be {}", alternatives(PROPAGATIONS));
    cx.report(&BAD_DRIVER_VALUE, mode.origin, message);
    Some(())
}

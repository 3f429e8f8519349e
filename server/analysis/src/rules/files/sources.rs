//! Paths that are looked up on the host: those that name the container's side, and those where nothing lies.

use nix::spelling;

use super::{Layout, is_file_name, may_overlap, shown};
use crate::{
    job::{
        At,
        effective::files::{MountKind, TaskMount, Writer},
        runtime::files::{FOLDERS, from_task_folder, in_container, inside},
    },
    rules::{
        Cx,
        driver::{is_fixed, strings},
        registry::rules,
    },
};

rules! {
    page = "concepts/filesystem";

    /// `/local`, `/secrets` and `/alloc` exist only inside a container or a chroot, and in a container's `config`
    /// `${NOMAD_TASK_DIR}` and its kin hold those paths. A mount's source, a seccomp profile, an image's archive and the
    /// arguments of a `raw_exec` task are looked for on the host.
    CONTAINER_PATH_ON_HOST = "container-path-on-host", Runtime, Warning, Task {
        bad: r#"config = { image = "nginx:1.27"; volumes = [ "\${NOMAD_TASK_DIR}/site:/srv" ]; };"#,
        good: r#"config = { image = "nginx:1.27"; volumes = [ "local/site:/srv" ]; };"#,
    }

    /// No template, artifact or payload writes the path that a container mounts from the task's folder. For an entry of
    /// `volumes`, Docker mounts a new, empty folder in its place; otherwise the task fails as it starts.
    MOUNT_SOURCE_NOT_WRITTEN = "mount-source-not-written", Runtime, Warning, Task {
        bad: r#"config = { image = "nginx:1.27"; volumes = [ "local/ngnix.conf:/etc/nginx/nginx.conf" ]; }; templates = [ { data = "events { }"; destination = "local/nginx.conf"; } ];"#,
        good: r#"config = { image = "nginx:1.27"; volumes = [ "local/nginx.conf:/etc/nginx/nginx.conf" ]; }; templates = [ { data = "events { }"; destination = "local/nginx.conf"; } ];"#,
    }
}

/// What Nomad itself makes in a task's folder, and may look like a job's own.
const MADE_BY_NOMAD: &[&str] =
    &["local", "secrets", "tmp", "private", "resolv.conf", "secrets/envoy_bootstrap.json"];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, layout: &Layout<'a>) {
    let config = layout.task.config().node();
    if layout.is_container() {
        for mount in layout.mounts.items.iter().filter(|mount| mount.kind == MountKind::Bind) {
            bind_source(cx, layout, mount);
            not_written(cx, layout, mount);
        }
        for text in ["security_opt", "image"].into_iter().flat_map(|key| strings(config.get(key))) {
            read_by_driver(cx, layout, text);
        }
        strings(config.get("load")).for_each(|archive| _ = load(cx, layout, archive));
    } else if layout.driver == "raw_exec" && !layout.files.items.is_empty() {
        // The command itself is also looked for in the task's folder.
        for text in strings(config.get("args")) {
            without_chroot(cx, layout, text);
        }
    }
}

/// The path from the task's folder that `written` stands for, if that is a container's path of one of the task's own.
fn meant_path(layout: &Layout<'_>, written: &str) -> Option<String> {
    FOLDERS.iter().find_map(|(variable, seen, folder)| {
        if let Some(rest) = inside(written, variable).filter(|_| layout.is_container()) {
            return Some(format!("{folder}{rest}"));
        }
        // The host may have a folder of that name, so it takes a file of the task's to tell.
        let path = format!("{folder}{}", inside(written, seen)?.trim_end_matches('/'));
        layout
            .files
            .items
            .iter()
            .any(|file| !file.written.is_default && inside(&file.path, &path).is_some())
            .then_some(path)
    })
}

fn bind_source(cx: &mut Cx<'_, '_>, layout: &Layout<'_>, mount: &TaskMount<'_>) -> Option<()> {
    let meant = meant_path(layout, &mount.source)?;
    let message = format!(
        "a mount's source is a path on the host, and {} is the container's; write {}",
        shown(&in_container(&mount.source)),
        shown(&meant)
    );
    cx.report(&CONTAINER_PATH_ON_HOST, mount.source.origin, message);
    Some(())
}

fn read_by_driver(cx: &mut Cx<'_, '_>, layout: &Layout<'_>, text: At<&str>) -> Option<()> {
    let starts = ["seccomp=", "seccomp:", "oci-archive:", "docker-archive:"];
    let path = starts.into_iter().find_map(|start| text.strip_prefix(start))?;
    meant_path(layout, path)?;
    let message = format!(
        "the driver reads this file on the host, and {} is the container's path; give an absolute path on the client",
        shown(&in_container(path))
    );
    cx.report(&CONTAINER_PATH_ON_HOST, text.origin, message);
    Some(())
}

fn load(cx: &mut Cx<'_, '_>, layout: &Layout<'_>, archive: At<&str>) -> Option<()> {
    let path = from_task_folder(layout.name, &in_container(&archive))?;
    let rest = path.strip_prefix("local/")?;
    let is_written = layout.files.items.iter().any(|file| inside(&file.path, "local/local").is_some());
    if layout.files.is_all && !is_written {
        let message =
            format!("`load` starts in the task's `local` folder on the host; write {}", shown(rest));
        cx.report(&CONTAINER_PATH_ON_HOST, archive.origin, message);
    }
    Some(())
}

fn without_chroot(cx: &mut Cx<'_, '_>, layout: &Layout<'_>, text: At<&str>) -> Option<()> {
    let path = text.rsplit('=').next()?;
    let meant = meant_path(layout, path)?;
    // A program that starts a container passes such paths on.
    let command = strings(layout.task.config().node().get("command")).next()?;
    if ["docker", "podman", "nspawn", "bwrap", "chroot"].iter().any(|program| command.contains(program)) {
        return None;
    }
    let message = format!(
        "a `raw_exec` task runs among the host's files, which have no {}; write {}",
        shown(path),
        shown(&meant)
    );
    cx.report(&CONTAINER_PATH_ON_HOST, text.origin, message);
    Some(())
}

fn not_written<'a>(cx: &mut Cx<'_, 'a>, layout: &Layout<'a>, mount: &TaskMount<'a>) -> Option<()> {
    let (task, files) = (layout.task, &layout.files.items);
    let source = layout.bound(mount).filter(|source| is_fixed(source) && !source.starts_with(".."))?;
    if !layout.files.is_all
        || source.is_empty()
        || MADE_BY_NOMAD.contains(&&*source)
        || files.iter().any(|file| may_overlap(&file.path, &source))
    {
        return None;
    }
    let near = near_miss(layout, &source);
    if near.is_none() && !is_file_name(&source) {
        return None;
    }
    let identities = task.identities().node().as_written().children().chain([task.identity().node()]);
    let has_other_writer = layout.template_may_have("writeToFile")
        || identities.flat_map(|identity| strings(identity.option("filepath"))).next().is_some()
        || near.is_none()
            && task.group.tasks().any(|other| other.lifecycle().as_written().is_set() != Some(false));
    if has_other_writer {
        return None;
    }
    let advice = near.map_or("add one that does, or correct the path".to_owned(), |near| {
        format!("did you mean {}?", shown(near))
    });
    let message = format!("no template or artifact of this task writes {}; {advice}", shown(&source));
    cx.report(&MOUNT_SOURCE_NOT_WRITTEN, mount.source.origin, message);
    Some(())
}

/// A file or a folder of the task's that no mount uses, with the name of `source` elsewhere or nearly that name there.
fn near_miss<'l>(layout: &'l Layout<'_>, source: &str) -> Option<&'l str> {
    fn split(path: &str) -> (&str, &str) {
        path.rsplit_once('/').unwrap_or(("", path))
    }
    let (folder, name) = split(source);
    let for_task = layout.files.items.iter().filter(|file| match file.writer {
        Writer::Template(template) => template.env().as_written().or(false).is_some_and(|env| !env.value),
        _ => true,
    });
    let mut paths = for_task.flat_map(|file| {
        let folders = file.path.match_indices('/').map(|(end, _)| &file.path[..end]);
        folders.chain([&*file.path]).filter(|path| !MADE_BY_NOMAD.contains(path))
    });
    paths.find(|path| {
        let (other_folder, other) = split(path);
        (other == name || other_folder == folder && spelling::closest(name, [other]).is_some())
            && !layout.is_mounted(path)
    })
}

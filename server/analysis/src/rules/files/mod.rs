//! The files that a client writes for a task, and whether the task can see them.

pub(super) mod downloads;
mod getter;
pub(super) mod sources;

use nix::{eval::HOLE, spelling};

use super::{
    Cx,
    driver::{is_fixed, strings},
    registry::rules,
};
use crate::{
    base::Severity,
    job::{
        effective::{
            Task,
            files::{Known, MountKind, TaskFile, TaskMount, Writer},
        },
        runtime::{
            Environment,
            files::{self, FOLDERS, inside},
            leaves_allocation,
        },
    },
};

rules! {
    page = "concepts/filesystem";

    /// A client writes only to the task's own folder and to the `alloc` folder that its group shares. For a template it
    /// is a warning, since a client with `disable_file_sandbox` allows it, unless `agents` tells which holds.
    DESTINATION_OUTSIDE_TASK = "destination-outside-task", Runtime, Error, Task {
        bad: r#"artifacts = [ { source = "https://example.com/app.zip"; destination = "../other/app"; } ];"#,
        good: r#"artifacts = [ { source = "https://example.com/app.zip"; destination = "../alloc/app"; } ];"#,
    }

    /// A `destination` starts in the task's folder on the host, even if it is absolute. Of that folder, a container sees
    /// only `local`, `secrets` and what it mounts. A mount also hides the files that lie under its path.
    FILE_NOT_VISIBLE = "file-not-visible", Runtime, Warning, Task {
        bad: r#"templates = [ { data = "events { }"; destination = "/etc/nginx/nginx.conf"; } ];"#,
        good: r#"templates = [ { data = "events { }"; destination = "local/nginx.conf"; } ];"#,
    }

    /// Two of a task's templates, artifacts and payload write one file, so one of them is lost. It is an error if a path
    /// would have to be both a file and a folder.
    CONFLICTING_FILES = "conflicting-files", Runtime, Error, Task {
        bad: r#"templates = [ { data = "a"; destination = "local/conf"; } { data = "b"; destination = "local/conf/b"; } ];"#,
        good: r#"templates = [ { data = "a"; destination = "local/conf/a"; } { data = "b"; destination = "local/conf/b"; } ];"#,
    }
}

/// These rules compare each file with each other file and mount, so they leave a task that has more.
const MOST_FILES: usize = 256;

/// A task with what it is given and what it mounts.
struct Layout<'a> {
    task: Task<'a>,
    name: &'a str,
    driver: &'a str,
    files: Known<TaskFile<'a>>,
    mounts: Known<TaskMount<'a>>,
}

impl<'a> Layout<'a> {
    fn is_container(&self) -> bool {
        matches!(self.driver, "docker" | "podman")
    }

    /// A bind mount's source, from the task's folder. `None` if it is absolute or unknown.
    fn bound(&self, mount: &TaskMount<'a>) -> Option<String> {
        let source = files::in_container(&mount.source);
        files::from_task_folder(self.name, &source)
            .filter(|_| mount.kind == MountKind::Bind && !source.starts_with('/'))
    }

    fn is_mounted(&self, path: &str) -> bool {
        self.mounts
            .items
            .iter()
            .filter_map(|mount| self.bound(mount))
            .any(|source| may_overlap(&source, path))
    }

    /// Whether a template's text has `word`, or may have it.
    fn template_may_have(&self, word: &str) -> bool {
        self.task.templates().iter().any(|template| {
            template.data().written_text().is_none_or(|data| data.is_empty() || data.contains(word))
        })
    }
}

/// Whether one of two paths from the task's folder may be the other, or lie in it.
fn may_overlap(one: &str, other: &str) -> bool {
    let is_unknown = |part: &str| !is_fixed(part);
    let mut pairs =
        one.split('/').zip(other.split('/')).take_while(|(a, b)| !is_unknown(a) && !is_unknown(b));
    let holds_all = |path: &str| path.split('/').all(|part| matches!(part, "" | ".."));
    holds_all(one) || holds_all(other) || pairs.all(|(a, b)| a == b)
}

/// Whether a path's last part ends like the name of a file. A folder may have a dot too, as `conf.d` does.
fn is_file_name(path: &str) -> bool {
    const ENDINGS: &str = "cfg cnf conf crt csv env hcl html ini jar js json key lua pem php properties py rb sh sql \
        tmpl toml tpl txt war xml yaml yml";
    path.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.split(' ').any(|known| known == ending))
}

/// Whether a path from the task's folder is one that a client makes for every task.
fn is_own_folder(path: &str) -> bool {
    path.is_empty() || FOLDERS.iter().any(|(.., folder)| *folder == path)
}

/// A path in a message.
fn shown(path: &str) -> String {
    format!("`{}`", spelling::quote_short(&path.replace(HOLE, "…")))
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    for artifact in task.artifacts().iter() {
        downloads::check(cx, task, *artifact);
    }
    let (name, driver) = (task.name().written_text()?.value, task.driver().written_text()?.value);
    let layout = Layout { task, name, driver, files: task.files(), mounts: task.mounts() };
    if layout.files.items.len().max(layout.mounts.items.len()) > MOST_FILES {
        return None;
    }
    for (index, file) in layout.files.items.iter().enumerate() {
        conflicts(cx, &layout.files.items[..index], file);
        if is_elsewhere(file) {
            outside_task(cx, file);
        } else {
            not_visible(cx, &layout, file);
        }
    }
    sources::check(cx, &layout);
    Some(())
}

/// Whether it lies beside the task's folder and `alloc`. Nomad's servers refuse what lies further out.
pub(super) fn is_outside_task(file: &TaskFile<'_>) -> bool {
    is_elsewhere(file) && !leaves_allocation("task", &file.written)
}

fn is_elsewhere(file: &TaskFile<'_>) -> bool {
    file.path.starts_with("..") && inside(&file.path, "../alloc").is_none()
}

fn outside_task(cx: &mut Cx<'_, '_>, file: &TaskFile<'_>) -> Option<()> {
    let (severity, unless) = match file.writer {
        _ if !is_outside_task(file) => return None,
        Writer::Template(_) if cx.knows_clients() => return None,
        Writer::Artifact => (Severity::Error, ""),
        Writer::Template(_) => (Severity::Warning, ", unless it has `disable_file_sandbox`"),
        Writer::Payload => return None,
    };
    let message = format!(
        "a client refuses a `destination` outside the task's folder{unless}; to share a file, write it under `../alloc/`"
    );
    cx.report(&DESTINATION_OUTSIDE_TASK, file.written.origin, message).severity(severity);
    Some(())
}

fn conflicts<'a>(cx: &mut Cx<'_, 'a>, earlier: &[TaskFile<'a>], file: &TaskFile<'a>) -> Option<()> {
    let path = Some(&*file.path).filter(|path| !path.contains(HOLE))?;
    if file.is_file && is_own_folder(path) {
        let message = format!("{} is a folder, and this writes one file; add the file's name", file.written);
        cx.report(&CONFLICTING_FILES, file.written.origin, message);
        return None;
    }
    let lies_in = |inner: &TaskFile<'_>, outer: &TaskFile<'_>| {
        outer.is_file && !is_own_folder(&outer.path) && inside(&inner.path, &outer.path).is_some()
    };
    let other = earlier.iter().find(|other| lies_in(file, other) || lies_in(other, file))?;
    let (message, severity) = match (other.writer, file.writer) {
        _ if other.path != path => {
            let outer = if other.path.len() < path.len() { &other.path } else { path };
            (
                format!("{} would be both a file and a folder; rename one of them", shown(outer)),
                Severity::Error,
            )
        }
        // That a download leaves a folder is for `downloads` to say.
        _ if !other.is_file || !file.is_file => return None,
        // Nomad's servers refuse that.
        (Writer::Template(_), Writer::Template(_)) if other.written.value == file.written.value => {
            return None;
        }
        // A template may render a file in its place.
        (Writer::Artifact | Writer::Payload, Writer::Template(template))
            if !template.source().written_text()?.is_empty() =>
        {
            return None;
        }
        _ => (
            format!("{} is written twice, so one text is lost; give each its own path", shown(path)),
            Severity::Warning,
        ),
    };
    cx.report(&CONFLICTING_FILES, file.written.origin, message)
        .severity(severity)
        .related(other.written.origin.value, "the other one");
    Some(())
}

fn not_visible<'a>(cx: &mut Cx<'_, 'a>, layout: &Layout<'a>, file: &TaskFile<'a>) -> Option<()> {
    let in_own_folder =
        FOLDERS.iter().find_map(|(_, seen, folder)| Some(format!("{seen}{}", inside(&file.path, folder)?)));
    let usual_path = match layout.driver {
        "docker" | "podman" => in_own_folder,
        "exec" | "java" => in_own_folder.or_else(|| Some(format!("/{}", file.path))),
        _ => return None,
    };
    let cover = usual_path.as_ref().and_then(|path| {
        layout.mounts.items.iter().find(|mount| {
            let target = files::from_task_folder("", &files::in_container(&mount.target));
            target.is_some_and(|target| !target.is_empty() && inside(&path[1..], &target).is_some())
        })
    });
    if usual_path.is_some() && cover.is_none() || has_other_reader(layout, file) != Some(false) {
        return None;
    }
    let is_seen = cx.on_client(layout.task, |_, placed| {
        Some(
            !files::seen_at(placed, &Environment::before_templates(placed), &file.path.as_str().into())
                .is_empty(),
        )
    })?;
    let message = match (cover, inside(&file.path, "alloc")) {
        _ if is_seen => return None,
        (Some(_), _) => "a mount hides this file from the task; write it outside the mount's path".to_owned(),
        (_, Some(rest)) => format!(
            "this is not the folder that the group shares, and the container does not see it; write {}",
            shown(&format!("../alloc{rest}"))
        ),
        _ => format!(
            "this is written to {} in the task's folder on the host, where the container does not see it; put it under `local/`, or mount it",
            shown(&file.path)
        ),
    };
    let finding = cx.report(&FILE_NOT_VISIBLE, file.written.origin, message);
    cover.map(|mount| finding.related(mount.target.origin.value, "the mount"));
    Some(())
}

/// Whether the file may be meant for Nomad, the driver or another task, or be mounted in a way that cannot be followed.
fn has_other_reader<'a>(layout: &Layout<'a>, file: &TaskFile<'a>) -> Option<bool> {
    let (task, path) = (layout.task, &*file.path);
    let is_env = match file.writer {
        Writer::Template(template) => template.env().or(false)?.value,
        _ => false,
    };
    let is_unclear = |mount: &TaskMount<'_>| {
        mount.kind == MountKind::Bind && !is_fixed(&files::in_container(&mount.source))
    };
    let is_source = task.templates().all_written()?.iter().any(|template| {
        let source = template.source().written_text();
        let resolved = source.and_then(|source| files::destination(layout.name, &source));
        source.is_none_or(|source| !source.is_empty())
            && resolved.is_none_or(|source| may_overlap(&source, path))
    });
    let first = path.split('/').next().unwrap_or(path);
    let is_for_driver = ["load", "image", "security_opt"]
        .into_iter()
        .flat_map(|key| strings(task.config().node().get(key)))
        .any(|text| text.contains(&format!("/{first}")));
    let reaches_out = |other: Task<'a>| {
        other.driver().written_text().is_none_or(|driver| driver.value == "raw_exec")
            || other.mounts().items.iter().any(|mount| mount.source.contains(&format!("../{}", layout.name)))
    };
    Some(
        is_env
            || !layout.mounts.is_all
            || path.is_empty()
            || path.contains(HOLE)
            || layout.is_mounted(path)
            || layout.mounts.items.iter().any(is_unclear)
            || is_source
            || is_for_driver
            || layout.template_may_have("file \"")
            || task.group.tasks().any(reaches_out),
    )
}

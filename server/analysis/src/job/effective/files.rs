//! The files that a task is given and what it mounts, as the job writes them. Reading them builds no job model.

use nix::eval::HOLE;

use super::Task;
use crate::job::{
    At, Node, Opt,
    runtime::{files, references},
    views::{TaskArtifact, Template},
};

#[derive(Clone, Copy)]
pub(crate) enum Writer<'a> {
    Template(Template<'a>),
    Artifact,
    Payload,
}

/// A file or a folder that a client writes before the task starts.
pub(crate) struct TaskFile<'a> {
    pub(crate) writer: Writer<'a>,
    /// With its holes.
    pub(crate) written: At<&'a str>,
    /// From the task's folder.
    pub(crate) path: String,
    /// Whether it is certain to be one file. An artifact usually fills a folder.
    pub(crate) is_file: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MountKind {
    /// A path on the host.
    Bind,
    /// One of the group's volumes.
    GroupVolume,
    /// A volume of Docker's, or a `tmpfs`.
    Other,
}

/// Its strings have their holes. Both have one origin in an entry of `volumes`.
#[derive(Clone, Copy)]
pub(crate) struct TaskMount<'a> {
    pub(crate) kind: MountKind,
    pub(crate) source: At<&'a str>,
    pub(crate) target: At<&'a str>,
}

/// What is known of a list, and whether that is all of it.
pub(crate) struct Known<T> {
    pub(crate) items: Vec<T>,
    pub(crate) is_all: bool,
}

impl<T> FromIterator<Option<T>> for Known<T> {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(items: I) -> Self {
        let mut is_all = true;
        let items = items.into_iter().inspect(|item| is_all &= item.is_some()).flatten().collect();
        Known { items, is_all }
    }
}

impl<'a> Task<'a> {
    /// In the order in which a client writes them.
    pub(crate) fn files(self) -> Known<TaskFile<'a>> {
        let file = |writer, written: At<&'a str>, is_file| {
            let name = self.name().partial().set()?.text();
            let path = match writer {
                Writer::Payload => files::from_task_folder(name, &format!("local/{}", written.value)),
                _ => files::destination(name, written.value),
            };
            Some(TaskFile { writer, written, path: path?, is_file })
        };
        let payload = self.dispatch_payload().inside().file().written_text().filter(|path| !path.is_empty());
        let payload = payload.map(|it| file(Writer::Payload, it, true));
        let artifacts = elements(self.artifacts().node()).map(|node| {
            let artifact = node?.as_opt::<TaskArtifact>().set()?.value;
            let written = text(artifact.destination().node())?;
            let written = if written.is_default { At { value: "local", ..written } } else { written };
            let is_file = !written.is_default && text(artifact.mode().node())?.value == "file";
            file(Writer::Artifact, written, is_file)
        });
        let templates = elements(self.templates().node()).map(|node| {
            let template = node?.as_opt::<Template>().set()?.value;
            let written = text(template.destination().node()).filter(|path| !path.is_empty())?;
            file(Writer::Template(template), written, true)
        });
        payload.into_iter().chain(artifacts).chain(templates).collect()
    }

    /// What a container's `config` mounts, then the task's `volumeMounts`.
    pub(crate) fn mounts(self) -> Known<TaskMount<'a>> {
        let config = self.config().node();
        let has_driver = text(config.get("volume_driver")).is_none_or(|driver| !driver.is_empty());
        let volumes = elements(config.get("volumes")).map(move |node| {
            let entry = text(node?)?;
            let (source, target, _) = volume_parts(&entry)?;
            let kind =
                if has_driver && !source.starts_with('/') { MountKind::Other } else { MountKind::Bind };
            Some(TaskMount { kind, source: entry.map(|_| source), target: entry.map(|_| target) })
        });
        let blocks = ["mounts", "mount"].into_iter().flat_map(|key| {
            let node = config.get(key);
            let is_one = node.peek().is_some_and(|value| value.as_attrs().is_some());
            elements(node).filter(move |_| !is_one).chain(is_one.then_some(Some(node)))
        });
        let blocks = blocks.map(|block| {
            let get = |name| text(block?.get(name));
            let kind = match get("type")?.value {
                "bind" => MountKind::Bind,
                "" | "volume" | "tmpfs" => MountKind::Other,
                _ => return None,
            };
            Some(TaskMount { kind, source: get("source")?, target: get("target")? })
        });
        let of_group = elements(self.volume_mounts().node()).map(|mount| {
            let get = |name| text(mount?.option(name));
            Some(TaskMount {
                kind: MountKind::GroupVolume,
                source: get("volume")?,
                target: get("destination")?,
            })
        });
        volumes.chain(blocks).chain(of_group).collect()
    }
}

impl<'a> Opt<'a, &'a str> {
    /// The string with its holes, which is empty if the job does not write it.
    pub(crate) fn written_text(self) -> Option<At<&'a str>> {
        text(self.node())
    }
}

fn text(node: Node<'_>) -> Option<At<&str>> {
    let written = node.as_written().as_opt::<&str>().partial().known()?;
    Some(
        written
            .map_or(At { value: "", origin: node.origin(), is_default: true }, |it| it.map(|it| it.0.text)),
    )
}

/// The elements of a list, and then a `None` if it may have more.
fn elements(list: Node<'_>) -> impl Iterator<Item = Option<Node<'_>>> {
    let written = list.as_written();
    let is_open = list.unseen_module().is_some() || written.closed().is_none();
    written.children().map(Some).chain(is_open.then_some(None))
}

/// An entry of `volumes` as its source, target and options. `None` for one of Windows, and where a colon may be part
/// of an expression or may hide in an unknown part.
pub(crate) fn volume_parts(entry: &str) -> Option<(&str, &str, &str)> {
    let is_plain = entry.matches('{').count() == references::plain(entry).count() && !entry.contains('\\');
    let mut parts = entry.split(':');
    let (source, target) = (parts.next()?, parts.next()?);
    let is_drive = |part: &str| matches!(part.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    let may_be_options = source.contains([HOLE, '$']) && !target.starts_with(['/', '$']);
    (is_plain && !is_drive(source) && !is_drive(target) && !may_be_options)
        .then(|| (source, target, parts.next().unwrap_or("")))
}

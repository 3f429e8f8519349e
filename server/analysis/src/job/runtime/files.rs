//! Where a task's files lie on the host, and where the task sees them.

use nix::eval::HOLE;

use super::{Environment, PlacedTask};
use crate::job::model::{Node, Text, Value};

/// The task's own folders: each one's variable, its path in a container, and its path from the task's folder on the host.
pub(crate) const FOLDERS: [(&str, &str, &str); 3] = [
    ("${NOMAD_ALLOC_DIR}", "/alloc", "../alloc"),
    ("${NOMAD_TASK_DIR}", "/local", "local"),
    ("${NOMAD_SECRETS_DIR}", "/secrets", "secrets"),
];

pub(crate) struct Mount {
    /// A path on the host, or a placeholder that names a volume.
    pub(crate) source: Text,
    pub(crate) target: Text,
    pub(crate) is_read_only: bool,
}

/// The task's own folders, then what its `config` mounts, then its `volumeMounts`. A task that runs among the host's
/// files has none.
pub(crate) fn mounts(task: PlacedTask<'_>, env: &Environment) -> Vec<Mount> {
    let own = |(source, target)| Mount { source, target, is_read_only: false };
    let [shared, local, secrets] = folders_on_host(task);
    let mut all: Vec<_> = match task.driver() {
        Some("raw_exec" | "qemu") => return Vec::new(),
        Some("exec" | "java") => [(task_folder(task), "/".into()), (shared, "/alloc".into())].map(own).into(),
        _ => [shared, local, secrets].into_iter().zip(task.folders()).map(own).collect(),
    };
    if let (Some("docker" | "podman"), Some(config)) = (task.driver(), task.task.get("config")) {
        all.extend(config.each("volumes").filter_map(|it| volume(task, config, &env.expand(&it.as_text()))));
        let blocks = ["mounts", "mount"].into_iter().filter_map(|key| config.get(key)).flat_map(blocks);
        all.extend(blocks.map(|block| docker_mount(task, env, block)));
        all.extend(config.each("tmpfs").map(|entry| {
            let target = split(&env.expand(&entry.as_text()), ':').swap_remove(0);
            own((Text::placeholder("tmpfs"), target))
        }));
    }
    all.extend(task.task.each("volumeMounts").map(|mount| volume_mount(task, env, mount)));
    all
}

/// The paths at which the task sees the file that a template or an artifact writes to `destination`, as it is written
/// in the job. It is empty if the task cannot see the file.
pub(crate) fn seen_at(task: PlacedTask<'_>, env: &Environment, destination: &Text) -> Vec<Text> {
    let file = on_host(task, env, destination);
    if !matches!(task.driver(), Some("docker" | "podman" | "exec" | "java")) {
        return vec![file];
    }
    let mounts = mounts(task, env);
    let through = |mount: &Mount| {
        let seen = clean(&Text::concat([mount.target.clone(), below(&file, &mount.source)?]));
        let covers = |other: &Mount| {
            other.target.exact().is_some()
                && below(&mount.target, &other.target).is_none()
                && below(&seen, &other.target).is_some()
        };
        (!mounts.iter().any(covers)).then_some(seen)
    };
    mounts.iter().filter_map(through).collect()
}

/// Where a client writes `destination`. Nomad takes even an absolute path to start in the task's folder.
pub(crate) fn on_host(task: PlacedTask<'_>, env: &Environment, destination: &Text) -> Text {
    let path = env.expand(destination);
    // Here the variables for the task's folders hold the host's paths.
    let mut folders = task.folders().into_iter().zip(folders_on_host(task));
    let by_variable = folders.find_map(|(inside, outside)| Some([outside, below(&path, &inside)?]));
    let parts = by_variable.filter(|_| !destination.text.starts_with('/'));
    clean(&Text::concat(parts.unwrap_or_else(|| [task_folder(task), Text::concat(["/".into(), path])])))
}

/// Like [`on_host`], from the folder of the task called `task`, and without its variables' values.
pub(crate) fn destination(task: &str, written: &str) -> Option<String> {
    match FOLDERS.iter().find_map(|(variable, _, folder)| Some((folder, inside(written, variable)?))) {
        // A path that starts with a variable and leaves its folder is joined to the task's once more.
        Some((_, rest)) if rest.contains("..") => None,
        Some((folder, rest)) => from_task_folder(task, &format!("{folder}{rest}")),
        None => from_task_folder(task, written),
    }
}

/// The shortest form of a path that starts in the folder of the task called `task`, which is itself `""`. Its later
/// parts may be unknown; it is `None` if one decides which of the allocation's folders it is in.
pub(crate) fn from_task_folder(task: &str, path: &str) -> Option<String> {
    let is_unknown = |part: &str| part.contains([HOLE, '$', '%', '\\']);
    let mut kept: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match (part, &kept[..]) {
            ("" | ".", _) => {}
            (_, [] | [.., ".."]) if is_unknown(part) => return None,
            ("..", [.., last]) if is_unknown(last) => return None,
            ("..", [.., last]) if *last != ".." => drop(kept.pop()),
            (_, [".."]) if part == task => kept.clear(),
            (_, [".."]) if is_unknown(task) => return None,
            _ => kept.push(part),
        }
    }
    Some(kept.join("/"))
}

/// A string of a container's `config`, with the variables of the task's folders replaced.
pub(crate) fn in_container(written: &str) -> String {
    FOLDERS.iter().fold(written.to_owned(), |text, (variable, folder, _)| text.replace(variable, folder))
}

/// What follows `folder` in `path`, if that is the folder or lies in it.
pub(crate) fn inside<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder).filter(|rest| folder.is_empty() || rest.is_empty() || rest.starts_with('/'))
}

fn task_folder(task: PlacedTask<'_>) -> Text {
    Text::concat([Text::placeholder("allocation directory"), "/".into(), task.task.to_text("name")])
}

/// In the order of [`PlacedTask::folders`].
fn folders_on_host(task: PlacedTask<'_>) -> [Text; 3] {
    ["/../alloc", "/local", "/secrets"].map(|name| clean(&Text::concat([task_folder(task), name.into()])))
}

/// A bind mount's source, which starts in the task's folder unless it is absolute.
fn bind_source(task: PlacedTask<'_>, source: &Text) -> Text {
    if source.text.starts_with(['/', HOLE, '$']) {
        return clean(source);
    }
    clean(&Text::concat([task_folder(task), "/".into(), source.clone()]))
}

fn named(kind: &str, name: &Text) -> Text {
    Text::placeholder(
        name.exact().map_or_else(|| kind.to_owned(), |name| format!("{kind} {name}")).trim_end(),
    )
}

/// An entry of `volumes`, which is `source:target:options`.
fn volume(task: PlacedTask<'_>, config: &Node, entry: &Text) -> Option<Mount> {
    let parts = split(entry, ':');
    let [source, target, options @ ..] = &parts[..] else { return None };
    let is_named = config.text("volume_driver") != Some("") && !source.text.starts_with('/');
    Some(Mount {
        source: if is_named { named("Docker volume", source) } else { bind_source(task, source) },
        target: clean(target),
        is_read_only: options.first().is_some_and(|options| options.text.split(',').any(|it| it == "ro")),
    })
}

/// A block in `config` is a set, or a list of them.
fn blocks(node: &Node) -> Vec<&Node> {
    match node.value {
        Value::Set { .. } => vec![node],
        _ => node.children().collect(),
    }
}

fn docker_mount(task: PlacedTask<'_>, env: &Environment, block: &Node) -> Mount {
    let text = |name| env.expand(&block.to_text(name));
    let source = match text("type").exact() {
        Some("" | "volume") => named("Docker volume", &text("source")),
        Some("tmpfs") => Text::placeholder("tmpfs"),
        _ => bind_source(task, &text("source")),
    };
    let is_read_only = matches!(text("readonly").exact(), Some("true" | "1"));
    Mount { source, target: clean(&text("target")), is_read_only }
}

fn volume_mount(task: PlacedTask<'_>, env: &Environment, mount: &Node) -> Mount {
    let name = mount.to_text("volume");
    let volume = name.exact().and_then(|name| task.group.at(&["volume", name]));
    let kind = match volume.and_then(|volume| volume.text("type")) {
        Some("csi") => "CSI volume",
        Some("host") => "host volume",
        _ => "volume",
    };
    let target = env.expand(&mount.to_text("destination"));
    // In a chroot, a relative destination starts at the root.
    let is_rooted = matches!(task.driver(), Some("exec" | "java")) && !target.text.starts_with([HOLE, '$']);
    Mount {
        source: named(kind, &volume.map_or(name, |volume| volume.to_text("source"))),
        target: clean(&Text::concat([if is_rooted { "/" } else { "" }.into(), target])),
        is_read_only: mount.is_true("readOnly") || volume.is_some_and(|volume| volume.is_true("readOnly")),
    }
}

/// It gives at least one part.
fn split(text: &Text, separator: char) -> Vec<Text> {
    let mut holes = text.holes.iter().cloned();
    let part = |part: &str| Text {
        text: part.to_owned(),
        holes: holes.by_ref().take(part.matches(HOLE).count()).collect(),
    };
    text.text.split(separator).map(part).collect()
}

/// The path without `.`, doubled slashes, and each `..` that follows a known name.
fn clean(path: &Text) -> Text {
    let mut kept: Vec<Text> = Vec::new();
    for part in split(path, '/') {
        match &*part.text {
            "" | "." => {}
            ".." if kept.last().and_then(Text::exact).is_some_and(|last| last != "..") => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    let root = Text::from(if path.text.starts_with('/') { "/" } else { "" });
    let parts = kept.into_iter().flat_map(|part| ["/".into(), part]).skip(1);
    Text::concat([root].into_iter().chain(parts))
}

/// What follows `folder` in `path`, if that is the folder or lies in it. Placeholders match by what they stand for.
fn below(path: &Text, folder: &Text) -> Option<Text> {
    let rest = inside(&path.text, folder.text.trim_end_matches('/'))?;
    let (shared, holes) = path.holes.split_at_checked(folder.holes.len())?;
    let is_inside = (rest.is_empty() || rest.starts_with('/'))
        && !folder.text.is_empty()
        && shared.iter().zip(&folder.holes).all(|(one, other)| one.cause == other.cause);
    is_inside.then(|| Text { text: rest.to_owned(), holes: holes.to_vec() })
}

//! Walks a `config` beside its driver's schema, as HCL's JSON decoder does.

use nix::{eval::Kind, spelling};
use schema::{Driver, Key, KeyKind};

use super::{Config, text_of, types, values};
use crate::{
    job::Node,
    rules::{Cx, other_names::Contrast, registry::rules},
};

rules! {
    page = "job-declare/task-driver";

    /// The driver has no such key, so the task fails as it starts. Inside `config`, keys keep Nomad's own snake_case.
    /// For a patched driver, list the key in `keys` under `[drivers.<name>]` in `nix-nomad-ls.toml`.
    UNKNOWN_DRIVER_KEY = "unknown-driver-key", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; forcePull = true; };"#,
        good: r#"config = { image = "nginx:1.27"; force_pull = true; };"#,
    }

    /// The driver cannot start a task without this key. For a patched driver that can, list the key in `optional`
    /// under `[drivers.<name>]` in `nix-nomad-ls.toml`.
    MISSING_DRIVER_KEY = "missing-driver-key", Runtime, Error, Task {
        bad: r#"config.args = [ "--verbose" ];"#,
        good: r#"config = { image = "nginx:1.27"; args = [ "--verbose" ]; };"#,
    }

    /// A block in `config` may be written as a list of sets, but most blocks may be given only once.
    REPEATED_DRIVER_BLOCK = "repeated-driver-block", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; auth = [ { username = "ci"; } { password = "x"; } ]; };"#,
        good: r#"config = { image = "nginx:1.27"; auth = { username = "ci"; password = "x"; }; };"#,
    }
}

/// Keys with one purpose, which drivers and container tools name differently.
const SYNONYMS: &[&[&str]] = &[
    &["work_dir", "working_dir", "workdir", "cwd"],
    &["command", "cmd"],
    &["args", "arguments"],
    &["image", "image_path"],
    &["jar_path", "jar"],
    &["jvm_options", "jvm_args", "java_opts"],
    &["userns", "userns_mode"],
    &["mac_address", "static_mac"],
    &["dns_servers", "dns"],
    &["network_mode", "network"],
    &["readonly_rootfs", "read_only"],
    &["config", "options"],
    &["target", "destination"],
    &["mount", "volumes"],
];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>, keys: &'static [Key]) {
    let misspelt = body(cx, config, config.node, None, keys);
    let is_needed = |name| !config.is_optional(name) && !misspelt.contains(&name);
    let is_blank = |name| text_of(config.node.get(name)) == Some("");
    for key in keys.iter().filter(|key| key.required && is_needed(key.name) && is_blank(key.name)) {
        let is_written = config.node.children().any(|child| child.name() == key.name);
        if is_written || !config.is_overlay {
            let message = format!("the `{}` driver needs a value for `config.{}`", config.driver, key.name);
            cx.report_key(&MISSING_DRIVER_KEY, config.node.get(key.name).origin(), message).link = link(key);
        }
    }
    if config.driver == "java"
        && ["jar_path", "class"].into_iter().all(|name| is_needed(name) && is_blank(name))
    {
        let message = "the `java` driver needs `config.jar_path` or `config.class`";
        cx.report_key(&MISSING_DRIVER_KEY, config.node.origin(), message);
    }
}

pub(super) fn link(key: &Key) -> Option<String> {
    key.doc().map(schema::Doc::url)
}

/// Checks the entries of `config` or of the block `parent`. Gives the keys that misspelt ones stand for.
fn body<'a>(
    cx: &mut Cx<'_, 'a>,
    config: Config<'_, 'a>,
    set: Node<'a>,
    parent: Option<&Key>,
    keys: &'static [Key],
) -> Vec<&'static str> {
    let mut misspelt = Vec::new();
    // HCL takes `//` for a comment. An unknown value may be a false `mkIf`, which removes its key.
    for entry in set.children().filter(|entry| entry.name() != "//" && entry.value().is_some()) {
        if extra_keys_in(config, parent).any(|extra| extra == entry.name()) {
            continue;
        }
        match keys.iter().find(|key| key.name == entry.name()) {
            Some(key) if other_version(cx, entry, key).is_some() => {}
            Some(key) => match &key.kind {
                KeyKind::Attr(ty) => {
                    if types::check(cx, entry, key, ty) {
                        values::check(cx, entry, key);
                    }
                }
                _ => _ = blocks(cx, config, entry, key),
            },
            None => misspelt.extend(unknown_key(cx, config, set, entry, parent, keys)),
        }
    }
    misspelt
}

fn extra_keys_in<'c>(config: Config<'c, '_>, parent: Option<&Key>) -> impl Iterator<Item = &'c str> {
    config.extra_keys().filter_map(move |path| match parent {
        Some(parent) => path.strip_prefix(&parent.path)?.strip_prefix('.'),
        None => Some(path),
    })
}

/// A set is one block, and a list has one for each element.
fn blocks<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>, entry: Node<'a>, key: &'static Key) -> Option<()> {
    if entry.value()?.as_list().is_none() {
        return block(cx, config, entry, key);
    }
    let mut sets =
        entry.children().filter(|item| item.value().is_some_and(|value| value.as_attrs().is_some()));
    if let Some(second) = sets.nth(1).filter(|_| !matches!(key.kind, KeyKind::BlockList(_))) {
        let message = format!("`{}` may be given only once; put its keys in one set", key.path);
        cx.report_key(&REPEATED_DRIVER_BLOCK, entry.origin(), message)
            .related(second.origin().value, "the second one")
            .link = link(key);
    }
    for item in entry.children() {
        // HCL joins the sets of an inner list into one block, which is too rare to follow.
        if item.value().is_some_and(|value| value.as_list().is_none()) {
            block(cx, config, item, key);
        }
    }
    Some(())
}

fn block<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>, node: Node<'a>, key: &'static Key) -> Option<()> {
    match (types::json_kind(node.value()?)?, &key.kind) {
        (Kind::Null, _) => {}
        (Kind::Attrs(_), KeyKind::BlockAttrs(ty)) => {
            node.children().for_each(|entry| _ = types::check(cx, entry, key, ty))
        }
        (Kind::Attrs(_), _) => {
            if body(cx, config, node, Some(key), key.children()).is_empty() {
                values::check_block(cx, config, node, key);
            }
        }
        _ => types::not_a_block(cx, node, key)?,
    }
    Some(())
}

/// Only the settings tell what the cluster runs: an old nix-nomad passes any `config` on.
fn other_version(cx: &mut Cx<'_, '_>, entry: Node<'_>, key: &Key) -> Option<()> {
    let version = cx.settings.nomad_version.filter(|&version| !key.exists_in(version))?;
    let span = match key.until.filter(|&until| until < version) {
        Some(until) => format!("last in Nomad {until}"),
        None => format!("added in Nomad {}", key.since),
    };
    let message = format!("`{}` was {span}, and the settings say that the cluster runs {version}", key.path);
    cx.report_key(&UNKNOWN_DRIVER_KEY, entry.origin(), message).link = link(key);
    Some(())
}

/// Gives the driver's key that was probably meant.
fn unknown_key<'a>(
    cx: &mut Cx<'_, 'a>,
    config: Config<'_, 'a>,
    set: Node<'a>,
    entry: Node<'a>,
    parent: Option<&Key>,
    keys: &'static [Key],
) -> Option<&'static str> {
    let (name, driver) = (entry.name(), config.driver);
    let names = || keys.iter().map(|key| key.name);
    let is_task_option = parent.is_none()
        && cx.flavor.schema.block_named("Task").is_some_and(|task| task.field(name).is_some());
    let spelt =
        spelling::closest(name, names().chain(extra_keys_in(config, parent).map(|extra| -> &str { extra })));
    let synonym = || names().find(|own| SYNONYMS.iter().any(|set| set.contains(own) && set.contains(&name)));
    let owner = Driver::all().iter().find(|other| parent.is_none() && other.key(name).is_some());
    let inner = keys.iter().flat_map(Key::children).find(|key| key.name == name);
    let meant = spelt.filter(|_| !is_task_option).or_else(synonym);
    let contrast = meant.and_then(|meant| Contrast::between(name, meant));
    let advice = match (meant, owner, inner) {
        (Some(meant), ..) if contrast.is_some() => {
            format!("; the nearest is `{meant}`, {}", contrast.map_or("", Contrast::caution))
        }
        (Some(meant), Some(owner), _) => {
            format!("; it is a `{}` key, and the nearest here is `{meant}`", owner.name)
        }
        (Some(meant), ..) => format!("; did you mean `{meant}`?"),
        _ if is_task_option => "; it is an option of the task, so move it out of `config`".to_owned(),
        (_, Some(owner), _) => format!("; it is a key of the `{}` driver", owner.name),
        (_, _, Some(inner)) => format!("; did you mean `{}`?", inner.path),
        _ if (1..=10).contains(&keys.len()) => {
            format!("; there are `{}`", names().collect::<Vec<_>>().join("`, `"))
        }
        _ => String::new(),
    };
    let is_free = |meant: &&str| contrast.is_none() && set.children().all(|other| other.name() != *meant);
    let fix = meant.filter(is_free).and_then(|meant| {
        let key = cx.key(entry.origin().key)?;
        let is_same_word = |name| spelling::fold(name) == spelling::fold(meant);
        let is_certain =
            is_same_word(name) && set.children().filter(|other| is_same_word(other.name())).count() == 1;
        Some(key.rename(&spelling::attribute(meant))?.safe_if(is_certain && cx.is_in_job(entry.origin().key)))
    });
    let place = parent.map(|parent| format!(" in `{}`", parent.path)).unwrap_or_default();
    let message = format!("the `{driver}` driver has no key `{}`{place}{advice}", spelling::attribute(name));
    cx.report_key(&UNKNOWN_DRIVER_KEY, entry.origin(), message).fix(fix);
    keys.iter().find(|key| Some(key.name) == meant).map(|key| key.name)
}

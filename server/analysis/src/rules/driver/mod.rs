//! A task's `config`, which Nomad's servers pass on unread and a client decodes just before the task starts.

pub(super) mod addresses;
pub(super) mod arguments;
pub(super) mod image;
mod kernel;
pub(super) mod keys;
mod logging;
pub(super) mod mounts;
pub(super) mod network;
pub(super) mod types;
pub(super) mod values;

use nix::{eval::HOLE, spelling};
use schema::Driver;

use super::{Cx, registry::rules};
use crate::{
    base::settings::DriverSettings,
    job::{
        At, Node, Opt,
        effective::{Group, Task},
        views::{ConsulConnect, Job},
    },
};

rules! {
    page = "job-declare/task-driver";

    /// A driver's name is only looked for on the clients, so a job with a misspelt one is accepted and never placed.
    /// If a plugin really has this name, declare it with `[drivers.<name>]` in `nix-nomad-ls.toml`.
    MISSPELT_DRIVER = "misspelt-driver", Runtime, Warning, Task { bad: r#"driver = "dokcer";"#, good: r#"driver = "docker";"# }

    /// Unless a client changes its `user.denylist`, it refuses to run `exec`, `java` and `qemu` tasks as `root` or
    /// `Administrator`. Where `agents` describes the clients, they decide, and it is an error.
    DENIED_USER = "denied-user", Runtime, Warning, Task {
        bad: r#"driver = "exec"; config.command = "/bin/app"; user = "root";"#,
        good: r#"driver = "exec"; config.command = "/bin/app"; user = "app";"#,
    }

    /// The `qemu` driver gives the task's `resources.memory` to the machine, and takes from 128 MB to 4,000,000 MB.
    QEMU_MEMORY_OUT_OF_RANGE = "qemu-memory-out-of-range", Runtime, Error, Task {
        bad: r#"driver = "qemu"; config.image_path = "local/vm.img"; resources.memory = 64;"#,
        good: r#"driver = "qemu"; config.image_path = "local/vm.img"; resources.memory = 512;"#,
    }
}

/// The `config` of a task or a sidecar, and what it is judged by.
#[derive(Clone, Copy)]
struct Config<'c, 'a> {
    node: Node<'a>,
    driver: &'a str,
    settings: Option<&'c DriverSettings>,
    /// Whether Nomad lays it over Envoy's config, which has all that is required.
    is_overlay: bool,
    group: Group<'a>,
    /// `None` for a sidecar.
    task: Option<Task<'a>>,
}

impl<'c> Config<'c, '_> {
    fn extra_keys(self) -> impl Iterator<Item = &'c str> + Clone {
        self.settings.into_iter().flat_map(|settings| settings.keys.iter().flatten()).map(String::as_str)
    }

    fn is_optional(self, key: &str) -> bool {
        self.settings.is_some_and(|settings| settings.optional.iter().any(|optional| optional == key))
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    for group in job.groups() {
        for task in group.tasks() {
            check_task(cx, task);
        }
        for connect in group.services().iter().filter_map(|service| service.connect().set()) {
            check_sidecar(cx, group, *connect);
        }
    }
}

fn check_task<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    let driver = task.driver().set()?;
    misspelt_driver(cx, driver);
    denied_user(cx, &driver, task.user());
    if *driver == "qemu" {
        qemu_memory(cx, task);
    }
    let (node, settings) = (task.config().node(), cx.settings.drivers.get(*driver));
    check_config(
        cx,
        Config { node, driver: *driver, settings, is_overlay: false, group: task.group, task: Some(task) },
    )
}

fn check_sidecar<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, connect: ConsulConnect<'a>) -> Option<()> {
    let sidecar = connect.sidecar_task().set()?;
    if !connect.sidecar_service().as_written().is_set()? && !connect.gateway().as_written().is_set()? {
        return None;
    }
    let usual = envoy_driver(group);
    let written = sidecar.driver().known()?.filter(|driver| !driver.is_empty());
    if let Some(written) = written {
        misspelt_driver(cx, written);
    }
    let driver = written.map(|written| written.value).or(usual)?;
    denied_user(cx, driver, sidecar.user());
    // Naming another driver drops Envoy's config.
    let is_overlay = usual.is_none_or(|usual| usual == driver);
    let (node, settings) = (sidecar.config().node(), cx.settings.drivers.get(driver));
    check_config(cx, Config { node, driver, settings, is_overlay, group, task: None })
}

/// The driver that Nomad picks for a group's proxies.
pub(super) fn envoy_driver(group: Group<'_>) -> Option<&'static str> {
    let mut driver = "docker";
    for task in group.task().all()? {
        match task.driver().set()?.value {
            "docker" => return Some("docker"),
            "podman" => driver = "podman",
            _ => {}
        }
    }
    Some(driver)
}

fn check_config<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    if let Some(driver) = Driver::named(config.driver) {
        keys::check(cx, config, &driver.keys);
        values::check_together(cx, config);
        network::check(cx, config);
        arguments::check(cx, config);
        mounts::check(cx, config);
        if matches!(config.driver, "docker" | "podman") {
            image::check(cx, config);
            addresses::check(cx, config);
            kernel::check(cx, config);
            logging::check(cx, config);
        }
    } else if config.settings?.keys.is_some() {
        keys::check(cx, config, &[]);
    }
    Some(())
}

fn misspelt_driver(cx: &mut Cx<'_, '_>, driver: At<&str>) -> Option<()> {
    let declared = cx.settings.drivers.keys().map(String::as_str);
    let known = Driver::all().iter().map(|driver| driver.name).chain(declared);
    // A plugin that succeeds or forks a driver takes its name with a suffix, as `exec2` does.
    let is_offshoot = |name| {
        driver
            .strip_prefix(name)
            .is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphabetic() || c == ' '))
    };
    if known.clone().any(is_offshoot) {
        return None;
    }
    let meant = spelling::closest(&driver, known)?;
    let fix = cx.respell(driver.origin.value, &driver, meant);
    let message = format!(
        "no known driver is called {driver}, so the task would never be placed; did you mean `\"{meant}\"`?"
    );
    cx.report(&MISSPELT_DRIVER, driver.origin, message).fix(fix);
    Some(())
}

fn denied_user<'a>(cx: &mut Cx<'_, 'a>, driver: &str, user: Opt<'a, &'a str>) -> Option<()> {
    let user =
        user.partial().set().filter(|_| matches!(driver, "exec" | "java" | "qemu") && !cx.knows_clients())?;
    let name = Some(user.text()).filter(|name| matches!(*name, "root" | "Administrator"))?;
    let message = format!(
        "by default a client refuses to run `{driver}` tasks as `{name}`; name another user, or remove `user`"
    );
    cx.report(&DENIED_USER, user.origin, message);
    Some(())
}

fn qemu_memory<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    // Below 10 MB, Nomad itself refuses the job.
    let memory = task
        .resources()
        .inside()
        .memory()
        .set()
        .filter(|memory| matches!(memory.value, 10..128 | 4_000_001..))?;
    let message = format!("`memory` is {memory} MB, but the `qemu` driver needs from 128 MB to 4000000 MB");
    cx.report(&QEMU_MEMORY_OUT_OF_RANGE, memory.origin, message);
    Some(())
}

/// Whether the text reaches the driver as it stands, with no part left to Nix's build or to HCL's templates.
pub(super) fn is_fixed(text: &str) -> bool {
    !text.contains(HOLE) && !text.contains("${") && !text.contains("%{")
}

/// A string's text, with its holes. One that is not set is empty.
fn text_of(node: Node<'_>) -> Option<&str> {
    Some(node.as_opt::<&str>().partial().known()?.map_or("", |text| text.text()))
}

/// The strings of a key that holds one or a list of them, with their holes.
pub(super) fn strings(key: Node<'_>) -> impl Iterator<Item = At<&str>> {
    let key = key.as_written();
    let texts =
        std::iter::once(key).chain(key.children()).filter_map(|node| node.as_opt::<&str>().written_text());
    texts.filter(|text| !text.is_empty())
}

/// The entries of a `list(map(…))`.
fn entries(maps: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    maps.as_written().children().flat_map(Node::written_children).filter(|entry| is_fixed(entry.name()))
}

/// The sets of a block, which is one or a list of them.
pub(super) fn blocks(key: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let key = key.as_written();
    let is_set = |node: &Node<'_>| node.peek().is_some_and(|value| value.as_attrs().is_some());
    Some(key)
        .filter(is_set)
        .into_iter()
        .chain(key.children().filter(move |item| !is_set(&key) && is_set(item)))
}

/// Whether a `list(map(…))` is known to have an entry.
fn has_entries(maps: Node<'_>) -> bool {
    maps.children().any(|map| map.written_children().next().is_some())
}

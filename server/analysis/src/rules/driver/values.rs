//! Values of the right type that a driver refuses as it starts the task.

use std::borrow::Cow;

use nix::{
    eval::{HOLE, Kind},
    spelling,
};
use schema::Key;

use super::{
    Config, blocks, has_entries, is_fixed,
    keys::{MISSING_DRIVER_KEY, link},
    text_of,
    types::json_kind,
};
use crate::{
    job::{Duration, Node},
    rules::{
        Cx,
        registry::rules,
        table::alternatives,
        workload::resources::{MOST_MEMORY, SIZE_IN_WRONG_UNIT, in_megabytes},
    },
};

rules! {
    page = "job-declare/task-driver";

    /// The value has the right type, but the driver refuses it, so the task fails as it starts.
    BAD_DRIVER_VALUE = "bad-driver-value", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; volumes = [ "local/site" ]; };"#,
        good: r#"config = { image = "nginx:1.27"; volumes = [ "local/site:/srv/site" ]; };"#,
    }

    /// The driver takes each of these keys alone, but refuses them together.
    CONFLICTING_DRIVER_KEYS = "conflicting-driver-keys", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; mount = { type = "tmpfs"; source = "cache"; target = "/cache"; }; };"#,
        good: r#"config = { image = "nginx:1.27"; mount = { type = "tmpfs"; target = "/cache"; }; };"#,
    }
}

/// What must hold of a scalar, or of each one in a list or a map.
#[derive(Clone, Copy)]
enum Must {
    BeOneOf(&'static [&'static str]),
    /// A test of the whole text, and the words that follow "must".
    Pass(fn(&str) -> bool, &'static str),
    BeAbsolute,
    BeCapability,
    BeDuration,
}

const CAPABILITIES: &str = "all audit_control audit_read audit_write block_suspend bpf checkpoint_restore chown \
    dac_override dac_read_search fowner fsetid ipc_lock ipc_owner kill lease linux_immutable mac_admin mac_override \
    mknod net_admin net_bind_service net_broadcast net_raw perfmon setfcap setgid setpcap setuid sys_admin sys_boot \
    sys_chroot sys_module sys_nice sys_pacct sys_ptrace sys_rawio sys_resource sys_time sys_tty_config syslog wake_alarm";

fn demand(key: &Key) -> Option<Must> {
    Some(match (key.driver, &*key.path) {
        ("exec" | "java", "pid_mode" | "ipc_mode") => Must::BeOneOf(&["private", "host"]),
        ("exec" | "java", "cap_drop") | (_, "cap_add") => Must::BeCapability,
        (_, "work_dir") => Must::BeAbsolute,
        (_, "image_pull_timeout") => Must::BeDuration,
        (_, "volumes") => Must::Pass(|text| text.contains(':'), "be `\"source:target\"`, with a colon"),
        (_, "ulimit") => Must::Pass(
            |text| text.splitn(2, ':').all(|limit| limit.parse::<i64>().is_ok()),
            "be a number, or two as `\"soft:hard\"`; -1 is no limit",
        ),
        ("docker", "oom_score_adj") => Must::Pass(
            |text| !text.parse().is_ok_and(|score: i64| !(-1000..=1000).contains(&score)),
            "be from -1000 to 1000",
        ),
        ("docker", "cgroupns") => Must::BeOneOf(&["private", "host"]),
        ("docker", "ipc_mode") => Must::Pass(
            |text| {
                matches!(text, "" | "host" | "private" | "shareable" | "none")
                    || text.starts_with("container:")
            },
            "be `host`, `private`, `shareable`, `none` or `container:<id>`",
        ),
        ("docker", "devices.host_path") => Must::Pass(
            |text| !text.contains(":/dev/"),
            "be one path; the path in the container goes in `container_path`",
        ),
        ("podman", "userns") => Must::Pass(
            |text| matches!(text.split(':').next(), Some("" | "host" | "auto" | "keep-id" | "nomap" | "ns")),
            "be `host`, `auto`, `keep-id`, `nomap` or `ns:<path>`",
        ),
        ("docker", "command") => Must::Pass(|text| text.trim() == text, "not start or end with white space"),
        ("docker", "isolation") => Must::BeOneOf(&["hyperv", "process"]),
        ("docker", "mount.type" | "mounts.type") => Must::BeOneOf(&["bind", "volume", "tmpfs"]),
        ("docker", "devices.cgroup_permissions") => {
            Must::Pass(|text| text.chars().all(|c| "rwm".contains(c)), "have no letters but `r`, `w` and `m`")
        }
        ("podman", "logging.driver") => Must::BeOneOf(&["nomad", "journald"]),
        ("podman", "memory_reservation" | "memory_swap" | "shm_size") => Must::Pass(
            |text| {
                text.is_empty()
                    || text
                        .strip_suffix(['b', 'k', 'm', 'g'])
                        .is_some_and(|count| count.parse::<i64>().is_ok())
            },
            "be a whole number followed by `b`, `k`, `m` or `g`, such as `\"64m\"`",
        ),
        ("podman", "ipc_mode") => Must::Pass(
            |text| {
                matches!(text, "" | "host" | "private" | "shareable" | "none")
                    || matches!(text.split_once(':'), Some(("container" | "ns" | "task", _)))
            },
            "be `host`, `private`, `shareable`, `none`, `container:<id>`, `ns:<path>` or `task:<name>`",
        ),
        ("qemu", "drive_interface") => {
            Must::BeOneOf(&["ide", "scsi", "sd", "mtd", "floppy", "pflash", "virtio", "none"])
        }
        ("raw_exec", "oom_score_adj") => {
            Must::Pass(|text| !text.parse().is_ok_and(|score: i64| score < 0), "not be negative")
        }
        _ => return None,
    })
}

/// `node` converts to the type of `key`.
pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, node: Node<'a>, key: &Key) -> Option<()> {
    let must = demand(key)?;
    if let Kind::List(_) | Kind::Attrs(_) = json_kind(node.value()?)? {
        node.children().for_each(|child| _ = check(cx, child, key));
        return Some(());
    }
    let text = scalar(node)?;
    let (demand, meant) = match must {
        Must::BeAbsolute if is_relative(&text) => {
            ("be an absolute path, such as `\"\\${NOMAD_TASK_DIR}\"`".to_owned(), None)
        }
        _ if !is_fixed(&text) => return None,
        Must::BeOneOf(words) if !text.is_empty() && !words.contains(&&*text) => {
            (format!("be {}", alternatives(words)), spelling::closest(&text, words.iter().copied()))
        }
        Must::Pass(test, demand) if !test(&text) => (demand.to_owned(), None),
        Must::BeDuration if !text.is_empty() && Duration::parse(&text).is_none() => {
            let nanoseconds = text.parse().ok().map(Duration).filter(|&long| long >= Duration::seconds(1));
            let example = nanoseconds.unwrap_or(Duration::minutes(10));
            (format!("be a string with a unit, such as `\"{example}\"`"), None)
        }
        Must::BeCapability => {
            let lower = text.trim().to_lowercase();
            let name = lower.strip_prefix("cap_").unwrap_or(&lower);
            if name.is_empty() || CAPABILITIES.split(' ').any(|known| known == name) {
                return None;
            }
            let meant = spelling::closest(name, CAPABILITIES.split(' '));
            (format!("be a Linux capability, such as `\"{}\"`", meant.unwrap_or("net_raw")), meant)
        }
        _ => return None,
    };
    let fix = meant.and_then(|meant| cx.respell(node.origin().value, &text, meant));
    let message = format!("`{}` has `{}`, which must {demand}", key.path, node.value()?.literal()?);
    cx.report(&BAD_DRIVER_VALUE, node.origin(), message).fix(fix).link = link(key);
    Some(())
}

/// The value as the string that HCL makes of it.
pub(super) fn scalar(node: Node<'_>) -> Option<Cow<'_, str>> {
    match node.value()?.kind {
        Kind::Str(string) => Some(string.text.into()),
        Kind::Int(number) => Some(number.to_string().into()),
        Kind::False => Some("false".into()),
        Kind::True => Some("true".into()),
        _ => None,
    }
}

/// Whether it is relative on Unix and on Windows, whatever its unknown parts hold.
pub(super) fn is_relative(path: &str) -> bool {
    !path.is_empty() && !path.starts_with(['/', '\\', '$', '%', HOLE]) && path.chars().nth(1) != Some(':')
}

/// What must hold between the keys of one of Docker's blocks.
pub(super) fn check_block<'a>(
    cx: &mut Cx<'_, 'a>,
    config: Config<'_, 'a>,
    block: Node<'a>,
    key: &Key,
) -> Option<()> {
    let text = |name| text_of(block.get(name));
    let needed = match (key.driver, &*key.path) {
        ("docker", "devices") => "host_path",
        ("docker", "mount" | "mounts") => "target",
        _ => return None,
    };
    if text(needed) == Some("") && !config.is_optional(&format!("{}.{needed}", key.path)) {
        cx.report_key(&MISSING_DRIVER_KEY, block.origin(), format!("`{}` needs `{needed}`", key.path)).link =
            link(key);
    }
    if text("type")? == "tmpfs" && text("source").is_some_and(|source| !source.is_empty() && is_fixed(source))
    {
        cx.report_key(
            &CONFLICTING_DRIVER_KEYS,
            block.get("source").origin(),
            "a `tmpfs` mount has no `source`; remove it",
        );
    }
    Some(())
}

/// What must hold between the keys directly under `config`.
pub(super) fn check_together<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    let config_of = |drivers: &[&str]| Some(config.node).filter(|_| drivers.contains(&config.driver));
    config_of(&["docker", "podman"]).and_then(|config| cfs_period(cx, config));
    config_of(&["podman"]).and_then(|config| shared_memory(cx, config));
    config_of(&["podman"]).and_then(|config| entrypoint(cx, config));
    config_of(&["raw_exec"]).and_then(|config| cgroup_overrides(cx, config));
    config_of(&["docker"]).and_then(|config| sizes(cx, config));
}

fn cfs_period<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>) -> Option<()> {
    let node = config.get("cpu_cfs_period");
    let period = scalar(node)?.parse::<i64>().ok().filter(|period| !(0..=1_000_000).contains(period))?;
    scalar(config.get("cpu_hard_limit")).filter(|limit| matches!(&**limit, "true" | "1"))?;
    let message = format!("`cpu_cfs_period` is {period}, but must be from 0 to 1000000 microseconds");
    cx.report(&BAD_DRIVER_VALUE, node.origin(), message);
    Some(())
}

fn shared_memory<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>) -> Option<()> {
    let (size, mode) = (config.get("shm_size"), config.get("ipc_mode"));
    text_of(size).filter(|size| !size.is_empty() && is_fixed(size))?;
    text_of(mode).filter(|mode| is_fixed(mode) && !matches!(*mode, "" | "private" | "shareable"))?;
    let message = "`shm_size` needs `ipc_mode` to be `\"private\"`, `\"shareable\"` or left out";
    cx.report_pair(
        &CONFLICTING_DRIVER_KEYS,
        size.as_opt::<Node>().set()?,
        mode.as_opt::<Node>().set()?,
        message,
    );
    Some(())
}

/// Podman's schema takes any value here, and the driver sorts them out later.
fn entrypoint<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>) -> Option<()> {
    let node = config.get("entrypoint");
    let value = node.value()?;
    if let Kind::Attrs(_) | Kind::False | Kind::True | Kind::Int(_) | Kind::Float(_) = json_kind(value)? {
        cx.report(
            &BAD_DRIVER_VALUE,
            node.origin(),
            format!("`entrypoint` must be a list of strings, but this is {value}"),
        );
    }
    Some(())
}

fn cgroup_overrides<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>) -> Option<()> {
    let (old, new) = (config.get("cgroup_v1_override"), config.get("cgroup_v2_override"));
    text_of(new).filter(|path| !path.is_empty() && is_fixed(path) && has_entries(old))?;
    let message = "set either `cgroup_v1_override` or `cgroup_v2_override`, not both";
    cx.report_key(&CONFLICTING_DRIVER_KEYS, new.origin(), message)
        .related(old.origin().key, "together with this");
    Some(())
}

/// Docker's sizes are in bytes, apart from `memory_hard_limit`.
fn sizes<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>) -> Option<()> {
    let mounts = ["mount", "mounts"].into_iter().flat_map(|key| blocks(config.get(key)));
    let of_tmpfs = mounts.flat_map(|mount| blocks(mount.get("tmpfs_options"))).map(|it| it.get("size"));
    for node in of_tmpfs.chain([config.get("shm_size")]) {
        if let Some(size) =
            node.as_written().as_opt::<i64>().set().filter(|size| (1..=16384).contains(&size.value))
        {
            let message =
                format!("`{}` counts bytes; for {size} MB, write `{size} * 1024 * 1024`", node.name());
            cx.report(&SIZE_IN_WRONG_UNIT, size.origin, message);
        }
    }
    in_megabytes(cx, config.get("memory_hard_limit").as_opt(), MOST_MEMORY)
}

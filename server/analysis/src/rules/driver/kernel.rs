//! What a container asks of the kernel: security options, limits and sysctls.

use nix::spelling;

use super::{
    Config, entries, is_fixed, strings, text_of,
    values::{BAD_DRIVER_VALUE, CONFLICTING_DRIVER_KEYS, scalar},
};
use crate::{
    job::{At, Node},
    rules::{Cx, table::alternatives},
};

const DOCKER_SECURITY: &[&str] =
    &["apparmor", "label", "no-new-privileges", "seccomp", "writable-cgroups", "credentialspec"];
const PODMAN_SECURITY: &[&str] =
    &["apparmor", "label", "no-new-privileges", "seccomp", "mask", "unmask", "proc-opts", "systempaths"];

const LIMITS: &str =
    "as core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack";

/// The starts of the sysctls that a namespace has its own copy of.
const NAMESPACED: &[&str] = &[
    "net.",
    "user.",
    "fs.mqueue.",
    "kernel.msg",
    "kernel.sem",
    "kernel.shm",
    "kernel.domainname",
    "kernel.hostname",
];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    for option in strings(config.node.get("security_opt")) {
        security_option(cx, config.driver, option);
    }
    for entry in entries(config.node.get("ulimit")) {
        limit(cx, entry);
    }
    for entry in entries(config.node.get("sysctl")) {
        sysctl(cx, config, entry);
    }
}

fn security_option(cx: &mut Cx<'_, '_>, driver: &str, option: At<&str>) -> Option<()> {
    let names = if driver == "docker" { DOCKER_SECURITY } else { PODMAN_SECURITY };
    let pair = option.split_once('=').or(option.split_once(':'));
    // An unknown part may hold the `=`.
    let (name, value) = Some(pair.unwrap_or((&option, ""))).filter(|(name, _)| is_fixed(name))?;
    let is_bool = matches!(&*value.to_ascii_lowercase(), "1" | "t" | "true" | "0" | "f" | "false");
    let message = match name {
        "no-new-privileges" if pair.is_none() => return None,
        _ if pair.is_none() => {
            format!("`security_opt` has {option}, which must be `\"name=value\"` or `\"no-new-privileges\"`")
        }
        _ if !names.contains(&name) => {
            let meant = spelling::closest(name, names.iter().copied());
            let advice = meant.map_or_else(|| alternatives(names), |meant| alternatives(&[meant]));
            format!("the `{driver}` driver has no security option {}; write {advice}", option.map(|_| name))
        }
        _ if !is_fixed(value) => return None,
        "systempaths" if value != "unconfined" => "`systempaths` can only be `unconfined`".to_owned(),
        "no-new-privileges" if driver == "docker" && !is_bool => {
            "`no-new-privileges` can only be `true` or `false`".to_owned()
        }
        _ => return None,
    };
    cx.report(&BAD_DRIVER_VALUE, option.origin, message);
    Some(())
}

fn limit<'a>(cx: &mut Cx<'_, 'a>, entry: Node<'a>) -> Option<()> {
    let lower = entry.name().to_ascii_lowercase();
    let name = lower.strip_prefix("rlimit_").unwrap_or(&lower);
    if !LIMITS.split(' ').any(|known| known == name) {
        let meant = spelling::closest(name, LIMITS.split(' '));
        let advice =
            meant.map_or("one such as `nofile` or `memlock`".to_owned(), |meant| format!("`{meant}`"));
        let message = format!("Linux has no limit `{}`; write {advice}", spelling::attribute(entry.name()));
        cx.report_key(&BAD_DRIVER_VALUE, entry.origin(), message);
    }
    let text = scalar(entry)?;
    let (soft, hard) = text.split_once(':')?;
    let (soft, hard) = (soft.parse::<i64>().ok()?, hard.parse::<i64>().ok()?);
    if (0..soft).contains(&hard) {
        let message = format!("the soft limit cannot be above the hard one; write `\"{hard}:{soft}\"`");
        cx.report(&BAD_DRIVER_VALUE, entry.origin(), message);
    }
    Some(())
}

fn sysctl<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>, entry: Node<'a>) -> Option<()> {
    // Another runtime may give the container a kernel of its own.
    text_of(config.node.get("runtime")).filter(|runtime| matches!(*runtime, "" | "runc" | "crun"))?;
    let (name, shown) = (entry.name().replace('/', "."), spelling::attribute(entry.name()));
    if !NAMESPACED.iter().any(|start| name.starts_with(start)) {
        let message = format!("a container has no sysctl `{shown}` of its own; set it on the client");
        cx.report_key(&BAD_DRIVER_VALUE, entry.origin(), message);
    }
    let mode = config.node.get("network_mode");
    text_of(mode).filter(|mode| *mode == "host" && name.starts_with("net."))?;
    // Podman ignores `network_mode` in a group with a namespace.
    config.group.network_mode().filter(|shared| config.driver == "docker" || shared.value == "host")?;
    let message = format!("a container on the host's network cannot set `{shown}`; set it on the client");
    cx.report_key(&CONFLICTING_DRIVER_KEYS, entry.origin(), message)
        .related(mode.origin().value, "together with this");
    Some(())
}

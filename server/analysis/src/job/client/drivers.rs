//! Which drivers a client runs, and what their plugins allow.

use nix::Span;

use super::written::{Definitions, Fact, Setting, Table};

pub(crate) const BUILT_IN_DRIVERS: [&str; 5] = ["docker", "exec", "java", "qemu", "raw_exec"];

const DEFAULT_CAPABILITIES: &str = "audit_write,chown,dac_override,fowner,fsetid,kill,mknod,net_bind_service,\
    setfcap,setgid,setpcap,setuid,sys_chroot";

type Names = Fact<Vec<String>>;

/// What NixOS is known to withhold from an agent, each with the option that does.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Host {
    pub(crate) without_root: Option<Span>,
    pub(crate) without_docker: Option<Span>,
    pub(crate) has_no_plugins: bool,
}

impl Host {
    pub(crate) const ANY: Host = Host { without_root: None, without_docker: None, has_no_plugins: false };
}

#[derive(Debug)]
pub(crate) struct Drivers {
    pub(crate) host: Host,
    /// If it is empty, all are allowed.
    pub(crate) allowlist: Names,
    pub(crate) denylist: Names,
    /// By the name of their program.
    pub(crate) plugins: Table<()>,
    pub(crate) denied_users: Names,
    /// Those for which the denied users count.
    pub(crate) checking_users: Names,
    pub(crate) has_raw_exec: Fact<bool>,
    pub(crate) docker: Docker,
    pub(crate) podman_allows_volumes: Fact<bool>,
    pub(crate) exec_capabilities: Names,
    pub(crate) java_capabilities: Names,
    pub(crate) qemu_image_paths: Names,
    /// If it is empty, all are allowed.
    pub(crate) qemu_flags: Names,
}

#[derive(Debug)]
pub(crate) struct Docker {
    pub(crate) allows_privileged: Fact<bool>,
    pub(crate) allows_volumes: Fact<bool>,
    pub(crate) capabilities: Names,
    pub(crate) runtimes: Names,
    /// Patterns for each of a task's keys such as `pid_mode`.
    pub(crate) modes: [(&'static str, Names); 4],
}

/// A capability's name as drivers compare it.
pub(crate) fn capability(name: &str) -> String {
    let name = name.trim().to_lowercase();
    name.strip_prefix("cap_").unwrap_or(&name).to_owned()
}

impl Drivers {
    pub(super) fn new(agent: &Definitions<'_>, host: Host) -> Drivers {
        let (options, plugins) = (agent.get("client").get("options"), agent.get("plugin"));
        let plugin =
            |name: &str| Plugin { config: plugins.get(name).get("config").last_block(), options: &options };
        let option =
            |names: &[&str], default| list_option(&options, names).unwrap_or_else(|| by_default(default));
        let (docker, qemu, all) = (plugin("docker"), plugin("qemu"), plugins.table(|_| Some(())));
        let has_own_endpoint =
            !docker.config.get("endpoint").0.is_empty() || !options.get("docker.endpoint").0.is_empty();
        let podman = all.known.keys().find(|name| name.contains("podman")).map_or("podman", String::as_str);
        let podman_allows_volumes = plugin(podman).config.get("volumes").get("enabled").flag();
        let modes =
            [("ipc_mode", "ipc"), ("pid_mode", "pid"), ("userns_mode", "userns"), ("uts_mode", "uts")];
        let capabilities = |plugin: &Plugin<'_>, options| {
            let written = plugin.list(&["allow_caps"], options, DEFAULT_CAPABILITIES);
            written.and_then(|all| Some(all.iter().map(|name| capability(name)).collect()))
        };
        Drivers {
            host: Host { without_docker: host.without_docker.filter(|_| !has_own_endpoint), ..host },
            allowlist: option(&["driver.allowlist", "driver.whitelist"], ""),
            denylist: option(&["driver.denylist", "driver.blacklist"], ""),
            denied_users: option(&["user.denylist", "user.blacklist"], "root,Administrator"),
            checking_users: option(&["user.checked_drivers"], "exec,java,qemu"),
            has_raw_exec: plugin("raw_exec").flag(&["enabled"], "driver.raw_exec.enable"),
            docker: Docker {
                allows_privileged: docker.flag(&["allow_privileged"], "docker.privileged.enabled"),
                allows_volumes: docker.flag(&["volumes", "enabled"], "docker.volumes.enabled"),
                capabilities: capabilities(&docker, &["docker.caps.allowlist", "docker.caps.whitelist"]),
                runtimes: docker.list(&["allow_runtimes"], &[], "runc,nvidia"),
                modes: modes.map(|(key, name)| (key, docker.list(&["allowed_modes", name], &[], ""))),
            },
            podman_allows_volumes: podman_allows_volumes.unwrap_or(Fact::by_default(true)),
            exec_capabilities: capabilities(&plugin("exec"), &[]),
            java_capabilities: capabilities(&plugin("java"), &[]),
            qemu_image_paths: qemu.list(&["image_paths"], &[], ""),
            qemu_flags: qemu.list(&["args_allowlist"], &[], ""),
            plugins: all,
        }
    }
}

/// A later `config` replaces an earlier one whole, and any replaces the older spellings in the client's `options`.
struct Plugin<'s> {
    config: Definitions<'s>,
    options: &'s Definitions<'s>,
}

impl<'s> Plugin<'s> {
    fn get(&self, path: &[&str]) -> Definitions<'s> {
        path.iter().fold(self.config.clone(), |block, name| block.get(name))
    }

    fn flag(&self, path: &[&str], option: &str) -> Fact<bool> {
        let old = || self.options.get(option).flag().filter(|_| self.config.0.is_empty());
        self.get(path).flag().or_else(old).unwrap_or(Fact { value: Some(false), at: self.config.place() })
    }

    fn list(&self, path: &[&str], options: &[&str], default: &str) -> Names {
        let old = || list_option(self.options, options).filter(|_| self.config.0.is_empty());
        self.get(path)
            .list()
            .or_else(old)
            .unwrap_or_else(|| Fact { at: self.config.place(), ..by_default(default) })
    }
}

/// The first of `names` that the client's `options` have.
fn list_option(options: &Definitions<'_>, names: &[&str]) -> Option<Names> {
    let setting: &Setting = names.iter().find_map(|name| options.get(name).0.last().copied())?;
    Some(Fact { value: setting.text().map(|text| split(&text)), at: setting.at })
}

fn by_default(list: &str) -> Names {
    Fact::by_default(split(list))
}

fn split(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

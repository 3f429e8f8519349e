//! A task's driver, and what its `config` asks of the driver's plugin.

use nix::spelling;
use schema::{Driver, NomadVersion};

use super::{
    Candidates, DENIED_BY_PLUGIN, DRIVER_NOT_ENABLED, Need, Refusal, files::is_store_path, matches_glob,
};
use crate::{
    job::{
        At, Node, Opt,
        client::{BUILT_IN_DRIVERS, Client, Drivers, capability},
        effective::{
            Group, Task,
            files::{MountKind, TaskMount},
        },
        runtime::files::{from_task_folder, inside},
        views::SidecarTask,
    },
    rules::{
        driver::{DENIED_USER, blocks, envoy_driver, is_fixed, strings},
        interpolation::each_string,
    },
};

/// From here on, a client starts only the plugins that have a `plugin` block.
const PLUGINS_NEED_BLOCKS: NomadVersion = NomadVersion::new(1, 10);
const RESTRICTS_NAMESPACES: NomadVersion = NomadVersion::new(2, 0);

pub(super) fn check<'a>(clients: &mut Candidates<'_, '_, 'a>, task: Task<'a>) -> Option<()> {
    let driver = task.driver().written_text().filter(|driver| !driver.is_empty() && is_fixed(driver))?;
    enabled(clients, driver);
    check_config(clients, &driver, task.config().node(), task.user());
    mounts(clients, &driver, task)
}

pub(super) fn check_sidecar<'a>(
    clients: &mut Candidates<'_, '_, 'a>,
    group: Group<'a>,
    sidecar: SidecarTask<'a>,
) -> Option<()> {
    let written =
        Some(sidecar.driver().written_text().filter(|driver| is_fixed(driver))?).filter(|it| !it.is_empty());
    written.into_iter().for_each(|driver| enabled(clients, driver));
    let driver = written.map(|written| written.value).or_else(|| envoy_driver(group))?;
    check_config(clients, driver, sidecar.config().node(), sidecar.user());
    Some(())
}

fn check_config<'a>(
    clients: &mut Candidates<'_, '_, 'a>,
    driver: &str,
    config: Node<'a>,
    user: Opt<'a, &'a str>,
) {
    denied_user(clients, driver, user);
    strings(config.get("cap_add")).for_each(|name| _ = added_capability(clients, driver, name));
    if driver == "docker" {
        privileged(clients, config);
        runtime(clients, config);
        ["ipc_mode", "pid_mode", "userns_mode", "uts_mode"]
            .into_iter()
            .for_each(|key| _ = namespace(clients, config, key));
    } else if driver == "qemu" {
        qemu(clients, config);
    }
}

fn enabled(clients: &mut Candidates<'_, '_, '_>, driver: At<&str>) {
    let is_external = !BUILT_IN_DRIVERS.contains(&driver) && {
        // A driver of the cluster's own may be built into its Nomad.
        *driver == "podman" || !clients.cx.settings.drivers.contains_key(*driver)
    };
    let needs_block = clients.cx.flavor.schema.nomad_version() >= PLUGINS_NEED_BLOCKS;
    let refusal = |client: &Client| {
        let Drivers { allowlist, denylist, has_raw_exec, host, .. } = &client.drivers;
        let has = |names: &Vec<String>| names.iter().any(|name| name == *driver);
        let own = match *driver {
            "raw_exec" => has_raw_exec
                .place_if(|is_on| !is_on)
                .zip(Some("needs `enabled = true` in the `config` of its `raw_exec` plugin")),
            "exec" | "java" => host
                .without_root
                .zip(Some("does not run as root; it needs `services.nomad.dropPrivileges = false;`")),
            "docker" => {
                host.without_docker.zip(Some("has no Docker; it needs `services.nomad.enableDocker = true;`"))
            }
            _ => missing_plugin(&client.drivers, &driver, needs_block).filter(|_| is_external),
        };
        own.or(allowlist
            .place_if(|names| !names.is_empty() && !has(names))
            .zip(Some("leaves it out of `driver.allowlist`")))
            .or(denylist.place_if(has).zip(Some("has it in `driver.denylist`")))
    };
    clients.require(Need::new(&DRIVER_NOT_ENABLED, driver.origin), refusal, |clients| {
        let meant = spelling::closest(&driver, Driver::all().iter().map(|it| it.name))
            .filter(|_| Driver::named(&driver).is_none());
        let advice = match (meant, clients.clients().find_map(|client| Some((client, refusal(client)?.1)))) {
            (Some(meant), _) => format!("did you mean `\"{meant}\"`?"),
            (_, Some((client, how))) => format!("use another driver, or enable it: `{}` {how}", client.label),
            _ => "use another driver".to_owned(),
        };
        format!("no client that can take this group runs the driver {driver}; {advice}")
    });
}

fn missing_plugin(drivers: &Drivers, driver: &str, needs_block: bool) -> Option<Refusal> {
    if drivers.host.has_no_plugins {
        return Some((
            drivers.plugins.at,
            "needs the driver's package in `services.nomad.extraSettingsPlugins`",
        ));
    }
    // A block is named after the plugin's program, which need not tell which driver it brings.
    let may_bring_it = |name: &String| {
        let is_another = driver == "podman" && name.starts_with("nomad-") && !name.contains(driver);
        !BUILT_IN_DRIVERS.contains(&&**name) && !is_another
    };
    (needs_block && !drivers.plugins.is_open && !drivers.plugins.known.keys().any(may_bring_it))
        .then_some((drivers.plugins.at, "needs a `plugin` block for the driver's program"))
}

fn denied_user<'a>(clients: &mut Candidates<'_, '_, 'a>, driver: &str, user: Opt<'a, &'a str>) -> Option<()> {
    let user = user.written_text().filter(|user| !user.is_empty())?;
    let refusal = |client: &Client| {
        client.drivers.checking_users.place_if(|all| all.iter().any(|it| it == driver))?;
        Some((
            client.drivers.denied_users.place_if(|all| all.iter().any(|it| it == *user))?,
            "denies this user",
        ))
    };
    clients.require(Need::new(&DENIED_USER, user.origin), refusal, |_| {
        format!("no client that can take this group runs `{driver}` tasks as {user}; name another user, or set `user.denylist` in a client's `options`")
    });
    Some(())
}

/// Asks for what the plugin of `driver` has to allow with `setting`.
fn require(
    clients: &mut Candidates<'_, '_, '_>,
    need: Need,
    (driver, setting): (&str, &str),
    what: impl FnOnce() -> String,
    refusal: impl Fn(&Drivers) -> Option<nix::Span>,
) -> Option<()> {
    let refusal = |client: &Client| refusal(&client.drivers).zip(Some("does not allow it"));
    let message = |_: &Candidates<'_, '_, '_>| {
        format!(
            "no client that can take this group allows {}, or {setting} in the `config` of a client's `{driver}` plugin",
            what()
        )
    };
    clients.require(need, refusal, message).then_some(())
}

fn need<T>(value: At<T>) -> Need {
    Need::new(&DENIED_BY_PLUGIN, value.origin)
}

fn privileged<'a>(clients: &mut Candidates<'_, '_, 'a>, config: Node<'a>) -> Option<()> {
    let key = config.get("privileged").as_written();
    let is_on = key.as_opt::<bool>().set().is_some_and(|it| *it) || strings(key).any(|text| *text == "true");
    let need = is_on.then(|| Need::new(&DENIED_BY_PLUGIN, key.origin()))?;
    let what = || "privileged containers; remove `privileged`".to_owned();
    require(clients, need, ("docker", "set `allow_privileged = true`"), what, |drivers| {
        drivers.docker.allows_privileged.place_if(|allows| !allows)
    })
}

fn added_capability(clients: &mut Candidates<'_, '_, '_>, driver: &str, written: At<&str>) -> Option<()> {
    let name = Some(capability(&written)).filter(|name| is_fixed(name) && !name.is_empty())?;
    let what = || format!("the capability {written}; remove it from `cap_add`");
    require(clients, need(written), (driver, "add it to `allow_caps`"), what, |drivers| {
        let allowed = match driver {
            "docker" => &drivers.docker.capabilities,
            "exec" => &drivers.exec_capabilities,
            "java" => &drivers.java_capabilities,
            _ => return None,
        };
        // Linux has about 40, so only a list that long can be all of them.
        allowed.place_if(|all| {
            !all.iter().any(|it| *it == name || it == "all") && (name != "all" || all.len() < 38)
        })
    })
}

fn runtime<'a>(clients: &mut Candidates<'_, '_, 'a>, config: Node<'a>) -> Option<()> {
    let name = strings(config.get("runtime")).find(|name| is_fixed(name))?;
    let what = || format!("the runtime {name}; remove `runtime`");
    require(clients, need(name), ("docker", "add it to `allow_runtimes`"), what, |drivers| {
        drivers.docker.runtimes.place_if(|all| all.iter().all(|it| it != *name))
    })
}

fn namespace<'a>(clients: &mut Candidates<'_, '_, 'a>, config: Node<'a>, key: &'static str) -> Option<()> {
    let stated = clients.cx.settings.nomad_version;
    let is_restricted = stated.unwrap_or(clients.cx.flavor.schema.nomad_version()) >= RESTRICTS_NAMESPACES;
    let mode = strings(config.get(key)).find(|mode| is_restricted && is_fixed(mode))?;
    let what = || format!("{mode} as `{key}` from Nomad 2.0.4 on; remove `{key}`");
    // Without `nomad-version`, the clients may be older.
    require(
        clients,
        need(mode).certain_if(stated.is_some()),
        ("docker", "add it to `allowed_modes`"),
        what,
        |drivers| {
            drivers.docker.allows_privileged.place_if(|allows| !allows)?;
            let (_, patterns) = drivers.docker.modes.iter().find(|(name, _)| *name == key)?;
            patterns.place_if(|all| !all.iter().any(|pattern| matches_glob(pattern, &mode)))
        },
    )
}

fn qemu<'a>(clients: &mut Candidates<'_, '_, 'a>, config: Node<'a>) {
    for path in strings(config.get("image_path")).filter(|path| is_fixed(path) && path.starts_with('/')) {
        let what = || format!("the image {path}; fetch it with an artifact");
        require(clients, need(path), ("qemu", "add its folder to `image_paths`"), what, |drivers| {
            let holds = |folder: &String| {
                !folder.starts_with('/')
                    || inside(&nix::normalize_path(&path), nix::normalize_path(folder).trim_end_matches('/'))
                        .is_some()
            };
            drivers.qemu_image_paths.place_if(|all| !all.iter().any(holds))
        });
    }
    for flag in strings(config.get("args")).filter(|flag| is_fixed(flag) && flag.trim().starts_with('-')) {
        let what = || format!("the flag {flag}; remove it");
        require(clients, need(flag), ("qemu", "add it to `args_allowlist`"), what, |drivers| {
            drivers.qemu_flags.place_if(|all| !all.is_empty() && all.iter().all(|it| it != *flag))
        });
    }
}

fn mounts<'a>(clients: &mut Candidates<'_, '_, 'a>, driver: &str, task: Task<'a>) -> Option<()> {
    let config = matches!(driver, "docker" | "podman").then(|| task.config().node())?;
    let mut in_store = Vec::new();
    for key in ["volumes", "mount", "mounts"] {
        each_string(config.get(key).as_written(), &mut |text| {
            in_store.extend(is_store_path(text).then_some(text.origin))
        });
    }
    let is_on_host = |mount: &TaskMount<'_>| {
        mount.kind == MountKind::Bind
            && (in_store.contains(&mount.source.origin) || is_outside_allocation(&mount.source))
    };
    let of_host = task.mounts().items.into_iter().filter(is_on_host);
    let mut all =
        Vec::from_iter(of_host.map(|mount| (mount.source.origin, "a mount from outside the allocation")));
    if driver == "docker" {
        all.extend(
            strings(config.get("volume_driver"))
                .filter(|it| is_fixed(it))
                .map(|it| (it.origin, "a `volume_driver`")),
        );
        let blocks = ["mount", "mounts"].into_iter().flat_map(|key| blocks(config.get(key)));
        let kinds = blocks.filter_map(|block| block.get("type").as_opt::<&str>().written_text());
        all.extend(
            kinds.filter(|kind| matches!(**kind, "" | "volume")).map(|kind| (kind.origin, "a Docker volume")),
        );
    }
    for (origin, what) in all {
        let what = || format!("{what}; use the group's `volume` with `volumeMounts`");
        require(
            clients,
            Need::new(&DENIED_BY_PLUGIN, origin),
            (driver, "set `volumes.enabled = true`"),
            what,
            |drivers| {
                let allows = if driver == "docker" {
                    &drivers.docker.allows_volumes
                } else {
                    &drivers.podman_allows_volumes
                };
                allows.place_if(|allows| !allows)
            },
        );
    }
    Some(())
}

/// An absolute path can get into the allocation only through a variable, such as its ID.
fn is_outside_allocation(source: &str) -> bool {
    let leaves = || from_task_folder("", source).is_some_and(|path| inside(&path, "../..").is_some());
    !source.contains("${") && (source.starts_with('/') || leaves())
}

//! A service's `connect`: which kind it is, and what each kind needs of the service and its group.

pub(super) mod gateway;
pub(super) mod inherited;
pub(super) mod proxy;

use super::{
    Cx,
    network::is_bridged,
    registry::rules,
    service::{NEEDS_CONSUL, Service},
};
use crate::job::{At, Node, Origin, View, effective::Group, views};

rules! {
    page = "job-specification/connect";

    /// Connect works on the group's network, so only a group's services can use it.
    CONNECT_IN_TASK_SERVICE = "connect-in-task-service", Validate, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; task.server.services = [ { connect.sidecarService = { }; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { connect.sidecarService = { }; } ];"#,
    }

    /// `connect` has exactly one of `native = true`, `sidecarService` and `gateway`, and a gateway has exactly one of
    /// `ingress`, `terminating` and `mesh`.
    NOT_ONE_CONNECT_KIND = "not-one-connect-kind", Validate, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; services = [ { connect = { }; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { connect.sidecarService = { }; } ];"#,
    }

    /// A group with a sidecar or a gateway has exactly one network, in `bridge` or `cni/*` mode. A gateway can also use
    /// `host` mode, if that is written out.
    UNSUITABLE_CONNECT_NETWORK = "unsuitable-connect-network", Validate, Error, Group {
        bad: "services = [ { connect.sidecarService = { }; } ];",
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { connect.sidecarService = { }; } ];"#,
    }

    /// The names of a service with a sidecar, and of its group, are in lower case. A variable that the server cannot
    /// replace counts as it is written.
    UPPER_CASE_CONNECT_NAME = "upper-case-connect-name", Validate, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; services = [ { name = "Web"; connect.sidecarService = { }; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { name = "web"; connect.sidecarService = { }; } ];"#,
    }

    /// A Connect native service and a mesh gateway need a `port`. A native service also needs `task`, unless the group
    /// has a network and only one task.
    INCOMPLETE_CONNECT_SERVICE = "incomplete-connect-service", Validate, Error, Group {
        bad: "networks = [ { port.http = { }; } ]; services = [ { connect.native = true; } ];",
        good: r#"networks = [ { port.http = { }; } ]; services = [ { port = "http"; connect.native = true; } ];"#,
    }

    /// A Connect native service has no proxy, so there is no task for `sidecarTask` to change.
    SIDECAR_TASK_IGNORED = "sidecar-task-ignored", Runtime, Warning, Group {
        bad: r#"services = [ { port = "80"; task = "server"; connect = { native = true; sidecarTask.user = "envoy"; }; } ];"#,
        good: r#"services = [ { port = "80"; task = "server"; connect.native = true; } ];"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) -> Option<()> {
    let Some(connect) = service.connect().as_written().known()? else {
        return proxy::exposed_checks(cx, service);
    };
    if let Some(provider) = service.provided_by("nomad") {
        let message =
            "`connect` needs Consul, and the service's `provider` is `\"nomad\"`; remove one of them";
        cx.report_key(&NEEDS_CONSUL, connect.origin, message)
            .related(provider.origin.value, "the provider is set here");
        return None;
    }
    if service.owner.is_some() {
        let message = "only a group's services can have `connect`; move the service to the group";
        cx.report_key(&CONNECT_IN_TASK_SERVICE, connect.origin, message);
        return None;
    }
    let native = Some(connect.native().as_written().or_default()?).filter(|native| native.value);
    let (sidecar, gateway) =
        (connect.sidecar_service().as_written().known()?, connect.gateway().as_written().known()?);
    let kinds = [native.map(|it| it.origin), sidecar.map(|it| it.origin), gateway.map(|it| it.origin)];
    exactly_one(
        cx,
        connect.node(),
        kinds,
        "`connect` needs exactly one of `native = true`, `sidecarService` and `gateway`",
    )?;
    if let Some(sidecar) = sidecar {
        network(cx, service.group, sidecar.origin, false);
        lower_case_names(cx, service);
        proxy::check(cx, service, sidecar);
        inherited::check(cx, service, sidecar);
    } else if let Some(gateway) = gateway {
        network(cx, service.group, gateway.origin, true);
        gateway::check(cx, service, *gateway);
    } else {
        needs_port(cx, service, "a Connect native service");
        native_task(cx, service);
        if let Some(task) = connect.sidecar_task().set() {
            let message = "a Connect native service has no proxy, so Nomad ignores `sidecarTask`; remove it";
            cx.report_key(&SIDECAR_TASK_IGNORED, task.origin, message);
        }
    }
    proxy::exposed_checks(cx, service)
}

/// The name of the task that Nomad adds for a group's service. `Some(None)` if it adds none.
pub(super) fn added_task<'a>(group: Group<'a>, service: views::Service<'a>) -> Option<Option<String>> {
    let connect = service.connect().inside();
    let gateway = connect.gateway().inside();
    let kinds = [
        ("proxy", connect.sidecar_service().as_written().is_set()?),
        ("ingress", gateway.ingress().as_written().is_set()?),
        ("terminating", gateway.terminating().as_written().is_set()?),
        ("mesh", gateway.mesh().as_written().is_set()?),
    ];
    let Some((kind, _)) = kinds.into_iter().find(|&(_, is_set)| is_set) else { return Some(None) };
    Some(Some(match *connect.sidecar_task().inside().name().as_written().or_default()? {
        "" => format!("connect-{kind}-{}", group.connect_name(service)?),
        name => name.to_owned(),
    }))
}

/// `Some` if exactly one of `kinds` is written in `block`.
fn exactly_one(
    cx: &mut Cx<'_, '_>,
    block: Node<'_>,
    kinds: [Option<Origin>; 3],
    message: &str,
) -> Option<()> {
    let mut written = kinds.into_iter().flatten();
    match (written.next(), written.next()) {
        (Some(_), None) => return Some(()),
        (Some(first), Some(second)) => {
            cx.report_key(&NOT_ONE_CONNECT_KIND, second, message).related(first.key, "this is set too")
        }
        (None, _) if block.children().any(|option| option.unseen_module().is_some()) => return None,
        (None, _) => cx.report_key(&NOT_ONE_CONNECT_KIND, block.origin(), message),
    };
    None
}

fn needs_port<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, what: &str) {
    if service.port().is_blank() == Some(true) {
        cx.report_key(&INCOMPLETE_CONNECT_SERVICE, service.origin(), format!("{what} needs a `port`"));
    }
}

fn network<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>, user: Origin, is_gateway: bool) -> Option<()> {
    let (what, modes) = match is_gateway {
        true => ("a gateway", "`\"bridge\"`, `\"host\"` or `\"cni/<name>\"`"),
        false => ("a sidecar", "`\"bridge\"` or `\"cni/<name>\"`"),
    };
    match &group.networks().all_written()?[..] {
        [] => {
            group.networks().node().closed()?;
            let message =
                format!("{what} needs a network; give the group `networks = [ {{ mode = \"bridge\"; }} ];`");
            cx.report_key(&UNSUITABLE_CONNECT_NETWORK, user, message);
        }
        [network] => {
            let mode =
                network.mode().or("").filter(|mode| !(is_bridged(mode) || is_gateway && **mode == "host"))?;
            if mode.is_default {
                let message = format!("{what} needs the network's `mode` to be set to {modes}");
                cx.report_key(&UNSUITABLE_CONNECT_NETWORK, user, message)
                    .related(network.origin.key, "this has no `mode`");
            } else {
                let message = format!("{what} cannot use the network mode {mode}; write {modes}");
                cx.report(&UNSUITABLE_CONNECT_NETWORK, mode.origin, message)
                    .related(user.key, "needed for this");
            }
        }
        networks @ [_, second, ..] => {
            let message =
                format!("{what} needs exactly one network, and the group has {}; merge them", networks.len());
            cx.report_key(&UNSUITABLE_CONNECT_NETWORK, user, message)
                .related(second.origin.key, "the second one");
        }
    }
    Some(())
}

fn lower_case_names<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) -> Option<()> {
    let has_upper_case = |name: &str| name.chars().any(char::is_uppercase);
    let written: At<&str> = service.name().as_written().or_if_empty("")?;
    if let Some(group) = service.group.name().set().filter(|name| has_upper_case(name)) {
        let message = format!("a group with a sidecar needs a name in lower case, not {group}");
        cx.report(&UPPER_CASE_CONNECT_NAME, group.origin, message);
        if written.is_default {
            return None;
        }
    }
    let name = service.group.connect_name(*service).filter(|name| has_upper_case(name))?;
    let fix = (name == *written && !name.contains('$'))
        .then(|| cx.respell(written.origin.value, &name, &name.to_lowercase()));
    let message = format!(
        "a service with a sidecar needs a `name` in lower case, not `{}`",
        nix::spelling::quote_short(&name)
    );
    cx.report(&UPPER_CASE_CONNECT_NAME, written.origin, message).fix(fix.flatten());
    Some(())
}

fn native_task<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) -> Option<()> {
    service.task().is_blank().filter(|&is_blank| is_blank)?;
    let (group, tasks) = (service.group, service.group.task().all()?);
    let reason = if group.networks().is_empty()? {
        "no network"
    } else if tasks.len() > 1 {
        "several tasks"
    } else {
        // Nomad counts the proxies that it has added so far. A task with a `kind` may stand in for one.
        tasks.first()?.kind().is_blank().filter(|&is_blank| is_blank)?;
        let mut earlier =
            group.services().all()?.into_iter().take_while(|other| other.origin != service.origin());
        earlier.find(|other| matches!(added_task(group, other.value), Some(Some(_))))?;
        "a proxy beside its task"
    };
    let message = format!("a Connect native service needs `task` when the group has {reason}");
    cx.report_key(&INCOMPLETE_CONNECT_SERVICE, service.origin(), message);
    Some(())
}

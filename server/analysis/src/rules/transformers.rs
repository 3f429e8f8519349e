//! What nix-nomad refuses, or gets wrong, while it turns a job into JSON.

use schema::Dialect;

use super::{Cx, registry::rules};
use crate::{
    base::Severity,
    job::views::{Job, NetworkResource, PeriodicConfig, Task},
};

rules! {
    page = "https://github.com/tristanpemble/nix-nomad";

    /// `cron` is the old form of `crons`, and nix-nomad throws when a job has both.
    CRON_AND_CRONS = "cron-and-crons", Nix, Error, Job {
        bad: r#"type = "batch"; periodic = { cron = "0 3 * * *"; crons = [ "0 4 * * *" ]; };"#,
        good: r#"type = "batch"; periodic.crons = [ "0 3 * * *" "0 4 * * *" ];"#,
    }

    /// A label is under both `port` and `reservedPorts`, and nix-nomad throws. `port.<label>.static` alone reserves it.
    PORT_ALSO_RESERVED = "port-also-reserved", Nix, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; port.http.to = 80; reservedPorts.http.static = 8080; } ];"#,
        good: r#"networks = [ { mode = "bridge"; port.http = { static = 8080; to = 80; }; } ];"#,
    }

    /// An entry of `reservedPorts` has no number to reserve, and nix-nomad throws.
    RESERVED_PORT_WITHOUT_STATIC = "reserved-port-without-static", Nix, Error, Group {
        bad: r#"networks = [ { mode = "bridge"; reservedPorts.http.to = 80; } ];"#,
        good: r#"networks = [ { mode = "bridge"; port.http.to = 80; } ];"#,
    }

    /// An identity without a name, or named `default`, is the task's default one. nix-nomad throws on a second.
    TWO_DEFAULT_IDENTITIES = "two-default-identities", Nix, Error, Task {
        bad: "identities = [ { env = true; } { file = true; } ];",
        good: "identities = [ { env = true; file = true; } ];",
    }

    /// A task has one scaling policy for CPU and one for memory. nix-nomad throws on a second, and on a `type` under
    /// `scaling.cpu` or `scaling.mem` that is not that policy's own.
    CONFLICTING_TASK_SCALING = "conflicting-task-scaling", Nix, Error, Task {
        bad: r#"scaling.cpu = { type = "vertical_mem"; max = 500; };"#,
        good: "scaling.mem.max = 500;",
    }

    /// Before August 2026, nix-nomad emits everything under `port` as a dynamic port, so Nomad picks a random number
    /// whatever `static` says. Write the port under `reservedPorts`. When the revision of nix-nomad is not
    /// recognised, this is only advice.
    STATIC_PORT_IGNORED = "static-port-ignored", Runtime, Warning, LegacyFile {
        bad: r#"{ job.dns.group.app = { networks = [ { port.dns.static = 53; } ]; task.t = { driver = "exec"; config.command = "true"; }; }; }"#,
        good: r#"{ job.dns.group.app = { networks = [ { reservedPorts.dns.static = 53; } ]; task.t = { driver = "exec"; config.command = "true"; }; }; }"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    let is_current = cx.flavor.schema.dialect() == Dialect::Current;
    if is_current {
        cron_and_crons(cx, job.periodic().inside());
    }
    for group in job.group().iter() {
        // nix-nomad transforms a `sidecarTask` whether Nomad uses it or not.
        let sidecars =
            group.services().iter().chain(group.task().iter().flat_map(|task| task.services().iter()));
        let sidecars = sidecars.map(|service| service.connect().inside().sidecar_task().inside().resources());
        let resources = group.task().iter().map(|task| task.resources()).chain(sidecars);
        let task_networks = resources.flat_map(|resources| resources.inside().networks().iter());
        for network in group.networks().iter().chain(task_networks) {
            match cx.flavor.static_ports_work {
                Some(true) if cx.flavor.fork.is_some_and(|fork| !fork.checks_reserved_ports) => {}
                Some(true) => reserved_ports(cx, *network),
                known => static_ports(cx, *network, known.is_some()),
            }
        }
        for task in group.task().iter().filter(|_| is_current) {
            default_identities(cx, *task);
            scaling_policies(cx, *task);
        }
    }
}

fn cron_and_crons<'a>(cx: &mut Cx<'_, 'a>, periodic: PeriodicConfig<'a>) -> Option<()> {
    let (cron, crons) = (periodic.cron().partial().set()?, periodic.crons().node());
    if !crons.value()?.is_null() {
        cx.report_key(
            &CRON_AND_CRONS,
            cron.origin,
            "`cron` and `crons` cannot both be set; move this schedule into `crons`",
        )
        .related(crons.origin().key, "`crons` is set here");
    }
    Some(())
}

fn reserved_ports<'a>(cx: &mut Cx<'_, 'a>, network: NetworkResource<'a>) {
    for (label, port) in network.reserved_ports().entries() {
        if let (Some(other), Some(true)) = (network.port().get(*label).set(), port.is_set()) {
            let message = format!(
                "the port {label} is under both `port` and `reservedPorts`; keep it under `port`, with `static`"
            );
            cx.report_key(&PORT_ALSO_RESERVED, label.origin, message)
                .related(other.origin.key, "also defined here");
        } else if port.inside().r#static().is_set() == Some(false) {
            let message =
                format!("the reserved port {label} has no `static`; give it one, or move it to `port`");
            cx.report_key(&RESERVED_PORT_WITHOUT_STATIC, label.origin, message);
        }
    }
}

fn static_ports<'a>(cx: &mut Cx<'_, 'a>, network: NetworkResource<'a>, is_certain: bool) {
    for (label, port) in network.port().entries() {
        let Some(number) = port.inside().r#static().set().filter(|number| number.value > 0) else { continue };
        let (which, severity) = if is_certain {
            ("this revision", Severity::Warning)
        } else {
            ("the legacy dialect", Severity::Info)
        };
        let fix = cx.key(label.origin.key).and_then(|key| key.move_over("port", "reservedPorts"));
        let label = nix::spelling::attribute(*label);
        let message = format!(
            "{which} of nix-nomad ignores `static` under `port`, so Nomad picks a random port, not {number}; write `reservedPorts.{label}` for `port.{label}`"
        );
        cx.report_key(&STATIC_PORT_IGNORED, number.origin, message).severity(severity).fix(fix);
    }
}

fn default_identities<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    let mut defaults = task
        .identities()
        .iter()
        .filter(|identity| identity.name().as_written().or_default().is_some_and(|name| *name == "default"));
    let first = defaults.next()?;
    for other in defaults {
        let message =
            "the task already has a default identity; merge the two, or give this one another `name`";
        cx.report(&TWO_DEFAULT_IDENTITIES, other.name().node().origin(), message)
            .related(first.origin.key, "the first one");
    }
    Some(())
}

fn scaling_policies<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) {
    let scaling = task.scaling().inside();
    for (option, own_type, policy) in
        [("cpu", "vertical_cpu", scaling.cpu()), ("mem", "vertical_mem", scaling.mem())]
    {
        if let Some(written) = policy.inside().r#type().set().filter(|written| written.value != own_type) {
            let message =
                format!("the type of `scaling.{option}` is `\"{own_type}\"`, not {written}; remove `type`");
            cx.report(&CONFLICTING_TASK_SCALING, written.origin, message);
        }
        let listed = task
            .scalings()
            .iter()
            .filter(|policy| policy.r#type().set().is_some_and(|written| written.value == own_type));
        let mut policies = listed.chain(policy.set());
        let Some(first) = policies.next() else { continue };
        for other in policies {
            let message =
                format!("the task already has a `{own_type}` policy; keep one, under `scaling.{option}`");
            cx.report_key(&CONFLICTING_TASK_SCALING, other.origin, message)
                .related(first.origin.key, "the other one");
        }
    }
}

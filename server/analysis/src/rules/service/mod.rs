//! `services`, of groups and of tasks.

pub(super) mod addresses;
pub(super) mod checks;
pub(super) mod consul;
pub(super) mod names;
pub(super) mod reach;
mod url;

use std::ops::Deref;

use nix::spelling;

use super::{Cx, connect, registry::rules, table::Row};
use crate::{
    base::Severity,
    job::{
        At,
        effective::{Group, Task},
        views::{self, Job},
    },
};

rules! {
    page = "job-specification/service";

    /// All services of a group and of its tasks register in one place. A service without `provider` goes to Consul.
    MIXED_SERVICE_PROVIDERS = "mixed-service-providers", Validate, Error, Group {
        bad: r#"services = [ { name = "web"; provider = "nomad"; } { name = "admin"; } ];"#,
        good: r#"services = [ { name = "web"; provider = "nomad"; } { name = "admin"; provider = "nomad"; } ];"#,
    }

    /// Nomad's own service discovery has plain `http` and `tcp` checks, with no warning state and no thresholds, and it
    /// has no service mesh.
    NEEDS_CONSUL = "needs-consul", Validate, Error, Group {
        bad: r#"services = [ { provider = "nomad"; port = "9090"; checks = [ { type = "grpc"; interval = minute; timeout = second; } ]; } ];"#,
        good: r#"services = [ { provider = "nomad"; port = "9090"; checks = [ { type = "tcp"; interval = minute; timeout = second; } ]; } ];"#,
    }

    /// The `task` of a group's service or check is one of the group's tasks, or one that Connect adds. Nomad refuses any
    /// other when a check or Connect native uses it. Where nothing does, this is a warning.
    UNKNOWN_SERVICE_TASK = "unknown-service-task", Validate, Error, Group {
        bad: r#"services = [ { task = "sever"; checks = [ { type = "script"; command = "true"; interval = minute; timeout = second; } ]; } ];"#,
        good: r#"services = [ { task = "server"; checks = [ { type = "script"; command = "true"; interval = minute; timeout = second; } ]; } ];"#,
    }

    /// A service that is written in a task belongs to that task, and cannot name another.
    SERVICE_OF_OTHER_TASK = "service-of-other-task", Validate, Error, Task {
        bad: r#"services = [ { task = "logs"; } ];"#,
        good: "services = [ { } ];",
    }
}

const ON_UPDATE: &[&str] = &["require_healthy", "ignore_warnings", "ignore"];

/// A service in its group, and in its task if it has one. It has all the accessors of the service as written.
#[derive(Clone, Copy)]
pub(super) struct Service<'a> {
    pub(super) group: Group<'a>,
    pub(super) owner: Option<Task<'a>>,
    view: views::Service<'a>,
}

impl<'a> Deref for Service<'a> {
    type Target = views::Service<'a>;

    fn deref(&self) -> &views::Service<'a> {
        &self.view
    }
}

impl<'a> Service<'a> {
    fn all_in(group: Group<'a>) -> impl Iterator<Item = Service<'a>> {
        let of_tasks =
            group.tasks().flat_map(|task| task.services().iter().map(move |view| (Some(task), view)));
        let own = group.services().iter().map(|view| (None, view));
        own.chain(of_tasks).map(move |(owner, view)| Service { group, owner, view: view.value })
    }

    /// The provider, if it is known to be `name`.
    pub(super) fn provided_by(self, name: &str) -> Option<At<&'a str>> {
        self.provider().or_default().filter(|provider| provider.value == name)
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    for group in job.groups() {
        for service in Service::all_in(group) {
            cx.table(
                &[*service],
                &[
                    Row::empty_or_one_of(views::Service::provider, &["consul", "nomad"]),
                    Row::empty_or_one_of(
                        views::Service::address_mode,
                        &["auto", "host", "driver", "alloc", "alloc_ipv6"],
                    ),
                    Row::empty_or_one_of(views::Service::on_update, ON_UPDATE),
                ],
            );
            if service.provided_by("consul").is_some() {
                cx.table(
                    &[*service],
                    &[Row::empty_or_one_of(
                        views::Service::kind,
                        &["api-gateway", "ingress-gateway", "mesh-gateway", "terminating-gateway"],
                    )],
                );
            }
            names::check(cx, service);
            task(cx, service);
            checks::check(cx, service);
            connect::check(cx, service);
            addresses::check(cx, service);
            consul::check(cx, service);
        }
        names::duplicates(cx, group);
        mixed_providers(cx, group);
        connect::proxy::check_group(cx, group);
    }
}

fn mixed_providers<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let first = |name| Service::all_in(group).find_map(|service| service.provided_by(name));
    let (nomad, consul) = (first("nomad")?, first("consul")?);
    let message =
        format!("a group's services share one `provider`, but one has {nomad} and another {consul}");
    cx.report(&MIXED_SERVICE_PROVIDERS, nomad.origin, message)
        .related(consul.origin.value, "this goes to Consul");
    Some(())
}

fn task<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) -> Option<()> {
    let named = service.task().set().filter(|named| !named.is_empty())?;
    if let Some(owner) = service.owner {
        owner.name().set().filter(|own| own.value != named.value)?;
        let message =
            format!("a task's service cannot belong to {named}; remove `task`, or move the service there");
        cx.report(&SERVICE_OF_OTHER_TASK, named.origin, message);
        return Some(());
    }
    let is_used = service.checks().iter().any(|check| check.task().is_blank() == Some(true))
        || service.connect().inside().native().set().is_some_and(|native| native.value);
    unknown_task(cx, service.group, named, if is_used { Severity::Error } else { Severity::Warning })
}

fn unknown_task<'a>(
    cx: &mut Cx<'_, 'a>,
    group: Group<'a>,
    named: At<&'a str>,
    severity: Severity,
) -> Option<()> {
    if group.tasks().any(|task| task.name().set().is_some_and(|name| name.value == named.value)) {
        return None;
    }
    let mut tasks = Vec::new();
    for task in group.task().all_written()? {
        tasks.push(task.name().set()?.value.to_owned());
    }
    for service in group.services().all_written()? {
        tasks.extend(connect::added_task(group, *service)?);
    }
    if tasks.iter().any(|task| task == named.value) {
        return None;
    }
    let (advice, fix) = suggest(cx, named, tasks.iter().map(String::as_str));
    let message = format!("the group has no task {named}{}", advice.unwrap_or_default());
    cx.report(&UNKNOWN_SERVICE_TASK, named.origin, message)
        .severity(severity)
        .fix(fix)
        .unless_added_by(group.task().node().unseen_module());
    Some(())
}

/// The end of a message that says which of `names` to write for `written`, and the fix if one is close.
fn suggest<'n>(
    cx: &Cx<'_, '_>,
    written: At<&str>,
    names: impl Iterator<Item = &'n str> + Clone,
) -> (Option<String>, Option<crate::base::Fix<nix::Span>>) {
    let meant = spelling::closest(*written, names.clone());
    let choices: Vec<_> = meant.map_or_else(|| names.take(8).collect(), |meant| vec![meant]);
    let advice = (!choices.is_empty()).then(|| format!("; write {}", super::table::alternatives(&choices)));
    (advice, meant.and_then(|meant| cx.respell(written.origin.value, *written, meant)))
}

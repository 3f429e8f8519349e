//! The names of services and checks, and what a check gets from its service.

use std::borrow::Cow;

use super::{Hole, Node, Provenance, Value, inheritance::inherit};
use crate::job::{
    Many, View,
    effective::{Group, Task},
    views::{Job, Service},
};

/// Fills in each name as the server does. `job` is the copy of `view`.
pub(super) fn name_all(view: Job<'_>, job: &mut Node) {
    for group in view.groups() {
        let key = group.node().name();
        // All that a name can be made of, besides its task's name.
        let inputs = |owner: &Node| ["id", "name", "meta"].map(|name| owner.get(name).cloned());
        let of_group = job.at(&["group", key]).map(inputs).into_iter().flatten();
        let scope: Vec<_> = inputs(job).into_iter().chain(of_group).flatten().collect();
        let Some(copy) = job.at_mut(&["group", key]) else { continue };
        name_each(group, None, group.services(), copy, &scope);
        for task in group.tasks() {
            let Some(copy) = copy.at_mut(&["task", task.node().name()]) else { continue };
            let scope: Vec<_> = scope.iter().chain(copy.get("name")).cloned().collect();
            name_each(group, Some(task), task.services(), copy, &scope);
        }
    }
}

fn name_each<'a>(
    group: Group<'a>,
    task: Option<Task<'a>>,
    services: Many<'a, Service<'a>>,
    owner: &mut Node,
    scope: &[Node],
) {
    for (view, service) in services.node().children().zip(owner.each_mut("services")) {
        let Some(view) = view.as_opt::<Service<'a>>().set() else { continue };
        rename(service, group.service_name(*view, task), scope);
        let check_name = match service.text("name") {
            Some(name) => format!("service: {name:?} check").as_str().into(),
            None => unknown("check name", &Vec::from_iter(service.get("name"))),
        };
        for check in service.each_mut("checks").filter(|check| check.lacks("name")) {
            check.put("name", check.implies(Provenance::Default, Value::clone(&check_name)));
        }
        let has_proxy =
            ["sidecarService", "gateway"].iter().any(|kind| service.at(&["connect", kind]).is_some());
        if has_proxy && task.is_none() {
            rename(service, group.connect_name(*view), scope);
        }
    }
}

fn rename(service: &mut Node, name: Option<Cow<'_, str>>, scope: &[Node]) {
    let written = service.get("name").filter(|name| !name.value.is_zero());
    let value = match (name, written.map(|name| &name.value)) {
        (Some(name), _) => (*name).into(),
        (None, Some(Value::Text(text))) if !text.text.contains("${") => return,
        (None, _) => unknown("service name", &Vec::from_iter(written.into_iter().chain(scope))),
    };
    let name = match written {
        Some(written) => Node { value, ..written.clone() },
        None => service.implies(Provenance::Default, value),
    };
    service.put("name", name);
}

/// Without a hole among `inputs`, it is the cluster or unseen code that decides.
fn unknown(what: &str, inputs: &[&Node]) -> Value {
    Value::Unknown(Hole::derived(what, inputs).unwrap_or_else(|| {
        Hole::named(
            None,
            "a name that Nomad fills in",
            inputs.first().map_or(nix::Span::NONE, |input| input.made_at),
        )
    }))
}

/// `task` is the name of the task that has the service, if it is not a group's.
pub(super) fn hand_down(service: &mut Node, task: Option<&Node>) {
    // The server takes a task named `group` for the group.
    if let Some(task) = task.filter(|task| service.lacks("task") && task.as_str() != Some("group")) {
        service.put("task", task.inherited());
    }
    if let Some(sidecar) = service.at_mut(&["connect", "sidecarTask"]) {
        sidecar.or_default("resources", Value::empty_set());
        sidecar.or_default("logs", Value::empty_set());
    }
    let restart = service.get("checkRestart").cloned();
    let on_update = match service.get("onUpdate").filter(|mode| !mode.value.is_zero()) {
        Some(mode) => Some(mode.inherited()),
        None => crate::job::defaults::of("Service", "onUpdate")
            .and_then(|row| row.value(Default::default()))
            .map(|mode| service.implies(Provenance::Default, mode)),
    };
    let outer = [("onUpdate", on_update), ("task", service.get("task").map(Node::inherited))];
    for check in service.each_mut("checks") {
        if task.is_some() {
            check.take("task");
        }
        for (name, value) in &outer {
            if let Some(value) = value.as_ref().filter(|_| check.lacks(name)) {
                check.put(name, value.clone());
            }
        }
        if let Some(own) = check.get_mut("checkRestart").and_then(Node::entries_mut) {
            own.retain(|name, option| name == "grace" || !option.value.is_zero());
        }
        inherit(check, "checkRestart", restart.as_ref());
        for name in ["successBeforePassing", "failuresBeforeCritical", "failuresBeforeWarning"] {
            if check.get(name).and_then(Node::as_int).is_some_and(|count| count < 0) {
                check.take(name);
            }
        }
    }
}

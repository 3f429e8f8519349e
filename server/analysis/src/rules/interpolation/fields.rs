//! The strings outside `config`, in which a client replaces the names that it knows and leaves the rest.

use nix::eval::Kind;

use super::{NOT_EXPANDED, missing::Missing};
use crate::{
    base::Severity,
    job::{
        At, Node, Partial, View,
        effective::Task,
        runtime::{
            Phase, Variables, catalog,
            expanded::{self, Expanded, Reader},
            references,
        },
        views::{Service, ServiceCheck, SidecarTask},
    },
    rules::Cx,
};

pub(super) fn of_group<'a>(cx: &mut Cx<'_, 'a>, variables: &Variables<'a>) {
    let group = variables.group;
    for network in group.networks().iter() {
        options(cx, variables, *network, |_| true);
    }
    for service in group.services().iter() {
        self::service(cx, variables, *service);
    }
    // A job's `meta` reaches all groups, and may be meant for one of them.
    let is_alone = group.job.groups().nth(1).is_none();
    for meta in [group.meta()].into_iter().chain(is_alone.then(|| group.job.meta())) {
        each_string(meta.node(), &mut |text| {
            let some_task_has = |name: &str| {
                !group.task().are_all_known_as_written()
                    || group
                        .tasks()
                        .any(|task| Missing::find(&Variables::of_task(task), name, Phase::Meta).is_none())
            };
            string(cx, variables, text, Phase::Meta, Reader::Program, some_task_has);
        });
    }
}

pub(super) fn of_sidecar<'a>(cx: &mut Cx<'_, 'a>, sidecar: SidecarTask<'a>, variables: &Variables<'a>) {
    options(cx, variables, sidecar, |_| true);
}

pub(super) fn of_task<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, variables: &Variables<'a>) {
    options(cx, variables, *task, |it| it.phase == Phase::Meta);
    for entry in task.env().node().children() {
        let extends_hosts = |name: &str| name == entry.name() && variables.inherits_host();
        each_string(entry, &mut |text| {
            string(cx, variables, text, Phase::Env, Reader::Program, extends_hosts)
        });
    }
    for artifact in task.artifacts().iter() {
        options(cx, variables, *artifact, |_| true);
    }
    for template in task.templates().iter() {
        options(cx, variables, *template, |_| true);
    }
    for mount in task.volume_mounts().iter() {
        options(cx, variables, *mount, |_| true);
    }
    for service in task.services().iter() {
        self::service(cx, variables, *service);
    }
}

fn service<'a>(cx: &mut Cx<'_, 'a>, variables: &Variables<'a>, service: Service<'a>) {
    if let Some(name) = service.name().partial().set() {
        let reader = if variables.task.is_some() { Reader::Validator } else { Reader::Nomad };
        let is_replaced = |name: &str| ["JOB", "TASKGROUP", "TASK", "BASE"].contains(&name);
        cx.assuming_valid(name, |cx| string(cx, variables, name, Phase::Setup, reader, is_replaced));
    }
    options(cx, variables, service, |it| it.option != "name");
    let sidecar = service.connect().inside().sidecar_service().inside();
    options(cx, variables, sidecar, |_| true);
    for check in service.checks().iter() {
        options(cx, variables, *check, |it| it.option != "name" && it.reader != Reader::Shell);
        script(cx, variables, service, *check);
    }
}

fn script<'a>(
    cx: &mut Cx<'_, 'a>,
    variables: &Variables<'a>,
    service: Service<'a>,
    check: ServiceCheck<'a>,
) -> Option<()> {
    check.command().partial().set()?;
    let of_named_task;
    let variables = if variables.task.is_some() {
        variables
    } else {
        of_named_task = expanded::script_variables(variables.group, service, check)?;
        &of_named_task
    };
    options(cx, variables, check, |it| it.reader == Reader::Shell);
    Some(())
}

/// Checks those of the block's expanded options that are `wanted`.
fn options<'a, V: View<'a>>(
    cx: &mut Cx<'_, 'a>,
    variables: &Variables<'a>,
    block: V,
    wanted: fn(&Expanded) -> bool,
) {
    for Expanded { option, phase, reader } in expanded::options(V::BLOCK).filter(wanted) {
        each_string(block.node().option(option), &mut |text| {
            string(cx, variables, text, phase, reader, |_| false)
        });
    }
}

fn string<'a>(
    cx: &mut Cx<'_, 'a>,
    variables: &Variables<'a>,
    text: At<Partial<'a>>,
    phase: Phase,
    reader: Reader,
    is_excused: impl Fn(&str) -> bool,
) {
    for reference in references::plain(text.text()) {
        let name = reference.name;
        let Some(missing) = Missing::find(variables, name, phase).filter(|_| !is_excused(name)) else {
            continue;
        };
        let is_shouted = name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        let severity = match reader {
            Reader::Validator if !missing.may_be_on_host => Severity::Error,
            Reader::Validator => Severity::Warning,
            _ if catalog::is_nomads(name) => Severity::Warning,
            Reader::Shell => continue,
            _ if missing.is_explained() || reader == Reader::Nomad && !missing.may_be_on_host => {
                Severity::Warning
            }
            _ if is_shouted && !missing.may_be_on_host => Severity::Info,
            _ => continue,
        };
        let effect = match reader {
            Reader::Validator => {
                format!("`${{{name}}}` stays in the service's name, so the task cannot start")
            }
            _ if missing.is_explained() => format!("`${{{name}}}` is left as literal text"),
            _ => format!("`{name}` is not defined here, so `${{{name}}}` stays as literal text"),
        };
        let advice = "write the value, or a variable that Nomad sets";
        missing
            .report(cx, &NOT_EXPANDED, (text, &reference), &effect, advice)
            .severity(severity)
            .unless_added_by(variables.unseen_module());
    }
}

/// Visits the known strings in a value of any shape. What is unknown in it leaves the job complete.
pub(in crate::rules) fn each_string<'a>(node: Node<'a>, visit: &mut impl FnMut(At<Partial<'a>>)) {
    each_node(node, &mut |node| {
        if node.peek().is_some_and(|value| matches!(value.kind, Kind::Str(_))) {
            node.as_opt().set().into_iter().for_each(&mut *visit);
        }
    });
}

pub(super) fn each_node<'a>(node: Node<'a>, visit: &mut impl FnMut(Node<'a>)) {
    fn walk<'a>(node: Node<'a>, depth: usize, visit: &mut impl FnMut(Node<'a>)) {
        visit(node);
        if depth < 12 && node.peek().is_some_and(|value| matches!(value.kind, Kind::List(_) | Kind::Attrs(_)))
        {
            node.children().for_each(|child| walk(child, depth + 1, visit));
        }
    }
    walk(node, 0, visit);
}

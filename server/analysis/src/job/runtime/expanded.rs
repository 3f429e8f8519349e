//! The options outside `config` in which a client replaces each `${name}` that it knows.

use super::{Phase, Variables};
use crate::job::{
    effective::Group,
    views::{Service, ServiceCheck},
};

/// Who gets the string once Nomad has expanded it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    /// Nomad, which has no use for a `${…}` that is left.
    Nomad,
    /// Nomad, which then refuses to start the task.
    Validator,
    /// A program that may expand it further.
    Program,
    /// Most likely a shell.
    Shell,
}

/// An option whose strings are expanded, at whatever depth they lie in it.
#[derive(Clone, Copy)]
pub(crate) struct Expanded {
    pub(crate) option: &'static str,
    pub(crate) phase: Phase,
    pub(crate) reader: Reader,
}

/// The expanded options of the block that the schema calls `block`.
pub(crate) fn options(block: &str) -> impl Iterator<Item = Expanded> {
    use Phase::{Env, Launch, Meta, Setup};
    use Reader::{Nomad, Program, Shell};

    let rows: &[(&[&str], Phase, Reader)] = match block {
        "Job" | "TaskGroup" => &[(&["meta"], Meta, Program)],
        "Task" | "SidecarTask" => &[(&["meta"], Meta, Program), (&["env"], Env, Program)],
        "NetworkResource" => &[(&["hostname", "dns", "cni"], Setup, Nomad)],
        "TaskArtifact" => &[(&["source", "destination", "options", "headers"], Setup, Nomad)],
        "Template" => &[(&["source", "destination"], Setup, Nomad)],
        "VolumeMount" => &[(&["destination"], Setup, Nomad)],
        "Service" => &[
            (&["name"], Setup, Nomad),
            (&["address", "taggedAddresses"], Launch, Nomad),
            (&["tags", "canaryTags", "meta", "canaryMeta"], Launch, Program),
        ],
        "ConsulSidecarService" => &[(&["tags"], Launch, Program)],
        "ServiceCheck" => &[
            (&["name", "path", "header", "grpcService"], Launch, Program),
            (&["command", "args"], Launch, Shell),
        ],
        _ => &[],
    };
    rows.iter().flat_map(|&(options, phase, reader)| {
        options.iter().map(move |&option| Expanded { option, phase, reader })
    })
}

/// A group's script check has the variables of the task that it runs in.
pub(crate) fn script_variables<'a>(
    group: Group<'a>,
    service: Service<'a>,
    check: ServiceCheck<'a>,
) -> Option<Variables<'a>> {
    let name = check.task().or_inherit(service.task()).set()?;
    let task = group.tasks().find(|task| task.name().set().is_some_and(|own| own.value == name.value))?;
    Some(Variables::of_task(task))
}

//! Walks the values of a job, and says what Nomad does with each.

use std::{ops::Range, slice};

use nix::{Span, eval::Kind as ValueKind, syntax::ir::Run};
use schema::{Schema, Type};

use crate::job::{
    Node, View,
    runtime::{Phase, Variables, expanded},
    views::{ConsulUpstream, Job, Service, ServiceCheck, Template},
};

/// A free-form value may hold itself.
const MOST_STEPS: usize = 24;

/// Visits the known scalars of `job`, and the keys of its sets that are not those of labelled blocks.
pub(crate) fn each<'a>(schema: &'static Schema, job: Job<'a>, visit: &mut dyn FnMut(&Field<'_, 'a>)) {
    let groups: Vec<_> = job.groups().map(Variables::of_group).collect();
    let mut walk = Walk { schema, visit, path: Vec::new(), blocks: Vec::new() };
    walk.block(job, &groups);
    for scope in &groups {
        let group = ["group", scope.group.node().name()];
        walk.path = group.to_vec();
        walk.block(*scope.group, slice::from_ref(scope));
        for task in scope.group.tasks() {
            walk.path = [group, ["task", task.node().name()]].concat();
            walk.block(*task, &[Variables::of_task(task)]);
        }
    }
}

pub(crate) struct Field<'f, 'a> {
    /// The option that holds it.
    pub(crate) option: &'static str,
    /// The names that lead to it from the job. Lists add none.
    pub(crate) path: &'f [&'a str],
    /// A string's text, a key's name, or another scalar as Nix source.
    pub(crate) text: &'f str,
    /// The key, or the expression that made the value.
    pub(crate) span: Span,
    pub(crate) is_key: bool,
    pub(crate) usage: Usage<'a>,
    /// Where its names are looked up. What the job itself sets reaches each of its groups.
    pub(crate) scopes: &'f [Variables<'a>],
    runs: &'a [Run],
}

impl Field<'_, '_> {
    /// When Nomad replaces each `${name}` in it, if it does.
    pub(crate) fn expanded_in(&self) -> Option<Phase> {
        match self.usage {
            Usage::Expanded(phase) => Some(phase),
            Usage::Service(ServiceUse::Registration(_)) => {
                expanded::options("Service").find(|it| it.option == self.option).map(|it| it.phase)
            }
            _ => None,
        }
    }

    /// The offset at which each part of a string starts, and where that part is written.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (usize, Span)> {
        self.runs.iter().filter(|run| run.source.is_written()).map(|run| (run.at as usize, run.source))
    }

    /// Where `range` of the text starts, as far as it is written in one piece.
    pub(crate) fn start_of(&self, range: &Range<usize>) -> Option<Span> {
        let next = self.runs.partition_point(|run| run.at as usize <= range.start);
        let run = self.runs[..next].last().filter(|run| run.verbatim && run.source.is_written())?;
        let start = run.source.start + range.start as u32 - run.at;
        let run_end = self.runs.get(next).map_or(self.text.len(), |next| next.at as usize);
        Some(Span { start, end: start + (range.end.min(run_end) - range.start) as u32, ..run.source })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Port,
    Volume,
    Task,
    /// The only kind that jobs share.
    Service,
    /// An `env` or `meta` key, a line of a template, a secret or an identity.
    Variable,
}

#[derive(Clone, Copy)]
pub(crate) enum Usage<'a> {
    Defines(Kind),
    /// The text from that offset on is a name.
    Names(Kind, usize),
    Service(ServiceUse<'a>),
    /// Nomad replaces each `${name}`.
    Expanded(Phase),
    /// Nomad reads it as an HCL template.
    Config,
    Template(Template<'a>),
    /// What a constraint, an affinity or a spread looks at.
    Attribute {
        of_device: bool,
    },
    Other,
}

/// What holds a service's name.
#[derive(Clone, Copy)]
pub(crate) enum ServiceUse<'a> {
    Registration(Service<'a>),
    Upstream(ConsulUpstream<'a>),
    Linked,
    Ingress,
}

struct Walk<'v, 'a> {
    schema: &'static Schema,
    visit: &'v mut dyn FnMut(&Field<'_, 'a>),
    path: Vec<&'a str>,
    /// The blocks around the current value, the innermost last.
    blocks: Vec<Node<'a>>,
}

impl<'a> Walk<'_, 'a> {
    fn block<V: View<'a>>(&mut self, view: V, scopes: &[Variables<'a>]) {
        if let Some(block) = self.schema.block_named(V::BLOCK) {
            self.options(view.node(), block, scopes);
        }
    }

    fn options(&mut self, node: Node<'a>, block: &'static schema::Block, scopes: &[Variables<'a>]) {
        self.blocks.push(node);
        for option in &block.fields {
            let script = match (option.block, option.nix) {
                ("Job", "group") | ("TaskGroup", "task") => continue,
                ("ServiceCheck", "command" | "args") => self.script_scope(scopes),
                _ => None,
            };
            let scopes = script.as_ref().map_or(scopes, slice::from_ref);
            self.path.push(option.nix);
            self.value(node.option(option.nix), option, &option.ty, scopes);
            self.path.pop();
        }
        self.blocks.pop();
    }

    fn script_scope(&self, scopes: &[Variables<'a>]) -> Option<Variables<'a>> {
        let [service, check] = *self.blocks.last_chunk()?;
        let (service, check) =
            (service.as_opt::<Service>().inside(), check.as_opt::<ServiceCheck>().inside());
        let group = scopes.first().filter(|scope| scope.task.is_none())?.group;
        expanded::script_variables(group, service, check)
    }

    fn value(&mut self, node: Node<'a>, option: &schema::Field, ty: &Type, scopes: &[Variables<'a>]) {
        let Some(value) = node.peek().filter(|value| !value.is_null()) else { return };
        let element = if let Type::List(element) | Type::Map(element) = ty { element } else { &Type::Any };
        match (value.kind, ty) {
            (ValueKind::Attrs(_), Type::Block(id)) => self.options(node, self.schema.block(*id), scopes),
            (ValueKind::Attrs(attrs), _) if attrs.get("outPath").is_some() => {}
            (ValueKind::Attrs(_) | ValueKind::List(_), _)
                if self.path.len() + self.blocks.len() < MOST_STEPS =>
            {
                // A list adds no name to the path, so its depth is counted here.
                let is_free_list = matches!((value.kind, ty), (ValueKind::List(_), Type::Any));
                self.blocks.extend(is_free_list.then_some(node));
                node.children().for_each(|child| self.child(child, option, element, scopes));
                self.blocks.pop_if(|_| is_free_list);
            }
            (kind, _) => {
                let literal;
                let (text, runs) = if let ValueKind::Str(string) = kind {
                    (string.text, string.runs)
                } else {
                    literal = value.literal().unwrap_or_default();
                    (&*literal, &[][..])
                };
                let (usage, path, span) = (self.usage(option, text), &self.path, node.origin().value);
                (self.visit)(&Field {
                    option: option.nix,
                    path,
                    text,
                    span,
                    is_key: false,
                    usage,
                    scopes,
                    runs,
                });
            }
        }
    }

    fn child(&mut self, node: Node<'a>, option: &schema::Field, ty: &Type, scopes: &[Variables<'a>]) {
        if node.name().is_empty() {
            return self.value(node, option, ty, scopes);
        }
        let usage = match (option.nix, &self.path[..]) {
            ("volume", _) => Some(Usage::Defines(Kind::Volume)),
            ("config", [.., "config", "port_map"]) => Some(Usage::Names(Kind::Port, 0)),
            _ => ty.block().is_none().then_some(Usage::Other),
        };
        self.path.push(node.name());
        if let Some(usage) = usage {
            let (path, text, span) = (&self.path, node.name(), node.origin().key);
            (self.visit)(&Field {
                option: option.nix,
                path,
                text,
                span,
                is_key: true,
                usage,
                scopes,
                runs: &[],
            });
        }
        self.value(node, option, ty, scopes);
        self.path.pop();
    }

    fn usage(&self, option: &schema::Field, text: &str) -> Usage<'a> {
        let block = self.blocks.last();
        match (option.block, option.nix) {
            ("Port", "label") => Usage::Defines(Kind::Port),
            ("Task", "name") => Usage::Defines(Kind::Task),
            ("Service", "name") => block.map_or(Usage::Other, |it| {
                Usage::Service(ServiceUse::Registration(it.as_opt::<Service>().inside()))
            }),
            ("ConsulUpstream", "destinationName") => block.map_or(Usage::Other, |it| {
                Usage::Service(ServiceUse::Upstream(it.as_opt::<ConsulUpstream>().inside()))
            }),
            ("ConsulLinkedService", "name") => Usage::Service(ServiceUse::Linked),
            ("ConsulIngressService", "name") => Usage::Service(ServiceUse::Ingress),
            ("VolumeRequest", "name") if block.is_some_and(|volume| volume.name() == text) => {
                Usage::Defines(Kind::Volume)
            }
            ("Service" | "ServiceCheck", "port") if text.contains("${") => Usage::Expanded(Phase::Launch),
            ("Service" | "ServiceCheck" | "ConsulSidecarService", "port")
            | ("ConsulExposePath", "listenerPort")
            | ("ConsulTransparentProxy", "excludeInboundPorts") => Usage::Names(Kind::Port, 0),
            ("Service" | "ServiceCheck", "task") => Usage::Names(Kind::Task, 0),
            ("VolumeMount", "volume") => Usage::Names(Kind::Volume, 0),
            ("Task" | "SidecarTask", "config") => match self.path[..] {
                _ if text.contains("${") => Usage::Config,
                [.., "config", "ports"] => Usage::Names(Kind::Port, 0),
                [.., "config", "network_mode"] if text.starts_with("task:") => {
                    Usage::Names(Kind::Task, "task:".len())
                }
                _ => Usage::Config,
            },
            ("Template", "data") => {
                block.map_or(Usage::Other, |block| Usage::Template(block.as_opt::<Template>().inside()))
            }
            ("Constraint" | "Affinity" | "Spread", "attribute") => {
                Usage::Attribute { of_device: matches!(self.path[..], [.., "resources", "device", _, _, _]) }
            }
            // A network's `dns` and `cni` are expanded whole.
            ("DnsConfig" | "CniConfig", _) => Usage::Expanded(Phase::Setup),
            (block, name) => expanded::options(block)
                .find(|expanded| expanded.option == name)
                .map_or(Usage::Other, |expanded| Usage::Expanded(expanded.phase)),
        }
    }
}

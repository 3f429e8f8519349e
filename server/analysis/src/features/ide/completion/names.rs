//! Completes labels, services, attributes, run-time variables, and a template's functions and fields.
//!
//! A marker takes the place of the word at the cursor. The evaluated string that it ends up in says what goes there.

use std::{borrow::Cow, ops::ControlFlow, sync::Arc};

use nix::{Files, Source, Span, spelling, syntax::SyntaxKind};
use rustc_hash::FxHashSet;

use super::{
    Completion, CompletionKind, Completions,
    services::{self, Visible},
};
use crate::{
    base::splice,
    engine::{Engine, Focus},
    features::ide::{
        cursor::half_typed::{FENCE, MARKER, Role, open_brackets, repair},
        names::{
            fields::{self, Field, Kind, ServiceUse, Usage},
            mentions::{is_in_name, is_in_shell_name},
            services::Configuration,
        },
    },
    job::{
        client::{Agents, Client},
        footprint::Via,
        runtime::{self, Phase, Variables, catalog, template},
        views::Template,
    },
    rules::Neighbours,
};

pub(crate) fn complete_in_string(engine: &Engine, path: &str, offset: usize) -> Option<Completions> {
    let real = engine.vfs().read(path).ok()?;
    let (before, after) = real.text.split_at_checked(offset)?;
    let (mut before, after) = (before.trim_end_matches(is_in_name), after.trim_start_matches(is_in_name));
    let (typed, untyped) =
        (&real.text[before.len()..offset], &real.text[offset..real.text.len() - after.len()]);
    let mut open = if path.ends_with(".nix") { open_brackets(&real, before.len())? } else { vec![""] };
    // Here the user has written Nix's `${`, and may have meant Nomad's.
    let lacks_escape =
        matches!(open[..], [.., "\"" | "''", "}"]) && before.ends_with("${") && !typed.is_empty();
    open.pop_if(|_| lacks_escape);
    let quoting = match *open.last()? {
        "\"" => Quoting::Quoted,
        "''" => Quoting::Indented,
        "" => Quoting::None,
        _ => return None,
    };
    let mut opening = String::new();
    if lacks_escape {
        before = before.strip_suffix("${")?;
        // After an apostrophe, `''$` would be read as `'''` and then `$`.
        let is_after_quote =
            quoting == Quoting::Indented && before.ends_with('\'') && !before.ends_with("''");
        opening = if is_after_quote { "${\"$\"}{".to_owned() } else { quoting.escape("${") };
    }

    let head = [before, &opening, FENCE].concat();
    let finding = Source::new(real.id, real.path.clone(), [&head, MARKER, FENCE, after].concat());
    let (source, marker) = match quoting {
        Quoting::None => (finding, Span::of(real.id, head.len()..head.len() + MARKER.len())),
        _ => repair(&finding, &*engine.vfs().read_code(&real.path).ok()?, head.len(), &open)
            .filter(|fixed| fixed.role == Role::InString)
            .map(|fixed| (fixed.source, fixed.marker))?,
    };
    let mut offer = offer(engine, Arc::new(source), marker, FENCE, (typed, untyped))?;
    let part = match offer.part {
        Part::Whole => None,
        Part::BeforeDot => Some(before.len()..offset + untyped.rfind('.')?),
        Part::AfterDot => {
            Some(before.len() + typed.rfind('.')? + 1..offset + untyped.find('.').unwrap_or(untyped.len()))
        }
    };
    if let Some(range) = part {
        let item = |name: Name| {
            let text = name.text.clone();
            name.inserting(text)
        };
        let items: Vec<_> = offer.names.into_iter().map(item).collect();
        return (!items.is_empty()).then_some(Completions { range, items });
    }
    offer.names.retain(|name| !lacks_escape || name.text.starts_with(typed));
    let item = |name: Name| {
        let closing = if name.text.ends_with('.') { String::new() } else { quoting.escape(offer.closing) };
        let closing = if offer.opening.is_empty() && after.starts_with(&closing) { "" } else { &closing };
        let text = [&opening, &quoting.escape(&[offer.opening, &name.text].concat()), closing].concat();
        Completion { filter_text: lacks_escape.then(|| format!("${{{}", name.text)), ..name.inserting(text) }
    };
    let items: Vec<_> = offer.names.into_iter().map(item).collect();
    (!items.is_empty()).then_some(Completions { range: before.len()..real.text.len() - after.len(), items })
}

/// The strings that can stand where `source` has one with only the marker in it.
pub(super) fn values(engine: &Engine, source: Arc<Source>, marker: Span) -> Vec<Completion> {
    let Some(Offer { names, opening, closing, .. }) = offer(engine, source, marker, "", ("", "")) else {
        return Vec::new();
    };
    let item = |name: Name| {
        let text = spelling::quote(&[opening, &name.text, closing].concat());
        name.inserting(text)
    };
    names.into_iter().map(item).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Quoted,
    Indented,
    /// A file that `readFile` reads.
    None,
}

impl Quoting {
    fn escape(self, text: &str) -> String {
        match self {
            Quoting::Quoted => spelling::escape(text),
            Quoting::Indented => text.replace('\'', "''\\'").replace("${", "''${").replace('\n', "''\\n"),
            Quoting::None => text.to_owned(),
        }
    }
}

/// Names, and what Nomad has to see around each.
pub(super) struct Offer {
    pub(super) names: Vec<Name>,
    pub(super) opening: &'static str,
    pub(super) closing: &'static str,
    pub(super) part: Part,
}

/// How much of a dotted word a name stands for.
pub(super) enum Part {
    Whole,
    /// Up to its last dot.
    BeforeDot,
    /// Between the dots around the cursor.
    AfterDot,
}

pub(super) struct Name {
    text: String,
    detail: Cow<'static, str>,
    documentation: Option<&'static str>,
}

impl Name {
    pub(super) fn new(text: &str, detail: String) -> Name {
        Name { text: text.to_owned(), detail: detail.into(), documentation: None }
    }

    fn inserting(self, text: String) -> Completion {
        Completion {
            label: self.text,
            kind: CompletionKind::Value,
            detail: Some(self.detail.into_owned()),
            documentation: self.documentation.map(str::to_owned),
            text,
            ..Completion::default()
        }
    }
}

/// The marker has replaced a word, which is given as its parts before and after the cursor.
fn offer(
    engine: &Engine,
    source: Arc<Source>,
    marker: Span,
    fence: &str,
    (typed, untyped): (&str, &str),
) -> Option<Offer> {
    let needle = [fence, MARKER].concat();
    let (source, marker) = with_conditions_met(source, marker);
    let mut offer = engine.visit_users(source, Focus::Reach(marker), |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(None);
        }
        let (mut is_reached, mut found) = (false, None);
        if let Some(job) = visit.job() {
            fields::each(visit.flavor.schema, job, &mut |field| {
                if let Some((before, after)) = field.text.split_once(&needle).filter(|_| found.is_none()) {
                    let around =
                        Around { before, typed, untyped, after: after.strip_prefix(fence).unwrap_or(after) };
                    (is_reached, found) = (
                        true,
                        of_clients(&engine.project.agents, field, around).or_else(|| {
                            offer_at(field, around, &Configuration::of(visit).neighbours(engine))
                        }),
                    );
                }
            });
        }
        if is_reached { ControlFlow::Break(found) } else { ControlFlow::Continue(()) }
    })??;
    let mut seen = FxHashSet::default();
    offer.names.retain(|name| !name.text.contains(MARKER) && seen.insert(name.text.clone()));
    Some(offer)
}

/// Makes each `mkIf` around the marker true, since a definition that does not apply is in no job.
fn with_conditions_met(source: Arc<Source>, marker: Span) -> (Arc<Source>, Span) {
    let token = source.path.ends_with(".nix").then(|| source.parse().token_at(marker.start)).flatten();
    let conditions = token.iter().flat_map(|token| token.parent_ancestors()).filter_map(|call| {
        let partial = call.first_child().filter(|inner| inner.kind() == SyntaxKind::NODE_APPLY)?;
        let condition = Span::new(source.id, partial.last_child()?.text_range());
        let is_condition = partial.first_child()?.last_token()?.text() == "mkIf";
        (is_condition && condition.end <= marker.start).then(|| (condition.range(), "(true)"))
    });
    let text = splice(&source.text, conditions);
    if text == source.text {
        return (source, marker);
    }
    let moved = |at: u32| (at as usize + text.len() - source.text.len()) as u32;
    let marker = Span { start: moved(marker.start), end: moved(marker.end), ..marker };
    (Arc::new(Source::new(source.id, source.path.clone(), text)), marker)
}

/// The evaluated text on each side of the word at the cursor, and that word on each side of the cursor.
#[derive(Clone, Copy)]
pub(super) struct Around<'t> {
    before: &'t str,
    pub(super) typed: &'t str,
    pub(super) untyped: &'t str,
    after: &'t str,
}

fn offer_at(field: &Field<'_, '_>, around: Around<'_>, neighbours: &[&Neighbours]) -> Option<Offer> {
    let offer = |names, opening, closing| Some(Offer { names, opening, closing, part: Part::Whole });
    let (scope, before) = (field.scopes.first(), around.before);
    match field.usage {
        Usage::Attribute { of_device } if before.is_empty() => offer(attributes(of_device), "${", "}"),
        Usage::Attribute { of_device } if before == "${" => offer(attributes(of_device), "", "}"),
        Usage::Names(kind, start) if before.len() == start => offer(labels(scope?, kind), "", ""),
        Usage::Service(ServiceUse::Upstream(_) | ServiceUse::Ingress) if before.is_empty() => {
            offer(Visible::to(Via::Upstream, scope?, neighbours).names(), "", "")
        }
        Usage::Service(ServiceUse::Linked) if before.is_empty() => {
            offer(Visible::to(Via::Gateway, scope?, neighbours).names(), "", "")
        }
        Usage::Config if before.ends_with("${") && !before.ends_with("$${") => {
            offer(variables(scope?, Phase::Launch), "", "}")
        }
        Usage::Template(block) => in_template(scope?, block, around, neighbours),
        _ if before.ends_with("${") => offer(variables(scope?, field.expanded_in()?), "", "}"),
        _ => None,
    }
}

/// The names that the clients' configuration gives.
fn of_clients(agents: &Agents, field: &Field<'_, '_>, around: Around<'_>) -> Option<Offer> {
    let (detail, names): (_, fn(&Client) -> Vec<&String>) = match field.path {
        ["datacenters"] => ("datacenter", |client| client.datacenter.value.iter().collect()),
        ["nodePool"] => ("node pool", |client| client.node_pool.value.iter().collect()),
        ["group", _, "volume", _, "source"] => {
            ("host volume", |client| client.host_volumes.known.keys().collect())
        }
        _ if field.option == "hostNetwork" => {
            ("host network", |client| client.host_networks.known.keys().collect())
        }
        _ => return None,
    };
    if let (["group", _, "volume", volume, _], Some(scope)) = (field.path, field.scopes.first()) {
        let kind =
            scope.group.volume().entries().find(|(name, _)| **name == *volume)?.1.inside().r#type().set();
        kind.is_none_or(|kind| *kind == "host").then_some(())?;
    }
    let name = |text: &String| Name { text: text.clone(), detail: detail.into(), documentation: None };
    let names = Vec::from_iter(agents.clients.iter().flat_map(names).map(name));
    (around.before.is_empty() && !names.is_empty()).then_some(Offer {
        names,
        opening: "",
        closing: "",
        part: Part::Whole,
    })
}

fn in_template(
    scope: &Variables<'_>,
    block: Template<'_>,
    around: Around<'_>,
    neighbours: &[&Neighbours],
) -> Option<Offer> {
    let (left, right) = template::delimiters(block)?;
    let (_, action) = around.before.rsplit_once(left)?;
    // Where the command in each open parenthesis starts, and the innermost one.
    let (mut outer, mut command) = (Vec::new(), 0);
    let (mut open_quote, mut is_escaped) = (None, false);
    for (at, c) in action.char_indices() {
        match (open_quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None, _) if action[at..].starts_with(right) || action[at..].starts_with("/*") => return None,
            (None, '"' | '`') => open_quote = Some((at, c)),
            (None, '(') => outer.push(std::mem::replace(&mut command, at + 1)),
            (None, '|' | '=') => command = at + 1,
            (None, ')') => command = outer.pop().unwrap_or(command),
            (Some((_, '"')), '\\') => is_escaped = true,
            (Some((_, quote)), _) if c == quote => open_quote = None,
            _ => {}
        }
    }
    if let Some(dot) = around.typed.rfind('.').filter(|_| open_quote.is_none()) {
        let head = [around.before, &around.typed[..=dot], "x"].concat();
        // The text after the cursor may call the `define` that it is in, or may not be written yet.
        let endings = [around.after, &format!("{} {right}", ")".repeat(outer.len()))];
        let probe = |ending| template::parse(&[&*head, ending].concat(), left, right).probe(head.len() - 1);
        let (of, keys) = endings.into_iter().find_map(probe)?.receiver?;
        return Some(Offer { names: members(of, keys), opening: "", closing: "", part: Part::AfterDot });
    }
    let code = &action[..open_quote.map_or(action.len(), |(at, _)| at)];
    if let Some(via) =
        services::lookup_after(&code[command..]).filter(|_| code.ends_with(char::is_whitespace))
    {
        let quote = open_quote.map_or(Some("\""), |(at, _)| (at + 1 == action.len()).then_some(""))?;
        return Some(Visible::to(via, scope, neighbours).in_query(around, quote));
    }
    let callee = code.trim_end().rsplit(|c| !is_in_shell_name(c) && !"$.".contains(c)).next()?;
    let (names, opening, closing) = match open_quote {
        _ if !template::functions::ENV_READS.contains(&callee) => {
            let names = template::functions::all().map(|(text, documentation)| Name {
                text: text.into_owned(),
                detail: "template function".into(),
                documentation: Some(documentation),
            });
            (open_quote.is_none() && !action.ends_with('$')).then(|| (names.collect(), "", ""))?
        }
        None => (variables(scope, Phase::Setup), "\"", "\""),
        Some((at, _)) if at + 1 < action.len() => return None,
        Some((_, quote)) => (variables(scope, Phase::Setup), "", if quote == '"' { "\"" } else { "`" }),
    };
    Some(Offer { names, opening, closing, part: Part::Whole })
}

fn members(of: template::Type, keys: Vec<String>) -> Vec<Name> {
    let fields = of.fields().map(|(name, of)| (name.to_owned(), of.to_string()));
    let methods = of.methods().map(|(name, signature)| (name.to_owned(), signature.to_string()));
    let keys =
        keys.into_iter().filter(|key| key.chars().all(is_in_shell_name)).map(|key| (key, "key".to_owned()));
    let name = |(text, detail): (String, String)| Name { text, detail: detail.into(), documentation: None };
    fields.chain(methods).chain(keys).map(name).collect()
}

fn labels(scope: &Variables<'_>, kind: Kind) -> Vec<Name> {
    let group = scope.group;
    let (names, detail): (Vec<String>, _) = match kind {
        Kind::Port => {
            let ports = scope.task.map_or_else(|| group.ports(), |task| task.ports()).known.into_iter();
            (ports.filter(|port| !port.is_shadowed).map(|port| port.label.into()).collect(), "port")
        }
        Kind::Volume => (group.volume().entries().map(|(name, _)| name.value.into()).collect(), "volume"),
        Kind::Task => {
            (group.tasks().filter_map(|task| Some(task.name().set()?.value.into())).collect(), "task")
        }
        Kind::Service | Kind::Variable => return Vec::new(),
    };
    names.into_iter().map(|text| Name { text, detail: detail.into(), documentation: None }).collect()
}

fn attributes(of_device: bool) -> Vec<Name> {
    let (entries, detail) = match of_device {
        true => (catalog::DEVICE.to_vec(), "device attribute"),
        false => ([catalog::ATTRIBUTES, catalog::NODE].concat(), "node attribute"),
    };
    // A task is told its client's region, but the scheduler is not.
    let entries = entries.into_iter().filter(|(name, _)| *name != "node.region");
    entries
        .map(|(name, text)| Name { text: name.to_owned(), detail: detail.into(), documentation: Some(text) })
        .collect()
}

/// Those that the job defines come first.
fn variables(scope: &Variables<'_>, phase: Phase) -> Vec<Name> {
    let mut variables: Vec<_> = scope.visible(phase).collect();
    variables.sort_by_key(|variable| match variable.source {
        runtime::VariableKind::Env | runtime::VariableKind::Template { .. } => 0,
        runtime::VariableKind::Nomad => 2,
        _ => 1,
    });
    let name = |variable: &runtime::Variable<'_>| {
        let dot = if matches!(variable.source, runtime::VariableKind::Secret) { "." } else { "" };
        let text = format!("{}{dot}", variable.name_in(phase));
        Name { text, detail: "run-time variable".into(), documentation: Some(variable.description) }
    };
    variables.into_iter().map(name).filter(|name| name.text.chars().all(is_in_name)).collect()
}

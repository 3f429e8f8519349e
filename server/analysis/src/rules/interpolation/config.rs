//! The strings in a driver's `config`, which are HCL templates.

use std::ops::Range;

use nix::{
    Span,
    eval::{HOLE, Str, Value},
    spelling,
};

use super::{
    BAD_INTERPOLATION, IMAGE_BYPASSES_UPDATE, NUMBER_INTERPOLATED, UNDEFINED_IN_CONFIG,
    fields::{each_node, each_string},
    missing::Missing,
};
use crate::{
    base::{Fix, Severity},
    job::{
        At, Node, Origin, Partial,
        effective::{JobType, Task},
        runtime::{
            Lookup, Phase, Reference, VariableKind, Variables, catalog,
            references::{self, CONFIG_FUNCTIONS, InConfig},
            template::{self, functions},
        },
        views::Template,
    },
    rules::Cx,
};

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, variables: &Variables<'a>) {
    strings(cx, task.config().node(), variables);
    image_bypasses_update(cx, task, variables);
}

pub(super) fn strings<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>, variables: &Variables<'a>) {
    each_string(config, &mut |text| string(cx, variables, text));
    // The sets in a list are values, whose names are expanded too. The names of other sets are those of blocks.
    each_node(config, &mut |list| {
        let sets = list.peek().and_then(Value::as_list).map(|_| list.children()).into_iter().flatten();
        let entries =
            sets.filter(|set| set.peek().is_some_and(|it| it.as_attrs().is_some())).flat_map(Node::children);
        for entry in entries.filter(|entry| entry.name().contains('{') && list.name() != "storage_opt") {
            let value = Partial(cx.ev.alloc(Str { text: entry.name(), unknown: None, runs: &[] }));
            let origin = Origin { value: entry.origin().key, ..entry.origin() };
            string(cx, variables, At { value, origin, is_default: false });
        }
    });
}

fn string<'a>(cx: &mut Cx<'_, 'a>, variables: &Variables<'a>, text: At<Partial<'a>>) {
    for found in references::in_config(text.text()) {
        match found {
            InConfig::Reference(reference) => undefined(cx, variables, text, &reference),
            InConfig::UnknownFunction(call) => unknown_function(cx, text, &call),
            InConfig::Number(range) => number(cx, text, range),
            InConfig::Foreign(range) => malformed(cx, text, range, "is not valid HCL"),
            InConfig::Unclosed(range) => malformed(cx, text, range, "is never closed"),
        }
    }
}

fn unknown_function<'a>(cx: &mut Cx<'_, 'a>, text: At<Partial<'a>>, call: &Reference<'_>) {
    let (name, lower) = (call.name, call.name.to_lowercase());
    let meant = spelling::closest(lower.strip_prefix("to").unwrap_or(&lower), CONFIG_FUNCTIONS);
    let advice = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "compute the value in Nix, or in a template with `env = true;`".to_owned(),
    };
    let origin = text.origin_of(call.range.clone());
    let fix = meant.and_then(|meant| cx.respell(origin.value, name, meant));
    let message =
        format!("a client has no function `{name}` for `config`, so the task cannot start; {advice}");
    cx.report(&BAD_INTERPOLATION, origin, message).fix(fix);
}

fn number<'a>(cx: &mut Cx<'_, 'a>, text: At<Partial<'a>>, range: Range<usize>) {
    let written = &text.text()[range.clone()];
    let message = format!(
        "Nomad evaluates `{written}`, so the task gets only the number; write `${written}` to pass it on"
    );
    let fix = escape(cx, text, range.clone());
    cx.report(&NUMBER_INTERPOLATED, text.origin_of(range), message).fix(fix);
}

fn undefined<'a>(
    cx: &mut Cx<'_, 'a>,
    variables: &Variables<'a>,
    text: At<Partial<'a>>,
    reference: &Reference<'_>,
) {
    let name = reference.name;
    let Some(missing) = Missing::find(variables, name, Phase::Launch) else { return };
    let effect = if missing.may_be_on_host && variables.inherits_host() {
        format!("the job does not define `{name}`, so the task starts only if the client's environment does")
    } else {
        format!("`{name}` is not defined, so the task cannot start")
    };
    let advice = format!("set it in `env`, or write `$${{{name}}}` to leave it to a shell");
    let escape = escape(cx, text, reference.whole.clone()).filter(|_| !catalog::is_nomads(name));
    let finding = missing.report(cx, &UNDEFINED_IN_CONFIG, (text, reference), &effect, &advice).fix(escape);
    finding.unless_added_by(variables.unseen_module());
    if missing.may_be_on_host {
        finding.severity(Severity::Warning);
    }
}

fn malformed<'a>(cx: &mut Cx<'_, 'a>, text: At<Partial<'a>>, range: Range<usize>, fault: &str) {
    let written = &text.text()[range.clone()];
    let shown: String = written.chars().take_while(|&c| c != '\n' && c != HOLE).take(60).collect();
    // Nix leaves `$${` alone in both kinds of string.
    let escaped = if written.starts_with('$') { "$${" } else { "%%{" };
    let message = format!(
        "Nomad expands `config` itself, and `{shown}` {fault}, so the task cannot start; write `{escaped}` to pass it on as text"
    );
    let fix = escape(cx, text, range.clone());
    cx.report(&BAD_INTERPOLATION, text.origin_of(range), message).fix(fix);
}

/// Doubles the `$` or `%` that `range` starts with.
fn escape<'a>(cx: &Cx<'_, 'a>, text: At<Partial<'a>>, range: Range<usize>) -> Option<Fix<Span>> {
    let at = text.origin_of(range).value;
    let source = cx.source(at.file)?;
    let (before, written) = source.text.split_at_checked(at.start as usize)?;
    let length = ["\\", "''"].iter().find(|escape| before.ends_with(**escape) && written.starts_with("${"));
    let start = at.start - length.map_or(0, |escape| escape.len() as u32);
    let sigil = match source.text.get(start as usize..)? {
        rest if rest.starts_with("\\${") || rest.starts_with("''${") => "$",
        rest if rest.starts_with("%{") => "%",
        _ => return None,
    };
    Some(Fix::replace("Escape it, so that Nomad passes it on", Span { start, end: start, ..at }, sigil))
}

fn image_bypasses_update<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, variables: &Variables<'a>) -> Option<()> {
    let image = task.config().node().get("image").as_opt::<Partial<'a>>().set()?;
    let (reference, template, store) = references::in_config(image.text()).find_map(|found| {
        let InConfig::Reference(reference) = found else { return None };
        let feeds = |template: &Template<'a>| Some((reference.clone(), *template, watched_store(*template)?));
        match variables.lookup(reference.name, Phase::Launch) {
            Lookup::Defined(variable) => match &variable.source {
                VariableKind::Template { template, is_computed: true } => feeds(template),
                _ => None,
            },
            Lookup::Possible if !reference.name.contains('.') && !catalog::is_nomads(reference.name) => {
                variables.open_templates().iter().find_map(feeds)
            }
            _ => None,
        }
    })?;
    task.group.job.job_type().filter(|ty| matches!(ty.value, JobType::Service | JobType::System))?;
    let splay = template.splay().or_default()?;
    let message = format!(
        "a change of the {store} behind `{}` restarts every instance within `splay` ({splay}), with no rolling update or rollback; put the image in the job, or set `changeMode = \"noop\";`",
        reference.name
    );
    cx.report(&IMAGE_BYPASSES_UPDATE, image.origin_of(reference.range), message)
        .related(template.data().node().origin().key, "this template watches it");
    Some(())
}

/// What the template reads, if a change there restarts the task.
fn watched_store(template: Template<'_>) -> Option<&'static str> {
    template.change_mode().or_default().filter(|mode| mode.value == "restart")?;
    template.once().or_default().filter(|once| !once.value)?;
    let stores =
        [(functions::CONSUL_KEY_READS, "Consul key"), (functions::NOMAD_VARIABLE_READS, "Nomad variable")];
    let (_, parsed) = template::of(template)?;
    parsed.calls.iter().find_map(|call| Some(stores.iter().find(|(reads, _)| reads.contains(&call.name))?.1))
}

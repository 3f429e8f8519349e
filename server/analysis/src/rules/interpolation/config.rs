//! The strings in a driver's `config`, which are HCL templates.

use std::ops::Range;

use nix::{Span, eval::HOLE};

use super::{
    BAD_INTERPOLATION, IMAGE_BYPASSES_UPDATE, UNDEFINED_IN_CONFIG, fields::each_string, missing::Missing,
};
use crate::{
    base::{Fix, Severity},
    job::{
        At, Partial,
        effective::{JobType, Task},
        runtime::{
            Lookup, Phase, Reference, VariableKind, Variables, catalog,
            references::{self, InConfig},
            template::{self, functions},
        },
        views::Template,
    },
    rules::Cx,
};

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, variables: &Variables<'a>) {
    each_string(task.config().node(), &mut |text| {
        for found in references::in_config(text.text()) {
            match found {
                InConfig::Reference(reference) => undefined(cx, variables, text, &reference),
                InConfig::Foreign(range) => malformed(cx, text, range, "is not valid HCL"),
                InConfig::Unclosed(range) => malformed(cx, text, range, "is never closed"),
            }
        }
    });
    image_bypasses_update(cx, task, variables);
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
        .related(template.data().node().origin.key, "this template watches it");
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

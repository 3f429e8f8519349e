//! Gives the JSON that nix-nomad would, or says why it cannot.

use std::collections::BTreeMap;

use nix::{
    Span,
    eval::{Cause, Eval, Stop, Unknown, Value},
    modules::{Configuration, Entry},
};
use schema::{Change, ChangeKind};
use serde_json::Value as Json;

use super::selection::{RenderError, Selected, Selection, refusal, select};
use crate::{
    base::{Flavor, RawFinding},
    engine::{Checker, Engine, Focus},
    job,
    project::ConfigurationSpec,
    rules,
};

pub(crate) fn render(
    engine: &Engine,
    path: &str,
    selection: &Selection,
) -> Result<BTreeMap<String, Json>, RenderError> {
    engine.evaluate(Vec::new(), Focus::File, |evaluation| {
        let Selected { spec, configuration, entries, mut findings } =
            select(engine, evaluation, path, selection)?;
        let (ev, checker) = (evaluation.ev, &evaluation.checker);
        let mut stops = Vec::from_iter(entries.open.map(|why| (spec.site, Stop::Unknown(why))));
        let mut jobs = BTreeMap::new();
        for entry in &entries.known {
            let Ok(Some(checked)) = checker.job(spec.flavor, entry) else { continue };
            findings.extend(checked.findings);
            stops.extend(checked.condition.map(|why| (entry.key(), Stop::Unknown(why))));
            match checked
                .value
                .map_err(|stop| vec![(entry.key(), stop)])
                .and_then(|value| to_json(ev, &spec, configuration, entry, value))
            {
                Ok(json) => _ = jobs.insert(entry.name.to_owned(), json),
                Err(more) => stops.extend(more),
            }
        }
        let obstacles = (!stops.is_empty())
            .then(|| stops.into_iter().filter_map(|(span, stop)| obstacle(span, stop, checker)).collect());
        refusal(engine, evaluation, findings, obstacles).map(|()| jobs)
    })
}

/// A fork's JSON is what its own transformers give.
fn to_json<'a>(
    ev: &Eval<'a>,
    spec: &ConfigurationSpec<'a>,
    configuration: Configuration<'a>,
    entry: &Entry<'a>,
    job: Value<'a>,
) -> Result<Json, Vec<(Span, Stop<'a>)>> {
    // This names every unknown part, where a transformer stops at the first.
    let native = job::to_json(ev, spec.flavor, job)?;
    let Some((fork, flavor)) = spec.fork.zip(spec.flavor.fork) else { return Ok(native) };
    let refuse = |stop| vec![(entry.key(), stop)];
    let own = fork.json(ev, configuration, entry.name).and_then(|it| ev.to_json(it)).map_err(refuse)?;
    if !flavor.builds_options {
        return Ok(own);
    }
    // Those transformers are only a sample of what its generator writes, and know no newer option.
    let is_declared = |it: &Change| it.kind == ChangeKind::Declared;
    let is_stock = |schema| job::to_json(ev, Flavor { schema, ..spec.flavor }, job).is_ok_and(|it| it == own);
    if is_stock(flavor.nearest) && (native == own || !flavor.changes.iter().any(is_declared)) {
        return Ok(native);
    }
    Err(refuse(ev.outside("the transformers that this fork of nix-nomad generates in a build", entry.key())))
}

pub(super) fn obstacle<'a>(span: Span, stop: Stop<'a>, checker: &Checker<'_, 'a>) -> Option<RawFinding> {
    Some(match stop.or_at(span) {
        Stop::Unknown(why) if !why.is_outside() => return None,
        Stop::Unknown(why @ Unknown { cause: Cause::AbsentInput(_), .. }) => {
            rules::UNKNOWN_VALUE.at(why.span.or(span), format!("the JSON depends on {why:#}"))
        }
        Stop::Unknown(why) => rules::UNKNOWN_VALUE
            .at(why.span.or(span), format!("the JSON depends on {why}, which only Nix can work out")),
        Stop::Failed(failure) => checker.finding(&failure.to_problem()),
        Stop::Limit(limit, at) => rules::from_limit(limit, at),
    })
}

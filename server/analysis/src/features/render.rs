//! Gives the JSON that nix-nomad would, or says why it cannot.

use std::collections::BTreeMap;

use nix::{
    Span,
    eval::{Cause, Stop, Unknown},
};
use serde_json::Value as Json;

use super::selection::{RenderError, Selected, Selection, refusal, select};
use crate::{
    base::RawFinding,
    engine::{Checker, Engine, Focus},
    job, rules,
};

pub(crate) fn render(
    engine: &Engine,
    path: &str,
    selection: &Selection,
) -> Result<BTreeMap<String, Json>, RenderError> {
    engine.evaluate(Vec::new(), Focus::File, |evaluation| {
        let Selected { spec, entries, mut findings } = select(engine, evaluation, path, selection)?;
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
                .and_then(|value| job::to_json(ev, spec.flavor, value))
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

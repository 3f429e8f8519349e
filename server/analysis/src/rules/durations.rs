//! Durations that lack their unit.

use schema::{Field, Type};

use super::{
    Cx, Rule,
    registry::rules,
    service::checks,
    strategies::{displacement, reschedule, restart, update},
    table, templates,
};
use crate::job::{Duration, Node};

rules! {
    page = "https://tristanpemble.github.io/nix-nomad/";

    /// A duration counts nanoseconds, so a bare `30` is over before anything can happen. Multiply it by a unit of
    /// `nix-nomad.time`, or of the `time` argument in the legacy dialect. If less than a millisecond is meant, write it
    /// with `nanosecond` or `microsecond`.
    DURATION_WITHOUT_UNIT = "duration-without-unit", Runtime, Warning, Task { bad: "killTimeout = 30;", good: "killTimeout = 30 * second;" }
}

const MILLISECOND: i64 = 1_000_000;

/// Whether the findings of `rule` state how long a duration is, so that a missing unit explains them.
pub(super) fn judges_length(rule: &Rule) -> bool {
    [
        &table::OUT_OF_RANGE,
        &update::HEALTHY_TOO_LATE,
        &update::PROGRESS_DEADLINE_TOO_SHORT,
        &displacement::MIGRATION_HEALTHY_TOO_LATE,
        &reschedule::MAX_DELAY_BELOW_DELAY,
        &reschedule::RESCHEDULES_DO_NOT_FIT,
        &restart::RESTARTS_DO_NOT_FIT,
        &restart::ENDLESS_RESTARTS,
        &templates::WAIT_REVERSED,
        &checks::CHECK_TIMEOUT_OVER_INTERVAL,
    ]
    .contains(&rule)
}

/// Whether it is so short that its unit must have been left out.
pub(super) fn seems_bare(duration: Duration) -> bool {
    (1..MILLISECOND).contains(&duration.0)
}

pub(super) fn check_option<'a>(cx: &mut Cx<'_, 'a>, field: &Field, option: Node<'a>) -> Option<()> {
    (field.ty == Type::Duration).then_some(())?;
    let duration = option.as_opt::<Duration>().set().filter(|it| seems_bare(it.value))?;
    let (at, count) = (duration.origin.value, duration.value.0);
    let source = cx.source(at.file)?;
    let written = source.text.get(at.range())?;
    if ["nanosecond", "microsecond"].iter().any(|unit| written.contains(unit)) {
        return None;
    }
    let milliseconds = (count % 1000 == 0).then_some(Duration(count * MILLISECOND));
    let meant = milliseconds.into_iter().chain([Duration::seconds(count)]);
    let fixes: Vec<_> = meant.filter_map(|meant| cx.write_duration(at, meant)).collect();

    let seconds = format!("{count} * {}.second", cx.flavor.dialect.time_path());
    let message =
        format!("`{}` counts nanoseconds, so this is {duration}; for seconds, write `{seconds}`", field.nix);
    let finding = cx.report_bare_duration(&DURATION_WITHOUT_UNIT, duration.origin, message);
    (finding.fixes, finding.link) = (fixes, field.doc().map(schema::Doc::url));
    Some(())
}

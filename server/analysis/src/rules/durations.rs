//! Durations that lack their unit.

use schema::{Field, Type};

use super::{Cx, registry::rules};
use crate::job::{Duration, Node};

rules! {
    page = "https://tristanpemble.github.io/nix-nomad/";

    /// A duration counts nanoseconds, so a bare `30` is over before anything can happen. Multiply it by a unit of
    /// `nix-nomad.time`, or of the `time` argument in the legacy dialect. If less than a millisecond is meant, write it
    /// with `nanosecond` or `microsecond`.
    DURATION_WITHOUT_UNIT = "duration-without-unit", Runtime, Warning, Task { bad: "killTimeout = 30;", good: "killTimeout = 30 * second;" }
}

const MILLISECOND: i64 = 1_000_000;

/// Runs after the blocks' own rules. If one of those rejects the value, that finding gets the fix.
pub(super) fn check_option<'a>(cx: &mut Cx<'_, 'a>, field: &Field, option: Node<'a>) -> Option<()> {
    (field.ty == Type::Duration).then_some(())?;
    let duration = option.as_opt::<Duration>().set().filter(|it| (1..MILLISECOND).contains(&it.value.0))?;
    let (at, count) = (duration.origin.value, duration.value.0);
    let source = cx.source(at.file)?;
    let written = source.text.get(at.range())?;
    if ["nanosecond", "microsecond"].iter().any(|unit| written.contains(unit)) {
        return None;
    }
    let milliseconds = (count % 1000 == 0).then_some(Duration(count * MILLISECOND));
    let meant = milliseconds.into_iter().chain([Duration::seconds(count)]);
    let fixes: Vec<_> = meant.filter_map(|meant| cx.write_duration(at, meant)).collect();

    let (shown, mut is_reported) = (duration.to_string(), false);
    for finding in cx.findings_about(at).filter(|finding| finding.message.contains(&shown)) {
        is_reported = true;
        if !finding.message.contains("nanoseconds") {
            finding.message += "; a bare number counts nanoseconds, so multiply it by a unit of `time`";
        }
        if fixes.iter().all(|fix| !finding.fixes.contains(fix)) {
            finding.fixes.extend(fixes.iter().cloned());
        }
    }
    if !is_reported {
        let seconds = format!("{count} * {}.second", cx.flavor.dialect.time_path());
        let message =
            format!("`{}` counts nanoseconds, so this is {shown}; for seconds, write `{seconds}`", field.nix);
        let finding = cx.report(&DURATION_WITHOUT_UNIT, duration.origin, message);
        (finding.fixes, finding.link) = (fixes, field.doc().map(schema::Doc::url));
    }
    Some(())
}

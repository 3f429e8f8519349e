//! Puts the cron expression under the cursor into words.

use nix::{Span, eval::Value, spelling, syntax::SyntaxKind};

use crate::{
    engine::Engine,
    features::{
        describe::code,
        ide::{
            Hover,
            cursor::{
                Cursor,
                owner::{self, Owner},
            },
            probe::probe,
        },
    },
    job::cron::{Cron, Field, MONTHS, Term, WEEKDAYS},
};

/// Beyond this, hours and minutes read better apart.
const MOST_CLOCK_TIMES: usize = 6;

pub(super) fn hover(engine: &Engine, cursor: &Cursor) -> Option<Hover> {
    let source = &cursor.source;
    let mut tokens = source.parse().root().token_at_offset((cursor.offset as u32).into());
    let content = tokens.find(|token| token.kind() == SyntaxKind::TOKEN_STRING_CONTENT)?;
    let is_whole = content.parent()?.first_child().is_none();
    let cron = Cron::parse(content.text()).ok().filter(|_| is_whole)?;
    let place = Span::new(source.id, content.text_range());
    let zone = probe(engine, source.clone(), place, |found| {
        let site =
            owner::find(&found, source, place).filter(|site| matches!(&*site.name, "cron" | "crons"))?;
        let Owner::Options(Some(_), level) = site.owner else { return None };
        let periodic = level.and_then(|level| level.instance.config(found.ev).ok()?.as_attrs());
        Some(periodic.and_then(|periodic| {
            let zone: Option<Value<'_>> = found.ev.field(periodic, "timeZone").ok()?;
            match zone.filter(|zone| !zone.is_null()).map_or(Some(""), Value::as_text)? {
                "" => Some(" (UTC)".to_owned()),
                zone => Some(format!(" ({})", code(zone))),
            }
        }))
    })?;
    let markdown = format!("Runs {}, {}{}.", times(&cron), dates(&cron), zone.unwrap_or_default());
    Some(Hover { range: cursor.real_range(place)?, markdown })
}

fn times(cron: &Cron) -> String {
    let values = |field| {
        let values =
            cron.terms(field).map(|term| if let Term::Value(value) = term { Some(value) } else { None });
        values.collect::<Option<Vec<_>>>()
    };
    let is_on_the_minute = cron.terms(Field::Second).all(|term| term == Term::Value(0));
    if let (Some(hours), Some(minutes), Some([] | [_])) =
        (values(Field::Hour), values(Field::Minute), values(Field::Second).as_deref())
        && hours.len() * minutes.len() <= MOST_CLOCK_TIMES
    {
        let second =
            values(Field::Second).and_then(|seconds| seconds.first().copied()).filter(|&second| second > 0);
        let second = second.map(|second| format!(":{second:02}")).unwrap_or_default();
        let pairs = hours.iter().flat_map(|hour| minutes.iter().map(move |minute| (hour, minute)));
        let times: Vec<_> = pairs.map(|(hour, minute)| format!("{hour:02}:{minute:02}{second}")).collect();
        return format!("at {}", spelling::list(&times, "and"));
    }
    let fields = [Field::Second, Field::Minute, Field::Hour].into_iter().skip(usize::from(is_on_the_minute));
    let mut parts: Vec<String> = Vec::new();
    for field in fields {
        // "Every minute" says all that "of every hour" would.
        let is_implied = parts.last().is_some_and(|last| last.starts_with("every"));
        parts.extend(
            restriction(cron, field).or_else(|| (!is_implied).then(|| format!("every {}", field.name()))),
        );
    }
    let times = parts.join(" of ");
    if times.starts_with("every") { times } else { format!("at {times}") }
}

fn dates(cron: &Cron) -> String {
    // Where both fields for days are given, either one is enough.
    let days = [Field::Day, Field::Weekday].into_iter().filter_map(|field| restriction(cron, field));
    let days =
        days.map(|days| format!("on {days}")).reduce(|days, weekdays| format!("{days} and also {weekdays}"));
    let periods = [Field::Month, Field::Year].into_iter().filter_map(|field| restriction(cron, field));
    periods
        .fold(days.unwrap_or_else(|| "every day".to_owned()), |dates, period| format!("{dates}, in {period}"))
}

/// `None` if the field allows every value.
fn restriction(cron: &Cron, field: Field) -> Option<String> {
    let terms = cron.terms(field).map(|term| phrase(field, term)).collect::<Option<Vec<_>>>()?;
    let suffix = if field == Field::Day { " of the month" } else { "" };
    (!terms.is_empty()).then(|| spelling::list(&terms, "and") + suffix)
}

fn phrase(field: Field, term: Term) -> Option<String> {
    let unit = match field {
        Field::Day | Field::Weekday => "day",
        _ => field.name(),
    };
    let named = |field, value: u16| match field {
        Field::Month => MONTHS[usize::from(value - 1)].to_owned(),
        Field::Weekday => WEEKDAYS[usize::from(value)].to_owned(),
        Field::Day => format!("the {}", ordinal(value)),
        _ => value.to_string(),
    };
    let is_time = matches!(field, Field::Second | Field::Minute | Field::Hour);
    Some(match term {
        Term::Every => return None,
        Term::Value(value) if is_time => format!("{unit} {value}"),
        Term::Value(value) => named(field, value),
        Term::Range { first, last, .. } if first > last => format!("no {unit} (a range cannot wrap around)"),
        Term::Range { first, last, step } => {
            let span = format!("{} to {}", named(field, first), named(field, last));
            match (step, (first, last) == field.bounds()) {
                (1, true) if is_time => return None,
                (1, _) if is_time => format!("every {unit} from {span}"),
                (1, _) => span,
                (_, true) if is_time => format!("every {} {unit}", ordinal(step)),
                _ => format!("every {} {unit} from {span}", ordinal(step)),
            }
        }
        Term::LastDay => "the last day".to_owned(),
        Term::LastWorkday => "the last weekday".to_owned(),
        Term::WorkdayNearest(day) => format!("the weekday nearest {}", named(Field::Day, day)),
        Term::LastInMonth { weekday } => format!("the last {} of the month", named(Field::Weekday, weekday)),
        Term::NthInMonth { weekday, nth } => {
            format!("the {} {} of the month", ordinal(nth), named(Field::Weekday, weekday))
        }
    })
}

fn ordinal(number: u16) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

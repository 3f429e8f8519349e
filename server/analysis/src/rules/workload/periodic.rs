//! `periodic`: its cron expressions and its time zone.

use nix::spelling;

use super::jobs::{BATCH_TYPES, NEEDS_BATCH_JOB};
use crate::{
    job::{
        At, Opt, Partial,
        cron::{ALIASES, Cron, Entry, Error, Field, Term},
        views::Job,
    },
    rules::{
        Cx,
        registry::rules,
        strategies::suits_job_type,
        table::{MISSING_VALUE, alternatives},
    },
};

rules! {
    page = "job-specification/periodic";

    /// A cron expression has five fields: minute, hour, day of the month, month and day of the week. A sixth is the
    /// year. Only with seven does the first count seconds. Aliases such as `@daily` stand for a whole expression.
    INVALID_CRON = "invalid-cron", Validate, Error, Job {
        bad: r#"type = "batch"; periodic.crons = [ "0 24 * * *" ];"#,
        good: r#"type = "batch"; periodic.crons = [ "0 0 * * *" ];"#,
    }

    /// Nomad accepts the expression, but some or all of it matches no time. A range does not wrap around, and a date
    /// such as 30 February never comes.
    CRON_NEVER_MATCHES = "cron-never-matches", Runtime, Warning, Job {
        bad: r#"type = "batch"; periodic.crons = [ "0 22-2 * * *" ];"#,
        good: r#"type = "batch"; periodic.crons = [ "0 22-23,0-2 * * *" ];"#,
    }

    /// A `*` matches every value, even beside a field that does not. In the seconds it launches the job every second,
    /// and in the minutes sixty times in each hour that the expression picks.
    CRON_FIRES_IN_BURSTS = "cron-fires-in-bursts", Runtime, Warning, Job {
        bad: r#"type = "batch"; periodic.crons = [ "* */6 * * *" ];"#,
        good: r#"type = "batch"; periodic.crons = [ "0 */6 * * *" ];"#,
    }

    /// Nomad reads the expression differently from other cron programs. With six fields the first is the minute, not
    /// the second, and a range of days that ends on Sunday stops at Saturday.
    SURPRISING_CRON = "surprising-cron", Advice, Info, Job {
        bad: r#"type = "batch"; periodic.crons = [ "0 */5 * * * *" ];"#,
        good: r#"type = "batch"; periodic.crons = [ "*/5 * * * *" ];"#,
    }

    /// The time zone is `UTC`, `Local` for the server's own, or a name from the IANA database. Case counts.
    UNKNOWN_TIME_ZONE = "unknown-time-zone", Validate, Error, Job {
        bad: r#"type = "batch"; periodic = { crons = [ "@daily" ]; timeZone = "Berlin"; };"#,
        good: r#"type = "batch"; periodic = { crons = [ "@daily" ]; timeZone = "Europe/Berlin"; };"#,
    }
}

/// The zones and links of the IANA database, release 2025b, which is in the public domain.
const TIME_ZONES: &str = include_str!("time_zones.txt");

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) -> Option<()> {
    let periodic = job.periodic().set()?;
    periodic.enabled().as_written().or_default().filter(|enabled| enabled.value)?;
    suits_job_type(cx, &NEEDS_BATCH_JOB, job, "periodic", periodic, BATCH_TYPES);
    time_zone(cx, periodic.time_zone());
    let single = Some(periodic.cron()).filter(|cron| cron.is_blank() == Some(false));
    for text in periodic.crons().node().children().map(Opt::from).chain(single) {
        expression(cx, text);
    }
    if periodic.cron().is_blank()? && periodic.crons().partial().is_empty()? {
        let has_crons = cx.flavor.schema.block_named("PeriodicConfig")?.field("crons").is_some();
        let binding = if has_crons { "crons = [ \"@daily\" ];" } else { "cron = \"@daily\";" };
        let message = format!("`periodic` needs a schedule, such as `{binding}`");
        cx.report_key(&MISSING_VALUE, periodic.origin, message);
    }
    Some(())
}

fn expression<'a>(cx: &mut Cx<'_, 'a>, option: Opt<'a, &'a str>) -> Option<()> {
    let (text, written) = (option.set()?, option.partial().set()?);
    let has_six_fields = text.split_ascii_whitespace().count() == 6;
    let (at, message) = match Cron::parse(&text) {
        Ok(cron) => return oddities(cx, &cron, written, has_six_fields),
        Err(Error::TooFewFields(_)) if text.trim_start().starts_with('@') => {
            let aliases = ALIASES.map(|(alias, _)| alias);
            super::report_word(cx, &INVALID_CRON, text, &format!("Nomad has no alias {text}"), &aliases);
            return Some(());
        }
        Err(Error::TooFewFields(count)) => {
            let fields = "minute, hour, day of the month, month and day of the week";
            cx.report(&INVALID_CRON, text.origin, format!("{text} has {count} of the five fields: {fields}"));
            return Some(());
        }
        Err(Error::BadEntry(field, at)) => {
            let (entry, (least, most)) = (spelling::quote_short(text.get(at.clone())?), field.bounds());
            (at, format!("the {} cannot be `{entry}`; its values are {least} to {most}", field.name()))
        }
        Err(Error::BadStep(field, at)) => {
            (at, format!("the step for the {} must be from 1 to {}", field.name(), field.bounds().1.min(59)))
        }
    };
    let hint =
        if has_six_fields { "; of six fields, the first is the minute and the last the year" } else { "" };
    cx.report(&INVALID_CRON, written.origin_of(at), message + hint);
    Some(())
}

fn oddities(cx: &mut Cx<'_, '_>, cron: &Cron, written: At<Partial<'_>>, has_six_fields: bool) -> Option<()> {
    for entry in &cron.0 {
        let Term::Range { first, last, step } = entry.term else { continue };
        let (text, (least, most)) = (written.text().get(entry.at.clone())?, entry.field.bounds());
        let ends_on_sunday = || {
            let end = text.rsplit_once('-').map_or("", |(_, end)| end);
            ["0", "7", "sun", "sunday"].iter().any(|sunday| sunday.eq_ignore_ascii_case(end))
        };
        let (rule, fault, meant) = if first > last {
            (
                &CRON_NEVER_MATCHES,
                "does not wrap around, so it matches nothing",
                format!("{first}-{most},{least}-{last}"),
            )
        } else if entry.field == Field::Weekday && first > 0 && ends_on_sunday() {
            (&SURPRISING_CRON, "stops at Saturday in Nomad", format!("{first}-6,0"))
        } else {
            continue;
        };
        let origin = written.origin_of(entry.at.clone());
        let fix = cx.respell(origin.value, text, &meant).filter(|_| step == 1);
        cx.report(rule, origin, format!("this range {fault}; write `{meant}`")).fix(fix);
    }
    if names_no_date(cron) {
        let message = "this day of the month is in none of these months, so the job never runs";
        cx.report(&CRON_NEVER_MATCHES, written.origin, message);
    } else if let Some(entry) = burst(cron, has_six_fields) {
        let origin = written.origin_of(entry.at.clone());
        let fix = cx.respell(origin.value, written.text().get(entry.at.clone())?, "0");
        let message = match entry.field {
            Field::Second => {
                "of seven fields the first is the second, so this launches the job every second; write `0` there"
            }
            _ => {
                "this launches the job every minute of those hours; write `0` for once in each, or `0-59` if that is meant"
            }
        };
        cx.report(&CRON_FIRES_IN_BURSTS, origin, message).fix(fix);
    } else if has_six_fields
        && cron.terms(Field::Second).next().is_none()
        && cron.terms(Field::Year).eq([Term::Every])
    {
        let message = "of six fields, the first is the minute and the last the year; write five, or seven to count seconds";
        cx.report(&SURPRISING_CRON, written.origin, message);
    }
    Some(())
}

/// The `*` that repeats a launch. Every minute of a span of hours, as in `* 9-17 * * *`, is a common schedule, and
/// six fields are a mistake of their own.
fn burst(cron: &Cron, has_six_fields: bool) -> Option<&Entry> {
    let every = |field| cron.0.iter().find(|entry| entry.field == field && entry.term == Term::Every);
    let picks_hours =
        cron.terms(Field::Hour).all(|term| matches!(term, Term::Value(_) | Term::Range { step: 2.., .. }));
    let each_second = cron.0.iter().find(|entry| {
        entry.field == Field::Second
            && matches!(entry.term, Term::Every | Term::Range { first: 0, last: 59, step: 1 })
    });
    each_second.or_else(|| every(Field::Minute).filter(|_| picks_hours && !has_six_fields))
}

/// A day of the week would match by itself, whatever the day of the month.
fn names_no_date(cron: &Cron) -> bool {
    let length = |month| match month {
        Term::Value(2) => 29,
        Term::Value(4 | 6 | 9 | 11) => 30,
        _ => 31,
    };
    let longest = cron.terms(Field::Month).map(length).max().unwrap_or(31);
    cron.terms(Field::Weekday).any(|term| term == Term::Every)
        && cron.terms(Field::Day).all(|term| matches!(term, Term::Value(day) if day > longest))
}

fn time_zone<'a>(cx: &mut Cx<'_, 'a>, option: Opt<'a, &'a str>) -> Option<()> {
    let zone = option.set()?;
    // Go opens a file of this name in the system's database, which can have more than the zones.
    let name = ["posix/", "right/"].iter().find_map(|folder| zone.strip_prefix(folder)).unwrap_or(&zone);
    if matches!(*zone, "" | "Local" | "localtime" | "posixrules")
        || TIME_ZONES.lines().any(|known| known == name)
    {
        return None;
    }
    let city = |zone: &str| spelling::fold(&zone.rsplit('/').next().unwrap_or(zone).replace(' ', "_"));
    let zones = TIME_ZONES.lines().chain(["Local"]);
    let same_city =
        || zones.clone().filter(|known| city(known) == city(name)).min_by_key(|known| known.len());
    let meant = zones.clone().find(|known| known.eq_ignore_ascii_case(name)).or_else(same_city);
    let meant = meant.or_else(|| spelling::closest(name, zones.clone()).filter(|_| name.contains('/')));
    let advice =
        meant.map_or("a name such as `\"Europe/Berlin\"`".to_owned(), |meant| alternatives(&[meant]));
    let fix = meant.and_then(|meant| cx.respell(zone.origin.value, &zone, meant));
    cx.report(&UNKNOWN_TIME_ZONE, zone.origin, format!("there is no time zone {zone}; write {advice}"))
        .fix(fix);
    Some(())
}

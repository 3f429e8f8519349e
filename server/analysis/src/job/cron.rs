//! Cron expressions in Nomad's dialect: five fields, then a year, and only with seven fields a leading second.

use std::ops::Range;

/// The entries of each field. A field that is left out has none.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Cron(pub(crate) Vec<Entry>);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) field: Field,
    pub(crate) term: Term,
    /// Where it is written: the whole text, if that has an alias such as `@daily`.
    pub(crate) at: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    /// Sunday is 0.
    Weekday,
    Year,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Term {
    Every,
    Value(u16),
    /// Inclusive, and empty if `first` is above `last`.
    Range {
        first: u16,
        last: u16,
        step: u16,
    },
    /// `L`
    LastDay,
    /// `LW`
    LastWorkday,
    /// `15W`
    WorkdayNearest(u16),
    /// `5L`
    LastInMonth {
        weekday: u16,
    },
    /// `5#3`
    NthInMonth {
        weekday: u16,
        nth: u16,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Error {
    TooFewFields(usize),
    BadEntry(Field, Range<usize>),
    BadStep(Field, Range<usize>),
}

pub(crate) const ALIASES: [(&str, &str); 6] = [
    ("@hourly", "0 0 * * * * *"),
    ("@daily", "0 0 0 * * * *"),
    ("@weekly", "0 0 0 * * 0 *"),
    ("@monthly", "0 0 0 1 * * *"),
    ("@yearly", "0 0 0 1 1 * *"),
    ("@annually", "0 0 0 1 1 * *"),
];

impl Cron {
    pub(crate) fn parse(written: &str) -> Result<Cron, Error> {
        use Field::*;
        let expanded = written.contains('@').then(|| {
            ALIASES.iter().fold(written.to_owned(), |text, (alias, fields)| text.replace(alias, fields))
        });
        let text = expanded.as_deref().unwrap_or(written);
        let place = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            if text == written { start..start + part.len() } else { 0..written.len() }
        };
        let fields = match text.split_ascii_whitespace().count() {
            count @ ..5 => return Err(Error::TooFewFields(count)),
            5 | 6 => &[Minute, Hour, Day, Month, Weekday, Year][..],
            _ => &[Second, Minute, Hour, Day, Month, Weekday, Year],
        };
        let mut entries = Vec::new();
        for (&field, list) in fields.iter().zip(text.split_ascii_whitespace()) {
            if list.bytes().all(|byte| byte == b',') {
                return Err(Error::BadEntry(field, place(list)));
            }
            // Outside the two fields for days, Nomad overlooks what is unreadable after a `*`.
            let mut is_settled = false;
            for part in list.split(',').filter(|part| !part.is_empty()) {
                let at = place(part);
                match field.term(&part.to_ascii_lowercase()) {
                    Some(Term::Range { step, .. }) if !(1..=field.bounds().1).contains(&step) => {
                        return Err(Error::BadStep(field, at));
                    }
                    _ if is_settled => {}
                    Some(term) => {
                        is_settled = term == Term::Every && !matches!(field, Day | Weekday);
                        entries.push(Entry { field, term, at });
                    }
                    None => return Err(Error::BadEntry(field, at)),
                }
            }
        }
        Ok(Cron(entries))
    }

    pub(crate) fn terms(&self, field: Field) -> impl Iterator<Item = Term> + Clone {
        self.0.iter().filter(move |entry| entry.field == field).map(|entry| entry.term)
    }
}

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(crate) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

impl Field {
    pub(crate) fn name(self) -> &'static str {
        ["second", "minute", "hour", "day of the month", "month", "day of the week", "year"][self as usize]
    }

    /// The least and the greatest value.
    pub(crate) fn bounds(self) -> (u16, u16) {
        [(0, 59), (0, 59), (0, 23), (1, 31), (1, 12), (0, 6), (1970, 2099)][self as usize]
    }

    /// `text` is in lower case. A step that Nomad cannot read becomes 0.
    fn term(self, text: &str) -> Option<Term> {
        if matches!(text, "*" | "?") {
            return Some(Term::Every);
        }
        let (span, step) = match text.split_once('/') {
            Some((span, step)) if is_digits(step) => (span, Some(number(step).unwrap_or(0))),
            Some(_) => return None,
            None => (text, None),
        };
        let (first, last) = match span.split_once('-') {
            Some((first, last)) => (self.value(first)?, self.value(last)?),
            None if step.is_none() => {
                return self.value(text).map(Term::Value).or_else(|| self.day_term(text));
            }
            None if span == "*" => self.bounds(),
            None => (self.value(span)?, self.bounds().1),
        };
        // Nomad ends a range on Saturday if it is written to end on Sunday.
        let last = if self == Field::Weekday && last == 0 { 6 } else { last };
        Some(Term::Range { first, last, step: step.unwrap_or(1) })
    }

    fn day_term(self, text: &str) -> Option<Term> {
        Some(match (self, text, text.split_once('#')) {
            (Field::Day, "l", _) => Term::LastDay,
            (Field::Day, "lw", _) => Term::LastWorkday,
            (Field::Day, ..) => Term::WorkdayNearest(self.value(text.strip_suffix('w')?)?),
            (Field::Weekday, _, Some((weekday, nth @ ("1" | "2" | "3" | "4" | "5")))) => {
                Term::NthInMonth { weekday: self.value(weekday)?, nth: number(nth)? }
            }
            (Field::Weekday, ..) => Term::LastInMonth { weekday: self.value(text.strip_suffix('l')?)? },
            _ => return None,
        })
    }

    fn value(self, text: &str) -> Option<u16> {
        let (least, most) = self.bounds();
        let names: &[&str] = match (self, number(text)) {
            // Nomad takes `01` to `07`, and reads each as Sunday.
            (Field::Weekday, Some(day @ ..=7)) => return Some(if text.len() == 1 { day % 7 } else { 0 }),
            (_, Some(value)) => return (least..=most).contains(&value).then_some(value),
            (Field::Month, None) => &MONTHS,
            (Field::Weekday, None) => &WEEKDAYS,
            _ => return None,
        };
        let is_named = |name: &str| name.eq_ignore_ascii_case(text) || name[..3].eq_ignore_ascii_case(text);
        (least..).zip(names).find(|(_, name)| is_named(name)).map(|(value, _)| value)
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The only numbers that Nomad reads, even as a step.
fn number(text: &str) -> Option<u16> {
    let value = text.parse().ok().filter(|_| is_digits(text))?;
    matches!((text.len(), value), (1 | 2, ..=59) | (4, 1970..=2099)).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACCEPTED: &[&str] = &[
        "* * * * *",
        "@daily",
        "@daily junk",
        "0 3 * * * 2099",
        "30 0 0 * * * *",
        "? ? ? ? ?",
        "*/59 */23 */31 */12 */6",
        "0 0 L,LW,15W * *",
        "0 0 * JAN-december fri#5,SUNL,7",
        "1,,2, 05 * 09 07",
        "*,junk * * * *",
        "5/10 22-2 * * *",
        "0 0 1 1 * */1970",
        "\t0  0 * * *\n",
    ];
    const REJECTED: &[&str] = &[
        "",
        "* * * *",
        "@reboot",
        "@DAILY",
        "30 0 0 * * *x",
        "0 30 0 * * *",
        "60 * * * *",
        "0 24 * * *",
        "0 0 0 * *",
        "0 0 * 13 *",
        "0 0 * * 8",
        "*/60 * * * *",
        "*/0 * * * *",
        "0 0 * * */7",
        "*,*/0 * * * *",
        "?/5 * * * *",
        "junk,* * * * *",
        "0 0 *,junk * *",
        ", * * * *",
        "005 * * * *",
        "+5 * * * *",
        "0 0 * * 1#6",
        "0 0 * * L",
        "0 0 * sept *",
        "0 0 * * * 2100",
        "0 0 * * * */60",
        "1-2-3 * * * *",
        "é * * * *",
        "30 0 0 * * *",
    ];

    #[test]
    fn accepts_what_nomad_accepts() {
        ACCEPTED.iter().for_each(|text| assert!(Cron::parse(text).is_ok(), "{text}"));
        REJECTED.iter().for_each(|text| assert!(Cron::parse(text).is_err(), "{text}"));
    }

    #[test]
    fn gives_terms_and_places() {
        let cron = Cron::parse("5/10 3 15W * MON-7,fri#2").unwrap();
        assert!(cron.terms(Field::Minute).eq([Term::Range { first: 5, last: 59, step: 10 }]));
        assert!(cron.terms(Field::Day).eq([Term::WorkdayNearest(15)]));
        let weekdays = [Term::Range { first: 1, last: 6, step: 1 }, Term::NthInMonth { weekday: 5, nth: 2 }];
        assert!(cron.terms(Field::Weekday).eq(weekdays));
        assert_eq!(Cron::parse("0 1,25 * * *"), Err(Error::BadEntry(Field::Hour, 4..6)));
    }
}

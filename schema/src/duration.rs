//! Durations, as people and as nix-nomad write them.

use std::fmt;

/// The units of nix-nomad's `time`, in nanoseconds, largest first.
pub const TIME_UNITS: [(&str, i64); 8] = [
    ("week", 604_800_000_000_000),
    ("day", 86_400_000_000_000),
    ("hour", 3_600_000_000_000),
    ("minute", 60_000_000_000),
    ("second", 1_000_000_000),
    ("millisecond", 1_000_000),
    ("microsecond", 1_000),
    ("nanosecond", 1),
];

/// Nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub i64);

impl Duration {
    pub const ZERO: Duration = Duration(0);

    pub const fn seconds(count: i64) -> Duration {
        Duration(count.saturating_mul(1_000_000_000))
    }

    pub const fn minutes(count: i64) -> Duration {
        Duration::seconds(count.saturating_mul(60))
    }

    pub const fn hours(count: i64) -> Duration {
        Duration::minutes(count.saturating_mul(60))
    }

    /// Reads Go's syntax, such as `1h30m` or `1.5s`.
    pub fn parse(text: &str) -> Option<Duration> {
        let (sign, mut rest) =
            text.strip_prefix('-').map_or((1.0, text.strip_prefix('+').unwrap_or(text)), |rest| (-1.0, rest));
        if rest == "0" {
            return Some(Duration::ZERO);
        }
        let mut total = None;
        while !rest.is_empty() {
            let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
            let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
            let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
            let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit.replace(['µ', 'μ'], "u"))?;
            total = Some(total.unwrap_or(0.0) + number.parse::<f64>().ok()? * *scale as f64);
            rest = tail;
        }
        total.filter(|total| *total < i64::MAX as f64).map(|total| Duration((sign * total).round() as i64))
    }

    /// The duration as a Nix expression in the largest unit that divides it, such as `90 * time.second`.
    /// `prefix` is what stands before a unit's name.
    pub fn to_nix(self, prefix: &str) -> String {
        self.in_largest_unit().map_or("0".to_owned(), |(count, unit, _)| format!("{count} * {prefix}{unit}"))
    }

    /// The count, name and size of the largest unit that divides it, unless it is zero.
    pub fn in_largest_unit(self) -> Option<(i64, &'static str, i64)> {
        let (unit, size) = TIME_UNITS.into_iter().find(|(_, size)| self.0 != 0 && self.0 % size == 0)?;
        Some((self.0 / size, unit, size))
    }
}

const UNITS: [(&str, i64); 6] = [
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// `1m30s`, `250ms`, `30ns`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0 < 0 {
            "-"
        } else if self.0 == 0 {
            "0s"
        } else {
            ""
        })?;
        let mut rest = self.0.unsigned_abs();
        for (name, size) in UNITS.map(|(name, size)| (name, size.unsigned_abs())) {
            if rest >= size {
                write!(f, "{}{name}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}

//! Nomad's release series.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::ParseError;

/// A series such as 1.10. It has what its newest public patch release has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NomadVersion {
    major: u8,
    minor: u8,
}

impl NomadVersion {
    /// Oldest first.
    pub const ALL: &'static [Self] = &[
        Self::new(1, 4),
        Self::new(1, 5),
        Self::new(1, 6),
        Self::new(1, 7),
        Self::new(1, 8),
        Self::new(1, 9),
        Self::new(1, 10),
        Self::new(1, 11),
        Self::new(2, 0),
    ];
    pub const OLDEST: Self = Self::ALL[0];
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];

    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    pub(crate) fn is_within(self, since: Self, until: Option<Self>) -> bool {
        since <= self && until.is_none_or(|until| self <= until)
    }

    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.splitn(3, '.').map(|part| part.parse::<u8>().ok());
        let version = Self::new(numbers.next()??, numbers.next()??);
        numbers.all(|patch| patch.is_some()).then_some(version)
    }
}

impl Default for NomadVersion {
    fn default() -> Self {
        Self::NEWEST
    }
}

impl fmt::Display for NomadVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for NomadVersion {
    type Err = ParseError;

    /// Accepts a series (`1.10`) or one of its releases (`1.10.5`).
    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text).filter(|version| Self::ALL.contains(version)).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(Self::to_string).collect();
            ParseError(format!("unknown Nomad version `{text}`; expected one of {}", known.join(", ")))
        })
    }
}

impl Serialize for NomadVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for NomadVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

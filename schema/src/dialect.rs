//! The two generations of nix-nomad.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{NomadVersion, ParseError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// `jobs.<name>`, since August 2026.
    #[default]
    Current,
    /// `job.<name>`, from June 2022.
    Legacy,
}

impl Dialect {
    pub const ALL: [Self; 2] = [Self::Current, Self::Legacy];

    /// The option that holds the jobs.
    pub fn root(self) -> &'static str {
        match self {
            Self::Current => "jobs",
            Self::Legacy => "job",
        }
    }

    /// The module argument that has the units of time.
    pub fn time_argument(self) -> &'static str {
        match self {
            Self::Current => "nix-nomad",
            Self::Legacy => "time",
        }
    }

    /// The set of those units, as a module writes it.
    pub fn time_path(self) -> &'static str {
        match self {
            Self::Current => "nix-nomad.time",
            Self::Legacy => "time",
        }
    }

    /// The newest Nomad whose options [`Schema::get`](crate::Schema::get) gives for this dialect.
    pub(crate) fn newest_version(self) -> NomadVersion {
        match self {
            Self::Current => NomadVersion::NEWEST,
            Self::Legacy => NomadVersion::new(1, 11),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Current => "current",
            Self::Legacy => "legacy",
        })
    }
}

impl FromStr for Dialect {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "current" => Ok(Self::Current),
            "legacy" => Ok(Self::Legacy),
            _ => Err(ParseError(format!("unknown dialect `{text}`; expected `current` or `legacy`"))),
        }
    }
}

//! `nix-nomad-ls.toml`.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use nix::{Source, Span, spelling};
use schema::{Dialect, NomadVersion};
use serde::Deserialize;
use toml::Spanned;

use crate::{
    disk::{ancestors, join},
    finding::Draft,
    rules,
};

pub const SETTINGS_FILE: &str = "nix-nomad-ls.toml";

#[derive(Default)]
pub(crate) struct Settings {
    /// Modules that are each the root of a configuration, with the place that names them.
    pub(crate) roots: Vec<(String, Span)>,
    pub(crate) dialect: Option<Dialect>,
    pub(crate) nomad_version: Option<NomadVersion>,
    pub(crate) drivers: BTreeMap<String, DriverSettings>,
    folder: String,
    exclude: GlobSet,
    /// What is wrong in the file itself.
    pub(crate) findings: Vec<Draft>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    roots: Vec<Spanned<String>>,
    dialect: Option<Dialect>,
    nomad_version: Option<NomadVersion>,
    drivers: BTreeMap<String, DriverSettings>,
    exclude: Vec<Spanned<String>>,
}

/// `[drivers.<name>]`: how a patched driver differs from the stock one, or a driver of the cluster's own.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DriverSettings {
    /// Keys that take any value, such as `gpus` or `logging.tag`. A driver of the cluster's own has no others.
    pub(crate) keys: Option<Vec<String>>,
    /// Keys that the stock driver requires, and this one does not.
    pub(crate) optional: Vec<String>,
}

impl Settings {
    pub(crate) fn parse(source: &Source) -> Settings {
        let span = |range: std::ops::Range<usize>| Span {
            file: source.id,
            start: range.start as u32,
            end: range.end as u32,
        };
        let mut findings = Vec::new();
        let written: Written = toml::from_str(&source.text).unwrap_or_else(|error| {
            findings.push(
                rules::BAD_SETTINGS
                    .at(span(error.span().unwrap_or_default()), with_suggestion(error.message())),
            );
            Written::default()
        });
        let mut exclude = GlobSetBuilder::new();
        for pattern in &written.exclude {
            let text = pattern.get_ref().trim_start_matches("./").trim_matches('/');
            match GlobBuilder::new(text).literal_separator(true).build() {
                Ok(glob) => _ = exclude.add(glob),
                Err(error) => findings.push(rules::BAD_SETTINGS.at(span(pattern.span()), error.to_string())),
            }
        }
        Settings {
            roots: written
                .roots
                .iter()
                .map(|root| (join(source.folder(), root.get_ref()), span(root.span())))
                .collect(),
            dialect: written.dialect,
            nomad_version: written.nomad_version,
            drivers: written.drivers,
            folder: format!("{}/", source.folder()),
            exclude: exclude.build().unwrap_or_default(),
            findings,
        }
    }

    pub(crate) fn lies_in(&self, folder: &str) -> bool {
        self.folder.trim_end_matches('/') == folder.trim_end_matches('/')
    }

    /// Whether `path`, or a folder around it, is excluded.
    pub(crate) fn excludes(&self, path: &str) -> bool {
        let Some(relative) = path.strip_prefix(&self.folder).filter(|_| !self.exclude.is_empty()) else {
            return false;
        };
        [relative].into_iter().chain(ancestors(relative)).any(|part| self.exclude.is_match(part))
    }
}

/// serde words it "unknown field `x`, expected one of `a`, `b`".
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted
        .next()
        .filter(|_| message.starts_with("unknown"))
        .and_then(|name| Some((name, spelling::closest(name, quoted)?)))
    {
        Some((name, meant)) => format!("`{name}` is not known here; did you mean `{meant}`?"),
        None => message.replace("unknown field", "unknown key"),
    }
}

//! `nix-nomad-ls.toml`.

mod names;

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use nix::{FileError, FileId, Source, Span};
use schema::{Dialect, NomadVersion};
use serde::Deserialize;
use toml::Spanned;

use super::{
    RawFinding, Severity,
    files::path::{ancestors, join},
};

pub(crate) const SETTINGS_FILE: &str = "nix-nomad-ls.toml";

#[derive(Default)]
pub(crate) struct Settings {
    /// Modules that are each the root of a configuration, with the place that names them.
    pub(crate) roots: Vec<(String, Span)>,
    pub(crate) dialect: Option<Dialect>,
    pub(crate) nomad_version: Option<NomadVersion>,
    pub(crate) drivers: BTreeMap<String, DriverSettings>,
    pub(crate) policies: Vec<PolicyFile>,
    pub(crate) agents: Vec<AgentFile>,
    levels: BTreeMap<String, Level>,
    /// The settings file itself.
    pub(crate) file: Option<FileId>,
    folder: String,
    exclude: GlobSet,
    /// The outermost settings further up that have policies.
    pub(crate) outer: Option<Box<Settings>>,
    /// What is wrong in the file itself.
    pub(crate) mistakes: Vec<Mistake>,
    /// The codes under `rules`, each with its place.
    pub(crate) codes: Vec<(String, Span)>,
}

#[derive(Clone)]
pub(crate) struct Mistake {
    pub(crate) at: Span,
    pub(crate) message: String,
    /// Whether it keeps the whole file from being used, and with it the policies that it may name.
    pub(crate) is_fatal: bool,
}

#[derive(Clone)]
pub(crate) struct PolicyFile {
    pub(crate) path: String,
    pub(crate) named_at: Span,
    /// Whether settings further up name it. Then only its hard-mandatory policies hold.
    pub(crate) is_inherited: bool,
}

/// The configuration of one kind of Nomad agent.
pub(crate) struct AgentFile {
    /// The path as it is written.
    pub(crate) label: String,
    pub(crate) path: String,
    pub(crate) named_at: Span,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    roots: Vec<Spanned<String>>,
    dialect: Option<Dialect>,
    nomad_version: Option<NomadVersion>,
    drivers: BTreeMap<String, DriverSettings>,
    exclude: Vec<Spanned<String>>,
    policies: Vec<Spanned<String>>,
    rules: BTreeMap<Spanned<String>, Level>,
    agents: Vec<Spanned<String>>,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Level {
    Off,
    Info,
    Warning,
    Error,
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
    /// For the file that starts `at` there.
    pub(crate) fn unreadable(at: Span, error: &FileError) -> Settings {
        let mistake = Mistake { at, message: format!("this file {error}"), is_fatal: true };
        Settings { file: Some(at.file), mistakes: vec![mistake], ..Settings::default() }
    }

    pub(crate) fn parse(source: &Source) -> Settings {
        let span = |range| Span::of(source.id, range);
        let mut mistakes = Vec::new();
        let written: Written = toml::from_str(&source.text).unwrap_or_else(|error| {
            let at = span(error.span().unwrap_or_default());
            mistakes.push(Mistake { at, message: names::explain(&source.text, &error), is_fatal: true });
            Written::default()
        });
        let mut exclude = GlobSetBuilder::new();
        for pattern in &written.exclude {
            let text = pattern.get_ref().trim_start_matches("./").trim_matches('/');
            match GlobBuilder::new(text).literal_separator(true).build() {
                Ok(glob) => _ = exclude.add(glob),
                Err(error) => mistakes.push(Mistake {
                    at: span(pattern.span()),
                    message: error.to_string(),
                    is_fatal: false,
                }),
            }
        }
        let paths = |paths: &[Spanned<String>]| {
            paths
                .iter()
                .map(|path| (join(source.folder(), path.get_ref()), span(path.span())))
                .collect::<Vec<_>>()
        };
        Settings {
            roots: paths(&written.roots),
            policies: (paths(&written.policies).into_iter())
                .map(|(path, named_at)| PolicyFile { path, named_at, is_inherited: false })
                .collect(),
            agents: (paths(&written.agents).into_iter().zip(written.agents))
                .map(|((path, named_at), label)| AgentFile { label: label.into_inner(), path, named_at })
                .collect(),
            outer: None,
            codes: written.rules.keys().map(|code| (code.get_ref().clone(), span(code.span()))).collect(),
            levels: written.rules.into_iter().map(|(code, level)| (code.into_inner(), level)).collect(),
            file: Some(source.id),
            dialect: written.dialect,
            nomad_version: written.nomad_version,
            drivers: written.drivers,
            folder: format!("{}/", source.folder()),
            exclude: exclude.build().unwrap_or_default(),
            mistakes,
        }
    }

    /// The finding at the level that the settings give its rule, or `None` if they turn it off.
    pub(crate) fn adjust(&self, finding: RawFinding) -> Option<RawFinding> {
        Some(RawFinding { severity: self.severity_of(&finding)?, ..finding })
    }

    pub(crate) fn severity_of(&self, finding: &RawFinding) -> Option<Severity> {
        match self.levels.get(&*finding.code).filter(|_| !finding.is_mandatory) {
            Some(Level::Off) => None,
            Some(Level::Info) => Some(Severity::Info),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Error) => Some(Severity::Error),
            None => Some(finding.severity),
        }
    }

    /// Whether `path` is excluded even from hard-mandatory policies, which only those who name them can do.
    pub(crate) fn exempts(&self, path: &str) -> bool {
        self.outer.as_deref().unwrap_or(self).excludes(path)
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

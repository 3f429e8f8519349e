//! `nix-nomad-ls.toml`.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use nix::{FileError, FileId, Source, Span, spelling};
use schema::{Dialect, NomadVersion};
use serde::Deserialize;
use toml::Spanned;

use crate::{
    Severity,
    files::{
        Boundary, FileCache,
        path::{ancestors, join, with_ancestors},
    },
    finding::Draft,
    rules,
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
    levels: BTreeMap<String, Level>,
    /// The settings file itself.
    pub(crate) file: Option<FileId>,
    folder: String,
    exclude: GlobSet,
    /// The outermost settings further up that have policies.
    outer: Option<Box<Settings>>,
    /// What is wrong in the file itself.
    pub(crate) findings: Vec<Draft>,
}

#[derive(Clone)]
pub(crate) struct PolicyFile {
    pub(crate) path: String,
    pub(crate) named_at: Span,
    /// Whether settings further up name it. Then only its hard-mandatory policies hold.
    pub(crate) is_inherited: bool,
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
    /// The settings of the project in `folder`: the `chosen` file, or else the nearest one. Those that are the
    /// user's own, rather than the project's, widen the `boundary` by what they name.
    pub(crate) fn find(
        files: &FileCache,
        boundary: &mut Boundary,
        folder: &str,
        chosen: Option<&str>,
    ) -> Settings {
        if let Some(path) = chosen {
            return Settings::read(files, boundary, path, true);
        }
        let paths = with_ancestors(folder).map(|folder| join(folder, SETTINGS_FILE));
        let mut paths = paths.filter(|path| files.kind(path).is_some());
        let Some(nearest) = paths.next() else { return Settings::default() };
        let mut settings = Settings::read(files, boundary, &nearest, !boundary.encloses(&nearest));
        // A team's own settings must not switch off the platform's gate.
        let further_up: Vec<_> =
            paths.filter(|path| boundary.encloses(path) || boundary.admit(files, path).is_ok()).collect();
        for path in further_up {
            let outer = Settings::read(files, boundary, &path, false);
            settings.findings.extend(outer.findings.iter().filter(|finding| finding.is_mandatory).cloned());
            let is_new = |file: &&PolicyFile| settings.policies.iter().all(|own| own.path != file.path);
            let inherited: Vec<_> = outer.policies.iter().filter(is_new).cloned().collect();
            settings
                .policies
                .extend(inherited.into_iter().map(|file| PolicyFile { is_inherited: true, ..file }));
            if !outer.policies.is_empty() {
                settings.outer = Some(Box::new(outer));
            }
        }
        settings
    }

    fn read(files: &FileCache, boundary: &mut Boundary, path: &str, is_trusted: bool) -> Settings {
        let source = files.resolve(path).and_then(|resolved| {
            if is_trusted || resolved == path {
                boundary.trust(resolved.to_string());
            }
            boundary.admit(files, &resolved).and_then(|_| files.read(&resolved))
        });
        let settings = source.map_or_else(
            |error| Settings::unreadable(files, path, &error),
            |source| Settings::parse(&source),
        );
        if is_trusted {
            let named = settings
                .policies
                .iter()
                .map(|file| &file.path)
                .chain(settings.roots.iter().map(|(path, _)| path));
            boundary.trust_with_imports(files, named.cloned().collect());
        }
        settings
    }

    fn unreadable(files: &FileCache, path: &str, error: &FileError) -> Settings {
        let at = files.start_of(path);
        let finding =
            Draft { is_mandatory: true, ..rules::BAD_SETTINGS.at(at, format!("this file {error}")) };
        Settings { file: Some(at.file), findings: vec![finding], ..Settings::default() }
    }

    fn parse(source: &Source) -> Settings {
        let span = |range| Span::of(source.id, range);
        let mut findings = Vec::new();
        let written: Written = toml::from_str(&source.text).unwrap_or_else(|error| {
            let at = span(error.span().unwrap_or_default());
            // Nothing silences it, since the policies that the file may name are not applied.
            findings.push(Draft {
                is_mandatory: true,
                ..rules::BAD_SETTINGS.at(at, with_suggestion(error.message()))
            });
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
        for code in written.rules.keys() {
            if let Err(message) = rules::check_code(code.get_ref()) {
                findings.push(rules::BAD_SETTINGS.at(span(code.span()), message));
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
            outer: None,
            levels: written.rules.into_iter().map(|(code, level)| (code.into_inner(), level)).collect(),
            file: Some(source.id),
            dialect: written.dialect,
            nomad_version: written.nomad_version,
            drivers: written.drivers,
            folder: format!("{}/", source.folder()),
            exclude: exclude.build().unwrap_or_default(),
            findings,
        }
    }

    /// The finding at the level that the settings give its rule, or `None` if they turn it off.
    pub(crate) fn adjust(&self, draft: Draft) -> Option<Draft> {
        Some(Draft { severity: self.severity_of(&draft)?, ..draft })
    }

    pub(crate) fn severity_of(&self, draft: &Draft) -> Option<Severity> {
        match self.levels.get(&*draft.code).filter(|_| !draft.is_mandatory) {
            Some(Level::Off) => None,
            Some(Level::Info) => Some(Severity::Info),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Error) => Some(Severity::Error),
            None => Some(draft.severity),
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

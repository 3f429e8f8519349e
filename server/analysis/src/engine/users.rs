//! Finds the configurations that use a file, and what to assume for a file that none uses.

use std::cell::OnceCell;

use nix::{Source, Span, eval::Eval, modules::Detail};
use schema::Dialect;

use super::{ConfigurationResult, Engine, Evaluation, Focus};
use crate::{
    base::Flavor,
    project::{ConfigurationSpec, FileSummary, Tool},
};

/// A name that nobody uses. It stands for the word that is being typed.
pub(crate) const MARKER: &str = "nixNomadLsCursor";

/// The configurations that use a file, whose text may be newer than their results.
pub(super) struct UsersOfFile<'e> {
    engine: &'e Engine,
    source: &'e Source,
    summary: OnceCell<FileSummary>,
    results: Vec<&'e ConfigurationResult>,
}

impl<'e> UsersOfFile<'e> {
    pub(super) fn new(engine: &'e Engine, source: &'e Source) -> UsersOfFile<'e> {
        // Results list only code, so any of them may have read a template.
        let is_data = !source.path.ends_with(".nix");
        let results = engine.results().iter().filter(|result| is_data || result.files.contains(&source.id));
        UsersOfFile { engine, source, summary: OnceCell::new(), results: results.collect() }
    }

    pub(super) fn has_any(&self) -> bool {
        !self.results.is_empty()
    }

    fn summary(&self) -> &FileSummary {
        self.summary.get_or_init(|| FileSummary::of(self.source))
    }

    /// Whether the file has no jobs, and nothing uses it.
    pub(super) fn is_unattached(&self) -> bool {
        !self.has_any() && self.summary().dialect.is_none()
    }

    /// Where only unlisted files use it, a job file is first taken alone.
    pub(super) fn specs<'a>(&self, evaluation: &Evaluation<'_, 'a>) -> Vec<ConfigurationSpec<'a>> {
        let wired = self.results.iter().filter(|user| user.unlisted.is_none());
        let mut specs: Vec<_> = wired.filter_map(|user| evaluation.spec_of(user)).collect();
        if specs.is_empty() {
            let (path, dialect) = (&*self.source.path, self.summary().dialect);
            let own =
                dialect.and_then(|it| self.engine.results.reach.unlisted_at(path, it).into_iter().next());
            let others = self.results.iter().filter_map(|user| user.unlisted.as_ref());
            let files = own.iter().chain(others.filter(|other| dialect.is_none() || other.path != path));
            specs.extend(files.filter_map(|unlisted| evaluation.configurations.unlisted(unlisted)));
        }
        specs
    }

    /// Whether no configuration loads the file, and its `jobs` are another tool's. Where its syntax does not tell,
    /// the names that evaluation has found no option for do.
    pub(super) fn is_foreign(&self, ev: &Eval<'_>) -> bool {
        let is_undeclared = |detail| matches!(detail, Detail::Undeclared(def, _) if def.name != MARKER);
        !self.has_any()
            && match self.summary().tool {
                Tool::Other => true,
                Tool::Unclear if !self.summary().words.has_task() => {
                    ev.journal.take_reports().iter().any(|report| is_undeclared(report.detail))
                }
                _ => false,
            }
    }
}

impl Engine {
    /// What a job in the new file at `path` would be written for. `None` in a project that is about something else.
    pub(crate) fn flavor_for_new_file(&self, path: &str) -> Option<Flavor> {
        let is_alone = self.project.summaries().all(|(other, _)| other == path);
        let is_named = self.project.summaries().any(|(_, summary)| summary.words.nix_nomad);
        (is_alone || is_named || !self.results().is_empty()).then(|| self.usual_flavor())
    }

    pub(crate) fn usual_flavor(&self) -> Flavor {
        self.evaluate(Vec::new(), Focus::File, |evaluation| evaluation.usual_flavor())
    }
}

impl Evaluation<'_, '_> {
    pub(super) fn usual_flavor(&self) -> Flavor {
        let (project, configurations) = (self.checker.project, &self.configurations);
        let written = || project.summaries().find_map(|(_, summary)| summary.dialect);
        let dialect = project.settings.dialect.or_else(written).unwrap_or(Dialect::Current);
        let unwired = || configurations.unwired(dialect, Span::NONE).flavor;
        configurations.specs.first().map_or_else(unwired, |spec| spec.flavor)
    }
}

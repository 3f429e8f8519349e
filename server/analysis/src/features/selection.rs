//! Finds the configuration and the jobs that a path and a command's flags stand for.

use std::collections::BTreeSet;

use nix::{
    EntryKind, Files,
    modules::{Configuration, Entries},
};

use super::report::Report;
use crate::{
    base::{
        Finding, RawFinding,
        files::path::{is_within, join},
    },
    engine::{ConfigurationResult, Dependents, Engine, Evaluation, Focus},
    project::{ConfigurationSpec, FileSummary, Loader},
};

#[derive(Debug, Default)]
pub struct Selection {
    pub configuration: Option<String>,
    pub job: Option<String>,
}

#[derive(Debug)]
pub enum RenderError {
    /// Nothing at the path makes a configuration.
    NoConfiguration,
    /// None of these configurations is the one asked for, or named `default`.
    ChooseConfiguration(Vec<String>),
    /// None of these jobs is the one asked for.
    ChooseJob(Vec<String>),
    /// None of these groups of the job is the one asked for.
    ChooseGroup(Vec<String>),
    /// None of these tasks is.
    ChooseTask(Vec<String>),
    /// Nix would fail, or parts of the jobs are unknown.
    Refused(Vec<Finding>),
}

/// Only a check tells which configurations load a module, and which files have jobs.
pub(crate) fn needs_check(engine: &Engine, path: &str) -> bool {
    engine.project.summary(path).is_some_and(|summary| !summary.words.may_call_entry_point())
        || engine.evaluate(Vec::new(), Focus::File, |Evaluation { configurations, .. }| {
            configurations.specs.is_empty() || configurations.specs.iter().any(|spec| spec.is_guess)
        })
}

/// The jobs that a command is asked about.
pub(super) struct Selected<'a> {
    pub(super) spec: ConfigurationSpec<'a>,
    pub(super) configuration: Configuration<'a>,
    /// Open only if that may hide one of them.
    pub(super) entries: Entries<'a>,
    /// What is wrong on the way to them.
    pub(super) findings: Vec<RawFinding>,
}

pub(super) fn select<'a>(
    engine: &Engine,
    evaluation: &mut Evaluation<'_, 'a>,
    path: &str,
    selection: &Selection,
) -> Result<Selected<'a>, RenderError> {
    let Candidate { mut spec, only } = choose(candidates(engine, evaluation, path), selection)?;
    let Evaluation { ev, configurations, checker } = evaluation;
    spec.unseen.definitions = None;

    let mut findings = configurations.wiring_failures();
    findings.retain(|failure| spec.site.contains(failure.at));
    ev.take_imported();
    let configuration = checker.configure(&spec, false);
    let mut entries = checker.list_jobs(&spec, configuration, &mut findings).unwrap_or_default();
    entries.known.retain(|entry| only.as_ref().is_none_or(|names| names.contains(entry.name)));
    if let Some(wanted) = &selection.job {
        let names = entries.known.iter().map(|entry| entry.name.to_owned()).collect();
        entries.known.retain(|entry| entry.name == wanted);
        if entries.known.is_empty() && entries.open.is_none() {
            return Err(RenderError::ChooseJob(names));
        }
    }
    entries.open = entries.open.filter(|_| selection.job.is_none() || entries.known.is_empty());
    Ok(Selected { spec, configuration, entries, findings })
}

/// The error for those of `findings` and of the imported files that Nix would fail on, and for `obstacles`.
pub(super) fn refusal(
    engine: &Engine,
    Evaluation { checker, .. }: &Evaluation<'_, '_>,
    mut findings: Vec<RawFinding>,
    obstacles: Option<Vec<RawFinding>>,
) -> Result<(), RenderError> {
    findings.extend(checker.problems_of_imports());
    findings.extend(engine.project.settings_findings());
    findings.retain(RawFinding::is_nix_error);
    if findings.is_empty() && obstacles.is_none() {
        return Ok(());
    }
    let findings = findings.into_iter().chain(obstacles.into_iter().flatten());
    let findings = findings.filter_map(|finding| finding.resolve(|span| engine.vfs().locate(span))).collect();
    Err(RenderError::Refused(Report { findings, ..Report::default() }.sorted().findings))
}

struct Candidate<'a> {
    spec: ConfigurationSpec<'a>,
    /// The jobs that are asked for, unless all are.
    only: Option<BTreeSet<String>>,
}

/// A module stands for the configurations that load it. A folder stands for its project's configurations, or else
/// for its `default.nix` or its job files.
fn candidates<'a>(engine: &Engine, evaluation: &Evaluation<'_, 'a>, path: &str) -> Vec<Candidate<'a>> {
    let (project, vfs, configurations) = (&engine.project, engine.vfs(), &evaluation.configurations);
    let whole = |spec| Candidate { spec, only: None };
    let rooted = |path: &str| configurations.rooted(path, vfs.start_of(path));
    let is_genuine = |(index, spec): &(usize, &ConfigurationSpec<'a>)| {
        !spec.is_guess
            || engine.results().iter().any(|result| result.unlisted.is_none() && result.spec == *index)
    };
    let is_folder = vfs.kind(path) == Some(EntryKind::Directory);
    let made_here = |(_, spec): &(usize, &ConfigurationSpec<'a>)| {
        is_folder || path.ends_with("/flake.nix") || vfs.path(spec.site.file).as_deref() == Some(path)
    };
    let specs = configurations.specs.iter().enumerate().filter(made_here).filter(is_genuine);
    let specs: Vec<_> = specs.map(|(_, spec)| whole(spec.clone())).collect();
    if !specs.is_empty() || path.ends_with("/flake.nix") {
        return specs;
    }
    if !is_folder {
        let loaders = loaders(engine, evaluation, path);
        return if loaders.is_empty() { vec![whole(rooted(path))] } else { loaders };
    }
    let default = join(path, "default.nix");
    if vfs.read(&default).is_ok_and(|source| FileSummary::of(&source).is_module()) {
        return vec![whole(rooted(&default))];
    }
    let unlisted_files = engine.results().iter().filter_map(|result| result.unlisted.as_ref());
    let files = unlisted_files
        .map(|unlisted| &unlisted.path)
        .filter(|file| is_within(file, path) && !project.settings.excludes(file));
    let together = files.map(|file| rooted(file)).reduce(|mut all, spec| {
        all.modules.extend(spec.modules.last());
        all
    });
    Vec::from_iter(together.map(whole))
}

/// The configurations that load the module at `path`, or may, each with the jobs that it helps to define.
fn loaders<'a>(engine: &Engine, evaluation: &Evaluation<'_, 'a>, path: &str) -> Vec<Candidate<'a>> {
    let file = engine.vfs().start_of(path).file;
    let is_loader = |result: &&ConfigurationResult| {
        result.files.contains(&file)
            && result.unlisted.as_ref().is_none_or(|unlisted| matches!(unlisted.loader, Loader::Scan(_)))
    };
    let candidate = |result| {
        let dependents = Dependents::of_file(&engine.project, result, path);
        let only = result.jobs.iter().filter(|job| dependents.has(job)).filter_map(|job| job.name.clone());
        Some(Candidate { spec: evaluation.spec_of(result)?, only: Some(only.collect()) })
    };
    engine.results().iter().filter(is_loader).filter_map(candidate).collect()
}

fn choose<'a>(mut all: Vec<Candidate<'a>>, selection: &Selection) -> Result<Candidate<'a>, RenderError> {
    let wanted = selection.configuration.as_deref();
    let index = all.iter().position(|one| one.spec.name == wanted.or(Some("default")));
    match index.or((all.len() == 1 && wanted.is_none()).then_some(0)) {
        Some(index) => Ok(all.swap_remove(index)),
        None if all.is_empty() => Err(RenderError::NoConfiguration),
        None => Err(RenderError::ChooseConfiguration(
            all.iter().filter_map(|one| one.spec.name.map(str::to_owned)).collect(),
        )),
    }
}

//! Gathers what the configurations of a project found into one list without repeats.

pub(crate) mod suppression;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nix::{FileError, FileId, Source, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    base::{Finding, Location, RawFinding, Severity, ShownAt},
    engine::{ConfigurationResult, Dependents, DialectMove, Engine, JobResult, Scope},
    project::{Loader, Project, paths_in},
    rules,
};

/// The move to the current dialect is one fix for many findings, which each get a copy up to this many edits in all.
const MOST_REPEATED_EDITS: usize = 20_000;

#[derive(Debug, Default)]
pub struct Report {
    /// Sorted by file and place.
    pub findings: Vec<Finding>,
    /// A job counts once for each configuration that has it.
    pub jobs_checked: usize,
    pub incomplete: Vec<IncompleteJob>,
    /// The `.nix` files that could not be read, and so may hold jobs that were not checked.
    pub unreadable: Vec<(String, FileError)>,
    /// The codes of the policies that were applied.
    pub policies: BTreeSet<String>,
}

/// A job in which an unknown value kept a rule from deciding.
#[derive(Debug)]
pub struct IncompleteJob {
    /// `None` stands for the jobs of a configuration whose very names are unknown.
    pub name: Option<String>,
    /// Set when the project has several configurations.
    pub configuration: Option<String>,
    /// What the job depends on, as phrases such as "the flake input `nixpkgs`".
    pub causes: Vec<(Location, String)>,
}

/// What is reported of one configuration.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    All,
    /// Nothing loads its file, so its faults break no build.
    Warnings,
    /// Its file is excluded, or a walk passes it over.
    Mandatory,
}

impl Extent {
    fn of(engine: &Engine, scope: &Scope, result: &ConfigurationResult) -> Extent {
        let project = &engine.project;
        let path = |file: &FileId| project.vfs.path(*file);
        let is_named = || {
            result
                .files
                .iter()
                .filter(|file| !engine.is_loaded(**file))
                .filter_map(path)
                .any(|it| scope.names(&it))
        };
        match &result.unlisted {
            _ if result
                .made_in
                .and_then(|file| path(&file))
                .is_some_and(|it| project.is_passed_over(&it)) =>
            {
                Extent::Mandatory
            }
            Some(unlisted) if unlisted.is_only_tried || project.settings.excludes(&unlisted.path) => {
                Extent::Mandatory
            }
            Some(unlisted) if matches!(unlisted.loader, Loader::Nothing) && !is_named() => Extent::Warnings,
            _ => Extent::All,
        }
    }
}

/// The findings of a project's `results` that lie in `scope`, and every error of a job that a file there helps to
/// define.
pub(crate) fn findings(engine: &Engine, results: &[ConfigurationResult], scope: &Scope) -> Vec<Finding> {
    let project = &engine.project;
    let (vfs, settings) = (&*project.vfs, &project.settings);
    let is_asked =
        |at: Span| vfs.path(at.file).is_some_and(|path| scope.covers(&path) && !settings.excludes(&path));
    let mut shown_elsewhere = FxHashSet::default();
    let mut gathered = Vec::new();
    for result in results.iter().filter(|result| result.all_findings().next().is_some()) {
        let extent = Extent::of(engine, scope, result);
        let dependents = LazyCell::new(|| Dependents::in_scope(project, result, scope, false));
        let under_policies = LazyCell::new(|| Dependents::in_scope(project, result, scope, true));
        for (finding, job) in result.all_findings() {
            let is_unloaded = finding.code == rules::UNLOADED_FILE.code;
            let severity = settings.severity_of(finding).unwrap_or(Severity::Info);
            let severity = match extent {
                _ if finding.is_mandatory => severity,
                Extent::Mandatory => continue,
                Extent::All if is_unloaded => continue,
                Extent::Warnings if !is_unloaded => severity.min(Severity::Warning),
                _ => severity,
            };
            let at = finding.own_place();
            if severity == Severity::Error && !is_asked(at) {
                let dependents = if finding.is_mandatory { &*under_policies } else { &*dependents };
                let is_theirs = match job {
                    Some(job) => dependents.has(job),
                    // Any job may be what breaks a policy over all of them.
                    None if finding.is_of_policy() => dependents.exist(),
                    None => dependents.need(finding.at.file),
                };
                if is_theirs {
                    shown_elsewhere.insert((at, finding.code.clone()));
                }
            }
            gathered.push((result, job, finding, severity));
        }
    }
    let mut findings = collapse(results, gathered, is_asked);
    // Wiring that fails builds no job at all.
    let has_asked_job = LazyCell::new(|| {
        project.summaries().any(|(path, summary)| summary.is_module() && scope.covers(path))
    });
    for finding in engine.own_findings() {
        let severity = settings.severity_of(finding).unwrap_or(Severity::Info);
        let is_of_file = finding.code == rules::LIMIT_EXCEEDED.code;
        let is_gated = || {
            vfs.path(finding.at.file)
                .is_some_and(|path| scope.covers_for_policies(&path) && !settings.exempts(&path))
        };
        if severity == Severity::Error
            && if is_of_file { finding.is_mandatory && is_gated() } else { *has_asked_job }
        {
            shown_elsewhere.insert((finding.own_place(), finding.code.clone()));
        }
        findings.push(RawFinding { severity, ..finding.clone() }.out_of_input());
    }

    let dialect_move = engine.dialect_move.get();
    for obstacle in dialect_move.iter().flat_map(|it| &it.obstacles) {
        let severity = settings.severity_of(obstacle).unwrap_or(Severity::Info);
        findings.push(RawFinding { severity, ..obstacle.clone() });
    }
    if let Some(DialectMove { fix: Some(fix), signs, .. }) = dialect_move {
        let mut repaired =
            Vec::from_iter(findings.iter_mut().filter(|it| signs.contains(&it.at) && is_asked(it.at)));
        repaired.sort_by_cached_key(|it| (vfs.path(it.at.file), it.at.start));
        let copies = (MOST_REPEATED_EDITS / fix.edits.len().max(1)).max(1);
        repaired.into_iter().take(copies).for_each(|finding| finding.fixes.insert(0, fix.clone()));
    }

    let commented: FxHashSet<_> = results.iter().flat_map(|result| &result.commented).collect();
    let commented: Vec<_> = commented.into_iter().filter_map(|&file| vfs.code(file)).collect();
    // Where a job is incomplete, the finding that a comment is there for may be out of sight.
    let undecided = LazyCell::new(|| {
        let is_partial = |result: &&ConfigurationResult| {
            !result.is_complete() || Extent::of(engine, scope, result) == Extent::Mandatory
        };
        results.iter().filter(is_partial).flat_map(|result| &result.commented).collect::<FxHashSet<_>>()
    });
    suppression::apply(&commented, &mut findings, |file| !file.is_input() && !undecided.contains(&file));

    // A mistake in the settings or a policy means that the asked files were not checked as they should be.
    let is_shown = |finding: &RawFinding| {
        is_asked(finding.at)
            || finding.code == rules::BAD_POLICY.code
            || shown_elsewhere.contains(&(finding.at, finding.code.clone()))
    };
    let importers = LazyCell::new(|| importers(project, results, is_asked));
    let findings = findings.into_iter().filter_map(|mut finding| {
        let severity = settings.severity_of(&finding)?;
        if finding.code == rules::UNUSED_SUPPRESSION.code {
            finding.severity = severity;
        }
        let is_in_hcl = || vfs.path(finding.at.file).is_some_and(|path| !path.ends_with(".nix"));
        if finding.job.is_some_and(is_asked) && !is_asked(finding.at) {
            // No job passes a policy by importing a value.
            finding.shown_at = ShownAt::Job;
        } else if !is_shown(&finding) {
            (is_in_hcl() && !finding.is_of_policy()).then_some(())?;
            finding.shown_at = ShownAt::Importer(*importers.get(&finding.at.file)?);
        }
        Some(finding)
    });
    let findings = findings
        .chain(project.settings_findings())
        .filter_map(|finding| finding.resolve(|span| vfs.locate(span)));

    let is_used = |source: &Arc<Source>| {
        results.iter().any(|result| result.files.contains(&source.id))
            || settings.policies.iter().any(|file| file.path == *source.path)
    };
    let broken = vfs.broken_buffers().into_iter().filter(is_used).filter_map(|source| {
        let finding = rules::from_problem(source.lowered().root.as_ref().err()?, &|_| Some(source.clone()));
        let finding = settings.adjust(finding).filter(|finding| is_asked(finding.at))?;
        finding.resolve(|span| Some(Location::new(source.clone(), span.range())))
    });
    findings.chain(broken).collect()
}

impl Report {
    /// Adds what there is to say of a project besides its findings.
    pub(crate) fn add_summary(&mut self, engine: &Engine, scope: &Scope) {
        let project = &engine.project;
        self.count_jobs(engine, scope);
        let codes = engine.policy_names().iter().map(|name| format!("{}{name}", rules::policy::CODE_PREFIX));
        self.policies.extend(codes);
        for (path, summary) in project.summaries() {
            let is_asked =
                || scope.covers(path) && !project.settings.excludes(path) && !project.is_passed_over(path);
            match summary.unreadable.clone().filter(|_| is_asked()) {
                None | Some(FileError::TooLarge) => {}
                Some(FileError::Forbidden(what)) => {
                    let link = project.vfs.locate(project.vfs.start_of(path));
                    let causes = Vec::from_iter(link.map(|link| (link, format!("a link to {what}"))));
                    self.incomplete.push(IncompleteJob { name: None, configuration: None, causes });
                }
                Some(error) => self.unreadable.push((path.to_owned(), error)),
            }
        }
    }

    /// Counts the jobs that the files in `scope` help to define.
    fn count_jobs(&mut self, engine: &Engine, scope: &Scope) {
        let (project, results) = (&engine.project, engine.results());
        let several =
            results.iter().filter_map(|result| result.name.as_ref()).collect::<BTreeSet<_>>().len() > 1;
        let mut jobs = Vec::new();
        for (index, result) in results.iter().enumerate() {
            let extent = Extent::of(engine, scope, result);
            let dependents = Dependents::in_scope(project, result, scope, extent == Extent::Mandatory);
            let counted = || result.jobs.iter().filter(|job| dependents.has(job));
            // A policy over all jobs is undecided for each of them, unless one shows why by itself.
            let is_explained =
                result.joint.unknowns.is_empty() || counted().any(|job| !job.unknowns.is_empty());
            for job in counted() {
                let unknowns = if is_explained { &job.unknowns } else { &result.joint.unknowns };
                // What is never built need not be known in full.
                let unknowns = if extent == Extent::All { &unknowns[..] } else { &[] };
                jobs.push(((result.name.as_ref().ok_or(index), &job.name), unknowns));
            }
        }
        jobs.sort_by_key(|&(job, _)| job);
        jobs.dedup_by_key(|&mut (job, _)| job);
        self.jobs_checked += jobs.iter().filter(|((_, name), _)| name.is_some()).count();
        for ((configuration, name), unknowns) in jobs.into_iter().filter(|(_, unknowns)| !unknowns.is_empty())
        {
            let causes =
                unknowns.iter().filter_map(|(span, cause)| Some((project.vfs.locate(*span)?, cause.clone())));
            let configuration = configuration.ok().filter(|_| several).cloned();
            self.incomplete.push(IncompleteJob {
                name: name.clone(),
                configuration,
                causes: causes.collect(),
            });
        }
    }

    /// Whether a mistake in the settings or in a policy may have kept some policies from loading.
    pub fn lacks_policies(&self) -> bool {
        let codes = [rules::BAD_POLICY.code, rules::BAD_SETTINGS.code];
        self.findings.iter().any(|finding| finding.is_mandatory && codes.contains(&&*finding.code))
    }

    /// Keeps the findings whose code `select` has, unless that is empty, and `ignore` has not. `policy` stands for all
    /// policies. Mandatory findings always stay.
    pub fn filter(&mut self, select: &[String], ignore: &[String]) {
        self.findings.retain(|finding| {
            let names = |code: &String| {
                finding.code == **code
                    || code == "policy" && finding.code.starts_with(rules::policy::CODE_PREFIX)
            };
            finding.is_mandatory
                || (select.is_empty() || select.iter().any(names)) && !ignore.iter().any(names)
        });
    }

    pub(crate) fn sorted(mut self) -> Report {
        let key = |finding: &Finding| {
            (
                finding.at.source.path.clone(),
                finding.at.range.start,
                finding.code.clone(),
                finding.message.clone(),
            )
        };
        self.findings.sort_by_cached_key(key);
        self.findings.dedup_by(|a, b| a.at == b.at && a.code == b.code && a.message == b.message);
        self
    }
}

/// Makes one of the same finding from several jobs or configurations. If some configurations that use its file do
/// not have it, it names those that do. A policy's finding also names the jobs that share it.
fn collapse(
    results: &[ConfigurationResult],
    gathered: Vec<(&ConfigurationResult, Option<&JobResult>, &RawFinding, Severity)>,
    is_asked: impl Fn(Span) -> bool,
) -> Vec<RawFinding> {
    let rank = |finding: &RawFinding, severity| {
        (severity, finding.is_mandatory, finding.job.or(finding.nearest_own).is_some_and(&is_asked))
    };
    let mut same =
        FxHashMap::<_, (&RawFinding, Severity, BTreeSet<&str>, BTreeMap<&str, Option<Span>>)>::default();
    for (result, job, finding, severity) in gathered {
        let kept = same.entry((finding.at, &finding.code, &finding.message, finding.lacks_unit)).or_insert((
            finding,
            severity,
            BTreeSet::new(),
            BTreeMap::new(),
        ));
        if rank(finding, severity) > rank(kept.0, kept.1) {
            (kept.0, kept.1) = (finding, severity);
        }
        kept.2.extend(result.name.as_deref());
        let job = job.filter(|_| finding.code.starts_with(rules::policy::CODE_PREFIX));
        kept.3.extend(job.and_then(|job| Some((job.name.as_deref()?, finding.job))));
    }
    let mut users: FxHashMap<FileId, FxHashSet<&str>> =
        same.keys().map(|(at, ..)| (at.file, FxHashSet::default())).collect();
    for (result, name) in results.iter().filter_map(|result| Some((result, result.name.as_deref()?))) {
        if users.len() < result.files.len() {
            users
                .iter_mut()
                .filter(|(file, _)| result.files.contains(file))
                .for_each(|(_, names)| _ = names.insert(name));
        } else {
            result.files.iter().for_each(|file| _ = users.get_mut(file).map(|names| names.insert(name)));
        }
    }
    let named = same.into_values().map(|(finding, severity, names, jobs)| {
        let mut finding = RawFinding { severity, ..finding.clone() };
        if jobs.len() > 1 {
            finding.shared_by = jobs.into_iter().map(|(name, key)| (name.to_owned(), key)).collect();
        }
        if !names.is_empty() && users[&finding.at.file].iter().any(|user| !names.contains(user)) {
            finding.configurations = names.into_iter().map(str::to_owned).collect();
        }
        finding.out_of_input()
    });
    named.collect()
}

/// For each file that the asked Nix files name, the first place where one does.
fn importers(
    project: &Project,
    results: &[ConfigurationResult],
    is_asked: impl Fn(Span) -> bool,
) -> FxHashMap<FileId, Span> {
    let files: FxHashSet<_> = results.iter().flat_map(|result| &result.files).collect();
    let mut sources: Vec<_> = files.into_iter().filter_map(|&file| project.vfs.code(file)).collect();
    sources.sort_by(|a, b| b.path.cmp(&a.path));
    let paths =
        sources.iter().flat_map(|source| paths_in(source).into_iter().rev()).filter(|(_, at)| is_asked(*at));
    paths.map(|(path, at)| (project.vfs.start_of(path).file, at)).collect()
}

//! Gathers what the configurations of a project found into one list without repeats.

mod dependents;
mod scope;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nix::{FileError, FileId, Source, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::{dependents::Dependents, scope::Scope};
use crate::{
    Finding, Location, Severity,
    configuration::Outcome,
    finding::Draft,
    project::{Loader, Project, paths_in},
    rules, suppression,
};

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
    fn of(project: &Project, scope: &Scope, outcome: &Outcome) -> Extent {
        let path = |file: &FileId| project.vfs.path(*file);
        let is_named = || {
            outcome
                .files
                .iter()
                .filter(|file| !project.reach().has(**file))
                .filter_map(path)
                .any(|it| scope.names(&it))
        };
        match &outcome.stray {
            _ if outcome
                .made_in
                .and_then(|file| path(&file))
                .is_some_and(|it| project.is_passed_over(&it)) =>
            {
                Extent::Mandatory
            }
            Some(stray) if stray.is_only_tried || project.settings.excludes(&stray.path) => Extent::Mandatory,
            Some(stray) if matches!(stray.loader, Loader::Nothing) && !is_named() => Extent::Warnings,
            _ => Extent::All,
        }
    }
}

/// The findings of a project's `outcomes` that lie in `scope`, and every error of a job that a file there helps to
/// define.
pub(crate) fn findings(project: &Project, outcomes: &[Outcome], scope: &Scope) -> Vec<Finding> {
    let (vfs, settings) = (&*project.vfs, &project.settings);
    let is_asked =
        |at: Span| vfs.path(at.file).is_some_and(|path| scope.covers(&path) && !settings.excludes(&path));
    let mut shown_elsewhere = FxHashSet::default();
    let mut gathered = Vec::new();
    for outcome in outcomes.iter().filter(|outcome| outcome.all_findings().next().is_some()) {
        let extent = Extent::of(project, scope, outcome);
        let dependents = LazyCell::new(|| Dependents::in_scope(project, outcome, scope, false));
        let under_policies = LazyCell::new(|| Dependents::in_scope(project, outcome, scope, true));
        let of_jobs =
            outcome.jobs.iter().flat_map(|job| job.findings.iter().map(move |draft| (draft, Some(job))));
        let others =
            outcome.findings.iter().chain(outcome.in_text.values().flatten()).map(|draft| (draft, None));
        for (draft, job) in of_jobs.chain(others) {
            let is_unloaded = draft.code == rules::UNLOADED_FILE.code;
            let severity = settings.severity_of(draft).unwrap_or(Severity::Info);
            let severity = match extent {
                _ if draft.is_mandatory => severity,
                Extent::Mandatory => continue,
                Extent::All if is_unloaded => continue,
                Extent::Warnings if !is_unloaded => severity.min(Severity::Warning),
                _ => severity,
            };
            if severity == Severity::Error && !is_asked(draft.at) {
                let dependents = if draft.is_mandatory { &*under_policies } else { &*dependents };
                if job.map_or_else(|| dependents.need(draft.at.file), |job| dependents.has(job)) {
                    shown_elsewhere.insert((draft.at, draft.code.clone()));
                }
            }
            gathered.push((outcome, draft, severity));
        }
    }
    let mut drafts = collapse(outcomes, gathered, is_asked);
    // Wiring that fails builds no job at all.
    let has_asked_job =
        LazyCell::new(|| project.surveys().any(|(path, survey)| survey.is_module() && scope.covers(path)));
    for draft in project.own_findings() {
        let severity = settings.severity_of(draft).unwrap_or(Severity::Info);
        let is_of_file = draft.code == rules::LIMIT_EXCEEDED.code;
        let is_gated = || {
            vfs.path(draft.at.file)
                .is_some_and(|path| scope.covers_for_policies(&path) && !settings.exempts(&path))
        };
        if severity == Severity::Error
            && if is_of_file { draft.is_mandatory && is_gated() } else { *has_asked_job }
        {
            shown_elsewhere.insert((draft.at, draft.code.clone()));
        }
        drafts.push(Draft { severity, ..draft.clone() });
    }

    let commented: FxHashSet<_> = outcomes.iter().flat_map(|outcome| &outcome.commented).collect();
    let commented: Vec<_> = commented.into_iter().filter_map(|&file| vfs.code(file)).collect();
    // Where a job is incomplete, the finding that a comment is there for may be out of sight.
    let undecided = LazyCell::new(|| {
        let is_partial = |outcome: &&Outcome| {
            !outcome.is_complete() || Extent::of(project, scope, outcome) == Extent::Mandatory
        };
        outcomes.iter().filter(is_partial).flat_map(|outcome| &outcome.commented).collect::<FxHashSet<_>>()
    });
    suppression::apply(&commented, &mut drafts, |file| !undecided.contains(&file));

    // A mistake in the settings or a policy means that the asked files were not checked as they should be.
    let is_shown = |draft: &Draft| {
        is_asked(draft.at)
            || draft.code == rules::BAD_POLICY.code
            || shown_elsewhere.contains(&(draft.at, draft.code.clone()))
    };
    let importers = LazyCell::new(|| importers(project, outcomes, is_asked));
    let drafts = drafts.into_iter().filter_map(|draft| {
        let severity = settings.severity_of(&draft)?;
        let draft =
            if draft.code == rules::UNUSED_SUPPRESSION.code { Draft { severity, ..draft } } else { draft };
        let is_in_hcl = || vfs.path(draft.at.file).is_some_and(|path| !path.ends_with(".nix"));
        let importer = (!is_shown(&draft) && is_in_hcl()).then(|| importers.get(&draft.at.file)).flatten();
        let draft = match importer {
            Some(&importer) if !draft.is_of_policy() => at_importer(draft, importer),
            _ => at_job(draft, is_asked),
        };
        is_shown(&draft).then_some(draft)
    });
    let findings = drafts
        .chain(settings.findings.iter().cloned())
        .filter_map(|draft| draft.resolve(|span| vfs.locate(span)));

    let is_used = |source: &Arc<Source>| {
        outcomes.iter().any(|outcome| outcome.files.contains(&source.id))
            || settings.policies.iter().any(|file| file.path == *source.path)
    };
    let broken = vfs.broken_buffers().into_iter().filter(is_used).filter_map(|source| {
        let draft = rules::from_problem(source.lowered().root.as_ref().err()?, &|_| Some(source.clone()));
        let draft = settings.adjust(draft).filter(|draft| is_asked(draft.at))?;
        draft.resolve(|span| Some(Location { source: source.clone(), range: span.range() }))
    });
    findings.chain(broken).collect()
}

impl Report {
    /// Adds what there is to say of `project` besides its findings.
    pub(crate) fn add_summary(&mut self, project: &Project, scope: &Scope) {
        self.count_jobs(project, scope);
        let codes = project.policy_names().iter().map(|name| format!("{}{name}", rules::policy::CODE_PREFIX));
        self.policies.extend(codes);
        for (path, survey) in project.surveys() {
            let is_asked =
                || scope.covers(path) && !project.settings.excludes(path) && !project.is_passed_over(path);
            match survey.unreadable.clone().filter(|_| is_asked()) {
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
    fn count_jobs(&mut self, project: &Project, scope: &Scope) {
        let outcomes = project.outcomes();
        let several =
            outcomes.iter().filter_map(|outcome| outcome.name.as_ref()).collect::<BTreeSet<_>>().len() > 1;
        let mut jobs = BTreeMap::new();
        for (index, outcome) in outcomes.iter().enumerate() {
            let extent = Extent::of(project, scope, outcome);
            let dependents = Dependents::in_scope(project, outcome, scope, extent == Extent::Mandatory);
            for job in outcome.jobs.iter().filter(|job| dependents.has(job)) {
                // What is never built need not be known in full.
                let unknowns = if extent == Extent::All { &job.unknowns[..] } else { &[] };
                jobs.entry((outcome.name.as_ref().ok_or(index), &job.name)).or_insert(unknowns);
            }
        }
        self.jobs_checked += jobs.keys().filter(|(_, name)| name.is_some()).count();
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
/// not have it, the message names those that do.
fn collapse(
    outcomes: &[Outcome],
    gathered: Vec<(&Outcome, &Draft, Severity)>,
    is_asked: impl Fn(Span) -> bool,
) -> Vec<Draft> {
    let rank = |draft: &Draft, severity| {
        (severity, draft.is_mandatory, job_of(draft).is_some_and(|index| is_asked(draft.related[index].0)))
    };
    let mut same: FxHashMap<(Span, &str, &str), (&Draft, Severity, BTreeSet<&str>)> = FxHashMap::default();
    for (outcome, draft, severity) in gathered {
        let kept =
            same.entry((draft.at, &draft.code, &draft.message)).or_insert((draft, severity, BTreeSet::new()));
        if rank(draft, severity) > rank(kept.0, kept.1) {
            (kept.0, kept.1) = (draft, severity);
        }
        kept.2.extend(outcome.name.as_deref());
    }
    let mut users: FxHashMap<FileId, FxHashSet<&str>> =
        same.keys().map(|(at, ..)| (at.file, FxHashSet::default())).collect();
    for (outcome, name) in outcomes.iter().filter_map(|outcome| Some((outcome, outcome.name.as_deref()?))) {
        if users.len() < outcome.files.len() {
            users
                .iter_mut()
                .filter(|(file, _)| outcome.files.contains(file))
                .for_each(|(_, names)| _ = names.insert(name));
        } else {
            outcome.files.iter().for_each(|file| _ = users.get_mut(file).map(|names| names.insert(name)));
        }
    }
    let named = same.into_values().map(|(draft, severity, names)| {
        let mut draft = Draft { severity, ..draft.clone() };
        if !names.is_empty() && users[&draft.at.file].iter().any(|user| !names.contains(user)) {
            let plural = if names.len() == 1 { "" } else { "s" };
            draft.message +=
                &format!(" (in the configuration{plural} `{}`)", Vec::from_iter(names).join("`, `"));
        }
        draft
    });
    named.collect()
}

/// Which related place of a policy's finding is the name of its job.
fn job_of(draft: &Draft) -> Option<usize> {
    draft.related.iter().position(|(_, note)| note == rules::policy::IN_JOB)
}

/// Moves a policy's finding to its job's name if only that is asked for, so that no job passes by importing a value.
fn at_job(mut draft: Draft, is_asked: impl Fn(Span) -> bool) -> Draft {
    if let Some((job, note)) = job_of(&draft).map(|index| &mut draft.related[index])
        && is_asked(*job)
        && !is_asked(draft.at)
    {
        std::mem::swap(job, &mut draft.at);
        *note = "the value at fault".to_owned();
    }
    draft
}

/// For each file that the asked Nix files name, the first place where one does.
fn importers(
    project: &Project,
    outcomes: &[Outcome],
    is_asked: impl Fn(Span) -> bool,
) -> FxHashMap<FileId, Span> {
    let files: FxHashSet<_> = outcomes.iter().flat_map(|outcome| &outcome.files).collect();
    let mut sources: Vec<_> = files.into_iter().filter_map(|&file| project.vfs.code(file)).collect();
    sources.sort_by(|a, b| b.path.cmp(&a.path));
    let paths =
        sources.iter().flat_map(|source| paths_in(source).into_iter().rev()).filter(|(_, at)| is_asked(*at));
    paths.map(|(path, at)| (project.vfs.start_of(path).file, at)).collect()
}

/// Moves a warning in a file that is not Nix, such as an imported HCL job, to where that file is named.
fn at_importer(mut draft: Draft, importer: Span) -> Draft {
    let inside = std::mem::replace(&mut draft.at, importer);
    draft.related.insert(0, (inside, "in this file".to_owned()));
    draft
}

//! Gathers what the configurations of a project found into one list without repeats.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nix::{FileId, Files, Source, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Finding, Location, configuration::Outcome, disk::is_within, finding::Draft, rules, settings::Settings,
    suppression, vfs::Vfs,
};

#[derive(Debug, Default)]
pub struct Report {
    /// Sorted by file and place.
    pub findings: Vec<Finding>,
    /// A job counts once for each configuration that has it.
    pub jobs_checked: usize,
    pub incomplete: Vec<IncompleteJob>,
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

/// The findings of one project's `outcomes` that lie in `paths`.
pub(crate) fn findings(
    vfs: &Vfs,
    settings: &Settings,
    outcomes: &[Outcome],
    paths: &[String],
) -> Vec<Finding> {
    let is_in_asked_file = |at: Span| vfs.path(at.file).is_some_and(|path| is_asked(settings, paths, &path));
    let mut drafts = collapse(outcomes, is_in_asked_file);
    let commented: FxHashSet<FileId> =
        outcomes.iter().flat_map(|outcome| &outcome.commented).copied().collect();
    for source in commented.into_iter().filter_map(|file| vfs.code(file)) {
        // Where a job is incomplete, the finding that a comment is there for may be out of sight.
        let is_decided =
            || outcomes.iter().filter(|outcome| outcome.files.contains(&source.id)).all(Outcome::is_complete);
        suppression::apply(&source, &mut drafts, is_decided);
    }
    let drafts = drafts
        .into_iter()
        .filter_map(|draft| settings.adjust(draft))
        .map(|draft| at_job(draft, is_in_asked_file))
        .chain(settings.findings.iter().cloned());
    let findings = drafts.filter_map(|draft| draft.resolve(|span| vfs.locate(span)));
    let is_used = |source: &Arc<Source>| {
        outcomes.iter().any(|outcome| outcome.files.contains(&source.id))
            || settings.policies.iter().any(|(path, _)| **path == *source.path)
    };
    let broken = vfs.broken_buffers().into_iter().filter(is_used).filter_map(|source| {
        let draft = rules::from_problem(source.lowered().root.as_ref().err()?, &|_| Some(source.clone()));
        settings.adjust(draft)?.resolve(|span| Some(Location { source: source.clone(), range: span.range() }))
    });
    // A mistake in the settings or a policy means that the asked files were not checked as they should be.
    let is_shown = |Finding { at, code, .. }: &Finding| {
        is_asked(settings, paths, &at.source.path)
            || Some(at.source.id) == settings.file
            || code == rules::BAD_POLICY.code
    };
    let findings = findings.map(|finding| {
        if is_shown(&finding) || !finding.at.is_in_hcl() {
            return finding;
        }
        let used = outcomes.iter().flat_map(|outcome| &outcome.files).filter_map(|&file| vfs.path(file));
        at_importer(
            finding,
            used.filter(|path| is_asked(settings, paths, path)).filter_map(|path| vfs.read(&path).ok()),
        )
    });
    findings.chain(broken).filter(is_shown).collect()
}

fn is_asked(settings: &Settings, paths: &[String], path: &str) -> bool {
    paths.iter().any(|asked| is_within(path, asked)) && !settings.excludes(path)
}

impl Report {
    /// Counts the jobs of one project's `outcomes` that the files in `paths` bear on.
    pub(crate) fn count_jobs(
        &mut self,
        vfs: &Vfs,
        settings: &Settings,
        outcomes: &[Outcome],
        paths: &[String],
    ) {
        let mut asked: FxHashSet<FileId> =
            outcomes.iter().flat_map(|outcome| &outcome.files).copied().collect();
        asked.retain(|&file| vfs.path(file).is_some_and(|path| is_asked(settings, paths, &path)));
        let several =
            outcomes.iter().filter_map(|outcome| outcome.name.as_ref()).collect::<BTreeSet<_>>().len() > 1;
        let mut jobs = BTreeMap::new();
        for (index, outcome) in outcomes.iter().enumerate() {
            // A file that defines no job itself, such as a helper, may bear on any of them.
            let defining: FxHashSet<_> = outcome.jobs.iter().flat_map(|job| &job.defined_in).collect();
            let all = outcome.files.iter().any(|file| asked.contains(file) && !defining.contains(file));
            for job in outcome
                .jobs
                .iter()
                .filter(|job| all || job.defined_in.iter().any(|file| asked.contains(file)))
            {
                jobs.entry((outcome.name.as_ref().ok_or(index), &job.name)).or_insert(job);
            }
        }
        self.jobs_checked += jobs.values().filter(|job| job.name.is_some()).count();
        for ((configuration, _), job) in jobs.into_iter().filter(|(_, job)| !job.unknowns.is_empty()) {
            let causes = job
                .unknowns
                .iter()
                .filter_map(|(span, cause)| Some((vfs.locate(*span)?, cause.clone())))
                .collect();
            let configuration = configuration.ok().filter(|_| several).cloned();
            self.incomplete.push(IncompleteJob { name: job.name.clone(), configuration, causes });
        }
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
fn collapse(outcomes: &[Outcome], is_asked: impl Fn(Span) -> bool) -> Vec<Draft> {
    let rank =
        |draft: &Draft| (draft.severity, job_of(draft).is_some_and(|index| is_asked(draft.related[index].0)));
    let mut same: FxHashMap<(Span, &str, &str), (&Draft, BTreeSet<&str>)> = FxHashMap::default();
    for outcome in outcomes {
        for draft in outcome.all_findings() {
            let (kept, names) =
                same.entry((draft.at, &draft.code, &draft.message)).or_insert((draft, BTreeSet::new()));
            *kept = if rank(draft) > rank(kept) { draft } else { kept };
            names.extend(outcome.name.as_deref());
        }
    }
    let named = same.into_values().map(|(draft, names)| {
        let mut draft = draft.clone();
        let spared = |outcome: &Outcome| {
            outcome.name.as_deref().is_some_and(|name| !names.contains(name))
                && outcome.files.contains(&draft.at.file)
        };
        if !names.is_empty() && outcomes.iter().any(spared) {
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

/// Moves a finding in an imported HCL job to where one of the `asked` files names that job's file.
fn at_importer(mut finding: Finding, asked: impl Iterator<Item = Arc<Source>>) -> Finding {
    let hcl = finding.at.source.clone();
    let name = hcl.file_name();
    let mentions = asked.filter_map(|source| {
        let paths = &source.lowered().paths;
        let start = source.text.find(name).filter(|_| paths.iter().any(|path| **path == *hcl.path))?;
        Some(Location { source, range: start..start + name.len() })
    });
    if let Some(mention) = mentions.min_by_key(|at| at.source.path.clone()) {
        let inside = std::mem::replace(&mut finding.at, mention);
        finding.related.insert(0, (inside, "in the imported job".to_owned()));
    }
    finding
}

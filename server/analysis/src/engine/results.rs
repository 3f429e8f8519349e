//! What checking a configuration came to. It holds nothing of the heap.

use nix::{FileId, Span, eval::Marks};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use crate::{
    base::{Fix, RawFinding},
    job::footprint::Footprint,
    project::{ConfigurationSpec, Configurations, Scanned, UnlistedFile},
    rules::{Neighbours, policy::Joint},
};

#[derive(Default)]
pub(crate) struct ConfigurationResult {
    pub(crate) name: Option<String>,
    /// The file that makes the configuration.
    pub(crate) made_in: Option<FileId>,
    /// The position of its spec among the project's.
    pub(crate) spec: usize,
    /// Set if it is made up for a file that no configuration is known to load.
    pub(crate) unlisted: Option<UnlistedFile>,
    /// The names of the arguments that its call gives the modules.
    pub(crate) special_args: Vec<String>,
    /// Set if not all of its modules could be loaded.
    pub(crate) hidden_modules: Option<HiddenModules>,
    /// The Nix files that it uses.
    pub(crate) files: FxHashSet<FileId>,
    /// Those of them that have suppression comments.
    pub(crate) commented: FxHashSet<FileId>,
    /// For each file that is imported for its value, a few of the jobs that import it. `None` is the listing of jobs.
    pub(super) importers: FxHashMap<FileId, Vec<Option<String>>>,
    /// Sorted by name.
    pub(crate) jobs: Vec<JobResult>,
    /// The jobs' footprints, and what is wrong between them.
    pub(crate) neighbours: Neighbours,
    /// What the policies say of all its jobs together.
    pub(crate) joint: Joint,
    /// What the text of a file shows without being evaluated, for the files in which it shows any.
    pub(crate) in_text: FxHashMap<FileId, Vec<RawFinding>>,
    /// The other findings of no job in particular.
    pub(crate) findings: Vec<RawFinding>,
    /// Whether one job may bear on another's findings, so that none can be checked again by itself.
    pub(crate) jobs_interact: bool,
    /// The helpers' bindings that were read for anything but one of its jobs.
    pub(super) marks: Marks,
}

/// Which of the project's files may be among a configuration's modules, unseen.
pub(crate) enum HiddenModules {
    Any,
    /// At most those that its call, or the `imports` of its modules, hand to a function.
    Scanned(Dialect, Scanned),
}

/// The way out of the legacy dialect, for a project whose nix-nomad has the current one.
#[derive(Default)]
pub(crate) struct DialectMove {
    /// All that can be moved with the same jobs.
    pub(crate) fix: Option<Fix<Span>>,
    /// The places of the findings that it repairs.
    pub(crate) signs: FxHashSet<Span>,
    /// The files in which it rewrites a call of nix-nomad.
    pub(crate) callers: Vec<FileId>,
    /// Why the rest stays.
    pub(crate) obstacles: Vec<RawFinding>,
}

#[derive(Default)]
pub(crate) struct JobResult {
    /// `None` stands for the jobs whose names are unknown.
    pub(crate) name: Option<String>,
    pub(crate) defined_in: Vec<FileId>,
    /// What kept rules from deciding.
    pub(crate) unknowns: Vec<(Span, String)>,
    pub(crate) findings: Vec<RawFinding>,
    /// The helpers' bindings that it reads.
    pub(super) marks: Marks,
    /// Until it joins its [neighbours](ConfigurationResult::neighbours).
    pub(super) footprint: Option<Box<Footprint>>,
}

impl ConfigurationResult {
    /// Each with its job, if it is about one.
    pub(crate) fn all_findings(&self) -> impl Iterator<Item = (&RawFinding, Option<&JobResult>)> {
        let of_jobs = self.jobs.iter().flat_map(|job| job.findings.iter().map(move |it| (it, Some(job))));
        let of_jobs = of_jobs.filter(|(it, job)| {
            !job.and_then(|job| job.name.as_deref()).is_some_and(|job| self.neighbours.explain(job, it))
        });
        let job = |name| self.find_job(name).ok().map(|position| &self.jobs[position]);
        let between_jobs = self.neighbours.findings().map(move |(name, it)| (it, job(name)));
        let others = self.findings.iter().chain(&self.joint.findings).chain(self.in_text.values().flatten());
        of_jobs.chain(between_jobs).chain(others.map(|it| (it, None)))
    }

    /// Judges the jobs against each other, once all are there. A file that stands alone is no cluster that `hcl` is in.
    pub(super) fn join_neighbours(&mut self, hcl: &[Footprint]) {
        let footprints = self.jobs.iter_mut().filter_map(|job| Some(*job.footprint.take()?));
        self.neighbours = Neighbours::new(footprints, if self.unlisted.is_none() { hcl } else { &[] });
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.jobs.iter().all(|job| job.unknowns.is_empty()) && self.joint.unknowns.is_empty()
    }

    /// Whether it matters to the findings that some job imports `helper`, whatever the job does with it.
    pub(super) fn shows_by_itself(&self, helper: FileId) -> bool {
        self.commented.contains(&helper) || self.in_text.contains_key(&helper)
    }

    /// The configuration that gave this result.
    pub(super) fn spec_among<'a>(&self, all: &Configurations<'_, 'a>) -> Option<ConfigurationSpec<'a>> {
        if let Some(unlisted) = &self.unlisted {
            return all.unlisted(unlisted);
        }
        // A half-typed flake may have other configurations than the saved one.
        let is_same = |spec: &&ConfigurationSpec<'a>| {
            spec.name == self.name.as_deref() && Some(spec.site.file) == self.made_in
        };
        all.specs.get(self.spec).filter(is_same).or_else(|| all.specs.iter().find(is_same)).cloned()
    }

    /// Adds what another thread found in other jobs of the same configuration.
    pub(crate) fn merge(&mut self, other: ConfigurationResult) {
        self.files.extend(other.files);
        self.commented.extend(other.commented);
        self.in_text.extend(other.in_text);
        other
            .importers
            .into_iter()
            .for_each(|(file, jobs)| self.importers.entry(file).or_default().extend(jobs));
        self.findings.extend(other.findings);
        self.joint.findings.extend(other.joint.findings);
        self.joint.unknowns.extend(other.joint.unknowns);
        self.joint.is_past_limit |= other.joint.is_past_limit;
        self.jobs_interact |= other.jobs_interact;
        self.marks |= other.marks;
        self.jobs.extend(other.jobs);
        self.jobs.sort_by(|a, b| a.name.cmp(&b.name));
        self.jobs.dedup_by(|a, b| a.name == b.name);
        if self.jobs.iter().any(|job| job.name.is_some() && !job.unknowns.is_empty()) {
            self.jobs.retain(|job| job.name.is_some());
        }
    }

    /// The position of the job `name`, or else where it would be.
    pub(crate) fn find_job(&self, name: &str) -> Result<usize, usize> {
        self.jobs.binary_search_by(|job| job.name.as_deref().cmp(&Some(name)))
    }
}

impl JobResult {
    pub(super) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let in_findings = self.findings.iter_mut().flat_map(|finding| finding.spans_mut());
        in_findings.chain(self.unknowns.iter_mut().map(|(span, _)| span))
    }
}

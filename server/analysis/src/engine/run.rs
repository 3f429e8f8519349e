//! Checks all of a project. Each thread has a heap of its own, finds the same configurations in it, and takes its
//! share of their jobs.

use std::{collections::BTreeMap, sync::Arc};

use nix::{FileError, FileId, Source, modules::Entry};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, ConfigurationResult, Evaluation, evaluation, reach::Reach, shares::Shares};
use crate::{
    base::{
        Cancel, Cancelled, RawFinding,
        files::Vfs,
        parallel::{self, Shard},
    },
    job::footprint::Footprint,
    project::{ConfigurationSpec, Configurations, Project, UnlistedFile, untracked_findings},
    rules,
};

/// From this many jobs on, a full run takes long enough for a sample to be worth showing first.
const MANY_JOBS: usize = 100;

/// How many jobs a sample takes for no other reason than that they come first.
const SAMPLE_JOBS: usize = 4;

/// How many jobs in a row go to one thread. Their files were parsed together, and lie together in memory.
const JOBS_IN_A_ROW: usize = 16;

#[derive(Default)]
pub(super) struct Results {
    pub(super) configurations: Vec<ConfigurationResult>,
    /// What is wrong with the wiring or the policies, or keeps a file from being read.
    pub(super) findings: Vec<RawFinding>,
    pub(super) untracked: Vec<RawFinding>,
    pub(super) policy_names: Vec<String>,
    pub(super) reach: Reach,
    /// The HCL jobs of the repository.
    pub(super) hcl: Vec<Footprint>,
    /// The files that make the configurations of a flake.
    flake_callers: FxHashSet<FileId>,
    /// The files that are imported for their value.
    pub(super) used_as_values: FxHashSet<FileId>,
    /// The modules that only define jobs and that no other code refers to, as they were when last checked.
    pub(super) isolated: FxHashMap<FileId, Arc<Source>>,
    /// The files that are used and define no job, as they were when last checked.
    pub(super) helpers: FxHashMap<FileId, Arc<Source>>,
}

impl Results {
    pub(super) fn find_untracked(&mut self, vfs: &Vfs) {
        if !self.flake_callers.is_empty() {
            self.untracked = untracked_findings(vfs, &self.reach.files, &self.flake_callers);
        }
    }
}

/// What one thread found.
#[derive(Default)]
struct Share {
    results: Vec<ConfigurationResult>,
    used_as_values: Vec<FileId>,
    /// The rest is the same on each thread.
    policy_mistakes: Vec<RawFinding>,
    policy_names: Vec<String>,
    wiring_failures: Vec<RawFinding>,
    is_flake: bool,
}

pub(super) fn check_all(
    project: &Project,
    previous: &[ConfigurationResult],
    cancel: &Cancel,
) -> Result<Results, Cancelled> {
    let run = |shares: &Shares| {
        gather(parallel::shards(size_of(project, previous), |shard| {
            with_checker(project, cancel, |configurations, checker| {
                check_shard(checker, &configurations.specs, shard, shares)
            })
        }))
    };
    let shares = Shares::default();
    let first = run(&shares)?;
    let mut all = shares.for_repeat().map_or(Ok(first), |fixed| run(&fixed))?;
    let callers = all.results.iter().filter(|_| all.is_flake).filter_map(|result| result.made_in).collect();

    let mut findings = syntax_errors_of_callers(project);
    findings.extend(all.wiring_failures);
    let reach = Reach::new(project, &all.results, !findings.is_empty());
    findings.extend(all.policy_mistakes.into_iter().chain(too_large(project)));

    let unlisted_files = reach.unlisted_files(project);
    let first = check_unlisted(project, &unlisted_files, &reach, cancel)?;
    let second =
        check_unlisted(project, &reach.remaining(project, &unlisted_files, &first.results), &reach, cancel)?;
    for share in [first, second] {
        all.results.extend(share.results);
        all.used_as_values.extend(share.used_as_values);
    }

    let hcl = if all.results.iter().any(|it| it.unlisted.is_none()) {
        hcl_jobs(project, cancel)?
    } else {
        Vec::new()
    };
    all.results.iter_mut().for_each(|result| result.join_neighbours(&hcl));

    let used_as_values = all.used_as_values.into_iter().collect();
    let isolated = isolated(project, &mut all.results, &used_as_values);
    let without_jobs = project.summaries().filter(|(_, summary)| summary.dialect.is_none());
    let used = without_jobs.filter(|(path, _)| reach.files.contains(&project.vfs.start_of(path).file));
    let helpers =
        used.filter_map(|(path, _)| project.vfs.peek_code(path).ok()).map(|it| (it.id, it)).collect();
    let mut results = Results {
        helpers,
        configurations: all.results,
        findings,
        untracked: Vec::new(),
        policy_names: all.policy_names,
        reach,
        hcl,
        flake_callers: callers,
        used_as_values,
        isolated,
    };
    results.find_untracked(&project.vfs);
    Ok(results)
}

fn hcl_jobs(project: &Project, cancel: &Cancel) -> Result<Vec<Footprint>, Cancelled> {
    let paths = Vec::from_iter(project.hcl_files.iter().filter(|path| !project.settings.excludes(path)));
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let shares =
        parallel::shards(paths.len(), |shard| {
            evaluation::plain(project, cancel, |Evaluation { configurations, checker, .. }| {
                let own = paths.iter().enumerate().filter(|(index, _)| shard.has(*index));
                Vec::from_iter(own.filter_map(|(index, path)| {
                    Some((index, checker.footprint_of_hcl(configurations, path)?))
                }))
            })
        });
    let by_position = BTreeMap::from_iter(shares.into_iter().flatten());
    if cancel.is_set() { Err(Cancelled) } else { Ok(by_position.into_values().collect()) }
}

/// About how many jobs there are.
pub(super) fn size_of(project: &Project, previous: &[ConfigurationResult]) -> usize {
    let written_jobs = project.summaries().map(|(_, summary)| summary.least_jobs()).sum();
    previous.iter().map(|result| result.jobs.len()).sum::<usize>().max(written_jobs)
}

pub(super) fn syntax_errors_of_callers(project: &Project) -> Vec<RawFinding> {
    let broken_callers = project.broken_callers();
    let errors = broken_callers.iter().flat_map(|source| {
        let problems = source.lowered().problems.iter();
        problems.map(|problem| rules::from_problem(problem, &|_| Some(source.clone())))
    });
    errors.collect()
}

fn too_large(project: &Project) -> impl Iterator<Item = RawFinding> {
    let files = project.summaries().filter(|(_, summary)| summary.unreadable == Some(FileError::TooLarge));
    files.map(|(path, _)| {
        let message = format!("this file {}, so it is not checked", FileError::TooLarge);
        let is_mandatory = !project.settings.policies.is_empty();
        RawFinding { is_mandatory, ..rules::LIMIT_EXCEEDED.at(project.vfs.start_of(path), message) }
    })
}

fn check_unlisted(
    project: &Project,
    unlisted_files: &[UnlistedFile],
    reach: &Reach,
    cancel: &Cancel,
) -> Result<Share, Cancelled> {
    if unlisted_files.is_empty() {
        return Ok(Share::default());
    }
    gather(parallel::shards(unlisted_files.len(), |shard| {
        with_checker(project, cancel, |configurations, checker| {
            let mut results = Vec::new();
            for (index, unlisted) in unlisted_files.iter().enumerate().filter(|(index, _)| shard.has(*index))
            {
                let Some(spec) = configurations.unlisted(unlisted) else { continue };
                let Some(result) = checker.check(&spec, &reach.files, &|_, _| true)? else { continue };
                results.push(ConfigurationResult {
                    spec: index,
                    joint: checker.check_jointly(&spec)?,
                    ..result
                });
            }
            Ok(results)
        })
    }))
}

/// The jobs that `file` defines, those that had findings in it, and the first few.
pub(super) fn check_sample(
    project: &Project,
    previous: &[ConfigurationResult],
    file: FileId,
    cancel: &Cancel,
) -> Option<Vec<ConfigurationResult>> {
    let users: Vec<_> = previous.iter().filter(|result| result.files.contains(&file)).collect();
    let jobs = || users.iter().flat_map(|result| &result.jobs);
    let own = jobs().filter(|job| job.defined_in.contains(&file)).count();
    if jobs().count() < own + MANY_JOBS {
        return None;
    }
    // Of the jobs with one and the same finding, one will do.
    let faulty: FxHashMap<_, _> = jobs()
        .flat_map(|job| {
            job.findings
                .iter()
                .filter(|finding| finding.at.file == file)
                .map(|finding| ((finding.at, &finding.message), job.name.as_deref()))
        })
        .collect();
    let faulty: FxHashSet<_> = faulty.into_values().flatten().collect();
    let wanted = |position, entry: &Entry<'_>| {
        position < SAMPLE_JOBS
            || faulty.contains(entry.name)
            || entry.defs.iter().any(|def| def.key.file == file)
    };
    let share = with_checker(project, cancel, |configurations, checker| {
        let specs = configurations.specs.iter().filter(|spec| !spec.is_guess);
        specs.filter_map(|spec| checker.check(spec, &FxHashSet::default(), &wanted).transpose()).collect()
    });
    Some(share.ok()?.results).filter(|results| results.iter().any(|result| result.files.contains(&file)))
}

fn with_checker(
    project: &Project,
    cancel: &Cancel,
    work: impl for<'a> FnOnce(
        &Configurations<'_, 'a>,
        &mut Checker<'_, 'a>,
    ) -> Result<Vec<ConfigurationResult>, Cancelled>,
) -> Result<Share, Cancelled> {
    evaluation::plain(project, cancel, |Evaluation { configurations, checker, .. }| {
        let policy_mistakes = checker.load_policies(&configurations.specs);
        let results = work(configurations, checker)?;
        // Discovery gives up quietly on a cancellation, so getting here proves nothing.
        if cancel.is_set() {
            return Err(Cancelled);
        }
        Ok(Share {
            results,
            policy_mistakes,
            used_as_values: checker.take_used_as_values().into_iter().collect(),
            policy_names: checker.policy_names(),
            wiring_failures: configurations.wiring_failures(),
            is_flake: configurations.is_flake(),
        })
    })
}

fn check_shard<'a>(
    checker: &mut Checker<'_, 'a>,
    specs: &[ConfigurationSpec<'a>],
    shard: Shard,
    shares: &Shares,
) -> Result<Vec<ConfigurationResult>, Cancelled> {
    let (mut results, loaded) = (Vec::new(), &FxHashSet::default());
    checker.has_fault = shares.has_fault.clone();
    let last = specs.iter().rposition(|spec| !spec.is_guess);
    for (index, spec) in specs.iter().enumerate() {
        let is_own = |position| shard.has(index + position / JOBS_IN_A_ROW);
        // Whether a guess is about nix-nomad at all is decided from all its jobs together.
        let result = match (spec.is_guess, shard.has(index)) {
            (true, false) => None,
            (true, true) => checker.check(spec, loaded, &|_, _| true)?,
            _ if Some(index) == last => checker.check_and_take_over(
                spec,
                loaded,
                &|position, _| is_own(position) && shares.take(position),
                &|position| !is_own(position) && shares.take_over(position),
            )?,
            _ => checker.check(spec, loaded, &|position, _| is_own(position))?,
        };
        results.extend(result.map(|result| ConfigurationResult { spec: index, ..result }));
    }
    // Last, since a fault in a shared option is only reported to whoever reads it first.
    for result in results.iter_mut().filter(|result| shard.has(result.spec)) {
        result.joint = checker.check_jointly(&specs[result.spec])?;
        result.marks |= checker.ev.marks();
    }
    Ok(results)
}

fn gather(shares: Vec<Result<Share, Cancelled>>) -> Result<Share, Cancelled> {
    let (mut all, mut by_spec) = (Share::default(), BTreeMap::<usize, ConfigurationResult>::new());
    for share in shares {
        let mut share = share?;
        share.used_as_values.append(&mut all.used_as_values);
        let results = std::mem::take(&mut share.results);
        all = share;
        for result in results {
            match by_spec.get_mut(&result.spec) {
                Some(known) => known.merge(result),
                None => _ = by_spec.insert(result.spec, result),
            }
        }
    }
    Ok(Share { results: by_spec.into_values().collect(), ..all })
}

/// See [`Results::isolated`].
fn isolated(
    project: &Project,
    results: &mut [ConfigurationResult],
    values: &FxHashSet<FileId>,
) -> FxHashMap<FileId, Arc<Source>> {
    let (vfs, linked) = (&project.vfs, project.vfs.linked());
    // An edit can make a job stop importing a helper, which matters if it has jobs or findings outside any job.
    let with_jobs: FxHashSet<_> = values.iter().copied().filter(|&file| project.has_jobs(file)).collect();
    for result in results {
        result.jobs_interact |= result.findings.iter().any(|finding| values.contains(&finding.at.file))
            || result.files.iter().any(|file| with_jobs.contains(file));
    }
    let plain = project.summaries().filter(|(_, summary)| summary.only_defines_jobs);
    let sources = plain
        .filter_map(|(path, _)| vfs.peek_code(path).ok())
        .filter(|source| !values.contains(&source.id) && !linked.contains(&source.id))
        .filter(|source| !project.agents.modules.contains(&source.id));
    sources.map(|source| (source.id, source)).collect()
}

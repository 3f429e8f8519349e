//! Checks all of a project. Each thread has a heap of its own, plans the same configurations in it, and takes its
//! share of their jobs.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use nix::{
    FileError, FileId, Source,
    eval::{Eval, Heap},
    modules::Entry,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Plan, Planner, Project, Reach, Stray,
    parallel::{self, Shard},
    untracked,
};
use crate::{
    Cancelled,
    configuration::{Outcome, Runner},
    files::Vfs,
    finding::Draft,
    rules,
};

/// From this many jobs on, a full run takes long enough for a sample to be worth showing first.
const MANY_JOBS: usize = 100;

/// How many jobs a sample takes for no other reason than that they come first.
const SAMPLE_JOBS: usize = 4;

#[derive(Default)]
pub(super) struct Results {
    pub(super) outcomes: Vec<Outcome>,
    /// What is wrong with the wiring or the policies, or keeps a file from being read.
    pub(super) findings: Vec<Draft>,
    pub(super) untracked: Vec<Draft>,
    pub(super) policy_names: Vec<String>,
    pub(super) reach: Reach,
    /// The files that make the configurations of a flake.
    flake_callers: FxHashSet<FileId>,
    /// The files that are imported for their value.
    pub(super) used_as_values: FxHashSet<FileId>,
    /// The modules that only define jobs and that no other code refers to, as they were when last checked.
    pub(super) isolated: FxHashMap<FileId, Arc<Source>>,
}

impl Results {
    pub(super) fn find_untracked(&mut self, vfs: &Vfs) {
        if !self.flake_callers.is_empty() {
            self.untracked = untracked::findings(vfs, &self.reach.files, &self.flake_callers);
        }
    }
}

/// What one thread found.
#[derive(Default)]
struct Share {
    outcomes: Vec<Outcome>,
    used_as_values: Vec<FileId>,
    /// The rest is the same on each thread.
    policy_mistakes: Vec<Draft>,
    policy_names: Vec<String>,
    wiring_failures: Vec<Draft>,
    is_flake: bool,
}

pub(super) fn check_all(project: &Project, cancel: &AtomicBool) -> Result<Results, Cancelled> {
    let written_jobs = project.surveys().map(|(_, survey)| survey.least_jobs()).sum();
    let size = project.outcomes().iter().map(|outcome| outcome.jobs.len()).sum::<usize>().max(written_jobs);
    let mut all = gather(parallel::shards(size, |shard| {
        with_runner(project, cancel, |planner, runner| check_shard(runner, &planner.plans, shard))
    }))?;
    let callers =
        all.outcomes.iter().filter(|_| all.is_flake).filter_map(|outcome| outcome.made_in).collect();

    let broken_callers = project.broken_callers();
    let syntax_errors = broken_callers.iter().flat_map(|source| {
        source
            .lowered()
            .problems
            .iter()
            .map(|problem| rules::from_problem(problem, &|_| Some(source.clone())))
    });
    let mut findings: Vec<_> = syntax_errors.chain(all.wiring_failures).collect();
    let reach = Reach::new(project, &all.outcomes, !findings.is_empty());
    findings.extend(all.policy_mistakes.into_iter().chain(too_large(project)));

    let strays = reach.strays(project);
    let first = check_strays(project, &strays, &reach, cancel)?;
    let second = check_strays(project, &reach.leftovers(project, &strays, &first.outcomes), &reach, cancel)?;
    for share in [first, second] {
        all.outcomes.extend(share.outcomes);
        all.used_as_values.extend(share.used_as_values);
    }

    let used_as_values = all.used_as_values.into_iter().collect();
    let isolated = isolated(project, &mut all.outcomes, &used_as_values);
    let mut results = Results {
        outcomes: all.outcomes,
        findings,
        untracked: Vec::new(),
        policy_names: all.policy_names,
        reach,
        flake_callers: callers,
        used_as_values,
        isolated,
    };
    results.find_untracked(&project.vfs);
    Ok(results)
}

fn too_large(project: &Project) -> impl Iterator<Item = Draft> {
    let files = project.surveys().filter(|(_, survey)| survey.unreadable == Some(FileError::TooLarge));
    files.map(|(path, _)| {
        let message = format!("this file {}, so it is not checked", FileError::TooLarge);
        let is_mandatory = !project.settings.policies.is_empty();
        Draft { is_mandatory, ..rules::LIMIT_EXCEEDED.at(project.vfs.start_of(path), message) }
    })
}

fn check_strays(
    project: &Project,
    strays: &[Stray],
    reach: &Reach,
    cancel: &AtomicBool,
) -> Result<Share, Cancelled> {
    if strays.is_empty() {
        return Ok(Share::default());
    }
    gather(parallel::shards(strays.len(), |shard| {
        with_runner(project, cancel, |planner, runner| {
            let mut outcomes = Vec::new();
            for (index, stray) in strays.iter().enumerate().filter(|(index, _)| shard.has(*index)) {
                let Some(plan) = planner.stray(stray) else { continue };
                let outcome = runner.check(&plan, &reach.files, &|_, _| true)?;
                outcomes.extend(outcome.map(|outcome| Outcome { plan: index, ..outcome }));
            }
            Ok(outcomes)
        })
    }))
}

/// The jobs that `file` defines, those that had findings in it, and the first few.
pub(super) fn check_sample(project: &Project, file: FileId, cancel: &AtomicBool) -> Option<Vec<Outcome>> {
    let users: Vec<_> = project.outcomes().iter().filter(|outcome| outcome.files.contains(&file)).collect();
    let jobs = || users.iter().flat_map(|outcome| &outcome.jobs);
    let own = jobs().filter(|job| job.defined_in.contains(&file)).count();
    if jobs().count() < own + MANY_JOBS {
        return None;
    }
    // Of the jobs with one and the same finding, one will do.
    let faulty: FxHashMap<_, _> = jobs()
        .flat_map(|job| {
            job.findings
                .iter()
                .filter(|draft| draft.at.file == file)
                .map(|draft| ((draft.at, &draft.message), job.name.as_deref()))
        })
        .collect();
    let faulty: FxHashSet<_> = faulty.into_values().flatten().collect();
    let wanted = |position, entry: &Entry<'_>| {
        position < SAMPLE_JOBS
            || faulty.contains(entry.name)
            || entry.defs.iter().any(|def| def.key.file == file)
    };
    let share = with_runner(project, cancel, |planner, runner| {
        let plans = planner.plans.iter().filter(|plan| !plan.is_guess);
        plans.filter_map(|plan| runner.check(plan, &FxHashSet::default(), &wanted).transpose()).collect()
    });
    Some(share.ok()?.outcomes).filter(|outcomes| outcomes.iter().any(|outcome| outcome.files.contains(&file)))
}

fn with_runner(
    project: &Project,
    cancel: &AtomicBool,
    work: impl for<'a> FnOnce(&Planner<'_, 'a>, &mut Runner<'_, 'a>) -> Result<Vec<Outcome>, Cancelled>,
) -> Result<Share, Cancelled> {
    let heap = Heap::default();
    let mut ev = Eval::new(&heap, &*project.vfs);
    ev.cancel = Some(cancel);
    let planner = Planner::new(&ev, project);
    let mut runner = Runner::new(&ev, project);
    let policy_mistakes = runner.load_policies();
    let outcomes = work(&planner, &mut runner)?;
    // Discovery gives up quietly on a cancellation, so getting here proves nothing.
    if cancel.load(Ordering::Relaxed) {
        return Err(Cancelled);
    }
    Ok(Share {
        outcomes,
        policy_mistakes,
        used_as_values: ev.take_used_as_values().collect(),
        policy_names: runner.policy_names(),
        wiring_failures: planner.wiring_failures(),
        is_flake: planner.is_flake(),
    })
}

fn check_shard<'a>(
    runner: &mut Runner<'_, 'a>,
    plans: &[Plan<'a>],
    shard: Shard,
) -> Result<Vec<Outcome>, Cancelled> {
    let (mut outcomes, vouched) = (Vec::new(), &FxHashSet::default());
    for (index, plan) in plans.iter().enumerate() {
        // Whether a guess is about nix-nomad at all is decided from all its jobs together.
        let outcome = match (plan.is_guess, shard.has(index)) {
            (true, false) => None,
            (true, true) => runner.check(plan, vouched, &|_, _| true)?,
            (false, _) => runner.check(plan, vouched, &|position, _| shard.has(index + position))?,
        };
        outcomes.extend(outcome.map(|outcome| Outcome { plan: index, ..outcome }));
    }
    Ok(outcomes)
}

fn gather(shares: Vec<Result<Share, Cancelled>>) -> Result<Share, Cancelled> {
    let (mut all, mut by_plan) = (Share::default(), BTreeMap::<usize, Outcome>::new());
    for share in shares {
        let mut share = share?;
        share.used_as_values.append(&mut all.used_as_values);
        let outcomes = std::mem::take(&mut share.outcomes);
        all = share;
        for outcome in outcomes {
            match by_plan.get_mut(&outcome.plan) {
                Some(known) => known.absorb(outcome),
                None => _ = by_plan.insert(outcome.plan, outcome),
            }
        }
    }
    Ok(Share { outcomes: by_plan.into_values().collect(), ..all })
}

/// See [`Results::isolated`].
fn isolated(
    project: &Project,
    outcomes: &mut [Outcome],
    values: &FxHashSet<FileId>,
) -> FxHashMap<FileId, Arc<Source>> {
    let (vfs, linked) = (&project.vfs, project.vfs.linked());
    // An edit can make a job stop importing a helper, which matters if the helper has anything to show by itself.
    let has_jobs = |file: &FileId| vfs.path(*file).and_then(|path| project.survey(&path)?.dialect).is_some();
    let with_jobs: FxHashSet<_> = values.iter().copied().filter(has_jobs).collect();
    for outcome in outcomes {
        let mut showing = outcome
            .findings
            .iter()
            .map(|draft| &draft.at.file)
            .chain(outcome.in_text.keys())
            .chain(&outcome.commented);
        outcome.is_entangled |= showing.any(|file| values.contains(file))
            || outcome.files.iter().any(|file| with_jobs.contains(file));
    }
    let plain = project.surveys().filter(|(_, survey)| survey.only_defines_jobs);
    let sources = plain
        .filter_map(|(path, _)| vfs.peek_code(path).ok())
        .filter(|source| !values.contains(&source.id) && !linked.contains(&source.id));
    sources.map(|source| (source.id, source)).collect()
}

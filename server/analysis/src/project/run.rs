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
    FileId, Files, Source,
    eval::{Eval, Heap},
    modules::Entry,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Plan, Planner, Project,
    parallel::{self, Shard},
};
use crate::{
    Cancelled,
    configuration::{Outcome, Runner},
    finding::Draft,
    vfs::Vfs,
};

/// From this many jobs on, a full run takes long enough for a sample to be worth showing first.
const MANY_JOBS: usize = 100;

/// How many jobs a sample takes for no other reason than that they come first.
const SAMPLE_JOBS: usize = 4;

#[derive(Default)]
pub(super) struct Results {
    pub(super) outcomes: Vec<Outcome>,
    /// The files of the configurations that the project's own code or settings make.
    pub(super) reached: FxHashSet<FileId>,
    /// The files that are imported for their value.
    pub(super) used_as_values: FxHashSet<FileId>,
    /// The modules that only define jobs and that no other code refers to, as they were when last checked.
    pub(super) isolated: FxHashMap<FileId, Arc<Source>>,
}

/// What one thread found.
#[derive(Default)]
struct Share {
    outcomes: Vec<Outcome>,
    policy_mistakes: Vec<Draft>,
    used_as_values: Vec<FileId>,
    /// How many configurations the project's own code or settings make.
    plans: usize,
}

pub(super) fn check_all(project: &Project, vfs: &Vfs, cancel: &AtomicBool) -> Result<Results, Cancelled> {
    let written_jobs = project.surveys().map(|(_, survey)| survey.least_jobs()).sum();
    let size = project.outcomes().iter().map(|outcome| outcome.jobs.len()).sum::<usize>().max(written_jobs);
    let nothing = FxHashSet::default();
    let mut all = gather(parallel::shards(size, |shard| {
        with_runner(project, vfs, cancel, |planner, runner| {
            check_shard(runner, &planner.plans, 0, shard, &nothing)
        })
    }))?;

    let reached: FxHashSet<FileId> =
        all.outcomes.iter().flat_map(|outcome| &outcome.files).copied().collect();
    let paths = paths_of(vfs, &reached);
    let unreached = project.surveys().filter(|(path, survey)| survey.is_module() && !paths.contains(*path));
    if let size @ 1.. = unreached.map(|(_, survey)| survey.least_jobs()).sum() {
        let strays = gather(parallel::shards(size, |shard| {
            with_runner(project, vfs, cancel, |planner, runner| {
                check_shard(runner, &planner.strays(&|path| paths.contains(path)), all.plans, shard, &reached)
            })
        }))?;
        all.outcomes.extend(strays.outcomes);
        all.used_as_values.extend(strays.used_as_values);
    }

    let used_as_values = all.used_as_values.into_iter().collect();
    let isolated = isolated(project, vfs, &mut all.outcomes, &used_as_values);
    let mut apart = project.unusable_files(vfs);
    apart.findings.extend(all.policy_mistakes);
    all.outcomes.push(apart);
    Ok(Results { outcomes: all.outcomes, reached, used_as_values, isolated })
}

pub(super) fn paths_of(vfs: &Vfs, files: &FxHashSet<FileId>) -> FxHashSet<Arc<str>> {
    files.iter().filter_map(|&file| vfs.path(file)).collect()
}

/// The jobs that `file` defines, those that had findings in it, and the first few.
pub(super) fn check_sample(
    project: &Project,
    vfs: &Vfs,
    file: FileId,
    cancel: &AtomicBool,
) -> Option<Vec<Outcome>> {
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
    let share = with_runner(project, vfs, cancel, |planner, runner| {
        let plans = planner.plans.iter().filter(|plan| !plan.is_guess);
        plans.filter_map(|plan| runner.check(plan, &FxHashSet::default(), &wanted).transpose()).collect()
    });
    Some(share.ok()?.outcomes).filter(|outcomes| outcomes.iter().any(|outcome| outcome.files.contains(&file)))
}

fn with_runner(
    project: &Project,
    vfs: &Vfs,
    cancel: &AtomicBool,
    work: impl for<'a> FnOnce(&Planner<'_, 'a>, &mut Runner<'_, 'a>) -> Result<Vec<Outcome>, Cancelled>,
) -> Result<Share, Cancelled> {
    let heap = Heap::default();
    let mut ev = Eval::new(&heap, vfs);
    ev.cancel = Some(cancel);
    let planner = Planner::new(&ev, project);
    let mut runner = Runner::new(&ev, vfs, &project.settings);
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
        plans: planner.plans.len(),
    })
}

/// `first` is the position of the first of `plans` among all of the project's.
fn check_shard<'a>(
    runner: &mut Runner<'_, 'a>,
    plans: &[Plan<'a>],
    first: usize,
    shard: Shard,
    vouched: &FxHashSet<FileId>,
) -> Result<Vec<Outcome>, Cancelled> {
    let mut outcomes = Vec::new();
    for (index, plan) in plans.iter().enumerate() {
        // Whether a guess is about nix-nomad at all is decided from all its jobs together.
        let outcome = match (plan.is_guess, shard.has(index)) {
            (true, false) => None,
            (true, true) => runner.check(plan, vouched, &|_, _| true)?,
            (false, _) => runner.check(plan, vouched, &|position, _| shard.has(index + position))?,
        };
        outcomes.extend(outcome.map(|outcome| Outcome { plan: first + index, ..outcome }));
    }
    Ok(outcomes)
}

fn gather(shares: Vec<Result<Share, Cancelled>>) -> Result<Share, Cancelled> {
    let (mut all, mut by_plan) = (Share::default(), BTreeMap::<usize, Outcome>::new());
    for share in shares {
        let Share { outcomes, policy_mistakes, used_as_values, plans } = share?;
        (all.policy_mistakes, all.plans) = (policy_mistakes, plans);
        all.used_as_values.extend(used_as_values);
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
    vfs: &Vfs,
    outcomes: &mut [Outcome],
    values: &FxHashSet<FileId>,
) -> FxHashMap<FileId, Arc<Source>> {
    // An edit can make a job stop importing a helper, which matters if the helper has anything to show by itself.
    let has_jobs = |file: &FileId| vfs.path(*file).and_then(|path| project.survey(&path)?.dialect).is_some();
    let with_jobs: Vec<_> = values.iter().copied().filter(has_jobs).collect();
    for outcome in outcomes {
        let mut showing = outcome
            .findings
            .iter()
            .map(|draft| &draft.at.file)
            .chain(outcome.in_text.keys())
            .chain(&outcome.commented);
        outcome.is_entangled |= showing.any(|file| values.contains(file))
            || with_jobs.iter().any(|file| outcome.files.contains(file));
    }
    let plain = project.surveys().filter(|(_, survey)| survey.only_defines_jobs);
    let sources =
        plain.filter_map(|(path, _)| vfs.read_code(path).ok()).filter(|source| !values.contains(&source.id));
    sources.map(|source| (source.id, source)).collect()
}

//! Checks an edit of a job file without touching the other jobs.
//!
//! A heap is kept in which the configurations are loaded and their jobs listed. The edited module is loaded into it
//! again, and its definitions take the place of the old ones. That is sound because the module only defines jobs
//! and nothing else refers to it. Whenever something is in doubt, the answer is `None` and a full run follows.

use std::sync::Arc;

use nix::{
    FileId, Files, Source, Span,
    eval::{Attr, Eval, Heap},
    modules::{Configuration, Def, Entry},
    syntax::ir::Bound,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Plan, Planner, Project, Survey, classify::job_bindings, run::Results};
use crate::{
    change::Change,
    configuration::{Outcome, Runner},
    files::Vfs,
};

/// A heap only grows, so it is built anew once edits have added this many bytes of values and old texts to it.
const MOST_GARBAGE: usize = 8 << 20;

/// About how many bytes a file's tree and IR take for each byte of its text.
const BYTES_PER_TEXT_BYTE: usize = 16;

self_cell::self_cell!(
    pub(crate) struct Live {
        owner: (Heap, Arc<Vfs>),
        #[not_covariant]
        dependent: Loaded,
    }
);

struct Loaded<'a> {
    ev: Eval<'a>,
    /// Those that the project's own code or settings make.
    plans: Vec<Plan<'a>>,
    /// Those of stray files, by the position of their outcome, once they are needed.
    strays: FxHashMap<usize, Plan<'a>>,
    /// By the position of their outcome, once it is needed.
    listings: FxHashMap<usize, Listing<'a>>,
    garbage: usize,
    /// The full run whose results it goes with.
    run: u64,
}

struct Listing<'a> {
    configuration: Configuration<'a>,
    jobs: Vec<Entry<'a>>,
    /// The positions of the jobs that each file defines.
    by_file: FxHashMap<FileId, Vec<usize>>,
}

/// Brings `results` up to date with the file at `path`.
pub(super) fn recheck(
    project: &Project,
    live: &mut Option<Live>,
    results: &mut Results,
    path: &str,
) -> Option<()> {
    let vfs = &project.vfs;
    let new = vfs.read_code(path).ok()?;
    let old = results.isolated.insert(new.id, new.clone())?;
    if Survey::of(&old) != *project.survey(path)? {
        return None;
    }
    live.take_if(|live| live.with_dependent(|_, loaded| loaded.run != project.runs));
    let kept = live.get_or_insert_with(|| {
        Live::new((Heap::default(), vfs.clone()), |(heap, vfs)| load(project, heap, vfs))
    });
    let is_spent =
        kept.with_dependent_mut(|(heap, _), Loaded { ev, plans, strays, listings, garbage, .. }| {
            ev.forget_import(&new.path);
            let mut runner = Runner::new(ev, project);
            runner.load_policies();
            let mut users = results
                .outcomes
                .iter_mut()
                .enumerate()
                .filter(|(_, outcome)| outcome.files.contains(&new.id))
                .peekable();
            users.peek()?;
            for (position, outcome) in users {
                if outcome.stray.is_some() && !strays.contains_key(&position) {
                    strays.insert(position, Planner::new(ev, project).plan_of(outcome)?);
                }
                let plan = strays.get(&position).or_else(|| plans.get(outcome.plan))?;
                let is_whole = plan.is_guess || plan.stray.is_some();
                if !is_whole && !listings.contains_key(&position) {
                    listings.insert(position, list(&mut runner, plan)?);
                }
                let before = heap.bytes();
                match listings.get_mut(&position) {
                    Some(listing) => redefine(&runner, plan, listing, outcome, &old, &new)?,
                    None => check_whole(&mut runner, plan, outcome, &results.reach.files)?,
                }
                *garbage += heap.bytes() - before + new.text.len() * BYTES_PER_TEXT_BYTE;
            }
            for file in ev.take_used_as_values() {
                // Whether it has anything to show by itself is only known to a full run.
                if !results.used_as_values.contains(&file) {
                    return None;
                }
            }
            Some(*garbage > MOST_GARBAGE)
        })?;
    live.take_if(|_| is_spent);
    results.find_untracked(vfs);
    Some(())
}

fn load<'a>(project: &Project, heap: &'a Heap, vfs: &'a Vfs) -> Loaded<'a> {
    let ev = Eval::new(heap, vfs);
    let plans = Planner::new(&ev, project).plans;
    let (strays, listings) = Default::default();
    Loaded { ev, plans, strays, listings, garbage: 0, run: project.runs }
}

fn list<'a>(runner: &mut Runner<'_, 'a>, plan: &Plan<'a>) -> Option<Listing<'a>> {
    let configuration = runner.configure(plan, false);
    let entries = runner
        .list_jobs(plan, configuration, &mut Vec::new())
        .ok()
        .filter(|entries| entries.open.is_none())?;
    let mut by_file: FxHashMap<FileId, Vec<usize>> = FxHashMap::default();
    for (position, job) in entries.known.iter().enumerate() {
        job.defs.iter().for_each(|def| by_file.entry(file_of(def)).or_default().push(position));
    }
    Some(Listing { configuration, jobs: entries.known, by_file })
}

/// The module that makes a definition. A computed name may be written in another file.
fn file_of(def: &Def<'_>) -> FileId {
    def.value.span().or(def.key).file
}

/// For a file that stands alone, whose configuration is no larger than itself.
fn check_whole<'a>(
    runner: &mut Runner<'_, 'a>,
    plan: &Plan<'a>,
    outcome: &mut Outcome,
    reached: &FxHashSet<FileId>,
) -> Option<()> {
    let new = runner.check(plan, reached, &|_, _| true).ok()??;
    if outcome.is_entangled || new.is_entangled || new.files != outcome.files {
        return None;
    }
    *outcome = Outcome { plan: outcome.plan, ..new };
    Some(())
}

fn redefine<'a>(
    runner: &Runner<'_, 'a>,
    plan: &Plan<'a>,
    listing: &mut Listing<'a>,
    outcome: &mut Outcome,
    old: &Source,
    new: &Source,
) -> Option<()> {
    let (ev, file) = (runner.ev, new.id);
    if outcome.is_entangled || outcome.findings.iter().any(|draft| draft.at.file == file) {
        return None;
    }
    outcome.in_text.remove(&file);
    outcome.commented.remove(&file);
    runner.check_text(new, outcome);

    ev.refuel();
    let module = listing.configuration.module(ev, ev.alloc_str(&new.path)).ok()?;
    let jobs: &[Attr<'a>] =
        ev.attrs(module.as_attrs()?.get(plan.flavor.dialect.root())?.value).ok()?.closed().ok()?;
    let positions = listing.by_file.get(&file)?;
    let is_same_jobs =
        positions.iter().map(|&position| listing.jobs[position].name).eq(jobs.iter().map(|job| job.name));
    // The listing may be newer than the outcome, and a computed name is not in the survey.
    let has_computed_names =
        [old, new].into_iter().any(|source| job_bindings(source).is_none_or(|jobs| !jobs.dynamic.is_empty()));
    let is_kept = |name: &str| jobs.iter().any(|job| job.name == name);
    if !is_same_jobs
        || has_computed_names
            && outcome
                .jobs
                .iter()
                .any(|job| job.defined_in.contains(&file) && !job.name.as_deref().is_some_and(is_kept))
    {
        return None;
    }

    let change = Change::between(&old.text, &new.text);
    let edited = edited_job(old, new, &change);
    for (&position, attr) in positions.iter().zip(jobs) {
        let (entry, known) = (&mut listing.jobs[position], outcome.find_job(attr.name));
        *entry = entry.redefined(ev, entry.defs.iter().position(|def| file_of(def) == file)?, attr);
        if edited.is_some_and(|edited| edited != attr.name) {
            let Ok(known) = known else { continue };
            let job = &mut outcome.jobs[known];
            let spans = job
                .findings
                .iter_mut()
                .flat_map(|draft| draft.spans_mut())
                .chain(job.unknowns.iter_mut().map(|(span, _)| span));
            spans.filter(|span| span.file == file).for_each(|span| shift(span, &change));
            continue;
        }
        match (runner.recheck(plan, entry).ok()?, known) {
            (Some(job), Ok(known)) => outcome.jobs[known] = job,
            (Some(job), Err(place)) => outcome.jobs.insert(place, job),
            (None, Ok(known)) => _ = outcome.jobs.remove(known),
            (None, Err(_)) => {}
        }
    }
    (!runner.is_entangled(plan, listing.configuration)).then_some(())
}

/// The job whose expression holds the whole change, both before and after it.
fn edited_job<'s>(old: &Source, new: &'s Source, change: &Change) -> Option<&'s str> {
    let pairs = job_bindings(old)?.named.iter().zip(&job_bindings(new)?.named);
    pairs.into_iter().find_map(|(before, after)| {
        let (Bound::Expr(was), Bound::Expr(is)) = (&before.value, &after.value) else { return None };
        let (was, is) = (was.span.range(), is.span.range());
        let is_inside = was.start < change.deleted.start && change.deleted.end < was.end;
        (is_inside && is == (was.start..change.shift(was.end))).then_some(&*after.name)
    })
}

fn shift(span: &mut Span, change: &Change) {
    for offset in
        [&mut span.start, &mut span.end].into_iter().filter(|offset| **offset as usize > change.deleted.end)
    {
        *offset = change.shift(*offset as usize) as u32;
    }
}

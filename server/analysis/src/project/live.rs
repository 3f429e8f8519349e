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

use super::{ConfigurationSpec, Configurations, FileSummary, Project, classify::job_bindings, run::Results};
use crate::{
    base::{change::Change, files::Vfs},
    engine::{Checker, ConfigurationResult},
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
    specs: Vec<ConfigurationSpec<'a>>,
    /// Those of stray files, by the position of their outcome, once they are needed.
    unlisted_files: FxHashMap<usize, ConfigurationSpec<'a>>,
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
    if FileSummary::of(&old) != *project.summary(path)? {
        return None;
    }
    live.take_if(|live| live.with_dependent(|_, loaded| loaded.run != project.runs));
    let kept = live.get_or_insert_with(|| {
        Live::new((Heap::default(), vfs.clone()), |(heap, vfs)| load(project, heap, vfs))
    });
    let is_spent =
        kept.with_dependent_mut(|(heap, _), Loaded { ev, specs, unlisted_files, listings, garbage, .. }| {
            ev.forget_import(&new.path);
            let mut checker = Checker::new(ev, project);
            checker.load_policies();
            let mut users = results
                .results
                .iter_mut()
                .enumerate()
                .filter(|(_, result)| result.files.contains(&new.id))
                .peekable();
            users.peek()?;
            for (position, result) in users {
                if result.unlisted.is_some() && !unlisted_files.contains_key(&position) {
                    unlisted_files.insert(position, Configurations::new(ev, project).spec_of(result)?);
                }
                let spec = unlisted_files.get(&position).or_else(|| specs.get(result.spec))?;
                let is_whole = spec.is_guess || spec.unlisted.is_some();
                if !is_whole && !listings.contains_key(&position) {
                    listings.insert(position, list(&mut checker, spec)?);
                }
                let before = heap.bytes();
                match listings.get_mut(&position) {
                    Some(listing) => redefine(&checker, spec, listing, result, &old, &new)?,
                    None => check_whole(&mut checker, spec, result, &results.reach.files)?,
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
    let specs = Configurations::new(&ev, project).specs;
    let (unlisted_files, listings) = Default::default();
    Loaded { ev, specs, unlisted_files, listings, garbage: 0, run: project.runs }
}

fn list<'a>(checker: &mut Checker<'_, 'a>, spec: &ConfigurationSpec<'a>) -> Option<Listing<'a>> {
    let configuration = checker.configure(spec, false);
    let entries = checker
        .list_jobs(spec, configuration, &mut Vec::new())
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
    checker: &mut Checker<'_, 'a>,
    spec: &ConfigurationSpec<'a>,
    result: &mut ConfigurationResult,
    reached: &FxHashSet<FileId>,
) -> Option<()> {
    let new = checker.check(spec, reached, &|_, _| true).ok()??;
    if result.jobs_interact || new.jobs_interact || new.files != result.files {
        return None;
    }
    *result = ConfigurationResult { spec: result.spec, ..new };
    Some(())
}

fn redefine<'a>(
    checker: &Checker<'_, 'a>,
    spec: &ConfigurationSpec<'a>,
    listing: &mut Listing<'a>,
    result: &mut ConfigurationResult,
    old: &Source,
    new: &Source,
) -> Option<()> {
    let (ev, file) = (checker.ev, new.id);
    if result.jobs_interact || result.findings.iter().any(|finding| finding.at.file == file) {
        return None;
    }
    result.in_text.remove(&file);
    result.commented.remove(&file);
    checker.check_text(new, result);

    ev.reset_budget();
    let module = listing.configuration.module(ev, ev.alloc_str(&new.path)).ok()?;
    let jobs: &[Attr<'a>] =
        ev.attrs(module.as_attrs()?.get(spec.flavor.dialect.root())?.value).ok()?.closed().ok()?;
    let positions = listing.by_file.get(&file)?;
    let is_same_jobs =
        positions.iter().map(|&position| listing.jobs[position].name).eq(jobs.iter().map(|job| job.name));
    // The listing may be newer than the outcome, and a computed name is not in the survey.
    let has_computed_names =
        [old, new].into_iter().any(|source| job_bindings(source).is_none_or(|jobs| !jobs.dynamic.is_empty()));
    let is_kept = |name: &str| jobs.iter().any(|job| job.name == name);
    if !is_same_jobs
        || has_computed_names
            && result
                .jobs
                .iter()
                .any(|job| job.defined_in.contains(&file) && !job.name.as_deref().is_some_and(is_kept))
    {
        return None;
    }

    let change = Change::between(&old.text, &new.text);
    let edited = edited_job(old, new, &change);
    for (&position, attr) in positions.iter().zip(jobs) {
        let (entry, known) = (&mut listing.jobs[position], result.find_job(attr.name));
        *entry = entry.redefined(ev, entry.defs.iter().position(|def| file_of(def) == file)?, attr);
        if edited.is_some_and(|edited| edited != attr.name) {
            let Ok(known) = known else { continue };
            let job = &mut result.jobs[known];
            let spans = job
                .findings
                .iter_mut()
                .flat_map(|finding| finding.spans_mut())
                .chain(job.unknowns.iter_mut().map(|(span, _)| span));
            spans.filter(|span| span.file == file).for_each(|span| shift(span, &change));
            continue;
        }
        match (checker.recheck(spec, entry).ok()?, known) {
            (Some(job), Ok(known)) => result.jobs[known] = job,
            (Some(job), Err(place)) => result.jobs.insert(place, job),
            (None, Ok(known)) => _ = result.jobs.remove(known),
            (None, Err(_)) => {}
        }
    }
    (!checker.jobs_interact(spec, listing.configuration)).then_some(())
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

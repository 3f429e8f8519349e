//! Checks an edit of a job file in the [kept heap](super::live), without touching the other jobs.
//!
//! Whenever the result might differ from a full run's, the answer is `None` and a full run follows.

use nix::{FileId, Files, Source, Span, syntax::ir::Bound};
use rustc_hash::FxHashSet;

use super::{
    Checker, ConfigurationResult, Engine,
    live::{self, Listing},
};
use crate::{
    base::{Cancel, change::Change},
    project::{ConfigurationSpec, FileSummary, job_bindings},
};

impl Engine {
    /// Brings the results up to date with the file at `path`.
    pub(super) fn recheck(&mut self, path: &str) -> Option<()> {
        let Engine { project, results, file_users, live, .. } = self;
        let new = project.vfs.read_code(path).ok()?;
        let old = std::mem::replace(results.isolated.get_mut(&new.id)?, new.clone());
        if FileSummary::of(&old) != *project.summary(path)? {
            return None;
        }
        if old.lowered().paths != new.lowered().paths {
            file_users.take();
        }
        // The next keystroke would cancel it, and with that drop the heap. It is short, so it runs to its end.
        live::with(live.get_mut(), project, &Cancel::default(), |store, checker, loaded| {
            checker.ev.forget_import(&new.path);
            checker.load_policies(&loaded.specs);
            let all = results.configurations.iter_mut().enumerate();
            let mut users = all.filter(|(_, result)| result.files.contains(&new.id)).peekable();
            users.peek()?;
            for (position, result) in users {
                let (spec, listing) = loaded.get(checker, position, result)?;
                let mut before = store.heap.bytes();
                match listing {
                    Some(listing) => {
                        redefine(checker, spec, listing, result, &old, &new)?;
                        let (redefined, is_first) = (store.heap.bytes(), listing.members.is_empty());
                        judge_again(checker, spec, listing, result)?;
                        // The other jobs are merged once, and stay in use.
                        before += if is_first { store.heap.bytes() - redefined } else { 0 };
                    }
                    None => {
                        check_whole(checker, spec, result, &results.reach.files)?;
                        result.join_neighbours(&results.hcl);
                    }
                }
                result.marks |= checker.ev.marks();
                loaded.add_garbage(store.heap.bytes() - before, [&*new]);
            }
            // Whether a new helper has anything to show by itself is only known to a full run.
            checker.take_used_as_values().is_subset(&results.used_as_values).then_some(())
        })?;
        results.find_untracked(&project.vfs);
        Some(())
    }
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
    let is_still_imported = |helper| new.importers.contains_key(helper);
    if !result.importers.keys().filter(|&&helper| result.shows_by_itself(helper)).all(is_still_imported) {
        return None;
    }
    *result = ConfigurationResult { spec: result.spec, joint: checker.check_jointly(spec).ok()?, ..new };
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
    if !listing.is_closed || result.jobs_interact || result.findings.iter().any(|it| it.at.file == file) {
        return None;
    }
    checker.note_imports_of_no_job();
    result.in_text.remove(&file);
    result.commented.remove(&file);
    checker.check_text(new, result);

    let jobs = listing.reload(ev, spec, new)?;
    // The listing may be newer than the result, and a computed name is not in the file's summary.
    let has_computed_names =
        [old, new].into_iter().any(|source| job_bindings(source).is_none_or(|jobs| !jobs.dynamic.is_empty()));
    let is_kept = |name: &str| jobs.iter().any(|(_, job)| job.name == name);
    let mut known = result.jobs.iter().filter(|job| job.defined_in.contains(&file));
    if has_computed_names && known.any(|job| !job.name.as_deref().is_some_and(is_kept)) {
        return None;
    }

    let change = Change::between(&old.text, &new.text);
    let edited = edited_job(old, new, &change);
    let mut footprints = Vec::new();
    for (position, attr) in jobs {
        let (entry, known) = (&mut listing.jobs[position], result.find_job(attr.name));
        *entry = live::redefined(ev, entry, file, attr)?;
        listing.members.remove(&position);
        if edited.is_some_and(|edited| edited != attr.name) {
            let Ok(known) = known else { continue };
            let spans = result.jobs[known].spans_mut().chain(result.neighbours.spans_mut(attr.name));
            spans.filter(|span| span.file == file).for_each(|span| shift(span, &change));
            continue;
        }
        let mut job = checker.recheck(spec, entry).ok()?;
        footprints.push((attr.name, job.as_mut().and_then(|job| Some(*job.footprint.take()?))));
        match (job, known) {
            (Some(job), Ok(known)) => result.jobs[known] = job,
            (Some(job), Err(place)) => result.jobs.insert(place, job),
            (None, Ok(known)) => _ = result.jobs.remove(known),
            (None, Err(_)) => {}
        }
        result.importers.values_mut().for_each(|jobs| jobs.retain(|job| job.as_deref() != Some(attr.name)));
        checker.note_importer(Some(attr.name), result);
    }
    result.neighbours.update(footprints);
    let has_lost_helper =
        result.importers.iter().any(|(&helper, jobs)| jobs.is_empty() && result.shows_by_itself(helper));
    // A file with jobs no longer stands alone once a job imports it.
    let has_new_job_file = result.importers.iter().any(|(&helper, jobs)| {
        !result.files.contains(&helper)
            && jobs.iter().any(Option::is_some)
            && checker.project.has_jobs(helper)
    });
    (!has_lost_helper && !has_new_job_file && !checker.jobs_interact(spec, listing.configuration))
        .then_some(())
}

/// Applies the policies over all jobs again. The jobs of other files stay merged from the last time.
fn judge_again<'a>(
    checker: &Checker<'_, 'a>,
    spec: &ConfigurationSpec<'a>,
    listing: &mut Listing<'a>,
    result: &mut ConfigurationResult,
) -> Option<()> {
    let Some(policies) = checker.joint_policies(spec) else { return Some(()) };
    // A base is judged in another form than it is listed in, and how far a budget goes depends on what is merged.
    if spec.is_base || result.joint.is_past_limit {
        return None;
    }
    let member =
        |(position, entry)| *listing.members.entry(position).or_insert_with(|| checker.member(entry));
    let members: Vec<_> = listing.jobs.iter().enumerate().map(member).collect();
    result.joint = checker.judge(spec, policies, &members, None);
    (!result.joint.is_past_limit && !checker.jobs_interact(spec, listing.configuration)).then_some(())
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

pub(super) fn shift(span: &mut Span, change: &Change) {
    for offset in
        [&mut span.start, &mut span.end].into_iter().filter(|offset| **offset as usize > change.deleted.end)
    {
        *offset = change.shift(*offset as usize) as u32;
    }
}

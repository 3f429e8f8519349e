//! Checks an edit inside one binding of a helper, by the jobs that [read that binding](Marks).
//!
//! Whenever the result might differ from a full run's, the answer is `None` and a full run follows.

use nix::{
    FileId, Files, Source,
    eval::Marks,
    syntax::ir::{Binding, Bound},
};
use rustc_hash::FxHashSet;

use super::{ConfigurationResult, Engine, Evaluation, evaluation, recheck::shift};
use crate::{
    base::{RawFinding, change::Change},
    project::FileSummary,
};

/// Up to this many jobs, one thread is as quick as several.
const FEW_JOBS: usize = 50;

impl Engine {
    /// Brings the results up to date with the helper at `path`.
    pub(super) fn recheck_helper(&mut self, path: &str) -> Option<()> {
        let Engine { project, results, live, cancel, .. } = self;
        let new = project.vfs.read_code(path).ok()?;
        let old = std::mem::replace(results.helpers.get_mut(&new.id)?, new.clone());
        let (file, summary, change) = (new.id, project.summary(path)?, Change::between(&old.text, &new.text));
        let marks = edited_binding(&old, &new, &change)?;
        // Calls of nix-nomad are also found by their text, and a linked file is evaluated as a copy.
        let is_plain = FileSummary::of(&old) == *summary
            && evaluation::is_helper(&old)
            && !summary.words.may_call_entry_point()
            && old.lowered().paths == new.lowered().paths
            && !project.vfs.linked().contains(&file)
            && !results.findings.iter_mut().any(|finding| names(finding, file));
        let mut users =
            Vec::from_iter(results.configurations.iter_mut().filter(|it| it.files.contains(&file)));
        let reached =
            users.iter_mut().map(|result| reached(result, file, marks)).collect::<Option<Vec<_>>>()?;
        let (count, all) =
            (reached.iter().map(FxHashSet::len).sum::<usize>(), users.iter().map(|it| it.jobs.len()));
        if !is_plain || users.is_empty() || count > FEW_JOBS.max(all.sum::<usize>() / 2) {
            return None;
        }

        tracing::debug!(jobs = count, "reached by a helper");
        // The kept heap has the old text.
        live.take();
        evaluation::plain(project, cancel, |Evaluation { configurations, checker, .. }| {
            checker.load_policies(&configurations.specs);
            for (result, reached) in users.into_iter().zip(&reached) {
                let spec = result.spec_among(configurations).filter(|spec| !spec.is_guess)?;
                let part = checker
                    .check(&spec, &results.reach.files, &|_, job| reached.contains(job.name))
                    .ok()??;
                take_in(result, part, reached, file, &change)?;
                result.in_text.remove(&file);
                result.commented.remove(&file);
                checker.check_text(&new, result);
            }
            checker.take_used_as_values().is_subset(&results.used_as_values).then_some(())
        })?;
        results.find_untracked(&project.vfs);
        (!cancel.is_set()).then_some(())
    }
}

/// The mark of the innermost binding whose value holds the whole change, both before and after it.
fn edited_binding(old: &Source, new: &Source, change: &Change) -> Option<Marks> {
    let (before, after) = (Marks::of_bindings(old), Marks::of_bindings(new));
    let is_same = before.len() == after.len() && before.iter().zip(&after).all(|(a, b)| a.0.name == b.0.name);
    // A set that dotted names make is not all in one place.
    let range = |binding: &Binding| match &binding.value {
        Bound::Expr(value) if binding.more_keys.is_empty() => Some(value.span.range()),
        _ => None,
    };
    let holding = before.iter().zip(&after).filter_map(|((before, marks), (after, _))| {
        let (was, is) = (range(before)?, range(after)?);
        let is_inside = was.start <= change.deleted.start && change.deleted.end <= was.end;
        (is_inside && is == (was.start..change.shift(was.end))).then_some((was.len(), *marks))
    });
    holding.min_by_key(|(length, _)| *length).filter(|_| is_same).map(|(_, marks)| marks)
}

fn names(finding: &mut RawFinding, file: FileId) -> bool {
    finding.spans_mut().any(|span| span.file == file)
}

/// The jobs that read the binding, or whose findings speak of the helper's text. `None` if it bears on more than jobs.
fn reached(result: &mut ConfigurationResult, helper: FileId, marks: Marks) -> Option<FxHashSet<String>> {
    // The edit may keep a job from importing another file.
    let may_lose_findings =
        result.importers.keys().any(|&file| file != helper && result.shows_by_itself(file));
    let mut of_no_job = result.findings.iter_mut().chain(&mut result.joint.findings);
    if result.marks.meets(marks)
        || result.jobs_interact
        || result.unlisted.is_some()
        || may_lose_findings
        || !result.joint.unknowns.is_empty()
        || of_no_job.any(|finding| names(finding, helper))
    {
        return None;
    }
    let mut reached = FxHashSet::default();
    for job in &mut result.jobs {
        let name = job.name.clone()?;
        if job.marks.meets(marks) || job.spans_mut().any(|span| span.file == helper) {
            reached.insert(name);
        }
    }
    Some(reached)
}

/// Replaces the `reached` jobs of `result` with those of `part`.
fn take_in(
    result: &mut ConfigurationResult,
    mut part: ConfigurationResult,
    reached: &FxHashSet<String>,
    helper: FileId,
    change: &Change,
) -> Option<()> {
    // A job that is gone might have been the only one to use a file.
    let are_all_there = part.jobs.len() == reached.len() && part.jobs.iter().all(|job| job.name.is_some());
    if !are_all_there || part.jobs_interact || !part.files.is_subset(&result.files) {
        return None;
    }
    for name in result.jobs.iter().filter_map(|job| job.name.as_ref()) {
        result
            .neighbours
            .spans_mut(name)
            .filter(|span| span.file == helper)
            .for_each(|span| shift(span, change));
    }
    let footprints = Vec::from_iter(part.jobs.iter_mut().map(|job| Some(*job.footprint.take()?)));
    result
        .neighbours
        .update(part.jobs.iter().filter_map(|job| job.name.as_deref()).zip(footprints).collect());
    for (file, importers) in &mut result.importers {
        importers.retain(|job| job.as_ref().is_none_or(|job| !reached.contains(job)));
        importers.extend(part.importers.remove(file).into_iter().flatten().filter(Option::is_some));
    }
    for job in part.jobs {
        let position = result.find_job(job.name.as_deref()?).ok()?;
        result.jobs[position] = job;
    }
    Some(())
}

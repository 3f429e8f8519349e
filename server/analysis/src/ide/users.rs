//! Finds the configurations that use a file, and what to assume for a file that none uses.

use std::sync::{Arc, atomic::AtomicBool};

use nix::{
    Source, Span,
    eval::{Eval, Heap},
    modules::Detail,
};
use schema::Dialect;

use super::half_typed::MARKER;
use crate::{
    configuration::Outcome,
    files::Vfs,
    project::{Flavor, Membership, Plan, Planner, Project, Survey, Tool},
};

pub(super) fn users_of<'p>(project: &'p Project, source: &Source) -> Vec<&'p Outcome> {
    // Outcomes list only code, so any of them may have read a template.
    let is_data = !source.path.ends_with(".nix");
    project.outcomes().iter().filter(|outcome| is_data || outcome.files.contains(&source.id)).collect()
}

/// The plans behind `users`. Where they are stray files, `job_file` is checked alone before them.
pub(super) fn plans_of<'a>(
    planner: &Planner<'_, 'a>,
    project: &Project,
    users: &[&Outcome],
    job_file: Option<(Dialect, Arc<str>)>,
) -> Vec<Plan<'a>> {
    let wired = users.iter().filter(|user| user.stray.is_none());
    let mut plans: Vec<_> = wired.filter_map(|user| planner.plan_of(user)).collect();
    if plans.is_empty() {
        let own = job_file
            .iter()
            .flat_map(|(dialect, path)| project.reach().strays_for(path, *dialect).into_iter().take(1));
        let others = users.iter().filter_map(|user| user.stray.clone());
        let others = others.filter(|stray| job_file.as_ref().is_none_or(|(_, path)| **path != stray.path));
        plans.extend(own.chain(others).filter_map(|stray| planner.stray(&stray)));
    }
    plans
}

/// What a job in the new file at `path` would be written for. `None` in a project that is about something else.
pub(super) fn flavor_for_new_file(project: &mut Project, vfs: &Vfs, path: &str) -> Option<Flavor> {
    prepare(project, path)?;
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    let planner = Planner::new(&ev, project);
    let is_alone = project.surveys().all(|(other, _)| other == path);
    let is_named = project.surveys().any(|(_, survey)| survey.words.nix_nomad);
    (is_alone || is_named || has_jobs(project)).then(|| usual_flavor(project, &planner))
}

pub(super) fn prepare(project: &mut Project, path: &str) -> Option<()> {
    if path.ends_with(".nix") {
        project.adopt(path, Membership::Asked);
    }
    if !project.has_run() {
        project.refresh(&AtomicBool::new(false)).ok()?;
    }
    project.survey_changes();
    Some(())
}

/// Whether the `jobs` of a file that no configuration loads are another tool's. Where its syntax does not tell, the
/// names that evaluation has found no option for do.
pub(super) fn is_foreign(survey: &Survey, ev: &Eval<'_>) -> bool {
    let is_undeclared = |detail| matches!(detail, Detail::Undeclared(def, _) if def.name != MARKER);
    match survey.tool {
        Tool::Other => true,
        Tool::Unclear if !survey.words.has_task() => {
            ev.journal.take_reports().iter().any(|report| is_undeclared(report.detail))
        }
        _ => false,
    }
}

pub(super) fn has_jobs(project: &Project) -> bool {
    !project.outcomes().is_empty()
}

pub(super) fn flavor_of_project(project: &mut Project, vfs: &Vfs) -> Flavor {
    project.survey_changes();
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    usual_flavor(project, &Planner::new(&ev, project))
}

pub(super) fn usual_flavor(project: &Project, planner: &Planner<'_, '_>) -> Flavor {
    let written = || project.surveys().find_map(|(_, survey)| survey.dialect);
    let dialect = project.settings.dialect.or_else(written).unwrap_or(Dialect::Current);
    planner.plans.first().map_or_else(|| planner.unwired(dialect, Span::NONE).flavor, |plan| plan.flavor)
}

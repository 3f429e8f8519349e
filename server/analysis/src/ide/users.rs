//! Finds the configurations that use a file, and what to assume for a file that none uses.

use std::sync::{Arc, atomic::AtomicBool};

use nix::{
    Source, Span,
    eval::{Eval, Heap},
    modules::Detail,
    syntax::tokenize,
};
use schema::Dialect;

use super::half_typed::MARKER;
use crate::{
    configuration::Outcome,
    project::{Flavor, Plan, Planner, Project},
    vfs::Vfs,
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
    vfs: &Vfs,
    users: &[&Outcome],
    job_file: Option<(Dialect, Arc<str>)>,
) -> Vec<Plan<'a>> {
    let is_user = |plan: &Plan<'_>| {
        users.iter().any(|user| user.name.as_deref() == plan.name && user.made_in == Some(plan.site.file))
    };
    let mut plans: Vec<_> = planner.plans.iter().filter(|plan| is_user(plan)).cloned().collect();
    if plans.is_empty() {
        let tops = users.iter().filter_map(|user| vfs.path(user.made_in?));
        let tops = tops.filter(|top| job_file.as_ref().is_none_or(|(_, path)| path != top));
        let tops = tops.filter_map(|top| Some((project.dialect_through_imports(&top)?, top)));
        let tops = job_file.clone().into_iter().chain(tops);
        plans.extend(tops.filter_map(|(dialect, top)| planner.stray(&top, dialect, false, &|_| false)));
    }
    plans
}

/// What a job in the new file at `path` would be written for. `None` in a project that is about something else.
pub(super) fn flavor_for_new_file(project: &mut Project, vfs: &Vfs, path: &str) -> Option<Flavor> {
    prepare(project, vfs, path)?;
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    let planner = Planner::new(&ev, project);
    let is_alone = project.surveys().all(|(other, _)| other == path);
    let is_named = project.surveys().any(|(_, survey)| survey.names_nix_nomad);
    (is_alone || is_named || has_jobs(project)).then(|| usual_flavor(project, &planner))
}

pub(super) fn prepare(project: &mut Project, vfs: &Vfs, path: &str) -> Option<()> {
    if path.ends_with(".nix") {
        project.adopt(vfs, path);
    }
    if project.outcomes().is_empty() {
        project.refresh(vfs, &AtomicBool::new(false)).ok()?;
    }
    project.survey_changes(vfs);
    Some(())
}

/// Whose `jobs` a file that no configuration loads has, as far as its keys tell.
#[derive(Clone, Copy)]
pub(super) enum Tool {
    Nomad,
    Other,
    Unclear,
}

impl Tool {
    pub(super) fn of(source: &Source) -> Tool {
        let tokens: Vec<_> = tokenize(&source.text).filter(|(kind, _)| !kind.is_trivia()).collect();
        let has_key =
            |name: &str| tokens.windows(2).any(|pair| pair[0].1 == name && matches!(pair[1].1, "." | "="));
        if has_key("group") && has_key("task") {
            Tool::Nomad
        } else if has_key("on") {
            Tool::Other
        } else {
            Tool::Unclear
        }
    }

    /// Where the keys do not tell, the names that evaluation has found no option for do.
    pub(super) fn is_foreign(self, ev: &Eval<'_>) -> bool {
        let is_undeclared = |detail| matches!(detail, Detail::Undeclared(def, _) if def.name != MARKER);
        match self {
            Tool::Nomad => false,
            Tool::Other => true,
            Tool::Unclear => ev.journal.take_reports().iter().any(|report| is_undeclared(report.detail)),
        }
    }
}

pub(super) fn has_jobs(project: &Project) -> bool {
    project.outcomes().iter().any(|outcome| outcome.made_in.is_some())
}

pub(super) fn flavor_of_project(project: &mut Project, vfs: &Vfs) -> Flavor {
    project.survey_changes(vfs);
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    usual_flavor(project, &Planner::new(&ev, project))
}

pub(super) fn usual_flavor(project: &Project, planner: &Planner<'_, '_>) -> Flavor {
    let written = || project.surveys().find_map(|(_, survey)| survey.dialect);
    let dialect = project.settings.dialect.or_else(written).unwrap_or(Dialect::Current);
    planner.plans.first().map_or_else(|| planner.unwired(dialect, Span::NONE).flavor, |plan| plan.flavor)
}

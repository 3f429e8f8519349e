//! Finds the configurations that use a file, and what to assume for a file that none uses.

use std::sync::{Arc, atomic::AtomicBool};

use nix::{
    Source, Span,
    eval::{Eval, Heap},
    modules::Detail,
};
use schema::Dialect;

use super::cursor::half_typed::MARKER;
use crate::{
    base::{Flavor, files::Vfs},
    engine::ConfigurationResult,
    project::{ConfigurationSpec, Configurations, FileSummary, Membership, Project, Tool},
};

pub(super) fn users_of<'p>(project: &'p Project, source: &Source) -> Vec<&'p ConfigurationResult> {
    // Outcomes list only code, so any of them may have read a template.
    let is_data = !source.path.ends_with(".nix");
    project.results().iter().filter(|result| is_data || result.files.contains(&source.id)).collect()
}

/// The plans behind `users`. Where they are stray files, `job_file` is checked alone before them.
pub(super) fn specs_of<'a>(
    configurations: &Configurations<'_, 'a>,
    project: &Project,
    users: &[&ConfigurationResult],
    job_file: Option<(Dialect, Arc<str>)>,
) -> Vec<ConfigurationSpec<'a>> {
    let wired = users.iter().filter(|user| user.unlisted.is_none());
    let mut specs: Vec<_> = wired.filter_map(|user| configurations.spec_of(user)).collect();
    if specs.is_empty() {
        let own = job_file
            .iter()
            .flat_map(|(dialect, path)| project.reach().unlisted_at(path, *dialect).into_iter().take(1));
        let others = users.iter().filter_map(|user| user.unlisted.clone());
        let others =
            others.filter(|unlisted| job_file.as_ref().is_none_or(|(_, path)| **path != unlisted.path));
        specs.extend(own.chain(others).filter_map(|unlisted| configurations.unlisted(&unlisted)));
    }
    specs
}

/// What a job in the new file at `path` would be written for. `None` in a project that is about something else.
pub(super) fn flavor_for_new_file(project: &mut Project, vfs: &Vfs, path: &str) -> Option<Flavor> {
    prepare(project, path)?;
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    let configurations = Configurations::new(&ev, project);
    let is_alone = project.summaries().all(|(other, _)| other == path);
    let is_named = project.summaries().any(|(_, summary)| summary.words.nix_nomad);
    (is_alone || is_named || has_jobs(project)).then(|| usual_flavor(project, &configurations))
}

pub(super) fn prepare(project: &mut Project, path: &str) -> Option<()> {
    if path.ends_with(".nix") {
        project.adopt(path, Membership::Asked);
    }
    if !project.has_run() {
        project.refresh(&AtomicBool::new(false)).ok()?;
    }
    project.summarize_changes();
    Some(())
}

/// Whether the `jobs` of a file that no configuration loads are another tool's. Where its syntax does not tell, the
/// names that evaluation has found no option for do.
pub(super) fn is_foreign(summary: &FileSummary, ev: &Eval<'_>) -> bool {
    let is_undeclared = |detail| matches!(detail, Detail::Undeclared(def, _) if def.name != MARKER);
    match summary.tool {
        Tool::Other => true,
        Tool::Unclear if !summary.words.has_task() => {
            ev.journal.take_reports().iter().any(|report| is_undeclared(report.detail))
        }
        _ => false,
    }
}

pub(super) fn has_jobs(project: &Project) -> bool {
    !project.results().is_empty()
}

pub(super) fn flavor_of_project(project: &mut Project, vfs: &Vfs) -> Flavor {
    project.summarize_changes();
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    usual_flavor(project, &Configurations::new(&ev, project))
}

pub(super) fn usual_flavor(project: &Project, configurations: &Configurations<'_, '_>) -> Flavor {
    let written = || project.summaries().find_map(|(_, summary)| summary.dialect);
    let dialect = project.settings.dialect.or_else(written).unwrap_or(Dialect::Current);
    configurations
        .specs
        .first()
        .map_or_else(|| configurations.unwired(dialect, Span::NONE).flavor, |spec| spec.flavor)
}

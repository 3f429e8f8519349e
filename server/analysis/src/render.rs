//! Gives the JSON that nix-nomad would, or says why it cannot.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::AtomicBool,
};

use nix::{
    EntryKind, Files, Span,
    eval::{Eval, Heap, Stop},
};
use serde_json::Value as Json;

use crate::{
    Finding, Report,
    configuration::{Outcome, Runner},
    files::path::{is_within, join},
    finding::Draft,
    job,
    project::{Loader, Plan, Planner, Project, Survey},
    report::Dependents,
    rules,
};

#[derive(Debug, Default)]
pub struct Selection {
    pub configuration: Option<String>,
    pub job: Option<String>,
}

#[derive(Debug)]
pub enum RenderError {
    /// Nothing at the path makes a configuration.
    NoConfiguration,
    /// None of these configurations is the one asked for, or named `default`.
    ChooseConfiguration(Vec<String>),
    /// None of these jobs is the one asked for.
    ChooseJob(Vec<String>),
    /// Nix would fail, or parts of the jobs are unknown.
    Refused(Vec<Finding>),
}

pub(crate) fn render(
    project: &mut Project,
    path: &str,
    selection: &Selection,
) -> Result<BTreeMap<String, Json>, RenderError> {
    project.survey_changes();
    let is_module = project.survey(path).is_some_and(|survey| !survey.words.may_call_entry_point());
    let is_wired = |project: &Project| {
        let heap = Heap::default();
        let ev = Eval::new(&heap, &*project.vfs);
        let plans = Planner::new(&ev, project).plans;
        !plans.is_empty() && plans.iter().all(|plan| !plan.is_guess)
    };
    // Only a check tells which configurations load a module, and which files have jobs.
    if is_module || !is_wired(project) {
        _ = project.refresh(&AtomicBool::new(false));
    }
    let (project, vfs) = (&*project, &*project.vfs);
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    let planner = Planner::new(&ev, project);
    let mut runner = Runner::new(&ev, project);
    let Candidate { mut plan, only } = choose(candidates(project, &planner, path), selection)?;
    plan.unseen.definitions = None;

    let mut drafts = planner.wiring_failures();
    drafts.retain(|failure| plan.site.contains(failure.at));
    ev.take_imported();
    let configuration = runner.configure(&plan, false);
    let mut entries = runner.list_jobs(&plan, configuration, &mut drafts).unwrap_or_default();
    entries.known.retain(|entry| only.as_ref().is_none_or(|names| names.contains(entry.name)));
    if let Some(wanted) = &selection.job {
        let names = entries.known.iter().map(|entry| entry.name.to_owned()).collect();
        entries.known.retain(|entry| entry.name == wanted);
        if entries.known.is_empty() && entries.open.is_none() {
            return Err(RenderError::ChooseJob(names));
        }
    }
    let mut stops = Vec::from_iter(
        entries
            .open
            .filter(|_| selection.job.is_none() || entries.known.is_empty())
            .map(|why| (plan.site, Stop::Unknown(why))),
    );
    let mut jobs = BTreeMap::new();
    for entry in &entries.known {
        let Ok(Some(checked)) = runner.job(plan.flavor, entry) else { continue };
        drafts.extend(checked.findings);
        stops.extend(checked.condition.map(|why| (entry.key(), Stop::Unknown(why))));
        match checked
            .value
            .map_err(|stop| vec![(entry.key(), stop)])
            .and_then(|value| job::to_json(&ev, plan.flavor, value))
        {
            Ok(json) => _ = jobs.insert(entry.name.to_owned(), json),
            Err(more) => stops.extend(more),
        }
    }
    drafts.extend(
        ev.take_imported()
            .iter()
            .flat_map(|source| &source.lowered().problems)
            .map(|problem| runner.draft(problem)),
    );
    drafts.extend(project.settings.findings.iter().cloned());
    drafts.retain(Draft::is_nix_error);
    if drafts.is_empty() && stops.is_empty() {
        return Ok(jobs);
    }
    drafts.extend(stops.into_iter().filter_map(|(span, stop)| obstacle(span, stop, &runner)));
    let findings = drafts.into_iter().filter_map(|draft| draft.resolve(|span| vfs.locate(span))).collect();
    Err(RenderError::Refused(Report { findings, ..Report::default() }.sorted().findings))
}

fn obstacle<'a>(span: Span, stop: Stop<'a>, runner: &Runner<'_, 'a>) -> Option<Draft> {
    Some(match stop.or_at(span) {
        Stop::Unknown(why) if !why.is_outside() => return None,
        Stop::Unknown(why) => rules::UNKNOWN_VALUE
            .at(why.span.or(span), format!("the JSON depends on {why}, which only Nix can work out")),
        Stop::Failed(failure) => runner.draft(&failure.to_problem()),
        Stop::Limit(limit, at) => rules::from_limit(limit, at),
    })
}

struct Candidate<'a> {
    plan: Plan<'a>,
    /// The jobs that are asked for, unless all are.
    only: Option<BTreeSet<String>>,
}

/// A module stands for the configurations that load it. A folder stands for its project's configurations, or else
/// for its `default.nix` or its job files.
fn candidates<'a>(project: &Project, planner: &Planner<'_, 'a>, path: &str) -> Vec<Candidate<'a>> {
    let vfs = &*project.vfs;
    let whole = |plan| Candidate { plan, only: None };
    let rooted = |path: &str| planner.rooted(path, vfs.start_of(path));
    let is_genuine = |(index, plan): &(usize, &Plan<'a>)| {
        !plan.is_guess
            || project.outcomes().iter().any(|outcome| outcome.stray.is_none() && outcome.plan == *index)
    };
    let is_folder = vfs.kind(path) == Some(EntryKind::Directory);
    let made_here = |(_, plan): &(usize, &Plan<'a>)| {
        is_folder || path.ends_with("/flake.nix") || vfs.path(plan.site.file).as_deref() == Some(path)
    };
    let plans = planner.plans.iter().enumerate().filter(made_here).filter(is_genuine);
    let plans: Vec<_> = plans.map(|(_, plan)| whole(plan.clone())).collect();
    if !plans.is_empty() || path.ends_with("/flake.nix") {
        return plans;
    }
    if !is_folder {
        let loaders = loaders(project, planner, path);
        return if loaders.is_empty() { vec![whole(rooted(path))] } else { loaders };
    }
    let default = join(path, "default.nix");
    if vfs.read(&default).is_ok_and(|source| Survey::of(&source).is_module()) {
        return vec![whole(rooted(&default))];
    }
    let strays = project.outcomes().iter().filter_map(|outcome| outcome.stray.as_ref());
    let files = strays
        .map(|stray| &stray.path)
        .filter(|file| is_within(file, path) && !project.settings.excludes(file));
    let together = files.map(|file| rooted(file)).reduce(|mut all, plan| {
        all.modules.extend(plan.modules.last());
        all
    });
    Vec::from_iter(together.map(whole))
}

/// The configurations that load the module at `path`, or may, each with the jobs that it helps to define.
fn loaders<'a>(project: &Project, planner: &Planner<'_, 'a>, path: &str) -> Vec<Candidate<'a>> {
    let file = project.vfs.start_of(path).file;
    let is_loader = |outcome: &&Outcome| {
        outcome.files.contains(&file)
            && outcome.stray.as_ref().is_none_or(|stray| matches!(stray.loader, Loader::Scan(_)))
    };
    let candidate = |outcome| {
        let dependents = Dependents::of_file(project, outcome, path);
        let only = outcome.jobs.iter().filter(|job| dependents.has(job)).filter_map(|job| job.name.clone());
        Some(Candidate { plan: planner.plan_of(outcome)?, only: Some(only.collect()) })
    };
    project.outcomes().iter().filter(is_loader).filter_map(candidate).collect()
}

fn choose<'a>(mut all: Vec<Candidate<'a>>, selection: &Selection) -> Result<Candidate<'a>, RenderError> {
    let wanted = selection.configuration.as_deref();
    let index = all.iter().position(|one| one.plan.name == wanted.or(Some("default")));
    match index.or((all.len() == 1 && wanted.is_none()).then_some(0)) {
        Some(index) => Ok(all.swap_remove(index)),
        None if all.is_empty() => Err(RenderError::NoConfiguration),
        None => Err(RenderError::ChooseConfiguration(
            all.iter().filter_map(|one| one.plan.name.map(str::to_owned)).collect(),
        )),
    }
}

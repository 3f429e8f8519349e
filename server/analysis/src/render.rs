//! Gives the JSON that nix-nomad would, or says why it cannot.

use std::collections::BTreeMap;

use nix::{
    EntryKind, Files, Span,
    eval::{Eval, Heap, Stop},
};
use serde_json::Value as Json;

use crate::{
    Finding, Report, Severity,
    configuration::Runner,
    disk::{is_within, join},
    finding::Draft,
    job,
    project::{Plan, Planner, Project, Survey},
    rules::{self, Stage},
    vfs::Vfs,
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
    vfs: &Vfs,
    path: &str,
    selection: &Selection,
) -> Result<BTreeMap<String, Json>, RenderError> {
    project.survey_changes(vfs);
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    let planner = Planner::new(&ev, project);
    let mut runner = Runner::new(&ev, vfs, &project.settings);
    let mut plan = choose(candidates(&planner, &mut runner, vfs, path), selection)?;
    plan.unseen.definitions = None;

    let mut drafts = Vec::new();
    ev.take_imported();
    let configuration = runner.configure(&plan, false);
    let mut entries = runner.list_jobs(&plan, configuration, &mut drafts).unwrap_or_default();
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
    drafts.retain(|draft| {
        draft.severity == Severity::Error
            && rules::find(&draft.code).is_some_and(|rule| rule.stage == Stage::Nix)
    });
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

/// A folder stands for its project's configurations, or else for its `default.nix` or its job files.
fn candidates<'a>(
    planner: &Planner<'_, 'a>,
    runner: &mut Runner<'_, 'a>,
    vfs: &Vfs,
    path: &str,
) -> Vec<Plan<'a>> {
    let rooted = |path: &str| planner.rooted(path, vfs.start_of(path));
    let mut is_genuine = |plan: &Plan<'a>| {
        !plan.is_guess || matches!(runner.check(plan, &Default::default(), &|_, _| true), Ok(Some(_)))
    };
    let is_folder = vfs.kind(path) == Some(EntryKind::Directory);
    let made_here = |plan: &Plan<'a>| {
        is_folder || path.ends_with("/flake.nix") || vfs.path(plan.site.file).as_deref() == Some(path)
    };
    let plans: Vec<_> =
        planner.plans.iter().filter(|plan| made_here(plan) && is_genuine(plan)).cloned().collect();
    if !plans.is_empty() || path.ends_with("/flake.nix") {
        return plans;
    }
    if !is_folder {
        return vec![rooted(path)];
    }
    let default = join(path, "default.nix");
    if vfs.read(&default).is_ok_and(|source| Survey::of(&source).is_module()) {
        return vec![rooted(&default)];
    }
    let strays = planner.strays(&|file| !is_within(file, path));
    let files = strays.iter().filter(|plan| is_genuine(plan)).filter_map(|plan| vfs.path(plan.site.file));
    let together = files.map(|file| rooted(&file)).reduce(|mut all, plan| {
        all.modules.extend(plan.modules.last());
        all
    });
    Vec::from_iter(together)
}

fn choose<'a>(mut plans: Vec<Plan<'a>>, selection: &Selection) -> Result<Plan<'a>, RenderError> {
    let wanted = selection.configuration.as_deref();
    let index = plans.iter().position(|plan| plan.name == wanted.or(Some("default")));
    match index.or((plans.len() == 1 && wanted.is_none()).then_some(0)) {
        Some(index) => Ok(plans.swap_remove(index)),
        None if plans.is_empty() => Err(RenderError::NoConfiguration),
        None => Err(RenderError::ChooseConfiguration(
            plans.iter().filter_map(|plan| plan.name.map(str::to_owned)).collect(),
        )),
    }
}

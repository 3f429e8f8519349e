//! Evaluates the configurations that use a file: until a merge comes upon one place in it, or job by job.

use std::{
    ops::ControlFlow,
    sync::{Arc, atomic::AtomicBool},
};

use nix::{
    EntryKind, FileError, FileId, Files, Source, Span,
    eval::{Attr, Eval, Heap, Value},
    modules::{Detail, Entry, Hit},
    syntax::tokenize,
};
use schema::Dialect;

use super::{guess, half_typed::MARKER};
use crate::{
    configuration::{Outcome, Runner},
    job::{self, Doubts, views::Job},
    project::{Flavor, Plan, Planner, Project, Survey},
    vfs::Vfs,
};

/// Where evaluation met the place.
pub(super) struct Found<'e, 'a> {
    pub(super) ev: &'e Eval<'a>,
    pub(super) flavor: Flavor,
    /// `None` if the file is used, but the place reaches no option.
    pub(super) hit: Option<Hit<'a>>,
}

/// Calls `answer` with what is found at `place` in `source`, which stands in for the real file. Gives `None` for
/// a file that has nothing to do with nix-nomad. Nothing that is evaluated here is kept.
pub(super) fn probe<T>(
    project: &mut Project,
    vfs: &Vfs,
    source: Arc<Source>,
    place: Span,
    answer: impl FnOnce(Found<'_, '_>) -> Option<T>,
) -> Option<T> {
    prepare(project, vfs, &source.path)?;
    let dialect = Survey::of(&source).dialect;
    let users = users_of(project, &source);
    let is_unattached = users.is_empty() && dialect.is_none();
    if is_unattached && !(has_jobs(project) && guess::is_in_task(&source, place)) {
        return None;
    }

    let (heap, files) = (Heap::default(), Scratch { vfs, sources: vec![source.clone()] });
    let mut ev = Eval::new(&heap, &files);
    ev.probe = Some(place);
    let planner = Planner::new(&ev, project);
    if is_unattached {
        return answer(Found { ev: &ev, flavor: usual_flavor(project, &planner), hit: None });
    }
    let plans =
        plans_of(&planner, project, vfs, &users, dialect.map(|dialect| (dialect, source.path.clone())));
    let mut runner = Runner::new(&ev, vfs, &project.settings);
    let mut attempts =
        [false, true].into_iter().flat_map(|exhaustive| plans.iter().map(move |plan| (plan, exhaustive)));
    let found = attempts
        .find_map(|(plan, exhaustive)| Some((plan.flavor, search(&mut runner, plan, exhaustive, place)?)));
    if users.is_empty() && is_foreign(&ev, &source) {
        return None;
    }
    let flavor = found.map(|(flavor, _)| flavor).or(plans.first().map(|plan| plan.flavor))?;
    answer(Found { ev: &ev, flavor, hit: found.and_then(|(_, hit)| hit) })
}

/// What a visit is about.
#[derive(Clone, Copy)]
pub(super) enum Focus {
    File,
    /// A place, with the jobs as they really are.
    Watch(Span),
    /// A place in half-typed text. Conditions around it give way, so that evaluation gets there.
    Reach(Span),
}

/// One job of one configuration. Little of it is evaluated until [`job`](Self::job) or [`hits`](Self::hits) asks.
pub(super) struct Visit<'e, 'a> {
    pub(super) ev: &'e Eval<'a>,
    /// `None` for a file that no configuration is known to use.
    pub(super) configuration: Option<&'a str>,
    /// The file that makes the configuration.
    pub(super) made_in: FileId,
    pub(super) flavor: Flavor,
    /// The job's name and its definitions.
    pub(super) entry: &'e Entry<'a>,
    /// Null if it is unknown, or has a fault that spoils all of it.
    pub(super) value: Value<'a>,
    /// Whether one of the job's definitions holds the place.
    pub(super) is_around: bool,
    /// Whether the file defines jobs, and all of those have been visited.
    pub(super) is_past_own_jobs: bool,
    root: Root<'a>,
}

/// A configuration's own options, and the hits on them from listing its jobs.
#[derive(Clone, Copy)]
struct Root<'a> {
    options: &'a [Attr<'a>],
    hits: &'a [Hit<'a>],
}

impl<'a> Visit<'_, 'a> {
    /// The job as rules see it.
    pub(super) fn job(&self) -> Option<Job<'a>> {
        let (doubts, key) = (self.ev.alloc(Doubts::default()), self.entry.key());
        job::read(self.ev, self.flavor.schema, Ok(self.value), key, doubts).ok()?;
        Job::root(self.value, key, doubts)
    }

    /// The options of this job whose name or value is written at the place. Each is given once.
    pub(super) fn hits(&self) -> Vec<Hit<'a>> {
        _ = self.ev.explore(self.ev.ready(self.value)).and_then(|()| self.ev.check_set_aside());
        self.ev.journal.take_hits()
    }

    /// Like [`hits`](Self::hits), for the other options of the job's configuration.
    pub(super) fn hits_outside_jobs(&self) -> Vec<Hit<'a>> {
        let others = self.root.options.iter().filter(|option| option.name != self.flavor.dialect.root());
        others.for_each(|option| _ = self.ev.explore(option.value));
        [self.root.hits, &self.ev.journal.take_hits()].concat()
    }
}

/// Visits the jobs of the configurations that use `source`, which stands in for the real file, until `visit` breaks:
/// first those around the place, then the others that the file defines, and then the rest, which it may help to make.
pub(super) fn visit_jobs<T>(
    project: &mut Project,
    vfs: &Vfs,
    source: Arc<Source>,
    focus: Focus,
    mut visit: impl FnMut(&Visit<'_, '_>) -> ControlFlow<T>,
) -> Option<T> {
    prepare(project, vfs, &source.path)?;
    let (users, dialect) = (users_of(project, &source), Survey::of(&source).dialect);
    if users.is_empty() && dialect.is_none() {
        return None;
    }
    let (heap, files) = (Heap::default(), Scratch { vfs, sources: vec![source.clone()] });
    let mut ev = Eval::new(&heap, &files);
    if let Focus::Watch(place) | Focus::Reach(place) = focus {
        (ev.probe, ev.only_watches) = (Some(place), matches!(focus, Focus::Watch(_)));
    }
    let planner = Planner::new(&ev, project);
    let plans =
        plans_of(&planner, project, vfs, &users, dialect.map(|dialect| (dialect, source.path.clone())));
    let mut runner = Runner::new(&ev, vfs, &project.settings);
    let visited = visit_plans(&mut runner, &plans, Some(source.id), |job| {
        if users.is_empty() && is_foreign(job.ev, &source) {
            return ControlFlow::Break(None);
        }
        visit(job).map_break(Some)
    });
    visited.break_value()?
}

/// Like [`visit_jobs`], for all the jobs of the project.
pub(super) fn visit_project<T>(
    project: &mut Project,
    vfs: &Vfs,
    visit: impl FnMut(&Visit<'_, '_>) -> ControlFlow<T>,
) -> Option<T> {
    visit_edited_project(project, vfs, Vec::new(), visit)
}

/// Like [`visit_project`], with `sources` standing in for the real files.
pub(super) fn visit_edited_project<T>(
    project: &mut Project,
    vfs: &Vfs,
    sources: Vec<Arc<Source>>,
    mut visit: impl FnMut(&Visit<'_, '_>) -> ControlFlow<T>,
) -> Option<T> {
    sources.iter().try_for_each(|source| prepare(project, vfs, &source.path))?;
    project.refresh(vfs, &AtomicBool::new(false)).ok()?;
    let (heap, files) = (Heap::default(), Scratch { vfs, sources });
    let ev = Eval::new(&heap, &files);
    let planner = Planner::new(&ev, project);
    let (wired, strays): (Vec<_>, Vec<_>) =
        project.outcomes().iter().partition(|outcome| outcome.name.is_some());
    let plans = [wired, strays].map(|users| plans_of(&planner, project, vfs, &users, None)).concat();
    visit_plans(&mut Runner::new(&ev, vfs, &project.settings), &plans, None, &mut visit).break_value()
}

fn visit_plans<'a, T>(
    runner: &mut Runner<'_, 'a>,
    plans: &[Plan<'a>],
    file: Option<FileId>,
    mut visit: impl FnMut(&Visit<'_, 'a>) -> ControlFlow<T>,
) -> ControlFlow<T> {
    let ev = runner.ev;
    let mut visit = |plan: &Plan<'a>, root, entry: &Entry<'a>, is_around, is_past_own_jobs| {
        ev.refuel();
        let Some((value, _)) = entry.value(ev) else { return ControlFlow::Continue(()) };
        let value = value.unwrap_or(Value::NULL);
        let (configuration, made_in, flavor) = (plan.name, plan.site.file, plan.flavor);
        visit(&Visit { ev, configuration, made_in, flavor, entry, value, is_around, is_past_own_jobs, root })
    };
    let (mut own, mut others, mut defines_jobs) = (Vec::new(), Vec::new(), false);
    for plan in plans {
        let configuration = runner.configure(plan, false);
        let entries = configuration.entries(ev, plan.flavor.dialect.root());
        let options =
            configuration.config(ev).ok().and_then(Value::as_attrs).map_or(&[][..], |all| all.entries);
        let root = Root { options, hits: ev.alloc_slice(ev.journal.take_hits()) };
        for entry in entries.into_iter().flat_map(|entries| entries.known) {
            let is_own = entry.defs.iter().any(|def| Some(def.key.file) == file);
            defines_jobs |= is_own;
            if entry.defs.iter().any(|def| ev.is_probed(def.key) || ev.is_probed(def.value.span())) {
                visit(plan, root, &entry, true, false)?;
            } else {
                if is_own { &mut own } else { &mut others }.push((plan, root, entry));
            }
        }
    }
    own.iter().try_for_each(|(plan, root, entry)| visit(plan, *root, entry, false, false))?;
    others.iter().try_for_each(|(plan, root, entry)| visit(plan, *root, entry, false, defines_jobs))
}

fn users_of<'p>(project: &'p Project, source: &Source) -> Vec<&'p Outcome> {
    // Outcomes list only code, so any of them may have read a template.
    let is_data = !source.path.ends_with(".nix");
    project.outcomes().iter().filter(|outcome| is_data || outcome.files.contains(&source.id)).collect()
}

/// The plans behind `users`. Where they are stray files, `job_file` is checked alone before them.
fn plans_of<'a>(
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

fn prepare(project: &mut Project, vfs: &Vfs, path: &str) -> Option<()> {
    if path.ends_with(".nix") {
        project.adopt(vfs, path);
    }
    if project.outcomes().is_empty() {
        project.refresh(vfs, &AtomicBool::new(false)).ok()?;
    }
    project.survey_changes(vfs);
    Some(())
}

/// Whether a file that no configuration loads has `jobs` in some other tool's sense.
fn is_foreign(ev: &Eval<'_>, source: &Source) -> bool {
    let is_undeclared = |detail| matches!(detail, Detail::Undeclared(def, _) if def.name != MARKER);
    let tokens: Vec<_> = tokenize(&source.text).filter(|(kind, _)| !kind.is_trivia()).collect();
    let has_key =
        |name: &str| tokens.windows(2).any(|pair| pair[0].1 == name && matches!(pair[1].1, "." | "="));
    let has_stray_names = || ev.journal.take_reports().iter().any(|report| is_undeclared(report.detail));
    !(has_key("group") && has_key("task")) && (has_key("on") || has_stray_names())
}

fn has_jobs(project: &Project) -> bool {
    project.outcomes().iter().any(|outcome| outcome.made_in.is_some())
}

pub(super) fn flavor_of_project(project: &mut Project, vfs: &Vfs) -> Flavor {
    project.survey_changes(vfs);
    let heap = Heap::default();
    let ev = Eval::new(&heap, vfs);
    usual_flavor(project, &Planner::new(&ev, project))
}

fn usual_flavor(project: &Project, planner: &Planner<'_, '_>) -> Flavor {
    let written = || project.surveys().find_map(|(_, survey)| survey.dialect);
    let dialect = project.settings.dialect.or_else(written).unwrap_or(Dialect::Current);
    planner.plans.first().map_or_else(|| planner.unwired(dialect, Span::NONE).flavor, |plan| plan.flavor)
}

/// `Some(None)` if the place turns out to be a parameter of a function, and reaches no option of the same job.
fn search<'a>(
    runner: &mut Runner<'_, 'a>,
    plan: &Plan<'a>,
    exhaustive: bool,
    place: Span,
) -> Option<Option<Hit<'a>>> {
    let ev = runner.ev;
    // A value that passes through a user's option before it reaches nix-nomad's is first of all the user's.
    let take_hit = || {
        _ = ev.check_set_aside();
        ev.journal.take_hits().into_iter().min_by_key(Hit::is_tentative).map(Some)
    };
    let configuration = runner.configure(plan, exhaustive);
    let mut jobs = configuration.entries(ev, plan.flavor.dialect.root()).ok()?.known;
    let is_around = |span: Span| span.contains(place);
    jobs.sort_by_key(|job| {
        let around = job.defs.iter().any(|def| is_around(def.key) || is_around(def.value.span()));
        (!around, job.defs.iter().all(|def| def.key.file != place.file))
    });
    let in_job = |job: &nix::modules::Entry<'a>| {
        ev.refuel();
        _ = ev.explore(ev.ready(job.value(ev)?.0.unwrap_or(Value::NULL)));
        take_hit().or_else(|| ev.probed_call.get().map(|_| None))
    };
    take_hit().or_else(|| jobs.iter().find_map(in_job)).or_else(|| {
        let config = configuration.config(ev).ok()?.as_attrs()?;
        let others = config.entries.iter().filter(|option| option.name != plan.flavor.dialect.root());
        others.for_each(|option| _ = ev.explore(option.value));
        take_hit()
    })
}

struct Scratch<'v> {
    vfs: &'v Vfs,
    sources: Vec<Arc<Source>>,
}

impl Scratch<'_> {
    fn in_place_of(&self, real: Arc<Source>) -> Arc<Source> {
        self.sources.iter().find(|source| source.id == real.id).cloned().unwrap_or(real)
    }
}

impl Files for Scratch<'_> {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.vfs.read(path).map(|real| self.in_place_of(real))
    }

    fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.vfs.read_code(path).map(|real| self.in_place_of(real))
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        self.vfs.read_dir(path)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        self.vfs.kind(path)
    }
}

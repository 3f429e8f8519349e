//! Goes through the jobs of the configurations that use a file.

use std::{
    ops::ControlFlow,
    sync::{Arc, atomic::AtomicBool},
};

use nix::{
    FileId, Source, Span,
    eval::{Attr, Eval, Heap, Value},
    modules::{Entry, Hit},
};

use super::{
    scratch::Scratch,
    users::{is_foreign, prepare, specs_of, users_of},
};
use crate::{
    base::{Flavor, files::Vfs},
    engine::Checker,
    job::{self, Unknowns, views::Job},
    project::{ConfigurationSpec, Configurations, FileSummary, Project},
};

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
pub(crate) struct Visit<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    /// `None` for a file that no configuration is known to use.
    pub(crate) configuration: Option<&'a str>,
    /// The file that makes the configuration.
    pub(crate) made_in: FileId,
    pub(super) flavor: Flavor,
    /// The job's name and its definitions.
    pub(crate) entry: &'e Entry<'a>,
    /// Null if it is unknown, or has a fault that spoils all of it.
    pub(crate) value: Value<'a>,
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
        let (unknowns, key) = (self.ev.alloc(Unknowns::default()), self.entry.key());
        job::read(self.ev, self.flavor.schema, Ok(self.value), key, unknowns).ok()?;
        Job::root(self.value, key, unknowns)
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
    prepare(project, &source.path)?;
    let summary = FileSummary::of(&source);
    let (users, dialect) = (users_of(project, &source), summary.dialect);
    if users.is_empty() && dialect.is_none() {
        return None;
    }
    let (heap, files) = (Heap::default(), Scratch { vfs, sources: vec![source.clone()] });
    let mut ev = Eval::new(&heap, &files);
    if let Focus::Watch(place) | Focus::Reach(place) = focus {
        (ev.probe, ev.only_watches) = (Some(place), matches!(focus, Focus::Watch(_)));
    }
    let configurations = Configurations::new(&ev, project);
    let specs =
        specs_of(&configurations, project, &users, dialect.map(|dialect| (dialect, source.path.clone())));
    let mut checker = Checker::new(&ev, project);
    let visited = visit_specs(&mut checker, &specs, Some(source.id), |job| {
        if users.is_empty() && is_foreign(&summary, job.ev) {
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
pub(crate) fn visit_edited_project<T>(
    project: &mut Project,
    vfs: &Vfs,
    sources: Vec<Arc<Source>>,
    mut visit: impl FnMut(&Visit<'_, '_>) -> ControlFlow<T>,
) -> Option<T> {
    sources.iter().try_for_each(|source| prepare(project, &source.path))?;
    project.refresh(&AtomicBool::new(false)).ok()?;
    let (heap, files) = (Heap::default(), Scratch { vfs, sources });
    let ev = Eval::new(&heap, &files);
    let configurations = Configurations::new(&ev, project);
    let specs: Vec<_> =
        project.results().iter().filter_map(|result| configurations.spec_of(result)).collect();
    visit_specs(&mut Checker::new(&ev, project), &specs, None, &mut visit).break_value()
}

fn visit_specs<'a, T>(
    checker: &mut Checker<'_, 'a>,
    specs: &[ConfigurationSpec<'a>],
    file: Option<FileId>,
    mut visit: impl FnMut(&Visit<'_, 'a>) -> ControlFlow<T>,
) -> ControlFlow<T> {
    let ev = checker.ev;
    let mut visit = |spec: &ConfigurationSpec<'a>, root, entry: &Entry<'a>, is_around, is_past_own_jobs| {
        ev.reset_budget();
        let Some((value, _)) = entry.value(ev) else { return ControlFlow::Continue(()) };
        let value = value.unwrap_or(Value::NULL);
        let (configuration, made_in, flavor) = (spec.name, spec.site.file, spec.flavor);
        visit(&Visit { ev, configuration, made_in, flavor, entry, value, is_around, is_past_own_jobs, root })
    };
    let (mut own, mut others, mut defines_jobs) = (Vec::new(), Vec::new(), false);
    for spec in specs {
        let configuration = checker.configure(spec, false);
        let entries = configuration.entries(ev, spec.flavor.dialect.root());
        let options =
            configuration.config(ev).ok().and_then(Value::as_attrs).map_or(&[][..], |all| all.entries);
        let root = Root { options, hits: ev.alloc_slice(ev.journal.take_hits()) };
        for entry in entries.into_iter().flat_map(|entries| entries.known) {
            let is_own = entry.defs.iter().any(|def| Some(def.key.file) == file);
            defines_jobs |= is_own;
            if entry.defs.iter().any(|def| ev.is_probed(def.key) || ev.is_probed(def.value.span())) {
                visit(spec, root, &entry, true, false)?;
            } else {
                if is_own { &mut own } else { &mut others }.push((spec, root, entry));
            }
        }
    }
    own.iter().try_for_each(|(spec, root, entry)| visit(spec, *root, entry, false, false))?;
    others.iter().try_for_each(|(spec, root, entry)| visit(spec, *root, entry, false, defines_jobs))
}

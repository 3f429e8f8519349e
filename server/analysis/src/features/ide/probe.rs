//! Evaluates the configurations that use a file, until a merge comes upon one place in it.

use std::sync::Arc;

use nix::{
    Source, Span,
    eval::{Eval, Heap, Value},
    modules::Hit,
};

use super::{
    cursor::syntax,
    scratch::Scratch,
    users::{has_jobs, is_foreign, prepare, specs_of, users_of, usual_flavor},
};
use crate::{
    base::{Flavor, files::Vfs},
    engine::Checker,
    project::{ConfigurationSpec, Configurations, FileSummary, Project},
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
    prepare(project, &source.path)?;
    let summary = FileSummary::of(&source);
    let dialect = summary.dialect;
    let users = users_of(project, &source);
    let is_unattached = users.is_empty() && dialect.is_none();
    if is_unattached && !(has_jobs(project) && syntax::is_in_task(&source, place)) {
        return None;
    }

    let (heap, files) = (Heap::default(), Scratch { vfs, sources: vec![source.clone()] });
    let mut ev = Eval::new(&heap, &files);
    ev.probe = Some(place);
    let configurations = Configurations::new(&ev, project);
    if is_unattached {
        return answer(Found { ev: &ev, flavor: usual_flavor(project, &configurations), hit: None });
    }
    let specs =
        specs_of(&configurations, project, &users, dialect.map(|dialect| (dialect, source.path.clone())));
    let mut checker = Checker::new(&ev, project);
    let mut attempts =
        [false, true].into_iter().flat_map(|exhaustive| specs.iter().map(move |spec| (spec, exhaustive)));
    let found = attempts
        .find_map(|(spec, exhaustive)| Some((spec.flavor, search(&mut checker, spec, exhaustive, place)?)));
    if users.is_empty() && is_foreign(&summary, &ev) {
        return None;
    }
    let flavor = found.map(|(flavor, _)| flavor).or(specs.first().map(|spec| spec.flavor))?;
    answer(Found { ev: &ev, flavor, hit: found.and_then(|(_, hit)| hit) })
}

/// `Some(None)` if the place turns out to be a parameter of a function, and reaches no option of the same job.
fn search<'a>(
    checker: &mut Checker<'_, 'a>,
    spec: &ConfigurationSpec<'a>,
    exhaustive: bool,
    place: Span,
) -> Option<Option<Hit<'a>>> {
    let ev = checker.ev;
    // A value that passes through a user's option before it reaches nix-nomad's is first of all the user's.
    let take_hit = || {
        _ = ev.check_set_aside();
        ev.journal.take_hits().into_iter().min_by_key(Hit::is_tentative).map(Some)
    };
    let configuration = checker.configure(spec, exhaustive);
    let mut jobs = configuration.entries(ev, spec.flavor.dialect.root()).ok()?.known;
    let is_around = |span: Span| span.contains(place);
    jobs.sort_by_key(|job| {
        let around = job.defs.iter().any(|def| is_around(def.key) || is_around(def.value.span()));
        (!around, job.defs.iter().all(|def| def.key.file != place.file))
    });
    let in_job = |job: &nix::modules::Entry<'a>| {
        ev.reset_budget();
        _ = ev.explore(ev.ready(job.value(ev)?.0.unwrap_or(Value::NULL)));
        take_hit().or_else(|| ev.probed_call.get().map(|_| None))
    };
    take_hit().or_else(|| jobs.iter().find_map(in_job)).or_else(|| {
        let config = configuration.config(ev).ok()?.as_attrs()?;
        let others = config.entries.iter().filter(|option| option.name != spec.flavor.dialect.root());
        others.for_each(|option| _ = ev.explore(option.value));
        take_hit()
    })
}

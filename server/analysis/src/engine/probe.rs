//! Evaluates the configurations that use a file, until a merge comes upon one place in it.

use std::sync::Arc;

use nix::{
    Source, Span,
    eval::{Eval, Value},
    modules::Hit,
};

use super::{
    Checker, Engine, Focus,
    users::{MARKER, UsersOfFile},
};
use crate::{base::Flavor, project::ConfigurationSpec};

/// Where evaluation met the place.
pub(crate) struct Found<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    pub(crate) flavor: Flavor,
    /// `None` if the file is used, but the place reaches no option.
    pub(crate) hit: Option<Hit<'a>>,
}

impl Engine {
    /// Calls `answer` with what is found at `place` in `source`, which stands in for the real file. Gives `None` for
    /// a file that has nothing to do with nix-nomad, unless the project has and the place `looks_like_a_task`.
    pub(crate) fn probe<T>(
        &self,
        source: &Arc<Source>,
        place: Span,
        looks_like_a_task: impl FnOnce() -> bool,
        answer: impl FnOnce(Found<'_, '_>) -> Option<T>,
    ) -> Option<T> {
        let users = UsersOfFile::new(self, source);
        if users.is_unattached() && (self.results().is_empty() || !looks_like_a_task()) {
            return None;
        }
        self.evaluate(vec![source.clone()], Focus::Reach(place), |evaluation| {
            let ev = evaluation.ev;
            if users.is_unattached() {
                return answer(Found { ev, flavor: evaluation.usual_flavor(), hit: None });
            }
            let specs = users.specs(evaluation);
            let mut attempts = [false, true]
                .into_iter()
                .flat_map(|exhaustive| specs.iter().map(move |spec| (spec, exhaustive)));
            // Whether an unused file is another tool's goes by the faults of the whole job.
            let ends_search = |hit: &Hit<'_>| {
                users.has_any() && !hit.is_tentative() && hit.defs.iter().any(|def| def.name == MARKER)
            };
            let found = attempts.find_map(|(spec, exhaustive)| {
                Some((spec.flavor, search(&mut evaluation.checker, spec, exhaustive, place, &ends_search)?))
            });
            if users.is_foreign(ev) {
                return None;
            }
            let flavor = found.map(|(flavor, _)| flavor).or(specs.first().map(|spec| spec.flavor))?;
            answer(Found { ev, flavor, hit: found.and_then(|(_, hit)| hit) })
        })
    }
}

/// `Some(None)` if the place turns out to be a parameter of a function, and reaches no option of the same job.
fn search<'a>(
    checker: &mut Checker<'_, 'a>,
    spec: &ConfigurationSpec<'a>,
    exhaustive: bool,
    place: Span,
    ends_search: &dyn Fn(&Hit<'a>) -> bool,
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
        _ = ev.explore_until(ev.ready(job.value(ev)?.0.unwrap_or(Value::NULL)), ends_search);
        take_hit().or_else(|| ev.probed_call.get().map(|_| None))
    };
    let mut jobs = jobs.iter().take_while(|_| !ev.cancel.is_set());
    take_hit().or_else(|| jobs.find_map(in_job)).or_else(|| {
        let config = configuration.config(ev).ok()?.as_attrs()?;
        let others = config.entries.iter().filter(|option| !spec.flavor.holds_jobs(option.name));
        others.for_each(|option| _ = ev.explore(option.value));
        take_hit()
    })
}

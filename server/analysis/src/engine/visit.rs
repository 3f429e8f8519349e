//! Goes through some of a project's jobs, and lends their values to a caller.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    sync::Arc,
};

use nix::{
    FileId, Source, Span,
    eval::{Attr, Eval, Value},
    modules::{Entry, Hit},
};

use super::{
    Checker, Engine, Involved,
    live::{self, Listing},
    users::UsersOfFile,
};
use crate::{
    base::Flavor,
    job::{self, Unknowns, views::Job},
    project::ConfigurationSpec,
};

/// What a visit is about.
#[derive(Clone, Copy)]
pub(crate) enum Focus {
    File,
    /// A place, with the jobs as they really are.
    Watch(Span),
    /// A place in half-typed text. Conditions around it give way, so that evaluation gets there.
    Reach(Span),
    /// Where each value comes from, so that an unknown one has an identity.
    Sources,
}

/// One job of one configuration. Little of it is evaluated until [`job`](Self::job) or [`hits`](Self::hits) asks.
pub(crate) struct Visit<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    /// `None` for a file that no configuration is known to use.
    pub(crate) configuration: Option<&'a str>,
    /// The file that makes the configuration.
    pub(crate) made_in: FileId,
    pub(crate) flavor: Flavor,
    /// The job's name and its definitions.
    pub(crate) entry: &'e Entry<'a>,
    /// Null if it is unknown, or has a fault that spoils all of it.
    pub(crate) value: Value<'a>,
    /// Whether the job exists only under a condition that is unknown.
    pub(crate) is_conditional: bool,
    /// Whether one of the job's definitions holds the place.
    pub(crate) is_around: bool,
    /// Whether the file defines jobs, and all of those have been visited.
    pub(crate) is_past_own_jobs: bool,
    root: RootOptions<'a>,
}

/// A configuration's own options, and the hits on them from listing its jobs.
#[derive(Clone, Copy, Default)]
struct RootOptions<'a> {
    options: &'a [Attr<'a>],
    hits: &'a [Hit<'a>],
}

impl<'e, 'a> Visit<'e, 'a> {
    /// `None` if no definition of the job applies.
    fn new(ev: &'e Eval<'a>, spec: &ConfigurationSpec<'a>, entry: &'e Entry<'a>) -> Option<Visit<'e, 'a>> {
        ev.reset_budget();
        let (value, condition) = entry.value(ev)?;
        Some(Visit {
            ev,
            configuration: spec.name,
            made_in: spec.site.file,
            flavor: spec.flavor,
            entry,
            value: value.unwrap_or(Value::NULL),
            is_conditional: condition.is_some(),
            is_around: false,
            is_past_own_jobs: false,
            root: RootOptions::default(),
        })
    }

    /// The job as rules see it.
    pub(crate) fn job(&self) -> Option<Job<'a>> {
        let (unknowns, key) = (self.ev.alloc(Unknowns::default()), self.entry.key());
        job::read(self.ev, self.flavor.schema, Ok(self.value), key, unknowns).ok()?;
        Job::root(self.ev, self.value, key, unknowns)
    }

    /// The options of this job whose name or value is written at the place. Each is given once.
    pub(crate) fn hits(&self) -> Vec<Hit<'a>> {
        _ = self.ev.explore(self.ev.ready(self.value)).and_then(|()| self.ev.check_set_aside());
        self.ev.journal.take_hits()
    }

    /// Like [`hits`](Self::hits), for the other options of the job's configuration.
    pub(crate) fn hits_outside_jobs(&self) -> Vec<Hit<'a>> {
        let others = self.root.options.iter().filter(|option| !self.flavor.holds_jobs(option.name));
        others.for_each(|option| _ = self.ev.explore(option.value));
        [self.root.hits, &self.ev.journal.take_hits()].concat()
    }
}

/// A configuration, and the names of the jobs to visit in it unless that is all.
type Selected<'s, 'a> = (ConfigurationSpec<'a>, Option<&'s BTreeSet<String>>);

impl Engine {
    /// Visits the jobs of the configurations that use `source`, which stands in for the real file, until `visit`
    /// breaks: first those around the place, then the others that the file defines, and then the rest, which it may
    /// help to make.
    pub(crate) fn visit_users<T>(
        &self,
        source: Arc<Source>,
        focus: Focus,
        mut visit: impl FnMut(&Visit<'_, '_>) -> ControlFlow<T>,
    ) -> Option<T> {
        let users = UsersOfFile::new(self, &source);
        if users.is_unattached() {
            return None;
        }
        self.evaluate(vec![source.clone()], focus, |evaluation| {
            let specs: Vec<_> = users.specs(evaluation).into_iter().map(|spec| (spec, None)).collect();
            let visit = |job: &Visit<'_, '_>| match users.is_foreign(job.ev) {
                true => ControlFlow::Break(None),
                false => visit(job).map_break(Some),
            };
            visit_specs(&mut evaluation.checker, &specs, Some(source.id), visit)?
        })
    }

    /// Visits `jobs`, with `edited` standing in for the real files. The results must be up to date.
    pub(crate) fn visit(
        &self,
        jobs: &Involved,
        edited: &[Arc<Source>],
        mut visit: impl FnMut(&Visit<'_, '_>),
    ) {
        if self.visit_in_kept_heap(jobs, edited, &mut visit).is_none() {
            self.visit_in_new_heap(jobs, edited, Focus::File, visit);
        }
    }

    /// Like [`visit`](Self::visit), for values of which a [model](job::model) can be built.
    pub(crate) fn visit_for_models(&self, jobs: &Involved, visit: impl FnMut(&Visit<'_, '_>)) {
        self.visit_in_new_heap(jobs, &[], Focus::Sources, visit);
    }

    fn visit_in_new_heap(
        &self,
        jobs: &Involved,
        edited: &[Arc<Source>],
        focus: Focus,
        mut visit: impl FnMut(&Visit<'_, '_>),
    ) {
        self.evaluate(edited.to_vec(), focus, |evaluation| {
            let selected = jobs.jobs.iter().filter_map(|(&position, names)| {
                Some((evaluation.spec_of(&self.results()[position])?, names.as_ref()))
            });
            let specs: Vec<_> = selected.collect();
            visit_specs(&mut evaluation.checker, &specs, None, |job| {
                visit(job);
                ControlFlow::<()>::Continue(())
            });
        });
    }

    /// Saves loading the other jobs' modules. It visits nothing unless each value that the edits may change is
    /// computed again by reloading isolated modules.
    fn visit_in_kept_heap(
        &self,
        jobs: &Involved,
        edited: &[Arc<Source>],
        visit: &mut impl FnMut(&Visit<'_, '_>),
    ) -> Option<()> {
        let is_edit =
            |source: &&Arc<Source>| self.vfs().code(source.id).is_none_or(|real| real.text != source.text);
        let edited: Vec<_> = edited.iter().filter(is_edit).cloned().collect();
        let mut affected = Involved::default();
        edited.iter().for_each(|source| _ = self.involve(&mut affected, source.id));
        if jobs.jobs.values().chain(affected.jobs.values()).any(Option::is_none) {
            return None;
        }
        let stale: Vec<_> = affected.files.iter().filter_map(|&file| self.vfs().path(file)).collect();
        live::with(&mut self.live.borrow_mut(), &self.project, &self.cancel, |store, checker, loaded| {
            let ev = checker.ev;
            let mut listed = Vec::new();
            for (&position, names) in &jobs.jobs {
                let result = &self.results()[position];
                loaded.get(checker, position, result)?.1.filter(|_| !result.jobs_interact)?;
                listed.push((position, result, names.as_ref()?));
            }
            let before = store.heap.bytes();
            let swap_in = |edited| {
                store.files.edited.replace(edited);
                stale.iter().for_each(|path| ev.forget_import(path));
            };
            swap_in(edited.clone());
            let reloaded = listed.into_iter().map(|(position, result, names)| {
                let (spec, listing) = loaded.get(checker, position, result)?;
                Some((spec.clone(), self.reloaded(ev, spec, listing?, names, &affected.files)?))
            });
            let reloaded: Option<Vec<_>> = reloaded.collect();
            for (spec, entries) in reloaded.iter().flatten() {
                let entries = entries.iter().take_while(|_| !ev.cancel.is_set());
                entries.filter_map(|entry| Visit::new(ev, spec, entry)).for_each(|job| visit(&job));
            }
            swap_in(Vec::new());
            // None of this is a finding of the next check.
            _ = ev.check_set_aside();
            ev.journal.clear();
            loaded.add_garbage(store.heap.bytes() - before, edited.iter().map(|source| &**source));
            reloaded.map(drop)
        })
    }

    /// The jobs with the `names`, with new definitions from each of the `stale` files.
    fn reloaded<'a>(
        &self,
        ev: &Eval<'a>,
        spec: &ConfigurationSpec<'a>,
        listing: &Listing<'a>,
        names: &BTreeSet<String>,
        stale: &BTreeSet<FileId>,
    ) -> Option<Vec<Entry<'a>>> {
        let find = |name: &String| listing.jobs.binary_search_by_key(&&**name, |job| job.name).ok();
        let mut jobs: BTreeMap<_, _> =
            names.iter().filter_map(find).map(|position| (position, listing.jobs[position])).collect();
        let files: BTreeSet<_> = jobs.values().flat_map(|job| job.defs).map(live::file_of).collect();
        for &file in files.intersection(stale) {
            for (position, attr) in listing.reload(ev, spec, self.results.isolated.get(&file)?)? {
                if let Some(job) = jobs.get_mut(&position) {
                    *job = live::redefined(ev, job, file, attr)?;
                }
            }
        }
        Some(jobs.into_values().collect())
    }
}

fn visit_specs<'a, T>(
    checker: &mut Checker<'_, 'a>,
    specs: &[Selected<'_, 'a>],
    file: Option<FileId>,
    mut visit: impl FnMut(&Visit<'_, 'a>) -> ControlFlow<T>,
) -> Option<T> {
    let ev = checker.ev;
    let mut visit = |spec: &ConfigurationSpec<'a>, root, entry: &Entry<'a>, is_around, is_past_own_jobs| {
        let job = (!ev.cancel.is_set()).then(|| Visit::new(ev, spec, entry))??;
        visit(&Visit { is_around, is_past_own_jobs, root, ..job }).break_value()
    };
    let (mut own, mut others, mut defines_jobs) = (Vec::new(), Vec::new(), false);
    for (spec, names) in specs.iter().take_while(|_| !ev.cancel.is_set()) {
        let configuration = checker.configure(spec, false);
        let entries = configuration.entries(ev, spec.flavor.dialect.root());
        let options =
            configuration.config(ev).ok().and_then(Value::as_attrs).map_or(&[][..], |all| all.entries);
        let root = RootOptions { options, hits: ev.alloc_slice(ev.journal.take_hits()) };
        let entries = entries.into_iter().flat_map(|entries| entries.known);
        for entry in entries.filter(|entry| names.is_none_or(|names| names.contains(entry.name))) {
            let is_own = entry.defs.iter().any(|def| Some(def.key.file) == file);
            defines_jobs |= is_own;
            if !entry.defs.iter().any(|def| ev.is_probed(def.key) || ev.is_probed(def.value.span())) {
                if is_own { &mut own } else { &mut others }.push((spec, root, entry));
            } else if let Some(found) = visit(spec, root, &entry, true, false) {
                return Some(found);
            }
        }
    }
    let own = own.iter().map(|job| (job, false));
    let mut rest = own.chain(others.iter().map(|job| (job, defines_jobs)));
    rest.find_map(|((spec, root, entry), is_past_own_jobs)| {
        visit(spec, *root, entry, false, is_past_own_jobs)
    })
}

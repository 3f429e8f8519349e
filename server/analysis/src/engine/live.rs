//! The heap that is kept between edits and requests, in which the configurations are loaded and their jobs listed.
//!
//! A module is loaded into it again, and its definitions take the place of the old ones. That is sound for an
//! [isolated](super::run::Results::isolated) one, which only defines jobs and to which nothing else refers.

use nix::{
    FileId, Source,
    eval::{Attr, Eval},
    modules::{Configuration, Def, Entry},
};
use rustc_hash::FxHashMap;

use super::{Checker, ConfigurationResult, Engine, all_jobs::Member, evaluation::Store};
use crate::{
    base::Cancel,
    project::{ConfigurationSpec, Configurations, Project},
};

/// A heap only grows, so it is built anew once edits have added this many bytes of values and old texts to it.
const MOST_GARBAGE: usize = 8 << 20;

/// About how many bytes a file's tree and IR take for each byte of its text.
const BYTES_PER_TEXT_BYTE: usize = 16;

self_cell::self_cell!(
    pub(super) struct Live {
        owner: Store,
        #[not_covariant]
        dependent: Kept,
    }
);

struct Kept<'a> {
    ev: Eval<'a>,
    loaded: Loaded<'a>,
}

#[derive(Default)]
pub(super) struct Loaded<'a> {
    /// Those that the project's own code or settings make.
    pub(super) specs: Vec<ConfigurationSpec<'a>>,
    /// These two are by the position of a result, and made once they are needed.
    unlisted: FxHashMap<usize, ConfigurationSpec<'a>>,
    listings: FxHashMap<usize, Listing<'a>>,
    garbage: usize,
}

pub(super) struct Listing<'a> {
    pub(super) configuration: Configuration<'a>,
    /// Sorted by name.
    pub(super) jobs: Vec<Entry<'a>>,
    /// The jobs that have been merged for `checkAll`, by position.
    pub(super) members: FxHashMap<usize, Member<'a>>,
    /// Whether there can be no others.
    pub(super) is_closed: bool,
    /// The positions of the jobs that each file defines.
    by_file: FxHashMap<FileId, Vec<usize>>,
}

/// Runs `work` in the kept heap. The heap is dropped if the work is cancelled, since values in it are then cut short.
pub(super) fn with<T>(
    live: &mut Option<Live>,
    project: &Project,
    cancel: &Cancel,
    work: impl for<'a> FnOnce(&'a Store, &mut Checker<'_, 'a>, &mut Loaded<'a>) -> Option<T>,
) -> Option<T> {
    // It is out of its place meanwhile, so that a panic leaves no half-changed heap behind.
    let mut kept = live.take().unwrap_or_else(|| {
        Live::new(Store::new(project), |store| {
            let ev = store.evaluator(cancel);
            let specs = Configurations::new(&ev, project).specs;
            Kept { ev, loaded: Loaded { specs, ..Loaded::default() } }
        })
    });
    let (result, garbage) = kept.with_dependent_mut(|store, Kept { ev, loaded }| {
        ev.cancel = cancel.clone();
        (work(store, &mut Checker::new(ev, project), loaded), loaded.garbage)
    });
    *live = (garbage <= MOST_GARBAGE && !cancel.is_set()).then_some(kept);
    result
}

impl Engine {
    /// Lists the jobs of each configuration in the kept heap.
    pub(super) fn load_all(&self) -> Option<()> {
        with(&mut self.live.borrow_mut(), &self.project, &self.cancel, |_, checker, loaded| {
            let mut wired = self.results().iter().enumerate().filter(|(_, result)| result.unlisted.is_none());
            wired.try_for_each(|(position, result)| loaded.get(checker, position, result).map(drop))
        })
    }
}

impl<'a> Loaded<'a> {
    /// The configuration of a result. One that is made up for a file, or may be another tool's, has no listing.
    pub(super) fn get(
        &mut self,
        checker: &mut Checker<'_, 'a>,
        position: usize,
        result: &ConfigurationResult,
    ) -> Option<(&ConfigurationSpec<'a>, Option<&mut Listing<'a>>)> {
        if result.unlisted.is_some() && !self.unlisted.contains_key(&position) {
            self.unlisted
                .insert(position, result.spec_among(&Configurations::new(checker.ev, checker.project))?);
        }
        let spec = self.unlisted.get(&position).or_else(|| self.specs.get(result.spec))?;
        if !spec.is_guess && spec.unlisted.is_none() && !self.listings.contains_key(&position) {
            self.listings.insert(position, Listing::of(checker, spec)?);
        }
        Some((spec, self.listings.get_mut(&position)))
    }

    /// Counts values of `bytes` and the `texts` as what is soon out of date.
    pub(super) fn add_garbage<'s>(&mut self, bytes: usize, texts: impl IntoIterator<Item = &'s Source>) {
        self.garbage +=
            bytes + texts.into_iter().map(|it| it.text.len() * BYTES_PER_TEXT_BYTE).sum::<usize>();
    }
}

impl<'a> Listing<'a> {
    fn of(checker: &mut Checker<'_, 'a>, spec: &ConfigurationSpec<'a>) -> Option<Listing<'a>> {
        let configuration = checker.configure(spec, false);
        let entries = checker.list_jobs(spec, configuration, &mut Vec::new()).ok()?;
        let mut by_file: FxHashMap<FileId, Vec<usize>> = FxHashMap::default();
        for (position, job) in entries.known.iter().enumerate() {
            job.defs.iter().for_each(|def| by_file.entry(file_of(def)).or_default().push(position));
        }
        Some(Listing {
            configuration,
            jobs: entries.known,
            members: FxHashMap::default(),
            is_closed: entries.open.is_none(),
            by_file,
        })
    }

    /// Evaluates the isolated `module` again. Gives each of its jobs, by position, as the module now defines it.
    /// `None` if they are not the same jobs as before.
    pub(super) fn reload(
        &self,
        ev: &Eval<'a>,
        spec: &ConfigurationSpec<'a>,
        module: &Source,
    ) -> Option<Vec<(usize, &'a Attr<'a>)>> {
        ev.reset_budget();
        let value = self.configuration.module(ev, ev.alloc_str(&module.path)).ok()?;
        let jobs = ev.attrs(value.as_attrs()?.get(spec.flavor.dialect.root())?.value).ok()?.closed().ok()?;
        let positions = self.by_file.get(&module.id)?;
        let names = positions.iter().map(|&position| self.jobs[position].name);
        names.eq(jobs.iter().map(|job| job.name)).then(|| positions.iter().copied().zip(jobs).collect())
    }
}

/// `entry` with `attr` in place of its definition in `file`.
pub(super) fn redefined<'a>(
    ev: &Eval<'a>,
    entry: &Entry<'a>,
    file: FileId,
    attr: &Attr<'a>,
) -> Option<Entry<'a>> {
    Some(entry.redefined(ev, entry.defs.iter().position(|def| file_of(def) == file)?, attr))
}

/// The module that makes a definition. A computed name may be written in another file.
pub(super) fn file_of(def: &Def<'_>) -> FileId {
    def.value.span().or(def.key).file
}

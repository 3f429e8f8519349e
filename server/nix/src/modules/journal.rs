//! What merges leave behind besides their values.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Def, Hit, Level, Place, Type, place::Cx};
use crate::{
    FileId, Span,
    eval::{Eval, Failure, Kind, Res, Stop, Thunk, Value},
};

#[derive(Default)]
pub struct Journal<'a> {
    notes: RefCell<Notes<'a>>,
    pub(super) modules: RefCell<FxHashSet<Span>>,
    /// For each module of a flake input, where the user's own code has it loaded.
    importers: RefCell<FxHashMap<FileId, Span>>,
    pub(super) hits: RefCell<Vec<Hit<'a>>>,
    pub(crate) sources: crate::eval::ThunkSources<'a>,
}

/// What is noted about the merges of one job, or of whatever is being read.
#[derive(Default)]
pub struct Notes<'a> {
    reports: Vec<MergeError<'a>>,
    /// Definitions that took no part in a merge because they may not apply, and are still to be checked.
    set_aside: Vec<(Type<'a>, Def<'a>, Cx<'a>)>,
    /// Definitions whose value is written somewhere else, with that place.
    indirect: Vec<(Def<'a>, Span)>,
}

#[derive(Clone, Copy)]
pub struct MergeError<'a> {
    pub failure: Failure<'a>,
    /// The fault is in a definition that may not apply, or may be declared out of sight.
    pub tentative: bool,
    pub place: &'a Place<'a>,
    pub detail: Detail<'a>,
}

/// What a caller that knows the options needs in order to give better advice.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    None,
    Undeclared(Def<'a>, &'a Level<'a>),
    WrongType(Def<'a>, Value<'a>),
}

impl<'a> Journal<'a> {
    pub(super) fn report(&self, report: MergeError<'a>) {
        self.notes.borrow_mut().reports.push(report);
    }

    pub(super) fn note_import(&self, module: FileId, at: Span) {
        if module.is_input()
            && let Some(own) = Some(at).filter(|at| at.is_own()).or_else(|| self.importer_of(at.file))
        {
            self.importers.borrow_mut().entry(module).or_insert(own);
        }
    }

    pub fn importer_of(&self, module: FileId) -> Option<Span> {
        self.importers.borrow().get(&module).copied()
    }

    #[cold]
    pub(super) fn set_aside(&self, ty: Type<'a>, def: Def<'a>, cx: Cx<'a>) {
        self.notes.borrow_mut().set_aside.push((ty, def, cx));
    }

    pub(super) fn note_origin(&self, def: Def<'a>, value: Value<'a>) {
        if !def.value.span().contains(value.span) {
            self.notes.borrow_mut().indirect.push((def, value.span));
        }
    }

    /// Runs `work`, whose faults Nix may catch, so that they are only tentative.
    pub(crate) fn catching<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.notes.borrow().reports.len();
        let result = work();
        self.notes.borrow_mut().reports.iter_mut().skip(before).for_each(|report| report.tentative = true);
        result
    }

    /// Whether the function at `span` was loaded as a top-level module, and so gets any module argument that it asks
    /// for. The empty span at the start of a file stands for a module there that is a plain set.
    pub fn is_module(&self, span: Span) -> bool {
        self.modules.borrow().contains(&span)
    }

    /// The reports since the last call.
    pub fn take_reports(&self) -> Vec<MergeError<'a>> {
        std::mem::take(&mut self.notes.borrow_mut().reports)
    }

    /// The places where merges came upon the evaluator's probe, since the last call.
    pub fn take_hits(&self) -> Vec<Hit<'a>> {
        self.hits.take()
    }

    /// Forgets all that is still noted about merges.
    pub fn clear(&self) {
        self.notes.take();
    }

    /// Goes on with other `notes`, and gives the present ones.
    pub fn replace(&self, notes: Notes<'a>) -> Notes<'a> {
        self.notes.replace(notes)
    }
}

impl<'a> Eval<'a> {
    /// The names that the value written at `value` came through on its way to the option written at `key`,
    /// or `None` if it is written right there.
    pub fn route(&self, key: Span, value: Span) -> Option<Vec<Span>> {
        let noted = self
            .journal
            .notes
            .borrow()
            .indirect
            .iter()
            .rfind(|(def, at)| def.key == key && *at == value)
            .copied();
        noted.map(|(def, _)| self.references_to(def.value))
    }

    /// Checks, each by itself, the definitions that were set aside. Doing so during their merge could make a
    /// cycle that Nix never meets.
    pub fn check_set_aside(&self) -> Res<'a, ()> {
        loop {
            let Some((ty, def, cx)) = self.journal.notes.borrow_mut().set_aside.pop() else { return Ok(()) };
            let open =
                def.condition.or(Some(self.unknown(crate::eval::Cause::Outside("a condition"), def.key)));
            let (cx, def) = (Cx { tentative: true, open, ..cx }, Def { condition: None, ..def });
            self.explore(self.lazy(move |ev| super::merge::merge_alone(ev, cx, ty, def)))?;
        }
    }

    /// Forces all of a merged value, so that its faults reach the journal.
    pub fn explore(&self, thunk: Thunk<'a>) -> Res<'a, ()> {
        self.explore_until(thunk, &|_| false)
    }

    /// Like [`explore`](Self::explore), but ends at a hit that is `wanted`.
    pub fn explore_until(&self, thunk: Thunk<'a>, wanted: &dyn Fn(&Hit<'a>) -> bool) -> Res<'a, ()> {
        self.explore_to(thunk, 24, wanted)
    }

    /// Options of no fixed type can hold cyclic values, hence the depth.
    fn explore_to(&self, thunk: Thunk<'a>, depth: u32, wanted: &dyn Fn(&Hit<'a>) -> bool) -> Res<'a, ()> {
        if self.journal.hits.borrow().last().is_some_and(wanted) {
            return Ok(());
        }
        self.step(thunk.span())?;
        let descend = |inner| if depth == 0 { Ok(()) } else { self.explore_to(inner, depth - 1, wanted) };
        match self.force(thunk).map(|value| value.kind) {
            Ok(Kind::Attrs(attrs)) if attrs.get("_type").is_none() => {
                attrs.entries.iter().try_for_each(|attr| descend(attr.value))
            }
            Ok(Kind::List(list)) => list.items.iter().copied().try_for_each(descend),
            Err(limit @ Stop::Limit(..)) => Err(limit),
            _ => Ok(()),
        }
    }
}

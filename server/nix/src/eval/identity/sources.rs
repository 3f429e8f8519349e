//! What the thunks that have no expression are computed from. Nothing is kept unless it is asked for.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::{Identity, address, is_library};
use crate::eval::{Eval, Kind, List, Res, Stop, Thunk, Value};

#[derive(Clone, Copy)]
pub(crate) enum ThunkSource<'a> {
    /// An input of the flake, and what it is locked to.
    Input(Option<Identity>),
    Attribute(Thunk<'a>, &'a str),
    Call(Thunk<'a>, &'a [Thunk<'a>]),
    /// Gives all that decides a merged value, unless some of it is out of sight.
    Merge(&'a dyn Fn(&Eval<'a>) -> Option<Vec<Thunk<'a>>>),
}

#[derive(Default)]
pub(crate) struct ThunkSources<'a> {
    is_kept: Cell<bool>,
    /// By the address of a thunk's result, which several may share.
    by_result: RefCell<FxHashMap<usize, Vec<(Thunk<'a>, ThunkSource<'a>)>>>,
    inputs: RefCell<Vec<Option<Identity>>>,
}

impl<'a> Eval<'a> {
    /// Lets an [`Identifier`](super::Identifier) see through merged options and flake inputs. Call it before evaluating.
    pub fn keep_thunk_sources(&self) {
        self.journal.sources.is_kept.set(true);
    }

    /// Says that `thunk` is a flake's input. `locked` gives what fixes its content, if anything does.
    pub fn locked_input(&self, thunk: Thunk<'a>, locked: impl FnOnce() -> Option<Identity>) -> Thunk<'a> {
        self.with_source(thunk, || {
            let locked = locked();
            self.journal.sources.inputs.borrow_mut().push(locked);
            ThunkSource::Input(locked)
        })
    }

    /// Says that `thunk` stands for the argument `name` of a call, or without that for a default that the flake's
    /// inputs and the argument `system` decide.
    pub fn argument_or_default(&self, thunk: Thunk<'a>, arguments: Thunk<'a>, name: &'a str) -> Thunk<'a> {
        self.with_source(thunk, || {
            ThunkSource::Merge(self.alloc(move |ev: &Eval<'a>| {
                let arguments = ev.attrs(arguments).ok().filter(|arguments| arguments.open.is_none())?;
                let given = |name| arguments.get(name).map(|argument| argument.value);
                let default = || {
                    let inputs = ev.with_source(thunk, || ThunkSource::Input(ev.all_inputs()));
                    [inputs].into_iter().chain(given("system")).collect()
                };
                Some(given(name).map_or_else(default, |argument| vec![argument]))
            }))
        })
    }

    /// The identity of all the flake's inputs together.
    pub(super) fn all_inputs(&self) -> Option<Identity> {
        let inputs = self.journal.sources.inputs.borrow();
        Identity::combine("inputs", inputs.iter().copied()).filter(|_| !inputs.is_empty())
    }

    #[inline]
    pub(crate) fn with_source(
        &self,
        thunk: Thunk<'a>,
        source: impl FnOnce() -> ThunkSource<'a>,
    ) -> Thunk<'a> {
        if self.journal.sources.is_kept.get() { self.recording(thunk, source()) } else { thunk }
    }

    #[cold]
    fn recording(&self, inner: Thunk<'a>, source: ThunkSource<'a>) -> Thunk<'a> {
        let own = self.alloc(Cell::new(inner));
        let run = move |ev: &Eval<'a>| {
            let result = ev.force_keeping_branches(inner);
            let result = ev.unshared(result).unwrap_or(result);
            if let Some(key) = result_address(result) {
                ev.journal.sources.by_result.borrow_mut().entry(key).or_default().push((own.get(), source));
            }
            result
        };
        own.set(match inner.winning_key() {
            Some(first) => self.lazy_merge(first, move |ev, key| {
                let result = run(ev);
                key.set(inner.winning_key().unwrap_or(first));
                result
            }),
            None => self.lazy(run),
        });
        own.get()
    }

    /// A copy of a result with unknown parts. One stand-in, such as that for `pkgs`, serves for many real values.
    fn unshared(&self, result: Res<'a>) -> Option<Res<'a>> {
        let value = match result {
            Ok(value) if is_partial(value) => value,
            Err(Stop::Unknown(why)) => return Some(Err(Stop::Unknown(self.alloc(*why)))),
            _ => return None,
        };
        let kind = match value.kind {
            Kind::Str(string) => Kind::Str(self.alloc(*string)),
            Kind::List(list) => Kind::List(self.alloc(*list)),
            Kind::Attrs(attrs) => Kind::Attrs(self.alloc(*attrs)),
            other => other,
        };
        Some(Ok(Value { kind, ..value }))
    }

    pub(super) fn source_of(&self, thunk: Thunk<'a>) -> Option<ThunkSource<'a>> {
        let result = self.force_keeping_branches(thunk);
        let by_result = self.journal.sources.by_result.borrow();
        // A value is the same wherever it is passed on to. An unknown is also passed on by what is computed from it.
        let is_own = |other: Thunk<'a>| other.is_same(thunk) || result.is_ok_and(is_partial);
        by_result.get(&result_address(result)?)?.iter().find(|(other, _)| is_own(*other)).map(|(_, it)| *it)
    }
}

fn is_partial(value: Value<'_>) -> bool {
    match value.kind {
        Kind::Str(string) => string.unknown.is_some(),
        Kind::List(List { open, .. }) => open.is_some(),
        Kind::Attrs(attrs) => attrs.open.is_some() && !is_library(attrs),
        _ => false,
    }
}

/// `None` for a result that needs no source to be identified, or that has no use for one.
fn result_address(result: Res<'_>) -> Option<usize> {
    Some(match result.map(|value| value.kind) {
        Err(Stop::Unknown(why)) => address(why),
        Ok(Kind::Str(string)) if string.unknown.is_some() => address(string),
        Ok(Kind::List(list)) => address(list),
        Ok(Kind::Attrs(attrs)) => address(attrs),
        Ok(Kind::Lambda(_, env)) => address(env),
        Ok(Kind::Native(native)) => address(native),
        _ => return None,
    })
}

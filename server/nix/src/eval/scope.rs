//! Scopes at run time: slots for bound names, and the sets that `with` opens.

use std::cell::Cell;

use super::{Attr, Attrs, Cause, Eval, Res, Stop, Thunk, ThunkSource};
use crate::{
    Fault, Problem, Span,
    syntax::ir::{Bindings, Bound, Expr, ExprKind, Key, Lambda},
};

pub struct Env<'a> {
    parent: Option<&'a Env<'a>>,
    /// Filled in after the scope exists, since its thunks point back at it.
    slots: Cell<&'a [Thunk<'a>]>,
    /// A `with` scope's only slot is its set.
    is_with: bool,
}

impl<'a> Env<'a> {
    fn outwards(&'a self) -> impl Iterator<Item = &'a Env<'a>> {
        std::iter::successors(Some(self), |env| env.parent)
    }

    /// The sets that `with` opens here, innermost first.
    pub(super) fn with_sets(&'a self) -> impl Iterator<Item = Thunk<'a>> {
        self.outwards().filter(|scope| scope.is_with).map(|scope| scope.slots.get()[0])
    }

    pub(super) fn slot(&'a self, up: u32, index: u32) -> Option<Thunk<'a>> {
        self.outwards().nth(up as usize)?.slots.get().get(index as usize).copied()
    }
}

impl<'a> Eval<'a> {
    pub fn root_env(&self) -> &'a Env<'a> {
        self.alloc(Env { parent: None, slots: Cell::new(&[]), is_with: false })
    }

    /// A scope whose slots may refer to it.
    pub(super) fn new_env(
        &self,
        parent: &'a Env<'a>,
        slots: impl FnOnce(&'a Env<'a>) -> &'a [Thunk<'a>],
    ) -> &'a Env<'a> {
        let env = self.alloc(Env { parent: Some(parent), slots: Cell::new(&[]), is_with: false });
        env.slots.set(slots(env));
        env
    }

    pub(super) fn with_env(&self, set: &'a Expr, parent: &'a Env<'a>) -> &'a Env<'a> {
        let slots = Cell::new(self.alloc_slice([self.delay(set, parent)]));
        self.alloc(Env { parent: Some(parent), slots, is_with: true })
    }

    /// The scope of a `let` or a `rec` set.
    pub(super) fn bindings_env(&self, bindings: &'a Bindings, outer: &'a Env<'a>) -> &'a Env<'a> {
        self.new_env(outer, |inner| self.alloc_slice(self.bound_values(bindings, inner, outer)))
    }

    /// The attributes with written names, and the scope in which computed ones are evaluated.
    pub(super) fn named_attrs(
        &self,
        bindings: &'a Bindings,
        outer: &'a Env<'a>,
    ) -> (&'a [Attr<'a>], &'a Env<'a>) {
        let attr = |(binding, value): (&'a crate::syntax::ir::Binding, _)| {
            // An editor's question about a name that is written twice concerns the place that it points at.
            let asked = self.probe.and_then(|probe| binding.more_keys.iter().find(|key| key.contains(probe)));
            Attr { name: &binding.name, key: *asked.unwrap_or(&binding.key), value }
        };
        let named = bindings.named.iter();
        if bindings.recursive {
            let inner = self.bindings_env(bindings, outer);
            (self.alloc_slice(named.zip(inner.slots.get().iter().copied()).map(attr)), inner)
        } else {
            (self.alloc_slice(named.zip(self.bound_values(bindings, outer, outer)).map(attr)), outer)
        }
    }

    /// A `rec` set with its `__overrides` applied, which also replace the names in its scope.
    pub(super) fn overridden(&self, written: Attrs<'a>, scope: &'a Env<'a>) -> Res<'a, Attrs<'a>> {
        let Some(&Attr { value, .. }) = written.get("__overrides") else { return Ok(written) };
        let overrides = self.or_open_attrs(self.force(value), value.span())?;
        let set = self.as_attrs(self.update(&written, &overrides), value.span())?;
        let slots = written.entries.iter().map(|attr| set.get(attr.name).unwrap_or(attr).value);
        scope.slots.set(self.alloc_slice(slots));
        Ok(*set)
    }

    fn bound_values(
        &self,
        bindings: &'a Bindings,
        inner: &'a Env<'a>,
        outer: &'a Env<'a>,
    ) -> impl Iterator<Item = Thunk<'a>> {
        let sources = self.alloc_slice(bindings.sources.iter().map(|source| self.delay(source, inner)));
        let mark = self.marks_of(bindings);
        bindings.named.iter().enumerate().map(move |(index, binding)| match &binding.value {
            Bound::Expr(expr) => self.delay(expr, inner).marked(mark(index)),
            Bound::Inherit(expr) => self.delay(expr, outer),
            &Bound::InheritFrom(index) => {
                let inherited = self.lazy(move |ev| {
                    let set = ev.force(sources[index]);
                    let value = set.and_then(|set| {
                        ev.force_keeping_branches(ev.attribute(set, &binding.name, binding.key)?)
                    });
                    // A built-in value such as `second` is better shown where it is used than where it is inherited.
                    value.or_else(|stop| ev.blame(Err(stop), binding.key))
                });
                self.with_source(inherited, || ThunkSource::Attribute(sources[index], &binding.name))
            }
        })
    }

    pub(super) fn lookup_with(
        &self,
        name: &str,
        in_string: bool,
        span: Span,
        env: &'a Env<'a>,
    ) -> Res<'a, Thunk<'a>> {
        let mut searched = Vec::new();
        for set in env.with_sets() {
            let attrs = self.attrs(set)?;
            match self.look_up(attrs, name) {
                Ok(Some(value)) => return Ok(value),
                // `lib` lists its names, so it hides no outer scope.
                Ok(None) | Err(Stop::Unknown(super::Unknown { cause: Cause::NewerLibrary(_), .. })) => {
                    searched.push(attrs)
                }
                Err(stop) => return Err(stop),
            }
        }
        if let Some(advice) = searched.iter().find_map(|attrs| attrs.advice_on_absent(name)) {
            return Err(self.error(Fault::MissingAttribute, span, advice));
        }
        let library =
            searched.iter().find_map(|attrs| attrs.open.filter(|_| self.only_in_lib(attrs, name).is_none()));
        let names = || searched.iter().flat_map(|attrs| attrs.names());
        // No library function is spelt in capitals, or is useful alone in a string.
        let foreign = in_string || name.starts_with(|c: char| c.is_ascii_uppercase());
        match library {
            Some(why) if !foreign && !super::expr::is_typo(name, names()) => Err(Stop::Unknown(why)),
            _ => {
                let mut problem = Problem::undefined(name, span, in_string, names());
                let in_lib = searched.iter().find_map(|attrs| self.only_in_lib(attrs, name));
                if let Some(path) = in_lib.filter(|_| problem.suggestion.is_none()) {
                    problem.message += &format!("; write `{path}`");
                }
                Err(self.fail(problem))
            }
        }
    }

    /// What becomes of the unknown `${expr}` if it is a name of another program that no `with` is seen to supply.
    /// `pkgs` certainly lacks it, and any other unknown set probably does.
    pub(super) fn foreign_name(&self, expr: &'a Expr, env: &'a Env<'a>) -> Option<Stop<'a>> {
        let (start, keys) = match &expr.kind {
            ExprKind::Select { set, path, default: None } => (&**set, &**path),
            _ => (expr, &[][..]),
        };
        let ExprKind::FromWith { name, in_string: true } = &start.kind else { return None };
        let keys =
            keys.iter().map_while(|key| if let Key::Static(key, _) = key { Some(&**key) } else { None });
        if !self.is_foreign.get()(&Vec::from_iter([&**name].into_iter().chain(keys))) {
            return None;
        }
        let mut is_certain = true;
        for set in env.with_sets() {
            let attrs = self.or_open_attrs(self.force(set), set.span()).ok()?;
            let is_library = attrs.open.is_some_and(|why| matches!(why.cause, Cause::NewerLibrary(_)));
            // A part of `lib` that has the name by chance holds only functions, which no string can take.
            if attrs.get(name).is_some_and(|attr| !is_library || attr.key.is_written()) {
                return None;
            }
            let is_pkgs = set.code().is_some_and(|(set, _)| set.last_name() == Some("pkgs"));
            is_certain &= attrs.open.is_none() || is_library || is_pkgs;
        }
        Some(if is_certain {
            self.fail(Problem::undefined(name, start.span, true, []))
        } else {
            Stop::Unknown(self.unknown(Cause::ForeignName, start.span))
        })
    }

    /// Delays `target`, which lies inside `root`, without calling the functions around it.
    /// `parameter` supplies their arguments by name.
    pub fn delay_within(
        &self,
        root: &'a Expr,
        target: &'a Expr,
        parameter: &dyn Fn(&'a str, Span) -> Thunk<'a>,
    ) -> Thunk<'a> {
        let mut env = self.root_env();
        for pair in path_to(root, target).windows(2) {
            let (outer, inner) = (pair[0], pair[1]);
            env = match &outer.kind {
                ExprKind::Let(bindings, _) => self.bindings_env(bindings, env),
                ExprKind::Set(bindings) if bindings.recursive => self.bindings_env(bindings, env),
                ExprKind::With(parts) if std::ptr::eq(inner, &parts[1]) => self.with_env(&parts[0], env),
                ExprKind::Lambda(lambda) => self.assumed_env(lambda, outer.span, env, parameter),
                _ => env,
            };
        }
        self.delay(target, env)
    }

    fn assumed_env(
        &self,
        lambda: &'a Lambda,
        span: Span,
        parent: &'a Env<'a>,
        parameter: &dyn Fn(&'a str, Span) -> Thunk<'a>,
    ) -> &'a Env<'a> {
        let formals = lambda.formals().iter().map(|formal| parameter(&formal.name, formal.span));
        let whole = parameter(lambda.name.as_deref().unwrap_or_default(), span);
        self.new_env(parent, |_| self.alloc_slice(formals.chain([whole])))
    }

    /// The names and selections that the value of `thunk` came through, nearest first.
    pub fn references_to(&self, mut thunk: Thunk<'a>) -> Vec<Span> {
        let mut references = Vec::new();
        while let Some((expr, env)) = thunk.code().filter(|_| references.len() < 16) {
            let next = match &expr.kind {
                &ExprKind::Local { up, index, .. } => env.slot(up, index),
                ExprKind::FromWith { name, .. } => self.lookup_with(name, false, expr.span, env).ok(),
                ExprKind::Select { set, path, .. } => self.select(set, path, true, env).ok().flatten(),
                _ => None,
            };
            let Some(next) = next else { break };
            references.extend(Some(expr.span).filter(|span| span.is_written()));
            thunk = next;
        }
        references
    }

    /// Gives `span` to a result that no user's code is yet responsible for.
    #[inline]
    pub(crate) fn blame(&self, result: Res<'a>, span: Span) -> Res<'a> {
        result.map(|value| value.or_at(span)).map_err(|stop| self.blame_stop(stop, span))
    }

    #[cold]
    fn blame_stop(&self, stop: Stop<'a>, span: Span) -> Stop<'a> {
        match stop {
            Stop::Unknown(why)
                if !why.span.is_written() && span.is_written() || !why.span.is_own() && span.is_own() =>
            {
                Stop::Unknown(self.unknown(why.cause, span))
            }
            Stop::Failed(failure) if span.is_own() && failure.is_within_inputs() => {
                self.fail(failure.to_problem().related(span, "used here"))
            }
            stop => stop.or_at(span),
        }
    }
}

/// The expressions from `root` down to `target`. Spans are no guide, since one set can be written in pieces.
fn path_to<'e>(root: &'e Expr, target: &Expr) -> Vec<&'e Expr> {
    let mut path = Vec::new();
    if !std::ptr::eq(root, target) {
        root.for_each_child(|child| {
            if path.is_empty() {
                path = path_to(child, target);
            }
        });
        if path.is_empty() {
            return path;
        }
    }
    path.insert(0, root);
    path
}

//! Function calls, to Nix functions and to native ones.

use super::{Attrs, Env, Eval, Kind, Res, Stop, Thunk, ThunkSource, Value};
use crate::{
    Fault, Problem, Span, names,
    syntax::ir::{Lambda, Pattern},
};

/// A native function's arguments, of which there are as many as its arity, and the place of the call.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub args: &'a [Thunk<'a>],
    pub span: Span,
}

pub type NativeFn = for<'a> fn(&Eval<'a>, Call<'a>) -> Res<'a>;

/// A native function and the arguments that it has been given so far.
#[derive(Clone, Copy)]
pub struct Native<'a> {
    arity: usize,
    run: &'a (dyn Fn(&Eval<'a>, Call<'a>) -> Res<'a> + 'a),
    args: &'a [Thunk<'a>],
}

impl<'a> Eval<'a> {
    pub fn native(
        &self,
        arity: usize,
        run: impl Fn(&Eval<'a>, Call<'a>) -> Res<'a> + Copy + 'a,
    ) -> Value<'a> {
        Kind::Native(self.alloc(Native { arity, run: self.alloc(run), args: &[] })).into()
    }

    pub fn call(&self, function: Value<'a>, argument: Thunk<'a>, span: Span) -> Res<'a> {
        self.call_tail(function, argument, span).map_err(Stop::without_branches)
    }

    /// Calls `function` with each of `arguments` in turn.
    pub fn apply(&self, function: Thunk<'a>, arguments: &[Thunk<'a>], span: Span) -> Res<'a> {
        arguments
            .iter()
            .try_fold(self.force(function)?, |function, &argument| self.call(function, argument, span))
    }

    /// A call that is made on first use.
    pub fn lazy_apply<const N: usize>(
        &self,
        function: Thunk<'a>,
        arguments: [Thunk<'a>; N],
        span: Span,
    ) -> Thunk<'a> {
        let call = self.lazy(move |ev| {
            let Some((&last, first)) = arguments.split_last() else { return ev.force(function) };
            ev.blame(
                ev.apply(function, first, span).and_then(|partial| ev.call_tail(partial, last, span)),
                span,
            )
        });
        self.with_source(call, || ThunkSource::Call(function, self.alloc(arguments)))
    }

    pub(super) fn call_tail(&self, function: Value<'a>, argument: Thunk<'a>, span: Span) -> Res<'a> {
        match function.kind {
            Kind::Lambda(lambda, env) => {
                self.eval_tail(&lambda.body, self.bind(lambda, env, argument, span)?)
            }
            Kind::Native(native) => {
                let args = self.alloc_slice(native.args.iter().copied().chain([argument]));
                if args.len() < native.arity {
                    return Ok(Kind::Native(self.alloc(Native { args, ..*native })).into());
                }
                self.nested(span, || (native.run)(self, Call { args, span }))
            }
            Kind::Attrs(attrs) if attrs.lookup("__functor")?.is_some() => {
                let inner =
                    self.apply(self.attribute(function, "__functor", span)?, &[self.ready(function)], span)?;
                self.nested(span, || self.call_tail(inner, argument, span))
            }
            _ => {
                let message = format!(
                    "{function} is not a function, but is given an argument; is a `;` or an operator missing?"
                );
                Err(self.error(Fault::BadOperand, span, message))
            }
        }
    }

    pub(super) fn bind(
        &self,
        lambda: &'a Lambda,
        outer: &'a Env<'a>,
        argument: Thunk<'a>,
        span: Span,
    ) -> Res<'a, &'a Env<'a>> {
        let Some(pattern) = &lambda.pattern else {
            return Ok(self.new_env(outer, |_| self.alloc_slice([argument])));
        };
        let given = self.or_open_attrs(self.force(argument), argument.span().or(span))?;
        self.offer_parameters(pattern, &given);
        self.check_arguments(pattern, &given, span)?;
        let unseen = given.open.map(|why| self.stopped(Stop::Unknown(why)));
        Ok(self.new_env(outer, |env| {
            let formals = pattern.formals.iter().map(|formal| {
                let default = || formal.default.as_ref().map(|default| self.delay(default, env));
                let missing = || self.stopped(self.outside("a missing argument", formal.span));
                given
                    .get(&formal.name)
                    .map(|attr| attr.value)
                    .or(unseen)
                    .or_else(default)
                    .unwrap_or_else(missing)
            });
            self.alloc_slice(formals.chain([argument]))
        }))
    }

    /// Notes the function, if an editor is asking about a name in its argument.
    fn offer_parameters(&self, pattern: &'a Pattern, given: &Attrs<'a>) {
        if self.probe.is_some()
            && pattern.span.is_written()
            && given.entries.iter().any(|attr| self.is_probed(attr.key))
        {
            self.probed_call.set(self.probed_call.get().or(Some((pattern, *given))));
        }
    }

    fn check_arguments(&self, pattern: &Pattern, given: &Attrs<'a>, span: Span) -> Res<'a, ()> {
        // A call that is being typed is incomplete, and the editor still wants to know where its result goes.
        if self.probe.is_some() {
            return Ok(());
        }
        let takes = |name: &str| {
            pattern.formals.binary_search_by(|formal| names::compare(&formal.name, name)).is_ok()
        };
        let not_given = || pattern.formals.iter().filter(|formal| given.get(&formal.name).is_none());
        if let Some(extra) = given.entries.iter().find(|attr| !pattern.ellipsis && !takes(attr.name)) {
            let problem = if extra.key.is_written() {
                Problem::new(
                    Fault::BadArguments,
                    extra.key,
                    format!("the function takes no argument `{}`", extra.name),
                )
                .suggest(extra.name, not_given().map(|formal| &*formal.name))
            } else {
                let message =
                    format!("this function is also given `{}`; add `...` to its arguments", extra.name);
                Problem::new(Fault::BadArguments, pattern.span.or(span), message)
            };
            return Err(self.fail(problem.related(pattern.span, "the function's arguments")));
        }
        let missing: Vec<_> =
            not_given().filter(|formal| formal.default.is_none()).map(|f| format!("`{}`", f.name)).collect();
        if missing.is_empty() || given.open.is_some() {
            return Ok(());
        }
        let problem = Problem::new(
            Fault::BadArguments,
            span.or(pattern.span),
            format!("this call must also pass {}", missing.join(", ")),
        );
        Err(self.fail(problem.related(pattern.span, "the function's arguments")))
    }
}

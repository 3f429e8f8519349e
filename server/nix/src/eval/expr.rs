//! Evaluates expressions.

use super::{
    Attr, Attrs, Cause, Coercion, Env, Eval, Failure, HOLE, Kind, Res, Stop, Str, StrBuilder, Thunk, Unknown,
    Value, library,
};
use crate::{
    Fault, Problem, Span, normalize_path, spelling,
    syntax::ir::{Bindings, Expr, ExprKind, Key, Operator, Part},
};

/// How many names and lists may lie between a condition and the probe that it gives way to.
const NAMES_FOLLOWED: u8 = 3;

impl<'a> Eval<'a> {
    /// Evaluates an expression whose result is then operated on.
    pub(super) fn eval(&self, expr: &'a Expr, env: &'a Env<'a>) -> Res<'a> {
        self.eval_tail(expr, env).map_err(Stop::without_branches)
    }

    /// Evaluates an expression whose result is passed on as it is.
    pub(super) fn eval_tail(&self, expr: &'a Expr, env: &'a Env<'a>) -> Res<'a> {
        self.blame(self.nested(expr.span, || self.dispatch(expr, env)), expr.span)
    }

    fn dispatch(&self, expr: &'a Expr, env: &'a Env<'a>) -> Res<'a> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Null => Ok(Value::NULL),
            &ExprKind::Bool(value) => Ok(value.into()),
            &ExprKind::Int(value) => Ok(value.into()),
            &ExprKind::Float(value) => Ok(Kind::Float(value).into()),
            ExprKind::Text(text) => {
                Ok(Kind::Str(self.alloc(Str { text: &text.value, unknown: None, runs: &text.runs })).into())
            }
            ExprKind::Interpolated(parts) => self.interpolate(parts, Coercion::Interpolation, env),
            ExprKind::NotUtf8 => Err(Stop::Unknown(self.unknown(Cause::NotUtf8, span))),
            ExprKind::Path(path) => Ok(Kind::Path(path).into()),
            ExprKind::InterpolatedPath(parts) => {
                self.string_to_path(self.interpolate(parts, Coercion::Path, env)?)
            }
            ExprKind::Impure(text) => Err(self.outside(&format!("`{text}`"), span)),
            &ExprKind::Local { up, index, .. } => {
                self.force_keeping_branches(env.slot(up, index).unwrap_or(self.null()))
            }
            ExprKind::Global("builtins") => Ok(self.builtins()),
            ExprKind::Global(name) => self.force(self.attribute(self.builtins(), name, span)?),
            ExprKind::FromWith { name, in_string } => {
                self.force_keeping_branches(self.lookup_with(name, *in_string, span, env)?)
            }
            ExprKind::Undefined(problem) => Err(Stop::Failed(Failure { problem, span })),
            ExprKind::List(items) => Ok(self.new_list(items.iter().map(|item| self.delay(item, env)), None)),
            ExprKind::Set(bindings) => self.set(bindings, env),
            ExprKind::Let(bindings, body) => self.eval_tail(body, self.bindings_env(bindings, env)),
            ExprKind::With(parts) => self.eval_tail(&parts[1], self.with_env(&parts[0], env)),
            ExprKind::Lambda(lambda) => Ok(Kind::Lambda(lambda, env).into()),
            ExprKind::Apply(parts) => {
                self.call_tail(self.eval(&parts[0], env)?, self.delay(&parts[1], env), span)
            }
            ExprKind::Select { set, path, default } => {
                match (self.select(set, path, default.is_some(), env)?, default) {
                    (Some(found), _) => self.force_keeping_branches(found),
                    (None, Some(default)) => self.eval_tail(default, env),
                    (None, None) => Ok(Value::NULL),
                }
            }
            ExprKind::HasAttr { set, path } => Ok(self.select(set, path, true, env)?.is_some().into()),
            ExprKind::If(parts) => self.conditional(parts, env),
            ExprKind::Assert(parts) => match self.condition(&parts[0], env) {
                // A working configuration passes the assertions that cannot be seen.
                Err(Stop::Unknown(why)) => {
                    self.presumed.set(Some(why));
                    self.eval_tail(&parts[1], env)
                }
                Ok(true) => self.eval_tail(&parts[1], env),
                Ok(false) => Err(self.error(Fault::Thrown, parts[0].span, "this assertion fails")),
                Err(stop) => Err(stop),
            },
            ExprKind::Not(operand) => Ok((!self.condition(operand, env)?).into()),
            ExprKind::Negate(operand) => {
                self.arithmetic(Operator::Subtract, 0.into(), self.eval(operand, env)?, span)
            }
            ExprKind::Binary(operator, operands) => self.binary(*operator, operands, span, env),
        }
    }

    pub(super) fn condition(&self, expr: &'a Expr, env: &'a Env<'a>) -> Res<'a, bool> {
        let value = self.eval(expr, env)?;
        if let Some(holds) = value.as_bool() {
            Ok(holds)
        } else {
            Err(self.expected("`true` or `false`", value, expr.span))
        }
    }

    fn conditional(&self, [condition, yes, no]: &'a [Expr; 3], env: &'a Env<'a>) -> Res<'a> {
        if let Some(asked) = [yes, no].into_iter().find(|branch| self.is_taken_regardless(branch, env)) {
            return self.eval_tail(asked, env);
        }
        match self.condition(condition, env) {
            Ok(holds) => self.eval_tail(if holds { yes } else { no }, env),
            Err(Stop::Unknown(why)) => Err(self.either(why, [self.delay(yes, env), self.delay(no, env)])),
            Err(stop) => Err(stop),
        }
    }

    /// One of `branches`, depending on something unknown.
    pub fn either(&self, why: &'a Unknown<'a>, branches: [Thunk<'a>; 2]) -> Stop<'a> {
        Stop::Unknown(self.unknown(Cause::Branch(why, branches), why.span))
    }

    /// Whether an editor is asking about a place inside `span`.
    pub fn is_probed(&self, span: Span) -> bool {
        self.probe.is_some_and(|probe| span.contains(probe))
    }

    /// Whether `branch` is to be evaluated even if its condition is false.
    pub(super) fn is_taken_regardless(&self, branch: &'a Expr, env: &'a Env<'a>) -> bool {
        self.probe.is_some() && !self.only_watches && self.leads_to_probe(branch, env, NAMES_FOLLOWED)
    }

    /// Whether a user's `expr` holds the probe, or names something that does.
    fn leads_to_probe(&self, expr: &'a Expr, env: &'a Env<'a>, depth: u8) -> bool {
        self.charge(1);
        match (&expr.kind, depth.checked_sub(1)) {
            _ if self.is_probed(expr.span) => true,
            (&ExprKind::Local { up, index, .. }, Some(depth)) if expr.span.is_written() => {
                let named = env.slot(up, index).and_then(Thunk::code);
                named.is_some_and(|(expr, env)| self.leads_to_probe(expr, env, depth))
            }
            (ExprKind::List(items), Some(depth)) => {
                items.iter().any(|item| self.leads_to_probe(item, env, depth))
            }
            _ => false,
        }
    }

    fn interpolate(&self, parts: &'a [Part], coercion: Coercion, env: &'a Env<'a>) -> Res<'a> {
        let mut string = StrBuilder::default();
        for part in parts {
            match part {
                Part::Text(text) => string.push_parts(&text.value, &text.runs, Span::NONE)?,
                Part::Expr(expr) => {
                    let value = self.eval(expr, env).map_err(|stop| match stop {
                        Stop::Unknown(_) => self.foreign_name(expr, env).unwrap_or(stop),
                        _ => stop,
                    });
                    self.coerce_into(&mut string, value, coercion, expr.span)?
                }
            }
        }
        Ok(string.finish(self))
    }

    pub(super) fn string_to_path(&self, string: Value<'a>) -> Res<'a> {
        let text = match self.as_str(string, string.span)? {
            // A path whose name is not UTF-8 still leads to its file.
            Str { text, unknown: Some(Unknown { cause: Cause::NotUtf8, .. }), .. }
                if !text.contains(HOLE) =>
            {
                text
            }
            string => string.exact()?,
        };
        Ok(Kind::Path(self.alloc_str(&normalize_path(text))).into())
    }

    fn set(&self, bindings: &'a Bindings, outer: &'a Env<'a>) -> Res<'a> {
        let (named, env) = self.named_attrs(bindings, outer);
        let mut named = Attrs { entries: named, open: None };
        if bindings.recursive {
            named = self.overridden(named, env)?;
        }
        if bindings.dynamic.is_empty() {
            return Ok(self.sorted_attrs(named.entries, named.open));
        }
        let (mut entries, mut open) = (named.entries.to_vec(), named.open);
        for [key, value] in &bindings.dynamic {
            let name = self.eval(key, env).and_then(|name| match name.kind {
                Kind::Null => Ok(None),
                _ => Ok(Some((self.as_str(name, key.span)?.exact()?, name.span))),
            });
            match name {
                Ok(Some((name, written))) => {
                    if let Some(first) = entries.iter().find(|attr| attr.name == name) {
                        let message = format!(
                            "`{}` is already defined in this set; a computed name cannot add to it",
                            spelling::attribute(name)
                        );
                        let problem = Problem::new(Fault::DuplicateAttribute, key.span, message);
                        return Err(self.fail(problem.related(first.key, "also defined here")));
                    }
                    self.charge(entries.len() / 8);
                    let key = if self.is_probed(key.span) { key.span } else { written };
                    entries.push(Attr { name, key, value: self.delay(value, env) });
                }
                Ok(None) => {}
                Err(Stop::Unknown(why)) => open = Some(why),
                Err(stop) => return Err(stop),
            }
        }
        Ok(self.new_attrs(entries, open))
    }

    /// Follows `path` from `set`. With `optional`, a missing attribute is `None` rather than a failure.
    pub(super) fn select(
        &self,
        set: &'a Expr,
        path: &'a [Key],
        optional: bool,
        env: &'a Env<'a>,
    ) -> Res<'a, Option<Thunk<'a>>> {
        let (mut value, mut found) = (self.eval(set, env)?, None);
        for key in path {
            if let Some(thunk) = found {
                value = self.force(thunk)?;
            }
            let (name, span) = match key {
                Key::Static(name, span) => (&**name, *span),
                Key::Dynamic(key) => (self.as_str(self.eval(key, env)?, key.span)?.exact()?, key.span),
            };
            found = match (optional, value.kind) {
                (false, _) => {
                    Some(self.attribute(value, name, span).map_err(|stop| self.not_newer(set, name, stop))?)
                }
                (true, Kind::Attrs(attrs)) => self.look_up(attrs, name)?,
                (true, _) => None,
            };
            if found.is_none() {
                break;
            }
        }
        Ok(found)
    }

    /// No newer name of a sub-library is useful alone in a string, so `with lib; "${meta.rack}"` fails.
    fn not_newer(&self, set: &Expr, key: &str, stop: Stop<'a>) -> Stop<'a> {
        match (&set.kind, stop) {
            (
                ExprKind::FromWith { name, in_string: true },
                Stop::Unknown(Unknown { cause: Cause::NewerLibrary(_), .. }),
            ) if library::is_sub_library(name) => {
                self.error(Fault::UndefinedInString, set.span, format!("`lib.{name}` has no `{key}`"))
            }
            _ => stop,
        }
    }

    /// `set.name`, written at `span`.
    pub fn attribute(&self, set: Value<'a>, name: &str, span: Span) -> Res<'a, Thunk<'a>> {
        let shown = || spelling::attribute(name);
        let Kind::Attrs(attrs) = set.kind else {
            let problem = Problem::new(
                Fault::BadOperand,
                span,
                format!("cannot take `{}` from {set}; only a set has attributes", shown()),
            );
            return Err(self.fail(problem.related(set.span, "the value comes from here")));
        };
        match self.look_up(attrs, name) {
            Ok(Some(value)) => return Ok(value),
            Ok(None) => {}
            Err(Stop::Unknown(Unknown { cause: Cause::NewerLibrary(_), .. }))
                if is_typo(name, attrs.names()) => {}
            Err(stop) => {
                let Some(path) = self.only_in_lib(attrs, name) else { return Err(stop) };
                let message = format!("`builtins` has no `{name}`; write `{path}`");
                return Err(self.error(Fault::MissingAttribute, span, message));
            }
        }
        if let Some(advice) = attrs.advice_on_absent(name) {
            return Err(self.error(Fault::MissingAttribute, span, advice));
        }
        // The suggestion compares every name.
        self.charge(attrs.entries.len());
        let mut problem =
            Problem::new(Fault::MissingAttribute, span, format!("there is no attribute `{}`", shown()))
                .suggest(name, attrs.names());
        if problem.suggestion.is_none() && (1..=10).contains(&attrs.entries.len()) {
            let names: Vec<_> =
                attrs.names().map(|name| format!("`{}`", spelling::attribute(name))).collect();
            problem.message += &format!("; the set has {}", names.join(", "));
        }
        Err(self.fail(problem))
    }
}

/// Whether `name` is so close to one of a library's names that it is a typo rather than a newer function.
pub(super) fn is_typo<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> bool {
    let lower = name.to_ascii_lowercase();
    // A trailing quote is how `lib` names a variant.
    let slipped = |known: &str| {
        strsim::osa_distance(&lower, &known.to_ascii_lowercase()) <= usize::from(name.len() >= 6)
    };
    !name.ends_with('\'')
        && known.into_iter().any(|known| known.len().abs_diff(name.len()) <= 1 && slipped(known))
}

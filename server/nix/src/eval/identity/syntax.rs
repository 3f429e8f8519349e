//! The identity of an expression whose value is not known.
//!
//! `inner` counts the scopes that the expression lies in and that do not exist at run time, such as that of a function
//! which is not called. `env` is the scope around those.

use super::{Identifier, Identity, ThunkSource, is_library};
use crate::{
    eval::{Env, Kind, Thunk, builtins::is_unseen},
    syntax::ir::{Bindings, Bound, Expr, ExprKind, Key, Lambda, Part},
};

impl<'a> Identifier<'_, 'a> {
    pub(super) fn by_syntax(&mut self, expr: &'a Expr, env: &'a Env<'a>) -> Option<Identity> {
        let unfolded = self.unfold(expr, env).and_then(|same| self.thunk(same));
        unfolded.or_else(|| self.structure(expr, env, 0))
    }

    /// A thunk with the value of `expr` that is one step nearer to where that is made.
    pub(super) fn unfold(&self, expr: &'a Expr, env: &'a Env<'a>) -> Option<Thunk<'a>> {
        let ev = self.ev;
        Some(match &expr.kind {
            &ExprKind::Local { up, index, .. } => env.slot(up, index)?,
            ExprKind::Let(bindings, body) => ev.delay(body, ev.bindings_env(bindings, env)),
            ExprKind::With(parts) => ev.delay(&parts[1], ev.with_env(&parts[0], env)),
            ExprKind::Assert(parts) => ev.delay(&parts[1], env),
            ExprKind::If(parts) => {
                ev.delay(&parts[if ev.condition(&parts[0], env).ok()? { 1 } else { 2 }], env)
            }
            ExprKind::Select { set, path, default: Some(default) } => {
                let found = ev.select(set, path, true, env).ok()?;
                found.is_none().then(|| ev.delay(default, env))?
            }
            ExprKind::Apply(parts) => match ev.eval(&parts[0], env).ok()?.kind {
                Kind::Lambda(lambda, outer) if lambda.body.span.is_written() => {
                    ev.delay(&lambda.body, ev.bind(lambda, outer, ev.delay(&parts[1], env), expr.span).ok()?)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The thunk that `thunk` passes on as it is.
    pub(super) fn passed_on(&self, thunk: Thunk<'a>) -> Option<Thunk<'a>> {
        let Some((expr, env)) = thunk.code() else {
            return match self.ev.source_of(thunk)? {
                ThunkSource::Merge(parts) => <[_; 1]>::try_from(parts(self.ev)?).ok().map(|[only]| only),
                ThunkSource::Attribute(set, name) => self.known_attribute(set, name),
                ThunkSource::Input(_) | ThunkSource::Call(..) => None,
            };
        };
        match &expr.kind {
            ExprKind::Select { set, path, default: None } => {
                let names = self.names(path, env, 0)?;
                names.iter().try_fold(self.ev.delay(set, env), |set, name| self.known_attribute(set, name))
            }
            _ => self.unfold(expr, env),
        }
    }

    fn expr(&mut self, expr: &'a Expr, env: &'a Env<'a>, inner: u32) -> Option<Identity> {
        match inner {
            0 => self.thunk(self.ev.delay(expr, env)),
            _ => self.nested(|this| this.structure(expr, env, inner)),
        }
    }

    fn structure(&mut self, expr: &'a Expr, env: &'a Env<'a>, inner: u32) -> Option<Identity> {
        let mut all = |kind, parts: &'a [Expr]| {
            Identity::combine(kind, parts.iter().map(|part| self.expr(part, env, inner)))
        };
        match &expr.kind {
            ExprKind::List(items) => all("list", items),
            ExprKind::Apply(parts) => all("call", &**parts),
            ExprKind::If(parts) => all("if", &**parts),
            ExprKind::Assert(parts) => all("assert", &**parts),
            ExprKind::Not(operand) => all("not", std::slice::from_ref(operand)),
            ExprKind::Negate(operand) => all("negate", std::slice::from_ref(operand)),
            ExprKind::Binary(operator, operands) => all(&format!("{operator:?}"), &**operands),
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Text(_)
            | ExprKind::Path(_)
            | ExprKind::Global("builtins") => self.by_value(self.ev.delay(expr, env)),
            ExprKind::Global(name) => self.select(self.ev.ready(self.ev.builtins()), &[name]),
            ExprKind::Interpolated(parts) => Identity::combine(
                "interpolation",
                parts.iter().map(|part| match part {
                    Part::Text(text) => Some(Identity::of("string", &text.value)),
                    Part::Expr(part) => self.expr(part, env, inner),
                }),
            ),
            &ExprKind::Local { up, index, .. } => match up.checked_sub(inner) {
                // `unfold` has tried this.
                Some(_) if inner == 0 => None,
                Some(up) => self.thunk(env.slot(up, index)?),
                None => Some(Identity::of("bound", [up, index].map(u32::to_le_bytes).as_flattened())),
            },
            ExprKind::FromWith { name, .. } => self.supplied_by_with(name, env),
            ExprKind::Select { set, path, default: None } => self.selection(set, path, env, inner),
            ExprKind::Select { set, path, default: Some(default) } => Identity::combine(
                "or",
                [self.selection(set, path, env, inner), self.expr(default, env, inner)],
            ),
            ExprKind::HasAttr { set, path } => {
                Identity::combine("has", [self.selection(set, path, env, inner)])
            }
            ExprKind::Set(bindings) => self.bindings(bindings, env, inner),
            ExprKind::Let(bindings, body) => Identity::combine(
                "let",
                [self.bindings(bindings, env, inner), self.expr(body, env, inner + 1)],
            ),
            ExprKind::With(parts) => Identity::combine(
                "with",
                [self.expr(&parts[0], env, inner), self.expr(&parts[1], env, inner + 1)],
            ),
            ExprKind::Lambda(lambda) => self.lambda(lambda, env, inner),
            ExprKind::InterpolatedPath(_)
            | ExprKind::Impure(_)
            | ExprKind::NotUtf8
            | ExprKind::Undefined(_) => None,
        }
    }

    pub(super) fn lambda(&mut self, lambda: &'a Lambda, env: &'a Env<'a>, inner: u32) -> Option<Identity> {
        let mut parts = vec![self.expr(&lambda.body, env, inner + 1)];
        for formal in lambda.formals() {
            parts.push(Identity::name(&formal.name));
            parts.extend(formal.default.as_ref().map(|default| self.expr(default, env, inner + 1)));
        }
        Identity::combine("function", parts)
    }

    fn bindings(&mut self, bindings: &'a Bindings, env: &'a Env<'a>, outer: u32) -> Option<Identity> {
        let (inner, mut parts) = (outer + u32::from(bindings.recursive), Vec::new());
        for binding in &bindings.named {
            let value = match &binding.value {
                Bound::Expr(value) => self.expr(value, env, inner)?,
                Bound::Inherit(value) => self.expr(value, env, outer)?,
                &Bound::InheritFrom(source) => {
                    self.attribute(&bindings.sources[source], &[&binding.name], env, inner)?
                }
            };
            parts.extend([Identity::name(&binding.name), Some(value)]);
        }
        parts.extend(bindings.dynamic.iter().flatten().map(|part| self.expr(part, env, inner)));
        Identity::combine(if bindings.recursive { "rec" } else { "set" }, parts)
    }

    fn selection(
        &mut self,
        set: &'a Expr,
        path: &'a [Key],
        env: &'a Env<'a>,
        inner: u32,
    ) -> Option<Identity> {
        if let Some(names) = self.names(path, env, inner) {
            return self.attribute(set, &names, env, inner);
        }
        let set = self.expr(set, env, inner);
        let keys = path.iter().map(|key| match key {
            Key::Static(name, _) => Identity::name(name),
            Key::Dynamic(key) => self.expr(key, env, inner),
        });
        Identity::combine("path", [set].into_iter().chain(keys))
    }

    /// The names in `path`, if all are known.
    fn names(&self, path: &'a [Key], env: &'a Env<'a>, inner: u32) -> Option<Vec<&'a str>> {
        let name = |key: &'a Key| match key {
            Key::Static(name, _) => Some(&**name),
            Key::Dynamic(key) if inner == 0 => self.ev.eval(key, env).ok()?.as_text(),
            Key::Dynamic(_) => None,
        };
        path.iter().map(name).collect()
    }

    fn attribute(&mut self, set: &'a Expr, names: &[&str], env: &'a Env<'a>, inner: u32) -> Option<Identity> {
        let set = match set.kind {
            ExprKind::Local { up, index, .. } if up >= inner => env.slot(up - inner, index)?,
            ExprKind::Global(_) => self.ev.delay(set, env),
            _ if inner == 0 => self.ev.delay(set, env),
            _ => return ask(self.expr(set, env, inner), names),
        };
        self.select(set, names)
    }

    /// `set.names`, which depends on no more of `set` than it has to.
    pub(super) fn select(&mut self, set: Thunk<'a>, names: &[&str]) -> Option<Identity> {
        let Some((name, rest)) = names.split_first() else { return self.thunk(set) };
        if let Some(identity) = self.known_attribute(set, name).and_then(|found| self.select(found, rest)) {
            return Some(identity);
        }
        let library = self.ev.force(set).ok().and_then(|set| set.as_attrs()).filter(|set| is_library(set));
        match library.map(|library| library.get(name)) {
            Some(_) if is_unseen(name) => None,
            // It is nixpkgs that says what a function does which is not modelled, and any input may be nixpkgs.
            Some(attr) if attr.is_none_or(|attr| self.ev.force(attr.value).is_err()) => {
                ask(Identity::combine("unmodelled", [self.thunk(set), self.ev.all_inputs()]), names)
            }
            _ => ask(self.thunk(set), names),
        }
    }

    /// An attribute that is not just part of a stand-in.
    fn known_attribute(&self, set: Thunk<'a>, name: &str) -> Option<Thunk<'a>> {
        let attrs = self.ev.force(set).ok()?.as_attrs()?;
        let attr = attrs.get(name)?;
        let is_inner_library =
            || self.ev.force(attr.value).is_ok_and(|it| it.as_attrs().is_some_and(is_library));
        (attr.key.is_written() || attrs.open.is_none() || is_inner_library()).then_some(attr.value)
    }

    /// A name, from each `with` around it that may have it.
    fn supplied_by_with(&mut self, name: &str, env: &'a Env<'a>) -> Option<Identity> {
        let mut candidates = Vec::new();
        for set in env.with_sets() {
            let found = self.ev.attrs(set).and_then(|attrs| attrs.lookup(name));
            if !matches!(found, Ok(None)) {
                candidates.push(self.select(set, &[name]));
            }
            if matches!(found, Ok(Some(_))) {
                break;
            }
        }
        match candidates[..] {
            [only] => only,
            _ => Identity::combine("from with", candidates.into_iter().chain([Identity::name(name)])),
        }
    }
}

fn ask(set: Option<Identity>, names: &[&str]) -> Option<Identity> {
    names.iter().fold(set, |set, name| Identity::combine("attribute", [set, Identity::name(name)]))
}

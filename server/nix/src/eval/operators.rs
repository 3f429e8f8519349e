//! Binary operators, equality and ordering.

use super::{Attrs, Cause, Coercion, Env, Eval, Kind, List, Res, Stop, StrBuilder, Thunk, Unknown, Value};
use crate::{
    Fault, Span,
    syntax::ir::{Expr, Operator},
};

impl<'a> Eval<'a> {
    pub(super) fn binary(
        &self,
        operator: Operator,
        [left, right]: &'a [Expr; 2],
        span: Span,
        env: &'a Env<'a>,
    ) -> Res<'a> {
        let both = || match (self.eval(left, env), self.eval(right, env)) {
            (Ok(left), Ok(right)) => Ok((left, right)),
            (Ok(_) | Err(Stop::Unknown(_)), Err(stop)) | (Err(stop), _) => Err(stop),
        };
        let less = |swap: bool| {
            let (left, right) = both()?;
            if swap { self.less_than(right, left, span) } else { self.less_than(left, right, span) }
        };
        let equal = || both().and_then(|(left, right)| self.equal(left, right));
        Ok(match operator {
            Operator::And => self.short_circuit(self.condition(left, env), false, right, env)?.into(),
            Operator::Or => self.short_circuit(self.condition(left, env), true, right, env)?.into(),
            Operator::Implies => {
                self.short_circuit(self.condition(left, env).map(|holds| !holds), true, right, env)?.into()
            }
            Operator::Equal => equal()?.into(),
            Operator::NotEqual => (!equal()?).into(),
            Operator::Less => less(false)?.into(),
            Operator::Greater => less(true)?.into(),
            Operator::LessOrEqual => (!less(true)?).into(),
            Operator::GreaterOrEqual => (!less(false)?).into(),
            Operator::Update => {
                let [left, right] =
                    [left, right].map(|side| self.or_open_attrs(self.eval(side, env), side.span));
                self.update(&left?, &right?)
            }
            Operator::Concat => {
                let [left, right] =
                    [left, right].map(|side| self.or_open_list(self.eval(side, env), side.span));
                let (left, right) = (left?, right?);
                self.allow_list(left.items.len() + right.items.len(), span)?;
                self.new_list(left.items.iter().chain(right.items).copied(), left.open.or(right.open))
            }
            Operator::Add => self.add([left, right].map(|side| (self.eval(side, env), side.span)), span)?,
            Operator::Subtract | Operator::Multiply | Operator::Divide => {
                let (left, right) = both()?;
                self.arithmetic(operator, left, right, span)?
            }
        })
    }

    /// The result is `decisive` if either side is, even when the other side is unknown.
    fn short_circuit(
        &self,
        left: Res<'a, bool>,
        decisive: bool,
        right: &'a Expr,
        env: &'a Env<'a>,
    ) -> Res<'a, bool> {
        match left {
            Ok(left) if left != decisive => self.condition(right, env),
            Err(Stop::Unknown(_)) if self.condition(right, env).is_ok_and(|right| right == decisive) => {
                Ok(decisive)
            }
            _ => left,
        }
    }

    /// A value that has to be a set. An unknown one is a set of which nothing is known.
    pub fn or_open_attrs(&self, value: Res<'a>, span: Span) -> Res<'a, Attrs<'a>> {
        match value {
            // Unlike a library itself, a member that it may have can hold any name.
            Err(Stop::Unknown(&Unknown { cause: Cause::NewerLibrary(_), span, .. })) => {
                self.or_open_attrs(Err(self.outside("a library function that is not modelled", span)), span)
            }
            Err(Stop::Unknown(why)) => Ok(Attrs { entries: &[], open: Some(why) }),
            _ => self.as_attrs(value?, span).copied(),
        }
    }

    /// A value that has to be a list. An unknown one is a list of which nothing is known.
    pub(crate) fn or_open_list(&self, value: Res<'a>, span: Span) -> Res<'a, List<'a>> {
        match value {
            Err(Stop::Unknown(why)) => Ok(List { items: &[], open: Some(why) }),
            _ => self.as_list(value?, span).copied(),
        }
    }

    fn add(&self, [(left, left_span), (right, right_span)]: [(Res<'a>, Span); 2], span: Span) -> Res<'a> {
        let coercion = match left {
            Ok(left @ Value { kind: Kind::Int(_) | Kind::Float(_), .. }) => {
                return self.arithmetic(Operator::Add, left, right?, span);
            }
            Ok(Value { kind: Kind::Str(_), .. }) => Coercion::Interpolation,
            Ok(Value { kind: Kind::List(_), .. }) => {
                return Err(self.error(Fault::BadOperand, span, "`+` does not join lists; write `++`"));
            }
            Ok(_) => Coercion::Path,
            // It may be a number, a string or a path.
            Err(stop) => return Err(stop),
        };
        let mut sum = StrBuilder::default();
        self.coerce_into(&mut sum, left, coercion, left_span)?;
        self.coerce_into(&mut sum, right, coercion, right_span)?;
        let sum = sum.finish(self);
        if matches!(left?.kind, Kind::Path(_)) { self.string_to_path(sum) } else { Ok(sum) }
    }

    /// `+`, `-`, `*` or `/` on numbers.
    pub(super) fn arithmetic(
        &self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
        span: Span,
    ) -> Res<'a> {
        let (x, y) = (self.as_number(left, span)?, self.as_number(right, span)?);
        if operator == Operator::Divide && y == 0.0 {
            return Err(self.error(Fault::BadOperand, span, "division by zero"));
        }
        type Checked = fn(i64, i64) -> Option<i64>;
        let (on_integers, on_floats): (Checked, f64) = match operator {
            Operator::Subtract => (i64::checked_sub, x - y),
            Operator::Multiply => (i64::checked_mul, x * y),
            Operator::Divide => (i64::checked_div, x / y),
            _ => (i64::checked_add, x + y),
        };
        let (Kind::Int(x), Kind::Int(y)) = (left.kind, right.kind) else {
            return Ok(Kind::Float(on_floats).into());
        };
        let overflow = || self.error(Fault::BadOperand, span, "the result does not fit in a 64-bit integer");
        on_integers(x, y).map(Value::from).ok_or_else(overflow)
    }

    pub fn equal(&self, left: Value<'a>, right: Value<'a>) -> Res<'a, bool> {
        Ok(match (left.kind, right.kind) {
            (Kind::Null, Kind::Null) => true,
            (Kind::False, Kind::False) | (Kind::True, Kind::True) => true,
            (Kind::Int(x), Kind::Int(y)) => x == y,
            (Kind::Float(x), Kind::Float(y)) => x == y,
            (Kind::Int(x), Kind::Float(y)) | (Kind::Float(y), Kind::Int(x)) => x as f64 == y,
            (Kind::Str(x), Kind::Str(y)) => {
                self.charge(x.text.len().min(y.text.len()) / 256);
                std::ptr::eq(x, y) || x.exact()? == y.exact()?
            }
            (Kind::Path(x), Kind::Path(y)) => x == y,
            (Kind::List(x), Kind::List(y)) => {
                let (x, y) = (x.closed()?, y.closed()?);
                x.len() == y.len() && self.all_equal(x.iter().copied().zip(y.iter().copied()))?
            }
            (Kind::Attrs(x), Kind::Attrs(y)) => {
                if let Some(x) = self.output_path(x)?
                    && let Some(y) = self.output_path(y)?
                {
                    return self.equal_thunks(x, y);
                }
                let pairs = x.closed()?.iter().zip(y.closed()?).map(|(x, y)| (x.value, y.value));
                x.names().eq(y.names()) && self.all_equal(pairs)?
            }
            _ => false,
        })
    }

    /// The `outPath` of a derivation, which alone decides its equality with another.
    fn output_path(&self, attrs: &Attrs<'a>) -> Res<'a, Option<Thunk<'a>>> {
        let Some(path) = attrs.get("outPath") else { return Ok(None) };
        let Some(Value { kind: Kind::Str(kind), .. }) = self.field(attrs, "type")? else { return Ok(None) };
        Ok((kind.exact()? == "derivation").then_some(path.value))
    }

    /// Equality of elements. Nix takes one and the same thunk as equal to itself, even a function.
    pub fn equal_thunks(&self, left: Thunk<'a>, right: Thunk<'a>) -> Res<'a, bool> {
        let (x, y) = (self.force(left)?, self.force(right)?);
        match (x.kind, y.kind) {
            (Kind::Lambda(f, outer), Kind::Lambda(g, other)) => {
                Ok(std::ptr::eq(f, g) && std::ptr::eq(outer, other))
            }
            (Kind::Attrs(x), Kind::Attrs(y)) if std::ptr::eq(x, y) => Ok(true),
            _ => Ok(left.is_same(right) || self.nested(x.span, || self.equal(x, y))?),
        }
    }

    fn all_equal(&self, pairs: impl Iterator<Item = (Thunk<'a>, Thunk<'a>)>) -> Res<'a, bool> {
        let mut verdict = Ok(true);
        for (left, right) in pairs {
            self.charge(1);
            match self.equal_thunks(left, right) {
                Ok(true) => {}
                // A later pair that differs still decides it.
                Err(unknown @ Stop::Unknown(_)) => verdict = Err(unknown),
                Err(Stop::Failed(_)) if verdict.is_err() => break,
                decided => return decided,
            }
        }
        verdict
    }

    pub(crate) fn less_than(&self, left: Value<'a>, right: Value<'a>, span: Span) -> Res<'a, bool> {
        Ok(match (left.kind, right.kind) {
            (Kind::Int(x), Kind::Int(y)) => x < y,
            (Kind::Int(_) | Kind::Float(_), Kind::Int(_) | Kind::Float(_)) => {
                self.as_number(left, span)? < self.as_number(right, span)?
            }
            (Kind::Str(x), Kind::Str(y)) => x.exact()? < y.exact()?,
            (Kind::Path(x), Kind::Path(y)) => x < y,
            (Kind::List(x), Kind::List(y)) => {
                for (&x, &y) in x.closed()?.iter().zip(y.closed()?) {
                    if !self.equal_thunks(x, y)? {
                        return self.nested(span, || self.less_than(self.force(x)?, self.force(y)?, span));
                    }
                }
                x.items.len() < y.items.len()
            }
            _ => {
                return Err(self.error(
                    Fault::BadOperand,
                    span,
                    format!("cannot compare {left} with {right}"),
                ));
            }
        })
    }
}

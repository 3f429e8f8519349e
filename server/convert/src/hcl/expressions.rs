//! Translates expressions.

use std::{collections::BTreeMap, ops::Range};

use hcl_edit::{
    Decorated,
    expr::{
        Array, BinaryOp, BinaryOperator, Conditional, Expression, Object, ObjectKey, TraversalOperator,
        UnaryOperator,
    },
};
use serde_json::Value as Json;

use super::{Translator, conversions::float, span};
use crate::{
    code::{Binding, Code, Level, Set, Value, mark},
    strings,
    types::Ty,
};

type Steps = [Decorated<TraversalOperator>];

/// How deep expressions may nest, counting through the locals that they refer to.
const MOST_DEPTH: usize = 1_000;

impl<'s> Translator<'s> {
    /// An expression whose place findings may point at.
    pub(super) fn value(&mut self, expr: &'s Expression, wanted: &Ty) -> Code {
        let at = span(expr);
        let code = self.expression(expr, wanted);
        match self.failures.get(&(at.start, at.end)) {
            Some(&message) => self.hole(at.clone(), message).typed(code.ty).marked(&at),
            None => code.marked(&at),
        }
    }

    pub(super) fn expression(&mut self, expr: &'s Expression, wanted: &Ty) -> Code {
        if self.depth > MOST_DEPTH {
            return self.hole(span(expr), format!("expressions and locals nest more than {MOST_DEPTH} deep"));
        }
        self.depth += 1;
        let code = self.unconverted(expr, wanted);
        self.depth -= 1;
        self.convert(code, wanted, span(expr))
    }

    /// `wanted` is passed on where a part can be converted more plainly than the whole.
    fn unconverted(&mut self, expr: &'s Expression, wanted: &Ty) -> Code {
        let at = span(expr);
        match expr {
            Expression::Null(_) => Code::literal(Json::Null),
            Expression::Bool(value) => Code::literal(*value.value()),
            Expression::Number(number) => {
                let exact = number.as_i64().filter(|_| !number.is_f64()).map(Code::literal);
                let code = exact.or_else(|| float(number.as_f64().filter(|_| number.is_f64())?));
                code.unwrap_or_else(|| self.hole(at, "this number is too large for Nix"))
            }
            Expression::String(text) => self.string(text, at),
            Expression::StringTemplate(template) => self.quoted(template, wanted, at),
            Expression::HeredocTemplate(heredoc) => self.heredoc(heredoc, at),
            Expression::Parenthesis(inner) => self.expression(inner.inner(), wanted),
            Expression::Array(array) => self.array(array, wanted, at),
            Expression::Object(object) => self.object(object, wanted, at),
            Expression::Conditional(conditional) => self.conditional(conditional, wanted),
            Expression::ForExpr(expr) => self.for_expression(expr, wanted),
            Expression::FuncCall(call) => match self.function(call, at) {
                number if number.ty == Ty::Number && *wanted == Ty::Any => {
                    let whole = self.call("asWhole #0", &[&number], Ty::Number);
                    self.plainest(number, whole)
                }
                code => code,
            },
            Expression::BinaryOp(operation) => match self.binary(operation) {
                // HCL has one kind of number, so `4 / 2` is `2` in JSON, not `2.0`.
                number if number.ty == Ty::Number && *wanted == Ty::Any => {
                    self.call("asWhole #0", &[&number], Ty::Number)
                }
                code => code,
            },
            Expression::UnaryOp(operation) if *operation.operator == UnaryOperator::Not => {
                let operand = self.expression(&operation.expr, &Ty::Bool);
                Code::new(format!("!{}", operand.within(Level::Call)), Level::Not, Ty::Bool)
            }
            Expression::UnaryOp(operation) => {
                let operand = self.expression(&operation.expr, &Ty::Number);
                Code::new(format!("-{}", operand.within(Level::Call)), Level::Negation, operand.ty)
            }
            _ if self.is_left_to_nomad(expr) => Code::literal(format!("${{{}}}", &self.source[at])),
            Expression::Variable(name) => self.named(name.as_str(), &[], at),
            Expression::Traversal(traversal) => match &traversal.expr {
                Expression::Variable(name) => self.named(name.as_str(), &traversal.operators, at),
                base => {
                    let base = self.expression(base, &Ty::Any);
                    self.follow(base, &traversal.operators, &at)
                }
            },
        }
    }

    /// Whether it starts with a name that the file does not define, such as `attr` or `NOMAD_PORT_http`.
    pub(super) fn is_left_to_nomad(&self, expr: &Expression) -> bool {
        let root = expr.as_traversal().map_or(expr, |traversal| &traversal.expr).as_variable();
        root.is_some_and(|root| {
            !matches!(root.as_str(), "var" | "local")
                && self.locals.iter().all(|local| local.hcl.0 != root.as_str())
        })
    }

    pub(super) fn named(&mut self, root: &str, steps: &'s Steps, at: Range<usize>) -> Code {
        let member = steps.first().and_then(|step| match step.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            TraversalOperator::Index(name) => name.as_str(),
            _ => None,
        });
        let mut locals = self.locals.iter_mut().rev();
        let local =
            locals.find(|local| local.hcl.0 == root && (local.hcl.1.is_none() || local.hcl.1 == member));
        let (base, rest) = match (local, root, member) {
            (Some(local), ..) => {
                local.is_used = true;
                (local.code.clone(), &steps[usize::from(local.hcl.1.is_some())..])
            }
            (None, "var", Some(name)) => (self.reference(("var", name), at.clone()), &steps[1..]),
            (None, "local", Some(name)) => (self.reference(("local", name), at.clone()), &steps[1..]),
            (None, "var" | "local", None) => {
                return self.hole(at, format!("`{root}` must be followed by a name"));
            }
            _ => return self.hole(at, format!("write `{root}.key` or `{root}.value`")),
        };
        self.follow(base, rest, &at)
    }

    fn follow(&mut self, mut code: Code, steps: &'s Steps, at: &Range<usize>) -> Code {
        if steps.len() > 64 {
            return self.hole(at.clone(), "this has more than 64 attributes and indexes in a row");
        }
        let mut rest = steps;
        while let [step, after @ ..] = rest {
            rest = after;
            if let Some(key) = self.key_of(step) {
                code = self.index(&code, key, at);
                continue;
            }
            let is_full = matches!(step.value(), TraversalOperator::FullSplat(_));
            let is_inside = |step: &&Decorated<TraversalOperator>| {
                is_full
                    || matches!(
                        step.value(),
                        TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_)
                    )
            };
            let (inside, outside) = rest.split_at(rest.iter().take_while(is_inside).count());
            (code, rest) = (self.splat(code, inside, at), outside);
        }
        code
    }

    /// A splat has none.
    pub(super) fn key_of(&mut self, step: &'s TraversalOperator) -> Option<Code> {
        match step {
            TraversalOperator::GetAttr(name) => Some(Code::literal(name.as_str())),
            TraversalOperator::LegacyIndex(index) => Some(Code::literal(*index.value())),
            TraversalOperator::Index(index) => Some(self.expression(index, &Ty::Any)),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
        }
    }

    fn splat(&mut self, mut items: Code, steps: &'s Steps, at: &Range<usize>) -> Code {
        if !matches!(items.ty, Ty::List(_) | Ty::Set(_)) {
            items = self.call("lib.toList (lib.defaultTo [ ] #0)", &[&items], Ty::Any.list());
        }
        let name = self.fresh_name("item");
        let body = self.follow(Code::new(&name, Level::Atom, items.ty.element()), steps, at);
        let function = Code::new(format!("{name}: {}", body.text), Level::Loose, Ty::Any);
        self.call("map #0 #1", &[&function, &items], body.ty.list())
    }

    pub(super) fn index(&mut self, base: &Code, key: Code, at: &Range<usize>) -> Code {
        match (&base.ty, &key.ty) {
            (Ty::List(element), _) => {
                let index = self.convert(key, &Ty::Int, at.clone());
                self.call("lib.elemAt #0 #1", &[base, &index], (**element).clone())
            }
            (Ty::Map(_) | Ty::Object(_), _) | (_, Ty::Str) => {
                let key = self.convert(key, &Ty::Str, at.clone());
                let ty = key.as_str().map_or_else(|| base.ty.element(), |name| base.ty.member(name));
                Code::new(format!("{}.{}", base.atom(), key.key()), Level::Atom, ty)
            }
            _ => self.call("entryAt #0 #1", &[base, &key], Ty::Any),
        }
    }

    fn array(&mut self, array: &'s Array, wanted: &Ty, at: Range<usize>) -> Code {
        let (element, mut end, mut items) = (wanted.element(), at.start, Vec::new());
        for item in array {
            let notes = self.comments.around(self.source, end, &span(item));
            end = span(item).end;
            items.push((notes, self.value(item, &element)));
        }
        Code::list(&items, &self.comments.within(self.source, at))
    }

    fn object(&mut self, object: &'s Object, wanted: &Ty, at: Range<usize>) -> Code {
        let (mut end, mut bindings, mut members, mut types) =
            (at.start, Vec::new(), BTreeMap::new(), Vec::new());
        for (key, value) in object {
            let own = span(key).start..span(value.expr()).end;
            let notes = self.comments.around(self.source, end, &own);
            end = own.end;
            let name = match key {
                ObjectKey::Ident(name) => Code::literal(name.as_str()),
                ObjectKey::Expression(name) => self.expression(name, &Ty::Str),
            };
            let code = self.value(value.expr(), &wanted.member(name.as_str().unwrap_or_default()));
            types.push(code.ty.clone());
            if name.as_str().is_some_and(|name| members.insert(name.to_owned(), code.ty.clone()).is_some()) {
                return self.hole(
                    span(key),
                    format!("the key `{}` is given twice", strings::key(name.as_str().unwrap_or_default())),
                );
            }
            bindings.push(Binding { path: mark(&span(key)) + &name.key(), value: Value::Code(code), notes });
        }
        let ty = if members.len() == types.len() { Ty::Object(members) } else { Ty::common(&types).map() };
        Set { bindings, closing: self.comments.within(self.source, at), is_prominent: false }
            .to_code()
            .typed(ty)
    }

    fn conditional(&mut self, conditional: &'s Conditional, wanted: &Ty) -> Code {
        let condition = self.expression(&conditional.cond_expr, &Ty::Bool);
        let branches = [&conditional.true_expr, &conditional.false_expr];
        let mut codes = branches.map(|branch| (self.expression(branch, wanted), span(branch)));
        // Where one result is a string, HCL makes the other one too.
        if codes.iter().any(|(code, _)| code.ty == Ty::Str) {
            codes = codes.map(|(code, at)| (self.convert(code, &Ty::Str, at.clone()), at));
        }
        let [(yes, _), (no, _)] = codes;
        let ty = match Ty::common([&yes.ty, &no.ty]) {
            // `toString null` would give an empty string.
            Ty::Int | Ty::Bool if *wanted == Ty::Any && (yes.ty == Ty::Null || no.ty == Ty::Null) => Ty::Any,
            _ if no.ty == Ty::Null => yes.ty.clone(),
            ty if ty.fits(wanted) => ty,
            _ => wanted.clone(),
        };
        Code::new(format!("if {} then {} else {}", condition.text, yes.text, no.text), Level::Loose, ty)
    }

    fn binary(&mut self, operation: &'s BinaryOp) -> Code {
        use BinaryOperator::*;
        let operator = *operation.operator.value();
        let (operands, level, right_level) = match operator {
            Or => (Ty::Bool, Level::Or, Level::Or),
            And => (Ty::Bool, Level::And, Level::And),
            Eq | NotEq => (Ty::Any, Level::Comparison, Level::Update),
            Less | LessEq | Greater | GreaterEq => (Ty::Number, Level::Comparison, Level::Update),
            Plus | Minus => (Ty::Number, Level::Sum, Level::Product),
            Mul | Div => (Ty::Number, Level::Product, Level::Negation),
            Mod => (Ty::Int, Level::Call, Level::Atom),
        };
        let [left, right] =
            [&operation.lhs_expr, &operation.rhs_expr].map(|side| self.expression(side, &operands));
        let (left_text, ty) = match operator {
            Mod => return self.call("lib.mod #0 #1", &[&left, &right], Ty::Int),
            // Nix rounds the quotient of two integers.
            Div => (format!("1.0 * {}", left.within(level)), Ty::Number),
            Plus | Minus | Mul => (left.within(level), Ty::common([&left.ty, &right.ty])),
            _ => (left.within(right_level), Ty::Bool),
        };
        Code::new(format!("{left_text} {} {}", operator.as_str(), right.within(right_level)), level, ty)
    }
}

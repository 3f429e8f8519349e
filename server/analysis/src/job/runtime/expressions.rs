//! The HCL expressions in the strings of a driver's `config`: the names in them, and their values.

use std::ops::Range;

use hcl_edit::{
    Span,
    expr::{BinaryOperator, Expression, ObjectValue, TraversalOperator},
};

use super::{
    Environment,
    references::{self, Sequence},
};
use crate::job::model::Text;

/// A longer expression is not looked into.
pub(super) const LONGEST: usize = 2_000;

/// In parentheses an expression may have several lines, as it may in `${…}`.
const OPENING: &str = "(";

pub(super) enum Name {
    Variable(Range<usize>),
    Function(Range<usize>),
}

pub(super) fn parse(code: &str) -> Option<Expression> {
    hcl_edit::parser::parse_expr(&format!("{OPENING}{code})")).ok()
}

fn range_of(node: &impl Span) -> Option<Range<usize>> {
    let range = node.span()?;
    Some(range.start.checked_sub(OPENING.len())?..range.end - OPENING.len())
}

/// The names that are looked up in any case. HCL forgives a fault in the branch that it does not take.
pub(super) fn names(expression: &Expression) -> Vec<Name> {
    let (mut names, mut pending) = (Vec::new(), vec![expression]);
    while let Some(expression) = pending.pop() {
        match expression {
            Expression::Variable(_) => names.extend(range_of(expression).map(Name::Variable)),
            Expression::Traversal(traversal) if traversal.expr.is_variable() => {
                names.extend(range_of(expression).map(Name::Variable));
                pending.extend(traversal.operators.iter().filter_map(|operator| match operator.value() {
                    TraversalOperator::Index(index) => Some(index),
                    _ => None,
                }));
            }
            Expression::Traversal(traversal) => pending.push(&traversal.expr),
            Expression::FuncCall(call) => {
                names.extend(range_of(&call.name.name).map(Name::Function));
                pending.extend(Vec::from_iter(&call.args).into_iter().rev());
            }
            Expression::Array(items) => pending.extend(Vec::from_iter(items).into_iter().rev()),
            Expression::Object(object) => {
                pending.extend(object.iter().map(|(_, value)| ObjectValue::expr(value)))
            }
            Expression::Parenthesis(inner) => pending.push(inner.inner()),
            Expression::Conditional(conditional) => pending.push(&conditional.cond_expr),
            Expression::UnaryOp(operation) => pending.push(&operation.expr),
            Expression::BinaryOp(operation) if is_logical(*operation.operator) => {
                pending.push(&operation.lhs_expr)
            }
            Expression::BinaryOp(operation) => pending.extend([&operation.rhs_expr, &operation.lhs_expr]),
            Expression::ForExpr(each) => pending.push(&each.intro.collection_expr),
            _ => {}
        }
    }
    names
}

fn is_logical(operator: BinaryOperator) -> bool {
    matches!(operator, BinaryOperator::And | BinaryOperator::Or)
}

impl Environment {
    /// A string of a driver's `config` as the driver gets it. What cannot be worked out is a placeholder.
    pub(crate) fn expand_in_config(&self, text: &Text) -> Text {
        let as_written =
            |range: Range<usize>| Text::placeholder(text.text[range].replace(nix::eval::HOLE, "…"));
        text.replaced(references::sequences(&text.text).filter_map(|sequence| match sequence {
            Sequence::Escape(at) => Some((at..at + 1, Text::default())),
            Sequence::Expression { whole, body } => {
                let code = Some(&text.text[body.clone()]).filter(|code| code.len() <= LONGEST);
                let value = code.and_then(|code| self.evaluate(code, &parse(code)?));
                Some((whole, value.map_or_else(|| as_written(body), Scalar::into_text)))
            }
            Sequence::Directives(range) => Some((range.clone(), as_written(range))),
            Sequence::Foreign(_) | Sequence::Unclosed(_) => None,
        }))
    }

    fn evaluate(&self, code: &str, expression: &Expression) -> Option<Scalar> {
        let value_of = |expression| self.evaluate(code, expression);
        Some(match expression {
            Expression::Bool(value) => Scalar::Bool(**value),
            Expression::Number(number) => Scalar::Number(number.as_f64()?),
            Expression::String(text) => Scalar::Text(text.as_str().into()),
            Expression::Parenthesis(inner) => value_of(inner.inner())?,
            Expression::Variable(_) | Expression::Traversal(_) => {
                let path = code.get(range_of(expression)?)?;
                Scalar::Text(self.read(&path[references::variable(path)?])?)
            }
            Expression::Conditional(it) => match value_of(&it.cond_expr)? {
                Scalar::Bool(holds) => value_of(if holds { &it.true_expr } else { &it.false_expr })?,
                _ => return None,
            },
            Expression::BinaryOp(it) => {
                Scalar::combine(*it.operator, &value_of(&it.lhs_expr)?, &value_of(&it.rhs_expr)?)?
            }
            Expression::FuncCall(call) => Scalar::call(
                call.name.name.as_str(),
                &call.args.iter().map(value_of).collect::<Option<Vec<_>>>()?,
            )?,
            _ => return None,
        })
    }
}

#[derive(PartialEq)]
enum Scalar {
    Bool(bool),
    Number(f64),
    Text(Text),
}

impl Scalar {
    fn into_text(self) -> Text {
        match self {
            Scalar::Bool(value) => value.to_string().into(),
            Scalar::Number(number) => number.to_string().into(),
            Scalar::Text(text) => text,
        }
    }

    fn number(&self) -> Option<f64> {
        match self {
            Scalar::Bool(_) => None,
            Scalar::Number(number) => Some(*number),
            Scalar::Text(text) => text.exact()?.parse().ok(),
        }
    }

    fn combine(operator: BinaryOperator, left: &Scalar, right: &Scalar) -> Option<Scalar> {
        let is_known = |value: &Scalar| !matches!(value, Scalar::Text(text) if text.exact().is_none());
        if let BinaryOperator::Eq | BinaryOperator::NotEq = operator {
            let holds = (left == right) == (operator == BinaryOperator::Eq);
            return (is_known(left) && is_known(right)).then_some(Scalar::Bool(holds));
        }
        let (left, right) = (left.number()?, right.number()?);
        // HCL's numbers are finer than these, so only a result that both hold exactly is given.
        let exact = |number: f64| {
            ((number * 1024.0).fract() == 0.0 && number.abs() < 1e12).then_some(Scalar::Number(number))
        };
        match operator {
            BinaryOperator::Plus => exact(left + right),
            BinaryOperator::Minus => exact(left - right),
            BinaryOperator::Mul => exact(left * right),
            BinaryOperator::Div => exact(left / right),
            BinaryOperator::Mod => exact(left % right),
            BinaryOperator::Less => Some(Scalar::Bool(left < right)),
            BinaryOperator::LessEq => Some(Scalar::Bool(left <= right)),
            BinaryOperator::Greater => Some(Scalar::Bool(left > right)),
            BinaryOperator::GreaterEq => Some(Scalar::Bool(left >= right)),
            _ => None,
        }
    }

    fn call(function: &str, arguments: &[Scalar]) -> Option<Scalar> {
        let numbers = || arguments.iter().map(Scalar::number).collect::<Option<Vec<_>>>();
        Some(match (function, arguments) {
            ("upper", [Scalar::Text(text)]) => Scalar::Text(text.exact()?.to_uppercase().into()),
            ("lower", [Scalar::Text(text)]) => Scalar::Text(text.exact()?.to_lowercase().into()),
            ("abs", [number]) => Scalar::Number(number.number()?.abs()),
            ("int", [number]) => Scalar::Number(number.number()?.trunc()),
            ("max", _) => Scalar::Number(numbers()?.into_iter().reduce(f64::max)?),
            ("min", _) => Scalar::Number(numbers()?.into_iter().reduce(f64::min)?),
            _ => return None,
        })
    }
}

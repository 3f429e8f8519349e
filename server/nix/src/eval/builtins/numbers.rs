//! Builtins on numbers.

use super::Table;
use crate::{
    eval::{Call, Eval, Kind, Res},
    syntax::ir::Operator,
};

pub(super) const FUNCTIONS: Table = &[
    ("add", 2, |ev, call| calculate(ev, call, Operator::Add)),
    ("bitAnd", 2, |ev, call| Ok((ev.int(call.args[0])? & ev.int(call.args[1])?).into())),
    ("bitOr", 2, |ev, call| Ok((ev.int(call.args[0])? | ev.int(call.args[1])?).into())),
    ("bitXor", 2, |ev, call| Ok((ev.int(call.args[0])? ^ ev.int(call.args[1])?).into())),
    ("ceil", 1, |ev, call| round(ev, call, f64::ceil)),
    ("div", 2, |ev, call| calculate(ev, call, Operator::Divide)),
    ("floor", 1, |ev, call| round(ev, call, f64::floor)),
    ("lessThan", 2, |ev, call| {
        Ok(ev.less_than(ev.force(call.args[0])?, ev.force(call.args[1])?, call.span)?.into())
    }),
    ("mul", 2, |ev, call| calculate(ev, call, Operator::Multiply)),
    ("sub", 2, |ev, call| calculate(ev, call, Operator::Subtract)),
];

fn calculate<'a>(ev: &Eval<'a>, call: Call<'a>, operator: Operator) -> Res<'a> {
    ev.arithmetic(operator, ev.force(call.args[0])?, ev.force(call.args[1])?, call.span)
}

fn round<'a>(ev: &Eval<'a>, call: Call<'a>, direction: fn(f64) -> f64) -> Res<'a> {
    let number = ev.force(call.args[0])?;
    match number.kind {
        Kind::Int(_) => Ok(number),
        _ => Ok((direction(ev.as_number(number, call.span)?) as i64).into()),
    }
}

//! Integers that Nix accepts and Nomad's JSON decoder does not.

use schema::{Field, Type};

use super::{Cx, table::OUT_OF_RANGE};
use crate::job::Node;

pub(super) fn check_option<'a>(cx: &mut Cx<'_, 'a>, field: &Field, option: Node<'a>) {
    fits(cx, field, &field.ty, option);
}

fn fits<'a>(cx: &mut Cx<'_, 'a>, field: &Field, ty: &Type, node: Node<'a>) {
    match ty {
        Type::Int(int) if int.bits < 64 => {
            let (least, most) = (int.min(), int.max());
            if let Some(number) = node.as_opt::<i64>().set().filter(|number| !(least..=most).contains(number))
            {
                let message =
                    format!("Nomad cannot read {number} as `{}`, which holds {least} to {most}", field.nix);
                cx.report(&OUT_OF_RANGE, number.origin, message);
            }
        }
        Type::List(element) | Type::Map(element) if matches!(**element, Type::Int(_)) => {
            node.children().for_each(|child| fits(cx, field, element, child));
        }
        _ => {}
    }
}

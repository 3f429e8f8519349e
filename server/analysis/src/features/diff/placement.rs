//! Changes to where a group may run. An allocation is only updated in place if its node still fits.

use super::{
    compare::{Difference, Step},
    effects::Group,
    lists,
};
use crate::job::model::{Node, Provenance};

/// Whether no node that fitted before does so now.
pub(super) fn must_move(group: &Group<'_>, difference: &Difference<'_>) -> bool {
    match difference.names()[..] {
        ["nodePool"] => pools(difference).is_some_and(|pools| !pools.contains(&"all")),
        ["datacenters"] => datacenters(difference).is_some_and(|[old, new]| {
            !old.iter().chain(&new).any(|name| name.contains('*'))
                && !old.iter().any(|name| new.contains(name))
        }),
        _ => new_constraint(difference).is_some_and(|new| {
            let owners = [group.jobs[0], group.sides[0]].into_iter().chain(group.sides[0].each("task"));
            owners.flat_map(|owner| owner.each("constraints")).any(|old| exclude_each_other(old, new))
        }),
    }
}

/// Whether some node that fitted before may not do so now.
pub(super) fn may_move(difference: &Difference<'_>) -> bool {
    match difference.names()[..] {
        ["nodePool"] => pools(difference).is_none_or(|[_, new]| new != "all"),
        ["datacenters"] => datacenters(difference)
            .is_none_or(|[old, new]| !new.contains(&"*") && !old.iter().all(|name| new.contains(name))),
        ["constraints", ..]
        | ["group", _, "constraints", ..]
        | ["group", _, "task", _, "constraints", ..] => {
            new_constraint(difference).is_some_and(|new| new.provenance != Provenance::Added)
        }
        _ => false,
    }
}

fn pools<'m>(difference: &Difference<'m>) -> Option<[&'m str; 2]> {
    let pool = |node: Option<&'m Node>| node.map_or(Some("default"), Node::as_str);
    Some([pool(difference.old)?, pool(difference.new)?])
}

fn datacenters<'m>(difference: &Difference<'m>) -> Option<[Vec<&'m str>; 2]> {
    let names = |list: Option<&'m Node>| -> Option<Vec<_>> {
        lists::items(Some(list.filter(|list| !list.is_open())?)).iter().map(Node::as_str).collect()
    };
    Some([names(difference.old)?, names(difference.new)?])
}

fn new_constraint<'m>(difference: &Difference<'m>) -> Option<&'m Node> {
    difference.path.iter().find_map(|step| if let Step::Item { new, .. } = step { *new } else { None })
}

fn exclude_each_other(old: &Node, new: &Node) -> bool {
    match (equation(old), equation(new)) {
        (Some(old), Some(new)) if old.attribute == new.attribute => match (old.holds, new.holds) {
            (true, true) => old.value != new.value,
            (false, false) => false,
            _ => old.value == new.value,
        },
        _ => false,
    }
}

/// A constraint that compares something with a fixed text.
struct Equation<'m> {
    attribute: &'m str,
    holds: bool,
    value: &'m str,
}

fn equation(constraint: &Node) -> Option<Equation<'_>> {
    let holds = match constraint.text("operator")? {
        "=" | "==" | "is" => true,
        "!=" | "not" => false,
        _ => return None,
    };
    let value = constraint.text("value").filter(|value| !value.starts_with("${"))?;
    Some(Equation { attribute: constraint.text("attribute")?, holds, value })
}

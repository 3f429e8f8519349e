//! Says which element of a list has become which.

use std::collections::VecDeque;

use schema::Type;

use super::compare::Shape;
use crate::job::model::{Node, Value};

/// The options whose order means nothing to Nomad.
const UNORDERED: [&str; 18] = [
    "affinities",
    "canaryTags",
    "checks",
    "cipherSuites",
    "constraints",
    "crons",
    "datacenters",
    "excludeInboundPorts",
    "excludeOutboundCidrs",
    "excludeOutboundPorts",
    "excludeUids",
    "hosts",
    "metaOptional",
    "metaRequired",
    "remove",
    "services",
    "tags",
    "upstreams",
];

/// The options by which people tell the blocks of a list apart, the most telling first.
const LABELS: [&str; 7] = ["name", "destinationName", "attribute", "label", "destination", "source", "path"];

/// An element is looked for among this many, so that long lists take no quadratic time.
const MOST_CANDIDATES: usize = 200;

/// The positions of an element before and now.
pub(super) type Positions = [Option<usize>; 2];

pub(super) fn items(node: Option<&Node>) -> &[Node] {
    match node.map(|node| &node.value) {
        Some(Value::List { items, .. }) => items,
        _ => &[],
    }
}

pub(super) fn label(block: &Node) -> Option<&Node> {
    LABELS.iter().find_map(|name| block.get(name))
}

/// In the new order, and then the elements that are gone.
pub(super) fn align(old: &[Node], new: &[Node], shape: Shape) -> Vec<Positions> {
    let mut left = VecDeque::from_iter(0..old.len());
    let mut pairs = Vec::from_iter((0..new.len()).map(|now| [None, Some(now)]));
    let mut join = |fits: fn(&Node, &Node) -> bool| {
        for ([before, _], new) in pairs.iter_mut().zip(new).filter(|([before, _], _)| before.is_none()) {
            let found = left.iter().take(MOST_CANDIDATES).position(|&at| fits(&old[at], new));
            *before = found.and_then(|found| left.remove(found));
        }
    };
    if is_unordered(shape) || matches!(shape.inner("").ty, Type::Block(_)) {
        join(|old, new| old == new);
        join(|old, new| label(old).is_some() && label(old) == label(new));
        // What Nomad adds by itself never turns into something that is written.
        join(|old, new| old.provenance == new.provenance);
    } else {
        join(|_, _| true);
    }
    pairs.extend(left.into_iter().map(|before| [Some(before), None]));
    pairs
}

pub(super) fn is_reordered(pairs: &[Positions], shape: Shape) -> bool {
    // Inside `connect`, a plan shows any other order as an edit.
    let counts = !is_unordered(shape) || shape.field.is_some_and(|field| field.block.starts_with("Consul"));
    counts && !pairs.iter().filter_map(|&[before, now]| now.and(before)).is_sorted()
}

fn is_unordered(shape: Shape) -> bool {
    shape.field.is_some_and(|field| UNORDERED.contains(&field.nix))
}

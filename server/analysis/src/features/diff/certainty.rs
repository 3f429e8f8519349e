//! How sure it is that two values differ, when parts of them are unknown.

use nix::eval::HOLE;

use crate::job::model::{Hole, Node, Provenance, Text, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// Both sides rest on something that cannot be compared, such as the environment or an unread module.
    Unseen,
    /// What goes into the value has changed, and only a build can tell whether it comes out the same.
    Possible,
    Certain,
}

pub(super) fn is_default(node: &Node) -> bool {
    node.provenance == Provenance::Default
}

/// For values that are not equal, and not both lists or both sets.
pub(super) fn of_values(old: Option<&Node>, new: Option<&Node>) -> Option<Certainty> {
    match (old.map(|node| &node.value), new.map(|node| &node.value)) {
        (Some(Value::Unknown(old)), Some(Value::Unknown(new))) => of_holes(Some(old), Some(new)),
        (Some(Value::Unknown(_)), _) | (_, Some(Value::Unknown(_))) => Some(Certainty::Possible),
        (Some(Value::Text(old)), Some(Value::Text(new))) => Some(of_texts(old, new)),
        // JSON has one kind of number.
        (Some(&Value::Int(int)), Some(&Value::Float(bits)))
        | (Some(&Value::Float(bits)), Some(&Value::Int(int))) => {
            (int as f64 != f64::from_bits(bits)).then_some(Certainty::Certain)
        }
        _ => Some(Certainty::Certain),
    }
}

pub(super) fn of_holes(old: Option<&Hole>, new: Option<&Hole>) -> Option<Certainty> {
    match (old, new) {
        _ if old == new => None,
        (Some(old), Some(new)) if old.is_digest && new.is_digest => Some(Certainty::Certain),
        (Some(old), Some(new)) if old.identity.or(new.identity).is_none() && old.cause == new.cause => {
            Some(Certainty::Unseen)
        }
        _ => Some(Certainty::Possible),
    }
}

fn of_texts(old: &Text, new: &Text) -> Certainty {
    let in_holes =
        old.holes.iter().zip(&new.holes).filter_map(|(old, new)| of_holes(Some(old), Some(new))).max();
    if old.text == new.text {
        return in_holes.unwrap_or(Certainty::Certain);
    }
    let has_same_holes = old.holes.len() == new.holes.len() && in_holes < Some(Certainty::Possible);
    let (old, new) = (old.text.chars(), new.text.chars());
    if has_same_holes
        || in_holes == Some(Certainty::Certain)
        || part_ways(old.clone(), new.clone())
        || part_ways(old.rev(), new.rev())
    {
        Certainty::Certain
    } else {
        Certainty::Possible
    }
}

/// Whether two texts differ before either comes to a hole.
fn part_ways(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> bool {
    let (old, new) = (old.map(Some).chain([None]), new.map(Some).chain([None]));
    old.zip(new).take_while(|&(old, new)| old != Some(HOLE) && new != Some(HOLE)).any(|(old, new)| old != new)
}

//! Keeps the order of labelled blocks. Nix sorts a set by name, and Nomad plans an update when the order changes.

use std::collections::BTreeMap;

use super::members::{Member, Shape};
use crate::code::{Binding, Code, Value};

const NOTE: &str = "# Nix sorts by name; numbers keep the order that the job has now.\n";

/// Puts a number before the names that would be out of order, and gives those blocks their labels as options.
pub(super) fn keep(members: &mut [Member]) {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for member in members.iter_mut().filter(|member| !member.is_dynamic) {
        let (Shape::Labelled(label), Value::Set(set)) = (&member.shape, &member.value) else { continue };
        let (Some(label), Some(option)) = (label.as_str(), label_option(&member.name)) else { continue };
        // Nomad has the reserved ports in a list of their own.
        lists
            .entry((option, member.name.clone(), set.has("static")))
            .or_default()
            .push((label.to_owned(), member));
    }
    for ((option, ..), mut list) in lists {
        let has_repeats =
            list.iter().map(|(label, _)| label).collect::<std::collections::BTreeSet<_>>().len() < list.len();
        if has_repeats || list.is_sorted_by(|a, b| a.0 < b.0) {
            continue;
        }
        // Digits sort first, so an end that is already in order keeps its names.
        let mut count = list.windows(2).rposition(|pair| pair[0].0 > pair[1].0).map_or(0, |index| index + 1);
        count += list[count..].iter().take_while(|(label, _)| label.as_str() < ":").count();
        list[0].1.notes.above += NOTE;
        for (index, (label, member)) in list[..count].iter_mut().enumerate() {
            let width = count.to_string().len();
            member.shape = Shape::Labelled(Code::literal(format!("{:0width$}-{label}", index + 1)));
            if let Value::Set(set) = &mut member.value {
                set.bindings.insert(0, Binding::new(option, Value::Code(Code::literal(label.as_str()))));
            }
        }
    }
}

/// The option that holds the label, for the blocks whose order Nomad compares.
fn label_option(block: &str) -> Option<&'static str> {
    match block {
        "task" | "action" | "device" | "region" => Some("name"),
        "port" | "reservedPorts" => Some("label"),
        "target" => Some("value"),
        _ => None,
    }
}

//! Finds the run-time variables that a string mentions.

use std::ops::Range;

use super::fields::{Field, Usage};
use crate::job::runtime::{
    Phase,
    references::{self, InConfig},
    template,
};

pub(crate) struct Mention {
    /// The name, in the string's text.
    pub(crate) range: Range<usize>,
    pub(crate) phase: Phase,
    /// Whether Nomad passes it on as text, most likely to a shell, as it does `$NOMAD_PORT_http`.
    pub(crate) is_bare: bool,
}

pub(crate) fn of(field: &Field<'_, '_>) -> Vec<Mention> {
    let text = field.text;
    let (ranges, phase): (Vec<_>, _) = match field.usage {
        _ if field.is_key => return Vec::new(),
        Usage::Attribute { .. } => (references::plain(text).map(|found| found.range).collect(), Phase::Meta),
        Usage::Config => {
            let range = |found| if let InConfig::Reference(found) = found { Some(found.range) } else { None };
            (references::in_config(text).filter_map(range).collect(), Phase::Launch)
        }
        Usage::Template(block) => {
            let parsed = template::of(block);
            let found = parsed.iter().flat_map(|(_, parsed)| parsed.env_references());
            (found.map(|(_, found)| found.range).collect(), Phase::Setup)
        }
        _ => match field.expanded_in() {
            Some(phase) => (references::plain(text).map(|found| found.range).collect(), phase),
            None => (Vec::new(), Phase::Launch),
        },
    };
    let starts: rustc_hash::FxHashSet<_> = ranges.iter().map(|range| range.start).collect();
    let bare = bare_words(text).filter(|word| !starts.contains(&word.start));
    let bare = bare.map(|range| Mention { range, phase: Phase::Launch, is_bare: true });
    ranges.into_iter().map(|range| Mention { range, phase, is_bare: false }).chain(bare).collect()
}

/// The words that start as Nomad's own variables do, and end where a shell would end them.
fn bare_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts =
        text.match_indices("NOMAD_").filter(|(start, _)| !text[..*start].ends_with(is_in_shell_name));
    starts.map(|(start, _)| start..text.len() - text[start..].trim_start_matches(is_in_shell_name).len())
}

pub(crate) fn is_in_shell_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `c` can be part of a name inside `${…}`.
pub(crate) fn is_in_name(c: char) -> bool {
    is_in_shell_name(c) || matches!(c, '-' | '.')
}

//! Tells a typo from a name that an unseen module could well declare.

use crate::spelling::fold;

/// Whether `name` is too like `option` to be another option's. This decides on an error, so it asks for more than a
/// suggestion does: `gpu` is no near miss of `cpu`, nor `secretEnv` of `secret`, nor `node2` of `node1`.
pub(super) fn is_near_miss(name: &str, option: &str) -> bool {
    let (written, meant) = (fold(name), fold(option));
    if written == meant {
        return true;
    }
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_other_word = written.len() < 6 && written.chars().next() != meant.chars().next();
    !is_other_word
        && words(name) <= words(option)
        && letters(&written) != letters(&meant)
        && strsim::osa_distance(&written, &meant) <= if written.len() < 8 { 1 } else { 2 }
}

/// Whether one name is the other's plural.
pub(super) fn differ_in_number(one: &str, other: &str) -> bool {
    let singular = |name: &str| name.strip_suffix('s').unwrap_or(name).to_owned();
    singular(one) == singular(other)
}

fn words(name: &str) -> usize {
    let starts_word = |pair: &&[u8]| {
        matches!(pair[0], b'_' | b'-') || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    1 + name.as_bytes().windows(2).filter(starts_word).count()
}

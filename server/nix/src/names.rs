//! Comparing attribute names. They are short, so a call of `memcmp` would take longer than the work.

use std::cmp::Ordering;

/// `a.cmp(b)`. Most names differ within their first bytes.
#[inline]
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    let starts = a.bytes().zip(b.bytes()).take(3).find(|(a, b)| a != b);
    starts.map_or_else(|| if are_equal(a, b) { Ordering::Equal } else { a.cmp(b) }, |(a, b)| a.cmp(&b))
}

/// `a == b`
#[inline]
pub fn are_equal(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    match a.len() {
        length if length != b.len() => false,
        4..=8 => have_same_ends::<4>(a, b),
        9..=16 => have_same_ends::<8>(a, b),
        _ => a.first() == b.first() && a == b,
    }
}

/// Where `name` is among `items`, which are sorted by their names.
#[inline(always)]
pub fn position<T>(items: &[T], name: &str, name_of: impl Fn(&T) -> &str) -> Option<usize> {
    // In a set the size of a block, lengths rule out nearly every name without reading it.
    if items.len() <= 40 {
        return items.iter().position(|item| are_equal(name_of(item), name));
    }
    items.binary_search_by(|item| compare(name_of(item), name)).ok()
}

#[inline]
fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
    a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
}

#[test]
fn a_difference_at_any_place_in_a_name_of_any_length_counts() {
    for length in 0..40 {
        let name = "a".repeat(length);
        assert!(are_equal(&name, &name.clone()) && !are_equal(&name, &format!("{name}a")));
        for at in 0..length {
            assert!(!are_equal(&name, &format!("{}b{}", &name[..at], &name[at + 1..])), "{at} of {length}");
        }
    }
}

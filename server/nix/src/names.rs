//! The order of attribute names.

use std::cmp::Ordering;

/// `a.cmp(b)`. Most names differ in their first byte, which takes no call of `memcmp` to see.
#[inline]
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    a.as_bytes().first().cmp(&b.as_bytes().first()).then_with(|| a.cmp(b))
}

//! Bounds the work of the rules on one job. Many compare each part of it with every other.

use std::cell::Cell;

use nix::limits;

/// Counts looks at a job's values. Once it is spent, lists and sets seem empty, so that every loop over them ends,
/// and what the rules say from then on is dropped.
#[derive(Default)]
pub(crate) struct ReadBudget(Cell<usize>);

impl ReadBudget {
    /// Whether there was room for `looks` more.
    pub(crate) fn pay(&self, reads: usize) -> bool {
        self.0.set(self.0.get().saturating_add(reads));
        !self.is_spent()
    }

    /// `items` for a search through all of them, or none if there is no room for that.
    pub(crate) fn search<'i, T>(&self, items: &'i [T]) -> &'i [T] {
        if self.pay(items.len()) { items } else { &[] }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.0.get() > limits::READS
    }

    pub(crate) fn renew(&self) {
        self.0.set(0);
    }
}

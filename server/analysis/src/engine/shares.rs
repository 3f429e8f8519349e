//! Lets a thread that is through its share of the jobs take on those that others have not begun.
//!
//! A fault in a value that jobs share is put down to whichever reads it first, and how far a job gets within its budget
//! depends on those before it. So that two runs agree, only a run without such faults departs from the fixed shares.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use dashmap::DashSet;
use rustc_hash::FxBuildHasher;

#[derive(Default)]
pub(super) struct Shares {
    /// Whether evaluation has failed, or gone past a limit, on any thread.
    pub(super) has_fault: Arc<AtomicBool>,
    has_moved_job: AtomicBool,
    /// The positions of the jobs that are begun.
    taken: DashSet<usize, FxBuildHasher>,
}

impl Shares {
    /// Whether a job of the thread's own share is still to do.
    pub(super) fn take(&self, position: usize) -> bool {
        self.taken.insert(position)
    }

    /// Whether the thread may do a job of another's share.
    pub(super) fn take_over(&self, position: usize) -> bool {
        let is_taken = !self.has_fault.load(SeqCst) && self.take(position);
        if is_taken {
            self.has_moved_job.store(true, SeqCst);
        }
        is_taken
    }

    /// The shares for a second run, if a fault turned up after a job had moved.
    pub(super) fn for_repeat(&self) -> Option<Shares> {
        let is_void = self.has_moved_job.load(SeqCst) && self.has_fault.load(SeqCst);
        is_void.then(|| Shares { has_fault: self.has_fault.clone(), ..Shares::default() })
    }
}

#[test]
fn no_job_is_done_twice_and_none_moves_in_a_run_with_a_fault() {
    let first = Shares::default();
    assert!(first.take(0) && !first.take_over(0));
    assert!(first.take_over(3) && !first.take(3));
    assert!(first.for_repeat().is_none());

    first.has_fault.store(true, SeqCst);
    let second = first.for_repeat().unwrap();
    assert!(!second.take_over(3) && second.take(3));
    assert!(second.for_repeat().is_none());
}

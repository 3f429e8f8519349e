//! Ending work whose answer is no longer wanted.

pub use nix::limits::Cancel;

/// The work was cancelled before its answer was complete.
#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

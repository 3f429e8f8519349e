//! The boundaries and unknown values that a rule's examples leave open, by topic.

mod driver;
mod placement;

//! The boundaries and unknown values that a rule's examples leave open, by topic.

mod connect;
mod driver;
mod network;
mod placement;
mod service;
mod workload;

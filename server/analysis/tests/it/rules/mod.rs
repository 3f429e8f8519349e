//! The boundaries and unknown values that a rule's examples leave open, by topic.

mod connect;
mod driver;
mod interpolation;
mod network;
mod placement;
mod running;
mod service;
mod templates;
mod workload;

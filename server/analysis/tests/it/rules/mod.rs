//! The boundaries and unknown values that a rule's examples leave open, by topic.

mod connect;
mod containers;
mod driver;
mod files;
mod interpolation;
mod network;
mod placement;
mod running;
mod service;
mod templates;
mod workload;

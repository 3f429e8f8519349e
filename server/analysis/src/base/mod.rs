//! What every layer builds on: files, findings, settings and cancellation.

mod cancel;
pub(crate) mod change;
pub(crate) mod files;
mod finding;
pub(crate) mod flavor;
pub(crate) mod parallel;
pub(crate) mod settings;

pub use self::{
    cancel::{Cancel, Cancelled},
    change::splice,
    finding::{Edit, Finding, Fix, Location, Severity},
};
pub(crate) use self::{
    finding::{RawFinding, ShownAt},
    flavor::Flavor,
};

/// How the text of a suppression comment begins.
pub(crate) const SUPPRESSION_PREFIX: &str = "nix-nomad-ls:";

//! Nomad's job options and task driver keys, as nix-nomad spells them.
//!
//! The facts in `data/` are generated from Nomad's source by `cargo xtask schema`; the prose in `docs/` is
//! written for this project. Both are embedded, and each is parsed when first used.

mod build;
mod changes;
mod data;
mod deprecations;
mod dialect;
mod docs;
mod drivers;
mod duration;
mod options;
mod revisions;
mod version;

pub use changes::{Change, ChangeKind};
pub use dialect::Dialect;
pub use docs::Doc;
pub use drivers::{Driver, Key, KeyKind, KeyType};
pub use duration::{Duration, TIME_UNITS};
pub use options::{Block, BlockId, Field, IntType, Schema, Type};
pub use revisions::{Revision, revision};
pub use version::NomadVersion;

/// A string that names no [`Dialect`] or [`NomadVersion`]. The message lists those that exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl std::fmt::Display for ParseError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

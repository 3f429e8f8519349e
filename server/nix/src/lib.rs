//! The Nix language and its module system, evaluated as far as the text at hand allows.
//!
//! This crate knows nothing of Nomad. It reads files through [`Files`] and never fetches, builds or spawns.

pub mod eval;
mod files;
pub mod limits;
pub mod modules;
pub mod names;
mod problem;
pub mod spelling;
pub mod syntax;

pub use files::{EntryKind, FileError, FileId, Files, MemoryFiles, Source, Span, normalize_path};
pub use problem::{Fault, Problem};
pub use rowan::{TextRange, TextSize};

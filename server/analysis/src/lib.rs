//! What Nix, Nomad and a Nomad client would say about nix-nomad jobs.
//!
//! [`Workspace`] is the way in. It takes paths and byte offsets, gives plain data back, and reads only through
//! [`Disk`]. Call it on a thread from [`nix::limits::thread`].

mod change;
mod configuration;
mod files;
mod finding;
mod fixing;
mod ide;
mod job;
mod project;
mod render;
mod report;
pub mod rules;
mod runtime;
mod settings;
mod suppression;
mod workspace;

pub use files::{Disk, GitStatus, MemoryDisk, Metadata, Repository};
pub use finding::{Edit, Finding, Fix, Location, Severity};
pub use fixing::{Fixed, FixedFile, splice};
pub use ide::names::Refusal;
pub use ide::{
    Completion, CompletionKind, Completions, Hover, InlayHint, RenderedJob, Symbol, SymbolKind, SymbolMatch,
    explain,
};
pub use render::{RenderError, Selection};
pub use report::{IncompleteJob, Report};
pub(crate) use settings::SETTINGS_FILE;
pub use suppression::suppression_fix;
pub use workspace::{Cancelled, Workspace};

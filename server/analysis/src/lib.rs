//! What Nix, Nomad and a Nomad client would say about nix-nomad jobs.
//!
//! [`Workspace`] is the way in. It takes paths and byte offsets, gives plain data back, and reads only through
//! [`Disk`]. Call it on a thread from [`nix::limits::thread`].

mod base;
mod engine;
mod features;
mod job;
mod project;
pub mod rules;
mod workspace;

pub use base::{
    Cancel, Cancelled, Edit, Finding, Fix, Location, Severity,
    files::{DEFAULT_STORE, Disk, GitStatus, MemoryDisk, Metadata, Repository, path::is_hcl},
    splice,
};
pub use features::{
    describe::code as markdown_code,
    diff::{
        Cause, Certainty, Change, Diff, Effect, FieldChange, GroupEffect, JobDiff, Notice, Outcome, Shown,
        Snapshot, UnlistedJobs,
    },
    explain::explain,
    fixing::{FixOptions, Fixed, FixedFile},
    ide::{
        Completion, CompletionKind, Completions, Hover, InlayHint, JobAt, Refusal, RenderedJob, Symbol,
        SymbolKind, SymbolMatch,
    },
    models::JobModel,
    report::{IncompleteJob, Report, suppression::suppression_fix},
    selection::{RenderError, Selection},
    show::{ShownFile, ShownMount, ShownPort, ShownTask, TaskSelection},
};
pub use job::model::{Hole, Node, Provenance, Text, Value};
pub use workspace::Workspace;

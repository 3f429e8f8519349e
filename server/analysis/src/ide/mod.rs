//! Answers to an editor's questions about one place in a file.

mod completion;
mod cursor;
mod definition;
mod describe;
mod explain;
mod guess;
mod half_typed;
mod hints;
mod hover;
mod job_json;
mod mend;
mod merged;
pub(crate) mod names;
mod parameters;
mod paste;
mod probe;
mod schedule;
mod scratch;
mod site;
mod snippets;
mod symbols;
mod units;
mod users;
pub(crate) mod visit;

pub(crate) use self::{
    completion::complete,
    definition::definition,
    hints::inlay_hints,
    hover::hover,
    job_json::{job_at, render_job},
    paste::convert_pasted,
    symbols::{document_symbols, project_symbols},
};
pub use self::{
    completion::{Completion, CompletionKind, Completions},
    explain::explain,
    hints::InlayHint,
    hover::Hover,
    job_json::RenderedJob,
    symbols::{Symbol, SymbolKind, SymbolMatch},
};

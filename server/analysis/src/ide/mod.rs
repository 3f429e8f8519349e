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
mod mend;
mod merged;
pub(crate) mod names;
mod parameters;
mod paste;
mod preview;
mod probe;
mod schedule;
mod site;
mod snippets;
mod symbols;
mod units;

pub(crate) use self::{
    completion::complete,
    definition::definition,
    describe::block_title,
    hints::inlay_hints,
    hover::hover,
    paste::convert_pasted,
    preview::{job_at, render_job},
    symbols::{document_symbols, project_symbols},
};
pub use self::{
    completion::{Completion, CompletionKind, Completions},
    explain::explain,
    hints::InlayHint,
    hover::Hover,
    preview::RenderedJob,
    symbols::{Symbol, SymbolKind, SymbolMatch},
};

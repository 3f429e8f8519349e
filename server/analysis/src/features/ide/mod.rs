//! Answers to an editor's questions: a file or folder for each, on top of `cursor` and `names`.

mod completion;
mod cursor;
mod definition;
mod helpers;
mod hover;
mod inlay_hints;
mod job_json;
mod names;
mod paste;
mod policy;
mod probe;
mod references;
mod rename;
mod symbols;

pub use self::{
    completion::{Completion, CompletionKind, Completions},
    hover::Hover,
    inlay_hints::InlayHint,
    job_json::{JobAt, RenderedJob},
    rename::Refusal,
    symbols::{Symbol, SymbolKind, SymbolMatch},
};
pub(crate) use self::{
    completion::{complete, complete_in_string},
    definition::definition,
    hover::hover,
    inlay_hints::inlay_hints,
    job_json::{job_at, render_job, show_task, task_at},
    paste::convert_pasted,
    references::references,
    rename::{prepare_rename, rename},
    symbols::{document_symbols, project_symbols},
};

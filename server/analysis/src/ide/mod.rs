//! Answers to an editor's questions about one place in a file.

mod completion;
mod cursor;
mod definition;
mod describe;
mod explain;
mod guess;
mod hover;
mod mend;
mod probe;
mod repair;
mod site;
mod snippets;

pub(crate) use self::{completion::complete, definition::definition, describe::block_title, hover::hover};
pub use self::{
    completion::{Completion, CompletionKind, Completions},
    explain::explain,
    hover::Hover,
};

//! What a task sees on a client: its variables, the strings that refer to them, and its templates.

pub(crate) mod catalog;
pub(crate) mod env_file;
pub(crate) mod references;
pub(crate) mod template;
mod variables;

pub(crate) use self::{
    references::Reference,
    variables::{Lookup, Phase, Source, Variable, Variables, clean},
};

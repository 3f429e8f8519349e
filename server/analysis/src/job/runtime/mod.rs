//! What a task sees on a client: its variables, the strings that refer to them, its templates and its directory.

mod allocation;
pub(crate) mod attributes;
pub(crate) mod catalog;
pub(crate) mod env_file;
mod environment;
pub(crate) mod expanded;
mod expressions;
pub(crate) mod files;
mod launch;
mod placed;
pub(crate) mod references;
pub(crate) mod template;
mod variables;

pub(crate) use self::{
    allocation::leaves_allocation,
    environment::Environment,
    launch::Launch,
    placed::PlacedTask,
    references::Reference,
    variables::{Lookup, Phase, Variable, VariableKind, Variables, clean},
};

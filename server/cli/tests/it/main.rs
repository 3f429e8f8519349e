//! Tests that drive the real binary.

mod adoption;
mod bad_input;
mod ci;
mod cli;
mod convert;
mod diff;
mod inputs;
mod logging;
mod lsp_actions;
mod lsp_capabilities;
mod lsp_changes;
mod lsp_client;
mod lsp_editing;
mod lsp_features;
mod lsp_lifecycle;
mod lsp_names;
mod lsp_projects;
mod not_utf8;
mod policy;
mod reading;
mod render_out;
mod show;

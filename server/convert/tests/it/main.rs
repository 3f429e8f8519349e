//! Tests of the converter's public functions. The round trips are in the analysis crate, which can render.

mod functions;
mod module;
mod paste;

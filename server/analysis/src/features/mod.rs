//! What the commands and the editor offer.

pub(crate) mod describe;
pub(crate) mod diff;
pub(crate) mod explain;
pub(crate) mod fixing;
pub(crate) mod ide;
pub(crate) mod models;
pub(crate) mod render;
pub(crate) mod report;
pub(crate) mod selection;
pub(crate) mod show;

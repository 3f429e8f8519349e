//! A merged job: forcing it as nix-nomad would, looking at it, and writing it as JSON.

mod budget;
pub(crate) mod client;
pub(crate) mod cron;
pub(crate) mod defaults;
pub(crate) mod effective;
pub(crate) mod footprint;
mod json;
pub(crate) mod model;
mod node;
mod read;
pub(crate) mod runtime;
mod time;
mod view;
#[rustfmt::skip]
#[allow(dead_code, reason = "there is an accessor for every option, whether a rule reads it or not")]
#[path = "views.generated.rs"]
pub(crate) mod views;

pub(crate) use budget::ReadBudget;
pub(crate) use json::to_json;
pub(crate) use node::{Accessor, Node};
pub(crate) use read::read;
pub(crate) use schema::Duration;
pub(crate) use time::time;
pub(crate) use view::{At, FromNode, Many, Opt, Origin, Partial, Unknowns, View};

//! The names that mean something to Nomad and nothing to Nix: port labels, volumes, tasks, upstreams, run-time
//! variables and template functions.
//!
//! All of it works on evaluated jobs, whose strings know where their bytes are written. So it makes no difference
//! how many helpers a name passes through, or whether `readFile` brought it in.

mod completion;
mod fields;
mod hover;
mod index;
mod keys;
mod leftovers;
mod mentions;
mod navigation;
mod rename;

pub use self::rename::Refusal;
pub(crate) use self::{
    completion::complete_in_string,
    navigation::references,
    rename::{prepare_rename, rename},
};
pub(super) use self::{completion::values, hover::hover, navigation::definitions};

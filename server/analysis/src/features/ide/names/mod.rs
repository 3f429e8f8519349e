//! The names that mean something to Nomad and nothing to Nix: port labels, volumes, tasks, services, run-time
//! variables and template functions.
//!
//! All of it works on evaluated jobs, whose strings know where their bytes are written. So it makes no difference
//! how many helpers a name passes through, or whether `readFile` brought it in.

pub(super) mod fields;
pub(super) mod index;
pub(super) mod keys;
pub(super) mod mentions;
pub(super) mod services;

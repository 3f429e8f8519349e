//! Holds the embedded data to nix-nomad's real options and to known facts about Nomad's versions.

mod drivers;
mod option_lists;
mod prose;
mod versions;

use nix_nomad_ls_schema::{Driver, Key, NomadVersion};

fn version(text: &str) -> NomadVersion {
    text.parse().unwrap()
}

/// The keys of all drivers, nested ones included.
fn every_key() -> Vec<&'static Key> {
    let mut pending: Vec<_> = Driver::all().iter().flat_map(|driver| &driver.keys).collect();
    let mut keys = Vec::new();
    while let Some(key) = pending.pop() {
        pending.extend(key.children());
        keys.push(key);
    }
    keys
}

//! `flake.lock`.

use std::collections::BTreeMap;

use nix::{Fault, Files, Problem, Span};
use serde::Deserialize;

use super::reference::Reference;
use crate::base::files::path::join;

#[derive(Default, Deserialize)]
pub(super) struct Lock {
    nodes: BTreeMap<String, Node>,
    root: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Node {
    #[serde(default)]
    pub(super) inputs: BTreeMap<String, Edge>,
    #[serde(default)]
    pub(super) locked: Reference,
    pub(super) original: Option<Reference>,
    pub(super) flake: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Edge {
    Node(String),
    /// The names that lead to another input from the root.
    Follows(Vec<String>),
}

impl Lock {
    /// That of the flake in `folder`. It is empty if there is none.
    pub(super) fn read(files: &dyn Files, folder: &str) -> Result<Lock, Problem> {
        let Ok(source) = files.read(&join(folder, "flake.lock")) else { return Ok(Lock::default()) };
        serde_json::from_str(source.text.trim_start_matches('\u{feff}')).map_err(|error| {
            let lines = source.text.split_inclusive('\n');
            let start = lines.take(error.line().saturating_sub(1)).map(str::len).sum();
            let line = source.text[start..].lines().next().unwrap_or_default();
            let message = format!(
                "Nix cannot read this lock file: {error}; restore it, or delete it and run `nix flake lock`"
            );
            Problem::new(Fault::UnreadableFile, Span::of(source.id, start..start + line.len()), message)
        })
    }

    pub(super) fn node(&self, key: &str) -> Option<&Node> {
        self.nodes.get(key)
    }

    pub(super) fn root(&self) -> Option<&Node> {
        self.node(self.root.as_deref().unwrap_or("root"))
    }
}

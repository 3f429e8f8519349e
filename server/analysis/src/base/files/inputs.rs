//! The folders of a project's flake inputs, as evaluation finds them.

use std::{
    collections::BTreeMap,
    sync::{PoisonError, RwLock},
};

use nix::Span;
use rustc_hash::FxHashMap;

use super::path::{is_within, with_ancestors};

pub(super) struct InputFolders {
    /// What lies in it is the user's own, even where a relative input has it too.
    project: String,
    /// See [`Named::inputs`](super::Named::inputs).
    pub(super) overrides: BTreeMap<String, String>,
    found: RwLock<FxHashMap<String, InputFolder>>,
}

#[derive(Clone, Copy)]
pub(super) struct InputFolder {
    /// Where the project's flake declares the input, or the one that has it in turn.
    pub(super) declaration: Span,
    /// Whether it is in the store, and may be read only because it is an input.
    pub(super) is_locked: bool,
}

impl InputFolders {
    pub(super) fn new(project: &str, overrides: BTreeMap<String, String>) -> InputFolders {
        InputFolders { project: project.to_owned(), overrides, found: RwLock::default() }
    }

    pub(super) fn add(&self, folder: String, input: InputFolder) {
        self.found.write().unwrap_or_else(PoisonError::into_inner).entry(folder).or_insert(input);
    }

    pub(super) fn clear(&self) {
        self.found.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// The input that has the resolved `path`.
    pub(super) fn around(&self, path: &str) -> Option<InputFolder> {
        let found = self.found.read().unwrap_or_else(PoisonError::into_inner);
        let mut folders =
            with_ancestors(path).take_while(|folder| !found.is_empty() && *folder != self.project);
        let input = *folders.find_map(|folder| found.get(folder))?;
        (input.is_locked || !is_within(path, &self.project)).then_some(input)
    }
}

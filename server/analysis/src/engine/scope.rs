//! The part of a project that a check is asked about.

use rustc_hash::FxHashSet;

use crate::base::files::path::{ancestors, with_ancestors};

#[derive(Default)]
pub(crate) struct Scope {
    /// The given files and folders, and the files that links there lead to.
    paths: FxHashSet<String>,
    /// The folders around them.
    around: FxHashSet<String>,
    /// The files that are given by their own name.
    named: FxHashSet<String>,
    /// The files in folders that are linked from there. Only policies go that far.
    behind_links: FxHashSet<String>,
}

impl Scope {
    pub(crate) fn of(path: &str) -> Scope {
        let mut scope = Scope::default();
        scope.add(path);
        scope
    }

    pub(crate) fn add(&mut self, path: &str) {
        self.paths.insert(path.to_owned());
        self.around.extend(ancestors(path).map(str::to_owned));
    }

    pub(crate) fn add_named(&mut self, file: &str) {
        self.add(file);
        self.named.insert(file.to_owned());
    }

    pub(crate) fn add_behind_link(&mut self, file: &str) {
        self.behind_links.insert(file.to_owned());
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        with_ancestors(path).any(|path| self.paths.contains(path))
    }

    pub(crate) fn covers_for_policies(&self, path: &str) -> bool {
        self.covers(path) || self.behind_links.contains(path)
    }

    pub(crate) fn has_part_of(&self, folder: &str) -> bool {
        self.around.contains(folder)
    }

    pub(crate) fn names(&self, file: &str) -> bool {
        self.named.contains(file)
    }
}

//! Works out which files a configuration uses.
//!
//! Configurations share evaluated values, so a file that one needs may have been imported for an earlier one.

use nix::{
    FileId, Source,
    eval::{Eval, Thunk},
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{base::files::path::join, project::ConfigurationSpec};

#[derive(Default)]
pub(super) struct Usage<'a> {
    by_id: FxHashMap<FileId, &'a Source>,
    by_path: FxHashMap<&'a str, &'a Source>,
}

impl<'a> Usage<'a> {
    /// Call before evaluating a configuration.
    pub(super) fn begin(&mut self, ev: &Eval<'a>) {
        self.take_imported(ev);
    }

    /// The files that were imported since [`begin`](Self::begin), that are `defining` jobs or give `spec` its
    /// modules and arguments, and the loaded ones that those name.
    pub(super) fn end(
        &mut self,
        ev: &Eval<'a>,
        spec: &ConfigurationSpec<'a>,
        defining: &FxHashSet<FileId>,
    ) -> Vec<&'a Source> {
        let mut pending = self.take_imported(ev);
        let given =
            spec.modules.iter().copied().chain(spec.special_args.entries.iter().map(|attr| attr.value));
        let files = given.filter_map(file_of).chain(defining.iter().copied());
        pending.extend(files.filter_map(|file| self.by_id.get(&file)));

        let (mut used, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(source) = pending.pop() {
            if !seen.insert(source.id) {
                continue;
            }
            used.push(source);
            // The caller also names the files of all else that it builds.
            if source.id != spec.site.file && !source.path.ends_with("/flake.nix") {
                let loaded = |path: &str| {
                    self.by_path.get(path).or_else(|| self.by_path.get(&*join(path, "default.nix")))
                };
                pending.extend(source.lowered().paths.iter().filter_map(|path| loaded(path)));
            }
        }
        used
    }

    fn take_imported(&mut self, ev: &Eval<'a>) -> Vec<&'a Source> {
        let imported = ev.take_imported();
        self.by_id.extend(imported.iter().map(|&source| (source.id, source)));
        self.by_path.extend(imported.iter().map(|&source| (&*source.path, source)));
        imported
    }
}

/// Where an evaluated value is written.
fn file_of(thunk: Thunk<'_>) -> Option<FileId> {
    Some(thunk.peek()?.ok()?.span.file)
}

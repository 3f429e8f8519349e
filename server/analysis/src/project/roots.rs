//! Decides which project a file belongs to.

use std::collections::BTreeMap;

use nix::{FileId, Source};
use rustc_hash::FxHashMap;

use super::FileSummary;
use crate::base::{
    files::{
        FileCache,
        path::{file_name, is_within, join, parent, with_ancestors},
    },
    settings::SETTINGS_FILE,
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Root {
    /// A folder with all that is below it, apart from other projects.
    Tree(String),
    /// Only the files directly in a folder that nothing marks as a project, and that may be a home or `/tmp`.
    Folder(String),
}

impl Root {
    pub(crate) fn path(&self) -> &str {
        let (Root::Tree(path) | Root::Folder(path)) = self;
        path
    }
}

pub(crate) struct Roots<'v> {
    files: &'v FileCache,
    folders: &'v [String],
    known: FxHashMap<String, Root>,
    flakes: FxHashMap<FileId, bool>,
}

impl<'v> Roots<'v> {
    pub(crate) fn new(files: &'v FileCache, folders: &'v [String]) -> Roots<'v> {
        Roots { files, folders, known: FxHashMap::default(), flakes: FxHashMap::default() }
    }

    /// Whether a change to the file at `path` can move the bounds of a project.
    pub(crate) fn is_marker(path: &str) -> bool {
        matches!(file_name(path), SETTINGS_FILE | "flake.nix" | ".git")
    }

    pub(crate) fn is_ignore_file(path: &str) -> bool {
        matches!(file_name(path), ".gitignore" | ".ignore")
    }

    pub(crate) fn of_folder(&mut self, folder: &str) -> Root {
        if let Some(root) = self.known.get(folder) {
            return root.clone();
        }
        let root = self.find(folder);
        self.known.insert(folder.to_owned(), root.clone());
        root
    }

    fn is_about_nomad(&mut self, flake: &Source) -> bool {
        let summary = || FileSummary::of(flake).words;
        *self
            .flakes
            .entry(flake.id)
            .or_insert_with(|| summary().nix_nomad || summary().may_call_entry_point())
    }

    /// The nearest settings file or flake that uses nix-nomad, else the repository, the outermost flake, or an open folder.
    fn find(&mut self, start: &str) -> Root {
        let mut outermost_flake = None;
        for folder in with_ancestors(start) {
            let files = self.files;
            let has = |name| files.kind(&join(folder, name)).is_some();
            let flake = self
                .files
                .resolve(&join(folder, "flake.nix"))
                .and_then(|path| self.files.read_code(&path))
                .ok();
            if has(SETTINGS_FILE)
                || flake.as_ref().is_some_and(|flake| self.is_about_nomad(flake))
                || has(".git")
            {
                return Root::Tree(folder.to_owned());
            }
            outermost_flake = flake.map(|_| folder).or(outermost_flake);
        }
        let open =
            self.folders.iter().filter(|folder| is_within(start, folder)).min_by_key(|folder| folder.len());
        // An editor that follows a name into nixpkgs must not have all of it walked.
        outermost_flake
            .filter(|flake| open.is_some() || !is_within(flake, self.files.store()))
            .or(open.map(String::as_str))
            .map_or_else(|| Root::Folder(start.to_owned()), |folder| Root::Tree(folder.to_owned()))
    }

    pub(crate) fn group(&mut self, files: Vec<String>) -> BTreeMap<Root, Vec<String>> {
        let mut groups: BTreeMap<Root, Vec<String>> = BTreeMap::new();
        for file in files {
            groups.entry(self.of_folder(parent(&file))).or_default().push(file);
        }
        groups
    }

    /// The HCL files of the repository that lie outside `root`, and in no project of their own.
    pub(crate) fn hcl_beside(&mut self, root: &Root) -> Vec<String> {
        let mut files = self.files.tracked_hcl_files(root.path());
        files.retain(|file| {
            !is_within(file, root.path()) && is_within(root.path(), self.of_folder(parent(file)).path())
        });
        files
    }

    pub(crate) fn files_of(&mut self, root: &Root) -> Vec<String> {
        match root {
            Root::Tree(folder) => self.group(self.files.nix_files(folder)).remove(root).unwrap_or_default(),
            Root::Folder(folder) => {
                let names = self.files.read_dir(folder).unwrap_or_default().into_iter().map(|(name, _)| name);
                names.filter(|name| name.ends_with(".nix")).map(|name| join(folder, &name)).collect()
            }
        }
    }
}

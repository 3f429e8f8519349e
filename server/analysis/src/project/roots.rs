//! Decides which project a file belongs to.

use std::collections::BTreeMap;

use nix::Files;
use rustc_hash::FxHashMap;

use crate::{
    SETTINGS_FILE,
    disk::{ancestors, is_within, join, parent},
    vfs::Vfs,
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
    vfs: &'v Vfs,
    folders: &'v [String],
    known: FxHashMap<String, Root>,
}

impl<'v> Roots<'v> {
    pub(crate) fn new(vfs: &'v Vfs, folders: &'v [String]) -> Roots<'v> {
        Roots { vfs, folders, known: FxHashMap::default() }
    }

    /// Whether a change to the file at `path` can move the bounds of a project.
    pub(crate) fn is_marker(path: &str) -> bool {
        matches!(path.rsplit('/').next(), Some(SETTINGS_FILE | "flake.nix" | ".gitignore"))
    }

    pub(crate) fn of_folder(&mut self, folder: &str) -> Root {
        if let Some(root) = self.known.get(folder) {
            return root.clone();
        }
        let root = self.find(folder);
        self.known.insert(folder.to_owned(), root.clone());
        root
    }

    /// The nearest settings file or flake about Nomad, else the repository, the outermost flake, or an open folder.
    fn find(&self, start: &str) -> Root {
        let mut outermost_flake = None;
        for folder in [start].into_iter().chain(ancestors(start)) {
            let has = |name| self.vfs.kind(&join(folder, name)).is_some();
            let flake = has("flake.nix").then(|| self.vfs.read(&join(folder, "flake.nix")).ok()).flatten();
            if has(SETTINGS_FILE)
                || flake.as_ref().is_some_and(|flake| flake.text.contains("omad"))
                || has(".git")
            {
                return Root::Tree(folder.to_owned());
            }
            outermost_flake = flake.map(|_| folder).or(outermost_flake);
        }
        let open =
            self.folders.iter().filter(|folder| is_within(start, folder)).min_by_key(|folder| folder.len());
        outermost_flake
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

    pub(crate) fn files_of(&mut self, root: &Root) -> Vec<String> {
        match root {
            Root::Tree(folder) => self.group(self.vfs.nix_files(folder)).remove(root).unwrap_or_default(),
            Root::Folder(folder) => {
                let names = self.vfs.read_dir(folder).unwrap_or_default().into_iter().map(|(name, _)| name);
                names.filter(|name| name.ends_with(".nix")).map(|name| join(folder, &name)).collect()
            }
        }
    }
}

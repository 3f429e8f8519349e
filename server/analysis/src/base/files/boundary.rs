//! What a project may read. A pull request decides what its jobs ask for, and CI prints the findings in public.

use std::collections::{BTreeMap, BTreeSet};

use nix::{EntryKind, FileError};

use super::{
    FileCache, GitStatus,
    path::{is_within, join, with_ancestors},
};

/// The resolved paths that the user gave, on the command line or by opening them in an editor.
#[derive(Debug, Clone, Default)]
pub(crate) struct Named {
    pub(crate) paths: BTreeSet<String>,
    pub(crate) working_folder: Option<String>,
    /// What takes the place of flake inputs, by names such as `platform` and `platform/nixpkgs`.
    pub(crate) inputs: BTreeMap<String, String>,
}

#[derive(Debug)]
pub(crate) struct Boundary {
    /// The repository, or without one the outer of the project's folder and the working folder.
    folder: String,
    is_repository: bool,
    /// Whether the project is a flake in a repository, which sees only the files that Git tracks.
    is_git_flake: bool,
    named: BTreeSet<String>,
    /// Files that the user's own settings name. Git has no say in them.
    trusted: BTreeSet<String>,
}

impl Boundary {
    pub(crate) fn new(files: &FileCache, project: &str, named: &Named) -> Boundary {
        let is_ignored = |path: &str| files.git_status(path) == Some(GitStatus::Ignored);
        // A repository of dotfiles lies around many a project that it does not hold.
        let repository = files.working_tree(project).filter(|_| !is_ignored(project));
        let working = named.working_folder.as_deref().filter(|working| is_within(project, working));
        let is_git_flake = repository.is_some_and(|repository| {
            let folders = with_ancestors(project).take_while(|folder| is_within(folder, repository));
            folders
                .map(|folder| join(folder, "flake.nix"))
                .any(|flake| files.kind(&flake).is_some() && !is_ignored(&flake))
        });
        Boundary {
            folder: repository.or(working).unwrap_or(project).to_owned(),
            is_repository: repository.is_some(),
            is_git_flake,
            named: named.paths.iter().chain(named.inputs.values()).cloned().collect(),
            trusted: BTreeSet::new(),
        }
    }

    /// Whether `path` lies where a project's own authors can put files.
    pub(crate) fn encloses(&self, path: &str) -> bool {
        is_within(path, &self.folder)
    }

    /// Lets the file at the resolved `path` be read.
    pub(crate) fn trust(&mut self, path: String) {
        self.trusted.insert(path);
    }

    /// Lets the Nix files at `paths` be read, and the files that their text names in turn. What lies within the
    /// boundary is left as it is, since others may have written it.
    pub(crate) fn trust_with_imports(&mut self, files: &FileCache, mut paths: Vec<String>) {
        while let Some(path) = paths.pop() {
            let Some(path) = files.resolve(&path).ok().filter(|_| !self.encloses(&path)) else { continue };
            if files.kind(&path) == Some(EntryKind::Directory) {
                paths.push(join(&path, "default.nix"));
            } else if self.trusted.insert(path.to_string()) && path.ends_with(".nix") {
                let source = files.read_code(&path);
                paths.extend(
                    source.iter().flat_map(|source| &source.lowered().paths).map(|path| path.to_string()),
                );
            }
        }
    }

    /// Lets the folder at `path` be listed and the files directly in it be read, if it lies outside the boundary.
    pub(crate) fn trust_folder(&mut self, files: &FileCache, path: &str) {
        let Some(folder) = files.resolve(path).ok().filter(|_| !self.encloses(path)) else { return };
        let Ok(entries) = files.read_dir(&folder) else { return };
        self.trusted.extend(entries.iter().map(|(name, _)| join(&folder, name)).chain([folder.to_string()]));
    }

    /// Refuses the resolved `path` if it may not be read. Otherwise gives its status, where that matters to a flake.
    pub(crate) fn admit(&self, files: &FileCache, path: &str) -> Result<Option<GitStatus>, FileError> {
        if path.as_bytes().split(|&byte| byte == b'/').any(|name| name.eq_ignore_ascii_case(b".git")) {
            return Err(FileError::Forbidden("a file of Git's own"));
        }
        if self.trusted.contains(path) {
            return Ok(None);
        }
        let named = || with_ancestors(path).find(|path| self.named.contains(*path) || files.has_buffer(path));
        if !self.encloses(path) {
            let what = if self.is_repository {
                "a path outside the repository"
            } else {
                "a path outside the project"
            };
            return named().map(|_| None).ok_or(FileError::Forbidden(what));
        }
        let status =
            (self.is_git_flake && files.kind(path).is_some()).then(|| files.git_status(path)).flatten();
        // A shell pattern names ignored secrets as readily as jobs, so only Nix files can be asked for.
        let is_asked_for =
            || path.ends_with(".nix") && named().is_some_and(|named| files.git_status(named) == status);
        if status == Some(GitStatus::Ignored) && !is_asked_for() {
            return Err(IGNORED);
        }
        Ok(status)
    }
}

pub(super) const IGNORED: FileError = FileError::Forbidden("a file that Git ignores");

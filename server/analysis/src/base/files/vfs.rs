//! The files as one project sees them. All evaluation reads through here, so this is where the boundary holds.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use dashmap::DashMap;
use nix::{EntryKind, FileError, FileId, Files, Source, Span};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{
    Boundary, DiskChange, FileCache, GitStatus, Named, StorePath,
    boundary::IGNORED,
    inputs::{InputFolder, InputFolders},
    path::{file_name, is_within, join, parent},
};
use crate::base::{Location, change::follow_edit};

/// Stands for nix-nomad's checkout. Its modules are built in, so the ones here are empty.
pub(crate) const NIX_NOMAD_PATH: &str = "/nix/store/nix-nomad";

/// Stands for NixOS's own modules, such as its hardware profiles. They set nothing for Nomad, so these are empty too.
pub(crate) const NIXOS_MODULES_PATH: &str = "/nix/store/nixos/modules";

static EMPTY_MODULE: LazyLock<Arc<Source>> =
    LazyLock::new(|| Arc::new(Source::new(FileId::BUILTIN, NIX_NOMAD_PATH.into(), "{ }".to_owned())));

pub(crate) struct Vfs {
    cache: Arc<FileCache>,
    boundary: Boundary,
    /// The resolved paths that evaluation has asked about.
    used: DashMap<Arc<str>, (), FxBuildHasher>,
    /// Those of them that the project's flake cannot see.
    untracked: DashMap<Arc<str>, GitStatus, FxBuildHasher>,
    /// The files that were imported through a linked folder, by that path.
    linked: DashMap<Arc<str>, Arc<Source>, FxBuildHasher>,
    inputs: InputFolders,
    /// The files of inputs, each with its copy that is [marked](FileId::as_input) as such.
    marked: DashMap<FileId, [Arc<Source>; 2], FxBuildHasher>,
}

impl Vfs {
    pub(crate) fn new(cache: Arc<FileCache>, boundary: Boundary, project: &str, named: &Named) -> Vfs {
        let (used, untracked, linked, marked) = Default::default();
        let inputs = InputFolders::new(project, named.inputs.clone());
        Vfs { cache, boundary, used, untracked, linked, inputs, marked }
    }

    /// `path` without links, if it may be read.
    pub(crate) fn resolve<'p>(&self, path: &'p str) -> Result<Cow<'p, str>, FileError> {
        let resolved = self.cache.resolve(path)?;
        self.admit(&resolved).map(|_| resolved)
    }

    fn admit(&self, path: &str) -> Result<Option<GitStatus>, FileError> {
        match self.inputs.around(path) {
            Some(InputFolder { is_locked: true, .. }) => Ok(None),
            _ => self.boundary.admit(&self.cache, path),
        }
    }

    /// What the user has put in place of the flake input `name`.
    pub(crate) fn overridden_input(&self, name: &str) -> Option<&str> {
        self.inputs.overrides.get(name).map(String::as_str)
    }

    /// Takes `path` for a flake input, and says whether it is there and may be read.
    pub(crate) fn add_local_input(&self, path: &str, declaration: Span) -> bool {
        let Ok(folder) = self.resolve_for_use(path) else { return false };
        if self.inputs.around(&folder).is_none() {
            self.inputs.add(folder.into_owned(), InputFolder { declaration, is_locked: false });
        }
        self.kind(path).is_some()
    }

    /// Finds a locked flake input in the store, and lets it be read.
    pub(crate) fn add_locked_input(&self, nar_hash: &str, declaration: Span) -> Option<StorePath> {
        let store = self.cache.resolve(self.cache.store()).ok()?;
        StorePath::candidates(&self.cache, nar_hash).into_iter().find(|it| {
            // A link that is itself a store path leads nowhere that may be read.
            self.inputs.add(join(&store, file_name(&it.path)), InputFolder { declaration, is_locked: true });
            self.kind(&it.path).is_some()
        })
    }

    /// Where the project's flake declares the input that has `file`.
    pub(crate) fn declaration_of_input(&self, file: FileId) -> Option<Span> {
        Some(self.inputs.around(&self.path(file)?)?.declaration)
    }

    /// `source`, marked if it is a flake input's.
    fn mark(&self, source: Arc<Source>) -> Arc<Source> {
        if self.inputs.around(&source.path).is_none() {
            return source;
        }
        let pair = || [source.clone(), Arc::new(source.copy(source.id.as_input(), source.path.clone()))];
        let mut known = self.marked.entry(source.id).or_insert_with(pair);
        if !Arc::ptr_eq(&known[0], &source) {
            *known = pair();
        }
        known[1].clone()
    }

    /// Like [`resolve`](Self::resolve), and notes that results now depend on the path.
    fn resolve_for_use<'p>(&self, path: &'p str) -> Result<Cow<'p, str>, FileError> {
        let resolved = self.cache.resolve(path)?;
        if !self.used.contains_key(&*resolved) {
            self.used.insert(Arc::from(&*resolved), ());
        }
        let admitted = self.admit(&resolved);
        let status = if admitted == Err(IGNORED) {
            Some(GitStatus::Ignored)
        } else {
            *admitted.as_ref().unwrap_or(&None)
        };
        if let Some(status) = status.filter(|status| *status != GitStatus::Tracked) {
            self.untracked.insert(Arc::from(&*resolved), status);
        }
        admitted.map(|_| resolved)
    }

    /// Like [`Files::read_code`], for a look that no result of evaluation depends on.
    pub(crate) fn peek_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.cache.read_code(&self.resolve(path)?).map(|source| self.mark(source))
    }

    /// Whether evaluation, since [`forget_uses`](Self::forget_uses), has seen what `change` changes.
    pub(crate) fn is_affected_by(&self, change: &DiskChange) -> bool {
        match change {
            DiskChange::Contents(path) => self.used.contains_key(path),
            DiskChange::Presence(path) => self.used.iter().any(|used| is_within(used.key(), path)),
            DiskChange::Link => true,
        }
    }

    pub(crate) fn forget_uses(&self) {
        self.used.clear();
        self.untracked.clear();
        self.linked.clear();
        self.inputs.clear();
    }

    /// What evaluation has asked for, and the project's flake cannot see.
    pub(crate) fn untracked(&self) -> BTreeMap<Arc<str>, GitStatus> {
        self.untracked.iter().map(|entry| (entry.key().clone(), *entry)).collect()
    }

    /// The files that evaluation has imported under a path that is not their own.
    pub(crate) fn linked(&self) -> FxHashSet<FileId> {
        self.linked.iter().map(|source| source.id).collect()
    }

    /// Every `.nix` file that Git tracks in and below `folder`, resolved, however hidden or linked it is. Outside a
    /// repository, every one that there is.
    pub(crate) fn tracked_nix_files(&self, folder: &str) -> Vec<String> {
        let (mut files, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            let is_tracked = self.cache.git_status(&path).is_none_or(|status| status == GitStatus::Tracked);
            let Some(resolved) = self.resolve(&path).ok().filter(|_| is_tracked) else { continue };
            if self.cache.kind(&resolved) != Some(EntryKind::Directory) {
                files.extend(path.ends_with(".nix").then(|| resolved.into_owned()));
            } else if seen.insert(resolved.to_string()) {
                let entries = self.cache.read_dir(&resolved).unwrap_or_default().into_iter();
                let wanted =
                    entries.filter(|(name, kind)| *kind != EntryKind::Regular || name.ends_with(".nix"));
                pending.extend(wanted.map(|(name, _)| join(&resolved, &name)));
            }
        }
        files
    }

    /// Whether `folder` has a `wanted` entry that may not be read, which [`Files::read_dir`] leaves out.
    pub(crate) fn hides_entry(&self, folder: &str, wanted: fn(&str) -> bool) -> bool {
        let Ok(folder) = self.resolve(folder) else { return false };
        let entries = self.cache.read_dir(&folder).unwrap_or_default();
        entries.iter().any(|(name, _)| wanted(name) && self.admit(&join(&folder, name)).is_err())
    }

    pub(crate) fn path(&self, file: FileId) -> Option<Arc<str>> {
        self.cache.path(file)
    }

    /// Drops the text of a file that is of no interest.
    pub(crate) fn release(&self, path: &str) {
        self.cache.release(path);
    }

    /// The current texts of the files of which evaluation is using an older one.
    pub(crate) fn broken_buffers(&self) -> Vec<Arc<Source>> {
        self.cache.broken_buffers()
    }

    /// The text that the spans of `file` refer to.
    pub(crate) fn code(&self, file: FileId) -> Option<Arc<Source>> {
        self.peek_code(&self.path(file)?).ok()
    }

    /// Where a span that evaluation gave is now. It is nowhere if its text has since been edited.
    pub(crate) fn locate(&self, span: Span) -> Option<Location> {
        let path = self.path(span.file)?;
        let source = self.resolve(&path).and_then(|path| self.cache.read(&path));
        let source = source.unwrap_or_else(|_| Arc::new(Source::new(span.file, path.clone(), String::new())));
        let range = match self.cache.buffer(&path).and_then(|buffer| buffer.held_back) {
            Some(old) => follow_edit(span.range(), &old.text, &source.text)?,
            None => span.range(),
        };
        source.text.get(range.clone())?;
        Some(Location::new(source, range))
    }

    /// The start of the file at `path`, which need not be readable.
    pub(crate) fn start_of(&self, path: &str) -> Span {
        let start = self.cache.start_of(path);
        Span {
            file: if self.inputs.around(path).is_some() { start.file.as_input() } else { start.file },
            ..start
        }
    }
}

impl Files for Vfs {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.cache.read(&self.resolve_for_use(path)?).map(|source| self.mark(source))
    }

    fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        if is_within(path, NIX_NOMAD_PATH) && path.contains("/modules") || is_within(path, NIXOS_MODULES_PATH)
        {
            return Ok(EMPTY_MODULE.clone());
        }
        let resolved = self.resolve_for_use(path)?;
        let source = self.mark(self.cache.read_code(&resolved)?);
        let is_link = || self.cache.metadata(path).is_ok_and(|metadata| metadata.target.is_some());
        if resolved == path || is_link() || self.cache.resolve(parent(path))? == parent(path) {
            return Ok(source);
        }
        // Nix takes the file's relative paths from the link to its folder, not from the folder itself.
        let copy = || Arc::new(source.copy(source.id, path.into()));
        let mut linked = self.linked.entry(path.into()).or_insert_with(copy);
        if linked.text != source.text {
            *linked = copy();
        }
        Ok(linked.clone())
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        let folder = self.resolve_for_use(path)?;
        let mut entries = self.cache.read_dir(&folder)?;
        entries.retain(|(name, _)| self.admit(&join(&folder, name)).is_ok());
        Ok(entries)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        self.cache.kind(&self.resolve_for_use(path).ok()?)
    }

    fn is_utf8(&self, path: &str) -> bool {
        self.cache.is_utf8(path)
    }

    fn is_executable(&self, path: &str) -> bool {
        self.resolve_for_use(path)
            .and_then(|path| self.cache.metadata(&path))
            .is_ok_and(|it| it.is_executable)
    }

    fn exists(&self, path: &str) -> Result<bool, FileError> {
        match self.resolve_for_use(path) {
            Err(error @ FileError::Forbidden(_)) => Err(error),
            resolved => Ok(resolved.is_ok_and(|path| self.cache.kind(&path).is_some())),
        }
    }
}

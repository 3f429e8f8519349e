//! All that has been seen of the disk, with an editor's buffers over it. It knows no boundary, so only a project's
//! layout is decided from it directly; every text that can be shown comes through a [`Vfs`](crate::base::files::Vfs).

use std::{
    borrow::Cow,
    sync::{Arc, PoisonError, RwLock},
};

use dashmap::{DashMap, DashSet};
use nix::{EntryKind, FileError, FileId, Source, Span, limits, syntax::Parse};
use rustc_hash::FxBuildHasher;

use super::{
    Disk, GitStatus, Metadata, Repository,
    buffer::Buffer,
    path::{file_name, is_within, join, parent, with_ancestors},
};

/// Linux gives up after as many.
const MOST_LINKS: u32 = 40;

type ByPath<T> = DashMap<Arc<str>, T, FxBuildHasher>;
type Listing = Result<Vec<(String, EntryKind)>, FileError>;

/// Unless a method says otherwise, its path is [resolved](Self::resolve).
pub(crate) struct FileCache {
    disk: Box<dyn Disk>,
    store: String,
    buffers: ByPath<Buffer>,
    metadata: ByPath<Result<Metadata, FileError>>,
    /// The paths that `metadata` has shown to have no link in them.
    link_free: DashSet<Box<str>, FxBuildHasher>,
    texts: ByPath<Result<Arc<Source>, FileError>>,
    listings: ByPath<Listing>,
    /// The innermost one around each folder.
    repositories: ByPath<Option<Arc<dyn Repository>>>,
    ids: Arc<ByPath<FileId>>,
    paths: Arc<RwLock<Vec<Arc<str>>>>,
    /// The cache of another version of the same files. It has the same IDs, so equal texts can be shared.
    twin: Option<Arc<FileCache>>,
}

/// How the disk differs from what was seen of it.
pub(crate) enum DiskChange {
    /// A file's text, or a folder's entries.
    Contents(Arc<str>),
    /// Something came or went, with all that is below it.
    Presence(Arc<str>),
    /// A link leads elsewhere, so any path may.
    Link,
}

impl FileCache {
    pub(crate) fn new(disk: Box<dyn Disk>) -> FileCache {
        let (buffers, metadata, link_free, texts, listings, repositories, ids, paths, twin) =
            Default::default();
        let store = disk.store();
        FileCache {
            disk,
            store,
            buffers,
            metadata,
            link_free,
            texts,
            listings,
            repositories,
            ids,
            paths,
            twin,
        }
    }

    pub(crate) fn beside(twin: &Arc<FileCache>, disk: Box<dyn Disk>) -> FileCache {
        let (ids, paths) = (twin.ids.clone(), twin.paths.clone());
        FileCache { ids, paths, twin: Some(twin.clone()), ..FileCache::new(disk) }
    }

    /// See [`Disk::store`].
    pub(crate) fn store(&self) -> &str {
        &self.store
    }

    fn intern(&self, path: &str) -> (FileId, Arc<str>) {
        let entry = self.ids.entry(path.into());
        let path = entry.key().clone();
        let id = *entry.or_insert_with(|| {
            let mut paths = self.paths.write().unwrap_or_else(PoisonError::into_inner);
            paths.push(path.clone());
            FileId(paths.len() as u32 - 1)
        });
        (id, path)
    }

    /// The start of the file at `path`, which need not be readable.
    pub(crate) fn start_of(&self, path: &str) -> Span {
        Span { file: self.intern(path).0, start: 0, end: 0 }
    }

    pub(super) fn path(&self, file: FileId) -> Option<Arc<str>> {
        self.paths.read().ok()?.get(file.index()).cloned()
    }

    /// Any path, without the links in it. What does not exist is taken as it is.
    pub(crate) fn resolve<'p>(&self, path: &'p str) -> Result<Cow<'p, str>, FileError> {
        if self.link_free.contains(path) {
            return Ok(path.into());
        }
        let resolved = self.follow_links(path)?;
        if let Cow::Borrowed(path) = resolved {
            self.link_free.insert(path.into());
        }
        Ok(resolved)
    }

    fn follow_links<'p>(&self, path: &'p str) -> Result<Cow<'p, str>, FileError> {
        let mut path = Cow::from(path);
        for _ in 0..MOST_LINKS {
            let ends = path.match_indices('/').map(|(end, _)| end).skip(1).chain([path.len()]);
            let mut steps = ends.map_while(|end| Some((end, self.metadata(&path[..end]).ok()?.target)));
            let Some((end, target)) = steps.find_map(|(end, target)| Some((end, target?))) else {
                return Ok(path);
            };
            path = self.follow(parent(&path[..end]), &format!("{target}{}", &path[end..])).into();
        }
        Err(FileError::Io("its links form a loop".to_owned()))
    }

    /// `target` as seen from `folder`. Unlike Nix, the system takes `..` from where a link before it leads.
    fn follow(&self, folder: &str, target: &str) -> String {
        let start = if target.starts_with('/') { "/" } else { folder };
        target.split('/').filter(|step| !step.is_empty()).fold(start.to_owned(), |path, step| {
            let link = (step == "..").then(|| self.metadata(&path).ok()?.target).flatten();
            join(&link.map_or(path.clone(), |link| join(parent(&path), &link)), step)
        })
    }

    /// The last step of `path` may be a link.
    pub(crate) fn metadata(&self, path: &str) -> Result<Metadata, FileError> {
        cached(&self.metadata, path, || self.disk.metadata(path))
    }

    pub(crate) fn kind(&self, path: &str) -> Option<EntryKind> {
        let on_disk = self.metadata(path).ok().map(|metadata| metadata.kind);
        on_disk.or_else(|| self.has_buffer(path).then_some(EntryKind::Regular))
    }

    pub(crate) fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        match self.buffer(path) {
            Some(buffer) if buffer.current.text.len() > limits::FILE_BYTES => Err(FileError::TooLarge),
            Some(buffer) => Ok(buffer.current),
            None => cached(&self.texts, path, || self.read_disk(path)),
        }
    }

    /// The text that evaluation uses: the last one that parsed, while a buffer is half typed.
    pub(crate) fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        let source = self.read(path)?;
        Ok(self.buffer(path).and_then(|buffer| buffer.held_back).unwrap_or(source))
    }

    fn read_disk(&self, path: &str) -> Result<Arc<Source>, FileError> {
        let bytes = match self.metadata(path)? {
            Metadata { kind: EntryKind::Directory, .. } => Err(FileError::IsDirectory),
            Metadata { size, .. } if size > limits::FILE_BYTES as u64 => Err(FileError::TooLarge),
            Metadata { kind: EntryKind::Regular, .. } => self.disk.read(path),
            _ => Err(FileError::NotRegular),
        }?;
        let known = self.twin.as_ref().and_then(|twin| twin.texts.get(path)?.clone().ok());
        Ok(known.filter(|known| known.text.as_bytes() == bytes).unwrap_or_else(|| {
            let (id, path) = self.intern(path);
            Arc::new(Source::from_bytes(id, path, bytes))
        }))
    }

    pub(crate) fn read_dir(&self, path: &str) -> Listing {
        let mut entries = cached(&self.listings, path, || self.disk.read_dir(path))?;
        for buffer in self.buffers.iter().filter(|buffer| parent(buffer.key()) == path) {
            let name = file_name(buffer.key());
            if let Err(index) = entries.binary_search_by(|(other, _)| other.as_str().cmp(name)) {
                entries.insert(index, (name.to_owned(), EntryKind::Regular));
            }
        }
        Ok(entries)
    }

    pub(super) fn is_utf8(&self, path: &str) -> bool {
        self.disk.is_utf8(path)
    }

    /// The `.nix` and HCL files and links that a walk of `folder` finds, and the buffers there, sorted.
    pub(crate) fn nix_files(&self, folder: &str) -> Vec<String> {
        let mut files = self.disk.nix_files(folder, self.repository(folder));
        let buffers = self.buffers.iter().map(|buffer| buffer.key().to_string());
        files.extend(buffers.filter(|path| path.ends_with(".nix") && is_within(path, folder)));
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Drops the text of a file that is of no interest.
    pub(super) fn release(&self, path: &str) {
        self.texts.remove(path);
    }

    /// The innermost folder around `folder`, or that itself, that has a `.git`.
    pub(crate) fn working_tree<'p>(&self, folder: &'p str) -> Option<&'p str> {
        with_ancestors(folder).find(|folder| self.kind(&join(folder, ".git")).is_some())
    }

    fn repository(&self, folder: &str) -> Option<Arc<dyn Repository>> {
        cached(&self.repositories, folder, || match self.working_tree(folder)? {
            tree if tree == folder => self.disk.repository(folder),
            tree => self.repository(tree),
        })
    }

    /// The HCL files that Git tracks in the repository around `folder`.
    pub(crate) fn tracked_hcl_files(&self, folder: &str) -> Vec<String> {
        self.repository(folder).map(|repository| repository.hcl_files()).unwrap_or_default()
    }

    /// `None` outside a repository.
    pub(crate) fn git_status(&self, path: &str) -> Option<GitStatus> {
        let is_folder = self.kind(path) == Some(EntryKind::Directory);
        Some(self.repository(if is_folder { path } else { parent(path) })?.status(path, is_folder))
    }

    pub(crate) fn has_outdated_repository(&self) -> bool {
        self.repositories.iter().any(|entry| {
            entry
                .as_ref()
                .is_some_and(|repository| repository.folder() == &**entry.key() && repository.is_outdated())
        })
    }

    pub(crate) fn forget_repositories(&self) {
        self.repositories.clear();
    }

    pub(crate) fn set_buffer(&self, path: &str, text: String, parse: Option<Parse>) {
        let (id, path) = self.intern(path);
        let current = Arc::new(match parse {
            Some(parse) => Source::parsed(id, path.clone(), text, parse),
            None => Source::new(id, path.clone(), text),
        });
        let buffer = Buffer::new(current, self.read_code(&path).ok());
        self.buffers.insert(path, buffer);
    }

    pub(crate) fn has_buffer(&self, path: &str) -> bool {
        self.buffers.contains_key(path)
    }

    pub(crate) fn buffer(&self, path: &str) -> Option<Buffer> {
        self.buffers.get(path).map(|buffer| buffer.clone())
    }

    /// Undoes what was set since [`buffer`](Self::buffer) gave `buffer`.
    pub(crate) fn restore_buffer(&self, path: &str, buffer: Option<Buffer>) {
        match buffer {
            Some(buffer) => _ = self.buffers.insert(path.into(), buffer),
            None => _ = self.buffers.remove(path),
        }
    }

    /// Has evaluation use the buffer's current text, and says whether it used another.
    pub(crate) fn stop_holding_back(&self, path: &str) -> bool {
        self.buffers.get_mut(path).is_some_and(|mut buffer| buffer.held_back.take().is_some())
    }

    /// The current texts of the files of which evaluation is using an older one.
    pub(super) fn broken_buffers(&self) -> Vec<Arc<Source>> {
        let broken = self.buffers.iter().filter(|buffer| buffer.held_back.is_some());
        broken.map(|buffer| buffer.current.clone()).collect()
    }

    /// The paths whose size, time or kind is no longer as it was seen.
    pub(crate) fn outdated_paths(&self) -> Vec<Arc<str>> {
        let is_outdated =
            |path: &str, seen: &Result<Metadata, FileError>| match (seen, self.disk.metadata(path)) {
                // Any change in a folder sets its time, which only matters to a listing.
                (Ok(seen), Ok(now))
                    if seen.kind == EntryKind::Directory && !self.listings.contains_key(path) =>
                {
                    now.kind != seen.kind
                }
                (seen, now) => *seen != now,
            };
        let outdated = self.metadata.iter().filter(|seen| is_outdated(seen.key(), seen));
        outdated.map(|seen| seen.key().clone()).collect()
    }

    /// Looks again at what was seen of `path`, of what is below it, and of the folders around it.
    pub(crate) fn reread(&self, path: &str) -> Vec<DiskChange> {
        self.link_free.clear();
        let mut changes = Vec::new();
        if self
            .metadata
            .get(path)
            .is_some_and(|seen| seen.as_ref().is_ok_and(|it| it.kind == EntryKind::Directory))
        {
            let below = self.metadata.iter().map(|seen| seen.key().clone());
            let below: Vec<_> = below.filter(|seen| **seen != *path && is_within(seen, path)).collect();
            below.iter().for_each(|path| self.reread_one(path, true, &mut changes));
        }
        with_ancestors(path).for_each(|step| self.reread_one(step, step == path, &mut changes));
        changes
    }

    /// With `is_suspect`, contents are compared even if size and time are the same.
    fn reread_one(&self, path: &str, is_suspect: bool, changes: &mut Vec<DiskChange>) {
        let Some((path, seen)) = self.metadata.remove(path) else { return };
        let now = self.metadata(&path);
        let target = |metadata: &Result<Metadata, _>| metadata.as_ref().ok().and_then(|it| it.target.clone());
        let kind = |metadata: &Result<Metadata, _>| metadata.as_ref().ok().map(|it| it.kind);
        if !is_suspect && seen == now && now.as_ref().is_ok_and(|now| now.modified.is_some()) {
            return;
        }
        let (text, listing) = (self.texts.remove(&path), self.listings.remove(&path));
        let has_same_contents = match (text, listing) {
            (_, Some((_, listing))) if kind(&now) != Some(EntryKind::Regular) => {
                listing == cached(&self.listings, &path, || self.disk.read_dir(&path))
            }
            _ if kind(&now) != Some(EntryKind::Regular) || self.has_buffer(&path) => true,
            (Some((_, Ok(old))), _) => self.read(&path).is_ok_and(|new| new.text == old.text),
            _ => false,
        };
        if target(&seen) != target(&now) {
            changes.push(DiskChange::Link);
        } else if kind(&seen) != kind(&now) {
            changes.push(DiskChange::Presence(path));
        } else if !has_same_contents {
            changes.push(DiskChange::Contents(path));
        }
    }
}

/// No lock is held while `compute` runs, since it may use the same map. Of two threads' results the first stays.
fn cached<T: Clone>(map: &ByPath<T>, path: &str, compute: impl FnOnce() -> T) -> T {
    if let Some(known) = map.get(path) {
        return known.clone();
    }
    let computed = compute();
    map.entry(path.into()).or_insert(computed).clone()
}

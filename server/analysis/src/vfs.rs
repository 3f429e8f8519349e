//! The files as analysis sees them: an editor's buffers over a cache of the disk.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use dashmap::DashMap;
use nix::{
    EntryKind, FileError, FileId, Files, Source, Span,
    syntax::{Parse, SyntaxKind, line_start, tokenize},
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    Contents, Disk, Location,
    change::{Change, follow_edit},
    disk::{is_within, join, parent},
};

/// Stands for nix-nomad's checkout. Its modules are built in, so the ones here are empty.
pub(crate) const NIX_NOMAD_PATH: &str = "/nix/store/nix-nomad";

/// Linux gives up after as many.
const MOST_LINKS: u32 = 40;

pub(crate) struct Vfs {
    disk: Box<dyn Disk>,
    buffers: RwLock<FxHashMap<Arc<str>, Buffer>>,
    saved: DashMap<Arc<str>, Result<Arc<Source>, FileError>, FxBuildHasher>,
    ids: DashMap<Arc<str>, FileId, FxBuildHasher>,
    paths: RwLock<Vec<Arc<str>>>,
}

#[derive(Clone)]
pub(crate) struct Buffer {
    current: Arc<Source>,
    /// The last text that parsed, while the current one does not or [ends in a dot](ends_in_new_dot). Evaluation uses it, so that findings hold still
    /// while a line is half typed.
    held_back: Option<Arc<Source>>,
}

impl Vfs {
    pub(crate) fn new(disk: Box<dyn Disk>) -> Vfs {
        let (buffers, saved, ids, paths) = Default::default();
        Vfs { disk, buffers, saved, ids, paths }
    }

    fn buffers(&self) -> RwLockReadGuard<'_, FxHashMap<Arc<str>, Buffer>> {
        self.buffers.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn buffers_mut(&self) -> RwLockWriteGuard<'_, FxHashMap<Arc<str>, Buffer>> {
        self.buffers.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn intern(&self, path: &str) -> (FileId, Arc<str>) {
        let entry = self.ids.entry(path.into());
        let path = entry.key().clone();
        let id = *entry.or_insert_with(|| {
            let mut paths = self.paths.write().unwrap_or_else(|poisoned| poisoned.into_inner());
            paths.push(path.clone());
            FileId(paths.len() as u32 - 1)
        });
        (id, path)
    }

    pub(crate) fn path(&self, file: FileId) -> Option<Arc<str>> {
        self.paths.read().ok()?.get(file.0 as usize).cloned()
    }

    pub(crate) fn set_buffer(&self, path: &str, text: String, parse: Option<Parse>) {
        let (id, path) = self.intern(path);
        let current = Arc::new(match parse {
            Some(parse) => Source::parsed(id, path.clone(), text, parse),
            None => Source::new(id, path.clone(), text),
        });
        let broken = path.ends_with(".nix") && current.parse().error().is_some();
        let before = self.read_code(&path).ok().filter(|before| before.id == id);
        let is_half_typed = |before: &Source| {
            broken || path.ends_with(".nix") && ends_in_new_dot(&before.text, &current.text)
        };
        let held_back = before.filter(|before| is_half_typed(before) && before.parse().error().is_none());
        self.buffers_mut().insert(path, Buffer { current, held_back });
    }

    pub(crate) fn stop_holding_back(&self, path: &str) {
        if let Some(buffer) = self.buffers_mut().get_mut(path) {
            buffer.held_back = None;
        }
    }

    pub(crate) fn buffer(&self, path: &str) -> Option<Buffer> {
        self.buffers().get(path).cloned()
    }

    /// Undoes what was set since [`buffer`](Self::buffer) gave `buffer`.
    pub(crate) fn restore_buffer(&self, path: Arc<str>, buffer: Option<Buffer>) {
        self.buffers_mut().remove(&path);
        self.buffers_mut().extend(buffer.map(|buffer| (path, buffer)));
    }

    pub(crate) fn close_buffer(&self, path: &str) {
        self.buffers_mut().remove(path);
        self.forget(path);
    }

    /// Drops what is cached of the file or folder at `path`, and of links to it.
    pub(crate) fn forget(&self, path: &str) {
        self.saved.retain(|cached, _| !is_within(cached, path));
        // Text that parses and has been saved is meant as it stands.
        if let Some(buffer) = self.buffers_mut().get_mut(path) {
            buffer.held_back.take_if(|_| buffer.current.parse().error().is_none());
        }
    }

    /// Drops the text of a file that is of no interest.
    pub(crate) fn release(&self, path: &str) {
        self.saved.remove(path);
    }

    /// The `.nix` files in and below `folder`, saved or not, sorted.
    pub(crate) fn nix_files(&self, folder: &str) -> Vec<String> {
        let mut files = self.disk.nix_files(folder);
        files.extend(
            self.buffers()
                .keys()
                .filter(|path| path.ends_with(".nix") && is_within(path, folder))
                .map(|path| path.to_string()),
        );
        files.sort_unstable();
        files.dedup();
        files
    }

    fn read_following(&self, path: &str, links_left: u32) -> Result<Arc<Source>, FileError> {
        if let Some(buffer) = self.buffers().get(path) {
            let too_large = buffer.current.text.len() > nix::limits::FILE_BYTES;
            return if too_large { Err(FileError::TooLarge) } else { Ok(buffer.current.clone()) };
        }
        if let Some(saved) = self.saved.get(path) {
            return saved.clone();
        }
        let contents = if is_within(path, NIX_NOMAD_PATH) && path.contains("/modules") {
            Ok(Contents::Bytes("{ }".into()))
        } else {
            self.disk.read(path)
        };
        let bytes = match contents {
            Ok(Contents::Link(_)) if links_left == 0 => {
                Err(FileError::Io("its links form a loop".to_owned()))
            }
            Ok(Contents::Link(target)) => {
                return self.read_following(&join(parent(path), &target), links_left - 1);
            }
            Ok(Contents::Bytes(bytes)) => Ok(bytes),
            Err(error) => Err(error),
        };
        let (id, path) = self.intern(path);
        let source = bytes.map(|bytes| Arc::new(Source::from_bytes(id, path.clone(), bytes)));
        self.saved.entry(path).or_insert(source).clone()
    }

    /// The current texts of the files of which evaluation is using an older one.
    pub(crate) fn broken_buffers(&self) -> Vec<Arc<Source>> {
        self.buffers()
            .values()
            .filter(|buffer| buffer.held_back.is_some())
            .map(|buffer| buffer.current.clone())
            .collect()
    }

    /// The text that the spans of `file` refer to.
    pub(crate) fn code(&self, file: FileId) -> Option<Arc<Source>> {
        self.read_code(&self.path(file)?).ok()
    }

    /// Where a span that evaluation gave is now. It is nowhere if its text has since been edited.
    pub(crate) fn locate(&self, span: Span) -> Option<Location> {
        let path = self.path(span.file)?;
        let source = self
            .read(&path)
            .unwrap_or_else(|_| Arc::new(Source::new(span.file, path.clone(), String::new())));
        let range = match self.buffers().get(&path).and_then(|buffer| buffer.held_back.as_ref()) {
            Some(old) => follow_edit(span.range(), &old.text, &source.text)?,
            None => span.range(),
        };
        source.text.get(range.clone())?;
        Some(Location { source, range })
    }

    /// The start of the file at `path`, which need not be readable.
    pub(crate) fn start_of(&self, path: &str) -> Span {
        Span { file: self.intern(path).0, start: 0, end: 0 }
    }
}

/// Whether all that `new` changes is one line, which now ends in a dot. Nix joins it to the name on the next line,
/// so `resources.` above `driver = …;` parses, and takes the task's driver away.
fn ends_in_new_dot(old: &str, new: &str) -> bool {
    let start = line_start(new, Change::between(old, new).deleted.start);
    if !new[start..].lines().take(3).any(|line| line.trim_end().ends_with('.')) {
        return false;
    }
    let same = |(old, new): &(&str, &str)| old.trim() == new.trim();
    let above = old.split('\n').zip(new.split('\n')).take_while(same).count();
    let below = old.rsplit('\n').zip(new.rsplit('\n')).take_while(same).count();
    let changed = new.split('\n').take(new.split('\n').count() - below).skip(above);
    let [line] = changed.filter(|line| !line.trim().is_empty()).collect::<Vec<_>>()[..] else { return false };
    let end = line.as_ptr() as usize - new.as_ptr() as usize + line.trim_end().len();
    line.trim_end().ends_with('.')
        && tokenize(&new[..end]).last().is_some_and(|(kind, _)| kind == SyntaxKind::TOKEN_DOT)
}

impl Files for Vfs {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.read_following(path, MOST_LINKS)
    }

    fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        let source = self.read(path)?;
        Ok(self.buffers().get(&source.path).and_then(|buffer| buffer.held_back.clone()).unwrap_or(source))
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        let mut entries = self.disk.read_dir(path)?;
        for name in self
            .buffers()
            .keys()
            .filter(|buffer| parent(buffer) == path)
            .filter_map(|buffer| buffer.rsplit('/').next())
        {
            if let Err(index) = entries.binary_search_by(|(other, _)| other.as_str().cmp(name)) {
                entries.insert(index, (name.to_owned(), EntryKind::Regular));
            }
        }
        Ok(entries)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        if self.buffers().contains_key(path) { Some(EntryKind::Regular) } else { self.disk.kind(path) }
    }

    fn is_utf8(&self, path: &str) -> bool {
        self.disk.is_utf8(path)
    }
}

//! Source files, places in them, and the one trait through which evaluation reads them.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

use rowan::{TextRange, TextSize};

use crate::{
    limits,
    syntax::{self, Parse, ir::Lowered},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

impl FileId {
    /// Code that ships with the evaluator, such as `lib`. Nothing is ever reported there.
    pub const BUILTIN: FileId = FileId(u32::MAX);
    const INPUT: u32 = 1 << 31;

    /// The same file, as a part of a flake input. What is wrong in it is shown where the user's own code leads there.
    pub fn as_input(self) -> FileId {
        FileId(self.0 | FileId::INPUT)
    }

    pub fn is_input(self) -> bool {
        self != FileId::BUILTIN && self.0 & FileId::INPUT != 0
    }

    /// The number that it has in an input or out of one.
    pub fn index(self) -> usize {
        (self.0 & !FileId::INPUT) as usize
    }
}

/// A byte range in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NONE: Span = Span { file: FileId::BUILTIN, start: 0, end: 0 };

    pub fn new(file: FileId, range: TextRange) -> Span {
        Span { file, start: range.start().into(), end: range.end().into() }
    }

    pub fn of(file: FileId, range: std::ops::Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    /// Whether this is a place in a user's file.
    #[inline]
    pub fn is_written(self) -> bool {
        self.file != FileId::BUILTIN
    }

    /// Whether this is a place in a user's file that is no flake input's.
    #[inline]
    pub fn is_own(self) -> bool {
        self.file.0 & FileId::INPUT == 0
    }

    /// This span if a user wrote it, and otherwise `fallback`.
    #[inline]
    pub fn or(self, fallback: Span) -> Span {
        if self.is_written() { self } else { fallback }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text_range(self) -> TextRange {
        TextRange::new(TextSize::new(self.start), TextSize::new(self.end))
    }
}

/// A file of this size is likely to have a finding that needs its tree, and slow to parse again.
const LARGE_BYTES: usize = 100_000;

/// One version of a file's text. It is parsed and lowered on first use.
#[derive(Debug)]
pub struct Source {
    pub id: FileId,
    /// Absolute and normalized.
    pub path: Arc<str>,
    pub text: String,
    /// The offset of each U+FFFD in `text` that stands for bytes that are not UTF-8, in order.
    replaced: Vec<usize>,
    parse: OnceLock<Parse>,
    lowered: OnceLock<Lowered>,
}

impl Source {
    pub fn new(id: FileId, path: Arc<str>, text: String) -> Source {
        Source { id, path, text, replaced: Vec::new(), parse: OnceLock::new(), lowered: OnceLock::new() }
    }

    /// A file as it is stored. Bytes that are not UTF-8 become U+FFFD, and [`not_utf8`](Self::not_utf8) says where.
    pub fn from_bytes(id: FileId, path: Arc<str>, bytes: Vec<u8>) -> Source {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => return Source::new(id, path, text),
            Err(error) => error.into_bytes(),
        };
        let (mut text, mut replaced) = (String::with_capacity(bytes.len()), Vec::new());
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            if !chunk.invalid().is_empty() {
                replaced.push(text.len());
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Source { replaced, ..Source::new(id, path, text) }
    }

    /// The same text as the file `id` at `path`, from which its relative paths then start.
    pub fn copy(&self, id: FileId, path: Arc<str>) -> Source {
        Source { replaced: self.replaced.clone(), ..Source::new(id, path, self.text.clone()) }
    }

    /// The characters within `range` that stand for bytes that are not UTF-8.
    pub fn not_utf8(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = Span> {
        let from = &self.replaced[self.replaced.partition_point(|&at| at < range.start)..];
        from.iter()
            .take_while(move |&&at| at < range.end)
            .map(|&at| Span::of(self.id, at..at + char::REPLACEMENT_CHARACTER.len_utf8()))
    }

    /// A source whose tree is already known, as after an incremental reparse.
    pub fn parsed(id: FileId, path: Arc<str>, text: String, parse: Parse) -> Source {
        Source { parse: parse.into(), ..Source::new(id, path, text) }
    }

    pub fn parse(&self) -> &Parse {
        self.parse.get_or_init(|| Parse::new(&self.text))
    }

    pub fn lowered(&self) -> &Lowered {
        self.lowered.get_or_init(|| {
            let known = if self.text.len() > LARGE_BYTES { Some(self.parse()) } else { self.parse.get() };
            // Most files are only evaluated, so they need no tree.
            let direct = known.and_then(Parse::error).is_none().then(|| syntax::lower_text(self)).flatten();
            direct.unwrap_or_else(|| match known {
                Some(parse) => syntax::lower_tree(self, parse),
                None => syntax::lower_tree(self, &Parse::new(&self.text)),
            })
        })
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The line that has the byte at `offset`, from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Regular,
    Directory,
    Symlink,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileError {
    NotFound,
    IsDirectory,
    NotDirectory,
    /// A device, pipe or socket, which could block or never end.
    NotRegular,
    TooLarge,
    /// It may not be read, so not even whether it exists is known. The phrase says what it is.
    Forbidden(&'static str),
    Io(String),
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FileError::NotFound => f.write_str("does not exist"),
            FileError::IsDirectory => f.write_str("is a folder, not a file"),
            FileError::NotDirectory => f.write_str("is a file, not a folder"),
            FileError::NotRegular => f.write_str("is not a regular file"),
            FileError::TooLarge => write!(f, "is larger than the limit of {} MiB", limits::FILE_BYTES >> 20),
            FileError::Forbidden(what) => write!(f, "is {what}, so it is not read"),
            FileError::Io(reason) => write!(f, "cannot be read: {reason}"),
        }
    }
}

/// All that evaluation can see of the outside. Paths are absolute and normalized.
pub trait Files {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError>;
    /// The folder's entries, sorted by name. Links are not followed.
    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError>;
    /// What is at `path`, with links followed.
    fn kind(&self, path: &str) -> Option<EntryKind>;
    /// Unlike [`kind`](Self::kind), this tells what is missing from what may not be looked at.
    fn exists(&self, path: &str) -> Result<bool, FileError> {
        Ok(self.kind(path).is_some())
    }
    /// The text that evaluation uses when it imports `path`, which an editor may hold back while it is broken.
    fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.read(path)
    }
    /// Whether `path` is spelt as on the disk, rather than with U+FFFD for bytes that are not UTF-8.
    fn is_utf8(&self, _path: &str) -> bool {
        true
    }
    /// The store keeps this of a file, beside its name and content.
    fn is_executable(&self, _path: &str) -> bool {
        false
    }
}

/// A fixed set of files that are on no disk.
#[derive(Debug, Default)]
pub struct MemoryFiles(BTreeMap<Arc<str>, Arc<Source>>);

impl MemoryFiles {
    pub fn insert(&mut self, path: &str, text: &str) -> Arc<Source> {
        let id = self.0.get(path).map_or(FileId(self.0.len() as u32), |old| old.id);
        let source = Arc::new(Source::new(id, path.into(), text.to_owned()));
        self.0.insert(source.path.clone(), source.clone());
        source
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    fn below<'s>(&'s self, folder: &'s str) -> impl Iterator<Item = &'s str> {
        self.0
            .keys()
            .filter_map(move |path| path.strip_prefix(folder.trim_end_matches('/'))?.strip_prefix('/'))
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.0
            .get(path)
            .cloned()
            .ok_or_else(|| self.kind(path).map_or(FileError::NotFound, |_| FileError::IsDirectory))
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        if self.kind(path).ok_or(FileError::NotFound)? != EntryKind::Directory {
            return Err(FileError::NotDirectory);
        }
        let entries = self.below(path).map(|rest| match rest.split_once('/') {
            Some((folder, _)) => (folder.to_owned(), EntryKind::Directory),
            None => (rest.to_owned(), EntryKind::Regular),
        });
        Ok(entries.collect::<BTreeMap<_, _>>().into_iter().collect())
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        if self.0.contains_key(path) {
            return Some(EntryKind::Regular);
        }
        self.below(path).next().map(|_| EntryKind::Directory)
    }
}

/// Resolves `.`, `..` and repeated slashes in an absolute path by its text alone, as Nix does.
pub fn normalize_path(path: &str) -> String {
    let may_need_it = |pair: &[u8]| matches!(pair, b"//" | b"/.");
    if path.starts_with('/') && !path.ends_with('/') && !path.as_bytes().windows(2).any(may_need_it) {
        return path.to_owned();
    }
    let mut normal = String::with_capacity(path.len());
    for part in path.split(['/']) {
        match part {
            "" | "." => {}
            ".." => normal.truncate(normal.rfind('/').unwrap_or(0)),
            name => {
                normal.push('/');
                normal.push_str(name);
            }
        }
    }
    if normal.is_empty() { "/".to_owned() } else { normal }
}

//! The keys of a task's `config`, for the drivers whose schemas are known.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::data::{EntryKind, KEYS, KeyEntry};
use crate::{Doc, NomadVersion, docs};

#[derive(Debug)]
pub struct Driver {
    pub name: &'static str,
    /// The keys of every Nomad version, each in its newest shape, sorted by name.
    pub keys: Vec<Key>,
}

#[derive(Debug)]
pub struct Key {
    pub driver: &'static str,
    /// The names from `config` down to this key, such as `logging.config`.
    pub path: String,
    pub name: &'static str,
    pub kind: KeyKind,
    /// Whether every version that has the key requires it.
    pub required: bool,
    /// The literal in the driver's schema, with its quotes if it is a string. [`Doc::default`] also covers
    /// defaults that the driver applies later.
    pub default: Option<&'static str>,
    /// The first version that has it. The oldest known for podman, which is released apart from Nomad.
    pub since: NomadVersion,
    /// The patch release of that version that brought it: 5 for Nomad 2.0.5.
    pub since_patch: u16,
    /// The last version that has it, if a later one does not.
    pub until: Option<NomadVersion>,
}

#[derive(Debug)]
pub enum KeyKind {
    Attr(KeyType),
    Block(Vec<Key>),
    /// A block that may be repeated.
    BlockList(Vec<Key>),
    /// A block with keys of the user's choosing, all of one type.
    BlockAttrs(KeyType),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyType {
    String,
    Number,
    Bool,
    Any,
    List(Box<KeyType>),
    Map(Box<KeyType>),
}

impl Driver {
    /// Sorted by name.
    pub fn all() -> &'static [Self] {
        static DRIVERS: LazyLock<Vec<Driver>> = LazyLock::new(|| {
            let mut entries: Vec<_> = KEYS.iter().collect();
            entries.sort_by_key(|entry| (entry.driver, entry.path, entry.since));
            let drivers = entries.chunk_by(|a, b| a.driver == b.driver);
            drivers.map(|entries| Driver { name: entries[0].driver, keys: keys_under("", entries) }).collect()
        });
        &DRIVERS
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|driver| driver.name == name)
    }

    /// A key directly under `config`.
    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.name == name)
    }
}

impl Key {
    pub fn doc(&self) -> Option<&'static Doc> {
        docs::driver_key(self.driver, &self.path)
    }

    pub fn exists_in(&self, version: NomadVersion) -> bool {
        version.is_within(self.since, self.until)
    }

    /// The keys of a block. Empty for an attribute.
    pub fn children(&self) -> &[Key] {
        match &self.kind {
            KeyKind::Block(keys) | KeyKind::BlockList(keys) => keys,
            KeyKind::Attr(_) | KeyKind::BlockAttrs(_) => &[],
        }
    }
}

/// `entries` are one driver's, sorted by path and then by age.
fn keys_under(prefix: &str, entries: &[&'static KeyEntry]) -> Vec<Key> {
    let key = |shapes: &[&'static KeyEntry]| {
        let (oldest, newest) = (*shapes.first()?, *shapes.last()?);
        let name = newest.path.strip_prefix(prefix).filter(|name| !name.contains('.'))?;
        let children = || keys_under(&format!("{}.", newest.path), entries);
        Some(Key {
            driver: newest.driver,
            path: newest.path.to_owned(),
            name,
            kind: match &newest.kind {
                EntryKind::Attr(ty) => KeyKind::Attr(ty.clone()),
                EntryKind::Block => KeyKind::Block(children()),
                EntryKind::BlockList => KeyKind::BlockList(children()),
                EntryKind::BlockAttrs(ty) => KeyKind::BlockAttrs(ty.clone()),
            },
            required: shapes.iter().all(|shape| shape.required),
            default: newest.default.as_deref(),
            since: oldest.since.unwrap_or(NomadVersion::OLDEST),
            since_patch: oldest.since_patch,
            until: newest.until,
        })
    };
    entries.chunk_by(|a, b| a.path == b.path).filter_map(key).collect()
}

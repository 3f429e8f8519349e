//! The generated files, as `cargo xtask schema` writes them.
//!
//! An option or key whose shape changed between versions has one entry for each shape.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::{KeyType, NomadVersion};

/// Sorted by block, then by name.
pub(crate) static OPTIONS: LazyLock<Vec<OptionEntry>> =
    LazyLock::new(|| entries(include_str!("../data/options.json")));

pub(crate) static KEYS: LazyLock<Vec<KeyEntry>> = LazyLock::new(|| {
    [include_str!("../data/drivers.json"), include_str!("../data/podman.json")]
        .into_iter()
        .flat_map(entries)
        .collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OptionEntry {
    pub(crate) block: &'static str,
    pub(crate) nix: &'static str,
    pub(crate) hcl: &'static str,
    pub(crate) json: &'static str,
    #[serde(rename = "type")]
    pub(crate) ty: EntryType,
    #[serde(default)]
    pub(crate) nullable: bool,
    #[serde(default)]
    pub(crate) required: bool,
    #[serde(default)]
    pub(crate) label: bool,
    #[serde(default)]
    pub(crate) json_is_list: bool,
    /// Whether a comment in Nomad's source says so.
    #[serde(default)]
    pub(crate) deprecated: bool,
    pub(crate) since: NomadVersion,
    #[serde(default)]
    pub(crate) since_patch: u16,
    pub(crate) until: Option<NomadVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryType {
    Str,
    Bool,
    Int(u8),
    Uint(u8),
    Duration,
    Any,
    List(Box<EntryType>),
    Map(Box<EntryType>),
    Block(&'static str),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyEntry {
    pub(crate) driver: &'static str,
    pub(crate) path: &'static str,
    pub(crate) kind: EntryKind,
    #[serde(default)]
    pub(crate) required: bool,
    pub(crate) default: Option<String>,
    /// Absent for a plugin that is released apart from Nomad.
    pub(crate) since: Option<NomadVersion>,
    #[serde(default)]
    pub(crate) since_patch: u16,
    pub(crate) until: Option<NomadVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryKind {
    Attr(KeyType),
    Block,
    BlockList,
    BlockAttrs(KeyType),
}

impl EntryType {
    /// The block inside all lists and maps.
    pub(crate) fn block(&self) -> Option<&'static str> {
        match self {
            Self::List(element) | Self::Map(element) => element.block(),
            Self::Block(name) => Some(name),
            _ => None,
        }
    }
}

fn entries<T: Deserialize<'static>>(json: &'static str) -> Vec<T> {
    #[derive(Deserialize)]
    struct File<T> {
        entries: Vec<T>,
    }
    serde_json::from_str::<File<T>>(json).expect("the embedded data is valid").entries
}

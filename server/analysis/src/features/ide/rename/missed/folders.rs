//! Picks the files that a job may use from a folder that it names.

use std::collections::BTreeSet;

use nix::{EntryKind, Files};

use crate::{
    base::files::{Vfs, path::join},
    features::ide::names::mentions::is_in_name,
};

/// The words of `text` that may end in the name of a file.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c| !is_in_name(c) && c != '/').filter(|word| word.contains(['.', '/']));
    words.filter(|word| !word.contains("..")).map(str::to_owned)
}

/// The files in `folder` that one of `known` ends in, as in `"${./scripts}/run.sh"`, and those that they name in turn.
pub(super) fn named_files(vfs: &Vfs, folder: &str, known: &BTreeSet<String>) -> BTreeSet<String> {
    let entries = vfs.read_dir(folder).unwrap_or_default();
    let is_entry = |tail: &&str| {
        let first = tail.split('/').next().unwrap_or_default();
        entries.binary_search_by(|(name, _)| name.as_str().cmp(first)).is_ok()
    };
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(known.iter().cloned()));
    while let Some(word) = pending.pop() {
        let tails = word.match_indices('/').map(|(at, _)| &word[at + 1..]).chain([&*word]);
        for path in
            tails.filter(is_entry).filter(|tail| !tail.ends_with(".nix")).map(|tail| join(folder, tail))
        {
            if vfs.kind(&path) == Some(EntryKind::Regular) && found.insert(path.clone()) {
                vfs.read(&path).iter().for_each(|file| pending.extend(words(&file.text)));
            }
        }
    }
    found
}

/// The files in and below `folder` that a task can use, which Nix code is not.
pub(super) fn all_files(vfs: &Vfs, folder: &str) -> BTreeSet<String> {
    let entries = vfs.read_dir(folder).unwrap_or_default().into_iter();
    let entries = entries.filter(|(name, _)| name != ".git" && !name.ends_with(".nix"));
    let files = |(name, kind): (String, _)| match join(folder, &name) {
        path if kind == EntryKind::Directory => all_files(vfs, &path),
        path => BTreeSet::from([path]),
    };
    entries.flat_map(files).collect()
}

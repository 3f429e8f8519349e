//! Every option and driver key is documented, and nothing else is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use nix_nomad_ls_schema::{Dialect, Doc, Field, NomadVersion, Schema};

use crate::every_key;

fn every_field() -> impl Iterator<Item = &'static Field> {
    let schemas = Dialect::ALL
        .into_iter()
        .flat_map(|dialect| NomadVersion::ALL.iter().map(move |version| Schema::get(dialect, *version)));
    schemas.flat_map(Schema::blocks).flat_map(|block| &block.fields)
}

fn is_complete(doc: Option<&Doc>) -> bool {
    doc.is_some_and(|doc| {
        !doc.text.trim().is_empty() && (doc.link.starts_with("docs/") || doc.link.starts_with("plugins/"))
    })
}

#[test]
fn every_option_has_prose_and_a_link() {
    let gaps: BTreeSet<_> = every_field()
        .filter(|field| !field.label && !is_complete(field.doc()))
        .map(|field| (field.block, field.nix))
        .collect();
    assert!(gaps.is_empty(), "undocumented: {gaps:?}");
}

#[test]
fn every_driver_key_has_prose_and_a_link() {
    let gaps: Vec<_> = every_key()
        .into_iter()
        .filter(|key| !is_complete(key.doc()))
        .map(|key| (key.driver, &key.path))
        .collect();
    assert!(gaps.is_empty(), "undocumented: {gaps:?}");
}

#[test]
fn no_prose_is_orphaned_or_repeated() {
    let mut unclaimed: BTreeSet<_> =
        every_field().map(|field| format!("{}.{}", field.block, field.nix)).collect();
    unclaimed.extend(every_key().iter().map(|key| format!("{}.{}", key.driver, key.path)));

    let mut strays = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for (owner, docs) in toml::from_str::<BTreeMap<String, BTreeMap<String, Doc>>>(&text).unwrap() {
            strays.extend(
                docs.keys().map(|name| format!("{owner}.{name}")).filter(|name| !unclaimed.remove(name)),
            );
        }
    }
    assert!(strays.is_empty(), "orphaned or repeated: {strays:?}");
}

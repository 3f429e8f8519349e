//! The revision of nix-nomad in a project that has no flake.

use nix::{
    Files, Source,
    syntax::ir::{Expr, ExprKind},
};
use serde_json::Value as Json;

use super::{FileSummary, classify::names_nix_nomad};
use crate::base::{files::path::join, flavor::Pin};

/// The revision that `fetchTarball` in one of `callers`, or niv or npins, fetches. `None` if none names nix-nomad.
pub(super) fn pin_without_flake(files: &dyn Files, folder: &str, callers: &[&Source]) -> Option<Pin> {
    let pinned = ["nix/sources.json", "npins/sources.json"].into_iter().find_map(|name| {
        let sources: Json = serde_json::from_str(&files.read(&join(folder, name)).ok()?.text).ok()?;
        let mut pins = sources.get("pins").unwrap_or(&sources).as_object()?.iter();
        let pin = pins
            .find(|(name, pin)| *name == "nix-nomad" || pin["url"].as_str().is_some_and(names_nix_nomad))?
            .1;
        Some(vec![
            pin.get("rev").or(pin.get("revision")).and_then(Json::as_str).unwrap_or_default().to_owned(),
        ])
    });
    let written = callers.iter().filter(|source| FileSummary::of(source).words.nix_nomad).map(|source| {
        let mut texts = Vec::new();
        source.lowered().root.iter().for_each(|root| literal_texts(root, &mut texts));
        texts
    });
    let texts: Vec<_> = written.chain(pinned).collect();
    let revision = texts.iter().flatten().flat_map(|text| hashes(text)).find_map(schema::revision);
    (!texts.is_empty()).then(|| revision.map_or(Pin::Unrecognised, Pin::Known))
}

fn literal_texts(expr: &Expr, texts: &mut Vec<String>) {
    match &expr.kind {
        ExprKind::Text(text) => texts.push(text.value.clone()),
        _ => expr.for_each_child(|child| literal_texts(child, texts)),
    }
}

/// The words that may be commit hashes.
pub(super) fn hashes(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

//! Where a project gets nix-nomad and its other inputs from, and at which revision.

use nix::{
    Files, Source,
    eval::{Attrs, Eval},
    syntax::ir::{Expr, ExprKind},
};
use serde_json::Value as Json;

use super::{FileSummary, classify::names_nix_nomad};
use crate::base::{files::path::join, flavor::Pin};

/// A lock file can be made to follow in circles.
pub(super) const MOST_FOLLOWS: u8 = 4;

/// Where a flake input comes from.
pub(super) struct InputUrl {
    /// Its URL, owner, repository and revision as the flake and its lock file give them, joined by `/`.
    text: String,
    locked_revision: Option<String>,
}

impl InputUrl {
    pub(super) fn of<'a>(ev: &Eval<'a>, name: &str, declared: Option<&Attrs<'a>>, lock: &Json) -> InputUrl {
        const PARTS: [&str; 6] = ["url", "owner", "repo", "follows", "rev", "ref"];
        let written = declared.and_then(|inputs| ev.field(inputs, name).ok()??.as_attrs());
        let written = PARTS.iter().filter_map(|part| ev.field(written?, part).ok()??.as_text());
        let locked =
            lock_node(lock, &[name.into()], MOST_FOLLOWS).map_or(&Json::Null, |node| &node["locked"]);
        let mut parts: Vec<&str> = written.collect();
        parts.extend(PARTS.iter().filter_map(|part| locked[part].as_str()));
        InputUrl {
            text: parts.join("/").to_lowercase(),
            locked_revision: locked["rev"].as_str().map(str::to_owned),
        }
    }

    /// Which of the inputs whose behaviour is known it is.
    pub(super) fn kind(&self, name: &str) -> Option<&'static str> {
        let text = if self.text.is_empty() { name } else { &self.text };
        if name == "nix-nomad" || names_nix_nomad(text) || matches!(self.pin(), Pin::Known(_)) {
            return Some("nix-nomad");
        }
        ["nixpkgs", "flake-utils", "flake-parts"].into_iter().find(|kind| is_repository(text, kind))
    }

    /// How sure it is to be the library itself, rather than something that is named after it.
    pub(super) fn certainty(&self, name: &str) -> [bool; 3] {
        [matches!(self.pin(), Pin::Known(_)), is_repository(&self.text, "nix-nomad"), name == "nix-nomad"]
    }

    pub(super) fn pin(&self) -> Pin {
        match self.locked_revision.as_deref().or_else(|| hashes(&self.text).next()) {
            Some(revision) => schema::revision(revision).map_or(Pin::Unrecognised, Pin::Known),
            None if self.text.contains("tristanpemble") && is_repository(&self.text, "nix-nomad") => {
                Pin::None
            }
            None => Pin::Unrecognised,
        }
    }
}

fn is_repository(url: &str, name: &str) -> bool {
    url.split([':', '/', '?']).any(|part| part.trim_end_matches(".git").trim_end_matches(".lib") == name)
}

/// The node that a path of input names leads to from the root. An input that `follows` another is itself such a path.
pub(super) fn lock_node<'l>(lock: &'l Json, path: &[Json], follows_left: u8) -> Option<&'l Json> {
    let root = &lock["nodes"][lock["root"].as_str().unwrap_or("root")];
    path.iter().take(MOST_FOLLOWS.into()).try_fold(root, |node, name| {
        match &node["inputs"][name.as_str()?] {
            Json::Array(followed) => lock_node(lock, followed, follows_left.checked_sub(1)?),
            key => lock["nodes"].get(key.as_str()?),
        }
    })
}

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
fn hashes(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

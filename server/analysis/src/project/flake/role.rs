//! Which inputs are modelled rather than evaluated.

use nix::Files;

use crate::{
    base::{files::path::join, flavor::Pin},
    project::{classify::names_nix_nomad, pins::hashes},
};

#[derive(Debug, Clone, Copy)]
pub(super) enum Role {
    /// With how sure it is to be the library itself, rather than something that is named after it.
    NixNomad(Pin, [bool; 3]),
    Nixpkgs,
    FlakeUtils,
    FlakeParts,
    Other,
}

/// What is known of where an input comes from.
pub(super) struct Origin<'o> {
    pub(super) name: &'o str,
    /// The [words](super::reference::Reference::words) of its declaration and its lock.
    pub(super) words: Vec<String>,
    pub(super) locked_revision: Option<&'o str>,
    pub(super) folder: Option<&'o str>,
}

impl Origin<'_> {
    pub(super) fn role(&self, files: &dyn Files) -> Role {
        let has = |file| self.folder.map(|folder| files.kind(&join(folder, file)).is_some());
        let (pin, is_called) = (self.pin(), self.name == "nix-nomad");
        let is_named = is_called || self.words.iter().any(|word| names_nix_nomad(word));
        let is_known = matches!(pin, Pin::Known(_));
        let has_modules =
            || ["modules/core.nix", "modules/generated.nix"].into_iter().any(|it| has(it) != Some(false));
        let is_alike =
            || ["modules/generated.nix", "lib/evalNomadJobs.nix"].into_iter().all(|it| has(it) == Some(true));
        if is_known || is_named && has_modules() || is_alike() {
            Role::NixNomad(pin, [is_known, self.is_repository("nix-nomad"), is_called])
        } else if self.name == "nixpkgs"
            || self.is_repository("nixpkgs")
            || has("pkgs/top-level/all-packages.nix") == Some(true)
        {
            Role::Nixpkgs
        } else if self.is_repository("flake-utils") {
            Role::FlakeUtils
        } else if self.is_repository("flake-parts") {
            Role::FlakeParts
        } else {
            Role::Other
        }
    }

    fn is_repository(&self, name: &str) -> bool {
        let is_it = |word: &String| word.trim_end_matches(".git").trim_end_matches(".lib") == name;
        self.words.iter().any(is_it) || self.words.is_empty() && self.name == name
    }

    fn pin(&self) -> Pin {
        match self.locked_revision.or_else(|| self.words.iter().flat_map(|word| hashes(word)).next()) {
            Some(revision) => schema::revision(revision).map_or(Pin::Unrecognised, Pin::Known),
            None if self.words.iter().any(|it| it == "tristanpemble") && self.is_repository("nix-nomad") => {
                Pin::None
            }
            None => Pin::Unrecognised,
        }
    }
}

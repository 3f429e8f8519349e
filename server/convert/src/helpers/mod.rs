//! Functions that a module defines for itself, where HCL does something that neither Nix nor `lib` does in one call.
//!
//! In the Nix files beside this one, each paragraph is a helper. One may use another, from any of the files.

use std::{collections::BTreeSet, sync::LazyLock};

use rnix::SyntaxKind;

const FILES: [&str; 7] = [
    include_str!("conversions.nix"),
    include_str!("collections.nix"),
    include_str!("text.nix"),
    include_str!("encodings.nix"),
    include_str!("yaml.nix"),
    include_str!("networks.nix"),
    include_str!("time.nix"),
];

pub(crate) struct Helper {
    pub(crate) name: &'static str,
    /// With its comment.
    pub(crate) binding: &'static str,
    pub(crate) mentions: BTreeSet<&'static str>,
}

static HELPERS: LazyLock<Vec<Helper>> = LazyLock::new(|| {
    let bodies = FILES.iter().filter_map(|file| file.split_once("rec {\n")?.1.trim_end().strip_suffix('}'));
    let helper = |binding: &'static str| {
        let name = identifiers(binding).next()?;
        Some(Helper { name, binding: binding.trim(), mentions: identifiers(binding).collect() })
    };
    bodies.flat_map(|body| body.split("\n\n")).filter_map(helper).collect()
});

pub(crate) fn named(name: &str) -> Option<&'static Helper> {
    HELPERS.iter().find(|helper| helper.name == name)
}

/// The helpers among `names` and those that they use, in the order of the files.
pub(crate) fn needed_for<'n>(names: impl IntoIterator<Item = &'n str>) -> Vec<&'static Helper> {
    let (mut pending, mut needed): (Vec<_>, _) = (names.into_iter().collect(), BTreeSet::new());
    while let Some(name) = pending.pop() {
        if let Some(helper) = named(name).filter(|helper| needed.insert(helper.name)) {
            pending.extend(helper.mentions.iter().copied());
        }
    }
    HELPERS.iter().filter(|helper| needed.contains(helper.name)).collect()
}

/// The names in Nix code, outside its strings and comments.
pub(crate) fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    rnix::tokenize(code).filter(|(kind, _)| *kind == SyntaxKind::TOKEN_IDENT).map(|(_, name)| name)
}

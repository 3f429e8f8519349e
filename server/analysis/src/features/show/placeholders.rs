//! Writes the unknown parts of a text as placeholders that say where they come from.

use nix::eval::HOLE;

use crate::{
    base::files::Vfs,
    job::model::{Hole, Text},
};

/// A longer expression says less than the cause of its being unknown.
const LONGEST_CODE: usize = 60;

pub(crate) fn display(vfs: &Vfs, text: &Text) -> String {
    let mut holes = text.holes.iter();
    let part = |part: &str| match part.strip_suffix(HOLE).and_then(|known| Some((known, holes.next()?))) {
        Some((known, hole)) => format!("{known}<{}>", source_of(vfs, hole)),
        None => part.to_owned(),
    };
    text.text.split_inclusive(HOLE).map(part).collect()
}

fn source_of(vfs: &Vfs, hole: &Hole) -> String {
    let source = Some(hole.span).filter(|span| span.is_written()).and_then(|span| vfs.code(span.file));
    let code = source.as_ref().and_then(|source| source.text.get(hole.span.range()));
    let is_short = |code: &&str| (1..=LONGEST_CODE).contains(&code.len()) && !code.contains('\n');
    code.filter(is_short).unwrap_or(&hole.cause).to_owned()
}

//! Offers to convert an HCL block that was pasted into a Nix file.

use nix::Files;

use crate::{
    base::{Edit, Fix, Location},
    engine::Engine,
    project::FileSummary,
};

pub(crate) fn convert_pasted(engine: &Engine, path: &str, offset: usize) -> Option<Fix> {
    let source = engine.vfs().read(path).ok().filter(|source| source.parse().error().is_some())?;
    let written = FileSummary::of(&*engine.vfs().read_code(path).ok()?).dialect;
    let dialect = written.unwrap_or_else(|| engine.usual_flavor().dialect);
    let paste = convert::paste(&source.text, offset, dialect)?;
    let edit = |(range, text)| Edit { at: Location::new(source.clone(), range), text };
    let edits = paste.edits.into_iter().map(edit).collect();
    Some(Fix { title: format!("Convert this HCL `{}` block to Nix", paste.block), edits, safe: false })
}

//! Explains the option or driver key under the cursor.

use std::{ops::Range, sync::Arc};

use nix::{Files, Source, Span, syntax::SyntaxKind};

use super::{
    describe, guess,
    mend::Draft,
    probe::probe,
    site::{self, Owner},
};
use crate::{
    project::Project,
    vfs::{Vfs, follow_edit},
};

#[derive(Debug)]
pub struct Hover {
    pub range: Range<usize>,
    pub markdown: String,
}

pub(crate) fn hover(project: &mut Project, vfs: &Vfs, path: &str, offset: usize) -> Option<Hover> {
    let real = vfs.read(path).ok()?;
    real.text.get(offset..)?;
    let (source, moved) = readable(vfs, &real, offset)?;
    let root = source.parse().root();
    let key =
        root.token_at_offset((moved as u32).into()).filter_map(|token| token.parent()).find(|node| {
            let holder = node.ancestors().skip(1).find(|outer| outer.kind() != SyntaxKind::NODE_ATTRPATH);
            let in_path = node.parent().is_some_and(|parent| {
                matches!(parent.kind(), SyntaxKind::NODE_ATTRPATH | SyntaxKind::NODE_INHERIT)
            });
            in_path
                && holder.is_some_and(|holder| {
                    matches!(holder.kind(), SyntaxKind::NODE_ATTRPATH_VALUE | SyntaxKind::NODE_INHERIT)
                })
        })?;
    let place = Span::new(source.id, key.text_range());
    let markdown = probe(project, vfs, source.clone(), place, |found| {
        let site = site::find(&found, &source, place).filter(|site| guess::name_of(&key) == site.name)?;
        match site.owner {
            Owner::DriverKeys(keys) => keys.iter().find(|key| key.name == site.name).map(describe::key),
            Owner::Labels(block) => Some(describe::label(found.flavor.schema, block, &site.name)),
            Owner::FreeForm => None,
            Owner::Options(block, level) => match block.and_then(|block| block.field(&site.name)) {
                Some(field) => Some(describe::field(found.flavor.schema, field)),
                None => {
                    let (declaration, dialect) = (level?.declaration(&site.name)?, found.flavor.dialect);
                    match declaration.span().is_written() {
                        true => Some(describe::declaration(found.ev, declaration)),
                        false => (site.name == dialect.root()).then(|| describe::root(dialect)),
                    }
                }
            },
        }
    })?;
    let range = (place.start as usize + offset).checked_sub(moved)?..place.end as usize + offset - moved;
    (real.text.get(range.clone()) == source.text.get(place.range())).then_some(Hover { range, markdown })
}

/// A version of `real` that parses, and where `offset` is in it: the file itself, its last text that parsed, or a
/// patched copy.
fn readable(vfs: &Vfs, real: &Source, offset: usize) -> Option<(Arc<Source>, usize)> {
    let last = vfs.read_code(&real.path).ok().filter(|last| last.parse().error().is_none());
    let moved = last.as_ref().and_then(|last| follow_edit(offset..offset, &real.text, &last.text));
    last.zip(moved.map(|moved| moved.start)).or_else(|| {
        let Draft { text, parse, kept } = Draft::new(real.text.clone(), offset..offset).mended()?;
        Some((Arc::new(Source::parsed(real.id, real.path.clone(), text, parse)), kept.start))
    })
}

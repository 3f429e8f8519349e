//! Explains the option or driver key under the cursor.

use std::ops::Range;

use nix::{Files, Span, syntax::SyntaxKind};

use super::{
    describe,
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
    // While the file is broken, its last text that parsed still knows the names that were not touched.
    let (real, source) = (vfs.read(path).ok()?, vfs.read_code(path).ok()?);
    let offset = follow_edit(offset..offset, &real.text, &source.text)?.start;
    let root =
        Some(source.parse()).filter(|parse| parse.error().is_none() && offset <= source.text.len())?.root();
    let key =
        root.token_at_offset((offset as u32).into()).filter_map(|token| token.parent()).find(|node| {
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
        let site = site::find(&found, &source, place)
            .filter(|site| key.text().to_string().trim_matches('"') == site.name)?;
        match site.owner {
            Owner::DriverKeys(keys) => keys.iter().find(|key| key.name == site.name).map(describe::key),
            Owner::Options(block, level) => match block.and_then(|block| block.field(&site.name)) {
                Some(field) => Some(describe::field(found.flavor.schema, field)),
                None => {
                    let declaration = level?
                        .declaration(&site.name)
                        .filter(|declaration| declaration.span().is_written())?;
                    Some(describe::declaration(found.ev, declaration))
                }
            },
        }
    })?;
    Some(Hover { range: follow_edit(place.range(), &source.text, &real.text)?, markdown })
}

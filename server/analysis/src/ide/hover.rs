//! Explains the option or driver key under the cursor.

use std::ops::Range;

use super::{
    cursor::Cursor,
    describe, guess,
    probe::probe,
    site::{self, Owner},
};
use crate::{project::Project, vfs::Vfs};

#[derive(Debug)]
pub struct Hover {
    pub range: Range<usize>,
    pub markdown: String,
}

pub(crate) fn hover(project: &mut Project, vfs: &Vfs, path: &str, offset: usize) -> Option<Hover> {
    let cursor = Cursor::new(vfs, path, offset)?;
    of_option(project, vfs, &cursor)
}

fn of_option(project: &mut Project, vfs: &Vfs, cursor: &Cursor) -> Option<Hover> {
    let (source, (key, place)) = (&cursor.source, cursor.key()?);
    let markdown = probe(project, vfs, source.clone(), place, |found| {
        let site = site::find(&found, source, place).filter(|site| guess::name_of(&key) == site.name)?;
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
    Some(Hover { range: cursor.real_range(place)?, markdown })
}

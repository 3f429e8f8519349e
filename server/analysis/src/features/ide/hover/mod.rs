//! Explains the option, driver key or value under the cursor.

mod merged;
mod names;
mod rendered;
mod schedule;
mod services;

use std::ops::Range;

use nix::{Source, Span};

use super::{
    cursor::{
        Cursor,
        owner::{self, Owner},
        syntax,
    },
    helpers,
    policy::{self, Meaning},
    probe::probe,
    references::is_in_text,
};
use crate::{
    base::Location,
    engine::{Engine, Found},
    features::describe,
};

#[derive(Debug)]
pub struct Hover {
    pub range: Range<usize>,
    pub markdown: String,
}

pub(crate) fn hover(engine: &Engine, path: &str, offset: usize) -> Option<Hover> {
    let cursor = Cursor::new(engine.vfs(), path, offset)?;
    if policy::is_policy_file(engine, path) {
        return in_policy(engine, &cursor);
    }
    of_option(engine, &cursor)
        .or_else(|| names::hover(engine, &cursor))
        .or_else(|| helpers::hover(engine, &cursor))
        .or_else(|| schedule::hover(engine, &cursor))
        .or_else(|| in_template(engine, &cursor))
}

fn in_policy(engine: &Engine, cursor: &Cursor) -> Option<Hover> {
    let schema = engine.usual_flavor().schema;
    let name = policy::name_at(schema, &cursor.source, cursor.place())?;
    let markdown = match name.meaning {
        Meaning::Option(block) => describe::field(schema, block.field(name.text)?),
        Meaning::Key(keys, _) => {
            let key = keys.iter().find(|key| key.name == name.text)?;
            format!("`{}`\n\n{}", key.name, key.doc)
        }
        Meaning::Level => return None,
    };
    Some(Hover { range: cursor.real_range(name.span)?, markdown })
}

/// As in `jobs/web.nix:3`, in Markdown.
pub(super) fn place(engine: &Engine, at: &Location) -> String {
    let in_project = at.source.path.strip_prefix(&format!("{}/", engine.project.root.path()));
    describe::code(&format!("{}:{}", in_project.unwrap_or(&at.source.path), at.line()))
}

fn in_template(engine: &Engine, cursor: &Cursor) -> Option<Hover> {
    let markdown = is_in_text(cursor).then(|| rendered::template(engine, cursor, cursor.place()))??;
    Some(Hover { range: cursor.real_range(cursor.place())?, markdown })
}

fn of_option(engine: &Engine, cursor: &Cursor) -> Option<Hover> {
    let (source, (key, place)) = (&cursor.source, cursor.key()?);
    let name = syntax::name_of(&key);
    let (page, is_in_job) = probe(engine, source.clone(), place, |found| {
        let outermost =
            found.hit.and_then(|hit| hit.place().outwards().filter_map(|place| place.name()).last());
        Some((page(&found, source, place, &name), outermost.map(|name| name == found.flavor.dialect.root())))
    })?;
    let rendered = (name == "data").then(|| rendered::template(engine, cursor, place)).flatten();
    let value = rendered.or_else(|| merged::summary(engine, cursor, place, is_in_job?));
    let markdown = match (page, value) {
        (Some(page), Some(value)) => {
            let (title, rest) = page.split_once("\n\n").unwrap_or((&page, ""));
            format!("{title}\n\n{value}\n\n{rest}").trim_end().to_owned()
        }
        (None, Some(value)) => format!("{}\n\n{value}", describe::code(&name)),
        (page, None) => page?,
    };
    Some(Hover { range: cursor.real_range(place)?, markdown })
}

/// The documentation of `name`, which is written at `place`.
fn page(found: &Found<'_, '_>, source: &Source, place: Span, name: &str) -> Option<String> {
    let site = owner::find(found, source, place).filter(|site| name == site.name)?;
    match site.owner {
        Owner::DriverKeys(keys) => keys.iter().find(|key| key.name == site.name).map(describe::key),
        Owner::Labels(block) => Some(describe::label(found.flavor.schema, block, &site.name)),
        Owner::FreeForm => None,
        Owner::Options(block, level) => {
            match block.and_then(|block| block.field(&site.name)).filter(|it| !it.of_fork) {
                Some(field) => Some(describe::field(found.flavor.schema, field)),
                None => {
                    let (declaration, dialect) = (level?.declaration(&site.name)?, found.flavor.dialect);
                    match declaration.span().is_written() {
                        true => Some(describe::declaration(found.ev, declaration)),
                        false => (site.name == dialect.root()).then(|| describe::root(dialect)),
                    }
                }
            }
        }
    }
}

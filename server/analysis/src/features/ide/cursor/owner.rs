//! Works out what the name at a place is the name of: by where evaluation met it, or failing that by the text
//! around it.

use nix::{
    Source, Span,
    eval::Value,
    modules::{Def, Level, Place, Step},
};
use schema::{Block, Driver, Key, Type};

use super::syntax;
use crate::engine::Found;

/// A name, and the set that it is written in.
pub(crate) struct NameAt<'a> {
    pub(crate) name: String,
    pub(crate) owner: Owner<'a>,
    /// The names in the set, with where they are written.
    pub(crate) siblings: Vec<(String, Span)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    /// Options of nix-nomad, of the user's, or of both.
    Options(Option<&'static Block>, Option<&'a Level<'a>>),
    DriverKeys(&'static [Key]),
    /// The names that users give to blocks of one kind.
    Labels(&'static Block),
    /// A set that takes any name, such as `env`.
    FreeForm,
}

/// The site of the name at `place`, or of the name whose value is there.
pub(crate) fn find<'a>(found: &Found<'_, 'a>, source: &Source, place: Span) -> Option<NameAt<'a>> {
    let guessed = || syntax::site(found.flavor.schema, source, place);
    let Some(hit) = found.hit else { return guessed() };
    // The driver may be unknown to evaluation, and yet be written beside its `config`.
    evaluated(found, hit.place().outwards().find(|place| place.name().is_some())?)
        .or_else(|| guessed().filter(|site| matches!(site.owner, Owner::DriverKeys(_))))
}

fn evaluated<'a>(found: &Found<'_, 'a>, place: &'a Place<'a>) -> Option<NameAt<'a>> {
    let site = |name: &str, owner, defs: &[Def<'a>]| {
        Some(NameAt {
            name: name.to_owned(),
            owner,
            siblings: defs.iter().map(|def| (def.name.to_owned(), def.key)).collect(),
        })
    };
    match place.step {
        Step::Option(name, level) => {
            let block = level.builtin().and_then(|builtin| found.flavor.schema.block_named(builtin.name));
            site(name, Owner::Options(block, Some(level)), level.definitions())
        }
        Step::Entry(name, defs) => {
            let set = place.parent?;
            let labels = labelled(found, set).map(Owner::Labels);
            site(name, labels.or_else(|| driver_keys(found, set).map(Owner::DriverKeys))?, defs)
        }
        Step::Root | Step::Item(..) => None,
    }
}

/// The kind of block that the set at `place` holds by name.
fn labelled(found: &Found<'_, '_>, place: &Place<'_>) -> Option<&'static Block> {
    let (Step::Option(name, level), schema) = (place.step, found.flavor.schema) else { return None };
    if place.parent?.parent.is_none() && name == found.flavor.dialect.root() {
        return Some(schema.job());
    }
    match &schema.block_named(level.builtin()?.name)?.field(name)?.ty {
        Type::Map(element) => element.block().map(|id| schema.block(id)),
        _ => None,
    }
}

/// The keys that the set at `place` takes, if it is a task's `config` or a block in one.
fn driver_keys<'a>(found: &Found<'_, 'a>, place: &'a Place<'a>) -> Option<&'static [Key]> {
    match place.step {
        Step::Option("config", level) => {
            let default = match level.builtin()?.name {
                "Task" => None,
                "SidecarTask" => Some("docker"),
                _ => return None,
            };
            let task = level.instance.config(found.ev).ok()?.as_attrs()?;
            let driver = found.ev.field(task, "driver").ok().flatten().and_then(Value::as_text);
            Some(&Driver::named(driver.or(default)?)?.keys)
        }
        Step::Entry(name, _) => {
            Some(driver_keys(found, place.parent?)?.iter().find(|key| key.name == name)?.children())
        }
        Step::Item(..) => driver_keys(found, place.parent?),
        Step::Root | Step::Option(..) => None,
    }
}

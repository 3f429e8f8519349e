//! Works out what the name at a place is the name of: by where evaluation met it, or failing that by the text
//! around it.

use nix::{
    Source, Span,
    eval::Value,
    modules::{Def, Level, Place, Step},
    syntax::{SyntaxKind, SyntaxNode},
};
use schema::{Block, Driver, Key, Schema};

use super::probe::Found;

/// A name, and the set that it is written in.
pub(super) struct Site<'a> {
    pub(super) name: String,
    pub(super) owner: Owner<'a>,
    /// The names in the set, with where they are written.
    pub(super) siblings: Vec<(String, Span)>,
}

#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    /// Options of nix-nomad, of the user's, or of both.
    Options(Option<&'static Block>, Option<&'a Level<'a>>),
    DriverKeys(&'static [Key]),
}

/// The site of the name at `place`, or of the name whose value is there.
pub(super) fn find<'a>(found: &Found<'_, 'a>, source: &Source, place: Span) -> Option<Site<'a>> {
    match found.hit {
        Some(hit) => evaluated(found, hit.place().outwards().find(|place| place.name().is_some())?),
        None => written(found.flavor.schema, source, place),
    }
}

fn evaluated<'a>(found: &Found<'_, 'a>, place: &'a Place<'a>) -> Option<Site<'a>> {
    let site = |name: &str, owner, defs: &[Def<'a>]| {
        Some(Site {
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
        Step::Entry(name, defs) => site(name, Owner::DriverKeys(driver_keys(found, place.parent?)?), defs),
        Step::Root | Step::Item(..) => None,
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

/// For code that no job uses yet, such as a helper that is being written.
fn written<'a>(schema: &'static Schema, source: &Source, place: Span) -> Option<Site<'a>> {
    let token = source.parse().root().token_at_offset(place.start.into()).right_biased()?;
    let bindings: Vec<_> =
        token.parent_ancestors().filter(|node| node.kind() == SyntaxKind::NODE_ATTRPATH_VALUE).collect();
    let keys = bindings
        .iter()
        .rev()
        .flat_map(keys_of)
        .take_while(|key| u32::from(key.text_range().start()) <= place.start);
    let keys: Vec<_> = keys.collect();
    let (last, path) = keys.split_last()?;
    let path: Vec<_> = path.iter().map(name_of).collect();

    let is_dotted = last.prev_sibling().is_some();
    let beside = bindings
        .first()?
        .parent()?
        .children()
        .filter_map(|binding| keys_of(&binding).next())
        .filter(|_| !is_dotted);
    let siblings: Vec<_> = beside
        .filter(|key| key != last)
        .map(|key| (name_of(&key), Span::new(source.id, key.text_range())))
        .collect();
    let owner = by_driver(&bindings, &path).or_else(|| {
        let block = by_path(schema, &path).or_else(|| by_siblings(schema, &siblings))?;
        Some(Owner::Options(Some(block), None))
    })?;
    Some(Site { name: name_of(last), owner, siblings })
}

fn keys_of(binding: &SyntaxNode) -> impl Iterator<Item = SyntaxNode> + use<> {
    binding
        .first_child()
        .filter(|path| path.kind() == SyntaxKind::NODE_ATTRPATH)
        .into_iter()
        .flat_map(|path| path.children())
}

fn name_of(key: &SyntaxNode) -> String {
    key.text().to_string().trim_matches('"').to_owned()
}

/// A path through `config`, in a set that names its `driver`.
fn by_driver<'a>(bindings: &[SyntaxNode], path: &[String]) -> Option<Owner<'a>> {
    let config =
        bindings.iter().rfind(|binding| keys_of(binding).next().is_some_and(|key| key.text() == "config"))?;
    let driver = config
        .parent()?
        .children()
        .find(|binding| binding.first_child().is_some_and(|path| path.text() == "driver"))?;
    let mut keys: &[Key] = &Driver::named(&name_of(&driver.last_child()?))?.keys;
    for name in path.iter().skip_while(|name| *name != "config").skip(1) {
        keys = keys.iter().find(|key| key.name == name)?.children();
    }
    Some(Owner::DriverKeys(keys))
}

/// A path that ends in an option that holds blocks, such as `resources` or `task.<name>`.
fn by_path(schema: &'static Schema, path: &[String]) -> Option<&'static Block> {
    let holding = |name: Option<&String>, labelled: bool| {
        let fields = schema.blocks().iter().filter_map(|block| block.field(name?));
        fields
            .filter(|field| matches!(field.ty, schema::Type::Map(_)) == labelled)
            .find_map(|field| field.ty.block())
    };
    holding(path.iter().nth_back(1), true).or_else(|| holding(path.last(), false)).map(|id| schema.block(id))
}

/// The first block, from the job inwards, that has all the other names in the set, if few do.
fn by_siblings(schema: &'static Schema, siblings: &[(String, Span)]) -> Option<&'static Block> {
    let fits = |block: &&Block| siblings.iter().all(|(name, _)| block.field(name).is_some());
    let fitting: Vec<_> = schema.blocks().iter().filter(fits).collect();
    fitting.iter().copied().max_by_key(|block| block.fields.len()).filter(|_| fitting.len() <= 2)
}

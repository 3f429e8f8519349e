//! Compares the options in a fork's `generated.nix` with those of the Nomad versions.

use std::{cmp::Reverse, collections::BTreeMap};

use nix::eval::{Attrs, Eval, Thunk};
use schema::{Change, ChangeKind, Dialect, Field, NomadVersion, Schema, Type};

/// The fork's submodule types, by name.
pub(super) struct Blocks<'a>(BTreeMap<&'a str, Block<'a>>);

struct Block<'a> {
    /// `None` for a declaration that nix-nomad's generator would not write.
    options: BTreeMap<&'a str, Option<Shape<'a>>>,
    /// Whether its module does more than declare options.
    has_more: bool,
}

struct Shape<'a> {
    /// As `fork.nix` spells it.
    ty: &'a str,
    is_required: bool,
    is_label: bool,
}

impl<'a> Blocks<'a> {
    /// `None` if one of Nomad's blocks is not a plain submodule.
    pub(super) fn read(ev: &Eval<'a>, types: &Attrs<'a>) -> Option<Blocks<'a>> {
        let mut blocks = BTreeMap::new();
        for ty in types.closed().ok()? {
            let Some(stock) = Schema::lenient(Dialect::Current).block_named(ty.name) else { continue };
            let module = ev.attrs(ty.value).ok()?;
            let declared = module.get("options").map(|it| ev.attrs(it.value)?.closed()).transpose().ok()?;
            let options = declared.unwrap_or_default().iter().map(|option| {
                let may_warn = stock.field(option.name).is_some_and(|field| field.deprecated.is_some());
                (option.name, Shape::read(ev, option.value, may_warn))
            });
            let has_more = module.names().any(|name| name != "options");
            blocks.insert(ty.name, Block { options: options.collect(), has_more });
        }
        blocks.contains_key("Job").then_some(Blocks(blocks))
    }

    /// The blocks whose modules do more than declare options.
    pub(super) fn with_more(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(|(_, block)| block.has_more).map(|(name, _)| *name)
    }

    /// The schema that differs least. Of equally near ones, it is the newest in the first of `dialects`.
    pub(super) fn nearest(&self, dialects: &[Dialect]) -> Option<&'static Schema> {
        let versions = |&dialect| NomadVersion::ALL.iter().map(move |&version| Schema::get(dialect, version));
        let distance = |schema: &&'static Schema| (self.changes(schema).len(), Reverse(schema.version()));
        dialects.iter().flat_map(versions).min_by_key(distance)
    }

    /// What turns the options of `schema` into these.
    pub(super) fn changes(&self, schema: &'static Schema) -> Vec<Change> {
        let mut changes = Vec::new();
        for stock in schema.blocks() {
            let Some(block) = self.0.get(stock.name) else { continue };
            let change =
                |option: &str, kind| Change { block: stock.name.into(), option: option.into(), kind };
            let removed = stock.fields.iter().filter(|field| !block.options.contains_key(field.nix));
            changes.extend(removed.map(|field| change(field.nix, ChangeKind::Removed)));
            for (name, shape) in &block.options {
                let both = shape.as_ref().zip(stock.field(name));
                if !both.is_some_and(|(shape, field)| shape.is_that_of(schema, field)) {
                    changes.push(change(name, ChangeKind::Declared));
                }
            }
        }
        changes
    }
}

impl<'a> Shape<'a> {
    fn read(ev: &Eval<'a>, option: Thunk<'a>, may_warn: bool) -> Option<Shape<'a>> {
        let option = ev.attrs(option).ok()?;
        if option.get("readOnly").is_some() || option.get("apply").is_some() && !may_warn {
            return None;
        }
        let default = ev.field(option, "default").ok()?;
        let is_label = default.is_some_and(|value| value.as_text() == Some("<name>"));
        let ty = ev.text(option.get("type")?.value).ok()?;
        let shape = Shape { ty, is_required: default.is_none(), is_label };
        default.is_none_or(|value| value.is_null() || is_label).then_some(shape)
    }

    fn is_that_of(&self, schema: &'static Schema, field: &Field) -> bool {
        let ty = if field.nullable { self.ty.strip_prefix("nullOr ") } else { Some(self.ty) };
        (self.is_required, self.is_label) == (field.required, field.label)
            && ty.is_some_and(|ty| spells(ty, schema, &field.ty))
    }
}

fn spells(text: &str, schema: &'static Schema, ty: &Type) -> bool {
    let around = |outer, inner| text.strip_prefix(outer).is_some_and(|rest| spells(rest, schema, inner));
    match ty {
        Type::Str => text == "str",
        Type::Bool => text == "bool",
        Type::Int(int) if !int.signed => text == "unsigned",
        Type::Int(_) | Type::Duration => text == "int",
        Type::Any => text == "anything",
        Type::List(element) => around("listOf ", element),
        Type::Map(element) => around("attrsOf ", element),
        Type::Block(id) => text == schema.block(*id).name,
    }
}

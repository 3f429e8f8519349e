//! Declares a schema's options to the module system.

use std::cell::OnceCell;

use nix::{
    eval::Eval,
    modules::{BuiltinType, Declaration, Fallback, Type},
};
use schema::{Block, BlockId, Dialect, Field};

use crate::{base::Flavor, rules::other_names};

#[derive(Clone, Copy)]
pub(super) struct Options<'a> {
    pub(super) root: &'a [Declaration<'a>],
    pub(super) types: &'a [BuiltinType<'a>],
}

impl<'a> Options<'a> {
    pub(super) fn new(ev: &Eval<'a>, flavor: Flavor) -> Options<'a> {
        let mut blocks: Vec<&'static Block> = flavor.schema.blocks().iter().collect();
        blocks.sort_by_key(|block| block.name);
        let mut positions = vec![0; blocks.len()];
        blocks.iter().enumerate().for_each(|(position, block)| positions[usize::from(block.id.0)] = position);
        let positions = ev.alloc_slice(positions);
        let types = ev.alloc_all(blocks.iter().map(|&block| BuiltinType {
            name: block.name,
            declare: ev.alloc(move |ev: &Eval<'a>, types| {
                let native = block.fields.iter().filter(|field| !field.of_fork);
                ev.alloc_all(native.map(|field| declare(ev, field, Blocks { types, positions })))
            }),
            options: OnceCell::new(),
            meant: ev.alloc(move |name: &str| other_names::meant(block, name)),
        }));

        let jobs = Type::Attrs(ev.alloc(Blocks { types, positions }.type_of(flavor.schema.job().id)));
        let mut root = vec![Declaration::builtin(
            ev,
            flavor.dialect.root(),
            jobs,
            Fallback::Value(ev.ready(ev.record([]))),
        )];
        if flavor.dialect == Dialect::Legacy && flavor.fork.is_none() {
            root.push(Declaration::builtin(
                ev,
                "nomad",
                Type::Opaque("what nix-nomad builds"),
                Fallback::Null,
            ));
        }
        Options { root: ev.alloc_all(root), types }
    }
}

#[derive(Clone, Copy)]
struct Blocks<'a> {
    /// Sorted by name.
    types: &'a [BuiltinType<'a>],
    /// Where each block is among them, by its ID.
    positions: &'a [usize],
}

impl<'a> Blocks<'a> {
    fn type_of(self, block: BlockId) -> Type<'a> {
        Type::Builtin(&self.types[self.positions[usize::from(block.0)]])
    }
}

fn declare<'a>(ev: &Eval<'a>, field: &'static Field, blocks: Blocks<'a>) -> Declaration<'a> {
    let ty = convert(ev, &field.ty, blocks);
    let fallback = match field {
        Field { label: true, .. } => Fallback::Name,
        Field { required: true, .. } => Fallback::Required,
        _ => Fallback::Null,
    };
    Declaration::builtin(
        ev,
        field.nix,
        if field.nullable { Type::NullOr(ev.alloc(ty)) } else { ty },
        fallback,
    )
}

fn convert<'a>(ev: &Eval<'a>, ty: &schema::Type, blocks: Blocks<'a>) -> Type<'a> {
    match ty {
        schema::Type::Str => Type::Str,
        schema::Type::Bool => Type::Bool,
        schema::Type::Int(int) if !int.signed => Type::Unsigned,
        schema::Type::Int(_) | schema::Type::Duration => Type::Int,
        schema::Type::Any => Type::Anything,
        schema::Type::List(element) => Type::List(ev.alloc(convert(ev, element, blocks))),
        schema::Type::Map(element) => Type::Attrs(ev.alloc(convert(ev, element, blocks))),
        schema::Type::Block(id) => blocks.type_of(*id),
    }
}

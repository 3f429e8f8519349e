//! Declares a schema's options to the module system.

use std::cell::OnceCell;

use nix::{
    eval::Eval,
    modules::{BuiltinType, Declaration, Fallback, Type},
};
use schema::{Block, Dialect, Field};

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
        let types = ev.alloc_all(blocks.iter().map(|&block| BuiltinType {
            name: block.name,
            options: OnceCell::new(),
            meant: ev.alloc(move |name: &str| other_names::meant(block, name)),
        }));
        let mut by_id: Vec<_> = blocks.iter().zip(types).collect();
        by_id.sort_by_key(|(block, _)| block.id);
        let by_id: Vec<_> = by_id.into_iter().map(|(_, ty)| ty).collect();
        for (block, ty) in blocks.iter().zip(types) {
            let native = block.fields.iter().filter(|field| !field.of_fork);
            ty.options.get_or_init(|| ev.alloc_all(native.map(|field| declare(ev, field, &by_id))));
        }

        let jobs = Type::Attrs(ev.alloc(Type::Builtin(by_id[usize::from(flavor.schema.job().id.0)])));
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

fn declare<'a>(ev: &Eval<'a>, field: &'static Field, blocks: &[&'a BuiltinType<'a>]) -> Declaration<'a> {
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

fn convert<'a>(ev: &Eval<'a>, ty: &schema::Type, blocks: &[&'a BuiltinType<'a>]) -> Type<'a> {
    match ty {
        schema::Type::Str => Type::Str,
        schema::Type::Bool => Type::Bool,
        schema::Type::Int(int) if !int.signed => Type::Unsigned,
        schema::Type::Int(_) | schema::Type::Duration => Type::Int,
        schema::Type::Any => Type::Anything,
        schema::Type::List(element) => Type::List(ev.alloc(convert(ev, element, blocks))),
        schema::Type::Map(element) => Type::Attrs(ev.alloc(convert(ev, element, blocks))),
        schema::Type::Block(id) => Type::Builtin(blocks[usize::from(id.0)]),
    }
}

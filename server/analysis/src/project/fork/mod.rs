//! A fork of nix-nomad that is on disk.
//!
//! Its entry point is run up to `evalModules`, to learn which modules and arguments it adds to the user's. Those
//! modules are then loaded like any other, less the options that are declared natively in just the same way.

mod additions;
mod options;
mod outputs;

use std::{cell::Cell, sync::LazyLock};

use nix::{
    Source, Span,
    eval::{Attr, Attrs, Eval, Kind, Res, Stop, Thunk, Value},
};
use schema::{Change, ChangeKind, Dialect};

pub(crate) use self::additions::Additions;
use self::options::Blocks;
use super::{
    api::EntryPoint,
    models::{built_in, load, model},
};
use crate::base::{files::path::join, flavor::ForkFlavor};

static READER: LazyLock<Source> = LazyLock::new(|| built_in(include_str!("fork.nix")));

#[derive(Clone, Copy)]
pub(super) struct Fork<'a> {
    code: Code<'a>,
    /// What its entry points of each dialect come to, for those that it has and that are understood.
    surveys: [Option<Survey<'a>>; 2],
}

#[derive(Clone, Copy)]
struct Code<'a> {
    folder: &'a str,
    /// The function in its `flake.nix`, and the inputs that it gets.
    outputs: Value<'a>,
    inputs: &'a [Attr<'a>],
    /// The functions of `fork.nix`.
    reader: Value<'a>,
}

#[derive(Clone, Copy)]
struct Survey<'a> {
    flavor: ForkFlavor,
    entry_point: &'static EntryPoint,
    /// The blocks whose modules do more than declare options.
    blocks_with_more: &'a [&'a str],
}

/// What an entry point gives to `evalModules`.
struct Entered<'a> {
    /// The modules before and after the user's.
    modules: [Vec<Thunk<'a>>; 2],
    special_args: &'a [Attr<'a>],
    /// Whether a module only exists once it is built. `generated.nix` stands in for it.
    builds_options: bool,
}

impl<'a> Fork<'a> {
    /// `None` if it has no entry point that is understood.
    pub(super) fn read(
        ev: &Eval<'a>,
        folder: &'a str,
        outputs: Value<'a>,
        inputs: &'a [Attr<'a>],
    ) -> Option<&'a Fork<'a>> {
        let code = Code { folder, outputs, inputs, reader: load(ev, &READER).ok()? };
        let surveys =
            Dialect::ALL.map(|dialect| EntryPoint::all_of(dialect).find_map(|it| code.survey(ev, it)));
        surveys.iter().any(Option::is_some).then(|| ev.alloc(Fork { code, surveys }))
    }

    fn survey(&self, entry_points: Dialect) -> Option<Survey<'a>> {
        self.surveys.into_iter().flatten().find(|survey| survey.entry_point.dialect == entry_points)
    }

    /// What it makes of the jobs given to its entry points of that dialect.
    pub(super) fn flavor(&self, entry_points: Dialect) -> Option<ForkFlavor> {
        Some(self.survey(entry_points)?.flavor)
    }

    /// The dialect of its entry points, unless it has those of both.
    pub(super) fn dialect(&self) -> Option<Dialect> {
        match self.surveys {
            [Some(only), None] | [None, Some(only)] => Some(only.entry_point.dialect),
            _ => None,
        }
    }
}

impl<'a> Code<'a> {
    fn call(&self, ev: &Eval<'a>, name: &str, arguments: &[Thunk<'a>]) -> Res<'a> {
        ev.apply(ev.attribute(self.reader, name, Span::NONE)?, arguments, Span::NONE)
    }

    /// Runs `entry_point` with the arguments `given`, but without the user's modules.
    fn enter(
        &self,
        ev: &Eval<'a>,
        entry_point: &EntryPoint,
        given: &[Attr<'a>],
        pkgs: Thunk<'a>,
    ) -> Option<Entered<'a>> {
        let seen: &Cell<Option<Thunk<'a>>> = ev.alloc(Cell::new(None));
        let watch = ev.native(1, move |ev, call| {
            seen.set(Some(call.args[0]));
            Err(ev.outside("what nix-nomad builds", Span::NONE))
        });
        let users = ev.ready(ev.record([]));
        let replaced = [Attr::new(entry_point.parameters[0], ev.ready(ev.new_list([users], None)))];
        let system = (entry_point.dialect == Dialect::Legacy)
            .then(|| Attr::new("system", ev.ready(ev.borrowed_string("x86_64-linux"))));
        let arguments = ev.new_attrs(replaced.iter().chain(given).copied().chain(system), None);
        let call = ev.record([
            ("arguments", ev.ready(arguments)),
            ("evalModules", ev.ready(watch)),
            ("inputs", ev.ready(ev.new_attrs(self.inputs.iter().copied(), None))),
            ("name", ev.ready(ev.borrowed_string(entry_point.name))),
            ("nixpkgs", model(ev, "nixpkgs")),
            ("outputs", ev.ready(self.outputs)),
            ("pkgs", pkgs),
        ]);
        _ = self.call(ev, "enter", &[ev.ready(call)]);

        let seen = ev.attrs(seen.get()?).ok()?;
        let mut before = ev.list(seen.get("modules")?.value).ok()?.closed().ok()?.to_vec();
        let mut unseen = before.iter_mut().filter(|it| matches!(ev.force(**it), Err(Stop::Unknown(_))));
        let built = unseen.next().filter(|_| entry_point.dialect == Dialect::Current);
        let builds_options = built.is_some();
        if let Some(built) = built {
            *built = ev.ready(Kind::Path(ev.alloc_str(&join(self.folder, "modules/generated.nix"))));
        }
        let after = before.split_off(before.iter().position(|module| module.is_same(users))?).split_off(1);
        let special_args = seen.get("specialArgs").and_then(|it| ev.attrs(it.value).ok());
        let special_args = special_args.map_or(&[][..], |it| it.entries);
        Some(Entered { modules: [before, after], special_args, builds_options })
    }

    fn survey(&self, ev: &Eval<'a>, entry_point: &'static EntryPoint) -> Option<Survey<'a>> {
        let Entered { modules, special_args, builds_options } =
            self.enter(ev, entry_point, &[], model(ev, "pkgs"))?;
        let loaded = ev.record([
            ("modules", ev.ready(ev.new_list(modules.concat(), None))),
            ("specialArgs", ev.ready(ev.new_attrs(special_args.iter().copied(), None))),
        ]);
        let found: &Attrs<'a> = self.call(ev, "survey", &[ev.ready(loaded)]).ok()?.as_attrs()?;
        let part = |name| Some(found.get(name)?.value);
        let root = ev.text(part("root")?).ok()?;
        let dialect = Dialect::ALL.into_iter().find(|dialect| dialect.root() == root)?;
        let blocks = Blocks::read(ev, ev.attrs(part("blocks")?).ok()?)?;
        let others = Dialect::ALL.into_iter().filter(|_| !builds_options);
        let nearest = blocks.nearest(&Vec::from_iter([dialect].into_iter().chain(others)))?;

        let mut changes = blocks.changes(nearest);
        // What is built follows the user's Nomad, which may have more than the file.
        changes.retain(|change| !builds_options || change.kind != ChangeKind::Removed);
        for change in changes.iter_mut().filter(|change| change.kind == ChangeKind::Declared) {
            let names = [&change.block, &change.option].map(|name| ev.ready(ev.new_string(name)));
            let is_read = ev.apply(part("reads")?, &names, Span::NONE).map(|it| it.kind);
            let is_nomads =
                nearest.block_named(&change.block).and_then(|it| it.field(&change.option)).is_some();
            if !is_nomads && !matches!(is_read, Ok(Kind::True)) {
                change.kind = ChangeKind::Unread;
            }
        }
        let flag = |name| ev.bool(part(name)?).ok();
        let flavor = ForkFlavor {
            dialect,
            nearest,
            changes: Change::keep(changes),
            builds_options,
            static_ports_work: flag("staticPortsWork"),
            checks_reserved_ports: flag("checksReservedPorts") == Some(true),
        };
        Some(Survey {
            flavor,
            entry_point,
            blocks_with_more: ev.alloc_slice(Vec::from_iter(blocks.with_more())),
        })
    }
}

//! A whole configuration: what the host brings to it, and how the host reads it.

use std::cell::{Cell, OnceCell};

use super::{
    BuiltinType, Declaration, Declared, Def, Instance, Place, Step, Type,
    collect::Import,
    definitions::{Selection, Zipped, first_key, select},
    memo::Memo,
    merge::{self, Checked},
    place::Cx,
    probe,
    types::{Strategy, Submodule},
};
use crate::{
    Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Thunk, Unknown, Value},
};

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub modules: &'a [Thunk<'a>],
    /// Open when modules may be given more.
    pub special_args: Attrs<'a>,
    /// The only `_class` that a module may have.
    pub class: Option<&'a str>,
    /// The root's options, sorted by name.
    pub options: &'a [Declaration<'a>],
    /// Sorted by name.
    pub types: &'a [BuiltinType<'a>],
    pub unseen: Unseen<'a>,
    /// Also visits definitions under false conditions and of losing priority, in search of the probe.
    pub exhaustive: bool,
    /// Where the configuration is made.
    pub span: Span,
}

/// What modules that are not in the list may add, each with the reason to suspect it.
#[derive(Clone, Copy, Default)]
pub struct Unseen<'a> {
    pub definitions: Option<&'a Unknown<'a>>,
    pub root_options: Option<&'a Unknown<'a>>,
    /// Additions to the host's types.
    pub nested_options: Option<&'a Unknown<'a>>,
}

/// What all merges of one configuration share.
pub(super) struct System<'a> {
    pub(super) setup: Setup<'a>,
    /// The option path of the root, as a list.
    pub(super) prefix: Option<Thunk<'a>>,
    root: OnceCell<&'a Instance<'a>>,
    /// The definitions of `_module.types.<name>`, and why there may be more.
    type_definitions: Memo<'a, (Zipped<'a>, Option<&'a Unknown<'a>>)>,
}

#[derive(Clone, Copy)]
pub struct Configuration<'a> {
    pub(super) root: &'a Instance<'a>,
}

/// The attributes of a root option that is a set of submodules.
#[derive(Default)]
pub struct Entries<'a> {
    pub known: Vec<Entry<'a>>,
    /// Why there may be others.
    pub open: Option<&'a Unknown<'a>>,
}

/// One of [`Entries`]. Nothing in it is forced until [`Entry::value`] is called.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub defs: &'a [Def<'a>],
    cx: Cx<'a>,
    ty: Type<'a>,
    key: &'a Cell<Span>,
    /// The value, when a module has given the option an `apply`.
    applied: Option<Thunk<'a>>,
}

impl<'a> Configuration<'a> {
    pub fn new(ev: &Eval<'a>, setup: Setup<'a>) -> Configuration<'a> {
        let ty = Submodule {
            modules: ev.alloc_slice(setup.modules.iter().copied().map(Import::of)),
            special_args: Some(ev.ready(Kind::Attrs(ev.alloc(setup.special_args)))),
            class: setup.class,
            ..Submodule::EMPTY
        };
        Configuration::of(ev, setup, ty, None)
    }

    /// The configuration whose modules, special arguments and class are those of `ty`.
    pub(super) fn of(ev: &Eval<'a>, setup: Setup<'a>, ty: Submodule<'a>, prefix: Option<Thunk<'a>>) -> Self {
        let system = ev.alloc(System { setup, prefix, root: OnceCell::new(), type_definitions: Memo::new() });
        let place = ev.alloc(Place { parent: None, step: Step::Root, span: setup.span });
        let cx =
            Cx { system, place, open: None, tentative: false }.beside_module(ev, setup.unseen.definitions);
        Configuration {
            root: system.root.get_or_init(|| Instance::new(ev, cx, ty, setup.unseen.root_options)),
        }
    }

    /// The merged options. Getting them loads the modules and reports undeclared options at the root.
    pub fn config(self, ev: &Eval<'a>) -> Res<'a> {
        self.root.checked_config(ev)
    }

    /// Whether any module has read the root option `name` through `config`.
    pub fn is_read(self, ev: &Eval<'a>, name: &str) -> bool {
        let option = self.root.config(ev).ok().and_then(|config| config.as_attrs()?.get(name));
        option.is_none_or(|option| option.value.peek().is_some())
    }

    /// What the module at `path` gives in this configuration, without merging it.
    pub fn module(self, ev: &Eval<'a>, path: &'a str) -> Res<'a> {
        let module = ev.force(ev.import_lazily(path, Span::NONE)?.1)?;
        if module.is_callable() {
            ev.call(module, self.root.arguments(ev, module)?, module.span)
        } else {
            Ok(module)
        }
    }

    /// All that the module which is the function at `span` can ask for. `None` if it is no module here.
    pub fn arguments_of(self, ev: &Eval<'a>, span: Span) -> Option<&'a Attrs<'a>> {
        self.root.collected(ev).ok().filter(|_| ev.journal.modules.borrow().contains(&span))?;
        let given = ev.attrs(self.root.arguments(ev, Value::NULL).ok()?).ok()?;
        let defined = ev.attribute(self.root.internals(ev), "args", span).and_then(|args| ev.attrs(args));
        let defined = defined.map_or(&[][..], |defined| defined.entries);
        ev.new_attrs(given.entries.iter().chain(defined).copied(), given.open).as_attrs()
    }

    /// The attributes of the root option `name`, each apart from the others, so that one's failure hides no other.
    pub fn entries(self, ev: &Eval<'a>, name: &'a str) -> Res<'a, Entries<'a>> {
        let config = self.config(ev)?;
        let top = self.root.top(ev)?;
        let Some(Declared::Option(option)) =
            top.declaration(name).map(|declaration| declaration.resolve(ev)).transpose()?
        else {
            return Ok(Entries::default());
        };
        let Type::Attrs(&ty) = option.ty.shape(ev)? else { return Ok(Entries::default()) };
        let defs = top.zipped.named(name);
        let cx = top.enter(ev, name, defs);
        probe::note(ev, cx, Some(option.ty), defs, None);
        let Selection { winners, mut unknown, .. } = select(ev, cx, defs, None)?;
        let mut sets = Vec::with_capacity(winners.len());
        for &def in winners {
            match ev.force(def.value) {
                Ok(value) if value.as_attrs().is_some() => sets.push(Checked { def, value }),
                _ => {
                    let refused =
                        merge::merge_alone(ev, cx.of(&def), option.ty, Def { condition: None, ..def }).err();
                    unknown = refused.map(|stop| cx.recover(ev, stop, def.key)).transpose()?.or(unknown);
                }
            }
        }
        let (cx, zipped) = (cx.opened(unknown), merge::zip(ev, &sets)?);
        let entry = |defs: &'a [Def<'a>]| Entry {
            name: defs[0].name,
            defs,
            cx: merge::enter_entry(ev, cx, zipped, defs),
            ty,
            key: ev.alloc(Cell::new(first_key(defs))),
            applied: None,
        };
        if option.written.is_some_and(|written| written.get("apply").is_some()) {
            let all = ev.or_open_attrs(ev.force(ev.attribute(config, name, Span::NONE)?), Span::NONE)?;
            let applied = |attr: &Attr<'a>| Entry {
                name: attr.name,
                defs: zipped.named(attr.name),
                cx,
                ty,
                key: ev.alloc(Cell::new(attr.key)),
                applied: Some(attr.value),
            };
            return Ok(Entries { known: all.entries.iter().map(applied).collect(), open: all.open });
        }
        Ok(Entries { known: zipped.by_name().map(entry).collect(), open: cx.opened(zipped.open()).open })
    }
}

impl<'a> Entry<'a> {
    /// Where the name is written: once the value is merged, at a definition that counts.
    pub fn key(&self) -> Span {
        self.key.get().or(self.cx.place.span)
    }

    /// The entry with `attr` in place of the definition at `index`.
    pub fn redefined(&self, ev: &Eval<'a>, index: usize, attr: &Attr<'a>) -> Entry<'a> {
        let def = |(at, def): (usize, &Def<'a>)| if at == index { Def::of(attr, None) } else { *def };
        let defs = ev.alloc_slice(self.defs.iter().enumerate().map(def));
        let place = ev.alloc(Place { span: first_key(defs), ..*self.cx.place });
        Entry { defs, cx: Cx { place, ..self.cx }, key: ev.alloc(Cell::new(place.span)), ..*self }
    }

    /// An unknown condition, if each of its definitions hangs on one, so that it may not exist.
    pub fn doubt(&self, ev: &Eval<'a>) -> Option<&'a Unknown<'a>> {
        let selection = select(ev, self.cx, self.defs, None).ok().filter(|_| self.applied.is_none())?;
        selection.winners.iter().map(|def| def.condition).reduce(Option::and).unwrap_or(selection.unknown)
    }

    /// The merged value, or `None` if no definition applies. When all its definitions hang on one unknown
    /// condition, the condition is taken to hold and is returned too.
    pub fn value(&self, ev: &Eval<'a>) -> Option<(Res<'a>, Option<&'a Unknown<'a>>)> {
        if let Some(applied) = self.applied {
            return Some((ev.force(applied), None));
        }
        probe::note(ev, self.cx, Some(self.ty), self.defs, None);
        let mut selection = match select(ev, self.cx, self.defs, None) {
            Ok(selection) if selection.is_undefined() => return None,
            Ok(selection) => selection,
            Err(stop) => return Some((Err(stop), None)),
        };
        self.key.set(selection.key().or(self.key.get()));
        let mut cx = self.cx;
        let condition = if let [only] = selection.winners { only.condition } else { None };
        if condition.is_some() {
            cx.tentative = true;
            selection = Selection {
                winners: ev.alloc_slice([Def { condition: None, ..selection.winners[0] }]),
                contested: None,
                ..selection
            };
        }
        Some((merge::merge(ev, cx, self.ty, selection), condition))
    }
}

impl<'a> System<'a> {
    pub(super) fn builtin(&self, name: &str) -> Option<&'a BuiltinType<'a>> {
        self.setup.types.binary_search_by_key(&name, |ty| ty.name).ok().map(|index| &self.setup.types[index])
    }

    fn type_definitions(&'a self, ev: &Eval<'a>) -> Res<'a, (Zipped<'a>, Option<&'a Unknown<'a>>)> {
        self.type_definitions.get(ev, "`_module.types` cannot depend on a job", || {
            let Some(root) = self.root.get() else { return Ok((Zipped::new(ev, &[]), None)) };
            let (defs, more) = root.internal(ev, "types")?;
            let zipped = Zipped::pushed_down(ev, root.cx, defs)?;
            Ok((
                zipped,
                self.setup.unseen.nested_options.or(root.collected(ev)?.unknown).or(more).or(zipped.open()),
            ))
        })
    }

    /// The modules that the configuration adds to `builtin`, and why there may be more.
    pub(super) fn additions_to(
        &'a self,
        ev: &Eval<'a>,
        builtin: &BuiltinType<'a>,
    ) -> Res<'a, (&'a [Import<'a>], Option<&'a Unknown<'a>>)> {
        let (zipped, mut unseen) = self.type_definitions(ev)?;
        let (defs @ [_, ..], Some(root)) = (zipped.named(builtin.name), self.root.get()) else {
            return Ok((&[], unseen));
        };
        let cx = Cx { open: None, ..root.cx };
        let selection = select(ev, cx, defs, None)?;
        let mut modules = Vec::new();
        for def in selection.winners.iter().rev() {
            match Type::written(ev, self, def.value, 2).shape(ev) {
                Ok(Type::Whole(Strategy::Custom(_))) => {
                    unseen = Some(ev.unknown(Cause::Outside("a type with its own `merge`"), def.span()));
                }
                Ok(ty) => modules.extend(ty.submodule().into_iter().flat_map(|submodule| submodule.modules)),
                Err(stop) => unseen = Some(cx.recover(ev, stop, def.span())?),
            }
        }
        Ok((ev.alloc_slice(modules), unseen.or(selection.unknown).or(selection.contested)))
    }

    /// `config._module.types`
    pub(super) fn types_value(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let (zipped, unseen) = self.type_definitions(ev)?;
        let builtin =
            self.setup.types.iter().map(|ty| Attr::new(ty.name, ev.lazy(move |ev| Ok(ty.value(ev)))));
        let written = zipped.defs.iter().map(|def| Attr { name: def.name, key: def.key, value: def.value });
        Ok(ev.new_attrs(builtin.chain(written), unseen))
    }
}

//! Matches one set of declared options with their definitions.

use std::cell::Cell;

use super::{
    BuiltinType, Declaration, Declared, Def, Detail, Fallback, Instance, OptionDeclaration, Step, Type,
    definitions::{Zipped, first_key, select},
    instance::Declarations,
    merge,
    near_miss::{differ_in_number, is_near_miss},
    place::Cx,
    probe,
};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Eval, Res, Stop, Thunk, Unknown},
    names, spelling,
};

/// A set of options with their definitions: an instance's top level, or a group such as `options.platform`.
pub struct Level<'a> {
    pub instance: &'a Instance<'a>,
    /// Sorted by name.
    pub declarations: &'a [Declaration<'a>],
    pub(super) cx: Cx<'a>,
    pub(super) zipped: Zipped<'a>,
    pub(super) unseen_options: Option<&'a Unknown<'a>>,
}

impl<'a> Level<'a> {
    pub fn declaration(&self, name: &str) -> Option<&'a Declaration<'a>> {
        names::position(self.declarations, name, |it| it.name).map(|index| &self.declarations[index])
    }

    /// Every definition at this level, sorted by name.
    pub fn definitions(&self) -> &'a [Def<'a>] {
        self.zipped.defs
    }

    /// The host's type, if this is the top level of one of its values.
    pub fn builtin(&self) -> Option<&'a BuiltinType<'a>> {
        self.instance.builtin().filter(|_| std::ptr::eq(self.cx.place, self.instance.cx.place))
    }

    /// The option that the undeclared `name` was probably meant for.
    pub fn meant(&self, name: &str) -> Option<&'a str> {
        let by_host = self.builtin().and_then(|builtin| (builtin.meant)(name));
        by_host
            .or_else(|| spelling::closest(name, self.declarations.iter().map(|declaration| declaration.name)))
    }

    /// Whether a module that cannot be read may declare more options here.
    pub fn may_have_more(&self) -> bool {
        self.unseen_options.is_some()
    }

    /// The option that `name` misspells. A name that the host knows from elsewhere is no typo, and modules often add it.
    fn misspelt(&self, name: &str) -> Option<&'a str> {
        let is_known = self.builtin().is_some_and(|builtin| (builtin.meant)(name).is_some());
        let all_loaded = self.unseen_options.is_none_or(Unknown::is_outside);
        self.meant(name).filter(|option| !is_known && all_loaded && is_near_miss(name, option))
    }

    /// The context in which the option `name` merges.
    pub(super) fn enter(&'a self, ev: &Eval<'a>, name: &'a str, defs: &[Def<'a>]) -> Cx<'a> {
        self.cx.opened(self.zipped.open_for(name)).enter(ev, Step::Option(name, self), first_key(defs))
    }

    pub(super) fn value(&'a self, ev: &Eval<'a>) -> Res<'a> {
        // Most options have no definition, and share one value.
        let unknown = match self.cx.opened(self.zipped.open()).open {
            Some(why) => Some(ev.stopped(Stop::Unknown(self.unset(ev, why)?))),
            None => None,
        };
        let unset = unknown.unwrap_or(ev.null());
        let mut entries =
            ev.bump().alloc_slice_fill_iter(self.declarations.iter().map(|it| Attr::new(it.name, unset)));
        let (mut undeclared, mut next) = (Vec::new(), 0);
        for defs in self.zipped.by_name() {
            let Some(skipped) = names::position(&self.declarations[next..], defs[0].name, |it| it.name)
            else {
                undeclared.extend((defs[0].name != "_module").then_some(defs));
                continue;
            };
            let (declaration, attr) = (&self.declarations[next + skipped], &mut entries[next + skipped]);
            next += skipped + 1;
            let literal =
                declaration.purely_builtin().and_then(|option| merge::lone_literal(ev, option.ty, defs));
            attr.key = first_key(defs);
            attr.value = literal.unwrap_or_else(|| self.lazy_option(ev, declaration, defs, None));
        }
        for (declaration, attr) in self.declarations.iter().zip(&mut *entries) {
            if !declaration.is_plainly_optional && attr.value.is_same(unset) {
                attr.value = match (declaration.purely_builtin().map(|option| option.fallback), unknown) {
                    (Some(Fallback::Required), Some(unknown)) => unknown,
                    (Some(Fallback::Name), None) if ev.probe.is_none() => ev.ready(self.instance.name(ev)),
                    _ => self.lazy_option(ev, declaration, &[], None),
                };
            }
        }

        let mut open = self.unseen_options;
        if !undeclared.is_empty() {
            let free = match self.take_undeclared(ev, &undeclared, entries) {
                Ok(free) => free,
                Err(stop) => Attrs { entries: &[], open: Some(self.cx.recover(ev, stop, Span::NONE)?) },
            };
            open = open.or(free.open);
            entries = ev.heap().alloc_counted(
                entries.len() + free.entries.len(),
                entries.iter().chain(free.entries).copied(),
            );
            entries.sort_by(|a, b| names::compare(a.name, b.name));
        } else if let Some(why) = self.cx.open.or(self.zipped.open())
            && self.instance.collected(ev)?.freeform
        {
            open = open.or(Some(why));
        }
        Ok(ev.sorted_attrs(entries, open).or_at(self.cx.place.span))
    }

    /// What stands for an option that is not set, where definitions are out of sight for the reason `why`.
    fn unset(&self, ev: &Eval<'a>, why: &'a Unknown<'a>) -> Res<'a, &'a Unknown<'a>> {
        if why.is_unwritten() { Ok(why) } else { self.cx.recover(ev, Stop::Unknown(why), Span::NONE) }
    }

    /// What definitions that have no option add to the value.
    #[cold]
    fn take_undeclared(
        &'a self,
        ev: &Eval<'a>,
        undeclared: &[&'a [Def<'a>]],
        entries: &mut [Attr<'a>],
    ) -> Res<'a, Attrs<'a>> {
        if let Some(ty) = self.instance.freeform(ev)? {
            return ev.or_open_attrs(self.free_values(ev, ty, undeclared), Span::NONE);
        }
        if self.instance.is_checked(ev)? {
            self.reject(ev, undeclared, entries);
        }
        Ok(Attrs { entries: &[], open: None })
    }

    /// Reports definitions that have no option. The options that they were meant for are not reported as missing too.
    fn reject(&'a self, ev: &Eval<'a>, undeclared: &[&'a [Def<'a>]], entries: &mut [Attr<'a>]) {
        for &defs in undeclared {
            let name = defs[0].name;
            let cx = self.enter(ev, name, defs);
            probe::note(ev, cx, None, defs, None);
            let may_be_declared = self.may_have_more()
                && match self.misspelt(name) {
                    // A module that wraps the option `job` might well call its own `jobs`.
                    Some(option) => self.instance.is_root() && differ_in_number(name, option),
                    // A root has room for whole other systems, such as terranix; a job's blocks rarely get more options.
                    None if self.instance.is_root() => continue,
                    None => true,
                };
            let meant = self.meant(name);
            let mut failed = None;
            // `lib` defines `warnings` only where it is declared, which may be unknown.
            for def in defs.iter().filter(|def| def.condition.is_none() || def.key.is_written()) {
                let mut problem = Problem::new(
                    Fault::UnknownOption,
                    def.key,
                    format!("there is no option `{}`", spelling::attribute(name)),
                );
                problem.message.extend(meant.map(|meant| format!("; did you mean `{meant}`?")));
                problem.suggestion = meant.map(str::to_owned);
                let tentative = cx.of(def).tentative || may_be_declared;
                failed = Some(Cx { tentative, ..cx }.report(ev, problem, Detail::Undeclared(*def, self)));
            }
            if let Some((attr, declaration)) =
                entries.iter_mut().zip(self.declarations).find(|(attr, _)| Some(attr.name) == meant)
            {
                attr.value = self.lazy_option(ev, declaration, self.zipped.named(declaration.name), failed);
            }
        }
    }

    fn free_values(&'a self, ev: &Eval<'a>, ty: Type<'a>, undeclared: &[&'a [Def<'a>]]) -> Res<'a> {
        // An unseen module may give the type again, with more options in its submodule.
        if let Some(why) = self.unseen_options.filter(|_| ty.has_modules(ev)) {
            return Err(Stop::Unknown(why));
        }
        // The type applies to the whole instance, so a group's definitions go in at its path, and come out there.
        let top = self.instance.cx.place;
        let groups = self.cx.place.outwards().take_while(|&place| !std::ptr::eq(place, top));
        let outwards: Vec<_> = groups.filter_map(|place| place.name()).collect();
        let defs = undeclared.iter().flat_map(|&defs| defs).map(|def| {
            probe::note(ev, self.enter(ev, def.name, &[*def]), None, ev.alloc_slice([*def]), None);
            let set = ev.new_attrs([Attr { name: def.name, key: def.key, value: def.value }], None);
            let set = outwards.iter().fold(set, |inner, &name| ev.record([(name, ev.ready(inner))]));
            Def { value: ev.ready(set), key: Span::NONE, ..*def }
        });
        let cx = Cx { place: top, ..self.cx.opened(self.zipped.open()) };
        let merged = merge::merge(ev, cx, ty, select(ev, cx, ev.alloc_slice(defs), None)?)?;
        outwards.iter().rev().try_fold(merged, |set, name| {
            let inner = ev.as_attrs(set, self.cx.place.span)?.lookup(name)?;
            inner.map_or(Ok(ev.record([])), |attr| ev.force(attr.value))
        })
    }

    /// The level of the group `name`.
    pub(super) fn group(
        &'a self,
        ev: &Eval<'a>,
        cx: Cx<'a>,
        name: &str,
        (declarations, more): Declarations<'a>,
    ) -> Res<'a, &'a Level<'a>> {
        let (zipped, unseen_options) =
            (Zipped::pushed_down(ev, cx, self.zipped.named(name))?, self.unseen_options.or(more));
        Ok(ev.alloc(Level { instance: self.instance, declarations, cx, zipped, unseen_options }))
    }

    fn lazy_option(
        &'a self,
        ev: &Eval<'a>,
        declaration: &'a Declaration<'a>,
        defs: &'a [Def<'a>],
        open: Option<&'a Unknown<'a>>,
    ) -> Thunk<'a> {
        let merged = ev.lazy_merge(first_key(defs), move |ev, key| {
            let cx = self.enter(ev, declaration.name, defs).opened(open);
            let result = declaration.resolve(ev).and_then(|declared| match declared {
                Declared::Option(option) => self.merge_option(ev, cx, option, defs, declaration.span(), key),
                Declared::Group(declarations, more) => {
                    probe::note(ev, cx, None, defs, None);
                    self.group(ev, cx, declaration.name, (declarations, more))?.value(ev)
                }
            });
            result.or_else(|stop| match stop {
                // With no `apply` or written type in the way, this is about the option itself.
                Stop::Unknown(why) if why.is_unwritten() && declaration.purely_builtin().is_some() => {
                    Err(stop)
                }
                _ => Err(Stop::Unknown(cx.recover(ev, stop, declaration.span().or(cx.place.span))?)),
            })
        });
        let deciding = move |ev: &Eval<'a>| {
            let Declared::Option(option) = declaration.resolve(ev).ok()? else { return None };
            let cx = self.enter(ev, declaration.name, defs).opened(open);
            let default = option.fallback.value(ev, self.instance).map(Def::nameless);
            let mut parts = merge::deciding(ev, cx, defs, default.filter(|it| !it.value.is_same(ev.null())))?;
            parts.extend(option.written.and_then(|written| written.get("apply")).map(|apply| apply.value));
            Some(parts)
        };
        ev.with_source(merged, || crate::eval::ThunkSource::Merge(ev.alloc(deciding)))
    }

    fn merge_option(
        &self,
        ev: &Eval<'a>,
        mut cx: Cx<'a>,
        option: &'a OptionDeclaration<'a>,
        defs: &'a [Def<'a>],
        declared_at: Span,
        key: &'a Cell<Span>,
    ) -> Res<'a> {
        if let Fallback::Name = option.fallback {
            // Unseen code could rename a block, but then nothing could be said about any name.
            cx.open = None;
        }
        let default = option.fallback.value(ev, self.instance).map(Def::nameless);
        probe::note(ev, cx, Some(option.ty), defs, default);
        let argument = |name| option.written.and_then(|written| written.get(name)).map(|attr| attr.value);
        let certain = || defs.iter().filter(|def| def.condition.is_none()).count();
        if defs.len() + usize::from(default.is_some()) > 1
            && (default.is_some() || certain() > 0)
            && argument("readOnly").map_or(Ok(false), |flag| ev.bool(flag))?
        {
            let problem = Problem::new(
                Fault::Conflict,
                defs[0].key,
                format!("`{}` is read-only; remove this definition", cx.place),
            );
            return Err(Stop::Unknown(
                Cx { tentative: cx.tentative || certain() + usize::from(default.is_some()) < 2, ..cx }
                    .report(ev, problem.related(declared_at, "declared here"), Detail::None),
            ));
        }
        let merged = move |ev: &Eval<'a>| {
            let selection = select(ev, cx, defs, default)?;
            key.set(selection.key().or(selection.condition().map_or(Span::NONE, |_| key.get())));
            if let (Some(why), Fallback::Null, false) = (cx.open, option.fallback, selection.is_written) {
                return Err(Stop::Unknown(why));
            }
            if !selection.is_undefined() {
                return merge::merge(ev, cx, option.ty, selection);
            }
            let why = cx.open.unwrap_or_else(|| {
                let message =
                    format!("`{}` is required here; set it to {}", cx.place, option.ty.describe(ev));
                // With no block to point at, the declaration says more than the call that makes the configuration.
                let problem = if cx.place.span == cx.system.setup.span {
                    Problem::new(Fault::MissingOption, declared_at.or(cx.place.span), message)
                } else {
                    Problem::new(Fault::MissingOption, cx.place.span, message)
                        .related(declared_at, "declared here without a default")
                };
                cx.report(ev, problem, Detail::None)
            });
            Err(Stop::Unknown(why))
        };
        match argument("apply") {
            Some(apply) => ev.apply(apply, &[ev.lazy(merged)], apply.span()),
            None => merged(ev),
        }
    }
}

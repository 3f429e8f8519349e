//! One evaluation of a list of modules: a whole configuration, or one value of a submodule type.

use super::{
    BuiltinType, Declaration, Declared, Def, Level, Step, Type,
    collect::{Collected, Import, collect},
    declarations,
    definitions::{Zipped, select},
    memo::Memo,
    merge,
    place::Cx,
    types::Strategy,
};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Stop, Thunk, Unknown, Value},
};

pub struct Instance<'a> {
    pub(super) cx: Cx<'a>,
    pub builtin: Option<&'a BuiltinType<'a>>,
    options: &'a [Declaration<'a>],
    roots: &'a [Import<'a>],
    special_args: Option<Thunk<'a>>,
    /// Why there may be declarations out of sight, apart from the instance's own unknown modules.
    unseen_options: Option<&'a Unknown<'a>>,
    collected: Memo<'a, Collected<'a>>,
    top: Memo<'a, &'a Level<'a>>,
    config: Memo<'a, Value<'a>>,
}

impl<'a> Instance<'a> {
    pub(super) fn new(
        ev: &Eval<'a>,
        cx: Cx<'a>,
        builtin: Option<&'a BuiltinType<'a>>,
        roots: &'a [Import<'a>],
        special_args: Option<Thunk<'a>>,
        unseen_options: Option<&'a Unknown<'a>>,
    ) -> &'a Instance<'a> {
        let is_root = cx.place.parent.is_none();
        let options = builtin.and_then(|builtin| builtin.options.get().copied());
        let options = options.unwrap_or(if is_root { cx.system.setup.options } else { &[] });
        let (collected, top, config) = (Memo::new(), Memo::new(), Memo::new());
        ev.alloc(Instance {
            cx,
            builtin,
            options,
            roots,
            special_args,
            unseen_options,
            collected,
            top,
            config,
        })
    }

    pub(super) fn is_root(&self) -> bool {
        self.cx.place.parent.is_none()
    }

    pub(super) fn collected(&'a self, ev: &Eval<'a>) -> Res<'a, Collected<'a>> {
        let cycle = "a module's attributes and `imports` cannot depend on `config` or on `_module.args`; use `lib.mkIf`, or a special argument";
        self.collected.get(ev, cycle, || collect(ev, self, self.roots))
    }

    pub(super) fn top(&'a self, ev: &Eval<'a>) -> Res<'a, &'a Level<'a>> {
        let collected = self.collected(ev)?;
        let cycle =
            "which options a module defines cannot depend on `config`; use `lib.mkIf` in place of `if`";
        self.top.get(ev, cycle, || {
            let mut sets = Vec::with_capacity(collected.options.len());
            for def in collected.options {
                let unknown = |stop| {
                    Ok(Attrs { entries: &[], open: Some(self.cx.of(def).absorb(ev, stop, def.span())?) })
                };
                sets.push(ev.attrs(def.value).copied().or_else(unknown)?);
            }
            let cx = self.cx.opened(collected.unknown);
            Ok(ev.alloc(Level {
                instance: self,
                declarations: declarations::combine(ev, cx.system, self.options, &sets),
                cx,
                zipped: Zipped::pushed_down(ev, cx, collected.configs)?,
                unseen_options: self
                    .unseen_options
                    .or(collected.unknown)
                    .or(sets.iter().find_map(|set| set.open)),
            }))
        })
    }

    /// The merged options, each computed on first use.
    pub fn config(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let top = self.top(ev)?;
        self.config.get(ev, "which attributes a free-form module has cannot depend on its `config`", || {
            top.value(ev)
        })
    }

    /// Like [`config`](Self::config), but undeclared options in groups are looked for too.
    pub(super) fn checked_config(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let config = self.config(ev)?;
        check_groups(ev, self.top(ev)?.declarations, config)?;
        Ok(config)
    }

    /// The definitions of `_module.<name>`.
    pub(super) fn internal(
        &'a self,
        ev: &Eval<'a>,
        name: &str,
    ) -> Res<'a, (&'a [Def<'a>], Option<&'a Unknown<'a>>)> {
        let top = self.top(ev)?;
        let zipped = Zipped::pushed_down(ev, top.cx, top.zipped.named("_module"))?;
        Ok((zipped.named(name), zipped.open_for(name)))
    }

    /// The value of `_module.<name>`, if it is defined.
    fn setting(&'a self, ev: &Eval<'a>, name: &str, ty: Type<'a>) -> Res<'a, Option<Value<'a>>> {
        let (defs, open) = self.internal(ev, name)?;
        let cx = Cx { open, ..self.cx };
        match select(ev, cx, defs, None)? {
            selection if selection.is_undefined() => open.map_or(Ok(None), |why| Err(Stop::Unknown(why))),
            selection => merge::merge(ev, cx, ty, selection).map(Some),
        }
    }

    /// What a module that is `function` is called with.
    pub(super) fn arguments(&'a self, ev: &Eval<'a>, function: Value<'a>) -> Res<'a, Thunk<'a>> {
        let special = match self.special_args {
            Some(special) => ev.or_open_attrs(ev.force(special), special.span())?,
            None => Attrs { entries: &[], open: None },
        };
        let options = ev.lazy(|ev| Err(ev.outside("the `options` argument", Span::NONE)));
        let standard = [
            Attr::new("config", ev.lazy(move |ev| self.config_argument(ev))),
            Attr::new("lib", ev.lazy(|ev| ev.force(ev.lib()))),
            Attr::new("options", options),
            Attr::new("specialArgs", ev.lazy(move |ev| Ok(Kind::Attrs(ev.alloc(special)).into()))),
        ];
        let formals = if let Kind::Lambda(lambda, _) = function.kind { lambda.formals() } else { &[] };
        let asked = formals.iter().map(|formal| {
            Attr::new(
                &formal.name,
                ev.lazy(move |ev| self.argument(ev, &formal.name, formal.span, special.open)),
            )
        });
        Ok(ev.ready(ev.new_attrs(special.entries.iter().copied().chain(standard).chain(asked), special.open)))
    }

    /// An argument that is not special, and so has to come from `_module.args`.
    fn argument(
        &'a self,
        ev: &Eval<'a>,
        name: &'a str,
        span: Span,
        more_special: Option<&'a Unknown<'a>>,
    ) -> Res<'a> {
        if name == "name" && !self.is_root() {
            return Ok(self.name(ev));
        }
        let unknown = || ev.outside(&format!("the module argument `{name}`"), span);
        let unseen = more_special.is_some() || ["extendModules", "moduleType"].contains(&name);
        if unseen && (self.collected.is_running() || self.top.is_running()) {
            return Err(unknown());
        }
        let defined =
            self.setting(ev, "args", Type::LazyAttrs(&Type::Whole(Strategy::One)))?.and_then(Value::as_attrs);
        if let Some(attr) = defined.map(|attrs| attrs.lookup(name)).transpose()?.flatten() {
            return ev.force(attr.value);
        }
        let top = self.top(ev)?;
        if unseen || top.cx.open.or(top.zipped.open()).is_some() {
            return Err(unknown());
        }
        let special = self.special_args.and_then(|special| ev.attrs(special).ok());
        let known = [special, defined].into_iter().flatten().flat_map(Attrs::names).chain(["config", "lib"]);
        let problem = Problem::new(
            Fault::MissingModuleArgument,
            span,
            format!("nothing passes `{name}` to this module"),
        );
        Err(ev.fail(problem.suggest(name, known)))
    }

    pub(super) fn name(&self, ev: &Eval<'a>) -> Value<'a> {
        let name = match self.cx.place.step {
            Step::Item(definition, entry) => {
                ev.new_string(&format!("[definition {definition}-entry {entry}]"))
            }
            _ => ev.borrowed_string(self.cx.place.name().unwrap_or_default()),
        };
        name.or_at(self.cx.place.span)
    }

    /// `config` as modules see it, with `_module`.
    fn config_argument(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let config = ev.as_attrs(self.config(ev)?, Span::NONE)?;
        let internal = ev.lazy(move |ev| {
            let args = ev.lazy(move |ev| {
                Ok(self
                    .setting(ev, "args", Type::LazyAttrs(&Type::Whole(Strategy::One)))?
                    .unwrap_or(ev.record([])))
            });
            let types = ev.lazy(move |ev| self.cx.system.types_value(ev));
            let fields = [Attr::new("args", args), Attr::new("types", types)];
            Ok(ev.new_attrs(
                fields,
                Some(ev.unknown(Cause::Outside("an internal of the module system"), Span::NONE)),
            ))
        });
        Ok(ev.new_attrs(
            [Attr::new("_module", internal)].into_iter().chain(config.entries.iter().copied()),
            config.open,
        ))
    }

    /// The type that takes the definitions for which there is no option.
    pub(super) fn freeform(&'a self, ev: &Eval<'a>) -> Res<'a, Option<Type<'a>>> {
        let written = match self.collected(ev)?.freeform {
            Some(written) => Some(written),
            None => {
                self.setting(ev, "freeformType", Type::Whole(Strategy::One))?.map(|value| ev.ready(value))
            }
        };
        if let Some(written) = written {
            return Ok(Some(Type::written(ev, self.cx.system, written, 0)));
        }
        let unchecked = self
            .setting(ev, "check", Type::Bool)?
            .is_some_and(|check| matches!(check.kind, Kind::Bool(false)));
        Ok(unchecked.then_some(Type::Opaque("a definition without an option")))
    }
}

fn check_groups<'a>(ev: &Eval<'a>, declarations: &'a [Declaration<'a>], config: Value<'a>) -> Res<'a, ()> {
    for declaration in declarations.iter().filter(|declaration| declaration.purely_builtin().is_none()) {
        let forced = || ev.force(ev.attribute(config, declaration.name, Span::NONE)?);
        let checked = match declaration.resolve(ev) {
            Ok(Declared::Option(_)) => Ok(()),
            Ok(Declared::Group(inner, _)) => {
                ev.nested(declaration.span(), || check_groups(ev, inner, forced()?))
            }
            // Forcing it reports why.
            Err(_) => forced().map(drop),
        };
        if let Err(limit @ Stop::Limit(..)) = checked {
            return Err(limit);
        }
    }
    Ok(())
}

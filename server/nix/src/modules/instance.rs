//! One evaluation of a list of modules: a whole configuration, or one value of a submodule type.

use smallvec::SmallVec;

use super::{
    BuiltinType, Declaration, Declared, Def, Level, Type,
    collect::{Collected, collect},
    declarations,
    definitions::{Zipped, select},
    memo::Memo,
    merge,
    place::Cx,
    reflection::internal,
    types::{Strategy, Submodule},
};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Stop, Thunk, Unknown, Value},
};

pub(super) type Declarations<'a> = (&'a [Declaration<'a>], Option<&'a Unknown<'a>>);

pub struct Instance<'a> {
    pub(super) cx: Cx<'a>,
    /// Its modules are those of the type and the definitions.
    pub(super) ty: Submodule<'a>,
    options: &'a [Declaration<'a>],
    /// Why there may be declarations out of sight, apart from the instance's own unknown modules.
    unseen_options: Option<&'a Unknown<'a>>,
    collected: Memo<'a, Collected<'a>>,
    declarations: Memo<'a, Declarations<'a>>,
    top: Memo<'a, &'a Level<'a>>,
    config: Memo<'a, Value<'a>>,
}

impl<'a> Instance<'a> {
    pub(super) fn new(
        ev: &Eval<'a>,
        cx: Cx<'a>,
        ty: Submodule<'a>,
        unseen_options: Option<&'a Unknown<'a>>,
    ) -> &'a Instance<'a> {
        let is_root = cx.place.parent.is_none();
        let options =
            ty.builtin.map(|it| *it.options.get_or_init(|| (it.declare)(ev, cx.system.setup.types)));
        let options = options.unwrap_or(if is_root { cx.system.setup.options } else { &[] });
        let (collected, top, config) = (Memo::new(), Memo::new(), Memo::new());
        ev.alloc(Instance {
            cx,
            ty,
            options,
            unseen_options,
            collected,
            declarations: Memo::new(),
            top,
            config,
        })
    }

    pub fn builtin(&self) -> Option<&'a BuiltinType<'a>> {
        self.ty.builtin
    }

    pub(super) fn has_host_options(&self) -> bool {
        !self.options.is_empty()
    }

    pub(super) fn is_root(&self) -> bool {
        self.cx.place.parent.is_none()
    }

    pub(super) fn collected(&'a self, ev: &Eval<'a>) -> Res<'a, Collected<'a>> {
        let cycle = "a module's attributes and `imports` cannot depend on `config` or on `_module.args`; use `lib.mkIf`, or a special argument";
        self.collected.get(ev, cycle, || collect(ev, self, self.ty.modules))
    }

    /// The options, and why there may be more. They are apart from the definitions, which may depend on them.
    pub(super) fn declarations(&'a self, ev: &Eval<'a>) -> Res<'a, Declarations<'a>> {
        self.declarations_in(ev, self.collected(ev)?)
    }

    fn declarations_in(&'a self, ev: &Eval<'a>, collected: Collected<'a>) -> Res<'a, Declarations<'a>> {
        if collected.options.is_empty() {
            return Ok((self.options, self.unseen_options.or(collected.unknown)));
        }
        self.declarations.get(
            ev,
            "which options a module declares cannot depend on `config` or `options`",
            || {
                let mut sets = Vec::with_capacity(collected.options.len());
                for def in collected.options {
                    let unknown = |stop| {
                        Ok(Attrs { entries: &[], open: Some(self.cx.of(def).recover(ev, stop, def.span())?) })
                    };
                    sets.push(ev.attrs(def.value).copied().or_else(unknown)?);
                }
                let unseen =
                    self.unseen_options.or(collected.unknown).or(sets.iter().find_map(|set| set.open));
                Ok((declarations::combine(ev, self.cx.system, self.options, &sets), unseen))
            },
        )
    }

    pub(super) fn top(&'a self, ev: &Eval<'a>) -> Res<'a, &'a Level<'a>> {
        let collected = self.collected(ev)?;
        let (declarations, unseen_options) = self.declarations_in(ev, collected)?;
        let cycle =
            "which options a module defines cannot depend on `config`; use `lib.mkIf` in place of `if`";
        self.top.get(ev, cycle, || {
            let cx = self.cx.beside_module(ev, collected.unknown);
            let zipped = Zipped::pushed_down(ev, cx, collected.configs)?;
            Ok(ev.alloc(Level { instance: self, declarations, cx, zipped, unseen_options }))
        })
    }

    /// The merged options, each computed on first use.
    pub fn config(&'a self, ev: &Eval<'a>) -> Res<'a> {
        self.config_of(ev, self.top(ev)?)
    }

    fn config_of(&'a self, ev: &Eval<'a>, top: &'a Level<'a>) -> Res<'a> {
        self.config.get(ev, "which attributes a free-form module has cannot depend on its `config`", || {
            top.value(ev)
        })
    }

    /// Like [`config`](Self::config), but undeclared options in groups are looked for too.
    pub(super) fn checked_config(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let top = self.top(ev)?;
        let config = self.config_of(ev, top)?;
        // The host declares no groups.
        if !std::ptr::eq(top.declarations, self.options) {
            check_groups(ev, top.declarations, config)?;
        }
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
        let special = self.ty.special_args(ev)?;
        let (formals, more) = match formals(ev, function) {
            Err(Stop::Unknown(why)) => (Formals::new(), Some(why)),
            formals => (formals?, None),
        };
        // Most modules see no more than they name, and there may be thousands of them.
        let sees_the_rest = match function.kind {
            Kind::Lambda(lambda, _) => {
                lambda.name.is_some() || lambda.pattern.as_ref().is_none_or(|pattern| !pattern.ellipsis)
            }
            _ => true,
        };
        let standard = ["config", "lib", "options", "specialArgs"].map(|name| (name, Span::NONE));
        let names = formals.into_iter().chain(standard.into_iter().filter(|_| sees_the_rest));
        let others = names.filter(|(name, _)| special.get(name).is_none()).map(|(name, span)| {
            let value = match name {
                "config" => ev.lazy(move |ev| self.config_argument(ev)),
                "lib" => ev.lazy(|ev| ev.force(ev.lib())),
                "options" => ev.lazy(move |ev| super::reflection::options(ev, self)),
                "specialArgs" => ev.lazy(move |ev| Ok(Kind::Attrs(ev.alloc(special)).into())),
                _ => ev.lazy(move |ev| self.argument(ev, name, span, special.open)),
            };
            Attr::new(name, value)
        });
        let all = SmallVec::<[_; 8]>::from_iter(special.entries.iter().copied().chain(others));
        Ok(ev.ready(ev.new_attrs(all, special.open.or(more))))
    }

    /// An argument that is not special, and so has to come from `_module.args`.
    fn argument(
        &'a self,
        ev: &Eval<'a>,
        name: &'a str,
        span: Span,
        more_special: Option<&'a Unknown<'a>>,
    ) -> Res<'a> {
        let unknown = || ev.outside(&format!("the module argument `{name}`"), span);
        match name {
            "extendModules" => return self.extend_modules(ev),
            "moduleType" => return self.module_type(ev),
            _ => {}
        }
        let unseen = more_special.is_some();
        if unseen && (self.collected.is_running() || self.declarations.is_running() || self.top.is_running())
        {
            return Err(unknown());
        }
        // nixpkgs reaches the arguments through `config`, with the same cycles.
        if !unseen {
            self.config(ev)?;
        }
        let defined = self.setting(ev, "args", Type::LazyAttrs(&Type::Whole(Strategy::One)));
        if name == "name" && !self.is_root() {
            let given = defined.ok().flatten().and_then(|args| args.as_attrs()?.get(name));
            return given.map_or(Ok(self.name(ev)), |attr| ev.force(attr.value));
        }
        let defined = defined?.and_then(Value::as_attrs);
        if let Some(attr) = defined.map(|attrs| attrs.lookup(name)).transpose()?.flatten() {
            return ev.force(attr.value);
        }
        let top = self.top(ev)?;
        match more_special.or(top.cx.open).or(top.zipped.open()).map(|why| why.written().cause) {
            // That says how to get the argument.
            Some(absent @ Cause::AbsentInput(_)) => return Err(Stop::Unknown(ev.unknown(absent, span))),
            Some(_) => return Err(unknown()),
            None => {}
        }
        let special = self.ty.special_args.and_then(|special| ev.attrs(special).ok());
        let known = [special, defined].into_iter().flatten().flat_map(Attrs::names).chain(["config", "lib"]);
        let problem = Problem::new(
            Fault::MissingModuleArgument,
            span,
            format!("nothing passes `{name}` to this module"),
        );
        Err(ev.fail(problem.suggest(name, known)))
    }

    pub(super) fn name(&self, ev: &Eval<'a>) -> Value<'a> {
        self.cx.place.label(ev).unwrap_or(ev.borrowed_string("")).or_at(self.cx.place.span)
    }

    /// `config` as modules see it, with `_module`.
    fn config_argument(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let config = ev.as_attrs(self.config(ev)?, Span::NONE)?;
        let internal = Attr::new("_module", ev.lazy(move |ev| Ok(self.internals(ev))));
        Ok(ev.new_attrs([internal].into_iter().chain(config.entries.iter().copied()), config.open))
    }

    /// `config._module`
    pub(super) fn internals(&'a self, ev: &Eval<'a>) -> Value<'a> {
        let rest = Some(internal(ev, Span::NONE));
        let args = ev.lazy(move |ev| {
            let defined = self.setting(ev, "args", Type::LazyAttrs(&Type::Whole(Strategy::One)))?;
            let defined = defined.and_then(Value::as_attrs).map_or(&[][..], |attrs| attrs.entries);
            let name = (!self.is_root()).then(|| Attr::new("name", ev.ready(self.name(ev))));
            Ok(ev.new_attrs(defined.iter().copied().chain(name), rest))
        });
        let types = ev.lazy(move |ev| self.cx.system.types_value(ev));
        let fields = [
            ("args", args),
            ("check", ev.lazy(move |ev| Ok(self.is_checked(ev)?.into()))),
            (
                "freeformType",
                ev.lazy(move |ev| self.freeform(ev)?.map_or(Ok(Value::NULL), |ty| ty.value(ev))),
            ),
            ("specialArgs", ev.lazy(move |ev| Ok(Kind::Attrs(ev.alloc(self.ty.special_args(ev)?)).into()))),
            ("types", types),
        ];
        let fields = fields.map(|(name, value)| Attr::new(name, value));
        ev.new_attrs(fields.into_iter().chain(self.declared_internals(ev)), rest)
    }

    /// The options that modules declare under `_module`, such as nix-nomad's `transformers`.
    fn declared_internals(&'a self, ev: &Eval<'a>) -> Vec<Attr<'a>> {
        let inside = |set, name| Some(ev.attrs(set).ok()?.get(name)?.value);
        let sets = self.collected(ev).map_or(&[][..], |collected| collected.options);
        let groups = sets.iter().filter_map(|def| ev.attrs(inside(def.value, "_module")?).ok());
        let merged = |&Attr { name, value: option, .. }: &Attr<'a>| {
            let value = ev.lazy(move |ev| {
                let ty = ev.attrs(option)?.get("type").filter(|_| self.cx.open.is_none());
                let ty = ty.map(|ty| Type::written(ev, self.cx.system, ty.value, 1));
                let value = ty.map(|ty| self.setting(ev, name, ty)).transpose()?.flatten();
                value.ok_or_else(|| Stop::Unknown(internal(ev, Span::NONE)))
            });
            Attr::new(name, value)
        };
        groups.flat_map(|group| group.entries).map(merged).collect()
    }

    /// The type that takes the definitions for which there is no option.
    pub(super) fn freeform(&'a self, ev: &Eval<'a>) -> Res<'a, Option<Type<'a>>> {
        let written = self.setting(ev, "freeformType", Type::NullOr(&Type::Whole(Strategy::Types)))?;
        Ok(written.filter(|ty| !ty.is_null()).map(|ty| Type::written(ev, self.cx.system, ev.ready(ty), 0)))
    }

    /// Whether a definition without an option is a fault, rather than ignored.
    pub(super) fn is_checked(&'a self, ev: &Eval<'a>) -> Res<'a, bool> {
        Ok(self.setting(ev, "check", Type::Bool)?.is_none_or(Value::is_true))
    }
}

type Formals<'a> = SmallVec<[(&'a str, Span); 4]>;

/// The names that `lib.functionArgs` gives for `function`, and where they are written.
fn formals<'a>(ev: &Eval<'a>, function: Value<'a>) -> Res<'a, Formals<'a>> {
    match function.kind {
        Kind::Lambda(lambda, _) => {
            Ok(lambda.formals().iter().map(|formal| (&*formal.name, formal.span)).collect())
        }
        Kind::Attrs(attrs) => match attrs.lookup("__functionArgs")? {
            Some(names) => {
                Ok(ev.attrs(names.value)?.closed()?.iter().map(|attr| (attr.name, attr.key)).collect())
            }
            None => {
                let functor = ev.attribute(function, "__functor", function.span)?;
                let inner = ev.apply(functor, &[ev.ready(function)], function.span)?;
                ev.nested(function.span, || formals(ev, inner))
            }
        },
        _ => Ok(Formals::new()),
    }
}

fn check_groups<'a>(ev: &Eval<'a>, declarations: &'a [Declaration<'a>], config: Value<'a>) -> Res<'a, ()> {
    for declaration in declarations.iter().filter(|declaration| !declaration.is_plainly_option(ev)) {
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

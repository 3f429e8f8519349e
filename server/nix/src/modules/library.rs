//! The module system as Nix code calls it: `lib.evalModules` and `lib.mergeDefinitions`.

use super::{
    Configuration, Def, Instance, Setup, Step, Type, Unseen,
    collect::Import,
    definitions::select,
    merge,
    reflection::{self, internal},
    types::Submodule,
};
use crate::{
    Fault, Span,
    eval::{Attr, Attrs, Call, Eval, Res, Stop, Thunk, Value},
};

/// The member of the built-in `lib` at `path`, applied to `arguments`.
pub(super) fn call<'a>(ev: &Eval<'a>, path: &[&str], arguments: &[Value<'a>]) -> Res<'a> {
    let member =
        path.iter().try_fold(ev.lib(), |set, name| ev.attribute(ev.force(set)?, name, Span::NONE))?;
    ev.apply(member, ev.alloc_slice(arguments.iter().map(|&argument| ev.ready(argument))), Span::NONE)
}

pub(super) fn call_types<'a>(ev: &Eval<'a>, name: &str, arguments: &[Value<'a>]) -> Res<'a> {
    call(ev, &["types", name], arguments)
}

/// `lib.evalModules`
pub(crate) fn eval_modules<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let arguments = ev.attrs(call.args[0])?;
    let class = ev.field(arguments, "class")?.and_then(Value::as_text);
    // These two are the old ways to set `_module.args` and `_module.check`.
    let settings = ["args", "check"].into_iter().filter_map(|name| arguments.get(name)).map(|attr| {
        let given = attr.value;
        let weak = || ev.lazy(move |ev| self::call(ev, &["mkDefault"], &[ev.force(given)?]));
        internal_setting(ev, attr.name, if attr.name == "check" { weak() } else { given })
    });
    extend(ev, call, Submodule { modules: ev.alloc_slice(settings), class, ..Submodule::EMPTY }, None)
}

/// The module that defines `_module.<name>`.
fn internal_setting<'a>(ev: &Eval<'a>, name: &'a str, value: Thunk<'a>) -> Import<'a> {
    Import::of(ev.ready(ev.record([("_module", ev.ready(ev.record([(name, value)])))])))
}

/// Evaluates the modules and special arguments of `call` on top of `base`, by default under the path `prefix`.
fn extend<'a>(ev: &Eval<'a>, call: Call<'a>, base: Submodule<'a>, prefix: Option<Thunk<'a>>) -> Res<'a> {
    let (arguments, mut all) = (ev.attrs(call.args[0])?, base);
    if let Some(more) = arguments.lookup("modules")? {
        let more = ev.list(more.value)?.closed()?.iter().copied().map(Import::of);
        all.modules = ev.alloc_slice(base.modules.iter().copied().chain(more));
    }
    if let Some(more) = arguments.lookup("specialArgs")? {
        let more = ev.or_open_attrs(ev.force(more.value), more.key)?;
        all.special_args = Some(ev.ready(ev.update(&base.special_args(ev)?, &more)));
    }
    let prefix = arguments.get("prefix").map(|attr| attr.value).or(prefix);
    let root = bare(ev, all, prefix, call.span);
    let fields = [
        ("_module", ev.lazy(move |ev| Ok(root.internals(ev)))),
        ("_type", ev.ready(ev.borrowed_string("configuration"))),
        ("class", all.class.map_or(ev.null(), |class| ev.ready(ev.borrowed_string(class)))),
        ("config", ev.lazy(move |ev| root.checked_config(ev))),
        ("extendModules", ev.lazy(move |ev| root.extend_modules(ev))),
        ("options", ev.lazy(move |ev| reflection::options(ev, root))),
        ("type", ev.lazy(move |ev| root.module_type(ev))),
    ];
    Ok(ev.new_attrs(fields.map(|(name, value)| Attr::new(name, value)), Some(internal(ev, call.span))))
}

/// A configuration to which the host adds nothing.
fn bare<'a>(ev: &Eval<'a>, ty: Submodule<'a>, prefix: Option<Thunk<'a>>, span: Span) -> &'a Instance<'a> {
    let setup = Setup {
        modules: &[],
        special_args: Attrs { entries: &[], open: None },
        class: None,
        options: &[],
        types: &[],
        unseen: Unseen::default(),
        exhaustive: false,
        span,
    };
    Configuration::of(ev, setup, ty, prefix).root
}

impl<'a> Instance<'a> {
    /// The module argument `extendModules`.
    pub(super) fn extend_modules(&'a self, ev: &Eval<'a>) -> Res<'a> {
        let (base, prefix) = (self.as_submodule(ev)?, ev.lazy(move |ev| self.cx.location(ev, &[])));
        Ok(ev.native(1, move |ev, call| extend(ev, call, base, Some(prefix))))
    }

    /// The module argument `moduleType`.
    pub(super) fn module_type(&self, ev: &Eval<'a>) -> Res<'a> {
        Type::Submodule(ev.alloc(self.as_submodule(ev)?)).value(ev)
    }

    /// All the modules, unless the host or unseen code adds to them.
    fn as_submodule(&self, ev: &Eval<'a>) -> Res<'a, Submodule<'a>> {
        if self.has_host_options() || self.cx.open.is_some() || self.cx.tentative {
            return Err(Stop::Unknown(internal(ev, Span::NONE)));
        }
        let name = || internal_setting(ev, "args", ev.ready(ev.record([("name", ev.ready(self.name(ev)))])));
        let modules = self.ty.modules.iter().copied().chain((!self.is_root()).then(name));
        Ok(Submodule { modules: ev.alloc_slice(modules), shorthand: false, ..self.ty })
    }
}

/// `lib.mergeDefinitions`, on which the `merge` of each built-in type rests.
pub(crate) fn merge_definitions<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let value = |&def| Ok(Def::nameless(ev.attribute(ev.force(def)?, "value", call.span)?));
    let defs = ev.list(call.args[2])?.closed()?.iter().map(value).collect::<Res<'a, Vec<_>>>()?;
    let defs = ev.alloc_slice(defs);
    let span = defs.first().map_or(Span::NONE, |def| def.span()).or(call.span);
    let mut cx = bare(ev, Submodule::EMPTY, None, span).cx;
    for &name in ev.list(call.args[0])?.closed()? {
        cx = cx.enter(ev, Step::Entry(ev.text(name)?, &[]), span);
    }
    let (ty, selection) = (Type::written(ev, cx.system, call.args[1], 0), select(ev, cx, defs, None)?);
    let merged = ev.lazy(move |ev| {
        if selection.is_undefined() {
            return Err(ev.error(Fault::MissingOption, span, cx.place.undefined_message()));
        }
        merge::merge(ev, cx, ty, selection)
    });
    let exact = move || selection.condition().map_or(Ok(selection.winners), |why| Err(Stop::Unknown(why)));
    let optional = move |ev: &Eval<'a>| Ok(ev.record(exact()?.first().map(|_| ("value", merged))));
    let fields = [
        ("defsFinal", ev.lazy(move |ev| Ok(reflection::located(ev, exact()?.iter().map(|def| def.value))))),
        ("isDefined", ev.lazy(move |_| Ok((!exact()?.is_empty()).into()))),
        ("mergedValue", merged),
        ("optionalValue", ev.lazy(optional)),
    ];
    Ok(ev.new_attrs(fields.map(|(name, value)| Attr::new(name, value)), Some(internal(ev, call.span))))
}

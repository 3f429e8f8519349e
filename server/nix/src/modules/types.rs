//! Option types: the host's own, and those that users build with `lib.types`.

use std::cell::OnceCell;

use super::{
    Declaration,
    collect::Import,
    library::{call, call_types},
    written::Written,
};
use crate::{
    Span,
    eval::{Attrs, Eval, Kind, Res, Thunk, Value},
};

#[derive(Clone, Copy)]
pub enum Type<'a> {
    Str,
    Int,
    Unsigned,
    Bool,
    Anything,
    NullOr(&'a Type<'a>),
    List(&'a Type<'a>),
    Attrs(&'a Type<'a>),
    LazyAttrs(&'a Type<'a>),
    Builtin(&'a BuiltinType<'a>),
    Submodule(&'a Submodule<'a>),
    Unique(&'a Type<'a>),
    Either(&'a [Type<'a>; 2]),
    /// From the first type to the second, by a function.
    Coerced(&'a [Type<'a>; 2], Thunk<'a>),
    /// Any value, merged without looking inside.
    Whole(Strategy<'a>),
    /// A value of `lib.types`, which is only looked at when it is needed.
    Written(&'a Written<'a>),
    /// An option whose value is never known, for the given reason.
    Opaque(&'static str),
}

#[derive(Clone, Copy)]
pub enum Strategy<'a> {
    Equal,
    /// The merge of an option without a type.
    Guess,
    One,
    Update,
    Or,
    Separated(&'a str),
    /// A module that imports these, and then the definitions.
    Imports(&'a [Import<'a>]),
    /// Equal values, which then go through a function.
    EqualThen(Thunk<'a>),
    /// Functions whose results have the type.
    Function(&'a Type<'a>),
    /// A set with one of the options that these declare.
    Tagged(&'a [Attrs<'a>]),
    Types,
    Custom(Thunk<'a>),
}

type Declare<'a> = dyn Fn(&Eval<'a>, &'a [BuiltinType<'a>]) -> &'a [Declaration<'a>] + 'a;

/// A submodule type that the host declares. Modules reach it, and add to it, as `_module.types.<name>`.
pub struct BuiltinType<'a> {
    pub name: &'a str,
    /// Gives its options, sorted by name, which may refer to any of [`Setup::types`](super::Setup::types).
    pub declare: &'a Declare<'a>,
    /// Left empty by the host. A job uses few of the types.
    pub options: OnceCell<&'a [Declaration<'a>]>,
    /// The option that an undeclared name was probably meant for.
    pub meant: &'a (dyn Fn(&str) -> Option<&'a str> + 'a),
}

#[derive(Clone, Copy)]
pub struct Submodule<'a> {
    pub(super) builtin: Option<&'a BuiltinType<'a>>,
    pub(super) modules: &'a [Import<'a>],
    pub(super) special_args: Option<Thunk<'a>>,
    /// Whether a definition that is a set is only `config`, rather than a whole module.
    pub(super) shorthand: bool,
    /// The only `_class` that a module may have.
    pub(super) class: Option<&'a str>,
}

impl<'a> Submodule<'a> {
    pub(super) const EMPTY: Submodule<'a> =
        Submodule { builtin: None, modules: &[], special_args: None, shorthand: true, class: None };

    pub(super) fn of(builtin: &'a BuiltinType<'a>) -> Submodule<'a> {
        Submodule { builtin: Some(builtin), ..Submodule::EMPTY }
    }

    /// The type with a module for each of `sets`, which only declares those options.
    pub(super) fn declaring(ev: &Eval<'a>, sets: impl IntoIterator<Item = Value<'a>>) -> Submodule<'a> {
        let module = |options| ev.ready(ev.record([("options", ev.ready(options))]));
        let modules = sets.into_iter().map(|options| Import { wrappers: 1, ..Import::of(module(options)) });
        Submodule { modules: ev.alloc_slice(modules), ..Submodule::EMPTY }
    }

    pub(super) fn special_args(&self, ev: &Eval<'a>) -> Res<'a, Attrs<'a>> {
        match self.special_args {
            Some(special) => ev.or_open_attrs(ev.force(special), special.span()),
            None => Ok(Attrs { entries: &[], open: None }),
        }
    }

    /// The argument of `lib.types.submoduleWith`.
    fn settings(&self, ev: &Eval<'a>) -> Value<'a> {
        let fields = [
            ("modules", ev.ready(ev.new_list(self.modules.iter().map(|import| import.module(ev)), None))),
            ("shorthandOnlyDefinesConfig", ev.ready(self.shorthand)),
        ];
        let class = self.class.map(|class| ("class", ev.ready(ev.borrowed_string(class))));
        ev.record(fields.into_iter().chain(class).chain(self.special_args.map(|args| ("specialArgs", args))))
    }
}

impl<'a> BuiltinType<'a> {
    /// The type as a Nix value.
    pub(super) fn value(&'a self, ev: &Eval<'a>) -> Value<'a> {
        let text = |text| ev.ready(ev.borrowed_string(text));
        let check = ev.native(1, |ev, call| Ok(is_module(ev.force(call.args[0])?).into()));
        let empty = ev.ready(ev.record([("value", ev.ready(ev.record([])))]));
        let fields = [
            ("_type", "option-type"),
            ("name", "submodule"),
            ("description", "submodule"),
            ("__merge", "builtin"),
            ("__name", self.name),
        ];
        let fields = fields
            .map(|(name, value)| (name, text(value)))
            .into_iter()
            .chain([("check", ev.ready(check)), ("emptyValue", empty)]);
        let fields = fields.map(|(name, value)| crate::eval::Attr::new(name, value));
        ev.new_attrs(fields, Some(ev.unknown(crate::eval::Cause::NewerLibrary(None), Span::NONE)))
    }
}

fn is_module(value: Value<'_>) -> bool {
    match value.kind {
        Kind::Str(string) => string.text.starts_with(['/', crate::eval::HOLE]),
        kind => matches!(kind, Kind::Attrs(_) | Kind::Lambda(..) | Kind::Native(_) | Kind::Path(_)),
    }
}

impl<'a> Type<'a> {
    /// The type's structure, which is never [`Type::Written`].
    pub fn shape(self, ev: &Eval<'a>) -> Res<'a, Type<'a>> {
        let Type::Written(written) = self else { return Ok(self) };
        written.shape(ev)
    }

    /// Whether the outermost layer of `value` fits.
    pub(super) fn accepts(self, ev: &Eval<'a>, value: Value<'a>) -> Res<'a, bool> {
        Ok(match self {
            Type::Str => matches!(value.kind, Kind::Str(_)),
            Type::Int => matches!(value.kind, Kind::Int(_)),
            Type::Unsigned => matches!(value.kind, Kind::Int(0..)),
            Type::Bool => matches!(value.kind, Kind::False | Kind::True),
            Type::NullOr(inner) => value.is_null() || inner.accepts(ev, value)?,
            Type::List(_) => value.as_list().is_some(),
            Type::Attrs(_) | Type::LazyAttrs(_) => value.as_attrs().is_some(),
            Type::Builtin(_) | Type::Submodule(_) => is_module(value),
            Type::Unique(inner) => inner.accepts(ev, value)?,
            Type::Either([first, second]) | Type::Coerced([first, second], _) => {
                first.accepts(ev, value)? || second.accepts(ev, value)?
            }
            Type::Whole(Strategy::Function(_)) => value.is_callable(),
            Type::Whole(Strategy::Imports(_)) => is_module(value),
            Type::Whole(Strategy::Tagged(sets)) => match value.as_attrs().map(Attrs::closed).transpose()? {
                Some([only]) => sets.iter().any(|tags| tags.open.is_some() || tags.get(only.name).is_some()),
                _ => false,
            },
            Type::Anything | Type::Whole(_) | Type::Opaque(_) => true,
            Type::Written(written) => written.accepts(ev, value)?,
        })
    }

    /// What the type takes, as a noun phrase.
    pub fn describe(self, ev: &Eval<'a>) -> String {
        let phrase = match self {
            Type::Str => "a string",
            Type::Int => "an integer",
            Type::Unsigned => "an integer of 0 or more",
            Type::Bool => "`true` or `false`",
            Type::NullOr(inner) | Type::Unique(inner) => return inner.describe(ev),
            Type::List(Type::Str) => "a list of strings",
            Type::List(Type::Builtin(_) | Type::Submodule(_)) => "a list of sets",
            Type::List(_) => "a list",
            Type::Attrs(Type::Builtin(_) | Type::Submodule(_)) => "a set of named blocks",
            Type::Attrs(_) | Type::LazyAttrs(_) | Type::Builtin(_) | Type::Submodule(_) => "a set",
            Type::Either([left, right]) => return format!("{} or {}", left.describe(ev), right.describe(ev)),
            Type::Whole(Strategy::Function(_)) => "a function",
            Type::Whole(Strategy::Imports(_)) => "a module",
            Type::Whole(Strategy::Tagged(sets)) => {
                let mut tags: Vec<_> = sets.iter().flat_map(Attrs::names).collect();
                tags.sort_unstable();
                tags.dedup();
                return format!("a set with just one of `{}`", tags.join("`, `"));
            }
            _ => {
                return self
                    .description(ev)
                    .map_or("another value".to_owned(), |text| format!("a value of type `{text}`"));
            }
        };
        phrase.to_owned()
    }

    /// How `lib.types` describes a type that a user wrote.
    pub fn description(self, ev: &Eval<'a>) -> Option<&'a str> {
        self.written_field(ev, "description")?.as_text()
    }

    /// The values of an enumeration that a user wrote.
    pub fn choices(self, ev: &Eval<'a>) -> Vec<Value<'a>> {
        match (self.written_field(ev, "__values").and_then(Value::as_list), self.shape(ev)) {
            (Some(values), _) => values.items.iter().filter_map(|&item| ev.force(item).ok()).collect(),
            (_, Ok(Type::NullOr(inner) | Type::Unique(inner))) => inner.choices(ev),
            (_, Ok(Type::Either(sides))) => {
                ev.nested(Span::NONE, || Ok(sides.map(|side| side.choices(ev)).concat())).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a type that a user wrote is a submodule, or is built around one.
    pub(super) fn has_modules(self, ev: &Eval<'a>) -> bool {
        self.written_field(ev, "getSubModules").is_some_and(|modules| !modules.is_null())
    }

    pub(super) fn written_field(self, ev: &Eval<'a>, name: &str) -> Option<Value<'a>> {
        let Type::Written(written) = self else { return None };
        ev.field(ev.attrs(written.value).ok()?, name).ok()?
    }

    /// The type as `options.<name>.type` gives it.
    pub(super) fn value(self, ev: &Eval<'a>) -> Res<'a> {
        let around = |name, inner: &[Type<'a>]| {
            let values = inner.iter().map(|ty| ev.nested(Span::NONE, || ty.value(ev)));
            call_types(ev, name, &values.collect::<Res<'a, Vec<_>>>()?)
        };
        match self {
            Type::Written(written) => ev.force(written.value),
            Type::Str => around("str", &[]),
            Type::Int => around("int", &[]),
            Type::Unsigned => call(ev, &["types", "ints", "unsigned"], &[]),
            Type::Bool => around("bool", &[]),
            Type::Anything => around("anything", &[]),
            Type::Whole(Strategy::Guess) => around("unspecified", &[]),
            Type::NullOr(&inner) => around("nullOr", &[inner]),
            Type::Unique(&inner) => around("uniq", &[inner]),
            Type::List(&inner) => around("listOf", &[inner]),
            Type::Attrs(&inner) => around("attrsOf", &[inner]),
            Type::LazyAttrs(&inner) => around("lazyAttrsOf", &[inner]),
            Type::Whole(Strategy::Function(&result)) => around("functionTo", &[result]),
            Type::Either(sides) => around("either", sides),
            Type::Builtin(builtin) => Ok(builtin.value(ev)),
            Type::Submodule(submodule @ Submodule { builtin: None, .. }) => {
                call_types(ev, "submoduleWith", &[submodule.settings(ev)])
            }
            _ => Err(ev.outside("the type of an option", Span::NONE)),
        }
    }

    pub(super) fn submodule(self) -> Option<Submodule<'a>> {
        match self {
            Type::Builtin(builtin) => Some(Submodule::of(builtin)),
            Type::Submodule(submodule) => Some(*submodule),
            _ => None,
        }
    }
}

//! Option types: the host's own, and those that users build with `lib.types`.

use std::cell::OnceCell;

use super::{Declaration, collect::Import, configuration::System, definitions::tag, memo::Memo};
use crate::{
    Fault, Span,
    eval::{Attrs, Eval, Kind, Res, Stop, Thunk, Value},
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
    Imports,
    /// Equal values, which then go through a function.
    EqualThen(Thunk<'a>),
    /// Functions whose results have the type.
    Function(&'a Type<'a>),
    /// A set with one of these options.
    Tagged(&'a Attrs<'a>),
    Types,
    Custom(Thunk<'a>),
}

/// A submodule type that the host declares. Modules reach it, and add to it, as `_module.types.<name>`.
pub struct BuiltinType<'a> {
    pub name: &'a str,
    /// Sorted by name. Set after creation, since the types refer to each other.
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
}

pub struct Written<'a> {
    value: Thunk<'a>,
    /// How many modules nixpkgs has wrapped around a submodule's own, which decides the order of lists.
    wrappers: u8,
    system: &'a System<'a>,
    shape: Memo<'a, Type<'a>>,
}

impl<'a> Submodule<'a> {
    pub(super) fn of(builtin: &'a BuiltinType<'a>) -> Submodule<'a> {
        Submodule { builtin: Some(builtin), modules: &[], special_args: None, shorthand: true }
    }

    /// The type with one module, which only declares `options`.
    pub(super) fn declaring(ev: &Eval<'a>, options: Thunk<'a>) -> Submodule<'a> {
        let def = super::Def::nameless(ev.ready(ev.record([("options", options)])));
        let modules = ev.alloc_slice([Import { def, wrappers: 1, shorthand: false }]);
        Submodule { builtin: None, modules, special_args: None, shorthand: true }
    }
}

impl<'a> BuiltinType<'a> {
    /// The type as a Nix value.
    pub(super) fn value(&'a self, ev: &Eval<'a>) -> Value<'a> {
        let text = |text| ev.ready(ev.borrowed_string(text));
        let check = ev.native(1, |ev, call| Ok(is_module(ev.force(call.args[0])?).into()));
        let fields = [
            ("_type", "option-type"),
            ("name", "submodule"),
            ("description", "submodule"),
            ("__merge", "builtin"),
            ("__name", self.name),
        ];
        let fields =
            fields.map(|(name, value)| (name, text(value))).into_iter().chain([("check", ev.ready(check))]);
        let fields = fields.map(|(name, value)| crate::eval::Attr::new(name, value));
        ev.new_attrs(fields, Some(ev.unknown(crate::eval::Cause::NewerLibrary, Span::NONE)))
    }
}

fn is_module(value: Value<'_>) -> bool {
    match value.kind {
        Kind::Str(string) => string.text.starts_with(['/', crate::eval::HOLE]),
        kind => matches!(kind, Kind::Attrs(_) | Kind::Lambda(..) | Kind::Native(_) | Kind::Path(_)),
    }
}

impl<'a> Type<'a> {
    pub(super) fn written(ev: &Eval<'a>, system: &'a System<'a>, value: Thunk<'a>, wrappers: u8) -> Type<'a> {
        Type::Written(ev.alloc(Written { value, wrappers, system, shape: Memo::new() }))
    }

    /// The type's structure, which is never [`Type::Written`].
    pub fn shape(self, ev: &Eval<'a>) -> Res<'a, Type<'a>> {
        let Type::Written(written) = self else { return Ok(self) };
        written.shape.get(ev, "an option's type depends on the option", || written.decode(ev))
    }

    /// Whether the outermost layer of `value` fits.
    pub(super) fn accepts(self, ev: &Eval<'a>, value: Value<'a>) -> Res<'a, bool> {
        Ok(match self {
            Type::Str => matches!(value.kind, Kind::Str(_)),
            Type::Int => matches!(value.kind, Kind::Int(_)),
            Type::Unsigned => matches!(value.kind, Kind::Int(0..)),
            Type::Bool => matches!(value.kind, Kind::Bool(_)),
            Type::NullOr(inner) => value.is_null() || inner.accepts(ev, value)?,
            Type::List(_) => value.as_list().is_some(),
            Type::Attrs(_) | Type::LazyAttrs(_) => value.as_attrs().is_some(),
            Type::Builtin(_) | Type::Submodule(_) => is_module(value),
            Type::Unique(inner) => inner.accepts(ev, value)?,
            Type::Either([first, second]) | Type::Coerced([first, second], _) => {
                first.accepts(ev, value)? || second.accepts(ev, value)?
            }
            Type::Anything | Type::Whole(_) | Type::Opaque(_) => true,
            Type::Written(written) => {
                let check = ev.attribute(written.set(ev)?, "check", written.value.span())?;
                let verdict = ev.apply(check, &[ev.ready(value)], written.value.span())?;
                ev.bool(ev.ready(verdict))?
            }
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
            Type::Either(_) => {
                let choices: Vec<_> = self.choices(ev).into_iter().filter_map(Value::literal).collect();
                return format!("one of `{}`", choices.join("`, `"));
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

    fn written_field(self, ev: &Eval<'a>, name: &str) -> Option<Value<'a>> {
        let Type::Written(written) = self else { return None };
        ev.field(ev.attrs(written.value).ok()?, name).ok()?
    }

    /// The type as `options.<name>.type` gives it.
    pub(super) fn value(self, ev: &Eval<'a>) -> Res<'a> {
        match self {
            Type::Written(written) => ev.force(written.value),
            Type::Whole(Strategy::Guess) => {
                let types = ev.force(ev.attribute(ev.force(ev.lib())?, "types", Span::NONE)?)?;
                ev.force(ev.attribute(types, "unspecified", Span::NONE)?)
            }
            _ => Err(ev.outside("the type of an option", Span::NONE)),
        }
    }

    /// The name that nixpkgs compares in order to tell whether two types combine, if it is known.
    fn family(self, ev: &Eval<'a>) -> Option<&'a str> {
        match self {
            Type::Str => Some("str"),
            Type::Int | Type::Unsigned => Some("int"),
            Type::Bool => Some("bool"),
            Type::NullOr(_) => Some("nullOr"),
            Type::List(_) => Some("listOf"),
            Type::Attrs(_) => Some("attrsOf"),
            Type::Builtin(_) | Type::Submodule(_) => Some("submodule"),
            _ => self.written_field(ev, "__family")?.as_text(),
        }
    }

    /// The type of an option that is declared with both `self` and `later`.
    pub(super) fn join(self, ev: &Eval<'a>, later: Type<'a>) -> Res<'a, Type<'a>> {
        if let Some((a, b)) = self.family(ev).zip(later.family(ev)).filter(|(a, b)| a != b) {
            let message = format!(
                "this option is declared both with `{a}` and with `{b}`; use one type, or leave `type` out of one declaration"
            );
            return Err(ev.error(Fault::BadModule, Span::NONE, message));
        }
        let inner = |a: &Type<'a>, b: &Type<'a>| {
            ev.nested(Span::NONE, || a.join(ev, *b)).map(|joined| ev.alloc(joined))
        };
        let (first, second) = (self.shape(ev)?, later.shape(ev)?);
        Ok(match (first, second, first.submodule().zip(second.submodule())) {
            (Type::NullOr(a), Type::NullOr(b), _) => Type::NullOr(inner(a, b)?),
            (Type::List(a), Type::List(b), _) => Type::List(inner(a, b)?),
            (Type::Attrs(a), Type::Attrs(b), _) => Type::Attrs(inner(a, b)?),
            (Type::LazyAttrs(a), Type::LazyAttrs(b), _) => Type::LazyAttrs(inner(a, b)?),
            (.., Some((a, b))) => Type::Submodule(ev.alloc(Submodule {
                builtin: a.builtin.or(b.builtin),
                modules: ev.alloc_slice(b.modules.iter().chain(a.modules).copied()),
                special_args: a.special_args.or(b.special_args),
                shorthand: a.shorthand,
            })),
            // Two enumerations add up.
            _ if later.family(ev) == Some("enum") => Type::Either(ev.alloc([self, later])),
            _ => self,
        })
    }

    pub(super) fn submodule(self) -> Option<Submodule<'a>> {
        match self {
            Type::Builtin(builtin) => Some(Submodule::of(builtin)),
            Type::Submodule(submodule) => Some(*submodule),
            _ => None,
        }
    }
}

impl<'a> Written<'a> {
    fn set(&self, ev: &Eval<'a>) -> Res<'a> {
        let value = ev.force(self.value)?;
        if tag(ev, value) == Some("option-type") {
            return Ok(value);
        }
        if let Some(why) = value.as_attrs().and_then(|attrs| attrs.open) {
            return Err(Stop::Unknown(why));
        }
        let advice = if value.is_callable() { "; it lacks an argument" } else { "" };
        Err(ev.error(
            Fault::BadModule,
            self.value.span(),
            format!("expected a type from `lib.types`, found {value}{advice}"),
        ))
    }

    fn decode(&self, ev: &Eval<'a>) -> Res<'a, Type<'a>> {
        let (value, span) = (self.set(ev)?, self.value.span());
        let attrs: &Attrs<'a> = ev.as_attrs(value, span)?;
        let part = |name| ev.attribute(value, name, span);
        let nested = |name, wrappers| {
            let inner = ev.attribute(ev.force(part("nestedTypes")?)?, name, span)?;
            Ok(Type::written(ev, self.system, inner, wrappers))
        };
        let element = || nested("elemType", self.wrappers).map(|ty| ev.alloc(ty));
        let overridden = attrs.get("merge").is_some_and(|merge| merge.key.is_written());
        let kind = ev.field(attrs, "__merge")?.and_then(Value::as_text).filter(|_| !overridden);
        Ok(match kind.unwrap_or("custom") {
            "equal" => Type::Whole(Strategy::Equal),
            "equalThen" => Type::Whole(Strategy::EqualThen(part("__finish")?)),
            "function" => Type::Whole(Strategy::Function(element()?)),
            "tagged" => Type::Whole(Strategy::Tagged(ev.attrs(part("nestedTypes")?)?)),
            "optionType" => Type::Whole(Strategy::Types),
            "default" => Type::Whole(Strategy::Guess),
            "one" => Type::Whole(Strategy::One),
            "attrs" => Type::Whole(Strategy::Update),
            "or" => Type::Whole(Strategy::Or),
            "separated" => Type::Whole(Strategy::Separated(ev.text(part("__separator")?)?)),
            "deferredModule" => Type::Whole(Strategy::Imports),
            "custom" => Type::Whole(Strategy::Custom(part("merge")?)),
            "anything" => Type::Anything,
            "list" => Type::List(element()?),
            "attrsOf" => Type::Attrs(element()?),
            "lazyAttrsOf" => Type::LazyAttrs(element()?),
            "nullOr" => Type::NullOr(element()?),
            "unique" => Type::Unique(element()?),
            "either" => Type::Either(ev.alloc([nested("left", 0)?, nested("right", 0)?])),
            "coerced" => Type::Coerced(
                ev.alloc([nested("coercedType", 0)?, nested("finalType", self.wrappers)?]),
                part("__coerce")?,
            ),
            "submodule" => {
                let modules = ev.list(part("getSubModules")?)?.closed()?.iter();
                Type::Submodule(ev.alloc(Submodule {
                    builtin: None,
                    modules: ev.alloc_slice(modules.map(|&module| Import {
                        def: super::Def::nameless(module),
                        wrappers: self.wrappers,
                        shorthand: false,
                    })),
                    special_args: Some(part("__specialArgs")?),
                    shorthand: ev.bool(part("__shorthand")?)?,
                }))
            }
            "builtin" => self
                .system
                .builtin(ev.text(part("__name")?)?)
                .map_or(Type::Opaque("another configuration's type"), Type::Builtin),
            _ => Type::Opaque("an option type that is not modelled"),
        })
    }
}

//! Reads the types that modules write: those of the built-in `lib.types`, and those of a real nixpkgs.

use super::{
    Def, Type,
    collect::Import,
    configuration::System,
    definitions::tag,
    memo::Memo,
    types::{Strategy, Submodule},
};
use crate::{
    Fault, FileId,
    eval::{Attrs, Eval, Res, Stop, Thunk, Value},
};

pub struct Written<'a> {
    pub(super) value: Thunk<'a>,
    /// How many modules nixpkgs has wrapped around a submodule's own, which decides the order of lists.
    wrappers: u8,
    pub(super) system: &'a System<'a>,
    shape: Memo<'a, Type<'a>>,
}

impl<'a> Type<'a> {
    pub(super) fn written(ev: &Eval<'a>, system: &'a System<'a>, value: Thunk<'a>, wrappers: u8) -> Type<'a> {
        Type::Written(ev.alloc(Written { value, wrappers, system, shape: Memo::new() }))
    }
}

impl<'a> Written<'a> {
    pub(super) fn shape(&self, ev: &Eval<'a>) -> Res<'a, Type<'a>> {
        self.shape.get(ev, "an option's type depends on the option", || self.decode(ev))
    }

    /// The type `value`, in the place of this one.
    pub(super) fn replaced(&self, ev: &Eval<'a>, value: Thunk<'a>) -> Type<'a> {
        Type::written(ev, self.system, value, self.wrappers)
    }

    pub(super) fn accepts(&self, ev: &Eval<'a>, value: Value<'a>) -> Res<'a, bool> {
        let span = self.value.span();
        let check = |ty| {
            let verdict = ev.apply(ev.attribute(ty, "check", span)?, &[ev.ready(value)], span)?;
            ev.bool(ev.ready(verdict))
        };
        Ok(check(self.set(ev)?)? || self.rebuilt(ev).map_or(Ok(false), check)?)
    }

    /// nixpkgs builds an option's type anew around its submodule, which loses a check that was added to it.
    fn rebuilt(&self, ev: &Eval<'a>) -> Option<Value<'a>> {
        let attrs = ev.attrs(self.value).ok().filter(|_| self.wrappers > 0)?;
        let modules = ev.field(attrs, "getSubModules").ok()?.filter(|modules| !modules.is_null())?;
        let rebuilt = ev.apply(attrs.get("substSubModules")?.value, &[ev.ready(modules)], self.value.span());
        rebuilt.ok().filter(|ty| !ty.is_null())
    }

    /// The file of the real `lib` that made the type, unless the built-in one did.
    pub(super) fn library(&self, ev: &Eval<'a>) -> Option<FileId> {
        let attrs = ev.attrs(self.value).ok()?;
        let key = attrs.get("_type")?.key;
        (key.is_written() && attrs.get("functor").is_some()).then_some(key.file)
    }

    /// The `placeholder` of `attrsWith`.
    pub(super) fn placeholder(&self, ev: &Eval<'a>) -> Option<&'a str> {
        let is_real = self.library(ev).is_some();
        let path: &[_] = if is_real { &["functor", "payload", "placeholder"] } else { &["__placeholder"] };
        let field = |set: Value<'a>, name: &&str| ev.field(set.as_attrs()?, name).ok()?;
        path.iter().try_fold(self.set(ev).ok()?, field)?.as_text()
    }

    pub(super) fn set(&self, ev: &Eval<'a>) -> Res<'a> {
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

    /// What `__merge` would be, for a standard type of a real `lib` that merges alike in all its versions.
    fn standard_merge(&self, ev: &Eval<'a>, attrs: &Attrs<'a>) -> Option<&'a str> {
        let (library, name) = (self.library(ev)?, ev.field(attrs, "name").ok()??);
        // Otherwise other code made or changed it.
        if name.span.file != library || attrs.get("merge")?.key.file != library {
            return None;
        }
        match name.as_text()? {
            name @ ("attrsOf" | "lazyAttrsOf" | "nullOr" | "either" | "submodule" | "deferredModule") => {
                Some(name)
            }
            "functionTo" => Some("function"),
            "listOf" => Some("list"),
            _ => {
                let family = ev.field(ev.attrs(attrs.get("functor")?.value).ok()?, "name").ok()??;
                matches!(family.as_text()?, "bool" | "enum" | "float" | "int" | "str").then_some("equal")
            }
        }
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
        let modules = || {
            let import =
                |&module| Import { def: Def::nameless(module), wrappers: self.wrappers, shorthand: false };
            Ok(ev.alloc_slice(ev.list(part("getSubModules")?)?.closed()?.iter().map(import)))
        };
        let overridden = attrs.get("merge").is_some_and(|merge| merge.key.is_written());
        let kind = ev.field(attrs, "__merge")?.and_then(Value::as_text).filter(|_| !overridden);
        Ok(match kind.or_else(|| self.standard_merge(ev, attrs)).unwrap_or("custom") {
            "equal" => Type::Whole(Strategy::Equal),
            "equalThen" => Type::Whole(Strategy::EqualThen(part("__finish")?)),
            "function" => Type::Whole(Strategy::Function(element()?)),
            "tagged" => Type::Whole(Strategy::Tagged(std::slice::from_ref(ev.attrs(part("nestedTypes")?)?))),
            "optionType" => Type::Whole(Strategy::Types),
            "default" => Type::Whole(Strategy::Guess),
            "one" => Type::Whole(Strategy::One),
            "attrs" => Type::Whole(Strategy::Update),
            "or" => Type::Whole(Strategy::Or),
            "separated" => Type::Whole(Strategy::Separated(ev.text(part("__separator")?)?)),
            "deferredModule" => Type::Whole(Strategy::Imports(modules()?)),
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
                let settings = match kind {
                    Some(_) => ev.attrs(part("__settings")?)?,
                    None => ev.attrs(ev.attribute(ev.force(part("functor")?)?, "payload", span)?)?,
                };
                let shorthand = ev.field(settings, "shorthandOnlyDefinesConfig")?.filter(|it| !it.is_null());
                Type::Submodule(ev.alloc(Submodule {
                    builtin: None,
                    modules: modules()?,
                    special_args: settings.get("specialArgs").map(|attr| attr.value),
                    shorthand: shorthand.map_or(Ok(false), |flag| ev.bool(ev.ready(flag)))?,
                    class: ev.field(settings, "class")?.and_then(Value::as_text),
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

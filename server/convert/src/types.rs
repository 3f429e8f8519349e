//! What is known of a value's type. HCL converts between types by itself, and Nix must be told where to.

use std::collections::BTreeMap;

use schema::Type;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Ty {
    #[default]
    Any,
    Null,
    Str,
    Bool,
    Int,
    /// Whole or not.
    Number,
    Duration,
    List(Box<Ty>),
    /// A sorted list without repeats, whose elements are also its keys.
    Set(Box<Ty>),
    Map(Box<Ty>),
    Object(BTreeMap<String, Ty>),
}

impl Ty {
    pub(crate) fn of_option(ty: &Type) -> Ty {
        match ty {
            Type::Str => Ty::Str,
            Type::Bool => Ty::Bool,
            Type::Int(_) => Ty::Int,
            Type::Duration => Ty::Duration,
            Type::List(element) => Ty::of_option(element).list(),
            Type::Map(element) => Ty::of_option(element).map(),
            Type::Any | Type::Block(_) => Ty::Any,
        }
    }

    pub(crate) fn list(self) -> Ty {
        Ty::List(Box::new(self))
    }

    pub(crate) fn map(self) -> Ty {
        Ty::Map(Box::new(self))
    }

    /// The type that covers all of `types`.
    pub(crate) fn common<'t>(types: impl IntoIterator<Item = &'t Ty>) -> Ty {
        types.into_iter().fold(Ty::Null, |common, ty| match (&common, ty) {
            (Ty::Null, _) => ty.clone(),
            _ if common == *ty => common,
            (Ty::Int | Ty::Number, Ty::Int | Ty::Number) => Ty::Number,
            (Ty::List(_), Ty::List(none)) if **none == Ty::Null => common,
            (Ty::List(a), Ty::List(b)) => Ty::common([&**a, b]).list(),
            (Ty::Map(_) | Ty::Object(_), Ty::Map(_) | Ty::Object(_)) => {
                Ty::common([&common.element(), &ty.element()]).map()
            }
            _ => Ty::Any,
        })
    }

    pub(crate) fn element(&self) -> Ty {
        match self {
            Ty::List(element) | Ty::Set(element) | Ty::Map(element) => (**element).clone(),
            Ty::Object(members) => Ty::common(members.values()),
            _ => Ty::Any,
        }
    }

    pub(crate) fn member(&self, name: &str) -> Ty {
        match self {
            Ty::Object(members) => members.get(name).cloned().unwrap_or_default(),
            _ => self.element(),
        }
    }

    /// Whether a value of this type needs no conversion to be a `wanted`.
    pub(crate) fn fits(&self, wanted: &Ty) -> bool {
        match (self, wanted) {
            (Ty::Null, _) | (_, Ty::Any) | (Ty::Int, Ty::Number | Ty::Duration) => true,
            (Ty::List(own) | Ty::Set(own), Ty::List(element)) => own.fits(element),
            (Ty::Map(own), Ty::Map(element)) => own.fits(element),
            // HCL drops the members that an object type does not name.
            (Ty::Object(own), Ty::Object(named)) if own.keys().any(|name| !named.contains_key(name)) => false,
            (Ty::Object(own), Ty::Map(_) | Ty::Object(_)) => {
                own.iter().all(|(name, ty)| ty.fits(&wanted.member(name)))
            }
            _ => self == wanted,
        }
    }

    /// Locals that each use the one before twice would double the type at every step.
    pub(crate) fn bounded(self) -> Ty {
        if self.size() > 256 { Ty::Any } else { self }
    }

    fn size(&self) -> usize {
        1 + match self {
            Ty::List(element) | Ty::Set(element) | Ty::Map(element) => element.size(),
            Ty::Object(members) => members.values().map(Ty::size).sum(),
            _ => 0,
        }
    }

    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Ty::Any => "a value",
            Ty::Null => "null",
            Ty::Str => "a string",
            Ty::Bool => "a bool",
            Ty::Int => "a whole number",
            Ty::Number => "a number",
            Ty::Duration => "a duration",
            Ty::List(_) | Ty::Set(_) => "a list",
            Ty::Map(_) | Ty::Object(_) => "a map",
        }
    }
}

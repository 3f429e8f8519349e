//! The type of an option that is declared more than once.

use super::{
    Type,
    collect::Import,
    library::call_types,
    types::{Strategy, Submodule},
    written::Written,
};
use crate::{
    Fault, Span,
    eval::{Eval, Res, Stop, Thunk},
};

/// Only a type that contains itself is nested deeper, and versions of nixpkgs differ on those.
const DEEPEST: u32 = 64;

impl<'a> Type<'a> {
    /// The type of an option that is declared with both `self` and `later`.
    pub(super) fn join(self, ev: &Eval<'a>, later: Type<'a>) -> Res<'a, Type<'a>> {
        join(ev, self, later, 0)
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
            Type::LazyAttrs(_) => Some("lazyAttrsOf"),
            Type::Either(_) => Some("either"),
            Type::Builtin(_) | Type::Submodule(_) => Some("submodule"),
            _ => self.written_field(ev, "__family")?.as_text(),
        }
    }

    /// The type without what `addCheck` or `//` changed, which a second declaration drops.
    fn base(self, ev: &Eval<'a>) -> Type<'a> {
        match (self, self.written_field(ev, "__base")) {
            (Type::Written(written), Some(base)) => written.replaced(ev, ev.ready(base)),
            _ => self,
        }
    }
}

fn join<'a>(ev: &Eval<'a>, earlier: Type<'a>, later: Type<'a>, depth: u32) -> Res<'a, Type<'a>> {
    ev.step(Span::NONE)?;
    if depth > DEEPEST {
        return Err(not_modelled(ev));
    }
    let families = earlier.family(ev).zip(later.family(ev));
    if let Some((a, b)) = families.filter(|(a, b)| a != b) {
        return Err(refuse(ev, &format!("both with `{a}` and with `{b}`")));
    }
    let (earlier, later) = (earlier.base(ev), later.base(ev));
    let inner = |a: &Type<'a>, b: &Type<'a>| join(ev, *a, *b, depth + 1).map(|joined| ev.alloc(joined));
    let (first, second) = (earlier.shape(ev)?, later.shape(ev)?);
    if let Some((a, b)) = first.submodule().zip(second.submodule()) {
        return Ok(Type::Submodule(ev.alloc(submodules(ev, a, b)?)));
    }
    Ok(match (first, second) {
        (Type::NullOr(a), Type::NullOr(b)) => Type::NullOr(inner(a, b)?),
        (Type::Unique(a), Type::Unique(b)) => Type::Unique(inner(a, b)?),
        (Type::List(a), Type::List(b)) => Type::List(inner(a, b)?),
        (Type::Attrs(a), Type::Attrs(b)) => named(ev, [earlier, later], Type::Attrs(inner(a, b)?))?,
        (Type::LazyAttrs(a), Type::LazyAttrs(b)) => {
            named(ev, [earlier, later], Type::LazyAttrs(inner(a, b)?))?
        }
        (Type::Either([a, c]), Type::Either([b, d])) => {
            Type::Either(ev.alloc([*inner(a, b)?, *inner(c, d)?]))
        }
        (Type::Coerced(..), Type::Coerced(..)) => return Err(refuse(ev, "twice with `coercedTo`")),
        (Type::Whole(Strategy::Function(a)), Type::Whole(Strategy::Function(b))) => {
            Type::Whole(Strategy::Function(inner(a, b)?))
        }
        (Type::Whole(Strategy::Tagged(a)), Type::Whole(Strategy::Tagged(b))) => {
            Type::Whole(Strategy::Tagged(ev.alloc_slice(a.iter().chain(b).copied())))
        }
        (Type::Whole(Strategy::Imports(a)), Type::Whole(Strategy::Imports(b))) => {
            Type::Whole(Strategy::Imports(modules(ev, a, b)))
        }
        _ => match (earlier, later, families) {
            (Type::Unsigned, ..) => Type::Int,
            (Type::Str | Type::Int | Type::Bool | Type::Anything, ..) => earlier,
            (Type::Written(a), Type::Written(b), Some(("enum", _))) => enumerations(ev, a, b)?,
            (Type::Written(_), Type::Written(_), Some(_)) => earlier,
            (Type::Written(a), Type::Written(b), None) => by_real_library(ev, a, b)?,
            _ => return Err(not_modelled(ev)),
        },
    })
}

fn submodules<'a>(ev: &Eval<'a>, a: Submodule<'a>, b: Submodule<'a>) -> Res<'a, Submodule<'a>> {
    if let Some((a, b)) = a.class.zip(b.class).filter(|(a, b)| a != b) {
        return Err(refuse(ev, &format!("with both the class `{a}` and the class `{b}`")));
    }
    if a.shorthand != b.shorthand {
        return Err(refuse(ev, "with submodules that differ in `shorthandOnlyDefinesConfig`"));
    }
    let both = |(a, b): (Thunk<'a>, Thunk<'a>)| {
        ev.lazy(move |ev| {
            let (a, b) = (ev.or_open_attrs(ev.force(a), a.span())?, ev.or_open_attrs(ev.force(b), b.span())?);
            match a.entries.iter().find(|attr| b.get(attr.name).is_some()) {
                Some(twice) => {
                    let how = format!("twice with the special argument `{}`", twice.name);
                    Err(refuse(ev, &how).or_at(twice.key))
                }
                None => Ok(ev.new_attrs(a.entries.iter().chain(b.entries).copied(), a.open.or(b.open))),
            }
        })
    };
    Ok(Submodule {
        builtin: a.builtin.or(b.builtin),
        modules: modules(ev, a.modules, b.modules),
        special_args: a.special_args.zip(b.special_args).map(both).or(a.special_args).or(b.special_args),
        shorthand: a.shorthand,
        class: a.class.or(b.class),
    })
}

/// Where nixpkgs wraps the modules of a declaration, it also puts the later ones first.
fn modules<'a>(ev: &Eval<'a>, earlier: &[Import<'a>], later: &[Import<'a>]) -> &'a [Import<'a>] {
    let is_wrapped = later.iter().any(|import| import.wrappers > 0);
    let (first, second) = if is_wrapped { (later, earlier) } else { (earlier, later) };
    ev.alloc_slice(first.iter().chain(second).copied())
}

/// `joined`, with the `placeholder` of `attrsWith` if one of `sets` has its own.
fn named<'a>(ev: &Eval<'a>, sets: [Type<'a>; 2], joined: Type<'a>) -> Res<'a, Type<'a>> {
    let own = sets.map(|set| match set {
        Type::Written(written) => Some((written, written.placeholder(ev).filter(|&name| name != "name")?)),
        _ => None,
    });
    let (written, placeholder) = match own {
        [Some((_, a)), Some((_, b))] if a != b => {
            return Err(refuse(ev, &format!("with both the placeholder `{a}` and the placeholder `{b}`")));
        }
        [Some(own), _] | [_, Some(own)] => own,
        [None, None] => return Ok(joined),
    };
    let (Type::Attrs(element) | Type::LazyAttrs(element)) = joined else { return Ok(joined) };
    // The host's types have no value once modules add to them, and no placeholder either.
    let Ok(element) = element.value(ev) else { return Ok(joined) };
    let settings = ev.record([
        ("elemType", ev.ready(element)),
        ("lazy", ev.ready(matches!(joined, Type::LazyAttrs(_)))),
        ("placeholder", ev.ready(ev.borrowed_string(placeholder))),
    ]);
    Ok(Type::written(ev, written.system, ev.ready(call_types(ev, "attrsWith", &[settings])?), 0))
}

fn enumerations<'a>(ev: &Eval<'a>, a: &Written<'a>, b: &Written<'a>) -> Res<'a, Type<'a>> {
    let values = |written: &Written<'a>| ev.list(ev.attribute(written.set(ev)?, "__values", Span::NONE)?);
    let (first, second) = (values(a)?, values(b)?);
    let all = ev.new_list(first.items.iter().chain(second.items).copied(), first.open.or(second.open));
    let distinct = super::library::call(ev, &["unique"], &[all])?;
    Ok(a.replaced(ev, ev.ready(call_types(ev, "enum", &[distinct])?)))
}

/// Asks the real `lib` that made both types.
fn by_real_library<'a>(ev: &Eval<'a>, a: &Written<'a>, b: &Written<'a>) -> Res<'a, Type<'a>> {
    if a.library(ev).is_none() || a.library(ev) != b.library(ev) {
        return Err(not_modelled(ev));
    }
    let part = |written: &Written<'a>, name| ev.attribute(written.set(ev)?, name, written.value.span());
    let joined = ev.apply(part(a, "typeMerge")?, &[part(b, "functor")?], b.value.span())?;
    if joined.is_null() {
        return Err(refuse(ev, "with two types that do not combine"));
    }
    let joined = a.replaced(ev, ev.ready(joined));
    // nixpkgs would go on to reorder the modules.
    if joined.has_modules(ev) { Err(not_modelled(ev)) } else { Ok(joined) }
}

fn refuse<'a>(ev: &Eval<'a>, how: &str) -> Stop<'a> {
    let message =
        format!("this option is declared {how}; use one type, or leave `type` out of one declaration");
    ev.error(Fault::BadModule, Span::NONE, message)
}

fn not_modelled<'a>(ev: &Eval<'a>) -> Stop<'a> {
    ev.outside("a merge of types", Span::NONE)
}

//! Option declarations: the host's, those that modules make with `mkOption`, and both at once.

use super::{
    Instance, Type,
    configuration::System,
    definitions::tag,
    memo::Memo,
    types::{Strategy, Submodule},
};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Eval, Kind, OPTION_ARGUMENTS, Res, Stop, Thunk, Unknown},
};

/// All that is declared under one name.
pub struct Declaration<'a> {
    pub name: &'a str,
    builtin: Option<&'a OptionDeclaration<'a>>,
    written: Option<&'a WrittenDeclarations<'a>>,
    /// Whether only the host declares it, and it is null if nothing defines it.
    pub(super) is_plainly_optional: bool,
}

struct WrittenDeclarations<'a> {
    attrs: &'a [Attr<'a>],
    system: &'a System<'a>,
    /// Looked at only on demand, because what is declared under one name may depend on the value of another.
    resolved: Memo<'a, Declared<'a>>,
}

#[derive(Clone, Copy)]
pub enum Declared<'a> {
    Option(&'a OptionDeclaration<'a>),
    /// A set of further declarations, sorted by name, and why there may be more.
    Group(&'a [Declaration<'a>], Option<&'a Unknown<'a>>),
}

#[derive(Clone, Copy)]
pub struct OptionDeclaration<'a> {
    pub ty: Type<'a>,
    pub fallback: Fallback<'a>,
    /// The arguments of `mkOption`, for an option that a module declares.
    pub written: Option<&'a Attrs<'a>>,
}

/// An option's value when nothing defines it.
#[derive(Clone, Copy)]
pub enum Fallback<'a> {
    Required,
    Null,
    /// The name of the attribute that holds the submodule.
    Name,
    Value(Thunk<'a>),
}

impl<'a> Fallback<'a> {
    pub(super) fn value(self, ev: &Eval<'a>, instance: &Instance<'a>) -> Option<Thunk<'a>> {
        match self {
            Fallback::Required => None,
            Fallback::Null => Some(ev.null()),
            Fallback::Name => Some(ev.ready(instance.name(ev))),
            Fallback::Value(value) => Some(value),
        }
    }
}

impl<'a> Declaration<'a> {
    pub fn builtin(ev: &Eval<'a>, name: &'a str, ty: Type<'a>, fallback: Fallback<'a>) -> Declaration<'a> {
        Declaration {
            name,
            builtin: Some(ev.alloc(OptionDeclaration { ty, fallback, written: None })),
            written: None,
            is_plainly_optional: matches!(fallback, Fallback::Null),
        }
    }

    /// Where a module declares the name, if one does.
    pub fn span(&self) -> Span {
        self.written.map_or(Span::NONE, |written| written.attrs[0].key)
    }

    /// The option, if no module adds to what the host declares.
    pub(super) fn purely_builtin(&self) -> Option<&'a OptionDeclaration<'a>> {
        self.builtin.filter(|_| self.written.is_none())
    }

    /// Whether every declaration is a `mkOption`. Unlike [`resolve`](Self::resolve), this looks at no type.
    pub(super) fn is_plainly_option(&self, ev: &Eval<'a>) -> bool {
        let is_option =
            |attr: &Attr<'a>| ev.force(attr.value).is_ok_and(|value| tag(ev, value) == Some("option"));
        self.written.is_none_or(|written| written.attrs.iter().all(is_option))
    }

    pub fn resolve(&self, ev: &Eval<'a>) -> Res<'a, Declared<'a>> {
        match (self.written, self.builtin) {
            (Some(written), _) => {
                written
                    .resolved
                    .get(ev, "an option's declaration depends on its value", || written.resolve(ev, self))
            }
            (None, option) => Ok(option.map_or(Declared::Group(&[], None), Declared::Option)),
        }
    }
}

/// The host's declarations with those of `sets` added, sorted by name.
pub(super) fn combine<'a>(
    ev: &Eval<'a>,
    system: &'a System<'a>,
    builtin: &'a [Declaration<'a>],
    sets: &[Attrs<'a>],
) -> &'a [Declaration<'a>] {
    let mut attrs: Vec<_> = sets.iter().flat_map(|set| set.entries).copied().collect();
    attrs.retain(|attr| attr.name != "_module");
    if attrs.is_empty() {
        return builtin;
    }
    attrs.sort_by_key(|attr| attr.name);
    let mut all: Vec<_> = builtin.iter().map(|host| Declaration { ..*host }).collect();
    for attrs in ev.alloc_slice(attrs).chunk_by(|a, b| a.name == b.name) {
        let (name, written) =
            (attrs[0].name, Some(ev.alloc(WrittenDeclarations { attrs, system, resolved: Memo::new() })));
        match builtin.binary_search_by_key(&name, |host| host.name) {
            Ok(index) => all[index] = Declaration { written, is_plainly_optional: false, ..all[index] },
            Err(_) => all.push(Declaration { name, builtin: None, written, is_plainly_optional: false }),
        }
    }
    all.sort_by_key(|declaration| declaration.name);
    ev.bump().alloc_slice_fill_iter(all)
}

impl<'a> WrittenDeclarations<'a> {
    fn resolve(&self, ev: &Eval<'a>, declaration: &Declaration<'a>) -> Res<'a, Declared<'a>> {
        let (mut options, mut groups) = (Vec::new(), Vec::new());
        for attr in self.attrs {
            let value = ev.force(attr.value)?;
            match (tag(ev, value), value.as_attrs()) {
                (Some("option"), Some(arguments)) => options.push((attr, arguments)),
                // As in `mkSomeOption … // { default = 1; }`.
                (None, Some(set @ &Attrs { open: Some(why), .. }))
                    if set.names().any(|name| OPTION_ARGUMENTS.contains(&name)) =>
                {
                    return Err(Stop::Unknown(why));
                }
                (None, Some(group)) => groups.push(*group),
                _ => {
                    let message = format!(
                        "`{}` is under `options`, so it must be `lib.mkOption {{ … }}`; values go under `config`",
                        attr.name
                    );
                    return Err(ev.error(Fault::BadModule, attr.key, message));
                }
            }
        }
        if options.is_empty() && declaration.builtin.is_none() {
            return Ok(Declared::Group(
                combine(ev, self.system, &[], &groups),
                groups.iter().find_map(|group| group.open),
            ));
        }

        let mut ty = declaration.builtin.map(|host| host.ty);
        let mut merged = Attrs { entries: &[], open: None };
        for (attr, arguments) in options {
            arguments.closed()?;
            let host_default = |name: &str| {
                name == "default"
                    && declaration.builtin.is_some_and(|host| !matches!(host.fallback, Fallback::Required))
            };
            let twice = |name: &&str| {
                arguments.get(name).is_some() && (merged.get(name).is_some() || host_default(name))
            };
            if let Some(name) = ["default", "description", "example", "apply"].into_iter().find(twice) {
                let message = format!(
                    "the option `{}` is already declared with a `{name}`; only one declaration may give it",
                    attr.name
                );
                return Err(ev.fail(
                    Problem::new(Fault::BadModule, attr.key, message)
                        .related(declaration.span(), "also declared here"),
                ));
            }
            if let Some(written) = arguments.get("type") {
                let written = Type::written(ev, self.system, written.value, 1);
                ty = Some(
                    ty.map_or(Ok::<_, Stop<'a>>(written), |earlier| earlier.join(ev, written))
                        .map_err(|stop| stop.or_at(attr.key))?,
                );
            }
            merged = *ev.as_attrs(ev.update(arguments, &merged), attr.key)?;
        }
        let fallback = match merged.get("default") {
            Some(default) => Fallback::Value(default.value),
            None => declaration.builtin.map_or(Fallback::Required, |host| host.fallback),
        };
        let mut ty = ty.unwrap_or(Type::Whole(Strategy::Guess));
        for group in groups {
            let Some(outer) = ty.shape(ev)?.submodule() else {
                let message = format!(
                    "`{0}` is an option whose type is not a plain submodule, so no option can be declared under it; declare `{0}` again, with a type that has the new options",
                    declaration.name
                );
                let key = group.entries.first().map_or(Span::NONE, |attr| attr.key);
                return Err(ev.error(Fault::BadModule, key.or(declaration.span()), message));
            };
            let inner = Submodule::declaring(ev, [Kind::Attrs(ev.alloc(group)).into()]);
            ty = ty.join(ev, Type::Submodule(ev.alloc(Submodule { shorthand: outer.shorthand, ..inner })))?;
        }
        Ok(Declared::Option(ev.alloc(OptionDeclaration { ty, fallback, written: Some(ev.alloc(merged)) })))
    }
}

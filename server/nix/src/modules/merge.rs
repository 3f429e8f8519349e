//! Checks an option's winning definitions against its type, and merges those that hold further options.

use smallvec::SmallVec;

use super::{
    Def, Detail, Instance, Step, Type,
    collect::Import,
    definitions::{Selection, Zipped, first_key, select, tag},
    place::Cx,
    probe, scalars,
    types::{Strategy, Submodule},
};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Eval, Kind, List, Res, Stop, Thunk, ThunkSource, Unknown, Value},
    syntax::ir::ExprKind,
};

/// A definition whose value is forced and of the right type.
#[derive(Clone, Copy)]
pub(super) struct Checked<'a> {
    pub(super) def: Def<'a>,
    pub(super) value: Value<'a>,
}

/// The value of an option that has at least one definition.
pub(super) fn merge<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Type<'a>, selection: Selection<'a>) -> Res<'a> {
    let cx = cx.shown_at(ev, selection.key());
    if cx.system.setup.exhaustive {
        selection.losers.iter().for_each(|&def| ev.journal.set_aside(ty, def, cx));
    }
    if let Some(why) = selection.contested {
        selection.winners.iter().for_each(|&def| ev.journal.set_aside(ty, def, cx));
        return Err(Stop::Unknown(why));
    }
    let mut unknown = selection.unknown;
    let mut checked = SmallVec::<[_; 2]>::new();
    for &def in selection.winners {
        // Beside a definition that may be `mkForce`, nothing is sure to count.
        let cx = Cx {
            tentative: cx.of(&def).tentative || selection.unknown.is_some_and(Unknown::is_outside),
            ..cx
        };
        match check(ev, cx, ty, def) {
            Ok(value) => checked.push(Checked { def, value }),
            Err(stop) => unknown = unknown.or(Some(cx.recover(ev, stop, def.span())?)),
        }
    }
    ev.nested(cx.place.span, || by_type(ev, cx, ty, &checked, unknown)).map_err(|stop| match stop {
        Stop::Unknown(why) => Stop::Unknown(why.written()),
        other => other,
    })
}

/// The one definition of an option, if it is a literal of the right type. Merging it could only give it back.
pub(super) fn lone_literal<'a>(ev: &Eval<'a>, ty: Type<'a>, defs: &[Def<'a>]) -> Option<Thunk<'a>> {
    let [Def { value, condition: None, .. }] = *defs else { return None };
    let (expr, _) = value.code().filter(|(expr, _)| expr.span.is_written() && ev.probe.is_none())?;
    let fits = matches!(
        (&expr.kind, if let Type::NullOr(inner) = ty { *inner } else { ty }),
        (ExprKind::Text(_), Type::Str | Type::Anything)
            | (ExprKind::Int(0..), Type::Int | Type::Unsigned | Type::Anything)
            | (ExprKind::Bool(_), Type::Bool | Type::Anything)
    );
    fits.then_some(value)
}

/// The value that `def` would give by itself.
pub(super) fn merge_alone<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Type<'a>, def: Def<'a>) -> Res<'a> {
    merge(ev, cx, ty, Selection::of(ev.alloc_slice([def])))
}

fn check<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Type<'a>, def: Def<'a>) -> Res<'a> {
    let value = ev.force(def.value)?.or_at(def.span());
    ev.journal.note_origin(def, value);
    probe::note_value(ev, cx, ty, def, value);
    // A check that cannot be decided, as on a string with unknown parts, is taken to pass.
    match ty.accepts(ev, value) {
        Ok(true) | Err(Stop::Unknown(_)) => return Ok(value),
        Ok(false) => {}
        Err(stop) => return Err(stop),
    }
    let message = match tag(ev, value) {
        Some("if" | "merge") => "a priority cannot be put around `mkIf` or `mkMerge`; write it inside, as in `mkIf c (mkDefault x)`".to_owned(),
        Some("override") => format!("`{}` is given two priorities; keep one", cx.place),
        _ => format!("`{}` takes {}, but this is {value}", cx.place, ty.describe(ev)),
    };
    let may_be_added = cx.unseen_declarations().is_some() && !ty.choices(ev).is_empty();
    Err(Stop::Unknown(Cx { tentative: cx.tentative || may_be_added, ..cx }.report(
        ev,
        Problem::new(Fault::WrongType, value.span, message),
        Detail::WrongType(def, value),
    )))
}

/// `unknown` stands for definitions that are missing from `defs`.
fn by_type<'a>(
    ev: &Eval<'a>,
    cx: Cx<'a>,
    ty: Type<'a>,
    defs: &[Checked<'a>],
    unknown: Option<&'a Unknown<'a>>,
) -> Res<'a> {
    // Nearly every option may be null, and has one definition that is not.
    let ty = match ty {
        Type::NullOr(&inner)
            if defs.iter().all(|it| it.def.condition.is_none() && !it.value.is_null())
                && !defs.is_empty() =>
        {
            inner
        }
        _ => ty,
    };
    let certain = || defs.iter().filter(|checked| checked.def.condition.is_none());
    let unsure = unknown.or(defs.iter().find_map(|checked| checked.def.condition));
    let Some(first) = certain().next() else {
        return Err(set_aside(ev, cx, ty, defs, unsure));
    };
    let whole = |strategy| match unsure {
        Some(_) => Err(set_aside(ev, cx, ty, defs, unsure)),
        None => scalars::merge(ev, cx, strategy, defs),
    };
    let all_fit =
        |ty: &Type<'a>| defs.iter().try_fold(true, |all, checked| Ok(all && ty.accepts(ev, checked.value)?));
    let inside = cx.opened(unknown);
    let merged = match ty.shape(ev)? {
        Type::Str | Type::Int | Type::Unsigned | Type::Bool => whole(Strategy::Equal),
        Type::Whole(Strategy::Tagged(tags)) if unsure.is_none() => tagged(ev, cx, tags, defs),
        Type::Whole(strategy) => whole(strategy),
        Type::NullOr(inner) if defs.iter().all(|checked| !checked.value.is_null()) => {
            by_type(ev, cx, *inner, defs, unknown)
        }
        Type::NullOr(_) => whole(Strategy::Equal),
        Type::Unique(inner) if defs.len() == 1 => by_type(ev, cx, *inner, defs, unknown),
        Type::Unique(_) => whole(Strategy::One),
        Type::Anything if defs.iter().all(|checked| is_plain_set(checked.value)) => {
            attrs(ev, inside, &Type::Anything, false, defs)
        }
        Type::Anything if defs.len() > 1 && defs.iter().all(|checked| checked.value.is_callable()) => {
            whole(Strategy::Function(&Type::Anything))
        }
        Type::Anything => whole(Strategy::Equal),
        Type::List(element) => list(ev, inside, *element, defs),
        Type::Attrs(element) => attrs(ev, inside, element, false, defs),
        Type::LazyAttrs(element) => attrs(ev, inside, element, true, defs),
        Type::Builtin(builtin) => submodule(ev, inside, Submodule::of(builtin), defs),
        Type::Submodule(modules) => submodule(ev, inside, *modules, defs),
        Type::Either([left, _]) if all_fit(left)? => {
            ev.nested(first.value.span, || by_type(ev, cx, *left, defs, unknown))
        }
        Type::Either([_, right]) if all_fit(right)? => {
            ev.nested(first.value.span, || by_type(ev, cx, *right, defs, unknown))
        }
        Type::Either(_) => whole(Strategy::One),
        Type::Coerced([from, to], convert) => {
            let mut converted = defs.to_vec();
            for Checked { def, value } in &mut converted {
                if from.accepts(ev, *value)? {
                    *value = ev.apply(convert, &[def.value], value.span)?.or_at(value.span);
                    def.value = ev.ready(*value);
                }
            }
            ev.nested(first.value.span, || by_type(ev, cx, *to, &converted, unknown))
        }
        Type::Opaque(what) => Err(ev.outside(what, cx.place.span)),
        Type::Written(_) => whole(Strategy::Equal),
    };
    Ok(merged?.or_at(first.value.span))
}

/// Says that `merged` comes of `defs`.
#[inline]
fn merged_from<'a>(ev: &Eval<'a>, cx: Cx<'a>, defs: &'a [Def<'a>], merged: Thunk<'a>) -> Thunk<'a> {
    ev.with_source(merged, || ThunkSource::Merge(ev.alloc(move |ev: &Eval<'a>| deciding(ev, cx, defs, None))))
}

/// The values that decide an option, unless definitions or their conditions are out of sight.
pub(super) fn deciding<'a>(
    ev: &Eval<'a>,
    cx: Cx<'a>,
    defs: &'a [Def<'a>],
    default: Option<Def<'a>>,
) -> Option<Vec<Thunk<'a>>> {
    let selection = select(ev, cx, defs, default).ok()?;
    if selection.condition().is_some() {
        let all = defs.iter().chain(&default).map(|def| def.condition.is_none().then_some(def.value));
        return all.collect::<Option<_>>().filter(|_| cx.open.is_none());
    }
    // An unseen module is assumed to override nothing, but it may add to a list or a set.
    let is_whole =
        |def: &Def<'a>| ev.force(def.value).is_ok_and(|it| it.as_list().is_none() && !is_plain_set(it));
    let winners =
        selection.winners.iter().map(|def| (cx.open.is_none() || is_whole(def)).then_some(def.value));
    winners.collect::<Option<Vec<_>>>().filter(|winners| !winners.is_empty())
}

fn is_plain_set(value: Value<'_>) -> bool {
    value.as_attrs().is_some_and(|attrs| attrs.get("outPath").is_none() && attrs.get("__toString").is_none())
}

/// Leaves `defs` out of a value that is unknown anyway. What is inside them is checked later.
fn set_aside<'a>(
    ev: &Eval<'a>,
    cx: Cx<'a>,
    ty: Type<'a>,
    defs: &[Checked<'a>],
    why: Option<&'a Unknown<'a>>,
) -> Stop<'a> {
    // A lone definition that is certain is what was set aside before.
    if !cx.tentative || defs.iter().any(|checked| checked.def.condition.is_some()) {
        defs.iter().for_each(|checked| ev.journal.set_aside(ty, checked.def, cx));
    }
    why.map_or_else(|| ev.outside("a definition", cx.place.span), Stop::Unknown)
}

fn list<'a>(ev: &Eval<'a>, cx: Cx<'a>, element: Type<'a>, defs: &[Checked<'a>]) -> Res<'a> {
    let (mut items, mut open) = (bumpalo::collections::Vec::new_in(ev.bump()), None);
    for (definition, checked) in defs.iter().enumerate() {
        let list = ev.as_list(checked.value, checked.def.key)?;
        open = open.or(list.open);
        items.reserve(list.items.len());
        for (entry, &item) in list.items.iter().enumerate() {
            ev.step(checked.def.key)?;
            let def = Def { name: "", value: item, ..checked.def };
            if let Some(literal) = lone_literal(ev, element, &[def]) {
                items.push(literal);
                continue;
            }
            // Nothing else can define an element, short of adding to its type.
            let cx = Cx { open: None, ..cx.enter(ev, Step::Item(definition + 1, entry + 1), item.span()) };
            let defs = ev.alloc_slice([def]);
            let selection = select(ev, cx, defs, None)?;
            if let Some(why) = selection.contested.filter(|_| !selection.winners.is_empty()) {
                open = open.or(Some(why));
                selection.winners.iter().for_each(|&def| ev.journal.set_aside(element, def, cx));
            } else if !selection.is_undefined() {
                // An element is best shown where its value is made, which may be in a helper.
                let made_at = selection
                    .winners
                    .first()
                    .and_then(|def| def.value.peek()?.ok())
                    .map_or(Span::NONE, |value| value.span);
                let cx = cx.shown_at(ev, made_at);
                items.push(merged_from(ev, cx, defs, ev.lazy(move |ev| merge(ev, cx, element, selection))));
            }
        }
    }
    Ok(Kind::List(ev.alloc(List { items: items.into_bump_slice(), open: cx.opened(open).open })).into())
}

pub(super) fn zip<'a>(ev: &Eval<'a>, defs: &[Checked<'a>]) -> Res<'a, Zipped<'a>> {
    let sets =
        defs.iter().map(|checked| Ok((*ev.as_attrs(checked.value, checked.def.key)?, checked.def.condition)));
    Ok(Zipped::new(ev, &sets.collect::<Res<'a, SmallVec<[_; 2]>>>()?))
}

/// The context in which the attribute that `defs` define merges.
pub(super) fn enter_entry<'a>(ev: &Eval<'a>, cx: Cx<'a>, zipped: Zipped<'a>, defs: &[Def<'a>]) -> Cx<'a> {
    cx.opened(zipped.open_for(defs[0].name)).enter(
        ev,
        Step::Entry(defs[0].name, zipped.defs),
        first_key(defs),
    )
}

fn attrs<'a>(ev: &Eval<'a>, cx: Cx<'a>, element: &'a Type<'a>, lazy: bool, defs: &[Checked<'a>]) -> Res<'a> {
    let zipped = zip(ev, defs)?;
    let (mut entries, mut open) = (bumpalo::collections::Vec::new_in(ev.bump()), zipped.open());
    entries.reserve(zipped.defs.len());
    for defs in zipped.by_name() {
        if let Some(value) = lone_literal(ev, *element, defs) {
            entries.push(Attr { name: defs[0].name, key: first_key(defs), value });
            continue;
        }
        let cx = enter_entry(ev, cx, zipped, defs);
        probe::note(ev, cx, Some(*element), defs, None);
        let mut key = first_key(defs);
        let value = if lazy {
            ev.lazy_merge(key, move |ev, key| {
                let selection = select(ev, cx, defs, None)?;
                if selection.is_undefined() {
                    return empty_value(ev, cx, *element);
                }
                key.set(selection.key().or(key.get()));
                merge(ev, cx, *element, selection)
            })
        } else {
            let selection = select(ev, cx, defs, None)?;
            if selection.is_undefined() {
                continue;
            }
            if selection.unknown.is_none() && selection.winners.iter().all(|def| def.condition.is_some()) {
                open = open.or(selection.contested);
                selection.winners.iter().for_each(|&def| ev.journal.set_aside(*element, def, cx));
                continue;
            }
            key = selection.key().or(key);
            ev.lazy(move |ev| merge(ev, cx, *element, selection))
        };
        entries.push(Attr { name: defs[0].name, key, value: merged_from(ev, cx, defs, value) });
    }
    Ok(ev.sorted_attrs(entries.into_bump_slice(), cx.opened(open).open))
}

/// The value of an attribute of `lazyAttrsOf` whose definitions all turned out not to apply.
fn empty_value<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Type<'a>) -> Res<'a> {
    let empty = ev.attrs(ev.attribute(ty.value(ev)?, "emptyValue", cx.place.span)?)?;
    let missing = || ev.error(Fault::MissingOption, cx.place.span, cx.place.undefined_message());
    ev.force(empty.lookup("value")?.ok_or_else(missing)?.value)
}

/// `attrTag`, which is a submodule with only the option that its definitions choose.
fn tagged<'a>(ev: &Eval<'a>, cx: Cx<'a>, sets: &'a [Attrs<'a>], defs: &[Checked<'a>]) -> Res<'a> {
    let tag = |checked: &Checked<'a>| {
        Ok(ev.as_attrs(checked.value, checked.def.key)?.closed()?.first().map_or("", |attr| attr.name))
    };
    let chosen = tag(&defs[0])?;
    for checked in defs {
        if tag(checked)? != chosen {
            return Err(scalars::conflict(ev, cx, &defs[0], checked));
        }
    }
    let options = sets.iter().rev().map(|tags| ev.new_attrs(tags.get(chosen).copied(), tags.open));
    let reversed: Vec<_> = defs.iter().rev().copied().collect();
    submodule(ev, cx, Submodule::declaring(ev, options), &reversed)
}

fn submodule<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Submodule<'a>, defs: &[Checked<'a>]) -> Res<'a> {
    let (added, unseen) = match ty.builtin {
        Some(builtin) => cx.system.additions_to(ev, builtin)?,
        None => (&[][..], cx.unseen_declarations()),
    };
    let defined = defs.iter().map(|checked| {
        let shorthand = ty.shorthand && checked.value.as_attrs().is_some();
        Import { def: checked.def, wrappers: u8::from(!shorthand), shorthand }
    });
    let modules = ev.alloc_slice(added.iter().chain(ty.modules).copied().chain(defined));
    Instance::new(ev, cx.beside_module(ev, unseen), Submodule { modules, ..ty }, unseen).checked_config(ev)
}

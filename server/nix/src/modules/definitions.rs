//! Definitions, and the properties around them: `mkIf`, `mkMerge`, priorities and order.

use smallvec::SmallVec;

use super::{Detail, place::Cx};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Stop, Thunk, Unknown, Value},
    names,
};

/// The priority of a definition without `mkOverride`. A lower number wins.
pub(super) const PLAIN: i64 = 100;
/// The priority of an option's own default.
const OPTION_DEFAULT: i64 = 1500;
/// A definition that is weaker than this never counts.
const WEAKEST: i64 = 9999;
const PLAIN_ORDER: i64 = 1000;

/// One `name = value` that defines an option.
#[derive(Clone, Copy)]
pub struct Def<'a> {
    pub name: &'a str,
    pub key: Span,
    pub value: Thunk<'a>,
    /// The unknown condition under which it applies, if any.
    pub condition: Option<&'a Unknown<'a>>,
}

impl<'a> Def<'a> {
    pub(super) fn of(attr: &Attr<'a>, condition: Option<&'a Unknown<'a>>) -> Def<'a> {
        Def { name: attr.name, key: attr.key, value: attr.value, condition }
    }

    pub(super) fn nameless(value: Thunk<'a>) -> Def<'a> {
        Def { name: "", key: value.span(), value, condition: None }
    }

    fn inner(self, value: Thunk<'a>) -> Def<'a> {
        Def { value, ..self }
    }

    fn under_condition(self, why: &'a Unknown<'a>) -> Def<'a> {
        Def { condition: self.condition.or(Some(why)), ..self }
    }

    pub(super) fn span(self) -> Span {
        self.value.span().or(self.key)
    }
}

/// The `_type` of a set that `mkIf`, `mkOption` or the like made.
pub(super) fn tag<'a>(ev: &Eval<'a>, value: Value<'a>) -> Option<&'a str> {
    let attrs = value.as_attrs()?;
    // It comes before any name in lower case, which is what most sets start with.
    attrs.entries.first().filter(|first| first.name.as_bytes().first() <= Some(&b'_'))?;
    ev.force(attrs.get("_type")?.value).ok()?.as_text()
}

/// The definitions of one option that win on priority, in their final order.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    /// Those that certainly apply, and those of the same priority that may.
    pub(super) winners: &'a [Def<'a>],
    /// The priority of the winners that certainly apply.
    pub(super) priority: i64,
    /// Those that lose, for certain or not.
    pub(super) losers: &'a [Def<'a>],
    /// A definition of which nothing is known.
    pub(super) unknown: Option<&'a Unknown<'a>>,
    /// Why the winners may lose after all.
    pub(super) contested: Option<&'a Unknown<'a>>,
    /// Whether any definition may apply, besides the option's default.
    pub(super) is_written: bool,
}

impl<'a> Selection<'a> {
    pub(super) fn of(winners: &'a [Def<'a>]) -> Selection<'a> {
        Selection { winners, priority: PLAIN, losers: &[], unknown: None, contested: None, is_written: true }
    }

    /// Where a winner's name is written, at best that of one which certainly applies.
    pub(super) fn key(&self) -> Span {
        let named = self.winners.iter().filter(|def| !def.name.is_empty() && def.key.is_written());
        named.min_by_key(|def| def.condition.is_some()).map_or(Span::NONE, |def| def.key)
    }

    /// Why the winners are not known exactly.
    pub(super) fn condition(&self) -> Option<&'a Unknown<'a>> {
        self.unknown.or(self.contested).or(self.winners.iter().find_map(|def| def.condition))
    }

    pub(super) fn is_undefined(&self) -> bool {
        self.winners.is_empty() && self.unknown.is_none()
    }
}

struct Discharge<'e, 'a> {
    ev: &'e Eval<'a>,
    cx: Cx<'a>,
    found: SmallVec<[(i64, Def<'a>); 4]>,
    unknown: Option<&'a Unknown<'a>>,
}

pub(super) fn select<'a>(
    ev: &Eval<'a>,
    cx: Cx<'a>,
    defs: &'a [Def<'a>],
    default: Option<Def<'a>>,
) -> Res<'a, Selection<'a>> {
    if let [def @ Def { condition: None, .. }] = defs
        && ev.force(def.value).is_ok_and(|value| tag(ev, value).is_none())
    {
        return Ok(Selection::of(defs));
    }
    let found = default.map(|default| (OPTION_DEFAULT, default)).into_iter().collect();
    let mut discharge = Discharge { ev, cx, found, unknown: None };
    defs.iter().try_for_each(|&def| discharge.add(def))?;
    let Discharge { found, mut unknown, .. } = discharge;
    let is_written = unknown.is_some() || found.len() > usize::from(default.is_some());

    let certain =
        found.iter().filter(|(_, def)| def.condition.is_none()).map(|&(priority, _)| priority).min();
    let priority = certain.unwrap_or(WEAKEST).min(WEAKEST);
    let stronger = found.iter().find(|(other, _)| *other < priority).and_then(|(_, def)| def.condition);
    let contested = stronger.or(unknown.or(cx.open.map(Unknown::written)).filter(|_| priority > PLAIN));
    let losers = ev.alloc_slice(found.iter().filter(|(other, _)| *other > priority).map(|&(_, def)| def));

    // A definition that may lose may never be forced, as in `mkDefault (throw "set this")`.
    let cx = Cx { tentative: cx.tentative || contested.is_some(), ..cx };
    let mut winners = SmallVec::<[_; 4]>::new();
    for &(_, def) in found.iter().filter(|(other, _)| *other <= priority) {
        // A default that probably loses is left unforced, as Nix would leave it.
        if contested.is_some() && default.is_some_and(|default| default.value.is_same(def.value)) {
            unknown = unknown.or(contested);
            continue;
        }
        match with_order(ev, def) {
            Ok(ordered) => winners.push(ordered),
            Err(stop) => unknown = Some(cx.of(&def).recover(ev, stop, def.span())?),
        }
    }
    winners.sort_by_key(|&(order, _)| order);
    Ok(Selection {
        winners: ev.alloc_slice(winners.iter().map(|&(_, def)| def)),
        priority,
        losers,
        unknown,
        contested,
        is_written,
    })
}

/// Strips `mkOrder`, and forces what is inside.
fn with_order<'a>(ev: &Eval<'a>, def: Def<'a>) -> Res<'a, (i64, Def<'a>)> {
    let value = ev.force(def.value)?;
    if tag(ev, value) != Some("order") {
        return Ok((PLAIN_ORDER, def));
    }
    let content = ev.attribute(value, "content", def.key)?;
    ev.force(content)?;
    Ok((ev.int(ev.attribute(value, "priority", def.key)?)?, def.inner(content)))
}

impl<'a> Discharge<'_, 'a> {
    fn add(&mut self, def: Def<'a>) -> Res<'a, ()> {
        if let Err(stop) = self.ev.nested(def.key, || self.try_add(def)) {
            self.unknown = Some(self.cx.of(&def).recover(self.ev, stop, def.span())?);
        }
        Ok(())
    }

    fn try_add(&mut self, def: Def<'a>) -> Res<'a, ()> {
        let ev = self.ev;
        let value = match ev.force_keeping_branches(def.value) {
            Err(Stop::Unknown(&Unknown { cause: Cause::Branch(why, branches), .. })) => {
                return branches
                    .into_iter()
                    .try_for_each(|branch| self.add(def.inner(branch).under_condition(why)));
            }
            value => value?,
        };
        let part = |name| ev.attribute(value, name, def.key);
        match tag(ev, value) {
            Some("merge") => {
                let contents = ev.list(part("contents")?)?;
                contents.items.iter().try_for_each(|&item| self.add(def.inner(item)))?;
                contents.closed()?;
            }
            Some("if") => match ev.bool(part("condition")?) {
                Ok(true) => self.add(def.inner(part("content")?))?,
                Ok(false) if self.cx.system.setup.exhaustive => {
                    self.add(
                        def.inner(part("content")?)
                            .under_condition(ev.unknown(Cause::Outside("a condition"), def.key)),
                    )?;
                }
                Ok(false) => {}
                Err(stop) => {
                    let why = self.cx.of(&def).recover(ev, stop, def.span())?;
                    self.add(def.inner(part("content")?).under_condition(why))?;
                }
            },
            Some("definition") => self.add(def.inner(part("value")?))?,
            Some("override") => self.found.push((ev.int(part("priority")?)?, def.inner(part("content")?))),
            _ => self.found.push((PLAIN, def)),
        }
        Ok(())
    }
}

/// The attributes of several sets, which together define one set.
#[derive(Clone, Copy)]
pub(super) struct Zipped<'a> {
    /// Sorted by name, and in the sets' order within a name.
    pub(super) defs: &'a [Def<'a>],
    /// The sets that may have more attributes.
    open_sets: &'a [Attrs<'a>],
}

/// A set of definitions, and the unknown condition under which it applies.
pub(super) type DefSet<'a> = (Attrs<'a>, Option<&'a Unknown<'a>>);

type DefSets<'a> = SmallVec<[DefSet<'a>; 2]>;

impl<'a> Zipped<'a> {
    pub(super) fn new(ev: &Eval<'a>, sets: &[DefSet<'a>]) -> Zipped<'a> {
        let all = sets
            .iter()
            .flat_map(|&(attrs, condition)| attrs.entries.iter().map(move |attr| Def::of(attr, condition)));
        let mut defs = bumpalo::collections::Vec::with_capacity_in(
            sets.iter().map(|set| set.0.entries.len()).sum(),
            ev.bump(),
        );
        defs.extend(all);
        ev.charge(defs.len());
        if sets.len() > 1 {
            defs.sort_by(|a, b| names::compare(a.name, b.name));
        }
        let open_sets = ev.alloc_slice(sets.iter().map(|set| set.0).filter(|attrs| attrs.open.is_some()));
        Zipped { defs: defs.into_bump_slice(), open_sets }
    }

    /// Like [`new`](Self::new), but for a module's `config`, where properties around a set apply to each attribute.
    pub(super) fn pushed_down(ev: &Eval<'a>, cx: Cx<'a>, defs: &[Def<'a>]) -> Res<'a, Zipped<'a>> {
        let mut sets = DefSets::with_capacity(defs.len());
        defs.iter().try_for_each(|&def| push_down(ev, cx, def, &mut sets))?;
        Ok(Zipped::new(ev, &sets))
    }

    pub(super) fn by_name(self) -> impl Iterator<Item = &'a [Def<'a>]> {
        self.defs.chunk_by(|a, b| names::are_equal(a.name, b.name))
    }

    pub(super) fn named(self, name: &str) -> &'a [Def<'a>] {
        let rest = &self.defs[self.defs.partition_point(|def| names::compare(def.name, name).is_lt())..];
        &rest[..rest.partition_point(|def| def.name == name)]
    }

    /// Why there may be more names.
    pub(super) fn open(self) -> Option<&'a Unknown<'a>> {
        self.open_sets.first()?.open
    }

    /// Why `name` may have more definitions. A set that shows the name cannot also hide it.
    pub(super) fn open_for(self, name: &str) -> Option<&'a Unknown<'a>> {
        self.open_sets.iter().find(|attrs| attrs.get(name).is_none())?.open
    }
}

fn push_down<'a>(ev: &Eval<'a>, cx: Cx<'a>, def: Def<'a>, sets: &mut DefSets<'a>) -> Res<'a, ()> {
    if let Err(stop) = ev.nested(def.key, || try_push_down(ev, cx, def, sets)) {
        sets.push((Attrs { entries: &[], open: Some(cx.of(&def).recover(ev, stop, def.span())?) }, None));
    }
    Ok(())
}

fn try_push_down<'a>(ev: &Eval<'a>, cx: Cx<'a>, def: Def<'a>, sets: &mut DefSets<'a>) -> Res<'a, ()> {
    let value = match ev.force_keeping_branches(def.value) {
        Err(Stop::Unknown(&Unknown { cause: Cause::Branch(why, branches), .. })) => {
            return branches
                .into_iter()
                .try_for_each(|branch| push_down(ev, cx, def.inner(branch).under_condition(why), sets));
        }
        value => value?,
    };
    let Kind::Attrs(attrs) = value.kind else {
        let message = format!("`{}` takes a set of options, but this is {value}", cx.place);
        let problem = Problem::new(Fault::WrongType, value.span.or(def.key), message);
        return Err(Stop::Unknown(cx.of(&def).report(ev, problem, Detail::None)));
    };
    match tag(ev, value) {
        Some("merge") => {
            let contents = ev.list(ev.attribute(value, "contents", def.key)?)?;
            contents.items.iter().try_for_each(|&item| push_down(ev, cx, def.inner(item), sets))?;
            contents.closed()?;
        }
        Some("if" | "override") => {
            let first = sets.len();
            push_down(ev, cx, def.inner(ev.attribute(value, "content", def.key)?), sets)?;
            let wrap = |content| {
                ev.ready(ev.new_attrs(
                    [Attr::new("content", content)].into_iter().chain(attrs.entries.iter().copied()),
                    None,
                ))
            };
            for (set, _) in &mut sets[first..] {
                set.entries =
                    ev.alloc_slice(set.entries.iter().map(|attr| Attr { value: wrap(attr.value), ..*attr }));
            }
        }
        _ => sets.push((*attrs, def.condition)),
    }
    Ok(())
}

/// The first place where one of `defs` is written.
pub(super) fn first_key(defs: &[Def<'_>]) -> Span {
    defs.iter().map(|def| def.key).find(|key| key.is_written()).unwrap_or(Span::NONE)
}

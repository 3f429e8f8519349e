//! Notes the option that an editor's cursor reaches, however indirectly its text gets there.

use super::{
    Def, Place, Step, Type,
    definitions::{PLAIN, select},
    merge,
    place::Cx,
};
use crate::eval::{Eval, Kind, Res, Value};

/// A place whose name or value is written at the evaluator's probe.
#[derive(Clone, Copy)]
pub struct Hit<'a> {
    cx: Cx<'a>,
    /// `None` for a name that is not an option, and for a group of options.
    pub ty: Option<Type<'a>>,
    pub on_key: bool,
    /// For a hit on a key, all the definitions of the place.
    pub defs: &'a [Def<'a>],
    default: Option<Def<'a>>,
}

/// What the definitions of a place come to.
pub struct Merged<'a> {
    pub value: Res<'a>,
    pub winners: &'a [Def<'a>],
    /// The winners' priority, unless it is that of a plain definition.
    pub priority: Option<i64>,
}

impl<'a> Hit<'a> {
    pub fn place(&self) -> &'a Place<'a> {
        self.cx.place
    }

    /// Whether the text at the probe may not apply.
    pub fn is_tentative(&self) -> bool {
        self.cx.tentative
    }

    pub fn merged(&self, ev: &Eval<'a>) -> Option<Merged<'a>> {
        let selection = select(ev, self.cx, self.defs, self.default)
            .ok()
            .filter(|selection| !selection.is_undefined())?;
        Some(Merged {
            value: merge::merge(ev, self.cx, self.ty?, selection),
            winners: selection.winners,
            priority: Some(selection.priority).filter(|&priority| priority != PLAIN),
        })
    }
}

#[inline]
pub(super) fn note<'a>(
    ev: &Eval<'a>,
    cx: Cx<'a>,
    ty: Option<Type<'a>>,
    defs: &'a [Def<'a>],
    default: Option<Def<'a>>,
) {
    if ev.probe.is_some() && defs.iter().any(|def| ev.is_probed(def.key)) {
        ev.journal.hits.borrow_mut().push(Hit { cx, ty, on_key: true, defs, default });
    }
}

#[inline]
pub(super) fn note_value<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Type<'a>, def: Def<'a>, value: Value<'a>) {
    if ev.probe.is_some() {
        search(ev, cx, ty, def, value, 0);
    }
}

/// Lists under `anything` are not merged, so their insides are searched here.
#[cold]
fn search<'a>(ev: &Eval<'a>, cx: Cx<'a>, ty: Type<'a>, def: Def<'a>, value: Value<'a>, depth: u32) {
    let descend = |cx, def: Def<'a>| {
        if let (Ok(value), true) = (ev.force(def.value), depth < 8) {
            search(ev, cx, ty, def, value, depth + 1);
        }
    };
    match (value.kind, ty) {
        (Kind::List(list), Type::Anything) => {
            for (index, &item) in list.items.iter().enumerate() {
                descend(cx.enter(ev, Step::Item(1, index + 1), item.span()), Def { value: item, ..def });
            }
        }
        (Kind::Attrs(attrs), Type::Anything) if depth > 0 => {
            let defs = ev.alloc_slice(attrs.entries.iter().map(|attr| Def::of(attr, None)));
            for def in defs {
                let cx = cx.enter(ev, Step::Entry(def.name, defs), def.key);
                note(ev, cx, Some(ty), std::slice::from_ref(def), None);
                descend(cx, *def);
            }
        }
        (Kind::List(_) | Kind::Attrs(_) | Kind::Lambda(..) | Kind::Native(_), _) => {}
        _ if ev.is_probed(value.span) => {
            ev.journal.hits.borrow_mut().push(Hit {
                cx,
                ty: Some(ty),
                on_key: false,
                defs: ev.alloc_slice([def]),
                default: None,
            });
        }
        _ => {}
    }
}

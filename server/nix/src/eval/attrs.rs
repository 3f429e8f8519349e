//! Attribute sets, which may be only partly known.

use super::{Eval, Kind, Res, Stop, Thunk, Unknown, Value};
use crate::{Span, names};

#[derive(Clone, Copy)]
pub struct Attrs<'a> {
    /// Sorted by name, without repeats.
    pub entries: &'a [Attr<'a>],
    /// Set when there may be more attributes.
    pub open: Option<&'a Unknown<'a>>,
}

#[derive(Clone, Copy)]
pub struct Attr<'a> {
    pub name: &'a str,
    /// Where the name is written.
    pub key: Span,
    pub value: Thunk<'a>,
}

impl<'a> Attr<'a> {
    /// An attribute whose name no user wrote.
    pub fn new(name: &'a str, value: Thunk<'a>) -> Attr<'a> {
        Attr { name, key: Span::NONE, value }
    }

    /// Where the name is written. For a merged option that has been forced, that is at a definition that counts,
    /// or nowhere if none does. `key` cannot say so, since it is fixed before any definition is looked at.
    #[inline]
    pub fn winning_key(&self) -> Span {
        self.value.winning_key().unwrap_or(self.key)
    }
}

impl<'a> Attrs<'a> {
    /// The attribute, if it is among the known ones.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&'a Attr<'a>> {
        names::position(self.entries, name, |attr| attr.name).map(|index| &self.entries[index])
    }

    /// The attribute, or `None` only if it is certainly absent.
    #[inline]
    pub fn lookup(&self, name: &str) -> Res<'a, Option<&'a Attr<'a>>> {
        match (self.get(name), self.open) {
            (None, Some(why)) if self.advice_on_absent(name).is_none() => Err(Stop::Unknown(why)),
            (found, _) => Ok(found),
        }
    }

    /// What to write in place of `name`, if the set is open and yet known to lack it.
    pub(super) fn advice_on_absent(&self, name: &str) -> Option<&'a str> {
        self.open?.absent.iter().find(|(absent, _)| *absent == name).map(|&(_, advice)| advice)
    }

    /// The attributes, for work that needs all of them.
    pub fn closed(&self) -> Res<'a, &'a [Attr<'a>]> {
        self.open.map_or(Ok(self.entries), |why| Err(Stop::Unknown(why)))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.entries.iter().map(|attr| attr.name)
    }
}

impl<'a> Eval<'a> {
    /// A set of `entries` in any order. Of two with one name, the first wins.
    pub fn new_attrs(
        &self,
        entries: impl IntoIterator<Item = Attr<'a>>,
        open: Option<&'a Unknown<'a>>,
    ) -> Value<'a> {
        let entries = entries.into_iter();
        let mut entries = self.heap().alloc_counted(entries.size_hint().0, entries);
        if !entries.is_sorted_by(|a, b| names::compare(a.name, b.name).is_lt()) {
            entries.sort_by(|a, b| names::compare(a.name, b.name));
            entries = without_repeats(entries);
        }
        self.sorted_attrs(entries, open)
    }

    /// A closed set of attributes whose names no user wrote.
    pub fn record(&self, fields: impl IntoIterator<Item = (&'a str, Thunk<'a>)>) -> Value<'a> {
        self.new_attrs(fields.into_iter().map(|(name, value)| Attr::new(name, value)), None)
    }

    pub(crate) fn sorted_attrs(&self, entries: &'a [Attr<'a>], open: Option<&'a Unknown<'a>>) -> Value<'a> {
        self.charge(entries.len() / 8);
        Kind::Attrs(self.alloc(Attrs { entries, open })).into()
    }

    /// `left // right`
    pub fn update(&self, left: &Attrs<'a>, right: &Attrs<'a>) -> Value<'a> {
        // What is unseen on the right may replace anything on the left.
        let hidden = right.open.filter(|why| !matches!(why.cause, super::Cause::NewerLibrary(_)));
        let hidden = hidden.map(|why| self.stopped(Stop::Unknown(why)));
        let kept = left.entries.iter().map(|attr| Attr { value: hidden.unwrap_or(attr.value), ..*attr });
        self.new_attrs(
            right.entries.iter().copied().chain(kept),
            hidden.and(right.open).or(left.open).or(right.open),
        )
    }

    /// The value of a known attribute, if there is one.
    pub fn field(&self, attrs: &Attrs<'a>, name: &str) -> Res<'a, Option<Value<'a>>> {
        attrs.get(name).map(|attr| self.force(attr.value)).transpose()
    }
}

/// Of each run of attributes with one name, the first.
fn without_repeats<'e, 'a>(sorted: &'e mut [Attr<'a>]) -> &'e mut [Attr<'a>] {
    let mut kept = 0;
    for index in 0..sorted.len() {
        if kept == 0 || !names::are_equal(sorted[kept - 1].name, sorted[index].name) {
            sorted[kept] = sorted[index];
            kept += 1;
        }
    }
    &mut sorted[..kept]
}

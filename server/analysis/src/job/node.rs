//! A place in a job that has been [read](super::read), whatever its type.
//!
//! The rules make about a thousand for each job, and most are of options that are not set. So a node is two words, which
//! stay in registers, and only what a job does set is kept in memory.

use std::{
    cell::{Cell, OnceCell},
    slice,
    sync::OnceLock,
};

use nix::{
    Span,
    eval::{Attr, Eval, Heap, Kind, Res, Stop, Thunk, Unknown, Value},
    names,
};

use super::{Origin, ReadBudget, Unknowns, defaults};

/// How many reads it costs to keep a place, so that the budget bounds memory too.
const READS_PER_PLACE: usize = 4;

/// How many places are made with the root. An ordinary job has fewer, and a value can have any number.
const PLACES_AT_ONCE: usize = 256;

/// Rules use it as it is for what has no fixed type, such as a driver's `config`.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    place: &'a Place<'a>,
    /// The node's name, if it lies somewhere below `place`, which lacks it.
    lacking: Option<&'a &'a str>,
}

/// A job, or a part of one that is set or unknown.
struct Place<'a> {
    held: Held<'a>,
    key: Span,
    name: &'a str,
    job: &'a Reading<'a>,
    /// The elements of a known list or the attributes of a known set, without the options that are not set.
    inside: OnceCell<&'a [Place<'a>]>,
    /// The [bits](bit_of) of their names, and all bits until they are looked at.
    names: Cell<u64>,
}

#[derive(Clone, Copy)]
enum Held<'a> {
    Known(Value<'a>),
    /// What has failed, is unknown, or was not forced when the place was made.
    Other(Thunk<'a>),
    /// An attribute that an open set may have.
    Unknown(&'a Unknown<'a>),
}

/// What all places of a job share.
struct Reading<'a> {
    heap: &'a Heap,
    /// The value of each option that is not set.
    null: Thunk<'a>,
    unknowns: &'a Unknowns<'a>,
}

/// One option of one block.
pub(crate) struct Accessor {
    block: &'static str,
    name: &'static str,
    bit: u64,
    default: OnceLock<Option<&'static defaults::Row>>,
}

impl Accessor {
    pub(super) const fn new(block: &'static str, name: &'static str) -> Accessor {
        Accessor { block, name, bit: bit_of(name), default: OnceLock::new() }
    }

    pub(super) fn default(&self) -> Option<&'static defaults::Row> {
        *self.default.get_or_init(|| defaults::of(self.block, self.name))
    }
}

/// A hash of one bit, which mostly shows without a search that a block lacks a name.
const fn bit_of(name: &str) -> u64 {
    let ([first, .., last] | [first @ last]) = *name.as_bytes() else { return 1 };
    1 << ((first as usize * 5 + last as usize * 3 + name.len() * 7) % 64)
}

impl<'a> Place<'a> {
    /// `None` when it was never forced.
    fn result(&self) -> Option<Res<'a>> {
        match self.held {
            Held::Known(value) => Some(Ok(value)),
            Held::Other(thunk) => thunk.peek(),
            Held::Unknown(why) => Some(Err(Stop::Unknown(why))),
        }
    }

    fn new(job: &'a Reading<'a>, name: &'a str, key: Span, held: Held<'a>) -> Place<'a> {
        Place { held, key, name, job, inside: OnceCell::new(), names: Cell::new(u64::MAX) }
    }

    fn inside(&self) -> &'a [Place<'a>] {
        self.inside.get().copied().unwrap_or_else(|| self.look_inside())
    }

    #[inline(never)]
    fn look_inside(&self) -> &'a [Place<'a>] {
        let Reading { heap, null, unknowns } = *self.job;
        let Some(Ok(value)) = self.result() else { return &[] };
        let items = value.as_list().map_or(&[][..], |list| list.items);
        let entries = value.as_attrs().map_or(&[][..], |attrs| attrs.entries);
        let entries = entries.iter().filter(|attr| !attr.value.is_same(null) || attr.key.is_written());
        let count = items.len() + entries.clone().count();
        if !unknowns.budget.pay(count * READS_PER_PLACE) {
            return &[];
        }
        let items = items.iter().map(|&item| Attr { name: "", key: item.span(), value: item });
        let entries = entries.map(|attr| Attr { key: attr.winning_key(), ..*attr });
        let places = items.chain(entries).map(|Attr { name, key, value }| {
            let known = value.peek().and_then(Result::ok);
            let key = known.filter(|_| name.is_empty()).map_or(key, |value| value.span.or(key));
            Place::new(self.job, name, key.or(self.key), known.map_or(Held::Other(value), Held::Known))
        });
        let places = heap.alloc_counted(count, places);
        self.names
            .set(value.as_attrs().map_or(0, |_| places.iter().fold(0, |all, it| all | bit_of(it.name))));
        self.inside.get_or_init(|| places)
    }

    /// Makes the places below, as far as there is `room` for them.
    fn look_ahead(&self, room: &mut usize) {
        let count = match self.held {
            Held::Known(Value { kind: Kind::List(list), .. }) => list.items.len(),
            Held::Known(Value { kind: Kind::Attrs(attrs), .. }) => attrs.entries.len(),
            _ => return,
        };
        if count <= *room {
            *room -= self.inside().len();
            self.inside().iter().for_each(|place| place.look_ahead(room));
        }
    }

    #[inline(always)]
    fn attribute(&self, name: &str) -> Option<&'a Place<'a>> {
        self.job.unknowns.budget.pay(1);
        let places = Some(self.inside()).filter(|_| self.names.get() != 0)?;
        names::position(places, name, |place| place.name).map(|index| &places[index])
    }

    #[inline(never)]
    fn access(&'a self, accessor: &'static Accessor) -> Node<'a> {
        self.attribute(accessor.name).map_or(Node { place: self, lacking: Some(&accessor.name) }, Node::at)
    }
}

impl<'a> Node<'a> {
    pub(super) fn root(ev: &Eval<'a>, job: Value<'a>, key: Span, unknowns: &'a Unknowns<'a>) -> Node<'a> {
        let reading = ev.alloc(Reading { heap: ev.heap(), null: ev.null(), unknowns });
        let root = ev.alloc(Place::new(reading, "", key, Held::Known(job)));
        // The values are in the processor's cache now, and will not be when the rules run.
        root.look_ahead(&mut { PLACES_AT_ONCE });
        Node::at(root)
    }

    fn at(place: &'a Place<'a>) -> Node<'a> {
        Node { place, lacking: None }
    }

    /// The option's or the entry's name; empty in a list.
    pub(crate) fn name(self) -> &'a str {
        self.lacking.map_or(self.place.name, |name| name)
    }

    /// `None` when it was never forced. Below a place that is unknown, all is.
    #[cold]
    fn result(self) -> Option<Res<'a>> {
        let result = self.place.result()?;
        Some(if self.lacking.is_some() { result.and(Ok(Value::NULL)) } else { result })
    }

    pub(crate) fn origin(self) -> Origin {
        let key = self.place.key;
        Origin { key, value: self.peek().map_or(key, |value| value.span.or(key)) }
    }

    /// The value, if it is known. It is null for what is not set.
    #[inline]
    pub(crate) fn value(self) -> Option<Value<'a>> {
        self.plain().copied().or_else(|| self.value_if_known())
    }

    /// The value, if it was known from the start, as nearly all are.
    #[inline]
    fn plain(self) -> Option<&'a Value<'a>> {
        let Held::Known(value) = &self.place.held else { return None };
        Some(if self.lacking.is_some() { &Value::NULL } else { value })
    }

    #[cold]
    fn value_if_known(self) -> Option<Value<'a>> {
        self.known(self.result()?)
    }

    /// Like [`value`](Self::value), but an unknown one leaves the job complete.
    #[inline]
    pub(crate) fn peek(self) -> Option<Value<'a>> {
        self.plain().copied().or_else(|| self.result()?.ok())
    }

    /// The result, if there is one. An unknown one makes the job incomplete.
    pub(crate) fn known<T>(self, result: Res<'a, T>) -> Option<T> {
        if let Err(Stop::Unknown(why)) = result {
            self.place.job.unknowns.note(why, self.place.key);
        }
        result.ok()
    }

    /// The node, which is not set if only an unseen module could set it.
    #[inline]
    pub(crate) fn as_written(self) -> Node<'a> {
        if self.plain().is_some() { self } else { self.without_unseen_module() }
    }

    #[cold]
    fn without_unseen_module(self) -> Node<'a> {
        match self.place.result() {
            Some(Err(Stop::Unknown(why))) if why.is_unwritten() => {
                self.kept(self.name(), Held::Known(Value::NULL))
            }
            _ => self,
        }
    }

    /// A node at this one's key, which no value of the job holds.
    #[cold]
    fn kept(self, name: &'a str, held: Held<'a>) -> Node<'a> {
        if !self.budget().pay(READS_PER_PLACE) {
            return self;
        }
        Node::at(self.place.job.heap.alloc(Place::new(self.place.job, name, self.place.key, held)))
    }

    /// The unseen module that may set this option, or add to this list or set.
    #[inline(never)]
    pub(crate) fn unseen_module(self) -> Option<&'a Unknown<'a>> {
        let why = match self.plain().copied().map(Ok).or_else(|| self.result())? {
            Err(Stop::Unknown(why)) => why,
            Ok(Value { kind: Kind::List(list), .. }) => list.open?,
            Ok(Value { kind: Kind::Attrs(attrs), .. }) => attrs.open?,
            _ => return None,
        };
        why.is_unwritten().then_some(why)
    }

    pub(crate) fn budget(self) -> &'a ReadBudget {
        &self.place.job.unknowns.budget
    }

    /// The attribute `name`. It is not set if this node is not set, or is no set.
    #[inline(never)]
    pub(crate) fn get(self, name: &'a str) -> Node<'a> {
        let attrs = self.peek().and_then(Value::as_attrs).filter(|attrs| attrs.open.is_some());
        match attrs.map(|attrs| attrs.lookup(name)) {
            Some(Err(Stop::Unknown(why))) => self.kept(name, Held::Unknown(why)),
            _ => self.option(name),
        }
    }

    /// Like [`get`](Self::get), for a block. The schema says which options it has, so a missing one is not set.
    #[inline(never)]
    pub(crate) fn option(self, name: &'a str) -> Node<'a> {
        let found = self.may_have(bit_of(name)).then(|| self.place.attribute(name));
        found.flatten().map(Node::at).unwrap_or_else(|| {
            let name = if self.budget().pay(1) { self.place.job.heap.alloc(name) } else { &"" };
            Node { lacking: Some(name), ..self }
        })
    }

    /// Like [`option`](Self::option). Inlining it into each view's accessors would only fill the instruction cache.
    #[inline(never)]
    pub(super) fn access(self, accessor: &'static Accessor) -> Node<'a> {
        if self.may_have(accessor.bit) {
            self.place.access(accessor)
        } else {
            Node { lacking: Some(&accessor.name), ..self }
        }
    }

    #[inline]
    fn may_have(self, bit: u64) -> bool {
        self.lacking.is_none() && self.place.names.get() & bit != 0
    }

    /// The known elements of a list, or attributes of a set.
    #[inline(never)]
    pub(crate) fn children(self) -> Children<'a> {
        let has_any = self.value().is_some() && self.lacking.is_none();
        Children(if has_any { self.place.inside() } else { &[] }.iter())
    }

    /// The attributes of a set that are known to be set.
    pub(crate) fn written_children(self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let is_set = self.value().and_then(Value::as_attrs).is_some();
        self.children().filter(move |child| is_set && child.peek().is_some_and(|value| !value.is_null()))
    }

    /// `Some` if there can be no more [`children`](Self::children) than the known ones.
    #[inline(never)]
    pub(crate) fn closed(self) -> Option<()> {
        match self.value()?.kind {
            Kind::List(list) => self.known(list.closed()).map(drop),
            Kind::Attrs(attrs) => self.known(attrs.closed()).map(drop),
            _ => Some(()),
        }
    }

    /// Like [`closed`](Self::closed), apart from what an unseen module may add.
    pub(crate) fn closed_as_written(self) -> Option<()> {
        if self.plain().is_some_and(|value| value.is_null()) || self.unseen_module().is_some() {
            Some(())
        } else {
            self.closed()
        }
    }
}

/// See [`Node::children`]. It ends early once the budget is spent.
#[derive(Clone)]
pub(crate) struct Children<'a>(slice::Iter<'a, Place<'a>>);

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        self.0.next().map(Node::at).filter(|node| node.budget().pay(1))
    }
}

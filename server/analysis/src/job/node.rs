//! A place in a job that has been [read](super::read), whatever its type.
//!
//! The rules make about a thousand for each job, and most are of options that are not set. So a node is small, and
//! only works out its value and its origin when it is asked for them.

use std::{
    slice,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use nix::{
    Span,
    eval::{Attr, Attrs, Kind, Res, Stop, Thunk, Unknown, Value},
    names,
};

use super::{Origin, ReadBudget, Unknowns, defaults};

/// Rules use it as it is for what has no fixed type, such as a driver's `config`.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    /// `None` if it is not set.
    thunk: Option<Thunk<'a>>,
    /// Whether `thunk` is not this node, but the open set that may have it.
    is_unseen: bool,
    key: Span,
    /// The option's or the entry's name; empty in a list.
    pub(crate) name: &'a str,
    unknowns: &'a Unknowns<'a>,
}

/// One option of one block, and what was found out about it when it was last read.
pub(crate) struct Accessor {
    block: &'static str,
    name: &'static str,
    /// Where it was among the block's options. That only differs between schemas, so it is nearly always there again.
    position: AtomicUsize,
    default: OnceLock<Option<&'static defaults::Row>>,
}

impl Accessor {
    pub(super) const fn new(block: &'static str, name: &'static str) -> Accessor {
        Accessor { block, name, position: AtomicUsize::new(0), default: OnceLock::new() }
    }

    pub(super) fn default(&self) -> Option<&'static defaults::Row> {
        *self.default.get_or_init(|| defaults::of(self.block, self.name))
    }

    fn find<'a>(&self, block: &Attrs<'a>) -> Option<&'a Attr<'a>> {
        let as_before = block.entries.get(self.position.load(Ordering::Relaxed));
        as_before.filter(|attr| names::are_equal(attr.name, self.name)).or_else(|| self.search(block))
    }

    #[cold]
    fn search<'a>(&self, block: &Attrs<'a>) -> Option<&'a Attr<'a>> {
        let position = block.position(self.name)?;
        self.position.store(position, Ordering::Relaxed);
        block.entries.get(position)
    }
}

impl<'a> Node<'a> {
    pub(super) fn root(job: Thunk<'a>, key: Span, unknowns: &'a Unknowns<'a>) -> Node<'a> {
        Node { thunk: Some(job), is_unseen: false, key, name: "", unknowns }
    }

    /// `None` when it was never forced.
    fn result(&self) -> Option<Res<'a>> {
        let Some(thunk) = self.thunk else { return Some(Ok(Value::NULL)) };
        if self.is_unseen {
            Some(Err(Stop::Unknown(thunk.peek()?.ok()?.as_attrs()?.open?)))
        } else {
            thunk.peek()
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin { key: self.key, value: self.peek().map_or(Span::NONE, |value| value.span).or(self.key) }
    }

    /// The value, if it is known. It is null for what is not set.
    #[inline]
    pub(crate) fn value(&self) -> Option<Value<'a>> {
        if self.thunk.is_none() { Some(Value::NULL) } else { self.value_if_set() }
    }

    #[inline(never)]
    fn value_if_set(&self) -> Option<Value<'a>> {
        self.known(self.result()?)
    }

    /// Like [`value`](Self::value), but an unknown one leaves the job complete.
    pub(crate) fn peek(&self) -> Option<Value<'a>> {
        self.result()?.ok()
    }

    /// The result, if there is one. An unknown one makes the job incomplete.
    pub(crate) fn known<T>(&self, result: Res<'a, T>) -> Option<T> {
        if let Err(Stop::Unknown(why)) = result {
            self.unknowns.note(why, self.key);
        }
        result.ok()
    }

    /// The node, which is not set if only an unseen module could set it.
    pub(crate) fn as_written(self) -> Node<'a> {
        match self.result() {
            Some(Err(Stop::Unknown(why))) if why.is_unwritten() => self.unset(self.name),
            _ => self,
        }
    }

    /// The unseen module that may set this option, or add to this list or set.
    pub(crate) fn unseen_module(self) -> Option<&'a Unknown<'a>> {
        let why = match self.result()? {
            Err(Stop::Unknown(why)) => why,
            Ok(Value { kind: Kind::List(list), .. }) => list.open?,
            Ok(Value { kind: Kind::Attrs(attrs), .. }) => attrs.open?,
            _ => return None,
        };
        why.is_unwritten().then_some(why)
    }

    pub(crate) fn budget(&self) -> &'a ReadBudget {
        &self.unknowns.budget
    }

    fn unset(&self, name: &'a str) -> Node<'a> {
        Node { thunk: None, is_unseen: false, name, ..*self }
    }

    #[inline]
    fn child(&self, name: &'a str, key: Span, thunk: Thunk<'a>) -> Node<'a> {
        self.budget().pay(1);
        let made_at = || thunk.peek().and_then(Result::ok).map_or(Span::NONE, |value| value.span);
        let key = if name.is_empty() { made_at().or(key) } else { key }.or(self.key);
        Node { thunk: Some(thunk), is_unseen: false, key, name, ..*self }
    }

    #[inline]
    fn entry(&self, attr: &Attr<'a>) -> Node<'a> {
        self.child(attr.name, attr.winning_key(), attr.value)
    }

    /// The attribute `name`. It is not set if this node is not set, or is no set.
    pub(crate) fn get(&self, name: &'a str) -> Node<'a> {
        let Some(value) = self.peek() else { return Node { name, ..*self } };
        match value.as_attrs().map_or(Ok(None), |attrs| attrs.lookup(name)) {
            Ok(attr) => attr.map_or_else(|| self.unset(name), |attr| self.entry(attr)),
            Err(_) => Node { is_unseen: true, name, ..*self },
        }
    }

    /// Like [`get`](Self::get), for a block. The schema says which options it has, so a missing one is not set.
    pub(crate) fn option(&self, name: &'static str) -> Node<'a> {
        self.option_by(name, |block| block.get(name))
    }

    /// Like [`option`](Self::option). Inlining it into each view's accessors would only fill the instruction cache.
    #[inline(never)]
    pub(super) fn access(&self, accessor: &Accessor) -> Node<'a> {
        self.option_by(accessor.name, |block| accessor.find(block))
    }

    #[inline(always)]
    fn option_by(&self, name: &'a str, find: impl FnOnce(&Attrs<'a>) -> Option<&'a Attr<'a>>) -> Node<'a> {
        let Some(thunk) = self.thunk else { return Node { name, ..*self } };
        let Some(Ok(block)) = thunk.peek().filter(|_| !self.is_unseen) else { return Node { name, ..*self } };
        match block.as_attrs().and_then(find) {
            Some(attr) if !attr.value.is_unset() || attr.key.is_written() => self.entry(attr),
            _ => self.unset(name),
        }
    }

    /// The known elements of a list, or attributes of a set.
    pub(crate) fn children(self) -> Children<'a> {
        let value = self.value();
        let items = value.and_then(Value::as_list).map_or(&[][..], |list| list.items).iter();
        let entries = value.and_then(Value::as_attrs).map_or(&[][..], |attrs| attrs.entries).iter();
        Children { parent: self, items, entries }
    }

    /// The attributes of a set that are known to be set.
    pub(crate) fn written_children(self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let entries = self.value().and_then(Value::as_attrs).map_or(&[][..], |attrs| attrs.entries);
        let is_set =
            |thunk: Thunk<'a>| thunk.peek().is_some_and(|result| result.is_ok_and(|value| !value.is_null()));
        entries.iter().filter(move |attr| is_set(attr.value)).map(move |attr| self.entry(attr))
    }

    /// `Some` if there can be no more [`children`](Self::children) than the known ones.
    pub(crate) fn closed(self) -> Option<()> {
        match self.value()?.kind {
            Kind::List(list) => self.known(list.closed()).map(drop),
            Kind::Attrs(attrs) => self.known(attrs.closed()).map(drop),
            _ => Some(()),
        }
    }

    /// Like [`closed`](Self::closed), apart from what an unseen module may add.
    pub(crate) fn closed_as_written(self) -> Option<()> {
        if self.thunk.is_none() || self.unseen_module().is_some() { Some(()) } else { self.closed() }
    }
}

/// See [`Node::children`]. It ends early once the budget is spent.
#[derive(Clone)]
pub(crate) struct Children<'a> {
    parent: Node<'a>,
    items: slice::Iter<'a, Thunk<'a>>,
    entries: slice::Iter<'a, Attr<'a>>,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        if self.items.len() + self.entries.len() == 0 { None } else { self.next_of_some() }
    }
}

impl<'a> Children<'a> {
    #[inline(never)]
    fn next_of_some(&mut self) -> Option<Node<'a>> {
        let child = match self.items.next() {
            Some(&item) => self.parent.child("", item.span(), item),
            None => self.parent.entry(self.entries.next()?),
        };
        (!self.parent.budget().is_spent()).then_some(child)
    }
}

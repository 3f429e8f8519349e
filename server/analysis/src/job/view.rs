//! How rules look at a job that has been [read](super::read).
//!
//! Every accessor that can meet an unknown value returns an `Option`, so that `?` skips the rule. The job is then
//! noted as incomplete, without the rule having to say so.
//!
//! Beside a module that cannot be read, what the job leaves out is unknown too. A rule reads it `as_written` where
//! it only asks on its way to a fault in what is written.

use std::{cell::Cell, fmt, marker::PhantomData, ops::Deref};

use nix::{
    Span,
    eval::{Eval, HOLE, Kind, Str, Unknown, Value},
    spelling,
};

use super::{
    Accessor, Duration, Node, ReadBudget,
    defaults::{Applies, Context, Scalar},
    effective::JobType,
};

/// What may keep a job's checks from deciding.
#[derive(Default)]
pub(crate) struct Unknowns<'a> {
    /// The first few unknown values that they ran into, each with the place in the job that it reached.
    unknowns: [Cell<Option<(&'a Unknown<'a>, Span)>>; 3],
    pub(crate) budget: ReadBudget,
}

impl<'a> Unknowns<'a> {
    #[cold]
    pub(crate) fn note(&self, why: &'a Unknown<'a>, reached: Span) {
        let slot =
            self.unknowns.iter().find(|slot| slot.get().is_none_or(|(other, _)| other.span == why.span));
        if let Some(slot) = slot.filter(|slot| slot.get().is_none() && why.is_outside()) {
            slot.set(Some((why, reached)));
        }
    }

    pub(crate) fn all(&self) -> Vec<(&'a Unknown<'a>, Span)> {
        self.unknowns.iter().filter_map(Cell::get).collect()
    }
}

/// Where something is written. For what is not, both spans are the name of the nearest block that is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The option's or the entry's name, or the element itself in a list.
    pub(crate) key: Span,
    /// The expression that made the value, which may be in a helper.
    pub(crate) value: Span,
}

/// A known value and its origin. It displays as the value does in a message.
#[derive(Clone, Copy)]
pub(crate) struct At<T> {
    pub(crate) value: T,
    pub(crate) origin: Origin,
    /// Whether the job leaves it out, and it is Nomad's default.
    pub(crate) is_default: bool,
}

impl<T> At<T> {
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> At<U> {
        At { value: convert(self.value), origin: self.origin, is_default: self.is_default }
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A string displays as Nix source in backquotes.
impl fmt::Display for At<&str> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}`{}",
            spelling::quote_short(self.value),
            if self.is_default { " by default" } else { "" }
        )
    }
}

macro_rules! display_plainly {
    ($($ty:ty),*) => {$(
        impl fmt::Display for At<$ty> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", self.value, if self.is_default { " by default" } else { "" })
            }
        }
    )*};
}
display_plainly!(i64, bool, Duration);

impl<'a> Node<'a> {
    /// The node taken as a `T`. If it is something else, it acts as an unknown one does.
    pub(crate) fn as_opt<T>(self) -> Opt<'a, T> {
        Opt(self, None, PhantomData)
    }

    pub(crate) fn as_many<T>(self) -> Many<'a, T> {
        Many(self, PhantomData)
    }
}

/// What a [`Node`] can be taken as.
pub(crate) trait FromNode<'a>: Copy {
    fn from_node(node: Node<'a>, value: Value<'a>) -> Option<Self>;
}

macro_rules! from_kind {
    ($($ty:ty: $node:pat, $pattern:pat => $value:expr;)*) => {$(
        impl<'a> FromNode<'a> for $ty {
            fn from_node($node: Node<'a>, value: Value<'a>) -> Option<Self> {
                if let $pattern = value.kind { $value } else { None }
            }
        }
    )*};
}
from_kind! {
    bool: _, kind @ (Kind::False | Kind::True) => Some(matches!(kind, Kind::True));
    i64: _, Kind::Int(value) => Some(value);
    Duration: _, Kind::Int(value) => Some(Duration(value));
    &'a str: node, Kind::Str(string) => node.known(afford(node, string)?.exact());
    Partial<'a>: node, Kind::Str(string) => afford(node, string).map(Partial);
}

/// A rule that takes a string may go through all of it.
fn afford<'a>(node: Node<'a>, string: &'a Str<'a>) -> Option<&'a Str<'a>> {
    node.budget().pay(string.text.len() / 64).then_some(string)
}

impl<'a> FromNode<'a> for Node<'a> {
    fn from_node(node: Node<'a>, _: Value<'a>) -> Option<Self> {
        Some(node)
    }
}

impl<'a, T: Copy> FromNode<'a> for Many<'a, T> {
    fn from_node(node: Node<'a>, _: Value<'a>) -> Option<Self> {
        Some(node.as_many())
    }
}

/// A string that may have unknown parts, such as a store path. Reading it leaves the job complete.
#[derive(Clone, Copy)]
pub(crate) struct Partial<'a>(pub(crate) &'a Str<'a>);

impl<'a> At<Partial<'a>> {
    /// The text, with a [`HOLE`] for each unknown part.
    pub(crate) fn text(&self) -> &'a str {
        self.value.0.text
    }

    pub(crate) fn has_holes(&self) -> bool {
        self.text().contains(HOLE)
    }

    /// The origin of some bytes of the text: inside the literal, or inside the file that `readFile` read.
    pub(crate) fn origin_of(&self, range: std::ops::Range<usize>) -> Origin {
        Origin { value: self.value.0.source_of(range).unwrap_or(self.origin.value), ..self.origin }
    }
}

/// An option that holds one value: set, not set, or unknown. It has an accessor if a view gave it.
#[derive(Clone, Copy)]
pub(crate) struct Opt<'a, T>(Node<'a>, Option<&'static Accessor>, PhantomData<T>);

impl<'a, T: FromNode<'a>> Opt<'a, T> {
    /// `None` if it is unknown, `Some(None)` if it is not set.
    pub(crate) fn known(self) -> Option<Option<At<T>>> {
        let value = self.0.value()?;
        if value.is_null() {
            return Some(None);
        }
        Some(Some(At { value: T::from_node(self.0, value)?, origin: self.0.origin(), is_default: false }))
    }

    /// The value, if it is set and known.
    pub(crate) fn set(self) -> Option<At<T>> {
        self.known()?
    }

    /// The value, or `default` if it is not set.
    pub(crate) fn or(self, default: T) -> Option<At<T>> {
        Some(self.known()?.unwrap_or(At { value: default, origin: self.0.origin(), is_default: true }))
    }

    /// See [`Node::as_written`].
    pub(crate) fn as_written(self) -> Opt<'a, T> {
        Opt(self.0.as_written(), self.1, PhantomData)
    }

    /// This option if it is set or unknown, and otherwise the one that it inherits from. An unseen module is assumed
    /// not to override what is written further out.
    pub(crate) fn or_inherit(self, outer: Opt<'a, T>) -> Opt<'a, T> {
        let is_left_out = |option: Self| option.as_written().is_set() == Some(false);
        let inherits = is_left_out(self) && (!is_left_out(outer) || outer.0.unseen_module().is_some());
        if inherits { outer } else { self }
    }

    /// Whether it is known not to be set. An unknown one leaves the job complete.
    pub(crate) fn is_unset(self) -> bool {
        self.0.peek().is_some_and(Value::is_null)
    }

    pub(crate) fn is_set(self) -> Option<bool> {
        self.0.value().map(|value| !value.is_null())
    }

    pub(crate) fn node(self) -> Node<'a> {
        self.0
    }
}

impl<'a, T: FromNode<'a> + Scalar> Opt<'a, T> {
    /// The value, or Nomad's [default](defaults). That also stands for `""` and `0` where Nomad takes them as not set.
    pub(crate) fn or_default(self) -> Option<At<T>> {
        self.or_default_in(Context::default())
    }

    /// Like [`or_default`](Self::or_default), in `restart` and `reschedule`, whose defaults go by the job's type.
    pub(crate) fn or_default_for(self, job_type: Option<JobType>) -> Option<At<T>> {
        self.or_default_in(Context { job_type, driver: None })
    }

    pub(crate) fn or_default_in(self, context: Context<'_>) -> Option<At<T>> {
        let written = self.known()?;
        if written.is_some_and(|written| written.value != T::ZERO) {
            return written;
        }
        let Some(row) = self.1.and_then(Accessor::default) else { return self.or(T::ZERO) };
        if written.is_some() && row.applies == Applies::IfUnset {
            return written;
        }
        Some(At { value: T::from_literal(row.value(context)?)?, origin: self.0.origin(), is_default: true })
    }
}

impl<'a> Opt<'a, &'a str> {
    /// Like [`or`](Self::or), for the many options in which Nomad takes `""` as not set.
    pub(crate) fn or_if_empty(self, default: &'a str) -> Option<At<&'a str>> {
        self.or("")
            .map(|text| if text.is_empty() { At { value: default, is_default: true, ..text } } else { text })
    }

    /// Whether it is not set or `""`. A string with unknown parts is taken to hold something.
    pub(crate) fn is_blank(self) -> Option<bool> {
        Some(self.partial().known()?.is_none_or(|text| text.text().is_empty()))
    }

    pub(crate) fn partial(self) -> Opt<'a, Partial<'a>> {
        self.0.as_opt()
    }
}

/// An option that holds a list, or a set by name. One that is not set is empty.
#[derive(Clone, Copy)]
pub(crate) struct Many<'a, T>(Node<'a>, PhantomData<T>);

impl<'a, T: FromNode<'a>> Many<'a, T> {
    /// The elements that are known. Good for finding a fault in one, never for finding one missing.
    pub(crate) fn iter(self) -> impl Iterator<Item = At<T>> + Clone + use<'a, T> {
        self.0.children().filter_map(|node| node.as_opt().set())
    }

    /// The elements, if every one is known.
    pub(crate) fn all(self) -> Option<Vec<At<T>>> {
        self.0.closed()?;
        self.0.children().map(|node| node.as_opt().set()).collect()
    }

    /// Like [`all`](Self::all), apart from what an unseen module may add.
    pub(crate) fn all_written(self) -> Option<Vec<At<T>>> {
        self.0.closed_as_written()?;
        self.0.children().map(|node| node.as_opt().set()).collect()
    }

    /// Whether [`all_written`](Self::all_written) gives the elements.
    pub(crate) fn are_all_known_as_written(self) -> bool {
        self.0.closed_as_written().is_some()
            && self.0.children().all(|node| node.as_opt::<T>().set().is_some())
    }

    /// The known attributes of a set: each one's name, which is written at its key, and its value.
    pub(crate) fn entries(self) -> impl Iterator<Item = (At<&'a str>, Opt<'a, T>)> + Clone + use<'a, T> {
        self.0.children().map(|node| {
            (
                At {
                    value: node.name(),
                    origin: Origin { value: node.origin().key, ..node.origin() },
                    is_default: false,
                },
                node.as_opt(),
            )
        })
    }

    /// One attribute of a set.
    pub(crate) fn get(self, name: &'a str) -> Opt<'a, T> {
        self.0.get(name).as_opt()
    }

    pub(crate) fn is_empty(self) -> Option<bool> {
        if self.iter().next().is_some() { Some(false) } else { self.all().map(|all| all.is_empty()) }
    }

    /// Like [`is_empty`](Self::is_empty), apart from what an unseen module may add.
    pub(crate) fn is_empty_as_written(self) -> Option<bool> {
        if self.iter().next().is_some() {
            Some(false)
        } else {
            self.are_all_known_as_written().then_some(true)
        }
    }

    pub(crate) fn node(self) -> Node<'a> {
        self.0
    }
}

impl<'a> Many<'a, &'a str> {
    pub(crate) fn partial(self) -> Many<'a, Partial<'a>> {
        self.0.as_many()
    }
}

/// The typed accessors of one block.
pub(crate) trait View<'a>: Copy {
    /// The block's name in the schema.
    const BLOCK: &'static str;

    fn node(self) -> Node<'a>;

    /// Where the block is written, or the nearest one around it that is.
    fn origin(self) -> Origin {
        self.node().origin()
    }
}

/// Declares one view for each block of the schema.
macro_rules! views {
    ($($block:ident { $($accessor:ident: $name:literal $holder:ident<$ty:ty>,)* })*) => {$(
        #[derive(Clone, Copy)]
        pub(crate) struct $block<'a>(Node<'a>);

        impl<'a> FromNode<'a> for $block<'a> {
            fn from_node(node: Node<'a>, value: Value<'a>) -> Option<Self> {
                value.as_attrs().map(|_| $block(node))
            }
        }

        impl<'a> View<'a> for $block<'a> {
            const BLOCK: &'static str = stringify!($block);

            fn node(self) -> Node<'a> {
                self.0
            }
        }

        impl<'a> $block<'a> {
            $(pub(crate) fn $accessor(self) -> $holder<'a, $ty> {
                static ACCESSOR: Accessor = Accessor::new(stringify!($block), $name);
                $holder::by_accessor(self.0.access(&ACCESSOR), &ACCESSOR)
            })*
        }

        impl<'a> Opt<'a, $block<'a>> {
            /// The block, set or not. The options of one that is not set are not set, and likewise for unknown.
            pub(crate) fn inside(self) -> $block<'a> {
                $block(self.node())
            }
        }
    )*};
}
pub(super) use views;

impl<'a, T> From<Node<'a>> for Opt<'a, T> {
    fn from(node: Node<'a>) -> Self {
        node.as_opt()
    }
}

impl<'a, T> Opt<'a, T> {
    pub(super) fn by_accessor(node: Node<'a>, accessor: &'static Accessor) -> Self {
        Opt(node, Some(accessor), PhantomData)
    }
}

impl<'a, T> Many<'a, T> {
    pub(super) fn by_accessor(node: Node<'a>, _: &'static Accessor) -> Self {
        node.as_many()
    }
}

impl<'a> super::views::Job<'a> {
    /// The view of a job whose name is written at `key`.
    pub(crate) fn root(
        ev: &Eval<'a>,
        value: Value<'a>,
        key: Span,
        unknowns: &'a Unknowns<'a>,
    ) -> Option<Self> {
        FromNode::from_node(Node::root(ev, value, key, unknowns), value)
    }
}

//! The tree of the job model.

use std::collections::BTreeMap;

use nix::{Span, syntax::ir::Run};

use super::{Hole, Text};
use crate::job::defaults::Literal;

/// A value and where it comes from. Nodes are equal if their values are.
#[derive(Debug, Clone)]
pub struct Node {
    pub value: Value,
    /// Where its name is written. An element has its list's, and what is not written has that of what causes it.
    pub key: Span,
    /// The expression that made the value, which may be in a helper.
    pub made_at: Span,
    pub provenance: Provenance,
    /// Where the parts of a known string are written, if it has several or comes from another file.
    pub(crate) runs: Box<[Run]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    Written,
    /// It is written in a block further out.
    Inherited,
    Default,
    /// The server adds it, as it does a Connect sidecar.
    Added,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    /// A duration is in nanoseconds.
    Int(i64),
    /// Its bits, so that every float equals itself.
    Float(u64),
    Text(Text),
    /// `rest` stands for the elements that cannot be seen.
    List {
        items: Vec<Node>,
        rest: Option<Hole>,
    },
    /// A block, or a set by name. In a block with a `rest`, unseen code may set what is absent or a default.
    Set {
        entries: BTreeMap<String, Node>,
        rest: Option<Hole>,
    },
    Unknown(Hole),
    /// It fails, or depends on something that does.
    Failed,
    /// Only in a value as it is evaluated. In a job, a path is text with a hole.
    Path(String),
    /// Only in a value as it is evaluated.
    Function,
}

impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.value == other.value && !matches!(self.value, Value::Failed)
    }
}

impl Value {
    pub(super) fn list(items: impl IntoIterator<Item = Node>) -> Value {
        Value::List { items: items.into_iter().collect(), rest: None }
    }

    pub(super) fn empty_set() -> Value {
        Value::Set { entries: BTreeMap::new(), rest: None }
    }

    /// Whether it is what Go holds for a field that is not set.
    pub(super) fn is_zero(&self) -> bool {
        match self {
            Value::Bool(value) => !value,
            Value::Int(value) => *value == 0,
            Value::Text(text) => text.text.is_empty(),
            Value::List { items, rest } => items.is_empty() && rest.is_none(),
            Value::Set { entries, rest } => entries.is_empty() && rest.is_none(),
            _ => false,
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Value {
        Value::Int(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Text(Text { text: text.to_owned(), holes: Vec::new() })
    }
}

impl From<Literal> for Value {
    fn from(literal: Literal) -> Value {
        match literal {
            Literal::Bool(value) => value.into(),
            Literal::Int(value) => value.into(),
            Literal::Duration(value) => value.0.into(),
            Literal::Text(text) => text.into(),
        }
    }
}

impl Node {
    /// A value that is made where it is named.
    pub(crate) fn written(value: Value, key: Span) -> Node {
        Node { value, key, made_at: key, provenance: Provenance::Written, runs: Box::default() }
    }

    /// An option of a block, or an entry of a set.
    pub fn get(&self, name: &str) -> Option<&Node> {
        if let Value::Set { entries, .. } = &self.value { entries.get(name) } else { None }
    }

    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, name| node.get(name))
    }

    /// The known elements of a list, or entries of a set.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let (items, entries) = match &self.value {
            Value::List { items, .. } => (Some(items), None),
            Value::Set { entries, .. } => (None, Some(entries.values())),
            _ => (None, None),
        };
        items.into_iter().flatten().chain(entries.into_iter().flatten())
    }

    /// The children of the option `name`.
    pub fn each(&self, name: &str) -> impl Iterator<Item = &Node> + use<'_> {
        self.get(name).into_iter().flat_map(Node::children)
    }

    /// The known entries of the set in the option `name`.
    pub(crate) fn entries(&self, name: &str) -> impl Iterator<Item = (&str, &Node)> + use<'_> {
        let entries = self.get(name).and_then(|set| match &set.value {
            Value::Set { entries, .. } => Some(entries),
            _ => None,
        });
        entries.into_iter().flatten().map(|(name, node)| (&**name, node))
    }

    /// Whether it is unknown, or a list or set that may hold more.
    pub(crate) fn is_open(&self) -> bool {
        self.rest().is_some()
    }

    /// What stands for the part of a list or a set that cannot be seen, or for all of it.
    pub(crate) fn rest(&self) -> Option<&Hole> {
        self.own_hole().filter(|_| !matches!(self.value, Value::Text(_)))
    }

    /// The string, if all of it is known.
    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Text(Text { text, holes }) if holes.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(value) = self.value { Some(value) } else { None }
    }

    /// The string in the option `name`: `""` if it is not set, and `None` if it is unknown.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name).map_or(Some(""), Node::as_str)
    }

    pub(crate) fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|node| node.value == Value::Bool(true))
    }

    /// Whether the option `name` is not set, or is zero or empty.
    pub(super) fn lacks(&self, name: &str) -> bool {
        self.get(name).is_none_or(|node| node.value.is_zero())
    }

    pub(super) fn entries_mut(&mut self) -> Option<&mut BTreeMap<String, Node>> {
        if let Value::Set { entries, .. } = &mut self.value { Some(entries) } else { None }
    }

    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut Node> {
        self.entries_mut()?.get_mut(name)
    }

    pub(super) fn at_mut(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, name| node.get_mut(name))
    }

    pub(super) fn children_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let (items, entries) = match &mut self.value {
            Value::List { items, .. } => (Some(items), None),
            Value::Set { entries, .. } => (None, Some(entries.values_mut())),
            _ => (None, None),
        };
        items.into_iter().flatten().chain(entries.into_iter().flatten())
    }

    pub(super) fn each_mut(&mut self, name: &str) -> impl Iterator<Item = &mut Node> + use<'_> {
        self.get_mut(name).into_iter().flat_map(Node::children_mut)
    }

    // What changes a node does nothing to one that is unknown.

    pub(super) fn take(&mut self, name: &str) -> Option<Node> {
        self.entries_mut()?.remove(name)
    }

    pub(super) fn put(&mut self, name: &str, node: Node) {
        self.entries_mut().map(|entries| entries.insert(name.to_owned(), node));
    }

    pub(super) fn push(&mut self, item: Node) {
        if let Value::List { items, .. } = &mut self.value {
            items.push(item);
        }
    }

    /// The option `name`, which gets the default `value` if it is not set.
    pub(super) fn or_default(&mut self, name: &str, value: impl Into<Value>) -> Option<&mut Node> {
        let default = self.implies(Provenance::Default, value);
        Some(self.entries_mut()?.entry(name.to_owned()).or_insert(default))
    }

    /// Gives the option `name` a value of Nomad's making.
    pub(super) fn add(&mut self, name: &str, value: impl Into<Value>) {
        self.put(name, self.implies(Provenance::Added, value));
    }

    /// Adds `item` to the list in the option `name`.
    pub(super) fn append(&mut self, name: &str, item: Node) {
        if let Some(list) = self.or_default(name, Value::list([])) {
            list.push(item);
        }
    }

    /// A value that is not written, but that this one causes.
    pub(super) fn implies(&self, provenance: Provenance, value: impl Into<Value>) -> Node {
        Node { made_at: self.made_at.or(self.key), provenance, ..Node::written(value.into(), self.key) }
    }

    /// A block that the server adds on account of this value.
    pub(super) fn added_block<const N: usize>(&self, options: [(&str, Value); N]) -> Node {
        let mut block = self.implies(Provenance::Added, Value::empty_set());
        options.into_iter().for_each(|(name, value)| block.add(name, value));
        block
    }

    /// A copy for a block further in.
    pub(super) fn inherited(&self) -> Node {
        fn mark(node: &mut Node) {
            if node.provenance == Provenance::Written {
                node.provenance = Provenance::Inherited;
            }
            node.children_mut().for_each(mark);
        }
        let mut copy = self.clone();
        mark(&mut copy);
        copy
    }
}

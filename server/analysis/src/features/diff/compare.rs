//! Finds where two models of a job differ.

use std::collections::{BTreeMap, BTreeSet};

use nix::Span;
use schema::{Dialect, Field, Schema, Type};

use super::{
    certainty::{self, Certainty},
    lists,
};
use crate::job::model::{Hole, Node, Value};

pub(super) struct Difference<'m> {
    pub(super) path: Vec<Step<'m>>,
    pub(super) old: Option<&'m Node>,
    pub(super) new: Option<&'m Node>,
    pub(super) part: Part<'m>,
    pub(super) certainty: Certainty,
    pub(super) shape: Shape,
    /// The nearest name around it that the user's own text has now.
    pub(super) owner: Span,
}

/// What of the two values differs.
#[derive(Clone, Copy)]
pub(super) enum Part<'m> {
    Whole,
    /// The order of a list's elements.
    Order,
    /// What a list or a set has out of sight, before and now.
    Rest([Option<&'m Hole>; 2]),
}

#[derive(Clone, Copy)]
pub(super) enum Step<'m> {
    Name(&'m str),
    /// An element of a list, at its present position or else its last.
    Item {
        index: usize,
        old: Option<&'m Node>,
        new: Option<&'m Node>,
    },
}

impl<'m> Difference<'m> {
    /// The path, with `*` for each element.
    pub(super) fn names(&self) -> Vec<&'m str> {
        self.path.iter().map(|step| if let Step::Name(name) = step { *name } else { "*" }).collect()
    }
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) ty: &'static Type,
    /// The option that the value is, or lies in.
    pub(super) field: Option<&'static Field>,
}

impl Shape {
    pub(super) const ANY: Shape = Shape { ty: &Type::Any, field: None };

    /// That of the entry `name`, or of any element.
    pub(super) fn inner(self, name: &str) -> Shape {
        match self.ty {
            Type::Block(id) => Shape::of_option(schema().block(*id).field(name)),
            Type::List(ty) | Type::Map(ty) => Shape { ty, ..self },
            _ => Shape::ANY,
        }
    }

    fn of_option(field: Option<&'static Field>) -> Shape {
        field.map_or(Shape::ANY, |field| Shape { ty: &field.ty, field: Some(field) })
    }

    fn is_list_of_blocks(self) -> bool {
        matches!(self.ty, Type::List(ty) if matches!(**ty, Type::Block(_)))
    }
}

fn schema() -> &'static Schema {
    Schema::lenient(Dialect::Current)
}

pub(super) fn jobs<'m>(old: &'m Node, new: &'m Node) -> Vec<Difference<'m>> {
    let mut walk = Walk { path: Vec::new(), found: Vec::new(), owner: new.key, is_settled: true };
    match (&old.value, &new.value) {
        (Value::Set { .. }, Value::Set { .. }) => {
            walk.sets(Some(old), Some(new), Shape::ANY, |name| Shape::of_option(schema().job().field(name)));
        }
        _ => walk.nodes(Some(old), Some(new), Shape::ANY),
    }
    // Each group has its own copy of the job's `update`, and only that counts.
    walk.found.retain(|difference| !matches!(difference.path.first(), Some(Step::Name("update"))));
    walk.found
}

/// How sure it is that two values differ. `None` if they do not.
pub(super) fn values(old: Option<&Node>, new: Option<&Node>) -> Option<Certainty> {
    let mut walk = Walk { path: Vec::new(), found: Vec::new(), owner: Span::NONE, is_settled: true };
    walk.nodes(old, new, Shape::ANY);
    walk.found.iter().map(|difference| difference.certainty).max()
}

struct Walk<'m> {
    path: Vec<Step<'m>>,
    found: Vec<Difference<'m>>,
    owner: Span,
    /// False inside a list or a set whose unseen part has changed, and so may make up for what is seen.
    is_settled: bool,
}

impl<'m> Walk<'m> {
    fn nodes(&mut self, old: Option<&'m Node>, new: Option<&'m Node>, shape: Shape) {
        if old == new {
            return;
        }
        let both = |is_kind: fn(&Value) -> bool, may_be_absent| {
            [old, new].iter().all(|node| node.map_or(may_be_absent, |node| is_kind(&node.value)))
        };
        if both(|value| matches!(value, Value::Set { .. }), matches!(shape.ty, Type::Map(_))) {
            self.sets(old, new, shape, |name| shape.inner(name));
        } else if both(|value| matches!(value, Value::List { .. }), matches!(shape.ty, Type::List(_))) {
            self.lists(old, new, shape);
        } else if let Some(certainty) = certainty::of_values(old, new) {
            let is_inferred = [old, new].iter().any(|node| node.is_none_or(certainty::is_default));
            let most = if is_inferred && !self.is_settled { Certainty::Possible } else { Certainty::Certain };
            self.note(old, new, shape, Part::Whole, certainty.min(most));
        }
    }

    fn sets(
        &mut self,
        old: Option<&'m Node>,
        new: Option<&'m Node>,
        shape: Shape,
        inner: impl Fn(&str) -> Shape,
    ) {
        let is_settled = self.rests(old, new, shape);
        let names: BTreeSet<_> =
            [old, new].into_iter().filter_map(entries).flat_map(BTreeMap::keys).collect();
        for name in names {
            let [old, new] = [old, new].map(|set| set?.get(name));
            self.enter(Step::Name(name), [old, new], inner(name), is_settled);
        }
    }

    fn lists(&mut self, old: Option<&'m Node>, new: Option<&'m Node>, shape: Shape) {
        let known = self.found.len();
        let is_settled = self.rests(old, new, shape);
        let [old_items, new_items] = [old, new].map(lists::items);
        let pairs = lists::align(old_items, new_items, shape);
        for &[before, now] in &pairs {
            let (old, new) = (before.map(|at| &old_items[at]), now.map(|at| &new_items[at]));
            let step = Step::Item { index: now.or(before).unwrap_or(0), old, new };
            self.enter(step, [old, new], shape.inner(""), is_settled);
        }
        if lists::is_reordered(&pairs, shape) {
            self.note(old, new, shape, Part::Order, Certainty::Certain);
        }
        // Other lists, such as a command's arguments, read better whole.
        if !shape.is_list_of_blocks() {
            let inside = &self.found[known..];
            let is_seen = inside.iter().any(|difference| matches!(difference.part, Part::Whole));
            if let Some(certainty) = inside.iter().map(|it| it.certainty).max().filter(|_| is_seen) {
                self.found.truncate(known);
                self.note(old, new, shape, Part::Whole, certainty);
            }
        }
    }

    /// Compares what two lists or sets have out of sight, and says whether nothing shows that it has changed.
    fn rests(&mut self, old: Option<&'m Node>, new: Option<&'m Node>, shape: Shape) -> bool {
        let rests = [old, new].map(|node| node?.rest());
        let Some(mut certainty) = certainty::of_holes(rests[0], rests[1]) else { return true };
        // An option that is not set is as open as the block that lacks it.
        if old.and(new).is_none() && rests.iter().flatten().all(|rest| rest.identity.is_none()) {
            certainty = Certainty::Unseen;
        }
        self.note(old, new, shape, Part::Rest(rests), certainty);
        certainty == Certainty::Unseen
    }

    fn enter(&mut self, step: Step<'m>, [old, new]: [Option<&'m Node>; 2], shape: Shape, is_settled: bool) {
        let outer = (self.owner, self.is_settled);
        self.owner = new.map(|node| node.key).filter(|key| key.is_own()).unwrap_or(self.owner);
        self.is_settled = is_settled;
        self.path.push(step);
        self.nodes(old, new, shape);
        self.path.pop();
        (self.owner, self.is_settled) = outer;
    }

    fn note(
        &mut self,
        old: Option<&'m Node>,
        new: Option<&'m Node>,
        shape: Shape,
        part: Part<'m>,
        certainty: Certainty,
    ) {
        let (path, owner) = (self.path.clone(), self.owner);
        self.found.push(Difference { path, old, new, part, certainty, shape, owner });
    }
}

pub(super) fn entries(node: Option<&Node>) -> Option<&BTreeMap<String, Node>> {
    if let Value::Set { entries, .. } = &node?.value { Some(entries) } else { None }
}

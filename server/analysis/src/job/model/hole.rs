//! The unknown parts of a job, and those that Nomad makes of them.

use nix::{
    Span,
    eval::{Identity, Unknown},
};

use super::{Node, Value};

/// Stands for a value that only Nix or the cluster can work out. Two holes are equal if they are certain to come out
/// the same, so one without an identity does not even equal itself.
#[derive(Debug, Clone)]
pub struct Hole {
    pub identity: Option<Identity>,
    /// What is out of sight, as a phrase such as "the flake input `nixpkgs`".
    pub cause: String,
    /// The expression that asks for it.
    pub span: Span,
    /// Whether it is a hash of known values, and so differs from one with another identity.
    pub(crate) is_digest: bool,
}

impl PartialEq for Hole {
    fn eq(&self, other: &Hole) -> bool {
        self.identity.is_some() && self.identity == other.identity
    }
}

impl Hole {
    pub(crate) fn new(identity: Option<Identity>, why: &Unknown<'_>, span: Span) -> Hole {
        Hole::named(identity, why.to_string(), span.or(why.span))
    }

    pub(super) fn named(identity: Option<Identity>, cause: impl Into<String>, span: Span) -> Hole {
        Hole { identity, cause: cause.into(), span, is_digest: false }
    }

    /// What Nomad works out from `inputs`, if one of them has a hole. `what` tells it from other such things.
    pub(super) fn derived(what: &str, inputs: &[&Node]) -> Option<Hole> {
        let first = inputs.iter().find_map(|input| input.first_hole())?;
        let identity = Identity::combine(what, inputs.iter().map(|input| input.identity()));
        Some(Hole { identity, is_digest: false, ..first.clone() })
    }

    /// What Nomad works out from all that `paths` lead to, if a part of that is unknown. `*` is every child.
    pub(super) fn derived_along(what: &str, root: &Node, paths: &[&[&str]]) -> Option<Hole> {
        fn collect(node: &Node, path: &[&str], found: &mut Vec<Node>) {
            let Some((&step, rest)) = path.split_first() else { return found.push(node.clone()) };
            found.extend(
                node.own_hole().map(|hole| node.implies(node.provenance, Value::Unknown(hole.clone()))),
            );
            match step {
                "*" => node.children().for_each(|child| collect(child, rest, found)),
                name => node.get(name).into_iter().for_each(|child| collect(child, rest, found)),
            }
        }
        root.first_hole()?;
        let mut found = Vec::new();
        paths.iter().for_each(|path| collect(root, path, &mut found));
        Hole::derived(what, &Vec::from_iter(&found))
    }
}

impl Node {
    /// The first unknown part, however deep.
    pub fn first_hole(&self) -> Option<&Hole> {
        self.own_hole().or_else(|| self.children().find_map(Node::first_hole))
    }

    pub(super) fn own_hole(&self) -> Option<&Hole> {
        match &self.value {
            Value::Unknown(hole) => Some(hole),
            Value::Text(text) => text.holes.first(),
            Value::List { rest, .. } | Value::Set { rest, .. } => rest.as_ref(),
            _ => None,
        }
    }

    /// Notes that this list or set may hold more.
    pub(super) fn open(&mut self, more: Option<Hole>) {
        if let (Value::List { rest, .. } | Value::Set { rest, .. }, Some(more)) = (&mut self.value, more) {
            let identity = match rest {
                Some(rest) => Identity::combine("both", [rest.identity, more.identity]),
                None => more.identity,
            };
            *rest = Some(Hole { identity, ..more });
        }
    }

    /// Like [`open`](Self::open), for the option `name`, which is `empty` if it is not set.
    pub(super) fn leave_open(&mut self, name: &str, empty: Value, more: Option<Hole>) {
        if let Some(option) = more.is_some().then(|| self.or_default(name, empty)).flatten() {
            option.open(more);
        }
    }

    pub(super) fn identity(&self) -> Option<Identity> {
        let hole = |hole: &Hole| hole.identity;
        match &self.value {
            Value::Null => Some(Identity::of("null", [])),
            Value::Bool(value) => Some(Identity::of("bool", [u8::from(*value)])),
            Value::Int(value) => Some(Identity::of("int", value.to_le_bytes())),
            Value::Float(bits) => Some(Identity::of("float", bits.to_le_bytes())),
            Value::Text(text) => {
                let known = Some(Identity::of("string", &text.text));
                Identity::combine("text", text.holes.iter().map(hole).chain([known]))
            }
            Value::List { items, rest } => {
                Identity::combine("list", items.iter().map(Node::identity).chain(rest.iter().map(hole)))
            }
            Value::Set { entries, rest } => {
                let entries =
                    entries.iter().flat_map(|(name, it)| [Some(Identity::of("name", name)), it.identity()]);
                Identity::combine("set", entries.chain(rest.iter().map(hole)))
            }
            Value::Unknown(unknown) => unknown.identity,
            Value::Failed | Value::Path(_) | Value::Function => None,
        }
    }
}

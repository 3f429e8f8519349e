//! The body of a template, in Go's template language with consul-template's functions.

mod builtins;
mod call;
mod expression;
mod first_run;
mod format;
pub(crate) mod functions;
mod lexer;
mod library;
mod literal;
mod mistake;
mod parser;
mod queries;
mod signatures;
mod tree;
mod types;
mod value;
mod walk;

use std::ops::Range;

pub(crate) use self::{
    mistake::{Mistake, MistakeKind},
    parser::parse,
    queries::ServiceQuery,
    signatures::signature,
    types::Type,
    walk::{Inputs, Outcome, Probed},
};
use super::Reference;
use crate::job::{At, Partial, View, model::Text, views::Template};

/// A template's `data` and what is in it, if that and the delimiters are known.
pub(crate) fn of(template: Template<'_>) -> Option<(At<Partial<'_>>, Parsed<'_>)> {
    let data = template.data().partial().set().filter(|data| !data.text().is_empty())?;
    let (left, right) = delimiters(template)?;
    let is_afforded = template.node().budget().pay(data.text().len() / 16);
    is_afforded.then(|| (data, parse(data.text(), left, right)))
}

pub(crate) fn delimiters(template: Template<'_>) -> Option<(&str, &str)> {
    Some((
        template.left_delimiter().as_written().or_if_empty("{{")?.value,
        template.right_delimiter().as_written().or_if_empty("}}")?.value,
    ))
}

/// What a client writes for `data`, with placeholders for what only it knows. `None` if the template does not parse, or
/// is certain to fail. `env` gives `None` for a variable that is certain not to be set.
pub(crate) fn render(
    data: &Text,
    (left, right): (&str, &str),
    env: &dyn Fn(&str) -> Option<Text>,
) -> Option<Text> {
    let parsed = parse(&data.text, left, right);
    if parsed.fault.is_some() || !parsed.calls.iter().all(|call| signature(call.name).is_some()) {
        return None;
    }
    let inputs = Inputs { holes: &data.holes, env: Some(env), writes: true, ..Inputs::default() };
    let Outcome { mut output, fails, .. } = parsed.run(inputs);
    if !parsed.is_whole {
        output.push(&Text::placeholder("the rest of the template"));
    }
    (!fails).then_some(output)
}

/// All that comes before the first fault.
#[derive(Default)]
pub(crate) struct Parsed<'t> {
    text: &'t str,
    tree: tree::Tree<'t>,
    /// What is rendered, in order. The bodies of `define` and `block` are left out.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) calls: Vec<Call<'t>>,
    pub(crate) fault: Option<Fault>,
    /// Whether the text was read to its end.
    pub(crate) is_whole: bool,
}

impl<'t> Parsed<'t> {
    pub(crate) fn has_actions(&self) -> bool {
        self.tree.body.iter().any(|node| !matches!(node, tree::Node::Text(_)))
    }

    /// The type of the field, the variable or the dot at `offset`, if the walk gets there.
    pub(crate) fn probe(&self, offset: usize) -> Option<Probed> {
        self.run(Inputs { probe: Some(offset), ..Inputs::default() }).probed
    }

    /// The services that it looks up by a name that is known.
    pub(crate) fn service_queries(&self) -> Vec<ServiceQuery> {
        let has_any = self.calls.iter().any(|call| ServiceQuery::FUNCTIONS.contains(&call.name));
        let mut queries = if has_any { self.run(Inputs::default()).services } else { Vec::new() };
        queries.dedup_by(|a, b| (&a.range, &a.name, &a.tag) == (&b.range, &b.name, &b.tag));
        queries
    }

    /// The variables that `env`, `mustEnv` and `envOrDefault` are asked for by a literal name.
    pub(crate) fn env_references(&self) -> impl Iterator<Item = (&Call<'t>, Reference<'t>)> {
        self.calls.iter().filter(|call| functions::ENV_READS.contains(&call.name)).filter_map(|call| {
            let (name, range) = call.argument.clone().filter(|(name, _)| !name.contains(['\\', '\0']))?;
            Some((call, Reference { name, whole: range.start - 1..range.end + 1, range }))
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Piece {
    /// Without the white space that trim markers remove.
    Text(Range<usize>),
    /// An action that writes something.
    Output(Range<usize>),
    /// The output before this is meant to hold several lines.
    Lines,
    /// `if`, `with`, or `range`, which `repeats`.
    Open {
        repeats: bool,
    },
    Else,
    /// A block is exhaustive if it has a plain `else`.
    End {
        is_exhaustive: bool,
    },
}

pub(crate) struct Call<'t> {
    pub(crate) name: &'t str,
    pub(crate) range: Range<usize>,
    /// The inside of the first argument, as written, if that is a string.
    pub(crate) argument: Option<(&'t str, Range<usize>)>,
    /// Whether the template seems ready for an empty result: the call is in a condition, or has a fallback.
    pub(crate) is_guarded: bool,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) range: Range<usize>,
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    Syntax,
    /// A variable that is not defined.
    Undefined,
    /// Not a fault of the text: an unknown part, or nesting too deep to follow.
    Unreadable,
}

impl Fault {
    fn syntax(range: Range<usize>, message: impl Into<String>) -> Fault {
        Fault { range, kind: FaultKind::Syntax, message: message.into() }
    }

    fn unreadable() -> Fault {
        Fault { range: 0..0, kind: FaultKind::Unreadable, message: String::new() }
    }
}

#[cfg(test)]
mod tests;

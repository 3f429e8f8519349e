//! Strings of which parts are only known after a build, or at run time.

use std::ops::Range;

use nix::{Span, eval::HOLE};

use super::{Hole, Node, Value};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Text {
    /// With a [`HOLE`] for each of `holes`.
    pub text: String,
    pub holes: Vec<Hole>,
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.to_owned().into()
    }
}

impl From<String> for Text {
    /// A NUL, which only an escape can make, is no hole.
    fn from(text: String) -> Text {
        let text = if text.contains(HOLE) { text.replace(HOLE, "\u{fffd}") } else { text };
        Text { text, holes: Vec::new() }
    }
}

impl From<Hole> for Text {
    fn from(hole: Hole) -> Text {
        Text { text: HOLE.into(), holes: vec![hole] }
    }
}

impl Text {
    /// A value that only exists at run time. `source` says where it comes from, as in "dynamic port http".
    pub(crate) fn placeholder(source: impl Into<String>) -> Text {
        Text { text: HOLE.into(), holes: vec![Hole::named(None, source, Span::NONE)] }
    }

    pub(crate) fn concat(parts: impl IntoIterator<Item = Text>) -> Text {
        let mut all = Text::default();
        parts.into_iter().for_each(|part| all.push(&part));
        all
    }

    /// The text, if all of it is known.
    pub(crate) fn exact(&self) -> Option<&str> {
        self.holes.is_empty().then_some(&self.text)
    }

    pub(crate) fn push(&mut self, other: &Text) {
        self.text.push_str(&other.text);
        self.holes.extend_from_slice(&other.holes);
    }

    pub(crate) fn push_hole(&mut self, hole: Hole) {
        self.text.push(HOLE);
        self.holes.push(hole);
    }

    /// The text with each range replaced. They are in order, and do not overlap.
    pub(crate) fn replaced(&self, replacements: impl IntoIterator<Item = (Range<usize>, Text)>) -> Text {
        let (mut result, mut holes, mut done) = (Text::default(), self.holes.iter().cloned(), 0);
        let end = self.text.len()..self.text.len();
        for (range, replacement) in replacements.into_iter().chain([(end, Text::default())]) {
            let kept = &self.text[done..range.start];
            result.text.push_str(kept);
            result.holes.extend(holes.by_ref().take(kept.matches(HOLE).count()));
            holes.by_ref().take(self.text[range.clone()].matches(HOLE).count()).for_each(drop);
            result.push(&replacement);
            done = range.end;
        }
        result
    }
}

impl Node {
    /// A scalar as a client would write it. Anything else is a placeholder.
    pub(crate) fn as_text(&self) -> Text {
        match &self.value {
            Value::Text(text) => text.clone(),
            Value::Null => Text::default(),
            Value::Bool(value) => value.to_string().into(),
            Value::Int(value) => value.to_string().into(),
            Value::Float(bits) => f64::from_bits(*bits).to_string().into(),
            Value::Unknown(hole) => hole.clone().into(),
            _ => Text::placeholder("a value with an error"),
        }
    }

    /// The option `name` [as text](Self::as_text), which is empty if it is not set.
    pub(crate) fn to_text(&self, name: &str) -> Text {
        self.get(name).map(Node::as_text).unwrap_or_default()
    }
}

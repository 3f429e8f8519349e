//! What an expression gives: a known value, or a symbol for one that only a client has.

use std::{collections::BTreeMap, rc::Rc};

use nix::eval::HOLE;

use super::{
    format,
    types::{LIST, MAP, Named, Type},
};
use crate::job::model::Text;

/// A source that is longer says no more to a reader.
const LONGEST_SOURCE: usize = 120;

#[derive(Debug, Clone)]
pub(super) enum Value {
    Nil,
    Bool(bool),
    Integer(i64, Type),
    Float(f64),
    /// Parts of it may be unknown.
    String(Rc<Text>),
    List(Rc<[Value]>, Type),
    Map(Rc<BTreeMap<String, Value>>, Type),
    Symbol(Symbol),
}

#[derive(Debug, Clone)]
pub(super) struct Symbol {
    pub(super) of: Type,
    /// Where it comes from, as in `nomadVar nomad/jobs/web .password`.
    pub(super) source: Rc<str>,
    pub(super) at_first: AtFirst,
}

/// What a value is the first time that a template runs, before the cluster has answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum AtFirst {
    Unknown,
    Empty,
    /// Go's untyped `nil`, whose fields are `nil` too.
    Nil,
    /// Reading from it fails.
    NilPointer,
}

impl From<Text> for Value {
    fn from(text: Text) -> Value {
        Value::String(Rc::new(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Text::from(text).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Text::from(text).into()
    }
}

impl Value {
    pub(super) fn int(number: i64) -> Value {
        Value::Integer(number, Type::Int)
    }

    pub(super) fn symbol(of: Type, source: &str) -> Value {
        Value::Symbol(Symbol { of, source: shortened(source).into(), at_first: AtFirst::Unknown })
    }

    pub(super) fn at_first(&self) -> AtFirst {
        if let Value::Symbol(symbol) = self { symbol.at_first } else { AtFirst::Unknown }
    }

    pub(super) fn with_at_first(self, at_first: AtFirst) -> Value {
        if let Value::Symbol(symbol) = self { Value::Symbol(Symbol { at_first, ..symbol }) } else { self }
    }

    pub(super) fn from_json(json: serde_json::Value) -> Value {
        use serde_json::Value as Json;
        match json {
            Json::Null => Value::Nil,
            Json::Bool(value) => Value::Bool(value),
            Json::Number(number) => Value::Float(number.as_f64().unwrap_or_default()),
            Json::String(text) => text.into(),
            Json::Array(list) => Value::List(list.into_iter().map(Value::from_json).collect(), LIST),
            Json::Object(map) => Value::Map(
                Rc::new(map.into_iter().map(|(key, it)| (key, Value::from_json(it))).collect()),
                MAP,
            ),
        }
    }

    pub(super) fn type_of(&self) -> Type {
        match self {
            Value::Nil => Type::Nil,
            Value::Bool(_) => Type::Bool,
            Value::Float(_) => Type::Float,
            Value::String(_) => Type::String,
            Value::Integer(_, of)
            | Value::List(_, of)
            | Value::Map(_, of)
            | Value::Symbol(Symbol { of, .. }) => *of,
        }
    }

    /// Whether `if` takes it, if that is known.
    pub(super) fn truth(&self) -> Option<bool> {
        Some(match self {
            Value::Nil => false,
            Value::Bool(value) => *value,
            Value::Integer(number, _) => *number != 0,
            Value::Float(number) => *number != 0.0,
            Value::String(text) if text.text.contains(|c| c != HOLE) => true,
            Value::String(text) => !text.exact()?.is_empty(),
            Value::List(list, of) => *of == Type::Channel || !list.is_empty(),
            Value::Map(map, _) => !map.is_empty(),
            // Templates that serve both versions of the KV engine test `.Data.data` to tell them apart.
            Value::Symbol(symbol) => (symbol.of == Type::Named(Named::KvValues)).then_some(true)?,
        })
    }

    /// The string, if this is one and all of it is known.
    pub(super) fn exact(&self) -> Option<&str> {
        if let Value::String(text) = self { text.exact() } else { None }
    }

    pub(super) fn integer(&self) -> Option<i64> {
        if let Value::Integer(number, _) = self { Some(*number) } else { None }
    }

    /// About how many bytes it takes to write out.
    pub(super) fn size(&self) -> usize {
        match self {
            Value::String(text) => 1 + text.text.len() + text.holes.len() * LONGEST_SOURCE,
            Value::List(list, _) => 8 + list.iter().map(Value::size).sum::<usize>(),
            Value::Map(map, _) => 8 + map.iter().map(|(key, value)| key.len() + value.size()).sum::<usize>(),
            _ => 8,
        }
    }

    /// As Go's `%v` writes it.
    pub(super) fn text(&self) -> Text {
        let spaced =
            |open: &str, parts: Vec<Text>| Text::concat([open.into(), joined(parts, " "), "]".into()]);
        match self {
            Value::Nil => "<nil>".into(),
            Value::Bool(value) => value.to_string().into(),
            Value::Integer(number, _) => number.to_string().into(),
            Value::Float(number) => format::shortest(*number).into(),
            Value::String(text) => Text::clone(text),
            Value::List(_, Type::Channel) => Text::placeholder("the address of a loop"),
            Value::List(list, _) => spaced("[", list.iter().map(Value::text).collect()),
            Value::Map(map, _) => {
                let entry =
                    |(key, value): (&String, &Value)| Text::concat([format!("{key}:").into(), value.text()]);
                spaced("map[", map.iter().map(entry).collect())
            }
            Value::Symbol(symbol) => Text::placeholder(&*symbol.source),
        }
    }

    /// How it reads in the source of a value that is made from it.
    pub(super) fn source(&self) -> String {
        if let Value::Symbol(symbol) = self {
            return symbol.source.to_string();
        }
        let text = self.text();
        let mut causes = text.holes.iter().map(|hole| &*hole.cause);
        match &*text.text {
            "" => "\"\"".to_owned(),
            "\0" => causes.collect(),
            text if !text.contains(HOLE) => shortened(text),
            text => {
                let part = |c: char| match c {
                    HOLE => format!("({})", causes.next().unwrap_or_default()),
                    _ => c.to_string(),
                };
                shortened(&text.chars().take(LONGEST_SOURCE + 1).map(part).collect::<String>())
            }
        }
    }
}

pub(super) fn joined(parts: impl IntoIterator<Item = Text>, separator: &str) -> Text {
    Text::concat(parts.into_iter().flat_map(|part| [separator.into(), part]).skip(1))
}

/// On one line, and not too long.
pub(super) fn shortened(source: &str) -> String {
    if source.len() <= LONGEST_SOURCE && !source.contains(char::is_control) {
        return source.to_owned();
    }
    let mut chars = source.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut short: String = chars.by_ref().take(LONGEST_SOURCE).collect();
    short.extend(chars.next().map(|_| '…'));
    short
}

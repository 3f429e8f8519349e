//! Nix source in the making. Layout is left to nixfmt, so only comments and blank lines are placed here.

use std::{fmt, ops::Range};

use serde_json::Value as Json;

use crate::{strings, types::Ty};

/// An expression.
#[derive(Debug, Clone)]
pub(crate) struct Code {
    pub(crate) text: String,
    pub(crate) level: Level,
    pub(crate) ty: Ty,
    /// Its value, if it is a plain string, number, bool or null.
    pub(crate) literal: Option<Json>,
}

/// How tightly an expression binds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Loose,
    Or,
    And,
    Comparison,
    Update,
    Not,
    Sum,
    Product,
    Concatenation,
    Negation,
    Call,
    Atom,
}

impl Code {
    pub(crate) fn new(text: impl Into<String>, level: Level, ty: Ty) -> Code {
        Code { text: text.into(), level, ty, literal: None }
    }

    pub(crate) fn literal(value: impl Into<Json>) -> Code {
        let value = value.into();
        let (text, ty) = match &value {
            Json::String(text) => (strings::of_text(text), Ty::Str),
            Json::Bool(_) => (value.to_string(), Ty::Bool),
            Json::Number(number) if number.is_i64() => (value.to_string(), Ty::Int),
            Json::Number(number) => {
                let digits = number.as_f64().unwrap_or_default().to_string();
                (if digits.contains('.') { digits } else { digits + ".0" }, Ty::Number)
            }
            _ => ("null".to_owned(), Ty::Null),
        };
        let level = if text.starts_with('-') { Level::Negation } else { Level::Atom };
        Code { text, level, ty, literal: Some(value) }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        self.literal.as_ref()?.as_str()
    }

    /// The text, in brackets if it binds less tightly than `level`.
    pub(crate) fn within(&self, level: Level) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text.clone() }
    }

    pub(crate) fn atom(&self) -> String {
        self.within(Level::Atom)
    }

    /// A string as an attribute's name.
    pub(crate) fn key(&self) -> String {
        match self.as_str() {
            Some(name) => strings::key(name),
            None if self.level == Level::Atom && self.text.starts_with('"') && self.text.ends_with('"') => {
                self.text.clone()
            }
            None => format!("${{{}}}", self.text),
        }
    }

    pub(crate) fn marked(self, source: &Range<usize>) -> Code {
        Code { text: mark(source) + &self.text, ..self }
    }

    pub(crate) fn typed(self, ty: Ty) -> Code {
        Code { ty, ..self }
    }

    pub(crate) fn list(items: &[(Notes, Code)], closing: &str) -> Code {
        let lines: String = items.iter().map(|(notes, item)| notes.around(&item.atom())).collect();
        let is_short =
            items.len() < 2 && closing.is_empty() && items.iter().all(|(notes, _)| notes.is_bare());
        let text = if is_short { format!("[ {} ]", lines.trim()) } else { format!("[\n{lines}{closing}]") };
        Code::new(text, Level::Atom, Ty::common(items.iter().map(|(_, item)| &item.ty)).list())
    }

    /// `operands` with an associative `operator` of this `level` between them.
    pub(crate) fn chain(mut operands: Vec<Code>, operator: &str, level: Level) -> Code {
        if operands.len() == 1 {
            return operands.remove(0);
        }
        let texts: Vec<_> = operands.iter().map(|operand| operand.within(level)).collect();
        Code::new(
            texts.join(&format!(" {operator} ")),
            level,
            Ty::common(operands.iter().map(|code| &code.ty)),
        )
    }
}

/// The comments and blank lines around a binding or an element, as Nix.
#[derive(Debug, Clone, Default)]
pub(crate) struct Notes {
    /// Whole lines.
    pub(crate) above: String,
    pub(crate) beside: String,
}

impl Notes {
    pub(crate) fn is_bare(&self) -> bool {
        self.above.trim().is_empty() && self.beside.is_empty()
    }

    fn around(&self, code: &str) -> String {
        format!("{}{code}{}\n", self.above, self.beside)
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Code(Code),
    Set(Set),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Set {
    pub(crate) bindings: Vec<Binding>,
    /// The comments after the last binding.
    pub(crate) closing: String,
    /// Whether it keeps its braces even around a single binding.
    pub(crate) is_prominent: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Binding {
    pub(crate) path: String,
    pub(crate) value: Value,
    pub(crate) notes: Notes,
}

impl Value {
    pub(crate) fn into_code(self) -> Code {
        match self {
            Value::Code(code) => code,
            Value::Set(set) => set.to_code(),
        }
    }
}

impl Set {
    pub(crate) fn of(bindings: Vec<Binding>) -> Set {
        Set { bindings, ..Set::default() }
    }

    pub(crate) fn to_code(&self) -> Code {
        let lines: String = self.bindings.iter().map(Binding::to_string).collect();
        let is_short = self.only().is_some() || self.bindings.is_empty() && self.closing.is_empty();
        let text = if is_short {
            format!("{{ {} }}", lines.trim())
        } else {
            format!("{{\n{}{}}}", lines.trim_start(), self.closing)
        };
        Code::new(text, Level::Atom, Ty::Any.map())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.bindings.iter().any(|binding| unmarked(&binding.path).0 == name)
    }

    fn only(&self) -> Option<&Binding> {
        match &self.bindings[..] {
            [only] if only.notes.is_bare() && self.closing.is_empty() && !self.is_prominent => Some(only),
            _ => None,
        }
    }
}

impl Binding {
    pub(crate) fn new(path: impl Into<String>, value: Value) -> Binding {
        Binding { path: path.into(), value, notes: Notes::default() }
    }
}

/// A set with one binding becomes part of the path: `resources.cpu = 500;`.
impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut path, mut value) = (self.path.clone(), &self.value);
        while let Value::Set(set) = value
            && let Some(only) = set.only()
        {
            (path, value) = (format!("{path}.{}", only.path), &only.value);
        }
        let line = match value {
            Value::Code(code) => format!("{path} = {};", code.text),
            Value::Set(set) => format!("{path} = {};", set.to_code().text),
        };
        f.write_str(&self.notes.around(&line))
    }
}

/// Says that the code which follows comes from `source`. Nix cannot hold a NUL, so marks are told from code by it.
pub(crate) fn mark(source: &Range<usize>) -> String {
    format!("\0{}-{}\0", source.start, source.end)
}

/// Offsets in Nix, in order, each with the source of the code from there on.
pub(crate) type Origins = Vec<(usize, Range<usize>)>;

pub(crate) fn unmarked(marked: &str) -> (String, Origins) {
    let (mut text, mut origins) = (String::new(), Origins::new());
    for (index, part) in marked.split('\0').enumerate() {
        if index % 2 == 0 {
            text += part;
        } else if let Some((Ok(start), Ok(end))) = part.split_once('-').map(|(a, b)| (a.parse(), b.parse())) {
            origins.push((text.len(), start..end));
        }
    }
    (text, origins)
}

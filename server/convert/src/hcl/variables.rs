//! Translates `variable`, `variables` and `locals` into the bindings of a `let`.

use std::ops::Range;

use hcl_edit::{
    expr::{Expression, ObjectKey},
    structure::{Block, Body, Structure},
};
use nix::spelling;
use schema::TIME_UNITS;
use serde_json::Value as Json;

use super::{Purpose, Translator, hole, name_of, parse, span, suggestion};
use crate::{
    Given, Variables,
    code::{self, Binding, Code, Level, Notes, Value},
    helpers, json, strings,
    types::Ty,
};

pub(super) struct Definition<'s> {
    nix: String,
    at: Range<usize>,
    ty: Ty,
    state: State<'s>,
}

enum State<'s> {
    Written(Option<&'s Expression>),
    Given(Given),
    Translating,
    Done(Code),
}

/// Names that the generated code relies on, besides the helpers and the time units.
const RESERVED: [&str; 13] = [
    "_",
    "baseNameOf",
    "builtins",
    "dirOf",
    "false",
    "lib",
    "map",
    "nix-nomad",
    "null",
    "throw",
    "time",
    "toString",
    "true",
];

impl<'s> Translator<'s> {
    /// Names every definition of the file, since each may be used before it is written.
    pub(super) fn declare(&mut self, file: &'s Body, given: &Variables) {
        for block in file.blocks() {
            match (block.ident.as_str(), &block.labels[..]) {
                ("variable", [name]) => {
                    let attribute = |name| block.body.get_attribute(name).map(|attribute| &attribute.value);
                    let ty = attribute("type").map_or(Ty::Any, |ty| self.declared_type(ty));
                    self.add(("var", name.as_str()), span(name), ty, attribute("default"));
                }
                ("variable", _) => self.refuse(span(&block.ident), "`variable` takes one label, its name"),
                (kind @ ("variables" | "locals"), _) => {
                    for attribute in block.body.attributes() {
                        let key = (namespace(kind), attribute.key.as_str());
                        self.add(key, span(&attribute.key), Ty::Any, Some(&attribute.value));
                    }
                }
                _ => {}
            }
        }
        for (name, value) in given {
            match self.definitions.iter_mut().find(|(key, _)| **key == ("var", name)) {
                Some((_, definition)) => definition.state = State::Given(value.clone()),
                None => {
                    let hint = self.similar("var", name);
                    self.refuse(
                        0..0,
                        format!("a value is given for `{name}`, but the job has no such variable{hint}"),
                    );
                }
            }
        }
    }

    fn add(&mut self, key: (&'static str, &'s str), at: Range<usize>, ty: Ty, value: Option<&'s Expression>) {
        if self.definitions.contains_key(&key) {
            return self.refuse(at, format!("`{}.{}` is defined twice", key.0, key.1));
        }
        let nix = self.fresh_name(key.1);
        self.taken.insert(nix.clone(), key);
        self.definitions.insert(key, Definition { nix, at, ty, state: State::Written(value) });
    }

    /// A Nix name like `name` that hides no other.
    pub(super) fn fresh_name(&self, name: &str) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let mut stem: String = name.chars().map(plain).collect();
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            stem.insert(0, '_');
        }
        let is_free = |name: &String| {
            let mut fixed = RESERVED.into_iter().chain(TIME_UNITS.map(|it| it.0));
            spelling::is_identifier(name)
                && name != "or"
                && helpers::named(name).is_none()
                && !fixed.any(|fixed| fixed == name)
                && !self.taken.contains_key(name)
                && self.locals.iter().all(|local| local.code.text != *name)
        };
        let numbered = (self.taken.len()..).map(|number| format!("{stem}'{number}"));
        [stem.clone(), format!("{stem}'")].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    pub(super) fn declared_type(&mut self, ty: &Expression) -> Ty {
        let (name, argument) = match ty {
            Expression::Variable(name) => (name.as_str(), None),
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            _ => ("", None),
        };
        match (name, argument) {
            ("string", None) => Ty::Str,
            ("number", None) => Ty::Number,
            ("bool", None) => Ty::Bool,
            ("any", None) => Ty::Any,
            ("tuple", Some(Expression::Array(elements))) => {
                let types: Vec<_> = elements.iter().map(|element| self.declared_type(element)).collect();
                Ty::common(&types).list()
            }
            ("list", Some(element)) => self.declared_type(element).list(),
            ("set", Some(element)) => Ty::Set(Box::new(self.declared_type(element))),
            ("map", Some(element)) => self.declared_type(element).map(),
            ("object", Some(Expression::Object(members))) => {
                let name = |key: &ObjectKey| key.as_ident().map(|name| name.to_string()).unwrap_or_default();
                Ty::Object(
                    members.iter().map(|(key, ty)| (name(key), self.declared_type(ty.expr()))).collect(),
                )
            }
            _ => {
                self.refuse(span(ty), "expected a type such as `string`, `number` or `list(string)`");
                Ty::Any
            }
        }
    }

    /// The bindings of one block. A variable's `validation` goes to `assertions`.
    pub(super) fn define(
        &mut self,
        block: &'s Block,
        mut notes: Notes,
        assertions: &mut String,
    ) -> Vec<Binding> {
        let kind = block.ident.as_str();
        let mut bindings = Vec::new();
        if kind == "variable" {
            block.body.iter().for_each(|item| self.describe(item, &mut notes, assertions));
            bindings.extend(block.labels.first().and_then(|name| self.binding_of(("var", name.as_str()))));
        } else {
            for (item, notes) in self.noted(&block.body, span(block).start) {
                match item {
                    Structure::Block(_) => {
                        self.refuse(name_of(item).1, format!("`{kind}` holds only attributes"))
                    }
                    Structure::Attribute(attribute) => {
                        let binding = self.binding_of((namespace(kind), attribute.key.as_str()));
                        bindings.extend(binding.map(|binding| Binding { notes, ..binding }));
                    }
                }
            }
        }
        if let Some(first) = bindings.first_mut() {
            let rest = self.comments.within(self.source, span(block).start..span(block).end);
            first.notes.above = notes.above + &rest + &first.notes.above;
            first.notes.beside += &notes.beside;
        }
        bindings
    }

    fn describe(&mut self, item: &'s Structure, notes: &mut Notes, assertions: &mut String) {
        match (item, name_of(item).0) {
            (Structure::Attribute(_), "type" | "default") => {}
            (Structure::Attribute(description), "description") => {
                let text = self.expression(&description.value, &Ty::Str);
                notes.above.extend(text.as_str().map(|text| strings::comment(text.trim(), " ")));
            }
            (Structure::Block(validation), "validation") => {
                let parts = [("condition", Ty::Bool), ("error_message", Ty::Str)].map(|(name, ty)| {
                    Some(self.expression(&validation.body.get_attribute(name)?.value, &ty))
                });
                let [Some(condition), Some(message)] = parts else {
                    return self
                        .refuse(name_of(item).1, "`validation` needs `condition` and `error_message`");
                };
                if matches!(self.target.purpose, Purpose::Module { .. }) {
                    let check = self.call("lib.assertMsg #0 #1", &[&condition, &message], Ty::Bool);
                    *assertions += &format!("{}assert {};\n", code::mark(&name_of(item).1), check.text);
                }
            }
            (_, name) => self.refuse(name_of(item).1, format!("`{name}` is not expected in a `variable`")),
        }
    }

    fn binding_of(&mut self, key: (&'static str, &'s str)) -> Option<Binding> {
        self.resolve(key)?;
        let Definition { nix, state: State::Done(code), .. } = self.definitions.get(&key)? else {
            return None;
        };
        Some(Binding::new(nix, Value::Code(code.clone())))
    }

    /// `var.name` or `local.name`.
    pub(super) fn reference(&mut self, key: (&'static str, &'s str), at: Range<usize>) -> Code {
        self.resolve(key).unwrap_or_else(|| {
            let hint = self.similar(key.0, key.1);
            self.hole(at, format!("`{}.{}` is not defined{hint}", key.0, key.1))
        })
    }

    fn similar(&self, namespace: &str, name: &str) -> String {
        suggestion(name, self.definitions.keys().filter(|key| key.0 == namespace).map(|key| key.1))
    }

    /// The value of a literal, or of a name that is bound to one.
    pub(super) fn constant(&self, code: &Code) -> Option<Json> {
        code.literal.clone().or_else(|| self.definition_named(&code::unmarked(&code.text).0)?.literal.clone())
    }

    /// The code that a Nix name is bound to, once that is translated.
    pub(super) fn definition_named(&self, name: &str) -> Option<&Code> {
        match &self.definitions.get(self.taken.get(name)?)?.state {
            State::Done(value) => Some(value),
            _ => None,
        }
    }

    /// Translates a definition when it is first needed, and gives its name.
    fn resolve(&mut self, key: (&'static str, &'s str)) -> Option<Code> {
        let definition = self.definitions.get_mut(&key)?;
        let (nix, at, ty) = (definition.nix.clone(), definition.at.clone(), definition.ty.clone());
        let state = std::mem::replace(&mut definition.state, State::Translating);
        let locals = std::mem::take(&mut self.locals);
        let name = key.1;
        let (is_outside, errors) =
            (matches!(state, State::Written(None) | State::Given(_)), self.errors.len());
        let value = match state {
            State::Done(value) => value,
            State::Translating => self.hole(at, format!("`{}.{name}` depends on itself", key.0)),
            State::Written(Some(value)) => self.value(value, &ty),
            State::Written(None) => {
                self.hole(at, format!("`{name}` has no default; pass `--var {name}=VALUE`"))
            }
            State::Given(Given::Unknown) => hole(""),
            State::Given(Given::Text(text)) if matches!(ty, Ty::Any | Ty::Str | Ty::Number) => {
                let text = self.string(&text, at.clone());
                self.convert(text, &ty, at.clone()).marked(&at)
            }
            State::Given(Given::Text(text) | Given::Expression(text)) => self.given(&text, &ty, at),
            State::Given(Given::Json(value)) => self.given(&json::expression(&value), &ty, at),
        };
        self.lacks_values |= is_outside && self.errors.len() > errors;
        self.locals = locals;
        let reference = Code::new(nix, Level::Atom, value.ty.clone().bounded());
        self.definitions.get_mut(&key)?.state = State::Done(value);
        Some(reference)
    }

    /// A value that is given as an HCL expression.
    fn given(&mut self, expression: &str, ty: &Ty, at: Range<usize>) -> Code {
        let source = format!("value = {expression}\n");
        let result = parse(&source).and_then(|file| {
            let mut inner = Translator::new(&source, &file, self.target);
            let code =
                file.attributes().next().map_or_else(|| hole(""), |only| inner.expression(&only.value, ty));
            self.used.extend(&inner.used);
            if inner.errors.is_empty() { Ok(code) } else { Err(inner.errors) }
        });
        match result {
            Ok(code) => Code { text: code::unmarked(&code.text).0, ..code }.marked(&at),
            Err(errors) => {
                self.hole(at, format!("the given value does not suit this variable: {}", errors[0].message))
            }
        }
    }
}

fn namespace(block: &str) -> &'static str {
    if block == "locals" { "local" } else { "var" }
}

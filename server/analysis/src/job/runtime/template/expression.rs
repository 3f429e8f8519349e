//! Evaluates pipelines, variables and chains of fields.

use std::ops::Range;

use nix::spelling;

use super::{
    Mistake, MistakeKind,
    call::{Argument, Call},
    lexer::{Kind, Token},
    literal,
    tree::{Operand, Pipeline, Term},
    types::{ITEM, Named, Type},
    value::{AtFirst, Value},
    walk::{Probed, Walk},
};

/// What a command passes to its head.
#[derive(Default)]
pub(super) struct Given<'g, 't> {
    pub(super) written: &'g [Operand<'t>],
    pub(super) piped: Option<Argument>,
}

impl Given<'_, '_> {
    fn is_empty(&self) -> bool {
        self.written.is_empty() && self.piped.is_none()
    }
}

impl<'t> Walk<'_, 't> {
    pub(super) fn pipeline(&mut self, pipeline: &Pipeline<'t>, dot: &Value) -> Value {
        let mut piped = None;
        for command in &pipeline.commands {
            let head = &command.head;
            let value = match head.term {
                Term::Literal(token) if token.is("nil") => self
                    .fail(MistakeKind::Type.at(&head.range, "`nil` can only be an argument; write `\"\"`")),
                _ => self.operand(head, Given { written: &command.arguments, piped: piped.take() }, dot),
            };
            let is_alone = command.arguments.is_empty() && head.range.start == pipeline.range.start;
            let range = pipeline.range.start..command.end();
            let argument =
                if is_alone { Argument::of(head, value) } else { Argument::computed(range, value) };
            piped = Some(Argument { is_piped: true, ..argument });
        }
        let value = piped.map_or(Value::Nil, |last| last.value);
        for &target in &pipeline.targets {
            if pipeline.declares {
                self.variables.push((target.text, Value::Nil));
            }
            self.assign(target, value.clone());
        }
        value
    }

    pub(super) fn assign(&mut self, target: Token<'t>, value: Value) {
        self.probe(target.range(), &value, None);
        self.pay(self.variables.len());
        if let Some((_, slot)) = self.variables.iter_mut().rfind(|(name, _)| *name == target.text) {
            *slot = value;
        }
    }

    /// Reports the mistake, and gives a value that causes no other.
    pub(super) fn fail(&mut self, mistake: Mistake) -> Value {
        let value = Value::symbol(Type::Any, &self.written(&mistake.range));
        self.report(mistake);
        value
    }

    fn probe(&mut self, range: Range<usize>, value: &Value, receiver: Option<&Value>) {
        if self.inputs.probe.is_some_and(|at| range.contains(&at)) {
            let keys = |of: &Value| {
                if let Value::Map(map, _) = of { map.keys().cloned().collect() } else { Vec::new() }
            };
            let receiver = receiver.map(|receiver| (receiver.type_of(), keys(receiver)));
            self.outcome.probed = Some(Probed { range, of: value.type_of(), receiver });
        }
    }

    pub(super) fn operand(&mut self, operand: &Operand<'t>, mut given: Given<'_, 't>, dot: &Value) -> Value {
        if !self.pay(self.variables.len()) {
            return Value::symbol(Type::Any, "…");
        }
        let unknown = |walk: &Self, of| Value::symbol(of, &walk.written(&operand.range));
        let mut value = match &operand.term {
            Term::Function(name) if operand.fields.is_empty() => return self.function(*name, given, dot),
            Term::Function(name) => self.function(*name, Given::default(), dot),
            Term::Dot => dot.clone(),
            Term::Literal(token) if token.kind == Kind::String => {
                self.pay(token.text.len());
                let text = literal::string(token.text).map(|text| self.with_holes(text, token.start));
                text.map_or_else(|| unknown(self, Type::String), Value::from)
            }
            Term::Literal(token) if literal::integer(token.text).is_some_and(|it| it > i64::MAX.into()) => {
                self.fail(
                    MistakeKind::Type.at(&operand.range, "this number is too large; write it as a string"),
                )
            }
            Term::Literal(token) => literal::constant(token.text).unwrap_or_else(|| unknown(self, Type::Any)),
            Term::Variable(token) => {
                let found = self.variables.iter().rfind(|(name, _)| *name == token.text);
                let value = found.map_or_else(|| unknown(self, Type::Any), |(_, value)| value.clone());
                self.probe(token.range(), &value, None);
                value
            }
            Term::Parenthesized(pipeline) => self.pipeline(pipeline, dot),
        };
        let Some(last) = operand.fields.last() else {
            if matches!(operand.term, Term::Dot) {
                self.probe(operand.range.clone(), &value, None);
            }
            return if given.is_empty() {
                value
            } else {
                self.fail(self.not_a_function(&operand.range, &given))
            };
        };
        let is_dot = match operand.term {
            Term::Variable(token) => token.is("$"),
            _ => matches!(operand.term, Term::Dot),
        };
        if matches!(value, Value::Nil) {
            let symbol = is_dot.then(|| self.fail(self.empty_dot(operand)));
            return symbol.filter(|_| !self.inputs.writes).unwrap_or(value);
        }
        for field in &operand.fields {
            let given = if field.start == last.start { std::mem::take(&mut given) } else { Given::default() };
            let next = self.field(&value, *field, given, dot).unwrap_or_else(|mistake| {
                let is_first = is_dot && field.start == operand.range.start;
                self.fail(if is_first { self.with_dot_explained(mistake, field, &value) } else { mistake })
            });
            self.early_read(&value, &field.range());
            self.probe(field.range(), &next, Some(&value));
            value = if value.at_first() == AtFirst::Nil { next.with_at_first(AtFirst::Nil) } else { next };
        }
        value
    }

    fn not_a_function(&self, range: &Range<usize>, given: &Given<'_, 't>) -> Mistake {
        let advice = match given.written {
            [] => "nothing can be piped into it",
            _ => "it takes no arguments; join values with `print`, and put a function before its arguments",
        };
        MistakeKind::ArgumentCount
            .at(range, format!("`{}` is not a function, so {advice}", self.written(range)))
    }

    fn empty_dot(&self, operand: &Operand<'t>) -> Mistake {
        let names: Vec<_> = operand.fields.iter().map(|field| &field.text[1..]).collect();
        let advice = match names[..] {
            _ if self.is_in_definition() => "pass the template a value, as in `template \"name\" .`".to_owned(),
            ["Env" | "env", name] => format!("write `env \"{name}\"`"),
            [name] if !name.contains(char::is_lowercase) => format!("write `env \"{name}\"`"),
            _ => "move it into a `with` or a `range`, or, if it is meant for the program, set other `leftDelimiter` and `rightDelimiter`".to_owned(),
        };
        let message = format!(
            "the dot holds nothing here, so `{}` has no value; {advice}",
            self.written(&operand.range)
        );
        MistakeKind::EmptyDot.at(&operand.range, message)
    }

    /// A `with` or a `range` has moved the dot, and a variable may still hold what the author means.
    fn with_dot_explained(&self, mut mistake: Mistake, field: &Token<'t>, dot: &Value) -> Mistake {
        let has_field = |value: &Value| value.type_of().fields().any(|(name, _)| name == &field.text[1..]);
        if mistake.kind == MistakeKind::Field && dot.type_of().is_basic() {
            let advice = match self.variables.iter().rfind(|(_, value)| has_field(value)) {
                Some((name, _)) => format!("write `{name}{}`", field.text),
                None => "keep the outer dot in a variable, with `$outer := .` before the block".to_owned(),
            };
            let dot = dot.type_of().described();
            mistake.message =
                format!("in this block the dot is {dot}, which has no `{}`; {advice}", field.text);
        }
        mistake
    }

    fn field(
        &mut self,
        receiver: &Value,
        token: Token<'t>,
        given: Given<'_, 't>,
        dot: &Value,
    ) -> Result<Value, Mistake> {
        let (of, name, range) = (receiver.type_of(), &token.text[1..], token.range());
        let symbol = |of| Value::symbol(of, &chained(receiver, token.text));
        if let Some((_, signature)) = of.methods().find(|(method, _)| *method == name) {
            let arguments = self.arguments(given, dot);
            self.check(&Call { name: token.text, range, signature, arguments: &arguments })?;
            let is_silent = of == Type::Named(Named::Scratch) && signature.result == Type::String;
            return Ok(if is_silent { "".into() } else { symbol(signature.result) });
        }
        let value = match (receiver, of.fields().find(|(field, _)| *field == name), of.entry()) {
            _ if of == Type::Any => {
                self.arguments(given, dot);
                return Ok(symbol(Type::Any));
            }
            (_, Some((_, field)), _) => symbol(field),
            (Value::Map(map, _), ..) => {
                map.get(name).cloned().unwrap_or_else(|| self.absent(receiver, token.text))
            }
            _ if of == Type::Named(Named::KvData) => {
                let message = format!(
                    "a secret of Vault's KV engine, version 2, has its values under `.Data.data`; write `.Data.data.{name}`"
                );
                return Err(MistakeKind::SecretVersion
                    .at(&range, message)
                    .replaced_by(Some(format!(".data.{name}"))));
            }
            (.., Some(entry)) => symbol(entry),
            _ => return Err(no_field(of, name, &range)),
        };
        if given.is_empty() { Ok(value) } else { Err(self.not_a_function(&range, &given)) }
    }

    /// What a known map gives for a key that it lacks. A condition that is not followed may have tested for the key.
    pub(super) fn absent(&self, map: &Value, key: &str) -> Value {
        match map.type_of().entry() {
            Some(Type::String) => "".into(),
            _ if self.is_certain => Value::Nil,
            _ => Value::symbol(Type::Any, key),
        }
    }
}

/// The source of a field of `receiver`.
fn chained(receiver: &Value, field: &str) -> String {
    let Value::Symbol(symbol) = receiver else { return field.to_owned() };
    let follows_field = symbol.source.rsplit(' ').next().is_some_and(|word| word.starts_with(['.', '$']));
    [&*symbol.source, if follows_field { "" } else { " " }, field].concat()
}

fn no_field(of: Type, name: &str, range: &Range<usize>) -> Mistake {
    let names: Vec<_> = of.fields().map(|(name, _)| name).chain(of.methods().map(|(name, _)| name)).collect();
    let lower = name.to_lowercase();
    let find = |is_like: &dyn Fn(&str) -> bool| names.iter().copied().find(|it| is_like(&it.to_lowercase()));
    let meant = find(&|known| known == lower)
        .or_else(|| spelling::closest(name, names.iter().copied()))
        .or_else(|| {
            find(&|known| {
                lower.len() > 2 && known.starts_with(&lower) || lower.strip_prefix("service") == Some(known)
            })
        });
    let advice = match (of, meant) {
        (_, Some(meant)) => format!("did you mean `.{meant}`?"),
        (Type::List(_) | Type::Channel, _) => {
            "go over its elements with `range`, or take one with `index`".to_owned()
        }
        (Type::String, _) if name == "Value" => "leave `.Value` out".to_owned(),
        (Type::String, _) => "if it holds JSON, pipe it through `parseJSON`".to_owned(),
        (ITEM, _) => "if it holds JSON, pipe its `.Value` through `parseJSON`".to_owned(),
        (Type::Nil, _) => "test the key before it with `with`".to_owned(),
        (Type::Named(Named::KvSecret), _) => format!("write `.Data.data.{name}` for a value of the secret"),
        (Type::Named(Named::Secret), _) => format!("write `.Data.{name}` for a value of the secret"),
        _ if names.is_empty() => "use the value itself".to_owned(),
        _ => format!("it has `.{}`", names.join("`, `.")),
    };
    let subject = if of == Type::Nil { "a key that is missing".to_owned() } else { of.described() };
    let message = format!("{subject} has no `.{name}`; {advice}");
    MistakeKind::Field.at(range, message).replaced_by(meant.map(|meant| format!(".{meant}")))
}

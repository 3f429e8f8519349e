//! Calls a function: checks its arguments against its signature, and computes the result where they are known.

use std::ops::Range;

use super::{
    Mistake, MistakeKind, builtins,
    expression::Given,
    lexer::Token,
    library, queries,
    signatures::{Signature, signature},
    tree::{Operand, Term},
    types::{ITEM, LIST, STRINGS, Type},
    value::Value,
    walk::{Reached, Walk},
};

/// A larger result is taken as symbolic, which also bounds how deeply values nest.
const LARGEST_COLLECTION: usize = 16 << 10;

pub(super) struct Argument {
    pub(super) value: Value,
    pub(super) range: Range<usize>,
    pub(super) is_literal: bool,
    /// Whether a field can be written right after it.
    pub(super) takes_field: bool,
    pub(super) is_piped: bool,
}

impl Argument {
    pub(super) fn of(operand: &Operand<'_>, value: Value) -> Argument {
        Argument {
            is_literal: matches!(operand.term, Term::Literal(_)),
            takes_field: !operand.fields.is_empty()
                || matches!(operand.term, Term::Variable(_) | Term::Parenthesized(_)),
            ..Argument::computed(operand.range.clone(), value)
        }
    }

    pub(super) fn computed(range: Range<usize>, value: Value) -> Argument {
        Argument { value, range, is_literal: false, takes_field: false, is_piped: false }
    }
}

pub(super) struct Call<'c> {
    pub(super) name: &'c str,
    /// Of the name.
    pub(super) range: Range<usize>,
    pub(super) signature: Signature,
    pub(super) arguments: &'c [Argument],
}

/// `None` if the result is not known.
pub(super) type Computed = Result<Option<Value>, Mistake>;

impl Call<'_> {
    pub(super) fn values(&self) -> Vec<&Value> {
        self.arguments.iter().map(|argument| &argument.value).collect()
    }

    /// The result, where only its type is known.
    pub(super) fn symbol(&self, of: Type) -> Value {
        let (piped, written): (Vec<_>, Vec<_>) =
            self.arguments.iter().partition(|it| it.is_piped && it.value.exact().is_none());
        let mut words: Vec<_> = piped.iter().map(|it| it.value.source() + " |").collect();
        words.push(self.name.to_owned());
        words.extend(written.iter().map(|it| match &it.value {
            Value::Symbol(symbol) if symbol.source.contains(' ') => format!("({})", symbol.source),
            value => value.source(),
        }));
        Value::symbol(of, &words.join(" "))
    }
}

impl<'t> Walk<'_, 't> {
    pub(super) fn function(&mut self, token: Token<'t>, given: Given<'_, 't>, dot: &Value) -> Value {
        let (name, range) = (token.text, token.range());
        let end = given.written.last().map_or(range.end, |last| last.range.end);
        let arguments = match name {
            "and" | "or" => self.arguments_until(name == "or", given, dot),
            _ => self.arguments(given, dot),
        };
        let is_afforded = arguments.iter().all(|argument| self.pay(argument.value.size()));
        let Some(signature) = signature(name).filter(|_| is_afforded) else {
            return Value::symbol(Type::Any, name);
        };
        if self.inputs.watched.contains(&name) {
            let argument = arguments.first().and_then(|first| first.value.exact()).map(str::to_owned);
            self.outcome.calls.push(Reached { range: range.clone(), argument, is_certain: self.is_certain });
        }
        let call = Call { name, range, signature, arguments: &arguments };
        let result = self.check(&call).and_then(|()| self.compute(&call));
        if result.is_ok() {
            self.early_arguments(&call);
        }
        if library::is_json_with_quotes(&call) {
            self.last_json = Some(end);
        }
        match result {
            Ok(Some(value @ Value::Map(..))) if self.changes_maps => call.symbol(value.type_of()),
            Ok(Some(value @ (Value::List(..) | Value::Map(..)))) if value.size() > LARGEST_COLLECTION => {
                call.symbol(value.type_of())
            }
            Ok(Some(value)) => value,
            Ok(None) => call.symbol(signature.result),
            Err(mistake) => {
                // A condition that is not followed may keep this very value away.
                let turns_on_value = matches!(mistake.kind, MistakeKind::Value | MistakeKind::Query);
                let is_written = arguments.iter().any(|it| it.is_literal && it.range == mistake.range);
                if self.is_certain || !turns_on_value || is_written {
                    self.report(mistake);
                }
                call.symbol(signature.result)
            }
        }
    }

    fn compute(&mut self, call: &Call<'_>) -> Computed {
        if let Some(value) = builtins::compute(self, call)? {
            return Ok(Some(value));
        }
        if let Some(of) = queries::answer(self, call)? {
            return Ok(Some(call.symbol(of).with_at_first(queries::at_first(call.name))));
        }
        if call.name == "executeTemplate" {
            return Ok(self.execute(call));
        }
        library::compute(self, call)
    }

    pub(super) fn arguments(&mut self, given: Given<'_, 't>, dot: &Value) -> Vec<Argument> {
        let written =
            given.written.iter().map(|it| Argument::of(it, self.operand(it, Given::default(), dot)));
        written.chain(given.piped).collect()
    }

    /// Those of `and` or `or`, up to the first whose truth is `decisive`.
    fn arguments_until(&mut self, decisive: bool, given: Given<'_, 't>, dot: &Value) -> Vec<Argument> {
        let (was_certain, mut arguments, mut piped) = (self.is_certain, Vec::new(), given.piped);
        for operand in given.written {
            let value = self.operand(operand, Given::default(), dot);
            let truth = value.truth().filter(|_| self.inputs.probe.is_none());
            arguments.push(Argument::of(operand, value));
            self.is_certain &= truth.is_some();
            if truth == Some(decisive) {
                piped = None;
                break;
            }
        }
        self.is_certain = was_certain;
        arguments.extend(piped);
        arguments
    }

    pub(super) fn check(&self, call: &Call<'_>) -> Result<(), Mistake> {
        let (signature, count) = (call.signature, call.arguments.len());
        if count < signature.parameters.len() || count > 0 && signature.parameter(count - 1).is_none() {
            return Err(wrong_count(call));
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            let parameter = signature.parameter(index).unwrap_or(Type::Any);
            // A number that is written as an argument takes the type of its parameter.
            let adapts = match argument.value {
                _ if !argument.is_literal || argument.is_piped => false,
                Value::Integer(..) => parameter.is_number(),
                Value::Float(number) => parameter.is_number() && number.fract() == 0.0,
                _ => false,
            };
            if !adapts && !argument.value.type_of().fits(parameter) {
                return Err(self.wrong_type(call, argument, parameter));
            }
        }
        Ok(())
    }

    pub(super) fn wrong_type(&self, call: &Call<'_>, argument: &Argument, wanted: Type) -> Mistake {
        let noun = if wanted == Type::Float { "a number".to_owned() } else { wanted.described() };
        self.mistyped(argument, wanted, &format!("`{}` wants {noun} here", call.name))
    }

    /// Says what `argument` is, after `demand`, and how to make a `wanted` of it.
    pub(super) fn mistyped(&self, argument: &Argument, wanted: Type, demand: &str) -> Mistake {
        let (found, written) = (argument.value.type_of(), self.written(&argument.range));
        let whole = &self.parsed.text[argument.range.clone()];
        let through = |function: &str| match whole.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            _ if argument.is_piped => format!("{whole} | {function}"),
            Some(inner) => format!("({inner} | {function})"),
            None => format!("({whole} | {function})"),
        };
        let value = match whole {
            "." => ".Value".to_owned(),
            _ if argument.takes_field => format!("{whole}.Value"),
            _ => format!("({whole}).Value"),
        };
        let replacement = match (found, wanted) {
            (ITEM, Type::String) => Some(value),
            (ITEM, _) if wanted.is_number() => {
                Some(format!("({value} | {})", if wanted == Type::Int { "sprig_atoi" } else { "parseInt" }))
            }
            (Type::String, _) if wanted.is_number() && argument.is_literal => argument
                .value
                .exact()
                .and_then(|text| text.parse::<i64>().ok())
                .map(|number| number.to_string()),
            (Type::String, Type::Int) => Some(through("sprig_atoi")),
            (Type::String, _) if wanted.is_number() => Some(through("parseInt")),
            (Type::String, Type::Bool) => Some(through("parseBool")),
            (_, Type::String) if found.is_basic() && argument.is_literal => Some(format!("\"{whole}\"")),
            (_, Type::String) if found.is_basic() => Some(through("print")),
            (_, Type::Int) if found.is_number() => Some(through("sprig_int")),
            (LIST, STRINGS) => Some(through("sprig_toStrings")),
            _ => None,
        };
        let replacement = replacement.filter(|_| whole == written);
        let advice = match (&replacement, found, wanted) {
            (Some(replacement), ..) => format!("; write `{replacement}`"),
            (_, STRINGS, Type::String) => "; make one string of it with `join`".to_owned(),
            (_, Type::String, STRINGS) => "; make a list of it with `split`".to_owned(),
            _ if argument.is_piped => "; a piped value becomes the last argument".to_owned(),
            _ => String::new(),
        };
        let verb = if found == Type::Nil { "has" } else { "is" };
        let message = format!("{demand}, but `{written}` {verb} {}{advice}", found.described());
        MistakeKind::Type.at(&argument.range, message).replaced_by(replacement)
    }
}

fn wrong_count(call: &Call<'_>) -> Mistake {
    let (name, count, least) = (call.name, call.arguments.len(), call.signature.parameters.len());
    let (bound, limit) = match call.signature.rest {
        None => ("", least),
        Some(_) if count < least => ("at least ", least),
        Some((_, more)) => ("at most ", least.saturating_add(more)),
    };
    let plural = if limit == 1 { "" } else { "s" };
    let piped = if call.arguments.iter().any(|it| it.is_piped) { ", counting the piped value" } else { "" };
    let meant = match (name, count) {
        ("env", 2) if piped.is_empty() => Some("envOrDefault"),
        ("key", 2) if piped.is_empty() => Some("keyOrDefault"),
        ("trim", 1) => Some("trimSpace"),
        _ => None,
    };
    let advice = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if count == 0 => format!("as an argument, write it in parentheses with its own: `({name} …)`"),
        None => format!("it is a `{}`", call.signature),
    };
    let message =
        format!("`{name}` takes {bound}{limit} argument{plural}, but gets {count}{piped}; {advice}");
    MistakeKind::ArgumentCount.at(&call.range, message).replaced_by(meant.map(str::to_owned))
}

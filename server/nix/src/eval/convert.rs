//! Taking a value as a certain type, and turning values into strings.

use super::{Attrs, Cause, Eval, HOLE, Kind, List, Res, Stop, Str, StrBuilder, Thunk, Value};
use crate::{Fault, Problem, Span, normalize_path};

/// How much is turned into a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coercion {
    /// As in `"${x}"`: a path is copied to the store.
    Interpolation,
    /// As in `./a + x`: a path stays where it is.
    Path,
    /// As by `toString`: numbers, Booleans, null and lists too.
    Everything,
}

impl<'a> Eval<'a> {
    /// The failure for `value`, used at `span`, not being `wanted`.
    #[cold]
    pub fn expected(&self, wanted: &str, value: Value<'a>, span: Span) -> Stop<'a> {
        self.bad_operand(format!("expected {wanted}, found {value}"), value, span)
    }

    fn bad_operand(&self, message: String, value: Value<'a>, span: Span) -> Stop<'a> {
        let problem = Problem::new(Fault::BadOperand, span.or(value.span), message);
        self.fail(if span.contains(value.span) {
            problem
        } else {
            problem.related(value.span, "the value comes from here")
        })
    }

    pub fn as_attrs(&self, value: Value<'a>, span: Span) -> Res<'a, &'a Attrs<'a>> {
        value.as_attrs().ok_or_else(|| self.expected("a set", value, span))
    }

    pub fn as_list(&self, value: Value<'a>, span: Span) -> Res<'a, &'a List<'a>> {
        value.as_list().ok_or_else(|| self.expected("a list", value, span))
    }

    pub fn as_str(&self, value: Value<'a>, span: Span) -> Res<'a, &'a Str<'a>> {
        if let Kind::Str(string) = value.kind {
            Ok(string)
        } else {
            Err(self.expected("a string", value, span))
        }
    }

    pub(crate) fn as_number(&self, value: Value<'a>, span: Span) -> Res<'a, f64> {
        match value.kind {
            Kind::Int(number) => Ok(number as f64),
            Kind::Float(number) => Ok(number),
            _ => Err(self.expected("a number", value, span)),
        }
    }

    pub fn attrs(&self, thunk: Thunk<'a>) -> Res<'a, &'a Attrs<'a>> {
        self.as_attrs(self.force(thunk)?, thunk.span())
    }

    pub fn list(&self, thunk: Thunk<'a>) -> Res<'a, &'a List<'a>> {
        self.as_list(self.force(thunk)?, thunk.span())
    }

    /// A string's whole text.
    pub fn text(&self, thunk: Thunk<'a>) -> Res<'a, &'a str> {
        self.as_str(self.force(thunk)?, thunk.span())?.exact()
    }

    pub fn int(&self, thunk: Thunk<'a>) -> Res<'a, i64> {
        let value = self.force(thunk)?;
        if let Kind::Int(number) = value.kind {
            Ok(number)
        } else {
            Err(self.expected("an integer", value, thunk.span()))
        }
    }

    pub fn bool(&self, thunk: Thunk<'a>) -> Res<'a, bool> {
        let value = self.force(thunk)?;
        if let Some(holds) = value.as_bool() {
            Ok(holds)
        } else {
            Err(self.expected("`true` or `false`", value, thunk.span()))
        }
    }

    /// The absolute path that `value` names.
    pub fn as_path(&self, value: Value<'a>, span: Span) -> Res<'a, &'a str> {
        if let Kind::Path(path) = value.kind {
            return Ok(path);
        }
        let string = self.as_str(self.coerce(Ok(value), Coercion::Path, span)?, span)?;
        if string.text.contains(HOLE) {
            string.exact()?;
        }
        if !string.text.starts_with('/') {
            return Err(self.expected("a path such as `./file`, without quotes", value, span));
        }
        Ok(self.alloc_str(&normalize_path(string.text)))
    }

    /// `value` as a string. An unknown value gives a string with a hole.
    pub(crate) fn coerce(&self, value: Res<'a>, coercion: Coercion, span: Span) -> Res<'a> {
        if let Ok(Value { kind: Kind::Str(_), .. }) = value {
            return value;
        }
        let mut string = StrBuilder::default();
        self.coerce_into(&mut string, value, coercion, span)?;
        Ok(string.finish(self))
    }

    pub(crate) fn coerce_into(
        &self,
        into: &mut StrBuilder<'a>,
        value: Res<'a>,
        coercion: Coercion,
        span: Span,
    ) -> Res<'a, ()> {
        let value = match value {
            Err(Stop::Unknown(why)) => return into.push_hole(why, span),
            _ => value?,
        };
        let everything = coercion == Coercion::Everything;
        match value.kind {
            Kind::Str(string) => into.push(string, value.span.or(span)),
            Kind::Path(text) if coercion == Coercion::Interpolation => {
                self.copy_to_store(text, value.span.or(span))?;
                into.push(&Str { text, unknown: Some(self.unknown(Cause::StorePath, span)), runs: &[] }, span)
            }
            Kind::Path(text) => {
                let unknown = (!self.files.is_utf8(text)).then(|| self.unknown(Cause::NotUtf8, span));
                into.push(&Str { text, unknown, runs: &[] }, span)
            }
            Kind::Attrs(attrs) => {
                let inner = match (attrs.get("__toString"), attrs.lookup("outPath")) {
                    (Some(method), _) => self.apply(method.value, &[self.ready(value)], span),
                    (None, Ok(Some(path))) => self.force(path.value),
                    (None, Ok(None)) => return Err(self.not_a_string(value, span)),
                    (None, Err(stop)) => Err(stop),
                };
                self.nested(span, || self.coerce_into(into, inner, coercion, span))
            }
            Kind::Null | Kind::False if everything => Ok(()),
            Kind::True if everything => into.push_text("1", span),
            Kind::Int(number) if everything => into.push_text(&number.to_string(), value.span.or(span)),
            Kind::Float(number) if everything => into.push_text(&format!("{number:.6}"), value.span.or(span)),
            Kind::List(&List { open: Some(why), .. }) if everything => into.push_hole(why, span),
            Kind::List(list) if everything => {
                for (index, &item) in list.items.iter().enumerate() {
                    let item = self.force(item);
                    self.nested(span, || self.coerce_into(into, item, coercion, span))?;
                    let empty_list =
                        item.ok().and_then(Value::as_list).is_some_and(|list| list.items.is_empty());
                    if index + 1 < list.items.len() && !empty_list {
                        into.push_text(" ", span)?;
                    }
                }
                Ok(())
            }
            _ => Err(self.not_a_string(value, span)),
        }
    }

    fn not_a_string(&self, value: Value<'a>, span: Span) -> Stop<'a> {
        let advice = match value.kind {
            Kind::Int(_) | Kind::Float(_) => "; convert it with `toString`",
            Kind::False | Kind::True => "; convert it with `lib.boolToString`",
            Kind::List(_) => "; join it with `lib.concatStringsSep`",
            Kind::Attrs(_) => "; pick one of its attributes, or convert it with `builtins.toJSON`",
            Kind::Lambda(..) | Kind::Native(_) => "; it lacks an argument",
            _ => "",
        };
        self.bad_operand(format!("cannot put {value} in a string{advice}"), value, span)
    }
}

//! Writes out the conversions that HCL makes by itself.

use std::ops::Range;

use schema::{Duration, TIME_UNITS};
use serde_json::Value as Json;

use super::{HOLE, Purpose, Translator};
use crate::{
    code::{Code, Level},
    strings,
    types::Ty,
};

impl Translator<'_> {
    pub(super) fn convert(&mut self, code: Code, wanted: &Ty, at: Range<usize>) -> Code {
        if let Some(literal) =
            code.literal.as_ref().filter(|_| *wanted == Ty::Duration || !code.ty.fits(wanted))
        {
            return self.convert_literal(literal, wanted).unwrap_or_else(|| {
                let found = literal.as_str().map_or(literal.to_string(), nix::spelling::quote_short);
                self.invalid(at, format!("expected {}, found `{found}`", wanted.describe()))
            });
        }
        if code.ty.fits(wanted) {
            return code;
        }
        if code.level == Level::Call && code.text.starts_with(HOLE) {
            return code.typed(wanted.clone());
        }
        let template = match (&code.ty, wanted) {
            (Ty::Int, Ty::Str) => "toString #0",
            (Ty::Bool, Ty::Str) => "lib.boolToString #0",
            (Ty::Number | Ty::Any, Ty::Str) => "asString #0",
            (Ty::Str, Ty::Int) => "lib.toIntBase10 #0",
            (Ty::Number | Ty::Any, Ty::Int) => "asInt #0",
            (Ty::Str | Ty::Any, Ty::Number) => "asNumber #0",
            (Ty::Str | Ty::Any, Ty::Bool) => "asBool #0",
            (Ty::Str | Ty::Any, Ty::Duration) => "asDuration #0",
            (Ty::Number, Ty::Duration) => "asInt #0",
            (Ty::List(_) | Ty::Set(_) | Ty::Any, Ty::List(_) | Ty::Set(_))
            | (Ty::Map(_) | Ty::Object(_) | Ty::Any, Ty::Map(_) | Ty::Object(_)) => {
                return self.convert_elements(code, wanted, at);
            }
            (found, _) => {
                return self
                    .invalid(at, format!("expected {}, found {}", wanted.describe(), found.describe()));
            }
        };
        self.call(template, &[&code], wanted.clone())
    }

    fn convert_elements(&mut self, mut code: Code, wanted: &Ty, at: Range<usize>) -> Code {
        let item = |text: String, ty| Code::new(text, Level::Atom, ty);
        let function = |body: String| Code::new(format!("item: {body}"), Level::Loose, Ty::Any);
        if let Ty::Object(members) = wanted {
            let converted = members.iter().map(|(name, ty)| {
                let key = strings::key(name);
                let member = self.convert(item(format!("item.{key}"), code.ty.member(name)), ty, at.clone());
                format!("{key} = {}; ", member.text)
            });
            let function = function(format!("{{ {}}}", converted.collect::<String>()));
            return self.call("#0 #1", &[&function, &code], wanted.clone());
        }
        if !code.ty.element().fits(&wanted.element()) {
            let element = self.convert(item("item".to_owned(), code.ty.element()), &wanted.element(), at);
            let function = match element.text.strip_suffix(" item").filter(|name| !name.contains(' ')) {
                Some(name) => item(name.to_owned(), Ty::Any),
                None => function(element.text),
            };
            let template = if let Ty::Map(_) = wanted { "lib.mapAttrs (_: #0) #1" } else { "map #0 #1" };
            code = self.call(template, &[&function, &code], Ty::Any);
        }
        if let Ty::Set(_) = wanted {
            let is_ordered = matches!(wanted.element(), Ty::Str | Ty::Number);
            let template =
                if is_ordered { "lib.unique (builtins.sort builtins.lessThan #0)" } else { "asSet #0" };
            code = self.call(template, &[&code], Ty::Any);
        }
        code.typed(wanted.clone())
    }

    fn convert_literal(&mut self, literal: &Json, wanted: &Ty) -> Option<Code> {
        Some(match (literal, wanted) {
            (Json::Null, _) => Code::literal(Json::Null),
            (Json::Bool(_), Ty::Str) => Code::literal(literal.to_string()),
            (Json::Number(number), Ty::Str) if number.is_f64() => Code::literal(number.as_f64()?.to_string()),
            (Json::Number(number), Ty::Str) => Code::literal(number.to_string()),
            (Json::String(text), Ty::Bool) => match text.as_str() {
                "true" | "1" => Code::literal(true),
                "false" | "0" => Code::literal(false),
                _ => return None,
            },
            (Json::String(text), Ty::Int | Ty::Number) => {
                let number =
                    text.parse::<i64>().map(Code::literal).ok().or_else(|| float(text.parse().ok()?));
                number.filter(|number| number.ty.fits(wanted))?
            }
            (Json::String(text), Ty::Duration) => self.duration(Duration::parse(text)?),
            (Json::Number(number), Ty::Duration) => self.duration(Duration(number.as_i64()?)),
            _ => return None,
        })
    }

    /// In the largest unit that divides it.
    fn duration(&mut self, duration: Duration) -> Code {
        let prefix = match self.target.purpose {
            Purpose::Fragment => format!("{}.", self.target.schema.dialect().time_path()),
            _ => String::new(),
        };
        let text = duration.to_nix(&prefix);
        let unit = text.rsplit([' ', '.']).next();
        self.used.extend(TIME_UNITS.iter().map(|(name, _)| *name).find(|name| Some(*name) == unit));
        Code::new(text, Level::Product, Ty::Duration)
    }
}

pub(super) fn float(number: f64) -> Option<Code> {
    crate::computed::number(number).map(Code::literal)
}

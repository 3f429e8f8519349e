//! Translates `format` and `formatlist` into a string with interpolations.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value as Json;
use unicode_segmentation::UnicodeSegmentation;

use super::{Argument, list_of};
use crate::{
    code::{Code, Level},
    computed::decimal,
    hcl::{Translator, loops::Local, templates::concatenation},
    types::Ty,
};

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"%%|%(?<flags>[-+ 0#]*)(?<width>[0-9]{1,4})?(?:\.(?<precision>[0-9]{0,4}))?(?:\[(?<index>[0-9]+)\])?(?<letter>[a-zA-Z])?";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Such as `%-8.3s`.
struct Verb<'t> {
    flags: &'t str,
    width: Option<u16>,
    precision: Option<u16>,
    letter: char,
}

impl<'s> Translator<'s> {
    pub(super) fn format(
        &mut self,
        layout: &Argument<'s>,
        values: &[Argument<'s>],
        at: Range<usize>,
    ) -> Code {
        let (layout, values) = (self.argument(layout, &Ty::Str), self.arguments_as(values, &Ty::Any));
        self.formatted(&layout, &values, at)
    }

    pub(super) fn formatlist(
        &mut self,
        layout: &Argument<'s>,
        values: &[Argument<'s>],
        at: Range<usize>,
    ) -> Code {
        let (layout, values) = (self.argument(layout, &Ty::Str), self.arguments_as(values, &Ty::Any));
        let outer = self.locals.len();
        let (mut items, mut varying, mut parameters) = (Vec::new(), Vec::new(), String::new());
        for value in values {
            if !matches!(value.ty, Ty::List(_) | Ty::Set(_) | Ty::Any) {
                items.push(value);
                continue;
            }
            let item = Code::new(self.fresh_name("item"), Level::Atom, value.ty.element());
            self.locals.push(Local { hcl: (String::new(), None), code: item.clone(), is_used: true });
            parameters += &format!("{}: ", item.text);
            items.push(item);
            varying.push(value);
        }
        let body = self.formatted(&layout, &items, at);
        self.locals.truncate(outer);
        let function = Code::new(parameters + &body.text, Level::Loose, Ty::Any);
        match &varying[..] {
            [] => list_of(vec![body]),
            [only] if only.ty != Ty::Any => self.call("map #0 #1", &[&function, only], Ty::Str.list()),
            _ => self.call("zipValues #0 #1", &[&function, &list_of(varying)], Ty::Str.list()),
        }
    }

    fn formatted(&mut self, layout: &Code, values: &[Code], at: Range<usize>) -> Code {
        let Some(Json::String(layout)) = self.evaluated(layout) else {
            return self.hole(at, "the first argument of `format` is translated only if it is a constant");
        };
        let (mut parts, mut copied, mut next, mut used, mut size) = (Vec::new(), 0, 0usize, 0, 0);
        for found in VERB.captures_iter(&layout) {
            let whole = found.get(0).map_or(0..0, |whole| whole.range());
            parts.push(Code::literal(&layout[std::mem::replace(&mut copied, whole.end)..whole.start]));
            if &found[0] == "%%" {
                parts.push(Code::literal("%"));
                continue;
            }
            let Some(verb) = Verb::of(&found) else {
                return self.invalid(at, format!("`{}` is not a verb of `format`", &found[0]));
            };
            next = found.name("index").map_or(next + 1, |index| index.as_str().parse().unwrap_or(0));
            used = next.max(used);
            let Some(value) = next.checked_sub(1).and_then(|index| values.get(index)) else {
                return self.invalid(at, format!("there is no value for `{}`", &found[0]));
            };
            let part = self.verb(&verb, value.clone(), &at);
            size += part.text.len();
            if size > crate::MOST_BYTES {
                return self.hole(at, "this repeats its values too often to be written out");
            }
            parts.push(part);
        }
        if used < values.len() {
            return self.invalid(at, "`format` has more values than verbs");
        }
        parts.push(Code::literal(&layout[copied..]));
        concatenation(parts, false)
    }

    fn verb(&mut self, verb: &Verb<'_>, value: Code, at: &Range<usize>) -> Code {
        let text = match verb.letter {
            // Nomad ignores a width here.
            't' => {
                let value = self.convert(value, &Ty::Bool, at.clone());
                return self.convert(value, &Ty::Str, at.clone());
            }
            'e' | 'E' | 'f' | 'g' | 'G' => return self.fraction(verb, value, at),
            'v' if verb.has('#') => self.call("jsonencode #0", &[&value], Ty::Str),
            'v' => match (&value.ty, self.evaluated(&value)) {
                (Ty::Str | Ty::Bool, _) => self.convert(value, &Ty::Str, at.clone()),
                (Ty::Int, Some(number))
                    if number.as_i64().is_some_and(|it| it.unsigned_abs() < 1_000_000) =>
                {
                    self.convert(value, &Ty::Str, at.clone())
                }
                (_, Some(Json::Number(number))) if number.is_f64() => {
                    self.fraction(&Verb { flags: "", width: None, precision: None, letter: 'g' }, value, at)
                }
                _ => self.call("formatValue #0", &[&value], Ty::Str),
            },
            's' | 'q' => {
                let mut text = self.convert(value, &Ty::Str, at.clone());
                if let Some(length) = verb.precision.filter(|&length| length > 0) {
                    let arguments = [text, Code::literal(0), Code::literal(length)];
                    let arguments = arguments.map(|code| Argument::Translated(code, at.clone()));
                    text = self.named_function("substr", arguments.into(), at.clone());
                }
                if verb.letter == 'q' { self.call("jsonencode #0", &[&text], Ty::Str) } else { text }
            }
            _ => return self.integer(verb, value, at),
        };
        self.padded(text, verb, verb.has('0'), at)
    }

    fn integer(&mut self, verb: &Verb<'_>, value: Code, at: &Range<usize>) -> Code {
        let number = self.convert(value, &Ty::Int, at.clone());
        let (base, prefix) = match verb.letter {
            'b' => (2, "0b"),
            'o' => (8, "0"),
            'd' => (10, ""),
            _ => (16, "0x"),
        };
        let zeros = verb.width.filter(|_| verb.has('0') && !verb.has('-') && verb.precision.is_none());
        let settings = [
            (base != 10).then(|| format!("base = {base}; ")),
            verb.precision.map(|digits| format!("digits = {digits}; ")),
            zeros.map(|width| format!("width = {width}; ")),
            verb.plus().map(|plus| format!("plus = \"{plus}\"; ")),
            verb.has('#').then(|| format!("prefix = \"{prefix}\"; ")),
        ];
        let mut text = match settings.into_iter().flatten().collect::<String>().as_str() {
            "" => self.convert(number, &Ty::Str, at.clone()),
            settings => self.call(&format!("formatInt {{ {settings}}} #0"), &[&number], Ty::Str),
        };
        if verb.letter == 'X' {
            text = self.call("lib.toUpper #0", &[&text], Ty::Str);
        }
        if zeros.is_some() { text } else { self.padded(text, verb, false, at) }
    }

    /// Nix prints a fraction in one way only.
    fn fraction(&mut self, verb: &Verb<'_>, value: Code, at: &Range<usize>) -> Code {
        let value = self.convert(value, &Ty::Number, at.clone());
        let Some(number) = self.evaluated(&value).and_then(|number| number.as_f64()) else {
            return self.needs_constants(&format!("%{}", verb.letter), at.clone());
        };
        let sign = if number < 0.0 { "-" } else { verb.plus().unwrap_or_default() };
        let mut digits = decimal::format(number, verb.letter.to_ascii_lowercase(), verb.precision);
        if verb.letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        let width = usize::from(verb.width.unwrap_or(0));
        let rest = width.saturating_sub(sign.len());
        let text = match (verb.has('0'), verb.has('-')) {
            (true, _) => format!("{sign}{digits:0>rest$}"),
            (_, true) => format!("{sign}{digits:<rest$}"),
            _ => format!("{:>width$}", format!("{sign}{digits}")),
        };
        self.exactly(None, &text.into(), at.clone())
    }

    fn padded(&mut self, text: Code, verb: &Verb<'_>, with_zeros: bool, at: &Range<usize>) -> Code {
        let Some(width) = verb.width else { return text };
        let filler = if with_zeros { "0" } else { " " };
        let template = if verb.has('-') { "padRight #0 #1 #2" } else { "padLeft #0 #1 #2" };
        let code = self.call(template, &[&Code::literal(width), &Code::literal(filler), &text], Ty::Str);
        let Some(Json::String(text)) = self.evaluated(&text) else { return code };
        let padding = filler.repeat(usize::from(width).saturating_sub(text.graphemes(true).count()));
        let result = if verb.has('-') { text + &padding } else { padding + &text };
        self.exactly(Some(code), &result.into(), at.clone())
    }
}

impl<'t> Verb<'t> {
    fn of(found: &Captures<'t>) -> Option<Verb<'t>> {
        let number = |name| found.name(name).map(|digits| digits.as_str().parse().unwrap_or(0));
        let letter =
            found.name("letter")?.as_str().chars().next().filter(|&it| "vtbdoxXeEfgGsq".contains(it))?;
        Some(Verb {
            flags: found.name("flags")?.as_str(),
            width: number("width"),
            precision: number("precision"),
            letter,
        })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// The sign of a number that is not negative.
    fn plus(&self) -> Option<&'static str> {
        ["+", " "].into_iter().find(|sign| self.flags.contains(sign))
    }
}

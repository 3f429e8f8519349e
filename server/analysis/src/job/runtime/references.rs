//! Finds the `${…}` in a string. Driver `config` is read as HCL, and every other string by plain substitution.

use std::ops::Range;

use nix::eval::HOLE;

use super::expressions::{self, Name};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Reference<'t> {
    pub(crate) name: &'t str,
    /// The bytes of the name.
    pub(crate) range: Range<usize>,
    /// With what is around the name, such as `${` and `}`.
    pub(crate) whole: Range<usize>,
}

/// The references in `env`, `meta`, services, artifacts and the like. These strings have no escapes.
pub(crate) fn plain(text: &str) -> impl Iterator<Item = Reference<'_>> {
    text.match_indices('$').filter_map(|(start, _)| {
        let rest = text[start..].strip_prefix("${")?;
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c))?;
        let range = start + 2..start + 2 + length;
        (length > 0 && rest[length..].starts_with('}')).then(|| Reference {
            name: &rest[..length],
            whole: start..range.end + 1,
            range,
        })
    })
}

/// The functions that a client gives a driver's `config`. Those of a job file in HCL are gone by then.
pub(crate) const CONFIG_FUNCTIONS: [&str; 15] = [
    "abs",
    "coalesce",
    "concat",
    "hasindex",
    "int",
    "jsondecode",
    "jsonencode",
    "length",
    "lower",
    "max",
    "min",
    "reverse",
    "strlen",
    "substr",
    "upper",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum InConfig<'t> {
    /// A variable that is read whichever way the conditions around it go.
    Reference(Reference<'t>),
    /// The name in a call of no [function](CONFIG_FUNCTIONS).
    UnknownFunction(Reference<'t>),
    /// A `${…}` that is only a whole number, as a regular expression's replacement has them.
    Number(Range<usize>),
    /// A `${…}` or `%{…}` that is not HCL, such as a shell's `${X:-y}`.
    Foreign(Range<usize>),
    /// A `${` or `%{` that nothing closes.
    Unclosed(Range<usize>),
}

/// A part of a string in a driver's `config` that is not plain text.
pub(super) enum Sequence {
    /// The first character of `$${` or `%%{`, which is dropped.
    Escape(usize),
    /// `${…}`, and the expression in it.
    Expression {
        whole: Range<usize>,
        body: Range<usize>,
    },
    /// From an `%{ if }` or `%{ for }` to the end of the text, since that may bind names or leave text out.
    Directives(Range<usize>),
    Foreign(Range<usize>),
    Unclosed(Range<usize>),
}

pub(super) fn sequences(text: &str) -> impl Iterator<Item = Sequence> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let brace = next + text[next..].find('{')?;
            next = brace + 1;
            let mut before = text[..brace].chars().rev();
            let Some(sigil @ ('$' | '%')) = before.next() else { continue };
            match before.next() {
                Some(HOLE) => continue,
                Some(c) if c == sigil => return Some(Sequence::Escape(brace - 2)),
                _ => {}
            }
            let (start, inside) = (brace - 1, next);
            let Some(length) = closing_brace(&text[inside..]) else {
                next = text.len();
                return (!text[inside..].contains(['}', HOLE])).then_some(Sequence::Unclosed(start..inside));
            };
            next = inside + length + 1;
            let is_padding = |c: char| c == '~' || c.is_whitespace();
            let unpadded = text[inside..next - 1].trim_start_matches(is_padding);
            let (at, body) = (next - 1 - unpadded.len(), unpadded.trim_end_matches(is_padding));
            return Some(match sigil {
                '$' => Sequence::Expression { whole: start..next, body: at..at + body.len() },
                _ if body.contains(HOLE) || ["if", "for"].contains(&&body[..name_length(body)]) => {
                    next = text.len();
                    Sequence::Directives(start..next)
                }
                _ => Sequence::Foreign(start..next),
            });
        }
    })
}

/// What a string in a driver's `config` holds.
pub(crate) fn in_config(text: &str) -> impl Iterator<Item = InConfig<'_>> {
    sequences(text).flat_map(|sequence| match sequence {
        Sequence::Escape(_) | Sequence::Directives(_) => Vec::new(),
        Sequence::Foreign(range) => vec![InConfig::Foreign(range)],
        Sequence::Unclosed(range) => vec![InConfig::Unclosed(range)],
        Sequence::Expression { whole, body } => in_expression(text, whole, body),
    })
}

fn in_expression(text: &str, whole: Range<usize>, body: Range<usize>) -> Vec<InConfig<'_>> {
    let code = &text[body.clone()];
    let reference = |range: Range<usize>| {
        let range = body.start + range.start..body.start + range.end;
        Reference { name: &text[range.clone()], range, whole: whole.clone() }
    };
    if let Some(name) = variable(code) {
        return vec![InConfig::Reference(reference(name))];
    }
    if !code.is_empty() && code.bytes().all(|byte| byte.is_ascii_digit()) {
        return vec![InConfig::Number(whole)];
    }
    if code.contains(HOLE) || code.len() > expressions::LONGEST {
        return Vec::new();
    }
    let Some(expression) = expressions::parse(code) else { return vec![InConfig::Foreign(whole)] };
    let found = expressions::names(&expression).into_iter().filter_map(|name| match name {
        Name::Variable(range) => {
            let name = variable(code.get(range.clone())?)?;
            Some(InConfig::Reference(reference(range.start + name.start..range.start + name.end)))
        }
        Name::Function(range) => Some(code.get(range.clone())?)
            .filter(|name| !CONFIG_FUNCTIONS.contains(name))
            .map(|_| InConfig::UnknownFunction(reference(range))),
    });
    found.collect()
}

fn closing_brace(text: &str) -> Option<usize> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    text.bytes().position(|byte| {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = is_quoted,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'{' => depth += 1,
            b'}' if depth == 0 => return true,
            b'}' => depth -= 1,
            _ => {}
        }
        false
    })
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(text.len())
}

/// Where the name is, if `body` is `NAME`, `env.NAME` or `env["NAME"]`.
pub(super) fn variable(body: &str) -> Option<Range<usize>> {
    if let Some(name) = body.strip_prefix("env[\"").and_then(|rest| rest.strip_suffix("\"]")) {
        return (name_length(name) == name.len()).then_some(5..5 + name.len());
    }
    let is_name = body.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name_length(body) == body.len()
        && !["true", "false", "null", "env", "node", "attr", "meta"].contains(&body);
    is_name.then(|| if body.starts_with("env.") { 4 } else { 0 }..body.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_strings_have_no_escapes_and_no_expressions() {
        let names: Vec<_> = plain("$${A} ${b.c-d} ${E:-f} ${} ${\0} é${G").map(|found| found.name).collect();
        assert_eq!(names, ["A", "b.c-d"]);
    }

    #[test]
    fn config_strings_are_hcl() {
        for (text, wanted) in [
            ("${A} ${ b.c } ${~D~} ${env[\"E.f\"]} ${env.G}", "A b.c D E.f G"),
            ("$${A} %%{b} $A {c} ${1.5} ${true} ${\0} \0${A}", ""),
            ("${upper(\"}${A}\")} ${NOMAD_CPU_LIMIT/2} ${A == B ? x : y} ${C}", "NOMAD_CPU_LIMIT A B C"),
            ("${toUpper(a.b)} ${1} ${[for x in y: x][0]} ${max(\n1,\nenv[\"N\"])}", "toUpper() a.b # y N"),
            ("${A} %{ for x in y }${x}%{ endfor }", "A"),
            ("${A:-b} ${#A} ${A%.*} ${A[@]} ${} %{http_code}", "! ! ! ! ! !"),
            ("é${A", "…"),
            ("${A\0", ""),
        ] {
            let found = in_config(text).map(|found| match found {
                InConfig::Reference(reference) => text[reference.range].to_owned(),
                InConfig::UnknownFunction(call) => format!("{}()", call.name),
                InConfig::Number(_) => "#".to_owned(),
                InConfig::Foreign(_) => "!".to_owned(),
                InConfig::Unclosed(_) => "…".to_owned(),
            });
            assert_eq!(found.collect::<Vec<_>>().join(" "), wanted, "{text}");
        }
    }
}

//! Finds the `${…}` in a string. Driver `config` is read as HCL, and every other string by plain substitution.

use std::ops::Range;

use nix::eval::HOLE;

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum InConfig<'t> {
    Reference(Reference<'t>),
    /// A `${…}` or `%{…}` that cannot be HCL, such as a shell's `${X:-y}`.
    Foreign(Range<usize>),
    /// A `${` or `%{` that nothing closes.
    Unclosed(Range<usize>),
}

/// What a string in a driver's `config` holds. Calls and operators are passed over. The scan ends at a directive,
/// since that may bind names or leave text out.
pub(crate) fn in_config(text: &str) -> impl Iterator<Item = InConfig<'_>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let brace = next + text[next..].find('{')?;
            next = brace + 1;
            let mut before = text[..brace].chars().rev();
            let Some(sigil @ ('$' | '%')) = before.next() else { continue };
            if before.next().is_some_and(|c| c == sigil || c == HOLE) {
                continue;
            }
            let (start, inside) = (brace - 1, next);
            let Some(length) = closing_brace(&text[inside..]) else {
                next = text.len();
                return (!text[inside..].contains(['}', HOLE])).then_some(InConfig::Unclosed(start..inside));
            };
            next = inside + length + 1;
            let is_padding = |c: char| c == '~' || c.is_whitespace();
            let unpadded = text[inside..next - 1].trim_start_matches(is_padding);
            let (at, body) = (next - 1 - unpadded.len(), unpadded.trim_end_matches(is_padding));
            if sigil == '%' {
                if body.contains(HOLE) || ["if", "for"].contains(&&body[..name_length(body)]) {
                    next = text.len();
                    return None;
                }
                return Some(InConfig::Foreign(start..next));
            } else if let Some(name) = variable(body) {
                let range = at + name.start..at + name.end;
                return Some(InConfig::Reference(Reference { name: &body[name], range, whole: start..next }));
            } else if is_shell(body) {
                return Some(InConfig::Foreign(start..next));
            }
        }
    })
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
fn variable(body: &str) -> Option<Range<usize>> {
    if let Some(name) = body.strip_prefix("env[\"").and_then(|rest| rest.strip_suffix("\"]")) {
        return (name_length(name) == name.len()).then_some(5..5 + name.len());
    }
    let is_name = body.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name_length(body) == body.len()
        && !["true", "false", "null", "env", "node", "attr", "meta"].contains(&body);
    is_name.then(|| if body.starts_with("env.") { 4 } else { 0 }..body.len())
}

fn is_shell(body: &str) -> bool {
    let (name, rest) = body.split_at(name_length(body));
    if body.contains([HOLE, '\n']) {
        return false;
    }
    if name.is_empty() {
        return rest.is_empty() || rest.starts_with(['#', '@', '*', '?', '$', ':']);
    }
    // `${a/b}` and `${a%b}` are arithmetic if both sides can be numbers.
    let is_pattern = rest.strip_prefix(['/', '%']).is_some_and(|operand| {
        let is_numeric = name.starts_with("NOMAD_") || name.contains('.') || name.parse::<u64>().is_ok();
        !is_numeric
            && !operand.starts_with(|c: char| c.is_ascii_digit() || c.is_uppercase() || " (".contains(c))
    });
    is_pattern
        || rest.starts_with([':', '#', '^', ',', '@']) && !rest.starts_with("::")
        || rest.starts_with('=') && !rest.starts_with("==")
        || rest.starts_with("[@]")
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
            ("$${A} %%{b} $A {c} ${1} ${true} ${\0} \0${A}", ""),
            ("${upper(\"}${A}\")} ${NOMAD_CPU_LIMIT/2} ${A == B ? 1 : 2} ${C}", "C"),
            ("${A} %{ for x in y }${x}%{ endfor }", "A"),
            ("${A:-b} ${#A} ${A%.*} ${A[@]} ${} %{http_code}", "! ! ! ! ! !"),
            ("é${A", "…"),
            ("${A\0", ""),
        ] {
            let found = in_config(text).map(|found| match found {
                InConfig::Reference(reference) => &text[reference.range],
                InConfig::Foreign(_) => "!",
                InConfig::Unclosed(_) => "…",
            });
            assert_eq!(found.collect::<Vec<_>>().join(" "), wanted, "{text}");
        }
    }
}

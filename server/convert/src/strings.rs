//! Spells users' text as Nix strings, names and comments, so that it stays text.

use nix::spelling;

/// A piece of a string.
pub(crate) enum Part {
    Text(String),
    /// A Nix expression that gives a string.
    Code(String),
}

pub(crate) fn of_text(text: &str) -> String {
    of_parts(vec![Part::Text(text.to_owned())], text.trim_end().contains('\n') && text.ends_with('\n'))
}

pub(crate) fn key(name: &str) -> String {
    if spelling::is_identifier(name) {
        name.to_owned()
    } else {
        of_parts(vec![Part::Text(name.to_owned())], false)
    }
}

pub(crate) fn of_parts(parts: Vec<Part>, as_lines: bool) -> String {
    let parts = without_controls(parts);
    let has_text = parts.iter().any(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    if as_lines && has_text { indented(&parts) } else { quoted(&parts) }
}

/// `text` as whole lines of comment, each with `prefix` after its `#`.
pub(crate) fn comment(text: &str, prefix: &str) -> String {
    let line = |line: &str| format!("#{prefix}{}", visible(line));
    text.split(['\n', '\r']).map(|text| line(text).trim_end().to_owned() + "\n").collect()
}

/// One line of text as a comment inside an expression.
pub(crate) fn inline_comment(text: &str) -> String {
    format!("/* {} */", visible(text).replace("*/", "* /"))
}

/// `text` with Rust's escapes for control characters.
pub(crate) fn visible(text: &str) -> String {
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Whether a terminal would act on it, and Nix has no escape for it.
fn is_control(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\r' | '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Also joins neighbouring texts, since an escape may span them.
fn without_controls(parts: Vec<Part>) -> Vec<Part> {
    let mut plain = Vec::new();
    for part in parts {
        let Part::Text(text) = part else {
            plain.push(part);
            continue;
        };
        for c in text.chars() {
            match plain.last_mut() {
                _ if is_control(c) => {
                    plain.push(Part::Code(format!(r#"builtins.fromJSON "\"\\u{:04x}\"""#, u32::from(c))));
                }
                Some(Part::Text(text)) => text.push(c),
                _ => plain.push(Part::Text(c.into())),
            }
        }
    }
    plain
}

fn quoted(parts: &[Part]) -> String {
    let mut body = String::new();
    for part in parts {
        match part {
            Part::Text(text) => body += &spelling::escape(text),
            Part::Code(code) => {
                if body.ends_with('$') {
                    body.insert(body.len() - 1, '\\');
                }
                body += &format!("${{{code}}}");
            }
        }
    }
    format!("\"{body}\"")
}

/// Nix removes the indentation that all lines share, and a line that starts with this has none.
const ANCHOR: &str = "${keepIndentation}";

/// For code that has no helpers around it. A user's own `${` is escaped, so it never starts a line.
pub(crate) fn without_anchor_helper(code: &str) -> String {
    code.replace(&format!("\n{ANCHOR}"), "\n${/* keeps the indentation */ \"\"}")
}

fn indented(parts: &[Part]) -> String {
    let mut lines = vec![String::new()];
    for (index, part) in parts.iter().enumerate() {
        let pieces = match part {
            Part::Code(code) => vec![format!("${{{code}}}")],
            Part::Text(text) => {
                escaped(text, index + 1 == parts.len()).split('\n').map(str::to_owned).collect()
            }
        };
        let mut pieces = pieces.into_iter();
        lines.last_mut().into_iter().for_each(|line| line.extend(pieces.next()));
        lines.extend(pieces);
    }
    // Formatters and editors trim a line of spaces.
    for line in lines.iter_mut().filter(|line| !line.is_empty() && line.trim().is_empty()) {
        *line = format!("${{{}}}", spelling::quote(line));
    }
    if lines.iter().all(|line| line.is_empty() || line.starts_with(char::is_whitespace))
        && let Some(last) = lines.last_mut()
    {
        last.insert_str(0, ANCHOR);
    }
    format!("''\n{}''", lines.join("\n"))
}

/// Text for an indented string. Unless it `is_last`, an interpolation follows it.
fn escaped(text: &str, is_last: bool) -> String {
    let needs_escape =
        |rest: &str| rest.starts_with("${") || rest.starts_with('\r') || rest == "$" && !is_last;
    let (mut out, mut rest) = (String::new(), text);
    while let Some(c) = rest.chars().next() {
        let is_special = needs_escape(rest);
        rest = &rest[c.len_utf8()..];
        match c {
            '$' if is_special => out += "''$",
            '\r' => out += "''\\r",
            '\'' if rest.starts_with('\'') => {
                out += "'''";
                rest = &rest[1..];
            }
            // A quote would run into the two that come next.
            '\'' if needs_escape(rest) || rest.is_empty() && is_last => out += "${\"'\"}",
            _ => out.push(c),
        }
    }
    out
}

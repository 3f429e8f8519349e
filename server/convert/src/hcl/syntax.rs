//! Parses HCL, and makes up for where hcl-edit differs from Nomad's parser.

use std::sync::LazyLock;

use hcl_edit::{parser, structure::Body};
use regex::Regex;

use crate::Error;

/// How many lines of one file may start with their heredoc's marker and not end it.
const MOST_FALSE_ENDS: usize = 32;

static OPENER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)<<-?([A-Za-z_][\w-]*)([ \t]*)\r?$").expect("the pattern is valid"));

/// hcl-edit refuses deep nesting and long chains of operators before it recurses into them.
pub(crate) fn parse(source: &str) -> Result<Body, Vec<Error>> {
    let mut result = parser::parse_body(source);
    let mut masked = None;
    for _ in 0..MOST_FALSE_ENDS {
        let Err(error) = &result else { break };
        let text = masked.get_or_insert_with(|| source.to_owned());
        let Some(start) = false_end(text, boundary(text, error)) else { break };
        // A heredoc's text is read from the source, so the tree may hold another letter.
        text.replace_range(start..=start, if text[start..].starts_with('x') { "y" } else { "x" });
        result = parser::parse_body(text);
    }
    result.map_err(|error| {
        let offset = boundary(source, &error);
        let opener =
            OPENER.captures(&source[line_around(source, offset)]).filter(|found| !found[2].is_empty());
        let message = if source.contains('\r') && !source.contains('\n') {
            "the lines end with CR alone; HCL needs LF or CRLF".to_owned()
        } else if let Some(opener) = opener {
            format!(
                "Nomad allows nothing after `{}`; remove the spaces at the end of the line",
                opener[0].trim_end()
            )
        } else {
            format!("this is not valid HCL: {}", error.message())
        };
        Error::alone(offset..offset, message)
    })
}

/// hcl-edit ends a heredoc at a line that only starts with its marker, such as `EOF)`, and then fails on the rest.
fn false_end(source: &str, error: usize) -> Option<usize> {
    let line = line_around(source, error);
    let text = source[line.clone()].trim_start();
    let is_marker = |opener: regex::Captures<'_>| {
        text.strip_prefix(&opener[1]).is_some_and(|rest| !rest.trim().is_empty())
    };
    OPENER.captures_iter(&source[..line.start]).any(is_marker).then(|| line.end - text.len())
}

fn boundary(source: &str, error: &parser::Error) -> usize {
    (0..=error.location().offset()).rfind(|&at| source.is_char_boundary(at)).unwrap_or(0)
}

fn line_around(source: &str, offset: usize) -> std::ops::Range<usize> {
    let start = source[..offset].rfind('\n').map_or(0, |before| before + 1);
    start..source[offset..].find('\n').map_or(source.len(), |length| offset + length)
}

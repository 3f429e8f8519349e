//! `match` and `split`, whose patterns are POSIX extended regular expressions over bytes.

use std::{fmt::Write, rc::Rc};

use regex_automata::{
    Anchored, Input, MatchKind,
    meta::Regex,
    util::{captures::Captures, syntax},
};

use super::{Table, strings::slice};
use crate::{
    Fault,
    eval::{Call, Eval, Res, Str, Thunk, Value},
};

pub(super) const FUNCTIONS: Table = &[("match", 2, match_whole), ("split", 2, split)];

/// What a pattern is compiled to find.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::eval) enum Search {
    Whole,
    Leftmost,
    /// The longest match from a given start, which is how POSIX chooses among alternatives.
    Longest,
}

fn match_whole<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let regex = compile(ev, call.args[0], Search::Whole)?;
    let string = subject(ev, call)?;
    let mut found = regex.create_captures();
    regex.captures(string.text, &mut found);
    if found.is_match() { groups(ev, string, &found, call) } else { Ok(Value::NULL) }
}

fn split<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let pattern = call.args[0];
    let regex = compile(ev, pattern, Search::Leftmost)?;
    let longest =
        ev.text(pattern)?.contains('|').then(|| compile(ev, pattern, Search::Longest)).transpose()?;
    let string = subject(ev, call)?;
    let length = string.text.len();
    let (mut parts, mut copied, mut from) = (Vec::new(), 0, 0);
    while from <= length {
        // One search may read all the rest.
        ev.charge((length - from) / 1024);
        ev.step(call.span)?;
        let mut found = regex.create_captures();
        regex.captures(Input::new(string.text).range(from..), &mut found);
        if let (Some(longest), Some(first)) = (&longest, found.get_match()) {
            found = longest.create_captures();
            longest
                .captures(Input::new(string.text).range(first.start()..).anchored(Anchored::Yes), &mut found);
        }
        let Some(whole) = found.get_match() else { break };
        ev.allow_list(parts.len() + 3, call.span)?;
        parts.push(slice(ev, string, copied..whole.start(), call.span)?);
        parts.push(groups(ev, string, &found, call)?);
        (copied, from) = (whole.end(), whole.end() + usize::from(whole.is_empty()));
    }
    parts.push(slice(ev, string, copied..length, call.span)?);
    Ok(ev.new_list(parts.into_iter().map(|part| ev.ready(part)), None))
}

/// The string to search, once the search is paid for.
fn subject<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a, &'a Str<'a>> {
    let [pattern, subject] = call.unpack();
    let string = ev.as_str(ev.force(subject)?, subject.span())?;
    ev.charge(string.exact()?.len().saturating_mul(1 + ev.text(pattern)?.len() / 8) / 16);
    ev.step(call.span)?;
    Ok(string)
}

fn groups<'a>(ev: &Eval<'a>, string: &Str<'a>, found: &Captures, call: Call<'a>) -> Res<'a> {
    let groups = found.iter().skip(1).map(|group| {
        ev.step(call.span)?;
        group.map_or(Ok(ev.null()), |group| Ok(ev.ready(slice(ev, string, group.range(), call.span)?)))
    });
    Ok(ev.new_list(groups.collect::<Res<'a, Vec<_>>>()?, None))
}

fn compile<'a>(ev: &Eval<'a>, pattern: Thunk<'a>, search: Search) -> Res<'a, Rc<Regex>> {
    const LONGEST_PATTERN: usize = 64 << 10;
    const LARGEST_AUTOMATON: usize = 1 << 20;
    let text = ev.text(pattern)?;
    let span = pattern.span();
    let too_hard = || ev.outside("a regular expression that is too complex", span);
    if text.len() > LONGEST_PATTERN {
        return Err(too_hard());
    }
    if let Some(regex) = ev.regexes.borrow().get(&(text, search)) {
        return Ok(regex.clone());
    }
    let translated = translate(text.as_bytes()).map_err(|advice| {
        ev.error(Fault::BadOperand, span, format!("this is not a POSIX regular expression: {advice}"))
    })?;
    let config = Regex::config()
        .utf8_empty(false)
        .nfa_size_limit(Some(LARGEST_AUTOMATON))
        .match_kind(if search == Search::Longest { MatchKind::All } else { MatchKind::LeftmostFirst });
    let regex = Regex::builder()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true))
        .build(&if search == Search::Whole { format!("^(?:{translated})$") } else { translated });
    // Automata live outside the arena, so their memory is bounded through the steps.
    ev.charge(1_000 + regex.as_ref().map_or(LARGEST_AUTOMATON, Regex::memory_usage) / 16);
    let regex = Rc::new(regex.map_err(|_| too_hard())?);
    ev.regexes.borrow_mut().insert((text, search), regex.clone());
    Ok(regex)
}

/// The pattern in the syntax of the `regex` crates, or what is wrong with it.
fn translate(mut rest: &[u8]) -> Result<String, &'static str> {
    let mut out = String::new();
    // Where the open groups start in `out`, and the last thing that can be repeated.
    let (mut groups, mut atom) = (Vec::new(), None);
    while let Some(&byte) = rest.split_off_first() {
        let mut start = Some(out.len());
        match byte {
            b'*' | b'+' | b'?' | b'{' => {
                start = atom;
                let at = atom.ok_or(
                    "a repetition follows nothing; `(?…)` does not exist, and a literal needs `\\\\`",
                )?;
                // POSIX has no lazy repetition: `a*?` repeats `a*`.
                out.insert_str(at, "(?:");
                out.extend([')', byte.into()]);
                if byte == b'{' {
                    let end = rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b','));
                    let end = end
                        .filter(|&end| end > 0 && rest[end] == b'}')
                        .ok_or("write `[{]` for a literal brace")?;
                    out.extend(rest[..=end].iter().copied().map(char::from));
                    rest = &rest[end + 1..];
                }
            }
            b'(' | b'|' | b'^' | b'$' => {
                groups.extend(start.take().filter(|_| byte == b'('));
                out.push(byte.into());
            }
            b')' => {
                start = Some(groups.pop().ok_or("a `)` has no `(`; write `[)]` for a literal one")?);
                out.push(')');
            }
            b'.' => out.push('.'),
            b'[' => bracket(&mut rest, &mut out).ok_or("a `[` has no `]`")?,
            b'\\' => match rest.split_off_first() {
                Some(&escaped) if !escaped.is_ascii_alphanumeric() => literal(escaped, &mut out),
                _ => return Err("a backslash only escapes punctuation; write a class such as `[[:digit:]]`"),
            },
            _ => literal(byte, &mut out),
        }
        atom = start;
    }
    if groups.is_empty() { Ok(out) } else { Err("a `(` has no `)`; write `[(]` for a literal one") }
}

/// Translates what follows a `[`. A backslash is an ordinary character there, and so is a leading `]`.
fn bracket(rest: &mut &[u8], out: &mut String) -> Option<()> {
    out.push('[');
    if let Some(negated) = rest.strip_prefix(b"^") {
        out.push('^');
        *rest = negated;
    }
    let start = out.len();
    loop {
        let used = match **rest {
            [] => return None,
            [b']', ..] if out.len() > start => break,
            [b'[', b':', ..] => {
                let length = rest.windows(2).position(|pair| pair == b":]")? + 2;
                out.push_str(&String::from_utf8_lossy(&rest[..length]));
                length
            }
            [low, b'-', high, ..] if high != b']' => {
                literal(low, out);
                out.push('-');
                literal(high, out);
                3
            }
            [byte, ..] => {
                literal(byte, out);
                1
            }
        };
        *rest = &rest[used..];
    }
    *rest = &rest[1..];
    out.push(']');
    Some(())
}

fn literal(byte: u8, out: &mut String) {
    _ = write!(out, "\\x{byte:02x}");
}

//! Translates POSIX extended regular expressions.

use std::fmt::Write;

/// The pattern in the syntax of the `regex` crates, or what is wrong with it.
pub(super) fn translate(mut rest: &[u8]) -> Result<String, &'static str> {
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

//! Whether Go's `regexp` compiles a pattern. Rust's dialect differs in braces, classes, flags and escapes.

use std::ops::Range;

type Parsed<T = ()> = Result<T, &'static str>;

/// The most copies that counted repetitions may make of anything, also when they nest.
const MOST_COPIES: u32 = 1000;

/// A longer pattern is not judged, since a class makes the parser search all the rest.
const MOST_BYTES: usize = 16 << 10;

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "word", "xdigit",
];

/// Finds the first fault, and says what it is.
pub(super) fn check(pattern: &str) -> Result<(), (Range<usize>, &'static str)> {
    if pattern.len() > MOST_BYTES {
        return Ok(());
    }
    let mut parser = Parser { rest: pattern, ..Parser::default() };
    while !parser.rest.is_empty() {
        let start = pattern.len() - parser.rest.len();
        parser.item(start).map_err(|why| (start..pattern.len() - parser.rest.len(), why))?;
    }
    parser.open.last().map_or(Ok(()), |&(start, _)| Err((start..start + 1, "this `(` is never closed")))
}

#[derive(Default)]
struct Parser<'p> {
    rest: &'p str,
    /// Where each open group starts, and `copies` as it was there.
    open: Vec<(usize, u32)>,
    /// The most copies made of anything in the current group, before `operand`.
    copies: u32,
    /// The same within what a repetition would apply to, if there is such a thing.
    operand: Option<u32>,
    follows_repetition: bool,
}

impl<'p> Parser<'p> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` too.
    fn until(&mut self, end: &str) -> Option<&'p str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn set_operand(&mut self, operand: Option<u32>) {
        self.copies = self.copies.max(self.operand.unwrap_or(1));
        self.operand = operand;
    }

    fn item(&mut self, start: usize) -> Parsed {
        let follows_repetition = std::mem::take(&mut self.follows_repetition);
        if let Some((least, most)) = self.repetition() {
            return self.repeat(least, most, follows_repetition);
        }
        if self.eat("(") {
            if self.group_head()? {
                self.set_operand(None);
                self.open.push((start, std::mem::take(&mut self.copies)));
            }
        } else if self.eat(")") {
            let (_, outer) = self.open.pop().ok_or("this `)` closes nothing")?;
            self.set_operand(None);
            self.operand = Some(std::mem::replace(&mut self.copies, outer));
        } else if self.eat("|") {
            self.set_operand(None);
        } else if self.eat(r"\Q") {
            if !self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest)).is_empty() {
                self.set_operand(Some(1));
            }
        } else {
            if self.eat("[") {
                self.class()?;
            } else if ![r"\A", r"\b", r"\B", r"\z"].iter().any(|anchor| self.eat(anchor))
                && !self.class_escape()?
            {
                self.character()?;
            }
            self.set_operand(Some(1));
        }
        Ok(())
    }

    /// The bounds of `*`, `+`, `?` or `{…}`. Braces around anything else are plain text.
    fn repetition(&mut self) -> Option<(u32, Option<u32>)> {
        if self.eat("*") || self.eat("+") || self.eat("?") {
            return Some((0, None));
        }
        let inside = self.rest.strip_prefix('{')?;
        let (bounds, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',')?);
        let number = |digits: &str| {
            let is_plain =
                digits == "0" || !digits.is_empty() && !digits.starts_with('0') && !digits.contains(',');
            is_plain.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let bounds = match bounds.split_once(',').unwrap_or((bounds, bounds)) {
            (least, "") => (number(least)?, None),
            (least, most) => (number(least)?, Some(number(most)?)),
        };
        self.rest = rest.strip_prefix('}')?;
        Some(bounds)
    }

    fn repeat(&mut self, least: u32, most: Option<u32>, follows_repetition: bool) -> Parsed {
        self.eat("?");
        let operand = self.operand.ok_or("there is nothing before this to repeat; `.*` matches any text")?;
        let copies = operand.saturating_mul(most.unwrap_or(least.max(1))).max(1);
        if follows_repetition {
            return Err("a repetition cannot follow another; put the first in parentheses");
        } else if most.is_some_and(|most| most < least) {
            return Err("the lower bound is above the upper one");
        } else if copies > MOST_COPIES {
            return Err("nothing may be repeated more than 1000 times");
        }
        (self.operand, self.follows_repetition) = (Some(copies), true);
        Ok(())
    }

    /// Reads on from `(`. Tells whether that opens a group, which `(?i)` does not.
    fn group_head(&mut self) -> Parsed<bool> {
        if !self.eat("?") {
            return Ok(true);
        }
        if ["=", "!", "<=", "<!"].iter().any(|look| self.eat(look)) {
            return Err("there is no lookahead or lookbehind");
        }
        if self.eat("P<") || self.eat("<") {
            let is_name = |name: &&str| {
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            };
            return self
                .until(">")
                .filter(is_name)
                .map(|_| true)
                .ok_or("a group's name is letters, digits and `_`, between `<` and `>`");
        }
        let flags = ['i', 'm', 's', 'U'];
        self.rest = self.rest.trim_start_matches(flags);
        if let Some(cleared) = self.rest.strip_prefix('-').filter(|cleared| cleared.starts_with(flags)) {
            self.rest = cleared.trim_start_matches(flags);
        }
        match self.next() {
            Some(end @ (':' | ')')) => Ok(end == ':'),
            _ => Err("`(?` takes only the flags `i`, `m`, `s` and `U`, and then `:` or `)`"),
        }
    }

    /// Reads on from `[`.
    fn class(&mut self) -> Parsed {
        self.eat("^");
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !self.eat("]") {
            if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                self.rest = rest;
                if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                    return Err("there is no such `[:class:]`");
                }
            } else if !self.class_escape()? {
                let low = self.character()?;
                if !self.rest.starts_with("-]") && self.eat("-") && self.character()? < low {
                    return Err("a range of characters runs backwards");
                }
            }
        }
        Ok(())
    }

    /// Takes `\d`, `\pL` or the like, if that comes next.
    fn class_escape(&mut self) -> Parsed<bool> {
        if !self.eat(r"\p") && !self.eat(r"\P") {
            return Ok([r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"].iter().any(|class| self.eat(class)));
        }
        let name =
            if self.eat("{") { self.until("}").map(str::to_owned) } else { self.next().map(String::from) };
        let exists = |name: &str| {
            // Rust's tables leave out the surrogates.
            ["cs", "surrogate"].contains(&&*name.to_lowercase())
                || ["gc", "sc"]
                    .iter()
                    .any(|property| regex_syntax::parse(&format!(r"\p{{{property}={name}}}")).is_ok())
        };
        name.filter(|name| exists(name.strip_prefix('^').unwrap_or(name)))
            .map(|_| true)
            .ok_or("there is no such Unicode category or script")
    }

    /// One character, plain or escaped. Only inside a class can the pattern have ended.
    fn character(&mut self) -> Parsed<u32> {
        let first = self.next().ok_or("this `[` is never closed")?;
        if first != '\\' {
            return Ok(first.into());
        }
        let octal = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if octal > 1 || self.rest.starts_with('0') {
            return self.code(octal, 8).ok_or("this is no octal code");
        }
        Ok(match self.next().ok_or("the pattern ends in a backslash")? {
            'x' => {
                let code = if self.eat("{") {
                    self.rest.find('}').and_then(|length| self.code(length, 16)).filter(|_| self.eat("}"))
                } else {
                    self.code(2, 16)
                };
                code.ok_or("`\\x` takes two hexadecimal digits, or a code point in braces")?
            }
            'a' => 7,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            '1'..='9' => return Err("there are no backreferences"),
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => other.into(),
            _ => return Err("there is no such escape"),
        })
    }

    fn code(&mut self, length: usize, radix: u32) -> Option<u32> {
        let (digits, rest) =
            self.rest.split_at_checked(length).filter(|(digits, _)| !digits.starts_with('+'))?;
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok().filter(|&code| code <= char::MAX.into())
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn agrees_with_nomad() {
        let good = r"a{ {a} a{,2} a{01} ^* a*? a(?i)* (?) (?i-s:a) (?P<n>a)(?<n>b) []a] [a-] [\d-z] [[:^word:]] [[a] [a&&b] \Q(*\E+ \_ \12 \x{10FFFF} \pL \p{^Greek} (a{10}){100} (a{1000}){0} (|a)";
        for pattern in good.split(' ') {
            assert_eq!(check(pattern), Ok(()), "{pattern}");
        }
        let bad = r"*a a** a++ (*) a|+ {2} a{2,1} a{1001} (a{10}b){101} (a a) (?=a) (?<!a) (?x) (?i-) (?P<>a) [] [z-a] [a-\d] [[:foo:]] [\b] \1 \8 \Z \é \xg0 \x{110000} \p{Alphabetic} \";
        for pattern in bad.split(' ') {
            assert!(check(pattern).is_err(), "{pattern}");
        }
        assert_eq!(check("é(?!a)").unwrap_err().0, 2..5);
    }
}

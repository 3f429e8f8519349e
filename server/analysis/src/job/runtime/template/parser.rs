//! Checks a template's grammar and the scope of its variables, and notes what it renders and calls.

use std::ops::Range;

use nix::{eval::HOLE, spelling};

use super::{
    Call, Fault, FaultKind, Parsed, Piece,
    lexer::{self, Kind, SPACE, Token},
};

const KEYWORDS: [&str; 10] =
    ["if", "else", "end", "range", "with", "define", "block", "template", "break", "continue"];
/// Of parentheses, and of blocks.
const MAX_DEPTH: usize = 100;

/// With more variables or definitions than this, looking each one up would take too long.
const MOST_NAMES: usize = 1_000;

/// Neither delimiter may be empty.
pub(crate) fn parse<'t>(text: &'t str, left: &str, right: &str) -> Parsed<'t> {
    let mut parser = Parser::default();
    match parser.template(text, left, right) {
        Ok(()) => parser.parsed.is_whole = true,
        Err(fault) => parser.parsed.fault = Some(fault).filter(|fault| fault.kind != FaultKind::Unreadable),
    }
    parser.parsed
}

struct Block<'t> {
    keyword: Token<'t>,
    /// How many variables were in scope before the block, and at the start of its current branch.
    outer: usize,
    inner: usize,
    has_else: bool,
}

impl Block<'_> {
    fn is_definition(&self) -> bool {
        matches!(self.keyword.text, "define" | "block")
    }
}

#[derive(Default)]
struct Parser<'t> {
    parsed: Parsed<'t>,
    /// Those of the current action, and how many of them have been taken.
    tokens: Vec<Token<'t>>,
    taken: usize,
    blocks: Vec<Block<'t>>,
    variables: Vec<&'t str>,
    defined: Vec<&'t str>,
    invoked: Vec<Token<'t>>,
    /// Whether unknown text has gone by, which may open blocks, close them and declare variables.
    is_unsure: bool,
}

impl<'t> Parser<'t> {
    fn template(&mut self, text: &'t str, left: &str, right: &str) -> Result<(), Fault> {
        let mut at = 0;
        while let Some(start) = text[at..].find(left).map(|offset| at + offset) {
            let inside = start + left.len();
            let trims = text[inside..].strip_prefix('-').is_some_and(|rest| rest.starts_with(SPACE));
            self.text(
                text,
                at..if trims { at + text[at..start].trim_end_matches(SPACE).len() } else { start },
            );
            self.tokens.clear();
            self.taken = 0;
            let opener = start..inside + if trims { 2 } else { 0 };
            let is_comment = text[opener.end..].starts_with("/*");
            let trims = lexer::action(text, opener, right, &mut self.tokens)?;
            let end = self.tokens.last().map_or(text.len(), |close| close.range().end);
            if !is_comment {
                self.action()?;
            }
            if self.variables.len().max(self.defined.len()) > MOST_NAMES {
                return Err(Fault::unreadable());
            }
            at = if trims { text.len() - text[end..].trim_start_matches(SPACE).len() } else { end };
        }
        self.text(text, at..text.len());
        if let Some(Block { keyword, .. }) = self.blocks.last() {
            let message = format!("this `{}` is never ended; add `{left} end {right}`", keyword.text);
            return Err(self.misplaced(*keyword, message));
        }
        let is_defined = |name: &str| self.defined.iter().any(|other| *other == name || other.contains(HOLE));
        match self.invoked.iter().find(|name| !name.text.contains(HOLE) && !is_defined(inside(**name).0)) {
            Some(name) if !self.is_unsure => {
                let message = format!("no `define` in this template is named `{}`", name.text);
                Err(Fault { range: name.range(), kind: FaultKind::Undefined, message })
            }
            _ => Ok(()),
        }
    }

    fn text(&mut self, text: &str, range: Range<usize>) {
        // An unknown part before a slash is a directory, such as a store path.
        self.is_unsure |= text[range.clone()].split(HOLE).skip(1).any(|after| !after.starts_with('/'));
        if !range.is_empty() {
            self.render(Piece::Text(range));
        }
    }

    fn render(&mut self, piece: Piece) {
        if !self.blocks.iter().any(Block::is_definition) {
            self.parsed.pieces.push(piece);
        }
    }

    /// The closing delimiter stays, however often it is taken.
    fn peek(&self, ahead: usize) -> Token<'t> {
        self.tokens[(self.taken + ahead).min(self.tokens.len() - 1)]
    }

    fn take(&mut self) -> Token<'t> {
        let token = self.peek(0);
        self.taken += 1;
        token
    }

    /// A fault in how blocks nest, which unknown text could put right.
    fn misplaced(&self, token: Token<'t>, message: impl Into<String>) -> Fault {
        if self.is_unsure { Fault::unreadable() } else { Fault::syntax(token.range(), message) }
    }

    fn action(&mut self) -> Result<(), Fault> {
        let (first, calls) = (self.peek(0), self.parsed.calls.len());
        let is_keyword = first.kind == Kind::Word && KEYWORDS.contains(&first.text);
        let mut is_guarded = matches!(first.text, "if" | "with" | "else");
        if is_keyword {
            self.take();
            self.keyword(first)?;
        } else if self.pipeline(None, 0)? {
            is_guarded = true;
        } else {
            self.render(Piece::Output);
        }
        let calls = &mut self.parsed.calls[calls..];
        is_guarded |= calls.iter().any(|call| {
            ["or", "eq", "ne", "envOrDefault", "sprig_default", "sprig_coalesce", "sprig_empty"]
                .contains(&call.name)
        });
        calls.iter_mut().for_each(|call| call.is_guarded = is_guarded);
        match self.take() {
            close if close.kind == Kind::Close => Ok(()),
            other => Err(unexpected(other)),
        }
    }

    fn keyword(&mut self, keyword: Token<'t>) -> Result<(), Fault> {
        let outer = self.variables.len();
        match keyword.text {
            "else" => return self.otherwise(keyword),
            "end" => {
                let block = self
                    .blocks
                    .pop()
                    .ok_or_else(|| self.misplaced(keyword, "this `end` has no block to end"))?;
                self.variables.truncate(block.outer);
                if !block.is_definition() {
                    self.render(Piece::End { is_exhaustive: block.has_else });
                }
                return Ok(());
            }
            "break" | "continue" => {
                let mut around = self.blocks.iter().rev().take_while(|block| !block.is_definition());
                if around.any(|block| block.keyword.is("range") && !block.has_else) {
                    return Ok(());
                }
                return Err(
                    self.misplaced(keyword, format!("`{}` only works inside a `range`", keyword.text))
                );
            }
            "define" if !self.blocks.is_empty() => {
                return Err(self.misplaced(keyword, "`define` cannot be inside another block; move it out"));
            }
            "define" => {
                let name = self.name(keyword)?;
                self.defined.push(inside(name).0);
            }
            "template" | "block" => {
                let name = self.name(keyword)?;
                if keyword.is("block") || self.peek(0).kind != Kind::Close {
                    self.pipeline(Some(keyword), 0)?;
                }
                self.render(Piece::Output);
                if keyword.is("template") {
                    self.invoked.push(name);
                    return Ok(());
                }
                self.defined.push(inside(name).0);
            }
            _ => {
                self.pipeline(Some(keyword), 0)?;
                self.render(Piece::Open { repeats: keyword.is("range") });
            }
        }
        self.blocks.push(Block { keyword, outer, inner: self.variables.len(), has_else: false });
        if self.blocks.len() > MAX_DEPTH { Err(Fault::unreadable()) } else { Ok(()) }
    }

    fn name(&mut self, keyword: Token<'t>) -> Result<Token<'t>, Fault> {
        Some(self.take()).filter(|name| name.kind == Kind::String).ok_or_else(|| {
            Fault::syntax(keyword.range(), format!("`{}` needs a name in double quotes", keyword.text))
        })
    }

    fn otherwise(&mut self, keyword: Token<'t>) -> Result<(), Fault> {
        let Some(mut block) = self.blocks.pop().filter(|block| !block.is_definition()) else {
            return Err(self.misplaced(keyword, "this `else` is in no `if`, `with` or `range`"));
        };
        if block.has_else {
            return Err(
                self.misplaced(keyword, format!("this `{}` already has an `else`", block.keyword.text))
            );
        }
        self.variables.truncate(block.inner);
        let chained = self.peek(0);
        if chained.is("if") || chained.is("with") {
            if chained.text != block.keyword.text {
                let (inner, outer) = (chained.text, block.keyword.text);
                let message = format!(
                    "`else {inner}` cannot continue a `{outer}`; nest the `{inner}` in a plain `else`"
                );
                return Err(self.misplaced(chained, message));
            }
            self.take();
            self.pipeline(Some(chained), 0)?;
            block.inner = self.variables.len();
        } else {
            block.has_else = true;
        }
        self.blocks.push(block);
        self.render(Piece::Else);
        Ok(())
    }

    /// Reads up to a `)` or the end of the action. Gives whether the result goes into a variable.
    fn pipeline(&mut self, keyword: Option<Token<'t>>, depth: usize) -> Result<bool, Fault> {
        let (targets, declares) = self.targets(keyword)?;
        let is_end = |token: Token<'t>| token.kind == Kind::Close || token.is(")");
        if is_end(self.peek(0)) {
            let at = self
                .taken
                .checked_sub(1)
                .and_then(|last| self.tokens.get(last).copied())
                .unwrap_or(self.peek(0));
            return Err(Fault::syntax(at.range(), "a value is missing here"));
        }
        let mut is_piped = false;
        while !is_end(self.peek(0)) {
            let head = self.peek(0);
            if is_piped && matches!(head.kind, Kind::String | Kind::Constant | Kind::Dot) {
                return Err(Fault::syntax(head.range(), "a `|` must be followed by a function"));
            }
            self.operand(depth)?;
            while !is_end(self.peek(0)) && !self.peek(0).is("|") {
                if !self.peek(0).follows_space {
                    return Err(unexpected(self.peek(0)));
                }
                self.operand(depth)?;
            }
            is_piped = true;
            self.taken += usize::from(self.peek(0).is("|"));
        }
        for target in targets.into_iter().flatten() {
            if declares { self.variables.push(target.text) } else { self.variable(target)? }
        }
        Ok(targets[0].is_some())
    }

    /// The variables before a `:=` or `=`, and whether it is the former.
    fn targets(&mut self, keyword: Option<Token<'t>>) -> Result<([Option<Token<'t>>; 2], bool), Fault> {
        let variable = |ahead| Some(self.peek(ahead)).filter(|token| token.kind == Kind::Variable);
        let targets = [variable(0), variable(2).filter(|_| self.peek(1).is(","))];
        let operator = if targets[1].is_some() { 3 } else { 1 };
        let declares = self.peek(operator).is(":=");
        if targets[0].is_none() || !declares && !self.peek(operator).is("=") {
            return Ok(([None, None], false));
        }
        if targets[1].is_some() && !keyword.is_some_and(|keyword| keyword.is("range")) {
            return Err(Fault::syntax(self.peek(1).range(), "only `range` can set two variables"));
        }
        self.taken += operator + 1;
        Ok((targets, declares))
    }

    fn operand(&mut self, depth: usize) -> Result<(), Fault> {
        let token = self.take();
        match token.kind {
            Kind::String | Kind::Constant | Kind::Dot => return Ok(()),
            Kind::Field => {}
            Kind::Variable => self.variable(token)?,
            Kind::Word if !KEYWORDS.contains(&token.text) => {
                let argument = Some(self.peek(0)).filter(|next| next.kind == Kind::String).map(inside);
                self.parsed.calls.push(Call {
                    name: token.text,
                    range: token.range(),
                    argument,
                    is_guarded: false,
                });
            }
            _ if !token.is("(") => return Err(unexpected(token)),
            _ if depth > MAX_DEPTH => return Err(Fault::unreadable()),
            _ => {
                self.pipeline(None, depth + 1)?;
                if !self.take().is(")") {
                    return Err(Fault::syntax(token.range(), "this `(` lacks its `)`"));
                }
            }
        }
        while self.peek(0).kind == Kind::Field && !self.peek(0).follows_space {
            self.take();
        }
        Ok(())
    }

    fn variable(&self, token: Token<'t>) -> Result<(), Fault> {
        // A definition sees none of the variables around it.
        let floor = self.blocks.iter().rfind(|block| block.is_definition()).map_or(0, |block| block.inner);
        let (name, visible) = (token.text, &self.variables[floor..]);
        if name == "$" || self.is_unsure || visible.contains(&name) {
            return Ok(());
        }
        let advice = match spelling::closest(name, visible.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if !name.contains(char::is_lowercase) => {
                format!("write `env \"{}\"` for an environment variable", &name[1..])
            }
            None => format!("declare it with `{name} := …` in this block or one around it"),
        };
        let message = format!("`{name}` is not defined here; {advice}");
        Err(Fault { range: token.range(), kind: FaultKind::Undefined, message })
    }
}

/// A string without its quotes.
fn inside(string: Token<'_>) -> (&str, Range<usize>) {
    (&string.text[1..string.text.len() - 1], string.start + 1..string.range().end - 1)
}

fn unexpected(token: Token<'_>) -> Fault {
    let advice = match token.text {
        "=" => "; compare with `eq a b`",
        "," => "; spaces alone separate arguments",
        "(" => "; call a function as `name argument`, with a space",
        _ => "",
    };
    Fault::syntax(token.range(), format!("`{}` is not expected here{advice}", token.text.replace(HOLE, "…")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> Option<&str> {
        parse(text, "{{", "}}").fault.map(|fault| &text[fault.range])
    }

    #[test]
    fn what_go_accepts_has_no_fault() {
        for text in [
            "}} {{- /* }} */ -}} {{-3}} {{ 1.5e-3 }} {{ 'a' }} {{ `}}\n` }} {{ \"\\\"}}\" }}",
            "{{ range $i, $x := f }}{{ if $i }}{{ break }}{{ else if $x.A }}{{ else }}{{ end }}{{ end }}",
            "{{ with $a := f }}{{ else with $b := $a }}{{ $b }}{{ end }}",
            "{{ $a := 1 }}{{ $a = (f $a).B.C | g\n $ . | }}",
            "{{ template \"a\" }}{{ define `a` }}{{ block \"b\" . }}{{ end }}{{ end }}",
        ] {
            assert!(parse(text, "{{", "}}").is_whole, "{text}");
        }
    }

    #[test]
    fn faults_point_at_their_cause() {
        for (text, wanted) in [
            ("a = {{ f \"x\"\nb = {{ g }}", "{{"),
            ("{{ .a-b }}", "-"),
            ("{{ f 'ab' }}", "'ab'"),
            ("{{ f \"\\d\" }}", "\\d"),
            ("{{ /* a */ }}", "/*"),
            ("{{ f (g }}", "("),
            ("{{ f | 1 }}", "1"),
            ("{{ if }}{{ end }}", "if"),
            ("{{ with f }}{{ else if g }}{{ end }}", "if"),
            ("{{ range f }}{{ else }}{{ break }}{{ end }}", "break"),
            ("{{ if f }}{{ $a := 1 }}{{ end }}{{ $a }}", "$a"),
            ("{{ $a := 1 }}{{ define \"b\" }}{{ $a }}{{ end }}", "$a"),
            ("\0/bin {{ range f }}", "range"),
        ] {
            assert_eq!(fault(text), Some(wanted), "{text}");
        }
    }

    #[test]
    fn unknown_parts_and_depth_cause_no_fault() {
        let deep = format!("{{{{ {} }}}}", "(".repeat(10_000));
        for text in ["{{ if f }}\0", "\0{{ $a }}{{ end }}", "{{ f \0 }}", "{{ f \"\0 }}", "{{ .a\0 }}", &deep]
        {
            assert_eq!(fault(text), None, "{text}");
        }
    }
}

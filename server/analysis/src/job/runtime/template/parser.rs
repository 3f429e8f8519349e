//! Builds a template's tree, checks its grammar and the scope of its variables, and notes what it calls.

use std::{mem, ops::Range};

use nix::{eval::HOLE, spelling};

use super::{
    Call, Fault, FaultKind, Parsed,
    lexer::{self, Kind, SPACE, Token},
    literal,
    tree::{self, Block, BlockKind, Command, Node, Operand, Pipeline, Term},
};

const KEYWORDS: [&str; 10] =
    ["if", "else", "end", "range", "with", "define", "block", "template", "break", "continue"];
/// Of parentheses, and of blocks.
const MAX_DEPTH: usize = 100;

/// With more variables or definitions than this, looking each one up would take too long.
const MOST_NAMES: usize = 1_000;

/// Neither delimiter may be empty.
pub(crate) fn parse<'t>(text: &'t str, left: &str, right: &str) -> Parsed<'t> {
    let mut parser = Parser { parsed: Parsed { text, ..Parsed::default() }, ..Parser::default() };
    match parser.template(text, left, right) {
        Ok(()) => parser.parsed.is_whole = true,
        Err(fault) => parser.parsed.fault = Some(fault).filter(|fault| fault.kind != FaultKind::Unreadable),
    }
    // What came before a fault still counts.
    while let Some(block) = parser.blocks.pop() {
        _ = parser.close(block);
    }
    let mut parsed = parser.parsed;
    parsed.tree.body = parser.nodes;
    tree::flatten(&parsed.tree.body, &mut parsed.pieces);
    parsed
}

/// A block whose `end` is still to come.
struct Open<'t> {
    keyword: Token<'t>,
    /// That of a `define` or a `block`.
    name: Option<Token<'t>>,
    /// How many variables were in scope before the block, and at the start of its current branch.
    outer: usize,
    inner: usize,
    has_else: bool,
    before: Vec<Node<'t>>,
    /// The body of the last is only filled in when it ends.
    branches: Vec<(Pipeline<'t>, Vec<Node<'t>>)>,
    assigned: Vec<&'t str>,
}

impl<'t> Open<'t> {
    fn is_definition(&self) -> bool {
        self.name.is_some()
    }

    fn end_branch(&mut self, nodes: Vec<Node<'t>>) {
        if let Some((_, body)) = self.branches.last_mut() {
            *body = nodes;
        }
    }
}

#[derive(Default)]
struct Parser<'t> {
    parsed: Parsed<'t>,
    /// Those of the current action, and how many of them have been taken.
    tokens: Vec<Token<'t>>,
    taken: usize,
    blocks: Vec<Open<'t>>,
    /// Those of the current branch.
    nodes: Vec<Node<'t>>,
    variables: Vec<&'t str>,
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
            if self.variables.len().max(self.parsed.tree.definitions.len()) > MOST_NAMES {
                return Err(Fault::unreadable());
            }
            at = if trims { text.len() - text[end..].trim_start_matches(SPACE).len() } else { end };
        }
        self.text(text, at..text.len());
        if let Some(Open { keyword, .. }) = self.blocks.last() {
            let message = format!("this `{}` is never ended; add `{left} end {right}`", keyword.text);
            return Err(self.misplaced(*keyword, message));
        }
        Ok(())
    }

    fn text(&mut self, text: &str, range: Range<usize>) {
        // An unknown part before a slash is a directory, such as a store path.
        self.parsed.tree.is_unsure |=
            text[range.clone()].split(HOLE).skip(1).any(|after| !after.starts_with('/'));
        if !range.is_empty() {
            self.nodes.push(Node::Text(range));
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
        if self.parsed.tree.is_unsure { Fault::unreadable() } else { Fault::syntax(token.range(), message) }
    }

    fn action(&mut self) -> Result<(), Fault> {
        let (first, calls) = (self.peek(0), self.parsed.calls.len());
        let is_keyword = first.kind == Kind::Word && KEYWORDS.contains(&first.text);
        let mut is_guarded = matches!(first.text, "if" | "with" | "else");
        if is_keyword {
            self.take();
            self.keyword(first)?;
        } else {
            let pipeline = self.pipeline(None, 0)?;
            is_guarded = !pipeline.targets.is_empty();
            self.nodes.push(Node::Action(pipeline));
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
        let (name, pipeline) = match keyword.text {
            "else" => return self.otherwise(keyword),
            "end" => {
                let block = self
                    .blocks
                    .pop()
                    .ok_or_else(|| self.misplaced(keyword, "this `end` has no block to end"))?;
                self.variables.truncate(block.outer);
                return self.close(block);
            }
            "break" | "continue" => {
                let mut around = self.blocks.iter().rev().take_while(|block| !block.is_definition());
                if around.any(|block| block.keyword.is("range") && !block.has_else) {
                    self.nodes.push(if keyword.is("break") { Node::Break } else { Node::Continue });
                    return Ok(());
                }
                return Err(
                    self.misplaced(keyword, format!("`{}` only works inside a `range`", keyword.text))
                );
            }
            "define" if !self.blocks.is_empty() => {
                return Err(self.misplaced(keyword, "`define` cannot be inside another block; move it out"));
            }
            "define" => (Some(self.name(keyword)?), None),
            "template" | "block" => {
                let name = self.name(keyword)?;
                let has_argument = keyword.is("block") || self.peek(0).kind != Kind::Close;
                let argument = has_argument.then(|| self.pipeline(Some(keyword), 0)).transpose()?;
                self.nodes.push(Node::Invoke { name, argument });
                if keyword.is("template") {
                    return Ok(());
                }
                (Some(name), None)
            }
            _ => (None, Some(self.pipeline(Some(keyword), 0)?)),
        };
        self.blocks.push(Open {
            keyword,
            name,
            outer,
            inner: self.variables.len(),
            has_else: false,
            before: mem::take(&mut self.nodes),
            branches: Vec::from_iter(pipeline.map(|pipeline| (pipeline, Vec::new()))),
            assigned: Vec::new(),
        });
        if self.blocks.len() > MAX_DEPTH { Err(Fault::unreadable()) } else { Ok(()) }
    }

    fn close(&mut self, mut block: Open<'t>) -> Result<(), Fault> {
        let last = mem::replace(&mut self.nodes, mem::take(&mut block.before));
        if let Some(name) = block.name {
            return self.define(name, last);
        }
        let mut otherwise = None;
        if block.has_else {
            otherwise = Some(last);
        } else {
            block.end_branch(last);
        }
        let kind = match block.keyword.text {
            "if" => BlockKind::If,
            "with" => BlockKind::With,
            _ => BlockKind::Range,
        };
        block.assigned.iter().for_each(|name| self.note_assignment(name));
        self.nodes.push(Node::Block(Block {
            kind,
            branches: block.branches,
            otherwise,
            assigned: block.assigned,
        }));
        Ok(())
    }

    /// A name can be defined again only where one of the two bodies is blank.
    fn define(&mut self, token: Token<'t>, body: Vec<Node<'t>>) -> Result<(), Fault> {
        let Some(name) = literal::name(token.text) else {
            self.parsed.tree.is_unsure = true;
            return Ok(());
        };
        let text = self.parsed.text;
        let is_blank = |body: &[Node<'_>]| {
            body.iter().all(|node| matches!(node, Node::Text(range) if text[range.clone()].trim().is_empty()))
        };
        let definitions = &mut self.parsed.tree.definitions;
        match definitions.iter_mut().find(|(other, _)| *other == name) {
            None => definitions.push((name, body)),
            Some((_, earlier)) if is_blank(earlier) => *earlier = body,
            Some(_) if is_blank(&body) => {}
            Some(_) => {
                return Err(self.misplaced(token, format!("`{}` is defined twice; rename one", token.text)));
            }
        }
        Ok(())
    }

    fn note_assignment(&mut self, name: &'t str) {
        if let Some(block) = self.blocks.last_mut().filter(|block| !block.assigned.contains(&name)) {
            block.assigned.push(name);
        }
    }

    fn name(&mut self, keyword: Token<'t>) -> Result<Token<'t>, Fault> {
        Some(self.take()).filter(|name| name.kind == Kind::String).ok_or_else(|| {
            Fault::syntax(keyword.range(), format!("`{}` needs a name in double quotes", keyword.text))
        })
    }

    fn otherwise(&mut self, keyword: Token<'t>) -> Result<(), Fault> {
        let Some(block) = self.blocks.last().filter(|block| !block.is_definition()) else {
            return Err(self.misplaced(keyword, "this `else` is in no `if`, `with` or `range`"));
        };
        let outer = block.keyword.text;
        if block.has_else {
            return Err(self.misplaced(keyword, format!("this `{outer}` already has an `else`")));
        }
        self.variables.truncate(block.inner);
        let (chained, mut condition) = (self.peek(0), None);
        if chained.is("if") || chained.is("with") {
            if chained.text != outer {
                let inner = chained.text;
                let message = format!(
                    "`else {inner}` cannot continue a `{outer}`; nest the `{inner}` in a plain `else`"
                );
                return Err(self.misplaced(chained, message));
            }
            self.take();
            condition = Some(self.pipeline(Some(chained), 0)?);
        }
        if let Some(block) = self.blocks.last_mut() {
            block.end_branch(mem::take(&mut self.nodes));
            (block.inner, block.has_else) = (self.variables.len(), condition.is_none());
            block.branches.extend(condition.map(|condition| (condition, Vec::new())));
        }
        Ok(())
    }

    /// Reads up to a `)` or the end of the action.
    fn pipeline(&mut self, keyword: Option<Token<'t>>, depth: usize) -> Result<Pipeline<'t>, Fault> {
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
        let (start, mut commands) = (self.peek(0).start, Vec::new());
        while !is_end(self.peek(0)) {
            let first = self.peek(0);
            if !commands.is_empty() && matches!(first.kind, Kind::String | Kind::Constant | Kind::Dot) {
                return Err(Fault::syntax(first.range(), "a `|` must be followed by a function"));
            }
            let (head, mut arguments) = (self.operand(depth)?, Vec::new());
            while !is_end(self.peek(0)) && !self.peek(0).is("|") {
                if !self.peek(0).follows_space {
                    return Err(unexpected(self.peek(0)));
                }
                arguments.push(self.operand(depth)?);
            }
            commands.push(Command { head, arguments });
            self.taken += usize::from(self.peek(0).is("|"));
        }
        let targets: Vec<_> = targets.into_iter().flatten().collect();
        for &target in &targets {
            if declares {
                self.variables.push(target.text);
            } else {
                self.variable(target)?;
                self.note_assignment(target.text);
            }
        }
        let range = start..commands.last().map_or(start, Command::end);
        Ok(Pipeline { targets, declares, commands, range })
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

    fn operand(&mut self, depth: usize) -> Result<Operand<'t>, Fault> {
        let token = self.take();
        let (mut range, mut fields) = (token.range(), Vec::new());
        let term = match token.kind {
            Kind::String | Kind::Constant => {
                return Ok(Operand { term: Term::Literal(token), fields, range });
            }
            Kind::Dot => return Ok(Operand { term: Term::Dot, fields, range }),
            Kind::Field => {
                fields.push(token);
                Term::Dot
            }
            Kind::Variable => {
                self.variable(token)?;
                Term::Variable(token)
            }
            Kind::Word if !KEYWORDS.contains(&token.text) => {
                let argument = Some(self.peek(0)).filter(|next| next.kind == Kind::String).map(inside);
                self.parsed.calls.push(Call {
                    name: token.text,
                    range: token.range(),
                    argument,
                    is_guarded: false,
                });
                Term::Function(token)
            }
            _ if !token.is("(") => return Err(unexpected(token)),
            _ if depth > MAX_DEPTH => return Err(Fault::unreadable()),
            _ => {
                let (inner, close) = (self.pipeline(None, depth + 1)?, self.take());
                if !close.is(")") {
                    return Err(Fault::syntax(token.range(), "this `(` lacks its `)`"));
                }
                range.end = close.range().end;
                Term::Parenthesized(Box::new(inner))
            }
        };
        while self.peek(0).kind == Kind::Field && !self.peek(0).follows_space {
            fields.push(self.take());
        }
        range.end = fields.last().map_or(range.end, |field| field.range().end);
        Ok(Operand { term, fields, range })
    }

    fn variable(&self, token: Token<'t>) -> Result<(), Fault> {
        // A definition sees none of the variables around it.
        let floor = self.blocks.iter().rfind(|block| block.is_definition()).map_or(0, |block| block.inner);
        let (name, visible) = (token.text, &self.variables[floor..]);
        if name == "$" || self.parsed.tree.is_unsure || visible.contains(&name) {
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

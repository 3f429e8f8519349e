//! Parses ordinary Nix to the outline that rnix's tree would have. Each step gives `None` to give up.

use std::ops::Range;

use bumpalo::Bump;
use rnix::SyntaxKind::{self, *};
use rowan::TextRange;

use super::{Outline, lexer};
use crate::limits;

pub(super) fn parse<'t>(text: &str, arena: &'t Bump) -> Option<Outline<'t>> {
    let text = text.as_bytes();
    let (next, next_range) = lexer::token(text, 0);
    let finished = Vec::with_capacity(64);
    let mut parser = Parser { text, arena, next, next_range, end: 0, finished, depth: 0 };
    parser.expression()?;
    parser.finished.pop().filter(|_| parser.next.is_none())
}

struct Parser<'s, 't> {
    text: &'s [u8],
    arena: &'t Bump,
    next: Option<SyntaxKind>,
    next_range: Range<usize>,
    /// Where the last token that was taken ends.
    end: usize,
    /// The nodes whose parents are still being parsed.
    finished: Vec<Outline<'t>>,
    /// More than any measure of depth that a file is held to. It counts tokens, and of several items only the deepest.
    depth: usize,
}

/// Where a node starts, in `finished` and in the text.
#[derive(Clone, Copy)]
struct Start {
    child: usize,
    offset: usize,
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Power {
    Implication,
    Or,
    And,
    Equality,
    Order,
    Update,
    Not,
    Sum,
    Product,
    Concat,
    HasAttr,
}

/// The power of an operator, and the least that one in its right operand has.
fn powers(operator: SyntaxKind) -> Option<(Power, Power)> {
    Some(match operator {
        TOKEN_IMPLICATION => (Power::Implication, Power::Implication),
        TOKEN_OR_OR => (Power::Or, Power::And),
        TOKEN_AND_AND => (Power::And, Power::Equality),
        TOKEN_EQUAL | TOKEN_NOT_EQUAL => (Power::Equality, Power::Order),
        TOKEN_LESS | TOKEN_LESS_OR_EQ | TOKEN_MORE | TOKEN_MORE_OR_EQ => (Power::Order, Power::Update),
        TOKEN_UPDATE => (Power::Update, Power::Update),
        TOKEN_ADD | TOKEN_SUB => (Power::Sum, Power::Product),
        TOKEN_MUL | TOKEN_DIV => (Power::Product, Power::Concat),
        TOKEN_CONCAT => (Power::Concat, Power::Concat),
        TOKEN_QUESTION => (Power::HasAttr, Power::HasAttr),
        _ => return None,
    })
}

fn starts_operand(kind: SyntaxKind) -> bool {
    let is_opener = matches!(kind, TOKEN_L_BRACE | TOKEN_L_BRACK | TOKEN_L_PAREN | TOKEN_STRING_START);
    let is_constant = matches!(kind, TOKEN_INTEGER | TOKEN_FLOAT | TOKEN_PATH_ABS | TOKEN_PATH_REL);
    is_opener || is_constant || matches!(kind, TOKEN_IDENT | TOKEN_REC)
}

/// The grammar.
impl Parser<'_, '_> {
    fn expression(&mut self) -> Option<()> {
        let start = self.start();
        let kind = match self.next? {
            TOKEN_LET => {
                self.skip()?;
                self.items_until(TOKEN_IN, Self::binding)?;
                NODE_LET_IN
            }
            keyword @ (TOKEN_WITH | TOKEN_ASSERT) => {
                self.enclosed(TOKEN_SEMICOLON)?;
                if keyword == TOKEN_WITH { NODE_WITH } else { NODE_ASSERT }
            }
            TOKEN_IF => {
                self.enclosed(TOKEN_THEN)?;
                self.expression()?;
                self.expect(TOKEN_ELSE)?;
                NODE_IF_ELSE
            }
            _ if self.is_at_function() => {
                self.parameter()?;
                self.expect(TOKEN_COLON)?;
                NODE_LAMBDA
            }
            _ => return self.operation(Power::Implication),
        };
        self.expression()?;
        self.finish(kind, start)
    }

    /// The next token, an expression, and `closer`.
    fn enclosed(&mut self, closer: SyntaxKind) -> Option<()> {
        self.skip()?;
        self.expression()?;
        self.expect(closer)
    }

    fn is_at_function(&self) -> bool {
        let Some(first @ (TOKEN_IDENT | TOKEN_L_BRACE)) = self.next else { return false };
        let (second, range) = lexer::token(self.text, self.next_range.end);
        let third = || lexer::token(self.text, range.end).0;
        match (first, second) {
            (TOKEN_IDENT, _) => matches!(second, Some(TOKEN_COLON | TOKEN_AT)),
            (_, Some(TOKEN_IDENT)) => matches!(third(), Some(TOKEN_COMMA | TOKEN_QUESTION | TOKEN_R_BRACE)),
            (_, Some(TOKEN_R_BRACE)) => matches!(third(), Some(TOKEN_COLON | TOKEN_AT)),
            _ => second == Some(TOKEN_ELLIPSIS),
        }
    }

    fn parameter(&mut self) -> Option<()> {
        let (start, is_named_first) = (self.start(), self.is_at(TOKEN_IDENT));
        if is_named_first {
            self.name()?;
            if !self.is_at(TOKEN_AT) {
                return self.finish(NODE_IDENT_PARAM, start);
            }
            self.skip()?;
            self.finish(NODE_PAT_BIND, start)?;
        }
        self.expect(TOKEN_L_BRACE)?;
        self.items_until(TOKEN_R_BRACE, Self::formal)?;
        if !is_named_first && self.is_at(TOKEN_AT) {
            let start = self.start();
            self.skip()?;
            self.name()?;
            self.finish(NODE_PAT_BIND, start)?;
        }
        self.finish(NODE_PATTERN, start)
    }

    fn formal(&mut self) -> Option<()> {
        if self.is_at(TOKEN_ELLIPSIS) {
            self.leaf(TOKEN_ELLIPSIS)?;
            return self.is_at(TOKEN_R_BRACE).then_some(());
        }
        let start = self.start();
        self.name()?;
        if self.is_at(TOKEN_QUESTION) {
            self.skip()?;
            self.expression()?;
        }
        self.finish(NODE_PAT_ENTRY, start)?;
        if self.is_at(TOKEN_R_BRACE) { Some(()) } else { self.expect(TOKEN_COMMA) }
    }

    fn binding(&mut self) -> Option<()> {
        let start = self.start();
        if !self.is_at(TOKEN_INHERIT) {
            self.attribute_path()?;
            self.is_at(TOKEN_ASSIGN).then(|| self.enclosed(TOKEN_SEMICOLON))??;
            return self.finish(NODE_ATTRPATH_VALUE, start);
        }
        self.skip()?;
        if self.is_at(TOKEN_L_PAREN) {
            let start = self.start();
            self.enclosed(TOKEN_R_PAREN)?;
            self.finish(NODE_INHERIT_FROM, start)?;
        }
        self.items_until(TOKEN_SEMICOLON, Self::attribute)?;
        self.finish(NODE_INHERIT, start)
    }

    fn attribute_path(&mut self) -> Option<()> {
        let start = self.start();
        self.attribute()?;
        while self.is_at(TOKEN_DOT) {
            self.skip()?;
            self.attribute()?;
        }
        self.finish(NODE_ATTRPATH, start)
    }

    fn attribute(&mut self) -> Option<()> {
        match self.next? {
            TOKEN_IDENT | TOKEN_OR => self.leaf(NODE_IDENT),
            TOKEN_STRING_START if self.next_range.len() == 1 => self.string(),
            TOKEN_INTERPOL_START => {
                let start = self.start();
                self.enclosed(TOKEN_R_BRACE)?;
                self.finish(NODE_DYNAMIC, start)
            }
            _ => None,
        }
    }

    fn name(&mut self) -> Option<()> {
        self.is_at(TOKEN_IDENT).then(|| self.leaf(NODE_IDENT))?
    }

    /// Operands, and the operators between them that have at least the power `least`.
    fn operation(&mut self, least: Power) -> Option<()> {
        let start = self.start();
        if self.is_at(TOKEN_INVERT) && least <= Power::Not {
            self.skip()?;
            self.operation(Power::Not)?;
            self.finish(NODE_UNARY_OP, start)?;
        } else {
            self.negation_or_call()?;
        }
        let mut last = None;
        while let Some((power, right)) = self.next.and_then(powers).filter(|(power, _)| *power >= least) {
            match power {
                // Comparisons do not chain.
                Power::Equality | Power::Order if last == Some(power) => return None,
                Power::HasAttr => {
                    self.skip()?;
                    self.attribute_path()?;
                    self.finish(NODE_HAS_ATTR, start)?;
                }
                _ => {
                    self.leaf(self.next?)?;
                    self.operation(right)?;
                    self.finish(NODE_BIN_OP, start)?;
                }
            }
            last = Some(power);
        }
        Some(())
    }

    fn negation_or_call(&mut self) -> Option<()> {
        let start = self.start();
        if self.is_at(TOKEN_SUB) {
            self.skip()?;
            self.negation_or_call()?;
            return self.finish(NODE_UNARY_OP, start);
        }
        self.selection()?;
        while self.next.is_some_and(starts_operand) {
            self.selection()?;
            self.finish(NODE_APPLY, start)?;
        }
        Some(())
    }

    fn selection(&mut self) -> Option<()> {
        let start = self.start();
        self.operand()?;
        if !self.is_at(TOKEN_DOT) {
            return Some(());
        }
        self.skip()?;
        self.attribute_path()?;
        if self.is_at(TOKEN_OR) {
            self.skip()?;
            self.selection()?;
        }
        self.finish(NODE_SELECT, start)
    }

    fn operand(&mut self) -> Option<()> {
        let start = self.start();
        let kind = match self.next? {
            TOKEN_IDENT => return self.leaf(NODE_IDENT),
            TOKEN_INTEGER | TOKEN_FLOAT => return self.leaf(NODE_LITERAL),
            TOKEN_STRING_START => return self.string(),
            path @ (TOKEN_PATH_ABS | TOKEN_PATH_REL) => {
                self.leaf(path)?;
                if path == TOKEN_PATH_ABS { NODE_PATH_ABS } else { NODE_PATH_REL }
            }
            TOKEN_L_PAREN => {
                self.enclosed(TOKEN_R_PAREN)?;
                NODE_PAREN
            }
            TOKEN_L_BRACK => {
                self.skip()?;
                self.items_until(TOKEN_R_BRACK, Self::selection)?;
                NODE_LIST
            }
            first => {
                if first == TOKEN_REC {
                    self.leaf(TOKEN_REC)?;
                }
                self.expect(TOKEN_L_BRACE)?;
                self.items_until(TOKEN_R_BRACE, Self::binding)?;
                NODE_ATTR_SET
            }
        };
        self.finish(kind, start)
    }

    fn string(&mut self) -> Option<()> {
        let (start, quote) = (self.start(), &self.text[self.next_range.clone()]);
        self.end = self.next_range.end;
        self.depth += 1;
        let (outside, mut deepest) = (self.depth, self.depth);
        loop {
            let content = self.end..self.end + lexer::string_content(&self.text[self.end..], quote)?;
            if !content.is_empty() {
                self.push(TOKEN_STRING_CONTENT, content.clone());
            }
            if self.text[content.end] != b'$' {
                (self.next_range, self.depth) = (content.end..content.end + quote.len(), deepest);
                self.skip()?;
                return self.finish(NODE_STRING, start);
            }
            (self.next_range, self.depth) = (content.end..content.end + "${".len(), outside);
            let interpolation = self.start();
            self.skip()?;
            self.expression()?;
            // What follows the `}` is text again, so it is not skipped.
            self.end = self.is_at(TOKEN_R_BRACE).then_some(self.next_range.end)?;
            self.finish(NODE_INTERPOL, interpolation)?;
            deepest = deepest.max(self.depth);
        }
    }

    fn items_until(&mut self, closer: SyntaxKind, item: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        let (outside, mut deepest) = (self.depth, self.depth);
        while !self.is_at(closer) {
            self.depth = outside;
            item(self)?;
            deepest = deepest.max(self.depth);
        }
        self.depth = deepest;
        self.skip()
    }
}

/// Taking tokens, and building nodes of them.
impl Parser<'_, '_> {
    fn is_at(&self, kind: SyntaxKind) -> bool {
        self.next == Some(kind)
    }

    fn skip(&mut self) -> Option<()> {
        self.end = self.next_range.end;
        (self.next, self.next_range) = lexer::token(self.text, self.end);
        self.depth += 1;
        (self.depth < limits::NESTING).then_some(())
    }

    fn expect(&mut self, kind: SyntaxKind) -> Option<()> {
        self.is_at(kind).then(|| self.skip())?
    }

    /// Takes the next token as a node without children.
    fn leaf(&mut self, kind: SyntaxKind) -> Option<()> {
        self.push(kind, self.next_range.clone());
        self.skip()
    }

    fn push(&mut self, kind: SyntaxKind, range: Range<usize>) {
        self.finished.push(Outline { kind, range: text_range(range), children: &[] });
    }

    fn start(&self) -> Start {
        Start { child: self.finished.len(), offset: self.next_range.start }
    }

    /// Makes one node of all that was taken since `start`.
    fn finish(&mut self, kind: SyntaxKind, start: Start) -> Option<()> {
        let children = self.arena.alloc_slice_copy(self.finished.get(start.child..)?);
        self.finished.truncate(start.child);
        self.finished.push(Outline { kind, range: text_range(start.offset..self.end), children });
        Some(())
    }
}

fn text_range(range: Range<usize>) -> TextRange {
    TextRange::new((range.start as u32).into(), (range.end as u32).into())
}

//! Translates string templates and heredocs.

use std::{ops::Range, vec::IntoIter};

use hcl_edit::{
    expr::Expression,
    template::{Directive, Element, ForTemplateExpr, HeredocTemplate, StringTemplate, Strip},
};

use super::{Purpose, Translator, span};
use crate::{
    code::{Code, Level},
    strings::{self, Part},
    types::Ty,
};

/// HCL strips white space and indentation from a flat run of tokens, in which each line of a heredoc is apart.
enum Token<'s> {
    Text(String),
    Value(&'s Expression, Range<usize>),
    If(&'s Expression),
    For(&'s ForTemplateExpr),
    Else,
    End,
}

struct Scanner<'s> {
    /// For a heredoc. Its text is read from here, since hcl-edit removes indentation by rules of its own.
    source: Option<&'s str>,
    keeps_crlf: bool,
    tokens: Vec<Token<'s>>,
    strips_next: bool,
}

impl<'s> Translator<'s> {
    pub(super) fn quoted(&mut self, template: &'s StringTemplate, wanted: &Ty, at: Range<usize>) -> Code {
        let tokens = self.scan(template.iter(), None);
        match tokens[..] {
            // A lone interpolation keeps its type.
            [Token::Value(only, _)] if !self.is_left_to_nomad(only) => self.expression(only, wanted),
            _ => self.template(&mut tokens.into_iter(), false, &at).0,
        }
    }

    pub(super) fn heredoc(&mut self, heredoc: &'s HeredocTemplate, at: Range<usize>) -> Code {
        let mut tokens = self.scan(heredoc.template.iter(), Some(self.source));
        if self.source[at.clone()].starts_with("<<-") {
            remove_indentation(&mut tokens);
        }
        self.template(&mut tokens.into_iter(), true, &at).0
    }

    fn scan(&self, elements: impl Iterator<Item = &'s Element>, source: Option<&'s str>) -> Vec<Token<'s>> {
        let keeps_crlf = self.target.purpose == Purpose::Import;
        let mut scanner = Scanner { source, keeps_crlf, tokens: Vec::new(), strips_next: false };
        elements.for_each(|element| scanner.element(element));
        scanner.tokens
    }

    /// The string up to the end of the enclosing directive, and whether `else` ended it.
    fn template(
        &mut self,
        tokens: &mut IntoIter<Token<'s>>,
        is_heredoc: bool,
        at: &Range<usize>,
    ) -> (Code, bool) {
        let (mut parts, mut has_else) = (Vec::new(), false);
        while let Some(token) = tokens.next() {
            let code = match token {
                Token::Text(text) => self.string(&text, at.clone()),
                Token::Value(expr, whole)
                    if self.is_left_to_nomad(expr) && !self.source[whole.clone()].contains('~') =>
                {
                    Code::literal(&self.source[whole])
                }
                Token::Value(expr, _) => self.expression(expr, &Ty::Str),
                Token::If(condition) => {
                    let condition = self.expression(condition, &Ty::Bool);
                    match self.template(tokens, is_heredoc, at) {
                        (yes, false) => self.call("lib.optionalString #0 #1", &[&condition, &yes], Ty::Str),
                        (yes, true) => {
                            let no = self.template(tokens, is_heredoc, at).0;
                            let text = format!("if {} then {} else {}", condition.text, yes.text, no.text);
                            Code::new(text, Level::Loose, Ty::Str)
                        }
                    }
                }
                Token::For(head) => {
                    let names =
                        [head.key_var.as_ref().map_or("", |key| key.as_str()), head.value_var.as_str()];
                    let body = |this: &mut Self| this.template(tokens, is_heredoc, at).0;
                    let texts = self.each(&head.collection_expr, names.map(|name| (name, None)), body);
                    self.call("lib.concatStrings #0", &[&texts], Ty::Str)
                }
                Token::Else | Token::End => {
                    has_else = matches!(token, Token::Else);
                    break;
                }
            };
            parts.push(code);
        }
        (concatenation(parts, is_heredoc), has_else)
    }
}

/// One string of all the strings in `codes`.
pub(super) fn concatenation(mut codes: Vec<Code>, is_heredoc: bool) -> Code {
    codes.retain(|code| code.as_str() != Some(""));
    if matches!(&codes[..], [only] if only.literal.is_none()) {
        return codes.remove(0);
    }
    let literal: Option<String> = codes.iter().map(Code::as_str).collect();
    let as_lines = is_heredoc && codes.iter().filter_map(Code::as_str).any(|text| text.contains('\n'));
    let part = |code: Code| match code.as_str() {
        Some(text) => Part::Text(text.to_owned()),
        None => Part::Code(code.text),
    };
    let text = strings::of_parts(codes.into_iter().map(part).collect(), as_lines);
    Code { literal: literal.map(Into::into), ..Code::new(text, Level::Atom, Ty::Str) }
}

impl<'s> Scanner<'s> {
    fn element(&mut self, element: &'s Element) {
        match element {
            Element::Literal(literal) => match self.source {
                None => self.text(literal),
                Some(source) => {
                    let text = source[span(literal)].replace("$${", "${").replace("%%{", "%{");
                    let text = if self.keeps_crlf { text } else { text.replace("\r\n", "\n") };
                    text.split_inclusive('\n').for_each(|line| self.text(line));
                }
            },
            Element::Interpolation(inner) => {
                self.sequence(Token::Value(&inner.expr, span(element)), inner.strip)
            }
            Element::Directive(directive) => match &**directive {
                Directive::If(directive) => {
                    self.sequence(Token::If(&directive.if_expr.cond_expr), directive.if_expr.strip);
                    directive.if_expr.template.iter().for_each(|element| self.element(element));
                    if let Some(otherwise) = &directive.else_expr {
                        self.sequence(Token::Else, otherwise.strip);
                        otherwise.template.iter().for_each(|element| self.element(element));
                    }
                    self.sequence(Token::End, directive.endif_expr.strip);
                }
                Directive::For(directive) => {
                    self.sequence(Token::For(&directive.for_expr), directive.for_expr.strip);
                    directive.for_expr.template.iter().for_each(|element| self.element(element));
                    self.sequence(Token::End, directive.endfor_expr.strip);
                }
            },
        }
    }

    fn text(&mut self, text: &str) {
        let text = if std::mem::take(&mut self.strips_next) { text.trim_start() } else { text };
        self.tokens.push(Token::Text(text.to_owned()));
    }

    fn sequence(&mut self, token: Token<'s>, strip: Strip) {
        if let Some(Token::Text(before)) = self.tokens.last_mut().filter(|_| strip.strip_start()) {
            before.truncate(before.trim_end().len());
        }
        self.strips_next = strip.strip_end();
        self.tokens.push(token);
    }
}

/// Blank lines neither count nor change.
fn remove_indentation(tokens: &mut [Token<'_>]) {
    let (mut lines, mut starts_line) = (Vec::new(), true);
    for token in tokens {
        let ends_line = matches!(token, Token::Text(text) if text.ends_with('\n'));
        match token {
            _ if !starts_line => {}
            Token::Text(text) if ends_line && text.trim().is_empty() => {}
            Token::Text(text) => lines.push(text),
            _ => return,
        }
        starts_line = ends_line;
    }
    let common = lines.iter().map(|line| line.chars().take_while(|c| c.is_whitespace()).count()).min();
    for line in lines {
        *line = line.chars().skip(common.unwrap_or(0)).collect();
    }
}

//! Translates `regex_replace`. Nomad's patterns are RE2's, and Nix's are POSIX's.

use std::{convert::Infallible, ops::Range, sync::LazyLock};

use regex::{Regex, RegexBuilder};
use regex_syntax::{
    ast::{
        self, AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem, RepetitionKind,
        RepetitionRange,
    },
    hir::translate::Translator as Lowering,
};
use serde_json::Value as Json;

use super::{Argument, is_ascii};
use crate::{
    code::{Code, Level},
    hcl::{Translator, templates::concatenation},
    types::Ty,
};

/// `$1`, `${name}` or `$$` in a replacement.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\$(?:\$|\{(\w+)\}|(\w+))").expect("the pattern is valid"));

impl<'s> Translator<'s> {
    pub(super) fn regex_replace(&mut self, arguments: [&Argument<'s>; 3], at: Range<usize>) -> Code {
        let [text, pattern, replacement] = arguments.map(|argument| self.argument(argument, &Ty::Str));
        let (Some(Json::String(pattern)), Some(Json::String(layout))) =
            (self.evaluated(&pattern), self.evaluated(&replacement))
        else {
            return self.hole(
                at,
                "`regex_replace` is translated only if its pattern and its replacement are constants",
            );
        };
        let parsed = ast::parse::Parser::new().parse(&pattern).ok();
        let Some((regex, ast)) = parsed.and_then(|ast| Some((compile(&pattern, &ast)?, ast))) else {
            return self
                .hole(at, "this pattern cannot be read; escape each `{` and `[` that stands for itself");
        };
        let uses_whole = REFERENCE.captures_iter(&layout).any(|found| group_of(&found, &regex) == Some(0));
        let mut posix = Posix { groups: Vec::from_iter(uses_whole.then_some(Some(0))), is_exact: true };
        let translated = posix.write(&ast).map(|text| if uses_whole { format!("({text})") } else { text });
        let constant = self.evaluated(&text);
        let code = translated.map(|translated| {
            let function = self.replacer(&replacement, &layout, &regex, &posix);
            let template = match constant.as_ref().is_some_and(is_ascii) {
                true => "regexReplace #0 #1 #2",
                false => "regexReplace #0 #1 (onlyAscii #2)",
            };
            let pattern = self.string(&translated, at.clone());
            self.call(template, &[&pattern, &function, &text], Ty::Str)
        });
        // After a match, POSIX finds an empty one where RE2 does not.
        let has_no_empty_match = Lowering::new().translate(&pattern, &ast).is_ok_and(|hir| {
            hir.properties().minimum_len() != Some(0)
                || hir.properties().look_set_prefix().contains(regex_syntax::hir::Look::Start)
        });
        match (constant, code) {
            (Some(Json::String(text)), code)
                if text.len().saturating_mul(layout.len()) <= 16 * crate::MOST_BYTES =>
            {
                self.exactly(code, &regex.replace_all(&text, &layout).into(), at)
            }
            (_, Some(code)) if posix.is_exact && has_no_empty_match => code,
            _ => self.needs_constants("regex_replace", at),
        }
    }

    /// The function from the groups of a match to what takes its place.
    fn replacer(&mut self, replacement: &Code, layout: &str, regex: &Regex, posix: &Posix) -> Code {
        if !layout.contains('$') {
            return Code::new(format!("_: {}", replacement.text), Level::Loose, Ty::Any);
        }
        let (groups, mut parts, mut copied) = (Code::new("groups", Level::Atom, Ty::Any), Vec::new(), 0);
        for found in REFERENCE.captures_iter(layout) {
            let whole = found.get(0).map_or(0..0, |whole| whole.range());
            parts.push(Code::literal(&layout[std::mem::replace(&mut copied, whole.end)..whole.start]));
            let group = group_of(&found, regex)
                .and_then(|group| posix.groups.iter().position(|it| *it == Some(group)));
            match group {
                Some(index) => {
                    parts.push(self.call("lib.elemAt #0 #1", &[&groups, &Code::literal(index)], Ty::Str))
                }
                None => parts.extend((&found[0] == "$$").then(|| Code::literal("$"))),
            }
        }
        parts.push(Code::literal(&layout[copied..]));
        Code::new(format!("groups: {}", concatenation(parts, false).text), Level::Loose, Ty::Any)
    }
}

fn group_of(reference: &regex::Captures<'_>, regex: &Regex) -> Option<usize> {
    let name = reference.get(1).or(reference.get(2))?.as_str();
    name.parse().ok().or_else(|| regex.capture_names().position(|known| known == Some(name)))
}

/// In RE2, `\d`, `\s`, `\w` and `\b` know only ASCII.
fn compile(pattern: &str, ast: &Ast) -> Option<Regex> {
    struct Edits(Vec<(ast::Span, String)>);
    impl ast::Visitor for Edits {
        type Output = Vec<(ast::Span, String)>;
        type Err = Infallible;

        fn finish(self) -> Result<Self::Output, Infallible> {
            Ok(self.0)
        }

        fn visit_pre(&mut self, ast: &Ast) -> Result<(), Infallible> {
            match ast {
                Ast::ClassPerl(class) => self.0.push((class.span, bracketed(class))),
                Ast::Assertion(it) if it.kind == AssertionKind::WordBoundary => {
                    self.0.push((it.span, r"(?-u:\b)".into()))
                }
                _ => {}
            }
            Ok(())
        }

        fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
            if let ClassSetItem::Perl(class) = item {
                self.0.push((class.span, bracketed(class)));
            }
            Ok(())
        }
    }
    let mut pattern = pattern.to_owned();
    for (span, text) in ast::visit(ast, Edits(Vec::new())).ok()?.iter().rev() {
        pattern.replace_range(span.start.offset..span.end.offset, text);
    }
    RegexBuilder::new(&pattern).size_limit(1 << 20).build().ok()
}

fn members(class: &ClassPerl) -> &'static str {
    match class.kind {
        ClassPerlKind::Digit => "0-9",
        ClassPerlKind::Space => " \t\n\r\x0c",
        ClassPerlKind::Word => "A-Za-z0-9_",
    }
}

fn bracketed(class: &ClassPerl) -> String {
    format!("[{}{}]", if class.negated { "^" } else { "" }, members(class))
}

/// A character that stands for itself in a POSIX pattern.
pub(super) fn escape(c: char) -> String {
    if r"\.[{()*+?|^$".contains(c) { format!("\\{c}") } else { c.to_string() }
}

/// Writes a pattern for Nix, to be used on text that `onlyAscii` lets through.
struct Posix {
    /// For each group that is written, its number in the original. POSIX has none that do not capture.
    groups: Vec<Option<usize>>,
    /// Whether POSIX's longest match is sure to be the one that RE2 prefers.
    is_exact: bool,
}

impl Posix {
    fn write(&mut self, ast: &Ast) -> Option<String> {
        Some(match ast {
            Ast::Literal(literal) if literal.c.is_ascii() => escape(literal.c),
            Ast::Dot(_) => "[^\n]".to_owned(),
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::StartLine | AssertionKind::StartText => "^".to_owned(),
                AssertionKind::EndLine | AssertionKind::EndText => "$".to_owned(),
                _ => return None,
            },
            Ast::ClassPerl(class) => bracketed(class).replace('\x0c', ""),
            Ast::ClassBracketed(class) => {
                let ClassSet::Item(item) = &class.kind else { return None };
                let text = class_item(item)?;
                // A dash stands for itself only at the end.
                let dash = if text.contains('\0') { "-" } else { "" };
                format!(
                    "[{}{}{dash}]",
                    if class.negated { "^" } else { "" },
                    text.replace(['\0', '\x0c'], "")
                )
            }
            Ast::Repetition(repetition) if repetition.greedy => {
                self.is_exact &= !matches!(*repetition.ast, Ast::Group(_) | Ast::Repetition(_));
                self.write(&repetition.ast)?
                    + &match repetition.op.kind {
                        RepetitionKind::ZeroOrOne => "?".to_owned(),
                        RepetitionKind::ZeroOrMore => "*".to_owned(),
                        RepetitionKind::OneOrMore => "+".to_owned(),
                        RepetitionKind::Range(RepetitionRange::Exactly(count)) => format!("{{{count}}}"),
                        RepetitionKind::Range(RepetitionRange::AtLeast(least)) => format!("{{{least},}}"),
                        RepetitionKind::Range(RepetitionRange::Bounded(least, most)) => {
                            format!("{{{least},{most}}}")
                        }
                    }
            }
            Ast::Group(group) if group.flags().is_none_or(|flags| flags.items.is_empty()) => {
                self.groups.push(group.capture_index().map(|index| index as usize));
                format!("({})", self.write(&group.ast)?)
            }
            Ast::Alternation(alternation) => {
                let words: Option<Vec<_>> = alternation.asts.iter().map(word).collect();
                self.is_exact &= words.is_some_and(|mut words| {
                    words.sort();
                    words.windows(2).all(|pair| !pair[1].starts_with(&pair[0]))
                });
                alternation.asts.iter().map(|ast| self.write(ast)).collect::<Option<Vec<_>>>()?.join("|")
            }
            Ast::Concat(parts) => parts.asts.iter().map(|ast| self.write(ast)).collect::<Option<_>>()?,
            _ => return None,
        })
    }
}

/// With a NUL for a dash.
fn class_item(item: &ClassSetItem) -> Option<String> {
    let plain = |c: char| (c.is_ascii() && !"\0[]^\\-".contains(c)).then_some(c);
    Some(match item {
        ClassSetItem::Literal(literal) if literal.c == '-' => "\0".to_owned(),
        ClassSetItem::Literal(literal) => plain(literal.c)?.to_string(),
        ClassSetItem::Range(range) => format!("{}-{}", plain(range.start.c)?, plain(range.end.c)?),
        ClassSetItem::Perl(class) if !class.negated => members(class).to_owned(),
        ClassSetItem::Union(union) => union.items.iter().map(class_item).collect::<Option<_>>()?,
        _ => return None,
    })
}

/// The text, if the pattern is nothing more.
fn word(ast: &Ast) -> Option<String> {
    match ast {
        Ast::Literal(literal) => Some(literal.c.to_string()),
        Ast::Concat(parts) => parts.asts.iter().map(word).collect(),
        _ => None,
    }
}

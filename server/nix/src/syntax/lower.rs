//! Turns an error-free tree into [`Expr`]s and resolves each name to its scope.

use bumpalo::Bump;
use rnix::SyntaxKind::*;
use rowan::TextRange;

use super::{
    Parse,
    green::Element,
    ir::{
        Binding, Bindings, Bound, Expr, ExprKind, Formal, Key, Lambda, Lowered, Operator, Part, Pattern, Text,
    },
    outline::Outline,
    strings::{self, Piece},
};
use crate::{Fault, Problem, Source, Span, names, normalize_path};

/// The builtins that need no `builtins.` in front.
const GLOBALS: [&str; 20] = [
    "abort",
    "baseNameOf",
    "break",
    "builtins",
    "derivation",
    "derivationStrict",
    "dirOf",
    "fetchGit",
    "fetchMercurial",
    "fetchTarball",
    "fetchTree",
    "fromTOML",
    "import",
    "isNull",
    "map",
    "placeholder",
    "removeAttrs",
    "scopedImport",
    "throw",
    "toString",
];

/// An outline takes about 16 bytes for each of text. Rounding lets the allocator give the next file the same memory.
fn arena_for(source: &Source) -> Bump {
    Bump::with_capacity((source.text.len() * 16).next_power_of_two())
}

/// Lowers a file that is ordinary enough to need no tree.
pub(crate) fn lower_text(source: &Source) -> Option<Lowered> {
    let arena = arena_for(source);
    Some(lower_outline(source, Some(&Outline::of_text(&source.text, &arena)?), &arena))
}

pub(crate) fn lower_tree(source: &Source, parse: &Parse) -> Lowered {
    if let Some(error) = parse.error() {
        let fault = if error.past_limit { Fault::Limit } else { Fault::Syntax };
        let mut problem = Problem::new(fault, Span::new(source.id, error.range), &error.message);
        problem.suggestion = error.repair.map(str::to_owned);
        return Lowered { problems: vec![problem.clone()], root: Err(problem), paths: Vec::new() };
    }
    let arena = arena_for(source);
    lower_outline(source, Outline::of_tree(Element::root(&parse.green), &arena).first(), &arena)
}

fn lower_outline<'t>(source: &'t Source, root: Option<&'t Outline<'t>>, arena: &'t Bump) -> Lowered {
    let mut lowering = Lowering {
        source,
        arena,
        scopes: Vec::new(),
        problems: Vec::new(),
        paths: Vec::new(),
        interpolation: None,
        shell_default: None,
        line_starts: Vec::new(),
    };
    let root = lowering.optional(root);
    Lowered { root: Ok(root), problems: lowering.problems, paths: lowering.paths }
}

pub(super) enum Scope<'t> {
    /// Sorted names, and then the name of a function's whole argument.
    Names(Vec<&'t str>, Option<&'t str>),
    With,
}

pub(super) struct Lowering<'t> {
    source: &'t Source,
    /// Holds the outline, and what else is only needed on the way.
    pub(super) arena: &'t Bump,
    pub(super) scopes: Vec<Scope<'t>>,
    pub(super) problems: Vec<Problem>,
    paths: Vec<Box<str>>,
    /// The inside of the string's `${…}` that is being lowered, if it is just a name or an attribute path.
    interpolation: Option<TextRange>,
    /// The latest `${MY_VAR:-x}`, which Nix reads as a function.
    shell_default: Option<Span>,
    /// Empty until a `__curPos` needs them.
    line_starts: Vec<u32>,
}

impl<'t> Lowering<'t> {
    pub(super) fn span(&self, node: &'t Outline<'t>) -> Span {
        Span::new(self.source.id, node.range)
    }

    pub(super) fn text(&self, node: &'t Outline<'t>) -> &'t str {
        &self.source.text[node.range]
    }

    pub(super) fn expr(&mut self, node: &'t Outline<'t>) -> Expr {
        let kind = match node.kind {
            NODE_PAREN | NODE_DYNAMIC | NODE_INTERPOL => {
                let [inner] = self.operands(node);
                return inner;
            }
            NODE_LITERAL => self.literal(node),
            NODE_STRING => self.string(node),
            NODE_PATH_ABS | NODE_PATH_REL => self.path(node),
            NODE_IDENT => self.name(self.text(node), self.span(node)),
            NODE_LIST => ExprKind::List(node.children.iter().map(|item| self.expr(item)).collect()),
            NODE_ATTR_SET => self.set(node),
            NODE_LET_IN => self.let_in(node),
            NODE_LEGACY_LET => {
                let span = self.span(node);
                let set = Box::new(Expr { kind: self.set(node), span });
                ExprKind::Select { set, path: Box::new([Key::Static("body".into(), span)]), default: None }
            }
            NODE_WITH => {
                let mut parts = node.children.iter();
                let scope = self.optional(parts.next());
                self.scopes.push(Scope::With);
                let body = self.optional(parts.next());
                self.scopes.pop();
                ExprKind::With(Box::new([scope, body]))
            }
            NODE_LAMBDA => self.lambda(node),
            NODE_APPLY => ExprKind::Apply(Box::new(self.operands(node))),
            NODE_IF_ELSE => ExprKind::If(Box::new(self.operands(node))),
            NODE_ASSERT => ExprKind::Assert(Box::new(self.operands(node))),
            NODE_SELECT | NODE_HAS_ATTR => self.selection(node),
            NODE_UNARY_OP => {
                let [operand] = self.operands(node).map(Box::new);
                if self.text(node).starts_with('!') {
                    ExprKind::Not(operand)
                } else {
                    ExprKind::Negate(operand)
                }
            }
            NODE_BIN_OP => self.binary(node),
            NODE_CUR_POS => self.position(self.span(node)),
            _ => ExprKind::Impure(self.text(node).into()),
        };
        Expr { kind, span: self.span(node) }
    }

    /// An error-free tree has every part, so the fallback is never evaluated.
    pub(super) fn optional(&mut self, node: Option<&'t Outline<'t>>) -> Expr {
        node.map_or(Expr { kind: ExprKind::Null, span: Span::NONE }, |node| self.expr(node))
    }

    fn operands<const N: usize>(&mut self, node: &'t Outline<'t>) -> [Expr; N] {
        let mut nodes = node.children.iter();
        std::array::from_fn(|_| self.optional(nodes.next()))
    }

    fn literal(&self, node: &'t Outline<'t>) -> ExprKind {
        let text = self.text(node);
        let number = text.parse().map(ExprKind::Int).or_else(|_| text.parse().map(ExprKind::Float));
        // What is left is a bare URL.
        number.unwrap_or_else(|_| ExprKind::Text(Text { value: text.to_owned(), runs: Vec::new() }))
    }

    /// The set that `__curPos` stands for.
    fn position(&mut self, span: Span) -> ExprKind {
        if self.line_starts.is_empty() {
            let after_breaks = self.source.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            self.line_starts = [0].into_iter().chain(after_breaks).collect();
        }
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let column = span.start - self.line_starts[line - 1] + 1;
        let path = [ExprKind::Global("toString"), ExprKind::Path((*self.source.path).into())];
        let fields = [
            ("column", ExprKind::Int(column.into())),
            ("file", ExprKind::Apply(Box::new(path.map(|kind| Expr { kind, span })))),
            ("line", ExprKind::Int(line as i64)),
        ];
        let named = fields.map(|(name, kind)| Binding {
            name: name.into(),
            key: Span::NONE,
            more_keys: Vec::new(),
            value: Bound::Expr(Expr { kind, span }),
        });
        ExprKind::Set(Box::new(Bindings { named: named.into(), ..Bindings::default() }))
    }

    pub(super) fn pieces(&self, string: &'t Outline<'t>) -> Vec<Piece<'t>> {
        strings::pieces(self.source, string)
    }

    fn string(&mut self, node: &'t Outline<'t>) -> ExprKind {
        if let Some(text) = strings::plain(self.source, self.span(node)) {
            return ExprKind::Text(text);
        }
        if let Some(span) = strings::first_nul(self.source, node) {
            self.problems.push(Problem::new(
                Fault::Syntax,
                span,
                "a string cannot hold a NUL byte; remove it",
            ));
        }
        let mut pieces = self.pieces(node);
        if let [Piece::Text(text)] = &mut pieces[..] {
            return ExprKind::Text(std::mem::take(text));
        }
        let parts = pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => Part::Text(text),
            Piece::NotUtf8(span) => Part::Expr(Expr { kind: ExprKind::NotUtf8, span }),
            Piece::Interpolation(node) => {
                let inside = node.first().filter(|inside| matches!(inside.kind, NODE_IDENT | NODE_SELECT));
                self.interpolation = inside.map(|inside| inside.range);
                if node.children.iter().any(|inside| inside.kind == NODE_LAMBDA) {
                    self.shell_default = Some(self.span(node));
                }
                Part::Expr(self.expr(node))
            }
        });
        ExprKind::Interpolated(parts.collect())
    }

    fn path(&mut self, node: &'t Outline<'t>) -> ExprKind {
        let base = if node.kind == NODE_PATH_REL { self.source.folder() } else { "" };
        if node.children.len() == 1 {
            let path: Box<str> = normalize_path(&format!("{base}/{}", self.text(node))).into();
            self.paths.push(path.clone());
            return ExprKind::Path(path);
        }
        let text = |value| Part::Text(Text { value, runs: Vec::new() });
        let mut parts = vec![text(format!("{base}/"))];
        for child in node.children {
            parts.push(if child.kind == NODE_INTERPOL {
                Part::Expr(self.expr(child))
            } else {
                text(self.text(child).into())
            });
        }
        ExprKind::InterpolatedPath(parts.into())
    }

    pub(super) fn name(&mut self, name: &str, span: Span) -> ExprKind {
        for (up, scope) in self.scopes.iter().rev().enumerate() {
            let Scope::Names(names, whole) = scope else { continue };
            let found = names.binary_search_by(|bound| names::compare(bound, name)).ok();
            if let Some(index) = found.or((*whole == Some(name)).then_some(names.len())) {
                return ExprKind::Local { name: name.into(), up: up as u32, index: index as u32 };
            }
        }
        match name {
            "null" => return ExprKind::Null,
            "true" | "false" => return ExprKind::Bool(name == "true"),
            _ => {}
        }
        if let Some(global) = GLOBALS.iter().find(|global| **global == name) {
            return ExprKind::Global(global);
        }
        if let Some(builtin) = name.strip_prefix("__") {
            let set = Box::new(Expr { kind: ExprKind::Global("builtins"), span });
            return ExprKind::Select {
                set,
                path: Box::new([Key::Static(builtin.into(), span)]),
                default: None,
            };
        }
        let in_string = self.interpolation.is_some_and(|inside| u32::from(inside.start()) == span.start);
        if self.scopes.iter().any(|scope| matches!(scope, Scope::With)) {
            return ExprKind::FromWith { name: name.into(), in_string };
        }
        let bound = self.scopes.iter().rev().flat_map(|scope| match scope {
            Scope::Names(names, whole) => Some(names.iter().copied().chain(*whole)),
            Scope::With => None,
        });
        // Without its two bounds, the spelling search would make a huge or hopeless file slow.
        let known = bound.flatten().take(2_000).chain(GLOBALS).chain(["true", "false", "null"]);
        let problem = match self.shell_default.filter(|default| default.contains(span)) {
            Some(_) => {
                let message = format!(
                    "`{name}` is not defined; for a shell's `${{X:-…}}`, write `\\${{` in `\"…\"` and `''${{` in `''…''`"
                );
                Problem::new(Fault::UndefinedName, span, message)
            }
            None => {
                Problem::undefined(name, span, in_string, known.take_while(|_| self.problems.len() < 100))
            }
        };
        self.problems.push(problem.clone());
        ExprKind::Undefined(Box::new(problem))
    }

    fn lambda(&mut self, node: &'t Outline<'t>) -> ExprKind {
        let mut parts = node.children.iter();
        let (Some(parameter), body) = (parts.next(), parts.next()) else { return ExprKind::Null };
        let is_pattern = parameter.kind == NODE_PATTERN;
        let binder = if is_pattern { parameter.children_of(NODE_PAT_BIND).next() } else { Some(parameter) };
        let whole = binder.and_then(Outline::first).map(|name| self.text(name));

        let entries = parameter.children_of(NODE_PAT_ENTRY);
        let mut entries: Vec<_> =
            entries.filter_map(|entry| Some((entry.first()?, entry.children.get(1)))).collect();
        entries.sort_by(|a, b| names::compare(self.text(a.0), self.text(b.0)));
        for (index, &(name, _)) in entries.iter().enumerate() {
            let text = self.text(name);
            if whole == Some(text) || index > 0 && self.text(entries[index - 1].0) == text {
                let message = format!("the function already takes `{text}`; remove one of them");
                self.problems.push(Problem::new(Fault::DuplicateAttribute, self.span(name), message));
            }
        }

        self.scopes.push(Scope::Names(entries.iter().map(|&(name, _)| self.text(name)).collect(), whole));
        let formals = entries.iter().map(|&(name, default)| Formal {
            name: self.text(name).into(),
            span: self.span(name),
            default: default.map(|default| self.expr(default)),
        });
        let formals = formals.collect();
        let ellipsis = parameter.children_of(TOKEN_ELLIPSIS).next().is_some();
        let pattern = is_pattern.then(|| Pattern { formals, ellipsis, span: self.span(parameter) });
        let body = self.optional(body);
        self.scopes.pop();
        ExprKind::Lambda(Box::new(Lambda { name: whole.map(Into::into), pattern, body }))
    }

    fn selection(&mut self, node: &'t Outline<'t>) -> ExprKind {
        let mut parts = node.children.iter();
        let set = Box::new(self.optional(parts.next()));
        let keys =
            parts.next().into_iter().flat_map(|path| path.children).map(|key| match self.static_key(key) {
                Some(name) => Key::Static(name.into(), self.span(key)),
                None => Key::Dynamic(self.expr(key)),
            });
        let path = keys.collect();
        match node.kind {
            NODE_HAS_ATTR => ExprKind::HasAttr { set, path },
            _ => ExprKind::Select {
                set,
                path,
                default: parts.next().map(|default| Box::new(self.expr(default))),
            },
        }
    }

    fn binary(&mut self, node: &'t Outline<'t>) -> ExprKind {
        let [left, right] = [0, 2].map(|index| self.optional(node.children.get(index)));
        let operator = match node.children.get(1).map(|operator| operator.kind) {
            Some(TOKEN_PIPE_RIGHT) => return ExprKind::Apply(Box::new([right, left])),
            Some(TOKEN_ADD) => Operator::Add,
            Some(TOKEN_SUB) => Operator::Subtract,
            Some(TOKEN_MUL) => Operator::Multiply,
            Some(TOKEN_DIV) => Operator::Divide,
            Some(TOKEN_CONCAT) => Operator::Concat,
            Some(TOKEN_UPDATE) => Operator::Update,
            Some(TOKEN_EQUAL) => Operator::Equal,
            Some(TOKEN_NOT_EQUAL) => Operator::NotEqual,
            Some(TOKEN_LESS) => Operator::Less,
            Some(TOKEN_LESS_OR_EQ) => Operator::LessOrEqual,
            Some(TOKEN_MORE) => Operator::Greater,
            Some(TOKEN_MORE_OR_EQ) => Operator::GreaterOrEqual,
            Some(TOKEN_AND_AND) => Operator::And,
            Some(TOKEN_OR_OR) => Operator::Or,
            Some(TOKEN_IMPLICATION) => Operator::Implies,
            // `<|`
            _ => return ExprKind::Apply(Box::new([left, right])),
        };
        ExprKind::Binary(operator, Box::new([left, right]))
    }
}

//! The immutable form of a file that is evaluated: names are resolved, attribute paths are nested sets, and
//! strings have their escapes and indentation applied.

use crate::{Problem, Span};

#[derive(Debug)]
pub struct Lowered {
    /// `Err` holds the file's first syntax error.
    pub root: Result<Expr, Problem>,
    /// What Nix rejects on loading the file, even in code that never runs.
    pub problems: Vec<Problem>,
    /// The value of each [`ExprKind::Path`].
    pub paths: Vec<Box<str>>,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    /// A string with `${…}` in it.
    Interpolated(Box<[Part]>),
    /// Bytes of a string that are not UTF-8.
    NotUtf8,
    /// An absolute, normalized path.
    Path(Box<str>),
    InterpolatedPath(Box<[Part]>),
    /// `<nixpkgs>` or `~/x`, which depend on the machine.
    Impure(Box<str>),
    /// Slot `index` of the scope that lies `up` scopes further out.
    Local {
        name: Box<str>,
        up: u32,
        index: u32,
    },
    /// A builtin that is in scope without `builtins.`.
    Global(&'static str),
    /// A name that only a `with` can supply.
    FromWith {
        name: Box<str>,
        in_string: bool,
    },
    /// A name that nothing defines.
    Undefined(Box<Problem>),
    List(Box<[Expr]>),
    Set(Box<Bindings>),
    Let(Box<Bindings>, Box<Expr>),
    With(Box<[Expr; 2]>),
    Lambda(Box<Lambda>),
    Apply(Box<[Expr; 2]>),
    Select {
        set: Box<Expr>,
        path: Box<[Key]>,
        default: Option<Box<Expr>>,
    },
    HasAttr {
        set: Box<Expr>,
        path: Box<[Key]>,
    },
    If(Box<[Expr; 3]>),
    Assert(Box<[Expr; 2]>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Concat,
    Update,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Implies,
}

/// Literal text, and where each stretch of it is written.
#[derive(Debug, Default)]
pub struct Text {
    pub value: String,
    pub runs: Vec<Run>,
}

/// The text from byte `at` up to the next run comes from `source`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    pub at: u32,
    pub source: Span,
    /// Whether the text is the source byte for byte, rather than an escape or a computed value.
    pub verbatim: bool,
}

#[derive(Debug)]
pub enum Part {
    Text(Text),
    Expr(Expr),
}

#[derive(Debug)]
pub enum Key {
    Static(Box<str>, Span),
    Dynamic(Expr),
}

/// The body of a set or a `let`.
#[derive(Debug, Default)]
pub struct Bindings {
    /// Whether the bindings open a scope, whose slots are `named` in order.
    pub recursive: bool,
    /// Sorted by name.
    pub named: Vec<Binding>,
    pub dynamic: Vec<[Expr; 2]>,
    /// The `x` of each `inherit (x)`.
    pub sources: Vec<Expr>,
}

#[derive(Debug)]
pub struct Binding {
    pub name: Box<str>,
    pub key: Span,
    /// Where `a.b = …; a.c = …;` writes this name again.
    pub more_keys: Vec<Span>,
    pub value: Bound,
}

#[derive(Debug)]
pub enum Bound {
    Expr(Expr),
    /// `inherit name;`, which looks outside the bindings' own scope.
    Inherit(Expr),
    /// `inherit (x) name;`, by the index of `x` in [`Bindings::sources`].
    InheritFrom(usize),
}

/// A function. Its scope's slots are the formals in order, and then the whole argument.
#[derive(Debug)]
pub struct Lambda {
    /// The name of the whole argument, as in `x: …` or `x@{ … }: …`.
    pub name: Option<Box<str>>,
    pub pattern: Option<Pattern>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Pattern {
    /// Sorted by name.
    pub formals: Box<[Formal]>,
    pub ellipsis: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct Formal {
    pub name: Box<str>,
    pub span: Span,
    pub default: Option<Expr>,
}

impl Expr {
    /// Calls `visit` with each expression that is directly inside this one.
    pub fn for_each_child<'e>(&'e self, mut visit: impl FnMut(&'e Expr)) {
        let keys = |path: &'e [Key]| {
            path.iter().filter_map(|key| match key {
                Key::Dynamic(expr) => Some(expr),
                Key::Static(..) => None,
            })
        };
        match &self.kind {
            ExprKind::Interpolated(parts) | ExprKind::InterpolatedPath(parts) => {
                for part in parts {
                    if let Part::Expr(expr) = part {
                        visit(expr);
                    }
                }
            }
            ExprKind::List(items) => items.iter().for_each(visit),
            ExprKind::Set(bindings) => bindings.expressions().for_each(visit),
            ExprKind::Let(bindings, body) => bindings.expressions().chain([&**body]).for_each(visit),
            ExprKind::With(pair)
            | ExprKind::Apply(pair)
            | ExprKind::Assert(pair)
            | ExprKind::Binary(_, pair) => {
                pair.iter().for_each(visit);
            }
            ExprKind::Lambda(lambda) => {
                let defaults = lambda.formals().iter().filter_map(|formal| formal.default.as_ref());
                defaults.chain([&lambda.body]).for_each(visit);
            }
            ExprKind::Select { set, path, default } => {
                [&**set].into_iter().chain(keys(path)).chain(default.as_deref()).for_each(visit);
            }
            ExprKind::HasAttr { set, path } => [&**set].into_iter().chain(keys(path)).for_each(visit),
            ExprKind::If(parts) => parts.iter().for_each(visit),
            ExprKind::Not(operand) | ExprKind::Negate(operand) => visit(operand),
            _ => {}
        }
    }

    /// The name that this expression ends in: `c` for both `c` and `a.b.c`.
    pub fn last_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Local { name, .. } | ExprKind::FromWith { name, .. } => Some(name),
            ExprKind::Global(name) => Some(name),
            ExprKind::Select { path, .. } => match path.last()? {
                Key::Static(name, _) => Some(name),
                Key::Dynamic(_) => None,
            },
            _ => None,
        }
    }
}

impl Bindings {
    fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let named = self.named.iter().filter_map(|binding| match &binding.value {
            Bound::Expr(expr) | Bound::Inherit(expr) => Some(expr),
            Bound::InheritFrom(_) => None,
        });
        named.chain(self.dynamic.iter().flatten()).chain(&self.sources)
    }
}

impl Lambda {
    pub fn formals(&self) -> &[Formal] {
        self.pattern.as_ref().map_or(&[], |pattern| &pattern.formals)
    }
}

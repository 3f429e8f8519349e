//! Values, and the reasons for having none.

use std::fmt;

use super::{Attrs, BuiltFile, Env, Native, Str, Thunk};
use crate::{Problem, Span, limits::Limit, spelling, syntax::ir::Lambda};

pub type Res<'a, T = Value<'a>> = Result<T, Stop<'a>>;

/// A value whose outermost layer is evaluated, and the expression that made it.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
}

/// Every part of it, and of a [`Stop`], is a whole word. A `bool` or a small tag would have each result copied in
/// pieces that overlap, which the processor is slow to read back.
#[derive(Clone, Copy)]
#[repr(usize)]
pub enum Kind<'a> {
    Null,
    False,
    True,
    Int(i64),
    Float(f64),
    Str(&'a Str<'a>),
    Path(&'a str),
    List(&'a List<'a>),
    Attrs(&'a Attrs<'a>),
    Lambda(&'a Lambda, &'a Env<'a>),
    Native(&'a Native<'a>),
}

#[derive(Clone, Copy)]
pub struct List<'a> {
    pub items: &'a [Thunk<'a>],
    /// Set when there may be more elements, anywhere among the known ones.
    pub open: Option<&'a Unknown<'a>>,
}

impl<'a> List<'a> {
    /// The elements, for work that needs all of them or their positions.
    pub fn closed(&self) -> Res<'a, &'a [Thunk<'a>]> {
        self.open.map_or(Ok(self.items), |why| Err(Stop::Unknown(why)))
    }
}

#[derive(Clone, Copy)]
#[repr(usize)]
pub enum Stop<'a> {
    /// Nix would have a value here, but it depends on something out of sight.
    Unknown(&'a Unknown<'a>),
    /// Nix provably fails here.
    Failed(Failure<'a>),
    Limit(Limit, Span),
}

#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub problem: &'a Problem,
    /// The problem's own span, or the nearest user's code if it arose in built-in code.
    pub span: Span,
}

impl Failure<'_> {
    pub fn to_problem(self) -> Problem {
        Problem { span: self.span, ..self.problem.clone() }
    }

    /// Whether it lies in a flake input, and names no place in the user's own code.
    pub(super) fn is_within_inputs(self) -> bool {
        self.span.file.is_input() && !self.problem.related.iter().any(|(span, _)| span.is_own())
    }
}

impl<'a> Stop<'a> {
    /// Blames `span` if no user's code is blamed yet.
    pub fn or_at(self, span: Span) -> Stop<'a> {
        match self {
            Stop::Failed(failure) => Stop::Failed(Failure { span: failure.span.or(span), ..failure }),
            Stop::Limit(limit, at) => Stop::Limit(limit, at.or(span)),
            Stop::Unknown(_) => self,
        }
    }

    /// What is left of an unknown `if` once its result is operated on: the branches no longer describe it.
    pub(super) fn without_branches(self) -> Stop<'a> {
        match self {
            Stop::Unknown(Unknown { cause: Cause::Branch(condition, _), .. }) => Stop::Unknown(condition),
            other => other,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Unknown<'a> {
    pub cause: Cause<'a>,
    /// Where the unknown value enters a user's code.
    pub span: Span,
    /// Names that a set which this leaves open is known to lack, each with advice on what to write instead.
    pub absent: &'a [(&'a str, &'a str)],
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// Something out of sight, as a phrase such as "the module's arguments".
    Outside(&'a str),
    /// A part of the flake input of that name that is not evaluated.
    Input(&'a str),
    /// The flake input of that name, which is not on disk.
    AbsentInput(&'a str),
    /// The place in the Nix store that a file would be copied or built to.
    StorePath,
    /// A path in the store whose content is known. Only the string that starts with it has this cause.
    Built(&'a BuiltFile<'a>),
    /// What only a build decides about the text of a generated file, as a phrase. Without a hole, the text is right
    /// in content and may differ in layout.
    Generated(&'a str),
    /// Bytes that Nix keeps as they are, and that no text here can hold.
    NotUtf8,
    /// A `${…}` that a `with` of an unknown set might supply, but that looks meant for another program.
    ForeignName,
    /// The names that a newer `builtins` or `lib` may have. For `lib`, with the sub-library, or `lib` itself.
    NewerLibrary(Option<&'static str>),
    /// The modules that `extendModules` adds. Unlike unseen ones, they are judged with the configuration that they make.
    Extension,
    /// A failure that is reported by itself hides what would be here.
    EarlierFailure,
    /// One of two values, depending on an unknown condition.
    Branch(&'a Unknown<'a>, [Thunk<'a>; 2]),
    /// Nothing is written here, but a module that is unknown for the given reason may define it. Only the merged
    /// option itself has this cause: one that is defined from it is plainly unknown.
    Unwritten(&'a Unknown<'a>),
}

impl<'a> Unknown<'a> {
    /// Whether it only stands for what an unseen module may add.
    pub fn is_unwritten(&self) -> bool {
        matches!(self.cause, Cause::Unwritten(_))
    }

    /// The same unknown, for a place where something is written.
    pub(crate) fn written(&'a self) -> &'a Unknown<'a> {
        if let Cause::Unwritten(module) = self.cause { module } else { self }
    }

    /// The same unknown, for what is computed from a string that has it.
    pub fn derived(&'a self) -> &'a Unknown<'a> {
        if let Cause::Built(file) = self.cause { file.path } else { self }
    }

    pub fn is_store_path(&'a self) -> bool {
        matches!(self.derived().cause, Cause::StorePath)
    }

    /// Whether something is really out of sight, rather than hidden by a failure.
    pub fn is_outside(&self) -> bool {
        match self.cause {
            Cause::Branch(why, _) | Cause::Unwritten(why) => why.is_outside(),
            cause => !matches!(cause, Cause::EarlierFailure),
        }
    }
}

/// A phrase. The alternate form ends a sentence, and says how to make the value known.
impl fmt::Display for Unknown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::Outside(what) | Cause::Generated(what) => f.write_str(what),
            Cause::Built(file) => file.path.fmt(f),
            Cause::AbsentInput(name) if f.alternate() => write!(
                f,
                "the flake input `{name}`, which is not on disk; run `nix flake archive`, or pass `--override-input {name} PATH`"
            ),
            Cause::Input(name) | Cause::AbsentInput(name) => write!(f, "the flake input `{name}`"),
            Cause::StorePath => f.write_str("a path in the Nix store"),
            Cause::NotUtf8 => f.write_str("text that is not UTF-8"),
            Cause::ForeignName => f.write_str("a name that only a `with` of an unknown set could supply"),
            Cause::NewerLibrary(_) => f.write_str("a library function that is not modelled"),
            Cause::Extension => f.write_str("the modules that extend it"),
            Cause::EarlierFailure => f.write_str("code that has an error"),
            Cause::Branch(why, _) | Cause::Unwritten(why) => why.fmt(f),
        }
    }
}

impl<'a> From<Kind<'a>> for Value<'a> {
    /// A value that takes the span of the first user's expression that yields it.
    fn from(kind: Kind<'a>) -> Value<'a> {
        Value { kind, span: Span::NONE }
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        if value { Kind::True } else { Kind::False }.into()
    }
}

impl From<i64> for Value<'_> {
    fn from(value: i64) -> Self {
        Kind::Int(value).into()
    }
}

impl<'a> Value<'a> {
    pub const NULL: Value<'a> = Value { kind: Kind::Null, span: Span::NONE };

    /// Takes `span` as its origin if no user wrote it.
    pub fn or_at(self, span: Span) -> Value<'a> {
        Value { span: self.span.or(span), ..self }
    }

    pub fn is_null(self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn as_bool(self) -> Option<bool> {
        matches!(self.kind, Kind::False | Kind::True).then_some(self.is_true())
    }

    pub fn is_true(self) -> bool {
        matches!(self.kind, Kind::True)
    }

    pub fn as_attrs(self) -> Option<&'a Attrs<'a>> {
        if let Kind::Attrs(attrs) = self.kind { Some(attrs) } else { None }
    }

    pub fn as_list(self) -> Option<&'a List<'a>> {
        if let Kind::List(list) = self.kind { Some(list) } else { None }
    }

    /// The text of a string that has no unknown part.
    pub fn as_text(self) -> Option<&'a str> {
        if let Kind::Str(string) = self.kind { string.exact().ok() } else { None }
    }

    /// Whether `lib.isFunction` holds, which unlike the builtin counts sets with `__functor`.
    pub fn is_callable(self) -> bool {
        match self.kind {
            Kind::Attrs(attrs) => attrs.get("__functor").is_some(),
            kind => matches!(kind, Kind::Lambda(..) | Kind::Native(_)),
        }
    }

    /// What `builtins.typeOf` says.
    pub(crate) fn type_name(self) -> &'static str {
        match self.kind {
            Kind::Null => "null",
            Kind::False | Kind::True => "bool",
            Kind::Int(_) => "int",
            Kind::Float(_) => "float",
            Kind::Str(_) => "string",
            Kind::Path(_) => "path",
            Kind::List(_) => "list",
            Kind::Attrs(_) => "set",
            Kind::Lambda(..) | Kind::Native(_) => "lambda",
        }
    }

    /// The value as Nix source, if it is a scalar.
    pub fn literal(self) -> Option<String> {
        Some(match self.kind {
            Kind::Null => "null".to_owned(),
            Kind::False => "false".to_owned(),
            Kind::True => "true".to_owned(),
            Kind::Int(value) => value.to_string(),
            Kind::Float(value) => format!("{value:?}"),
            Kind::Str(string) => spelling::quote_short(&string.text.replace(super::HOLE, "…")),
            _ => return None,
        })
    }
}

/// The value as a message names it: "the string `"3"`", "a list".
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.kind {
            Kind::Null => "",
            Kind::False | Kind::True => "the Boolean ",
            Kind::Int(_) => "the integer ",
            Kind::Float(_) => "the float ",
            Kind::Str(_) => "the string ",
            Kind::Path(_) => "a path",
            Kind::List(_) => "a list",
            Kind::Attrs(_) => "a set",
            Kind::Lambda(..) | Kind::Native(_) => "a function",
        };
        f.write_str(noun)?;
        self.literal().map_or(Ok(()), |literal| write!(f, "`{literal}`"))
    }
}

//! What Nix would refuse, and where.

use crate::Span;

/// The kinds of [`Problem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault {
    Syntax,
    DuplicateAttribute,
    UndefinedName,
    /// An undefined name that is all of a `${…}`, and so may be meant for another program.
    UndefinedInString,
    /// The same, unless a `with` of an unknown set supplies it. It is the only fault that is not certain.
    PerhapsUndefinedInString,
    MissingAttribute,
    /// A function got too few arguments or one that it does not take.
    BadArguments,
    /// A module asks for an argument that nothing provides.
    MissingModuleArgument,
    /// An operator or builtin got a value that it cannot work with.
    BadOperand,
    /// `throw`, or a failed `assert`. These are the ones that `tryEval` catches.
    Thrown,
    Aborted,
    InfiniteRecursion,
    UnreadableFile,
    BadModule,
    UnknownOption,
    WrongType,
    MissingOption,
    Conflict,
    Limit,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub fault: Fault,
    pub span: Span,
    pub message: String,
    pub related: Vec<(Span, String)>,
    /// What was probably meant in place of the text at `span`.
    pub suggestion: Option<String>,
}

impl Problem {
    #[cold]
    pub fn new(fault: Fault, span: Span, message: impl Into<String>) -> Problem {
        Problem { fault, span, message: message.into(), related: Vec::new(), suggestion: None }
    }

    pub(crate) fn undefined<'c>(
        name: &str,
        span: Span,
        in_string: bool,
        known: impl IntoIterator<Item = &'c str>,
    ) -> Problem {
        let fault = if in_string { Fault::UndefinedInString } else { Fault::UndefinedName };
        Problem::new(fault, span, format!("`{name}` is not defined")).suggest(name, known)
    }

    /// Adds another place that takes part, unless no user wrote it.
    pub fn related(mut self, span: Span, message: impl Into<String>) -> Problem {
        if span.is_written() && span != self.span {
            self.related.push((span, message.into()));
        }
        self
    }

    /// Offers the candidate that `name` is most likely a misspelling of, if there is one.
    pub fn suggest<'c>(mut self, name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Problem {
        if let Some(meant) = crate::spelling::closest(name, candidates) {
            self.message += &format!("; did you mean `{meant}`?");
            self.suggestion = Some(meant.to_owned());
        }
        self
    }
}

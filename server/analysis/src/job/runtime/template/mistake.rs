//! What goes wrong when a template that parses is run.

use std::ops::Range;

#[derive(Debug)]
pub(crate) struct Mistake {
    pub(crate) range: Range<usize>,
    pub(crate) kind: MistakeKind,
    pub(crate) message: String,
    /// What to write in place of the text at `range`.
    pub(crate) replacement: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MistakeKind {
    ArgumentCount,
    Type,
    Field,
    /// A value of the right type that a function refuses.
    Value,
    Query,
    UndefinedTemplate,
    /// `mustEnv` or `sprig_fail` does what it is for.
    Deliberate,
    /// A read of a dot that holds nothing.
    EmptyDot,
    /// A read of a KV version 2 secret as if it were of version 1.
    SecretVersion,
    /// `printf` writes a complaint into its result.
    Format,
    /// A value is used that the cluster has yet to send.
    EarlyIndex,
}

impl MistakeKind {
    /// Whether rendering is certain to stop at it.
    pub(super) fn is_fatal(self) -> bool {
        !matches!(self, Self::EmptyDot | Self::SecretVersion | Self::Format | Self::EarlyIndex)
    }

    pub(super) fn at(self, range: &Range<usize>, message: impl Into<String>) -> Mistake {
        Mistake { range: range.clone(), kind: self, message: message.into(), replacement: None }
    }
}

impl Mistake {
    pub(super) fn replaced_by(self, replacement: Option<String>) -> Mistake {
        Mistake { replacement, ..self }
    }
}

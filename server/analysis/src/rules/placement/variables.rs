//! The scheduler's `${…}`. It is no template: a string is one whole variable, or it is plain text.

use nix::{Span, spelling};

use crate::{base::Fix, job::At, rules::Cx};

/// What a comparison is about, which decides the variables that it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Node,
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Literal,
    Variable,
    /// A variable that nothing has.
    Unresolvable,
}

impl Subject {
    fn names(self) -> &'static [&'static str] {
        match self {
            Subject::Node => {
                &["node.datacenter", "node.class", "node.pool", "node.unique.name", "node.unique.id"]
            }
            Subject::Device => &["device.model", "device.vendor", "device.type", "device.ids"],
        }
    }

    fn prefixes(self) -> &'static [&'static str] {
        match self {
            Subject::Node => &["attr.", "meta."],
            Subject::Device => &["device.attr."],
        }
    }

    fn has(self, name: &str) -> bool {
        let is_key = |key: &str| !key.is_empty() && !key.contains(['{', '}']);
        self.names().contains(&name)
            || self.prefixes().iter().any(|prefix| name.strip_prefix(prefix).is_some_and(is_key))
    }

    pub(super) fn classify(self, text: &str) -> Target {
        let Some(rest) = text.strip_prefix("${") else { return Target::Literal };
        // After a prefix, the scheduler does not insist on the closing brace.
        let resolves = rest
            .strip_suffix('}')
            .map_or(self.has(rest) && !self.names().contains(&rest), |name| self.has(name));
        if resolves { Target::Variable } else { Target::Unresolvable }
    }

    /// The variable that `text` was probably meant to be.
    pub(super) fn guess(self, text: &str) -> Option<String> {
        let name = text.trim_start_matches(['$', '{', ' ']).trim_end_matches(['}', ' ']);
        let (head, tail) = name.split_once('.')?;
        let name = match (self, head, tail) {
            _ if self.has(name) => name.to_owned(),
            (Subject::Node, "node", "name" | "id") => format!("node.unique.{tail}"),
            (Subject::Node, "node", "dc") => "node.datacenter".to_owned(),
            (Subject::Node, "node", _) if self.has(tail) => tail.to_owned(),
            (Subject::Node, "kernel" | "cpu" | "os" | "unique" | "driver" | "platform", _) => {
                format!("attr.{name}")
            }
            (Subject::Node, "attrs" | "attribute" | "attributes", _) => format!("attr.{tail}"),
            _ => spelling::closest(name, self.names().iter().copied())?.to_owned(),
        };
        Some(format!("${{{name}}}"))
    }
}

/// Validation does not tell nodes from devices, and does not look past a prefix.
pub(super) fn passes_validation(attribute: &str) -> bool {
    let name = attribute.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    !attribute.starts_with('$')
        || name.is_some_and(|name| {
            Subject::Node.names().contains(&name)
                || matches!(name.split_once('.'), Some(("attr" | "meta" | "device", _)))
        })
}

/// What to write instead of `text`, which is no variable of `subject`.
pub(super) fn advise(cx: &Cx<'_, '_>, text: At<&str>, subject: Subject) -> (String, Option<Fix<Span>>) {
    if let Some(meant) = subject.guess(&text) {
        return (
            format!("did you mean `{}`?", spelling::quote_short(&meant)),
            cx.respell(text.origin.value, &text, &meant),
        );
    }
    let (names, prefixes) = (subject.names().join("`, `"), subject.prefixes().join("*`, `"));
    (format!("the whole string must be `\\${{…}}` around one of `{names}`, `{prefixes}*`"), None)
}

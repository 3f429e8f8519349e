//! Failures of Nix itself.

use std::sync::Arc;

use nix::{
    Fault, FileId, Problem, Source, Span,
    limits::Limit,
    syntax::{SyntaxKind, SyntaxNode},
};

use super::{LIMIT_EXCEEDED, options, registry::rules, repairs};
use crate::base::{RawFinding, Severity};

rules! {
    page = "https://nix.dev/manual/nix/latest/language/";

    /// The file is not valid Nix. Only the first error is shown, since what follows it cannot be read reliably.
    SYNTAX_ERROR = "syntax-error", Nix, Error, Job { bad: r#"datacenters = [ "a", "b" ];"#, good: r#"datacenters = [ "a" "b" ];"# }

    /// One set or one function names the same attribute twice. Sets that are written out join up, as in
    /// `a.b = 1; a.c = 2;`, but other values do not.
    DUPLICATE_ATTRIBUTE = "duplicate-attribute", Nix, Error, Group { bad: "count = 2; count = 3;", good: "count = 3;" }

    /// No `let`, function argument or `with` supplies the name. Nix rejects it even in code that never runs.
    UNDEFINED_NAME = "undefined-name", Nix, Error, Group {
        bad: "count = let replicas = 2; in replica;",
        good: "count = let replicas = 2; in replicas;",
    }

    /// Nix and Nomad both interpolate `${…}`, and Nix goes first. To leave it for Nomad or for a shell, write `\${`
    /// in a `"…"` string and `''${` in a `''…''` string. A shell's `${X:-y}` is a URL to Nix, and evaluates to `X:-y` with no
    /// complaint; that is a warning. So is a name of Nomad's under a `with` of an unknown set other than `pkgs`.
    UNESCAPED_INTERPOLATION = "unescaped-interpolation", Nix, Error, Task {
        bad: r#"env.ROOT = "${NOMAD_TASK_DIR}/www";"#,
        good: r#"env.ROOT = "\${NOMAD_TASK_DIR}/www";"#,
    }

    /// A set lacks the attribute that is taken from it.
    MISSING_ATTRIBUTE = "missing-attribute", Nix, Error, Task {
        bad: "killTimeout = 30 * nix-nomad.time.seconds;",
        good: "killTimeout = 30 * nix-nomad.time.second;",
    }

    /// A function that lists its arguments is called without one that has no default, or with one that it does not
    /// list. A module must end its list in `...`.
    BAD_ARGUMENTS = "bad-arguments", Nix, Error, Task {
        bad: "resources = ({ memory }: { inherit memory; }) { };",
        good: "resources = ({ memory }: { inherit memory; }) { memory = 256; };",
    }

    /// An operator, a builtin or a string's `${…}` is given a value that it cannot work with. Nix converts nothing
    /// by itself: a number needs `toString` before it can be part of a string.
    BAD_OPERAND = "bad-operand", Nix, Error, Task { bad: r#"env.PORT = "${8080}";"#, good: r#"env.PORT = "${toString 8080}";"# }

    /// The job's value depends on a `throw`, an `abort` or an `assert` that fails.
    THROWN = "thrown", Nix, Error, Group { bad: "count = assert 1 > 2; 1;", good: "count = assert 2 > 1; 1;" }

    /// A value is needed in order to compute itself. In a module, the usual cause is an `if` on `config` around
    /// definitions, which `lib.mkIf` avoids, or `imports` that depend on `config` or `_module.args`.
    INFINITE_RECURSION = "infinite-recursion", Nix, Error, Task {
        bad: "resources = let memory = 256; in rec { memory = memory; };",
        good: "resources = let memory = 256; in { inherit memory; };",
    }

    /// A path that is imported, read or copied to the Nix store does not exist, or is not a regular file.
    /// Imported HCL must also be UTF-8 outside its comments.
    UNREADABLE_FILE = "unreadable-file", Nix, Error, Task {
        bad: "meta.flake = builtins.readFile ./flakes.nix;",
        good: r#"meta.flake = builtins.hashString "md5" (builtins.readFile ./flake.nix);"#,
    }
}

/// `source` gives the text that a file's spans refer to.
pub(crate) fn from_problem(problem: &Problem, source: &dyn Fn(FileId) -> Option<Arc<Source>>) -> RawFinding {
    let rule = match problem.fault {
        Fault::Syntax => &SYNTAX_ERROR,
        Fault::DuplicateAttribute => &DUPLICATE_ATTRIBUTE,
        Fault::UndefinedName | Fault::UndefinedInString => &UNDEFINED_NAME,
        Fault::PerhapsUndefinedInString => return perhaps_unescaped(problem, source(problem.span.file)),
        Fault::MissingAttribute => &MISSING_ATTRIBUTE,
        Fault::BadArguments => &BAD_ARGUMENTS,
        Fault::BadOperand => &BAD_OPERAND,
        Fault::Thrown | Fault::Aborted => &THROWN,
        Fault::InfiniteRecursion => &INFINITE_RECURSION,
        Fault::UnreadableFile => &UNREADABLE_FILE,
        Fault::MissingModuleArgument => &options::MISSING_MODULE_ARGUMENT,
        Fault::BadModule => &options::BAD_MODULE,
        Fault::UnknownOption => &options::UNKNOWN_OPTION,
        Fault::WrongType => &options::WRONG_TYPE,
        Fault::MissingOption => &options::MISSING_OPTION,
        Fault::Conflict => &options::CONFLICTING_DEFINITIONS,
        Fault::Limit => &LIMIT_EXCEEDED,
    };
    let mut finding =
        RawFinding { related: problem.related.clone(), ..rule.at(problem.span, &problem.message) };
    let is_name = matches!(
        problem.fault,
        Fault::UndefinedName | Fault::UndefinedInString | Fault::MissingModuleArgument
    );
    let Some(source) = source(problem.span.file) else { return finding };
    finding.fix(repairs::suggested(problem, source.clone()));
    if !is_name && problem.fault != Fault::BadOperand {
        return finding;
    }
    let name = source.text.get(problem.span.range()).unwrap_or_default();
    let is_meant_for_run_time = |interpolation: &SyntaxNode| {
        has_shell_operator(&interpolation.text().to_string())
            || problem.fault == Fault::UndefinedInString && is_run_time_name(name, problem)
    };
    if let Some(interpolation) = interpolation_at(&source, problem.span.start).filter(is_meant_for_run_time) {
        let mut finding = unescaped(&source, &interpolation, "as code of its own");
        // A bare `meta.x` or `node.x` may as well be a Nix variable that was forgotten.
        let code = interpolation.to_string();
        let is_nomads = ["${NOMAD_", "${attr.", "${node.unique.", "${node.datacenter}"]
            .iter()
            .any(|start| code.starts_with(start));
        finding
            .fixes
            .iter_mut()
            .for_each(|fix| fix.safe = is_nomads && problem.fault == Fault::UndefinedInString);
        return finding;
    }
    if is_name {
        finding.message += advice_on_name(problem, name);
    }
    finding
}

fn perhaps_unescaped(problem: &Problem, source: Option<Arc<Source>>) -> RawFinding {
    let reading = "as code, and fails unless a `with` supplies it";
    let finding = source
        .and_then(|source| Some(unescaped(&source, &interpolation_at(&source, problem.span.start)?, reading)))
        .unwrap_or_else(|| UNESCAPED_INTERPOLATION.at(problem.span, &problem.message));
    RawFinding { severity: Severity::Warning, ..finding }
}

/// A shell's `${X:-y}`, which evaluation does not stumble on. It is only a warning, since the string may be unused.
pub(crate) fn silent_interpolations(source: &Source) -> impl Iterator<Item = RawFinding> {
    memchr::memchr_iter(b'$', source.text.as_bytes())
        .filter(|&at| has_shell_operator(&source.text[at..]))
        .filter_map(|at| {
            let interpolation = interpolation_at(source, at as u32)?;
            let is_url = usize::from(interpolation.text_range().start()) == at
                && interpolation.first_child()?.kind() == SyntaxKind::NODE_LITERAL;
            let reading = "as a URL, and drops the `${` and `}`";
            is_url.then(|| RawFinding {
                severity: Severity::Warning,
                ..unescaped(source, &interpolation, reading)
            })
        })
}

pub(crate) fn from_limit(limit: Limit, at: Span) -> RawFinding {
    let advice = match limit {
        Limit::ReducedBudget => "fix those jobs first",
        Limit::Reads => "split it into smaller jobs or groups",
        Limit::Findings => "fix these to see the rest",
        _ => "look for recursion that never ends",
    };
    LIMIT_EXCEEDED.at(at, format!("{limit}; {advice}"))
}

fn is_run_time_name(name: &str, problem: &Problem) -> bool {
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase()) && problem.suggestion.is_none();
    is_variable
        || name.starts_with("NOMAD_")
        || ["attr", "device", "env", "meta", "node", "secret"].contains(&name)
}

/// Whether `text` starts like `${NAME:-`.
fn has_shell_operator(text: &str) -> bool {
    let inside = text.strip_prefix("${").unwrap_or_default();
    let rest = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    rest.len() < inside.len() && [":-", ":=", ":+", ":?"].iter().any(|operator| rest.starts_with(operator))
}

fn interpolation_at(source: &Source, offset: u32) -> Option<SyntaxNode> {
    source.text.get(offset as usize..).filter(|_| source.parse().error().is_none())?;
    let token = source.parse().token_at(offset)?;
    token.parent_ancestors().find(|node| node.kind() == SyntaxKind::NODE_INTERPOL)
}

fn unescaped(source: &Source, interpolation: &SyntaxNode, reading: &str) -> RawFinding {
    let quote = interpolation.parent().and_then(|string| string.first_token());
    let escape = if quote.is_some_and(|quote| quote.text() == "''") { "''" } else { "\\" };
    let (at, written) = (Span::new(source.id, interpolation.text_range()), interpolation.text());
    let message =
        format!("Nix reads `{written}` {reading}; write `{escape}{written}` to leave it for run time");
    RawFinding {
        fixes: Vec::from_iter(repairs::escaped(source, interpolation, escape)),
        ..UNESCAPED_INTERPOLATION.at(at, message)
    }
}

fn advice_on_name(problem: &Problem, name: &str) -> &'static str {
    let is_unit = schema::TIME_UNITS.iter().any(|(unit, _)| *unit == name);
    match (problem.fault == Fault::MissingModuleArgument, name) {
        _ if problem.suggestion.is_some() => "",
        (true, "time") => "; in this dialect, take `nix-nomad` and write `nix-nomad.time`",
        (true, "nix-nomad") => "; in the legacy dialect, durations come from the argument `time`",
        (true, _) => "; pass it in `extraSpecialArgs` (legacy: `extraArgs`), or set `_module.args`",
        (false, "lib" | "config" | "nix-nomad" | "pkgs") => {
            "; add it to the module's arguments, as in `{ lib, ... }:`"
        }
        (false, "time") => {
            "; take the module argument `nix-nomad` and write `nix-nomad.time` (legacy: the argument `time`)"
        }
        _ if is_unit => "; the units are in `nix-nomad.time` (legacy: in the module argument `time`)",
        _ => "",
    }
}

//! A task's command and its arguments, which no shell splits.

use nix::{eval::HOLE, spelling};

use super::{Config, is_fixed, strings, text_of};
use crate::{
    job::Node,
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-declare/task-driver";

    /// No shell splits `command`: all of it is taken for the name of the program. Arguments go in `args`.
    ARGUMENTS_IN_COMMAND = "arguments-in-command", Runtime, Warning, Task {
        bad: r#"driver = "exec"; config.command = "/bin/app --verbose";"#,
        good: r#"driver = "exec"; config = { command = "/bin/app"; args = [ "--verbose" ]; };"#,
    }

    /// Each element of `args` reaches the program as one argument, spaces and all. Most programs take a flag with its
    /// value after a space for a flag that they do not know.
    FLAG_WITH_VALUE = "flag-and-value-in-one-argument", Runtime, Warning, Task {
        bad: r#"config = { image = "example/api:1"; args = [ "--workers 4" ]; };"#,
        good: r#"config = { image = "example/api:1"; args = [ "--workers" "4" ]; };"#,
    }

    /// No shell reads `args`. Quotes around a flag's value stay in it, `$NOMAD_…` without braces is not replaced, and
    /// `&&`, `|` and `>` are arguments like any other.
    SHELL_SYNTAX = "shell-syntax-in-argument", Runtime, Warning, Task {
        bad: r#"config = { image = "example/api:1"; args = [ "--index=$NOMAD_ALLOC_INDEX" ]; };"#,
        good: r#"config = { image = "example/api:1"; args = [ "--index=\${NOMAD_ALLOC_INDEX}" ]; };"#,
    }
}

/// Programs that join their arguments again before they read them.
const JOIN_ARGUMENTS: &[&str] =
    &["echo", "printf", "ssh", "watch", "cmd", "powershell", "pwsh", "redis", "valkey", "keydb"];

/// Programs that give their arguments to a shell, or read its syntax themselves.
const READ_SHELL_SYNTAX: &[&str] = &[
    "sh",
    "ash",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "fish",
    "su",
    "eval",
    "envsubst",
    "sed",
    "awk",
    "tr",
    "execlineb",
];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    arguments_in_command(cx, config);
    shell_syntax(cx, config.node);
    for key in ["args", "jvm_options", "entrypoint"] {
        flags_with_values(cx, config.node, key);
    }
}

fn arguments_in_command<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let node = config.node.get("command").as_written();
    let (program, rest) = text_of(node)?.split_once(' ')?;
    // A path may have a space in it, and so may the inside of `${…}`.
    let is_inside_template = program.rfind('{') > program.rfind('}');
    let is_path = program.contains(['/', '\\', '$', HOLE]);
    let has_arguments = match config.driver {
        "exec" | "raw_exec" => !is_path || program.contains("/bin/") || rest.starts_with(['-', '/']),
        // An entry point may be a shell, which splits the command.
        "docker" | "podman" => {
            !program.is_empty() && rest.starts_with('-') && config.node.get("entrypoint").value()?.is_null()
        }
        _ => false,
    };
    if has_arguments && !is_inside_template {
        let message = "all of `command` is taken for the program's name; move its arguments to `args`";
        cx.report(&ARGUMENTS_IN_COMMAND, node.origin(), message);
    }
    Some(())
}

fn flags_with_values<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>, key: &'a str) -> Option<()> {
    let mut previous = "";
    for argument in strings(config.get(key)) {
        let is_value = takes_command_line(std::mem::replace(&mut previous, argument.value));
        let Some((flag, value)) = flag_and_value(&argument).filter(|_| !is_value) else { continue };
        if joins_arguments(config) {
            return None;
        }
        let advice = match value {
            _ if is_fixed(value) && !value.contains(' ') => {
                format!("write `{} {}`", spelling::quote_short(flag), spelling::quote_short(value))
            }
            _ => "make each word an element of its own".to_owned(),
        };
        let message = format!("the program gets `{flag}` and what follows it as one argument; {advice}");
        cx.report(&FLAG_WITH_VALUE, argument.origin, message);
    }
    Some(())
}

fn shell_syntax<'a>(cx: &mut Cx<'_, 'a>, config: Node<'a>) -> Option<()> {
    let mut previous = "";
    let mut found = strings(config.get("args"))
        .filter(|argument| !takes_command_line(std::mem::replace(&mut previous, argument.value)))
        .filter_map(|argument| Some((argument.origin, shell_syntax_in(argument.value)?)))
        .peekable();
    found.peek()?;
    let keys = ["entrypoint", "command", "args"].map(|key| config.get(key));
    // An unknown program may be a script.
    let may_be_shell = |word: &str| {
        word.starts_with(HOLE)
            || word.rsplit(['/', '.']).next().is_some_and(|name| READ_SHELL_SYNTAX.contains(&name))
    };
    let is_read = keys
        .into_iter()
        .any(|key| key.as_written().value().is_none() || strings(key).any(|word| may_be_shell(&word)));
    if is_read || joins_arguments(config) {
        return None;
    }
    for (origin, message) in found {
        cx.report(&SHELL_SYNTAX, origin, format!("no shell reads `args`, so {message}"));
    }
    Some(())
}

fn shell_syntax_in(argument: &str) -> Option<String> {
    if matches!(argument, "&&" | "||" | "|" | ">" | ">>" | "2>&1") {
        return Some(format!(
            "the program gets `{argument}` as an argument; run the whole line with `sh -c`"
        ));
    }
    let assignment =
        argument.split_once('=').filter(|(flag, _)| flag.starts_with('-') && !flag.contains(' '));
    if assignment.is_some_and(|(flag, _)| takes_command_line(flag)) {
        return None;
    }
    let value = assignment.map_or(argument, |(_, value)| value);
    let is_quoted = |quote| {
        value.strip_prefix(quote).and_then(|it| it.strip_suffix(quote)).is_some_and(|it| !it.contains(quote))
    };
    if assignment.is_some() && ['\'', '"'].into_iter().any(is_quoted) {
        return Some("these quotes become part of the value; remove them".to_owned());
    }
    // Several words may be a script.
    let start = argument.find("$NOMAD_").filter(|_| !argument.contains(char::is_whitespace))?;
    let name = argument[start + 1..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    Some(format!("`${name}` stays as it is; write `\\${{{name}}}`"))
}

fn flag_and_value(argument: &str) -> Option<(&str, &str)> {
    let (flag, value) = argument.split_once(' ')?;
    let name = flag.strip_prefix("--").or(flag.strip_prefix('-'))?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let value = value.trim();
    // `getopt` gives a one-letter flag the rest of its argument, which suits a phrase such as `daemon off;`.
    let is_phrase = name.len() == 1 && value.contains(' ') && !value.contains(" -");
    (is_name && !value.is_empty() && !is_phrase).then_some((flag, value))
}

/// Whether the argument after `flag` is a script, or options for another program.
fn takes_command_line(flag: &str) -> bool {
    let name = flag.to_ascii_lowercase();
    name.starts_with('-')
        && !name.contains(['=', ' '])
        && (matches!(&*name, "-c" | "-e" | "-o")
            || ["opt", "arg", "flag", "param", "extra", "command", "cmd"]
                .iter()
                .any(|word| name.contains(word)))
}

fn joins_arguments(config: Node<'_>) -> bool {
    let program =
        ["entrypoint", "command", "image"].into_iter().flat_map(|key| strings(config.get(key)).take(1));
    let mut words = program.flat_map(|name| name.value.split(|c: char| !c.is_ascii_alphanumeric()));
    words.any(|word| JOIN_ARGUMENTS.contains(&word))
}

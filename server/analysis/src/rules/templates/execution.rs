//! What goes wrong when a client runs a template that parses.

use crate::{
    base::Severity,
    job::{
        At, Partial, View,
        effective::Task,
        runtime::{
            Environment,
            catalog::META_PREFIX,
            env_file::{EnvFile, Loss},
            template::{Inputs, MistakeKind, Outcome, Parsed, functions},
        },
        views::Template,
    },
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/template";

    /// A template's function fails the task if it gets too few or too many arguments. A piped value counts as the last.
    ARGUMENT_COUNT = "template-argument-count", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ env "LEVEL" "info" }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ envOrDefault "LEVEL" "info" }}''; } ];"#,
    }

    /// Templates convert nothing by themselves. `env` and `key` give strings, which `parseInt` makes numbers, and an item
    /// of a Nomad variable has its string in `.Value`. `eq` and `lt` compare only values of one kind.
    WRONG_TYPE = "template-type-mismatch", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ key "workers" | add 1 }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ key "workers" | parseInt | add 1 }}''; } ];"#,
    }

    /// Reading a field that a value's type lacks fails the task. Inside `with` the dot is the whole value, even if that
    /// is a list, and inside `range` it is one element.
    UNKNOWN_FIELD = "unknown-template-field", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ range nomadService "db" }}{{ .Adress }}{{ end }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ range nomadService "db" }}{{ .Address }}{{ end }}''; } ];"#,
    }

    /// A function fails the task on a value that it cannot use: text that is no number, a position past the end of a
    /// list, or a divisor of 0.
    BAD_VALUE = "bad-template-value", Runtime, Error, Task {
        bad: r#"env.WAIT = "5s"; templates = [ { destination = "local/a"; data = ''{{ env "WAIT" | parseInt }}''; } ];"#,
        good: r#"env.WAIT = "5"; templates = [ { destination = "local/a"; data = ''{{ env "WAIT" | parseInt }}''; } ];"#,
    }

    /// The queries of `service`, `nomadService`, `key`, `nomadVar` and their like have a fixed form. A service's name
    /// has only letters, digits, `-` and `_`.
    BAD_QUERY = "bad-template-query", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ range service "db:5432" }}{{ .Port }}{{ end }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ range service "db" }}{{ .Port }}{{ end }}''; } ];"#,
    }

    /// A client gives a template no data, so outside `with` and `range` a field of the dot writes `<no value>`. With
    /// `errorOnMissingKey`, it fails the task.
    EMPTY_DOT = "empty-template-dot", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "local/a"; data = "{{ .Env.LEVEL }}"; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ env "LEVEL" }}''; } ];"#,
    }

    /// A Vault path with `data` after its mount is nearly always one of the KV engine, version 2. Such a secret has its
    /// values under `.Data.data`, and `.Data.name` writes `<no value>`.
    SECRET_VERSION = "vault-kv2-without-data", Runtime, Warning, Task {
        bad: r#"vault = { }; templates = [ { destination = "secrets/a"; data = ''{{ with secret "kv/data/a" }}{{ .Data.key }}{{ end }}''; } ];"#,
        good: r#"vault = { }; templates = [ { destination = "secrets/a"; data = ''{{ with secret "kv/data/a" }}{{ .Data.data.key }}{{ end }}''; } ];"#,
    }

    /// Where a verb does not suit its argument, or their numbers differ, `printf` writes a complaint such as
    /// `%!s(int=80)` into the file. `%v` suits every value.
    BAD_FORMAT = "template-printf-mismatch", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ range service "db" }}{{ printf ":%s" .Port }}{{ end }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ range service "db" }}{{ printf ":%d" .Port }}{{ end }}''; } ];"#,
    }

    /// A client first runs a template to learn what it asks for, and every list from the cluster is empty in that run.
    /// `index` fails on an empty list, a function that wants a string fails on the field of a `secret`, and before Nomad
    /// 2.0.1 any read from a `nomadVar` fails. A `with` skips them all.
    EARLY_INDEX = "template-index-before-answer", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ (index (service "db") 0).Port }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ with service "db" }}{{ (index . 0).Port }}{{ end }}''; } ];"#,
    }

    /// With `env = true`, a `#` outside quotes starts a comment even in the middle of a word, and quotes are removed
    /// wherever they are, which breaks JSON. Single quotes around a value keep all of it.
    ENV_VALUE_ALTERED = "env-template-value-altered", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "local/env"; env = true; data = "COLOR=#fff"; } ];"#,
        good: r#"templates = [ { destination = "local/env"; env = true; data = "COLOR='#fff'"; } ];"#,
    }
}

type Text<'a> = At<Partial<'a>>;

pub(super) fn check<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    template: Template<'a>,
    (data, parsed): (Text<'a>, &Parsed<'_>),
    env_file: Option<&EnvFile>,
) -> Option<()> {
    let outcome = if parsed.has_actions() { run(cx, task, template, parsed)? } else { Outcome::default() };
    for mistake in &outcome.mistakes {
        let rule = match mistake.kind {
            MistakeKind::ArgumentCount => &ARGUMENT_COUNT,
            MistakeKind::Type => &WRONG_TYPE,
            MistakeKind::Field => &UNKNOWN_FIELD,
            MistakeKind::Value => &BAD_VALUE,
            MistakeKind::Query => &BAD_QUERY,
            MistakeKind::UndefinedTemplate => &super::body::UNDEFINED,
            MistakeKind::EmptyDot => &EMPTY_DOT,
            MistakeKind::SecretVersion => &SECRET_VERSION,
            MistakeKind::Format => &BAD_FORMAT,
            MistakeKind::EarlyIndex => &EARLY_INDEX,
            MistakeKind::Deliberate => continue,
        };
        let (origin, written) = (data.origin_of(mistake.range.clone()), &data.text()[mistake.range.clone()]);
        let fix = mistake.replacement.as_ref().and_then(|new| cx.respell(origin.value, written, new));
        let is_strict = || template.error_on_missing_key().as_written().set().is_some_and(|it| it.value);
        let finding = cx.report(rule, origin, &*mistake.message).fix(fix);
        if mistake.kind == MistakeKind::EmptyDot && is_strict() {
            finding.severity(Severity::Error);
        }
    }
    altered_values(cx, data, env_file?, &outcome);
    Some(())
}

/// The task's variables take the job's model, so they are only asked for where they can change the verdict.
fn run<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    template: Template<'a>,
    parsed: &Parsed<'_>,
) -> Option<Outcome> {
    let run =
        |inputs: Inputs<'_>| Some(parsed.run(inputs)).filter(|it| template.node().budget().pay(it.steps / 4));
    let outcome = run(Inputs::default())?;
    let calls = |names: &[&str]| parsed.calls.iter().any(|call| names.contains(&call.name));
    let is_from_job = |name: &str| !name.starts_with("NOMAD_") || name.starts_with(META_PREFIX);
    let parses_variable = calls(&["parseBool", "parseFloat", "parseInt", "parseUint", "parseJSON", "loop"])
        && parsed.env_references().any(|(_, reference)| is_from_job(reference.name));
    if !parses_variable && (outcome.mistakes.is_empty() || !calls(functions::ENV_READS)) {
        return Some(outcome);
    }
    let with_variables = cx.on_client(task, |_, placed| {
        let environment = Environment::before_templates(placed);
        run(Inputs { env: Some(&|name| environment.read(name)), ..Inputs::default() })
    });
    with_variables.or(Some(outcome))
}

fn altered_values<'a>(cx: &mut Cx<'_, 'a>, data: Text<'a>, file: &EnvFile, outcome: &Outcome) {
    for (range, loss) in &file.losses {
        let message = match loss {
            Loss::Cut => {
                "this `#` starts a comment, so the variable loses the rest of its line; put the value in quotes"
            }
            Loss::Quotes => {
                "the variable loses these quotes, so its JSON is broken; put the whole value in single quotes"
            }
        };
        cx.report(&ENV_VALUE_ALTERED, data.origin_of(range.clone()), message);
    }
    for range in outcome.json.iter().filter(|range| file.unprotected.contains(range)) {
        let message = "the variable loses the quotes in this JSON; pipe it through `toJSON` once more, with no quotes around the action";
        cx.report(&ENV_VALUE_ALTERED, data.origin_of(range.clone()), message);
    }
}

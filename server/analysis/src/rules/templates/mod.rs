//! The options of a template. What is in its `data` is for [`body`] and [`execution`].

pub(super) mod body;
pub(super) mod execution;

use nix::{eval::HOLE, spelling};

use super::{Cx, registry::rules, signals, table::Row};
use crate::job::{
    Duration, View,
    effective::Task,
    runtime::{Variables, leaves_allocation},
    views::{ChangeScript, Template},
};

rules! {
    page = "job-specification/template";

    /// A template's text is either in `data` or in the file that `source` names. Nomad refuses a template with neither.
    NO_TEXT = "template-without-text", Validate, Error, Task {
        bad: r#"templates = [ { destination = "local/motd"; } ];"#,
        good: r#"templates = [ { destination = "local/motd"; data = "hello"; } ];"#,
    }

    /// Nomad accepts a template with both `data` and `source`, and then the client fails the task.
    TWO_TEXTS = "template-data-and-source", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/motd"; data = "hello"; source = "local/motd.tpl"; } ];"#,
        good: r#"templates = [ { destination = "local/motd"; data = "hello"; } ];"#,
    }

    /// `destination` is relative to the task's directory, and `..` may not lead out of the allocation's.
    DESTINATION_ESCAPES = "template-destination-escapes", Validate, Error, Task {
        bad: r#"templates = [ { data = "hello"; destination = "../../motd"; } ];"#,
        good: r#"templates = [ { data = "hello"; destination = "../alloc/motd"; } ];"#,
    }

    /// Two templates of one task cannot write the same file.
    SAME_DESTINATION = "duplicate-template-destination", Validate, Error, Task {
        bad: r#"templates = [ { data = "a"; destination = "local/a"; } { data = "b"; destination = "local/a"; } ];"#,
        good: r#"templates = [ { data = "a"; destination = "local/a"; } { data = "b"; destination = "local/b"; } ];"#,
    }

    /// A running process cannot be given new environment variables, so Nomad refuses to signal it for them.
    SIGNAL_WITH_ENV = "env-template-with-signal", Validate, Error, Task {
        bad: r#"templates = [ { data = "A=1"; destination = "local/env"; env = true; changeMode = "signal"; } ];"#,
        good: r#"templates = [ { data = "A=1"; destination = "local/env"; env = true; changeMode = "restart"; } ];"#,
    }

    /// `perms` is a file mode in octal digits, at most `7777`.
    BAD_PERMS = "template-perms-not-octal", Validate, Error, Task {
        bad: r#"templates = [ { data = "a"; destination = "local/a"; perms = "rw-r--r--"; } ];"#,
        good: r#"templates = [ { data = "a"; destination = "local/a"; perms = "644"; } ];"#,
    }

    /// A template is rendered once its inputs have been still for `wait.min`, and after `wait.max` at the latest.
    WAIT_REVERSED = "template-wait-min-over-max", Validate, Error, Task {
        bad: r#"templates = [ { data = "a"; destination = "local/a"; wait = { min = minute; max = second; }; } ];"#,
        good: r#"templates = [ { data = "a"; destination = "local/a"; wait = { min = second; max = minute; }; } ];"#,
    }

    /// A client fails the task if it does not know a template's `changeSignal`, whatever `changeMode` is. Names start
    /// with `SIG`, and case does not count.
    UNKNOWN_SIGNAL = "unknown-template-signal", Runtime, Error, Task {
        bad: r#"templates = [ { data = "a"; destination = "local/a"; changeMode = "signal"; changeSignal = "HUP"; } ];"#,
        good: r#"templates = [ { data = "a"; destination = "local/a"; changeMode = "signal"; changeSignal = "SIGHUP"; } ];"#,
    }

    /// `source` names a file on the client, which must be in the task's or the shared directory unless the client has
    /// `disable_file_sandbox`. That goes for store paths too. `builtins.readFile` puts a file's text into the job.
    /// Where `agents` describes the clients, they decide, and it is an error.
    SOURCE_OUTSIDE_SANDBOX = "template-source-outside-sandbox", Runtime, Warning, Task {
        bad: r#"templates = [ { source = "/etc/app.tpl"; destination = "local/a"; } ];"#,
        good: r#"templates = [ { source = "local/app.tpl"; destination = "local/a"; } ];"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, variables: &Variables<'a>) {
    for (index, template) in task.templates().iter().enumerate() {
        let template = template.value;
        cx.table(
            &[template],
            &[
                Row::required(Template::destination),
                Row::one_of(Template::change_mode, &["restart", "noop", "signal", "script"]),
                Row::lasts_at_least(Template::splay, Duration::ZERO),
            ],
        );
        not_one_text(cx, template);
        destination_escapes(cx, template);
        same_destination(cx, template, task.templates().iter().take(index).map(|earlier| earlier.value));
        change_mode(cx, template);
        unknown_signal(cx, template);
        bad_perms(cx, template);
        wait_reversed(cx, template);
        source_outside_sandbox(cx, template);
        body::check(cx, task, variables, template);
    }
}

fn not_one_text<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let (data, source) = (template.data().partial().known()?, template.source().partial().known()?);
    match [data, source].map(|text| text.filter(|text| !text.text().is_empty())) {
        [None, None] => {
            let message = "this template has no text; set `data`, or `source` for a file on the client";
            match data.or(source) {
                Some(empty) => cx.report(&NO_TEXT, empty.origin, message),
                None => cx.report_key(&NO_TEXT, template.origin(), message),
            };
        }
        [Some(data), Some(source)]
            if [data, source].iter().all(|text| text.text().contains(|c| c != HOLE)) =>
        {
            let message = "a client fails a template that has both `source` and `data`; remove one";
            cx.report_pair(&TWO_TEXTS, source, data, message);
        }
        _ => {}
    }
    Some(())
}

fn destination_escapes<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let path =
        template.destination().partial().set().filter(|path| leaves_allocation("task", path.text()))?;
    let message = "`destination` leads out of the allocation's directory; write a path under `local/`, `secrets/` or `../alloc/`";
    cx.report(&DESTINATION_ESCAPES, path.origin, message);
    Some(())
}

fn same_destination<'a>(
    cx: &mut Cx<'_, 'a>,
    template: Template<'a>,
    earlier: impl Iterator<Item = Template<'a>>,
) -> Option<()> {
    let path = template.destination().set().filter(|path| !path.is_empty())?;
    let first =
        earlier.filter_map(|other| other.destination().set()).find(|other| other.value == path.value)?;
    let message =
        format!("another template of this task already writes {path}; give each its own `destination`");
    cx.report(&SAME_DESTINATION, path.origin, message).related(first.origin.value, "the other template");
    Some(())
}

fn change_mode<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let mode = template.change_mode().set()?;
    match mode.value {
        "script" if !template.change_script().is_set()? => {
            let message = "`changeMode = \"script\"` needs a `changeScript` with the `command` to run";
            cx.report(&super::table::MISSING_VALUE, mode.origin, message);
        }
        "script" => cx.table(&[template.change_script().inside()], &[Row::required(ChangeScript::command)]),
        "signal" => {
            cx.table(&[template], &[Row::not_empty(Template::change_signal)]);
            let env = template.env().set().filter(|env| env.value)?;
            let fix = cx.respell(mode.origin.value, "signal", "restart");
            let message = "a signal cannot pass on new variables, so `env = true` needs another `changeMode`; write `\"restart\"`";
            cx.report_pair(&SIGNAL_WITH_ENV, mode, env, message).fix(fix);
        }
        _ => {}
    }
    Some(())
}

fn unknown_signal<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let signal =
        template.change_signal().set().filter(|name| !name.is_empty() && !signals::is_signal(name))?;
    let name = format!("SIG{}", signal.to_ascii_uppercase().trim_start_matches("SIG"));
    let meant = Some(&*name)
        .filter(|name| signals::is_signal(name))
        .or_else(|| spelling::closest(&name, signals::SIGNALS.iter().copied()));
    let advice = meant.map_or("a name such as `\"SIGHUP\"`".to_owned(), |meant| format!("`\"{meant}\"`"));
    let fix = meant.and_then(|meant| cx.respell(signal.origin.value, signal.value, meant));
    let message = format!("Nomad knows no signal {signal}, so the task cannot start; write {advice}");
    cx.report(&UNKNOWN_SIGNAL, signal.origin, message).fix(fix);
    Some(())
}

fn bad_perms<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let is_mode =
        |text: &str| !text.starts_with('+') && u16::from_str_radix(text, 8).is_ok_and(|mode| mode <= 0o7777);
    let perms = template.perms().set().filter(|perms| !perms.is_empty() && !is_mode(perms))?;
    let message = format!("`perms` is {perms}, but must be octal digits up to `\"7777\"`, such as `\"644\"`");
    cx.report(&BAD_PERMS, perms.origin, message);
    Some(())
}

fn wait_reversed<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let wait = template.wait().inside();
    let least = wait.min().set()?;
    let most = wait.max().set().filter(|most| most.value < least.value)?;
    cx.report_pair(
        &WAIT_REVERSED,
        least,
        most,
        format!("`wait.min` ({least}) cannot be above `wait.max` ({most})"),
    );
    Some(())
}

/// An absolute path can still get into the allocation through a variable, such as its ID.
pub(super) fn is_outside_sandbox(path: &str) -> bool {
    !path.contains("${") && (path.starts_with('/') || leaves_allocation("task", path))
}

fn source_outside_sandbox<'a>(cx: &mut Cx<'_, 'a>, template: Template<'a>) -> Option<()> {
    let source = template.source().partial().set()?;
    let is_outside = is_outside_sandbox(source.text()) && !cx.knows_clients();
    let message = "a client reads `source` only from the allocation's directory, unless it has `disable_file_sandbox`; write `data = builtins.readFile …;`, or fetch the file with an artifact";
    is_outside.then(|| cx.report(&SOURCE_OUTSIDE_SANDBOX, source.origin, message)).map(drop)
}

//! Jobs, groups and tasks, and the blocks that give a task its resources, files and credentials.

pub(super) mod artifacts;
pub(super) mod credentials;
pub(super) mod groups;
pub(super) mod identities;
pub(super) mod jobs;
pub(super) mod periodic;
pub(super) mod resources;
pub(super) mod tasks;
pub(super) mod volumes;

use nix::spelling;

use super::{
    Cx, Rule,
    registry::rules,
    signals::{SIGNALS, is_signal},
    table::alternatives,
};
use crate::{
    base::{RawFinding, Severity},
    job::{At, Opt, Origin, views::Job},
};

rules! {
    page = "job-specification";

    /// Nomad restricts some names. A job's ID has no space. A task is not called `alloc`, and has no slash in its name.
    /// The names of actions, identities and secrets have at most 128 characters, from a limited set.
    INVALID_NAME = "invalid-name", Validate, Error, Job { bad: r#"id = "my web";"#, good: r#"id = "my-web";"# }

    /// Two groups, tasks, actions or secrets have the same name. A task's secrets include those of its group and its
    /// job. For two identities it is a warning: Nomad accepts them, and one token replaces the other.
    DUPLICATE_NAME = "duplicate-name", Validate, Error, Task {
        bad: r#"action.a.command = "true"; action.b = { name = "a"; command = "false"; };"#,
        good: r#"action.a.command = "true"; action.b.command = "false";"#,
    }

    /// Nomad takes the option and discards it without a word, so the job runs as if it were not there.
    IGNORED_OPTION = "ignored-option", Runtime, Warning, Group {
        bad: "task.server.resources.disk = 1000;",
        good: "ephemeralDisk.size = 1000;",
    }

    /// No client has a signal of this name. A job that names one as `killSignal` or in `vault` is never placed, and an
    /// identity's fails the task when the token is renewed. `killSignal` must also be in upper case.
    NO_SUCH_SIGNAL = "no-such-signal", Runtime, Error, Task { bad: r#"killSignal = "TERM";"#, good: r#"killSignal = "SIGTERM";"# }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    jobs::check(cx, job);
    periodic::check(cx, job);
    for group in job.groups() {
        groups::check(cx, group);
        volumes::check(cx, group);
        resources::check_disk(cx, group);
        for task in group.tasks() {
            tasks::check(cx, task);
            resources::check(cx, task);
            artifacts::check(cx, task);
            super::files::check(cx, task);
            identities::check(cx, task);
            credentials::check(cx, task);
        }
        for sidecar in group.sidecar_tasks() {
            tasks::check_sidecar(cx, sidecar);
            resources::check_sidecar(cx, group, sidecar);
            identities::check_sidecar(cx, sidecar);
        }
        identities::check_services(cx, group.services());
    }
}

fn is_on(option: Opt<'_, bool>) -> Option<At<bool>> {
    option.set().filter(|flag| flag.value)
}

/// Reports each name that an earlier one has. An empty name is another fault.
fn unique_names<'a>(
    cx: &mut Cx<'_, 'a>,
    what: &str,
    severity: Severity,
    names: impl Iterator<Item = Opt<'a, &'a str>>,
) {
    let mut names = names.filter_map(Opt::set).filter(|name| !name.is_empty()).peekable();
    let Some(first) = names.next().filter(|_| names.peek().is_some()) else { return };
    let mut names: Vec<_> = std::iter::once(first).chain(names).collect();
    // A name that is written out is likelier the slip than one that comes from an attribute's.
    names.sort_by_key(|name| (name.value, name.origin.key != name.origin.value));
    for pair in names.windows(2).filter(|pair| pair[0].value == pair[1].value) {
        let message = format!("another {what} is already named {}; rename one of them", pair[1]);
        cx.report(&DUPLICATE_NAME, pair[1].origin, message)
            .related(pair[0].origin.value, "the other one")
            .severity(severity);
    }
}

/// Holds a name to 128 characters that are all `allowed`, which `alphabet` puts into words.
fn restricted_name<'a>(
    cx: &mut Cx<'_, 'a>,
    what: &str,
    name: Opt<'a, &'a str>,
    alphabet: &str,
    allowed: fn(char) -> bool,
) -> Option<()> {
    let name = name.set()?;
    let message = match (name.chars().find(|&c| !allowed(c)), name.chars().count()) {
        (Some(c), _) => {
            let c = spelling::quote_short(&c.to_string());
            format!("the {what} name {name} has `{c}`; use only {alphabet}")
        }
        (None, length @ 129..) => format!("this {what} name has {length} characters, and the limit is 128"),
        _ => return None,
    };
    cx.report(&INVALID_NAME, name.origin, message);
    Some(())
}

fn ignored(cx: &mut Cx<'_, '_>, option: Origin, name: &str, advice: &str) {
    cx.report_key(&IGNORED_OPTION, option, format!("Nomad ignores `{name}`{advice}"));
}

/// Nomad puts a `changeSignal` into upper case, and takes a `killSignal` as it is.
fn signal_exists<'a>(cx: &mut Cx<'_, 'a>, option: Opt<'a, &'a str>) -> Option<()> {
    let signal = option.set().filter(|signal| !signal.is_empty())?;
    let has_wrong_case = option.node().name() == "killSignal" && signal.contains(char::is_lowercase);
    if is_signal(&signal) && !has_wrong_case {
        return None;
    }
    let upper = signal.to_ascii_uppercase();
    let exact = SIGNALS.iter().copied().find(|name| *name == upper || name[3..] == upper);
    let meant = exact.or_else(|| spelling::closest(&upper, SIGNALS.iter().copied()));
    let advice = alternatives(&meant.map_or(vec!["SIGTERM", "SIGINT", "SIGHUP"], |meant| vec![meant]));
    let fix = meant.and_then(|meant| cx.respell(signal.origin.value, &signal, meant));
    let such = if meant.is_some() { "" } else { "one such as " };
    cx.report(
        &NO_SUCH_SIGNAL,
        signal.origin,
        format!("no client has the signal {signal}; write {such}{advice}"),
    )
    .fix(fix);
    Some(())
}

/// Reports a word that is none of `choices`, and offers the closest. For where the consequence needs saying.
fn report_word<'c>(
    cx: &'c mut Cx<'_, '_>,
    rule: &'static Rule,
    word: At<&str>,
    fault: &str,
    choices: &[&str],
) -> &'c mut RawFinding {
    let meant = spelling::closest(&word, choices.iter().copied());
    let fix = meant.and_then(|meant| cx.respell(word.origin.value, &word, meant));
    cx.report(rule, word.origin, format!("{fault}; write {}", alternatives(choices))).fix(fix)
}

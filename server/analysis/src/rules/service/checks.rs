//! A service's health checks, apart from their addresses.

use nix::eval::HOLE;
use rustc_hash::FxHashMap;

use super::{NEEDS_CONSUL, ON_UPDATE, Service, unknown_task, url};
use crate::{
    base::Severity,
    job::{
        At, Duration, Partial, View,
        views::{CheckRestart, ServiceCheck as Check},
    },
    rules::{Cx, registry::rules, table::Row},
};

/// A service with one check, which has the given options and valid timing.
macro_rules! with_check {
    ($options:literal) => {
        concat!(
            r#"services = [ { port = "8080"; checks = [ { "#,
            $options,
            " interval = minute; timeout = second; } ]; } ];"
        )
    };
}

rules! {
    page = "job-specification/check";

    /// Nomad validates a check's `type` in any case, but the client knows it in lower case only. Consul's checks then
    /// fail to register. Nomad's own are run as `tcp`, which is a warning.
    CHECK_TYPE_CASE = "check-type-case", Runtime, Error, Group {
        bad: with_check!(r#"type = "TCP";"#),
        good: with_check!(r#"type = "tcp";"#),
    }

    /// The `path` of an `http` check is the part of a URL after the host, with `%` only in escapes. The scheme is the
    /// check's `protocol`, and the host comes from its port.
    INVALID_CHECK_PATH = "invalid-check-path", Validate, Error, Group {
        bad: with_check!(r#"type = "http"; path = "http://localhost/health";"#),
        good: with_check!(r#"type = "http"; path = "/health";"#),
    }

    /// An `http` check's `protocol` becomes the scheme of its URL. Nomad takes any word, and the check never passes
    /// unless it is `http` or `https`.
    UNKNOWN_CHECK_PROTOCOL = "unknown-check-protocol", Runtime, Error, Group {
        bad: with_check!(r#"type = "http"; path = "/"; protocol = "tcp";"#),
        good: with_check!(r#"type = "http"; path = "/"; protocol = "https";"#),
    }

    /// A check that may take longer than its `interval` delays the next one, so a hanging service is noticed late. Often
    /// the two values are swapped.
    CHECK_TIMEOUT_OVER_INTERVAL = "check-timeout-over-interval", Runtime, Warning, Group {
        bad: r#"services = [ { port = "8080"; checks = [ { type = "tcp"; interval = second; timeout = minute; } ]; } ];"#,
        good: with_check!(r#"type = "tcp";"#),
    }

    /// Thresholds such as `failuresBeforeCritical` are not for script checks, and only `http` and `grpc` checks can be
    /// exposed through a proxy.
    OPTION_NOT_FOR_CHECK_TYPE = "option-not-for-check-type", Validate, Error, Group {
        bad: with_check!(r#"type = "script"; task = "server"; command = "true"; failuresBeforeCritical = 3;"#),
        good: with_check!(r#"type = "tcp"; failuresBeforeCritical = 3;"#),
    }

    /// A check's `notes` can have at most 255 bytes.
    CHECK_NOTES_TOO_LONG = "check-notes-too-long", Validate, Error, Group {
        bad: with_check!(r#"type = "tcp"; notes = lib.concatStrings (lib.replicate 50 "Ask ops. ");"#),
        good: with_check!(r#"type = "tcp"; notes = "Ask ops.";"#),
    }

    /// `checkRestart` would restart the task for a state that `onUpdate` tells a deployment to accept. A check inherits
    /// both from its service.
    CHECK_RESTART_AGAINST_ON_UPDATE = "check-restart-against-on-update", Validate, Error, Group {
        bad: with_check!(r#"type = "tcp"; onUpdate = "ignore_warnings"; checkRestart.limit = 3;"#),
        good: with_check!(r#"type = "tcp"; onUpdate = "ignore_warnings"; checkRestart = { limit = 3; ignoreWarnings = true; };"#),
    }

    /// A script runs inside a task. In a group's service, the check or the service has to say which.
    SCRIPT_CHECK_WITHOUT_TASK = "script-check-without-task", Validate, Error, Group {
        bad: with_check!(r#"type = "script"; command = "true";"#),
        good: with_check!(r#"type = "script"; command = "true"; task = "server";"#),
    }

    /// Nomad discards `advertise` on every check, and `task` on a check of a task's service, which always belongs to
    /// that task.
    CHECK_OPTION_IGNORED = "check-option-ignored", Runtime, Warning, Task {
        bad: r#"services = [ { checks = [ { type = "script"; command = "true"; task = "db"; interval = minute; timeout = second; } ]; } ];"#,
        good: r#"services = [ { checks = [ { type = "script"; command = "true"; interval = minute; timeout = second; } ]; } ];"#,
    }

    /// The checks of a task's service have different names. Those without a `name` all get the same one.
    DUPLICATE_CHECK = "duplicate-check", Validate, Error, Task {
        bad: r#"services = [ { checks = map (command: { type = "script"; inherit command; interval = minute; timeout = second; }) [ "live" "ready" ]; } ];"#,
        good: r#"services = [ { checks = map (name: { type = "script"; inherit name; command = name; interval = minute; timeout = second; }) [ "live" "ready" ]; } ];"#,
    }

    /// Nomad wants a list of values for each header of a check. The legacy dialect of nix-nomad only takes a string, and
    /// emits it as one, so Nomad cannot read the job.
    LEGACY_CHECK_HEADER = "legacy-check-header", Validate, Error, LegacyFile {
        bad: r#"{ time, ... }: { job.web.group.app = { services = [ { port = "80"; checks = [ { type = "http"; path = "/"; header.Host = "web"; interval = time.minute; timeout = time.second; } ]; } ]; task.t = { driver = "exec"; config.command = "true"; }; }; }"#,
        good: r#"{ time, ... }: { job.web.group.app = { services = [ { port = "80"; checks = [ { type = "http"; path = "/"; interval = time.minute; timeout = time.second; } ]; } ]; task.t = { driver = "exec"; config.command = "true"; }; }; }"#,
    }
}

const TYPES: &[&str] = &["http", "tcp", "grpc", "script"];
const CONSUL_TYPES: &[&str] = &["grpc", "script"];
const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) {
    for At { value: check, .. } in service.checks().iter() {
        cx.table(
            &[check],
            &[
                Row::required(Check::r#type),
                Row::required(Check::interval),
                Row::required(Check::timeout),
                Row::lasts_at_least(Check::interval, Duration::seconds(1)),
                Row::lasts_at_least(Check::timeout, Duration::seconds(1)),
                Row::empty_or_one_of(Check::initial_status, &["passing", "warning", "critical"]),
                Row::empty_or_one_of(Check::address_mode, &["host", "driver", "alloc", "alloc_ipv6"]),
                Row::empty_or_one_of(Check::on_update, ON_UPDATE),
            ],
        );
        if let Some(provider) = service.provided_by("nomad") {
            without_consul(cx, service, check, provider);
        } else if service.provided_by("consul").is_some() {
            notes(cx, check);
        }
        by_type(cx, service, check);
        timeout(cx, check);
        restart(cx, service, check);
        task(cx, service, check);
        headers(cx, check);
        if let Some(advertise) = check.advertise().partial().set().filter(|text| !text.text().is_empty()) {
            let message = "Nomad discards `advertise`; choose the check's address with `addressMode`";
            cx.report_key(&CHECK_OPTION_IGNORED, advertise.origin, message);
        }
    }
    if service.owner.is_some() {
        duplicates(cx, service);
    }
}

fn thresholds(check: Check<'_>) -> impl Iterator<Item = (&str, At<i64>)> {
    [check.success_before_passing(), check.failures_before_critical(), check.failures_before_warning()]
        .into_iter()
        .filter_map(|option| Some((option.node().name(), option.set().filter(|count| count.value > 0)?)))
}

fn on_update<'a>(service: Service<'a>, check: Check<'a>) -> Option<At<&'a str>> {
    if check.on_update().as_written().is_blank()? { service.on_update() } else { check.on_update() }.set()
}

fn ignores_warnings<'a>(service: Service<'a>, check: Check<'a>) -> [Option<At<bool>>; 2] {
    [check.check_restart(), service.check_restart()]
        .map(|restart| restart.inside().ignore_warnings().or_default())
}

fn without_consul<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, check: Check<'a>, provider: At<&'a str>) {
    let mut refuse = |what: &str, value: Option<At<()>>, advice: &str| {
        if let Some(value) = value {
            let message =
                format!("{what} needs Consul, and the service's `provider` is `\"nomad\"`; {advice}");
            cx.report(&NEEDS_CONSUL, value.origin, message)
                .related(provider.origin.value, "the provider is set here");
        }
    };
    let word = |value: Option<At<&str>>, word: &str| Some(value.filter(|value| **value == word)?.map(drop));
    let flag = |value: Option<At<bool>>| Some(value.filter(|value| value.value)?.map(drop));
    if let Some(written) = check.r#type().set()
        && let Some(kind) = find_in_any_case(CONSUL_TYPES, *written)
    {
        refuse(&format!("a `{kind}` check"), Some(written.map(drop)), "write `\"http\"` or `\"tcp\"`");
    }
    refuse("`expose`", flag(check.expose().set()), "remove it");
    let on_update = word(on_update(service, check), "ignore_warnings");
    refuse("`\"ignore_warnings\"`", on_update, "write `\"require_healthy\"` or `\"ignore\"`");
    for ignore in ignores_warnings(service, check) {
        refuse("`ignoreWarnings`", flag(ignore), "remove it");
    }
    refuse("a check's `\"driver\"` address", word(check.address_mode().set(), "driver"), "write `\"host\"`");
    let server_name = check.tls_server_name().partial().set().filter(|name| !name.text().is_empty());
    refuse("`tlsServerName`", server_name.map(|name| name.map(drop)), "remove it");
    for (name, count) in thresholds(check) {
        refuse(&format!("`{name}`"), Some(count.map(drop)), "remove it");
    }
    if word(check.r#type().set(), "http").is_some()
        && check.method().set().is_some_and(|method| find_in_any_case(METHODS, *method).is_none())
    {
        cx.table(&[check], &[Row::empty_or_one_of(Check::method, METHODS)]);
    }
}

/// Whether a check of this type cannot run at all with the service's provider.
pub(super) fn lacks_consul(service: Service<'_>, kind: &str) -> bool {
    find_in_any_case(CONSUL_TYPES, kind).is_some() && service.provided_by("nomad").is_some()
}

fn find_in_any_case(words: &[&'static str], written: &str) -> Option<&'static str> {
    words.iter().copied().find(|word| word.eq_ignore_ascii_case(written))
}

fn by_type<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, check: Check<'a>) -> Option<()> {
    let written =
        check.r#type().set().filter(|written| !written.is_empty() && !lacks_consul(service, written))?;
    let Some(kind) = find_in_any_case(TYPES, *written) else {
        let choices = if service.provided_by("nomad").is_some() { &TYPES[..2] } else { TYPES };
        cx.table(&[check], &[Row::one_of(Check::r#type, choices)]);
        return None;
    };
    match kind {
        "http" => {
            path(cx, check);
            protocol(cx, check);
        }
        "script" => cx.table(&[check], &[Row::required(Check::command)]),
        _ => {}
    }
    for (name, count) in thresholds(check).filter(|_| kind == "script" || kind != *written) {
        let message =
            format!("`{name}` is only for the types `\"http\"`, `\"tcp\"` and `\"grpc\"`, not {written}");
        cx.report_pair(&OPTION_NOT_FOR_CHECK_TYPE, count, written, message);
    }
    if let Some(expose) =
        check.expose().set().filter(|expose| expose.value && matches!(kind, "tcp" | "script"))
    {
        let message = format!("`expose` is only for the types `\"http\"` and `\"grpc\"`, not {written}");
        cx.report_pair(&OPTION_NOT_FOR_CHECK_TYPE, expose, written, message);
    }
    if kind != *written {
        let severity =
            if service.provided_by("consul").is_some() { Severity::Error } else { Severity::Warning };
        let fix = cx.respell(written.origin.value, *written, kind);
        let message = format!("the client does not know the check type {written}; write `\"{kind}\"`");
        cx.report(&CHECK_TYPE_CASE, written.origin, message).severity(severity).fix(fix);
    }
    Some(())
}

fn path<'a>(cx: &mut Cx<'_, 'a>, check: Check<'a>) {
    cx.table(&[check], &[Row::required(Check::path)]);
    if let Some((path, fault)) = check.path().set().and_then(|path| Some((path, url::relative_fault(*path)?)))
    {
        cx.report(&INVALID_CHECK_PATH, path.origin, format!("the check's path {path} {fault}"));
    }
}

fn protocol<'a>(cx: &mut Cx<'_, 'a>, check: Check<'a>) -> Option<()> {
    let protocol =
        check.protocol().set().filter(|protocol| !protocol.is_empty() && !protocol.contains("${"))?;
    if find_in_any_case(&["http", "https"], &protocol).is_none() {
        let message = format!(
            "an `http` check cannot speak {protocol}; write `\"http\"` or `\"https\"`, or change its `type`"
        );
        cx.report(&UNKNOWN_CHECK_PROTOCOL, protocol.origin, message);
    }
    Some(())
}

fn notes<'a>(cx: &mut Cx<'_, 'a>, check: Check<'a>) -> Option<()> {
    let notes = check.notes().partial().set()?;
    let length =
        Some(notes.text().split(HOLE).map(str::len).sum::<usize>()).filter(|&length| length > 255)?;
    cx.report(
        &CHECK_NOTES_TOO_LONG,
        notes.origin,
        format!("`notes` has {length} bytes, but can have at most 255"),
    );
    Some(())
}

fn timeout<'a>(cx: &mut Cx<'_, 'a>, check: Check<'a>) -> Option<()> {
    let interval = check.interval().set()?;
    let timeout = check.timeout().set().filter(|timeout| timeout.value > interval.value)?;
    let message =
        format!("`timeout` ({timeout}) is above `interval` ({interval}); lower it, or check less often");
    cx.report_pair(&CHECK_TIMEOUT_OVER_INTERVAL, timeout, interval, message);
    Some(())
}

fn restart<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, check: Check<'a>) -> Option<()> {
    let (own, inherited) = (check.check_restart(), service.check_restart());
    let restart = own.or_inherit(inherited).set()?;
    cx.table(
        &[own.inside(), inherited.inside()],
        &[Row::lasts_at_least(CheckRestart::grace, Duration::ZERO)],
    );
    // Only a positive limit overrides the service's.
    if own.inside().limit().as_written().or_default()?.value <= 0 {
        cx.table(&[*inherited.or_inherit(own).set()?], &[Row::at_least(CheckRestart::limit, 0)]);
    }
    let on_update = on_update(service, check)?;
    let advice = match (*on_update, ignores_warnings(service, check)) {
        ("ignore", _) => "remove one of them",
        ("ignore_warnings", [own, inherited]) if !own?.value && !inherited?.value => {
            "set `checkRestart.ignoreWarnings = true;`"
        }
        _ => return None,
    };
    let message =
        format!("`checkRestart` restarts the task for what `onUpdate` ({on_update}) accepts; {advice}");
    cx.report_pair(&CHECK_RESTART_AGAINST_ON_UPDATE, on_update, restart, message);
    Some(())
}

fn task<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, check: Check<'a>) -> Option<()> {
    let named = check.task().or_default()?;
    match service.owner {
        Some(owner) => {
            owner.name().set().filter(|own| !named.is_empty() && own.value != named.value)?;
            let message = format!(
                "Nomad discards `task` here, so the check belongs to this task, not to {named}; move the service to the group"
            );
            cx.report(&CHECK_OPTION_IGNORED, named.origin, message);
        }
        None if !named.is_empty() => unknown_task(cx, service.group, named, Severity::Error)?,
        None => {
            check.r#type().set().filter(|kind| kind.value == "script" && !lacks_consul(service, kind))?;
            // Connect native finds the service's task, or has its own finding.
            if service.task().is_blank()? && !service.connect().inside().native().or_default()?.value {
                let message = "a script check of a group's service needs `task`, the task to run in";
                cx.report_key(&SCRIPT_CHECK_WITHOUT_TASK, check.origin(), message);
            }
        }
    }
    Some(())
}

fn headers<'a>(cx: &mut Cx<'_, 'a>, check: Check<'a>) -> Option<()> {
    let header = check.header().node();
    header.as_many::<Partial<'a>>().iter().next()?;
    let message = "this nix-nomad emits each header as a string, where Nomad only reads a list; remove `header`, or update nix-nomad";
    cx.report_key(&LEGACY_CHECK_HEADER, header.origin(), message);
    Some(())
}

fn duplicates<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) {
    let mut seen = FxHashMap::default();
    for name in service.checks().iter().filter_map(|check| check.name().or_default()) {
        let Some(first) = seen.insert(name.value, name.origin) else { continue };
        let message = match *name {
            "" => "two checks of a task's service have no `name`, so they get the same one; name them"
                .to_owned(),
            _ => format!("the service already has a check {name}; rename one of them"),
        };
        cx.report_key(&DUPLICATE_CHECK, name.origin, message).related(first.key, "the other one");
    }
}

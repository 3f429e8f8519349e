//! Workload identities, of tasks, of proxies and of services.

use super::{DUPLICATE_NAME, ignored, is_on, restricted_name, signal_exists, unique_names};
use crate::{
    base::Severity,
    job::{
        At, Duration, Many,
        effective::Task,
        views::{Service, SidecarTask, WorkloadIdentity},
    },
    rules::{
        Cx,
        registry::rules,
        table::{MISSING_VALUE, Row},
    },
};

rules! {
    page = "job-specification/identity";

    /// Some options of an identity depend on another: `changeSignal` on `changeMode = "signal"`, `filepath` on `file`,
    /// and `ttl` on a `name`, since the default identity cannot expire.
    IDENTITY_OPTION_UNUSABLE = "identity-option-unusable", Validate, Error, Task {
        bad: r#"identities = [ { filepath = "local/token"; } ];"#,
        good: r#"identities = [ { filepath = "local/token"; file = true; } ];"#,
    }

    /// A token is safest when it is good for one audience and expires. Nomad warns of a named identity that has no
    /// `aud`, several, or no `ttl`.
    INSECURE_IDENTITY = "insecure-identity", Validate, Warning, Task {
        bad: r#"identities = [ { name = "api"; aud = [ "api.example.com" ]; } ];"#,
        good: r#"identities = [ { name = "api"; aud = [ "api.example.com" ]; ttl = hour; } ];"#,
    }

    /// A running task's environment cannot change, so a token that is passed there goes stale unless the task restarts.
    IDENTITY_ENV_WITHOUT_RESTART = "identity-env-without-restart", Validate, Warning, Task {
        bad: r#"identities = [ { name = "api"; aud = [ "api" ]; ttl = hour; env = true; } ];"#,
        good: r#"identities = [ { name = "api"; aud = [ "api" ]; ttl = hour; env = true; changeMode = "restart"; } ];"#,
    }

    /// An identity named `vault_<cluster>` is for logging in to Vault, which Nomad does only for a task with `vault`.
    VAULT_IDENTITY_WITHOUT_VAULT = "vault-identity-without-vault", Validate, Warning, Task {
        bad: r#"identities = [ { name = "vault_default"; aud = [ "vault.io" ]; ttl = hour; } ];"#,
        good: r#"identities = [ { name = "vault_default"; aud = [ "vault.io" ]; ttl = hour; } ]; vault = { };"#,
    }
}

type Identity<'a> = At<WorkloadIdentity<'a>>;

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) {
    task.identity().set().and_then(|identity| validate(cx, identity));
    listed(cx, task.identities(), task.effective_vault().is_set());
    // The current dialect throws on this by itself.
    if cx.flavor.schema.dialect() == schema::Dialect::Legacy {
        one_default(cx, task.identities());
    }
    check_services(cx, task.services());
}

pub(super) fn check_sidecar<'a>(cx: &mut Cx<'_, 'a>, sidecar: SidecarTask<'a>) {
    listed(cx, sidecar.identities(), Some(false));
    one_default(cx, sidecar.identities());
}

/// Nomad holds a service's identity to few of the rules for a task's, but it must have an audience.
pub(super) fn check_services<'a>(cx: &mut Cx<'_, 'a>, services: Many<'a, Service<'a>>) {
    for service in services.iter() {
        let Some(identity) = service.identity().set() else { continue };
        if identity.aud().partial().is_empty() == Some(true) {
            let message = "a service's identity needs an audience, such as `aud = [ \"consul.io\" ];`";
            cx.report_key(&MISSING_VALUE, identity.origin, message);
        }
        // Nomad names the identity of a Consul service itself.
        let provider = service.provider().or_default().map(|name| name.value);
        if provider == Some("nomad") {
            cx.table(&[*identity], &[Row::required(WorkloadIdentity::name)]);
        }
        if provider == Some("consul") || is_default(identity) == Some(false) {
            expiry(cx, identity);
        }
        several_audiences(cx, identity);
        stale_environment(cx, identity);
    }
}

fn is_default(identity: Identity<'_>) -> Option<bool> {
    Some(*identity.name().as_written().or_default()? == "default")
}

fn listed<'a>(cx: &mut Cx<'_, 'a>, identities: Many<'a, WorkloadIdentity<'a>>, has_vault: Option<bool>) {
    for identity in identities.iter() {
        validate(cx, identity);
    }
    let named = identities.iter().filter(|&identity| is_default(identity) == Some(false));
    unique_names(
        cx,
        "identity of the task",
        Severity::Warning,
        named.clone().map(|identity| identity.name()),
    );
    for identity in named {
        if identity.aud().partial().is_empty() == Some(true) {
            let message =
                "without `aud`, any service may accept this identity's token; name the one that it is for";
            cx.report_key(&INSECURE_IDENTITY, identity.origin, message);
        }
        expiry(cx, identity);
        several_audiences(cx, identity);
        stale_environment(cx, identity);
        if let Some(name) =
            identity.name().set().filter(|name| name.starts_with("vault_") && has_vault == Some(false))
        {
            let message = format!(
                "the identity {name} is for Vault, but the task has no `vault`; add `vault = {{ }};`"
            );
            cx.report(&VAULT_IDENTITY_WITHOUT_VAULT, name.origin, message);
        }
    }
}

fn one_default<'a>(cx: &mut Cx<'_, 'a>, identities: Many<'a, WorkloadIdentity<'a>>) {
    for other in identities.iter().filter(|&identity| is_default(identity) == Some(true)).skip(1) {
        let message = "there is a default identity already; merge the two, or give this one a `name`";
        cx.report_key(&DUPLICATE_NAME, other.origin, message);
    }
}

fn validate<'a>(cx: &mut Cx<'_, 'a>, identity: Identity<'a>) -> Option<()> {
    cx.table(
        &[*identity],
        &[
            Row::empty_or_one_of(WorkloadIdentity::change_mode, &["noop", "restart", "signal"]),
            Row::lasts_at_least(WorkloadIdentity::ttl, Duration::ZERO),
        ],
    );
    restricted_name(cx, "identity", identity.name(), "letters, digits, `-` and `_`", |c| {
        c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
    });
    change_signal(cx, identity);
    filepath(cx, identity);
    let mut audiences = identity.aud().partial().iter();
    if !is_default(identity)? {
        for empty in audiences.filter(|audience| audience.text().is_empty()) {
            cx.report(
                &MISSING_VALUE,
                empty.origin,
                "an audience cannot be empty; name the service that the token is for",
            );
        }
        return Some(());
    }
    if audiences.any(|audience| !audience.has_holes() && audience.text() != "nomadproject.io") {
        ignored(
            cx,
            identity.aud().node().origin(),
            "aud",
            " in the default identity; give this one a `name`",
        );
    }
    let ttl = identity.ttl().set().filter(|ttl| ttl.value > Duration::ZERO)?;
    let message = "the default identity cannot expire; remove `ttl`, or give this one a `name`";
    cx.report(&IDENTITY_OPTION_UNUSABLE, ttl.origin, message);
    Some(())
}

fn change_signal<'a>(cx: &mut Cx<'_, 'a>, identity: Identity<'a>) -> Option<()> {
    let (mode, signal) = (identity.change_mode().or_default()?, identity.change_signal().or_default()?);
    match (*mode, *signal) {
        ("signal", "") => {
            let message = "`changeMode = \"signal\"` needs a `changeSignal`, such as `\"SIGHUP\"`";
            let fix =
                cx.add_binding(identity.origin.value, Some(mode.origin.key), "changeSignal = \"SIGHUP\";");
            cx.report_pair(&MISSING_VALUE, signal, mode, message).fix(fix.filter(|_| signal.is_default));
        }
        ("signal", _) => drop(signal_exists(cx, identity.change_signal())),
        (_, "") => {}
        _ => {
            let message = format!("`changeSignal` needs `changeMode = \"signal\";`, and the mode is {mode}");
            cx.report_pair(&IDENTITY_OPTION_UNUSABLE, signal, mode, message);
        }
    }
    Some(())
}

fn filepath<'a>(cx: &mut Cx<'_, 'a>, identity: Identity<'a>) -> Option<()> {
    let path = identity.filepath().partial().set().filter(|path| !path.text().is_empty())?;
    let file = identity.file().or_default().filter(|file| !file.value)?;
    let fix = cx.add_binding(identity.origin.value, Some(path.origin.key), "file = true;");
    cx.report_pair(&IDENTITY_OPTION_UNUSABLE, path, file, "`filepath` needs `file = true;`")
        .fix(fix.filter(|_| file.is_default));
    Some(())
}

fn expiry<'a>(cx: &mut Cx<'_, 'a>, identity: Identity<'a>) -> Option<()> {
    let ttl = identity.ttl().or_default().filter(|ttl| ttl.value == Duration::ZERO)?;
    cx.report(
        &INSECURE_IDENTITY,
        ttl.origin,
        "this identity's token never expires; give it a `ttl`, such as one hour",
    );
    Some(())
}

fn several_audiences<'a>(cx: &mut Cx<'_, 'a>, identity: Identity<'a>) {
    if identity.aud().partial().iter().nth(1).is_some() {
        let message = "each of these audiences can pass the token to the others; use one identity for each";
        cx.report_key(&INSECURE_IDENTITY, identity.aud().node().origin(), message);
    }
}

fn stale_environment<'a>(cx: &mut Cx<'_, 'a>, identity: Identity<'a>) -> Option<()> {
    let env = is_on(identity.env())?;
    let mode = identity.change_mode().or("").filter(|mode| mode.value != "restart")?;
    let fix = cx.add_binding(identity.origin.value, Some(env.origin.key), "changeMode = \"restart\";");
    let message = "a renewed token reaches the environment only with `changeMode = \"restart\";`";
    cx.report_pair(&IDENTITY_ENV_WITHOUT_RESTART, env, mode, message).fix(fix.filter(|_| mode.is_default));
    Some(())
}

//! A service's name: a DNS label before and after interpolation, and registered once.

use nix::spelling;
use rustc_hash::FxHashMap;

use super::Service;
use crate::{
    base::Severity,
    job::effective::{Group, service_names::substitute},
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-specification/service#name";

    /// A service's name is a DNS label: at most 63 letters, digits and dashes, with no dash at either end. Without a
    /// `name`, it is made of the names of the job, the group and the task.
    INVALID_SERVICE_NAME = "invalid-service-name", Validate, Error, Group {
        bad: r#"services = [ { name = "web_app"; } ];"#,
        good: r#"services = [ { name = "web-app"; } ];"#,
    }

    /// The client checks the name of a task's service again once its variables are replaced, and fails the task if it is
    /// no DNS label. A group's service is registered anyway, under a name that is not meant for DNS, which is a warning.
    INVALID_INTERPOLATED_SERVICE_NAME = "invalid-interpolated-service-name", Runtime, Error, Task {
        bad: r#"meta.role = "read_only"; services = [ { name = "db-\${NOMAD_META_role}"; } ];"#,
        good: r#"meta.role = "read-only"; services = [ { name = "db-\${NOMAD_META_role}"; } ];"#,
    }

    /// Two services of one group, or of one task, have the same name and the same port.
    DUPLICATE_SERVICE = "duplicate-service", Validate, Error, Group {
        bad: r#"services = [ { name = "web"; } { name = "web"; } ];"#,
        good: r#"services = [ { name = "web"; } { name = "admin"; } ];"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>) -> Option<()> {
    let (group, written) = (service.group, service.name().or_if_empty("")?);
    let name = match has_proxy(service)? {
        true => group.connect_name(*service)?,
        false => group.service_name(*service, service.owner)?,
    };
    // Nomad measures a variable as the placeholder that it puts there.
    if let Some(fault) = label_fault(&substitute(&name, |_| Some(Some("ENV-VAR".into())))?) {
        let shown = spelling::quote_short(&name);
        if written.is_default {
            let message = format!("the service's default name `{shown}` {fault}; give it a `name`");
            cx.report_key(&INVALID_SERVICE_NAME, written.origin, message);
        } else {
            let dashed = written.replace(['_', '.', ' '], "-");
            let fix =
                label_fault(&dashed).is_none().then(|| cx.respell(written.origin.value, *written, &dashed));
            cx.report(&INVALID_SERVICE_NAME, written.origin, format!("the service name `{shown}` {fault}"))
                .fix(fix.flatten());
        }
        return Some(());
    }
    let name = substitute(&name, |variable| {
        // A dispatch can replace `meta`.
        let is_open =
            variable.starts_with("NOMAD_META_") && group.job.parameterized().as_written().is_set()?;
        Some(Some(group.job_variable(variable, service.owner)?.filter(|_| !is_open).unwrap_or("x").into()))
    })?;
    let fault = label_fault(&name)?;
    let message = format!("at run time this name becomes `{}`, which {fault}", spelling::quote_short(&name));
    let severity = if service.owner.is_some() { Severity::Error } else { Severity::Warning };
    cx.report(&INVALID_INTERPOLATED_SERVICE_NAME, written.origin, message).severity(severity);
    Some(())
}

fn has_proxy(service: Service<'_>) -> Option<bool> {
    let connect = service.connect().inside();
    Some(
        service.owner.is_none()
            && (connect.sidecar_service().as_written().is_set()?
                || connect.gateway().as_written().is_set()?),
    )
}

fn label_fault(name: &str) -> Option<String> {
    if let Some(other) = name.chars().find(|&c| !c.is_ascii_alphanumeric() && c != '-') {
        Some(format!("has `{}`, but can only have letters, digits and `-`", other.escape_debug()))
    } else if name.is_empty() || name.starts_with('-') || name.ends_with('-') {
        Some("must start and end with a letter or a digit".to_owned())
    } else {
        (name.len() > 63).then(|| format!("has {} characters, but can have at most 63", name.len()))
    }
}

pub(super) fn duplicates<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    if Service::all_in(group).nth(1).is_none() {
        return;
    }
    let identity = |service: Service<'a>| {
        let (name, port) =
            (group.service_name(*service, service.owner)?, service.port().as_written().or_default()?.value);
        Some(match service.owner {
            // In a task, Nomad compares the two run together.
            Some(task) => (Some(task.name().set()?.value), format!("{name}{port}"), ""),
            None => (None, name.into_owned(), port),
        })
    };
    let mut seen = FxHashMap::default();
    for service in Service::all_in(group) {
        let origin = service.name().node().origin();
        if let Some(first) = identity(service).and_then(|identity| seen.insert(identity, origin)) {
            let message = "another service has the same `name` and `port`; rename one, or merge them";
            cx.report_key(&DUPLICATE_SERVICE, origin, message).related(first.key, "the other one");
        }
    }
}

//! The Nomad variables that a task's identity can read without an ACL policy.

use nix::{Span, spelling};

use super::VARIABLE_NEEDS_POLICY;
use crate::{
    job::{
        Origin,
        effective::Task,
        runtime::template::{self, Inputs},
    },
    rules::{Cx, driver::is_fixed},
};

/// A list leaves out what it may not show, and does not fail.
const READS: [&str; 2] = ["nomadVar", "nomadVarExists"];

/// `acl` is where an agent turns ACLs on.
pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, acl: Span) -> Option<()> {
    let reads = Some(reads(task)).filter(|reads| !reads.is_empty())?;
    let job = task.group.job;
    let names = [job.id().or_inherit(job.name()).set()?, task.group.name().set()?, task.name().set()?];
    let grants = &cx.agents.grants;
    (!grants.may_cover_any && !grants.jobs.contains(*names[0])).then_some(())?;
    let mut own = vec!["nomad/jobs".to_owned()];
    for name in names {
        own.push(format!("{}/{}", own.last()?, *name));
    }
    for Read { path, namespace, origin } in reads {
        let is_elsewhere =
            |wanted: &String| job.namespace().or_if_empty("default").is_some_and(|own| *own != wanted);
        let fault = match namespace.filter(is_elsewhere) {
            Some(_) => "lies in another namespace",
            None if own.contains(&path) => continue,
            None => "is not one of the task's own",
        };
        let meant = spelling::closest(&path, own.iter().map(String::as_str)).unwrap_or(&own[1]);
        let message = format!(
            "the variable `{}` {fault}, so with ACLs on the task can read it only through a policy; keep it at `{}`, or attach one with `nomad acl policy apply -job`",
            spelling::quote_short(&path),
            spelling::quote_short(meant)
        );
        cx.report(&VARIABLE_NEEDS_POLICY, origin, message).related_in_private(acl, "ACLs are turned on here");
    }
    Some(())
}

struct Read {
    path: String,
    namespace: Option<String>,
    origin: Origin,
}

/// Those of the task's templates and `secret` blocks whose paths are known.
fn reads(task: Task<'_>) -> Vec<Read> {
    let mut reads = Vec::new();
    for (data, parsed) in task.templates().iter().filter_map(|it| template::of(*it)) {
        if parsed.fault.is_some() || !parsed.calls.iter().any(|call| READS.contains(&call.name)) {
            continue;
        }
        for call in parsed.run(Inputs { watched: &READS, ..Inputs::default() }).calls {
            let query = call.argument.as_deref().unwrap_or_default().trim();
            let (path, scope) = query.split_once('@').unwrap_or((query, ""));
            let namespace = scope.split('.').next().filter(|name| !name.is_empty()).map(str::to_owned);
            reads.push(Read {
                path: path.trim_matches('/').to_owned(),
                namespace,
                origin: data.origin_of(call.range),
            });
        }
    }
    let secrets = task.secret_scopes().into_iter().flat_map(|secrets| secrets.iter());
    reads.extend(secrets.filter_map(|secret| {
        secret.provider().set().filter(|provider| **provider == "nomad")?;
        let path = secret.path().written_text()?;
        let namespace = secret.config().node().get("namespace").as_opt::<&str>().written_text();
        let namespace =
            namespace.filter(|name| !name.is_empty() && is_fixed(name)).map(|name| name.value.to_owned());
        Some(Read { path: path.trim_matches('/').to_owned(), namespace, origin: path.origin })
    }));
    reads.retain(|read| !read.path.is_empty() && is_fixed(&read.path));
    reads
}

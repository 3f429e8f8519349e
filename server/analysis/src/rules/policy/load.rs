//! Reads the policies that the settings' files declare.

use nix::{
    Fault, FileId, Problem, Span,
    eval::{Attr, Attrs, Eval, Kind, Res, Stop, Thunk, Value},
    syntax::ir::Lambda,
};

use super::{LEVELS, POLICY_KEYS, Part, Policies, Policy, Subject};
use crate::{
    base::{RawFinding, settings::PolicyFile},
    rules::{BAD_POLICY, table::alternatives},
};

impl<'a> Policies<'a> {
    /// The policies of all the named `configurations`. The mistakes in the `files` go to `findings`.
    pub(crate) fn load(
        ev: &Eval<'a>,
        files: &[PolicyFile],
        configurations: &[&'a str],
        findings: &mut Vec<RawFinding>,
    ) -> Policies<'a> {
        let mut policies = Vec::new();
        for PolicyFile { path, named_at, is_inherited } in files {
            ev.reset_budget();
            let loaded = ev.import_lazily(ev.alloc_str(path), *named_at).and_then(|(source, value)| {
                findings.extend(source.lowered().problems.iter().map(|problem| mistake(problem.clone())));
                Ok((source.id, ev.force(value)?))
            });
            let Ok((file, value)) = loaded.map_err(|stop| findings.push(stopped(stop, *named_at))) else {
                continue;
            };
            let readers = match value.kind {
                Kind::Lambda(lambda, _) if takes(lambda, "configuration") => {
                    configurations.iter().copied().map(Some).collect()
                }
                _ => vec![None],
            };
            for configuration in readers {
                ev.reset_budget();
                let written = called(ev, value, configuration);
                for attr in
                    written.map_err(|stop| findings.push(stopped(stop, *named_at))).unwrap_or_default()
                {
                    match declared(ev, attr, file, configuration) {
                        Ok(policy) => policies.extend((policy.is_hard() || !is_inherited).then_some(policy)),
                        Err(stop) => findings.push(stopped(stop, attr.key.or(*named_at))),
                    }
                }
            }
        }
        Policies { all: ev.alloc_slice(policies), ..Policies::default() }
    }
}

fn takes(lambda: &Lambda, argument: &str) -> bool {
    lambda.pattern.is_none() || lambda.formals().iter().any(|formal| &*formal.name == argument)
}

/// The attributes of a file that is a set, or a function that gives one.
fn called<'a>(
    ev: &Eval<'a>,
    mut value: Value<'a>,
    configuration: Option<&'a str>,
) -> Res<'a, &'a [Attr<'a>]> {
    if let Kind::Lambda(lambda, _) = value.kind {
        let time = crate::job::time(ev);
        let offered =
            [("lib", ev.lib()), ("nix-nomad", ev.ready(ev.record([("time", time)]))), ("time", time)];
        let configuration = configuration.map(|name| ("configuration", ev.ready(ev.borrowed_string(name))));
        let taken = offered.into_iter().chain(configuration).filter(|(name, _)| takes(lambda, name));
        value = ev.call(value, ev.ready(ev.record(taken)), Span::NONE)?;
    }
    ev.as_attrs(value, value.span)?.closed()
}

fn declared<'a>(
    ev: &Eval<'a>,
    attr: &Attr<'a>,
    file: FileId,
    configuration: Option<&'a str>,
) -> Res<'a, Policy<'a>> {
    let parts = parts(ev, attr.value, attr.key, &POLICY_KEYS)?;
    let level = ev.force(parts("level")?)?;
    let Some(level) = level.as_text().filter(|level| LEVELS.contains(level)) else {
        let message = format!("`level` cannot be {level}; write {}", alternatives(&LEVELS));
        return Err(ev.error(Fault::BadOperand, level.span, message));
    };
    let written = ev.attrs(attr.value)?;
    let (subject, check, wanted) = match (written.get("check"), written.get("checkAll")) {
        (Some(check), None) => (Subject::EachJob, check, "a function from the job to a list of assertions"),
        (None, Some(check)) => {
            (Subject::AllJobs, check, "a function from the set of jobs to a list of assertions")
        }
        (Some(_), Some(second)) => {
            let message =
                "a policy has either `check` or `checkAll`; move one of them to a policy of its own";
            return Err(ev.error(Fault::BadOperand, second.key.or(attr.key), message));
        }
        (None, None) => {
            written.closed()?;
            let message = "this needs a `check` for each job, or a `checkAll` for all jobs together";
            return Err(ev.error(Fault::MissingOption, attr.key, message));
        }
    };
    let check = ev.force(check.value)?;
    if !check.is_callable() {
        return Err(ev.expected(wanted, check, check.span));
    }
    Ok(Policy {
        name: attr.name,
        level,
        subject,
        check: ev.ready(check),
        span: attr.key,
        file,
        configuration,
    })
}

/// Checks the names in a set, and gives access to its attributes.
pub(super) fn parts<'e, 'a>(
    ev: &'e Eval<'a>,
    set: Thunk<'a>,
    span: Span,
    keys: &[Part],
) -> Res<'a, impl Fn(&str) -> Res<'a, Thunk<'a>> + use<'e, 'a>> {
    let value = ev.force(set)?;
    let attrs: &Attrs<'a> = ev.as_attrs(value, value.span.or(span))?;
    let known = || keys.iter().map(|key| key.name);
    if let Some(extra) = attrs.entries.iter().find(|attr| known().all(|name| name != attr.name)) {
        let message = format!(
            "`{}` is not known here, where `{}` are",
            extra.name,
            known().collect::<Vec<_>>().join("`, `")
        );
        return Err(ev.fail(
            Problem::new(Fault::UnknownOption, extra.key.or(span), message).suggest(extra.name, known()),
        ));
    }
    for Part { name, .. } in keys.iter().filter(|key| key.is_required) {
        if attrs.lookup(name)?.is_none() {
            return Err(ev.error(
                Fault::MissingOption,
                span.or(value.span),
                format!("this needs a `{name}`"),
            ));
        }
    }
    Ok(move |name: &str| Ok(attrs.lookup(name)?.map_or(ev.null(), |attr| attr.value)))
}

pub(super) fn stopped(stop: Stop<'_>, span: Span) -> RawFinding {
    mistake(match stop.or_at(span) {
        Stop::Failed(failure) => failure.to_problem(),
        Stop::Limit(limit, at) => Problem::new(Fault::Limit, at, limit.to_string()),
        Stop::Unknown(why) => Problem::new(
            Fault::BadOperand,
            why.span.or(span),
            format!("which policies there are cannot depend on {why}"),
        ),
    })
}

/// Nothing silences it, since the policy is not being applied.
fn mistake(problem: Problem) -> RawFinding {
    RawFinding {
        related: problem.related,
        is_mandatory: true,
        ..BAD_POLICY.at(problem.span, problem.message)
    }
}

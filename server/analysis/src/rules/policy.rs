//! A platform team's own rules, written in Nix.

use nix::{
    Fault, FileId, Problem, Span,
    eval::{Attr, Attrs, Eval, HOLE, Kind, Res, Stop, Thunk, Value},
};

use super::{BAD_POLICY, Cx};
use crate::{
    Severity,
    finding::Draft,
    job::{Origin, View, views::Job},
};

pub(crate) const CODE_PREFIX: &str = "policy/";

/// Marks the related place that is the job's name, in a finding that lies in another file.
pub(crate) const IN_JOB: &str = "in this job";

const LEVELS: [&str; 3] = ["advisory", "soft-mandatory", "hard-mandatory"];

#[derive(Clone, Copy)]
pub(crate) struct Policy<'a> {
    name: &'a str,
    level: &'a str,
    check: Thunk<'a>,
    /// Where its name is written.
    span: Span,
    file: FileId,
}

impl Policy<'_> {
    fn is_hard(&self) -> bool {
        self.level == "hard-mandatory"
    }
}

/// The policies in `files`, each of which comes with the place that names it. Their mistakes go to `findings`.
pub(crate) fn load<'a>(
    ev: &Eval<'a>,
    files: &[(String, Span)],
    findings: &mut Vec<Draft>,
) -> Vec<Policy<'a>> {
    let mut policies = Vec::new();
    for (path, named_at) in files {
        ev.refuel();
        let loaded = ev.import_lazily(ev.alloc_str(path), *named_at).and_then(|(source, value)| {
            findings.extend(source.lowered().problems.iter().map(|problem| mistake(problem.clone())));
            Ok((source.id, called(ev, value)?))
        });
        match loaded {
            Ok((file, written)) => {
                for attr in written {
                    match declared(ev, attr, file) {
                        Ok(policy) => policies.push(policy),
                        Err(stop) => findings.push(stopped(stop, attr.key.or(*named_at))),
                    }
                }
            }
            Err(stop) => findings.push(stopped(stop, *named_at)),
        }
    }
    policies
}

/// The attributes of a file that is a set, or a function of `lib` and `time` that gives one.
fn called<'a>(ev: &Eval<'a>, file: Thunk<'a>) -> Res<'a, &'a [Attr<'a>]> {
    let mut value = ev.force(file)?;
    if let Kind::Lambda(lambda, _) = value.kind {
        let time = crate::project::time(ev);
        let offered =
            [("lib", ev.lib()), ("nix-nomad", ev.ready(ev.record([("time", time)]))), ("time", time)];
        let is_taken = |name: &str| {
            lambda.pattern.is_none() || lambda.formals().iter().any(|formal| &*formal.name == name)
        };
        value = ev.call(
            value,
            ev.ready(ev.record(offered.into_iter().filter(|(name, _)| is_taken(name)))),
            Span::NONE,
        )?;
    }
    ev.as_attrs(value, value.span)?.closed()
}

fn declared<'a>(ev: &Eval<'a>, attr: &Attr<'a>, file: FileId) -> Res<'a, Policy<'a>> {
    let parts = parts(ev, attr.value, attr.key, &["level", "check"], &["description"])?;
    let level = ev.force(parts("level")?)?;
    let Some(level) = level.as_text().filter(|level| LEVELS.contains(level)) else {
        let message = format!("`level` cannot be {level}; write {}", super::table::alternatives(&LEVELS));
        return Err(ev.error(Fault::BadOperand, level.span, message));
    };
    let check = ev.force(parts("check")?)?;
    if !check.is_callable() {
        return Err(ev.expected("a function from the job to a list of assertions", check, check.span));
    }
    Ok(Policy { name: attr.name, level, check: ev.ready(check), span: attr.key, file })
}

/// Checks the names in a set, and gives access to its attributes.
fn parts<'e, 'a>(
    ev: &'e Eval<'a>,
    set: Thunk<'a>,
    span: Span,
    required: &[&str],
    optional: &[&str],
) -> Res<'a, impl Fn(&str) -> Res<'a, Thunk<'a>> + use<'e, 'a>> {
    let value = ev.force(set)?;
    let attrs: &Attrs<'a> = ev.as_attrs(value, value.span.or(span))?;
    let known = || required.iter().chain(optional).copied();
    if let Some(stray) = attrs.entries.iter().find(|attr| known().all(|name| name != attr.name)) {
        let message = format!(
            "`{}` is not known here, where `{}` are",
            stray.name,
            known().collect::<Vec<_>>().join("`, `")
        );
        return Err(ev.fail(
            Problem::new(Fault::UnknownOption, stray.key.or(span), message).suggest(stray.name, known()),
        ));
    }
    for name in required {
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

pub(crate) fn check<'a>(cx: &mut Cx<'_, 'a>, policies: &[Policy<'a>], job: Job<'a>) {
    let (ev, node) = (cx.ev, job.node());
    for policy in policies {
        let Some(value) = node.value() else { return };
        let list = ev
            .apply(policy.check, &[ev.ready(value)], policy.span)
            .and_then(|list| ev.as_list(list, list.span));
        let Some(assertions) = decided(cx, policy, job, list) else { continue };
        node.known(assertions.closed());
        for &assertion in assertions.items {
            let verdict = assert(cx, policy, job, assertion);
            decided(cx, policy, job, verdict);
        }
    }
}

/// An unknown result leaves the job incomplete, and a failure is the policy's own mistake.
fn decided<'a, T>(cx: &mut Cx<'_, 'a>, policy: &Policy<'a>, job: Job<'a>, result: Res<'a, T>) -> Option<T> {
    match result {
        Err(stop @ (Stop::Failed(_) | Stop::Limit(..))) => {
            cx.push(stopped(stop, policy.span)).related(job.origin().key, "while checking this job");
            None
        }
        // That error may be silenced, which must not silence the policy too.
        Err(Stop::Unknown(why)) if !why.is_outside() && policy.is_hard() => {
            job.node().known(Err(cx.ev.outside(&why.to_string(), why.span)))
        }
        result => job.node().known(result),
    }
}

fn assert<'a>(cx: &mut Cx<'_, 'a>, policy: &Policy<'a>, job: Job<'a>, assertion: Thunk<'a>) -> Res<'a, ()> {
    let ev = cx.ev;
    let parts = parts(ev, assertion, assertion.span(), &["assertion", "message"], &["at"])?;
    if ev.bool(parts("assertion")?)? {
        return Ok(());
    }
    // The job is at fault even if the policy then fails to say how or where.
    let message = ev.force(parts("message")?).and_then(|message| ev.as_str(message, message.span));
    let message = decided(cx, policy, job, message.map(|message| message.text.replace(HOLE, "…")));
    let at = ev
        .force(parts("at")?)
        .or_else(|stop| if matches!(stop, Stop::Unknown(_)) { Ok(Value::NULL) } else { Err(stop) });
    let at = decided(cx, policy, job, at).filter(|at| !at.is_null() && at.span.file != policy.file);
    let Origin { key: name, .. } = job.origin();

    let mut draft = BAD_POLICY.at(
        at.map_or(name, |at| at.span.or(name)),
        message.unwrap_or_else(|| "the job breaks this policy".to_owned()),
    );
    draft.code = format!("{CODE_PREFIX}{}", policy.name).into();
    draft.severity = if policy.level == "advisory" { Severity::Warning } else { Severity::Error };
    draft.is_mandatory = policy.is_hard();
    let finding = cx.push(draft).related(policy.span, format!("the {} policy", policy.level));
    if finding.at.file != name.file {
        finding.related(name, IN_JOB);
    }
    Ok(())
}

fn stopped(stop: Stop<'_>, span: Span) -> Draft {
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
fn mistake(problem: Problem) -> Draft {
    Draft { related: problem.related, is_mandatory: true, ..BAD_POLICY.at(problem.span, problem.message) }
}

//! A platform team's own rules, written in Nix.

use nix::{
    Fault, FileId, Problem, Span,
    eval::{Attr, Attrs, Eval, HOLE, Kind, Res, Stop, Thunk, Unknown, Value},
};

use super::{BAD_POLICY, Cx, Stage};
use crate::{
    base::{RawFinding, Severity, settings::PolicyFile},
    job::{Origin, View, views::Job},
};

pub(crate) const CODE_PREFIX: &str = "policy/";

const LEVELS: [&str; 3] = ["advisory", "soft-mandatory", "hard-mandatory"];

#[derive(Clone, Copy)]
struct Policy<'a> {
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

    fn finding(&self, at: Span, message: String) -> RawFinding {
        let mut finding = RawFinding {
            code: format!("{CODE_PREFIX}{}", self.name).into(),
            severity: if self.level == "advisory" { Severity::Warning } else { Severity::Error },
            is_mandatory: self.is_hard(),
            ..BAD_POLICY.at(at, message)
        };
        finding.related(self.span, format!("the {} policy", self.level));
        finding
    }
}

/// All the policies of a project.
#[derive(Clone, Copy, Default)]
pub(crate) struct Policies<'a> {
    all: &'a [Policy<'a>],
    /// Whether a hard-mandatory one may stay undecided.
    is_lenient: bool,
}

/// A hard-mandatory policy that a job neither passes nor breaks.
pub(crate) struct Undecided<'a> {
    policy: &'a Policy<'a>,
    pub(crate) why: &'a Unknown<'a>,
}

impl<'a> Policies<'a> {
    /// The mistakes in the `files` go to `findings`.
    pub(crate) fn load(ev: &Eval<'a>, files: &[PolicyFile], findings: &mut Vec<RawFinding>) -> Policies<'a> {
        let mut policies = Vec::new();
        for PolicyFile { path, named_at, is_inherited } in files {
            ev.reset_budget();
            let loaded = ev.import_lazily(ev.alloc_str(path), *named_at).and_then(|(source, value)| {
                findings.extend(source.lowered().problems.iter().map(|problem| mistake(problem.clone())));
                Ok((source.id, called(ev, value)?))
            });
            let (file, written) = match loaded {
                Ok(loaded) => loaded,
                Err(stop) => {
                    findings.push(stopped(stop, *named_at));
                    continue;
                }
            };
            for attr in written {
                match declared(ev, attr, file) {
                    Ok(policy) => policies.extend((policy.is_hard() || !is_inherited).then_some(policy)),
                    Err(stop) => findings.push(stopped(stop, attr.key.or(*named_at))),
                }
            }
        }
        Policies { all: ev.alloc_slice(policies), is_lenient: false }
    }

    pub(crate) fn leniently(self) -> Policies<'a> {
        Policies { is_lenient: true, ..self }
    }

    pub(crate) fn names(self) -> Vec<String> {
        self.all.iter().map(|policy| policy.name.to_owned()).collect()
    }

    pub(crate) fn is_empty(self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn has_hard_ones(self) -> bool {
        self.all.iter().any(Policy::is_hard)
    }

    pub(crate) fn check(self, cx: &mut Cx<'_, 'a>, job: Job<'a>) -> Vec<Undecided<'a>> {
        let mut undecided = Vec::new();
        for policy in self.all {
            let why = apply(cx, policy, job).filter(|_| policy.is_hard());
            undecided.extend(why.map(|why| Undecided { policy, why }));
        }
        undecided
    }

    /// For a job of which nothing can be seen.
    pub(crate) fn all_undecided(self, why: &'a Unknown<'a>) -> Vec<Undecided<'a>> {
        self.all.iter().filter(|policy| policy.is_hard()).map(|policy| Undecided { policy, why }).collect()
    }

    /// Reports that the configuration at `site` may have jobs out of sight, if it is `open`.
    pub(crate) fn check_listing(
        self,
        open: Option<&'a Unknown<'a>>,
        site: Span,
        findings: &mut Vec<RawFinding>,
    ) {
        if let Some(why) = open {
            self.report(&self.all_undecided(why), "for jobs whose names depend", why.span.or(site), findings);
        }
    }

    /// `findings` are those of the job whose name is at `key`.
    pub(crate) fn report_undecided(
        self,
        undecided: &[Undecided<'a>],
        key: Span,
        findings: &mut Vec<RawFinding>,
    ) {
        self.report(undecided, "for this job, where it depends", key, findings);
    }

    fn report(self, undecided: &[Undecided<'a>], subject: &str, at: Span, findings: &mut Vec<RawFinding>) {
        let is_failure = |finding: &RawFinding| finding.is_nix_error() && !finding.is_of_policy();
        for Undecided { policy, why } in undecided.iter().filter(|_| !self.is_lenient) {
            // The error says more, but silencing it must not silence the policy too.
            if !why.is_outside() && findings.iter().any(is_failure) {
                findings
                    .iter_mut()
                    .filter(|finding| is_failure(finding))
                    .for_each(|error| error.is_mandatory = true);
                continue;
            }
            let message =
                format!("this policy cannot be decided {subject} on {why}; write out what the policy reads");
            let mut finding = policy.finding(at, message);
            finding.related(why.span, "the unknown value");
            findings.push(finding);
        }
    }
}

impl RawFinding {
    pub(crate) fn is_of_policy(&self) -> bool {
        self.code.starts_with(CODE_PREFIX) || self.code == BAD_POLICY.code
    }

    /// Whether it stands for a failure of Nix.
    pub(crate) fn is_nix_error(&self) -> bool {
        self.severity == Severity::Error
            && super::find(&self.code).is_some_and(|rule| rule.stage == Stage::Nix)
    }
}

/// The attributes of a file that is a set, or a function of `lib` and `time` that gives one.
fn called<'a>(ev: &Eval<'a>, file: Thunk<'a>) -> Res<'a, &'a [Attr<'a>]> {
    let mut value = ev.force(file)?;
    if let Kind::Lambda(lambda, _) = value.kind {
        let time = crate::job::time(ev);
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

/// Gives the first unknown value that kept an assertion from being decided.
fn apply<'a>(cx: &mut Cx<'_, 'a>, policy: &Policy<'a>, job: Job<'a>) -> Option<&'a Unknown<'a>> {
    let (ev, value) = (cx.ev, job.node().peek()?);
    let list =
        ev.apply(policy.check, &[ev.ready(value)], policy.span).and_then(|list| ev.as_list(list, list.span));
    let items = list.map_or(&[][..], |list| list.items);
    let mut results: Vec<_> = items.iter().map(|&assertion| assert(cx, policy, job, assertion)).collect();
    results.push(list.and_then(|list| list.closed().map(drop)));
    results.iter().for_each(|&result| _ = decided(cx, policy, job, result));
    results.into_iter().find_map(|result| if let Err(Stop::Unknown(why)) = result { Some(why) } else { None })
}

/// An unknown result leaves the job incomplete, and a failure is the policy's own mistake.
fn decided<'a, T>(cx: &mut Cx<'_, 'a>, policy: &Policy<'a>, job: Job<'a>, result: Res<'a, T>) -> Option<T> {
    match result {
        Err(stop @ (Stop::Failed(_) | Stop::Limit(..))) => {
            cx.push(stopped(stop, policy.span)).related(job.origin().key, "while checking this job");
            None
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

    let message = message.unwrap_or_else(|| "the job breaks this policy".to_owned());
    let finding = cx.push(policy.finding(at.map_or(name, |at| at.span.or(name)), message));
    finding.job = Some(name).filter(|name| name.is_written() && name.file != finding.at.file);
    Ok(())
}

fn stopped(stop: Stop<'_>, span: Span) -> RawFinding {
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

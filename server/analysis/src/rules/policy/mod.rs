//! A platform team's own rules, written in Nix.

mod all_jobs;
mod load;
mod verdict;

use nix::{
    FileId, Span,
    eval::{Stop, Thunk, Unknown},
};

pub(crate) use self::all_jobs::Joint;
use self::verdict::Verdict;
use super::{BAD_POLICY, Cx, Stage};
use crate::{
    base::{RawFinding, Severity},
    job::{View, views::Job},
};

pub(crate) const CODE_PREFIX: &str = "policy/";

pub(crate) const LEVELS: [&str; 3] = ["advisory", "soft-mandatory", "hard-mandatory"];

/// A key of a policy or of an assertion.
pub(crate) struct Part {
    pub(crate) name: &'static str,
    is_required: bool,
    /// Markdown.
    pub(crate) doc: &'static str,
}

pub(crate) const POLICY_KEYS: [Part; 4] = [
    Part {
        name: "level",
        is_required: true,
        doc: "`advisory` gives a warning, `soft-mandatory` an error, and `hard-mandatory` an error that nothing silences.",
    },
    Part { name: "check", is_required: false, doc: "A function from a job to a list of assertions." },
    Part {
        name: "checkAll",
        is_required: false,
        doc: "In place of `check`, a function from all the jobs of a configuration, by name, to a list of assertions.",
    },
    Part { name: "description", is_required: false, doc: "A note for those who read the file." },
];

pub(crate) const ASSERTION_KEYS: [Part; 3] = [
    Part { name: "assertion", is_required: true, doc: "`true` if all is in order." },
    Part { name: "message", is_required: true, doc: "What to tell the job's author." },
    Part {
        name: "at",
        is_required: false,
        doc: "A value from a job. The finding points at where it was written.",
    },
];

/// What a policy's function is given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    EachJob,
    AllJobs,
}

#[derive(Clone, Copy)]
struct Policy<'a> {
    name: &'a str,
    level: &'a str,
    subject: Subject,
    check: Thunk<'a>,
    /// Where its name is written.
    span: Span,
    file: FileId,
    /// The one that it is declared for, if its file takes `configuration`.
    configuration: Option<&'a str>,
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

    fn undecided(&self, at: Span, subject: &str, why: &Unknown<'_>) -> RawFinding {
        let advice = if why.is_outside() { "write out what the policy reads" } else { "fix that error" };
        let mut finding =
            self.finding(at, format!("this policy cannot be decided {subject} on {why}; {advice}"));
        finding.related(why.span, "the unknown value");
        finding
    }
}

/// The policies of a project, or some of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Policies<'a> {
    all: &'a [Policy<'a>],
    configuration: Option<&'a str>,
    has_only_hard_ones: bool,
    /// Whether a hard-mandatory one may stay undecided.
    is_lenient: bool,
}

/// A hard-mandatory policy that a job neither passes nor breaks.
pub(crate) struct Undecided<'a> {
    policy: &'a Policy<'a>,
    pub(crate) why: &'a Unknown<'a>,
}

impl<'a> Policies<'a> {
    /// Those of one configuration. A file that none loads has no name, and is held to the policies of all.
    pub(crate) fn of(self, configuration: Option<&'a str>) -> Policies<'a> {
        Policies { configuration, ..self }
    }

    pub(crate) fn only_hard_ones(self) -> Policies<'a> {
        Policies { has_only_hard_ones: true, ..self }
    }

    fn over(self, subject: Subject) -> impl Iterator<Item = &'a Policy<'a>> {
        self.all.iter().filter(move |policy| {
            policy.subject == subject
                && (policy.is_hard() || !self.has_only_hard_ones)
                && policy.configuration.zip(self.configuration).is_none_or(|(own, asked)| own == asked)
        })
    }

    pub(crate) fn leniently(self) -> Policies<'a> {
        Policies { is_lenient: true, ..self }
    }

    pub(crate) fn names(self) -> Vec<String> {
        self.all.iter().map(|policy| policy.name.to_owned()).collect()
    }

    pub(crate) fn has_check(self) -> bool {
        self.over(Subject::EachJob).next().is_some()
    }

    pub(crate) fn has_hard_ones(self) -> bool {
        self.all.iter().any(Policy::is_hard)
    }

    pub(crate) fn check(self, cx: &mut Cx<'_, 'a>, job: Job<'a>) -> Vec<Undecided<'a>> {
        let mut undecided = Vec::new();
        let Some(value) = job.node().peek() else { return undecided };
        let name = job.origin().key;
        for policy in self.over(Subject::EachJob) {
            let verdict = Verdict::of(cx.ev, policy, value);
            for breach in verdict.breaches {
                cx.push(breach.finding(policy, name, "the job")).job =
                    Some(name).filter(|name| name.is_written());
            }
            for mistake in verdict.mistakes {
                cx.push(mistake).related(name, "while checking this job");
            }
            verdict.unknowns.into_iter().for_each(|why| _ = job.node().known::<()>(Err(Stop::Unknown(why))));
            let why = verdict.undecided.filter(|_| policy.is_hard());
            undecided.extend(why.map(|why| Undecided { policy, why }));
        }
        undecided
    }

    /// For a job of which nothing can be seen.
    pub(crate) fn all_undecided(self, why: &'a Unknown<'a>) -> Vec<Undecided<'a>> {
        self.over(Subject::EachJob)
            .filter(|policy| policy.is_hard())
            .map(|policy| Undecided { policy, why })
            .collect()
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
            findings.push(policy.undecided(at, subject, why));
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

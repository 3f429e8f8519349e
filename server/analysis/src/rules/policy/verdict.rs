//! Applies one policy to a job, or to the set of all jobs.

use nix::{
    Span,
    eval::{Eval, HOLE, Res, Stop, Thunk, Unknown, Value},
};

use super::{
    ASSERTION_KEYS, Policy,
    load::{parts, stopped},
};
use crate::base::RawFinding;

#[derive(Default)]
pub(super) struct Verdict<'a> {
    pub(super) breaches: Vec<Breach<'a>>,
    /// Where the policy itself fails.
    pub(super) mistakes: Vec<RawFinding>,
    pub(super) is_past_limit: bool,
    /// All the unknown values that it ran into, in messages too.
    pub(super) unknowns: Vec<&'a Unknown<'a>>,
    /// The first one that kept an assertion from being decided.
    pub(super) undecided: Option<&'a Unknown<'a>>,
}

/// An assertion that is false.
pub(super) struct Breach<'a> {
    pub(super) message: Option<String>,
    /// Unless it is made in the policy's file.
    pub(super) at: Option<Value<'a>>,
}

impl<'a> Verdict<'a> {
    pub(super) fn of(ev: &Eval<'a>, policy: &Policy<'a>, subject: Value<'a>) -> Verdict<'a> {
        let mut verdict = Verdict::default();
        let list = ev
            .apply(policy.check, &[ev.ready(subject)], policy.span)
            .and_then(|list| ev.as_list(list, list.span));
        let items = list.map_or(&[][..], |list| list.items);
        let mut results: Vec<_> = items.iter().map(|&item| verdict.assert(ev, policy, item)).collect();
        results.push(list.and_then(|list| list.closed().map(drop)));
        for result in results {
            if let Err(Stop::Unknown(why)) = result {
                verdict.undecided.get_or_insert(why);
            }
            verdict.known(policy, result);
        }
        verdict
    }

    fn assert(&mut self, ev: &Eval<'a>, policy: &Policy<'a>, assertion: Thunk<'a>) -> Res<'a, ()> {
        let parts = parts(ev, assertion, assertion.span(), &ASSERTION_KEYS)?;
        if ev.bool(parts("assertion")?)? {
            return Ok(());
        }
        // The job is at fault even if the policy then fails to say how or where.
        let message = ev.force(parts("message")?).and_then(|message| ev.as_str(message, message.span));
        let message = self.known(policy, message.map(|message| message.text.replace(HOLE, "…")));
        let at = ev
            .force(parts("at")?)
            .or_else(|stop| if matches!(stop, Stop::Unknown(_)) { Ok(Value::NULL) } else { Err(stop) });
        let at = self.known(policy, at).filter(|at| !at.is_null() && at.span.file != policy.file);
        self.breaches.push(Breach { message, at });
        Ok(())
    }

    fn known<T>(&mut self, policy: &Policy<'a>, result: Res<'a, T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Stop::Unknown(why)) => self.unknowns.push(why),
            Err(stop) => {
                self.is_past_limit |= matches!(stop, Stop::Limit(..));
                self.mistakes.push(stopped(stop, policy.span));
            }
        }
        None
    }
}

impl Breach<'_> {
    /// `fallback` is the place and `subject` are the words for what the policy does not say itself.
    pub(super) fn finding(self, policy: &Policy<'_>, fallback: Span, subject: &str) -> RawFinding {
        let message = self.message.unwrap_or_else(|| format!("{subject} breaks this policy"));
        policy.finding(self.at.map_or(fallback, |at| at.span.or(fallback)), message)
    }
}

//! Hands all the jobs of a configuration to the policies that have a `checkAll`.
//!
//! The jobs are merged once more for that, in one heap, and only as far as the policies read them.

use nix::{
    Span,
    eval::{Attr, Cause, Stop, Unknown},
    modules::Entry,
};

use super::{
    Checker,
    checker::{as_written, is_open_by_guess},
    own_places,
};
use crate::{
    base::Cancelled,
    job::{self, Unknowns},
    project::ConfigurationSpec,
    rules::policy::{Joint, Policies},
};

/// A job as `checkAll` sees it.
#[derive(Clone, Copy)]
pub(super) enum Member<'a> {
    Present(Attr<'a>),
    Absent,
    /// Whether it exists is unknown.
    Doubtful(&'a Unknown<'a>),
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn joint_policies(&self, spec: &ConfigurationSpec<'a>) -> Option<Policies<'a>> {
        let policies = match self.policies.of(spec.name) {
            policies if spec.is_base => policies.leniently(),
            // Its jobs are a part of a cluster at most, which only a gate has to judge.
            policies if spec.unlisted.as_ref().is_some_and(|it| it.is_beside_wiring) => {
                policies.only_hard_ones()
            }
            policies => policies,
        };
        policies.has_check_all().then_some(policies)
    }

    /// Lists the jobs and judges them together.
    pub(super) fn check_jointly(&mut self, spec: &ConfigurationSpec<'a>) -> Result<Joint, Cancelled> {
        let Some(policies) = self.joint_policies(spec) else { return Ok(Joint::default()) };
        // Nothing could be counted or summed while any set may have more.
        let spec = &if spec.is_base || is_open_by_guess(spec) { as_written(spec) } else { spec.clone() };
        let configuration = self.configure(spec, false);
        let entries = self.list_jobs(spec, configuration, &mut Vec::new())?;
        if spec.unlisted.is_some() && entries.known.is_empty() && entries.open.is_none() {
            return Ok(Joint::default());
        }
        let members: Vec<_> = entries.known.iter().map(|entry| self.member(entry)).collect();
        Ok(self.judge(spec, policies, &members, entries.open))
    }

    pub(super) fn member(&self, entry: &Entry<'a>) -> Member<'a> {
        let ev = self.ev;
        ev.reset_budget();
        if let Some(why) = entry.doubt(ev).filter(|why| why.is_outside()) {
            return Member::Doubtful(why);
        }
        let value = match entry.value(ev) {
            None => return Member::Absent,
            Some((Ok(job), _)) => ev.ready(job.or_at(entry.key())),
            Some((Err(unknown @ Stop::Unknown(_)), _)) => ev.stopped(unknown),
            // The job's own check reports it, and it is no mistake of a policy.
            Some((Err(_), _)) => ev.stopped(Stop::Unknown(ev.unknown(Cause::EarlierFailure, entry.key()))),
        };
        Member::Present(Attr { name: entry.name, key: entry.key(), value })
    }

    /// `open` says why there may be more jobs than the `members`.
    pub(super) fn judge(
        &self,
        spec: &ConfigurationSpec<'a>,
        policies: Policies<'a>,
        members: &[Member<'a>],
        mut open: Option<&'a Unknown<'a>>,
    ) -> Joint {
        let (ev, mut present) = (self.ev, Vec::new());
        for &member in members {
            match member {
                Member::Present(job) => present.push(job),
                Member::Doubtful(why) => open = open.or(Some(why)),
                Member::Absent => {}
            }
        }
        let first_name = present.iter().map(|job| job.key).filter(|key| key.file == spec.site.file).min();
        let site = first_name.filter(|_| spec.unlisted.is_some()).unwrap_or(spec.site);
        let jobs = ev.new_attrs(present.iter().copied(), open);
        let mut joint = policies.check_all(ev, jobs, site);
        if joint.is_past_limit && self.merge_in_full(spec, &present) {
            joint = Joint { is_past_limit: true, ..policies.check_all(ev, jobs, site) };
        }
        let vfs = &self.project.vfs;
        own_places::assign(ev, vfs, &mut joint.findings, |_| None);
        joint.unknowns.iter_mut().for_each(|(at, _)| *at = own_places::entry_to(ev, vfs, *at).unwrap_or(*at));
        self.forget_merges(spec);
        joint
    }

    /// Merging thousands of jobs can use up a policy's budget, so this gives each its own. Says whether that sufficed.
    fn merge_in_full(&self, spec: &ConfigurationSpec<'a>, jobs: &[Attr<'a>]) -> bool {
        let (ev, unknowns) = (self.ev, self.ev.alloc(Unknowns::default()));
        jobs.iter().all(|job| {
            ev.reset_budget();
            job::read(ev, spec.flavor.schema, ev.force(job.value), Span::NONE, unknowns).is_ok()
        })
    }
}

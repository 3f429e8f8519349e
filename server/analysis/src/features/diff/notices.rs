//! What a reviewer must not miss.

use serde::Serialize;

use super::{
    Certainty, Effect,
    compare::Difference,
    effects::{Group, is_launched},
    pairing::Side,
    placement,
};
use crate::job::model::Node;

/// The gravest first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Notice {
    /// Nix fails on the job in the working tree.
    Fails,
    /// Nomad takes no update that changes the type, or whether the job is periodic or parameterized.
    Refused,
    /// Nomad has the job under this address until it is stopped.
    KeepsRunning {
        id: String,
        namespace: Option<String>,
        region: Option<String>,
    },
    /// It looks like the job `old` under another ID or namespace, and both will run.
    Renamed {
        old: String,
    },
    /// All allocations of the group are stopped at once.
    Downtime {
        group: String,
    },
    /// The group is removed, or its count is now 0.
    Stops {
        group: String,
    },
    MayMove,
    /// Only the job's future launches have the change.
    NextLaunch,
    /// Nix failed on the job at the revision.
    FailedBefore,
    /// On one side, whether the job exists turns on something unknown.
    MayNotExist {
        depends_on: String,
    },
}

pub(super) fn keeps_running(old: Side<'_>) -> Notice {
    let [region, namespace, id] = old.address().unwrap_or(["", "", &old.job.name]);
    let unless = |name: &str, default| (!name.is_empty() && name != default).then(|| name.to_owned());
    let (namespace, region) = (unless(namespace, "default"), unless(region, "global"));
    Notice::KeepsRunning { id: id.to_owned(), namespace, region }
}

/// Whether a job that is added looks like one that is removed.
pub(super) fn is_renamed(old: Side<'_>, new: Side<'_>) -> bool {
    let [before, now] = [old, new].map(|side| side.job.model.get("group"));
    old.configuration == new.configuration
        && (old.job.name == new.job.name || before.is_some() && before == now)
}

pub(super) fn of_job(jobs: [&Node; 2], differences: &[Difference<'_>]) -> Vec<Notice> {
    let seen = || differences.iter().filter(|difference| difference.certainty > Certainty::Unseen);
    let is_refused = seen().any(|difference| {
        difference.certainty == Certainty::Certain
            && matches!(difference.names()[..], ["type" | "periodic" | "parameterized"])
    });
    Vec::from_iter(if is_refused {
        Some(Notice::Refused)
    } else if is_launched(jobs[1]) {
        seen().next().map(|_| Notice::NextLaunch)
    } else {
        seen().any(placement::may_move).then_some(Notice::MayMove)
    })
}

pub(super) fn of_group(group: &Group<'_>, effect: Effect) -> Option<Notice> {
    let (name, [before, now]) = (group.name.to_owned(), group.counts());
    if now == Some(0) && before != Some(0) {
        return Some(Notice::Stops { group: name });
    }
    let update = |option| group.sides[1].at(&["update", option]).map_or(Some(0), Node::as_int);
    let at_once = update("maxParallel")?;
    let goes_down = effect == Effect::Destructive
        && group.jobs[1].text("type") == Some("service")
        && (at_once == 0 || update("canary")? == 0 && before.max(now)? <= at_once);
    goes_down.then_some(Notice::Downtime { group: name })
}

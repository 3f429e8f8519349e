//! `restart`. Nomad validates a group's, and never a task's.

use crate::{
    job::{
        Duration,
        effective::{Group, JobType},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/restart";

    /// `mode = "delay"` keeps restarting a task, and `attempts = 0` says never to. Nomad refuses the contradiction.
    RESTART_DELAY_WITHOUT_ATTEMPTS = "restart-delay-without-attempts", Validate, Error, Group {
        bad: r#"restart = { attempts = 0; mode = "delay"; };"#,
        good: r#"restart = { attempts = 0; mode = "fail"; };"#,
    }

    /// `attempts` restarts, each after `delay`, have to fit in `interval`.
    RESTARTS_DO_NOT_FIT = "restarts-do-not-fit", Validate, Error, Group {
        bad: "restart = { attempts = 10; delay = minute; interval = 5 * minute; };",
        good: "restart = { attempts = 10; delay = minute; interval = 10 * minute; };",
    }
}

const ROWS: &[Row] =
    &[Row::one_of("mode", &["delay", "fail"]), Row::at_least("interval", Duration::seconds(5).0)];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let restart = group.restart().set()?;
    cx.table(&[*restart], ROWS);
    let defaults = || {
        Some(if matches!(*group.job.job_type()?, JobType::Service | JobType::System) {
            (2, Duration::minutes(30))
        } else {
            (3, Duration::hours(24))
        })
    };
    let attempts = restart.attempts().set().or_else(|| restart.attempts().or(defaults()?.0))?;
    if let Some(mode) = restart.mode().set().filter(|mode| mode.value == "delay" && attempts.value == 0) {
        cx.report_pair(
            &RESTART_DELAY_WITHOUT_ATTEMPTS,
            mode,
            attempts,
            "`attempts = 0` never restarts the task, so `mode` must be `\"fail\"`",
        );
    }
    let interval = restart.interval().set().or_else(|| restart.interval().or(defaults()?.1))?;
    let delay = restart.delay().or(Duration::seconds(15))?;
    let needed = Duration(attempts.value.wrapping_mul(delay.0));
    if needed > interval.value {
        let message = format!(
            "`attempts` ({attempts}) times `delay` ({delay}) is {needed}, which does not fit in `interval` ({interval})"
        );
        cx.report_pair(
            &RESTARTS_DO_NOT_FIT,
            if attempts.is_default { delay.map(drop) } else { attempts.map(drop) },
            interval,
            message,
        );
    }
    Some(())
}

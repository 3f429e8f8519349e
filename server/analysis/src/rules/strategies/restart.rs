//! `restart`. Nomad validates a group's, and never a task's.

use crate::{
    job::{
        Duration,
        effective::{Group, Task},
        views::RestartPolicy,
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

    /// Nomad never validates a task's own `restart`. A `mode` other than `fail` acts as `delay`, which restarts the
    /// task for ever, and a negative number has no sensible meaning.
    BAD_TASK_RESTART = "bad-task-restart", Runtime, Warning, Task {
        bad: r#"restart.mode = "never";"#,
        good: r#"restart = { attempts = 0; mode = "fail"; };"#,
    }

    /// A task's own `restart` allows more `attempts` than fit in `interval`. The count starts again before it reaches
    /// the limit, so the task is restarted for ever and never rescheduled. In a group, Nomad rejects this.
    ENDLESS_RESTARTS = "endless-restarts", Advice, Info, Task {
        bad: "restart = { attempts = 10; delay = minute; interval = 5 * minute; };",
        good: "restart = { attempts = 3; delay = minute; interval = 5 * minute; };",
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    for task in group.tasks() {
        task_policy(cx, task);
    }
    let restart = group.restart().set()?;
    cx.table(
        &[*restart],
        &[
            Row::one_of(RestartPolicy::mode, &["delay", "fail"]),
            Row::lasts_at_least(RestartPolicy::interval, Duration::seconds(5)),
        ],
    );
    let job_type = group.job.job_type().map(|ty| *ty);
    let attempts = restart.attempts().or_default_for(job_type)?;
    if let Some(mode) = restart.mode().set().filter(|mode| mode.value == "delay" && attempts.value == 0) {
        cx.report_pair(
            &RESTART_DELAY_WITHOUT_ATTEMPTS,
            mode,
            attempts,
            "`attempts = 0` never restarts the task, so `mode` must be `\"fail\"`",
        );
    }
    let interval = restart.interval().or_default_for(job_type)?;
    let delay = restart.delay().or_default()?;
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

fn task_policy<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    let own = task.restart().set()?;
    if let Some(mode) = own.mode().set().filter(|mode| !matches!(mode.value, "delay" | "fail")) {
        let message = format!(
            "the mode {mode} acts as `\"delay\"`, which restarts the task for ever; write that, or `\"fail\"`"
        );
        cx.report(&BAD_TASK_RESTART, mode.origin, message);
    }
    let numbers = [own.attempts().node(), own.delay().node(), own.interval().node()];
    for option in numbers {
        if option.as_opt::<i64>().set().is_some_and(|number| number.value < 0) {
            cx.report(&BAD_TASK_RESTART, option.origin(), format!("`{}` cannot be negative", option.name()));
        }
    }
    let written = numbers.into_iter().find_map(|option| option.as_opt::<i64>().set())?;
    let (outer, job_type) = (task.group.restart().inside(), Some(*task.group.job.job_type()?));
    let attempts = own.attempts().or_inherit(outer.attempts()).or_default_for(job_type)?;
    let delay = own.delay().or_inherit(outer.delay()).or_default()?;
    let interval = own.interval().or_inherit(outer.interval()).or_default_for(job_type)?;
    if interval.value >= Duration::seconds(1) && Duration(attempts.saturating_mul(delay.0)) > interval.value {
        let message = format!(
            "`attempts` ({attempts}) times `delay` ({delay}) does not fit in `interval` ({interval}), so the task is restarted for ever"
        );
        cx.report(&ENDLESS_RESTARTS, written.origin, message);
    }
    Some(())
}

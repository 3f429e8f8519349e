//! `reschedule`, whose defaults depend on the job's type.

use super::suits_job_type;
use crate::{
    job::{
        At, Duration,
        effective::{Group, JobType},
        views::ReschedulePolicy as Policy,
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/reschedule";

    /// A system or sysbatch job already runs on every node that fits, so there is nowhere to reschedule it to.
    RESCHEDULE_IN_SYSTEM_JOB = "reschedule-in-system-job", Validate, Error, Job {
        bad: r#"type = "system"; reschedule.attempts = 0;"#,
        good: r#"type = "system";"#,
    }

    /// `attempts` limits rescheduling and `unlimited` lifts the limit. In a service job `unlimited` is true by default.
    LIMITED_AND_UNLIMITED = "limited-and-unlimited", Validate, Error, Group {
        bad: "reschedule = { attempts = 3; interval = hour; };",
        good: "reschedule = { attempts = 3; interval = hour; unlimited = false; };",
    }

    /// A delay that grows is capped by `maxDelay`, which has to be at least `delay`. In a batch job it is zero by
    /// default, so it must be set along with `delayFunction`.
    MAX_DELAY_BELOW_DELAY = "max-delay-below-delay", Validate, Error, Group {
        bad: "reschedule = { delay = 2 * minute; maxDelay = minute; };",
        good: "reschedule = { delay = minute; maxDelay = 2 * minute; };",
    }

    /// The delays before `attempts` reschedules have to fit in `interval`, which is at least 15 seconds. In a service
    /// job it has no default.
    RESCHEDULES_DO_NOT_FIT = "reschedules-do-not-fit", Validate, Error, Group {
        bad: "reschedule = { unlimited = false; attempts = 6; interval = 10 * minute; };",
        good: "reschedule = { unlimited = false; attempts = 6; interval = hour; };",
    }
}

const LEAST_DELAY: Duration = Duration::seconds(5);
const DELAY_FUNCTIONS: &[&str] = &["constant", "exponential", "fibonacci"];

/// The policy with its defaults.
struct Effective<'a> {
    attempts: At<i64>,
    interval: At<Duration>,
    delay: At<Duration>,
    function: At<&'a str>,
    max_delay: At<Duration>,
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) -> Option<()> {
    let layers = group.effective_reschedule();
    let allowed = [JobType::Service, JobType::Batch];
    suits_job_type(cx, &RESCHEDULE_IN_SYSTEM_JOB, group.job, "reschedule", layers.written()?, &allowed)
        .then_some(())?;
    let job_type = group.job.job_type().map(|ty| *ty);
    let (attempts, unlimited) = (layers.get(Policy::attempts), layers.get(Policy::unlimited));
    // By default every type of job is rescheduled.
    let is_left_on =
        attempts.as_written().is_set() == Some(false) && unlimited.as_written().is_set() == Some(false);
    let attempts = attempts.or_default_for(job_type);
    let unlimited = unlimited.or_default_for(job_type);
    if !(is_left_on || attempts.is_some_and(|attempts| *attempts > 0) || unlimited.is_some_and(|on| *on)) {
        return None;
    }
    cx.table(
        &layers.0,
        &[
            Row::lasts_at_least(Policy::delay, LEAST_DELAY),
            Row::one_of(Policy::delay_function, DELAY_FUNCTIONS),
        ],
    );
    if let Some((attempts, unlimited)) =
        attempts.zip(unlimited).filter(|(attempts, unlimited)| **attempts > 0 && **unlimited)
    {
        let advice = if attempts.is_default {
            "set `attempts = 0;`"
        } else {
            "set `unlimited = false;` and an `interval`, or remove `attempts`"
        };
        cx.report_pair(
            &LIMITED_AND_UNLIMITED,
            attempts,
            unlimited,
            format!("`attempts` is {attempts}, but `unlimited` is {unlimited}; {advice}"),
        );
    }
    let delay = layers.get(Policy::delay).or_default_for(job_type)?;
    let function = layers.get(Policy::delay_function).or_default_for(job_type)?;
    // Constant delays have no use for a cap.
    let max_delay = match layers.get(Policy::max_delay).or_default_for(job_type) {
        None if *function == "constant" => delay,
        max_delay => max_delay?,
    };
    if *delay < LEAST_DELAY || !DELAY_FUNCTIONS.contains(&function) {
        return None;
    }
    if function.value != "constant" && max_delay.value < delay.value {
        let message = format!(
            "with `delayFunction` {function}, `maxDelay` ({max_delay}) must be at least `delay` ({delay})"
        );
        cx.report_pair(
            &MAX_DELAY_BELOW_DELAY,
            max_delay,
            if delay.is_default { function.map(drop) } else { delay.map(drop) },
            message,
        );
    } else if !unlimited?.value {
        let interval = layers.get(Policy::interval).or_default_for(job_type)?;
        fit(cx, &Effective { attempts: attempts?, interval, delay, function, max_delay });
    }
    Some(())
}

fn fit<'a>(cx: &mut Cx<'_, 'a>, policy: &Effective<'a>) {
    let Effective { attempts, interval, function, .. } = *policy;
    let needed = policy.least_interval().max(Duration::seconds(15));
    if interval.value < needed {
        let rounded =
            Duration::seconds(needed.0.saturating_add(Duration::seconds(1).0 - 1) / Duration::seconds(1).0);
        let message = format!(
            "`attempts` ({attempts}) with {} delays needs an `interval` of at least {rounded}, but it is {interval}",
            function.value
        );
        cx.report_pair(&RESCHEDULES_DO_NOT_FIT, interval, attempts, message);
    }
}

impl Effective<'_> {
    /// The shortest interval that Nomad accepts. It measures a growing delay by its last step, and from the cap on
    /// adds the cap for each further attempt.
    fn least_interval(&self) -> Duration {
        let (attempts, delay, cap) = (self.attempts.value, self.delay.0, self.max_delay.0);
        let then_capped =
            |reached: i64, made: i64| reached.saturating_add(cap.saturating_mul(attempts - made));
        Duration(match self.function.value {
            "exponential" => {
                let steps = std::iter::successors(Some(delay), |step| step.checked_mul(2))
                    .take_while(|&step| step <= cap);
                let (made, last) = (1..=attempts).zip(steps).last().unwrap_or((0, 0));
                then_capped(last, made).saturating_add(1)
            }
            "fibonacci" => {
                let pairs =
                    std::iter::successors(Some((delay, delay)), |&(a, b)| Some((b, a.checked_add(b)?)));
                let steps = pairs.map(|(step, _)| step).take_while(|&step| step <= cap);
                match (1..=attempts).zip(steps).last() {
                    Some((made, last)) if made == attempts => last,
                    reached => then_capped(0, reached.map_or(0, |(made, _)| made)),
                }
            }
            _ => attempts.saturating_mul(delay),
        })
    }
}

//! A job's own options, and `parameterized`.

use nix::eval::HOLE;

use super::{INVALID_NAME, unique_names};
use crate::{
    base::Severity,
    job::{
        View,
        effective::JobType,
        views::{Job, ParameterizedJobConfig},
    },
    rules::{
        Cx,
        registry::rules,
        strategies::suits_job_type,
        table::{MISSING_VALUE, Row},
    },
};

rules! {
    page = "job-specification/job";

    /// A job needs a group, and a group needs a task. The task that Nomad adds for a Connect gateway counts.
    NOTHING_TO_RUN = "nothing-to-run", Validate, Error, Job {
        bad: "group.db.count = 1;",
        good: r#"group.db.task.db = { driver = "docker"; config.image = "redis:7"; };"#,
    }

    /// The description that the web UI shows is limited to 1000 bytes.
    DESCRIPTION_TOO_LONG = "description-too-long", Validate, Error, Job {
        bad: r#"ui.description = lib.concatStrings (lib.replicate 101 "Our shop. ");"#,
        good: r#"ui.description = "Our shop.";"#,
    }

    /// `periodic` and `parameterized` launch runs that are meant to end, so the job's type must be `batch` or `sysbatch`.
    /// The default type is `service`.
    NEEDS_BATCH_JOB = "needs-batch-job", Validate, Error, Job {
        bad: r#"periodic.crons = [ "@daily" ];"#,
        good: r#"type = "batch"; periodic.crons = [ "@daily" ];"#,
    }

    /// A key of a dispatch's metadata is either required or optional.
    META_REQUIRED_AND_OPTIONAL = "meta-required-and-optional", Validate, Error, Job {
        bad: r#"type = "batch"; parameterized = { metaRequired = [ "url" ]; metaOptional = [ "url" ]; };"#,
        good: r#"type = "batch"; parameterized.metaRequired = [ "url" ];"#,
    }
}

pub(super) const BATCH_TYPES: &[JobType] = &[JobType::Batch, JobType::Sysbatch];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    cx.table(
        &[job],
        &[
            Row::required(Job::id),
            Row::not_empty(Job::name),
            Row::not_empty(Job::namespace),
            Row::one_of(Job::r#type, &JobType::NAMES),
            // Zero means the default, and the upper limit is a setting of the servers.
            Row::at_least(Job::priority, 0),
        ],
    );
    if job.multiregion().as_written().is_set() == Some(false) {
        cx.table(&[job], &[Row::not_empty(Job::region)]);
    }
    if let Some(id) = job.id().partial().set().filter(|id| id.text().contains(' ')) {
        let dashed = id.text().replace(' ', "-");
        let fix = cx.respell(id.origin.value, id.text(), &dashed);
        cx.report(&INVALID_NAME, id.origin, "a job's ID cannot have a space; use `-` instead").fix(fix);
    }
    for datacenter in job.datacenters().partial().iter().filter(|name| name.text().is_empty()) {
        let message = "a datacenter's name cannot be empty; write `\"*\"` for all of them";
        cx.report(&MISSING_VALUE, datacenter.origin, message);
    }
    if job.group().is_empty() == Some(true) {
        let message = "this job has no group; add `group.<name>.task.<name>`";
        cx.report_key(&NOTHING_TO_RUN, job.origin(), message);
    }
    unique_names(cx, "group", Severity::Error, job.groups().map(|group| group.name()));
    description(cx, job);
    parameterized(cx, job);
}

fn description<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) -> Option<()> {
    let description = job.ui().inside().description().partial().set()?;
    let length: usize = description.text().split(HOLE).map(str::len).sum();
    if length > 1000 {
        let message = format!("`description` has {length} bytes, and the limit is 1000");
        cx.report(&DESCRIPTION_TOO_LONG, description.origin, message);
    }
    Some(())
}

fn parameterized<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) -> Option<()> {
    let block = job.parameterized().set()?;
    suits_job_type(cx, &NEEDS_BATCH_JOB, job, "parameterized", block, BATCH_TYPES);
    cx.table(
        &[*block],
        &[Row::empty_or_one_of(ParameterizedJobConfig::payload, &["optional", "required", "forbidden"])],
    );
    for optional in block.meta_optional().iter() {
        if let Some(required) = block.meta_required().iter().find(|key| key.value == optional.value) {
            let message = format!("{optional} is in both `metaRequired` and `metaOptional`; keep it in one");
            cx.report_pair(&META_REQUIRED_AND_OPTIONAL, optional, required, message);
        }
    }
    Some(())
}

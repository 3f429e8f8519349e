//! Nomad's `${…}`, which a client expands by different rules in each kind of string.

mod config;
mod fields;
mod missing;

pub(super) use self::{fields::each_string, missing::Missing};
use super::{Cx, registry::rules, templates};
use crate::job::{runtime::Variables, views::Job};

rules! {
    page = "reference/runtime-variable-interpolation";

    /// Every string in a driver's `config` is an HCL template, and a name that is not defined stops the task from
    /// starting. Nomad's own variables, `env` and templates with `env = true` define names. To pass `${…}` on to a
    /// shell, double the dollar sign. Tasks that run from no image also get the environment of the client's process,
    /// so for a name that could come from there this is a warning.
    UNDEFINED_IN_CONFIG = "undefined-config-variable", Runtime, Error, Task {
        bad: r#"config.image = "\${IMAGE}";"#,
        good: r#"config.image = "\${IMAGE}"; env.IMAGE = "nginx:1.27";"#,
    }

    /// Nomad reads `${…}` and `%{…}` in a driver's `config` as HCL before any program sees them, so a shell's
    /// `${X:-y}` or curl's `%{http_code}` stops the task from starting. So does a function other than the few that a client
    /// has, such as `upper`, `lower`, `min`, `max` and `substr`. `$${` and `%%{` stand for the plain text.
    BAD_INTERPOLATION = "bad-config-interpolation", Runtime, Error, Task {
        bad: r#"config = { image = "alpine:3"; args = [ "sh" "-c" "echo \${NAME:-you}" ]; };"#,
        good: r#"config = { image = "alpine:3"; args = [ "sh" "-c" "echo $\${NAME:-you}" ]; };"#,
    }

    /// In a driver's `config`, `${1}` is HCL for the number 1. A regular expression's replacement or a shell's
    /// argument that is written so reaches the task as a plain digit. Double the dollar sign.
    NUMBER_INTERPOLATED = "number-interpolated", Runtime, Warning, Task {
        bad: r#"config = { image = "alpine:3"; args = [ "sh" "-c" "echo \${1}" ]; };"#,
        good: r#"config = { image = "alpine:3"; args = [ "sh" "-c" "echo $\${1}" ]; };"#,
    }

    /// Outside `config`, a `${…}` whose name is not defined stays in the string as it is. `env` and `meta` are expanded
    /// early: they cannot rely on other `env` entries or on templates, and port labels and meta keys still have their
    /// dashes there. Where the program may be meant to expand the name itself, this is only advice.
    NOT_EXPANDED = "variable-not-expanded", Runtime, Warning, Task {
        bad: r#"env.PORT = "\${NOMAD_PORT_http}";"#,
        good: r#"env.INDEX = "\${NOMAD_ALLOC_INDEX}";"#,
    }

    /// When a Consul key or a Nomad variable picks the image, changing it is no job update. Each allocation restarts
    /// by itself within the template's `splay`, so there are no canaries, health checks or `autoRevert`. Put the image
    /// in the job, or set `changeMode = "noop"` and restart the allocations in batches.
    IMAGE_BYPASSES_UPDATE = "image-change-bypasses-update", Advice, Info, Task {
        bad: r#"config.image = "\${IMAGE}"; templates = [ { data = ''IMAGE={{ key "web/image" }}''; destination = "local/env"; env = true; } ];"#,
        good: r#"config.image = "\${IMAGE}"; templates = [ { data = ''IMAGE={{ key "web/image" }}''; destination = "local/env"; env = true; changeMode = "noop"; } ];"#,
    }
}

/// Checks templates too, since they refer to the same variables.
pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    for group in job.groups() {
        fields::of_group(cx, &Variables::of_group(group));
        for sidecar in group.sidecar_tasks() {
            let variables = Variables::of_sidecar(group, sidecar);
            config::strings(cx, sidecar.config().node(), &variables);
            fields::of_sidecar(cx, sidecar, &variables);
        }
        for task in group.tasks() {
            let variables = Variables::of_task(task);
            config::check(cx, task, &variables);
            fields::of_task(cx, task, &variables);
            templates::check(cx, task, &variables);
        }
    }
}

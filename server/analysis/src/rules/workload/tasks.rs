//! A task's own options, and its `lifecycle`, actions and `csiPlugin`.

use super::{INVALID_NAME, is_on, restricted_name, signal_exists, unique_names};
use crate::{
    base::Severity,
    job::{
        At, Duration, Opt,
        effective::Task,
        views::{self, Action, SidecarTask, TaskCsiPluginConfig, TaskLifecycle},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/task";

    /// A task of the kind `connect-proxy:<service>` stands in for the sidecar that Nomad would add. The group must
    /// have that service, with a `sidecarService`, and the task can neither be the leader nor have services.
    INVALID_PROXY_TASK = "invalid-proxy-task", Validate, Error, Task { bad: r#"kind = "connect-proxy:api";"#, good: "" }

    /// A CSI plugin's `stagePublishBaseDir` cannot be inside its `mountDir`. Before 2.0, Nomad compares only the text,
    /// so it takes `/csi-stage` to be inside `/csi`.
    CSI_STAGE_INSIDE_MOUNT = "csi-stage-inside-mount", Validate, Error, Task {
        bad: r#"csiPlugin = { id = "ebs"; type = "node"; stagePublishBaseDir = "/csi/stage"; };"#,
        good: r#"csiPlugin = { id = "ebs"; type = "node"; stagePublishBaseDir = "/local/csi"; };"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) {
    cx.table(&[*task], &[Row::not_empty(views::Task::name), Row::required(views::Task::driver)]);
    cx.table(
        &[*task],
        &[
            Row::lasts_at_least(views::Task::kill_timeout, Duration::ZERO),
            Row::lasts_at_least(views::Task::shutdown_delay, Duration::ZERO),
        ],
    );
    cx.table(
        &[task.lifecycle().inside()],
        &[
            Row::required(TaskLifecycle::hook),
            Row::empty_or_one_of(TaskLifecycle::hook, &["prestart", "poststart", "poststop"]),
        ],
    );
    cx.table(
        &[task.csi_plugin().inside()],
        &[
            Row::required(TaskCsiPluginConfig::id),
            Row::required(TaskCsiPluginConfig::r#type),
            Row::empty_or_one_of(TaskCsiPluginConfig::r#type, &["node", "controller", "monolith"]),
        ],
    );
    task_name(cx, task.name());
    signal_exists(cx, task.kill_signal());
    proxy_task(cx, task);
    csi_folders(cx, task);
    for action in task.action().iter() {
        cx.table(&[*action], &[Row::not_empty(Action::name), Row::required(Action::command)]);
        restricted_name(cx, "action", action.name(), "characters that are not white space", |c| {
            !c.is_ascii_whitespace()
        });
    }
    unique_names(cx, "action of the task", Severity::Error, task.action().iter().map(|action| action.name()));
}

pub(super) fn check_sidecar<'a>(cx: &mut Cx<'_, 'a>, sidecar: SidecarTask<'a>) {
    cx.table(
        &[sidecar],
        &[
            Row::lasts_at_least(SidecarTask::kill_timeout, Duration::ZERO),
            Row::lasts_at_least(SidecarTask::shutdown_delay, Duration::ZERO),
        ],
    );
    task_name(cx, sidecar.name());
    signal_exists(cx, sidecar.kill_signal());
}

fn task_name<'a>(cx: &mut Cx<'_, 'a>, name: Opt<'a, &'a str>) -> Option<()> {
    let name = name.partial().set()?;
    let message = match name.text() {
        "alloc" => {
            "a task cannot be named `alloc`, which is the folder that the group's tasks share; rename it"
        }
        text if text.contains(['/', '\\']) => {
            "a task's name becomes a folder's, so it cannot have `/` or `\\`; use `-` instead"
        }
        _ => return None,
    };
    cx.report(&INVALID_NAME, name.origin, message);
    Some(())
}

fn proxy_task<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    let kind = task.kind().set()?;
    let wanted = kind.strip_prefix("connect-proxy:").filter(|name| !name.is_empty())?;
    if let Some(leader) = is_on(task.leader()) {
        let message = "a Connect proxy cannot be the group's leader; remove `leader`";
        cx.report_pair(&INVALID_PROXY_TASK, leader, kind, message);
    }
    if task.services().is_empty() == Some(false) {
        let message = "a Connect proxy cannot have services; move them to the group";
        cx.report_key(&INVALID_PROXY_TASK, task.services().node().origin(), message)
            .related(kind.origin.value, "this makes it a proxy");
    }
    for service in task.group.services().all_written()? {
        if service.connect().inside().sidecar_service().as_written().is_set()? {
            task.group.service_name(*service, None).filter(|name| name != wanted && !name.contains("${"))?;
        }
    }
    let message =
        format!("the group has no service {} with a `connect.sidecarService`", At { value: wanted, ..kind });
    cx.report(&INVALID_PROXY_TASK, kind.origin, message)
        .unless_added_by(task.group.services().node().unseen_module());
    Some(())
}

fn csi_folders<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) -> Option<()> {
    let plugin = task.csi_plugin().set()?;
    let mount = plugin.mount_dir().or_default()?;
    let stage = plugin.stage_publish_base_dir().or_default()?;
    if stage.starts_with(*mount) {
        let message = format!("`stagePublishBaseDir` ({stage}) cannot start with `mountDir` ({mount})");
        cx.report_pair(&CSI_STAGE_INSIDE_MOUNT, stage, mount, message);
    }
    Some(())
}

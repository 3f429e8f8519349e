//! Says what each task will see when it starts.

mod placeholders;
mod task;

use nix::eval::{Identifier, Stop};

pub(crate) use self::placeholders::display;
pub use self::task::{ShownFile, ShownMount, ShownPort, ShownTask};
use super::{
    render::obstacle,
    selection::{RenderError, Selected, Selection, refusal, select},
};
use crate::{
    engine::{Engine, Focus},
    job::{
        model::{self, Node},
        runtime::PlacedTask,
    },
};

/// Each is a name in Nomad, or the attribute that it is written under.
#[derive(Debug, Default)]
pub struct TaskSelection {
    pub group: Option<String>,
    pub task: Option<String>,
}

/// Refuses a job that Nix fails on, or that is unknown as a whole. Other unknown values are placeholders.
pub(crate) fn show(
    engine: &Engine,
    path: &str,
    jobs: &Selection,
    tasks: &TaskSelection,
) -> Result<Vec<ShownTask>, RenderError> {
    let models = engine.evaluate(Vec::new(), Focus::Sources, |evaluation| {
        let Selected { spec, entries, mut findings, .. } = select(engine, evaluation, path, jobs)?;
        let (ev, checker) = (evaluation.ev, &evaluation.checker);
        let mut stops = Vec::from_iter(entries.open.map(|why| (spec.site, Stop::Unknown(why))));
        let mut views = Vec::new();
        for entry in &entries.known {
            let Ok(Some(checked)) = checker.job(spec.flavor, entry) else { continue };
            findings.extend(checked.findings);
            match checked.value {
                Ok(_) => views.extend(checked.view),
                Err(stop) => stops.push((entry.key(), stop)),
            }
        }
        let obstacles: Vec<_> =
            stops.into_iter().filter_map(|(span, stop)| obstacle(span, stop, checker)).collect();
        refusal(engine, evaluation, findings, Some(obstacles).filter(|all| !all.is_empty()))?;
        let build = |view| model::build(ev, &mut Identifier::new(ev), spec.flavor, view);
        Ok(Vec::from_iter(views.into_iter().map(build)))
    })?;
    let all: Vec<_> = models.iter().flat_map(PlacedTask::all).collect();
    let in_group = keep(all, tasks.group.as_deref(), |it| (it.job, "group", it.group))
        .map_err(RenderError::ChooseGroup)?;
    let chosen = keep(in_group, tasks.task.as_deref(), |it| (it.group, "task", it.task))
        .map_err(RenderError::ChooseTask)?;
    Ok(chosen.into_iter().map(|task| ShownTask::of(engine.vfs(), task)).collect())
}

/// The tasks whose `block`, which is given with its parent and option, is the `wanted` one. The error has the names
/// that there are.
fn keep<'m>(
    tasks: Vec<PlacedTask<'m>>,
    wanted: Option<&str>,
    block: impl Fn(&PlacedTask<'m>) -> (&'m Node, &'static str, &'m Node),
) -> Result<Vec<PlacedTask<'m>>, Vec<String>> {
    let Some(wanted) = wanted else { return Ok(tasks) };
    let is_wanted = |task: &PlacedTask<'m>| {
        let (parent, option, block) = block(task);
        block.text("name") == Some(wanted)
            || parent.at(&[option, wanted]).is_some_and(|it| std::ptr::eq(it, block))
    };
    let (kept, others): (Vec<_>, Vec<_>) = tasks.into_iter().partition(is_wanted);
    let mut names: Vec<_> =
        others.iter().filter_map(|task| block(task).2.text("name")).map(str::to_owned).collect();
    names.dedup();
    if kept.is_empty() { Err(names) } else { Ok(kept) }
}

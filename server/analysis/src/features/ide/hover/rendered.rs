//! Shows the template under the cursor as the task will find it.

use std::ops::ControlFlow;

use nix::{Span, eval::Identifier};

use crate::{
    engine::{Engine, Focus},
    features::{describe, ide::cursor::Cursor, show::display},
    job::{
        model,
        runtime::{Launch, PlacedTask},
    },
};

const MOST_LINES: usize = 60;

/// The Markdown for the first template whose `data` has its name or its value at `place`.
pub(super) fn template(engine: &Engine, cursor: &Cursor, place: Span) -> Option<String> {
    engine.visit_users(cursor.source.clone(), Focus::Watch(place), |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(None);
        }
        let Some(job) = visit.job() else { return ControlFlow::Continue(()) };
        let is_here = |key: Span, value: Span| key.contains(place) || value.contains(place);
        let mut templates =
            job.groups().flat_map(|group| group.tasks()).flat_map(|task| task.templates().iter());
        if !templates.any(|template| {
            let origin = template.data().node().origin();
            is_here(origin.key, origin.value)
        }) {
            return ControlFlow::Continue(());
        }
        let job = model::build(visit.ev, &mut Identifier::new(visit.ev), visit.flavor, job);
        let page = PlacedTask::all(&job).find_map(|task| {
            let mut templates = Launch::of(task).templates.into_iter();
            let found = templates
                .find(|it| it.block.get("data").is_some_and(|data| is_here(data.key, data.made_at)))?;
            let [name, path, text] = [&task.task.to_text("name"), &found.destination, &found.text]
                .map(|it| display(engine.vfs(), it));
            Some(format!(
                "Task {} gets {}:\n\n{}",
                describe::code(&name),
                describe::code(&path),
                block(&text)
            ))
        });
        ControlFlow::Break(page)
    })?
}

/// `text` as a code block that nothing in it can end.
fn block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let mut lines: Vec<_> = text.lines().take(MOST_LINES + 1).collect();
    lines.iter_mut().skip(MOST_LINES).for_each(|line| *line = "…");
    format!("{fence}text\n{}\n{fence}", lines.join("\n"))
}

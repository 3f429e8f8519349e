//! The jobs of a project as Nomad will hold them.

use std::sync::atomic::AtomicBool;

use nix::eval::{Eval, Heap, Identifier};

use crate::{
    base::Cancelled,
    engine::Checker,
    job::{
        self, Unknowns,
        model::{self, Node},
        views::Job,
    },
    project::{Configurations, Project},
};

#[derive(Debug, Clone)]
pub struct JobModel {
    pub configuration: Option<String>,
    /// The job's attribute name.
    pub name: String,
    /// `None` if the job as a whole is unknown, fails, or goes past a limit.
    pub job: Option<Node>,
    /// Whether the job exists only under a condition that is unknown.
    pub is_conditional: bool,
}

pub(crate) fn models(project: &mut Project, cancel: &AtomicBool) -> Result<Vec<JobModel>, Cancelled> {
    project.refresh(cancel)?;
    let (project, heap) = (&*project, Heap::default());
    let mut ev = Eval::new(&heap, &*project.vfs);
    ev.cancel = Some(cancel);
    ev.keep_thunk_sources();
    let configurations = Configurations::new(&ev, project);
    let (mut checker, mut identifier) = (Checker::new(&ev, project), Identifier::new(&ev));
    let mut models = Vec::new();
    for spec in project.results().iter().filter_map(|result| configurations.spec_of(result)) {
        let entries = checker.configure(&spec, false).entries(&ev, spec.flavor.dialect.root());
        for entry in entries.into_iter().flat_map(|entries| entries.known) {
            ev.reset_budget();
            let Some((value, condition)) = entry.value(&ev) else { continue };
            let (schema, unknowns) = (spec.flavor.schema, ev.alloc(Unknowns::default()));
            let view = job::read(&ev, schema, value, entry.key(), unknowns).ok().and(value.ok());
            let view = view.and_then(|value| Job::root(value, entry.key(), unknowns));
            models.push(JobModel {
                configuration: spec.name.map(str::to_owned),
                name: entry.name.to_owned(),
                job: view.map(|view| model::build(&ev, &mut identifier, spec.flavor, view)),
                is_conditional: condition.is_some(),
            });
        }
    }
    if cancel.load(std::sync::atomic::Ordering::Relaxed) { Err(Cancelled) } else { Ok(models) }
}

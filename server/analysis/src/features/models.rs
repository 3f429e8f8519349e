//! The jobs of a project as Nomad will hold them.

use nix::eval::Identifier;

use crate::{
    engine::Engine,
    job::model::{self, Node},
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

pub(crate) fn models(engine: &Engine) -> Vec<JobModel> {
    let mut models = Vec::new();
    engine.visit_for_models(&engine.all_jobs(), |visit| {
        let build = |view| model::build(visit.ev, &mut Identifier::new(visit.ev), visit.flavor, view);
        models.push(JobModel {
            configuration: visit.configuration.map(str::to_owned),
            name: visit.entry.name.to_owned(),
            job: visit.job().map(build),
            is_conditional: visit.is_conditional,
        });
    });
    models
}

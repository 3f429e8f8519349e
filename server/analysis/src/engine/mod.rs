//! Evaluates a project's configurations and checks their jobs.

mod checker;
mod options;
mod results;
mod usage;

pub(crate) use self::{
    checker::Checker,
    results::{ConfigurationResult, HiddenModules, JobResult},
};

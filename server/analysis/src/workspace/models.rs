//! Gives jobs as data.

use std::sync::atomic::AtomicBool;

use super::Workspace;
use crate::{
    base::Cancelled,
    features::models::{JobModel, models},
};

impl Workspace {
    /// Every job of the projects that `paths` lie in, as Nomad will hold it.
    pub fn job_models(&mut self, paths: &[String], cancel: &AtomicBool) -> Result<Vec<JobModel>, Cancelled> {
        let mut all = Vec::new();
        for root in self.cover(paths).0 {
            all.extend(models(self.project(root), cancel)?);
        }
        Ok(all)
    }
}

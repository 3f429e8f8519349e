//! Gives jobs as data.

use super::Workspace;
use crate::{
    base::Cancelled,
    features::models::{JobModel, models},
};

impl Workspace {
    /// Every job of the projects that `paths` lie in, as Nomad will hold it.
    pub fn job_models(&mut self, paths: &[String]) -> Result<Vec<JobModel>, Cancelled> {
        let mut all = Vec::new();
        for root in self.cover(paths).0 {
            let engine = self.engine(root);
            engine.refresh()?;
            all.extend(models(engine));
        }
        if self.cancel.is_set() { Err(Cancelled) } else { Ok(all) }
    }
}

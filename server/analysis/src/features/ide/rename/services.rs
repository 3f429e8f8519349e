//! What keeps a service from being renamed, in the jobs around those that are evaluated.

use super::{Refusal, Renaming};
use crate::features::ide::names::services::Service;

/// Nomad wants a service's name to be a label of DNS.
const LONGEST_NAME: usize = 63;

impl Renaming<'_> {
    pub(super) fn check_service_uses(&self) -> Result<(), Refusal> {
        let is_hcl = |file| self.index.source(file).is_some_and(|source| !source.path.ends_with(".nix"));
        for (configuration, service) in self.index.services(&self.symbols) {
            for user in configuration.users(self.engine, &service) {
                let mut spans = user.definitions().chain(user.lookups.iter().copied());
                let in_hcl =
                    spans.find(|at| user.is_hcl || user.job.sources.contains(&at.file) && is_hcl(at.file));
                if let Some(span) = in_hcl {
                    let (job, place) = (&user.job.name.value, self.place(span));
                    return Err(self.refuse(format!(
                        "the HCL job `{job}` has it, at {place}; change that by hand first"
                    )));
                }
            }
        }
        let mut occurrences = self.symbols.iter().flat_map(|symbol| &symbol.occurrences);
        match occurrences.find(|it| !it.is_written && it.in_value.is_none()) {
            Some(it) => Err(self.refuse(format!(
                "it is computed at {}; write the name out there first",
                self.place(it.span)
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn check_service_name(&self, new: &str) -> Result<(), Refusal> {
        // Without a registration, the rename points the lookups at any other service.
        if self.symbols.iter().all(|symbol| symbol.definitions().next().is_none()) {
            return Ok(());
        }
        if new.contains('_') || new.ends_with('-') || new.len() > LONGEST_NAME {
            return Err(self.refuse(format!(
                "write at most {LONGEST_NAME} letters, digits and dashes, with no dash at either end"
            )));
        }
        for (configuration, service) in self.index.services(&self.symbols) {
            let renamed = Service { name: new.to_owned(), ..service };
            let users = configuration.users(self.engine, &renamed);
            let mut taken = users.iter().flat_map(|user| user.registrations.iter().map(move |it| (user, it)));
            if let Some((user, other)) = taken.find(|(_, other)| *other.name != self.old) {
                let (job, place) = (&user.job.name.value, self.place(other.name.at));
                return Err(self.refuse(format!("the job `{job}` already registers `{new}`, at {place}")));
            }
        }
        Ok(())
    }
}

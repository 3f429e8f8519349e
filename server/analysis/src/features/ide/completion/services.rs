//! The services that the jobs of a configuration register, and their tags.

use std::collections::BTreeMap;

use nix::eval::HOLE;

use super::names::{Around, Name, Offer, Part};
use crate::{
    features::ide::names::mentions::is_in_name,
    job::{
        footprint::{Registration, Registry, Via},
        runtime::{Variables, template::ServiceQuery},
    },
    rules::Neighbours,
};

/// The lookup whose query comes after `command`, which is a template's text since its last `(`, `|` or `=`.
pub(super) fn lookup_after(command: &str) -> Option<Via> {
    let is_keyword = |word: &&str| matches!(*word, "-" | "range" | "with" | "if" | "else");
    let mut words = command.split_whitespace().skip_while(is_keyword);
    let via = Via::of(words.next().filter(|word| ServiceQuery::FUNCTIONS.contains(word))?);
    // `nomadService` may take a count and a key first.
    let before = words.count();
    (before == 0 || via == Via::NomadService && before >= 2).then_some(via)
}

/// The services that one kind of lookup can find, each with a job that registers it.
pub(super) struct Visible<'n>(Vec<(&'n str, &'n Registration)>);

impl<'n> Visible<'n> {
    pub(super) fn to(via: Via, scope: &Variables<'_>, neighbours: &[&'n Neighbours]) -> Visible<'n> {
        let registry = Registry::at(via.catalog(), scope.group, scope.task);
        let jobs = Vec::from_iter(neighbours.iter().flat_map(|all| all.jobs()));
        let linked = Vec::from_iter(jobs.iter().flat_map(|job| &job.linked_services));
        let is_reached = |service: &Registration| {
            !matches!(via, Via::Upstream | Via::Connect)
                || service.is_in_mesh != Some(false)
                || linked.iter().any(|name| *name == "*" || name.eq_ignore_ascii_case(&service.name))
        };
        let mut found = Vec::new();
        for job in &jobs {
            let is_visible = |it: &&Registration| {
                !it.name.contains(HOLE)
                    && (!it.is_sidecar || via == Via::Service)
                    && it.registry(job.namespace.as_deref()).may_be(&registry)
                    && is_reached(it)
            };
            found.extend(job.services.iter().filter(is_visible).map(|it| (job.name.as_str(), it)));
        }
        found.sort_by_key(|(job, it)| (it.is_sidecar, &it.name.value, *job));
        Visible(found)
    }

    pub(super) fn names(&self) -> Vec<Name> {
        self.0.iter().map(|(job, service)| service_name(job, &service.name)).collect()
    }

    /// For a query such as `tag.name`.
    pub(super) fn in_query(&self, around: Around<'_>, quote: &'static str) -> Offer {
        let offer = |names, part| Offer { names, opening: quote, closing: quote, part };
        if let Some((_, name)) = around.untyped.rsplit_once('.') {
            let own = self.tags().filter(|(_, _, service)| service.name.eq_ignore_ascii_case(name));
            let tags: BTreeMap<_, _> = own.map(|(tag, _, service)| (tag, service.name.as_str())).collect();
            let name = |(tag, service): (&str, _)| Name::new(tag, format!("tag of {service}"));
            return offer(tags.into_iter().map(name).collect(), Part::BeforeDot);
        }
        if let Some((typed, _)) = around.typed.rsplit_once('.') {
            let tagged = self.tags().filter(|(tag, ..)| *tag == typed);
            let names = Vec::from_iter(tagged.map(|(_, job, service)| service_name(job, &service.name)));
            return offer(if names.is_empty() { self.names() } else { names }, Part::AfterDot);
        }
        let tagged =
            self.tags().filter(|(tag, ..)| !around.typed.is_empty() && tag.starts_with(around.typed));
        let tagged = tagged.map(|(tag, job, service)| service_name(job, &format!("{tag}.{}", *service.name)));
        offer(self.names().into_iter().chain(tagged).collect(), Part::Whole)
    }

    /// Without those that configure another program, such as `traefik.enable=true`.
    fn tags(&self) -> impl Iterator<Item = (&'n str, &'n str, &'n Registration)> {
        let all = self.0.iter().flat_map(|&(job, it)| it.known_tags.iter().map(move |tag| (&**tag, job, it)));
        all.filter(|(tag, ..)| !tag.is_empty() && tag.chars().all(is_in_name))
    }
}

fn service_name(job: &str, name: &str) -> Name {
    Name::new(name, format!("service of the job {job}"))
}

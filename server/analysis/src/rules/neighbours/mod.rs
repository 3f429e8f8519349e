//! The jobs of one configuration against each other.
//!
//! Each job is filed under the keys of what it offers, and the keys that its rules ask for are noted. So a check is
//! linear in the number of jobs, and an edit judges again only those that asked for something that changed.

mod claims;
mod filed;
mod overrides;
mod routers;
mod services;
mod similar;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    hash::BuildHasher,
    sync::{Arc, OnceLock},
};

use nix::{FileId, Span, spelling};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::filed::Filed;
pub(super) use self::{claims::RULES as CLAIMS, routers::RULES as ROUTERS, services::RULES as SERVICES};
use crate::{
    base::{RawFinding, Severity},
    job::footprint::{Catalog, Footprint},
};

/// How many jobs under one key a rule sees. It draws no conclusion from the absence of one where there are more.
const MOST_PER_KEY: usize = 64;

/// What jobs are filed under. Only its hash is kept, so a rule checks what it finds.
#[derive(Hash)]
enum Key<'k> {
    Id(&'k str),
    File(FileId),
    /// A system job's port, in a node pool.
    PortInPool(i64, &'k str),
    PortOnNode(i64, &'k [String; 2]),
    Volume(&'k str),
    /// In lower case.
    Service(&'k str),
    /// See [`similar::variants`].
    SimilarService(&'k str),
    SimilarJob(&'k str),
    /// A service that a job looks up, itself or its sidecar, in lower case. Only editors ask for it.
    LookedUp(&'k str),
    PartlyKnownService,
    LinkedService(&'k str),
    Router(Catalog, &'k str),
}

fn offers(job: &Footprint) -> Vec<u64> {
    hashes(|add| {
        job.sources.iter().for_each(|&file| add(Key::File(file)));
        claims::offer(job, add);
        services::offer(job, add);
        job.routers.iter().for_each(|router| add(Key::Router(router.catalog, &router.name)));
    })
}

fn similar_names(job: &Footprint) -> Vec<u64> {
    hashes(|add| {
        services::offer_similar(job, add);
        overrides::offer_similar(job, add);
    })
}

fn hashes(keys: impl FnOnce(&mut dyn FnMut(Key<'_>))) -> Vec<u64> {
    let mut hashes = Vec::new();
    keys(&mut |key| hashes.push(FxBuildHasher.hash_one(key)));
    hashes
}

#[derive(Default)]
pub(crate) struct Neighbours {
    jobs: FxHashMap<Arc<str>, Member>,
    offers: Filed,
    /// Ten times as many keys, and only a name that is wrong asks for them.
    similar_names: OnceLock<Filed>,
    /// Made for the first edit, since a single check has no use for it.
    askers: Option<Filed>,
    /// Of the jobs that have any.
    findings: BTreeMap<Arc<str>, Vec<RawFinding>>,
}

struct Member {
    job: Footprint,
    /// Whether it is an HCL file beside the configuration, which gets no findings.
    is_hcl: bool,
    asked: Vec<u64>,
}

impl Neighbours {
    pub(crate) fn new(jobs: impl Iterator<Item = Footprint>, hcl: &[Footprint]) -> Neighbours {
        let member = |name: Arc<str>, job, is_hcl| (name, Member { job, is_hcl, asked: Vec::new() });
        let own = jobs.map(|job| member(job.name.as_str().into(), job, false));
        // No name in Nix has a NUL.
        let others =
            hcl.iter().enumerate().map(|(index, job)| member(format!("\0{index}").into(), job.clone(), true));
        let jobs: FxHashMap<_, _> = own.chain(others).collect();
        let offers = Filed::new(&jobs, |member| offers(&member.job));
        let mut all = Neighbours { offers, jobs, ..Neighbours::default() };
        Vec::from_iter(all.jobs.keys().cloned()).iter().for_each(|name| all.judge(name));
        all
    }

    /// Each with the name of its job.
    pub(crate) fn findings(&self) -> impl Iterator<Item = (&str, &RawFinding)> {
        self.findings.iter().flat_map(|(name, findings)| findings.iter().map(move |it| (&**name, it)))
    }

    /// Whether one of the [findings](Self::findings) gives the cause of `finding`, which the job `name` has by itself.
    pub(crate) fn explain(&self, name: &str, finding: &RawFinding) -> bool {
        let own = self.findings.get(name).and_then(|findings| Some((self.jobs.get(name)?, findings)));
        own.is_some_and(|(member, findings)| overrides::follows_from_slip(&member.job, findings, finding))
    }

    /// In no order.
    pub(crate) fn jobs(&self) -> impl Iterator<Item = &Footprint> {
        self.jobs.values().filter(|member| self.counts(member)).map(|member| &member.job)
    }

    /// All jobs that may register the service `name` or look it up, each with whether it is HCL beside the configuration.
    pub(crate) fn naming_service(&self, name: &str) -> Vec<(&Footprint, bool)> {
        let name = name.to_lowercase();
        let keys = [Key::Service(&name), Key::LookedUp(&name)].map(|key| FxBuildHasher.hash_one(key));
        let names: BTreeSet<_> = keys.into_iter().flat_map(|key| self.offers.under(key)).collect();
        let members = names.into_iter().filter_map(|name| self.jobs.get(name));
        members.filter(|member| self.counts(member)).map(|member| (&member.job, member.is_hcl)).collect()
    }

    fn counts(&self, member: &Member) -> bool {
        Around { all: self, job: &member.job, asked: RefCell::default() }.counts(member)
    }

    pub(crate) fn spans_mut(&mut self, name: &str) -> impl Iterator<Item = &mut Span> {
        self.jobs.get_mut(name).into_iter().flat_map(|member| member.job.spans_mut())
    }

    /// Takes the `changed` jobs as they are now, or as gone, and brings all findings up to date.
    pub(crate) fn update(&mut self, changed: Vec<(&str, Option<Footprint>)>) {
        let mut askers = self.askers.take().unwrap_or_else(|| Filed::new(&self.jobs, |it| it.asked.clone()));
        // A finding may name a place that has moved.
        let mut outdated: BTreeSet<_> = self.findings.keys().cloned().collect();
        for (name, job) in changed {
            let (name, old) = (Arc::<str>::from(name), self.jobs.remove(name));
            old.iter().for_each(|old| askers.remove(&name, &old.asked));
            let old = old.map(|member| member.job);
            if old != job {
                let mut refile = |filed: &mut Filed, keys_of: fn(&Footprint) -> Vec<u64>| {
                    let [old, new] = [&old, &job].map(|job| job.as_ref().map(keys_of).unwrap_or_default());
                    outdated.extend(old.iter().chain(&new).flat_map(|&key| askers.under(key)).cloned());
                    filed.remove(&name, &old);
                    filed.add(&name, &new);
                };
                refile(&mut self.offers, offers);
                self.similar_names.get_mut().into_iter().for_each(|filed| refile(filed, similar_names));
            }
            self.jobs.extend(job.map(|job| (name.clone(), Member { job, is_hcl: false, asked: Vec::new() })));
            outdated.insert(name);
        }
        for name in outdated {
            let asked = |all: &Self| all.jobs.get(&name).map(|it| it.asked.clone()).unwrap_or_default();
            askers.remove(&name, &asked(self));
            self.judge(&name);
            askers.add(&name, &asked(self));
        }
        self.askers = Some(askers);
    }

    fn judge(&mut self, name: &Arc<str>) {
        self.findings.remove(name);
        let Some(member) = self.jobs.get(name).filter(|member| !member.is_hcl) else { return };
        let around = Around { all: self, job: &member.job, asked: RefCell::default() };
        let mut findings = Vec::new();
        claims::check(&around, &mut findings);
        services::check(&around, &mut findings);
        routers::check(&around, &mut findings);
        overrides::check(&around, &mut findings);
        for finding in findings.iter_mut().filter(|finding| finding.at.file.is_input()) {
            finding.nearest_own = Some(member.job.name.at);
        }
        let asked = around.asked.into_inner();
        self.jobs.get_mut(name).into_iter().for_each(|member| member.asked.clone_from(&asked));
        self.findings.extend((!findings.is_empty()).then(|| (name.clone(), findings)));
    }
}

/// The job that is being judged, among all.
struct Around<'n> {
    all: &'n Neighbours,
    job: &'n Footprint,
    asked: RefCell<Vec<u64>>,
}

impl<'n> Around<'n> {
    /// The first jobs under `key`, by name. The job itself may be one.
    fn filed(&self, key: Key<'_>) -> impl Iterator<Item = &'n Member> + use<'n> {
        let all = self.all;
        let filed = match key {
            Key::SimilarService(_) | Key::SimilarJob(_) => {
                all.similar_names.get_or_init(|| Filed::new(&all.jobs, |member| similar_names(&member.job)))
            }
            _ => &all.offers,
        };
        let key = FxBuildHasher.hash_one(key);
        self.asked.borrow_mut().push(key);
        filed.under(key).iter().take(MOST_PER_KEY).filter_map(|name| all.jobs.get(name))
    }

    /// Like [`filed`](Self::filed), without the HCL of a job that the configuration has too.
    fn jobs(&self, key: Key<'_>) -> Vec<&'n Member> {
        self.filed(key).filter(|it| self.counts(it)).collect()
    }

    fn counts(&self, other: &Member) -> bool {
        !self.is_imported(other) && !self.is_replaced(other)
    }

    fn is_imported(&self, other: &Member) -> bool {
        let imports = |file: &FileId| {
            self.filed(Key::File(*file)).any(|it| !it.is_hcl && it.job.sources.contains(file))
        };
        other.is_hcl && other.job.sources.iter().any(imports)
    }

    fn is_replaced(&self, other: &Member) -> bool {
        let id = other.job.id.as_ref().filter(|_| other.is_hcl);
        id.is_some_and(|id| {
            self.filed(Key::Id(id)).any(|it| !it.is_hcl && claims::is_same_job(&it.job, &other.job))
        })
    }

    fn is_own(&self, other: &Member) -> bool {
        std::ptr::eq(self.job, &other.job)
    }
}

impl Member {
    /// As a message names it.
    fn named(&self) -> String {
        format!("the {}job `{}`", if self.is_hcl { "HCL " } else { "" }, spelling::attribute(&self.job.name))
    }

    /// A finding that involves this job, at `place`. Nothing says that an HCL file is still deployed.
    fn involved_in(&self, mut finding: RawFinding, place: Span, what: &str) -> RawFinding {
        let most = if self.is_hcl { Severity::Warning } else { Severity::Error };
        finding.severity = finding.severity.min(most);
        finding.related(place, what);
        finding
    }
}

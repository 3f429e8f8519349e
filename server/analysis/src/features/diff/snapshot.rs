//! One side of a comparison: the jobs of some projects as models, and what kept others from being seen.

use std::{collections::BTreeMap, sync::Arc};

use nix::{
    FileId, Span,
    eval::{Identifier, Identity, Stop},
};

use crate::{
    base::{Cancelled, Finding, RawFinding, files::Vfs, parallel::Shard},
    engine::{Engine, Evaluation},
    job::model::{self, Hole, Node, Value},
    project::{ConfigurationSpec, Loader, Root},
};

/// It outlives its workspace, so that of a revision can be kept.
#[derive(Default)]
pub struct Snapshot {
    pub(crate) roots: Vec<Root>,
    pub(super) listings: Vec<Listing>,
}

/// The jobs of one configuration, or of a file that none is known to load.
pub(super) struct Listing {
    pub(super) vfs: Arc<Vfs>,
    pub(super) scope: Scope,
    pub(super) configuration: Option<String>,
    /// The path of the file that makes it, or of the project.
    pub(super) origin: Arc<str>,
    /// Why Nix gives none of its jobs.
    pub(super) errors: Vec<RawFinding>,
    /// What stands for the jobs that cannot be seen.
    pub(super) rest: Option<Hole>,
    pub(super) jobs: Vec<ListedJob>,
}

/// Which jobs the errors of a listing keep from being evaluated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Project,
    Configuration,
    File,
}

pub(super) struct ListedJob {
    /// Its attribute name.
    pub(super) name: String,
    /// Where each of its definitions names it.
    pub(super) keys: Vec<Span>,
    pub(super) model: Node,
    /// The unknown condition under which it exists.
    pub(super) condition: Option<Hole>,
    pub(super) errors: Vec<RawFinding>,
    /// It may also fail on a fault that is reported for another job.
    pub(super) fails: bool,
}

impl Snapshot {
    /// Adds the project's jobs, or only those that `file` defines.
    pub(crate) fn add(&mut self, engine: &mut Engine, file: Option<FileId>) -> Result<(), Cancelled> {
        self.roots.push(engine.project.root.clone());
        engine.project.summarize_changes();
        let vfs = engine.project.vfs.clone();
        let mut errors = Vec::from_iter(engine.project.settings_findings().chain(engine.broken_callers()));
        let mut has_guesses = false;
        let shares = engine.evaluate_in_shards(file.is_some(), |evaluation, shard| {
            let specs = evaluation.configurations.specs.clone();
            let failures = evaluation.configurations.wiring_failures();
            let (guesses, sure): (Vec<_>, Vec<_>) = specs.into_iter().partition(|spec| spec.is_guess);
            Ok((list_all(evaluation, &vfs, sure, shard, file)?, failures, !guesses.is_empty()))
        });
        let shares = shares.into_iter().map(|share| {
            let (listings, failures, is_guess) = share?;
            errors.extend(failures);
            has_guesses |= is_guess;
            Ok(listings)
        });
        let mut listings = gather(shares)?;
        errors.retain(RawFinding::is_nix_error);

        // Only a check tells which other files have jobs, and most projects have no need of it.
        let may_load_more = |listing: &Listing| listing.rest.is_some() && listing.errors.is_empty();
        if errors.is_empty() && (has_guesses || listings.is_empty() || listings.iter().any(may_load_more)) {
            engine.refresh()?;
            let results = engine.results();
            listings.extend(gather(engine.evaluate_in_shards(file.is_some(), |evaluation, shard| {
                let results = results.iter().filter(|it| file.is_none_or(|file| it.files.contains(&file)));
                let specs = results.filter_map(|result| evaluation.spec_of(result));
                let specs = specs.filter(|spec| match &spec.unlisted {
                    Some(unlisted) => !matches!(unlisted.loader, Loader::Nothing),
                    None => spec.is_guess,
                });
                let specs = specs.collect();
                list_all(evaluation, &vfs, specs, shard, file)
            }))?);
        }
        if !errors.is_empty() {
            let (origin, scope) = (engine.project.root.path().into(), Scope::Project);
            listings.push(Listing {
                vfs,
                scope,
                configuration: None,
                origin,
                errors,
                rest: None,
                jobs: vec![],
            });
        }
        self.listings.extend(listings);
        if engine.cancel.is_set() { Err(Cancelled) } else { Ok(()) }
    }
}

impl Listing {
    pub(super) fn resolve<'l>(&'l self, errors: &'l [RawFinding]) -> impl Iterator<Item = Finding> {
        errors.iter().filter_map(|error| error.clone().resolve(|span| self.vfs.locate(span)))
    }
}

/// Each thread's listings, by the position of their configuration.
type Share = BTreeMap<usize, Listing>;

fn gather(shares: impl IntoIterator<Item = Result<Share, Cancelled>>) -> Result<Vec<Listing>, Cancelled> {
    let mut all = Share::new();
    for share in shares {
        for (position, listing) in share? {
            match all.get_mut(&position) {
                Some(known) => known.jobs.extend(listing.jobs),
                None => _ = all.insert(position, listing),
            }
        }
    }
    all.values_mut().for_each(|listing| listing.jobs.sort_by(|a, b| a.name.cmp(&b.name)));
    Ok(all.into_values().collect())
}

fn list_all<'a>(
    Evaluation { ev, checker, .. }: &mut Evaluation<'_, 'a>,
    vfs: &Arc<Vfs>,
    specs: Vec<ConfigurationSpec<'a>>,
    shard: Shard,
    file: Option<FileId>,
) -> Result<Share, Cancelled> {
    let (ev, mut share, mut checked) = (*ev, Share::new(), Vec::new());
    for (position, mut spec) in specs.into_iter().enumerate() {
        let scope = if spec.unlisted.is_some() { Scope::File } else { Scope::Configuration };
        if scope == Scope::File && !shard.has(position) {
            continue;
        }
        // Whatever else defines a part of these jobs is compared in its own right.
        spec.unseen.definitions = None;
        let mut errors = Vec::new();
        ev.take_imported();
        let configuration = checker.configure(&spec, false);
        let entries = checker.list_jobs(&spec, configuration, &mut errors)?;
        errors.extend(checker.problems_of_imports());
        errors.retain(RawFinding::is_nix_error);
        for (index, entry) in entries.known.iter().enumerate() {
            let is_wanted = (scope == Scope::File || shard.has(position + index))
                && file.is_none_or(|file| entry.defs.iter().any(|def| def.key.file == file));
            let Some(mut job) =
                is_wanted.then(|| checker.job_in_nix(spec.flavor, entry)).transpose()?.flatten()
            else {
                continue;
            };
            job.findings.extend(checker.problems_of_imports());
            job.findings.retain(RawFinding::is_nix_error);
            checked.push((position, spec.flavor, *entry, job));
        }
        let rest = entries.open.filter(|why| why.is_outside() && scope != Scope::File);
        let listing = Listing {
            vfs: vfs.clone(),
            scope,
            configuration: spec.name.map(str::to_owned),
            origin: vfs.path(spec.site.file).unwrap_or_default(),
            errors,
            rest: rest.map(|why| Hole::new(None, why, why.span.or(spec.site))),
            jobs: Vec::new(),
        };
        share.insert(position, listing);
    }
    // Identities evaluate what Nix would not, and no fault in that may be taken for a job's.
    for (position, flavor, entry, job) in checked.into_iter().take_while(|_| !ev.cancel.is_set()) {
        ev.reset_budget();
        let key = entry.key();
        let whole = |value| Node::written(value, key);
        let mut identifier = Identifier::new(ev);
        let model = match (job.view, job.value) {
            (Some(view), _) => model::build(ev, &mut identifier, flavor, view),
            (_, Err(Stop::Unknown(why))) if why.is_outside() => {
                let parts = entry.defs.iter().map(|def| identifier.identify(def.value));
                let identity = Identity::combine("job", parts);
                whole(Value::Unknown(Hole::new(identity, why, key)))
            }
            _ => whole(Value::Failed),
        };
        share.entry(position).and_modify(|listing| {
            listing.jobs.push(ListedJob {
                name: entry.name.to_owned(),
                keys: entry.defs.iter().map(|def| def.key).collect(),
                condition: job.condition.map(|why| Hole::new(None, why, key)),
                fails: !job.findings.is_empty() || has_failure(&model),
                errors: job.findings,
                model,
            });
        });
    }
    Ok(share)
}

fn has_failure(node: &Node) -> bool {
    matches!(node.value, Value::Failed) || node.children().any(has_failure)
}

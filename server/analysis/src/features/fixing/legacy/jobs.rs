//! Evaluates a project for the move: as it is written, as the legacy dialect would have had it, and as it will be.

use std::{collections::BTreeMap, sync::Arc};

use nix::{FileId, Source, Span, modules::Detail};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{
    Plan,
    module::{self, Facts, Rewrite},
};
use crate::{
    base::{RawFinding, Severity},
    engine::{Checker, Engine, Focus},
    job::model::{Node, copy_as_evaluated},
    project::{ConfigurationSpec, Configurations, Loader, OutdatedCall, Scan, UnlistedFile},
};

/// Where a configuration is made in the unedited text, and how many are made there before it.
pub(super) type ConfigurationId = (FileId, u32, usize);

/// What the project's text has of the legacy dialect.
pub(super) struct Survey {
    pub(super) calls: Vec<OutdatedCall>,
    pub(super) rewrites: Vec<(Arc<Source>, Rewrite)>,
    /// The jobs with a definition under `job`.
    pub(super) legacy_jobs: FxHashSet<(ConfigurationId, String)>,
    /// Whether its calls are all moved, and none passes a `lib`.
    pub(super) has_plain_lib: bool,
    /// The files that no list of modules is known to have, each with the call that may load it.
    unlisted: Vec<(UnlistedFile, Option<Span>)>,
}

pub(super) struct Job {
    pub(super) value: Option<Node>,
    pub(super) keys: Vec<Span>,
    pub(super) errors: Vec<RawFinding>,
}

#[derive(Default)]
pub(super) struct Evaluated {
    pub(super) jobs: BTreeMap<String, Job>,
    /// Those outside any job.
    pub(super) errors: Vec<RawFinding>,
}

/// `None` if some configuration has a nix-nomad that is not known to be the current one.
pub(super) fn survey(engine: &Engine) -> Option<Survey> {
    engine.evaluate(Vec::new(), Focus::File, |evaluation| {
        let (ev, project) = (evaluation.ev, &engine.project);
        let configurations = Configurations::with_legacy_calls(ev, project);
        let (calls, specs) = (configurations.outdated_calls(), &configurations.specs);
        let is_current = |spec: &ConfigurationSpec<'_>| {
            spec.fork.is_none()
                && (spec.flavor.dialect == Dialect::Current
                    || calls.iter().any(|call| call.site == spec.site))
        };
        (!specs.is_empty() && specs.iter().all(is_current)).then_some(())?;
        let passes =
            |name| specs.iter().any(|it| it.special_args.get(name).is_some_and(|it| it.key.is_written()));
        let files = engine.results().iter().filter_map(|result| result.unlisted.clone());
        let unlisted =
            files.filter(|it| !it.is_only_tried && !project.settings.excludes(&it.path)).map(|file| {
                let Loader::Scan(scan) = &file.loader else { return (file, None) };
                let site = evaluation.configurations.specs.get(scan.spec).map(|spec| spec.site);
                (file, site)
            });
        let mut survey = Survey {
            has_plain_lib: calls.is_empty()
                && !passes("lib")
                && specs.iter().all(|it| it.special_args.open.is_none()),
            calls,
            rewrites: Vec::new(),
            legacy_jobs: FxHashSet::default(),
            unlisted: unlisted.collect(),
        };
        let other_modules = &module::loaded_modules(ev);
        // Each dialect refuses the other's root option, and so tells where that is written.
        let mut root_keys = FxHashSet::default();
        for dialect in Dialect::ALL {
            for (id, spec) in survey.specs(&configurations, &Plan::default(), dialect) {
                let configuration =
                    evaluation.checker.configure(&configurations.with_both_arguments(spec, dialect), false);
                let entries = configuration.entries(ev, dialect.root()).into_iter().flat_map(|it| it.known);
                survey.legacy_jobs.extend(
                    entries.filter(|_| dialect == Dialect::Legacy).map(|it| (id, it.name.to_owned())),
                );
                _ = ev.check_set_aside();
                for report in ev.journal.take_reports() {
                    let is_at_root = report.place.parent.is_some_and(|parent| parent.parent.is_none());
                    if let (Detail::Undeclared(def, _), true) = (report.detail, is_at_root) {
                        root_keys.insert(def.key);
                    }
                }
            }
        }
        let own = ev
            .loaded()
            .into_iter()
            .filter(|it| it.path.ends_with(".nix") && it.id != FileId::BUILTIN && !it.id.is_input());
        let sources = BTreeMap::from_iter(own.filter_map(|it| Some((it.id, engine.vfs().code(it.id)?))));
        let has_own_time = passes("time")
            || sources.values().any(|it| it.lowered().root.as_ref().is_ok_and(module::defines_time));
        let facts = Facts { ev, root_keys: &root_keys, has_own_time, other_modules };
        survey.rewrites =
            sources.into_values().map(|it| (it.clone(), module::rewrite(&it, &facts))).collect();
        Some(survey)
    })
}

impl Survey {
    /// The configurations of the text that `plan` gives. A file that stands alone is read in `dialect`.
    fn specs<'a>(
        &self,
        all: &Configurations<'_, 'a>,
        plan: &Plan,
        dialect: Dialect,
    ) -> Vec<(ConfigurationId, ConfigurationSpec<'a>)> {
        let start = |site: Span| (site.file, site.start);
        let unlisted = self.unlisted.iter().filter_map(|(file, site)| {
            let loader = match (&file.loader, site) {
                (Loader::Scan(scan), Some(site)) => {
                    let spec = all.specs.iter().position(|it| start(plan.back(it.site)) == start(*site))?;
                    Loader::Scan(Arc::new(Scan { spec, ..Scan::clone(scan) }))
                }
                (other, _) => other.clone(),
            };
            let spec = all.unlisted(&UnlistedFile { dialect, loader, ..file.clone() })?;
            Some((start(spec.site), spec))
        });
        let listed = all.specs.iter().map(|spec| (start(plan.back(spec.site)), spec.clone()));
        let mut counts = FxHashMap::<_, usize>::default();
        let numbered = listed.chain(unlisted).map(|((file, offset), spec)| {
            let count = counts.entry((file, offset)).or_default();
            *count += 1;
            ((file, offset, *count - 1), spec)
        });
        numbered.collect()
    }

    /// The jobs that `dialect` gives for `edited`, which is the text of `plan`.
    pub(super) fn evaluate(
        &self,
        engine: &Engine,
        plan: &Plan,
        edited: Vec<Arc<Source>>,
        dialect: Dialect,
    ) -> BTreeMap<ConfigurationId, Evaluated> {
        engine.evaluate(edited, Focus::File, |evaluation| {
            let legacy = (dialect == Dialect::Legacy)
                .then(|| Configurations::with_legacy_calls(evaluation.ev, &engine.project));
            let specs = self.specs(legacy.as_ref().unwrap_or(&evaluation.configurations), plan, dialect);
            let evaluated = specs.into_iter().map(|(id, spec)| {
                let spec = match &legacy {
                    Some(all) => all.with_both_arguments(spec, dialect),
                    None => spec,
                };
                (id, evaluate(&mut evaluation.checker, &spec).unwrap_or_default())
            });
            evaluated.collect()
        })
    }
}

fn evaluate<'a>(checker: &mut Checker<'_, 'a>, spec: &ConfigurationSpec<'a>) -> Option<Evaluated> {
    let only_errors =
        |all: Vec<RawFinding>| Vec::from_iter(all.into_iter().filter(|it| it.severity == Severity::Error));
    let (configuration, mut findings) = (checker.configure(spec, false), Vec::new());
    let entries = checker.list_jobs(spec, configuration, &mut findings).ok()?;
    let mut jobs = BTreeMap::new();
    for entry in &entries.known {
        let Some(checked) = checker.job(spec.flavor, entry).ok()? else { continue };
        let value = checked.value.ok().map(|value| copy_as_evaluated(checker.ev, value, entry.key()));
        let keys = entry.defs.iter().map(|def| def.key).collect();
        jobs.insert(entry.name.to_owned(), Job { value, keys, errors: only_errors(checked.findings) });
    }
    Some(Evaluated { jobs, errors: only_errors(findings) })
}

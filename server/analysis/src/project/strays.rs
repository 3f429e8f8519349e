//! Plans for the job files that no configuration is known to load.

use std::collections::BTreeSet;

use nix::{
    Source, Span,
    eval::{Attr, Cause, Eval, Kind, Res},
    modules::Unseen,
    syntax::ir::{Expr, ExprKind},
};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{Plan, Planner, Survey, survey::literal_paths};
use crate::disk::is_within;

impl<'e, 'a> Planner<'e, 'a> {
    /// Configurations for the job files that none of [`plans`](Self::plans) turned out to load.
    pub(crate) fn strays(&self, is_reached: &dyn Fn(&str) -> bool) -> Vec<Plan<'a>> {
        let project = self.project;
        let unreached =
            project.surveys().filter(|(path, _)| !is_reached(path) && !project.settings.excludes(path));
        let modules: Vec<_> = unreached
            .filter_map(|(path, survey)| Some((path, survey, project.dialect_through_imports(path)?)))
            .collect();
        let imported: FxHashSet<&str> =
            modules.iter().flat_map(|&(path, ..)| project.imported_by(path).into_iter().skip(1)).collect();
        // Of files that import each other, none is the top, so each is taken.
        let in_cycle = |path: &str, survey: &Survey| {
            survey.imports.iter().any(|import| project.imported_by(import).contains(&path))
        };
        let tops: Vec<_> = modules
            .iter()
            .filter(|(path, survey, _)| !imported.contains(path) || in_cycle(path, survey))
            .collect();
        let mut definers = FxHashMap::<&str, usize>::default();
        let jobs_of = |path| {
            let files = project.imported_by(path).into_iter().filter_map(|file| project.survey(file));
            files.flat_map(|survey| &survey.jobs).map(String::as_str).collect::<BTreeSet<_>>()
        };
        tops.iter()
            .flat_map(|(path, ..)| jobs_of(path))
            .for_each(|job| *definers.entry(job).or_default() += 1);
        let plan = |&&(path, _, dialect): &&(&'e str, _, _)| {
            self.stray(path, dialect, jobs_of(path).iter().any(|job| definers[job] > 1), is_reached)
        };
        tops.iter().filter_map(plan).collect()
    }

    /// `shares_a_job` says that another stray file defines one of the same jobs.
    pub(crate) fn stray(
        &self,
        path: &str,
        dialect: Dialect,
        shares_a_job: bool,
        is_reached: &dyn Fn(&str) -> bool,
    ) -> Option<Plan<'a>> {
        let (ev, project) = (self.ev, self.project);
        let source = ev.keep(ev.files.read_code(path).ok()?);
        let site = Span { file: source.id, start: 0, end: 0 };
        let module = ev.lazy(move |ev| as_module(ev, source));
        if let Some(likely) =
            self.plans.iter().find(|plan| plan.flavor.dialect == dialect && self.may_reach(plan, path))
        {
            let mut plan = likely.clone();
            let equipment = project.surveys().filter(|(other, survey)| {
                survey.equips_modules
                    && survey.dialect.is_none()
                    && !survey.may_call_entry_point
                    && !is_reached(other)
                    && self.may_reach(likely, other)
            });
            plan.modules.extend(
                equipment.map(|(other, _)| ev.ready(Kind::Path(ev.alloc_str(other)))).chain([module]),
            );
            return Some(Plan { site, is_guess: true, ..plan });
        }
        let mut plan = self.unwired(project.settings.dialect.unwrap_or(dialect), site);
        plan.modules.push(module);
        let why = |what| ev.unknown(Cause::Outside(what), site);
        let wired = !self.plans.is_empty() || !project.broken_callers(ev.files).is_empty();
        let own = project.imported_by(path);
        let extended = project.extends_types
            && project.surveys().any(|(other, survey)| survey.extends_types && !own.contains(&other));
        plan.unseen = Unseen {
            definitions: match (wired, shares_a_job) {
                (true, _) => {
                    Some(why("the rest of its configuration, since none is known to import this file"))
                }
                (_, true) => Some(why("another file that defines the same job")),
                _ => None,
            },
            root_options: Some(why("options that other modules declare")).filter(|_| {
                wired
                    || project.declares_options
                    || project.survey(path).is_some_and(|survey| survey.dialect.is_none())
            }),
            nested_options: extended.then(|| why("another file that adds to nix-nomad's types")),
        };
        Some(Plan { is_guess: project.settings.dialect.is_none(), ..plan })
    }

    /// Whether the unknown part of a module list probably holds `path`: it names a folder around it, or none at all.
    fn may_reach(&self, plan: &Plan<'a>, path: &str) -> bool {
        let Some(more) = plan.more_modules else { return false };
        let mut named = Vec::new();
        let caller = self
            .project
            .surveys()
            .filter(|(_, survey)| survey.may_call_entry_point)
            .filter_map(|(path, _)| self.ev.files.read_code(path).ok());
        for source in caller.filter(|source| source.id == more.span.file) {
            source.lowered().root.iter().for_each(|root| paths_within(root, more.span, &mut named));
        }
        named.retain(|named| !named.ends_with(".nix"));
        named.is_empty() || named.iter().any(|folder| is_within(path, folder))
    }
}

fn paths_within(expr: &Expr, span: Span, paths: &mut Vec<String>) {
    if span.contains(expr.span) {
        literal_paths(expr, paths)
    } else {
        expr.for_each_child(|child| paths_within(child, span, paths))
    }
}

/// A stray file as a module. It may be a function that is called by hand to give one.
fn as_module<'a>(ev: &Eval<'a>, source: &'a Source) -> Res<'a> {
    let path = Kind::Path(&source.path).into();
    let value = ev.import(&source.path, Span::NONE)?;
    let Kind::Lambda(lambda, _) = value.kind else { return Ok(path) };
    let takes_any = lambda.pattern.as_ref().is_none_or(|pattern| pattern.ellipsis);
    if takes_any && !matches!(lambda.body.kind, ExprKind::Lambda(_)) {
        return Ok(path);
    }
    let rest = ev.unknown(Cause::Outside("the file's arguments"), Span::NONE);
    let lib =
        lambda.formals().iter().any(|formal| &*formal.name == "lib").then(|| Attr::new("lib", ev.lib()));
    ev.call(value, ev.ready(ev.new_attrs(lib, Some(rest))), value.span)
}

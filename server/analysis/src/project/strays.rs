//! Plans for the job files that no configuration is known to load.

use std::collections::BTreeSet;

use nix::{
    Source, Span,
    eval::{Attr, Cause, Eval, Kind, Res, Stop, Thunk},
    modules::Unseen,
    syntax::ir::{ExprKind, Lambda},
};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{Plan, Planner};
use crate::disk::is_within;

type IsReached<'r> = &'r dyn Fn(&str) -> bool;

impl<'e, 'a> Planner<'e, 'a> {
    /// Configurations for the job files that none of [`plans`](Self::plans) turned out to load.
    pub(crate) fn strays(&self, is_reached: IsReached<'_>) -> Vec<Plan<'a>> {
        let tops = self.unreached_tops(is_reached);
        let mut definers = FxHashMap::<(Dialect, &str), usize>::default();
        for &(path, dialect) in &tops {
            self.jobs_of(path).into_iter().for_each(|job| *definers.entry((dialect, job)).or_default() += 1);
        }
        let plans = |(path, dialect)| {
            let shares_a_job = self.jobs_of(path).into_iter().any(|job| definers[&(dialect, job)] > 1);
            self.plans_for(path, dialect, shares_a_job, is_reached)
        };
        tops.into_iter().flat_map(plans).collect()
    }

    /// The likeliest configuration for one file. `shares_a_job` says that another stray defines one of its jobs.
    pub(crate) fn stray(
        &self,
        path: &str,
        dialect: Dialect,
        shares_a_job: bool,
        is_reached: IsReached<'_>,
    ) -> Option<Plan<'a>> {
        self.plans_for(path, dialect, shares_a_job, is_reached).into_iter().next()
    }

    /// The unreached modules that lead to unreached jobs, apart from those that another of them imports.
    fn unreached_tops(&self, is_reached: IsReached<'_>) -> Vec<(&'e str, Dialect)> {
        let project = self.project;
        let paths = project.surveys().map(|(path, _)| path);
        let unreached = paths.filter(|path| !is_reached(path) && !project.settings.excludes(path));
        let unreached_dialect = |path| {
            let mut files = project.imported_by(path).into_iter().filter(|file| !is_reached(file));
            files.find_map(|file| project.survey(file)?.dialect)
        };
        let mut modules: Vec<_> =
            unreached.filter_map(|path| Some((path, unreached_dialect(path)?))).collect();
        let imported: FxHashSet<&str> =
            modules.iter().flat_map(|(path, _)| project.imported_by(path).into_iter().skip(1)).collect();
        // Of files that import each other, none is the top, so each is taken.
        let is_in_cycle = |path: &str| {
            let mut imports = project.survey(path).into_iter().flat_map(|survey| &survey.imports);
            imports.any(|import| project.imported_by(import).contains(&path))
        };
        modules.retain(|(path, _)| !imported.contains(path) || is_in_cycle(path));
        modules
    }

    fn jobs_of(&self, path: &str) -> BTreeSet<&'e str> {
        let surveys = self.project.imported_by(path).into_iter().filter_map(|file| self.project.survey(file));
        surveys.flat_map(|survey| &survey.jobs).map(String::as_str).collect()
    }

    fn plans_for(
        &self,
        path: &str,
        dialect: Dialect,
        shares_a_job: bool,
        is_reached: IsReached<'_>,
    ) -> Vec<Plan<'a>> {
        let Ok(source) = self.ev.files.read_code(path).map(|source| self.ev.keep(source)) else {
            return Vec::new();
        };
        let likely = self.plans.iter().filter(|plan| plan.flavor.dialect == dialect && may_reach(plan, path));
        let mut plans: Vec<_> = likely.map(|plan| self.within(plan, path, is_reached)).collect();
        let site = Span { file: source.id, start: 0, end: 0 };
        if plans.is_empty() {
            plans.push(self.alone(path, dialect, shares_a_job, site));
        }
        for plan in &mut plans {
            plan.modules.push(self.ev.lazy(move |ev| as_module(ev, source)));
            plan.site = site;
        }
        plans
    }

    /// `likely`, with the files that its scan would find and that give modules their arguments and types.
    fn within(&self, likely: &Plan<'a>, path: &str, is_reached: IsReached<'_>) -> Plan<'a> {
        let mut plan = likely.clone();
        let equipment = self.project.surveys().filter(|(other, survey)| {
            survey.only_equips() && !is_reached(other) && self.is_scanned(likely, other)
        });
        plan.modules.extend(equipment.map(|(other, _)| self.module_at(other)));
        Plan { is_guess: likely.is_guess || !self.is_scanned(likely, path), ..plan }
    }

    /// Whether `plan` names a folder around `path`. The project's own folder holds too much else to count.
    fn is_scanned(&self, plan: &Plan<'a>, path: &str) -> bool {
        let mut folders = plan.scanned.iter().flatten();
        folders.any(|folder| is_within(path, folder) && folder != self.project.root.path())
    }

    /// A configuration for the file by itself. It is closed unless something else in the project may add to it.
    fn alone(&self, path: &str, dialect: Dialect, shares_a_job: bool, site: Span) -> Plan<'a> {
        let (ev, project) = (self.ev, self.project);
        let why = |applies: bool, what| applies.then(|| ev.unknown(Cause::Outside(what), site));
        let is_wired = !self.plans.is_empty() || !project.broken_callers(ev.files).is_empty();
        let only_imports = project.survey(path).is_some_and(|survey| survey.dialect.is_none());
        let own = project.imported_by(path);
        let extensions: Vec<_> = if project.extends_types {
            project.surveys().filter(|(other, survey)| survey.extends_types && !own.contains(other)).collect()
        } else {
            Vec::new()
        };
        let extension = why(!extensions.is_empty(), "another file that adds to nix-nomad's types");
        let unseen = Unseen {
            definitions: why(
                is_wired,
                "the rest of its configuration, since none is known to import this file",
            )
            .or(why(shares_a_job, "another file that defines the same job"))
            .or(extension),
            root_options: why(
                is_wired || project.declares_options || only_imports,
                "options that other modules declare",
            ),
            nested_options: extension,
        };
        let named = project.settings.dialect;
        // The settings can vouch for `job`, but `jobs` is also Hydra's and GitHub's, whatever they say.
        let is_guess = (named, dialect) != (Some(Dialect::Legacy), Dialect::Legacy);
        let mut plan = Plan { unseen, is_guess, ..self.unwired(named.unwrap_or(dialect), site) };
        let house_options = extensions.into_iter().filter(|(_, survey)| survey.only_equips());
        plan.modules.extend(house_options.map(|(other, _)| self.module_at(other)));
        plan
    }

    fn module_at(&self, path: &str) -> Thunk<'a> {
        self.ev.ready(Kind::Path(self.ev.alloc_str(path)))
    }
}

/// Whether the unknown part of a module list probably holds `path`: it names a folder around it, or none at all.
fn may_reach(plan: &Plan<'_>, path: &str) -> bool {
    let holds =
        |folders: &Vec<String>| folders.is_empty() || folders.iter().any(|folder| is_within(path, folder));
    plan.scanned.as_ref().is_some_and(holds)
}

/// A stray file as a module. It may be a function that is called by hand to give one.
fn as_module<'a>(ev: &Eval<'a>, source: &'a Source) -> Res<'a> {
    let mut value = ev.force(ev.import_lazily(&source.path, Span::NONE)?.1)?;
    let mut module = Kind::Path(&source.path).into();
    let why = ev.unknown(Cause::Outside("the file's arguments"), Span::NONE);
    while let Kind::Lambda(lambda, _) = value.kind
        && !takes_module_arguments(lambda)
    {
        let lib = lambda.formals().iter().any(|formal| &*formal.name == "lib");
        let argument = match lambda.pattern {
            Some(_) => ev.ready(ev.new_attrs(lib.then(|| Attr::new("lib", ev.lib())), Some(why))),
            None => ev.stopped(Stop::Unknown(why)),
        };
        value = ev.call(value, argument, value.span)?;
        module = value;
    }
    Ok(module)
}

/// Whether it is written like `{ lib, ... }:` or `args:`, rather than like a helper's `name:`.
fn takes_module_arguments(lambda: &Lambda) -> bool {
    let is_named_so = || matches!(lambda.name.as_deref(), Some("_" | "args" | "moduleArgs"));
    !matches!(lambda.body.kind, ExprKind::Lambda(_))
        && lambda.pattern.as_ref().map_or_else(is_named_so, |pattern| pattern.ellipsis)
}

//! What one file's text says about its part in a project, without evaluating anything.

use std::sync::LazyLock;

use nix::{
    Source,
    modules::PROPERTIES,
    syntax::ir::{Binding, Bindings, Bound, Expr, ExprKind},
};
use regex::Regex;
use schema::Dialect;

use super::unparsed;

/// `_module.types.Task`, `options.job` and the other ways of writing them.
static TYPE_EXTENSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"_module\.types|_module\s*=[^$]*\btypes\s*(\.[A-Z]|=)|\boptions\.jobs?\b|\sjobs?\s*=\s*(lib\.)?mkOption")
        .expect("the pattern is valid")
});

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Survey {
    /// The dialect whose root option the file defines, if it is a module that does.
    pub(crate) dialect: Option<Dialect>,
    /// The jobs whose names are written out.
    pub(crate) jobs: Vec<String>,
    /// The paths that are written out in its `imports`.
    pub(crate) imports: Vec<String>,
    pub(super) has_imports: bool,
    pub(crate) may_call_entry_point: bool,
    /// Whether it takes an entry point from some `lib`.
    pub(crate) selects_entry_point: bool,
    pub(crate) names_nix_nomad: bool,
    pub(crate) declares_options: bool,
    /// Whether it sets `_module.args` or `_module.types`.
    pub(crate) equips_modules: bool,
    pub(crate) extends_types: bool,
    pub(crate) is_too_large: bool,
    /// Whether it is a module with [nothing but jobs](job_bindings).
    pub(super) only_defines_jobs: bool,
}

impl Survey {
    pub(crate) fn of(source: &Source) -> Survey {
        let mentions = |word| source.text.contains(word);
        let (names_nix_nomad, equips_modules) = (mentions("nix-nomad"), mentions("_module"));
        let declares_options = mentions("mkOption") || mentions("mkEnableOption");
        let mut survey = Survey {
            may_call_entry_point: ["NomadJobs", "nomadConfiguration", "extendModules"]
                .into_iter()
                .any(mentions)
                || mentions("/modules") && mentions("omad"),
            selects_entry_point: ["lib.mkNomadJobs", "lib.evalNomadJobs", "lib.nomadConfiguration"]
                .into_iter()
                .any(mentions),
            names_nix_nomad,
            declares_options,
            equips_modules,
            extends_types: declares_options && TYPE_EXTENSION.is_match(&source.text),
            ..Survey::default()
        };
        if (mentions("job") || mentions("imports")) && !source.path.ends_with("/flake.nix") {
            match &source.lowered().root {
                Ok(root) => top_level(root, &mut |binding| survey.note(binding)),
                Err(_) => survey.dialect = unparsed::dialect(&source.text),
            }
        }
        survey.only_defines_jobs = survey.dialect.is_some() && job_bindings(source).is_some();
        survey
    }

    fn note(&mut self, binding: &Binding) {
        let value = if let Bound::Expr(value) = &binding.value { Some(value) } else { None };
        match (&*binding.name, value) {
            ("config", Some(value)) => top_level(value, &mut |binding| self.note(binding)),
            ("imports", Some(value)) => {
                self.has_imports = true;
                literal_paths(value, &mut self.imports);
                top_level(value, &mut |binding| self.note(binding));
            }
            (_, Some(Expr { kind: ExprKind::List(_) | ExprKind::Lambda(_), .. })) => {}
            (name, _) => {
                if let Some(dialect) = Dialect::ALL.into_iter().find(|dialect| dialect.root() == name) {
                    self.dialect = Some(dialect);
                    value
                        .into_iter()
                        .for_each(|jobs| top_level(jobs, &mut |job| self.jobs.push(job.name.to_string())));
                }
            }
        }
    }

    /// How many jobs it defines at the least.
    pub(super) fn least_jobs(&self) -> usize {
        self.jobs.len().max(usize::from(self.dialect.is_some()))
    }

    pub(crate) fn is_module(&self) -> bool {
        self.dialect.is_some() || self.has_imports
    }

    /// Whether it gives other modules arguments or types, and has no jobs or wiring of its own.
    pub(super) fn only_equips(&self) -> bool {
        self.equips_modules && self.dialect.is_none() && !self.may_call_entry_point
    }

    /// Whether evaluation is likely to need the file.
    pub(crate) fn is_of_interest(&self) -> bool {
        self.dialect.is_some() || self.may_call_entry_point || self.names_nix_nomad
    }
}

/// The set of jobs, if the module is `{ jobs = { … }; }` and no more, apart from its arguments, `let` and `with`.
/// Then nothing else in the file can refer to a job.
pub(super) fn job_bindings(source: &Source) -> Option<&Bindings> {
    let mut expr = source.lowered().root.as_ref().ok()?;
    if let ExprKind::Lambda(lambda) = &expr.kind {
        expr = lambda.pattern.as_ref().is_none_or(|pattern| pattern.ellipsis).then_some(&lambda.body)?;
    }
    let module = literal_set(expr).filter(|module| module.dynamic.is_empty())?;
    let [Binding { value: Bound::Expr(jobs), .. }] = &module.named[..] else { return None };
    literal_set(jobs)
}

fn literal_set(expr: &Expr) -> Option<&Bindings> {
    match &expr.kind {
        ExprKind::Let(_, body) => literal_set(body),
        ExprKind::With(parts) => literal_set(&parts[1]),
        ExprKind::Set(bindings) if !bindings.recursive => Some(bindings),
        _ => None,
    }
}

/// Visits the bindings of the sets that `expr` may evaluate to, or pass to `mkIf`, `mkMerge` and the like.
fn top_level(expr: &Expr, visit: &mut dyn FnMut(&Binding)) {
    match &expr.kind {
        ExprKind::Set(bindings) => bindings.named.iter().for_each(visit),
        ExprKind::Lambda(lambda) => top_level(&lambda.body, visit),
        ExprKind::Let(_, body) => top_level(body, visit),
        ExprKind::With(parts) | ExprKind::Assert(parts) => top_level(&parts[1], visit),
        ExprKind::If(_) | ExprKind::Binary(..) | ExprKind::List(_) => {
            expr.for_each_child(|child| top_level(child, visit))
        }
        ExprKind::Apply(parts) => {
            let callee = if let ExprKind::Apply(inner) = &parts[0].kind { &inner[0] } else { &parts[0] };
            if callee.last_name().is_some_and(|name| PROPERTIES.contains(&name)) {
                top_level(&parts[1], visit);
            }
        }
        _ => {}
    }
}

pub(super) fn literal_paths(expr: &Expr, paths: &mut Vec<String>) {
    match &expr.kind {
        ExprKind::Path(path) => paths.push(path.to_string()),
        _ => expr.for_each_child(|child| literal_paths(child, paths)),
    }
}

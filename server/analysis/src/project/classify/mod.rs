//! Decides what part a file has in a project, and above all whether it holds nix-nomad jobs.
//!
//! A [`FileSummary`] says what the file's syntax shows. Where that leaves the [`Tool`] unclear and no configuration
//! loads the file, its evaluated jobs give the [`Evidence`]. Nothing looks at raw text.

mod evidence;
mod unparsed;
mod words;

use nix::{
    FileError, Source,
    modules::PROPERTIES,
    syntax::ir::{Binding, Bindings, Bound, Expr, ExprKind},
};
use schema::Dialect;

pub(crate) use self::evidence::Evidence;
pub(super) use self::words::names_nix_nomad;
use self::words::{Words, dialect_with_root};
use super::scan::Scanned;

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct FileSummary {
    /// The dialect whose root option the file defines, if it is a module that does.
    pub(crate) dialect: Option<Dialect>,
    pub(crate) tool: Tool,
    /// Whether it defines `jobs` or `job`, whichever tool they are for.
    pub(crate) has_root_option: bool,
    /// The jobs whose names are written out.
    pub(crate) jobs: Vec<String>,
    /// Whether it has nothing but jobs, and computes the name of one.
    pub(crate) has_computed_jobs: bool,
    /// The arguments that it takes, if it is a function that could be a module.
    pub(crate) arguments: Vec<String>,
    /// The paths that are written out in its `imports`.
    pub(crate) imports: Vec<String>,
    pub(crate) has_imports: bool,
    /// What its `imports` may load if they cannot be evaluated.
    pub(crate) scanned: Scanned,
    /// Whether it has keys at the top other than its jobs and `imports`.
    pub(crate) has_other_keys: bool,
    /// Whether some of the keys at the top are not written out.
    pub(crate) has_computed_keys: bool,
    /// Whether it is a module with [nothing but jobs](job_bindings).
    pub(crate) only_defines_jobs: bool,
    pub(crate) words: Words,
    pub(crate) unreadable: Option<FileError>,
}

/// Whose `jobs` a file has.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    NixNomad,
    /// GitHub Actions, or Nomad's API.
    Other,
    #[default]
    Unclear,
}

impl Tool {
    fn of(words: &Words, dialect: Option<Dialect>) -> Tool {
        // Other libraries take `job.<name>.group.<name>.task.<name>` too.
        let is_ours = dialect == Some(Dialect::Current) || words.uses_nix_nomad();
        match (words.other_tool || words.on, words.has_task()) {
            (true, false) if words.other_tool && !words.uses_nix_nomad() || words.nomad_keys() == 0 => {
                Tool::Other
            }
            (false, true) if is_ours && dialect.is_some() && words.has_task_with_driver() => Tool::NixNomad,
            _ => Tool::Unclear,
        }
    }
}

impl FileSummary {
    pub(crate) fn of(source: &Source) -> FileSummary {
        let is_flake = source.file_name() == "flake.nix";
        let Ok(root) = &source.lowered().root else {
            let summary = unparsed::summary(&source.text);
            return FileSummary { dialect: summary.dialect.filter(|_| !is_flake), ..summary };
        };
        let mut summary = FileSummary { words: Words::of(root), ..FileSummary::default() };
        if !is_flake {
            summary.note_module(root);
        }
        if let ExprKind::Lambda(lambda) = &root.kind
            && lambda.pattern.as_ref().is_some_and(|pattern| pattern.ellipsis)
        {
            summary.arguments = lambda.formals().iter().map(|formal| formal.name.to_string()).collect();
        }
        summary.tool = Tool::of(&summary.words, summary.dialect);
        summary.has_root_option = summary.dialect.is_some();
        let jobs = job_bindings(source).filter(|_| summary.dialect.is_some());
        summary.only_defines_jobs = jobs.is_some();
        summary.has_computed_jobs = jobs.is_some_and(|jobs| !jobs.dynamic.is_empty());
        summary
    }

    pub(crate) fn unreadable(error: FileError) -> FileSummary {
        FileSummary { unreadable: Some(error), ..FileSummary::default() }
    }

    fn note_module(&mut self, module: &Expr) {
        let is_written_out = top_level(module, &mut |binding| self.note(binding));
        self.has_computed_keys |= !is_written_out;
    }

    fn note(&mut self, binding: &Binding) {
        let value = if let Bound::Expr(value) = &binding.value { Some(value) } else { None };
        let is_set = !matches!(value, Some(Expr { kind: ExprKind::List(_) | ExprKind::Lambda(_), .. }));
        match (&*binding.name, value, dialect_with_root(&binding.name).filter(|_| is_set)) {
            ("config", Some(value), _) => self.note_module(value),
            ("config" | "imports", None, _) => self.has_computed_keys = true,
            ("imports" | "require", Some(value), _) => {
                self.has_imports = true;
                literal_paths(value, &mut self.imports);
                self.scanned.add(value, &|_| false);
                top_level(value, &mut |binding| self.note(binding));
            }
            (_, jobs, Some(dialect)) => {
                self.dialect = Some(dialect);
                jobs.inspect(|jobs| _ = top_level(jobs, &mut |job| self.jobs.push(job.name.to_string())));
            }
            _ => self.has_other_keys = true,
        }
    }

    /// The dialect in which to try the file by itself. Unlike [`dialect`](Self::dialect), this also covers a module
    /// whose jobs are put together out of sight, as in `let module = { jobs = …; }; in module`.
    pub(crate) fn likely_dialect(&self) -> Option<Dialect> {
        self.dialect
            .or(self.words.root.filter(|_| self.has_computed_keys && self.words.has_task_with_driver()))
    }

    /// How many jobs it defines at the least.
    pub(crate) fn least_jobs(&self) -> usize {
        self.jobs.len().max(usize::from(self.dialect.is_some()))
    }

    pub(crate) fn is_module(&self) -> bool {
        self.dialect.is_some() || self.has_imports
    }

    /// Whether it gives other modules arguments or types, and has no jobs or wiring of its own.
    pub(crate) fn only_provides_arguments(&self) -> bool {
        self.words.module_internals && self.dialect.is_none() && !self.words.may_call_entry_point()
    }

    /// Whether evaluation is likely to need the file.
    pub(crate) fn is_of_interest(&self) -> bool {
        let words = &self.words;
        self.dialect.is_some() || words.may_call_entry_point() || words.nix_nomad || words.nomad_keys() > 1
    }
}

/// The set of jobs, if the module is `{ jobs = { … }; }` and no more, apart from its arguments, `let` and `with`.
/// Then nothing else in the file can refer to a job.
pub(crate) fn job_bindings(source: &Source) -> Option<&Bindings> {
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

/// Visits the bindings of the sets that `expr` may evaluate to, or pass to `mkIf`, `mkMerge` and the like. Says
/// whether it can have no others.
fn top_level(expr: &Expr, visit: &mut dyn FnMut(&Binding)) -> bool {
    let mut each = |parts: &[Expr]| parts.iter().filter(|part| !top_level(part, visit)).count() == 0;
    match &expr.kind {
        ExprKind::Set(bindings) => {
            bindings.named.iter().for_each(visit);
            bindings.dynamic.is_empty()
        }
        ExprKind::Lambda(lambda) => top_level(&lambda.body, visit),
        ExprKind::Let(_, body) => top_level(body, visit),
        ExprKind::With(parts) | ExprKind::Assert(parts) => top_level(&parts[1], visit),
        ExprKind::If(parts) => each(&parts[1..]),
        ExprKind::Binary(_, parts) => each(&**parts),
        ExprKind::List(items) => each(items),
        ExprKind::Apply(parts) => {
            let callee = if let ExprKind::Apply(inner) = &parts[0].kind { &inner[0] } else { &parts[0] };
            callee.last_name().is_some_and(|name| PROPERTIES.contains(&name)) && top_level(&parts[1], visit)
        }
        _ => false,
    }
}

pub(crate) fn literal_paths(expr: &Expr, paths: &mut Vec<String>) {
    match &expr.kind {
        ExprKind::Path(path) => paths.push(path.to_string()),
        _ => expr.for_each_child(|child| literal_paths(child, paths)),
    }
}

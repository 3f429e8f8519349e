//! Turns settings, entry points and unlisted job files into the configurations that are to be checked.

use std::cell::RefCell;

use nix::{
    Problem, Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Stop, Thunk, Unknown, Value},
    modules::Unseen,
};
use rustc_hash::FxHashMap;
use schema::Dialect;

use super::{
    Project, UnlistedFile,
    api::{self, Api, Library},
    discovery::{Discovered, discover},
    fork::Additions,
    hcl,
    models::model,
    scan::Scanned,
    search::Embedding,
};
use crate::{
    base::{
        RawFinding,
        flavor::{Flavor, Pin},
    },
    rules,
};

/// One configuration, ready to be evaluated.
#[derive(Clone)]
pub(crate) struct ConfigurationSpec<'a> {
    /// `None` for a file that no configuration is known to use.
    pub(crate) name: Option<&'a str>,
    pub(crate) flavor: Flavor,
    pub(crate) modules: Vec<Thunk<'a>>,
    /// What a fork of nix-nomad adds to them.
    pub(crate) fork: Option<&'a Additions<'a>>,
    pub(crate) special_args: Attrs<'a>,
    pub(crate) unseen: Unseen<'a>,
    /// Where it is made.
    pub(crate) site: Span,
    /// Whether it may belong to something other than nix-nomad, and so has to look the part.
    pub(crate) is_guess: bool,
    /// Whether it is only open because another configuration extends it.
    pub(crate) is_base: bool,
    /// What its list of modules may load, if that cannot be evaluated in full.
    pub(crate) scanned: Scanned,
    /// What is wrong with the call that makes it.
    pub(crate) findings: Vec<RawFinding>,
    /// Set if it is made up for a file that no configuration is known to load.
    pub(crate) unlisted: Option<UnlistedFile>,
}

pub(crate) struct Configurations<'e, 'a> {
    pub(super) ev: &'e Eval<'a>,
    pub(super) project: &'e Project,
    pub(super) found: Discovered<'a>,
    /// The configurations that the settings or the project's own code make.
    pub(crate) specs: Vec<ConfigurationSpec<'a>>,
    /// Some of them without their jobs, by position.
    pub(super) emptied: RefCell<FxHashMap<usize, ConfigurationSpec<'a>>>,
}

impl<'e, 'a> Configurations<'e, 'a> {
    pub(crate) fn new(ev: &'e Eval<'a>, project: &'e Project) -> Configurations<'e, 'a> {
        Configurations::through(ev, project, Api::default())
    }

    pub(super) fn through(ev: &'e Eval<'a>, project: &'e Project, api: Api<'a>) -> Configurations<'e, 'a> {
        let callers = project.summaries().filter(|(_, summary)| summary.words.may_call_entry_point());
        let callers: Vec<_> =
            callers.filter_map(|(path, _)| Some(ev.keep(ev.files.read_code(path).ok()?))).collect();
        let found = discover(ev, api, &project.vfs, project.root.path(), &callers);
        let mut configurations =
            Configurations { ev, project, found, specs: Vec::new(), emptied: RefCell::default() };
        configurations.specs = match project.named_roots() {
            [] => {
                let embedded = configurations
                    .found
                    .embeddings
                    .iter()
                    .map(|embedding| configurations.embedded(embedding));
                configurations.calls().into_iter().chain(embedded).collect()
            }
            roots => {
                let steps: Vec<_> = roots.iter().map(|(path, _)| configurations.steps_to(path)).collect();
                let names = configurations.names(&Vec::from_iter(steps.iter().map(Vec::as_slice)));
                let spec = |((path, span), name): (&(String, _), _)| ConfigurationSpec {
                    name: Some(name),
                    ..configurations.rooted(path, *span)
                };
                roots.iter().zip(names).map(spec).collect()
            }
        };
        ev.journal.clear();
        ev.reset_budget();
        configurations
    }

    /// Where Nix fails on the way to nix-nomad, or on what that gives.
    pub(crate) fn wiring_failures(&self) -> Vec<RawFinding> {
        let source = |file| self.project.vfs.code(file);
        let finding = |problem: Problem| {
            let named = problem.related.iter().map(|(at, _)| *at).find(|at| at.is_own());
            let declared = self.project.vfs.declaration_of_input(problem.span.file);
            let nearest_own = named.or(declared).filter(|_| problem.span.file.is_input());
            RawFinding { nearest_own, ..rules::from_problem(&problem, &source) }
        };
        self.found.failures.iter().map(|failure| finding(failure.to_problem())).collect()
    }

    /// Whether the configurations come from a flake, which sees only what Git tracks.
    pub(crate) fn is_flake(&self) -> bool {
        !self.found.input_names.is_empty()
    }

    /// A configuration with only what nix-nomad itself brings. `arguments` are those of its call.
    pub(super) fn blank(
        &self,
        dialect: Dialect,
        library: Library<'a>,
        site: Span,
        arguments: Option<Thunk<'a>>,
    ) -> ConfigurationSpec<'a> {
        let ev = self.ev;
        let pkgs = ev.lazy(move |ev| {
            let given = arguments.and_then(|given| ev.field(ev.attrs(given).ok()?, "pkgs").ok()?);
            let is_modelled = |pkgs: &Value<'a>| pkgs.as_attrs().is_some_and(|it| it.get("lib").is_some());
            given.filter(is_modelled).map_or_else(|| ev.force(model(ev, "pkgs")), Ok)
        });
        let pkgs = arguments.map_or(pkgs, |arguments| ev.argument_or_default(pkgs, arguments, "pkgs"));
        let version = self.project.settings.nomad_version;
        let fork =
            library.fork.and_then(|it| it.flavor(dialect).zip(it.additions(ev, dialect, arguments, pkgs)));
        let (flavor, fork) = match fork {
            Some((flavor, additions)) => (Flavor::of_fork(flavor, version), Some(additions)),
            None => (Flavor::new(dialect, library.pin, version), None),
        };
        let mut special_args = api::special_args(ev, dialect, flavor, pkgs);
        if let Some(fork) = fork {
            special_args = fork.special_args(ev, &special_args);
        }
        ConfigurationSpec {
            name: None,
            flavor,
            modules: Vec::from_iter(
                (dialect == Dialect::Legacy).then(|| api::legacy_arguments_module(ev, pkgs)),
            ),
            fork,
            special_args: attrs(ev, special_args, None),
            unseen: Unseen::default(),
            site,
            is_guess: false,
            is_base: false,
            scanned: Scanned::default(),
            findings: Vec::new(),
            unlisted: None,
        }
    }

    /// Adds a list of modules or a single one, as much of it as is known.
    pub(super) fn add_modules(&self, spec: &mut ConfigurationSpec<'a>, modules: Thunk<'a>) {
        let ev = self.ev;
        match ev.force(modules).ok().and_then(Value::as_list) {
            Some(list) => {
                spec.modules.extend(list.items);
                spec.modules.extend(list.open.map(|why| ev.stopped(Stop::Unknown(why))));
            }
            None => spec.modules.push(modules),
        }
        match modules.code() {
            Some((list, _)) => spec.scanned.add(list, &|name| self.found.input_names.contains(&name)),
            None => spec.scanned.is_anywhere |= ev.force(modules).is_err(),
        }
    }

    /// A configuration whose arguments are out of sight.
    pub(crate) fn unwired(&self, dialect: Dialect, site: Span) -> ConfigurationSpec<'a> {
        let ev = self.ev;
        let spec = self.blank(dialect, self.found.library, site, None);
        let rest = ev.unknown(Cause::Outside("the module's arguments"), site);
        ConfigurationSpec { special_args: Attrs { open: Some(rest), ..spec.special_args }, ..spec }
    }

    /// The dialect of a configuration that no entry point makes, and that has the modules at `paths`.
    fn dialect_of(&self, paths: &[String]) -> Dialect {
        let written = || paths.iter().find_map(|path| self.project.dialect_through_imports(path));
        let pinned = match self.found.library {
            Library { pin: Pin::Known(revision), .. } => Some(revision.dialect),
            Library { fork, .. } => fork.and_then(|fork| fork.dialect()),
        };
        let elsewhere = || self.project.summaries().find_map(|(_, summary)| summary.dialect);
        self.project.settings.dialect.or(pinned).or_else(written).or_else(elsewhere).unwrap_or_default()
    }

    fn embedded(&self, embedding: &Embedding<'a>) -> ConfigurationSpec<'a> {
        let (ev, project) = (self.ev, self.project);
        let dialect = self.dialect_of(&embedding.paths);
        let mut spec = self.unwired(dialect, embedding.site);
        let arguments = self.found.inputs.iter().chain(spec.special_args.entries).copied();
        spec.special_args = attrs(ev, arguments, spec.special_args.open);
        self.add_modules(&mut spec, embedding.modules);

        let own: Vec<_> = embedding.paths.iter().flat_map(|path| project.imported_by(path)).collect();
        let others = || project.summaries().filter(|(path, _)| embedding.is_partial && !own.contains(path));
        let why = |what| ev.unknown(Cause::Outside(what), embedding.site);
        let rest = why("the other modules of the enclosing module system");
        spec.unseen = Unseen {
            root_options: Some(why("the options of the enclosing module system")),
            definitions: others().any(|(_, summary)| summary.dialect == Some(dialect)).then_some(rest),
            nested_options: others().any(|(_, summary)| summary.words.extends_types()).then_some(rest),
        };
        ConfigurationSpec { name: Some("default"), ..spec }
    }

    /// The closed configuration whose only module is at `path`.
    pub(crate) fn rooted(&self, path: &str, site: Span) -> ConfigurationSpec<'a> {
        let written = self.project.settings.dialect.or_else(|| self.project.dialect_through_imports(path));
        let mut spec = self.unwired(written.unwrap_or_else(|| self.dialect_of(&[])), site);
        let path = self.ev.alloc_str(path);
        spec.modules.push(self.ev.ready(Value::from(Kind::Path(path)).or_at(site)));
        ConfigurationSpec { name: self.names(&[&self.steps_to(path)]).pop(), ..spec }
    }

    /// A configuration with only the HCL job at `path`, as the newest Nomad reads it.
    pub(crate) fn of_hcl(&self, path: &str) -> ConfigurationSpec<'a> {
        let (ev, site) = (self.ev, Span::NONE);
        let flavor = Flavor::new(Dialect::Current, Pin::None, None);
        let path = ev.ready(Kind::Path(ev.alloc_str(path)));
        let modules = vec![ev.lazy(move |ev| hcl::module(ev, flavor, path, None))];
        ConfigurationSpec { flavor, modules, ..self.blank(flavor.dialect, Library::default(), site, None) }
    }

    /// The folders from the project's down to the module at `path`, and its name unless that is `default.nix`.
    fn steps_to<'p>(&self, path: &'p str) -> Vec<&'p str> {
        let within = path.strip_prefix(self.project.root.path()).unwrap_or(path);
        let steps = within.trim_end_matches(".nix").trim_end_matches("/default").split('/');
        steps.filter(|step| !step.is_empty()).collect()
    }
}

pub(super) fn attrs<'a>(
    ev: &Eval<'a>,
    entries: impl IntoIterator<Item = Attr<'a>>,
    open: Option<&'a Unknown<'a>>,
) -> Attrs<'a> {
    ev.new_attrs(entries, open).as_attrs().copied().unwrap_or(Attrs { entries: &[], open })
}

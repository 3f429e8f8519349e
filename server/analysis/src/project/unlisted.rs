//! Makes up configurations for the job files that no configuration is known to load.

use std::sync::Arc;

use nix::{
    Source, Span,
    eval::{Attr, Cause, Eval, Kind, Res, Stop, Thunk},
    modules::Unseen,
    syntax::ir::{ExprKind, Lambda},
};
use schema::Dialect;

use super::{ConfigurationSpec, Configurations, Scanned};
use crate::base::files::path::is_within;

/// A configuration whose list of modules may go on.
#[derive(Debug, Clone)]
pub(crate) struct Scan {
    /// Its position among the project's configurations.
    pub(crate) spec: usize,
    pub(crate) dialect: Dialect,
    pub(crate) scanned: Scanned,
    /// The folders among those. The project's own holds too much else to count.
    pub(crate) folders: Vec<String>,
    /// The files that give its modules their arguments and types.
    pub(crate) providers: Vec<String>,
}

/// A file with jobs that no configuration is known to load.
#[derive(Debug, Clone)]
pub(crate) struct UnlistedFile {
    pub(crate) path: String,
    pub(crate) dialect: Dialect,
    pub(crate) loader: Loader,
    /// Whether another such file defines one of its jobs.
    pub(crate) shares_a_job: bool,
    pub(crate) is_beside_wiring: bool,
    /// Whether it takes an argument that only the project's configurations give.
    pub(crate) takes_own_argument: bool,
    /// Whether its syntax shows no job, and it is only evaluated so that none gets past a policy.
    pub(crate) is_only_tried: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Loader {
    /// This configuration may load it.
    Scan(Arc<Scan>),
    /// Something out of sight may.
    Unknown,
    /// The project has configurations, and none of them can.
    Nothing,
}

impl Scan {
    pub(crate) fn names_folder_of(&self, path: &str) -> bool {
        self.folders.iter().any(|folder| is_within(path, folder))
    }
}

impl<'a> Configurations<'_, 'a> {
    /// A configuration in which to check the file. It costs what the file costs, however large the project is.
    pub(crate) fn unlisted(&self, unlisted: &UnlistedFile) -> Option<ConfigurationSpec<'a>> {
        let source = self.ev.keep(self.ev.files.read_code(&unlisted.path).ok()?);
        let site = Span { file: source.id, start: 0, end: 0 };
        let mut spec = match &unlisted.loader {
            Loader::Scan(scan) => {
                let spec = self.without_jobs(scan)?;
                ConfigurationSpec { is_guess: spec.is_guess || !scan.names_folder_of(&unlisted.path), ..spec }
            }
            Loader::Nothing | Loader::Unknown => self.alone(unlisted, site),
        };
        spec.modules.push(self.ev.lazy(move |ev| as_module(ev, source)));
        Some(ConfigurationSpec {
            site,
            unlisted: Some(unlisted.clone()),
            is_guess: spec.is_guess || unlisted.is_only_tried,
            ..spec
        })
    }

    /// The configuration that scans, with only what gives modules their arguments and types.
    fn without_jobs(&self, scan: &Scan) -> Option<ConfigurationSpec<'a>> {
        let (ev, whole) = (self.ev, self.specs.get(scan.spec)?);
        let has_jobs = |module: Thunk<'a>| {
            let keys = ev.attrs(module).into_iter().flat_map(|module| module.names());
            self.path_of(module).is_some()
                || keys.into_iter().any(|key| key == "imports" || key == whole.flavor.dialect.root())
        };
        let empty = || {
            let rest = ev.unknown(Cause::Outside("the other modules of its configuration"), whole.site);
            let mut modules = vec![ev.stopped(Stop::Unknown(rest))];
            modules.extend(whole.modules.iter().filter(|&&module| !has_jobs(module)));
            modules.extend(scan.providers.iter().map(|path| self.module_at(path)));
            ConfigurationSpec { modules, findings: Vec::new(), scanned: Default::default(), ..whole.clone() }
        };
        Some(self.emptied.borrow_mut().entry(scan.spec).or_insert_with(empty).clone())
    }

    /// A configuration for the file by itself. It is closed unless something else in the project may add to it.
    fn alone(&self, unlisted: &UnlistedFile, site: Span) -> ConfigurationSpec<'a> {
        let (ev, project) = (self.ev, self.project);
        let why = |applies: bool, what| applies.then(|| ev.unknown(Cause::Outside(what), site));
        let only_imports = project.summary(&unlisted.path).is_some_and(|summary| summary.dialect.is_none());
        let own =
            if project.type_extensions.is_empty() { Vec::new() } else { project.imported_by(&unlisted.path) };
        let extensions: Vec<_> =
            project.type_extensions.iter().filter(|path| !own.contains(&path.as_str())).collect();
        let extension = why(!extensions.is_empty(), "another file that adds to nix-nomad's types");
        let unseen = Unseen {
            definitions: why(
                unlisted.is_beside_wiring,
                "the rest of its configuration, since none is known to import this file",
            )
            .or(why(unlisted.shares_a_job, "another file that defines the same job"))
            .or(extension),
            root_options: why(
                unlisted.is_beside_wiring || project.declares_options || only_imports,
                "options that other modules declare",
            ),
            nested_options: extension,
        };
        let named = project.settings.dialect.filter(|_| !unlisted.is_only_tried);
        // The settings can speak for `job`, but `jobs` is also Hydra's and GitHub's, whatever they say.
        let is_guess = (named, unlisted.dialect) != (Some(Dialect::Legacy), Dialect::Legacy);
        let mut spec =
            ConfigurationSpec { unseen, is_guess, ..self.unwired(named.unwrap_or(unlisted.dialect), site) };
        let only_provides_arguments =
            |path: &&String| project.summary(path).is_some_and(|summary| summary.only_provides_arguments());
        spec.modules
            .extend(extensions.into_iter().filter(only_provides_arguments).map(|path| self.module_at(path)));
        spec
    }

    fn module_at(&self, path: &str) -> Thunk<'a> {
        self.ev.ready(Kind::Path(self.ev.alloc_str(path)))
    }
}

/// An unlisted file as a module. It may be a function that is called by hand to give one.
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

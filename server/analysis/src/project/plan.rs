//! Turns settings, entry points and stray job files into the configurations that are to be checked.

use std::sync::LazyLock;

use nix::{
    Source, Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, List, Stop, Thunk, Unknown, Value},
    modules::Unseen,
};
use regex::Regex;
use schema::Dialect;

use super::{
    Project,
    api::{self, EntryCall},
    discovery::{Discovered, Embedding, discover},
    flavor::{Flavor, Pin},
};

/// One configuration, ready to be evaluated.
#[derive(Clone)]
pub(crate) struct Plan<'a> {
    /// `None` for a file that no configuration is known to use.
    pub(crate) name: Option<&'a str>,
    pub(crate) flavor: Flavor,
    pub(crate) modules: Vec<Thunk<'a>>,
    pub(crate) special_args: Attrs<'a>,
    pub(crate) unseen: Unseen<'a>,
    /// Where it is made.
    pub(crate) site: Span,
    /// Whether it may belong to something other than nix-nomad, and so has to look the part.
    pub(crate) is_guess: bool,
    /// Whether it is only open because another configuration extends it.
    pub(crate) is_base: bool,
    /// Why its list of modules may go on.
    pub(super) more_modules: Option<&'a Unknown<'a>>,
}

pub(crate) struct Planner<'e, 'a> {
    pub(super) ev: &'e Eval<'a>,
    pub(super) project: &'e Project,
    found: Discovered<'a>,
    /// The configurations that the settings or the project's own code make.
    pub(crate) plans: Vec<Plan<'a>>,
}

impl<'e, 'a> Planner<'e, 'a> {
    pub(crate) fn new(ev: &'e Eval<'a>, project: &'e Project) -> Planner<'e, 'a> {
        let callers = project.surveys().filter(|(_, survey)| survey.may_call_entry_point);
        let callers: Vec<&Source> = callers
            .filter_map(|(path, _)| ev.files.read_code(path).ok())
            .map(|source| ev.keep(source))
            .collect();
        let found = discover(ev, project.root.path(), &callers);
        let mut planner = Planner { ev, project, found, plans: Vec::new() };
        planner.plans =
            if project.settings.roots.is_empty() { planner.discovered() } else { planner.named_roots() };
        ev.journal.clear();
        ev.refuel();
        planner
    }

    fn discovered(&self) -> Vec<Plan<'a>> {
        let mut plans: Vec<Plan<'a>> = Vec::new();
        for call in self.found.calls.iter().filter(|call| call.is_exported.get() || !call.is_extended.get()) {
            let plan = self.called(call);
            // The same call, made again for another system or another output.
            let same = |other: &Plan<'a>| {
                other.site == plan.site
                    && (other.name == plan.name || !call.is_exported.get() && self.same_modules(other, &plan))
            };
            if !plans.iter().any(same) {
                plans.push(plan);
            }
        }
        plans.extend(self.found.embeddings.iter().map(|embedding| self.embedded(embedding)));
        plans
    }

    fn same_modules(&self, a: &Plan<'a>, b: &Plan<'a>) -> bool {
        let written = |plan: &Plan<'a>| plan.special_args.entries.iter().any(|attr| attr.key.is_written());
        let same = |(&a, &b)| self.ev.equal_thunks(a, b).unwrap_or(false);
        !written(a)
            && !written(b)
            && a.modules.len() == b.modules.len()
            && a.modules.iter().zip(&b.modules).all(same)
    }

    fn blank(&self, dialect: Dialect, pin: Pin, site: Span) -> Plan<'a> {
        let ev = self.ev;
        Plan {
            name: None,
            flavor: Flavor::new(dialect, pin, self.project.settings.nomad_version),
            modules: Vec::from_iter((dialect == Dialect::Legacy).then(|| api::legacy_arguments_module(ev))),
            special_args: attrs(ev, api::special_args(ev, dialect), None),
            unseen: Unseen::default(),
            site,
            is_guess: false,
            is_base: false,
            more_modules: None,
        }
    }

    fn called(&self, call: &'a EntryCall<'a>) -> Plan<'a> {
        let ev = self.ev;
        let (mut plan, keys) = match (call.base, call.dialect) {
            (Some(base), _) => (self.called(base), ["modules", "specialArgs"]),
            (None, Dialect::Current) => {
                (self.blank(call.dialect, call.pin, call.site), ["modules", "extraSpecialArgs"])
            }
            (None, Dialect::Legacy) => {
                (self.blank(call.dialect, call.pin, call.site), ["config", "extraArgs"])
            }
        };
        let given = ev.attrs(call.argument);
        let [modules, arguments] = keys.map(|key| match given.and_then(|given| given.lookup(key)) {
            Ok(attr) => attr.map(|attr| attr.value),
            Err(stop) => Some(ev.stopped(stop)),
        });
        modules.into_iter().for_each(|modules| self.add_modules(&mut plan, modules));
        if let Some(arguments) = arguments {
            let own = ev.or_open_attrs(ev.force(arguments), arguments.span()).unwrap_or_else(|stop| {
                // Loading it as a module reports the failure.
                plan.modules.push(ev.stopped(stop));
                Attrs { entries: &[], open: Some(ev.unknown(Cause::EarlierFailure, call.site)) }
            });
            let (first, second) =
                if call.base.is_some() { (own, plan.special_args) } else { (plan.special_args, own) };
            plan.special_args =
                attrs(ev, first.entries.iter().chain(second.entries).copied(), first.open.or(second.open));
        }
        if let Some(version) = self
            .project
            .settings
            .nomad_version
            .or_else(|| self.version_of_package(given.ok()?.get("nomad")?.value))
        {
            plan.flavor = Flavor::new(call.dialect, call.pin, Some(version));
        }
        let is_base = call.is_extended.get();
        plan.unseen.definitions =
            is_base.then(|| ev.unknown(Cause::Outside("the modules that extend it"), call.site));
        let vouched = self.project.surveys().any(|(_, survey)| survey.names_nix_nomad);
        let is_guess = self.found.guessed.contains(&call.site) && !vouched;
        Plan { name: Some(call.name.get()), site: call.site, is_base, is_guess, ..plan }
    }

    /// The version in `nomad = system: pkgs.nomad_1_10`.
    fn version_of_package(&self, package: Thunk<'a>) -> Option<schema::NomadVersion> {
        static SERIES: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^nomad_(\d+)_(\d+)$").ok());
        let Kind::Lambda(lambda, _) = self.ev.force(package).ok()?.kind else { return None };
        let series = SERIES.as_ref()?.captures(lambda.body.last_name()?)?;
        format!("{}.{}", &series[1], &series[2]).parse().ok()
    }

    /// Adds a list of modules or a single one, as much of it as is known.
    fn add_modules(&self, plan: &mut Plan<'a>, modules: Thunk<'a>) {
        let open = match self.ev.force(modules).map(|value| value.kind) {
            Ok(Kind::List(&List { items, open })) => {
                plan.modules.extend(items);
                open.or(items.iter().find_map(|&item| self.unknown(item)))
            }
            Ok(Kind::Attrs(module)) => {
                plan.modules.push(modules);
                module.get("imports").and_then(|imports| self.unknown(imports.value))
            }
            _ => {
                plan.modules.push(modules);
                self.unknown(modules)
            }
        };
        plan.modules.extend(open.map(|why| self.ev.stopped(Stop::Unknown(why))));
        plan.more_modules = plan.more_modules.or(open.map(|why| self.ev.unknown(why.cause, modules.span())));
    }

    fn unknown(&self, thunk: Thunk<'a>) -> Option<&'a Unknown<'a>> {
        match self.ev.force(thunk) {
            Err(Stop::Unknown(why)) => Some(why),
            value => value.ok()?.as_list()?.open,
        }
    }

    /// A configuration whose arguments are out of sight.
    pub(crate) fn unwired(&self, dialect: Dialect, site: Span) -> Plan<'a> {
        let ev = self.ev;
        let plan = self.blank(dialect, self.found.pin, site);
        let rest = ev.unknown(Cause::Outside("the module's arguments"), site);
        Plan { special_args: Attrs { open: Some(rest), ..plan.special_args }, ..plan }
    }

    pub(crate) fn likely_dialect(&self) -> Dialect {
        let pinned = if let Pin::Known(revision) = self.found.pin { Some(revision.dialect) } else { None };
        let written = || self.project.surveys().find_map(|(_, survey)| survey.dialect);
        self.project.settings.dialect.or(pinned).or_else(written).unwrap_or_default()
    }

    fn embedded(&self, embedding: &Embedding<'a>) -> Plan<'a> {
        let mut plan = self.unwired(self.likely_dialect(), embedding.site);
        let inputs = self.found.inputs.iter().copied();
        plan.special_args =
            attrs(self.ev, inputs.chain(plan.special_args.entries.iter().copied()), plan.special_args.open);
        plan.unseen.root_options = Some(
            self.ev.unknown(Cause::Outside("the options of the enclosing module system"), embedding.site),
        );
        self.add_modules(&mut plan, embedding.modules);
        Plan { name: Some("default"), ..plan }
    }

    fn named_roots(&self) -> Vec<Plan<'a>> {
        self.project.settings.roots.iter().map(|(path, span)| self.rooted(path, *span)).collect()
    }

    /// The closed configuration whose only module is at `path`.
    pub(crate) fn rooted(&self, path: &str, site: Span) -> Plan<'a> {
        let path = self.ev.alloc_str(path);
        let dialect = self.project.settings.dialect.or_else(|| self.project.dialect_through_imports(path));
        let mut plan = self.unwired(dialect.unwrap_or_else(|| self.likely_dialect()), site);
        plan.modules.push(self.ev.ready(Value::from(Kind::Path(path)).or_at(site)));
        Plan { name: path.trim_end_matches(".nix").rsplit('/').next(), ..plan }
    }
}

fn attrs<'a>(
    ev: &Eval<'a>,
    entries: impl IntoIterator<Item = Attr<'a>>,
    open: Option<&'a Unknown<'a>>,
) -> Attrs<'a> {
    ev.new_attrs(entries, open).as_attrs().copied().unwrap_or(Attrs { entries: &[], open })
}

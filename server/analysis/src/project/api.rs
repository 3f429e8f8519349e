//! nix-nomad's own functions and module arguments. Calling an entry point evaluates nothing; it is only noted.

use std::cell::{Cell, RefCell};

use nix::{
    Fault, Span,
    eval::{Attr, Attrs, Call, Cause, Eval, Res, Stop, Thunk, Value},
    spelling,
};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Dialect;

use super::{fork::Fork, hcl};
use crate::{
    base::{Flavor, files::NIX_NOMAD_PATH, flavor::Pin},
    job::time,
};

/// Which nix-nomad is called.
#[derive(Clone, Copy, Default)]
pub(super) struct Library<'a> {
    pub(super) pin: Pin,
    /// Set for a fork that is on disk, and understood.
    pub(super) fork: Option<&'a Fork<'a>>,
}

impl From<Pin> for Library<'_> {
    fn from(pin: Pin) -> Self {
        Library { pin, fork: None }
    }
}

/// A function of nix-nomad that makes a configuration.
pub(super) struct EntryPoint {
    pub(super) name: &'static str,
    pub(super) dialect: Dialect,
    /// The modules first.
    pub(super) parameters: &'static [&'static str],
}

static ENTRY_POINTS: [EntryPoint; 3] = {
    let legacy = &["config", "extraArgs", "pkgs", "system"];
    let current = &["modules", "extraSpecialArgs", "nomad"];
    [
        EntryPoint { name: "nomadConfiguration", dialect: Dialect::Current, parameters: current },
        EntryPoint { name: "mkNomadJobs", dialect: Dialect::Legacy, parameters: legacy },
        EntryPoint { name: "evalNomadJobs", dialect: Dialect::Legacy, parameters: legacy },
    ]
};

impl EntryPoint {
    pub(super) fn named(name: &str) -> Option<&'static EntryPoint> {
        ENTRY_POINTS.iter().find(|entry_point| entry_point.name == name)
    }

    /// The entry point that `name` is, or is a misspelling of.
    pub(super) fn meant_by(name: &str) -> Option<&'static EntryPoint> {
        // This runs on every name of every file.
        let is_near = |entry_point: &&EntryPoint| {
            name.as_bytes().first() == entry_point.name.as_bytes().first()
                && name.len().abs_diff(entry_point.name.len()) <= 2
                && (name == entry_point.name || spelling::closest(name, [entry_point.name]).is_some())
        };
        ENTRY_POINTS.iter().find(is_near)
    }

    pub(super) fn of_dialect(dialect: Dialect) -> &'static EntryPoint {
        &ENTRY_POINTS[usize::from(dialect == Dialect::Legacy)]
    }

    /// The one that the others call comes first.
    pub(super) fn all_of(dialect: Dialect) -> impl Iterator<Item = &'static EntryPoint> {
        ENTRY_POINTS.iter().rev().filter(move |entry_point| entry_point.dialect == dialect)
    }

    /// What the input has under their names outside `lib`.
    pub(super) fn misplaced<'a>(ev: &Eval<'a>) -> impl Iterator<Item = Attr<'a>> {
        ENTRY_POINTS.iter().map(|EntryPoint { name, .. }| {
            let message = format!("nix-nomad has its functions under `lib`; write `lib.{name}`");
            Attr::new(name, ev.stopped(ev.error(Fault::MissingAttribute, Span::NONE, message)))
        })
    }

    pub(super) fn takes(&self, given: &Attrs<'_>) -> bool {
        given.get(self.parameters[0]).is_some() && given.names().all(|name| self.parameters.contains(&name))
    }
}

/// A call of an entry point, or of `extendModules`.
pub(super) struct EntryCall<'a> {
    pub(super) dialect: Dialect,
    pub(super) library: Library<'a>,
    pub(super) site: Span,
    pub(super) argument: Thunk<'a>,
    /// The configuration that this one extends.
    pub(super) base: Option<&'a EntryCall<'a>>,
    pub(super) is_extended: Cell<bool>,
    /// The path of the output that was being evaluated, without its system.
    pub(super) output: Cell<&'a [&'a str]>,
    /// Whether the flake has it under `nomadConfigurations`.
    pub(super) is_exported: Cell<bool>,
    /// What the call gave, by which it is recognised among the outputs.
    result: Cell<Option<&'a Attrs<'a>>>,
    previous: Option<&'a EntryCall<'a>>,
}

#[derive(Default)]
pub(super) struct Api<'a> {
    last_call: Cell<Option<&'a EntryCall<'a>>>,
    pub(super) current_output: Cell<&'a [&'a str]>,
    /// Whether the legacy entry points can be called whatever is locked.
    keeps_legacy: bool,
}

/// The calls so far, by what they are looked up by.
#[derive(Default)]
pub(super) struct CallIndex<'a>(RefCell<Indexed<'a>>);

#[derive(Default)]
struct Indexed<'a> {
    latest: Option<&'a EntryCall<'a>>,
    sites: FxHashSet<Span>,
    by_result: FxHashMap<*const Attrs<'a>, &'a EntryCall<'a>>,
}

impl<'a> CallIndex<'a> {
    fn updated(&self, api: &Api<'a>) -> std::cell::RefMut<'_, Indexed<'a>> {
        let mut index = self.0.borrow_mut();
        let latest = std::mem::replace(&mut index.latest, api.last_call.get());
        for call in api.calls().take_while(|call| latest.is_none_or(|latest| !std::ptr::eq(*call, latest))) {
            index.sites.insert(call.site);
            index.by_result.extend(call.result.get().map(|result| (std::ptr::from_ref(result), call)));
        }
        index
    }

    pub(super) fn has_call_at(&self, api: &Api<'a>, site: Span) -> bool {
        self.updated(api).sites.contains(&site)
    }

    pub(super) fn call_that_gave(&self, api: &Api<'a>, result: &Attrs<'a>) -> Option<&'a EntryCall<'a>> {
        self.updated(api).by_result.get(&std::ptr::from_ref(result)).copied()
    }

    /// Whether `evaluate` makes the call at `site`. If not, the calls that it made on the way are forgotten.
    pub(super) fn reaches(&self, api: &Api<'a>, site: Span, evaluate: impl FnOnce()) -> bool {
        let before = api.last_call.get();
        evaluate();
        let is_reached = self.has_call_at(api, site);
        if !is_reached
            && api.last_call.replace(before).map(std::ptr::from_ref) != before.map(std::ptr::from_ref)
        {
            self.0.take();
        }
        is_reached
    }
}

impl<'a> Api<'a> {
    pub(super) fn with_legacy_entry_points() -> Api<'a> {
        Api { keeps_legacy: true, ..Api::default() }
    }

    /// The calls so far, latest first.
    pub(super) fn calls(&self) -> impl Iterator<Item = &'a EntryCall<'a>> + use<'a> {
        std::iter::successors(self.last_call.get(), |call| call.previous)
    }

    /// The known attributes of the flake input.
    pub(super) fn input(&'a self, ev: &Eval<'a>, library: Library<'a>) -> Value<'a> {
        let pin = library.pin;
        let missing = |message: String| ev.stopped(ev.error(Fault::MissingAttribute, Span::NONE, message));
        let function = |&EntryPoint { name, dialect, .. }| match pin {
            Pin::Known(revision)
                if revision.dialect != dialect && !(self.keeps_legacy && dialect == Dialect::Legacy) =>
            {
                let (has, instead) = (revision.dialect, EntryPoint::of_dialect(revision.dialect).name);
                let message = format!(
                    "the locked nix-nomad has the {has} dialect, and so no `{name}`; call `{instead}`, or lock another revision"
                );
                Attr::new(name, missing(message))
            }
            _ => Attr::new(
                name,
                ev.ready(ev.native(1, move |ev, call| self.enter(ev, dialect, library, None, call))),
            ),
        };
        let is_fork = matches!(pin, Pin::Unrecognised);
        let rest = is_fork.then(|| ev.unknown(Cause::NewerLibrary(None), Span::NONE));
        let lib = ENTRY_POINTS.iter().map(function).chain([Attr::new("time", time(ev))]);
        let misplaced = EntryPoint::misplaced(ev).filter(|_| !is_fork).map(|it| (it.name, it.value));
        let own = [
            ("lib", ev.ready(ev.new_attrs(lib, rest))),
            ("outPath", ev.ready(ev.borrowed_string(NIX_NOMAD_PATH))),
        ];
        ev.record(own.into_iter().chain(misplaced))
    }

    pub(super) fn enter(
        &'a self,
        ev: &Eval<'a>,
        dialect: Dialect,
        library: Library<'a>,
        base: Option<&'a EntryCall<'a>>,
        call: Call<'a>,
    ) -> Res<'a> {
        let entry = ev.alloc(EntryCall {
            dialect,
            library,
            site: call.span,
            argument: call.args[0],
            base,
            is_extended: Cell::new(false),
            output: self.current_output.clone(),
            is_exported: Cell::new(false),
            result: Cell::new(None),
            previous: self.last_call.get(),
        });
        self.last_call.set(Some(entry));
        base.inspect(|base| base.is_extended.set(true));
        let built = ev.unknown(Cause::Outside("what nix-nomad builds"), Span::NONE);
        if dialect == Dialect::Legacy {
            return Err(Stop::Unknown(built));
        }
        let extend = ev.native(1, move |ev, call| self.enter(ev, dialect, library, Some(entry), call));
        let parts = ["_module", "config", "jobsPackage", "nomad", "options", "type"];
        let parts = parts.map(|name| Attr::new(name, ev.stopped(Stop::Unknown(built))));
        let rest = ev.unknown(Cause::NewerLibrary(None), Span::NONE);
        let mut result =
            ev.new_attrs(parts.into_iter().chain([Attr::new("extendModules", ev.ready(extend))]), Some(rest));
        if base.is_none() {
            let evaluated = ev.ready(result);
            let systems = ["aarch64-darwin", "aarch64-linux", "x86_64-darwin", "x86_64-linux"];
            result = ev.record(systems.map(|system| (system, evaluated)));
        }
        entry.result.set(result.as_attrs());
        Ok(result)
    }
}

/// The special arguments that nix-nomad gives every module. They win over the user's own.
pub(super) fn special_args<'a>(
    ev: &Eval<'a>,
    entry_points: Dialect,
    flavor: Flavor,
    pkgs: Thunk<'a>,
) -> Vec<Attr<'a>> {
    ev.is_foreign.set(super::absent::is_run_time_variable);
    match entry_points {
        Dialect::Current => {
            let import = ev.native(1, move |ev, call| {
                let path = ev.attribute(ev.force(call.args[0])?, "path", call.span)?;
                let variables = ev.attrs(call.args[0])?.lookup("variables")?;
                hcl::module(ev, flavor, path, variables.map(|attr| attr.value))
            });
            let hcl = ev.ready(ev.record([("importModule", ev.ready(import))]));
            let package = ev.lazy(|ev| Err(ev.outside("the Nomad package", Span::NONE)));
            vec![
                Attr::new("nix-nomad", ev.ready(ev.record([("hcl", hcl), ("time", time(ev))]))),
                Attr::new("nomad", package),
            ]
        }
        Dialect::Legacy => {
            let lib = ev.lazy(move |ev| {
                let import =
                    ev.native(2, move |ev, call| hcl::module(ev, flavor, call.args[0], Some(call.args[1])));
                let unknown = ev.stopped(ev.outside("a function of nix-nomad", Span::NONE));
                let others = ["evalNomadJobs", "fromNomadHCL", "importNomadHCL", "mkNomadJobs"]
                    .map(|name| (name, unknown));
                let added = ev.record(
                    [("importNomadModule", ev.ready(import)), ("time", time(ev))].into_iter().chain(others),
                );
                let overlaid = ev.attrs(pkgs).ok().and_then(|pkgs| ev.attrs(pkgs.get("lib")?.value).ok());
                Ok(ev.update(
                    overlaid.map_or_else(|| ev.attrs(ev.lib()), Ok)?,
                    ev.as_attrs(added, Span::NONE)?,
                ))
            });
            vec![Attr::new("lib", lib)]
        }
    }
}

/// The module by which the legacy dialect passes `pkgs` and `time`. They give way to a user's own definitions, which
/// are needed where the modules are used without an entry point.
pub(super) fn legacy_arguments_module<'a>(ev: &Eval<'a>, pkgs: Thunk<'a>) -> Thunk<'a> {
    let default = |value| {
        ev.lazy(move |ev| {
            ev.apply(ev.attribute(ev.force(ev.lib())?, "mkOptionDefault", Span::NONE)?, &[value], Span::NONE)
        })
    };
    let args = ev.record([("pkgs", default(pkgs)), ("time", default(time(ev)))]);
    ev.ready(ev.record([("_module", ev.ready(ev.record([("args", ev.ready(args))])))]))
}

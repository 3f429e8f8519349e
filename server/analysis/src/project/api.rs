//! nix-nomad's own functions and module arguments. Calling an entry point evaluates nothing; it is only noted.

use std::cell::Cell;

use nix::{
    Span,
    eval::{Attr, Attrs, Call, Cause, Eval, Res, Stop, Thunk, Value},
};
use schema::{Dialect, TIME_UNITS};

use super::{Flavor, flavor::Pin, hcl, models::model};
use crate::vfs::NIX_NOMAD_PATH;

/// A function of nix-nomad that makes a configuration.
pub(super) struct EntryPoint {
    name: &'static str,
    pub(super) dialect: Dialect,
    /// The modules first.
    parameters: &'static [&'static str],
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

    pub(super) fn takes(&self, given: &Attrs<'_>) -> bool {
        given.get(self.parameters[0]).is_some() && given.names().all(|name| self.parameters.contains(&name))
    }
}

/// A call of an entry point, or of `extendModules`.
pub(super) struct EntryCall<'a> {
    pub(super) dialect: Dialect,
    pub(super) pin: Pin,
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
}

impl<'a> Api<'a> {
    /// The calls so far, latest first.
    pub(super) fn calls(&self) -> impl Iterator<Item = &'a EntryCall<'a>> + use<'a> {
        std::iter::successors(self.last_call.get(), |call| call.previous)
    }

    pub(super) fn has_call_at(&self, site: Span) -> bool {
        self.calls().any(|call| call.site == site)
    }

    /// Whether `evaluate` makes the call at `site`. If not, the calls that it made on the way are forgotten.
    pub(super) fn reaches(&self, site: Span, evaluate: impl FnOnce()) -> bool {
        let before = self.last_call.get();
        evaluate();
        let is_reached = self.has_call_at(site);
        if !is_reached {
            self.last_call.set(before);
        }
        is_reached
    }

    pub(super) fn call_that_gave(&self, result: &Attrs<'a>) -> Option<&'a EntryCall<'a>> {
        self.calls().find(|call| call.result.get().is_some_and(|given| std::ptr::eq(given, result)))
    }

    /// The known attributes of the flake input.
    pub(super) fn input(&'a self, ev: &Eval<'a>, pin: Pin) -> Value<'a> {
        let functions = ENTRY_POINTS.each_ref().map(|&EntryPoint { name, dialect, .. }| {
            Attr::new(name, ev.ready(ev.native(1, move |ev, call| self.enter(ev, dialect, pin, None, call))))
        });
        let rest = ev.unknown(Cause::NewerLibrary, Span::NONE);
        let lib =
            ev.ready(ev.new_attrs(functions.into_iter().chain([Attr::new("time", time(ev))]), Some(rest)));
        ev.record([("lib", lib), ("outPath", ev.ready(ev.borrowed_string(NIX_NOMAD_PATH)))])
    }

    pub(super) fn enter(
        &'a self,
        ev: &Eval<'a>,
        dialect: Dialect,
        pin: Pin,
        base: Option<&'a EntryCall<'a>>,
        call: Call<'a>,
    ) -> Res<'a> {
        let entry = ev.alloc(EntryCall {
            dialect,
            pin,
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
        let extend = ev.native(1, move |ev, call| self.enter(ev, dialect, pin, Some(entry), call));
        let mut result = ev.new_attrs([Attr::new("extendModules", ev.ready(extend))], Some(built));
        if base.is_none() {
            let evaluated = ev.ready(result);
            let systems = ["aarch64-darwin", "aarch64-linux", "x86_64-darwin", "x86_64-linux"];
            result = ev.record(systems.map(|system| (system, evaluated)));
        }
        entry.result.set(result.as_attrs());
        Ok(result)
    }
}

pub(crate) fn time<'a>(ev: &Eval<'a>) -> Thunk<'a> {
    ev.lazy(|ev| Ok(ev.record(TIME_UNITS.map(|(unit, nanoseconds)| (unit, ev.ready(nanoseconds))))))
}

/// The special arguments that nix-nomad gives every module. They win over the user's own.
pub(super) fn special_args<'a>(ev: &Eval<'a>, flavor: Flavor) -> Vec<Attr<'a>> {
    ev.is_foreign.set(super::absent::is_run_time_variable);
    match flavor.dialect {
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
                Ok(ev.update(ev.attrs(ev.lib())?, ev.as_attrs(added, Span::NONE)?))
            });
            vec![Attr::new("lib", lib)]
        }
    }
}

/// The module by which the legacy dialect passes `pkgs` and `time`. They give way to a user's own definitions, which
/// are needed where the modules are used without an entry point.
pub(super) fn legacy_arguments_module<'a>(ev: &Eval<'a>) -> Thunk<'a> {
    let default = |value| {
        ev.lazy(move |ev| {
            ev.apply(ev.attribute(ev.force(ev.lib())?, "mkOptionDefault", Span::NONE)?, &[value], Span::NONE)
        })
    };
    let args = ev.record([("pkgs", default(model(ev, "pkgs"))), ("time", default(time(ev)))]);
    ev.ready(ev.record([("_module", ev.ready(ev.record([("args", ev.ready(args))])))]))
}

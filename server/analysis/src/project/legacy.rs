//! Reads a project whose nix-nomad is the current one as the legacy dialect would have.

use nix::{Span, eval::Eval};
use schema::Dialect;

use super::{
    ConfigurationSpec, Configurations, Project,
    api::{self, Api},
    configurations::attrs,
    models::model,
};
use crate::base::{Flavor, flavor::Pin};

/// A call of a legacy entry point that the locked nix-nomad lacks.
pub(crate) struct OutdatedCall {
    pub(crate) site: Span,
    /// Whether its `config` is a list, if that can be evaluated.
    pub(crate) has_list: Option<bool>,
    /// The names in its `extraArgs`.
    pub(crate) extra_args: Vec<String>,
}

impl<'e, 'a> Configurations<'e, 'a> {
    /// Like [`new`](Self::new), with a nix-nomad that still has its legacy entry points.
    pub(crate) fn with_legacy_calls(ev: &'e Eval<'a>, project: &'e Project) -> Configurations<'e, 'a> {
        Configurations::through(ev, project, Api::with_legacy_entry_points())
    }

    /// One for each place.
    pub(crate) fn outdated_calls(&self) -> Vec<OutdatedCall> {
        let ev = self.ev;
        let outdated = self.found.calls.iter().filter(|call| {
            call.dialect == Dialect::Legacy
                && matches!(call.library.pin, Pin::Known(it) if it.dialect == Dialect::Current)
        });
        let mut calls = Vec::from_iter(outdated.map(|call| {
            let given = |name| ev.force(ev.attrs(call.argument).ok()?.get(name)?.value).ok();
            let extra_args =
                given("extraArgs").and_then(|it| it.as_attrs()).into_iter().flat_map(|it| it.names());
            OutdatedCall {
                site: call.site,
                has_list: given("config").map(|config| config.as_list().is_some()),
                extra_args: extra_args.map(str::to_owned).collect(),
            }
        }));
        calls.sort_by_key(|call| call.site);
        calls.dedup_by_key(|call| call.site);
        calls
    }

    /// `spec` with the root option of `dialect`, the current options below it, and the module arguments of both
    /// dialects, since a project may be half moved.
    pub(crate) fn with_both_arguments(
        &self,
        mut spec: ConfigurationSpec<'a>,
        dialect: Dialect,
    ) -> ConfigurationSpec<'a> {
        let ev = self.ev;
        if spec.flavor.dialect == Dialect::Current {
            spec.modules.insert(0, api::legacy_arguments_module(ev, model(ev, "pkgs")));
        } else {
            spec.flavor = Flavor::new(Dialect::Current, Pin::None, self.project.settings.nomad_version);
        }
        spec.flavor.dialect = dialect;
        let given = spec.special_args;
        let pkgs = ev.ready(ev.record([("lib", given.get("lib").map_or_else(|| ev.lib(), |lib| lib.value))]));
        let [current, legacy] = Dialect::ALL.map(|it| api::special_args(ev, it, spec.flavor, pkgs));
        let written = given.entries.iter().copied().filter(|attr| attr.key.is_written());
        let all = legacy.into_iter().chain(written).chain(current).chain(given.entries.iter().copied());
        ConfigurationSpec { special_args: attrs(ev, all, given.open), ..spec }
    }
}

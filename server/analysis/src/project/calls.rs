//! The configurations made by calls of nix-nomad's entry points.

use nix::{
    Span,
    eval::{Attrs, Cause, Kind, Thunk},
};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::{Dialect, NomadVersion};

use super::{ConfigurationSpec, Configurations, absent, api::EntryCall, configurations::attrs, wiring};
use crate::base::Flavor;

impl<'a> Configurations<'_, 'a> {
    /// One for each distinct call. A configuration that is only made to be extended has none.
    pub(super) fn calls(&self) -> Vec<ConfigurationSpec<'a>> {
        let mut made: Vec<(&EntryCall<'a>, ConfigurationSpec<'a>)> = Vec::new();
        // A call can only repeat one at the same site, with the same files among its modules.
        let mut alike = FxHashMap::<_, Vec<usize>>::default();
        for &call in self.found.calls.iter().filter(|call| call.is_exported.get() || !call.is_extended.get())
        {
            let spec = absent::with_plain_lib(self.ev, self.called(call));
            let paths: Vec<_> = spec.modules.iter().map(|&module| self.path_of(module)).collect();
            let for_output = (call.site, Some(call.output.get()), paths.clone());
            let for_any_output = (call.site, None, paths);
            let may_repeat = !call.is_exported.get() && !has_arguments(&spec);
            let mut earlier = alike.get(&for_any_output).into_iter().flatten().filter(|_| may_repeat);
            if alike.contains_key(&for_output)
                || earlier.any(|&index| self.has_same_modules(&spec, &made[index].1))
            {
                continue;
            }
            alike.insert(for_output, Vec::new());
            alike.entry(for_any_output).or_default().extend((!has_arguments(&spec)).then_some(made.len()));
            made.push((call, spec));
        }
        let outputs: Vec<_> = made.iter().map(|(call, _)| call.output.get()).collect();
        let names = self.names(&outputs);
        made.into_iter()
            .zip(names)
            .map(|((_, spec), name)| ConfigurationSpec { name: Some(name), ..spec })
            .collect()
    }

    /// For each of the `paths`, its shortest end that tells it from the others.
    pub(super) fn names(&self, paths: &[&[&str]]) -> Vec<&'a str> {
        let mut having = FxHashMap::<&[&str], usize>::default();
        for path in FxHashSet::from_iter(paths) {
            (0..path.len()).for_each(|start| *having.entry(&path[start..]).or_default() += 1);
        }
        let name = |path: &&[&str]| {
            let distinct = (0..path.len()).rev().map(|start| &path[start..]).find(|end| having[end] == 1);
            if path.is_empty() { "default" } else { self.ev.alloc_str(&distinct.unwrap_or(path).join(".")) }
        };
        paths.iter().map(name).collect()
    }

    pub(super) fn path_of(&self, module: Thunk<'a>) -> Option<&'a str> {
        if let Kind::Path(path) = self.ev.force(module).ok()?.kind { Some(path) } else { None }
    }

    fn has_same_modules(&self, spec: &ConfigurationSpec<'a>, other: &ConfigurationSpec<'a>) -> bool {
        spec.modules.iter().zip(&other.modules).all(|(&a, &b)| self.ev.equal_thunks(a, b).unwrap_or(false))
    }

    fn called(&self, call: &'a EntryCall<'a>) -> ConfigurationSpec<'a> {
        let ev = self.ev;
        ev.reset_budget();
        let mut spec = call.base.map_or_else(
            || self.blank(call.dialect, call.library, call.site, Some(call.argument)),
            |base| self.called(base),
        );
        let keys = match (call.base, call.dialect) {
            (Some(_), _) => ["modules", "specialArgs"],
            (None, Dialect::Current) => ["modules", "extraSpecialArgs"],
            (None, Dialect::Legacy) => ["config", "extraArgs"],
        };
        let given = ev.attrs(call.argument);
        let [modules, arguments] = keys.map(|key| match given.and_then(|given| given.lookup(key)) {
            Ok(attr) => attr.map(|attr| attr.value),
            Err(stop) => Some(ev.stopped(stop)),
        });
        if let Some(modules) = modules {
            self.add_modules(&mut spec, modules);
        }
        if let Some(arguments) = arguments {
            let (own, earlier) = (self.arguments(&mut spec, arguments, call.site), spec.special_args);
            // An extension's arguments win over its base's, but nix-nomad's own win over an entry point's.
            let (winners, losers) = if call.base.is_some() { (own, earlier) } else { (earlier, own) };
            let entries = winners.entries.iter().chain(losers.entries).copied();
            spec.special_args = attrs(ev, entries, winners.open.or(losers.open));
        }
        let of_package = || self.version_of_package(given.ok()?.get("nomad")?.value);
        if let Some(version) = self.project.settings.nomad_version.or_else(of_package) {
            spec.flavor = match spec.flavor.fork {
                Some(fork) => Flavor::of_fork(fork, Some(version)),
                None => Flavor::new(call.dialect, call.library.pin, Some(version)),
            };
        }
        spec.findings.extend(wiring::check_call(ev, call));
        spec.is_base = call.is_extended.get();
        spec.is_guess |= self.found.unconfirmed.contains(&call.site);
        spec.unseen.definitions = spec.is_base.then(|| ev.unknown(Cause::Extension, call.site));
        ConfigurationSpec { site: call.site, ..spec }
    }

    /// As much of a set of special arguments as is known.
    fn arguments(&self, spec: &mut ConfigurationSpec<'a>, arguments: Thunk<'a>, site: Span) -> Attrs<'a> {
        let ev = self.ev;
        ev.or_open_attrs(ev.force(arguments), arguments.span()).unwrap_or_else(|stop| {
            // Loading it as a module reports the failure.
            spec.modules.push(ev.stopped(stop));
            Attrs { entries: &[], open: Some(ev.unknown(Cause::EarlierFailure, site)) }
        })
    }

    /// The version in `nomad = system: pkgs.nomad_1_10`.
    fn version_of_package(&self, package: Thunk<'a>) -> Option<NomadVersion> {
        let Kind::Lambda(lambda, _) = self.ev.force(package).ok()?.kind else { return None };
        lambda.body.last_name()?.strip_prefix("nomad_")?.replace('_', ".").parse().ok()
    }
}

fn has_arguments(spec: &ConfigurationSpec<'_>) -> bool {
    spec.special_args.entries.iter().any(|attr| attr.key.is_written())
}

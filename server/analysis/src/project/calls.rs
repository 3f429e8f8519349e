//! Plans for the calls of nix-nomad's entry points.

use nix::{
    Span,
    eval::{Attrs, Cause, Kind, Thunk},
};
use schema::{Dialect, NomadVersion};

use super::{Flavor, Plan, Planner, api::EntryCall, plan::attrs};

impl<'a> Planner<'_, 'a> {
    /// One plan for each distinct call. A configuration that is only made to be extended has none.
    pub(super) fn calls(&self) -> Vec<Plan<'a>> {
        let mut made: Vec<(&EntryCall<'a>, Plan<'a>)> = Vec::new();
        for &call in self.found.calls.iter().filter(|call| call.is_exported.get() || !call.is_extended.get())
        {
            let plan = self.called(call);
            if !made.iter().any(|(earlier, its_plan)| self.repeats((call, &plan), (earlier, its_plan))) {
                made.push((call, plan));
            }
        }
        let outputs: Vec<_> = made.iter().map(|(call, _)| call.output.get()).collect();
        let named = |(call, plan): (&EntryCall<'a>, _)| Plan {
            name: Some(self.name(call.output.get(), &outputs)),
            ..plan
        };
        made.into_iter().map(named).collect()
    }

    /// The shortest end of the path `output` that tells it from the others.
    pub(super) fn name(&self, output: &[&str], all: &[&[&str]]) -> &'a str {
        let mut ends = (0..output.len()).rev().map(|start| &output[start..]);
        let distinct = ends.find(|end| all.iter().all(|other| *other == output || !other.ends_with(end)));
        if output.is_empty() { "default" } else { self.ev.alloc_str(&distinct.unwrap_or(output).join(".")) }
    }

    /// Whether a call is an earlier one made again, for another system or another output.
    fn repeats(
        &self,
        (call, plan): (&EntryCall<'a>, &Plan<'a>),
        (earlier, its_plan): (&EntryCall<'a>, &Plan<'a>),
    ) -> bool {
        let ev = self.ev;
        if call.site != earlier.site || plan.modules.len() != its_plan.modules.len() {
            return false;
        }
        let mut modules = plan.modules.iter().zip(&its_plan.modules);
        if call.output == earlier.output {
            let path =
                |module| if let Kind::Path(path) = ev.force(module).ok()?.kind { Some(path) } else { None };
            return modules.all(|(&a, &b)| path(a) == path(b));
        }
        let has_arguments =
            |plan: &Plan<'a>| plan.special_args.entries.iter().any(|attr| attr.key.is_written());
        !call.is_exported.get()
            && !has_arguments(plan)
            && !has_arguments(its_plan)
            && modules.all(|(&a, &b)| ev.equal_thunks(a, b).unwrap_or(false))
    }

    fn called(&self, call: &'a EntryCall<'a>) -> Plan<'a> {
        let ev = self.ev;
        let mut plan =
            call.base.map_or_else(|| self.blank(call.dialect, call.pin, call.site), |base| self.called(base));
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
            self.add_modules(&mut plan, modules);
        }
        if let Some(arguments) = arguments {
            let (own, earlier) = (self.arguments(&mut plan, arguments, call.site), plan.special_args);
            // An extension's arguments win over its base's, but nix-nomad's own win over an entry point's.
            let (winners, losers) = if call.base.is_some() { (own, earlier) } else { (earlier, own) };
            let entries = winners.entries.iter().chain(losers.entries).copied();
            plan.special_args = attrs(ev, entries, winners.open.or(losers.open));
        }
        let of_package = || self.version_of_package(given.ok()?.get("nomad")?.value);
        if let Some(version) = self.project.settings.nomad_version.or_else(of_package) {
            plan.flavor = Flavor::new(call.dialect, call.pin, Some(version));
        }
        plan.is_base = call.is_extended.get();
        plan.is_guess |= self.found.doubtful.contains(&call.site);
        plan.unseen.definitions =
            plan.is_base.then(|| ev.unknown(Cause::Outside("the modules that extend it"), call.site));
        Plan { site: call.site, ..plan }
    }

    /// As much of a set of special arguments as is known.
    fn arguments(&self, plan: &mut Plan<'a>, arguments: Thunk<'a>, site: Span) -> Attrs<'a> {
        let ev = self.ev;
        ev.or_open_attrs(ev.force(arguments), arguments.span()).unwrap_or_else(|stop| {
            // Loading it as a module reports the failure.
            plan.modules.push(ev.stopped(stop));
            Attrs { entries: &[], open: Some(ev.unknown(Cause::EarlierFailure, site)) }
        })
    }

    /// The version in `nomad = system: pkgs.nomad_1_10`.
    fn version_of_package(&self, package: Thunk<'a>) -> Option<NomadVersion> {
        let Kind::Lambda(lambda, _) = self.ev.force(package).ok()?.kind else { return None };
        lambda.body.last_name()?.strip_prefix("nomad_")?.replace('_', ".").parse().ok()
    }
}

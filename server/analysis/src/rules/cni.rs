//! What Nomad hands to CNI plugins.

use nix::{eval::HOLE, spelling};
use rustc_hash::FxHashMap;

use super::{Cx, registry::rules};
use crate::{
    base::Severity,
    job::{effective::Group, views::Job},
};

rules! {
    page = "job-specification/network#container-network-interface-cni";

    /// Nomad tells CNI plugins a job's ID, namespace and region and a group's name through `CNI_ARGS`, which separates
    /// its entries with `;` and cannot escape one. Nomad accepts such a name, and the client then withholds it from the
    /// plugins, in bridge mode too. It is an error when a group of the job uses a `cni/*` network.
    SEMICOLON_IN_ID = "semicolon-in-id", Runtime, Warning, Job { bad: r#"id = "web;blue";"#, good: r#"id = "web-blue";"# }

    /// `CNI_ARGS` separates its entries with `;` and cannot escape one, so Nomad refuses it in `cni.args`.
    SEMICOLON_IN_CNI_ARG = "semicolon-in-cni-arg", Validate, Error, Group {
        bad: r#"networks = [ { mode = "cni/lan"; cni.args.TAGS = "blue;green"; } ];"#,
        good: r#"networks = [ { mode = "cni/lan"; cni.args.TAGS = "blue,green"; } ];"#,
    }

    /// The `cni.args` of all a group's networks end up in one list, in which each name may appear once.
    DUPLICATE_CNI_ARG = "duplicate-cni-arg", Validate, Error, Group {
        bad: r#"networks = [ { mode = "cni/lan"; cni.args.ZONE = "a"; } { cni.args.ZONE = "b"; } ];"#,
        good: r#"networks = [ { mode = "cni/lan"; cni.args.ZONE = "a"; } ];"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    names(cx, job);
    job.groups().for_each(|group| arguments(cx, group));
}

fn arguments<'a>(cx: &mut Cx<'_, 'a>, group: Group<'a>) {
    let mut seen = FxHashMap::default();
    for (name, value) in group.networks().iter().flat_map(|network| network.cni().inside().args().entries()) {
        let Some(value) = value.partial().set() else { continue };
        if name.contains(';') {
            let message = format!("the name of a CNI argument cannot have a `;`, as {name} does; remove it");
            cx.report_key(&SEMICOLON_IN_CNI_ARG, name.origin, message);
        }
        if let Some(at) = value.text().find(';') {
            let message =
                format!("the CNI argument {name} cannot have a `;` in its value; use another separator");
            cx.report(&SEMICOLON_IN_CNI_ARG, value.origin_of(at..at + 1), message);
        }
        if let Some(first) = seen.insert(name.value, name.origin) {
            let message =
                format!("another network of the group already sets the CNI argument {name}; keep one");
            cx.report_key(&DUPLICATE_CNI_ARG, name.origin, message).related(first.key, "also set here");
        }
    }
}

fn names<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    let own = [("job ID", job.id()), ("namespace", job.namespace()), ("region", job.region())];
    for (what, name) in own.into_iter().chain(job.group().iter().map(|group| ("group name", group.name()))) {
        let Some(name) = name.partial().set().filter(|name| name.text().contains(';')) else { continue };
        let modes = job
            .group()
            .iter()
            .flat_map(|group| group.networks().iter())
            .filter_map(|network| network.mode().partial().set());
        let shown = spelling::quote_short(&name.text().replace(HOLE, "…"));
        let message = format!(
            "the {what} `{shown}` has a `;`: Nomad accepts it, then withholds it from CNI plugins because CNI_ARGS cannot escape `;`; use `-` instead"
        );
        let (at, dashed) = (name.origin.value, name.text().replace(';', "-"));
        let fix = cx.key(at).map_or_else(|| cx.respell(at, name.text(), &dashed), |key| key.relabel(&dashed));
        let finding = cx.report(&SEMICOLON_IN_ID, name.origin, message).fix(fix);
        if let Some(mode) = modes.into_iter().find(|mode| mode.text().starts_with("cni/")) {
            finding.severity(Severity::Error).related(mode.origin.value, "this network calls CNI plugins");
        }
    }
}

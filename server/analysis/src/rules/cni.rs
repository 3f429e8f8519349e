//! What Nomad hands to CNI plugins.

use nix::{eval::HOLE, spelling};

use super::{Cx, registry::rules};
use crate::{Severity, job::views::Job};

rules! {
    page = "job-specification/network#container-network-interface-cni";

    /// Nomad tells CNI plugins a job's ID, namespace and region and a group's name through `CNI_ARGS`, which separates
    /// its entries with `;` and cannot escape one. Nomad accepts such a name, and the client then withholds it from the
    /// plugins, in bridge mode too. It is an error when a group of the job uses a `cni/*` network.
    SEMICOLON_IN_ID = "semicolon-in-id", Runtime, Warning, Job { bad: r#"id = "web;blue";"#, good: r#"id = "web-blue";"# }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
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
        let draft = cx.report(&SEMICOLON_IN_ID, name.origin, message);
        if let Some(mode) = modes.into_iter().find(|mode| mode.text().starts_with("cni/")) {
            draft.severity(Severity::Error).related(mode.origin.value, "this network calls CNI plugins");
        }
    }
}

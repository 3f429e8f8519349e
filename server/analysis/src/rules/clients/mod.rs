//! A job against the clients that `agents` describes. One client that meets all of a group's needs is enough.

mod constraints;
mod drivers;
mod files;
mod placement;
mod variables;

use nix::{Span, spelling};

use super::{Cx, Rule, registry::rules};
use crate::{
    base::Severity,
    job::{Origin, client::Client, effective::Group, views::Job},
};

rules! {
    page = "configuration/client";

    /// An entry of `agents` cannot be read or does not parse. It may then be any client, so no job is ruled out. The
    /// same holds, as advice, for one that enables neither a client nor a server.
    BAD_AGENT_FILE = "bad-agent-file", Nix, Error, Settings { bad: r#"agents = ["missing.hcl"]"#, good: "agents = []" }

    /// No client under `agents` is in the job's datacenters and node pool and meets its constraints on the node's class
    /// and name, so the group is never placed. Meta can also be set through the API, so there it is a warning.
    NO_MATCHING_CLIENT = "no-matching-client", Runtime, Error, JobWithClient {
        bad: r#"datacenters = [ "fra" ];"#,
        good: r#"datacenters = [ "dc1" ];"#,
    }

    /// A port names a `host_network` that no client of the group has, so the group is never placed.
    MISSING_HOST_NETWORK = "missing-host-network", Runtime, Error, JobWithClient {
        bad: r#"group.app.networks = [ { mode = "bridge"; port.http.hostNetwork = "public"; } ];"#,
        good: r#"group.app.networks = [ { mode = "bridge"; port.http.hostNetwork = "default"; } ];"#,
    }

    /// No client of the group has this `host_volume`, or it is read-only and the group asks to write. The group is
    /// placed only if such a volume was created through the API.
    MISSING_HOST_VOLUME = "missing-host-volume", Runtime, Warning, JobWithClient {
        bad: r#"group.app.volume.data = { type = "host"; source = "dtaa"; };"#,
        good: r#"group.app.volume.data = { type = "host"; source = "data"; };"#,
    }

    /// No client of the group runs the task's driver. `raw_exec` is off by default, and a driver that is not built in
    /// needs its plugin. On NixOS, `exec` and `java` need `dropPrivileges = false`.
    DRIVER_NOT_ENABLED = "driver-not-enabled", Runtime, Error, JobWithClient {
        bad: r#"group.app.task.server = { driver = "raw_exec"; config.command = "/bin/app"; };"#,
        good: r#"group.app.task.server = { driver = "exec"; config.command = "/bin/app"; };"#,
    }

    /// The driver's plugin refuses the task as it starts. By default it allows no privileged container, no mount from
    /// outside the allocation, only thirteen capabilities and, from Nomad 2.0.4, no namespace of the host's.
    DENIED_BY_PLUGIN = "denied-by-plugin", Runtime, Error, JobWithClient {
        bad: r#"group.app.task.server.config = { image = "vpn:1"; cap_add = [ "net_admin" ]; };"#,
        good: r#"group.app.task.server.config = { image = "vpn:1"; cap_add = [ "chown" ]; };"#,
    }

    /// The client's `function_denylist` has the function, as it has `executeTemplate`, `plugin` and `writeToFile` by
    /// default, or `file` reads outside the task's folder. In a branch that may not run it is a warning.
    DENIED_IN_TEMPLATE = "denied-in-template", Runtime, Error, JobWithClient {
        bad: r#"group.app.task.server.templates = [ { destination = "local/a"; data = ''{{ file "/etc/hostname" }}''; } ];"#,
        good: r#"group.app.task.server.templates = [ { destination = "local/a"; data = ''{{ env "attr.unique.hostname" }}''; } ];"#,
    }

    /// An `exec` or `java` task sees only what the client's `chroot_env` lists, and by default not the Nix store. A store
    /// path among the arguments is a warning.
    STORE_PATH_OUTSIDE_CHROOT = "store-path-outside-chroot", Runtime, Error, JobWithClient {
        bad: r#"group.app.task.server = { driver = "exec"; config.command = "/nix/store/0c7-app/bin/app"; };"#,
        good: r#"group.app.task.server = { driver = "exec"; config.command = "/usr/bin/app"; };"#,
    }

    /// With ACLs on, a task reads only the variables `nomad/jobs`, `nomad/jobs/<job>`, `nomad/jobs/<job>/<group>` and
    /// `nomad/jobs/<job>/<group>/<task>` of its namespace. Any other needs an ACL policy that is attached to the job.
    /// A job to which a `nomad_acl_policy` in the project's Terraform files attaches one is not reported.
    VARIABLE_NEEDS_POLICY = "variable-needs-policy", Runtime, Warning, JobWithClient {
        bad: r#"group.app.task.server.templates = [ { destination = "local/a"; data = ''{{ with nomadVar "nomad/jobs/db" }}{{ .key }}{{ end }}''; } ];"#,
        good: r#"group.app.task.server.templates = [ { destination = "local/a"; data = ''{{ with nomadVar "nomad/jobs/web" }}{{ .key }}{{ end }}''; } ];"#,
    }
}

/// For more clients than this, a finding has no related places.
const MOST_SHOWN: usize = 3;

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    if let Some(acl) = cx.agents.acl {
        job.groups().flat_map(Group::tasks).for_each(|task| _ = variables::check(cx, task, acl));
    }
    if cx.agents.clients.is_empty() {
        return;
    }
    for group in job.groups() {
        let Some(mut clients) = Candidates::place(cx, group) else { continue };
        placement::networks(&mut clients, group);
        placement::volumes(&mut clients, group);
        for task in group.tasks() {
            drivers::check(&mut clients, task);
            files::check(&mut clients, task);
        }
        group.sidecar_tasks().for_each(|sidecar| _ = drivers::check_sidecar(&mut clients, group, sidecar));
    }
}

/// Something that a group asks of its client.
#[derive(Clone, Copy)]
struct Need {
    rule: &'static Rule,
    origin: Origin,
    /// Whether the group provably fails without it, whatever is set through the API.
    is_certain: bool,
}

impl Need {
    fn new(rule: &'static Rule, origin: Origin) -> Need {
        Need { rule, origin, is_certain: true }
    }

    fn certain_if(self, is_certain: bool) -> Need {
        Need { is_certain, ..self }
    }
}

/// Where a client's configuration refuses a need, and a phrase for how.
type Refusal = (Span, &'static str);

struct Candidate<'c> {
    client: &'c Client,
    /// The need that it does not meet, while another client does. A certain one comes before any other.
    ruled_out_by: Option<Need>,
}

/// The clients that can take a group, which narrow with each need.
struct Candidates<'x, 'c, 'a> {
    cx: &'x mut Cx<'c, 'a>,
    all: Vec<Candidate<'c>>,
    /// A group that is scaled to nothing fails nowhere yet.
    runs: bool,
}

impl<'x, 'c, 'a> Candidates<'x, 'c, 'a> {
    /// `None` if no client can take it, which is reported, or if it is for a region that is not described.
    fn place(cx: &'x mut Cx<'c, 'a>, group: Group<'a>) -> Option<Self> {
        let region = group.job.region().as_written().or_if_empty("global").filter(|it| **it != "global");
        let is_in_region = |client: &&Client| {
            region.is_none_or(|wanted| client.region.place_if(|region| region != *wanted).is_none())
        };
        let all = cx.agents.clients.iter().filter(is_in_region);
        let all = Vec::from_iter(all.map(|client| Candidate { client, ruled_out_by: None }));
        let runs =
            group.count().node().peek().is_none_or(|count| !matches!(count.kind, nix::eval::Kind::Int(0)));
        let mut clients = (!all.is_empty()).then_some(Candidates { cx, all, runs })?;
        (placement::job(&mut clients, group.job) && constraints::check(&mut clients, group))
            .then_some(clients)
    }

    fn clients(&self) -> impl Iterator<Item = &'c Client> {
        self.all.iter().map(|candidate| candidate.client)
    }

    /// Rules out the clients that refuse `need`, or reports it if all that are left do. Says whether one meets it.
    fn require(
        &mut self,
        need: Need,
        refusal: impl Fn(&Client) -> Option<Refusal>,
        message: impl FnOnce(&Self) -> String,
    ) -> bool {
        let refusals = Vec::from_iter(self.clients().map(refusal));
        let willing =
            || self.all.iter().zip(&refusals).filter(|(_, refusal)| refusal.is_none()).map(|(it, _)| it);
        let is_met = willing().any(|it| it.ruled_out_by.is_none());
        let may_be_met = willing().any(|it| it.ruled_out_by.is_none_or(|by| !by.is_certain));
        if !is_met {
            let message = message(self);
            let finding = self.cx.report(need.rule, need.origin, message);
            finding.severity(if need.is_certain && !may_be_met && self.runs {
                Severity::Error
            } else {
                Severity::Warning
            });
            let left = self.all.iter().zip(&refusals).filter(|(it, _)| it.ruled_out_by.is_none());
            for (Candidate { client, .. }, (at, how)) in
                left.filter_map(|(it, refusal)| Some((it, (*refusal)?))).take(MOST_SHOWN)
            {
                finding.related_in_private(at.or(client.at), format!("the client `{}` {how}", client.label));
            }
            for (client, by) in
                willing().filter_map(|it| Some((it.client, it.ruled_out_by?))).take(MOST_SHOWN)
            {
                finding.related(
                    by.origin.value,
                    format!("the client `{}` would do, but this rules it out", client.label),
                );
            }
            return false;
        }
        for (candidate, _) in self.all.iter_mut().zip(&refusals).filter(|(_, refusal)| refusal.is_some()) {
            if candidate.ruled_out_by.is_none_or(|by| need.is_certain && !by.is_certain) {
                candidate.ruled_out_by = Some(need);
            }
        }
        true
    }
}

/// Says what to write in place of `name`, of the `known` names that clients have.
fn suggestion<'n>(name: &str, known: impl Iterator<Item = &'n str>) -> String {
    let mut known = Vec::from_iter(known.filter(|known| *known != name));
    known.sort_unstable();
    known.dedup();
    let known = spelling::closest(name, known.iter().copied()).map_or(known, |meant| vec![meant]);
    let shown = Vec::from_iter(known.iter().take(5).map(|name| format!("`{}`", spelling::quote_short(name))));
    if shown.is_empty() { "remove it".to_owned() } else { format!("write {}", spelling::list(&shown, "or")) }
}

/// Whether `text` fits a pattern in which `*` stands for anything.
pub(super) fn matches_glob(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner
        .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

//! The agents that the settings describe, merged and with Nomad's defaults.
//!
//! Only what a rule needs is kept, so no token or key is.

mod drivers;
mod written;

use nix::{FileId, Span};
use rustc_hash::FxHashSet;

use self::written::Definitions;
pub(crate) use self::{
    drivers::{BUILT_IN_DRIVERS, Drivers, Host, capability},
    written::{Data, Fact, Setting, Table},
};

#[derive(Debug, Default)]
pub(crate) struct Agents {
    /// One of each kind. Without any, nothing is known about the cluster's clients.
    pub(crate) clients: Vec<Client>,
    /// Where an agent turns ACLs on.
    pub(crate) acl: Option<Span>,
    pub(crate) grants: Grants,
    /// The Nix files that they are made of.
    pub(crate) modules: FxHashSet<FileId>,
}

/// The jobs to which the project attaches ACL policies of its own.
#[derive(Debug, Default)]
pub(crate) struct Grants {
    /// By ID.
    pub(crate) jobs: FxHashSet<String>,
    pub(crate) may_cover_any: bool,
}

#[derive(Debug)]
pub(crate) struct Client {
    /// Its entry in `agents`.
    pub(crate) label: String,
    /// Stands for the settings that it leaves out.
    pub(crate) at: Span,
    pub(crate) region: Fact<String>,
    pub(crate) datacenter: Fact<String>,
    pub(crate) node_pool: Fact<String>,
    pub(crate) node_class: Fact<String>,
    pub(crate) node_name: Fact<String>,
    pub(crate) meta: Table<String>,
    /// With whether each is read-only.
    pub(crate) host_volumes: Table<bool>,
    pub(crate) host_networks: Table<()>,
    /// Where each of the host's paths lies in a chroot. If there is none, it has the usual folders.
    pub(crate) chroot: Table<String>,
    /// Patterns of template functions.
    pub(crate) denied_functions: Fact<Vec<String>>,
    pub(crate) has_file_sandbox: Fact<bool>,
    pub(crate) drivers: Drivers,
}

/// What an agent's files make of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Or an agent that may be one.
    Client,
    NoClient,
    /// They say neither, so they are only a part of its configuration.
    Unstated,
}

impl Agents {
    /// Adds the agent that merges `files` in this order on a `host`.
    pub(crate) fn add(&mut self, label: &str, start: Span, files: &[Setting], host: Host) -> Role {
        let mut all = Definitions(files.iter().collect());
        self.acl = self.acl.or(all.get("acl").get("enabled").switch().place_if(|is_on| *is_on));
        let [client, server] = ["client", "server"].map(|block| all.get(block).get("enabled").switch());
        let role = match (client.value, server.value) {
            (Some(true), _) => Role::Client,
            (Some(false), Some(true)) => Role::NoClient,
            (Some(false), _) if client.at.is_written() => Role::NoClient,
            (Some(false), Some(false)) => Role::Unstated,
            _ => Role::Client,
        };
        let rest = Setting::UNKNOWN;
        match role {
            Role::Client => self.clients.push(Client::new(label, start, &all, host)),
            Role::NoClient => {}
            Role::Unstated => {
                all.0.push(&rest);
                self.clients.push(Client::new(label, start, &all, Host::ANY));
            }
        }
        role
    }
}

impl Client {
    fn new(label: &str, start: Span, agent: &Definitions<'_>, host: Host) -> Client {
        let client = agent.get("client");
        let template = client.get("template");
        let denied_by_default = || match template.get("function_blacklist").list() {
            // Only old versions heed it.
            Some(_) => Fact::UNKNOWN,
            None => Fact::by_default(["executeTemplate", "plugin", "writeToFile"].map(String::from).into()),
        };
        let is_read_only = |volume| Definitions(vec![volume]).get("read_only").switch().value;
        Client {
            label: label.to_owned(),
            at: client.place().or(start),
            region: agent.get("region").text("global"),
            datacenter: agent.get("datacenter").text("dc1"),
            node_pool: client.get("node_pool").text("default"),
            node_class: client.get("node_class").text(""),
            // By default it is the host's.
            node_name: agent.get("name").text("").and_then(|name| (!name.is_empty()).then(|| name.clone())),
            meta: client.get("meta").table(Setting::text),
            host_volumes: client.get("host_volume").table(is_read_only),
            host_networks: client.get("host_network").table(|_| Some(())),
            chroot: client.get("chroot_env").table(Setting::text),
            denied_functions: template.get("function_denylist").list().unwrap_or_else(denied_by_default),
            has_file_sandbox: template.get("disable_file_sandbox").switch().and_then(|is_off| Some(!is_off)),
            drivers: Drivers::new(agent, host),
        }
    }
}

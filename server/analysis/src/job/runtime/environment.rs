//! The values of a task's variables, built in the order in which a client builds them.

use std::collections::BTreeMap;

use super::{
    PlacedTask,
    catalog::{self, META_PREFIX},
    clean, references,
    variables::CLEANED_PREFIXES,
};
use crate::job::model::{Node, Provenance, Text, Value};

#[derive(Default, Clone)]
pub(crate) struct Environment {
    variables: BTreeMap<String, Text>,
    /// Those whose name is only known at run time.
    unnamed: Vec<(Text, Text)>,
    /// Whether unknown code, a device's plugin or the client's own environment may add to them or replace them.
    is_open: bool,
}

fn is_cleaned(name: &str) -> bool {
    CLEANED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

impl Environment {
    /// What artifacts and templates see: Nomad's own variables, then `meta`, then `env`.
    pub(crate) fn before_templates(task: PlacedTask<'_>) -> Environment {
        let mut all = Environment::default();
        all.add_allocation(task);
        all.add_resources(task);
        all.add_network(task);
        all.add_tokens(task);
        all.add_meta(task);
        // Entries of `env` are expanded in no fixed order, so none is taken to see another.
        let before = all.clone();
        for (name, value) in task.task.entries("env") {
            all.set(name, before.expand(&value.as_text()));
        }
        let (cleaned, kept) =
            std::mem::take(&mut all.variables).into_iter().partition(|(name, _)| is_cleaned(name));
        all.variables = kept;
        BTreeMap::into_iter(cleaned).for_each(|(name, value)| all.set(clean(&name), value));
        let is_partial = |node: Option<&Node>| node.is_some_and(Node::is_open);
        all.is_open = !task.driver().is_some_and(|driver| catalog::IMAGE_DRIVERS.contains(&driver))
            || task.task.at(&["resources", "device"]).is_some()
            || [task.job, task.group, task.task]
                .iter()
                .any(|block| block.is_open() || is_partial(block.get("meta")))
            || is_partial(task.task.get("env"))
            || task.group.get("networks").is_some_and(|networks| networks.first_hole().is_some());
        all
    }

    /// Adds the `variables` of an `env = true` template, which rendered to `text`.
    pub(super) fn add_rendered(&mut self, variables: Vec<(Text, Text)>, text: &Text) {
        // What is only known at run time may hold further lines.
        self.is_open |= text.exact().is_none();
        for (name, value) in variables {
            match name.exact() {
                Some(name) if is_cleaned(name) => self.set(clean(name), value),
                Some(name) => self.set(name, value),
                None => self.unnamed.push((name, value)),
            }
        }
    }

    fn set(&mut self, name: impl Into<String>, value: impl Into<Text>) {
        self.variables.insert(name.into(), value.into());
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Text, &Text)> {
        let named = self.variables.iter().map(|(name, value)| (name.as_str().into(), value));
        named.chain(self.unnamed.iter().map(|(name, value)| (name.clone(), value)))
    }

    /// A variable of the task, or what only its client knows, such as `node.class`. `None` if nothing is known of it.
    pub(crate) fn get(&self, name: &str) -> Option<Text> {
        let is_of_client =
            ["attr.", "meta.", "node.", "secret."].iter().any(|prefix| name.starts_with(prefix));
        self.variables.get(name).cloned().or_else(|| is_of_client.then(|| Text::placeholder(name)))
    }

    /// What a template's `env` gives. It is `None` only if the variable is certain not to be set.
    pub(crate) fn read(&self, name: &str) -> Option<Text> {
        let may_be_set = || self.is_open || catalog::is_set_by_cluster(name);
        self.get(name).or_else(|| may_be_set().then(|| Text::placeholder(format!("env {name}"))))
    }

    /// `text` with each `${name}` that is known replaced, as in every string outside `config`.
    pub(crate) fn expand(&self, text: &Text) -> Text {
        let found = references::plain(&text.text).filter_map(|it| Some((it.whole, self.get(it.name)?)));
        text.replaced(found)
    }

    fn add_allocation(&mut self, placed: PlacedTask<'_>) {
        let PlacedTask { job, group, task } = placed;
        let names = ["NOMAD_ALLOC_DIR", "NOMAD_TASK_DIR", "NOMAD_SECRETS_DIR"];
        names.into_iter().zip(placed.folders()).for_each(|(name, folder)| self.set(name, folder));
        let (mut id, mut name) = (job.to_text("id"), job.to_text("name"));
        if let Some(run) = [("parameterized", "dispatch"), ("periodic", "periodic")]
            .iter()
            .find(|it| job.get(it.0).is_some())
        {
            self.set("NOMAD_JOB_PARENT_ID", id.clone());
            id = Text::concat([id, format!("/{}-", run.1).into(), Text::placeholder("launch")]);
            name = id.clone();
        }
        let index = Text::placeholder("allocation index");
        let parts = [id.clone(), ".".into(), group.to_text("name"), "[".into(), index.clone(), "]".into()];
        self.set("NOMAD_ALLOC_NAME", Text::concat(parts));
        self.set("NOMAD_ALLOC_INDEX", index);
        self.set("NOMAD_ALLOC_ID", Text::placeholder("allocation ID"));
        self.set("NOMAD_SHORT_ALLOC_ID", Text::placeholder("short allocation ID"));
        self.set("NOMAD_JOB_ID", id);
        self.set("NOMAD_JOB_NAME", name);
        self.set("NOMAD_GROUP_NAME", group.to_text("name"));
        self.set("NOMAD_TASK_NAME", task.to_text("name"));
        // Whoever submits the job chooses these where the job does not.
        for (variable, option) in [("NOMAD_NAMESPACE", "namespace"), ("NOMAD_REGION", "region")] {
            let written = job.get(option).filter(|node| node.provenance == Provenance::Written);
            self.set(variable, written.map_or_else(|| Text::placeholder(option), Node::as_text));
        }
        let datacenter = match Vec::from_iter(job.each("datacenters").map(Node::as_str))[..] {
            [Some(only)] if !only.contains('*') && !job.get("datacenters").is_some_and(Node::is_open) => {
                only.into()
            }
            _ => Text::placeholder("node.datacenter"),
        };
        self.set("NOMAD_DC", datacenter);
    }

    fn add_resources(&mut self, placed: PlacedTask<'_>) {
        let get = |name| placed.task.at(&["resources", name]).filter(|node| node.value != Value::Int(0));
        for (variable, option) in [
            ("NOMAD_CPU_LIMIT", "cpu"),
            ("NOMAD_MEMORY_LIMIT", "memory"),
            ("NOMAD_MEMORY_MAX_LIMIT", "memoryMax"),
        ] {
            get(option).into_iter().for_each(|limit| self.set(variable, limit.as_text()));
        }
        if get("cores").is_some() {
            self.set("NOMAD_CPU_LIMIT", Text::placeholder("MHz of the reserved cores"));
            self.set("NOMAD_CPU_CORES", Text::placeholder("reserved cores"));
        }
    }

    fn add_network(&mut self, placed: PlacedTask<'_>) {
        let joined = |address: &Text, port: &Text| Text::concat([address.clone(), ":".into(), port.clone()]);
        for port in placed.ports() {
            let mut set =
                |prefix, value: &Text| self.set(format!("NOMAD_{prefix}_{}", port.label), value.clone());
            ["IP", "HOST_IP"].into_iter().for_each(|prefix| set(prefix, &port.address));
            ["ADDR", "HOST_ADDR"]
                .into_iter()
                .for_each(|prefix| set(prefix, &joined(&port.address, &port.host)));
            ["PORT", "ALLOC_PORT"].into_iter().for_each(|prefix| set(prefix, &port.inside));
            set("HOST_PORT", &port.host);
            if placed.has_own_network() != Some(false) {
                let address = Text::placeholder("allocation address");
                set("ALLOC_IP", &address);
                set("ALLOC_ADDR", &joined(&address, &port.inside));
                set("ALLOC_INTERFACE", &Text::placeholder("allocation interface"));
            }
        }
        let proxies =
            placed.group.each("services").filter_map(|it| it.at(&["connect", "sidecarService", "proxy"]));
        for upstream in proxies.flat_map(|proxy| proxy.each("upstreams")) {
            let (Some(name), address) = (upstream.text("destinationName"), Text::from("127.0.0.1")) else {
                continue;
            };
            let port = upstream.get("localBindPort").map_or_else(|| "0".into(), Node::as_text);
            for name in [name, &clean(name)] {
                self.set(format!("NOMAD_UPSTREAM_ADDR_{name}"), joined(&address, &port));
                self.set(format!("NOMAD_UPSTREAM_IP_{name}"), address.clone());
                self.set(format!("NOMAD_UPSTREAM_PORT_{name}"), port.clone());
            }
        }
    }

    fn add_tokens(&mut self, placed: PlacedTask<'_>) {
        let exports = |block: &&Node| block.get("env").is_some_and(|env| env.value != Value::Bool(false));
        if placed.task.get("vault").filter(exports).is_some() {
            self.set("VAULT_TOKEN", Text::placeholder("Vault token"));
        }
        for identity in
            placed.task.get("identity").into_iter().chain(placed.task.each("identities")).filter(exports)
        {
            match identity.text("name") {
                Some("" | "default") => self.set("NOMAD_TOKEN", Text::placeholder("workload identity")),
                Some(name) => self.set(
                    format!("NOMAD_TOKEN_{name}"),
                    Text::placeholder(format!("workload identity {name}")),
                ),
                None => {}
            }
            let [.., secrets] = placed.folders();
            self.set("NOMAD_UNIX_ADDR", Text::concat(["unix://".into(), secrets, "/api.sock".into()]));
        }
    }

    fn add_meta(&mut self, PlacedTask { job, group, task }: PlacedTask<'_>) {
        let mut meta: BTreeMap<_, _> =
            job.entries("meta").map(|(key, value)| (key, value.as_text())).collect();
        // What a dispatch gives replaces the job's own `meta`, and no other.
        let parameters = job.get("parameterized").into_iter();
        let keys = parameters.flat_map(|it| it.each("metaOptional").chain(it.each("metaRequired")));
        meta.extend(
            keys.filter_map(Node::as_str)
                .map(|key| (key, Text::placeholder(format!("dispatched meta {key}")))),
        );
        meta.extend(
            group.entries("meta").chain(task.entries("meta")).map(|(key, value)| (key, value.as_text())),
        );
        let expanded: Vec<_> = meta.into_iter().map(|(key, value)| (key, self.expand(&value))).collect();
        for (key, value) in expanded {
            self.set(format!("{META_PREFIX}{}", key.to_uppercase()), value.clone());
            self.set(format!("{META_PREFIX}{key}"), value);
        }
    }
}

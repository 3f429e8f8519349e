//! The variables that a task has, and where the job defines each.

use std::{borrow::Cow, cell::OnceCell};

use nix::eval::Unknown;

use super::{
    attributes,
    catalog::{self, META_PREFIX, PORT_PREFIXES, UPSTREAM_PREFIXES},
    env_file, template,
};
use crate::job::{
    At, FromNode, Many, Node, Opt, Origin, View,
    effective::{Group, Task},
    views::{SidecarTask, Template, WorkloadIdentity},
};

/// The names that start so are [cleaned](clean) once `env` is expanded.
pub(super) const CLEANED_PREFIXES: [&str; 5] =
    ["NOMAD_ADDR_", "NOMAD_IP_", "NOMAD_PORT_", "NOMAD_HOST_PORT_", META_PREFIX];

/// When a client expands a string, which decides what is defined by then.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Values of `meta`.
    Meta,
    /// Values of `env`. Up to here, the names of ports and meta keys keep their dashes.
    Env,
    /// Artifacts, mounts, and templates with their paths.
    Setup,
    /// Driver `config`, services and checks.
    Launch,
}

#[derive(Clone, Copy)]
pub(crate) enum VariableKind<'a> {
    /// Nomad itself, or the client.
    Nomad,
    Port,
    Upstream,
    Meta,
    Env,
    /// A line of this `env = true` template.
    Template {
        template: Template<'a>,
        is_computed: bool,
    },
    /// The name is `secret.<name>`, and each key of the secret follows it after a dot.
    Secret,
    Identity,
}

pub(crate) struct Variable<'a> {
    /// As it is spelt up to [`Phase::Env`]. See [`name_in`](Self::name_in).
    name: Cow<'a, str>,
    pub(crate) source: VariableKind<'a>,
    /// The label, key or line that defines it.
    pub(crate) origin: Option<Origin>,
    /// One sentence of Markdown.
    pub(crate) description: &'static str,
}

impl Variable<'_> {
    pub(crate) fn name_in(&self, phase: Phase) -> Cow<'_, str> {
        if self.is_cleaned_in(phase) { clean(&self.name) } else { Cow::Borrowed(&self.name) }
    }

    pub(crate) fn is_cleaned_in(&self, phase: Phase) -> bool {
        phase > Phase::Env && CLEANED_PREFIXES.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// The first phase that can rely on it.
    pub(crate) fn since(&self) -> Phase {
        match self.source {
            VariableKind::Template { .. } => Phase::Launch,
            VariableKind::Env => Phase::Setup,
            VariableKind::Secret => Phase::Env,
            _ => Phase::Meta,
        }
    }

    fn answers_to(&self, name: &str, phase: Phase) -> bool {
        match self.source {
            VariableKind::Secret => name.strip_prefix(&*self.name).is_some_and(|key| key.starts_with('.')),
            _ => self.name.len() == name.len() && self.name_in(phase) == name,
        }
    }
}

/// `name` with an underscore for each byte that Nomad does not leave in a variable's name.
pub(crate) fn clean(name: &str) -> Cow<'_, str> {
    let stays = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.';
    if name.bytes().all(stays) {
        return name.into();
    }
    name.bytes().map(|byte| if stays(byte) { char::from(byte) } else { '_' }).collect()
}

pub(crate) enum Lookup<'v, 'a> {
    Defined(&'v Variable<'a>),
    /// Nomad, the cluster or something unknown may define it.
    Possible,
    /// It is defined only after the string is expanded.
    Late(&'v Variable<'a>),
    /// The job does not define it. See [`Variables::inherits_host`].
    Missing,
}

/// The variables of a task, or those that a group's own services and network see. They are gathered on first use.
pub(crate) struct Variables<'a> {
    pub(crate) group: Group<'a>,
    pub(crate) task: Option<Task<'a>>,
    /// In place of `task`, for the one that Connect adds.
    sidecar: Option<SidecarTask<'a>>,
    table: OnceCell<Table<'a>>,
}

impl<'a> Variables<'a> {
    pub(crate) fn of_task(task: Task<'a>) -> Self {
        Variables { task: Some(task), ..Variables::of_group(task.group) }
    }

    pub(crate) fn of_sidecar(group: Group<'a>, sidecar: SidecarTask<'a>) -> Self {
        Variables { sidecar: Some(sidecar), ..Variables::of_group(group) }
    }

    pub(crate) fn of_group(group: Group<'a>) -> Self {
        Variables { group, task: None, sidecar: None, table: OnceCell::new() }
    }

    fn is_at_its_level(&self, name: &str) -> bool {
        self.task.is_some() || self.sidecar.is_some() || !catalog::OF_TASK_ONLY.contains(&name)
    }

    /// The known variables that a string expanded in `phase` can use. Of two with one name, the later wins.
    pub(crate) fn visible(&self, phase: Phase) -> impl Iterator<Item = &Variable<'a>> {
        self.search().filter(move |variable| variable.since() <= phase)
    }

    pub(crate) fn get(&self, name: &str, phase: Phase) -> Option<&Variable<'a>> {
        self.visible(phase).filter(|variable| variable.answers_to(name, phase)).last()
    }

    pub(crate) fn lookup(&self, name: &str, phase: Phase) -> Lookup<'_, 'a> {
        const ELSEWHERE: [&str; 7] =
            ["attr.", "meta.", "node.attr.", "node.meta.", "CONSUL_", "NOMAD_ENVOY_", "NOMAD_envoy_"];
        if attributes::misspelt(name).is_some() {
            return Lookup::Missing;
        }
        if catalog::FIXED.iter().chain(catalog::NODE).any(|(fixed, _)| *fixed == name)
            && self.is_at_its_level(name)
            || ELSEWHERE.iter().any(|prefix| name.starts_with(prefix))
        {
            return Lookup::Possible;
        }
        // Most references are to a port, and need no table. A label with other characters has two spellings.
        let label = PORT_PREFIXES.iter().find_map(|(prefix, _)| name.strip_prefix(prefix));
        let is_plain = |label: &&str| label.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !catalog::needs_own_network(name)
            && label.filter(is_plain).is_some_and(|label| self.group.ports().get(label).is_some())
        {
            return Lookup::Possible;
        }
        if let Some(variable) = self.get(name, phase) {
            return Lookup::Defined(variable);
        }
        let table = self.table();
        if table.open.iter().any(|&(prefix, since)| since <= phase && name.starts_with(prefix)) {
            return Lookup::Possible;
        }
        self.search().find(|variable| variable.answers_to(name, phase)).map_or(Lookup::Missing, Lookup::Late)
    }

    /// The module that may define what is [missing](Lookup::Missing).
    pub(crate) fn unseen_module(&self) -> Option<&'a Unknown<'a>> {
        self.table().unseen_module
    }

    /// The `env = true` templates that may define any name.
    pub(crate) fn open_templates(&self) -> &[Template<'a>] {
        &self.table().open_templates
    }

    /// Whether the task may also get the environment of the client's own process, as all do that run from no image.
    pub(crate) fn inherits_host(&self) -> bool {
        let of_sidecar = || self.sidecar.map(|sidecar| sidecar.driver().or_if_empty("docker"));
        let driver = self.task.map(|task| task.driver().set()).or_else(of_sidecar);
        driver.is_some_and(|driver| !driver.is_some_and(|it| catalog::IMAGE_DRIVERS.contains(&it.value)))
    }

    fn search(&self) -> impl Iterator<Item = &Variable<'a>> {
        self.group.node().budget().search(&self.table().known).iter()
    }

    fn table(&self) -> &Table<'a> {
        self.table.get_or_init(|| {
            let mut table = Table::default();
            let fixed = [catalog::FIXED, catalog::NODE, catalog::ATTRIBUTES, catalog::CONSUL];
            for &(name, description) in fixed.into_iter().flatten().filter(|it| self.is_at_its_level(it.0)) {
                table.add(name, VariableKind::Nomad, None, description);
            }
            table.conditional(self.group, self.task);
            table.ports(self.group, self.task);
            table.upstreams(self.group);
            table.meta(self.group, self.task.map(|task| task.meta()).or(self.sidecar.map(|it| it.meta())));
            self.sidecar.into_iter().for_each(|sidecar| table.sidecar(sidecar));
            if let Some(task) = self.task {
                table.identities(task);
                table.secrets(task);
                table.env(task.env());
                table.devices(task);
                table.templates(task);
            }
            table
        })
    }
}

#[derive(Default)]
struct Table<'a> {
    known: Vec<Variable<'a>>,
    /// From that phase on, there may be more names with that prefix.
    open: Vec<(&'static str, Phase)>,
    open_templates: Vec<Template<'a>>,
    unseen_module: Option<&'a Unknown<'a>>,
}

impl<'a> Table<'a> {
    fn add(
        &mut self,
        name: impl Into<Cow<'a, str>>,
        source: VariableKind<'a>,
        origin: Option<Origin>,
        description: &'static str,
    ) {
        self.known.push(Variable { name: name.into(), source, origin, description });
    }

    /// Whether all that is written in `many` is known.
    fn is_whole<T: FromNode<'a>>(&mut self, many: Many<'a, T>) -> bool {
        self.note(many.node());
        many.are_all_known_as_written()
    }

    fn note(&mut self, source: Node<'a>) {
        self.unseen_module = self.unseen_module.or(source.unseen_module());
    }

    fn open_unless(&mut self, is_complete: bool, prefix: &'static str, since: Phase) {
        self.open.extend((!is_complete).then_some((prefix, since)));
    }

    fn conditional(&mut self, group: Group<'a>, task: Option<Task<'a>>) {
        let may_be = |is_so: Option<bool>| is_so != Some(false);
        let exports = |identity: WorkloadIdentity<'a>| identity.env().or(false).is_none_or(|env| env.value);
        for &(name, description, _) in catalog::CONDITIONAL {
            let is_there = match (name, task) {
                ("NOMAD_JOB_PARENT_ID", _) => {
                    may_be(group.job.periodic().is_set()) || may_be(group.job.parameterized().is_set())
                }
                (_, None) => false,
                ("NOMAD_MEMORY_MAX_LIMIT", Some(task)) => {
                    may_be(task.resources().inside().memory_max().is_set())
                }
                ("NOMAD_CPU_CORES", Some(task)) => may_be(task.resources().inside().cores().is_set()),
                ("CSI_ENDPOINT", Some(task)) => may_be(task.csi_plugin().is_set()),
                ("NOMAD_TOKEN" | "NOMAD_UNIX_ADDR", Some(task)) => {
                    exports(task.identity().inside())
                        || task.identities().all().is_none_or(|all| all.iter().any(|one| exports(one.value)))
                }
                (_, Some(task)) => {
                    let vault = task.effective_vault();
                    may_be(vault.is_set()) && may_be(vault.inside().env().or(true).map(|env| env.value))
                }
            };
            if is_there {
                self.add(name, VariableKind::Nomad, None, description);
            }
        }
    }

    fn ports(&mut self, group: Group<'a>, task: Option<Task<'a>>) {
        let ports = task.map_or_else(|| group.ports(), Task::ports);
        self.unseen_module = self.unseen_module.or(ports.unseen_module);
        let mut is_complete = ports.is_complete && self.is_whole(group.task());
        let is_on_host = group.network_mode_as_written() == Some("host");
        let prefixes =
            PORT_PREFIXES.iter().filter(|(prefix, _)| !is_on_host || !catalog::needs_own_network(prefix));
        for port in ports.iter() {
            for (prefix, description) in prefixes.clone() {
                self.add(
                    format!("{prefix}{}", port.label),
                    VariableKind::Port,
                    Some(port.origin),
                    description,
                );
            }
        }
        // The ports of another task's own network go by that task's name.
        for other in group
            .tasks()
            .filter(|other| !other.resources().inside().networks().is_empty_as_written().unwrap_or(false))
        {
            let (ports, name) = (other.ports(), other.name().set());
            is_complete &= ports.is_complete && name.is_some();
            let Some(name) = name else { continue };
            let shared = group.ports();
            for port in ports.known.iter().skip(shared.known.len()) {
                for (prefix, description) in &PORT_PREFIXES[..3] {
                    let name = format!("{prefix}{}_{}", name.value, port.label);
                    self.add(name, VariableKind::Port, Some(port.origin), description);
                }
            }
        }
        for (prefix, _) in PORT_PREFIXES {
            self.open_unless(is_complete, prefix, Phase::Meta);
        }
    }

    fn upstreams(&mut self, group: Group<'a>) {
        let mut is_complete = self.is_whole(group.services());
        for service in group.services().iter() {
            let upstreams =
                service.connect().inside().sidecar_service().inside().proxy().inside().upstreams();
            is_complete &= self.is_whole(upstreams);
            for upstream in upstreams.iter() {
                let Some(name) = upstream.destination_name().or("").filter(|name| !name.contains("${"))
                else {
                    is_complete = false;
                    continue;
                };
                let cleaned = Some(clean(name.value)).filter(|cleaned| cleaned != name.value);
                for spelling in cleaned.as_deref().into_iter().chain([name.value]) {
                    for (prefix, description) in UPSTREAM_PREFIXES {
                        self.add(
                            format!("{prefix}{spelling}"),
                            VariableKind::Upstream,
                            Some(name.origin),
                            description,
                        );
                    }
                }
            }
        }
        self.open_unless(is_complete, "NOMAD_UPSTREAM_", Phase::Meta);
    }

    fn meta(&mut self, group: Group<'a>, of_task: Option<Many<'a, &'a str>>) {
        let (parameters, regions) =
            (group.job.parameterized().inside(), group.job.multiregion().inside().region());
        let mut is_complete = self.is_whole(regions);
        for keys in [parameters.meta_optional(), parameters.meta_required()] {
            is_complete &= self.is_whole(keys);
            keys.iter().for_each(|key| {
                self.meta_key(key, "The value given for this key when the job is dispatched.")
            });
        }
        let scopes = [group.job.meta()].into_iter().chain(regions.iter().map(|region| region.meta()));
        for meta in scopes.chain([group.meta()]).chain(of_task) {
            is_complete &= meta.node().closed_as_written().is_some();
            for (key, _) in meta.entries() {
                is_complete &= !key.contains("${");
                self.meta_key(
                    key,
                    "The value of this `meta` key; a task's wins over its group's and its job's.",
                );
            }
        }
        self.open_unless(is_complete, META_PREFIX, Phase::Meta);
    }

    fn meta_key(&mut self, key: At<&'a str>, description: &'static str) {
        let upper = Some(key.to_uppercase()).filter(|upper| upper != key.value);
        for spelling in upper.as_deref().into_iter().chain([key.value]) {
            self.add(format!("{META_PREFIX}{spelling}"), VariableKind::Meta, Some(key.origin), description);
        }
    }

    fn identities(&mut self, task: Task<'a>) {
        let mut is_complete = self.is_whole(task.identities());
        for identity in task.identities().iter().filter(|identity| may_be_on(identity.env())) {
            match identity.name().known() {
                Some(Some(name)) => {
                    let variable = format!("NOMAD_TOKEN_{}", name.value);
                    self.add(
                        variable,
                        VariableKind::Identity,
                        Some(name.origin),
                        "The JWT of this workload identity.",
                    );
                }
                Some(None) => {}
                None => is_complete = false,
            }
        }
        self.open_unless(is_complete, "NOMAD_TOKEN_", Phase::Meta);
        // The servers' configuration can add identities for these two, and export them.
        self.open.extend([("NOMAD_TOKEN_vault_", Phase::Meta), ("NOMAD_TOKEN_consul", Phase::Meta)]);
    }

    fn secrets(&mut self, task: Task<'a>) {
        for secrets in task.secret_scopes().into_iter().rev() {
            let is_complete = self.is_whole(secrets);
            self.open_unless(is_complete, "secret.", Phase::Env);
            for secret in secrets.iter() {
                match secret.name().set() {
                    Some(name) => {
                        let description = "This secret, whose keys follow after a dot.";
                        self.add(
                            format!("secret.{}", name.value),
                            VariableKind::Secret,
                            Some(name.origin),
                            description,
                        );
                    }
                    None => self.open.push(("secret.", Phase::Env)),
                }
            }
        }
    }

    fn sidecar(&mut self, sidecar: SidecarTask<'a>) {
        self.env(sidecar.env());
        // Nomad sets up the proxy's identities and resources from more than this block.
        for &(name, description, _) in catalog::CONDITIONAL {
            self.add(name, VariableKind::Nomad, None, description);
        }
        self.open.push(("NOMAD_TOKEN_", Phase::Meta));
    }

    fn env(&mut self, env: Many<'a, &'a str>) {
        self.note(env.node());
        self.open_unless(env.node().closed_as_written().is_some(), "", Phase::Env);
        for (key, _) in env.entries() {
            self.add(key.value, VariableKind::Env, Some(key.origin), "Set in the task's `env`.");
        }
    }

    /// A device's plugin sets what it likes.
    fn devices(&mut self, task: Task<'a>) {
        self.open_unless(
            task.resources().inside().device().is_empty_as_written() == Some(true),
            "",
            Phase::Setup,
        );
    }

    fn templates(&mut self, task: Task<'a>) {
        let is_complete = self.is_whole(task.templates());
        self.open_unless(is_complete, "", Phase::Launch);
        task.templates().iter().for_each(|template| self.note(template.env().node()));
        for template in task.templates().iter().filter(|template| may_be_on(template.env().as_written())) {
            if self.template(template.value).is_none() {
                self.open.push(("", Phase::Launch));
                self.open_templates.push(template.value);
            }
        }
    }

    /// `None` if it may define more than its known lines do.
    fn template(&mut self, template: Template<'a>) -> Option<()> {
        let (data, parsed) = template::of(template)?;
        let file = env_file::read(data.text(), &parsed.pieces);
        for key in file.keys {
            let (name, origin) = (&data.text()[key.range.clone()], data.origin_of(key.range));
            let source = VariableKind::Template { template, is_computed: key.is_computed };
            self.add(name, source, Some(origin), "Set by a line of a template that has `env = true`.");
        }
        (parsed.is_whole && !file.is_open && file.fault.is_none()).then_some(())
    }
}

fn may_be_on(flag: Opt<'_, bool>) -> bool {
    flag.or(false).is_none_or(|flag| flag.value)
}

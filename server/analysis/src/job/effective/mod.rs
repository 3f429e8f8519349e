//! A job as Nomad holds it: with its defaults, with what groups and tasks inherit, and with what Connect adds.

mod claims;
pub(crate) mod files;
mod ports;
pub(crate) mod service_names;

use std::ops::Deref;

pub(crate) use self::ports::{Port, Ports, ProxyKind};
use super::{
    At, Duration, FromNode, Many, Opt, View,
    views::{
        self, Job, MigrateStrategy, NetworkResource, ReschedulePolicy, Secret, TaskGroup, UpdateStrategy,
        Vault,
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobType {
    Service,
    Batch,
    System,
    Sysbatch,
}

impl JobType {
    pub(crate) const NAMES: [&str; 4] = ["service", "batch", "system", "sysbatch"];

    pub(crate) fn named(name: &str) -> Option<JobType> {
        [JobType::Service, JobType::Batch, JobType::System, JobType::Sysbatch]
            .into_iter()
            .find(|ty| ty.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        JobType::NAMES[self as usize]
    }
}

impl<'a> Job<'a> {
    /// `None` also for a type that does not exist, which has its own finding.
    pub(crate) fn job_type(self) -> Option<At<JobType>> {
        let name = self.r#type().or_default()?;
        JobType::named(name.value).map(|ty| name.map(|_| ty))
    }

    /// The groups that are known.
    pub(crate) fn groups(self) -> impl Iterator<Item = Group<'a>> + Clone {
        self.group().iter().map(move |view| Group { job: self, view: view.value })
    }
}

/// A group in its job. It has all the accessors of the group as written.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a> {
    pub(crate) job: Job<'a>,
    view: TaskGroup<'a>,
}

impl<'a> Deref for Group<'a> {
    type Target = TaskGroup<'a>;

    fn deref(&self) -> &TaskGroup<'a> {
        &self.view
    }
}

impl<'a> Group<'a> {
    /// The tasks that are known and written.
    pub(crate) fn tasks(self) -> impl Iterator<Item = Task<'a>> + Clone {
        self.task().iter().map(move |view| Task { group: self, view: view.value })
    }

    /// The `sidecarTask` blocks that Nomad merges into a task of its own making. It makes none where the group brings
    /// its own proxy, by `kind`.
    pub(crate) fn sidecar_tasks(self) -> impl Iterator<Item = views::SidecarTask<'a>> + Clone {
        self.services().iter().filter_map(move |service| {
            let connect = service.connect().inside();
            let sidecar = connect.sidecar_task().set()?;
            let has_proxy = connect.sidecar_service().as_written().is_set()?
                || connect.gateway().as_written().is_set()?;
            (has_proxy && self.tasks().all(|task| task.kind().as_written().is_blank() == Some(true)))
                .then_some(*sidecar)
        })
    }

    /// The `resources` of each task, sidecars included.
    pub(crate) fn task_resources(self) -> impl Iterator<Item = views::Resources<'a>> {
        let of_sidecars = self.sidecar_tasks().map(|task| task.resources().inside());
        self.tasks().map(|task| task.resources().inside()).chain(of_sidecars)
    }

    /// The deprecated `networks` of each task.
    pub(crate) fn task_networks(self) -> impl Iterator<Item = Many<'a, NetworkResource<'a>>> {
        self.task_resources().map(|resources| resources.networks())
    }

    pub(crate) fn effective_count(self) -> Option<At<i64>> {
        self.count().or_inherit(self.scaling().inside().min()).or_default()
    }

    pub(crate) fn effective_update(self) -> Layers<UpdateStrategy<'a>> {
        Layers([self.update().inside(), self.job.update().inside()])
    }

    pub(crate) fn effective_reschedule(self) -> Layers<ReschedulePolicy<'a>> {
        Layers([self.reschedule().inside(), self.job.reschedule().inside()])
    }

    pub(crate) fn effective_migrate(self) -> Layers<MigrateStrategy<'a>> {
        Layers([self.migrate().inside(), self.job.migrate().inside()])
    }

    pub(crate) fn canaries(self) -> Option<At<i64>> {
        self.effective_update().get(UpdateStrategy::canary).or_default()
    }

    /// Zero means that there is none.
    pub(crate) fn progress_deadline(self) -> Option<At<Duration>> {
        self.effective_update().get(UpdateStrategy::progress_deadline).or_default()
    }

    /// The first network, which is the only one that most of Nomad looks at. `Some(None)` if there is none.
    /// An unseen module is assumed to put none before one that is written.
    pub(crate) fn network(self) -> Option<Option<NetworkResource<'a>>> {
        match self.first_written_network()? {
            Some(network) => Some(Some(network)),
            None => self.networks().node().closed().map(|()| None),
        }
    }

    fn first_written_network(self) -> Option<Option<NetworkResource<'a>>> {
        let networks = self.networks();
        networks.are_all_known_as_written().then(|| networks.iter().next().map(|network| network.value))
    }

    /// The network's mode if no unseen module sets one.
    pub(crate) fn network_mode_as_written(self) -> Option<&'a str> {
        let Some(network) = self.first_written_network()? else { return Some("host") };
        Some(network.mode().as_written().or_default()?.value)
    }

    pub(crate) fn network_mode(self) -> Option<At<&'a str>> {
        match self.network()? {
            Some(network) => network.mode().or_default(),
            None => Some(At { value: "host", origin: self.origin(), is_default: true }),
        }
    }
}

/// A task in its group. It has all the accessors of the task as written.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub(crate) group: Group<'a>,
    view: views::Task<'a>,
}

impl<'a> Deref for Task<'a> {
    type Target = views::Task<'a>;

    fn deref(&self) -> &views::Task<'a> {
        &self.view
    }
}

impl<'a> Task<'a> {
    /// The nearest `vault` block, which nix-nomad copies to the task whole.
    pub(crate) fn effective_vault(self) -> Opt<'a, Vault<'a>> {
        self.vault().or_inherit(self.group.vault().or_inherit(self.group.job.vault()))
    }

    /// The secrets of the task, its group and its job, which add up.
    pub(crate) fn secret_scopes(self) -> [Many<'a, Secret<'a>>; 3] {
        [self.secret(), self.group.secret(), self.group.job.secret()]
    }
}

/// A block whose options each fall back on those of the same block further out.
#[derive(Clone, Copy)]
pub(crate) struct Layers<V>(pub(crate) [V; 2]);

impl<'a, V: View<'a> + FromNode<'a>> Layers<V> {
    pub(crate) fn get<T: FromNode<'a>>(self, option: impl Fn(V) -> Opt<'a, T>) -> Opt<'a, T> {
        let [inner, outer] = self.0.map(option);
        inner.or_inherit(outer)
    }

    /// The innermost of the blocks that is written.
    pub(crate) fn written(self) -> Option<At<V>> {
        self.0.into_iter().find_map(|block| block.node().as_opt().set())
    }
}

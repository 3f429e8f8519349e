//! Every rule: those that put Nix's failures into words, and those that judge a merged job.

mod clients;
mod cni;
mod connect;
mod cx;
mod decoding;
mod deprecation;
mod driver;
mod durations;
mod evaluation;
mod files;
mod interpolation;
mod legacy;
mod neighbours;
mod network;
mod options;
pub(crate) mod other_names;
mod placement;
pub(crate) mod policy;
mod precedence;
mod registry;
mod repairs;
mod service;
mod signals;
mod strategies;
mod table;
mod templates;
mod tool;
mod transformers;
mod workload;

use nix::{limits::Limit, names};

pub use self::registry::{Example, Rule, Scope, Stage};
pub(crate) use self::{
    clients::BAD_AGENT_FILE,
    cx::Cx,
    evaluation::{from_limit, from_problem, silent_interpolations},
    legacy::{LEFT_IN_LEGACY_DIALECT, is_about_a_name},
    neighbours::Neighbours,
    options::from_report,
    tool::{
        BAD_POLICY, BAD_SETTINGS, LIMIT_EXCEEDED, UNKNOWN_VALUE, UNLOADED_FILE, UNTRACKED_FILE,
        UNUSED_SUPPRESSION,
    },
};
use crate::job::{Node, View, views::Job};

/// The rules by topic, in the order of the reference.
pub static TOPICS: &[(&str, &[&Rule])] = &[
    ("The Nix language", evaluation::RULES),
    ("Modules and options", options::RULES),
    ("nix-nomad's own checks", transformers::RULES),
    ("Moving to the current dialect", legacy::RULES),
    ("Values", table::RULES),
    ("Durations", durations::RULES),
    ("Names, signals and ignored options", workload::RULES),
    ("Jobs", workload::jobs::RULES),
    ("Periodic jobs", workload::periodic::RULES),
    ("Groups", workload::groups::RULES),
    ("Tasks", workload::tasks::RULES),
    ("Resources and logs", workload::resources::RULES),
    ("Volumes", workload::volumes::RULES),
    ("Artifacts", workload::artifacts::RULES),
    ("Downloads", files::downloads::RULES),
    ("The task's files", files::RULES),
    ("Paths on the host", files::sources::RULES),
    ("Identities", workload::identities::RULES),
    ("Secrets", workload::credentials::RULES),
    ("Updates", strategies::update::RULES),
    ("Deployments that hang", strategies::deployment::RULES),
    ("Restarts", strategies::restart::RULES),
    ("Rescheduling", strategies::reschedule::RULES),
    ("Migration and lost clients", strategies::displacement::RULES),
    ("Placement", placement::RULES),
    ("Placement that cannot work", placement::feasibility::RULES),
    ("Node attributes", placement::attributes::RULES),
    ("Drivers", driver::RULES),
    ("Driver keys", driver::keys::RULES),
    ("Types in driver config", driver::types::RULES),
    ("Values in driver config", driver::values::RULES),
    ("Images", driver::image::RULES),
    ("Commands and arguments", driver::arguments::RULES),
    ("Mounts", driver::mounts::RULES),
    ("Drivers and networks", driver::network::RULES),
    ("Addresses in driver config", driver::addresses::RULES),
    ("Interpolation", interpolation::RULES),
    ("Templates", templates::RULES),
    ("The text of templates", templates::body::RULES),
    ("Templates as they run", templates::execution::RULES),
    ("Deprecations", deprecation::RULES),
    ("Networks", network::RULES),
    ("Ports", network::ports::RULES),
    ("Ports in host mode", network::published::RULES),
    ("CNI", cni::RULES),
    ("Services", service::RULES),
    ("Service names", service::names::RULES),
    ("Service addresses", service::addresses::RULES),
    ("Addresses that miss the task", service::reach::RULES),
    ("Consul's limits", service::consul::RULES),
    ("Health checks", service::checks::RULES),
    ("Consul Connect", connect::RULES),
    ("Sidecar proxies", connect::proxy::RULES),
    ("What a sidecar inherits", connect::inherited::RULES),
    ("Gateways", connect::gateway::RULES),
    ("What two jobs cannot share", neighbours::CLAIMS),
    ("Services across jobs", neighbours::SERVICES),
    ("Traefik", neighbours::ROUTERS),
    ("Against the clients", clients::RULES),
    ("nix-nomad-ls itself", tool::RULES),
];

/// The rules that share one walk over a job. They can run in any order. Where two groups find fault with one value,
/// the one that is declared first has [`precedence`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum RuleGroup {
    /// nix-nomad's checks, which fail before Nomad sees the job.
    Transformers,
    Strategies,
    Placement,
    /// A verdict from the clients' configuration says more than a guess about a driver or a file.
    Clients,
    Driver,
    Network,
    Cni,
    Service,
    Workload,
    /// What happens to a text on the client, once Nomad has accepted it.
    Interpolation,
    /// What holds for any option, and so says the least about one.
    Options,
}

pub(crate) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    let groups: [(RuleGroup, Check); 11] = [
        (RuleGroup::Transformers, transformers::check),
        (RuleGroup::Strategies, strategies::check),
        (RuleGroup::Placement, placement::check),
        (RuleGroup::Clients, clients::check),
        (RuleGroup::Driver, driver::check),
        (RuleGroup::Network, network::check),
        (RuleGroup::Cni, cni::check),
        (RuleGroup::Service, service::check),
        (RuleGroup::Workload, workload::check),
        (RuleGroup::Interpolation, interpolation::check),
        (RuleGroup::Options, |cx, job| check_options(cx, cx.flavor.schema.job(), job.node())),
    ];
    #[cfg(test)]
    let groups = precedence::tests::shuffled(groups);
    let budget = job.node().budget();
    cx.budget = Some(budget);
    for (group, check) in groups {
        cx.group = group;
        check(cx, job);
    }
    cx.apply_precedence(job.origin().key);
    if budget.is_spent() {
        budget.renew();
        cx.push(from_limit(Limit::Reads, job.origin().key));
    }
}

/// Only the rules on which Nix itself would fail.
pub(crate) fn check_for_nix<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    (cx.budget, cx.group) = (Some(job.node().budget()), RuleGroup::Transformers);
    transformers::check(cx, job);
    cx.apply_precedence(job.origin().key);
}

pub(crate) type Check = for<'a> fn(&mut Cx<'_, 'a>, Job<'a>);

/// Runs the rules that hold for any option, on each one that is written.
fn check_options<'a>(cx: &mut Cx<'_, 'a>, block: &'static schema::Block, node: Node<'a>) {
    // Both are sorted by name.
    let mut fields = &block.fields[..];
    for option in node.written_children() {
        let Some(index) = names::position(fields, option.name(), |field| field.nix) else {
            continue;
        };
        let field = &fields[index];
        fields = &fields[index + 1..];
        decoding::check_option(cx, field, option);
        durations::check_option(cx, field, option);
        deprecation::check_option(cx, node, field, option);
        let Some(inner) = field.ty.block().map(|id| cx.flavor.schema.block(id)) else { continue };
        match field.ty {
            schema::Type::Block(_) => check_options(cx, inner, option),
            _ => option.children().for_each(|element| check_options(cx, inner, element)),
        }
    }
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    TOPICS.iter().flat_map(|(_, rules)| rules.iter().copied())
}

pub fn find(code: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.code == code)
}

/// Whether `code` has the form of a policy's.
pub fn is_policy(code: &str) -> bool {
    code.starts_with(policy::CODE_PREFIX)
}

/// Says what is wrong with `code`, unless it is a rule's or has the form of a policy's.
pub fn check_code(code: &str) -> Result<(), String> {
    if find(code).is_some() || is_policy(code) {
        return Ok(());
    }
    Err(match nix::spelling::closest(code, all().map(|rule| rule.code)) {
        Some(meant) => format!("there is no rule `{code}`; did you mean `{meant}`?"),
        None => format!("there is no rule `{code}`; `nix-nomad-ls explain` lists them"),
    })
}

//! A job as Nomad will hold it after registration, as plain data that outlives its evaluation.
//!
//! It is a tree under the names of the options in [`Schema::lenient`], whatever the dialect. Two ways to write one job
//! give equal trees. It is built only on demand, in the steps that a job goes through: nix-nomad's transformers,
//! inheritance and defaults, and then what the server adds.

mod connect;
mod constraints;
mod copy;
mod expose;
mod hole;
mod identities;
mod inheritance;
mod node;
mod options;
mod services;
mod text;
mod transformers;

use nix::eval::{Eval, Identifier};
use schema::{Dialect, Schema};

pub(crate) use self::copy::copy_as_evaluated;
pub use self::{
    hole::Hole,
    node::{Node, Provenance, Value},
    text::Text,
};
use super::{View, views::Job};
use crate::base::Flavor;

/// Holes have an identity only if `ev` has [kept its thunks' sources](Eval::keep_thunk_sources).
pub(crate) fn build<'a>(
    ev: &Eval<'a>,
    identifier: &mut Identifier<'_, 'a>,
    flavor: Flavor,
    view: Job<'a>,
) -> Node {
    let root = view.node();
    let value = root.peek().unwrap_or(nix::eval::Value::NULL);
    let mut job = copy::copy_for_json(ev, identifier, flavor.schema, value, root.origin().key);
    options::capitalize_signals(flavor.schema, &mut job);
    let schema = Schema::lenient(Dialect::Current);
    services::name_all(view, &mut job);
    transformers::apply(flavor, &mut job);
    options::drop_ignored(flavor.schema.nomad_version(), &mut job);
    let defaults = options::Defaults::of(schema, &job);
    inheritance::apply(&defaults, &mut job);
    defaults.fill(schema.job(), &mut job);

    let secret_providers = constraints::secret_providers(&job);
    for group in job.each_mut("group") {
        let undecided = constraints::undecided(group);
        constraints::add_partitions(group);
        connect::add_proxies(group);
        expose::add_paths(group);
        constraints::add_implied(group, &secret_providers);
        identities::add(group);
        group.leave_open("constraints", Value::list([]), undecided);
    }
    // What the server has added has defaults too.
    defaults.fill(schema.job(), &mut job);
    inheritance::trim_job_update(&mut job);
    options::normalize(schema, &mut job);
    job
}

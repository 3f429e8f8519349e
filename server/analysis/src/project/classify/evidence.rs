//! Tells nix-nomad jobs from the other things that are written under `jobs` or `job`.

use nix::{
    eval::{Res, Value},
    modules::{Detail, MergeError},
};
use schema::Dialect;

use super::{FileSummary, Tool, words::OTHER_TOOLS_KEYS};
use crate::{base::Flavor, job::Duration, project::UnlistedFile};

/// What the jobs of a file that no configuration loads say about it.
#[derive(Default)]
pub(crate) struct Evidence {
    nomad: bool,
    /// Names and values that only nix-nomad spells that way.
    nix_nomad: bool,
    /// Names and values as HCL spells them, which other libraries take.
    hcl: bool,
    other_tool: bool,
    /// Whether the syntax of a file with jobs leaves no doubt.
    is_certain: bool,
    /// Whether a job has groups, and nix-nomad finds no fault in it.
    has_valid_job: bool,
}

impl Evidence {
    pub(crate) fn new(unlisted: Option<&UnlistedFile>) -> Evidence {
        Evidence {
            nomad: unlisted.is_some_and(|unlisted| unlisted.takes_own_argument),
            ..Evidence::default()
        }
    }

    /// `job` has been read, and that gave the `reports`.
    pub(crate) fn add_job(&mut self, flavor: Flavor, job: Res<'_>, reports: &[MergeError<'_>]) {
        reports.iter().for_each(|report| self.add_report(flavor, report));
        let Some(options) = job.ok().and_then(Value::as_attrs) else { return };
        let has_groups = options.get("group").is_some_and(|groups| groups.key.is_written());
        self.has_valid_job |= has_groups && reports.iter().all(|report| report.tentative);
        for attr in options.entries.iter().filter(|attr| attr.key.is_written()) {
            let value = attr.value.peek().and_then(Result::ok);
            self.nomad |= match attr.name {
                "group" => value.is_some(),
                "type" => matches!(
                    value.and_then(Value::as_text),
                    Some("service" | "batch" | "system" | "sysbatch")
                ),
                name => [
                    "affinities",
                    "constraints",
                    "datacenters",
                    "nodePool",
                    "parameterized",
                    "periodic",
                    "reschedule",
                    "spreads",
                ]
                .contains(&name),
            };
        }
        self.nix_nomad |= job.is_ok_and(|job| {
            is_spelt_for_nix_nomad(flavor, job, &schema::Type::Block(flavor.schema.job().id))
        });
    }

    fn add_report(&mut self, flavor: Flavor, report: &MergeError<'_>) {
        let path: Vec<_> = report.place.outwards().filter_map(|place| place.name()).collect();
        self.nomad |= path.len() > 3 && path[path.len() - 3] == "group";
        match report.detail {
            Detail::Undeclared(def, level) => {
                let block = level.builtin().and_then(|builtin| flavor.schema.block_named(builtin.name));
                self.nomad |= def.name == "groups" && path.len() == 3;
                self.hcl |= block.is_some_and(|block| block.fields.iter().any(|field| field.hcl == def.name));
                self.other_tool |= OTHER_TOOLS_KEYS.contains(&def.name);
            }
            Detail::WrongType(_, value) => {
                self.hcl |= value.as_text().and_then(Duration::parse).is_some();
                self.nomad |= path.len() == 3 && path[0] == "group" && value.as_list().is_some();
                // `job` is one job that names itself, not a set of them.
                self.other_tool |= matches!(path[..], ["name" | "id" | "taskGroups", "job"]);
            }
            Detail::None => {}
        }
    }

    /// The file defines some of the jobs.
    pub(crate) fn add_file(&mut self, summary: &FileSummary) {
        self.is_certain |= summary.tool == Tool::NixNomad;
        self.other_tool |= summary.tool == Tool::Other;
        self.nix_nomad |= summary.words.uses_nix_nomad() && !summary.words.may_call_entry_point();
        self.add_helper(summary);
    }

    /// A failure or an unknown value can hide a job's every option, and then the keys in its files have to do.
    pub(crate) fn add_helper(&mut self, summary: &FileSummary) {
        self.nomad |= summary.words.has_task_with_driver();
    }

    /// With `is_gate`, one job that nix-nomad would build is enough, so that no decoy beside it can hide it.
    pub(crate) fn is_convincing(&self, flavor: Flavor, is_gate: bool) -> bool {
        let other_library = flavor.dialect == Dialect::Legacy && self.hcl && !self.nix_nomad;
        self.is_certain || is_gate && self.has_valid_job || self.nomad && !other_library && !self.other_tool
    }
}

fn is_spelt_for_nix_nomad(flavor: Flavor, value: Value<'_>, ty: &schema::Type) -> bool {
    let inner = |thunk: nix::eval::Thunk<'_>, ty| {
        thunk.peek().and_then(Result::ok).is_some_and(|value| is_spelt_for_nix_nomad(flavor, value, ty))
    };
    match (ty, value.as_attrs(), value.as_list()) {
        (schema::Type::Duration, ..) => !value.is_null(),
        (schema::Type::Block(id), Some(attrs), _) => {
            attrs.entries.iter().filter(|attr| attr.key.is_written()).any(|attr| {
                flavor.schema.block(*id).field(attr.name).is_some_and(|field| {
                    field.nix != field.hcl && !field.label || inner(attr.value, &field.ty)
                })
            })
        }
        (schema::Type::Map(element), Some(attrs), _) => {
            attrs.entries.iter().any(|attr| inner(attr.value, element))
        }
        (schema::Type::List(element), _, Some(list)) => list.items.iter().any(|&item| inner(item, element)),
        _ => false,
    }
}

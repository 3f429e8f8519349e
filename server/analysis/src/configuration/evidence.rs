//! Tells nix-nomad jobs from the other things that are written under `jobs` or `job`.

use nix::{
    Source,
    eval::{Res, Value},
    modules::{Detail, Report},
};
use schema::Dialect;

use crate::{
    job::Duration,
    project::{Flavor, OTHER_TOOLS_KEYS, names_nix_nomad_api},
};

/// What the jobs of a file that nothing vouches for say about it.
#[derive(Default)]
pub(super) struct Evidence {
    nomad: bool,
    /// Names and values that only nix-nomad spells that way.
    nix_nomad: bool,
    /// Names and values as HCL spells them, which other libraries take.
    hcl: bool,
    other_tool: bool,
}

impl Evidence {
    /// `job` has been read.
    pub(super) fn add_job(&mut self, flavor: Flavor, job: Res<'_>) {
        let Some(options) = job.ok().and_then(Value::as_attrs) else { return };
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

    pub(super) fn add_report(&mut self, flavor: Flavor, report: &Report<'_>) {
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

    /// `source` defines some of the jobs.
    pub(super) fn add_file(&mut self, source: &Source) {
        let text = &source.text;
        self.nix_nomad |= names_nix_nomad_api(text) && !source.path.ends_with("/flake.nix");
        // A failure can hide a job's every option, and then the words in the file have to do.
        self.nomad |= ["group", "task", "driver"].into_iter().all(|word| text.contains(word));
        // The survey has already judged a file that does not parse by its tokens.
        self.nomad |= source.lowered().root.is_err();
        // `steps` is too common a name to count away from a job.
        let has_token = |word: &str| {
            text.contains(word) && source.parse().tokens().any(|token| text[token.range] == *word)
        };
        self.other_tool |=
            !self.nix_nomad && OTHER_TOOLS_KEYS.into_iter().any(|key| key != "steps" && has_token(key));
    }

    pub(super) fn is_convincing(&self, flavor: Flavor) -> bool {
        let other_library = flavor.dialect == Dialect::Legacy && self.hcl && !self.nix_nomad;
        self.nomad && !other_library && !self.other_tool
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

//! What mutants are made from: the schema, and the jobs of the labelled cases as plain trees of options.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use options::{Block, Dialect, Field, NomadVersion, Schema, Type};
use serde::Deserialize;
use serde_json::Value;

use super::real::Nix;

/// The names of a block and one of its options.
pub(super) type OptionName = (&'static str, &'static str);

/// The options that lead from a job to a block.
pub(super) type Route = Vec<&'static Field>;

#[derive(Default)]
pub(super) struct Corpus {
    /// The valid jobs.
    pub(super) seeds: Vec<Seed>,
    pub(super) options: Vec<&'static Field>,
    /// By the name of the block.
    pub(super) routes: BTreeMap<&'static str, Vec<Route>>,
    /// The distinct values that the cases give each option, valid or not.
    pub(super) values: BTreeMap<OptionName, Vec<Value>>,
    /// The distinct blocks of each type in the valid jobs.
    pub(super) blocks: BTreeMap<&'static str, Vec<Value>>,
}

pub(super) struct Seed {
    pub(super) name: String,
    pub(super) job: Value,
    pub(super) blocks: Vec<JobBlock>,
}

/// A block in a job.
#[derive(Clone)]
pub(super) struct JobBlock {
    pub(super) block: &'static Block,
    /// A JSON pointer.
    pub(super) pointer: String,
}

#[derive(Deserialize)]
struct Case {
    file: String,
    kind: String,
    dialect: Dialect,
}

pub(super) fn schema() -> &'static Schema {
    Schema::get(Dialect::Current, NomadVersion::NEWEST)
}

impl Corpus {
    pub(super) fn read(nix: &Nix, folder: &Path) -> Result<Self> {
        let labels = fs::read_to_string(folder.join("expected.jsonl"))?;
        let mut cases: Vec<Case> = labels.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        cases.retain(|case| case.dialect == Dialect::Current && case.kind != "nix");
        let texts: Vec<_> =
            cases.iter().map(|case| fs::read_to_string(folder.join(&case.file))).collect::<Result<_, _>>()?;
        let merged = nix.options(&Vec::from_iter(texts.iter().map(String::as_str)))?;
        Ok(Self::new(cases.iter().zip(merged).flat_map(|(case, verdict)| {
            verdict.jobs.into_iter().flatten().map(|(name, job)| (name, job, case.kind == "valid"))
        })))
    }

    /// Takes each job's name, its merged options, and whether it is valid.
    pub(super) fn new(jobs: impl IntoIterator<Item = (String, Value, bool)>) -> Self {
        let options = schema().blocks().iter().flat_map(|block| &block.fields).collect();
        let mut corpus = Self { options, ..Self::default() };
        corpus.add_routes(schema().job(), Route::new());
        for (name, mut job, is_valid) in jobs {
            drop_defaults(&mut job, &name);
            let blocks = blocks_of(&job);
            for JobBlock { block, pointer } in &blocks {
                let Some(written) = job.pointer(pointer) else { continue };
                if is_valid {
                    add(corpus.blocks.entry(block.name).or_default(), written);
                }
                for (field, value) in
                    block.fields.iter().filter_map(|field| Some((field, written.get(field.nix)?)))
                {
                    add(corpus.values.entry((block.name, field.nix)).or_default(), value);
                }
            }
            if is_valid {
                corpus.seeds.push(Seed { name, job, blocks });
            }
        }
        corpus
    }

    fn add_routes(&mut self, block: &'static Block, route: Route) {
        for field in &block.fields {
            if let Some(inner) = field.ty.block() {
                self.add_routes(schema().block(inner), [&route[..], &[field]].concat());
            }
        }
        self.routes.entry(block.name).or_default().push(route);
    }
}

fn add(values: &mut Vec<Value>, value: &Value) {
    if !values.contains(value) {
        values.push(value.clone());
    }
}

/// Leaves what a user would write: no nulls, and no label that repeats its block's name.
fn drop_defaults(job: &mut Value, name: &str) {
    for JobBlock { block, pointer } in blocks_of(job) {
        let key = pointer.rsplit_once('/').map_or(name, |(_, key)| key);
        let Some(Value::Object(options)) = job.pointer_mut(&pointer) else { continue };
        options.retain(|option, value| {
            !(value.is_null() || *value == key && block.field(option).is_some_and(|field| field.label))
        });
    }
}

/// The blocks of a job, outermost first.
pub(super) fn blocks_of(job: &Value) -> Vec<JobBlock> {
    fn visit(value: &Value, ty: &Type, pointer: String, found: &mut Vec<JobBlock>) {
        match (value, ty) {
            (Value::Object(options), Type::Block(id)) => {
                let block = schema().block(*id);
                found.push(JobBlock { block, pointer: pointer.clone() });
                for (field, value) in
                    options.iter().filter_map(|(name, value)| Some((block.field(name)?, value)))
                {
                    visit(value, &field.ty, child(&pointer, field.nix), found);
                }
            }
            (Value::Object(entries), Type::Map(element)) => {
                entries.iter().for_each(|(name, value)| visit(value, element, child(&pointer, name), found));
            }
            (Value::Array(items), Type::List(element)) => {
                items
                    .iter()
                    .zip(0..)
                    .for_each(|(item, index)| visit(item, element, format!("{pointer}/{index}"), found));
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    visit(job, &Type::Block(schema().job().id), String::new(), &mut found);
    found
}

pub(super) fn child(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

//! Makes mutants: a valid job with one to three changes.

use std::collections::HashSet;

use fastrand::Rng;
use options::{Field, Type};
use serde_json::{Map, Value, json};

use super::corpus::{Corpus, JobBlock, OptionName, blocks_of, child, schema};
use super::module;
use super::values::Values;

/// Options whose other values mostly meet the limits of the cluster, which hides any other verdict.
const LIMITED_BY_CLUSTER: &[&str] =
    &["region", "namespace", "nodePool", "cluster", "multiregion", "numa", "schedule"];

/// To validate `reschedule`, Nomad loops and allocates once for each attempt. Billions would bring the server down.
const MOST_ATTEMPTS: i64 = 1000;

pub(super) struct Mutant {
    pub(super) module: String,
    /// The changes, in words.
    pub(super) history: Vec<String>,
    pub(super) options: Vec<OptionName>,
}

/// `count` distinct mutants. The first change of every other one goes through the schema's options in turn.
pub(super) fn mutants(corpus: &Corpus, seed: u64, count: usize) -> Vec<Mutant> {
    let (mut rng, mut seen) = (Rng::with_seed(seed), HashSet::new());
    let targets = corpus.options.iter().cycle().flat_map(|&field| [Some(field), None]);
    let all = targets.map(|target| mutant(corpus, target, rng.fork()));
    all.filter(|mutant| !mutant.history.is_empty() && seen.insert(mutant.module.clone()))
        .take(count)
        .collect()
}

fn mutant(corpus: &Corpus, target: Option<&'static Field>, mut rng: Rng) -> Mutant {
    let block =
        target.map_or_else(|| corpus.options[rng.usize(..corpus.options.len())].block, |field| field.block);
    let with_block =
        corpus.seeds.iter().filter(|seed| seed.blocks.iter().any(|place| place.block.name == block));
    let fitting = rng.choice(Vec::from_iter(with_block)).filter(|_| rng.u8(..5) > 0);
    let seed = fitting.unwrap_or_else(|| &corpus.seeds[rng.usize(..corpus.seeds.len())]);

    let values = Values::new(corpus, &seed.job, rng);
    let mut mutator =
        Mutator { corpus, values, job: seed.job.clone(), history: Vec::new(), options: Vec::new() };
    if let Some(place) = mutator.reach(block) {
        match target {
            Some(field) => mutator.set(&place, field),
            None => mutator.change(&place),
        };
        for _ in 0..mutator.values.pick(&[0, 0, 1, 1, 2]) {
            let near = mutator.near(&place);
            mutator.change(&near);
        }
    }
    let name = if mutator.values.one_in(60) { mutator.values.name() } else { seed.name.clone() };
    Mutant { module: module::write(&name, &mutator.job), history: mutator.history, options: mutator.options }
}

struct Mutator<'c> {
    corpus: &'c Corpus,
    values: Values<'c>,
    job: Value,
    history: Vec<String>,
    options: Vec<OptionName>,
}

impl Mutator<'_> {
    /// A block of this type: one that the job has, or one that is added with those around it.
    fn reach(&mut self, block: &str) -> Option<JobBlock> {
        let present =
            Vec::from_iter(blocks_of(&self.job).into_iter().filter(|place| place.block.name == block));
        if !present.is_empty() && !self.values.one_in(4) {
            return Some(self.values.pick(&present));
        }
        let route = self.values.pick(&self.corpus.routes[block]);
        if route.iter().any(|field| LIMITED_BY_CLUSTER.contains(&field.nix)) && !self.values.one_in(3) {
            return None;
        }
        let mut place = JobBlock { block: schema().job(), pointer: String::new() };
        for field in route {
            let written = self.job.pointer_mut(&place.pointer)?.as_object_mut()?;
            let value = written.entry(field.nix).or_insert_with(|| self.values.plain(field, &field.ty));
            let pointer = child(&place.pointer, field.nix);
            let pointer = match (&field.ty, value) {
                (Type::List(_), Value::Array(items)) => {
                    format!("{pointer}/{}", self.values.rng.choice(0..items.len())?)
                }
                (Type::Map(_), Value::Object(entries)) => {
                    child(&pointer, self.values.rng.choice(entries.keys())?)
                }
                _ => pointer,
            };
            place = JobBlock { block: schema().block(field.ty.block()?), pointer };
        }
        Some(place)
    }

    /// Rules mostly relate options of one block, or of a block and those around it.
    fn near(&mut self, place: &JobBlock) -> JobBlock {
        let mut candidates = blocks_of(&self.job);
        match self.values.rng.u8(..4) {
            0 | 1 => return place.clone(),
            2 => candidates.retain(|other| place.pointer.starts_with(&other.pointer)),
            _ => {}
        }
        self.values.pick(&candidates)
    }

    /// Does nothing where the block has nothing that the chosen change applies to.
    fn change(&mut self, place: &JobBlock) -> Option<()> {
        let written = self.job.pointer(&place.pointer)?;
        let set = Vec::from_iter(place.block.fields.iter().filter(|field| written.get(field.nix).is_some()));
        let any = self.values.rng.choice(&place.block.fields)?;
        let present = self.values.rng.choice(set).unwrap_or(any);
        match self.values.rng.u8(..40) {
            0..12 => self.set(place, any),
            12..23 => self.set(place, present),
            23..28 => self.edit(place, present, "drop", |options, _| options.remove(present.nix).map(drop)),
            28..32 => self.repeat(place),
            32..34 => self.rename(place),
            34..38 => {
                let ty = self.values.pick(&["service", "batch", "system", "sysbatch"]);
                self.history.push(format!("make it a {ty} job"));
                self.job.as_object_mut()?.insert("type".to_owned(), ty.into()).map(drop)
            }
            38 => self.edit(place, any, "mistype", |options, values| {
                options.insert(any.nix.to_owned(), values.of_any_type());
                Some(())
            }),
            _ => self.edit(place, present, "misspell", |options, values| {
                let value = options.remove(present.nix)?;
                options.insert(values.near_miss(present.nix), value);
                Some(())
            }),
        }
    }

    fn set(&mut self, place: &JobBlock, field: &'static Field) -> Option<()> {
        if LIMITED_BY_CLUSTER.contains(&field.nix) && !self.values.one_in(3) {
            return None;
        }
        self.edit(place, field, "set", |options, values| {
            let mut value = values.changed(field, options);
            if field.nix == "attempts" && value.as_i64() > Some(MOST_ATTEMPTS) {
                value = MOST_ATTEMPTS.into();
            }
            options.insert(field.nix.to_owned(), value);
            Some(())
        })
    }

    fn edit(
        &mut self,
        place: &JobBlock,
        field: &'static Field,
        verb: &str,
        edit: impl FnOnce(&mut Map<String, Value>, &mut Values<'_>) -> Option<()>,
    ) -> Option<()> {
        edit(self.job.pointer_mut(&place.pointer)?.as_object_mut()?, &mut self.values)?;
        self.history.push(format!("{verb} {}/{}", place.pointer, field.nix));
        self.options.push((field.block, field.nix));
        Some(())
    }

    /// Puts a copy of the block, or another of its type, beside it.
    fn repeat(&mut self, place: &JobBlock) -> Option<()> {
        let copy = if self.values.one_in(3) {
            self.values.block(place.block)
        } else {
            self.job.pointer(&place.pointer)?.clone()
        };
        match self.collection_of(place)? {
            Value::Array(items) => items.push(copy),
            _ => {
                let name = self.values.name();
                self.collection_of(place)?[name] = copy;
            }
        }
        self.history.push(format!("repeat {}", place.pointer));
        Some(())
    }

    fn rename(&mut self, place: &JobBlock) -> Option<()> {
        let (name, (_, old)) = (self.values.name(), place.pointer.rsplit_once('/')?);
        let entries = self.collection_of(place)?.as_object_mut()?;
        let block = entries.remove(old).unwrap_or(json!({}));
        entries.insert(name, block);
        self.history.push(format!("rename {}", place.pointer));
        Some(())
    }

    /// The list or set of blocks that holds this one.
    fn collection_of(&mut self, place: &JobBlock) -> Option<&mut Value> {
        let (outer, _) = place.pointer.rsplit_once('/')?;
        let is_block = blocks_of(&self.job).iter().any(|other| other.pointer == outer);
        self.job.pointer_mut(outer).filter(|value| !is_block && (value.is_array() || value.is_object()))
    }
}

#[test]
fn mutants_follow_the_seed_and_reach_every_option() {
    let job = json!({ "group": { "app": { "task": { "server": { "driver": "docker" } } } } });
    let corpus = Corpus::new([("web".to_owned(), job, true)]);
    let modules = |seed| Vec::from_iter(mutants(&corpus, seed, 20).into_iter().map(|mutant| mutant.module));
    assert_eq!(modules(1), modules(1));
    assert_ne!(modules(1), modules(2));
    let reached: HashSet<_> =
        mutants(&corpus, 1, 10_000).into_iter().flat_map(|mutant| mutant.options).collect();
    assert_eq!(reached.len(), corpus.options.len());
}

//! Draws values for options, with most of the weight on those near a limit.

use fastrand::Rng;
use options::{Block, Field, Type};
use serde_json::{Map, Value, json};

use super::corpus::{Corpus, blocks_of, schema};

const INTEGERS: &[i64] = &[
    -101, -100, -2, -1, -1, 0, 0, 0, 1, 1, 1, 2, 2, 3, 5, 9, 10, 11, 29, 30, 50, 99, 100, 101, 299, 300, 301,
    8080, 65535, 65536,
];

const SECOND: i64 = 1_000_000_000;

/// Nomad's limits and defaults, in seconds.
const DURATIONS: &[i64] = &[0, 0, 1, 2, 5, 10, 15, 30, 60, 300, 600, 900, 1800, 3600, 86_400];

const NAMES: &[&str] = &[
    "",
    "a",
    "other",
    "Other",
    "a b",
    "a/b",
    "a\\b",
    "a_b",
    "a-b",
    "a.b",
    "a;b",
    "-a",
    "é",
    "0",
    "80",
    "alloc",
    "default",
    "vault_default",
    "consul_default",
    "connect-proxy-web",
    "*",
];

const TEXTS: &[&str] = &[
    "",
    "",
    "",
    " ",
    "-1",
    "0",
    "1",
    "8080",
    "65536",
    "0644",
    "true",
    "/",
    "/a",
    "..",
    "../a",
    "../../a",
    "../../../a",
    "local/a",
    "a:b",
    "%zz",
    "(",
    "http://example.com/a",
    "10.0.0.0/8",
    "10.0.0.1",
    "::1",
    ">= 1.2",
    "SIGHUP",
    "bridge",
    "cni/a",
    "$a",
    "${",
    "${a}",
    "${meta.a}",
    "${attr.kernel.name}",
    "${node.class}",
    "${NOMAD_JOB_NAME}",
    "${TASK}",
];

const LENGTHS: &[usize] = &[63, 64, 128, 129, 255, 256, 1000, 1001];

pub(super) struct Values<'c> {
    corpus: &'c Corpus,
    /// The labels and short strings of the job, so that references sometimes resolve and names sometimes clash.
    words: Vec<String>,
    pub(super) rng: Rng,
}

impl<'c> Values<'c> {
    pub(super) fn new(corpus: &'c Corpus, job: &Value, rng: Rng) -> Self {
        let mut words = vec!["web".to_owned()];
        for place in blocks_of(job) {
            let label = place.pointer.rsplit('/').next().filter(|_| place.block.is_labelled());
            let names = ["name", "port", "task", "volume"]
                .map(|option| job.pointer(&place.pointer)?[option].as_str());
            words.extend(names.into_iter().chain([label]).flatten().map(str::to_owned));
        }
        Self { corpus, words, rng }
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub(super) fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    /// A new value for an option of the block that has these `options`.
    pub(super) fn changed(&mut self, field: &Field, options: &Map<String, Value>) -> Value {
        let numbers = Vec::from_iter(options.values().filter_map(Value::as_i64));
        match (&field.ty, options.get(field.nix)) {
            (Type::Int(_) | Type::Duration, _) if !numbers.is_empty() && self.one_in(4) => {
                self.pick(&numbers).saturating_add(self.rng.i64(-1..=1)).into()
            }
            (Type::Bool, Some(Value::Bool(old))) => (!old).into(),
            (_, Some(old)) if self.one_in(3) => self.perturbed(field, &field.ty, old),
            _ => match self.borrowed(field) {
                Some(other) if self.one_in(3) => other,
                Some(other) if self.one_in(4) => self.perturbed(field, &field.ty, &other),
                _ => self.edge_value(field, &field.ty),
            },
        }
    }

    fn borrowed(&mut self, field: &Field) -> Option<Value> {
        Some(self.pick(self.corpus.values.get(&(field.block, field.nix))?))
    }

    /// `old` with one small difference.
    fn perturbed(&mut self, field: &Field, ty: &Type, old: &Value) -> Value {
        let mut new = old.clone();
        match (&mut new, ty) {
            (Value::String(text), _) => *text = self.near_miss(text),
            (Value::Array(items), Type::List(element)) if items.is_empty() || self.one_in(2) => {
                items.push(self.edge_value(field, element));
            }
            (Value::Array(items), Type::List(element)) => {
                items[0] = self.perturbed(field, element, &items[0])
            }
            (Value::Object(entries), Type::Map(element)) => match self.rng.choice(entries.values_mut()) {
                Some(entry) if self.one_in(2) => *entry = self.perturbed(field, element, entry),
                _ => _ = entries.insert(self.name(), self.edge_value(field, element)),
            },
            _ => return self.edge_value(field, ty),
        }
        new
    }

    /// A value of the right type that Nomad may well refuse.
    fn edge_value(&mut self, field: &Field, ty: &Type) -> Value {
        match ty {
            Type::Bool => (!self.one_in(3)).into(),
            Type::Str => self.text(field).into(),
            Type::Int(int) if self.one_in(6) => self
                .pick(&[int.min().saturating_sub(1), int.min(), int.max(), int.max().saturating_add(1)])
                .into(),
            Type::Int(_) => self.pick(INTEGERS).into(),
            Type::Duration if self.one_in(8) => self.pick(&[i64::MIN, -SECOND, -1, 30, i64::MAX]).into(),
            Type::Duration => (self.pick(DURATIONS) * SECOND + self.pick(&[-1, 0, 0, 1])).into(),
            Type::Any => self.of_any_type(),
            Type::List(element) => {
                (0..self.pick(&[0, 1, 1, 1, 2])).map(|_| self.edge_value(field, element)).collect()
            }
            Type::Map(element) => (0..self.pick(&[0, 1, 1, 1, 2]))
                .map(|_| (self.name(), self.edge_value(field, element)))
                .collect(),
            Type::Block(_) if self.one_in(5) => json!({}),
            Type::Block(id) => self.block(schema().block(*id)),
        }
    }

    /// A value that is likely to be accepted.
    pub(super) fn plain(&mut self, field: &Field, ty: &Type) -> Value {
        match ty {
            Type::Str => match field.doc().filter(|doc| !doc.values.is_empty()) {
                Some(doc) => self.pick(&doc.values).into(),
                None => "extra".into(),
            },
            Type::Bool => self.rng.bool().into(),
            Type::Int(_) | Type::Any => 1.into(),
            Type::Duration => (10 * SECOND).into(),
            Type::List(element) => json!([self.plain(field, element)]),
            Type::Map(element) => json!({ "extra": self.plain(field, element) }),
            Type::Block(id) => self.block(schema().block(*id)),
        }
    }

    /// A block from a valid job, or else one with its required options and a few more.
    pub(super) fn block(&mut self, block: &'static Block) -> Value {
        if let Some(known) = self.corpus.blocks.get(block.name).filter(|_| !self.one_in(10)) {
            return self.pick(known);
        }
        let mut options = Map::new();
        for field in &block.fields {
            if field.required || field.ty.block().is_none() && !field.label && self.one_in(3) {
                options.insert(field.nix.to_owned(), self.plain(field, &field.ty));
            }
        }
        options.into()
    }

    fn text(&mut self, field: &Field) -> String {
        let choices = field.doc().map_or(&[][..], |doc| &doc.values);
        match (self.rng.u8(..10), self.rng.choice(choices)) {
            (0..5, Some(choice)) => choice.clone(),
            (5..7, Some(choice)) => self.near_miss(choice),
            (0..4 | 7, _) => self.name(),
            _ => self.pick(TEXTS).to_owned(),
        }
    }

    pub(super) fn name(&mut self) -> String {
        match self.rng.u8(..10) {
            0..4 => self.words[self.rng.usize(..self.words.len())].clone(),
            4 => "a".repeat(self.pick(LENGTHS)),
            _ => self.pick(NAMES).to_owned(),
        }
    }

    pub(super) fn near_miss(&mut self, text: &str) -> String {
        let mut letters = Vec::from_iter(text.chars());
        let at = self.rng.usize(..=letters.len());
        let character = self.pick(b" -_./\\:,*?$#{}()[]<=~+019aLW").into();
        match self.rng.u8(..7) {
            0 => return text.to_uppercase(),
            1 => letters.truncate(at),
            2 if at < letters.len() => _ = letters.remove(at),
            3 | 4 if at < letters.len() => letters[at] = character,
            _ => letters.insert(at, character),
        }
        String::from_iter(letters)
    }

    pub(super) fn of_any_type(&mut self) -> Value {
        let mut values = json!([null, true, 1, -1, 1.5, "", "30s", [], ["a"], [1], [{}], {}, { "a": "b" }]);
        let count = values.as_array().map_or(1, Vec::len);
        values[self.rng.usize(..count)].take()
    }
}

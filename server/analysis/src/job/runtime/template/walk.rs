//! Runs a template on values that are known or symbolic. One walk gives its text, its mistakes and its types.
//!
//! Where a condition is not known, every branch runs. A symbolic list runs the body of a `range` once.

use std::{mem, ops::Range};

use nix::{eval::HOLE, spelling};

use super::{
    Mistake, MistakeKind, Parsed,
    call::Call,
    literal,
    tree::{Block, BlockKind, Node, Pipeline},
    types::{ITEM, Type},
    value::{Value, shortened},
};
use crate::job::model::{Hole, Text};

/// A step is a node, an operand, or [`BYTES_PER_STEP`] of text that is copied, so this bounds the output too.
const MOST_STEPS: usize = 50_000;
const BYTES_PER_STEP: usize = 64;
/// Of blocks and calls of templates together.
const MAX_DEPTH: usize = 120;
const MOST_MISTAKES: usize = 20;
/// A longer count is taken as symbolic.
pub(super) const MOST_ROUNDS: i64 = 1_000;

type Environment<'e> = dyn Fn(&str) -> Option<Text> + 'e;

#[derive(Default, Clone, Copy)]
pub(crate) struct Inputs<'i> {
    /// Those of the template's text.
    pub(crate) holes: &'i [Hole],
    /// Without it, every variable of the task is symbolic.
    pub(crate) env: Option<&'i Environment<'i>>,
    /// Whether the output is wanted.
    pub(crate) writes: bool,
    /// The offset of a field, a variable or a dot whose type is wanted. Branches that cannot run are then walked too.
    pub(crate) probe: Option<usize>,
    /// The functions whose calls are wanted.
    pub(crate) watched: &'i [&'i str],
}

/// A call that the walk gets to.
pub(crate) struct Reached {
    /// Of the function's name.
    pub(crate) range: Range<usize>,
    /// The first one, if it is a known string.
    pub(crate) argument: Option<String>,
    /// Whether it runs whatever the cluster holds.
    pub(crate) is_certain: bool,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) output: Text,
    pub(crate) mistakes: Vec<Mistake>,
    /// Whether it fails whatever the cluster holds.
    pub(crate) fails: bool,
    /// The actions that write a JSON object or list with strings in it.
    pub(crate) json: Vec<Range<usize>>,
    pub(crate) services: Vec<super::ServiceQuery>,
    /// Those of the [watched](Inputs::watched) functions.
    pub(crate) calls: Vec<Reached>,
    pub(crate) probed: Option<Probed>,
    pub(crate) steps: usize,
}

pub(crate) struct Probed {
    pub(crate) range: Range<usize>,
    pub(crate) of: Type,
    /// For a field, the type that it is read from, and the keys if that is a known map.
    pub(crate) receiver: Option<(Type, Vec<String>)>,
}

impl Parsed<'_> {
    pub(crate) fn run(&self, inputs: Inputs<'_>) -> Outcome {
        let calls =
            |names: &[&str]| self.calls.iter().any(|call| names.iter().any(|it| call.name.starts_with(it)));
        let dot = if self.tree.is_unsure { Value::symbol(Type::Any, ".") } else { Value::Nil };
        let holes = if inputs.holes.is_empty() { "" } else { self.text };
        let mut walk = Walk {
            parsed: self,
            inputs,
            hole_offsets: holes.match_indices(HOLE).map(|(at, _)| at).collect(),
            changes_maps: calls(&[
                "scratch",
                "mergeMap",
                "sprig_set",
                "sprig_unset",
                "sprig_merge",
                "sprig_mustMerge",
            ]),
            tests_types: calls(&["sprig_kind", "sprig_type"]),
            outcome: Outcome::default(),
            variables: vec![("$", dot.clone())],
            active: Vec::new(),
            depth: 0,
            is_certain: true,
            may_have_left: false,
            last_json: None,
        };
        if walk.nodes(&self.tree.body, &dot) == Err(Exit::Limit) {
            walk.outcome.output.push(&Text::placeholder("the rest, which takes too long to work out"));
        }
        walk.outcome
    }
}

#[derive(PartialEq, Eq)]
enum Exit {
    Break,
    Continue,
    Limit,
}

type Flow = Result<(), Exit>;

pub(super) struct Walk<'w, 't> {
    pub(super) parsed: &'w Parsed<'t>,
    pub(super) inputs: Inputs<'w>,
    hole_offsets: Vec<usize>,
    /// Whether some call changes a map in place, so that no map's entries are known.
    pub(super) changes_maps: bool,
    /// Whether a branch may be there for values of another type than the one that it gets.
    tests_types: bool,
    pub(super) outcome: Outcome,
    pub(super) variables: Vec<(&'t str, Value)>,
    /// The definitions that are running.
    active: Vec<&'w str>,
    depth: usize,
    /// Whether the current node runs whatever the cluster holds.
    pub(super) is_certain: bool,
    /// Whether the current loop has passed a `break` or a `continue` that may have run.
    may_have_left: bool,
    /// The end of the last call that gave JSON with quotes inside.
    pub(super) last_json: Option<usize>,
}

impl<'w, 't> Walk<'w, 't> {
    pub(super) fn report(&mut self, mistake: Mistake) {
        self.outcome.fails |= self.is_certain && mistake.kind.is_fatal();
        let is_guarded = !self.is_certain
            && self.tests_types
            && matches!(mistake.kind, MistakeKind::Type | MistakeKind::Field);
        let mistakes = &mut self.outcome.mistakes;
        if !is_guarded
            && mistakes.len() < MOST_MISTAKES
            && mistakes.iter().all(|it| it.range != mistake.range)
        {
            mistakes.push(mistake);
        }
    }

    /// Counts a step that handles so many bytes, and gives whether the walk may go on.
    pub(super) fn pay(&mut self, bytes: usize) -> bool {
        self.outcome.steps = self.outcome.steps.saturating_add(1 + bytes / BYTES_PER_STEP);
        self.outcome.steps <= MOST_STEPS
    }

    /// `text` with the holes that follow `start` in the template.
    pub(super) fn with_holes(&self, text: String, start: usize) -> Text {
        let first = self.hole_offsets.partition_point(|&at| at < start);
        let hole = |index: usize| match self.inputs.holes.get(first + index) {
            Some(hole) => vec![hole.clone()],
            None => Text::placeholder("…").holes,
        };
        Text { holes: (0..text.matches(HOLE).count()).flat_map(hole).collect(), text }
    }

    /// The template's own text, for a message.
    pub(super) fn written(&self, range: &Range<usize>) -> String {
        let text: String = self.parsed.text[range.clone()].chars().take(200).collect();
        shortened(&text.replace(HOLE, "…"))
    }

    fn write(&mut self, text: impl FnOnce(&Self) -> Text) {
        if self.inputs.writes {
            let text = text(self);
            self.pay(text.text.len() + text.holes.len() * BYTES_PER_STEP);
            self.outcome.output.push(&text);
        }
    }

    fn nodes(&mut self, nodes: &'w [Node<'t>], dot: &Value) -> Flow {
        let scope = self.variables.len();
        self.depth += 1;
        let flow = nodes.iter().try_for_each(|node| self.node(node, dot));
        self.depth -= 1;
        self.variables.truncate(scope);
        flow
    }

    fn node(&mut self, node: &'w Node<'t>, dot: &Value) -> Flow {
        if !self.pay(0) || self.depth > MAX_DEPTH {
            return Err(Exit::Limit);
        }
        match node {
            Node::Text(range) => {
                self.write(|walk| walk.with_holes(walk.parsed.text[range.clone()].to_owned(), range.start));
            }
            Node::Action(pipeline) => self.action(pipeline, dot),
            Node::Block(block) => {
                let scope = self.variables.len();
                let flow = if block.kind == BlockKind::Range {
                    self.range(block, dot)
                } else {
                    self.choose(block, dot)
                };
                self.variables.truncate(scope);
                return flow;
            }
            Node::Invoke { name, argument } => {
                let dot = argument.as_ref().map_or(Value::Nil, |argument| self.pipeline(argument, dot));
                return self.invoke(literal::name(name.text).as_deref(), &name.range(), dot);
            }
            Node::Break => return Err(Exit::Break),
            Node::Continue => return Err(Exit::Continue),
        }
        Ok(())
    }

    fn action(&mut self, pipeline: &Pipeline<'t>, dot: &Value) {
        let value = self.pipeline(pipeline, dot);
        if !pipeline.targets.is_empty() {
            return;
        }
        if matches!(value, Value::Nil) && pipeline.is_dot() {
            let message =
                "the dot holds nothing here, so this writes `<no value>`; move it into a `with` or a `range`";
            self.report(MistakeKind::EmptyDot.at(&pipeline.range, message));
        }
        if self.last_json.take() == Some(pipeline.range.end) && !self.outcome.json.contains(&pipeline.range) {
            self.outcome.json.push(pipeline.range.clone());
        }
        self.write(|_| if matches!(value, Value::Nil) { "<no value>".into() } else { value.text() });
    }

    /// An `if` or a `with`.
    fn choose(&mut self, block: &'w Block<'t>, dot: &Value) -> Flow {
        let (was_certain, writes) = (self.is_certain, self.inputs.writes);
        let (is_if, mut is_undecided) = (block.kind == BlockKind::If, false);
        let mut last = block.otherwise.as_deref().map(|body| (body, dot.clone()));
        for (condition, body) in &block.branches {
            let value = self.pipeline(condition, dot);
            let inner = if is_if { dot } else { &value };
            match value.truth().filter(|_| self.inputs.probe.is_none()) {
                Some(false) => continue,
                Some(true) => {
                    last = Some((body, inner.clone()));
                    break;
                }
                None => {}
            }
            if is_if {
                let keyword = if is_undecided { "else if" } else { "if" };
                self.write(|_| Text::placeholder(format!("{keyword} {}", value.source())));
            }
            (is_undecided, self.is_certain) = (true, false);
            self.perhaps(block, body, inner)?;
            // Of a `with`, only the body is shown.
            self.inputs.writes &= is_if;
        }
        if !is_undecided {
            return last.map_or(Ok(()), |(body, dot)| self.nodes(body, &dot));
        }
        if let Some((body, dot)) = last {
            self.write(|_| Text::placeholder("else"));
            self.perhaps(block, body, &dot)?;
        }
        self.write(|_| Text::placeholder("end"));
        (self.is_certain, self.inputs.writes) = (was_certain && !self.may_have_left, writes);
        Ok(())
    }

    /// Runs a branch of `block` that a client may not run.
    fn perhaps(&mut self, block: &Block<'t>, body: &'w [Node<'t>], dot: &Value) -> Flow {
        match self.nodes(body, dot) {
            Err(Exit::Limit) => return Err(Exit::Limit),
            Err(exit) => {
                self.may_have_left = true;
                self.write(|_| Text::placeholder(if exit == Exit::Break { "break" } else { "continue" }));
            }
            Ok(()) => {}
        }
        self.forget(block);
        Ok(())
    }

    /// Makes the variables that `block` assigns symbolic.
    fn forget(&mut self, block: &Block<'t>) {
        self.pay(self.variables.len() * block.assigned.len());
        for (name, value) in self.variables.iter_mut().filter(|(name, _)| block.assigned.contains(name)) {
            *value = Value::symbol(Type::Any, name);
        }
    }

    fn range(&mut self, block: &'w Block<'t>, dot: &Value) -> Flow {
        let Some((pipeline, body)) = block.branches.first() else { return Ok(()) };
        let (value, otherwise) =
            (self.pipeline(pipeline, dot), block.otherwise.as_deref().unwrap_or_default());
        let (key, element) = self.round_types(pipeline, &value);
        self.early_read(&value, &pipeline.range);
        let rounds: Option<Vec<_>> = match &value {
            _ if self.inputs.probe.is_some() => None,
            Value::Nil => Some(Vec::new()),
            Value::List(list, _) => Some((0..).map(Value::int).zip(list.iter().cloned()).collect()),
            Value::Map(map, _) => {
                Some(map.iter().map(|(key, it)| (key.as_str().into(), it.clone())).collect())
            }
            &Value::Integer(count @ ..=MOST_ROUNDS, of) => {
                Some((0..count).map(|index| (Value::int(index), Value::Integer(index, of))).collect())
            }
            _ => None,
        };
        if rounds.as_ref().is_some_and(Vec::is_empty) {
            // Go lets a `break` in the `else` end this loop, and not the one around it.
            return self
                .nodes(otherwise, dot)
                .or_else(|exit| if exit == Exit::Break { Ok(()) } else { Err(exit) });
        }
        let (was_certain, outer_left) = (self.is_certain, mem::take(&mut self.may_have_left));
        let is_symbolic = rounds.is_none();
        if is_symbolic {
            // The one round stands for all, so it cannot know what those before it assigned.
            self.forget(block);
            (self.is_certain, self.may_have_left) = (false, true);
        }
        let rounds = rounds.unwrap_or_else(|| {
            let (source, noun) = (value.source(), if key == Type::Int { "index" } else { "key" });
            vec![(Value::symbol(key, &format!("{noun} in {source}")), Value::symbol(element, &source))]
        });
        self.pay(rounds.len() * BYTES_PER_STEP);
        for (key, element) in rounds {
            for (target, value) in pipeline.targets.iter().rev().zip([element.clone(), key]) {
                self.assign(*target, value);
            }
            let flow = self.nodes(body, &element);
            if self.may_have_left {
                self.forget(block);
            }
            match flow {
                Err(Exit::Limit) => return flow,
                Err(Exit::Break) => break,
                _ => {}
            }
        }
        if mem::replace(&mut self.may_have_left, outer_left) && !pipeline.declares {
            pipeline.targets.iter().for_each(|it| self.assign(*it, Value::symbol(Type::Any, it.text)));
        }
        if is_symbolic {
            let writes = mem::take(&mut self.inputs.writes);
            pipeline.targets.iter().for_each(|it| self.assign(*it, Value::symbol(Type::Any, it.text)));
            self.perhaps(block, otherwise, dot)?;
            self.inputs.writes = writes;
        }
        self.is_certain = was_certain && !self.may_have_left;
        Ok(())
    }

    /// The types of the keys and the elements that a `range` gets from `value`.
    fn round_types(&mut self, pipeline: &Pipeline<'t>, value: &Value) -> (Type, Type) {
        let of = value.type_of();
        let advice = match (of, of.entry()) {
            (_, Some(entry)) => return (Type::String, entry),
            (Type::List(element), _) => return (Type::Int, *element),
            (Type::Channel, _) => return (Type::Int, Type::Int64),
            (Type::Any | Type::Nil, _) => return (Type::Any, Type::Any),
            _ if of.is_integer() && pipeline.targets.len() < 2 => return (Type::Int, of),
            _ if of.is_integer() => " with two variables; declare one",
            (Type::String, _) => "; make a list of it with `split` or `parseJSON`",
            (ITEM, _) => "; make a list of its `.Value` with `split` or `parseJSON`",
            _ => "; use `with` for a single value",
        };
        let message = format!("`range` cannot go over {}{advice}", of.described());
        self.report(MistakeKind::Type.at(&pipeline.range, message));
        (Type::Any, Type::Any)
    }

    /// The result of `executeTemplate`, if all of it is known.
    pub(super) fn execute(&mut self, call: &Call<'_>) -> Option<Value> {
        // Nested calls would multiply the depth of expressions by that of templates.
        let (first, rest) = call.arguments.split_first().filter(|_| !self.is_in_definition())?;
        let name = first.value.exact().filter(|name| !name.is_empty())?;
        let outer = mem::take(&mut self.outcome.output);
        let flow =
            self.invoke(Some(name), &first.range, rest.first().map_or(Value::Nil, |it| it.value.clone()));
        let output = mem::replace(&mut self.outcome.output, outer);
        (flow.is_ok() && self.inputs.writes && output.exact().is_some()).then(|| output.into())
    }

    /// Runs the definition whose name is written at `range`.
    fn invoke(&mut self, name: Option<&str>, range: &Range<usize>, dot: Value) -> Flow {
        let parsed = self.parsed;
        let definitions = &parsed.tree.definitions;
        self.pay(definitions.len());
        let found = definitions.iter().find(|(other, _)| Some(&**other) == name);
        if let Some(name) = name.filter(|_| found.is_none() && parsed.is_whole && !parsed.tree.is_unsure) {
            let meant = spelling::closest(name, definitions.iter().map(|(name, _)| &**name));
            let advice = meant.map(|meant| format!("; did you mean `\"{meant}\"`?")).unwrap_or_default();
            let message = format!("no `define` in this template is named `\"{}\"`{advice}", shortened(name));
            self.report(MistakeKind::UndefinedTemplate.at(range, message));
        }
        // Recursion that turns on a symbolic value would never end.
        let Some((name, body)) = found.filter(|(name, _)| self.is_certain || !self.active.contains(&&**name))
        else {
            self.write(|walk| Text::placeholder(format!("template {}", walk.written(range))));
            return Ok(());
        };
        let outer = mem::replace(&mut self.variables, vec![("$", dot.clone())]);
        self.active.push(name);
        let flow = self.nodes(body, &dot);
        self.active.pop();
        self.variables = outer;
        flow
    }

    pub(super) fn is_in_definition(&self) -> bool {
        !self.active.is_empty()
    }
}

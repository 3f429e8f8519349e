//! Gives an unknown value an identity: a digest of what was asked of the unseen world.
//!
//! A value is a function of its expression and of the values of that expression's free names. So the digest is made
//! of syntax with each name replaced by its value, down to known data, files and locked inputs. No span, bound name or
//! address is part of it. A value that rests on anything else, such as `builtins.getEnv` or `self.rev`, has none.
//!
//! It is worked out on demand, from thunks. Evaluation only helps where a thunk has no expression, and only after
//! [`Eval::keep_thunk_sources`].

mod files;
mod pieces;
mod sources;
mod syntax;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

pub use self::pieces::Piece;
pub(crate) use self::sources::{ThunkSource, ThunkSources};
use super::{Attrs, Cause, Eval, Kind, Stop, Thunk, Value};
use crate::Span;

/// How many values and expressions one identity may take, and how deep they may lie.
const MOST_STEPS: u32 = 50_000;
const DEPTH: usize = 200;

/// Equal for two values that Nix would find equal, whatever they turn out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity([u8; 16]);

impl Identity {
    /// `kind` keeps apart things that are made of the same `data`.
    pub fn of(kind: &str, data: impl AsRef<[u8]>) -> Identity {
        let digest = Sha256::new().chain_update(kind).chain_update([0]).chain_update(data).finalize();
        Identity(std::array::from_fn(|index| digest[index]))
    }

    /// `None` if one of `parts` has no identity.
    pub fn combine(kind: &str, parts: impl IntoIterator<Item = Option<Identity>>) -> Option<Identity> {
        let parts = parts.into_iter().map(|part| Some(part?.0)).collect::<Option<Vec<_>>>()?;
        Some(Identity::of(kind, parts.as_flattened()))
    }

    fn name(name: &str) -> Option<Identity> {
        Some(Identity::of("name", name))
    }
}

/// Works out identities, and remembers them. It may evaluate what Nix would not, so use it once the job is checked.
pub struct Identifier<'e, 'a> {
    ev: &'e Eval<'a>,
    known: FxHashMap<Subject<'a>, Option<Identity>>,
    /// What is being worked out, outermost first.
    pending: Vec<Subject<'a>>,
    /// How often a result has depended on what was pending, or on the steps that were left.
    cuts: u32,
    /// What each identity may take.
    steps: u32,
    steps_left: u32,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'a> {
    /// The addresses of an expression or a function, and of its scope.
    Code(usize, usize),
    File(&'a str),
}

fn address<T>(of: &T) -> usize {
    std::ptr::from_ref(of).addr()
}

/// Whether this is `builtins`, `lib` or a part of it.
fn is_library(attrs: &Attrs<'_>) -> bool {
    attrs.open.is_some_and(|why| matches!(why.cause, Cause::NewerLibrary(_)))
}

impl<'e, 'a> Identifier<'e, 'a> {
    pub fn new(ev: &'e Eval<'a>) -> Self {
        Identifier {
            ev,
            known: FxHashMap::default(),
            pending: Vec::new(),
            cuts: 0,
            steps: MOST_STEPS,
            steps_left: 0,
            depth: 0,
        }
    }

    /// One that gives no identity, and so evaluates nothing new. It is safe to use while a job is checked.
    pub fn anonymous(ev: &'e Eval<'a>) -> Self {
        Identifier { steps: 0, ..Identifier::new(ev) }
    }

    pub fn identify(&mut self, thunk: Thunk<'a>) -> Option<Identity> {
        self.steps_left = self.steps;
        self.thunk(thunk)
    }

    fn thunk(&mut self, thunk: Thunk<'a>) -> Option<Identity> {
        self.nested(|this| match thunk.code() {
            Some((expr, env)) => this.once(Subject::Code(address(expr), address(env)), |this| {
                this.by_value(thunk).or_else(|| this.by_syntax(expr, env))
            }),
            None => this.by_value(thunk).or_else(|| this.by_source(thunk)),
        })
    }

    /// The identity of a value whose outermost layer is known in full.
    fn by_value(&mut self, thunk: Thunk<'a>) -> Option<Identity> {
        let Value { kind, .. } = self.ev.force(thunk).ok()?;
        match kind {
            Kind::Null => Some(Identity::of("null", [])),
            Kind::False | Kind::True => Some(Identity::of("bool", [matches!(kind, Kind::True).into()])),
            Kind::Int(value) => Some(Identity::of("int", value.to_le_bytes())),
            Kind::Float(value) => Some(Identity::of("float", value.to_le_bytes())),
            Kind::Str(string) => Some(Identity::of("string", string.exact().ok()?)),
            Kind::Path(path) => self.path(path),
            Kind::List(list) => {
                Identity::combine("list", list.closed().ok()?.iter().map(|&item| self.thunk(item)))
            }
            Kind::Attrs(attrs)
                if is_library(attrs) && attrs.entries.iter().all(|it| !it.key.is_written()) =>
            {
                Identity::combine("library", attrs.names().take(4).map(Identity::name))
            }
            Kind::Attrs(attrs) => {
                let entries = attrs.closed().ok()?.iter();
                Identity::combine(
                    "set",
                    entries.flat_map(|it| [Identity::name(it.name), self.thunk(it.value)]),
                )
            }
            // A built-in function may be a stand-in, whose code says nothing of the real one.
            Kind::Lambda(lambda, env) if lambda.body.span.is_written() => self
                .once(Subject::Code(address(&lambda.name), address(env)), |this| this.lambda(lambda, env, 0)),
            Kind::Lambda(..) | Kind::Native(_) => None,
        }
    }

    fn by_source(&mut self, thunk: Thunk<'a>) -> Option<Identity> {
        match self.ev.source_of(thunk)? {
            ThunkSource::Input(locked) => locked,
            ThunkSource::Attribute(set, name) => self.select(set, &[name]),
            ThunkSource::Call(function, arguments) => {
                arguments.iter().try_fold(self.thunk(function)?, |function, &argument| {
                    Identity::combine("call", [Some(function), self.thunk(argument)])
                })
            }
            ThunkSource::Merge(parts) => match parts(self.ev)?[..] {
                [only] => self.thunk(only),
                ref parts => Identity::combine("merge", parts.iter().map(|&part| self.thunk(part))),
            },
        }
    }

    /// Counts a step, and refuses it past the limits.
    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Option<Identity>) -> Option<Identity> {
        if self.steps_left == 0
            || self.depth == DEPTH
            || matches!(self.ev.step(Span::NONE), Err(Stop::Limit(..)))
        {
            // Giving up altogether keeps an identity from depending on where the limit fell.
            (self.steps_left, self.cuts) = (0, self.cuts + 1);
            return None;
        }
        (self.steps_left, self.depth) = (self.steps_left - 1, self.depth + 1);
        let identity = work(self);
        self.depth -= 1;
        identity
    }

    /// Does `work` once for `subject`. One that refers to itself, as a recursive function does, says how far back.
    fn once(
        &mut self,
        subject: Subject<'a>,
        work: impl FnOnce(&mut Self) -> Option<Identity>,
    ) -> Option<Identity> {
        if let Some(&known) = self.known.get(&subject) {
            return known;
        }
        if let Some(distance) = self.pending.iter().rev().position(|other| *other == subject) {
            self.cuts += 1;
            return Some(Identity::of("cycle", distance.to_le_bytes()));
        }
        let cuts = self.cuts;
        self.pending.push(subject);
        let identity = work(self);
        self.pending.pop();
        if self.cuts == cuts {
            self.known.insert(subject, identity);
        }
        identity
    }
}

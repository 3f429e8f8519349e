//! Works out what a name in a policy file stands for.
//!
//! Real jobs leave most options null and take one branch of each `if`. So the file is run on the schema instead: a
//! value is the [shapes](shapes::Shape) that it may have.

mod library;
mod shapes;

use nix::{
    Source, Span,
    syntax::ir::{Binding, Bindings, Bound, Expr, ExprKind},
};
use schema::{Block, Schema};

use self::shapes::{Scope, Shape, Walk, elements};
use crate::{
    engine::Engine,
    rules::policy::{ASSERTION_KEYS, POLICY_KEYS, Part},
};

pub(super) struct Name<'s> {
    pub(super) text: &'s str,
    pub(super) span: Span,
    pub(super) meaning: Meaning<'s>,
}

pub(super) enum Meaning<'s> {
    /// An option that is read from a block of a job.
    Option(&'static Block),
    /// One of these keys, in that set.
    Key(&'static [Part], &'s Bindings),
    /// The value of `level`.
    Level,
}

pub(super) fn is_policy_file(engine: &Engine, path: &str) -> bool {
    engine.project.settings.policies.iter().any(|file| file.path == path)
}

pub(super) fn name_at<'s>(schema: &'static Schema, source: &'s Source, place: Span) -> Option<Name<'s>> {
    let root = source.lowered().root.as_ref().ok()?;
    [false, true].into_iter().find_map(|guesses| {
        let mut walk = Walk::new(schema, place, guesses);
        walk.file(root);
        walk.found
    })
}

impl<'s> Walk<'s> {
    fn file(&mut self, root: &'s Expr) {
        let mut file = self.eval(root, &Scope::default());
        if matches!(root.kind, ExprKind::Lambda(_)) {
            file = self.call(&file, &[&[]]);
        }
        for policy in self.members(&file) {
            self.note_key(&policy, &POLICY_KEYS);
            let job = vec![Shape::Block(self.schema.job())];
            let jobs = vec![Shape::Map(job.clone().into())];
            for (key, subject) in [("check", job), ("checkAll", jobs)] {
                let check = self.select(std::slice::from_ref(&policy), key);
                let assertions = elements(&self.call(&check, &[&subject]));
                assertions.iter().for_each(|assertion| self.note_key(assertion, &ASSERTION_KEYS));
            }
        }
    }

    fn note_key(&mut self, set: &Shape<'s>, keys: &'static [Part]) {
        let &Shape::Set(set, _) = set else { return };
        for Binding { name, key, value, .. } in &set.named {
            match value {
                _ if key.contains(self.place) => self.note(name, *key, Meaning::Key(keys, set)),
                Bound::Expr(Expr { kind: ExprKind::Text(level), span }) if &**name == "level" => {
                    self.note(&level.value, *span, Meaning::Level)
                }
                _ => {}
            }
        }
    }
}

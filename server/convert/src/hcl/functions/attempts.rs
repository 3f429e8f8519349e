//! Translates `try` and `can`. Nix catches few errors, so a failure must be a missing entry, or be seen here.

use std::ops::Range;

use hcl_edit::expr::{Expression, TraversalOperator};

use super::{Argument, list_of};
use crate::{
    code::{Code, Level},
    evaluate::Outcome,
    hcl::{Translator, span},
    types::Ty,
};

enum Attempt {
    /// Takes entries out of a value, and fails if one is missing.
    Selection {
        root: Code,
        keys: Vec<Code>,
    },
    /// Reads a file, and fails unless it exists.
    Guarded {
        condition: Code,
        value: Code,
    },
    Succeeds(Code),
    Fails,
    /// Whether it fails shows only when the module is evaluated.
    Unknown(Code),
}

impl<'s> Translator<'s> {
    pub(super) fn first_success(&mut self, attempts: &[Argument<'s>], last: &Argument<'s>) -> Code {
        let mut tried = Vec::new();
        for attempt in attempts {
            tried.push(self.attempt(attempt));
            if matches!(tried.last(), Some(Attempt::Succeeds(_) | Attempt::Unknown(_))) {
                break;
            }
        }
        let mut code = match tried.last() {
            // Where the unknown one fails, so does the module. It never gives another value than Nomad.
            Some(Attempt::Succeeds(code) | Attempt::Unknown(code)) => code.clone(),
            _ => self.argument(last, &Ty::Any),
        };
        for attempt in tried.into_iter().rev() {
            code = match attempt {
                Attempt::Selection { root, keys } => self.selected_or(&root, keys, &code),
                Attempt::Guarded { condition, value } => {
                    let text = format!("if {} then {} else {}", condition.text, value.text, code.text);
                    Code::new(text, Level::Loose, Ty::common([&code.ty, &value.ty]))
                }
                Attempt::Succeeds(_) | Attempt::Fails | Attempt::Unknown(_) => code,
            };
        }
        code
    }

    fn selected_or(&mut self, root: &Code, keys: Vec<Code>, fallback: &Code) -> Code {
        let found = keys.iter().fold(root.ty.clone(), |ty, key| match key.as_str() {
            Some(name) => ty.member(name),
            None => ty.element(),
        });
        let ty = if found == fallback.ty { found } else { Ty::Any };
        match attribute_path(&keys) {
            Some(path) => {
                Code::new(format!("{}.{path} or {}", root.atom(), fallback.atom()), Level::Call, ty)
            }
            None => {
                self.call("lib.head (entriesAlong #0 #1 ++ [ #2 ])", &[root, &list_of(keys), fallback], ty)
            }
        }
    }

    pub(super) fn can(&mut self, attempt: &Argument<'s>, at: Range<usize>) -> Code {
        match self.attempt(attempt) {
            Attempt::Selection { root, keys } => {
                let text = match attribute_path(&keys) {
                    Some(path) => format!("{} ? {path}", root.atom()),
                    None => {
                        self.call("entriesAlong #0 #1", &[&root, &list_of(keys)], Ty::Any).atom() + " != [ ]"
                    }
                };
                Code::new(text, Level::Comparison, Ty::Bool)
            }
            Attempt::Succeeds(_) => self.exactly(None, &true.into(), at),
            Attempt::Fails => self.exactly(None, &false.into(), at),
            Attempt::Guarded { condition, .. } => condition,
            Attempt::Unknown(_) => self.hole(
                at,
                "Nix cannot catch this expression's errors; test the value with a condition instead",
            ),
        }
    }

    fn attempt(&mut self, argument: &Argument<'s>) -> Attempt {
        if let Argument::Written(expr) = argument
            && let Some(selection) = self.selection(expr)
        {
            return selection;
        }
        if let Argument::Written(Expression::FuncCall(call)) = argument
            && let (name @ ("file" | "filebase64"), [path]) =
                (call.name.name.as_str(), &call.args.iter().collect::<Vec<_>>()[..])
        {
            let (path, at) = (self.argument(&Argument::Written(path), &Ty::Str), span(*path));
            let path = Argument::Translated(path, at.clone());
            let [condition, value] = ["fileexists", name].map(|name| self.of_file(name, &path, at.clone()));
            return Attempt::Guarded { condition, value };
        }
        let (errors, invalid) = (self.errors.len(), self.invalid);
        let code = self.argument(argument, &Ty::Any);
        let new = &self.errors[errors..];
        // An error in a definition that was first needed here is not the attempt's own.
        if let Argument::Written(expr) = argument
            && !new.is_empty()
            && new.len() == self.invalid - invalid
            && new.iter().all(|error| span(*expr).contains(&error.range.start))
            && self.locals.is_empty()
        {
            self.errors.truncate(errors);
            self.invalid = invalid;
            return Attempt::Fails;
        }
        match self.outcome(&code) {
            Outcome::Value(_) => Attempt::Succeeds(code),
            Outcome::Fails => Attempt::Fails,
            Outcome::Unknown => Attempt::Unknown(code),
        }
    }

    /// If it only takes attributes and indexes of something that the file defines.
    fn selection(&mut self, expr: &'s Expression) -> Option<Attempt> {
        let (root, steps) = match expr {
            Expression::Traversal(traversal) => (traversal.expr.as_variable()?, &traversal.operators[..]),
            _ => (expr.as_variable()?, &[][..]),
        };
        let is_splat = |step: &TraversalOperator| {
            matches!(step, TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_))
        };
        if self.is_left_to_nomad(expr) || steps.iter().any(|step| is_splat(step)) {
            return None;
        }
        let is_whole =
            self.locals.iter().rfind(|it| it.hcl.0 == root.as_str()).is_some_and(|it| it.hcl.1.is_none());
        let (own, rest) = steps.split_at_checked(usize::from(!is_whole))?;
        let root = self.named(root.as_str(), own, span(expr));
        let keys: Vec<_> = rest.iter().filter_map(|step| self.key_of(step)).collect();
        Some(if keys.is_empty() { Attempt::Succeeds(root) } else { Attempt::Selection { root, keys } })
    }
}

fn attribute_path(keys: &[Code]) -> Option<String> {
    let names: Option<Vec<_>> = keys.iter().map(|key| (key.ty == Ty::Str).then(|| key.key())).collect();
    Some(names?.join("."))
}

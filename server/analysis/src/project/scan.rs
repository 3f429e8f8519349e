//! Which of the project's files a list of modules may load, for when part of it cannot be evaluated.

use nix::syntax::ir::{Bound, Expr, ExprKind, Key, Operator};

use super::classify::literal_paths;
use crate::base::files::path::is_within;

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Scanned {
    /// The files and folders that are given to a function, as in `lib.scan ./jobs`.
    pub(crate) paths: Vec<String>,
    /// Whether a computed part names no path, and yet may have one.
    pub(crate) is_anywhere: bool,
}

impl Scanned {
    /// Adds what the list `modules` may load. A flake input cannot load the project's files unless it is given them.
    pub(crate) fn add(&mut self, modules: &Expr, is_input: &dyn Fn(&str) -> bool) {
        match &modules.kind {
            ExprKind::List(items) => items.iter().for_each(|item| self.add_module(item, is_input)),
            ExprKind::Binary(Operator::Concat, sides) => {
                sides.iter().for_each(|side| self.add(side, is_input))
            }
            ExprKind::Set(_) | ExprKind::Path(_) => self.add_module(modules, is_input),
            _ => self.add_computed(modules, is_input),
        }
    }

    fn add_module(&mut self, module: &Expr, is_input: &dyn Fn(&str) -> bool) {
        match &module.kind {
            ExprKind::Path(_) | ExprKind::Select { .. } => {}
            ExprKind::Lambda(lambda) => self.add_module(&lambda.body, is_input),
            ExprKind::Let(_, body) => self.add_module(body, is_input),
            ExprKind::Set(bindings) => {
                let imports = bindings.named.iter().find(|binding| &*binding.name == "imports");
                match imports.map(|binding| &binding.value) {
                    Some(Bound::Expr(imports)) => self.add(imports, is_input),
                    other => self.is_anywhere |= other.is_some(),
                }
            }
            _ => self.add_computed(module, is_input),
        }
    }

    fn add_computed(&mut self, expr: &Expr, is_input: &dyn Fn(&str) -> bool) {
        let before = self.paths.len();
        literal_paths(expr, &mut self.paths);
        self.is_anywhere |= self.paths.len() == before && !uses_only_inputs(expr, is_input);
    }

    pub(crate) fn extend(&mut self, other: &Scanned) {
        self.paths.extend(other.paths.iter().cloned());
        self.is_anywhere |= other.is_anywhere;
    }

    pub(crate) fn may_load(&self, path: &str) -> bool {
        self.is_anywhere || self.paths.iter().any(|scanned| is_within(path, scanned))
    }
}

fn uses_only_inputs(expr: &Expr, is_input: &dyn Fn(&str) -> bool) -> bool {
    match &expr.kind {
        ExprKind::Local { name, .. } | ExprKind::FromWith { name, .. } => &**name == "lib" || is_input(name),
        ExprKind::Select { set, path, default: None } if set.last_name() == Some("inputs") => {
            matches!(path.first(), Some(Key::Static(name, _)) if &**name != "self")
        }
        _ => {
            let mut only = true;
            expr.for_each_child(|child| only &= uses_only_inputs(child, is_input));
            only
        }
    }
}

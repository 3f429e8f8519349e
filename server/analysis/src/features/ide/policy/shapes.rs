//! Follows the blocks of a job through Nix code, along all branches.

use std::rc::Rc;

use nix::{
    Span,
    syntax::ir::{Binding, Bindings, Bound, Expr, ExprKind, Key, Lambda, Operator},
};
use schema::{Block, Schema, Type};

use super::{Meaning, Name, library::Function};

/// Nothing is remembered between uses of a name, so these bound the work on any file.
const STEPS: usize = 200_000;
const DEPTH: usize = 400;
const MOST_SHAPES: usize = 256;

#[derive(Clone)]
pub(super) enum Shape<'s> {
    Block(&'static Block),
    /// A set whose names do not matter.
    Map(Rc<[Shape<'s>]>),
    List(Rc<[Shape<'s>]>),
    Set(&'s Bindings, Scope<'s>),
    Lambda(&'s Lambda, Scope<'s>),
    /// With the arguments that it has so far.
    Library(Function, Rc<[Shapes<'s>]>),
}

/// Empty for a value that holds no part of a job, or is not known to.
pub(super) type Shapes<'s> = Vec<Shape<'s>>;

#[derive(Clone, Default)]
pub(super) struct Scope<'s>(Option<Rc<(Names<'s>, Scope<'s>)>>);

enum Names<'s> {
    Let(&'s Bindings),
    Argument(&'s Lambda, Shapes<'s>),
    With(Shapes<'s>),
}

impl<'s> Scope<'s> {
    fn with(&self, names: Names<'s>) -> Scope<'s> {
        Scope(Some(Rc::new((names, self.clone()))))
    }

    fn outwards(&self) -> impl Iterator<Item = &(Names<'s>, Scope<'s>)> {
        std::iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref())
    }
}

pub(super) struct Walk<'s> {
    pub(super) schema: &'static Schema,
    pub(super) place: Span,
    pub(super) found: Option<Name<'s>>,
    /// Whether a parameter's name says what it is, for a function that nothing calls yet.
    guesses: bool,
    steps: usize,
    /// The expressions that are under way. Recursion brings no new shape.
    active: Vec<&'s Expr>,
}

impl<'s> Walk<'s> {
    pub(super) fn new(schema: &'static Schema, place: Span, guesses: bool) -> Walk<'s> {
        Walk { schema, place, found: None, guesses, steps: 0, active: Vec::new() }
    }

    pub(super) fn note(&mut self, text: &'s str, span: Span, meaning: Meaning<'s>) {
        if span.contains(self.place) {
            self.found.get_or_insert(Name { text, span, meaning });
        }
    }

    /// Counts one step, and says whether to go on.
    fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps < STEPS && self.active.len() < DEPTH && self.found.is_none()
    }

    pub(super) fn eval(&mut self, expr: &'s Expr, scope: &Scope<'s>) -> Shapes<'s> {
        if !self.step() || self.active.iter().any(|&active| std::ptr::eq(active, expr)) {
            return Vec::new();
        }
        self.active.push(expr);
        let mut shapes = self.shapes_of(expr, scope);
        self.active.pop();
        shapes.truncate(MOST_SHAPES);
        shapes
    }

    fn shapes_of(&mut self, expr: &'s Expr, scope: &Scope<'s>) -> Shapes<'s> {
        match &expr.kind {
            ExprKind::Local { name, .. } => self.lookup(name, scope),
            ExprKind::Global(name) => self.select(&[], name),
            ExprKind::FromWith { name, .. } => {
                let sets = scope.outwards().flat_map(|(names, _)| match names {
                    Names::With(set) => set.clone(),
                    _ => Vec::new(),
                });
                self.select(&sets.collect::<Vec<_>>(), name)
            }
            ExprKind::List(items) => {
                vec![list(items.iter().flat_map(|item| self.eval(item, scope)).collect())]
            }
            ExprKind::Set(bindings) => {
                self.visit(bindings, scope);
                vec![Shape::Set(bindings, scope.clone())]
            }
            ExprKind::Let(bindings, body) => {
                self.visit(bindings, scope);
                self.eval(body, &scope.with(Names::Let(bindings)))
            }
            ExprKind::With(pair) => {
                let set = self.eval(&pair[0], scope);
                self.eval(&pair[1], &scope.with(Names::With(set)))
            }
            ExprKind::Lambda(lambda) => {
                let function = vec![Shape::Lambda(lambda, scope.clone())];
                if self.guesses && expr.span.contains(self.place) {
                    self.call(&function, &[&[]]);
                }
                function
            }
            ExprKind::Apply(pair) => {
                let (function, argument) = (self.eval(&pair[0], scope), self.eval(&pair[1], scope));
                self.call(&function, &[&argument])
            }
            ExprKind::Select { set, path, default } => {
                let mut shapes = self.follow(set, path, scope);
                shapes.extend(default.iter().flat_map(|default| self.eval(default, scope)));
                shapes
            }
            ExprKind::HasAttr { set, path } => {
                self.follow(set, path, scope);
                Vec::new()
            }
            kind => {
                let mut shapes = Vec::new();
                expr.for_each_child(|child| shapes.extend(self.eval(child, scope)));
                let is_one_of_them = matches!(
                    kind,
                    ExprKind::If(_)
                        | ExprKind::Assert(_)
                        | ExprKind::Binary(Operator::Concat | Operator::Update, _)
                );
                if is_one_of_them { shapes } else { Vec::new() }
            }
        }
    }

    /// Goes into the bindings that hold the place, which nothing may ever read.
    fn visit(&mut self, bindings: &'s Bindings, outer: &Scope<'s>) {
        let inner = inside(bindings, outer);
        for binding in &bindings.named {
            match &binding.value {
                // The set that `a.b = …` makes has no text of its own.
                Bound::Expr(value)
                    if value.span.contains(self.place) || matches!(value.kind, ExprKind::Set(_)) =>
                {
                    self.eval(value, &inner);
                }
                &Bound::InheritFrom(index) if binding.key.contains(self.place) => {
                    let set = self.eval(&bindings.sources[index], &inner);
                    self.read(&set, &binding.name, binding.key);
                }
                _ => {}
            }
        }
        let place = self.place;
        let others = bindings.dynamic.iter().flatten().chain(&bindings.sources);
        others.filter(|expr| expr.span.contains(place)).for_each(|expr| _ = self.eval(expr, &inner));
    }

    fn bound(&mut self, bindings: &'s Bindings, binding: &'s Binding, outer: &Scope<'s>) -> Shapes<'s> {
        match &binding.value {
            Bound::Expr(value) => self.eval(value, &inside(bindings, outer)),
            Bound::Inherit(value) => self.eval(value, outer),
            &Bound::InheritFrom(index) => {
                let set = self.eval(&bindings.sources[index], &inside(bindings, outer));
                self.select(&set, &binding.name)
            }
        }
    }

    fn lookup(&mut self, name: &str, scope: &Scope<'s>) -> Shapes<'s> {
        for (names, outer) in scope.outwards() {
            match names {
                Names::Let(bindings) => {
                    if let Some(binding) = bindings.named.iter().find(|binding| *binding.name == *name) {
                        return self.bound(bindings, binding, outer);
                    }
                }
                Names::Argument(lambda, argument) if lambda.name.as_deref() == Some(name) => {
                    return if argument.is_empty() && self.guesses {
                        self.guess(name)
                    } else {
                        argument.clone()
                    };
                }
                Names::Argument(lambda, argument) if lambda.formals().iter().any(|it| *it.name == *name) => {
                    return self.select(argument, name);
                }
                Names::Argument(..) | Names::With(_) => {}
            }
        }
        Vec::new()
    }

    fn guess(&self, parameter: &str) -> Shapes<'s> {
        let path: &[&str] = match parameter {
            "jobs" => return vec![Shape::Map(self.guess("job").into())],
            "job" => &[],
            "group" => &["group"],
            "task" => &["group", "task"],
            "service" => &["group", "services"],
            _ => return Vec::new(),
        };
        let inner =
            |block: &'static Block, name: &&str| Some(self.schema.block(block.field(name)?.ty.block()?));
        Vec::from_iter(path.iter().try_fold(self.schema.job(), inner).map(Shape::Block))
    }

    fn follow(&mut self, set: &'s Expr, path: &'s [Key], scope: &Scope<'s>) -> Shapes<'s> {
        let set = self.eval(set, scope);
        path.iter().fold(set, |set, key| match key {
            Key::Static(name, span) => self.read(&set, name, *span),
            Key::Dynamic(name) => {
                self.eval(name, scope);
                self.members(&set)
            }
        })
    }

    /// Like [`select`](Self::select), for a name that is written at `span`.
    fn read(&mut self, set: &[Shape<'s>], name: &'s str, span: Span) -> Shapes<'s> {
        for shape in set {
            if let Shape::Block(block) = shape {
                self.note(name, span, Meaning::Option(block));
            }
        }
        self.select(set, name)
    }

    pub(super) fn select(&mut self, set: &[Shape<'s>], name: &str) -> Shapes<'s> {
        // `lib` and `builtins` have no shape.
        if set.is_empty() {
            return Vec::from_iter(
                Function::named(name).map(|function| Shape::Library(function, Rc::new([]))),
            );
        }
        let attribute = |shape: &Shape<'s>| match shape {
            Shape::Block(block) => block.field(name).map_or(Vec::new(), |field| self.of_type(&field.ty)),
            Shape::Map(members) => members.to_vec(),
            Shape::Set(bindings, scope) => match bindings.named.iter().find(|it| *it.name == *name) {
                Some(binding) => self.bound(bindings, binding, scope),
                None => Vec::new(),
            },
            _ => Vec::new(),
        };
        set.iter().flat_map(attribute).take(MOST_SHAPES).collect()
    }

    /// The values of a set, whatever their names.
    pub(super) fn members(&mut self, set: &[Shape<'s>]) -> Shapes<'s> {
        let members = |shape: &Shape<'s>| match shape {
            Shape::Map(members) => members.to_vec(),
            Shape::Set(bindings, scope) => {
                bindings.named.iter().flat_map(|it| self.bound(bindings, it, scope)).collect()
            }
            _ => Vec::new(),
        };
        set.iter().flat_map(members).take(MOST_SHAPES).collect()
    }

    fn of_type(&self, ty: &Type) -> Shapes<'s> {
        match ty {
            Type::Block(id) => vec![Shape::Block(self.schema.block(*id))],
            Type::Map(member) => vec![Shape::Map(self.of_type(member).into())],
            Type::List(element) => vec![list(self.of_type(element))],
            _ => Vec::new(),
        }
    }

    pub(super) fn call(&mut self, function: &[Shape<'s>], arguments: &[&[Shape<'s>]]) -> Shapes<'s> {
        arguments.iter().fold(function.to_vec(), |function, argument| {
            function
                .iter()
                .flat_map(|function| self.apply(function, argument.to_vec()))
                .take(MOST_SHAPES)
                .collect()
        })
    }

    fn apply(&mut self, function: &Shape<'s>, argument: Shapes<'s>) -> Shapes<'s> {
        match function {
            _ if !self.step() => Vec::new(),
            Shape::Lambda(lambda, scope) => {
                self.eval(&lambda.body, &scope.with(Names::Argument(lambda, argument)))
            }
            Shape::Library(function, given) => {
                let arguments: Rc<[_]> = given.iter().cloned().chain([argument]).collect();
                self.library(*function, &arguments)
                    .unwrap_or_else(|| vec![Shape::Library(*function, arguments)])
            }
            _ => Vec::new(),
        }
    }
}

fn inside<'s>(bindings: &'s Bindings, outer: &Scope<'s>) -> Scope<'s> {
    if bindings.recursive { outer.with(Names::Let(bindings)) } else { outer.clone() }
}

pub(super) fn list(elements: Shapes<'_>) -> Shape<'_> {
    Shape::List(elements.into())
}

pub(super) fn elements<'s>(lists: &[Shape<'s>]) -> Shapes<'s> {
    let elements =
        lists.iter().flat_map(|shape| if let Shape::List(elements) = shape { &**elements } else { &[] });
    elements.take(MOST_SHAPES).cloned().collect()
}

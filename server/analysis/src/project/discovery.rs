//! Finds a project's calls of nix-nomad: by evaluating its flake, and then by its text where a framework hides them.

use nix::{
    Source, Span,
    eval::{Attr, Call, Cause, Eval, Kind, Thunk},
    syntax::ir::{Bound, Expr, ExprKind, Operator, Part},
};

use super::{
    api::{Api, ENTRY_POINTS, EntryCall},
    flake::{Flake, model},
    flavor::Pin,
};

/// How many attributes deep an output may hold a configuration, as in `legacyPackages.<system>.jobs.<name>`.
const OUTPUT_DEPTH: usize = 5;

#[derive(Default)]
pub(super) struct Discovered<'a> {
    /// In the order in which they were made.
    pub(super) calls: Vec<&'a EntryCall<'a>>,
    /// The calls whose function is only taken for nix-nomad's by its name and arguments.
    pub(super) guessed: Vec<Span>,
    /// Module lists that hold `"${nix-nomad}/modules"`, as terranix users write.
    pub(super) embeddings: Vec<Embedding<'a>>,
    /// The flake's inputs, as arguments for modules whose real ones are out of sight.
    pub(super) inputs: Vec<Attr<'a>>,
    pub(super) pin: Pin,
}

pub(super) struct Embedding<'a> {
    pub(super) site: Span,
    pub(super) modules: Thunk<'a>,
}

struct Discovery<'e, 'a> {
    ev: &'e Eval<'a>,
    api: &'a Api<'a>,
    flake: Option<Flake<'a>>,
}

/// `files` are those that may call an entry point.
pub(super) fn discover<'a>(ev: &Eval<'a>, folder: &str, files: &[&'a Source]) -> Discovered<'a> {
    let api = ev.alloc(Api::default());
    api.current_output.set("default");
    let flake_folder = [folder]
        .into_iter()
        .chain(crate::disk::ancestors(folder))
        .find(|folder| ev.files.kind(&crate::disk::join(folder, "flake.nix")).is_some());
    let flake = flake_folder.and_then(|folder| Flake::load(ev, api, ev.alloc_str(folder)).ok());
    let discovery = Discovery { ev, api, flake };
    let mut found = Discovered { pin: flake.map_or(Pin::None, |flake| flake.pin), ..Discovered::default() };
    if let Some(flake) = flake {
        found.inputs.extend(flake.inputs.entries.iter().filter(|input| input.name.contains("nomad")));
        found.inputs.push(Attr::new("inputs", discovery.parameter("inputs", Span::NONE)));
        // A flake above the project's own folder only lends its inputs.
        if !files.is_empty() && flake_folder == Some(folder) {
            discovery.walk(flake.outputs, &mut Vec::new());
        }
    }
    for source in files {
        if let Ok(root) = &source.lowered().root {
            discovery.search(source, &mut vec![root], &mut found);
        }
    }
    found.calls = api.calls().collect();
    found.calls.reverse();
    found
}

impl<'a> Discovery<'_, 'a> {
    /// Forces outputs, so that the entry points among them are called. Their failures are not ours to report.
    fn walk(&self, output: Thunk<'a>, path: &mut Vec<&'a str>) {
        let ev = self.ev;
        if path.len() <= 1 {
            ev.refuel();
        }
        self.api.current_output.set(name_of(path));
        let Ok(Kind::Attrs(attrs)) = ev.force(output).map(|value| value.kind) else { return };
        if let Some(call) =
            self.api.calls().find(|call| call.result.get().is_some_and(|result| std::ptr::eq(result, attrs)))
        {
            if path.contains(&"nomadConfigurations") && !call.is_exported.replace(true) {
                call.name.set(name_of(path));
            }
            return;
        }
        let is_module =
            |name: &str| name.ends_with("Modules") || ["inputs", "lib", "outputs"].contains(&name);
        let (first, rest): (Vec<&Attr<'a>>, _) =
            attrs.entries.iter().partition(|attr| attr.name == "nomadConfigurations");
        for attr in first.into_iter().chain(rest).filter(|attr| !is_module(attr.name)) {
            // All systems have the same jobs, so one of them will do.
            let other_system =
                is_system(attr.name) && attr.name != "x86_64-linux" && attrs.get("x86_64-linux").is_some();
            if path.len() < OUTPUT_DEPTH && !other_system && ev.step(Span::NONE).is_ok() {
                path.push(attr.name);
                self.walk(attr.value, path);
                path.pop();
            }
        }
    }

    /// Looks for calls in the last of `trail`, which leads down from the root of `source`.
    fn search(&self, source: &'a Source, trail: &mut Vec<&'a Expr>, found: &mut Discovered<'a>) {
        let Some(&expr) = trail.last() else { return };
        match &expr.kind {
            ExprKind::Apply(parts) => self.reach(trail, parts, found),
            ExprKind::List(items) if items.iter().any(|item| self.is_modules_folder(trail[0], item)) => {
                // In `imports`, the file that holds the list is itself a module of the configuration.
                let is_imports = binding_name(trail) == Some("imports");
                let whole_file =
                    self.ev.ready(self.ev.new_list([self.ev.ready(Kind::Path(&source.path))], None));
                let modules = if is_imports && !source.path.ends_with("/flake.nix") {
                    whole_file
                } else {
                    self.delay(trail[0], expr)
                };
                found.embeddings.push(Embedding { site: expr.span, modules });
            }
            _ => {}
        }
        expr.for_each_child(|child| {
            trail.push(child);
            self.search(source, trail, found);
            trail.pop();
        });
    }

    /// Makes the call at the end of `trail`, if it is one of nix-nomad's that has not been made yet.
    fn reach(&self, trail: &[&'a Expr], [callee, argument]: &'a [Expr; 2], found: &mut Discovered<'a>) {
        let (ev, root, site) = (self.ev, trail[0], trail[trail.len() - 1].span);
        let entry_point = ENTRY_POINTS.iter().find(|(name, ..)| Some(*name) == callee.last_name());
        let extends = callee.last_name() == Some("extendModules") && self.api.calls().next().is_some();
        let is_made = || self.api.calls().any(|call| call.site == site);
        if entry_point.is_none() && !extends {
            return;
        }
        // The further out evaluation starts, the fewer parameters have to be assumed.
        let is_start = |pair: &&[&'a Expr]| matches!(pair[0].kind, ExprKind::Lambda(_) | ExprKind::Apply(_));
        let starts = [root].into_iter().chain(trail.windows(2).filter(is_start).map(|pair| pair[1]));
        for start in starts.take_while(|_| !is_made()) {
            self.walk(self.delay(root, start), &mut Vec::new());
        }
        if is_made() {
            return;
        }
        let calls_before = self.api.calls().count();
        self.walk(self.delay(root, trail[trail.len() - 1]), &mut Vec::from_iter(binding_name(trail)));
        let Some(&(_, dialect, parameters)) =
            entry_point.filter(|_| self.api.calls().count() == calls_before)
        else {
            return;
        };
        let argument = self.delay(root, argument);
        if ev.attrs(argument).is_ok_and(|given| {
            given.get(parameters[0]).is_some() && given.names().all(|name| parameters.contains(&name))
        }) {
            found.guessed.push(site);
            _ = self.api.enter(
                ev,
                dialect,
                found.pin,
                None,
                Call { args: ev.alloc_slice([argument]), span: site },
            );
        }
    }

    /// Whether `item` is `"${nix-nomad}/modules"` or `nix-nomad + "/modules"`.
    fn is_modules_folder(&self, root: &'a Expr, item: &'a Expr) -> bool {
        let (input, rest) = match &item.kind {
            ExprKind::Interpolated(parts) => match &**parts {
                [Part::Expr(input), Part::Text(rest)] => (input, rest),
                _ => return false,
            },
            ExprKind::Binary(Operator::Add, sides) => match &sides[1].kind {
                ExprKind::Text(rest) => (&sides[0], rest),
                _ => return false,
            },
            _ => return false,
        };
        let is_input = || {
            self.ev
                .text(self.delay(root, item))
                .is_ok_and(|path| path.starts_with(crate::vfs::NIX_NOMAD_PATH))
        };
        rest.value.starts_with("/modules") && (input.last_name() == Some("nix-nomad") || is_input())
    }

    fn delay(&self, root: &'a Expr, target: &'a Expr) -> Thunk<'a> {
        self.ev.delay_within(root, target, &|name, span| self.parameter(name, span))
    }

    /// What a parameter of that name is given, by the conventions of flakes and their frameworks.
    fn parameter(&self, name: &'a str, span: Span) -> Thunk<'a> {
        let ev = self.ev;
        let inputs = self.flake.map(|flake| flake.inputs);
        match (name, inputs.and_then(|inputs| inputs.get(name)), inputs) {
            (_, Some(input), _) => input.value,
            ("inputs", _, Some(inputs)) => {
                let rest = ev.unknown(Cause::Outside("a flake input"), Span::NONE);
                ev.ready(ev.new_attrs(inputs.entries.iter().copied(), Some(rest)))
            }
            ("lib", ..) => ev.lib(),
            ("pkgs", ..) => model(ev, "pkgs"),
            ("system", ..) => ev.ready(ev.borrowed_string("x86_64-linux")),
            _ => ev.lazy(move |ev| Err(ev.outside(&format!("the parameter `{name}`"), span))),
        }
    }
}

fn is_system(name: &str) -> bool {
    name.ends_with("-linux") || name.ends_with("-darwin")
}

/// The name that a configuration at the output `path` goes by.
fn name_of<'a>(path: &[&'a str]) -> &'a str {
    path.iter().rev().find(|name| !is_system(name)).copied().unwrap_or("default")
}

/// The name of the innermost binding that `trail` passes through.
fn binding_name<'a>(trail: &[&'a Expr]) -> Option<&'a str> {
    trail.windows(2).rev().find_map(|pair| {
        let (ExprKind::Set(bindings) | ExprKind::Let(bindings, _)) = &pair[0].kind else { return None };
        let binding = bindings
            .named
            .iter()
            .find(|binding| matches!(&binding.value, Bound::Expr(value) if std::ptr::eq(value, pair[1])))?;
        Some(&*binding.name)
    })
}

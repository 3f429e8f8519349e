//! Finds a project's calls of nix-nomad: by evaluating its flake, and then by its text where a framework hides them.

use std::cell::RefCell;

use nix::{
    Source, Span,
    eval::{Attr, Attrs, Cause, Eval, Failure, Kind, Stop, Thunk},
    syntax::ir::Expr,
};

use super::{
    api::{Api, CallIndex, EntryCall, Library},
    flake::Flake,
    models::{date_nixpkgs, model},
    pins,
    search::{Embedding, Search},
    wiring,
};
use crate::base::files::{
    Vfs,
    path::{ancestors, join},
};

/// How many attributes deep an output may hold a configuration, as in `legacyPackages.<system>.jobs.<name>`.
const OUTPUT_DEPTH: usize = 5;

/// All systems have the same jobs, so this one stands for them.
const SYSTEM: &str = "x86_64-linux";

pub(super) struct Discovered<'a> {
    /// In the order in which they were made.
    pub(super) calls: Vec<&'a EntryCall<'a>>,
    /// The calls whose function may be another library's of the same name.
    pub(super) unconfirmed: Vec<Span>,
    pub(super) embeddings: Vec<Embedding<'a>>,
    /// The flake's inputs, as arguments for modules whose real ones are out of sight.
    pub(super) inputs: Vec<Attr<'a>>,
    pub(super) library: Library<'a>,
    /// The flake's inputs other than `self`, if nix-nomad is among them.
    pub(super) input_names: Vec<&'a str>,
    /// Where Nix fails on the way to nix-nomad, or on what that gives.
    pub(super) failures: Vec<Failure<'a>>,
}

pub(super) struct Discovery<'e, 'a> {
    pub(super) ev: &'e Eval<'a>,
    pub(super) api: &'a Api<'a>,
    pub(super) index: CallIndex<'a>,
    flake: Option<Flake<'a>>,
    /// What the walks so far ran into, of that which concerns nix-nomad.
    failures: RefCell<Vec<Failure<'a>>>,
    /// `None` if nothing in the project fetches nix-nomad in a way that is recognised.
    pub(super) library: Option<Library<'a>>,
}

/// `callers` are the files that may call an entry point.
pub(super) fn discover<'a>(
    ev: &Eval<'a>,
    api: Api<'a>,
    vfs: &Vfs,
    folder: &str,
    callers: &[&'a Source],
) -> Discovered<'a> {
    let api = ev.alloc(api);
    let flake_folder = [folder]
        .into_iter()
        .chain(ancestors(folder))
        .find(|folder| ev.files.kind(&join(folder, "flake.nix")).is_some());
    let flake = flake_folder.and_then(|folder| Flake::load(ev, vfs, api, ev.alloc_str(folder)).ok());
    if let Some(flake) = flake {
        date_nixpkgs(ev, flake.inputs);
    }
    let library = flake
        .and_then(|flake| Some(flake.library?.1))
        .or_else(|| pins::pin_without_flake(ev.files, folder, callers).map(Library::from));
    let discovery =
        Discovery { ev, api, flake, library, index: CallIndex::default(), failures: RefCell::default() };

    // A flake above the project's own folder only lends its inputs.
    let is_wired = |flake: &Flake<'a>| !callers.is_empty() || flake.library.is_some();
    if let Some(flake) = flake.filter(|flake| is_wired(flake) && flake_folder == Some(folder)) {
        discovery.walk(flake.outputs, &mut Vec::new());
        discovery.failures.borrow_mut().extend(flake.failure.filter(|_| flake.library.is_some()));
    }
    // Later walks assume the parameters around a call, so their failures prove nothing.
    let mut failures = discovery.failures.take();
    let Search { unconfirmed, embeddings, failures: more, .. } = Search::run(&discovery, callers);
    failures.extend(more);
    let mut calls: Vec<_> = api.calls().collect();
    calls.reverse();
    Discovered {
        calls,
        unconfirmed,
        embeddings,
        inputs: discovery.module_inputs(),
        library: library.unwrap_or_default(),
        input_names: (flake.iter().filter(|flake| flake.library.is_some()))
            .flat_map(|flake| flake.inputs.names().filter(|name| *name != "self"))
            .collect(),
        failures,
    }
}

impl<'a> Discovery<'_, 'a> {
    /// Forces outputs, so that the entry points among them are called.
    pub(super) fn walk(&self, output: Thunk<'a>, path: &mut Vec<&'a str>) {
        let ev = self.ev;
        if path.len() <= 1 || path[0] == "nomadConfigurations" && path.len() == 2 {
            ev.reset_budget();
        }
        let named = ev.alloc_all(path.iter().copied().filter(|name| !is_system(name)).collect::<Vec<_>>());
        self.api.current_output.set(named);
        let attrs = match ev.force(output).map(|value| value.kind) {
            Ok(Kind::Attrs(attrs)) => attrs,
            Err(Stop::Failed(failure)) => return self.note_failure(failure, output, path),
            _ => return,
        };
        if let Some(call) = self.index.call_that_gave(self.api, attrs) {
            if path.contains(&"nomadConfigurations") && !call.is_exported.replace(true) {
                call.output.set(named);
            }
        } else if path.len() < OUTPUT_DEPTH {
            for attr in outputs_to_visit(attrs).take_while(|_| ev.step(Span::NONE).is_ok()) {
                path.push(attr.name);
                self.walk(attr.value, path);
                path.pop();
            }
        }
    }

    /// The failures of other outputs are not ours to report.
    fn note_failure(&self, failure: Failure<'a>, output: Thunk<'a>, path: &[&str]) {
        let Some((library, _)) = self.flake.and_then(|flake| flake.library) else { return };
        let is_ours = path.first().is_none_or(|name| *name == "nomadConfigurations")
            || wiring::concerns_nix_nomad(self.ev, failure, output, library);
        self.failures.borrow_mut().extend(is_ours.then_some(failure));
    }

    /// The value of `target` within the file `root`, with the parameters around it assumed.
    pub(super) fn delay(&self, root: &'a Expr, target: &'a Expr) -> Thunk<'a> {
        self.ev.delay_within(root, target, &|name, span| self.parameter(name, span))
    }

    /// What a parameter of that name is given, by the conventions of flakes and their frameworks.
    fn parameter(&self, name: &'a str, span: Span) -> Thunk<'a> {
        let ev = self.ev;
        let inputs = self.flake.map(|flake| flake.inputs);
        if let Some(input) = inputs.and_then(|inputs| inputs.get(name)) {
            return input.value;
        }
        match (name, inputs) {
            ("inputs", Some(inputs)) => {
                let rest = ev.unknown(Cause::Outside("a flake input"), Span::NONE);
                ev.ready(ev.new_attrs(inputs.entries.iter().copied(), Some(rest)))
            }
            ("lib", _) => ev.lib(),
            ("pkgs", _) => model(ev, "pkgs"),
            ("system", _) => ev.ready(ev.borrowed_string(SYSTEM)),
            _ => ev.lazy(move |ev| Err(ev.outside(&format!("the parameter `{name}`"), span))),
        }
    }

    fn module_inputs(&self) -> Vec<Attr<'a>> {
        let Some(flake) = self.flake else { return Vec::new() };
        let about_nomad = flake.inputs.entries.iter().copied().filter(|input| input.name.contains("nomad"));
        about_nomad.chain([Attr::new("inputs", self.parameter("inputs", Span::NONE))]).collect()
    }
}

/// `nomadConfigurations` comes first, so that a configuration is named after it and not after a package.
fn outputs_to_visit<'a>(attrs: &'a Attrs<'a>) -> impl Iterator<Item = &'a Attr<'a>> {
    let is_passed_over = move |name: &str| {
        name.ends_with("Modules")
            || ["inputs", "lib", "nomadConfigurations", "outputs", "sourceInfo"].contains(&name)
            || ["darwinConfigurations", "homeConfigurations", "nixosConfigurations"].contains(&name)
            || is_system(name) && name != SYSTEM && attrs.get(SYSTEM).is_some()
    };
    let others = attrs.entries.iter().filter(move |attr| !is_passed_over(attr.name));
    attrs.get("nomadConfigurations").into_iter().chain(others)
}

fn is_system(name: &str) -> bool {
    name.ends_with("-linux") || name.ends_with("-darwin")
}

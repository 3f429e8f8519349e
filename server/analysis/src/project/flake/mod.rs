//! A flake's inputs and outputs. An input is evaluated if it is on disk, unless its behaviour is known.

mod declared;
mod graph;
mod input;
mod lock;
mod reference;
mod role;

use std::{cell::OnceCell, collections::BTreeMap};

use nix::{
    Span,
    eval::{Attr, Attrs, Cause, Eval, Failure, Kind, Res, Stop, Thunk},
};

use self::{
    graph::{Graph, InputPath},
    input::InputValue,
    role::Role,
};
use super::api::{Api, Library};
use crate::base::files::Vfs;

#[derive(Clone, Copy)]
pub(super) struct Flake<'a> {
    /// What `outputs` is called with, `self` included.
    pub(super) inputs: &'a Attrs<'a>,
    pub(super) outputs: Thunk<'a>,
    /// The input that is nix-nomad or brings it along, if one does.
    pub(super) library: Option<(&'a str, Library<'a>)>,
    /// Why Nix cannot read the lock file.
    pub(super) failure: Option<Failure<'a>>,
}

impl<'a> Flake<'a> {
    pub(super) fn load(ev: &Eval<'a>, vfs: &Vfs, api: &'a Api<'a>, folder: &'a str) -> Res<'a, Flake<'a>> {
        let function = declared::outputs(ev, folder)?;
        let graph = Graph::new(ev, vfs, folder);
        // Inputs refer to each other, so all exist before any is given its own.
        let mut values: BTreeMap<&[String], (Thunk<'a>, &'a OnceCell<&'a [Attr<'a>]>)> = BTreeMap::new();
        let (library, mut library_value) = (library(&graph), None);
        for (path, input) in &graph.inputs {
            let value = ev.alloc(InputValue::new(ev, path, input));
            let thunk = ev.locked_input(ev.lazy(move |ev| value.evaluate(ev, api)), || graph.identity(path));
            values.insert(path, (thunk, &value.inputs));
            library_value =
                library_value.or(library.as_ref().filter(|it| it.1 == *path).map(|it| (it.0, value)));
        }

        let nixpkgs = graph.inputs.iter().filter(|(_, input)| matches!(input.role, Role::Nixpkgs));
        let best = nixpkgs.min_by_key(|(path, it)| (it.tree.is_none(), path.len(), **path != ["nixpkgs"]));
        if let Some((path, input)) = best {
            let nixpkgs = ev.alloc(InputValue::new(ev, path, input));
            ev.set_real_lib(ev.lazy(move |ev| nixpkgs.real_lib(ev)));
        }

        let inputs: &OnceCell<&[Attr<'a>]> = ev.alloc(OnceCell::new());
        let arguments: &OnceCell<Thunk<'a>> = ev.alloc(OnceCell::new());
        let outputs =
            ev.lazy(move |ev| ev.call(function, *arguments.get().unwrap_or(&ev.null()), function.span));
        let own = ev.lazy(move |ev| {
            let outputs = ev.or_open_attrs(ev.force(outputs), function.span)?;
            let about = [
                Attr::new("outPath", ev.ready(Kind::Path(folder))),
                Attr::new("inputs", *arguments.get().unwrap_or(&ev.null())),
            ];
            let rest = ev.unknown(Cause::Outside("an attribute of the flake itself"), Span::NONE);
            // What leaves the outputs open may have the rest too, and says more.
            let rest = outputs.open.unwrap_or(rest);
            Ok(ev.new_attrs(about.into_iter().chain(outputs.entries.iter().copied()), Some(rest)))
        });
        values.insert(&[], (own, inputs));

        for (path, (_, inputs)) in &values {
            let attr = |(name, target): (&str, InputPath)| {
                let absent = || {
                    let why = ev.unknown(Cause::AbsentInput(ev.alloc_str(&target.join("/"))), Span::NONE);
                    ev.stopped(Stop::Unknown(why))
                };
                Attr::new(ev.alloc_str(name), values.get(&*target).map_or_else(absent, |(value, _)| *value))
            };
            inputs.get_or_init(|| ev.alloc_slice(graph.inputs_of(path).map(attr).collect::<Vec<_>>()));
        }
        let given = inputs.get().into_iter().flat_map(|inputs| inputs.iter().copied());
        let given = ev.new_attrs(given.chain([Attr::new("self", own)]), None);
        arguments.get_or_init(|| ev.ready(given));
        Ok(Flake {
            inputs: ev.as_attrs(given, Span::NONE)?,
            outputs,
            library: library_value.map(|(name, value)| (ev.alloc_str(name), value.library(ev))),
            failure: graph.problem.and_then(|problem| match ev.fail(problem) {
                Stop::Failed(failure) => Some(failure),
                _ => None,
            }),
        })
    }
}

/// The flake's own nix-nomad, or else that of an input that is on disk.
fn library(graph: &Graph) -> Option<(&str, InputPath)> {
    let as_library = |name, path: &InputPath| match graph.inputs.get(path)?.role {
        Role::NixNomad(_, certainty) => Some((name, path.clone(), certainty)),
        _ => None,
    };
    let own = graph.inputs_of(&[]).filter_map(|(name, path)| as_library(name, &path));
    let own = Vec::from_iter(own).into_iter().rev().max_by_key(|(.., certainty)| *certainty);
    let is_on_disk = |path: &InputPath| graph.inputs.get(&path[..1]).is_some_and(|it| it.tree.is_some());
    let brought =
        || graph.inputs.keys().filter(|it| is_on_disk(it)).find_map(|path| as_library(&path[0], path));
    own.or_else(brought).map(|(name, path, _)| (name, path))
}

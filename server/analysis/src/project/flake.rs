//! A flake's inputs and outputs, with stand-ins for the inputs whose behaviour is known.

use std::cell::OnceCell;

use nix::{
    Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Stop, Thunk, Value},
};
use serde_json::Value as Json;

use super::{api::Api, inputs::InputUrl, models::model};
use crate::base::flavor::Pin;

#[derive(Clone, Copy)]
pub(super) struct Flake<'a> {
    /// What `outputs` is called with, `self` included.
    pub(super) inputs: &'a Attrs<'a>,
    pub(super) outputs: Thunk<'a>,
    /// The input that is nix-nomad, if one is.
    pub(super) library: Option<(&'a str, Pin)>,
}

impl<'a> Flake<'a> {
    pub(super) fn load(ev: &Eval<'a>, api: &'a Api<'a>, folder: &'a str) -> Res<'a, Flake<'a>> {
        let path = |name| ev.alloc_str(&crate::base::files::path::join(folder, name));
        let flake = ev.import(path("flake.nix"), Span::NONE)?;
        let function = ev.force(ev.attribute(flake, "outputs", flake.span)?)?;
        let declared = ev.attribute(flake, "inputs", flake.span).and_then(|inputs| ev.attrs(inputs)).ok();
        let lock = ev
            .files
            .read(path("flake.lock"))
            .ok()
            .and_then(|lock| serde_json::from_str(&lock.text).ok())
            .unwrap_or(Json::Null);

        let all_inputs: &OnceCell<Value<'a>> = ev.alloc(OnceCell::new());
        let inputs = ev.lazy(move |_| Ok(all_inputs.get().copied().unwrap_or(Value::NULL)));
        let outputs = ev.lazy(move |ev| ev.call(function, inputs, function.span));
        let own = ev.lazy(move |ev| {
            let outputs = ev.or_open_attrs(ev.force(outputs), function.span)?;
            let about = [Attr::new("outPath", ev.ready(Kind::Path(folder))), Attr::new("inputs", inputs)];
            let rest = ev.unknown(Cause::Outside("an attribute of the flake itself"), Span::NONE);
            Ok(ev.new_attrs(about.into_iter().chain(outputs.entries.iter().copied()), Some(rest)))
        });

        let formals = if let Kind::Lambda(lambda, _) = function.kind { lambda.formals() } else { &[] };
        let names =
            declared.into_iter().flat_map(Attrs::names).chain(formals.iter().map(|formal| &*formal.name));
        let origins: Vec<_> = names.map(|name| (name, InputUrl::of(ev, name, declared, &lock))).collect();
        let libraries = origins.iter().filter(|(name, origin)| origin.kind(name) == Some("nix-nomad"));
        let library = libraries.rev().max_by_key(|(name, origin)| origin.certainty(name));
        let mut entries = vec![Attr::new("self", own)];
        for (name, origin) in &origins {
            let pin = origin.pin();
            let known = origin.kind(name).map(|kind| match kind {
                "nix-nomad" => ev.lazy(move |ev| Ok(api.input(ev, pin))),
                _ => model(ev, kind),
            });
            let locked = || super::locked::identity(&lock, name);
            entries.push(Attr::new(name, ev.locked_input(input(ev, name, known), locked)));
        }
        let inputs = *all_inputs.get_or_init(|| ev.new_attrs(entries, None));
        Ok(Flake {
            inputs: ev.as_attrs(inputs, Span::NONE)?,
            outputs,
            library: library.map(|(name, origin)| (*name, origin.pin())),
        })
    }
}

/// The input `name`, of which at most the attributes in `known` are known.
fn input<'a>(ev: &Eval<'a>, name: &'a str, known: Option<Thunk<'a>>) -> Thunk<'a> {
    ev.lazy(move |ev| {
        let rest = ev.unknown(Cause::Input(name), Span::NONE);
        let known = ev.attrs(known.ok_or(Stop::Unknown(rest))?)?;
        Ok(ev.new_attrs(known.entries.iter().copied(), Some(rest)))
    })
}

//! A flake's inputs and outputs, with stand-ins for the inputs whose behaviour is known.

use std::{
    cell::OnceCell,
    sync::{Arc, LazyLock},
};

use nix::{
    FileId, Source, Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Thunk, Value},
};
use serde_json::Value as Json;

use super::{api::Api, flavor::Pin};

static MODELS: LazyLock<Source> = LazyLock::new(|| {
    Source::new(FileId::BUILTIN, Arc::from("/models.nix"), include_str!("models.nix").to_owned())
});

/// The stand-in that `models.nix` has under `name`.
pub(super) fn model<'a>(ev: &Eval<'a>, name: &'static str) -> Thunk<'a> {
    ev.lazy(move |ev| {
        let root = MODELS.lowered().root.as_ref().map_err(|problem| ev.fail(problem.clone()))?;
        let partial = ev.native(2, |ev, call| {
            let rest = ev.unknown(Cause::Outside(ev.text(call.args[0])?), Span::NONE);
            Ok(ev.new_attrs(ev.attrs(call.args[1])?.entries.iter().copied(), Some(rest)))
        });
        let arguments = ev.ready(ev.record([("lib", ev.lib()), ("partial", ev.ready(partial))]));
        let models = ev.apply(ev.delay(root, ev.root_env()), &[arguments], Span::NONE)?;
        ev.force(ev.attribute(models, name, Span::NONE)?)
    })
}

#[derive(Clone, Copy)]
pub(super) struct Flake<'a> {
    /// What `outputs` is called with, `self` included.
    pub(super) inputs: &'a Attrs<'a>,
    pub(super) outputs: Thunk<'a>,
    pub(super) pin: Pin,
}

impl<'a> Flake<'a> {
    pub(super) fn load(ev: &Eval<'a>, api: &'a Api<'a>, folder: &'a str) -> Res<'a, Flake<'a>> {
        let path = |name| ev.alloc_str(&crate::disk::join(folder, name));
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
        let (mut entries, mut flake_pin) = (vec![Attr::new("self", own)], Pin::None);
        for name in names {
            let origin = Origin::of(ev, name, declared, &lock);
            let known = match origin.kind(name) {
                Some("nix-nomad") => {
                    let pin = origin.pin();
                    flake_pin = pin;
                    ev.lazy(move |ev| Ok(api.input(ev, pin)))
                }
                Some(kind) => model(ev, kind),
                None => {
                    entries.push(Attr::new(
                        name,
                        ev.lazy(move |ev| Err(ev.outside(&format!("the flake input `{name}`"), Span::NONE))),
                    ));
                    continue;
                }
            };
            entries.push(Attr::new(
                name,
                ev.lazy(move |ev| {
                    let rest = ev.unknown(
                        Cause::Outside(ev.alloc_str(&format!("the flake input `{name}`"))),
                        Span::NONE,
                    );
                    Ok(ev.new_attrs(ev.attrs(known)?.entries.iter().copied(), Some(rest)))
                }),
            ));
        }
        let inputs = *all_inputs.get_or_init(|| ev.new_attrs(entries, None));
        Ok(Flake { inputs: ev.as_attrs(inputs, Span::NONE)?, outputs, pin: flake_pin })
    }
}

/// Where an input comes from.
struct Origin {
    /// Its URL, owner, repository and revision as the flake and its lock file give them, joined by `/`.
    text: String,
    locked_revision: Option<String>,
}

impl Origin {
    fn of<'a>(ev: &Eval<'a>, name: &str, declared: Option<&Attrs<'a>>, lock: &Json) -> Origin {
        const PARTS: [&str; 5] = ["url", "owner", "repo", "follows", "rev"];
        let written = declared.and_then(|inputs| ev.field(inputs, name).ok()??.as_attrs());
        let node = lock["nodes"][lock["root"].as_str().unwrap_or("root")]["inputs"][name].as_str();
        let locked = node.map_or(&Json::Null, |node| &lock["nodes"][node]["locked"]);
        let written = PARTS.iter().filter_map(|part| ev.field(written?, part).ok()??.as_text());
        let parts: Vec<&str> = written
            .map(|text| -> &str { text })
            .chain(PARTS.iter().filter_map(|part| locked[part].as_str()))
            .collect();
        Origin {
            text: parts.join("/").to_lowercase(),
            locked_revision: locked["rev"].as_str().map(str::to_owned),
        }
    }

    fn kind(&self, name: &str) -> Option<&'static str> {
        if name.contains("nix-nomad") && self.text.contains("nomad") || matches!(self.pin(), Pin::Known(_)) {
            return Some("nix-nomad");
        }
        let text = if self.text.is_empty() { name } else { &self.text };
        let is_named = |kind: &&str| {
            text.split([':', '/', '?'])
                .any(|part| part.trim_end_matches(".git").trim_end_matches(".lib") == *kind)
        };
        ["nix-nomad", "nixpkgs", "flake-utils", "flake-parts"].into_iter().find(is_named)
    }

    fn pin(&self) -> Pin {
        let in_url = || {
            self.text
                .split(['/', '=', '&', '?'])
                .find(|part| part.len() >= 7 && part.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        match self.locked_revision.as_deref().or_else(in_url) {
            Some(revision) => schema::revision(revision).map_or(Pin::Unrecognised, Pin::Known),
            None if self.text.contains("tristanpemble") => Pin::None,
            None => Pin::Unrecognised,
        }
    }
}

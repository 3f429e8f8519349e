//! Loads the stand-ins for nixpkgs and for other flake inputs, which are written in Nix.

use std::sync::{Arc, LazyLock};

use nix::{
    FileId, Source, Span,
    eval::{Attrs, Cause, Eval, Format, Res, Stop, Thunk},
};

static MODELS: LazyLock<Source> = LazyLock::new(|| built_in(include_str!("models.nix")));
static FLAKE_PARTS: LazyLock<Source> = LazyLock::new(|| built_in(include_str!("flake_parts.nix")));
static BUILDERS: LazyLock<Source> = LazyLock::new(|| built_in(include_str!("builders.nix")));
static FORMATS: LazyLock<Source> = LazyLock::new(|| built_in(include_str!("formats.nix")));

/// The stand-in that `models.nix` has under `name`.
pub(super) fn model<'a>(ev: &Eval<'a>, name: &'static str) -> Thunk<'a> {
    ev.lazy(move |ev| ev.force(ev.attribute(load(ev, &MODELS)?, name, Span::NONE)?))
}

/// Tells the stand-ins how new nixpkgs can be. Any of a flake's `inputs` may bring one along, no newer than itself.
pub(super) fn date_nixpkgs<'a>(ev: &Eval<'a>, inputs: &'a Attrs<'a>) {
    ev.nixpkgs_date.set(Some(ev.lazy(move |ev| {
        let mut newest = None;
        for input in inputs.entries.iter().filter(|input| input.name != "self") {
            let date = ev.attribute(ev.force(input.value)?, "lastModified", Span::NONE)?;
            newest = newest.max(Some(ev.int(date)?));
        }
        Ok(newest.unwrap_or(i64::MAX).into())
    })));
}

pub(super) fn built_in(text: &str) -> Source {
    Source::new(FileId::BUILTIN, Arc::from("/models.nix"), text.to_owned())
}

/// Calls the function in `source` with what the stand-ins cannot write in Nix.
pub(super) fn load<'a>(ev: &Eval<'a>, source: &'static Source) -> Res<'a> {
    let root = source.lowered().root.as_ref().map_err(|problem| ev.fail(problem.clone()))?;
    let partial = ev.native(2, |ev, call| {
        let rest = ev.unknown(Cause::Outside(ev.text(call.args[0])?), Span::NONE);
        Ok(ev.new_attrs(ev.attrs(call.args[1])?.entries.iter().copied(), Some(rest)))
    });
    // As much of a set or a list as is known, which is nothing if it fails.
    let known_attrs = ev.native(1, |ev, call| {
        let known = unless_limit(ev.attrs(call.args[0]))?;
        Ok(ev.new_attrs(known.iter().flat_map(|attrs| attrs.entries).copied(), None))
    });
    let known_items = ev.native(1, |ev, call| {
        let known = unless_limit(ev.list(call.args[0]))?;
        Ok(ev.new_list(known.iter().flat_map(|list| list.items).copied(), None))
    });
    let pass_to_builder = ev.native(1, |ev, call| ev.pass_to_builder(call.args[0]).map(|()| true.into()));
    let holding = ev.native(2, |ev, call| {
        let path = ev.unknown(Cause::Outside("`pkgs`"), Span::NONE);
        Ok(match unless_limit(ev.text(call.args[0]))? {
            Some(destination) => ev.built_path(path, destination, call.args[1]),
            None => ev.built_path(path, "", ev.stopped(Stop::Unknown(path))),
        })
    });
    let or_hole = ev.native(1, |ev, call| match ev.force(call.args[0]) {
        Err(Stop::Unknown(why)) => Ok(ev.unknown_string(why)),
        value => value,
    });
    let inexact = ev.native(2, |ev, call| ev.inexact(ev.force(call.args[1])?, ev.text(call.args[0])?));
    let text_as = |format| ev.ready(ev.native(1, move |ev, call| ev.generated_text(format, call.args[0])));
    let texts = [("json", Format::Json), ("toml", Format::Toml), ("yaml", Format::Yaml)];
    let arguments = ev.ready(ev.record([
        ("builders", ev.lazy(|ev| load(ev, &BUILDERS))),
        ("flakeParts", ev.lazy(|ev| load(ev, &FLAKE_PARTS))),
        ("formatsWith", ev.lazy(|ev| load(ev, &FORMATS))),
        ("holding", ev.ready(holding)),
        ("inexact", ev.ready(inexact)),
        ("knownAttrs", ev.ready(known_attrs)),
        ("knownItems", ev.ready(known_items)),
        ("lib", ev.lib()),
        ("orHole", ev.ready(or_hole)),
        ("partial", ev.ready(partial)),
        ("passToBuilder", ev.ready(pass_to_builder)),
        ("textAs", ev.ready(ev.record(texts.map(|(name, format)| (name, text_as(format)))))),
    ]));
    ev.apply(ev.delay(root, ev.root_env()), &[arguments], Span::NONE)
}

fn unless_limit<T>(result: Res<'_, T>) -> Res<'_, Option<T>> {
    match result {
        Err(limit @ Stop::Limit(..)) => Err(limit),
        result => Ok(result.ok()),
    }
}

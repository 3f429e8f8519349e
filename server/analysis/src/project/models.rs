//! Loads `models.nix`, the stand-ins for nixpkgs and for other flake inputs.

use std::sync::{Arc, LazyLock};

use nix::{
    FileId, Source, Span,
    eval::{Cause, Eval, Thunk},
};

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
        let is_known = ev.native(1, |ev, call| Ok(ev.force(call.args[0]).is_ok().into()));
        let arguments = ev.ready(ev.record([
            ("isKnown", ev.ready(is_known)),
            ("lib", ev.lib()),
            ("partial", ev.ready(partial)),
        ]));
        let models = ev.apply(ev.delay(root, ev.root_env()), &[arguments], Span::NONE)?;
        ev.force(ev.attribute(models, name, Span::NONE)?)
    })
}

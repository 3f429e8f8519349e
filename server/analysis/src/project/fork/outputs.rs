//! A fork's flake outputs, with native entry points.

use std::cell::OnceCell;

use nix::{
    Fault, Span,
    eval::{Attr, Attrs, Eval, Kind, Res, Thunk},
};

use super::{Fork, additions::extended};
use crate::project::api::EntryPoint;

/// Outputs that stay unknown: they are built, or lead past the native entry points to the fork's own.
const UNEVALUATED: [&str; 7] =
    ["apps", "checks", "devShells", "legacyPackages", "nomadConfigurations", "overlays", "packages"];

impl<'a> Fork<'a> {
    /// The input's `native` attributes with the fork's outputs, which get the result as `self`.
    pub(in crate::project) fn outputs(&'a self, ev: &Eval<'a>, native: Attrs<'a>) -> Res<'a> {
        let whole: &OnceCell<Thunk<'a>> = ev.alloc(OnceCell::new());
        ev.force(*whole.get_or_init(|| {
            ev.lazy(move |ev| {
                let written = self.written(ev, *whole.get().unwrap_or(&ev.null()))?;
                let lib = ev.lazy(move |ev| lib(ev, native, written));
                let kept = written.entries.iter().filter(|output| !UNEVALUATED.contains(&output.name));
                let all =
                    [Attr::new("lib", lib)].into_iter().chain(native.entries.iter().chain(kept).copied());
                let misplaced = EntryPoint::misplaced(ev).filter(|_| written.open.is_none());
                Ok(ev.new_attrs(Vec::from_iter(all.chain(misplaced)), native.open))
            })
        }))
    }

    fn written(&self, ev: &Eval<'a>, own: Thunk<'a>) -> Res<'a, Attrs<'a>> {
        let inputs = ev.new_attrs(self.code.inputs.iter().copied().chain([Attr::new("self", own)]), None);
        ev.or_open_attrs(ev.call(self.code.outputs, ev.ready(inputs), Span::NONE), Span::NONE)
    }

    /// Whether its entry points of `entry_point`'s dialect surely take no argument that nix-nomad's do not.
    pub(in crate::project) fn takes_no_more(&self, ev: &Eval<'a>, entry_point: &EntryPoint) -> bool {
        let pattern = || {
            let name = self.survey(entry_point.dialect)?.entry_point.name;
            let own = ev.stopped(ev.outside("the flake of nix-nomad", Span::NONE));
            let lib = ev.attrs(self.written(ev, own).ok()?.get("lib")?.value).ok()?;
            let Kind::Lambda(function, _) = ev.field(lib, name).ok()??.kind else { return None };
            function.pattern.as_ref()
        };
        pattern().is_some_and(|it| {
            !it.ellipsis && it.formals.iter().all(|formal| entry_point.parameters.contains(&&*formal.name))
        })
    }
}

fn lib<'a>(ev: &Eval<'a>, native: Attrs<'a>, outputs: Attrs<'a>) -> Res<'a> {
    let of = |set: Attrs<'a>| ev.attrs(ev.attribute(Kind::Attrs(ev.alloc(set)).into(), "lib", Span::NONE)?);
    let (native, written) = (of(native)?, of(outputs)?);
    let instead = written.names().filter(|name| EntryPoint::named(name).is_some()).last();
    let member = |attr: &Attr<'a>| match (written.lookup(attr.name), instead) {
        (Ok(None), Some(instead)) if EntryPoint::named(attr.name).is_some() => {
            let message =
                format!("this nix-nomad has no `{}`; call `{instead}`, or use another revision", attr.name);
            Attr::new(attr.name, ev.stopped(ev.error(Fault::MissingAttribute, Span::NONE, message)))
        }
        _ => *attr,
    };
    let members = Vec::from_iter(native.entries.iter().map(member));
    Ok(ev.new_attrs(extended(ev, &members, written, 1), written.open))
}

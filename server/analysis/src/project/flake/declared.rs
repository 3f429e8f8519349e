//! The inputs that a `flake.nix` declares.

use nix::{
    Span,
    eval::{Attr, Attrs, Eval, Kind, Res, Value},
};

use super::reference::Reference;
use crate::base::files::path::join;

pub(super) struct Declared<'a> {
    pub(super) name: &'a str,
    pub(super) key: Span,
    pub(super) reference: Option<Reference>,
    pub(super) follows: Option<&'a str>,
    pub(super) is_flake: bool,
    /// What it says about the input's own inputs.
    pub(super) inputs: Vec<Declared<'a>>,
}

/// The `outputs` of the flake in `folder`.
pub(super) fn outputs<'a>(ev: &Eval<'a>, folder: &str) -> Res<'a> {
    let flake = load(ev, folder)?;
    ev.force(ev.attribute(flake, "outputs", flake.span)?)
}

fn load<'a>(ev: &Eval<'a>, folder: &str) -> Res<'a> {
    ev.import(ev.alloc_str(&join(folder, "flake.nix")), Span::NONE)
}

/// Those under `inputs`, then those that only `outputs` names, which come from the registry.
pub(super) fn inputs<'a>(ev: &Eval<'a>, folder: &str) -> Vec<Declared<'a>> {
    let mut all = load(ev, folder).ok().and_then(Value::as_attrs).map_or(Vec::new(), |it| listed(ev, it));
    if let Ok(Value { kind: Kind::Lambda(lambda, _), span }) = outputs(ev, folder) {
        for name in lambda.formals().iter().map(|formal| &*formal.name) {
            if name != "self" && all.iter().all(|input| input.name != name) {
                all.push(Declared::plain(name, span));
            }
        }
    }
    all
}

fn listed<'a>(ev: &Eval<'a>, owner: &Attrs<'a>) -> Vec<Declared<'a>> {
    let inputs = ev.nested(Span::NONE, || {
        let inputs = ev.field(owner, "inputs")?.and_then(Value::as_attrs).map_or(&[][..], |it| it.entries);
        Ok(inputs.iter().filter(|it| it.name != "self").map(|it| Declared::read(ev, it)).collect())
    });
    inputs.unwrap_or_default()
}

impl<'a> Declared<'a> {
    fn plain(name: &'a str, key: Span) -> Declared<'a> {
        Declared { name, key, reference: None, follows: None, is_flake: true, inputs: Vec::new() }
    }

    fn read(ev: &Eval<'a>, input: &Attr<'a>) -> Declared<'a> {
        let mut declared = Declared::plain(input.name, input.key);
        let Ok(attrs) = ev.attrs(input.value) else { return declared };
        let value = |name| ev.field(attrs, name).ok().flatten();
        let text = |name| match value(name)?.kind {
            Kind::Path(path) => Some(path),
            _ => value(name)?.as_text(),
        };
        declared.reference = match text("type") {
            Some(_) => Some(Reference::default()),
            None => text("url").map(Reference::parse),
        };
        if let Some(reference) = &mut declared.reference {
            let parts = attrs.names().filter(|name| *name != "url" || text("type").is_some());
            parts.for_each(|name| _ = text(name).inspect(|text| reference.set(name, text)));
        }
        declared.follows = text("follows");
        declared.is_flake = !matches!(value("flake"), Some(Value { kind: Kind::False, .. }));
        declared.inputs = listed(ev, attrs);
        declared
    }
}

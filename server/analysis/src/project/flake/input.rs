//! The value that a flake gets for one of its inputs.

use std::cell::OnceCell;

use nix::{
    Span,
    eval::{Attr, Attrs, Cause, Eval, Kind, Res, Stop, Str, Thunk},
};

use super::{declared, graph::Input, role::Role};
use crate::{
    base::flavor::Pin,
    project::{
        api::{Api, Library},
        fork::Fork,
        models::model,
    },
};

/// What Nix tells of a tree beside its path, depending on how it is fetched.
const SOURCE_INFO: [&str; 7] =
    ["lastModified", "lastModifiedDate", "narHash", "rev", "revCount", "shortRev", "submodules"];

pub(super) struct InputValue<'a> {
    /// As `--override-input` takes it.
    name: &'a str,
    role: Role,
    is_flake: bool,
    /// `None` if it is not on disk.
    folder: Option<&'a str>,
    /// The path of its whole tree, and whether Nix has that very path.
    tree: (&'a str, bool),
    source_info: &'a [Attr<'a>],
    pub(super) inputs: OnceCell<&'a [Attr<'a>]>,
    is_locked: bool,
    fork: OnceCell<Option<&'a Fork<'a>>>,
}

impl<'a> InputValue<'a> {
    pub(super) fn new(ev: &Eval<'a>, path: &[String], input: &Input) -> InputValue<'a> {
        let name = ev.alloc_str(&path.join("/"));
        let unknown = ev.stopped(Stop::Unknown(ev.unknown(Cause::Input(name), Span::NONE)));
        let text = |text: Option<&str>| text.map(|text| ev.ready(ev.new_string(text)));
        let field = |field| match (&input.locked, field) {
            (Some(locked), "lastModified") => locked.last_modified.map(|it| ev.ready(it)),
            (Some(locked), "narHash") => text(locked.nar_hash.as_deref()),
            (Some(locked), "rev") => text(locked.rev.as_deref()),
            (Some(locked), "revCount") => locked.rev_count.map(|it| ev.ready(it)),
            (Some(locked), "shortRev") => text(locked.rev.as_ref().and_then(|rev| rev.get(..7))),
            (None, _) if input.tree.is_none() => None,
            _ => Some(unknown),
        };
        let source_info = SOURCE_INFO.into_iter().filter_map(|name| Some(Attr::new(name, field(name)?)));
        InputValue {
            name,
            role: input.role,
            is_flake: input.is_flake,
            folder: input.folder.as_ref().map(|folder| ev.alloc_str(folder)),
            tree: input.tree.as_ref().map(|it| (ev.alloc_str(&it.path), it.is_exact)).unwrap_or_default(),
            source_info: ev.alloc_slice(source_info.collect::<Vec<_>>()),
            inputs: OnceCell::new(),
            is_locked: input.locked.is_some(),
            fork: OnceCell::new(),
        }
    }

    pub(super) fn evaluate(&'a self, ev: &Eval<'a>, api: &'a Api<'a>) -> Res<'a> {
        let known = match (self.role, self.folder) {
            (Role::NixNomad(..), _) => Some(ev.ready(api.input(ev, self.library(ev)))),
            (Role::Nixpkgs, _) => Some(model(ev, "nixpkgs")),
            (Role::FlakeParts, _) => Some(model(ev, "flake-parts")),
            (Role::FlakeUtils, Some(folder)) if self.has_all_inputs(ev) => return self.on_disk(ev, folder),
            (Role::FlakeUtils, _) => Some(model(ev, "flake-utils")),
            (Role::Other, Some(folder)) => return self.on_disk(ev, folder),
            (Role::Other, None) => None,
        };
        let cause = if known.is_some() { Cause::Input(self.name) } else { Cause::AbsentInput(self.name) };
        // Without a lock, not even its kind of tree is known.
        if known.is_none() && self.source_info.is_empty() {
            return Err(Stop::Unknown(ev.unknown(cause, Span::NONE)));
        }
        let known = known.map(|known| ev.attrs(known)).transpose()?.map_or(&[][..], |it| it.entries);
        let value =
            ev.new_attrs(known.iter().chain(self.source_info).copied(), Some(ev.unknown(cause, Span::NONE)));
        match self.library(ev).fork {
            Some(fork) => fork.outputs(ev, *ev.as_attrs(value, Span::NONE)?),
            None => Ok(value),
        }
    }

    /// Which nix-nomad this is. Its files decide, unless it is a known revision or not on disk.
    pub(super) fn library(&self, ev: &Eval<'a>) -> Library<'a> {
        match (self.role, self.folder) {
            (Role::NixNomad(pin, _), Some(folder)) if !(self.is_locked && matches!(pin, Pin::Known(_))) => {
                if self.fork.get().is_none() {
                    let outputs = declared::outputs(ev, folder).ok();
                    let inputs = ev.alloc_slice(self.inputs());
                    _ = self.fork.set(outputs.and_then(|outputs| Fork::read(ev, folder, outputs, inputs)));
                }
                Library { pin: Pin::Unrecognised, fork: self.fork.get().copied().flatten() }
            }
            (Role::NixNomad(pin, _), _) => pin.into(),
            _ => Library::default(),
        }
    }

    /// The `lib` of this, which is nixpkgs.
    pub(super) fn real_lib(&self, ev: &Eval<'a>) -> Res<'a> {
        let absent = || Stop::Unknown(ev.unknown(Cause::AbsentInput(self.name), Span::NONE));
        let path = ev.alloc_str(&format!("{}/lib", self.folder.ok_or_else(absent)?));
        // That it cannot be loaded is no fault of the jobs.
        ev.import(path, Span::NONE).map_err(|stop| match stop {
            Stop::Failed(_) => Stop::Unknown(ev.unknown(Cause::Input(self.name), Span::NONE)),
            stop => stop,
        })
    }

    fn inputs(&self) -> impl Iterator<Item = Attr<'a>> + use<'a> {
        self.inputs.get().copied().unwrap_or_default().iter().copied()
    }

    fn has_all_inputs(&self, ev: &Eval<'a>) -> bool {
        self.inputs().all(|input| ev.attrs(input.value).is_ok_and(|it| it.open.is_none()))
    }

    fn on_disk(&'a self, ev: &Eval<'a>, folder: &'a str) -> Res<'a> {
        let (tree, is_exact) = self.tree;
        let unknown = (!is_exact).then(|| ev.unknown(Cause::StorePath, Span::NONE));
        let out_path =
            |text| Attr::new("outPath", ev.ready(Kind::Str(ev.alloc(Str { text, unknown, runs: &[] }))));
        let source_info = || self.source_info.iter().copied();
        let whole_tree = ev.ready(ev.new_attrs(source_info().chain([out_path(tree)]), None));
        let source =
            ev.alloc_slice(source_info().chain([out_path(folder), Attr::new("sourceInfo", whole_tree)]));
        if !self.is_flake {
            return Ok(ev.new_attrs(source.iter().copied(), None));
        }
        let whole: &OnceCell<Thunk<'a>> = ev.alloc(OnceCell::new());
        let own = *whole.get_or_init(|| {
            ev.lazy(move |ev| self.flake(ev, folder, source, *whole.get().unwrap_or(&ev.null())))
        });
        ev.force(own)
    }

    /// Calls the flake's `outputs`. `own` is the result, which they get as `self`.
    fn flake(&self, ev: &Eval<'a>, folder: &'a str, source: &[Attr<'a>], own: Thunk<'a>) -> Res<'a> {
        let function = declared::outputs(ev, folder)?;
        let arguments = ev.new_attrs(self.inputs().chain([Attr::new("self", own)]), None);
        let outputs = ev.lazy(move |ev| ev.call(function, ev.ready(arguments), function.span));
        let about = [
            Attr::new("_type", ev.ready(ev.borrowed_string("flake"))),
            Attr::new("inputs", ev.ready(ev.new_attrs(self.inputs(), None))),
            Attr::new("outputs", outputs),
        ];
        let Attrs { entries, open } = ev.or_open_attrs(ev.force(outputs), function.span)?;
        Ok(ev.new_attrs(about.iter().chain(source).chain(entries).copied(), open))
    }
}

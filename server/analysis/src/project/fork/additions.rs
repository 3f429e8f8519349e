//! What a fork adds to one configuration.

use nix::{
    Span,
    eval::{Attr, Attrs, Eval, Res, Stop, Thunk},
    modules::Configuration,
};
use schema::{Block, Change, ChangeKind, Dialect, Schema};

use super::{Code, Fork, Survey};
use crate::{job::time, project::configurations::attrs};

/// How deep a fork may add to a set that nix-nomad has too, as in `lib.time.month`.
const DEPTH: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct Additions<'a> {
    code: Code<'a>,
    survey: Survey<'a>,
    /// Those before and after the user's.
    modules: [&'a [Thunk<'a>]; 2],
    special_args: &'a [Attr<'a>],
}

impl<'a> Fork<'a> {
    /// What it adds when an entry point of that dialect is called with `arguments`.
    pub(in crate::project) fn additions(
        &self,
        ev: &Eval<'a>,
        entry_points: Dialect,
        arguments: Option<Thunk<'a>>,
        pkgs: Thunk<'a>,
    ) -> Option<&'a Additions<'a>> {
        let survey = self.survey(entry_points)?;
        let given = arguments.and_then(|given| ev.attrs(given).ok()).map_or(&[][..], |it| it.entries);
        // The jobs of a faulty call are still checked.
        let entered =
            [given, &[]].into_iter().find_map(|it| self.code.enter(ev, survey.entry_point, it, pkgs))?;
        let modules = entered.modules.map(|modules| ev.alloc_slice(modules));
        Some(ev.alloc(Additions { code: self.code, survey, modules, special_args: entered.special_args }))
    }
}

impl<'a> Additions<'a> {
    /// The `users` modules among the fork's, which declare what `schema` leaves to them.
    pub(crate) fn around(
        &self,
        ev: &Eval<'a>,
        schema: &'static Schema,
        users: &[Thunk<'a>],
    ) -> Vec<Thunk<'a>> {
        let blocks =
            schema.blocks().iter().filter_map(|block| Some((block.name, self.own_options(ev, block)?)));
        let settings = ev.ready(ev.record([
            ("blocks", ev.ready(ev.record(Vec::from_iter(blocks)))),
            ("native", strings(ev, schema.blocks().iter().map(|block| block.name))),
            ("root", ev.ready(ev.borrowed_string(self.survey.flavor.dialect.root()))),
            ("time", time(ev)),
        ]));
        let code = self.code;
        let load = |&module| ev.lazy(move |ev| code.call(ev, "beside", &[settings, module]));
        let [before, after] = self.modules;
        before.iter().map(load).chain(users.iter().copied()).chain(after.iter().map(load)).collect()
    }

    /// `None` if all of `block` is native.
    fn own_options(&self, ev: &Eval<'a>, block: &Block) -> Option<Thunk<'a>> {
        let flavor = self.survey.flavor;
        let declared =
            flavor.changes.iter().filter(|it| it.block == block.name && it.kind != ChangeKind::Removed);
        // Where the file and the generator may disagree on one of Nomad's options, any value passes.
        let stock = flavor.nearest.block_named(block.name).filter(|_| flavor.builds_options);
        let (loose, own): (Vec<&Change>, Vec<_>) =
            declared.partition(|change| stock.is_some_and(|stock| stock.field(&change.option).is_some()));
        let is_needed = loose.len() + own.len() > 0 || self.survey.blocks_with_more.contains(&block.name);
        let names = |changes: Vec<&'static Change>| strings(ev, changes.into_iter().map(|it| &*it.option));
        is_needed.then(|| ev.ready(ev.record([("loose", names(loose)), ("own", names(own))])))
    }

    /// The `native` special arguments, with what the fork adds to them.
    pub(in crate::project) fn special_args(&self, ev: &Eval<'a>, native: &[Attr<'a>]) -> Vec<Attr<'a>> {
        // Only what the user passes counts as written.
        let added = self
            .special_args
            .iter()
            .map(|it| if it.key.is_own() { *it } else { Attr::new(it.name, it.value) });
        extended(ev, native, &attrs(ev, added, None), DEPTH)
    }

    /// What the fork's modules make of the job `name`.
    pub(crate) fn json(&self, ev: &Eval<'a>, configuration: Configuration<'a>, name: &str) -> Res<'a> {
        let path: &[&str] = match self.survey.entry_point.dialect {
            Dialect::Current => &["_nix-nomad", "jobs", name],
            Dialect::Legacy => &["nomad", "build", "apiJob", name],
        };
        path.iter().try_fold(configuration.config(ev)?, |set, name| {
            let attr = set.as_attrs().and_then(|set| set.get(name));
            ev.force(
                attr.ok_or_else(|| ev.outside("how the fork of nix-nomad writes jobs", Span::NONE))?.value,
            )
        })
    }
}

/// `native` with the names that only `added` has. The same is done to the sets in both, `depth` levels down.
pub(super) fn extended<'a>(
    ev: &Eval<'a>,
    native: &[Attr<'a>],
    added: &Attrs<'a>,
    depth: usize,
) -> Vec<Attr<'a>> {
    let extend = |own: &Attr<'a>| {
        let same = added.get(own.name).filter(|it| depth > 0 && !it.value.is_same(own.value));
        let Some(&Attr { value: other, .. }) = same else { return *own };
        let value = own.value;
        let both = ev.lazy(move |ev| {
            let value = ev.force(value)?;
            match (value.as_attrs(), ev.attrs(other)) {
                (_, Err(limit @ Stop::Limit(..))) => Err(limit),
                (Some(own), Ok(other)) => {
                    Ok(ev.new_attrs(extended(ev, own.entries, other, depth - 1), own.open))
                }
                _ => Ok(value),
            }
        });
        Attr { value: both, ..*own }
    };
    native.iter().map(extend).chain(added.entries.iter().copied()).collect()
}

fn strings<'a>(ev: &Eval<'a>, texts: impl Iterator<Item = &'a str>) -> Thunk<'a> {
    ev.ready(ev.new_list(Vec::from_iter(texts.map(|text| ev.ready(ev.borrowed_string(text)))), None))
}

//! The `options` argument, through which modules look at declarations and definitions.

use super::{
    Declared, Def, Instance, Level, OptionDeclaration,
    definitions::{Selection, select},
    instance::Declarations,
    library,
};
use crate::{
    Span,
    eval::{Attr, Cause, Eval, Res, Stop, Thunk, Unknown, Value},
};

/// What nixpkgs also says of an option.
const NOT_MODELLED: [&str; 3] = ["declarationPositions", "declarations", "options"];

pub(super) fn options<'a>(ev: &Eval<'a>, instance: &'a Instance<'a>) -> Res<'a> {
    Ok(ev.alloc(Group { instance, within: None, declarations: instance.declarations(ev)? }).value(ev))
}

/// A set of declarations. Its definitions are only reached on demand, since they may depend on it.
struct Group<'a> {
    instance: &'a Instance<'a>,
    /// The group that holds this one, and its name there.
    within: Option<(&'a Group<'a>, &'a str)>,
    declarations: Declarations<'a>,
}

impl<'a> Group<'a> {
    fn value(&'a self, ev: &Eval<'a>) -> Value<'a> {
        let (declarations, unseen) = self.declarations;
        let members = declarations.iter().map(|declaration| {
            let value = ev.lazy(move |ev| match declaration.resolve(ev)? {
                Declared::Option(option) => Ok(self.option(ev, declaration.name, option)),
                Declared::Group(inner, more) => {
                    let (within, declarations) = (Some((self, declaration.name)), (inner, unseen.or(more)));
                    Ok(ev.alloc(Group { within, declarations, ..*self }).value(ev))
                }
            });
            Attr { name: declaration.name, key: declaration.span(), value }
        });
        let internal = self
            .within
            .is_none()
            .then(|| Attr::new("_module", ev.stopped(Stop::Unknown(internal(ev, Span::NONE)))));
        ev.new_attrs(members.chain(internal), unseen)
    }

    fn option(&'a self, ev: &Eval<'a>, name: &'a str, option: &'a OptionDeclaration<'a>) -> Value<'a> {
        let default = option.fallback.value(ev, self.instance);
        // The definitions that count, and why there may be more.
        let selection = move |ev: &Eval<'a>| {
            let level = self.level(ev)?;
            let defs = level.zipped.named(name);
            let cx = level.enter(ev, name, defs);
            Ok((select(ev, cx, defs, default.map(Def::nameless))?, cx.open))
        };
        let exact = move |ev: &Eval<'a>| -> Res<'a, Selection<'a>> {
            let (selection, open) = selection(ev)?;
            selection.condition().or(open).map_or(Ok(selection), |why| Err(Stop::Unknown(why)))
        };
        let is_defined = ev.lazy(move |ev| {
            let is_certain = selection(ev)?.0.winners.iter().any(|def| def.condition.is_none());
            Ok((is_certain || default.is_some() || !exact(ev)?.is_undefined()).into())
        });
        let values = move |ev: &Eval<'a>| Ok(exact(ev)?.winners.iter().map(|def| def.value));
        let location = move |ev: &Eval<'a>| {
            let groups = std::iter::successors(self.within, |(outer, _)| outer.within);
            let mut path: Vec<_> = [name].into_iter().chain(groups.map(|(_, name)| name)).collect();
            path.reverse();
            self.instance.cx.location(ev, &path)
        };
        let show = ev.native(1, move |ev, _| library::call(ev, &["showOption"], &[location(ev)?]));
        let fields = [
            ("__toString", ev.ready(show)),
            ("_type", ev.ready(ev.borrowed_string("option"))),
            ("definitions", ev.lazy(move |ev| Ok(ev.new_list(values(ev)?, None)))),
            ("definitionsWithLocations", ev.lazy(move |ev| Ok(located(ev, values(ev)?)))),
            ("files", ev.lazy(move |ev| Ok(ev.new_list(values(ev)?.map(|_| file_name(ev)), None)))),
            ("highestPrio", ev.lazy(move |ev| Ok(exact(ev)?.priority.into()))),
            ("isDefined", is_defined),
            ("loc", ev.lazy(location)),
            ("type", ev.lazy(move |ev| option.ty.value(ev))),
            ("value", ev.lazy(move |ev| ev.force(ev.attribute(self.config(ev)?, name, Span::NONE)?))),
        ];
        let others = NOT_MODELLED.map(|name| (name, ev.stopped(Stop::Unknown(internal(ev, Span::NONE)))));
        let fields = fields.into_iter().chain(others).chain(default.map(|default| ("default", default)));
        let written = option.written.into_iter().flat_map(|written| written.entries).copied();
        let open = option.written.is_none().then(|| internal(ev, Span::NONE));
        ev.new_attrs(fields.map(|(name, value)| Attr::new(name, value)).chain(written), open)
    }

    fn level(&self, ev: &Eval<'a>) -> Res<'a, &'a Level<'a>> {
        let Some((outer, name)) = self.within else { return self.instance.top(ev) };
        let outer = ev.nested(Span::NONE, || outer.level(ev))?;
        outer.group(ev, outer.enter(ev, name, outer.zipped.named(name)), name, self.declarations)
    }

    fn config(&self, ev: &Eval<'a>) -> Res<'a> {
        let Some((outer, name)) = self.within else { return self.instance.config(ev) };
        ev.force(ev.attribute(ev.nested(Span::NONE, || outer.config(ev))?, name, Span::NONE)?)
    }
}

/// Definitions as nixpkgs passes them around, each with its file.
pub(super) fn located<'a>(ev: &Eval<'a>, values: impl Iterator<Item = Thunk<'a>>) -> Value<'a> {
    let file = file_name(ev);
    ev.new_list(values.map(|value| ev.ready(ev.record([("file", file), ("value", value)]))), None)
}

fn file_name<'a>(ev: &Eval<'a>) -> Thunk<'a> {
    ev.stopped(ev.outside("a module's file name", Span::NONE))
}

pub(super) fn internal<'a>(ev: &Eval<'a>, span: Span) -> &'a Unknown<'a> {
    ev.unknown(Cause::Outside("an internal of the module system"), span)
}

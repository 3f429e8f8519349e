//! The native functions of `lib.modules` and `lib.options`: the tagged sets that the module system decodes.

use crate::{
    Fault, Problem,
    eval::{
        Attr, Call, Eval, Res, Thunk,
        builtins::{Table, open_attrs},
    },
};

pub(super) const MODULES: Table = &[
    ("evalModules", 1, crate::modules::eval_modules),
    ("mergeDefinitions", 3, crate::modules::merge_definitions),
    ("mkAfter", 1, |ev, call| ranked(ev, "order", ev.ready(1500), call.args[0])),
    ("mkBefore", 1, |ev, call| ranked(ev, "order", ev.ready(500), call.args[0])),
    ("mkDefault", 1, |ev, call| ranked(ev, "override", ev.ready(1000), call.args[0])),
    ("mkForce", 1, |ev, call| ranked(ev, "override", ev.ready(50), call.args[0])),
    ("mkIf", 2, |ev, call| {
        Ok(ev.record([tag(ev, "if"), ("condition", call.args[0]), ("content", call.args[1])]))
    }),
    ("mkImageMediaOverride", 1, |ev, call| ranked(ev, "override", ev.ready(60), call.args[0])),
    ("mkMerge", 1, |ev, call| Ok(ev.record([tag(ev, "merge"), ("contents", call.args[0])]))),
    ("mkOptionDefault", 1, |ev, call| ranked(ev, "override", ev.ready(1500), call.args[0])),
    ("mkOrder", 2, |ev, call| ranked(ev, "order", call.args[0], call.args[1])),
    ("mkOverride", 2, |ev, call| ranked(ev, "override", call.args[0], call.args[1])),
    ("mkVMOverride", 1, |ev, call| ranked(ev, "override", ev.ready(10), call.args[0])),
];

pub(super) const OPTIONS: Table = &[("mkOption", 1, option)];

pub(crate) const OPTION_ARGUMENTS: [&str; 10] = [
    "apply",
    "default",
    "defaultText",
    "description",
    "example",
    "internal",
    "readOnly",
    "relatedPackages",
    "type",
    "visible",
];

fn tag<'a>(ev: &Eval<'a>, name: &'static str) -> (&'a str, Thunk<'a>) {
    ("_type", ev.ready(ev.borrowed_string(name)))
}

fn ranked<'a>(ev: &Eval<'a>, kind: &'static str, priority: Thunk<'a>, content: Thunk<'a>) -> Res<'a> {
    Ok(ev.record([tag(ev, kind), ("content", content), ("priority", priority)]))
}

fn option<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let given = open_attrs(ev, call.args[0])?;
    let is_wrong = |attr: &&Attr<'a>| !OPTION_ARGUMENTS.contains(&attr.name) && !ev.is_probed(attr.key);
    if let Some(extra) = given.entries.iter().find(is_wrong) {
        let message = format!("`mkOption` takes no argument `{}`", extra.name);
        let problem = Problem::new(Fault::BadArguments, extra.key, message);
        return Err(ev.fail(problem.suggest(extra.name, OPTION_ARGUMENTS)));
    }
    let (name, value) = tag(ev, "option");
    Ok(ev.new_attrs([Attr::new(name, value)].into_iter().chain(given.entries.iter().copied()), given.open))
}

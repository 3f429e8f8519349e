//! The `builtins` set, and what native functions have in common.

pub(super) mod attrs;
mod control;
pub(super) mod files;
pub(super) mod formats;
pub(super) mod lists;
mod numbers;
mod posix;
mod regex;
mod store;
pub(super) mod strings;
mod versions;

pub(super) use regex::{Matcher, Search};

pub(super) use self::formats::{Shape, shape};
use super::{Attr, Call, Cause, Eval, List, NativeFn, Res, Stop, Thunk, Unknown, Value};
use crate::Span;

/// Native functions, each with its name and arity.
pub(super) type Table = &'static [(&'static str, usize, NativeFn)];

const TABLES: [Table; 10] = [
    attrs::FUNCTIONS,
    control::FUNCTIONS,
    files::FUNCTIONS,
    formats::FUNCTIONS,
    lists::FUNCTIONS,
    numbers::FUNCTIONS,
    regex::FUNCTIONS,
    store::FUNCTIONS,
    strings::FUNCTIONS,
    versions::FUNCTIONS,
];

/// Builtins that depend on the machine, the network or the store, or that are not modelled, with their arities.
const UNSEEN_VALUES: &[(&str, usize)] = &[
    ("derivationStrict", 1),
    ("fetchClosure", 1),
    ("fetchGit", 1),
    ("fetchMercurial", 1),
    ("fetchTree", 1),
    ("findFile", 2),
    ("getContext", 1),
    ("getFlake", 1),
    ("currentTime", 0),
    ("langVersion", 0),
    ("nixPath", 0),
    ("parseFlakeRef", 1),
    ("scopedImport", 2),
    ("unsafeGetAttrPos", 2),
];

/// The same, where the result is certainly a string.
const UNSEEN_STRINGS: &[(&str, usize)] = &[
    ("convertHash", 1),
    ("currentSystem", 0),
    ("fetchTarball", 1),
    ("fetchurl", 1),
    ("flakeRefToString", 1),
    ("getEnv", 1),
    ("nixVersion", 0),
    ("outputOf", 2),
    ("placeholder", 1),
    ("storePath", 1),
    ("toXML", 1),
];

/// Whether `name` is a builtin whose result is never known.
pub(super) fn is_unseen(name: &str) -> bool {
    UNSEEN_VALUES.iter().chain(UNSEEN_STRINGS).any(|(unseen, _)| *unseen == name)
}

/// Whether `name` is a builtin that asks the machine.
pub(super) fn is_impure(name: &str) -> bool {
    matches!(name, "currentSystem" | "currentTime" | "getEnv" | "nixPath" | "nixVersion")
}

impl<'a> Eval<'a> {
    pub fn builtins(&self) -> Value<'a> {
        *self.builtins.get_or_init(|| {
            let functions = TABLES.into_iter().flatten();
            let functions = functions.map(|&(name, arity, run)| (name, self.ready(self.native(arity, run))));
            let values = UNSEEN_VALUES.iter().map(|&(name, arity)| (name, unseen(self, name, arity, false)));
            let strings = UNSEEN_STRINGS.iter().map(|&(name, arity)| (name, unseen(self, name, arity, true)));
            let constants = [
                ("builtins", self.lazy(|ev| Ok(ev.builtins()))),
                ("false", self.ready(false)),
                ("null", self.null()),
                ("storeDir", self.ready(self.borrowed_string("/nix/store"))),
                ("true", self.ready(true)),
            ];
            self.new_attrs(
                functions
                    .chain(values)
                    .chain(strings)
                    .chain(constants)
                    .map(|(name, value)| Attr::new(name, value)),
                Some(self.unknown(Cause::NewerLibrary(None), Span::NONE)),
            )
        })
    }
}

fn unseen<'a>(ev: &Eval<'a>, name: &'static str, arity: usize, is_string: bool) -> Thunk<'a> {
    let result = move |ev: &Eval<'a>, span| match ev.outside(&format!("`builtins.{name}`"), span) {
        Stop::Unknown(why) if is_string => Ok(ev.unknown_string(why)),
        stop => Err(stop),
    };
    ev.lazy(move |ev| match arity {
        0 => result(ev, Span::NONE),
        _ => Ok(ev.native(arity, move |ev, call| result(ev, call.span))),
    })
}

impl<'a> Call<'a> {
    /// The arguments of a function of arity `N`.
    pub(super) fn unpack<const N: usize>(self) -> [Thunk<'a>; N] {
        std::array::from_fn(|index| self.args[index])
    }
}

/// Why a collection may have more members than the known ones.
pub(super) type Openness<'a> = Option<&'a Unknown<'a>>;

/// The result if it is known. If it is not, the collection that is being built becomes open.
pub(super) fn or_open<'a, T>(result: Res<'a, T>, open: &mut Openness<'a>) -> Res<'a, Option<T>> {
    match result {
        Err(Stop::Unknown(why)) => {
            open.get_or_insert(why);
            Ok(None)
        }
        _ => result.map(Some),
    }
}

/// Evaluates `thunk` only for the failure that it may be.
pub(super) fn touch<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, Option<Value<'a>>> {
    or_open(ev.force(thunk), &mut None)
}

/// What is known of an argument that has to be a list.
pub(super) fn open_list<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, List<'a>> {
    let list = ev.or_open_list(ev.force(thunk), thunk.span())?;
    ev.charge(list.items.len() / 4);
    Ok(list)
}

/// What is known of an argument that has to be a set.
pub(super) fn open_attrs<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, super::Attrs<'a>> {
    let attrs = ev.or_open_attrs(ev.force(thunk), thunk.span())?;
    ev.charge(attrs.entries.len() / 4);
    Ok(attrs)
}

/// What `predicate` says of `arguments`.
pub(super) fn holds<'a, const N: usize>(
    ev: &Eval<'a>,
    predicate: Thunk<'a>,
    arguments: [Thunk<'a>; N],
    span: Span,
) -> Res<'a, bool> {
    ev.bool(ev.lazy_apply(predicate, arguments, span))
}

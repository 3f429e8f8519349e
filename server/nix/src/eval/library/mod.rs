//! The parts of nixpkgs' `lib` that jobs use.
//!
//! `names.txt` lists every name. Each is looked for among the native functions of its sub-library, then among the
//! builtins, then in the sub-library's file under `nix/`. A name that is in none of them comes from the real
//! `lib` if that is on disk, and is unknown otherwise.

mod attrsets;
mod basics;
mod properties;

use std::sync::LazyLock;

pub(crate) use self::properties::OPTION_ARGUMENTS;
use super::{Attr, Attrs, Call, Cause, Eval, Failure, Res, Stop, Thunk, Unknown, Value, builtins::Table};
use crate::{FileId, Source, Span};

impl<'a> Eval<'a> {
    pub fn lib(&self) -> Thunk<'a> {
        *self.lib.get_or_init(|| {
            let code = self.alloc_slice(LIBRARY.parts.iter().map(|part| self.lazy(move |ev| part.load(ev))));
            self.lazy(move |ev| members(ev, TOP, &LIBRARY.top, code))
        })
    }

    /// Has what [`lib`](Self::lib) does not model taken from `real`, which is nixpkgs' own.
    pub fn set_real_lib(&self, real: Thunk<'a>) {
        self.real_lib.set(Some(real));
    }

    fn in_real_lib(&self, part: &str, name: &str) -> Res<'a, Option<Thunk<'a>>> {
        let Some(real) = self.real_lib.get() else { return Ok(None) };
        let lib = self.attrs(real)?;
        let owner = if part == TOP { Some(lib) } else { self.field(lib, part)?.and_then(Value::as_attrs) };
        Ok(owner.and_then(|owner| owner.get(name)).map(|attr| attr.value))
    }

    /// Like [`Attrs::lookup`], but a part of `lib` also has the names that only the real one lists.
    #[inline]
    pub(super) fn look_up(&self, set: &Attrs<'a>, name: &str) -> Res<'a, Option<Thunk<'a>>> {
        match set.lookup(name) {
            Err(stop @ Stop::Unknown(&Unknown { cause: Cause::NewerLibrary(Some(part)), .. })) => {
                self.in_real_lib(part, name).ok().flatten().map(Some).ok_or(stop)
            }
            found => Ok(found?.map(|attr| attr.value)),
        }
    }

    /// Where `lib` has `name`, if `set` is `builtins`, which lacks it.
    pub(super) fn only_in_lib(&self, set: &Attrs<'a>, name: &str) -> Option<String> {
        self.builtins().as_attrs().filter(|builtins| std::ptr::eq(*builtins, set))?;
        let has = |members: &[(&str, Member)]| members.iter().any(|member| member.0 == name);
        if BUILTIN_IN_A_FORK.contains(&name) {
            None
        } else if has(&LIBRARY.top) {
            Some(format!("lib.{name}"))
        } else {
            LIBRARY
                .parts
                .iter()
                .find(|part| has(&part.members))
                .map(|part| format!("lib.{}.{name}", part.name))
        }
    }
}

pub(super) fn is_sub_library(name: &str) -> bool {
    PARTS[1..].iter().any(|part| part.0 == name)
}

macro_rules! part {
    ($name:literal, $natives:expr) => {
        ($name, $natives, include_str!(concat!("nix/", $name, ".nix")))
    };
}

/// The sub-libraries, after the part for the names that are only in `lib` itself.
const PARTS: [(&str, Table, &str); 19] = [
    part!("lib", &[("__unfix__", 1, before_overlays)]),
    part!("asserts", &[]),
    part!("attrsets", attrsets::FUNCTIONS),
    part!("cli", &[]),
    part!("customisation", &[]),
    part!("debug", &[]),
    part!("derivations", &[]),
    part!("filesystem", &[]),
    part!("fixedPoints", &[]),
    part!("generators", &[]),
    part!("lists", basics::LISTS),
    part!("meta", &[]),
    part!("modules", properties::MODULES),
    part!("options", properties::OPTIONS),
    part!("path", &[]),
    part!("strings", basics::STRINGS),
    part!("trivial", basics::TRIVIAL),
    part!("types", &[]),
    part!("versions", &[]),
];

const TOP: &str = PARTS[0].0;

/// Names that a builtin has too, with another meaning.
const NOT_THE_BUILTIN: [(&str, &str); 2] = [("generators", "toJSON"), ("types", "path")];

/// Names of `lib` that Determinate Nix also has as builtins.
const BUILTIN_IN_A_FORK: [&str; 1] = ["filterAttrs"];

static LIBRARY: LazyLock<Library> = LazyLock::new(Library::new);

struct Library {
    /// Sorted by name.
    top: Vec<(&'static str, Member)>,
    parts: Vec<Part>,
}

struct Part {
    name: &'static str,
    natives: Table,
    source: Source,
    /// Sorted by name.
    members: Vec<(&'static str, Member)>,
}

/// What a name stands for, by an index into the parts.
#[derive(Clone, Copy)]
enum Member {
    DefinedIn(usize),
    SubLibrary(usize),
}

impl Library {
    fn new() -> Library {
        let part = |(name, natives, text): (_, _, &str)| {
            let source = Source::new(FileId::BUILTIN, "/lib.nix".into(), text.to_owned());
            Part { name, natives, source, members: Vec::new() }
        };
        let (mut top, mut parts, mut current) = (Vec::new(), Vec::from(PARTS.map(part)), 0);
        let lines = include_str!("names.txt").lines().filter(|line| !line.starts_with('#'));
        for word in lines.flat_map(str::split_ascii_whitespace) {
            if let Some(heading) = word.strip_prefix('[').and_then(|word| word.strip_suffix(']')) {
                current = parts.iter().position(|part| part.name == heading).expect("a heading names a part");
                top.push((heading, Member::SubLibrary(current)));
                continue;
            }
            let member = (word.trim_start_matches('.'), Member::DefinedIn(current));
            parts[current].members.push(member);
            top.extend(Some(member).filter(|_| !word.starts_with('.')));
        }
        top.sort_by_key(|&(name, _)| name);
        Library { top, parts }
    }
}

/// `code` holds each part's Nix definitions.
fn members<'a>(
    ev: &Eval<'a>,
    owner: &'static str,
    names: &'static [(&'static str, Member)],
    code: &'a [Thunk<'a>],
) -> Res<'a> {
    let attrs = names.iter().map(|entry @ (name, _)| {
        let value = ev.lazy(move |ev| match *entry {
            (name, Member::DefinedIn(part)) => LIBRARY.parts[part].definition(ev, name, code[part]),
            (_, Member::SubLibrary(part)) => {
                members(ev, LIBRARY.parts[part].name, &LIBRARY.parts[part].members, code)
            }
        });
        Attr::new(name, value)
    });
    Ok(ev.new_attrs(attrs, Some(ev.unknown(Cause::NewerLibrary(Some(owner)), Span::NONE))))
}

/// `lib` as a function of the library that overlays make of it. As in nixpkgs, a name that `lib` takes from a
/// sub-library follows an overlay of that sub-library.
fn before_overlays<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let (plain, [extended]) = (ev.attrs(ev.lib())?, call.unpack());
    let is_builtin = |name| ev.builtins().as_attrs().is_some_and(|builtins| builtins.get(name).is_some());
    let attrs = plain.entries.iter().map(|&attr| {
        let index = LIBRARY.top.binary_search_by_key(&attr.name, |member| member.0);
        match index.map(|index| LIBRARY.top[index].1) {
            Ok(Member::DefinedIn(part @ 1..)) if !is_builtin(attr.name) => {
                let value = ev.lazy(move |ev| {
                    let part = ev.attribute(ev.force(extended)?, LIBRARY.parts[part].name, Span::NONE)?;
                    ev.force(ev.attribute(ev.force(part)?, attr.name, Span::NONE)?)
                });
                Attr { value, ..attr }
            }
            _ => attr,
        }
    });
    Ok(ev.new_attrs(attrs, plain.open))
}

impl Part {
    fn definition<'a>(&self, ev: &Eval<'a>, name: &str, code: Thunk<'a>) -> Res<'a> {
        if let Some(&(_, arity, run)) = self.natives.iter().find(|(native, ..)| *native == name) {
            return Ok(ev.native(arity, run));
        }
        let builtin = ev.builtins().as_attrs().and_then(|builtins| builtins.get(name));
        match builtin.filter(|_| !NOT_THE_BUILTIN.contains(&(self.name, name))) {
            Some(builtin) => ev.force(builtin.value),
            None => match ev.field(ev.attrs(code)?, name)? {
                Some(value) => Ok(value),
                None => ev.force(ev.in_real_lib(self.name, name)?.ok_or_else(|| not_modelled(ev))?),
            },
        }
    }

    /// A part's file is a function of `lib` and of an unknown value.
    fn load<'a>(&'static self, ev: &Eval<'a>) -> Res<'a> {
        let root = self.source.lowered().root.as_ref();
        let root = root.map_err(|problem| Stop::Failed(Failure { problem, span: Span::NONE }))?;
        ev.apply(ev.delay(root, ev.root_env()), &[ev.lib(), ev.stopped(not_modelled(ev))], Span::NONE)
    }
}

/// Not [`Cause::NewerLibrary`]: a set that is open for that cause is taken to override and hide nothing.
fn not_modelled<'a>(ev: &Eval<'a>) -> Stop<'a> {
    ev.outside("a library function that is not modelled", Span::NONE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MemoryFiles, eval::Heap};

    #[test]
    fn every_definition_has_a_listed_name() {
        let (heap, files) = (Heap::default(), MemoryFiles::default());
        let ev = Eval::new(&heap, &files);
        for part in &LIBRARY.parts {
            assert_eq!(part.source.lowered().problems, [], "in {}", part.name);
            let written = part.load(&ev).ok().and_then(|set| set.as_attrs()).unwrap();
            for name in written.names().chain(part.natives.iter().map(|native| native.0)) {
                assert!(part.members.iter().any(|member| member.0 == name), "{}.{name}", part.name);
            }
        }
    }
}

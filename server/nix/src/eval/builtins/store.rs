//! What Nix puts in its store. The resulting path is unknown, but much of what would make Nix refuse is not.

use super::{
    Table,
    files::{DISK_ACCESS, listed_kind, path_of},
    open_attrs, or_open,
    strings::or_hole,
    touch,
};
use crate::{
    EntryKind, Fault, FileError, Problem, Span,
    eval::{Attr, Call, Cause, Coercion, Eval, Kind, Res, Stop, Thunk},
    spelling,
};

pub(super) const FUNCTIONS: Table = &[
    ("derivation", 1, derivation),
    ("filterSource", 2, |ev, call| or_hole(ev, filter_source(ev, call))),
    ("path", 1, |ev, call| or_hole(ev, add_path(ev, call))),
    ("toFile", 2, |ev, call| or_hole(ev, to_file(ev, call))),
];

const LONGEST_NAME: usize = 211;

impl<'a> Eval<'a> {
    /// Fails if Nix could not copy `path`, which is written at `span`, to its store under the file's own name.
    pub(in crate::eval) fn copy_to_store(&self, path: &str, span: Span) -> Res<'a, ()> {
        self.require_path(path, span)?;
        let name = path.rsplit('/').next().unwrap_or(path);
        // A flake's own folder is called `source` in the store, whatever its name is here.
        match why_invalid(name).filter(|_| self.files.kind(path) == Some(EntryKind::Regular)) {
            Some(reason) => {
                let advice = "rename the file, or write `builtins.path { path = …; name = \"…\"; }`";
                Err(bad_name(self, name, reason, advice, span))
            }
            None => Ok(()),
        }
    }

    /// Fails if there is provably nothing at `path`.
    fn require_path(&self, path: &str, span: Span) -> Res<'a, ()> {
        self.charge(DISK_ACCESS);
        let error = match exists(self, path) {
            Ok(true) => return Ok(()),
            Ok(false) => FileError::NotFound,
            Err(error) => error,
        };
        or_open(Err::<(), _>(self.file_error(path, &error, span)), &mut None).map(drop)
    }

    /// Evaluates an attribute of a derivation, for the failure that it may be.
    pub fn pass_to_builder(&self, thunk: Thunk<'a>) -> Res<'a, ()> {
        let Some(value) = touch(self, thunk)? else { return Ok(()) };
        match value.kind {
            Kind::List(list) => {
                self.nested(value.span, || list.items.iter().try_for_each(|&item| self.pass_to_builder(item)))
            }
            Kind::Null | Kind::False | Kind::True | Kind::Int(_) | Kind::Float(_) => Ok(()),
            _ => self.coerce(Ok(value), Coercion::Interpolation, thunk.span()).map(drop),
        }
    }
}

/// Nix copies a link without following it, so one that leads nowhere exists too.
fn exists(ev: &Eval<'_>, path: &str) -> Result<bool, FileError> {
    Ok(ev.files.exists(path)? || listed_kind(ev, path).is_some())
}

/// Why no version of Nix lets `name` end a store path.
fn why_invalid(name: &str) -> Option<&'static str> {
    if name.is_empty() {
        Some("it is empty")
    } else if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._?=".contains(&byte)) {
        Some("only ASCII letters, digits and `+-._?=` are allowed")
    } else {
        (name.len() > LONGEST_NAME).then_some("it is too long")
    }
}

fn bad_name<'a>(ev: &Eval<'a>, name: &str, reason: &str, advice: &str, span: Span) -> Stop<'a> {
    let name = spelling::quote_short(name);
    ev.error(
        Fault::BadOperand,
        span,
        format!("`{name}` cannot be a name in the Nix store: {reason}; {advice}"),
    )
}

fn check_name<'a>(ev: &Eval<'a>, name: Thunk<'a>) -> Res<'a, ()> {
    let Some(text) = or_open(ev.text(name), &mut None)? else { return Ok(()) };
    why_invalid(text).map_or(Ok(()), |reason| Err(bad_name(ev, text, reason, "choose another", name.span())))
}

fn stored<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    Err(Stop::Unknown(ev.unknown(Cause::StorePath, call.span)))
}

fn to_file<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [name, text] = call.unpack();
    check_name(ev, name)?;
    ev.as_str(ev.force(text)?, text.span())?;
    Ok(ev.built_path(ev.unknown(Cause::StorePath, call.span), "", text))
}

fn filter_source<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let [filter, path] = call.unpack();
    touch(ev, filter)?;
    let (path, span) = path_of(ev, path)?;
    ev.copy_to_store(path, span)?;
    stored(ev, call)
}

fn add_path<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    const TAKEN: [&str; 5] = ["filter", "name", "path", "recursive", "sha256"];
    let given = open_attrs(ev, call.args[0])?;
    for attr in given.entries {
        if !TAKEN.contains(&attr.name) {
            let message = format!("`builtins.path` takes no argument `{}`", spelling::attribute(attr.name));
            let problem = Problem::new(Fault::BadArguments, attr.key.or(call.span), message);
            return Err(ev.fail(problem.suggest(attr.name, TAKEN)));
        }
        touch(ev, attr.value)?;
    }
    given.get("name").map(|name| check_name(ev, name.value)).transpose()?;
    let Some(path) = given.lookup("path")? else {
        return Err(ev.error(Fault::BadArguments, call.span, "this call must also pass `path`"));
    };
    let (path, span) = path_of(ev, path.value)?;
    // With a hash, Nix takes the contents from its store if they are there.
    if given.lookup("sha256")?.is_none() {
        match given.get("name") {
            Some(_) => ev.require_path(path, span)?,
            None => ev.copy_to_store(path, span)?,
        }
    }
    stored(ev, call)
}

/// Nix looks at the attributes only once the path is asked for.
fn derivation<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let given = open_attrs(ev, call.args[0])?;
    let path = ev.lazy(move |ev| {
        given.get("name").map(|name| check_name(ev, name.value)).transpose()?;
        // Structured attributes are passed as JSON, and so may be sets.
        if matches!(given.lookup("__structuredAttrs"), Ok(None)) {
            given.entries.iter().try_for_each(|attr| ev.pass_to_builder(attr.value))?;
        }
        or_hole(ev, stored(ev, call))
    });
    let made = [("drvPath", path), ("outPath", path), ("type", ev.ready(ev.borrowed_string("derivation")))];
    let made = made.map(|(name, value)| Attr::new(name, value));
    // The arguments are attributes too, unless an output has the name.
    let has_one_output = matches!(given.lookup("outputs"), Ok(None));
    let kept = given.entries.iter().filter(|attr| match attr.name {
        "name" | "outputs" | "system" => true,
        "all" | "drvAttrs" | "out" | "outputName" => false,
        _ => has_one_output,
    });
    let rest = ev.unknown(Cause::Outside("`builtins.derivation`"), call.span);
    Ok(ev.new_attrs(made.into_iter().chain(kept.copied()), Some(rest)))
}

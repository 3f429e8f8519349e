//! Builtins that read files and folders.

use super::{Table, strings::or_hole};
use crate::{
    EntryKind, FileError, Span,
    eval::{Attr, Call, Cause, Eval, HOLE, Kind, Res, Str, StrBuilder, Thunk, Value},
    syntax::ir::Run,
};

/// What a look at the disk costs, in steps.
pub(super) const DISK_ACCESS: usize = 20;

pub(super) const FUNCTIONS: Table = &[
    ("import", 1, |ev, call| {
        // A stand-in for a flake input says what importing that input gives.
        if let Some(stand_in) = ev.force(call.args[0])?.as_attrs().and_then(|input| input.get("__imported")) {
            return ev.force(stand_in.value);
        }
        let (path, span) = path_of(ev, call.args[0])?;
        ev.import(path, span)
    }),
    ("pathExists", 1, path_exists),
    ("readDir", 1, read_dir),
    ("readFile", 1, |ev, call| or_hole(ev, read(ev, call.args[0]).map(|text| Kind::Str(text).into()))),
    ("readFileType", 1, file_type),
    ("toPath", 1, |ev, call| {
        or_hole(ev, path_of(ev, call.args[0]).map(|(path, _)| ev.borrowed_string(path)))
    }),
];

/// The path that an argument names, and where it is written.
pub(super) fn path_of<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, (&'a str, Span)> {
    ev.charge(DISK_ACCESS);
    let value = ev.force(thunk)?;
    Ok((ev.as_path(value, thunk.span())?, value.span))
}

/// The text of the file that an argument names, with the file itself as its origin.
pub(in crate::eval) fn read<'a>(ev: &Eval<'a>, thunk: Thunk<'a>) -> Res<'a, &'a Str<'a>> {
    if let Some(text) = ev.built_text(ev.force(thunk)?, thunk.span())? {
        return ev.as_str(ev.force(text)?, thunk.span());
    }
    let (path, span) = path_of(ev, thunk)?;
    let source = ev.keep(ev.files.read(path).map_err(|error| ev.file_error(path, &error, span))?);
    ev.charge(source.text.len() / 64);
    if source.text.contains(HOLE) {
        return Err(ev.outside("a file that is not text", span));
    }
    let whole = Span::of(source.id, 0..source.text.len());
    let runs = ev.alloc_slice([Run { at: 0, source: whole, verbatim: true }]);
    let string = ev.alloc(Str { text: &source.text, unknown: None, runs });
    let Some(first) = source.not_utf8(whole.range()).next() else { return Ok(string) };

    let (why, mut with_holes, mut copied) = (ev.unknown(Cause::NotUtf8, first), StrBuilder::default(), 0);
    for bytes in source.not_utf8(whole.range()) {
        with_holes.push_range(string, copied..bytes.range().start, span)?;
        with_holes.push_hole(why, bytes)?;
        copied = bytes.range().end;
    }
    with_holes.push_range(string, copied..source.text.len(), span)?;
    ev.as_str(with_holes.finish(ev), span)
}

fn path_exists<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let (path, span) = path_of(ev, call.args[0])?;
    let exists = ev.path_exists(path, span)?;
    let names_folder = matches!(
        ev.force(call.args[0])?.kind,
        Kind::Str(Str { text, .. }) if text.ends_with('/') || text.ends_with("/.")
    );
    Ok(Value::from(if names_folder {
        ev.files.kind(path) == Some(EntryKind::Directory)
    } else {
        exists || listed_kind(ev, path) == Some(EntryKind::Symlink)
    }))
}

/// A name that is not UTF-8 cannot be held, so it leaves the set open.
fn read_dir<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let (path, span) = path_of(ev, call.args[0])?;
    let entries = ev.files.read_dir(path).map_err(|error| ev.file_error(path, &error, span))?;
    ev.charge(entries.len());
    let (named, others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|(name, _)| name.is_ascii() || ev.files.is_utf8(&format!("{path}/{name}")));
    let attr = |(name, kind): &(String, _)| {
        Attr::new(ev.alloc_str(name), ev.ready(ev.borrowed_string(kind_name(*kind))))
    };
    let open = (!others.is_empty()).then(|| ev.unknown(Cause::NotUtf8, call.span));
    Ok(ev.new_attrs(named.into_iter().map(attr), open))
}

/// Only a folder's listing tells a link from its target, or shows one that leads nowhere.
pub(super) fn listed_kind(ev: &Eval<'_>, path: &str) -> Option<EntryKind> {
    let (folder, name) = path.rsplit_once('/')?;
    let entries = ev.files.read_dir(folder).ok()?;
    ev.charge(entries.len() / 16);
    entries.into_iter().find(|(entry, _)| entry == name).map(|(_, kind)| kind)
}

fn file_type<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let (path, span) = path_of(ev, call.args[0])?;
    let kind = listed_kind(ev, path)
        .or(ev.path_exists(path, span)?.then(|| ev.files.kind(path)).flatten())
        .ok_or_else(|| ev.file_error(path, &FileError::NotFound, span))?;
    Ok(ev.borrowed_string(kind_name(kind)))
}

fn kind_name(kind: EntryKind) -> &'static str {
    match kind {
        EntryKind::Regular => "regular",
        EntryKind::Directory => "directory",
        EntryKind::Symlink => "symlink",
        EntryKind::Other => "unknown",
    }
}

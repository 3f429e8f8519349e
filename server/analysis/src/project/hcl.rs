//! Stands in for nix-nomad's HCL importer, which would run Nomad in a build.

use std::sync::LazyLock;

use convert::{Data, Given, Node, Variables};
use nix::{
    Fault, FileId, Span,
    eval::{Attr, Eval, Kind, Res, Stop, Thunk, Value},
};
use regex::Regex;

use crate::base::Flavor;

const UNKNOWN: &str = "HCL that cannot be converted";

/// The module for the job at `path`. Its name is located at `path`, and all inside it in the HCL.
pub(super) fn module<'a>(
    ev: &Eval<'a>,
    flavor: Flavor,
    path: Thunk<'a>,
    variables: Option<Thunk<'a>>,
) -> Res<'a> {
    let (span, path) = (path.span(), ev.as_path(ev.force(path)?, path.span())?);
    let source = ev.keep(ev.files.read(path).map_err(|error| ev.file_error(path, &error, span))?);
    // Variables may depend on `config`, so they wait until the jobs are asked for.
    let jobs = ev.lazy(move |ev| {
        let unknown = ev.outside(UNKNOWN, span);
        let given = convert::require_utf8(source)
            .map_err(|error| ev.error(Fault::UnreadableFile, Span::of(source.id, error.range), error.message))
            .and_then(|()| variables.map_or(Ok(Variables::new()), |variables| read_variables(ev, variables)));
        let imported =
            given.as_ref().ok().and_then(|given| convert::import(&source.text, flavor.schema, given));
        let (name, value) = match &imported {
            Some(imported) => (&*imported.name, thunk(ev, &imported.job, source.id)),
            // One unknown job leaves the others fully known.
            None => (job_name(&source.text).ok_or(unknown)?, ev.stopped(given.err().unwrap_or(unknown))),
        };
        Ok(ev.new_attrs([Attr { name: ev.alloc_str(name), key: span, value }], None))
    });
    Ok(ev.record([(flavor.dialect.root(), jobs)]))
}

fn read_variables<'a>(ev: &Eval<'a>, variables: Thunk<'a>) -> Res<'a, Variables> {
    let given = |value| match ev.force(value).and_then(|value| ev.to_json(value)) {
        Err(Stop::Unknown(_)) => Ok(Given::Unknown),
        json => json.map(Given::Json),
    };
    ev.attrs(variables)?.closed()?.iter().map(|attr| Ok((attr.name.to_owned(), given(attr.value)?))).collect()
}

fn job_name(hcl: &str) -> Option<&str> {
    static JOB: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^\s*job\s+"([^"$]+)""#).expect("the pattern is valid"));
    Some(JOB.captures(hcl)?.get(1)?.as_str())
}

fn thunk<'a>(ev: &Eval<'a>, node: &Node, file: FileId) -> Thunk<'a> {
    let locate = |range: &std::ops::Range<usize>| Span::of(file, range.clone());
    let span = locate(&node.range);
    let kind = match &node.data {
        Data::Unknown => return ev.stopped(ev.outside(UNKNOWN, span)),
        Data::Null => Kind::Null,
        Data::Bool(false) => Kind::False,
        Data::Bool(true) => Kind::True,
        Data::Int(value) => Kind::Int(*value),
        Data::Float(value) => Kind::Float(*value),
        Data::Str(text) => ev.new_string(text).kind,
        Data::List(items) => {
            let items: Vec<_> = items.iter().map(|item| thunk(ev, item, file)).collect();
            ev.new_list(items, None).kind
        }
        Data::Set(members) => {
            let attr = |member: &convert::Member| Attr {
                name: ev.alloc_str(&member.name),
                key: locate(&member.key),
                value: thunk(ev, &member.value, file),
            };
            ev.new_attrs(members.iter().map(attr).collect::<Vec<_>>(), None).kind
        }
    };
    ev.ready(Value { kind, span })
}

//! A value as `builtins.toJSON` hands it to a generator, with a hole for each unknown part.

use serde_json::Value as Json;

use crate::{
    Span,
    eval::{
        Attr, Attrs, Cause, Eval, Kind, Res, Stop, Str, StrBuilder, Thunk, Unknown, Value,
        builtins::{Shape, shape},
    },
};

pub(super) enum Data<'a> {
    Scalar(Json, Span),
    Text(Text<'a>),
    /// Elements that cannot be seen are one last [`Data::Unknown`].
    List(Vec<Data<'a>>),
    Table(Table<'a>),
    Unknown(&'a Unknown<'a>, Span),
}

pub(super) struct Table<'a> {
    pub(super) entries: Vec<(Text<'a>, Data<'a>)>,
    /// Set when there may be more entries.
    pub(super) open: Option<&'a Unknown<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub(super) string: Str<'a>,
    pub(super) span: Span,
}

impl<'a> Data<'a> {
    pub(super) fn of(ev: &Eval<'a>, thunk: Thunk<'a>, around: Span) -> Res<'a, Data<'a>> {
        let span = thunk.span().or(around);
        match ev.nested(span, || Data::of_value(ev, ev.force(thunk)?.or_at(span))) {
            Err(Stop::Unknown(why)) => Ok(Data::Unknown(why, span)),
            data => data,
        }
    }

    fn of_value(ev: &Eval<'a>, value: Value<'a>) -> Res<'a, Data<'a>> {
        let span = value.span;
        let list = |items: &[Thunk<'a>], open: Option<&'a Unknown<'a>>| {
            let rest = open.map(|why| Ok(Data::Unknown(why, why.span)));
            items
                .iter()
                .map(|&item| Data::of(ev, item, span))
                .chain(rest)
                .collect::<Res<'a, _>>()
                .map(Data::List)
        };
        let is_text = |attrs: &Attrs<'a>| attrs.get("outPath").or(attrs.get("__toString")).is_some();
        match value.kind {
            Kind::List(known) => list(known.items, known.open),
            Kind::Attrs(attrs) if !is_text(attrs) => table(ev, attrs.entries, attrs.open, span),
            _ => match shape(ev, value)? {
                Shape::Scalar(json) => Ok(Data::Scalar(json, span)),
                Shape::Text(string) => {
                    Ok(Data::Text(Text { string: without_paths(ev, string, span)?, span }))
                }
                Shape::Array(items) => list(items, None),
                Shape::Object(entries) => table(ev, entries, None, span),
            },
        }
    }
}

impl Table<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.open.is_none()
    }
}

fn table<'a>(
    ev: &Eval<'a>,
    attrs: &[Attr<'a>],
    open: Option<&'a Unknown<'a>>,
    span: Span,
) -> Res<'a, Data<'a>> {
    let mut entries = Vec::new();
    for attr in attrs {
        let data = match (Data::of(ev, attr.value, attr.key.or(span)), open) {
            // It may be a package, of which Nix would only take the path.
            (Err(Stop::Failed(_)), Some(why)) => return Err(Stop::Unknown(why)),
            (data, _) => data?,
        };
        ev.charge(4);
        let string = Str { text: attr.name, unknown: None, runs: &[] };
        entries.push((Text { string, span: attr.winning_key().or(span) }, data));
    }
    Ok(Data::Table(Table { entries, open }))
}

/// A file that Nix copies stands in a string under its own path, which the generated file would not hold.
fn without_paths<'a>(ev: &Eval<'a>, string: &Str<'a>, span: Span) -> Res<'a, Str<'a>> {
    let Some(why) = string.unknown.filter(|why| why.is_store_path()) else { return Ok(*string) };
    let why = ev.unknown(Cause::Generated(ev.alloc_str(&why.to_string())), why.span);
    let (string, mut result) = (Str { unknown: Some(why), ..*string }, StrBuilder::default());
    if string.runs.is_empty() {
        result.push_hole(why, span)?;
    }
    let ends = string.runs.iter().skip(1).map(|run| run.at as usize).chain([string.text.len()]);
    for (run, end) in string.runs.iter().zip(ends) {
        let range = run.at as usize..end;
        if !run.verbatim && string.text.get(range.clone()).is_some_and(|part| part.starts_with('/')) {
            result.push_hole(why, run.source)?;
        } else {
            result.push_range(&string, range, span)?;
        }
    }
    ev.as_str(result.finish(ev), span).copied()
}

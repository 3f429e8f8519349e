//! Explains the run-time variable, the service or the template function under the cursor.

use std::ops::{ControlFlow, Range};

use nix::Span;

use crate::{
    base::files::Vfs,
    engine::{Engine, Focus},
    features::{
        describe::code,
        ide::{
            Hover,
            cursor::Cursor,
            names::{
                fields::{self, Field, Usage},
                mentions,
            },
            references::is_in_text,
            rename::place,
        },
    },
    job::runtime::{catalog, template},
};

pub(super) fn hover(engine: &Engine, cursor: &Cursor) -> Option<Hover> {
    if !is_in_text(cursor) {
        return None;
    }
    let focus = Focus::Reach(cursor.place());
    let (span, markdown) = engine.visit_users(cursor.source.clone(), focus, |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(None);
        }
        let mut found = None;
        if let Some(job) = visit.job() {
            fields::each(visit.flavor.schema, job, &mut |field| {
                found = found
                    .take()
                    .or_else(|| variable(engine.vfs(), cursor, field))
                    .or_else(|| super::services::hover(engine, cursor, visit, field))
                    .or_else(|| function(cursor, field))
                    .or_else(|| typed(cursor, field));
            });
        }
        if found.is_some() { ControlFlow::Break(found) } else { ControlFlow::Continue(()) }
    })??;
    Some(Hover { range: cursor.real_range(span)?, markdown })
}

pub(super) fn under(cursor: &Cursor, field: &Field<'_, '_>, range: &Range<usize>) -> Option<Span> {
    field.start_of(range).filter(|span| span.contains(cursor.place()))
}

fn variable(vfs: &Vfs, cursor: &Cursor, field: &Field<'_, '_>) -> Option<(Span, String)> {
    let mut mentions = mentions::of(field).into_iter();
    let (span, mention) = mentions.find_map(|one| Some((under(cursor, field, &one.range)?, one)))?;
    let name = &field.text[mention.range];
    let variable = field.scopes.iter().find_map(|scope| scope.get(name, mention.phase));
    let description =
        variable.map(|variable| variable.description).or_else(|| catalog::describe_on_client(name))?;
    let mut markdown = format!("{}: run-time variable\n\n{description}", code(name));
    if let Some(origin) = variable.and_then(|variable| variable.origin).map(|origin| origin.value) {
        let other = || vfs.code(origin.file);
        let source = Some(cursor.source.clone()).filter(|own| own.id == origin.file).or_else(other);
        markdown.extend(source.map(|source| format!("\n\nDefined at {}", code(&place(&source, origin)))));
    }
    Some((span, markdown))
}

fn function(cursor: &Cursor, field: &Field<'_, '_>) -> Option<(Span, String)> {
    let Usage::Template(block) = field.usage else { return None };
    let (_, parsed) = template::of(block)?;
    let (span, call) =
        parsed.calls.iter().find_map(|call| Some((under(cursor, field, &call.range)?, call)))?;
    let (_, description) = template::functions::all().find(|(name, _)| name == call.name)?;
    let signature = code(&template::signature(call.name)?.to_string());
    Some((span, format!("{}: template function, {signature}\n\n{description}", code(call.name))))
}

/// A template's field, variable or dot.
fn typed(cursor: &Cursor, field: &Field<'_, '_>) -> Option<(Span, String)> {
    let Usage::Template(block) = field.usage else { return None };
    let mut words = field.text.match_indices(['.', '$']).map(|(start, _)| {
        let rest = field.text[start + 1..].trim_start_matches(|c: char| c == '_' || c.is_alphanumeric());
        start..field.text.len() - rest.len()
    });
    let word = words.rfind(|word| under(cursor, field, word).is_some())?;
    let probed = template::of(block)?.1.probe(word.start)?;
    let name = &field.text[probed.range.clone()];
    let mut methods = probed.receiver.iter().flat_map(|(receiver, _)| receiver.methods());
    let method = methods.find(|(method, _)| *method == &name[1..]);
    let of = method.map_or_else(|| probed.of.to_string(), |(_, signature)| signature.to_string());
    let mut markdown = format!("{}: {}", code(name), code(&of));
    let fields: Vec<_> = probed.of.fields().map(|(name, _)| code(&format!(".{name}"))).collect();
    if !fields.is_empty() {
        markdown += &format!("\n\nFields: {}", fields.join(", "));
    }
    Some((under(cursor, field, &probed.range)?, markdown))
}

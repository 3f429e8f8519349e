//! Forces all of a job that nix-nomad's JSON would, and no more: an option that no job reads cannot fail a build.

use nix::{
    Fault, Span,
    eval::{Attrs, Cause, Eval, Failure, Kind, Res, Stop, Str, Unknown, Value},
    limits, names,
};
use schema::{Field, Schema, Type};

use super::Unknowns;

/// Gives the failures that the module system did not see. Only a limit ends the reading.
pub(crate) fn read<'a>(
    ev: &Eval<'a>,
    schema: &'static Schema,
    job: Res<'a>,
    key: Span,
    unknowns: &'a Unknowns<'a>,
) -> Res<'a, Vec<Failure<'a>>> {
    let mut reader = Reader { ev, schema, unknowns, failures: Vec::new() };
    reader.read(job, &Type::Block(schema.job().id), key)?;
    Ok(reader.failures)
}

/// nix-nomad only looks at the `vault` and `secret` of a job or a group for a task that inherits them.
pub(super) fn is_emitted<'a>(ev: &Eval<'a>, block: &Attrs<'a>, field: &Field) -> bool {
    !(field.json.is_empty() && matches!(field.block, "Job" | "TaskGroup"))
        || may_reach_task(ev, block, field.nix)
}

fn may_reach_task<'a>(ev: &Eval<'a>, block: &Attrs<'a>, option: &str) -> bool {
    let Some(members) = block.get("group").or(block.get("task")) else { return true };
    let attrs = |thunk| ev.force(thunk).ok()?.as_attrs();
    let overrides = |member: &Attrs<'a>| {
        option == "vault" && member.get(option).and_then(|own| attrs(own.value)).is_some()
    };
    match ev.force(members.value).map(|value| value.kind) {
        Ok(Kind::Null) => false,
        Ok(Kind::Attrs(members @ Attrs { open: None, .. })) => members.entries.iter().any(|member| {
            attrs(member.value).is_none_or(|member| !overrides(member) && may_reach_task(ev, member, option))
        }),
        _ => true,
    }
}

struct Reader<'e, 'a> {
    ev: &'e Eval<'a>,
    schema: &'static Schema,
    unknowns: &'a Unknowns<'a>,
    failures: Vec<Failure<'a>>,
}

impl<'a> Reader<'_, 'a> {
    fn read(&mut self, value: Res<'a>, ty: &Type, span: Span) -> Res<'a, ()> {
        let ev = self.ev;
        // A value that is shared is read each time, though it is computed once.
        ev.charge(1);
        let value = match value.map_err(|stop| stop.or_at(span)) {
            Ok(value) => value,
            Err(Stop::Unknown(why)) => {
                self.unknowns.note(why, span);
                return Ok(());
            }
            Err(Stop::Failed(_)) if self.failures.len() > limits::FINDINGS => return Ok(()),
            Err(Stop::Failed(failure)) => {
                self.failures.push(failure);
                return Ok(());
            }
            Err(limit) => return Err(limit),
        };
        let span = value.span.or(span);
        let element = ty.element();
        match (value.kind, ty) {
            (Kind::Attrs(attrs), Type::Block(id)) => {
                let mut fields = &self.schema.block(*id).fields[..];
                for attr in attrs.entries.iter().filter(|attr| !attr.value.is_same(ev.null())) {
                    let Some(index) = names::position(fields, attr.name, |field| field.nix) else { continue };
                    let field = &fields[index];
                    fields = &fields[index + 1..];
                    if is_emitted(ev, attrs, field) {
                        self.read(ev.force(attr.value), &field.ty, attr.key.or(span))?;
                    }
                }
            }
            (Kind::Path(_), _) => self.read_as_text(value, span)?,
            // JSON has only its path, like that of a package.
            (Kind::Attrs(attrs), Type::Any) if attrs.get("outPath").or(attrs.get("__toString")).is_some() => {
                self.read_as_text(value, span)?
            }
            (Kind::Str(Str { unknown: Some(why @ Unknown { cause: Cause::ForeignName, .. }), .. }), _) => {
                let condition = ev.error(Fault::PerhapsUndefinedInString, why.span, format!("this is {why}"));
                return self.read(Err(condition), ty, span);
            }
            (Kind::Attrs(attrs), _) => {
                attrs.open.into_iter().for_each(|why| self.unknowns.note(why, span));
                ev.nested(span, || {
                    attrs
                        .entries
                        .iter()
                        .try_for_each(|attr| self.read(ev.force(attr.value), element, attr.key.or(span)))
                })?;
            }
            (Kind::List(list), _) => {
                list.open.into_iter().for_each(|why| self.unknowns.note(why, span));
                ev.nested(span, || {
                    list.items
                        .iter()
                        .try_for_each(|&item| self.read(ev.force(item), element, item.span().or(span)))
                })?;
            }
            (Kind::Lambda(..) | Kind::Native(_), _) => {
                let message = "a function cannot be part of a job's JSON; give it its arguments, in parentheses inside a list";
                return self.read(Err(ev.error(Fault::WrongType, span, message)), ty, span);
            }
            _ => {}
        }
        Ok(())
    }

    /// Copies or builds what stands for a path in the store. That the path is unknown keeps no rule from deciding.
    fn read_as_text(&mut self, value: Value<'a>, span: Span) -> Res<'a, ()> {
        match self.ev.to_json(value.or_at(span)) {
            Ok(_) | Err(Stop::Unknown(_)) => Ok(()),
            Err(stop) => self.read(Err(stop), &Type::Any, span),
        }
    }
}

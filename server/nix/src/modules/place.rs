//! Where in a configuration a merge takes place, and what is known there.

use std::fmt;

use super::{Def, Detail, Level, configuration::System};
use crate::{
    FileId, Problem, Span,
    eval::{Cause, Eval, Failure, Res, Stop, Unknown, Value},
    spelling,
};

/// An option path, from its end back to the root.
pub struct Place<'a> {
    pub parent: Option<&'a Place<'a>>,
    pub step: Step<'a>,
    /// The nearest text that names this place or encloses it.
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Root,
    /// An option of a module, declared or not.
    Option(&'a str, &'a Level<'a>),
    /// An attribute of a free-form set, with the definitions of all the set's attributes.
    Entry(&'a str, &'a [Def<'a>]),
    /// An element of a list, by its definition and its position there, both from 1.
    Item(usize, usize),
}

impl<'a> Place<'a> {
    /// This place and those around it, up to the root.
    pub fn outwards(&'a self) -> impl Iterator<Item = &'a Place<'a>> {
        std::iter::successors(Some(self), |place| place.parent)
    }

    pub fn name(&self) -> Option<&'a str> {
        match self.step {
            Step::Option(name, _) | Step::Entry(name, _) => Some(name),
            Step::Root | Step::Item(..) => None,
        }
    }

    /// The last part of the path, as nixpkgs spells it.
    pub(super) fn label(&self, ev: &Eval<'a>) -> Option<Value<'a>> {
        match self.step {
            Step::Item(definition, entry) => {
                Some(ev.new_string(&format!("[definition {definition}-entry {entry}]")))
            }
            _ => self.name().map(|name| ev.borrowed_string(name)),
        }
    }

    pub(super) fn undefined_message(&self) -> String {
        format!("`{self}` is read, but no definition of it applies")
    }

    /// Whether `file` writes the name of the outermost entry around this place, such as its job.
    pub(super) fn is_named_in(&'a self, file: FileId) -> bool {
        let entries = self.outwards().filter_map(|place| match place.step {
            Step::Entry(name, defs) => Some((name, defs)),
            _ => None,
        });
        entries
            .last()
            .is_some_and(|(name, defs)| defs.iter().any(|def| def.name == name && def.key.file == file))
    }
}

/// The path from the innermost option on, as in `env.PORT`. It leaves out the job, so that a fault in a helper
/// that many jobs share reads the same for each.
impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parent = self.parent.map(ToString::to_string);
        match self.step {
            Step::Root => f.write_str("config"),
            Step::Option(name, _) => f.write_str(&spelling::attribute(name)),
            Step::Entry(name, _) => write!(f, "{}.{}", parent.unwrap_or_default(), spelling::attribute(name)),
            Step::Item(..) => write!(f, "{}[…]", parent.unwrap_or_default()),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cx<'a> {
    pub(super) system: &'a System<'a>,
    pub(super) place: &'a Place<'a>,
    /// Set when there may be definitions here that cannot be seen.
    pub(super) open: Option<&'a Unknown<'a>>,
    /// Whether the definitions being merged may not apply at all.
    pub(super) tentative: bool,
}

impl<'a> Cx<'a> {
    pub(super) fn enter(self, ev: &Eval<'a>, step: Step<'a>, span: Span) -> Cx<'a> {
        Cx {
            place: ev.alloc(Place { parent: Some(self.place), step, span: span.or(self.place.span) }),
            ..self
        }
    }

    /// nixpkgs' `loc`: the path to this place and then through `further`, as a list.
    pub(super) fn location(self, ev: &Eval<'a>, further: &[&'a str]) -> Res<'a> {
        let prefix = self.system.prefix.map_or(Ok(&[][..]), |prefix| ev.list(prefix)?.closed())?;
        let outwards: Vec<_> = self.place.outwards().filter_map(|place| place.label(ev)).collect();
        let labels = outwards.into_iter().rev().chain(further.iter().map(|name| ev.borrowed_string(name)));
        Ok(ev.new_list(prefix.iter().copied().chain(labels.map(|label| ev.ready(label))), None))
    }

    /// The same place, shown at `span` if that is written.
    pub(super) fn shown_at(self, ev: &Eval<'a>, span: Span) -> Cx<'a> {
        if span == self.place.span || !span.is_written() {
            return self;
        }
        Cx { place: ev.alloc(Place { span, ..*self.place }), ..self }
    }

    /// Why the option being merged may have more declarations, which could add to its type.
    pub(super) fn unseen_declarations(self) -> Option<&'a Unknown<'a>> {
        let level =
            |place: &Place<'a>| if let Step::Option(_, level) = place.step { Some(level) } else { None };
        self.place.outwards().find_map(level)?.unseen_options
    }

    /// The context beside unknown definitions. They say more than an unseen module, which need not define anything.
    pub(super) fn opened(self, why: Option<&'a Unknown<'a>>) -> Cx<'a> {
        let known_to_define = self.open.filter(|open| !open.is_unwritten());
        Cx { open: known_to_define.or(why.map(Unknown::written)).or(self.open), ..self }
    }

    /// The context beside a module that cannot be read. One that fails, or extends the configuration, is taken to
    /// define what is missing.
    pub(super) fn beside_module(self, ev: &Eval<'a>, why: Option<&'a Unknown<'a>>) -> Cx<'a> {
        match why {
            Some(why) if why.is_outside() && !matches!(why.cause, Cause::Extension) => {
                let unwritten = || ev.unknown(Cause::Unwritten(why.written()), why.span);
                Cx { open: Some(self.open.unwrap_or_else(unwritten)), ..self }
            }
            _ => self.opened(why),
        }
    }

    /// The context of one definition, which is tentative if the definition may not apply.
    pub(super) fn of(self, def: &Def<'a>) -> Cx<'a> {
        Cx { tentative: self.tentative || def.condition.is_some(), ..self }
    }

    /// Reports `problem`, and gives the unknown that stands for the value at fault.
    pub(super) fn report(self, ev: &Eval<'a>, problem: Problem, detail: Detail<'a>) -> &'a Unknown<'a> {
        let span = problem.span;
        if let Stop::Failed(failure) = ev.fail(problem) {
            self.record(ev, failure, detail);
        }
        ev.unknown(Cause::EarlierFailure, span)
    }

    fn record(self, ev: &Eval<'a>, failure: Failure<'a>, detail: Detail<'a>) {
        let failure = Failure { span: failure.span.or(self.place.span), ..failure };
        ev.journal.report(super::MergeError {
            failure,
            tentative: self.tentative,
            place: self.place,
            detail,
        });
    }

    /// Turns a failure into an unknown, and reports it unless the code may never run. Only a limit passes.
    #[cold]
    pub(super) fn recover(self, ev: &Eval<'a>, stop: Stop<'a>, span: Span) -> Res<'a, &'a Unknown<'a>> {
        match stop.or_at(span) {
            Stop::Unknown(why) if why.span.is_written() => Ok(why.written()),
            Stop::Unknown(why) => Ok(ev.unknown(why.written().cause, span.or(self.place.span))),
            Stop::Failed(failure) if self.tentative => {
                Ok(ev.unknown(Cause::Outside("a condition"), failure.span))
            }
            Stop::Failed(failure) => {
                self.record(ev, failure, Detail::None);
                Ok(ev.unknown(Cause::EarlierFailure, failure.span))
            }
            limit @ Stop::Limit(..) => Err(limit),
        }
    }
}

//! What evaluation tells about the jobs that a rename changes, and which files belong to the other jobs.

use std::collections::BTreeSet;

use nix::{FileId, Span};
use rustc_hash::FxHashSet;

use super::{
    MissedUse, Reason, Target,
    texts::{Clue, Patterns},
    unseen,
};
use crate::{
    engine::Visit,
    features::ide::names::{
        fields::{self, Field, Kind},
        index::Index,
    },
    job::{View, views::Job},
};

#[derive(Default)]
pub(super) struct Jobs {
    /// In the order of [`Index::jobs`].
    pub(super) all: Vec<Origin>,
    /// What Nomad may call the renamed jobs and groups: their keys, names and IDs.
    pub(super) names: FxHashSet<String>,
    /// The names of all options.
    pub(super) options: FxHashSet<&'static str>,
    /// Where the values of the renamed groups, and the parts of their strings, are written.
    pub(super) written: BTreeSet<Span>,
    pub(super) unseen: Option<MissedUse>,
    strings: Vec<Text>,
    service: Option<Span>,
}

pub(super) struct Origin {
    pub(super) is_renamed: bool,
    pub(super) configuration: Option<String>,
    pub(super) made_in: FileId,
    /// The files of its definitions, whether their conditions hold or not.
    pub(super) files: Vec<FileId>,
}

/// A string of a renamed group.
struct Text {
    text: String,
    option: &'static str,
    is_in_other_task: bool,
    span: Span,
    /// The offset at which each part starts, and where that part is written.
    parts: Vec<(usize, Span)>,
}

impl Jobs {
    pub(super) fn add(
        &mut self,
        visit: &Visit<'_, '_>,
        number: usize,
        target: &Target<'_>,
        index: &Index<'_>,
    ) {
        let is_renamed = target.symbols.iter().any(|id| id.job == number);
        let is_hcl = |file: &FileId| index.source(*file).is_some_and(|source| !source.path.ends_with(".nix"));
        let files = visit.entry.defs.iter().flat_map(|def| {
            let imported = def.value.peek().and_then(Result::ok).map(|value| value.span.file).filter(is_hcl);
            imported.into_iter().chain([def.key.file])
        });
        let configuration = visit.configuration.map(str::to_owned);
        self.all.push(Origin { is_renamed, configuration, made_in: visit.made_in, files: files.collect() });

        let Some(job) = is_renamed.then(|| visit.job()).flatten() else { return };
        self.options.extend(
            visit.flavor.schema.blocks().iter().flat_map(|block| &block.fields).map(|option| option.nix),
        );
        self.names.insert(visit.entry.name.to_owned());
        fields::each(visit.flavor.schema, job, &mut |field| match field.path {
            ["group", group, ..] if !target.has_group(number, group) => {}
            _ => self.add_field(field, target),
        });
        for group in
            job.groups().map(|group| group.node().name()).filter(|name| target.has_group(number, name))
        {
            self.names.insert(group.to_owned());
            self.unseen = self.unseen.take().or_else(|| unseen::in_group(visit, group, target, index));
            self.service = self.service.or_else(|| service_named_after(job, group, target));
        }
    }

    fn add_field(&mut self, field: &Field<'_, '_>, target: &Target<'_>) {
        if matches!(field.path, ["id" | "name"] | ["group", _, "name"]) {
            self.names.insert(field.text.to_owned());
        }
        let parts: Vec<_> = field.parts().collect();
        self.written.extend(parts.iter().map(|&(_, span)| span).chain([field.span]));
        let is_in_other_task = field.scopes.iter().any(|scope| {
            scope.task.is_some_and(|task| task.name().set().is_some_and(|name| name.value != target.new))
        });
        let (text, option, span) = (field.text.to_owned(), field.option, field.span);
        self.strings.push(Text { text, option, is_in_other_task, span, parts });
    }

    pub(super) fn missed_use(&self, patterns: &Patterns<'_>, target: &Target<'_>) -> Option<MissedUse> {
        let in_text = |string: &Text| {
            patterns.find(&string.text).into_iter().find_map(|(offset, clue)| {
                let reason = match clue {
                    Clue::OwnVariablePath if string.is_in_other_task => return None,
                    Clue::Hole => Reason::Unseen("a part of a name".to_owned()),
                    clue => clue.reason()?,
                };
                Some(MissedUse { span: string.place_of(offset), reason })
            })
        };
        let service = self.service.map(|span| MissedUse { span, reason: Reason::ServiceName });
        self.strings.iter().find_map(in_text).or(service).or_else(|| self.label_in_variable(target))
    }

    /// As in `meta.label = "http";` with `port = "\${NOMAD_META_label}";`.
    fn label_in_variable(&self, target: &Target<'_>) -> Option<MissedUse> {
        let is_label = |string: &&Text| target.options().contains(&string.option);
        let labels: Vec<_> = self.strings.iter().filter(is_label).collect();
        labels.iter().find(|label| label.text.contains("${"))?;
        let holds_name =
            |string: &&Text| matches!(string.option, "meta" | "env") && string.text == target.old;
        self.strings
            .iter()
            .find(holds_name)
            .map(|string| MissedUse { span: string.span, reason: Reason::Spelt })
    }

    /// Whether something that a renamed group holds is written in `span`.
    pub(super) fn are_written_in(&self, span: Span) -> bool {
        has_inside(&self.written, span)
    }
}

pub(super) fn has_inside(spans: &BTreeSet<Span>, outer: Span) -> bool {
    let [first, last] = [outer.start, outer.end].map(|start| Span { start, end: start, ..outer });
    spans.range(first..last).any(|span| outer.contains(*span))
}

impl Text {
    fn place_of(&self, offset: usize) -> Span {
        let part = self.parts.iter().rev().find(|(start, _)| *start <= offset);
        part.map_or(self.span, |&(start, span)| {
            let start = (span.start + (offset - start) as u32).min(span.end);
            Span { start, ..span }
        })
    }
}

/// A service of the renamed task whose name Nomad makes from the task's.
fn service_named_after(job: Job<'_>, group: &str, target: &Target<'_>) -> Option<Span> {
    let group = job.groups().find(|other| target.kind == Kind::Task && other.node().name() == group)?;
    let task = group.tasks().find(|task| task.name().set().is_some_and(|name| name.value == target.new))?;
    task.services().iter().find_map(|service| {
        let name = service.name().or_if_empty("${BASE}")?;
        let has_task = ["${BASE}", "${TASK}", "${NOMAD_TASK_NAME}"].iter().any(|one| name.contains(one));
        has_task.then_some(name.origin.value)
    })
}

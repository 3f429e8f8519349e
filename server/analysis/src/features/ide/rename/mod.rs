//! Renames a symbol.
//!
//! Nix can do anything with a name, so no edit is trusted: the jobs that it may reach are evaluated with it, and have to be the
//! same with only the symbol's occurrences changed. Then they are searched for [what is left](missed).

mod missed;
mod services;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Range,
    sync::Arc,
};

use nix::{FileId, Source, Span, spelling, syntax::SyntaxKind};
use rustc_hash::FxHashMap;

use self::missed::{MissedUse, Reason, Renamed, Target};
use super::{
    cursor::Cursor,
    names::{
        fields::Kind,
        index::{Index, Spelling, Symbol},
        keys,
        mentions::{is_in_name, is_in_shell_name},
    },
    references::cursor_on_symbol,
};
use crate::{
    base::{Edit, files::Vfs, splice},
    engine::{Engine, Involved},
    job::runtime::clean,
};

/// Why a symbol cannot be renamed, in plain text.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    message: String,
    /// The file in which the old name seems to be left.
    missed_in: Option<FileId>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The text at the cursor that stands for a symbol, and the symbol's own name.
pub(crate) fn prepare_rename(
    engine: &Engine,
    path: &str,
    offset: usize,
) -> Option<Result<(Range<usize>, String), Refusal>> {
    let (cursor, mut jobs) = cursor_on_symbol(engine, path, offset)?;
    let index = index_with_sharers(engine, &cursor, &mut jobs)?;
    let (renaming, name) = Renaming::at(engine, &index, &cursor)?;
    // Editors refuse a range that does not hold the cursor, which may be on the `NOMAD_PORT_` before the name.
    let place = cursor.place();
    let range = cursor.real_range(Span {
        start: name.start.min(place.start),
        end: name.end.max(place.end),
        ..name
    })?;
    Some(renaming.check_definitions().map(|()| (range, renaming.old.to_owned())))
}

pub(crate) fn rename(
    engine: &Engine,
    path: &str,
    offset: usize,
    new: &str,
) -> Option<Result<Vec<Edit>, Refusal>> {
    let (cursor, mut jobs) = cursor_on_symbol(engine, path, offset)?;
    loop {
        let index = index_with_sharers(engine, &cursor, &mut jobs)?;
        let (renaming, _) = Renaming::at(engine, &index, &cursor)?;
        match renaming.to(&jobs, new) {
            // What looks like a missed use may be the own name of a job that was not looked at.
            Err(Refusal { missed_in: Some(file), .. }) if engine.involve(&mut jobs, file) => {}
            result => return Some(result),
        }
    }
}

/// The index of `jobs`, which grow until they are all that may hold the text of the symbol at the cursor.
fn index_with_sharers<'e>(engine: &'e Engine, cursor: &Cursor, jobs: &mut Involved) -> Option<Index<'e>> {
    let mut files = BTreeSet::from([cursor.source.id]);
    loop {
        let index = Index::of(engine, jobs, vec![cursor.source.clone()]);
        let symbols = Renaming::at(engine, &index, cursor)?.0.symbols;
        let written = symbols.iter().flat_map(|symbol| symbol.written()).map(|span| span.file);
        let sharers = written.filter(|&file| files.insert(file) && engine.involve(jobs, file)).count();
        if !index.involve_services(engine, jobs, &symbols) && sharers == 0 {
            return Some(index);
        }
    }
}

struct Renaming<'i> {
    engine: &'i Engine,
    vfs: &'i Vfs,
    index: &'i Index<'i>,
    /// One for each group in which the name has to change.
    symbols: Vec<&'i Symbol>,
    kind: Kind,
    noun: &'static str,
    old: &'i str,
}

impl<'i> Renaming<'i> {
    fn at(engine: &'i Engine, index: &'i Index<'i>, cursor: &Cursor) -> Option<(Renaming<'i>, Span)> {
        let (found, name) = index.at(cursor)?;
        let first = *found.first()?;
        let noun = match first.id.kind {
            Kind::Port => "port",
            Kind::Volume => "volume",
            Kind::Task => "task",
            Kind::Service => "service",
            // The program in the task reads it too.
            Kind::Variable => return None,
        };
        let (symbols, kind, old) = (index.with_sharers(first), first.id.kind, &*first.id.name);
        Some((Renaming { engine, vfs: engine.vfs(), index, symbols, kind, noun, old }, name))
    }

    fn to(&self, jobs: &Involved, new: &str) -> Result<Vec<Edit>, Refusal> {
        self.check_definitions()?;
        if new == self.old {
            return Ok(Vec::new());
        }
        self.check_name(new)?;
        let edits = self.edits(new)?;
        if let Some((span, _)) = edits.iter().find(|(span, _)| span.file.is_input()) {
            return Err(self.refuse(format!("a flake input has it, at {}", self.place(*span))));
        }
        let mut by_file = BTreeMap::<FileId, Vec<_>>::new();
        edits.iter().for_each(|(span, text)| {
            by_file.entry(span.file).or_default().push((span.range(), text.as_str()))
        });
        let mut edited = Vec::new();
        for (source, edits) in
            by_file.into_iter().filter_map(|(file, edits)| Some((self.index.source(file)?, edits)))
        {
            // An editor would write the file back with other bytes.
            if let Some(byte) = source.not_utf8(0..source.text.len()).next() {
                return Err(
                    self.refuse(format!("{} is not UTF-8; save the file as that first", self.place(byte)))
                );
            }
            if self
                .vfs
                .locate(self.vfs.start_of(&source.path))
                .is_none_or(|now| now.source.text != source.text)
            {
                return Err(self.refuse(format!("{} has a syntax error; fix that first", source.file_name())));
            }
            edited.push(Arc::new(Source::new(source.id, source.path.clone(), splice(&source.text, edits))));
        }
        let symbols = self.symbols.iter().map(|symbol| &symbol.id).collect();
        let target = Target { kind: self.kind, old: self.old, new, symbols };
        let mut renamed = Renamed::evaluate(self.engine, jobs, edited, target);
        self.check_values(&renamed.index, new)?;
        if let Some(missed_use) = renamed.missed_use(jobs) {
            let refusal = self.refuse(explain(&missed_use, &renamed.index));
            return Err(Refusal { missed_in: Some(missed_use.span.file), ..refusal });
        }
        Ok(edits
            .into_iter()
            .filter_map(|(span, text)| Some(Edit { at: self.vfs.locate(span)?, text }))
            .collect())
    }

    fn check_definitions(&self) -> Result<(), Refusal> {
        if self.kind == Kind::Service {
            return self.check_service_uses();
        }
        self.symbols.iter().try_for_each(|symbol| match symbol.definitions().next() {
            _ if symbol.added_for.is_some() => Err(self.refuse("Connect adds it for a service".to_owned())),
            None => {
                Err(self
                    .refuse(format!("{} uses it, and has no visible definition of it", self.group(symbol))))
            }
            Some(_) => Ok(()),
        })
    }

    fn check_name(&self, new: &str) -> Result<(), Refusal> {
        let is_in_variables = matches!(self.kind, Kind::Port | Kind::Service);
        let is_allowed = |c: char| is_in_name(c) && c != '.';
        if !new.starts_with(is_in_shell_name) || !new.chars().all(is_allowed) {
            return Err(self
                .refuse("write a name of letters, digits, `_` and `-` that starts with no dash".to_owned()));
        }
        match self.kind {
            Kind::Port if new.bytes().all(|byte| byte.is_ascii_digit()) => {
                return Err(self.refuse(format!("Nomad would take `{new}` for a port number")));
            }
            Kind::Task if new == "alloc" => {
                return Err(self.refuse("Nomad keeps `alloc` for the directory that tasks share".to_owned()));
            }
            Kind::Service => self.check_service_name(new)?,
            _ => {}
        }
        for other in &self.index.symbols {
            let name = &other.id.name;
            let clashes = name == new || is_in_variables && name != self.old && clean(name) == clean(new);
            let is_beside = |own: &&Symbol| (own.id.job, &own.id.group) == (other.id.job, &other.id.group);
            if other.id.kind == self.kind
                && clashes
                && self.symbols.iter().any(is_beside)
                && other.is_declared()
            {
                let why = if name == new { "" } else { ", and the two would share their variables" };
                return Err(self.refuse(format!(
                    "{} already has the {} `{name}`{why}",
                    self.group(other),
                    self.noun
                )));
            }
        }
        Ok(())
    }

    fn edits(&self, new: &str) -> Result<BTreeMap<Span, String>, Refusal> {
        let mut names = BTreeMap::new();
        for occurrence in self.symbols.iter().flat_map(|symbol| &symbol.occurrences) {
            let (span, text) = (occurrence.span, spell(new, occurrence.spelling));
            if occurrence.spelling == Spelling::ForShell && new.contains('-') {
                return Err(self.refuse(explain(&MissedUse { span, reason: Reason::Dash }, self.index)));
            }
            if occurrence.is_written && names.insert(span, text.clone()).is_some_and(|other| other != text) {
                return Err(self.refuse(format!(
                    "the text at {} would have to be both `{new}` and `{}`; choose a name without dashes",
                    self.place(span),
                    clean(new)
                )));
            }
        }
        let mut edits = BTreeMap::new();
        for (span, text) in names {
            for twin in self.index.twins(span) {
                edits.insert(twin, self.as_source(twin, &text)?);
            }
        }
        Ok(edits)
    }

    /// What to write at `span` for it to say `name`.
    fn as_source(&self, span: Span, name: &str) -> Result<String, Refusal> {
        let Some(source) = self.index.source(span.file).filter(|source| source.path.ends_with(".nix")) else {
            return Ok(name.to_owned());
        };
        let (token, key) = (source.parse().token_at(span.start), keys::at(&source, span));
        match token.map(|token| token.kind()) {
            Some(SyntaxKind::TOKEN_STRING_CONTENT) => Ok(name.to_owned()),
            _ if key.as_ref().is_some_and(|key| u32::from(key.text_range().start()) < span.start) => {
                Ok(name.to_owned())
            }
            _ if key.is_some() => Ok(spelling::attribute(name).into_owned()),
            _ => Err(self.refuse(format!(
                "at {} it is also a Nix variable; write `{old} = {old};` in place of the `inherit` first",
                self.place(span),
                old = self.old
            ))),
        }
    }

    fn check_values(&self, after: &Index<'_>, new: &str) -> Result<(), Refusal> {
        let kept: BTreeSet<_> = after.jobs.iter().collect();
        if let Some(number) = self.index.jobs.iter().position(|job| !kept.contains(job)) {
            let own = self.symbols.iter().filter(|symbol| symbol.id.job == number);
            let span =
                own.chain(&self.symbols).find_map(|symbol| symbol.written().next()).unwrap_or(Span::NONE);
            let (job, place) = (&self.index.jobs[number], self.place(span));
            return Err(self.refuse(format!(
                "the job `{job}` is named by the same text, at {place}, and would change too"
            )));
        }
        let mut changes = FxHashMap::<_, Vec<_>>::default();
        for occurrence in self.symbols.iter().flat_map(|symbol| &symbol.occurrences) {
            if let Some((value, range)) = occurrence.in_value.clone() {
                changes.entry(value).or_default().push((range, spell(new, occurrence.spelling)));
            }
        }
        // Sets are sorted by name, so the order of values changes.
        let mut unmatched = FxHashMap::<_, usize>::default();
        for value in &after.values {
            *unmatched.entry((&after.jobs[value.job], value.option, value.text.clone())).or_default() += 1;
        }
        let mut computed = None;
        for (number, value) in self.index.values.iter().enumerate() {
            let (job, changes) = (&self.index.jobs[value.job], changes.remove(&number));
            let is_occurrence = changes.is_some();
            let wanted =
                splice(&value.text, changes.iter().flatten().map(|(range, new)| (range.clone(), &**new)));
            match unmatched.get_mut(&(job, value.option, wanted)) {
                Some(count @ 1..) => *count -= 1,
                _ if is_occurrence => computed = computed.or(Some(value)),
                _ => {
                    return Err(self.refuse(format!(
                        "`{}` of the job `{job}` depends on the same text, at {}, and would change too",
                        value.option,
                        self.place(value.span)
                    )));
                }
            }
        }
        match computed {
            Some(value) => Err(self.refuse(format!("it is computed at {}", self.place(value.span)))),
            None if unmatched.values().any(|&count| count > 0) => {
                Err(self
                    .refuse("a definition of it cannot be followed, and would keep the old name".to_owned()))
            }
            None => Ok(()),
        }
    }

    fn refuse(&self, reason: String) -> Refusal {
        let message = format!("Cannot rename the {} `{}`: {reason}.", self.noun, self.old);
        Refusal { message: message.replace(char::is_control, " "), missed_in: None }
    }

    fn group(&self, symbol: &Symbol) -> String {
        format!("the group `{}` of the job `{}`", symbol.id.group, self.index.jobs[symbol.id.job])
    }

    fn place(&self, span: Span) -> String {
        place_in(self.index, span)
    }
}

fn explain(MissedUse { span, reason }: &MissedUse, index: &Index<'_>) -> String {
    let place = place_in(index, *span);
    match reason {
        Reason::Spelt => {
            format!(
                "it may also be meant at {place}, which cannot be followed into a job; change that by hand first"
            )
        }
        Reason::Built => {
            format!(
                "the name of a variable is put together at {place}, and may hold it; write that name whole first"
            )
        }
        Reason::Dash => format!(
            "the variable at {place} would get a dash, which a shell cannot read; choose a name without one"
        ),
        Reason::VariablePath => format!(
            "the Nomad variable at {place} has the task's name in its path, and would not move with it; copy the variable to the new path, and write that path there first"
        ),
        Reason::ServiceName => format!(
            "the service at {place} is named after the task, and its clients would lose it; write out its `name` first"
        ),
        Reason::Unseen(what) => format!("it may be used in what cannot be seen at {place}: {what}"),
        Reason::SyntaxError => {
            let source = index.source(span.file);
            format!(
                "{} has a syntax error; fix that first",
                source.as_deref().map_or("a file", Source::file_name)
            )
        }
    }
}

fn place_in(index: &Index<'_>, span: Span) -> String {
    let Some(source) = index.source(span.file) else { return "an unknown place".to_owned() };
    // Many projects have a `default.nix` or a `job.nix` in the folder of each job.
    let files: BTreeSet<_> = index.values.iter().map(|value| value.span.file).collect();
    let mut others =
        files.into_iter().filter(|&file| file != source.id).filter_map(|file| index.source(file));
    match source.folder().rsplit_once('/') {
        Some((_, folder)) if others.any(|other| other.file_name() == source.file_name()) => {
            format!("{folder}/{}", place(&source, span))
        }
        _ => place(&source, span),
    }
}

/// As in `job.nix:3`.
pub(super) fn place(source: &Source, span: Span) -> String {
    format!("{}:{}", source.file_name(), source.line_of(span.start as usize))
}

fn spell(name: &str, spelling: Spelling) -> String {
    if spelling == Spelling::Cleaned { clean(name).into_owned() } else { name.to_owned() }
}

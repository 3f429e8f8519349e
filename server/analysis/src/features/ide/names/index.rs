//! The symbols of jobs, and every place where each occurs.

use std::{ops::Range, sync::Arc};

use nix::{FileId, Source, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    fields::{self, Field, Kind, ServiceUse, Usage},
    keys,
    mentions::{self, Mention},
    services::{self, Configuration, Named, Service},
};
use crate::{
    base::files::Vfs,
    engine::{Engine, Involved, Visit},
    features::ide::cursor::Cursor,
    job::{
        View,
        effective::Group,
        footprint::{Registration, Registry},
        runtime::{self, Phase, Variables, catalog},
    },
};

pub(crate) struct Index<'v> {
    vfs: &'v Vfs,
    /// What evaluation read in place of the real files.
    overlay: Vec<Arc<Source>>,
    /// The name of each job, once for each configuration that has it.
    pub(crate) jobs: Vec<String>,
    /// That of each of the `jobs`.
    pub(crate) configurations: Vec<Configuration>,
    pub(crate) symbols: Vec<Symbol>,
    /// All that the jobs hold, whether a symbol occurs in it or not.
    pub(crate) values: Vec<Value>,
    by_identity: FxHashMap<Identity, usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub(crate) job: usize,
    pub(crate) group: String,
    pub(crate) kind: Kind,
    /// Empty for a variable, which has several spellings and goes by its `origin`.
    pub(crate) name: String,
    origin: Option<Span>,
    /// That of a [`Service`].
    pub(crate) registry: Option<Registry>,
}

pub(crate) struct Symbol {
    pub(crate) id: Identity,
    pub(crate) occurrences: Vec<Occurrence>,
    /// The service for which Connect adds this port.
    pub(crate) added_for: Option<Span>,
    /// The `destinationName` that gives the group variables for this service.
    pub(crate) upstream: Option<Span>,
}

pub(crate) struct Occurrence {
    /// The name without quotes if it `is_written`, and otherwise the expression that computes it.
    pub(crate) span: Span,
    pub(crate) is_written: bool,
    pub(crate) is_definition: bool,
    /// The variable that the name is part of, as in `NOMAD_PORT_http`.
    within: Option<Span>,
    pub(crate) spelling: Spelling,
    /// Which of the values it is in, and where. A further definition of a block is in none, nor is a name
    /// that Nomad computes.
    pub(crate) in_value: Option<(usize, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    Exact,
    /// With underscores for dashes.
    Cleaned,
    /// Exact, and read by something that ends a name at a dash.
    ForShell,
}

pub(crate) struct Value {
    pub(crate) job: usize,
    pub(crate) option: &'static str,
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl<'v> Index<'v> {
    pub(crate) fn new(vfs: &'v Vfs, overlay: Vec<Arc<Source>>) -> Index<'v> {
        let (jobs, configurations, symbols, values, by_identity) = Default::default();
        Index { vfs, overlay, jobs, configurations, symbols, values, by_identity }
    }

    /// The index of `jobs`, with `overlay` in place of the real files.
    pub(crate) fn of(engine: &'v Engine, jobs: &Involved, overlay: Vec<Arc<Source>>) -> Index<'v> {
        let mut index = Index::new(engine.vfs(), overlay.clone());
        engine.visit(jobs, &overlay, |visit| index.add(visit));
        index
    }

    pub(crate) fn add(&mut self, visit: &Visit<'_, '_>) {
        self.jobs.push(visit.entry.name.to_owned());
        self.configurations.push(Configuration::of(visit));
        let Some(job) = visit.job() else { return };
        for group in job.groups() {
            for port in group.ports().known.iter().filter(|port| port.written.is_none()) {
                self.symbol(group, Kind::Port, &port.label, None).added_for = Some(port.origin.key);
            }
            // Nomad names these after their job and group, and no field is visited for that.
            for (service, task) in
                group.all_services().filter(|(it, _)| it.name().known().is_some_and(|it| it.is_none()))
            {
                let registration = Registration::of(group, task, service);
                let found = Occurrence { is_written: false, ..Occurrence::definition(registration.name.at) };
                self.service(group, Service::registered(group, &registration)).occurrences.push(found);
            }
        }
        fields::each(visit.flavor.schema, job, &mut |field| {
            let (option, text, span) = (field.option, field.text.to_owned(), field.span);
            self.values.push(Value { job: self.jobs.len() - 1, option, text, span });
            let mentions = mentions::of(field);
            for scope in field.scopes {
                self.add_label(visit, field, scope.group);
                for named in services::in_field(field, scope) {
                    self.add_service(field, scope.group, named);
                }
                mentions.iter().for_each(|mention| _ = self.add_variable(field, scope, mention));
            }
        });
    }

    fn add_label<'a>(&mut self, visit: &Visit<'_, 'a>, field: &Field<'_, 'a>, group: Group<'a>) {
        let (kind, start, is_definition) = match field.usage {
            Usage::Defines(kind) => (kind, 0, true),
            // A port may also be given by its number.
            Usage::Names(Kind::Port, _) if field.text.parse::<u16>().is_ok() => return,
            Usage::Names(kind, start) => (kind, start, false),
            _ => return,
        };
        let name = &field.text[start..];
        if name.is_empty() {
            return;
        }
        let mut found = vec![Occurrence { is_definition, ..self.occurrence(field, start..field.text.len()) }];
        let block = if field.is_key { field.path } else { &field.path[..field.path.len() - 1] };
        if is_definition && block.last() == Some(&name) {
            let mut keys = Vec::new();
            visit
                .entry
                .defs
                .iter()
                .for_each(|def| keys::in_definition(visit.ev, def.value, block, &mut keys));
            found.extend(
                keys.into_iter().filter_map(|key| self.spelt_at(key, name)).map(Occurrence::definition),
            );
        }
        self.symbol(group, kind, name, None).occurrences.extend(found);
    }

    fn add_service(
        &mut self,
        field: &Field<'_, '_>,
        group: Group<'_>,
        Named { service, range, is_spelt }: Named,
    ) {
        let mut found = self.occurrence(field, range);
        if !is_spelt {
            (found.within, found.is_written, found.in_value) =
                (found.is_written.then_some(found.span), false, None);
        }
        found.is_definition = matches!(field.usage, Usage::Service(ServiceUse::Registration(_)));
        let symbol = self.service(group, service);
        if matches!(field.usage, Usage::Service(ServiceUse::Upstream(_))) {
            symbol.upstream = Some(found.span);
        }
        symbol.occurrences.push(found);
    }

    fn add_variable(
        &mut self,
        field: &Field<'_, '_>,
        scope: &Variables<'_>,
        mention: &Mention,
    ) -> Option<()> {
        let (written, end) = (&field.text[mention.range.clone()], mention.range.end);
        let within = field.start_of(&mention.range);
        let mut add = |kind, name: &str, registry, end: usize, is_cleaned| {
            let spelling = match (is_cleaned, mention.is_bare) {
                (true, _) => Spelling::Cleaned,
                (false, true) => Spelling::ForShell,
                (false, false) => Spelling::Exact,
            };
            let found = Occurrence { within, spelling, ..self.occurrence(field, end - name.len()..end) };
            let id = Identity { registry, ..self.identity(scope.group, kind, name) };
            self.entry(id).occurrences.push(found);
        };
        if let Some(Service { name, registry }) = services::in_envoy_variable(scope.group, written) {
            add(Kind::Service, &name, registry, end, !written.contains('-'));
            return Some(());
        }
        let variable = scope.get(written, mention.phase)?;
        match variable.source {
            runtime::VariableKind::Port => {
                let (name, is_cleaned) =
                    (variable.name_in(Phase::Env), variable.is_cleaned_in(mention.phase));
                let (_, mut label) = catalog::split_prefix(&name, catalog::PORT_PREFIXES)?;
                // A port of another task's own network has that task's name before it.
                if scope.task.map_or_else(|| scope.group.ports(), |task| task.ports()).get(label).is_none() {
                    let (task, rest) = scope.group.tasks().find_map(|task| {
                        let name = task.name().set()?.value;
                        let rest = label.strip_prefix(name)?.strip_prefix('_')?;
                        task.ports().get(rest).map(|_| (name, rest))
                    })?;
                    add(Kind::Task, task, None, end - rest.len() - 1, is_cleaned);
                    label = rest;
                }
                add(Kind::Port, label, None, end, is_cleaned);
                let Named { service, range, .. } = services::in_proxy_name(scope.group, label)?;
                add(
                    Kind::Service,
                    &service.name,
                    service.registry,
                    end - label.len() + range.end,
                    is_cleaned,
                );
            }
            runtime::VariableKind::Upstream => {
                // Nomad sets both spellings, and the exact one comes last.
                let names = scope.visible(mention.phase).map(|other| other.name_in(Phase::Env));
                let exact = names.filter(|other| runtime::clean(other) == runtime::clean(written)).last()?;
                let (_, name) = catalog::split_prefix(&exact, catalog::UPSTREAM_PREFIXES)?;
                add(
                    Kind::Service,
                    name,
                    Service::upstream(scope.group, name).registry,
                    end,
                    !written.contains('-'),
                );
            }
            _ => {
                let origin = variable.origin?.value;
                let origin = keys::without_quotes(&*self.source(origin.file)?, origin);
                let found = [Occurrence::definition(origin), self.occurrence(field, mention.range.clone())];
                self.symbol(scope.group, Kind::Variable, "", Some(origin)).occurrences.extend(found);
            }
        }
        Some(())
    }

    /// The occurrence at `range` of `field`, which is the last of the values.
    fn occurrence(&self, field: &Field<'_, '_>, range: Range<usize>) -> Occurrence {
        let in_string = field.start_of(&range).filter(|span| span.range().len() == range.len());
        let in_whole = || {
            let whole = self.spelt_at(field.span, field.text)?;
            Some(Span::of(whole.file, whole.range().start + range.start..whole.range().start + range.end))
        };
        let written =
            in_string.or_else(|| self.spelt_at(field.span, &field.text[range.clone()])).or_else(in_whole);
        Occurrence {
            is_written: written.is_some(),
            is_definition: false,
            in_value: Some((self.values.len() - 1, range)),
            ..Occurrence::definition(written.unwrap_or(field.span))
        }
    }

    fn spelt_at(&self, span: Span, name: &str) -> Option<Span> {
        let source = self.source(span.file)?;
        Some(keys::without_quotes(&source, span)).filter(|span| source.text.get(span.range()) == Some(name))
    }

    fn symbol(&mut self, group: Group<'_>, kind: Kind, name: &str, origin: Option<Span>) -> &mut Symbol {
        self.entry(Identity { origin, ..self.identity(group, kind, name) })
    }

    fn service(&mut self, group: Group<'_>, Service { name, registry }: Service) -> &mut Symbol {
        self.entry(Identity { registry, ..self.identity(group, Kind::Service, &name) })
    }

    fn identity(&self, group: Group<'_>, kind: Kind, name: &str) -> Identity {
        let (job, group) = (self.jobs.len() - 1, group.node().name().to_owned());
        Identity { job, group, kind, name: name.to_owned(), origin: None, registry: None }
    }

    fn entry(&mut self, id: Identity) -> &mut Symbol {
        let number = *self.by_identity.entry(id).or_insert_with_key(|id| {
            self.symbols.push(Symbol {
                id: id.clone(),
                occurrences: Vec::new(),
                added_for: None,
                upstream: None,
            });
            self.symbols.len() - 1
        });
        &mut self.symbols[number]
    }

    /// The text that the spans of `file` are in.
    pub(crate) fn source(&self, file: FileId) -> Option<Arc<Source>> {
        let overlaid = self.overlay.iter().find(|source| source.id == file).cloned();
        overlaid.or_else(|| self.vfs.code(file))
    }

    /// The symbols at the cursor, and the name there. A helper's text is in one symbol of each job that uses it.
    pub(crate) fn at(&self, cursor: &Cursor) -> Option<(Vec<&Symbol>, Span)> {
        let (source, place) = (&cursor.source, cursor.place());
        let key = cursor.key().map(|(_, span)| keys::without_quotes(source, span));
        let twins = key.map_or(Vec::new(), |key| self.twins(key));
        let name_in = |occurrence: &Occurrence, is_wide: bool| {
            let is_hit = match is_wide {
                false => occurrence.is_written && occurrence.span.contains(place),
                true => occurrence.within.is_some_and(|variable| variable.contains(place)),
            };
            let own = Some(occurrence.span).filter(|span| occurrence.is_written && span.file == place.file);
            let own = own.filter(|span| !is_wide || occurrence.within.is_some_and(|all| all.contains(*span)));
            if is_hit { own.or(occurrence.within) } else { key.filter(|_| twins.contains(&occurrence.span)) }
        };
        [false, true].into_iter().find_map(|is_wide| {
            let name = |symbol: &Symbol| symbol.occurrences.iter().find_map(|one| name_in(one, is_wide));
            let mut found: Vec<_> = self.symbols.iter().filter(|symbol| name(symbol).is_some()).collect();
            // In `connect-proxy-api`, a service's name is inside a port's.
            let shortest = found.iter().filter_map(|it| name(it)).map(|it| it.range().len()).min();
            found.retain(|it| is_wide || name(it).map(|it| it.range().len()) == shortest);
            let name = name(found.first()?)?;
            Some((found, name))
        })
    }

    /// `span`, and if it is in a key, the same part of the others that Nix takes as that one.
    pub(crate) fn twins(&self, span: Span) -> Vec<Span> {
        let twins = |source: Arc<Source>| {
            let key = keys::at(&source, span)?;
            let whole = keys::without_quotes(&source, Span::new(source.id, key.text_range()));
            let (before, after) =
                (span.start.saturating_sub(whole.start), whole.end.saturating_sub(span.end));
            let part = |twin: Span| Span { start: twin.start + before, end: twin.end - after, ..twin };
            Some(keys::twins(&source, &key).into_iter().map(part).collect())
        };
        self.source(span.file).and_then(twins).unwrap_or_else(|| vec![span])
    }

    /// `first`, and the symbols of its kind and name that share written text with it or are the same
    /// service, however indirectly.
    pub(crate) fn with_sharers<'i>(&'i self, first: &'i Symbol) -> Vec<&'i Symbol> {
        let is_alike = |other: &&Symbol| {
            other.id.kind == first.id.kind
                && (other.id.name == first.id.name
                    || first.id.kind == Kind::Service && other.id.name.eq_ignore_ascii_case(&first.id.name))
        };
        let mut others: Vec<_> =
            self.symbols.iter().filter(is_alike).filter(|other| other.id != first.id).collect();
        let (mut found, mut spans) = (vec![first], FxHashSet::default());
        let mut done = 0;
        while done < found.len() {
            spans.extend(found[done..].iter().flat_map(|symbol| symbol.written()));
            let services = self.services(&found[done..]);
            done = found.len();
            found.extend(others.extract_if(.., |other| {
                other.written().any(|span| spans.contains(&span)) || self.is_among(other, &services)
            }));
        }
        found
    }

    /// The services among `symbols`, each once.
    pub(crate) fn services(&self, symbols: &[&Symbol]) -> Vec<(&Configuration, Service)> {
        let mut seen = FxHashSet::default();
        let ids = symbols.iter().map(|symbol| &symbol.id).filter(|id| id.kind == Kind::Service);
        ids.filter(|id| seen.insert((&self.configurations[id.job], &id.name, &id.registry)))
            .map(|id| {
                (
                    &self.configurations[id.job],
                    Service { name: id.name.clone(), registry: id.registry.clone() },
                )
            })
            .collect()
    }

    pub(crate) fn is_among(
        &self,
        Symbol { id, .. }: &Symbol,
        services: &[(&Configuration, Service)],
    ) -> bool {
        services.iter().any(|(configuration, service)| {
            id.registry.as_ref().is_some_and(|registry| service.is(&id.name, registry))
                && **configuration == self.configurations[id.job]
        })
    }

    /// Adds the jobs that have the services among `symbols`. Says whether there were new ones.
    pub(crate) fn involve_services(&self, engine: &Engine, jobs: &mut Involved, symbols: &[&Symbol]) -> bool {
        self.services(symbols).iter().filter(|(all, service)| all.involve(engine, jobs, service)).count() > 0
    }
}

impl Symbol {
    /// Whether its group has the name for itself, and gets variables for it.
    pub(crate) fn is_declared(&self) -> bool {
        if self.id.kind == Kind::Service {
            self.upstream.is_some()
        } else {
            self.definitions().next().is_some()
        }
    }

    pub(crate) fn written(&self) -> impl Iterator<Item = Span> {
        self.occurrences.iter().filter(|one| one.is_written).map(|one| one.span)
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = Span> {
        self.occurrences.iter().filter(|one| one.is_definition).map(|one| one.span).chain(self.added_for)
    }
}

impl Occurrence {
    fn definition(span: Span) -> Occurrence {
        let spelling = Spelling::Exact;
        Occurrence { span, is_written: true, is_definition: true, within: None, spelling, in_value: None }
    }
}

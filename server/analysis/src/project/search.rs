//! Searches a file's text for the uses of nix-nomad that evaluating the flake does not reach.

use nix::{
    Source, Span,
    eval::{Call, Cause, Failure, Kind, Stop, Thunk},
    syntax::ir::{Bound, Expr, ExprKind, Operator, Part},
};
use schema::Dialect;

use super::{
    api::{EntryCall, EntryPoint},
    classify::literal_paths,
    discovery::Discovery,
    wiring,
};
use crate::base::{
    files::{
        NIX_NOMAD_PATH,
        path::{ancestors, join},
    },
    flavor::Pin,
};

/// A list of modules that holds `"${nix-nomad}/modules"`, as terranix users write.
pub(super) struct Embedding<'a> {
    pub(super) site: Span,
    pub(super) modules: Thunk<'a>,
    /// The files that are written out among the modules.
    pub(super) paths: Vec<String>,
    /// Whether the list is one module's `imports`, so that the configuration may have others.
    pub(super) is_partial: bool,
}

pub(super) struct Search<'d, 'a> {
    discovery: &'d Discovery<'d, 'a>,
    pub(super) unconfirmed: Vec<Span>,
    pub(super) embeddings: Vec<Embedding<'a>>,
    /// The calls of a function that nix-nomad surely lacks.
    pub(super) failures: Vec<Failure<'a>>,
    /// The calls so far, with the names that they are bound to.
    bound: Vec<(&'a str, Span)>,
}

/// An expression, with those that lead to it from the root of its file.
struct Occurrence<'a> {
    source: &'a Source,
    trail: Vec<&'a Expr>,
}

impl<'d, 'a> Search<'d, 'a> {
    pub(super) fn run(discovery: &'d Discovery<'d, 'a>, files: &[&'a Source]) -> Search<'d, 'a> {
        let mut sites = Vec::new();
        for &source in files {
            if let Ok(root) = &source.lowered().root {
                collect_sites(source, &mut vec![root], &mut sites);
            }
        }
        // A configuration has to be known before what extends it.
        sites.sort_by_key(Occurrence::extends);
        let mut search = Search {
            discovery,
            unconfirmed: Vec::new(),
            embeddings: Vec::new(),
            failures: Vec::new(),
            bound: Vec::new(),
        };
        for site in &sites {
            match &site.expr().kind {
                ExprKind::Apply(parts) => search.call(site, parts),
                _ => search.list(site),
            }
        }
        search
    }

    /// Makes the call at `site`, if it is one of nix-nomad's that has not been made yet.
    fn call(&mut self, site: &Occurrence<'a>, [callee, argument]: &'a [Expr; 2]) {
        let Discovery { ev, api, library, ref index, .. } = *self.discovery;
        if site.extends() && api.calls().next().is_none() {
            return;
        }
        let span = site.expr().span;
        self.bound.extend(site.binding_name().map(|name| (name, span)));
        if index.has_call_at(api, span) {
            return;
        }
        let [function, argument] = [callee, argument].map(|part| self.discovery.delay(site.root(), part));
        if site.extends() {
            // Forcing it makes the base anew, and the extension has to find the one that is already known.
            index.reaches(api, span, || _ = ev.force(function));
        }
        let function = ev.force(function);
        let failure = match function {
            Err(Stop::Failed(failure)) if callee.span.contains(failure.span) && library.is_some() => {
                Some(failure)
            }
            _ => None,
        };
        if failure.is_some() && site.is_conditional() {
            // Code that serves both dialects.
            return;
        }
        let failure = failure.filter(|_| site.has_real_inputs(callee));
        self.failures.extend(failure);
        let name = callee.last_name().unwrap_or_default();
        // The jobs of a misspelt call are still checked.
        let entry_point =
            if failure.is_some() { EntryPoint::meant_by(name) } else { EntryPoint::named(name) };
        if entry_point.is_none() && !site.extends() {
            return;
        }
        let is_written = function.is_ok_and(|function| matches!(function.kind, Kind::Lambda(..)));
        if !is_written && self.evaluate(site) {
            return;
        }
        let call = Call { args: ev.alloc_slice([argument]), span };
        let Some(entry_point) = entry_point else {
            if let Some(base) = self.base_named_in(site.source, callee) {
                _ = api.enter(ev, base.dialect, base.library, Some(base), call);
            }
            return;
        };
        let is_unconfirmed = match function {
            Ok(function) if self.is_in_checkout(function.span) => false,
            // The project's own function of that name.
            Ok(_) => return,
            Err(Stop::Unknown(why)) if matches!(why.cause, Cause::Input(_) | Cause::AbsentInput(_)) => true,
            Err(_) => library.is_none(),
        };
        if ev.attrs(argument).is_ok_and(|given| entry_point.takes(given)) {
            self.unconfirmed.extend(is_unconfirmed.then_some(span));
            let library = library.filter(|_| !is_unconfirmed).unwrap_or(Pin::Unrecognised.into());
            _ = api.enter(ev, entry_point.dialect, library, None, call);
        }
    }

    /// Whether evaluation from somewhere around the call gets to nix-nomad.
    fn evaluate(&self, site: &Occurrence<'a>) -> bool {
        let discovery = self.discovery;
        // The further out evaluation starts, the fewer parameters have to be assumed.
        let inner = site.trail.windows(2).filter_map(|pair| {
            matches!(pair[0].kind, ExprKind::Lambda(_) | ExprKind::Apply(_)).then_some(pair[1])
        });
        let around = [site.root()].into_iter().chain(inner).map(|start| (start, None));
        around.chain([(site.expr(), site.binding_name())]).any(|(start, name)| {
            let walk = || discovery.walk(discovery.delay(site.root(), start), &mut Vec::from_iter(name));
            discovery.index.reaches(discovery.api, site.expr().span, walk)
        })
    }

    /// The configuration that `base.${system}.extendModules` speaks of, when that cannot be evaluated.
    fn base_named_in(&self, source: &Source, callee: &Expr) -> Option<&'a EntryCall<'a>> {
        let words = wiring::names_in(callee);
        let output = words.iter().find(|word| word.ends_with("Configurations"));
        let is_in_scope =
            |call: Span| output.map_or(call.file == source.id, |&word| word == "nomadConfigurations");
        let is_named =
            |call: Span| self.bound.iter().any(|(name, span)| *span == call && words.contains(name));
        self.discovery
            .api
            .calls()
            .filter(|call| call.dialect == Dialect::Current)
            .find(|call| callee.span.contains(call.site) || is_in_scope(call.site) && is_named(call.site))
    }

    /// Whether `span` lies in a copy of nix-nomad that the project keeps.
    fn is_in_checkout(&self, span: Span) -> bool {
        let ev = self.discovery.ev;
        let source = ev.loaded().into_iter().find(|source| source.id == span.file);
        source.is_some_and(|source| {
            ancestors(&source.path)
                .take(2)
                .any(|folder| ev.files.kind(&join(folder, "modules/generated.nix")).is_some())
        })
    }

    /// Notes the list at `site`, if it holds nix-nomad's modules.
    fn list(&mut self, site: &Occurrence<'a>) {
        let (ev, list) = (self.discovery.ev, site.expr());
        let ExprKind::List(items) = &list.kind else { return };
        let is_nix_nomads = |item: &'a Expr| {
            owner_of_modules_folder(item).is_some_and(|owner| {
                owner.last_name() == Some("nix-nomad")
                    || ev
                        .text(self.discovery.delay(site.root(), item))
                        .is_ok_and(|path| path.starts_with(NIX_NOMAD_PATH))
            })
        };
        if !items.iter().any(is_nix_nomads) {
            return;
        }
        // The list may be one of several that `++` joins.
        let joined =
            site.trail.iter().rev().skip(1).take_while(|outer| matches!(outer.kind, ExprKind::Binary(..)));
        let list = joined.last().copied().unwrap_or(list);
        let is_partial = site.binding_name() == Some("imports");
        let mut paths = Vec::new();
        let modules = if is_partial && site.is_at_top_level() {
            paths.push(site.source.path.to_string());
            ev.ready(Kind::Path(&site.source.path))
        } else {
            let module =
                site.trail.iter().rfind(|outer| is_partial && matches!(outer.kind, ExprKind::Set(_)));
            literal_paths(list, &mut paths);
            self.discovery.delay(site.root(), module.unwrap_or(&list))
        };
        self.embeddings.push(Embedding { site: site.expr().span, modules, paths, is_partial });
    }
}

/// Gathers the calls that are named like nix-nomad's and the lists that hold a `modules` folder, innermost first.
fn collect_sites<'a>(source: &'a Source, trail: &mut Vec<&'a Expr>, sites: &mut Vec<Occurrence<'a>>) {
    let Some(&expr) = trail.last() else { return };
    expr.for_each_child(|child| {
        trail.push(child);
        collect_sites(source, trail, sites);
        trail.pop();
    });
    let is_of_interest = match &expr.kind {
        ExprKind::Apply(parts) => parts[0]
            .last_name()
            .is_some_and(|name| name == "extendModules" || EntryPoint::meant_by(name).is_some()),
        ExprKind::List(items) => items.iter().any(|item| owner_of_modules_folder(item).is_some()),
        _ => false,
    };
    if is_of_interest {
        sites.push(Occurrence { source, trail: trail.clone() });
    }
}

/// The `input` of `"${input}/modules"` or `input + "/modules"`.
fn owner_of_modules_folder(item: &Expr) -> Option<&Expr> {
    let (input, rest) = match &item.kind {
        ExprKind::Interpolated(parts) => match &**parts {
            [Part::Expr(input), Part::Text(rest)] => (input, rest),
            _ => return None,
        },
        ExprKind::Binary(Operator::Add, sides) => match &sides[1].kind {
            ExprKind::Text(rest) => (&sides[0], rest),
            _ => return None,
        },
        _ => return None,
    };
    rest.value.starts_with("/modules").then_some(input)
}

impl<'a> Occurrence<'a> {
    fn root(&self) -> &'a Expr {
        self.trail[0]
    }

    fn expr(&self) -> &'a Expr {
        self.trail[self.trail.len() - 1]
    }

    fn extends(&self) -> bool {
        matches!(&self.expr().kind, ExprKind::Apply(parts) if parts[0].last_name() == Some("extendModules"))
    }

    fn is_conditional(&self) -> bool {
        self.trail.iter().any(|outer| matches!(outer.kind, ExprKind::If(_)))
    }

    /// Whether `callee` starts from a flake input for certain, rather than from a parameter that is named like one.
    fn has_real_inputs(&self, callee: &Expr) -> bool {
        let is_from_inputs =
            matches!(&callee.kind, ExprKind::Select { set, .. } if set.last_name() == Some("inputs"));
        is_from_inputs || self.source.file_name() == "flake.nix"
    }

    /// Whether it is in the file's outermost set, and in no other.
    fn is_at_top_level(&self) -> bool {
        self.trail.iter().filter(|outer| matches!(outer.kind, ExprKind::Set(_) | ExprKind::Apply(_))).count()
            == 1
    }

    /// The name of the innermost binding around it.
    fn binding_name(&self) -> Option<&'a str> {
        self.trail.windows(2).rev().find_map(|pair| {
            let (ExprKind::Set(bindings) | ExprKind::Let(bindings, _)) = &pair[0].kind else { return None };
            let is_taken =
                |value: &Bound| matches!(value, Bound::Expr(value) if std::ptr::eq(value, pair[1]));
            bindings.named.iter().find(|binding| is_taken(&binding.value)).map(|binding| &*binding.name)
        })
    }
}

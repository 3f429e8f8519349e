//! What Nix would reject in a project's calls of nix-nomad.

use nix::{
    Fault, Problem, Span,
    eval::{Attr, Eval, Failure, Stop, Thunk},
    spelling,
    syntax::ir::{Expr, ExprKind, Key},
};
use schema::Dialect;

use super::api::{EntryCall, EntryPoint};
use crate::{
    base::{RawFinding, Severity, flavor::Pin},
    rules,
};

const EXTEND_MODULES: &[&str] = &["modules", "prefix", "specialArgs"];

/// The names under which these functions take the same thing.
const SYNONYMS: [&[&str]; 2] =
    [&["modules", "config", "imports"], &["extraSpecialArgs", "extraArgs", "specialArgs"]];

pub(super) fn check_call<'a>(ev: &Eval<'a>, call: &EntryCall<'a>) -> Vec<RawFinding> {
    let Ok(given) = ev.attrs(call.argument) else { return Vec::new() };
    let parameters = call.base.map_or(EntryPoint::of_dialect(call.dialect).parameters, |_| EXTEND_MODULES);
    let extra = given.entries.iter().filter(|attr| !parameters.contains(&attr.name));
    let (mut problems, meant): (Vec<_>, Vec<_>) =
        extra.map(|attr| unknown_argument(attr, parameters, call.site)).unzip();
    let modules = parameters[0];
    if call.base.is_none() && matches!(given.lookup(modules), Ok(None)) && !meant.contains(&Some(modules)) {
        problems.push(Problem::new(
            Fault::BadArguments,
            call.site,
            format!("this call must also pass `{modules}`"),
        ));
    }
    if call.dialect == Dialect::Current {
        problems.extend(given.get("modules").and_then(|attr| not_a_list(ev, attr)));
        problems.extend(given.get("nomad").and_then(|attr| not_a_function(ev, attr)));
    }
    if problems.is_empty() {
        return Vec::new();
    }
    // A fork, or a revision that came after this program, may take more.
    let is_certain = call.base.is_some()
        || !matches!(call.library.pin, Pin::Unrecognised)
        || call.library.fork.is_some_and(|it| it.takes_no_more(ev, EntryPoint::of_dialect(call.dialect)));
    let severity = if is_certain { Severity::Error } else { Severity::Warning };
    let problems =
        problems.iter().enumerate().filter(|(index, _)| is_certain || meant.get(*index) != Some(&None));
    problems.map(|(_, problem)| RawFinding { severity, ..rules::from_problem(problem, &|_| None) }).collect()
}

fn unknown_argument(
    attr: &Attr<'_>,
    parameters: &[&'static str],
    site: Span,
) -> (Problem, Option<&'static str>) {
    let synonyms = SYNONYMS.into_iter().find(|names| names.contains(&attr.name)).unwrap_or_default();
    let meant = parameters.iter().copied().find(|name| synonyms.contains(name));
    let meant = meant.or_else(|| spelling::closest(attr.name, parameters.iter().copied()));
    let advice = match meant {
        Some(meant) => format!("write `{meant}`"),
        None => format!("it takes `{}`", parameters.join("`, `")),
    };
    let message = format!("this function takes no argument `{}`; {advice}", spelling::attribute(attr.name));
    (Problem::new(Fault::BadArguments, attr.key.or(site), message), meant)
}

fn not_a_list<'a>(ev: &Eval<'a>, modules: &Attr<'a>) -> Option<Problem> {
    let value = ev.force(modules.value).ok().filter(|value| value.as_list().is_none())?;
    let message = format!("`modules` takes a list, but this is {value}; put it in `[ … ]`");
    Some(Problem::new(Fault::BadOperand, modules.value.span().or(modules.key), message))
}

fn not_a_function<'a>(ev: &Eval<'a>, nomad: &Attr<'a>) -> Option<Problem> {
    let is_package = |(expr, _): (&Expr, _)| {
        let is_nomad = |name: &str| name == "nomad" || name.starts_with("nomad_");
        matches!(expr.kind, ExprKind::Select { .. })
            && expr.last_name().is_some_and(is_nomad)
            && names_in(expr).iter().any(|name| ["pkgs", "legacyPackages"].contains(name))
    };
    let is_wrong = match ev.force(nomad.value) {
        Ok(value) => !value.is_null() && !value.is_callable(),
        Err(Stop::Failed(failure)) => return Some(failure.to_problem()),
        Err(_) => nomad.value.code().is_some_and(is_package),
    };
    let message = "`nomad` takes a function from a system to a package; write `nomad = system: …;`";
    is_wrong.then(|| Problem::new(Fault::BadOperand, nomad.value.span().or(nomad.key), message))
}

/// Whether the `failure` of a flake's `output` is on the way to the input `library`, or on what that gives.
pub(super) fn concerns_nix_nomad<'a>(
    ev: &Eval<'a>,
    failure: Failure<'a>,
    output: Thunk<'a>,
    library: &str,
) -> bool {
    let is_nix_nomads = |name: &&str| {
        *name == library
            || EntryPoint::meant_by(name).is_some()
            || *name == "jobsPackage"
            || spelling::closest(name, ["jobsPackage"]).is_some()
    };
    let source = ev.loaded().into_iter().find(|source| source.id == failure.span.file);
    let failing = source.and_then(|source| selection_at(source.lowered().root.as_ref().ok()?, failure.span));
    let written = output.code().map(|(expr, _)| expr);
    failing.into_iter().chain(written).any(|expr| names_in(expr).iter().any(is_nix_nomads))
}

/// The outermost `a.b.c` that has `span` in it.
fn selection_at(expr: &Expr, span: Span) -> Option<&Expr> {
    if matches!(expr.kind, ExprKind::Select { .. }) && expr.span.contains(span) {
        return Some(expr);
    }
    let mut found = None;
    expr.for_each_child(|child| {
        // A set that dotted keys make has parts outside its span.
        if found.is_none() && (child.span.contains(span) || matches!(child.kind, ExprKind::Set(_))) {
            found = selection_at(child, span);
        }
    });
    found
}

/// The variables that `expr` uses, and the attributes that it selects.
pub(super) fn names_in(expr: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    expr.for_each_child(|child| names.extend(names_in(child)));
    match &expr.kind {
        ExprKind::Select { path, .. } => {
            names.extend(
                path.iter()
                    .filter_map(|key| if let Key::Static(name, _) = key { Some(&**name) } else { None }),
            );
        }
        _ => names.extend(expr.last_name()),
    }
    names
}

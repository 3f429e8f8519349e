//! Answers requests for the jobs, groups and tasks of a file or of the workspace.

use analysis::Symbol;
use tower_lsp::lsp_types::*;

use super::{convert::Places, session::Session};

/// Editors ask again as the query grows.
const MOST_MATCHES: usize = 500;

pub(super) fn of_document(
    session: &mut Session,
    params: DocumentSymbolParams,
) -> Option<DocumentSymbolResponse> {
    let path = session.path_of(&params.text_document.uri)?;
    let symbols = session.workspace.document_symbols(&path);
    let mut places = session.places();
    if symbols.is_empty() {
        None
    } else if session.features.nested_symbols {
        Some(nested(symbols, &mut places).into())
    } else {
        Some(flattened(&symbols, None, &mut places).into())
    }
}

pub(super) fn of_workspace(
    session: &mut Session,
    params: WorkspaceSymbolParams,
) -> Option<Vec<SymbolInformation>> {
    let paths = session.paths_to_check();
    let found = session.workspace.search_symbols(&paths, &params.query);
    let mut places = session.places();
    let symbols = found.iter().take(MOST_MATCHES).filter_map(|symbol| {
        let (name, outer) = symbol.path.split_last()?;
        let container = (!outer.is_empty()).then(|| outer.join(" / "));
        Some(flat(name, symbol.kind, container, places.location(&symbol.at)?))
    });
    Some(symbols.collect()).filter(|symbols: &Vec<_>| !symbols.is_empty())
}

#[expect(deprecated, reason = "the field has no default")]
fn nested(symbols: Vec<Symbol>, places: &mut Places<'_>) -> Vec<DocumentSymbol> {
    let convert = |Symbol { name, kind, at, extent, children }| DocumentSymbol {
        name: visible(&name),
        detail: Some(presentation(kind).0.to_owned()),
        kind: presentation(kind).1,
        tags: None,
        deprecated: None,
        selection_range: places.range(&at),
        range: places.range(&analysis::Location { range: extent, ..at }),
        children: Some(nested(children, places)),
    };
    symbols.into_iter().map(convert).collect()
}

fn flattened(symbols: &[Symbol], container: Option<&str>, places: &mut Places<'_>) -> Vec<SymbolInformation> {
    let mut all = Vec::new();
    for Symbol { name, kind, at, children, .. } in symbols {
        all.extend(places.location(at).map(|at| flat(name, *kind, container.map(str::to_owned), at)));
        all.extend(flattened(children, Some(name), places));
    }
    all
}

#[expect(deprecated, reason = "the field has no default")]
fn flat(
    name: &str,
    kind: analysis::SymbolKind,
    container_name: Option<String>,
    location: Location,
) -> SymbolInformation {
    let (name, kind) = (visible(name), presentation(kind).1);
    SymbolInformation { name, kind, tags: None, deprecated: None, location, container_name }
}

fn presentation(kind: analysis::SymbolKind) -> (&'static str, SymbolKind) {
    match kind {
        analysis::SymbolKind::Job => ("job", SymbolKind::MODULE),
        analysis::SymbolKind::Group => ("group", SymbolKind::CLASS),
        analysis::SymbolKind::Task => ("task", SymbolKind::FUNCTION),
    }
}

/// LSP forbids a blank name.
fn visible(name: &str) -> String {
    let is_plain = !name.trim().is_empty() && !name.contains(char::is_control);
    if is_plain { name.to_owned() } else { format!("{name:?}") }
}

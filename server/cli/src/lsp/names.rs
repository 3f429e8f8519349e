//! Answers requests for the references of Nomad's names, and to rename them.

use tower_lsp::{jsonrpc, lsp_types::*};

use super::{failure, session::Session};

pub(super) fn references(session: &mut Session, params: ReferenceParams) -> Option<Vec<Location>> {
    let (path, offset) = session.cursor(&params.text_document_position)?;
    let found = session.workspace.references(&path, offset, params.context.include_declaration)?;
    let mut places = session.places();
    Some(found.iter().filter_map(|at| places.location(at)).collect())
}

pub(super) fn prepare_rename(
    session: &mut Session,
    params: TextDocumentPositionParams,
) -> Option<jsonrpc::Result<PrepareRenameResponse>> {
    let (path, offset) = session.cursor(&params)?;
    match session.workspace.prepare_rename(&path, offset)? {
        Ok((bytes, placeholder)) => {
            let range = session.places().in_open_file(&path, &bytes)?;
            Some(Ok(PrepareRenameResponse::RangeWithPlaceholder { range, placeholder }))
        }
        Err(refusal) => Some(Err(failure(refusal))),
    }
}

pub(super) fn rename(session: &mut Session, params: RenameParams) -> Option<jsonrpc::Result<WorkspaceEdit>> {
    let (path, offset) = session.cursor(&params.text_document_position)?;
    let edits = match session.workspace.rename(&path, offset, &params.new_name)? {
        Ok(edits) => edits,
        Err(refusal) => return Some(Err(failure(refusal))),
    };
    session.places().edit(&edits).map(Ok)
}

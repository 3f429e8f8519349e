//! Answers requests, on the analysis thread. `None` is the answer wherever there is nothing to say.

use tower_lsp::lsp_types::*;

use super::{convert, session::Session};

pub(super) fn completion(session: &mut Session, params: CompletionParams) -> Option<CompletionResponse> {
    let (path, offset) = session.cursor(&params.text_document_position)?;
    // Outside a string a brace opens a set, and a list of options would swallow the Enter that follows.
    let completions = match params.context.and_then(|context| context.trigger_character).as_deref() {
        Some("{") => session.workspace.complete_in_string(&path, offset)?,
        _ => session.workspace.complete(&path, offset)?,
    };
    let range = session.places().in_open_file(&path, &completions.range)?;
    Some(convert::completions(completions.items, range, session.features).into())
}

pub(super) fn hover(session: &mut Session, params: HoverParams) -> Option<Hover> {
    let (path, offset) = session.cursor(&params.text_document_position_params)?;
    let hover = session.workspace.hover(&path, offset)?;
    Some(Hover {
        contents: HoverContents::Markup(convert::markup(hover.markdown, session.features.markdown_in_hover)),
        range: session.places().in_open_file(&path, &hover.range),
    })
}

pub(super) fn definition(
    session: &mut Session,
    params: GotoDefinitionParams,
) -> Option<GotoDefinitionResponse> {
    let (path, offset) = session.cursor(&params.text_document_position_params)?;
    let found = session.workspace.definition(&path, offset);
    let mut places = session.places();
    let locations: Vec<_> = found.iter().filter_map(|at| places.location(at)).collect();
    (!locations.is_empty()).then(|| locations.into())
}

pub(super) fn inlay_hints(session: &mut Session, params: InlayHintParams) -> Option<Vec<InlayHint>> {
    let path = session.path_of(&params.text_document.uri).filter(|_| session.preferences.inlay_hints)?;
    let hints = session.workspace.inlay_hints(&path).into_iter().filter_map(|hint| {
        let position = session.places().in_open_file(&path, &(hint.offset..hint.offset))?.start;
        (params.range.start..=params.range.end).contains(&position).then(|| InlayHint {
            position,
            label: hint.label.into(),
            kind: None,
            text_edits: None,
            tooltip: None,
            padding_left: Some(true),
            padding_right: None,
            data: None,
        })
    });
    Some(hints.collect()).filter(|hints: &Vec<_>| !hints.is_empty())
}

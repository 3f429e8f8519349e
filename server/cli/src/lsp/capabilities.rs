//! What the client can do, and what the server offers in return.

use nix::syntax::Encoding;
use serde_json::json;
use tower_lsp::lsp_types::{notification::Notification, *};

use super::commands;

/// The client's capabilities that change what the server sends.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Features {
    pub(super) encoding: Encoding,
    pub(super) file_watchers: bool,
    pub(super) snippets: bool,
    pub(super) markdown_in_completion: bool,
    pub(super) markdown_in_hover: bool,
    pub(super) nested_symbols: bool,
    pub(super) progress: bool,
    pub(super) show_document: bool,
    pub(super) configuration_requests: bool,
    pub(super) hint_refresh: bool,
    pub(super) lens_refresh: bool,
    pub(super) action_literals: bool,
    pub(super) preferred_actions: bool,
    pub(super) apply_edit: bool,
    pub(super) versioned_edits: bool,
    pub(super) prepare_rename: bool,
    pub(super) related_places: bool,
    pub(super) code_descriptions: bool,
    pub(super) deprecated_diagnostics: bool,
    pub(super) unnecessary_diagnostics: bool,
    pub(super) deprecated_completions: bool,
    /// Those that the first version of the protocol lacked.
    pub(super) newer_completion_kinds: bool,
}

impl Features {
    pub(super) fn of(client: &ClientCapabilities) -> Features {
        let encodings = client.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        let is_offered = |&encoding: &Encoding| encodings.is_some_and(|all| all.contains(&name_of(encoding)));
        let watchers = client.workspace.as_ref().and_then(|workspace| workspace.did_change_watched_files);
        let document = client.text_document.as_ref();
        let item = document.and_then(|document| document.completion.as_ref()?.completion_item.as_ref());
        let hover = document.and_then(|document| document.hover.as_ref());
        let symbols = document.and_then(|document| document.document_symbol.as_ref());
        let (window, workspace) = (client.window.as_ref(), client.workspace.as_ref());
        let has_markdown = |formats: &Option<Vec<MarkupKind>>| {
            formats.as_ref().is_some_and(|formats| formats.contains(&MarkupKind::Markdown))
        };
        let actions = document.and_then(|document| document.code_action.as_ref());
        let diagnostics = document.and_then(|document| document.publish_diagnostics.as_ref());
        let has_tag = |tag| {
            diagnostics.and_then(|it| it.tag_support.as_ref()).is_some_and(|it| it.value_set.contains(&tag))
        };
        let kinds =
            document.and_then(|it| it.completion.as_ref()?.completion_item_kind.as_ref()?.value_set.as_ref());
        Features {
            action_literals: actions.is_some_and(|actions| actions.code_action_literal_support.is_some()),
            preferred_actions: actions.is_some_and(|actions| actions.is_preferred_support == Some(true)),
            apply_edit: workspace.is_some_and(|workspace| workspace.apply_edit == Some(true)),
            versioned_edits: workspace.and_then(|it| it.workspace_edit.as_ref()?.document_changes)
                == Some(true),
            prepare_rename: document.and_then(|it| it.rename.as_ref()?.prepare_support) == Some(true),
            related_places: diagnostics.is_some_and(|it| it.related_information == Some(true)),
            code_descriptions: diagnostics.is_some_and(|it| it.code_description_support == Some(true)),
            deprecated_diagnostics: has_tag(DiagnosticTag::DEPRECATED),
            unnecessary_diagnostics: has_tag(DiagnosticTag::UNNECESSARY),
            deprecated_completions: item
                .and_then(|item| item.tag_support.as_ref())
                .is_some_and(|tags| tags.value_set.contains(&CompletionItemTag::DEPRECATED)),
            newer_completion_kinds: kinds.is_some(),
            encoding: [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32]
                .into_iter()
                .find(is_offered)
                .unwrap_or_default(),
            file_watchers: watchers.is_some_and(|watchers| watchers.dynamic_registration == Some(true)),
            snippets: item.is_some_and(|item| item.snippet_support == Some(true)),
            markdown_in_completion: item.is_some_and(|item| has_markdown(&item.documentation_format)),
            markdown_in_hover: hover.is_some_and(|hover| has_markdown(&hover.content_format)),
            nested_symbols: symbols
                .is_some_and(|symbols| symbols.hierarchical_document_symbol_support == Some(true)),
            progress: window.is_some_and(|window| window.work_done_progress == Some(true)),
            show_document: window
                .and_then(|window| window.show_document.as_ref())
                .is_some_and(|show| show.support),
            configuration_requests: workspace.is_some_and(|workspace| workspace.configuration == Some(true)),
            lens_refresh: workspace.and_then(|workspace| workspace.code_lens.as_ref()?.refresh_support)
                == Some(true),
            hint_refresh: workspace.and_then(|workspace| workspace.inlay_hint.as_ref()?.refresh_support)
                == Some(true),
        }
    }
}

/// Jobs read templates and data too, so any file may matter.
const ALL_FILES: &str = "**/*";

pub(super) fn of_server(features: Features) -> InitializeResult {
    let capabilities = ServerCapabilities {
        position_encoding: Some(name_of(features.encoding)),
        text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..Default::default()
        })),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some([".", "\"", "{"].map(String::from).into()),
            ..Default::default()
        }),
        definition_provider: Some(OneOf::Left(true)),
        code_action_provider: Some(if features.action_literals {
            action_kinds().into()
        } else {
            true.into()
        }),
        references_provider: Some(OneOf::Left(true)),
        rename_provider: Some(if features.prepare_rename {
            OneOf::Right(RenameOptions {
                prepare_provider: Some(true),
                work_done_progress_options: Default::default(),
            })
        } else {
            OneOf::Left(true)
        }),
        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        document_symbol_provider: Some(OneOf::Right(DocumentSymbolOptions {
            label: Some("Nomad jobs".to_owned()),
            work_done_progress_options: Default::default(),
        })),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: commands::ALL
                .into_iter()
                .chain([super::actions::APPLY_EDIT])
                .map(String::from)
                .collect(),
            ..Default::default()
        }),
        workspace: Some(workspace()),
        ..Default::default()
    };
    let (name, version) = (env!("CARGO_PKG_NAME").to_owned(), Some(env!("CARGO_PKG_VERSION").to_owned()));
    InitializeResult { capabilities, server_info: Some(ServerInfo { name, version }) }
}

fn action_kinds() -> CodeActionOptions {
    let kinds = [
        CodeActionKind::QUICKFIX,
        super::actions::FIX_ALL,
        commands::SHOW_JOB_ACTION,
        commands::SHOW_TASK_ACTION,
    ];
    CodeActionOptions { code_action_kinds: Some(kinds.into()), ..Default::default() }
}

fn workspace() -> WorkspaceServerCapabilities {
    let pattern = FileOperationPattern { glob: ALL_FILES.to_owned(), ..Default::default() };
    let filters = vec![FileOperationFilter { scheme: Some("file".to_owned()), pattern }];
    let all_files = Some(FileOperationRegistrationOptions { filters });
    WorkspaceServerCapabilities {
        workspace_folders: Some(WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        }),
        file_operations: Some(WorkspaceFileOperationsServerCapabilities {
            did_create: all_files.clone(),
            did_rename: all_files.clone(),
            did_delete: all_files,
            ..Default::default()
        }),
    }
}

pub(super) fn file_watcher() -> Registration {
    Registration {
        id: "files".to_owned(),
        method: notification::DidChangeWatchedFiles::METHOD.to_owned(),
        register_options: Some(json!({ "watchers": [{ "globPattern": ALL_FILES }] })),
    }
}

fn name_of(encoding: Encoding) -> PositionEncodingKind {
    match encoding {
        Encoding::Utf8 => PositionEncodingKind::UTF8,
        Encoding::Utf16 => PositionEncodingKind::UTF16,
        Encoding::Utf32 => PositionEncodingKind::UTF32,
    }
}

//! The messages that the server takes.
//!
//! tower-lsp interleaves handlers at every `await`, and can deadlock if they wait for the client. So each one queues
//! its work first, and awaits nothing but the answer.

use std::sync::{Arc, OnceLock};

use tower_lsp::{Client, LanguageServer, jsonrpc::Result, lsp_types::*};

use super::{
    actions,
    capabilities::{self, Features},
    convert,
    lifetime::Lifetime,
    queue::Queue,
    requests,
    session::Session,
};

pub(super) struct Handlers {
    client: Client,
    queue: Queue,
    lifetime: Arc<Lifetime>,
    features: OnceLock<Features>,
}

impl Handlers {
    pub(super) fn new(client: Client, lifetime: Arc<Lifetime>) -> Handlers {
        Handlers { queue: Queue::start(client.clone()), client, lifetime, features: OnceLock::new() }
    }

    fn files_changed(&self, uris: impl Iterator<Item = impl AsRef<str>>) {
        let paths: Vec<_> = uris.filter_map(|uri| convert::path(&uri.as_ref().parse().ok()?)).collect();
        self.queue.push(move |session| session.files_changed(&paths));
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let features = *self.features.get_or_init(|| Features::of(&params.capabilities));
        let mut folders = folder_paths(&params.workspace_folders.unwrap_or_default());
        if folders.is_empty() {
            folders.extend(params.root_uri.as_ref().and_then(convert::path));
        }
        self.queue.push(move |session| session.initialize(features, folders));
        if let Some(editor) = params.process_id {
            let lifetime = self.lifetime.clone();
            tokio::spawn(async move { lifetime.end_with_process(editor).await });
        }
        Ok(capabilities::of_server(features))
    }

    async fn initialized(&self, _: InitializedParams) {
        self.queue.push(Session::schedule_check);
        if self.features.get().is_some_and(|features| features.file_watchers) {
            let (client, queue) = (self.client.clone(), self.queue.clone());
            tokio::spawn(async move {
                if client.register_capability(vec![capabilities::file_watcher()]).await.is_ok() {
                    queue.push(Session::rely_on_watchers);
                }
            });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.queue.push(|session| session.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.queue.push(move |session| session.edit(&params.text_document, &params.content_changes));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.queue.push(move |session| session.save(&params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.queue.push(move |session| session.close(&params.text_document.uri));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let (added, removed) = (folder_paths(&params.event.added), folder_paths(&params.event.removed));
        self.queue.push(move |session| session.change_folders(added, &removed));
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.files_changed(params.changes.iter().map(|event| &event.uri));
    }

    async fn did_create_files(&self, params: CreateFilesParams) {
        self.files_changed(params.files.iter().map(|file| &file.uri));
    }

    async fn did_rename_files(&self, params: RenameFilesParams) {
        self.files_changed(params.files.iter().flat_map(|file| [&file.old_uri, &file.new_uri]));
    }

    async fn did_delete_files(&self, params: DeleteFilesParams) {
        self.files_changed(params.files.iter().map(|file| &file.uri));
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.queue.ask(requests::completion, params).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.queue.ask(requests::definition, params).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.queue.ask(actions::code_actions, params).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.queue.ask(requests::hover, params).await
    }
}

fn folder_paths(folders: &[WorkspaceFolder]) -> Vec<String> {
    folders.iter().filter_map(|folder| convert::path(&folder.uri)).collect()
}

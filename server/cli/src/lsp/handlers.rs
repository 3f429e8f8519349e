//! The messages that the server takes.
//!
//! tower-lsp interleaves handlers at every `await`, and can deadlock if they wait for the client. So each one queues
//! its work first, and awaits nothing but the answer.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tokio::runtime::Handle;
use tower_lsp::{
    Client, LanguageServer,
    jsonrpc::{Error, Result},
    lsp_types::*,
};

use super::{
    actions,
    capabilities::{self, Features},
    changes,
    commands::{self, Previews, Target},
    convert,
    lifetime::Lifetime,
    names,
    preferences::{self, Preferences},
    queue::Queue,
    requests,
    session::Session,
    symbols,
};

pub(super) struct Handlers {
    client: Client,
    queue: Queue,
    lifetime: Arc<Lifetime>,
    features: OnceLock<Features>,
    /// From `initializationOptions`. They hold wherever later settings are silent.
    initial_preferences: OnceLock<Preferences>,
    previews: Previews,
}

impl Handlers {
    pub(super) fn new(client: Client, runtime: Handle, lifetime: Arc<Lifetime>) -> Handlers {
        let (queue, (features, initial_preferences, previews)) =
            (Queue::start(client.clone(), runtime), Default::default());
        Handlers { client, queue, lifetime, features, initial_preferences, previews }
    }

    fn features(&self) -> Features {
        self.features.get().copied().unwrap_or_default()
    }

    /// Applies the settings that the client `sent`, or asks it for them if they leave out this server's section.
    fn configure(&self, sent: Value) {
        let (client, queue, runtime) = (self.client.clone(), self.queue.clone(), Handle::current());
        let (initial, features) =
            (self.initial_preferences.get().copied().unwrap_or_default(), self.features());
        let must_ask = features.configuration_requests && sent.get(preferences::SECTION).is_none();
        let apply = move |settings: Value| {
            let preferences = initial.with(&settings);
            queue.push(move |session| {
                if features.hint_refresh && preferences.inlay_hints != session.preferences.inlay_hints {
                    runtime.spawn(async move { client.inlay_hint_refresh().await });
                }
                session.set_preferences(preferences);
            });
        };
        if !must_ask {
            return apply(sent);
        }
        let (client, section) = (self.client.clone(), Some(preferences::SECTION.to_owned()));
        tokio::spawn(async move {
            let answer = client.configuration(vec![ConfigurationItem { scope_uri: None, section }]).await;
            let section = answer.ok().and_then(|mut sections| sections.pop());
            apply(section.filter(Value::is_object).unwrap_or(sent));
        });
    }

    fn files_changed(&self, uris: impl Iterator<Item = impl AsRef<str>>) {
        let paths: Vec<_> =
            uris.filter_map(|uri| convert::written_path(&uri.as_ref().parse().ok()?)).collect();
        self.queue.push(move |session| session.files_changed(&paths));
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let features = *self.features.get_or_init(|| Features::of(&params.capabilities));
        let mut folders = folder_paths(&params.workspace_folders.unwrap_or_default());
        if folders.is_empty() {
            folders.extend(params.root_uri.as_ref().and_then(convert::written_path));
        }
        self.queue.push(move |session| session.initialize(features, folders));
        let preferences = Preferences::default().with(&params.initialization_options.unwrap_or_default());
        _ = self.initial_preferences.set(preferences);
        self.queue.push(move |session| session.preferences = preferences);
        if let Some(editor) = params.process_id {
            let lifetime = self.lifetime.clone();
            tokio::spawn(async move { lifetime.end_with_process(editor).await });
        }
        Ok(capabilities::of_server(features))
    }

    async fn initialized(&self, _: InitializedParams) {
        self.queue.push(Session::schedule_check);
        self.configure(Value::Null);
        if self.features().file_watchers {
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

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.configure(params.settings);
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

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.queue.ask(requests::inlay_hints, params).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.queue.ask_when_idle(changes::lenses, params).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.queue.ask(symbols::of_document, params).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        self.queue.ask(symbols::of_workspace, params).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        if params.command == actions::APPLY_EDIT {
            let edit = params.arguments.into_iter().next().and_then(|edit| serde_json::from_value(edit).ok());
            let (edit, client) =
                (edit.ok_or_else(|| Error::invalid_params("it takes an edit"))?, self.client.clone());
            tokio::spawn(async move { client.apply_edit(edit).await });
            return Ok(None);
        }
        let target = Target::of(&params)?;
        let preview = match &*params.command {
            commands::SHOW_TASK => self.queue.ask(commands::show_task, target).await??,
            commands::SHOW_DIFF => self.queue.ask(changes::show_diff, target).await??,
            commands::SHOW_JOB => self.queue.ask(commands::render_job, target).await??.into(),
            _ => return Ok(Some(json!(self.queue.ask(commands::render_job, target).await??))),
        };
        let file = self.previews.write(&preview)?;
        tokio::spawn(commands::show(self.client.clone(), file, self.features().show_document));
        Ok(None)
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.queue.ask(requests::definition, params).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.queue.ask(actions::code_actions, params).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.queue.ask(names::references, params).await
    }

    async fn prepare_rename(
        &self,
        params: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        self.queue.ask(names::prepare_rename, params).await?.transpose()
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        self.queue.ask(names::rename, params).await?.transpose()
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.queue.ask(requests::hover, params).await
    }
}

fn folder_paths(folders: &[WorkspaceFolder]) -> Vec<String> {
    folders.iter().filter_map(|folder| convert::written_path(&folder.uri)).collect()
}

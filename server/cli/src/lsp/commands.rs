//! The commands that give and show a job's JSON, and what a task will see.

use std::{fs, io, path::PathBuf, sync::Mutex};

use analysis::JobAt;
use nix::syntax;
use ropey::Rope;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;
use tower_lsp::{Client, jsonrpc, lsp_types::*};

use super::{convert, failure, session::Session};
use crate::{show, terminal};

pub(super) const RENDER_JOB: &str = "nix-nomad-ls.renderJob";
pub(super) const SHOW_JOB: &str = "nix-nomad-ls.showJob";
pub(super) const SHOW_JOB_ACTION: CodeActionKind = CodeActionKind::new("source.showJob.nix-nomad-ls");

pub(super) const SHOW_TASK: &str = "nix-nomad-ls.showTask";
pub(super) const SHOW_TASK_ACTION: CodeActionKind = CodeActionKind::new("source.showTask.nix-nomad-ls");

pub(super) const SHOW_DIFF: &str = "nix-nomad-ls.showDiff";

pub(super) const ALL: [&str; 4] = [RENDER_JOB, SHOW_JOB, SHOW_TASK, SHOW_DIFF];

const LONGEST_FILE_STEM: usize = 100;

/// The one argument of each command.
#[derive(Deserialize)]
pub(super) struct Target {
    pub(super) uri: Url,
    position: Option<Position>,
    /// For the JSON of a job that several have.
    configuration: Option<String>,
    /// A job's name, for the diff.
    pub(super) job: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Rendered {
    name: String,
    json: String,
    /// Those to choose from, if there is a choice.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    configurations: Vec<String>,
}

impl Target {
    pub(super) fn of(
        ExecuteCommandParams { command, arguments, .. }: &ExecuteCommandParams,
    ) -> jsonrpc::Result<Target> {
        if !ALL.contains(&&**command) {
            return Err(jsonrpc::Error::invalid_params(format!("There is no command `{command}`.")));
        }
        let usage = format!("`{command}` takes one argument, with a `uri` and an optional `position`.");
        let target = if let [argument] = &arguments[..] { Target::deserialize(argument).ok() } else { None };
        target.ok_or_else(|| jsonrpc::Error::invalid_params(usage))
    }
}

/// A text for the editor to open.
pub(super) struct Preview {
    pub(super) name: String,
    pub(super) extension: &'static str,
    pub(super) text: String,
}

impl From<Rendered> for Preview {
    fn from(Rendered { name, json, .. }: Rendered) -> Preview {
        Preview { name, extension: "nomad.json", text: json }
    }
}

pub(super) fn render_job(session: &mut Session, target: Target) -> jsonrpc::Result<Rendered> {
    let configuration = target.configuration.clone();
    let (path, offset) = place(session, target)?;
    let job = session.workspace.render_job(&path, offset, configuration.as_deref()).map_err(failure)?;
    Ok(Rendered {
        // Editors name the document after it, and two configurations should be seen side by side.
        name: configuration.map_or(job.name.clone(), |configuration| format!("{}-{configuration}", job.name)),
        json: terminal::printable_json(&job.json).map_err(failure)?,
        configurations: if job.configurations.len() > 1 { job.configurations } else { Vec::new() },
    })
}

pub(super) fn show_task(session: &mut Session, target: Target) -> jsonrpc::Result<Preview> {
    let (path, offset) = place(session, target)?;
    let tasks = session.workspace.show_task(&path, offset.unwrap_or(0)).map_err(failure)?;
    let first = tasks.first().ok_or_else(|| failure("The job has no task that can be seen."))?;
    Ok(Preview {
        name: format!("{}-{}", first.job, first.task),
        extension: "txt",
        text: show::as_text(&tasks),
    })
}

fn place(
    session: &Session,
    Target { uri, position, .. }: Target,
) -> jsonrpc::Result<(String, Option<usize>)> {
    let path = session.path_of(&uri).ok_or_else(|| failure("Save the file first."))?;
    let offset = position.and_then(|position| {
        let in_open_file =
            session.cursor(&TextDocumentPositionParams::new(TextDocumentIdentifier { uri }, position));
        in_open_file.map(|(_, offset)| offset).or_else(|| {
            let rope = Rope::from_str(&session.workspace.source(&path)?.text);
            Some(syntax::offset_of(&rope, convert::position(position), session.features.encoding))
        })
    });
    Ok((path, offset))
}

/// The actions that show the job at `at`, one for each configuration that has it.
pub(super) fn show_job_actions(session: &mut Session, at: &TextDocumentPositionParams) -> Vec<CodeAction> {
    let job = session.cursor(at).and_then(|(path, offset)| session.workspace.job_at(&path, offset));
    let Some(JobAt { name, configurations }) = job else { return Vec::new() };
    let title = format!("Show the JSON of job {name}");
    if configurations.len() <= 1 {
        return vec![action(&title, SHOW_JOB_ACTION, SHOW_JOB, at, None)];
    }
    let of = |name: &String| action(&format!("{title} in {name}"), SHOW_JOB_ACTION, SHOW_JOB, at, Some(name));
    configurations.iter().map(of).collect()
}

pub(super) fn show_task_action(session: &mut Session, at: &TextDocumentPositionParams) -> Option<CodeAction> {
    let (path, offset) = session.cursor(at)?;
    let title = format!("Show what task {} will see", session.workspace.task_at(&path, offset)?);
    Some(action(&title, SHOW_TASK_ACTION, SHOW_TASK, at, None))
}

fn action(
    title: &str,
    kind: CodeActionKind,
    command: &str,
    at: &TextDocumentPositionParams,
    configuration: Option<&str>,
) -> CodeAction {
    let title = title.replace(char::is_control, " ");
    let mut argument = json!({ "uri": at.text_document.uri, "position": at.position });
    if let Some(name) = configuration {
        argument["configuration"] = name.into();
    }
    let command = Command::new(title.clone(), command.to_owned(), Some(vec![argument]));
    CodeAction { title, kind: Some(kind), command: Some(command), ..Default::default() }
}

/// A folder for previews that only the user can read, as jobs hold secrets. It goes when the server ends.
#[derive(Default)]
pub(super) struct Previews(Mutex<Option<TempDir>>);

impl Previews {
    pub(super) fn write(&self, preview: &Preview) -> jsonrpc::Result<PathBuf> {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let stem: String = preview.name.chars().take(LONGEST_FILE_STEM).map(safe).collect();
        let written = self.folder().and_then(|folder| {
            let file = folder.join(format!("{stem}.{}", preview.extension));
            fs::write(&file, &preview.text).map(|()| file)
        });
        written.map_err(|error| failure(format!("Cannot write a temporary file: {error}")))
    }

    fn folder(&self) -> io::Result<PathBuf> {
        let mut folder = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some(known) = folder.as_ref().filter(|known| known.path().is_dir()) {
            return Ok(known.path().to_owned());
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(folder.insert(builder.prefix("nix-nomad-ls-").tempdir()?).path().to_owned())
    }
}

/// Has the client open `file`, or else says where it is. This waits for the client, so it needs a task of its own.
pub(super) async fn show(client: Client, file: PathBuf, can_open: bool) {
    if let Some(uri) = Url::from_file_path(&file).ok().filter(|_| can_open) {
        let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
        if client.show_document(params).await == Ok(true) {
            return;
        }
    }
    client.show_message(MessageType::INFO, format!("The answer is in {}", file.display())).await;
}

//! A small editor that drives the real server over standard input and output.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tower_lsp::lsp_types::Url;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Editor {
    folder: TempDir,
    server: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
    /// The messages that have come and that nothing has waited for yet.
    unread: Vec<Value>,
    /// Serves for request IDs and document versions alike.
    counter: i64,
}

impl Editor {
    /// An initialized server, with `files` in its one workspace folder.
    pub(crate) fn with_files(files: &[(&str, &str)]) -> Editor {
        Editor::with_capabilities(files, json!({}))
    }

    /// With these capabilities, beside those that any editor of today has.
    pub(crate) fn with_capabilities(files: &[(&str, &str)], mut capabilities: Value) -> Editor {
        let document = &mut capabilities["textDocument"];
        document["codeAction"] = json!({
            "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } }, "isPreferredSupport": true,
        });
        document["publishDiagnostics"] = json!({ "relatedInformation": true, "codeDescriptionSupport": true, "tagSupport": { "valueSet": [1, 2] } });
        document["rename"] = json!({ "prepareSupport": true });
        Editor::with_only(files, capabilities)
    }

    pub(crate) fn with_only(files: &[(&str, &str)], capabilities: Value) -> Editor {
        let mut editor = Editor::spawn(files);
        editor.initialize(json!({ "capabilities": capabilities, "workspaceFolders": [editor.folder("")] }));
        editor
    }

    /// Writes `files` to a new folder and starts a server that knows nothing of it.
    pub(crate) fn spawn(files: &[(&str, &str)]) -> Editor {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nix-nomad-ls"));
        let mut server = command.arg("--stdio").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        thread::spawn(
            move || while read_message(&mut stdout).is_some_and(|message| sender.send(message).is_ok()) {},
        );
        let (folder, input) = (TempDir::new().unwrap(), server.stdin.take());
        let editor = Editor { folder, server, input, output, unread: Vec::new(), counter: 0 };
        files.iter().for_each(|(name, text)| editor.write(name, text));
        editor
    }

    /// Gives the server's capabilities.
    pub(crate) fn initialize(&mut self, params: Value) -> Value {
        let mut result = self.request("initialize", params);
        self.notify("initialized", json!({}));
        result["capabilities"].take()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The URI of a file in the folder. A URI stands for itself.
    pub(crate) fn uri(&self, name: &str) -> String {
        if name.contains(':') {
            name.to_owned()
        } else {
            Url::from_file_path(self.path(name)).unwrap().into()
        }
    }

    pub(crate) fn folder(&self, name: &str) -> Value {
        json!({ "uri": self.uri(name), "name": name })
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Gives the document's version, as do the other ways to change its text.
    pub(crate) fn open(&mut self, name: &str, text: &str) -> i64 {
        let version = self.next_number();
        let document =
            json!({ "uri": self.uri(name), "languageId": "nix", "version": version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        version
    }

    pub(crate) fn edit(&mut self, name: &str, start: (u32, u32), end: (u32, u32), text: &str) -> i64 {
        self.change(name, json!({ "range": range(start, end), "text": text }))
    }

    pub(crate) fn replace(&mut self, name: &str, text: &str) -> i64 {
        self.change(name, json!({ "text": text }))
    }

    fn change(&mut self, name: &str, change: Value) -> i64 {
        let version = self.next_number();
        let document = json!({ "uri": self.uri(name), "version": version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
        version
    }

    /// Sends a notification that only names a document, such as `didSave`.
    pub(crate) fn tell(&mut self, method: &str, name: &str) {
        self.notify(&format!("textDocument/{method}"), json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub(crate) fn at(&self, name: &str, (line, character): (u32, u32)) -> Value {
        json!({ "textDocument": { "uri": self.uri(name) }, "position": { "line": line, "character": character } })
    }

    /// Makes a request about one place in a document, such as `hover`.
    pub(crate) fn ask(&mut self, method: &str, name: &str, position: (u32, u32)) -> Value {
        self.request(&format!("textDocument/{method}"), self.at(name, position))
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start_request(method, params);
        let reply = self.reply(id);
        reply.get("result").unwrap_or_else(|| panic!("{method} failed: {reply}")).clone()
    }

    pub(crate) fn start_request(&mut self, method: &str, params: Value) -> i64 {
        let id = self.next_number();
        self.send(json!({ "id": id, "method": method, "params": params }));
        id
    }

    pub(crate) fn reply(&mut self, id: i64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_text(&message.to_string());
    }

    pub(crate) fn send_text(&mut self, body: &str) {
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.input.as_mut().unwrap().write_all(framed.as_bytes()).unwrap();
    }

    /// The next diagnostics that are published for a file.
    pub(crate) fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.published(name, |_| true)
    }

    pub(crate) fn diagnostics_of_version(&mut self, name: &str, version: i64) -> Vec<Value> {
        self.published(name, |params| params["version"] == version)
    }

    fn published(&mut self, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        let uri = self.uri(name);
        let message =
            self.wait_for(|message| message["params"]["uri"] == uri && is_wanted(&message["params"]));
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }

    pub(crate) fn has_unread_diagnostics(&self, name: &str) -> bool {
        self.unread.iter().any(|message| message["params"]["uri"] == self.uri(name))
    }

    pub(crate) fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(index);
            }
            match self.output.recv_timeout(PATIENCE) {
                Ok(message) => self.unread.push(message),
                Err(error) => panic!("{error}; unread: {:#?}", self.unread),
            }
        }
    }

    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    /// Waits for the server to end.
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        loop {
            match self.output.recv_timeout(PATIENCE) {
                Ok(message) => self.unread.push(message),
                Err(RecvTimeoutError::Disconnected) => return self.server.wait().unwrap().code(),
                Err(RecvTimeoutError::Timeout) => panic!("the server is still running"),
            }
        }
    }

    fn next_number(&mut self) -> i64 {
        self.counter += 1;
        self.counter
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers: Vec<_> = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length: "))?;
    let mut body = vec![0; length.parse().unwrap()];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

pub(crate) fn range(start: (u32, u32), end: (u32, u32)) -> Value {
    json!({ "start": { "line": start.0, "character": start.1 }, "end": { "line": end.0, "character": end.1 } })
}

pub(crate) fn codes(diagnostics: &[Value]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic["code"].as_str().unwrap()).collect()
}

/// A job without findings, with `line` added to its group as line 2.
pub(crate) fn job(line: &str) -> String {
    let task = r#"task.server = { driver = "docker"; config.image = "nginx:1.27"; };"#;
    format!("{{\n  jobs.web.group.app = {{\n{line}\n    {task}\n  }};\n}}\n")
}

//! Plays an editor against any language server for Nix.

use std::{
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdout, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

pub(super) struct Editor {
    server: Child,
    output: BufReader<ChildStdout>,
    uri: String,
    text: String,
    /// Counts the document's versions and the requests alike.
    serial: i64,
    /// When the last message had been read. Decoding it is not the server's time.
    received: Instant,
}

impl Editor {
    /// Starts the server and opens `text` as `file`. It does not wait for diagnostics.
    pub(super) fn open(command: &str, folder: &Path, file: &Path, text: String) -> Result<Editor> {
        let mut server = super::command(command)?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .current_dir(folder)
            .spawn()?;
        let output = BufReader::new(server.stdout.take().context("no output")?);
        let mut editor = Editor {
            server,
            output,
            uri: format!("file://{}", file.display()),
            text,
            serial: 0,
            received: Instant::now(),
        };
        let capabilities = json!({
            "textDocument": { "completion": { "completionItem": { "snippetSupport": true } } },
            "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } },
        });
        editor.request(
            "initialize",
            json!({ "rootUri": format!("file://{}", folder.display()), "capabilities": capabilities }),
        )?;
        editor.notify("initialized", json!({}))?;
        let document =
            json!({ "uri": editor.uri, "languageId": "nix", "version": editor.serial, "text": editor.text });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }))?;
        Ok(editor)
    }

    /// Opens a file without errors, and waits until the server is idle.
    pub(super) fn ready(command: &str, folder: &Path, file: &Path) -> Result<Editor> {
        let mut editor = Editor::open(command, folder, file, std::fs::read_to_string(file)?)?;
        editor.wait_for_diagnostics(false)?;
        editor.settle().map(|()| editor)
    }

    /// The parameters of a request about the place after the first `text`.
    pub(super) fn place_after(&self, text: &str) -> Result<Json> {
        let before = &self.text[..self.text.find(text).context("no such text")? + text.len()];
        let (line, character) = (before.matches('\n').count(), before.lines().last().map_or(0, str::len));
        Ok(
            json!({ "textDocument": { "uri": self.uri }, "position": { "line": line, "character": character } }),
        )
    }

    /// The time until a request has an answer, which may not be empty.
    pub(super) fn time(&mut self, method: &str, params: Json) -> Result<Duration> {
        let start = Instant::now();
        ensure!(!self.request(method, params)?.is_null(), "no answer to `{method}`");
        Ok(self.received - start)
    }

    /// Sends a request, and cancels it once the server has begun on it.
    pub(super) fn abandon(&mut self, method: &str, params: Json) -> Result<()> {
        self.serial += 1;
        self.send(json!({ "id": self.serial, "method": method, "params": params }))?;
        std::thread::sleep(Duration::from_millis(20));
        self.notify("$/cancelRequest", json!({ "id": self.serial }))
    }

    /// Replaces the `old` that is nearest the middle of the file with `new`, and gives the position after it.
    pub(super) fn replace(&mut self, old: &str, new: &str) -> Result<Json> {
        let middle = self.text.len() / 2;
        let start = self.text[middle..]
            .find(old)
            .map(|at| middle + at)
            .or_else(|| self.text.rfind(old))
            .context("no such text")?;
        let before = &self.text[..start];
        let (line, column) =
            (before.matches('\n').count(), start - before.rfind('\n').map_or(0, |end| end + 1));
        let at = |length: usize| json!({ "line": line, "character": column + length });
        self.text.replace_range(start..start + old.len(), new);
        self.serial += 1;
        let change = json!({ "range": { "start": at(0), "end": at(old.len()) }, "text": new });
        let document = json!({ "uri": self.uri, "version": self.serial });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        )?;
        Ok(at(new.len()))
    }

    /// Waits until the file has an error, or until it has none.
    pub(super) fn wait_for_diagnostics(&mut self, has_error: bool) -> Result<()> {
        loop {
            let message = self.receive()?;
            let diagnostics =
                message["params"]["diagnostics"].as_array().filter(|_| message["params"]["uri"] == self.uri);
            if diagnostics
                .is_some_and(|all| all.iter().any(|diagnostic| diagnostic["severity"] == 1) == has_error)
            {
                return Ok(());
            }
        }
    }

    /// The time from an edit that adds or removes an undefined name, which every server reports, to its diagnostics.
    pub(super) fn toggle_fault(&mut self, clean: &str) -> Result<Duration> {
        let faulty = format!("{clean}_");
        let is_faulty = self.text.contains(&faulty);
        let (old, new) = if is_faulty { (&*faulty, clean) } else { (clean, &*faulty) };
        self.replace(old, new)?;
        let start = Instant::now();
        self.wait_for_diagnostics(!is_faulty)?;
        Ok(self.received - start)
    }

    /// The time from half typing an option to its completions. The edit is then taken back.
    pub(super) fn complete(&mut self, expect_items: bool) -> Result<Duration> {
        let position = self.replace("count = 2;", "count = 2; ephem")?;
        let start = Instant::now();
        let result = self.request(
            "textDocument/completion",
            json!({ "textDocument": { "uri": self.uri }, "position": position }),
        )?;
        let elapsed = self.received - start;
        ensure!(
            !expect_items || result["items"].as_array().is_some_and(|items| !items.is_empty()),
            "no completions"
        );
        self.replace("count = 2; ephem", "count = 2;")?;
        self.settle()?;
        Ok(elapsed)
    }

    /// Lets the server finish what it still does in the background.
    pub(super) fn settle(&mut self) -> Result<()> {
        let mut before = Duration::ZERO;
        while before != self.processor_time()? {
            before = self.processor_time()?;
            std::thread::sleep(Duration::from_millis(15));
        }
        self.request("bench/barrier", Json::Null).map(drop)
    }

    /// How long the server's threads have run for, as far as they are still there.
    fn processor_time(&self) -> Result<Duration> {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", self.server.id()))?.flatten();
        let figures = tasks.filter_map(|task| std::fs::read_to_string(task.path().join("schedstat")).ok());
        Ok(figures.filter_map(|all| all.split(' ').next()?.parse().ok()).map(Duration::from_nanos).sum())
    }

    /// The time that the server's own threads spend on a [fault](Self::toggle_fault), until they are idle again.
    pub(super) fn work_on_fault(&mut self, clean: &str) -> Result<Duration> {
        let before = self.processor_time()?;
        self.toggle_fault(clean)?;
        self.settle()?;
        Ok(self.processor_time()? - before)
    }

    /// A figure of `/proc/<pid>/status`, in MiB.
    pub(super) fn memory(&self, field: &str) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no such figure")?;
        Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()? / 1024.0)
    }

    pub(super) fn notify(&mut self, method: &str, params: Json) -> Result<()> {
        self.send(json!({ "method": method, "params": params }))
    }

    fn request(&mut self, method: &str, params: Json) -> Result<Json> {
        self.serial += 1;
        self.send(json!({ "id": self.serial, "method": method, "params": if params.is_null() { json!({}) } else { params } }))?;
        loop {
            let mut message = self.receive()?;
            if message["id"] == self.serial && message.get("method").is_none() {
                return Ok(message["result"].take());
            }
        }
    }

    fn send(&mut self, mut message: Json) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let input = self.server.stdin.as_mut().context("no input")?;
        Ok(input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?)
    }

    /// The next message. The server's own requests get an empty answer.
    fn receive(&mut self) -> Result<Json> {
        let (mut length, mut line) = (0, String::new());
        while line != "\r\n" {
            line.clear();
            ensure!(self.output.read_line(&mut line)? > 0, "the server has quit");
            length =
                line.strip_prefix("Content-Length:").map_or(Ok(length), |length| length.trim().parse())?;
        }
        let mut body = vec![0; length];
        self.output.read_exact(&mut body)?;
        self.received = Instant::now();
        let message: Json = serde_json::from_slice(&body)?;
        if let (Some(id), Some(_)) = (message.get("id"), message.get("method")) {
            self.send(json!({ "id": id, "result": null }))?;
        }
        Ok(message)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

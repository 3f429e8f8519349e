//! `NIX_NOMAD_LS_LOG`, on the real binary.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::json;
use tower_lsp::lsp_types::Url;

use crate::cli::{self, Folder, Run};

const VARIABLE: &str = "NIX_NOMAD_LS_LOG";
const SECRET: &str = "hunter2";

fn folder() -> Folder {
    Folder::with(&[("web.nix", &cli::job("web", &format!(r#"jobs.web.priority = "{SECRET}";"#)))])
}

fn check(level: Option<&str>) -> Run {
    let folder = folder();
    let mut command = cli::command(folder.path(), "check");
    cli::finish(command.env_remove(VARIABLE).envs(level.map(|level| (VARIABLE, level))))
}

#[test]
fn nothing_is_logged_unless_asked_for() {
    for level in [None, Some(""), Some("off"), Some("error")] {
        assert_eq!(check(level).stderr, "", "{level:?}");
    }
}

#[test]
fn the_log_goes_to_standard_error_and_quotes_no_file() {
    let (plain, logged) = (check(None), check(Some("trace")));
    assert!(plain.stdout.contains(SECRET));
    assert_eq!((logged.status, logged.stdout), (plain.status, plain.stdout));
    assert!(logged.stderr.contains(" INFO ") && !logged.stderr.contains(SECRET), "{}", logged.stderr);
}

#[test]
fn a_wrong_level_is_a_warning_that_lists_the_levels() {
    let (plain, run) = (check(None), check(Some("loud\x1b[2J")));
    assert_eq!((run.status, run.stdout), (plain.status, plain.stdout));
    assert_eq!(
        run.stderr,
        "warning: NIX_NOMAD_LS_LOG is `loud\\u{1b}[2J`, so nothing is logged; \
         write `error`, `warn`, `info`, `debug`, `trace` or `off`\n"
    );
}

#[test]
fn the_servers_log_quotes_no_document() {
    let (folder, log) = (folder(), tempfile::NamedTempFile::new().unwrap());
    let mut server = Command::new(env!("CARGO_BIN_EXE_nix-nomad-ls"))
        .env(VARIABLE, "trace")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(log.reopen().unwrap())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut send = |mut message: serde_json::Value| {
        message["jsonrpc"] = json!("2.0");
        write!(input, "Content-Length: {}\r\n\r\n{message}", message.to_string().len()).unwrap();
    };
    // Each message of the server has a `}` after any of its words.
    let mut wait_for = |word: &str| {
        let mut parts = (&mut output).split(b'}').map(|part| String::from_utf8(part.unwrap()).unwrap());
        assert!(parts.any(|part| part.contains(word)), "the server never said {word}");
    };

    send(json!({ "id": 1, "method": "initialize", "params": { "capabilities": {} } }));
    wait_for("capabilities");
    send(json!({ "method": "initialized", "params": {} }));
    let path = folder.path().join("web.nix");
    let (uri, text) = (Url::from_file_path(&path).unwrap(), fs::read_to_string(&path).unwrap());
    let document = json!({ "uri": uri, "languageId": "nix", "version": 1, "text": text });
    send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }));
    wait_for("wrong-type");
    server.kill().unwrap();
    server.wait().unwrap();

    let log = fs::read_to_string(log.path()).unwrap();
    assert!(log.contains(" INFO ") && !log.contains(SECRET), "{log}");
}

//! Writes to standard output and standard error, and keeps users' text from acting on the terminal.

use std::io::{self, ErrorKind, IsTerminal, Write};

use annotate_snippets::renderer::{DEFAULT_ERROR_STYLE, DEFAULT_WARNING_STYLE};
use anstyle::Style;
use anyhow::Context;
use serde::Serialize;

pub(crate) fn set_color(choice: clap::ColorChoice) {
    let choice = match choice {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    };
    choice.write_global();
}

/// Styles are dropped where colour is off. A reader that has gone, as `head` does, is no failure.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    print_to(anstream::stdout().lock(), text)
}

/// For text that a program reads, which needs every byte as it is. Only a terminal gets escapes.
pub(crate) fn print_verbatim(text: &str) -> anyhow::Result<()> {
    if io::stdout().is_terminal() {
        print(&printable_lines(text))
    } else {
        print_to(io::stdout().lock(), text)
    }
}

fn print_to(mut stdout: impl Write, text: &str) -> anyhow::Result<()> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub(crate) fn eprint(text: &str) {
    // There is nowhere left to report a failure.
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub(crate) fn error(message: &str) {
    announce(DEFAULT_ERROR_STYLE, "error", message);
}

pub(crate) fn warning(message: &str) {
    announce(DEFAULT_WARNING_STYLE, "warning", message);
}

fn announce(style: Style, label: &str, message: &str) {
    eprint(&format!("{style}{label}{style:#}: {}\n", printable(message)));
}

/// `text` on one line, with escapes in place of the characters that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    escape(text, is_control, |character| character.escape_default().to_string())
}

pub(crate) fn printable_lines(text: &str) -> String {
    text.lines().map(|line| printable(line) + "\n").collect()
}

pub(crate) fn printable_json(value: &impl Serialize) -> anyhow::Result<String> {
    // JSON escapes only the controls below the space, so the others are still raw, and only inside strings.
    let is_raw = |character| character > ' ' && is_control(character);
    let json = serde_json::to_string_pretty(value)?;
    Ok(escape(&json, is_raw, |character| format!("\\u{:04x}", u32::from(character))) + "\n")
}

/// Includes the marks that reorder text.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            escaped += &spell(character);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

//! The report as workflow commands, which GitHub Actions turns into annotations.

use analysis::Severity;

use super::{entries::Entry, places::Place};
use crate::terminal::printable;

pub(super) fn write(entries: &[Entry<'_>]) -> String {
    entries.iter().map(|entry| printable(&command(entry)) + "\n").collect()
}

fn command(Entry { code, severity, place, message, related, .. }: &Entry<'_>) -> String {
    let level = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let Place { file, line, column, end_line, end_column } = place;
    let (title, file) = (property(&format!("nix-nomad-ls ({code})")), property(file));
    // GitHub takes columns only within one line.
    let columns =
        if line == end_line { format!(",col={column},endColumn={end_column}") } else { String::new() };
    // The job's log shows the text without the properties.
    let mut lines = vec![printable(&format!("{place}: {message}"))];
    lines.extend(related.iter().map(|(place, note)| printable(&format!("{place}: note: {note}"))));
    let text = data(&lines.join("\n"));
    format!("::{level} title={title},file={file},line={line},endLine={end_line}{columns}::{text}")
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

//! The report as a SARIF 2.1.0 log.

use std::collections::{BTreeMap, BTreeSet};

use analysis::{Edit, Fix, Severity, rules};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    Places,
    entries::{Entry, INCOMPLETE_JOB, fingerprints},
    places::Place,
};
use crate::{
    explain::gist,
    terminal::{self, printable},
};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ENCODED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn write(entries: &[Entry<'_>], places: &mut Places<'_>) -> anyhow::Result<String> {
    let codes = Vec::from_iter(entries.iter().map(|entry| entry.code).collect::<BTreeSet<_>>());
    let results =
        entries.iter().zip(fingerprints(entries)).map(|(entry, it)| result(entry, &it, &codes, places));
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Value::from_iter(codes.iter().map(|code| rule(code))),
    });
    let run = json!({
        "tool": { "driver": driver },
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": Value::from_iter(results),
    });
    terminal::printable_json(&json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn rule(code: &str) -> Value {
    let describe = |short: &str, full: &str, help: &str| {
        let [short, full, help] = [short, full, help].map(message);
        json!({ "id": code, "shortDescription": short, "fullDescription": full, "help": help })
    };
    match rules::find(code) {
        Some(rule) => {
            let full = rule.explanation().replace('\n', " ");
            let help = format!("{full} `nix-nomad-ls explain {code}` shows an example.");
            let mut descriptor = describe(&gist(rule), &full, &help);
            descriptor["defaultConfiguration"] = json!({ "level": level(rule.severity) });
            if let Some(link) = rule.link() {
                descriptor["helpUri"] = link.into();
            }
            descriptor
        }
        None if code == INCOMPLETE_JOB => describe(
            "A job could not be fully analysed.",
            "An unknown value, such as a package or a flake input, kept a rule from deciding.",
            "The job may have faults that were not reported. `--deny-incomplete` fails on such a job.",
        ),
        None => describe(
            &format!("The job breaks `{code}`."),
            "This is one of the project's own policies.",
            "It is written in a file that `policies` names in the settings file.",
        ),
    }
}

/// `codes` are those of the log's rules, sorted.
fn result(entry: &Entry<'_>, fingerprint: &str, codes: &[&str], places: &mut Places<'_>) -> Value {
    let related = entry.related.iter().enumerate().map(|(id, (place, note))| {
        let (location, message) = (location(place), message(note));
        json!({ "id": id, "physicalLocation": location, "message": message })
    });
    json!({
        "ruleId": entry.code,
        "ruleIndex": codes.partition_point(|code| *code < entry.code),
        "level": level(entry.severity),
        "message": message(&entry.message),
        "locations": [{ "physicalLocation": location(&entry.place) }],
        "partialFingerprints": { "nixNomadLs/v1": fingerprint },
        "relatedLocations": Value::from_iter(related),
        "fixes": Value::from_iter(entry.fixes.iter().map(|one| fix(one, places))),
    })
}

fn fix(fix: &Fix, places: &mut Places<'_>) -> Value {
    let mut files: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for Edit { at, text } in &fix.edits {
        let place = places.of(at);
        let replacement = json!({ "deletedRegion": region(&place), "insertedContent": { "text": text } });
        files.entry(place.file).or_default().push(replacement);
    }
    let changes = files.iter().map(
        |(file, replacements)| json!({ "artifactLocation": artifact(file), "replacements": replacements }),
    );
    json!({
        "description": message(&fix.title),
        "artifactChanges": Value::from_iter(changes),
        "properties": { "safe": fix.safe },
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

fn location(place: &Place) -> Value {
    json!({ "artifactLocation": artifact(&place.file), "region": region(place) })
}

fn artifact(file: &str) -> Value {
    json!({ "uri": utf8_percent_encode(file, ENCODED_IN_PATHS).to_string(), "uriBaseId": "%SRCROOT%" })
}

fn region(Place { line, column, end_line, end_column, .. }: &Place) -> Value {
    json!({ "startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column })
}

/// In SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    let (mut escaped, mut backslashes) = (String::new(), 0);
    for character in printable(text).chars() {
        match character {
            '{' | '}' => escaped.push(character),
            // The backslashes before a bracket are doubled, or one of them would undo its escape.
            '[' | ']' => escaped += &"\\".repeat(backslashes + 1),
            _ => {}
        }
        escaped.push(character);
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    json!({ "text": escaped })
}
